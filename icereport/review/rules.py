"""
How the rules of `settings/policy.py` that need only one report are judged.

A `judge_` function takes the case and the rule's value, and yields a `Judgement` for each
feature or pair that the rule covers. If it cannot tell, it raises an error with the remedy.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from math import inf
from typing import Any

import numpy as np

from icereport.errors import SettingsError
from icereport.maths.spread import shapes
from icereport.results.audit import Audit, OutputResult
from icereport.results.axis import number_text
from icereport.results.feature import FeatureResult
from icereport.review.judging import Case, Judgement, under_ceiling
from icereport.settings.policy import Ceiling
from icereport.stats.partners import PartnerSearch, Shapes

# Partners that explain this share of the variance between a feature's shapes rule out another.
_ACCOUNTED_FOR = 0.9


def judge_additive(case: Case, names: Sequence[Any]) -> Iterator[Judgement]:
    """Each feature's curves must have one shape."""
    for name in map(str, names):
        if case.is_unread(name):
            yield Judgement(name, True, "The model does not read it.")
            continue
        feature = case.feature(name)
        found = feature.scores
        # Curves that are parallel on the grid may still part outside it, or on an outlier.
        spread = max(found.cice_spread, found.missing_spread)
        spread = spread or max(found.beyond_spread, found.wild_spread)
        sizes = f"its curves’ spread is {number_text(spread)}; {case.tolerance_text}."
        if case.is_within_tolerance(spread, feature):
            yield Judgement(name, True, f"It acts alike on every row: {sizes}", feature=name)
            continue
        opening = "It acts differently on different rows"
        if feature.partner is not None:
            opening = f"It interacts with {feature.partner}"
        yield with_most_unusual_row(case, Judgement(name, False, f"{opening}: {sizes}", name))


def judge_increasing(case: Case, names: Sequence[Any]) -> Iterator[Judgement]:
    """No row's curve may fall along any of the features."""
    for name in map(str, names):
        yield _direction(case, name, increasing=True)


def judge_decreasing(case: Case, names: Sequence[Any]) -> Iterator[Judgement]:
    """No row's curve may rise along any of the features."""
    for name in map(str, names):
        yield _direction(case, name, increasing=False)


def judge_unused(case: Case, names: Sequence[Any]) -> Iterator[Judgement]:
    """None of the features may move a prediction, on its grid or outside it."""
    for name in map(str, names):
        if case.is_unread(name):
            yield Judgement(name, True, f"The model does not read it.{_proxies(case, name)}")
            continue
        feature = case.feature(name)
        move = max(feature.largest_move, feature.scores.beyond_move)
        sizes = f"{number_text(move)}; {case.tolerance_text}."
        if case.is_within_tolerance(move, feature):
            detail = f"It moves a prediction by at most {sizes}{_proxies(case, name)}"
            yield Judgement(name, True, detail, feature=name)
        elif move == feature.largest_move:
            row = int(np.ptp(feature.with_missing, axis=1).argmax())
            detail = f"Changing it moves the prediction for {case.row_name(row)} by {sizes}"
            yield Judgement(name, False, detail, feature=name, worst_row=row)
        else:
            detail = f"Its most extreme values move a prediction by {sizes}"
            yield Judgement(name, False, detail, feature=name)


def judge_forbidden_pairs(case: Case, pairs: Sequence[Sequence[Any]]) -> Iterator[Judgement]:
    """The two features of each pair must not interact."""
    for pair in pairs:
        names = [str(name) for name in pair]
        subject = " × ".join(names)
        unread = [name for name in names if case.is_unread(name)]
        # Looked up first, so that a misspelt name is an error even beside an unread one.
        features = [case.feature(name) for name in names if name not in unread]
        if unread:
            yield Judgement(subject, True, f"The model does not read {unread[0]}.")
            continue
        size, words = _pair_strength(case, *features)
        passed = case.is_within_tolerance(size, *features)
        detail = f"{words}; {case.tolerance_text}."
        if not passed:
            detail = f"The effect of one depends on the other. {detail}"
        yield Judgement(subject, passed, detail, feature=names[0], partner=names[1])


