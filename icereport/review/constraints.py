"""
Works out the constraints for a booster's next fit, and writes them in its own keywords.

They keep the constraints that it has, forbid the interactions that the data contradicts, and
enforce the rules that the report was checked against. Every column is put in some group, because
LightGBM would drop one that is in none, and scikit-learn would let all such columns interact.
"""

import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any

from icereport.results.audit import Audit
from icereport.results.learner import BOOSTERS, Learner

_SIGNS = {"increasing": 1, "decreasing": -1}

Names = tuple[str, ...]
Partners = dict[str, set[str]]  # for each feature, those that it may interact with


@dataclass(frozen=True)
class NextConstraints:
    """The keywords, and what they change."""

    keywords: dict[str, Any]
    alone: tuple[str, ...]  # features that lose every partner
    parted: tuple[tuple[str, str], ...]  # pairs of other features that may no longer interact
    grounds: tuple[str, ...]  # for both: "data", "rules" or the two
    directed: tuple[str, ...]  # features that are given a direction
    undirected: tuple[str, ...]  # those whose rule asks for one that the booster cannot enforce

    @property
    def change_something(self) -> bool:
        """Whether they differ from the constraints that the model has."""
        return bool(self.alone or self.parted or self.directed)


def next_constraints(audit: Audit) -> NextConstraints | None:
    """None if the learner takes no constraints."""
    learner = audit.learner
    if learner is None or learner.kind not in BOOSTERS:
        return None
    today = _partners_today(learner)
    # No constraint can part the features of one derived column.
    joined = [column.features for column in learner.columns if len(column.features) > 1]
    by_data = _parted(today, learner.contradicted, but_for=[*learner.kept_pairs, *joined])
    partners = _parted(by_data, _forbidden_by_rules(audit), but_for=joined)
    grounds = ("data",) * (by_data != today) + ("rules",) * (partners != by_data)
    signs, directed, undirected = _signs(audit, learner)

    groups = None
    if partners != today or learner.groups is not None:
        groups = _column_groups(learner, _covering_groups(partners, learner))
    alone = tuple(name for name in today if today[name] and not partners[name])
    others = [name for name in today if name not in alone]
    parted = [(a, b) for a, b in combinations(others, 2) if b in today[a] and b not in partners[a]]
    keywords = _keywords(learner, groups, signs)
    return NextConstraints(keywords, alone, tuple(parted), grounds, directed, undirected)


# Interactions


def _partners_today(learner: Learner) -> Partners:
    names = tuple(dict.fromkeys(name for column in learner.columns for name in column.features))
    partners: Partners = {name: set() for name in names}
    groups = [names] if learner.groups is None else learner.groups
    for group in groups:
        for name in group:
            partners[name] |= set(group) - {name}
    return partners


def _forbidden_by_rules(audit: Audit) -> Iterator[Names]:
    for check in audit.checks:
        if check.rule == "additive" and check.feature is not None:
            yield (check.feature,)
        if check.rule == "forbidden_pairs" and check.feature and check.partner:
            yield (check.feature, check.partner)


def _parted(before: Partners, forbidden: Iterable[Names], but_for: Sequence[Names]) -> Partners:
    """Part each pair, and each single feature from all the others."""
    partners = {name: set(others) for name, others in before.items()}
    for first, *second in forbidden:
        kept = {name for group in but_for if first in group for name in group}
        for other in set(second or partners) - kept:
            if {first, other} <= partners.keys():
                partners[first].discard(other)
                partners[other].discard(first)
    return partners


def _covering_groups(partners: Partners, learner: Learner) -> list[set[str]]:
    """Groups of features that are all partners, such that every two partners share a group."""
    # Each group grows greedily. Kept pairs come first, so that three of them can still meet.
    order = list(
        dict.fromkeys([*(name for pair in learner.kept_pairs for name in pair), *partners])
    )
    order = [name for name in order if name in partners]
    groups = [{name} for name in order if not partners[name]]
    uncovered = {name: set(others) for name, others in partners.items()}
    for first, second in combinations(order, 2):
        if second not in uncovered[first]:
            continue
        group = {first, second}
        for name in order:
            if not learner.pairs_only and group <= partners[name]:
                group.add(name)
        for name in group:
            uncovered[name] -= group
        groups.append(group)
    return groups


def _column_groups(learner: Learner, groups: list[set[str]]) -> list[list[int]]:
    """The same groups as positions among the booster's columns."""
    columns = list(enumerate(learner.columns))
    found = [
        [at for at, column in columns if column.features and group.issuperset(column.features)]
        for group in groups
    ]
    grouped = {position for group in found for position in group}
    found += [[position] for position, _ in columns if position not in grouped]
    return sorted((group for group in found if group), key=lambda group: (-len(group), group))


# Directions


def _signs(audit: Audit, learner: Learner) -> tuple[list[int], tuple[str, ...], tuple[str, ...]]:
    """A sign for each column, the features whose signs are new, and those that can have none."""
    wanted: dict[str, set[int]] = {}
    for check in audit.checks:
        if check.rule in _SIGNS and check.feature is not None:
            is_reversed = str(check.output) == learner.falling_output
            sign = _SIGNS[check.rule] * (-1 if is_reversed else 1)
            wanted.setdefault(check.feature, set()).add(sign)

    signs = [column.sign for column in learner.columns]
    directed, undirected = [], []
    for name, (sign, *opposite) in wanted.items():
        own = {at: one.trend for at, one in enumerate(learner.columns) if name in one.features}
        new = {at: sign * trend for at, trend in own.items() if trend is not None}
        if opposite or len(new) < len(own):
            undirected.append(name)
        elif any(value and value != signs[at] for at, value in new.items()):
            directed.append(name)
            signs = [new.get(at) or value for at, value in enumerate(signs)]
    return signs, tuple(directed), tuple(undirected)


# Each library's syntax. Every value is one that JSON keeps as it is.


def _keywords(learner: Learner, groups: list[list[int]] | None, signs: list[int]) -> dict[str, Any]:
    of_signs: Any = signs
    of_groups: Any = [
        sorted(learner.columns[at].group_position for at in group) for group in groups or ()
    ]
    if learner.takes_names and learner.kind != "lightgbm":  # which takes only positions
        names = [column.features[0] for column in learner.columns]
        of_signs = {name: sign for name, sign in zip(names, signs, strict=True) if sign}
        if learner.kind == "xgboost":
            of_groups = [[names[position] for position in group] for group in of_groups]
    elif learner.kind == "xgboost":  # it takes positions only as text
        of_signs = f"({','.join(map(str, signs))})"
        of_groups = json.dumps(of_groups)

    group_key, sign_key = "interaction_constraints", "monotone_constraints"
    if learner.kind == "histogram_boosting":
        group_key, sign_key = "interaction_cst", "monotonic_cst"
    keywords = {}
    if groups is not None:
        keywords[group_key] = of_groups
    if any(signs):
        keywords[sign_key] = of_signs
    return keywords
