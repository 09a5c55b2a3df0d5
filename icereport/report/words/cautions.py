"""Warns of the ways in which a feature's charts, or a claim about them, could mislead."""

from collections.abc import Iterator

import numpy as np

from icereport.report.words.claims import Claim
from icereport.report.words.sentence import Name, Sentence, percent, say
from icereport.results.feature import FeatureResult

_MUCH_EXTRAPOLATION = 1 / 3  # of the points that a claim rests on
_MUCH_CLIPPING = 0.05


def claim_cautions(feature: FeatureResult, claim: Claim | None) -> tuple[Sentence, ...]:
    """The cautions that belong beside a sentence about the feature, which makes this claim."""
    found = list(interaction_cautions(feature))
    if claim is not None and not feature.scores.mostly_extrapolated:
        found += _extrapolation(feature, claim)
    if feature.clipped_share >= _MUCH_CLIPPING and feature.scores.interacts:
        found.append(clipping(feature))
    return tuple(found)


def effect_cautions(feature: FeatureResult, claim: Claim) -> tuple[Sentence, ...]:
    """The cautions that belong beside a claim about the feature's average curve alone."""
    return tuple(_extrapolation(feature, claim))


def clipping(feature: FeatureResult) -> Sentence:
    """The share of a feature's points that were clipped, and why that matters."""
    return say(
        "At {} of the points the model says 0% or 100%. These are clipped, which can look like "
        "an interaction.",
        percent(feature.clipped_share),
    )


def interaction_cautions(feature: FeatureResult) -> Iterator[Sentence]:
    """The cautions that hold whatever is claimed of the feature."""
    scores = feature.scores
    if scores.mostly_extrapolated:
        yield say(
            "The interaction lies mostly where there is no data: {} of it remains near the data.",
            percent(scores.supported_spread / scores.cice_spread),
        )
    if scores.cancels:
        template = "The average curve of {} is nearly flat because opposite effects cancel."
        yield say(template, Name(feature.name))


def _extrapolation(feature: FeatureResult, claim: Claim) -> Iterator[Sentence]:
    """One caution, for the line that rests most on combinations that the data lacks."""
    overall = feature.row_shares @ feature.extrapolated
    candidates: list[tuple[float, Sentence]] = []
    if len(claim.lines) > 1:
        for group in feature.contrast:
            if group.extrapolated is not None:
                where = say("where {}, ", Name(group.rule))
                candidates.append((_share_in_claim(group.extrapolated, claim), where))
    if not candidates:
        candidates = [(_share_in_claim(overall, claim), say(""))]
    share, where = max(candidates, key=lambda candidate: candidate[0])
    if share >= _MUCH_EXTRAPOLATION:
        yield say(
            "Caution: {}{} of {} is unlike any row of the data.",
            where,
            percent(share),
            "the curve" if claim.span is None else "this range",
        )
    else:
        yield from _quoted_off_the_data(claim)


def _quoted_off_the_data(claim: Claim) -> Iterator[Sentence]:
    """A range may lie mostly near the data, and still end at a point that does not."""
    for line in claim.lines:
        for point in line.marks:
            if line.extrapolated[point]:
                value = claim.axis.spoken(claim.axis.positions[point])
                template = "Caution: the data has few rows like these at {}."
                yield say(template, Name(f"{claim.feature} = {value}"))
                return


def _share_in_claim(shares: np.ndarray, claim: Claim) -> float:
    """The mean of (G) `shares` over the grid points that a claim is about."""
    if claim.span is None:
        return float(shares.mean())
    start, end = claim.span
    if claim.axis.nominal:
        return float(shares[[start, end]].mean())
    return float(shares[start : end + 1].mean())
