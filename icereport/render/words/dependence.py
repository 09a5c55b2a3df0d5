"""What one feature's effect depends on, and how, in a sentence."""

import numpy as np

from icereport.render.words.sentence import Name, Sentence, feature_link, say
from icereport.results.axis import rough_text
from icereport.results.feature import FeatureResult
from icereport.results.output import Output

_MAIN_PARTNER_SHARE = 1 / 3
_UNLIKE = (
    0.6  # how far two groups' curves must part, as a share of their height, to be described apart
)
_LONG_RULE = 40  # characters


def dependence(feature: FeatureResult, output: Output) -> Sentence:
    name, link, scores = Name(feature.name), feature_link(feature.name), feature.scores
    if not scores.interacts and scores.beyond_spread:
        template = "The effect of {} differs between rows only at values beyond its grid, which the charts do not show."
        return say(template, name, link=link)
    if not feature.largest_move:
        where = " over its grid, but does at values beyond it" if scores.beyond_move else ""
        return say("Changing {} changes no prediction{}.", name, where, link=link)
    if not scores.interacts:
        return say(
            "{} acts alike on every row: {} {}.", name, subject_of(output), feature.shape, link=link
        )
    if not feature.partners:
        return say(
            "The effect of {} differs between rows, but no single other feature explains how.",
            name,
            link=link,
        )
    partner = feature.partners[0]
    verb = "depends" if partner.share >= _MAIN_PARTNER_SHARE else "depends partly"
    opening = say("The effect of {} {} on {}", name, verb, Name(partner.name))
    if not scores.cice_spread:
        return say("{}, but only where {} is missing.", opening, name, link=link)
    if scores.spread_through_missing > 2 * scores.cice_spread:
        return say("{}, above all where {} is missing.", opening, name, link=link)
    if not feature.contrast:
        return say("{}.", opening, link=link)
    return say("{}: {}.", opening, _contrast(feature, output), link=link)


def subject_of(output: Output) -> str:
    if output.is_class:
        return f"the {output.quantity()}"
    return "the log of the prediction" if output.scale == "log" else "the prediction"


def _contrast(feature: FeatureResult, output: Output) -> Sentence:
    """Two groups' shapes in words or, if those would sound alike, the stretch over which they part most."""
    first, second = feature.contrast
    if max(len(first.rule), len(second.rule)) > _LONG_RULE:
        first, second = sorted(feature.contrast, key=lambda group: len(group.rule))
        there = say("elsewhere")
    else:
        there = say("where {}", Name(second.rule))
    here, subject = say("where {}", Name(first.rule)), subject_of(output)
    gap, height = first.mean - second.mean, max(np.ptp(first.mean), np.ptp(second.mean))
    if first.shape != second.shape and np.ptp(gap) >= _UNLIKE * height:
        return say("{}, {} {}; {}, it {}", here, subject, first.shape, there, second.shape)
    start, end = sorted((int(gap.argmin()), int(gap.argmax())))
    ends = (feature.axis.spoken(feature.axis.positions[index]) for index in (start, end))
    moves = [float(group.mean[end] - group.mean[start]) for group in (first, second)]
    digits = next(
        (count for count in range(2, 6) if len({rough_text(move, count) for move in moves}) > 1), 2
    )
    one, other = (_move(move, digits, feature.noise) for move in moves)
    opening = "from" if feature.axis.nominal else "as it goes from"
    return say("{} {} to {}, {} {} {}, and {} {}", opening, *ends, subject, one, here, other, there)


def _move(size: float, digits: int, noise: float) -> str:
    return (
        f"{'rises' if size > 0 else 'falls'} by {rough_text(abs(size), digits)}"
        if abs(size) > noise
        else "stays level"
    )
