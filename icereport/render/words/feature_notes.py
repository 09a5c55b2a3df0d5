"""What stands beside one feature's charts."""

from collections.abc import Iterator

from icereport.render.ranking import aligned
from icereport.render.words.findings import cautions
from icereport.render.words.sentence import Name, Sentence, percent, say
from icereport.results.axis import number_text
from icereport.results.feature import FeatureResult

_NOTABLE_CLIPPING = 0.005


def notes(feature: FeatureResult) -> Iterator[Sentence]:
    yield from cautions(feature)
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
        yield say(
            "{} of rows have a level that is not shown.", percent(axis.left_out_share).capitalize()
        )


def facts(feature: FeatureResult) -> list[tuple[str, str]]:
    scores, dispersion = feature.scores, feature.dispersion
    score, low, high = aligned([scores.score, scores.score_low, scores.score_high], 2)
    if scores.score != 0:
        score = (
            "undefined: the predictions do not vary"
            if scores.score is None
            else f"{score} ({low} to {high})"
        )
    found = [
        ("Score", score),
        (
            "Spread",
            f"{number_text(scores.cice_spread)}; {number_text(scores.supported_spread)} near the data",
        ),
        ("Extrapolated", f"{percent(scores.extrapolated_share)} of points"),
        (
            "SD between curves",
            "{}, from {} to {}".format(
                *(
                    _beyond_noise(v, feature)
                    for v in (dispersion.median, dispersion.minimum, dispersion.maximum)
                )
            ),
        ),
    ]
    if feature.partners:
        found.append(
            (
                "Shapes explained by",
                ", ".join(f"{p.name} {percent(p.share)}" for p in feature.partners),
            )
        )
    if regions := feature.regions:
        stretches = (
            f"{feature.axis.label(start, 3)} to {feature.axis.label(end, 3)}"
            for start, end in regions
        )
        found.append(("Region of interaction", "; ".join(stretches)))
    return found


def _beyond_noise(value: float, feature: FeatureResult) -> str:
    return number_text(value if value > feature.noise else 0)
