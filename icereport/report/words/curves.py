"""Describes a feature's curves: their average, and how two groups of rows differ."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from icereport.report.words.amounts import Terms, stretch
from icereport.report.words.claims import Claim, Line
from icereport.report.words.sentence import Name, Sentence, say
from icereport.results.axis import Axis
from icereport.results.curves import Curves
from icereport.results.feature import FeatureResult, Group
from icereport.results.output import Output
from icereport.results.shape import (
    NEARLY_ALL,
    Turns,
    course,
    directions,
    flat_limit,
    main_span,
    parting_span,
)

# How far two groups' curves must part, as a share of the taller one's height.
_LEAST_PARTING = 0.1  # for there to be a contrast
_UNLIKE = 0.6  # for their peaks to be worth telling
_LEAST_HEIGHT = 0.25  # of the taller curve's, for the other's turns to be more than ripples
_MOST_RIPPLING = 1.4  # a curve's travel up and down, over that of a plain one with its turns
_SAME_PLACE = 0.1  # of the grid's points
_LONG_RULE = 40  # characters


@dataclass(frozen=True, eq=False)
class _Side:
    """One of the two groups."""

    label: str
    where: Sentence
    curve: np.ndarray  # (G) on the scale that the sentence speaks on
    extrapolated: np.ndarray  # (G) booleans

    def line(self, marks: tuple[int, ...]) -> Line:
        return Line(self.label, self.curve, self.extrapolated, marks)


def average_effect(feature: FeatureResult, output: Output) -> tuple[Sentence, Claim]:
    """The average curve as a clause: "the prediction rises by 3 as age goes from 20 to 65"."""
    terms, curves = _easiest_terms(feature, output)
    axis = feature.axis
    curve = curves.pdp
    line = _average_line(feature, curve)
    if np.ptp(curve) <= curves.noise:
        said = say("{} {}", terms.subject, terms.move(0, 0))
        return said, replace(terms.claim(axis, [line]), noise=curves.noise)

    turns = Turns((), (), 0) if axis.nominal else Turns.of(curve)
    if len(turns.named) > 1:
        said = say("{} {}", terms.subject, _peaks(terms, axis, turns, curve))
        return said, terms.claim(axis, [replace(line, marks=turns.named)])

    line = replace(line, marks=_stops(axis, line))
    said = say("{} {}", terms.subject, _followed(terms, axis, line))
    return said, terms.claim(axis, [line], (line.marks[0], line.marks[-1]))


def _stops(axis: Axis, line: Line, others: Sequence[_Side] = ()) -> tuple[int, ...]:
    """One move tells levels, which have no order, and a curve that is slight beside `others`."""
    tallest = max((float(np.ptp(other.curve)) for other in others), default=0)
    if axis.nominal or np.ptp(line.values) < _LEAST_HEIGHT * tallest:
        return main_span(line.values, ~line.extrapolated)
    return course(line.values, ~line.extrapolated)


def _followed(terms: Terms, axis: Axis, line: Line) -> Sentence:
    """A line from mark to mark: "falls by 3 as x goes from 0 to 5, then rises by 2 …"."""
    values = line.values
    start, end = line.marks[:2]
    said = say("{} {}", terms.move(values[start], values[end]), stretch(axis, start, end))
    for start, end in pairwise(line.marks[1:]):
        place = axis.spoken(axis.positions[end])
        said = say("{}, then {}", said, terms.next_move(values[start], values[end], place))
    if not axis.nominal and Turns.of(values).count > len(line.marks) - 1:
        return say("{}, among other ups and downs", said)
    return said


def _peaks(terms: Terms, axis: Axis, turns: Turns, curve: np.ndarray) -> str:
    return f"{turns.phrase(axis, terms.verb)}, varying {terms.extent(curve)}"


def missing_effect(feature: FeatureResult, output: Output) -> tuple[Sentence, Claim]:
    """The average step from the feature's values to "missing", as a clause."""
    terms, curves = _easiest_terms(feature, output)
    given = float(curves.pdp @ feature.axis.shares)
    missing = float(curves.average[-1])
    move = terms.move(given, missing, curves.noise)
    said = say("{} {} when {} is missing", terms.subject, move, Name(feature.name))
    line = replace(_average_line(feature, curves.pdp), missing=missing, present=given)
    return said, terms.claim(feature.axis, [line])


def missing_matters_most(feature: FeatureResult) -> bool:
    """Whether the average step to "missing" is larger than any along the average curve."""
    if feature.missing is None:
        return False
    step = abs(feature.average[-1] - feature.pdp @ feature.axis.shares)
    return bool(step > max(np.ptp(feature.pdp), feature.rounding_move))


def _easiest_terms(feature: FeatureResult, output: Output) -> tuple[Terms, Curves]:
    terms = Terms.on_response_scale(output, feature)
    if terms is not None and feature.other_scale is not None:
        return terms, feature.other_scale
    return Terms.on_own_scale(output, [feature.average]), feature


