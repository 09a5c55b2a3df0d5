"""Writes the warnings and the list of figures that stand beside one feature's charts."""

from collections.abc import Iterator

from icereport.report.ranking import aligned
from icereport.report.words.cautions import clipping, interaction_cautions
from icereport.report.words.sentence import Name, Sentence, percent, say
from icereport.report.words.verdicts import evidence_facts
from icereport.results.axis import number_text
from icereport.results.curves import Curves
from icereport.results.feature import FeatureResult, Scores
from icereport.results.output import Output

_NOTABLE_CLIPPING = 0.005


def notes(feature: FeatureResult) -> Iterator[Sentence]:
    """What a reader should know before trusting the feature's charts."""
    yield from interaction_cautions(feature)
    axis = feature.axis
    if feature.ale is not None and feature.ale.disagrees:
        yield say(
            "ALE, which keeps near the data, disagrees with the average curve, most at {}.",
            Name(f"{feature.name} = {axis.labels[feature.ale.widest_gap_at]}"),
        )
    if feature.clipped_share >= _NOTABLE_CLIPPING:
        yield clipping(feature)
    if axis.left_out_share:
        share = percent(axis.left_out_share).capitalize()
        yield say("{} of rows have a level that is not shown.", share)


def facts(
    feature: FeatureResult, output: Output | None = None, shown: Curves | None = None
) -> list[tuple[str, str]]:
    """
    The feature's figures, each as a label and its text.

    `shown` are the curves in view, which may be the feature's other scale. The scores stay on the
    report's scale. Where there are two scales, `output` lets each figure name its own.
    """
    shown = shown or feature

    def on(scale: str) -> str:
        if output is None or feature.other_scale is None:
            return ""
        return f" ({output.scale_word(scale)})"

    scores = feature.scores
    spread = number_text(scores.cice_spread)
    supported_spread = number_text(scores.supported_spread)
    listed = [
        ("Score" + on(feature.scale), _score_text(scores)),
        *evidence_facts(feature.evidence),
        ("Spread" + on(feature.scale), f"{spread}; {supported_spread} near the data"),
        ("Extrapolated", f"{percent(scores.extrapolated_share)} of points"),
        ("SD between curves" + on(shown.scale), _dispersion_text(shown)),
    ]
    if feature.partners:
        partners = [f"{partner.name} {percent(partner.share)}" for partner in feature.partners]
        listed.append(("Shapes explained by", ", ".join(partners)))

    label = feature.axis.label
    regions = [f"{label(start, 3)} to {label(end, 3)}" for start, end in shown.regions]
    if regions:
        listed.append(("Region of interaction" + on(shown.scale), "; ".join(regions)))
    return listed


def _score_text(scores: Scores) -> str:
    if scores.score is None:
        return "undefined: the predictions do not vary"
    if scores.score == 0:
        return "0"
    score, low, high = aligned([scores.score, scores.score_low, scores.score_high], 2)
    return f"{score} ({low} to {high})"


def _dispersion_text(curves: Curves) -> str:
    def text(sd: float) -> str:
        return number_text(sd if sd > curves.noise else 0)

    dispersion = curves.dispersion
    extent = f"from {text(dispersion.minimum)} to {text(dispersion.maximum)}"
    return f"{text(dispersion.median)}, {extent}"
