"""Says in one sentence what a feature's effect depends on, and how."""

import numpy as np

from icereport.render.words.sentence import Name, Sentence, feature_link, say
from icereport.results.axis import rough_text
from icereport.results.feature import FeatureResult
from icereport.results.output import Output

# With a partner that explains less than this, an effect only "depends partly" on it.
_MAIN_PARTNER_SHARE = 1 / 3
# How far two groups' curves must part, as a share of their height, to be described separately.
_UNLIKE = 0.6
_LONG_RULE = 40  # characters


def dependence(feature: FeatureResult, output: Output) -> Sentence:
    """The sentence that describes a feature, with a link to its charts."""
    if feature.scores.interacts and feature.largest_move:
        said = _interaction(feature, output)
    else:
        said = _no_interaction(feature, output)
    return say("{}.", said, link=feature_link(feature.name))


def _no_interaction(feature: FeatureResult, output: Output) -> Sentence:
    name = Name(feature.name)
    scores = feature.scores
    if not scores.interacts and scores.beyond_spread:
        return say(
            "The effect of {} differs between rows only at values beyond its grid, "
            "which the charts do not show",
            name,
        )
    if feature.largest_move:
        return say(
            "{} acts alike on every row: {} {}", name, output.subject_phrase(), feature.shape
        )
    if scores.beyond_move:
        return say(
            "Changing {} changes no prediction over its grid, but does at values beyond it", name
        )
    return say("Changing {} changes no prediction", name)


def _interaction(feature: FeatureResult, output: Output) -> Sentence:
    name = Name(feature.name)
    scores = feature.scores
    if not feature.partners:
        return say(
            "The effect of {} differs between rows, but no single other feature explains how", name
        )
    partner = feature.partners[0]
    verb = "depends" if partner.share >= _MAIN_PARTNER_SHARE else "depends partly"
    opening = say("The effect of {} {} on {}", name, verb, Name(partner.name))
    if not scores.cice_spread:
        return say("{}, but only where {} is missing", opening, name)
    if scores.spread_through_missing > 2 * scores.cice_spread:
        return say("{}, above all where {} is missing", opening, name)
    if not feature.contrast:
        return opening
    return say("{}: {}", opening, _contrast(feature, output))


def _contrast(feature: FeatureResult, output: Output) -> Sentence:
    """Describe two groups' shapes or, if those would sound alike, where the groups part most."""
    first, second = feature.contrast
    if max(len(first.rule), len(second.rule)) > _LONG_RULE:
        # The groups are two sides of one split, so the shorter rule is enough.
        first, second = sorted(feature.contrast, key=lambda group: len(group.rule))
        where_second = say("elsewhere")
    else:
        where_second = say("where {}", Name(second.rule))
    where_first = say("where {}", Name(first.rule))
    subject = output.subject_phrase()

    gap = first.mean - second.mean
    height = max(np.ptp(first.mean), np.ptp(second.mean))
    if first.shape != second.shape and np.ptp(gap) >= _UNLIKE * height:
        template = "{}, {} {}; {}, it {}"
        return say(template, where_first, subject, first.shape, where_second, second.shape)

    start, end = sorted((int(gap.argmin()), int(gap.argmax())))
    first_move = float(first.mean[end] - first.mean[start])
    second_move = float(second.mean[end] - second.mean[start])
    digits = _digits_to_tell_apart(first_move, second_move)
    return say(
        "{}, {} {} {}, and {} {}",
        _stretch(feature, start, end),
        subject,
        _move(first_move, digits, feature.noise),
        where_first,
        _move(second_move, digits, feature.noise),
        where_second,
    )


def _stretch(feature: FeatureResult, start: int, end: int) -> Sentence:
    """The part of the grid between two indices."""
    axis = feature.axis
    opening = "from" if axis.nominal else "as it goes from"
    start_label = axis.spoken(axis.positions[start])
    end_label = axis.spoken(axis.positions[end])
    return say("{} {} to {}", opening, start_label, end_label)


def _digits_to_tell_apart(first: float, second: float) -> int:
    for digits in range(2, 6):
        if rough_text(first, digits) != rough_text(second, digits):
            return digits
    return 2


def _move(size: float, digits: int, noise: float) -> str:
    if size > noise:
        return f"rises by {rough_text(size, digits)}"
    if size < -noise:
        return f"falls by {rough_text(-size, digits)}"
    return "stays level"