def _average_line(feature: FeatureResult, curve: np.ndarray) -> Line:
    return Line("all rows", curve, feature.row_shares @ feature.extrapolated >= 0.5)


def contrast(feature: FeatureResult, output: Output) -> tuple[Sentence, Claim] | None:
    """A clause on how the feature's two groups differ on average. None if they hardly do."""
    if not feature.contrast:
        return None
    groups = _in_spoken_order(feature)
    means = [group.mean for group in groups]
    gap = means[0] - means[1]
    start, end = parting_span(gap, groups[0].near_data & groups[1].near_data)
    height = max(np.ptp(mean) for mean in means)
    if abs(gap[end] - gap[start]) <= max(_LEAST_PARTING * height, feature.noise):
        return None

    terms, curves, noise = _terms_and_curves(feature, output, groups, (start, end))
    sides = _sides(feature, groups, curves)
    if not feature.axis.nominal and np.ptp(gap) >= _UNLIKE * height:
        by_turns = _by_turns(feature, terms, sides)
        if by_turns is not None:
            return by_turns

    return _side_by_side(feature.axis, terms, sides, (start, end), noise) or _one_by_one(
        feature.axis, terms, sides, (start, end), noise
    )


def _side_by_side(
    axis: Axis, terms: Terms, sides: list[_Side], parting: tuple[int, int], noise: float
) -> tuple[Sentence, Claim] | None:
    """Both groups' moves over one stretch, if there is one that tells nearly all of both."""
    flat_within = flat_limit([side.curve for side in sides], noise)
    moving = [side for side in sides if not _is_level(terms, side, flat_within)]
    stops = [_stops(axis, side.line(()), sides) for side in moving]
    if any(len(own) > 2 for own in stops):
        return None

    gap = sides[0].curve - sides[1].curve
    for start, end in [parting, *stops]:
        tells_all = all(
            abs(side.curve[end] - side.curve[start]) >= NEARLY_ALL * np.ptp(side.curve)
            for side in moving
        )
        moves = [
            terms.move(side.curve[start], side.curve[end]) if side in moving else terms.move(0, 0)
            for side in sides
        ]
        if tells_all and moves[0] != moves[1] and _shows(gap, (start, end), parting):
            said = say(
                "{}, {} {} {}, {} {}",
                stretch(axis, start, end),
                terms.subject,
                moves[0],
                sides[0].where,
                _continued(*moves),
                sides[1].where,
            )
            lines = [replace(one.line((start, end)), is_level=one not in moving) for one in sides]
            return said, terms.claim(axis, lines, (start, end))
    return None


def _one_by_one(
    axis: Axis, terms: Terms, sides: list[_Side], parting: tuple[int, int], noise: float
) -> tuple[Sentence, Claim] | None:
    """Each group's own course. None if they read the same."""
    flat_within = flat_limit([side.curve for side in sides], noise)
    lines, courses = [], []
    for side in sides:
        if _is_level(terms, side, flat_within):
            lines.append(replace(side.line(()), is_level=True))
            courses.append(say(terms.move(0, 0)))
        else:
            lines.append(side.line(_stops(axis, side.line(()), sides)))
            courses.append(_followed(terms, axis, lines[-1]))
    if courses[0] == courses[1]:
        return None
    said = _in_turn(terms, sides, courses)
    marks = [mark for line in lines for mark in line.marks]
    if not _shows(sides[0].curve - sides[1].curve, marks, parting):
        said = say("{}; the two part most {}", said, stretch(axis, *parting))
    return said, terms.claim(axis, lines, (min(marks), max(marks)))


def _in_turn(terms: Terms, sides: list[_Side], phrases: Sequence[str | Sentence]) -> Sentence:
    first = say("{}, {} {}", sides[0].where, terms.subject, phrases[0])
    return say("{}; {}, {} {}", first, sides[1].where, terms.pronoun, phrases[1])


def _is_level(terms: Terms, side: _Side, flat_within: float) -> bool:
    """Whether a group's curve hardly moves anywhere."""
    return terms.move(side.curve.min(), side.curve.max(), flat_within) == terms.move(0, 0)


def _shows(gap: np.ndarray, points: Sequence[int], parting: tuple[int, int]) -> bool:
    """Whether the values at these points show at least half of how far two curves part."""
    return bool(np.ptp(gap[list(points)]) >= np.ptp(gap[list(parting)]) / 2)


def _in_spoken_order(feature: FeatureResult) -> list[Group]:
    if _second_is_elsewhere(feature):
        return sorted(feature.contrast, key=lambda group: len(group.rule))
    return list(feature.contrast)