def judge_max_score(case: Case, ceiling: Ceiling) -> Iterator[Judgement]:
    """No score may exceed the ceiling."""
    measure = "score (how differently it acts on different rows)"
    for judgement in under_ceiling(case, judged_scores(case.result), ceiling, measure):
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
    """A failure, with the row whose curve departs most from the average shape."""
    if judgement.passed or judgement.feature is None or not case.audit.has_row_values:
        return judgement
    feature = case.feature(judgement.feature)
    shares = feature.position_shares
    centred = shapes(feature.with_missing, shares)
    departures = (centred - feature.row_shares @ centred) ** 2 @ shares
    if np.sqrt(departures.max()) <= feature.noise:
        return judgement
    row = int(departures.argmax())
    detail = f"{judgement.detail} The most unusual curve is that of {case.row_name(row)}."
    return replace(judgement, detail=detail, worst_row=row)


def _proxies(case: Case, name: str) -> str:
    """A sentence on the features that stand in for a segment, or nothing."""
    for segment in case.audit.segments:
        if segment.name == name and segment.proxies:
            names = " and ".join(proxy.name for proxy in segment.proxies)
            share = sum(proxy.share for proxy in segment.proxies)
            return f" But {share:.0%} of its variance can be predicted from {names}."
    return ""


# Curves that go the wrong way


@dataclass(frozen=True, eq=False)
class Breaches:
    """The rows whose curves go the wrong way by more than `allowed`."""

    rows: np.ndarray  # (n) booleans, for the computed rows
    allowed: float  # the tolerance, or the model's rounding if that is more
    # The largest move the wrong way: its row's index, its two grid indices, and its size.
    worst_row: int
    start: int
    end: int
    size: float


def _breaches(
    feature: FeatureResult, increasing: bool, tolerance: float, near_data: bool = False
) -> Breaches:
    """
    Find the curves that fall if they should be `increasing`, or else those that rise.

    Each point is measured from the curve's best point so far, so many small steps add up. With
    `near_data`, points that are marked as extrapolation are passed over.
    """
    if feature.axis.nominal and not feature.axis.ordered:
        raise SettingsError(
            f"{feature.name!r} has levels in no declared order, so it cannot rise or fall; "
            "give it as an ordered category or as numbers."
        )
    should_rise = feature.ice if increasing else -feature.ice
    counts = np.ones(should_rise.shape, dtype=bool)
    if near_data:
        counts = ~feature.extrapolated
    heights = np.where(counts, should_rise, -np.inf)
    falls = np.where(counts, np.maximum.accumulate(heights, axis=1) - should_rise, 0)  # (n, G)

    row, end = np.unravel_index(falls.argmax(), falls.shape)
    # Searching backwards finds the last of several equal peaks, where the fall begins.
    start = end - heights[row, end::-1].argmax()
    allowed = max(tolerance, feature.rounding_move)
    in_breach = falls.max(axis=1) > allowed
    return Breaches(in_breach, allowed, int(row), int(start), int(end), float(falls[row, end]))


def _direction(case: Case, name: str, increasing: bool) -> Judgement:
    feature = case.feature(name)
    policy = case.policy
    everywhere = _breaches(feature, increasing, case.tolerance)
    near_data = _breaches(feature, increasing, case.tolerance, near_data=True)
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
            f"{_share_of(case, feature, everywhere):.1%} of rows ({everywhere.rows.sum():,}) "
            f"have a curve that {verb}s by more than {allowed}; near the data, "
            f"{_share_of(case, feature, near_data):.1%} ({near_data.rows.sum():,}) do."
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
            f" Worst: {case.row_name(worst_row)} {verb}s by {number_text(judged.size)}"
            f"{_scale_words(case)} as {name} goes from {labels[judged.start]} "
            f"to {labels[judged.end]}."
        )
    passed = _share_of(case, feature, judged) <= policy.max_breach_share
    return Judgement(name, passed, detail, name, worst_row=worst_row, in_breach=judged.rows)


