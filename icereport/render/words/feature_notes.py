"""Writes the warnings and the list of figures that stand beside one feature's charts."""

from collections.abc import Iterator

from icereport.render.ranking import aligned
from icereport.render.words.findings import cautions
from icereport.render.words.sentence import Name, Sentence, percent, say
from icereport.results.axis import number_text
from icereport.results.feature import FeatureResult, Scores

_NOTABLE_CLIPPING = 0.005


def notes(feature: FeatureResult) -> Iterator[Sentence]:
    """What a reader should know before trusting the feature's charts."""
    yield from cautions(feature).values()
    axis = feature.axis
    if feature.ale is not None and feature.ale.disagrees:
        yield say(
            "ALE, which keeps near the data, disagrees with the average curve, most at {}.",
            Name(f"{feature.name} = {axis.labels[feature.ale.widest_gap_at]}"),
        )
    if feature.clipped_share >= _NOTABLE_CLIPPING:
        yield say(
            "{} of these points are probabilities of exactly 0 or 1, clipped to stay finite. "
            "That can look like an interaction; compare the probability scale.",
            percent(feature.clipped_share).capitalize(),
        )
    if axis.left_out_share:
        share = percent(axis.left_out_share).capitalize()
        yield say("{} of rows have a level that is not shown.", share)


def facts(feature: FeatureResult) -> list[tuple[str, str]]:
    """The feature's figures, each as a label and its text."""
    scores = feature.scores
    spread = number_text(scores.cice_spread)
    supported_spread = number_text(scores.supported_spread)
    listed = [
        ("Score", _score_text(scores)),
        ("Spread", f"{spread}; {supported_spread} near the data"),
        ("Extrapolated", f"{percent(scores.extrapolated_share)} of points"),
        ("SD between curves", _dispersion_text(feature)),
    ]
    if feature.partners:
        partners = [f"{partner.name} {percent(partner.share)}" for partner in feature.partners]
        listed.append(("Shapes explained by", ", ".join(partners)))

    label = feature.axis.label
    regions = [f"{label(start, 3)} to {label(end, 3)}" for start, end in feature.regions]
    if regions:
        listed.append(("Region of interaction", "; ".join(regions)))
    return listed


def _score_text(scores: Scores) -> str:
    if scores.score is None:
        return "undefined: the predictions do not vary"
    if scores.score == 0:
        return "0"
    score, low, high = aligned([scores.score, scores.score_low, scores.score_high], 2)
    return f"{score} ({low} to {high})"


def _dispersion_text(feature: FeatureResult) -> str:
    def text(sd: float) -> str:
        return number_text(sd if sd > feature.noise else 0)

    dispersion = feature.dispersion
    extent = f"from {text(dispersion.minimum)} to {text(dispersion.maximum)}"
    return f"{text(dispersion.median)}, {extent}"