def _second_is_elsewhere(feature: FeatureResult) -> bool:
    """Of two groups that hold every row, a long rule can go unsaid."""
    hold_every_row = sum(group.count for group in feature.contrast) == len(feature.rows)
    return hold_every_row and max(len(group.rule) for group in feature.contrast) > _LONG_RULE


def _sides(feature: FeatureResult, groups: list[Group], curves: list[np.ndarray]) -> list[_Side]:
    sides = [
        _Side(group.rule, say("where {}", Name(group.rule)), curve, ~group.near_data)
        for group, curve in zip(groups, curves, strict=True)
    ]
    if _second_is_elsewhere(feature):
        sides[1] = _Side("other rows", say("elsewhere"), curves[1], sides[1].extrapolated)
    return sides


def _terms_and_curves(
    feature: FeatureResult, output: Output, groups: list[Group], span: tuple[int, int]
) -> tuple[Terms, list[np.ndarray], float]:
    """
    The terms to speak in, the groups' curves on that scale, and its rounding error.

    Probabilities are easiest to read. But the interaction was found on the report's scale, so they
    are used only if they tell the same story.
    """
    means = [group.mean for group in groups]
    easier = Terms.on_response_scale(output, feature)
    responses = [group.other_mean for group in groups if group.other_mean is not None]
    if easier is not None and feature.other_scale is not None and responses:
        noise = feature.other_scale.noise
        is_same = _story(responses, span, noise) == _story(means, span, feature.noise)
        if is_same and _finer_groups_agree(feature, means, responses, span):
            return easier, responses, noise
    return Terms.on_own_scale(output, means), means, feature.noise


def _finer_groups_agree(
    feature: FeatureResult,
    means: list[np.ndarray],
    responses: list[np.ndarray],
    span: tuple[int, int],
) -> bool:
    """Whether each subgroup that moves as a probability moves that way on the report's scale."""
    groups = feature.subgroups
    own = directions([group.mean for group in groups], means, span)
    other_means = [group.other_mean for group in groups if group.other_mean is not None]
    other = directions(other_means, responses, span)
    return all(theirs in (0, ours) for ours, theirs in zip(own, other, strict=True))


def _story(curves: list[np.ndarray], span: tuple[int, int], noise: float) -> list[int]:
    """The signs of the two curves' moves over a span, and of the difference between the moves."""
    first, second = (float(curve[span[1]] - curve[span[0]]) for curve in curves)
    difference = first - second
    if abs(difference) <= _LEAST_PARTING * max(abs(first), abs(second)):
        difference = 0
    return [int(np.sign(move)) if abs(move) > noise else 0 for move in (first, second, difference)]


def _continued(first: str, second: str) -> str:
    """The second move, to follow the first: "and by 3", or "but falls by 3"."""
    verb, _, size = second.partition(" ")
    if first.startswith(f"{verb} "):
        return f"and {size}"
    return f"but {second}"


def _by_turns(
    feature: FeatureResult, terms: Terms, sides: list[_Side]
) -> tuple[Sentence, Claim] | None:
    """Name each group's peaks and dips, if both have some and they are in different places."""
    heights = [np.ptp(side.curve) for side in sides]
    first, second = (Turns.of(side.curve) for side in sides)
    if not (first.named and second.named) or min(heights) < _LEAST_HEIGHT * max(heights):
        return None
    if first.peaks and second.peaks:
        first, second = replace(first, dips=()), replace(second, dips=())  # the peaks say enough
    if not (_tell_all(first, sides[0]) and _tell_all(second, sides[1])):
        return None
    slack = _SAME_PLACE * len(feature.grid)
    if _coincide(first.peaks, second.peaks, slack) and _coincide(first.dips, second.dips, slack):
        return None
    phrases = [
        _peaks(terms, feature.axis, turns, side.curve)
        for turns, side in zip((first, second), sides, strict=True)
    ]
    said = _in_turn(terms, sides, phrases)
    lines = [sides[0].line(first.named), sides[1].line(second.named)]
    return said, terms.claim(feature.axis, lines)


def _tell_all(turns: Turns, side: _Side) -> bool:
    """Whether the named turns are near the data, and are the curve's shape and not its ripples."""
    if side.extrapolated[list(turns.named)].any():
        return False
    stops = sorted({0, *turns.named, len(side.curve) - 1})
    # Between two stops a plain curve turns once at most, as from one peak down and up to the next.
    plain_travel = 0.0
    for start, end in pairwise(stops):
        part = side.curve[start : end + 1]
        plain_travel += 2 * np.ptp(part) - abs(part[-1] - part[0])
    return bool(np.abs(np.diff(side.curve)).sum() <= _MOST_RIPPLING * plain_travel)


def _coincide(first: tuple[int, ...], second: tuple[int, ...], slack: float) -> bool:
    if len(first) != len(second):
        return False
    return all(abs(one - other) <= slack for one, other in zip(first, second, strict=True))
