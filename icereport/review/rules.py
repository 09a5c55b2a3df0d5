"""
How the rules of `settings/policy.py` that need only one report are judged.

A `judge_` function takes the case and the rule's value, and yields a `Judgement` for each
feature or pair that the rule covers. If it cannot tell, it raises an error with the remedy.
The measuring is done in `review.measuring`; here it meets the policy, and is put into words.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from math import inf
from typing import Any

from icereport.errors import SettingsError
from icereport.results.audit import OutputResult
from icereport.results.axis import number_text
from icereport.results.checks import Breach, Measurement
from icereport.results.feature import FeatureResult
from icereport.review.judging import Case, Judgement, under_ceiling
from icereport.review.measuring.moves import BLANK_RULES, DIRECTIONS, without_order
from icereport.settings.policy import Ceiling

# For each rule: what holds if it is kept, and what is true of the rows that break it.
_WORDS = {
    "increasing": ("the {y} never falls as {0} rises", "have a curve that falls by"),
    "decreasing": ("the {y} never rises as {0} rises", "have a curve that rises by"),
    "unused": ("{0} does not move the {y}", "have a curve that moves by"),
    "additive": ("{0} acts alike on every row", "have a curve that leaves the typical shape by"),
    "forbidden_pairs": (
        "the effect of {0} does not depend on {1}",
        "have an effect of {0} that changes with {1} by",
    ),
    "no_fall_if_missing": ("a blank {0} never lowers the {y}", "fall, if {0} is blank, by"),
    "no_rise_if_missing": ("a blank {0} never raises the {y}", "rise, if {0} is blank, by"),
}
_ONLY_THE_SAMPLE = (
    "this report holds only the drawn curves, which cannot rule a breach out. Build it again with "
    "the rule configured, or set `allow_sample = true` to let them count."
)


def _for_each_feature(rule: str, case: Case, names: Sequence[Any]) -> Iterator[Judgement]:
    return (_row_rule(case, rule, name) for name in names)


judge_additive = partial(_for_each_feature, "additive")
judge_increasing = partial(_for_each_feature, "increasing")
judge_decreasing = partial(_for_each_feature, "decreasing")
judge_no_fall_if_missing = partial(_for_each_feature, "no_fall_if_missing")
judge_no_rise_if_missing = partial(_for_each_feature, "no_rise_if_missing")


def judge_unused(case: Case, names: Sequence[Any]) -> Iterator[Judgement]:
    """None of the features may move a prediction."""
    for name in names:
        judgement = _row_rule(case, "unused", name)
        if judgement.passed:
            judgement = replace(judgement, detail=judgement.detail + _proxies(case, str(name)))
        yield judgement


def judge_forbidden_pairs(case: Case, pairs: Sequence[Sequence[Any]]) -> Iterator[Judgement]:
    """The two features of each pair must not interact."""
    for pair in pairs:
        yield _row_rule(case, "forbidden_pairs", *pair)


def judge_declared_constraints(case: Case, _: bool) -> Iterator[Judgement]:
    """The model must keep the constraints in its own parameters. They are about its raw score."""
    declared = case.audit.declared
    if declared is None:
        raise SettingsError(
            "This report does not hold the model's constraints; "
            "build it again with `declared_constraints` configured."
        )
    if not declared:
        raise SettingsError(
            "The model has no monotone or interaction constraint in its parameters, or its file "
            "did not keep them; name the features under `increasing` and the other rules."
        )
    pairs = [one for one in declared if one.rule == "forbidden_pairs"]
    proved_pairs = {one for one in pairs if one.basis == "proof" and one.holds}
    for found in declared:
        if found.rule == "promise":
            detail = f"Proved for every possible input: {found.names[0]}."
            yield Judgement("the model", True, detail, basis="proof", doubt=found.obstacle)
        elif found not in proved_pairs and case.is_answered_by(found):
            yield _judgement(case, found, "raw score")
    if proved_pairs:  # there may be hundreds
        count = len(proved_pairs)
        detail = (
            "Proved for every possible input: no features interact that its constraints keep "
            f"apart ({count:,} {'pair' if count == 1 else 'pairs'})."
        )
        yield Judgement("interaction constraints", True, detail, basis="proof")


def judge_max_score(case: Case, ceiling: Ceiling) -> Iterator[Judgement]:
    """No score may exceed the ceiling."""
    scores = judged_scores(case.result)
    limits = ceiling if isinstance(ceiling, dict) else dict.fromkeys(scores, ceiling)
    for name, limit in limits.items():
        feature = case.feature(name)
        if scores[name] <= limit:
            scores[name] = max(scores[name], _score_beyond_the_curves(case, feature, limit))
    measure = "score (how differently it acts on different rows)"
    for judgement in under_ceiling(case, scores, ceiling, measure):
        yield with_most_unusual_row(case, judgement)


def judge_max_extrapolated_share(case: Case, ceiling: Ceiling) -> Iterator[Judgement]:
    """No feature's share of extrapolated points may exceed the ceiling."""
    features = case.result.features
    shares = {feature.name: feature.scores.extrapolated_share for feature in features}
    yield from under_ceiling(case, shares, ceiling, "share of curve points far from the data")


