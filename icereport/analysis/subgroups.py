"""Groups of rows whose curves look alike: by plain rules, and by shape alone."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from icereport.analysis.partners import Shapes
from icereport.analysis.rules import Condition, Split, best_split
from icereport.analysis.shape_words import describe
from icereport.results.axis import Column
from icereport.results.curves import Curves
from icereport.results.feature import Group

_MOST_GROUPS = 4
_LEAST_ROWS = 5
_LEAST_ROW_SHARE = 0.02
_LEAST_FIRST_GAIN = 0.04  # shares of the variance between shapes
_LEAST_LATER_GAIN = 0.1
_FLAT_SHARE = 0.03  # of the steepest group's range
_LLOYD_STEPS = 15


@dataclass(frozen=True, eq=False)
class _Rule:
    conditions: dict[str, Condition]
    rows: np.ndarray

    def __str__(self) -> str:
        return " and ".join(map(str, self.conditions.values()))

    def narrowed(self, condition: Condition) -> "_Rule":
        return _Rule(
            {**self.conditions, condition.column.name: condition}, self.rows & condition.holds
        )


def subgroups(
    curves: Curves, shapes: Shapes, partners: Sequence[Column]
) -> tuple[tuple[Group, ...], tuple[Group, ...]]:
    """A shallow tree on the partners, grown best split first: the two sides of its first split, and its leaves."""
    count = len(curves.rows)
    least = max(_LEAST_ROWS, int(_LEAST_ROW_SHARE * count))
    stages = [[_Rule({}, np.ones(count, dtype=bool))]]
    while len(rules := stages[-1]) < _MOST_GROUPS:
        # The first split is on the first partner, so that the rules bear out the name in the ranking.
        offered, needed = (
            (partners[:1], _LEAST_FIRST_GAIN) if len(rules) == 1 else (partners, _LEAST_LATER_GAIN)
        )
        splits = [
            (index, split)
            for index, rule in enumerate(rules)
            for split in _splits(rule, shapes, offered, least)
        ]
        if not splits or max(split.gain for _, split in splits) < needed * shapes.variance:
            break
        index, split = max(splits, key=lambda found: found[1].gain)
        stages.append(
            [
                *rules[:index],
                *(rules[index].narrowed(side) for side in split.sides),
                *rules[index + 1 :],
            ]
        )
    first, last = (
        {str(rule): rule.rows for rule in stage} for stage in (stages[:2][-1], stages[-1])
    )
    return _groups(curves, first), _groups(curves, last)


def clusters(curves: Curves, shapes: Shapes) -> tuple[Group, ...]:
    """k-means on the shapes, adding clusters while each explains enough more."""
    labels, explained = np.zeros(len(curves.rows), dtype=int), 0.0
    for _ in range(_MOST_GROUPS - 1):
        finer, now_explained = _one_more_cluster(shapes, labels)
        if (
            now_explained - explained < _LEAST_LATER_GAIN * shapes.variance
            or np.bincount(finer).min() < _LEAST_ROWS
        ):
            break
        labels, explained = finer, now_explained
    largest_first = np.argsort(-np.bincount(labels), kind="stable")
    return _groups(
        curves, {f"shape {place + 1}": labels == label for place, label in enumerate(largest_first)}
    )


def _splits(rule: _Rule, shapes: Shapes, partners: Sequence[Column], least: int) -> list[Split]:
    conditions = [rule.conditions.get(column.name, Condition(column)) for column in partners]
    found = (
        best_split(condition, rule.rows, shapes.components, shapes.weights, least)
        for condition in conditions
    )
    return [split for split in found if split is not None]


def _one_more_cluster(shapes: Shapes, labels: np.ndarray) -> tuple[np.ndarray, float]:
    """Halve the loosest cluster along its widest component, then settle. Weighted, and needs no random start."""
    points, weights = shapes.components, shapes.weights
    residuals = points - _centres(shapes, labels)[0][labels]
    loosest = labels == np.bincount(labels, weights * (residuals**2).sum(axis=1)).argmax()
    widest = (weights[loosest] @ residuals[loosest] ** 2).argmax()
    labels = np.where(loosest & (residuals[:, widest] > 0), labels.max() + 1, labels)
    for _ in range(_LLOYD_STEPS):
        centres, _ = _centres(shapes, labels)
        previous, labels = (
            labels,
            ((centres**2).sum(axis=1) - 2 * points @ centres.T).argmin(axis=1),
        )
        if (labels == previous).all():
            break
    centres, mass = _centres(shapes, labels)
    return labels, float(mass @ (centres**2).sum(axis=1))


def _centres(shapes: Shapes, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    membership = (labels == np.arange(labels.max() + 1)[:, None]) * shapes.weights
    mass = membership.sum(axis=1)
    return membership @ shapes.components / np.maximum(mass, 1e-300)[:, None], mass


def _groups(curves: Curves, members: dict[str, np.ndarray]) -> tuple[Group, ...]:
    weights = curves.row_shares
    means = {
        rule: np.average(curves.ice[rows], axis=0, weights=weights[rows])
        for rule, rows in members.items()
        if weights[rows].any()
    }
    if len(means) < 2:
        return ()
    flat_within = max(
        _FLAT_SHARE * max(float(np.ptp(mean)) for mean in means.values()), curves.noise
    )
    return tuple(
        Group(
            rule,
            int(members[rule].sum()),
            mean,
            describe(curves.axis, mean, flat_within),
            members[rule],
        )
        for rule, mean in means.items()
    )
