"""
How the rules of `settings/policy.py` that need only one report are judged.

A `judge_` function takes the evidence and the rule's value, and yields a `Judgement` for each
feature or pair that the rule covers. If it cannot tell, it raises an error with the remedy.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from math import inf
from typing import Any

import numpy as np

from icereport.errors import SettingsError
from icereport.maths.spread import shapes
from icereport.results.audit import OutputResult
from icereport.results.axis import number_text
from icereport.results.feature import FeatureResult
from icereport.review.evidence import Evidence
from icereport.review.judgement import Judgement, under_ceiling
from icereport.review.monotone import Breaches, breaches
from icereport.review.pair_strength import pair_strength
from icereport.settings.policy import Ceiling


def judge_additive(evidence: Evidence, names: Sequence[Any]) -> Iterator[Judgement]:
    """Each feature's curves must have one shape."""
    for name in map(str, names):
        if evidence.is_unread(name):
            yield Judgement(name, True, "The model does not read it.")
            continue
        feature = evidence.feature(name)
        found = feature.scores
        # Curves that are parallel on the grid may still part outside it, or on a wild row.
        spread = max(found.cice_spread, found.missing_spread)
        spread = spread or max(found.beyond_spread, found.wild_spread)
        sizes = f"its curves’ spread is {number_text(spread)}; {evidence.tolerance_text}."
        if evidence.is_within_tolerance(spread, feature):
            yield Judgement(name, True, f"It acts alike on every row: {sizes}", feature=name)
            continue
        opening = "It acts differently on different rows"
        if feature.partner is not None:
            opening = f"It interacts with {feature.partner}"
        yield with_most_unusual_row(evidence, Judgement(name, False, f"{opening}: {sizes}", name))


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
            yield Judgement(name, True, f"The model does not read it.{_proxies(evidence, name)}")
            continue
        feature = evidence.feature(name)
        move = max(feature.largest_move, feature.scores.beyond_move)
        sizes = f"{number_text(move)}; {evidence.tolerance_text}."
        if evidence.is_within_tolerance(move, feature):
            detail = f"It moves a prediction by at most {sizes}{_proxies(evidence, name)}"
            yield Judgement(name, True, detail, feature=name)
        elif move == feature.largest_move:
            row = int(np.ptp(feature.with_missing, axis=1).argmax())
            detail = f"Changing it moves the prediction for {evidence.row_name(row)} by {sizes}"
            yield Judgement(name, False, detail, feature=name, worst_row=row)
        else:
            detail = f"Its most extreme values move a prediction by {sizes}"
            yield Judgement(name, False, detail, feature=name)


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
        size, words = pair_strength(evidence, *features)
        passed = evidence.is_within_tolerance(size, *features)
        detail = f"{words}; {evidence.tolerance_text}."
        if not passed:
            detail = f"The effect of one depends on the other. {detail}"
        yield Judgement(subject, passed, detail, feature=names[0], partner=names[1])


def judge_max_score(evidence: Evidence, ceiling: Ceiling) -> Iterator[Judgement]:
    """No score may exceed the ceiling."""
    measure = "score (how differently it acts on different rows)"
    for judgement in under_ceiling(evidence, judged_scores(evidence.result), ceiling, measure):
        yield with_most_unusual_row(evidence, judgement)


def judge_max_extrapolated_share(evidence: Evidence, ceiling: Ceiling) -> Iterator[Judgement]:
    """No feature's share of extrapolated points may exceed the ceiling."""
    features = evidence.result.features
    shares = {feature.name: feature.scores.extrapolated_share for feature in features}
    yield from under_ceiling(evidence, shares, ceiling, "share of curve points far from the data")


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
        if not scores[feature.name]:  # then it must not pass for additive if a wild row differs
            scores[feature.name] = found.wild_spread / unit
    return scores


def with_most_unusual_row(evidence: Evidence, judgement: Judgement) -> Judgement:
    """A failure, with the row whose curve departs most from the average shape."""
    if judgement.passed or judgement.feature is None or not evidence.audit.has_row_values:
        return judgement
    feature = evidence.feature(judgement.feature)
    shares = feature.position_shares
    centred = shapes(feature.with_missing, shares)
    departures = (centred - feature.row_shares @ centred) ** 2 @ shares
    if np.sqrt(departures.max()) <= feature.noise:
        return judgement
    row = int(departures.argmax())
    detail = f"{judgement.detail} The most unusual curve is that of {evidence.row_name(row)}."
    return replace(judgement, detail=detail, worst_row=row)


def _direction(evidence: Evidence, name: str, increasing: bool) -> Judgement:
    feature = evidence.feature(name)
    policy = evidence.policy
    everywhere = breaches(feature, increasing, evidence.tolerance)
    near_data = breaches(feature, increasing, evidence.tolerance, near_data=True)
    judged = near_data if policy.near_data else everywhere
    if policy.near_data and (~feature.extrapolated).sum(axis=1).max() < 2:
        raise SettingsError(
            f"No curve of {name!r} has two points near the data, so `near_data` has nothing to "
            "judge; turn it off, or raise `grid`."
        )

    verb = "fall" if increasing else "rise"
    allowed = number_text(judged.allowed, 2)
    detail = f"No curve {verb}s by more than {allowed}."
    if everywhere.rows.any():
        detail = (
            f"{_share_of(evidence, feature, everywhere):.1%} of rows ({everywhere.rows.sum():,}) "
            f"have a curve that {verb}s by more than {allowed}; near the data, "
            f"{_share_of(evidence, feature, near_data):.1%} ({near_data.rows.sum():,}) do."
        )
        if policy.near_data:
            detail += " Only those near the data count."
    if policy.max_breach_share:
        detail += f" Up to {policy.max_breach_share:.1%} may."

    worst_row = None
    if judged.rows.any():
        worst_row = judged.worst_row
        labels = feature.axis.labels
        detail += (
            f" Worst: {evidence.row_name(worst_row)} {verb}s by {number_text(judged.size)}"
            f"{_scale_words(evidence)} as {name} goes from {labels[judged.start]} "
            f"to {labels[judged.end]}."
        )
    passed = _share_of(evidence, feature, judged) <= policy.max_breach_share
    return Judgement(name, passed, detail, name, worst_row=worst_row, in_breach=judged.rows)


def _share_of(evidence: Evidence, feature: FeatureResult, found: Breaches) -> float:
    """The share of rows in breach, by weight. A wild row has none, but must keep the rule too."""
    weights = feature.row_shares.copy()
    weights[list(evidence.audit.wild_rows)] = weights[weights > 0].mean()
    return float(weights @ found.rows / weights.sum())


def _scale_words(evidence: Evidence) -> str:
    output = evidence.result.output
    if output.scale == "response":
        return ""
    return f" on the {output.scale_word()} scale"


def _proxies(evidence: Evidence, name: str) -> str:
    """A sentence on the features that stand in for a segment, or nothing."""
    for segment in evidence.audit.segments:
        if segment.name == name and segment.proxies:
            names = " and ".join(proxy.name for proxy in segment.proxies)
            share = sum(proxy.share for proxy in segment.proxies)
            return f" But {share:.0%} of its variance can be predicted from {names}."
    return ""
