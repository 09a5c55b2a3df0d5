"""
How each rule of `settings/policy.py` is judged.

A `judge_` function takes the evidence and the rule's value, and yields a `Judgement` for each
feature or pair that the rule covers. If it cannot tell, it raises an error with the remedy.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from math import inf
from typing import Any

from icereport.errors import SettingsError
from icereport.results.audit import Audit, OutputResult
from icereport.results.axis import number_text
from icereport.results.output import Output, index_of_label
from icereport.review.aligning import data_difference
from icereport.review.evidence import Evidence
from icereport.review.monotone import breaches
from icereport.review.pair_strength import pair_strength
from icereport.settings.policy import Ceiling


@dataclass(frozen=True)
class Judgement:
    """Whether one subject keeps a rule."""

    subject: str  # a feature, a pair, or "every feature"
    passed: bool
    detail: str  # what was measured, against which limit


def judge_additive(evidence: Evidence, names: Sequence[Any]) -> Iterator[Judgement]:
    """Each feature's curves must have one shape."""
    for name in map(str, names):
        if evidence.is_unread(name):
            yield Judgement(name, True, "The model does not read it.")
            continue
        feature = evidence.feature(name)
        spread = max(feature.scores.cice_spread, feature.scores.missing_spread)
        if not spread:
            # The curves are parallel on the grid, but may still part at values outside it.
            spread = feature.scores.beyond_spread
        passed = evidence.is_within_tolerance(spread, feature)
        detail = f"Spread {number_text(spread)}; {evidence.tolerance_text}."
        if not passed and feature.partner is not None:
            detail = f"It interacts with {feature.partner}. {detail}"
        yield Judgement(name, passed, detail)


def judge_increasing(evidence: Evidence, names: Sequence[Any]) -> Iterator[Judgement]:
    """No row's curve may fall along any of the features."""
    for name in map(str, names):
        yield _direction(evidence, name, increasing=True)


def judge_decreasing(evidence: Evidence, names: Sequence[Any]) -> Iterator[Judgement]:
    """No row's curve may rise along any of the features."""
    for name in map(str, names):
        yield _direction(evidence, name, increasing=False)


def judge_unused(evidence: Evidence, names: Sequence[Any]) -> Iterator[Judgement]:
    """None of the features may move a prediction, on its grid or outside it."""
    for name in map(str, names):
        if evidence.is_unread(name):
            yield Judgement(name, True, "The model does not read it.")
            continue
        feature = evidence.feature(name)
        move = max(feature.largest_move, feature.scores.beyond_move)
        detail = f"It moves a prediction by at most {number_text(move)}; {evidence.tolerance_text}."
        yield Judgement(name, evidence.is_within_tolerance(move, feature), detail)


def judge_forbidden_pairs(
    evidence: Evidence, pairs: Sequence[Sequence[Any]]
) -> Iterator[Judgement]:
    """The two features of each pair must not interact."""
    for pair in pairs:
        names = [str(name) for name in pair]
        subject = " × ".join(names)
        unread = [name for name in names if evidence.is_unread(name)]
        # Looked up first, so that a misspelt name is an error even beside an unread one.
        features = [evidence.feature(name) for name in names if name not in unread]
        if unread:
            yield Judgement(subject, True, f"The model does not read {unread[0]}.")
            continue
        strength, method = pair_strength(evidence.audit, evidence.result, *features)
        detail = f"Strength {number_text(strength)}, {method}; {evidence.tolerance_text}."
        yield Judgement(subject, evidence.is_within_tolerance(strength, *features), detail)


def judge_max_score(evidence: Evidence, ceiling: Ceiling) -> Iterator[Judgement]:
    """No score may exceed the ceiling."""
    yield from _under_ceiling(evidence, _scores(evidence.result), ceiling)


def judge_max_extrapolated_share(evidence: Evidence, ceiling: Ceiling) -> Iterator[Judgement]:
    """No feature's share of extrapolated points may exceed the ceiling."""
    features = evidence.result.features
    shares = {feature.name: feature.scores.extrapolated_share for feature in features}
    yield from _under_ceiling(evidence, shares, ceiling)