def _share_of(case: Case, feature: FeatureResult, found: Breaches) -> float:
    """The share of rows in breach, by weight. An outlier has none, but must keep the rule too."""
    weights = feature.row_shares.copy()
    weights[list(case.audit.wild_rows)] = weights[weights > 0].mean()
    return float(weights @ found.rows / weights.sum())


def _scale_words(case: Case) -> str:
    output = case.result.output
    if output.scale == "response":
        return ""
    return f" on the {output.scale_word()} scale"


# The strength of a named pair, without the model


def _pair_strength(case: Case, first: FeatureResult, second: FeatureResult) -> tuple[float, str]:
    """The pair's size in prediction units, and words that give it. Raises if it is not known."""
    if first.scores.is_additive or second.scores.is_additive:
        return 0.0, "Strength 0, since one of them interacts with nothing"
    names = {first.name, second.name}
    for pair in case.result.pairs:
        if set(pair.names) == names:
            return _worded(pair.row_strength, "Strength {}, measured row by row")

    listed = {
        one.source: one.strength
        for one in case.result.pair_estimates
        if {one.feature, one.partner} == names
    }
    # Opposite interactions cancel in a two-way strength, so that can fail the rule but not pass it.
    if listed.get("two-way", 0) > case.tolerance:
        return _worded(listed["two-way"], "Strength {}, measured")
    screened = listed.get("screen")
    swapped = "Size {} when their values are swapped between rows"
    if screened is not None and screened > case.tolerance:
        return _worded(screened, swapped)

    estimated, is_ruled_out = _from_curves(case.audit, first, second)
    if estimated:
        return _worded(estimated, "Strength {}, estimated from the curves")
    if screened is not None and np.isfinite(screened):
        return _worded(screened, swapped)
    if is_ruled_out:
        return 0.0, "Strength 0, estimated from the curves: other features account for them"
    raise SettingsError(
        f"This report cannot tell whether {first.name!r} and {second.name!r} interact; "
        f"build it with this rule configured, or with --pairs {first.name}:{second.name}."
    )


def _worded(size: float, template: str) -> tuple[float, str]:
    return size, template.format(number_text(size))


def _from_curves(audit: Audit, first: FeatureResult, second: FeatureResult) -> tuple[float, bool]:
    """An estimate of the strength, and whether other partners rule the pair out."""
    # An estimate needs the rows' values, and curves that differ on the grid.
    if not (audit.columns and first.scores.interacts and second.scores.interacts):
        return 0.0, False
    search = PartnerSearch(audit.columns, audit.about.settings["seed"])
    from_first = _estimate(search, first, second.name)
    from_second = _estimate(search, second, first.name)
    # A true pair shows in both features' curves; a correlate of a partner shows in only one.
    if from_first and from_second:
        return max(from_first, from_second), False
    for feature, estimate in ((first, from_first), (second, from_second)):
        if not estimate and sum(partner.share for partner in feature.partners) >= _ACCOUNTED_FOR:
            return 0.0, True
    return 0.0, False


def _estimate(search: PartnerSearch, feature: FeatureResult, other: str) -> float:
    """
    The SD of the feature's shapes that `other` explains on held-out rows, after stronger partners.

    It is zero if chance or rounding could explain as much.
    """
    shapes = Shapes.of(feature)
    residuals = shapes.components
    for partner in feature.partners:
        if partner.name == other:
            break
        residuals = search.without(residuals, shapes.weights, search.names.index(partner.name))

    explained = float(search.explained(residuals, shapes.weights)[search.names.index(other)])
    residual_variance = float(shapes.weights @ (residuals**2).sum(axis=1))
    by_chance = search.by_chance(shapes.weights) * residual_variance
    if explained > max(by_chance, feature.noise**2):
        return float(np.sqrt(explained))
    return 0.0