def judged_scores(result: OutputResult) -> dict[str, float]:
    """Each feature's score, or what its "missing" position alone would score if that is more."""
    unit = result.prediction_sd or 1.0
    scores = {}
    for feature in result.features:
        found = feature.scores
        if found.score is None:
            scores[feature.name] = inf  # an undefined score must exceed every ceiling
            continue
        scores[feature.name] = max(found.score, found.spread_through_missing / unit)
        if not scores[feature.name]:  # then it must not pass for additive if an outlier differs
            scores[feature.name] = found.wild_spread / unit
    return scores


def with_most_unusual_row(case: Case, judgement: Judgement) -> Judgement:
    """A failure, with the row whose curve departs most from the typical shape."""
    if judgement.passed or judgement.feature is None:
        return judgement
    feature = case.feature(judgement.feature)
    breach = case.drawn("additive", feature).breach
    if breach is None or not breach.worst:  # then it lies beyond the drawn curves
        names = (feature.name,)
        found = case.ask("additive", names) or case.result.measured("additive", names)
        breach = found.breach if found else None
    return replace(judgement, breach=breach and replace(breach, by_segment={}))


def _score_beyond_the_curves(case: Case, feature: FeatureResult, limit: float) -> float:
    """A score from all the rows and values at hand, if it shows that the curves missed much."""
    names = (feature.name,)
    if case.result.holds("additive", feature.name):
        return 0.0
    found = case.ask("max_score", names) or case.result.measured("max_score", names)
    score = 0.0
    if found and found.largest > (feature.scores.score_high or 0) * found.unit:
        score = found.largest / found.unit if found.unit else inf
    if score or feature.scores.interacts:
        return score

    # A score of zero says that the feature is additive, which an estimate must not contradict.
    additive = case.result.measured("additive", names)
    if not limit:
        additive = case.ask("additive", names) or additive
    if additive is None or additive.breach is None:
        return 0.0
    if not found and limit:
        raise SettingsError(
            f"`max_score` cannot be judged for {feature.name!r}, which interacts where this report "
            "has no curves; build it again with the rule configured."
        )
    # What the least such breach would score: one row, at one of the values.
    points = max(1, case.audit.about.pool_rows * additive.value_count)
    return additive.largest / (additive.unit or 1.0) / points**0.5


def _proxies(case: Case, name: str) -> str:
    """A sentence on the features that stand in for a segment, or nothing."""
    for segment in case.audit.segments:
        if segment.name == name and segment.proxies:
            names = " and ".join(proxy.name for proxy in segment.proxies)
            share = sum(proxy.share for proxy in segment.proxies)
            return f" But {share:.0%} of its variance can be predicted from {names}."
    return ""


# The rules that each row must keep


def _row_rule(case: Case, rule: str, *given: Any) -> Judgement:
    names = [str(name) for name in given]
    unread = [name for name in names if rule not in DIRECTIONS and case.is_unread(name)]
    # Looked up first, so that a misspelt name is an error even beside an unread one.
    drawn = [name for name in names if name not in unread and not case.varies_in_unusual_rows(name)]
    axes = [case.feature(name).axis for name in drawn]
    if unread and case.audit.about.settings.get("prepare"):  # what that reads is found by trial
        detail = f"On the rows at hand, what `prepare` returns does not depend on {unread[0]}."
        return Judgement(" × ".join(names), True, detail, basis="rows")
    if unread:
        detail = f"Proved for every possible input: the model does not read {unread[0]}."
        return Judgement(" × ".join(names), True, detail, basis="proof")
    if rule in DIRECTIONS and any(axis.nominal and not axis.ordered for axis in axes):
        raise SettingsError(without_order(names[0]))
    found = replace(case.measured(rule, tuple(names)), rule=rule, names=tuple(names))
    return _judgement(case, found, "prediction")