def judge_max_score_rise(evidence: Evidence, ceiling: Ceiling) -> Iterator[Judgement]:
    """No score may exceed the baseline's by more than the ceiling. A new feature starts from 0."""
    baseline = evidence.baseline
    if baseline is None:
        raise SettingsError(
            "`max_score_rise` needs a baseline; set `baseline`, or pass --baseline REPORT.json."
        )
    before = _scores(_baseline_result(baseline, evidence.result.output))
    after = _scores(evidence.result)
    rises = {name: score - before.get(name, 0) for name, score in after.items()}

    about = evidence.audit.about
    difference = data_difference(
        baseline.about, about.total_rows, about.column_hashes, about.weights_hash
    )
    for judgement in _under_ceiling(evidence, rises, ceiling):
        detail = judgement.detail
        if difference:
            detail += " The baseline was built on other data."
        yield replace(judgement, detail=detail)


def _direction(evidence: Evidence, name: str, increasing: bool) -> Judgement:
    feature = evidence.feature(name)
    # Without the rows' predictions, the curves are shuffled and their row numbers mean nothing.
    name_rows = evidence.result.predictions is not None
    found = breaches(feature, increasing, evidence.tolerance, name_rows)
    allowed_share = evidence.policy.max_breach_share

    verb = "fall" if increasing else "rise"
    if found.count:
        detail = f"{found.share:.1%} of rows ({found.count:,}) {verb}"
    else:
        detail = f"No curve {verb}s"
    detail += f" by more than {number_text(found.allowed, 2)}"
    if allowed_share:
        detail += f"; {allowed_share:.1%} may"
    detail += "."
    if found.count:
        detail += f" Worst: {found.worst}."
    return Judgement(name, found.share <= allowed_share, detail)


def _under_ceiling(
    evidence: Evidence, values: dict[str, float], ceiling: Ceiling
) -> Iterator[Judgement]:
    """
    Hold each feature's value to a ceiling.

    A table of limits gives a judgement for each feature in it. One limit for all gives a judgement
    for each feature that exceeds it, or a single pass if none does. With no features there is
    no judgement, which `run_checks` makes an error.
    """
    if isinstance(ceiling, dict):
        for name, limit in ceiling.items():
            feature = evidence.feature(name)
            yield _against_limit(name, values[feature.name], limit)
        return

    too_high = [name for name, value in values.items() if value > ceiling]
    for name in too_high:
        yield _against_limit(name, values[name], ceiling)
    if values and not too_high:
        highest = max(values, key=lambda name: values[name])
        detail = (
            f"The highest is {number_text(values[highest])}, for {highest}; "
            f"the ceiling is {ceiling:g}."
        )
        if evidence.result.unswept:
            detail += f" Not judged: {evidence.result.unswept:,} without curves."
        yield Judgement("every feature", True, detail)


def _against_limit(name: str, value: float, limit: float) -> Judgement:
    detail = f"It is {number_text(value)}; the ceiling is {limit:g}."
    return Judgement(name, value <= limit, detail)


def _scores(result: OutputResult) -> dict[str, float]:
    """Each feature's score, or what its "missing" position alone would score if that is more."""
    unit = result.prediction_sd or 1.0
    scores = {}
    for feature in result.features:
        if feature.scores.score is None:
            # An undefined score must exceed every ceiling.
            scores[feature.name] = inf
        else:
            through_missing = feature.scores.spread_through_missing / unit
            scores[feature.name] = max(feature.scores.score, through_missing)
    return scores


def _baseline_result(baseline: Audit, output: Output) -> OutputResult:
    """The baseline's results for the same output, which must be on the same scale."""
    old = baseline.outputs[0]
    if len(baseline.outputs) > 1 or old.output.label_matters:
        labels = [result.output.label for result in baseline.outputs]
        old = baseline.outputs[index_of_label(labels, output.label)]
    if old.output.scale != output.scale:
        raise SettingsError(
            f"The baseline is on the {old.output.scale} scale and the report on the "
            f"{output.scale} scale; build both with the same `scale`."
        )
    return old