def _judgement(case: Case, found: Measurement, predicted: str) -> Judgement:
    """Set a measurement against the policy. `predicted` is the word for what the model gives."""
    policy = case.policy
    is_direction = found.rule in DIRECTIONS
    permitted = policy.max_breach_share if is_direction else 0.0
    everywhere = found.breach if found.largest > policy.tolerance * found.unit else None
    breach = everywhere
    if everywhere is not None and is_direction and policy.near_data:
        breach = found.near_breach
    passed = breach is None or (permitted > 0 and round(breach.share, 12) <= permitted)

    doubt = found.obstacle
    is_uncounted = everywhere is not None and everywhere.count is None
    if is_uncounted and doubt is None:
        doubt = "Its rows in breach were not counted; build the report with the rule configured."
    if found.basis == "sample" and not policy.allow_sample:
        doubt = f"No row is seen to fail it, but {_ONLY_THE_SAMPLE}"

    kept, broken = (words.format(*found.names, y=predicted) for words in _WORDS[found.rule])
    basis = found.basis
    if everywhere is None:
        detail = _kept_text(case, found, kept)
    else:
        detail = _broken_text(case, found, everywhere, broken)
        if is_direction and policy.near_data:
            detail += " Only those near the data count."
        if permitted:
            detail += f" Up to {share_text(permitted)} may."
    if passed and found.largest and basis == "proof":  # the breach is proved, and the pass is not
        basis = "rows"
    feature, *partner = found.names
    return Judgement(
        subject=" × ".join(found.names),
        passed=passed,
        detail=detail,
        feature=feature,
        partner=partner[0] if partner else None,
        basis=basis,
        rows=found.row_count or None,
        breach=breach,
        doubt=doubt,
    )


def _kept_text(case: Case, found: Measurement, kept: str) -> str:
    if found.basis == "proof" and not found.largest:
        return f"Proved for every possible input: {kept}."
    text = f"{_scope(case, found)}, {kept}"
    if found.largest:
        allowed = number_text(case.policy.tolerance * found.unit, 2)
        text += f", but for {number_text(found.largest)}; the tolerance is {allowed}"
    return f"{text[0].upper()}{text[1:]}."


def _broken_text(case: Case, found: Measurement, breach: Breach, broken: str) -> str:
    opening = f"It interacts with {breach.partner}. " if breach.partner else ""
    if breach.count is None:
        is_of_rows = found.basis == "sample" or breach.row is not None
        some = "Some rows" if is_of_rows else "Some possible inputs"
        return f"{opening}{some} {broken} about {number_text(breach.size, 2)}."
    scope = _scope(case, found)
    if not breach.count:
        return (
            f"No row breaks it ({scope}), but some possible inputs {broken} "
            f"{number_text(breach.size)}."
        )
    rows = "rows by weight" if case.audit.about.weighted else "rows"
    text = (
        f"{opening}{share_text(breach.share)} of {rows} ({breach.count:,}) {broken} more than "
        f"{number_text(found.tolerance * found.unit, 2)}"
    )
    if found.rule in DIRECTIONS:
        near = found.near_breach or Breach(0.0, 0)
        text += f"; near the data, {share_text(near.share)} ({near.count:,}) do"
    if breach.where and breach.count == breach.count_there == breach.rows_there:
        text += f". They are the rows where {breach.where}"
    elif breach.where:
        many = "All" if breach.count_there == breach.count else f"{breach.count_there:,}"
        text += f". {many} of them are among the {breach.rows_there:,} rows where {breach.where}"
    return f"{text}. Judged {scope}."


def _scope(case: Case, found: Measurement) -> str:
    """What was looked at, as a phrase."""
    total = case.audit.about.total_rows
    rows = f"on all {total:,} rows"
    if found.basis == "sample":
        rows = f"on a sample only: the {found.row_count:,} rows drawn"
    elif found.row_count != total:
        rows = f"on the {found.row_count:,} rows at hand, of {total:,}"
    if found.rule in BLANK_RULES:
        return rows
    values = f"at {found.value_count:,} values of {found.names[0]}"
    if found.basis != "sample":
        values += " across its whole range"
    if found.moved_too:
        values += f", with {' and '.join(found.moved_too)} kept in step"
    return f"{rows}, {values}"


def share_text(share: float) -> str:
    """A share as a percentage, which reads as 0.0% only if it is none."""
    if 0 < share < 0.001:
        return f"{number_text(100 * share, 1)}%"
    return f"{share:.1%}"
