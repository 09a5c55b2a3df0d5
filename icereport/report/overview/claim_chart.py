"""
Draws the small chart beside a finding, which shows just what its sentence claims.

It is plain SVG that needs no script and no style sheet. So it is there before the other charts
are, and is the same on the page, in the static document and on paper.
"""

import re
import textwrap
from dataclasses import dataclass, replace

import numpy as np
from markupsafe import Markup

from icereport.report.charts.axes import (
    AxisLayout,
    lay_out,
    round_steps,
    shortened,
    step_labels,
    text_width,
    thinned,
)
from icereport.report.charts.plot import lines_of
from icereport.report.charts.series import spread_apart
from icereport.report.charts.standalone import palette
from icereport.report.page.assets import environment
from icereport.report.words.amounts import probability_texts, ratio_text
from icereport.report.words.claims import Claim, Line
from icereport.results.axis import number_text

_WIDTH, _HEIGHT = 360, 172  # pixels
_TOP, _BOTTOM = 6, _HEIGHT - 34  # of the plotting area
_LABEL_ROOM = 18  # above and below the lines, for the values that are written there
_LINE_HEIGHT = 13
_LABEL_WIDTHS = (14, 19)  # characters a line: as a rule, and at most
_MOST_LABEL_CHARACTERS = 56
_LEVEL_CHARACTERS = 14
_MOST_LEVELS = 12  # such as the months
_COLOURS = ("level-0", "level-5")  # dark enough for text

Point = tuple[float, float]


@dataclass(frozen=True)
class Tick:
    """A place on an axis, in pixels, and its label."""

    at: float
    label: str
    label_at: float  # which differs where two labels would overlap
    quoted: bool = False  # the sentence names this value


@dataclass(frozen=True)
class Dot:
    """A point that the sentence quotes, with its value written above or below it."""

    x: float
    y: float
    hollow: bool = False  # it is extrapolation
    text: str = ""
    text_at: Point = (0, 0)


@dataclass(frozen=True)
class DrawnLine:
    """One line, in pixels."""

    colour: str
    solid: str  # an SVG path
    dashed: str
    dots: list[Dot]
    label: list[str]  # in lines of text
    label_y: float  # the baseline of the first


@dataclass(frozen=True)
class ClaimChart:
    """Where everything stands."""

    left: float
    right: float
    x_title: str
    x_ticks: list[Tick]
    y_ticks: list[Tick]
    lines: list[DrawnLine]
    span: Point | None  # the stretch of the horizontal axis that the sentence is about
    reference: Tick | None  # the level that "missing" is set against


def claim_svg(claim: Claim, width: int = _WIDTH) -> Markup:
    """The chart as an <svg> element. Its colours are the light ones, unless CSS sets others."""
    return Markup(
        environment()
        .get_template("partials/claim-chart.html")
        .render(
            chart=claim_chart(claim, width),
            claim=claim,
            colours=palette(),
            box={"width": width, "height": _HEIGHT, "top": _TOP, "bottom": _BOTTOM},
        )
    )


def claim_chart(claim: Claim, width: int = _WIDTH) -> ClaimChart:
    """Lay a claim out."""
    claim = _without_crowded_levels(claim)
    heights = _Heights(claim)
    y_ticks = heights.ticks()
    labels = _wrapped_labels(claim)
    left = round(11 + text_width([tick.label for tick in y_ticks]))
    right = round(width - 10 - 1.08 * text_width([text for label in labels for text in label]))

    has_missing = any(line.missing is not None for line in claim.lines)
    layout = lay_out(claim.axis, has_missing)
    xs = left + np.array(layout.x) * (right - left)

    ends = np.array([heights.pixels(_with_missing(line)[-1]) for line in claim.lines])
    sizes = np.array([len(label) * _LINE_HEIGHT + 4 for label in labels])
    middles = _apart(ends, sizes, 0, _BOTTOM)
    lines = []
    for index, line in enumerate(claim.lines):
        solid, dashed = _paths(line, xs, heights)
        dots = _dots(claim, line, xs, heights, (left, right))
        label_y = round(middles[index] - (len(labels[index]) - 1) * _LINE_HEIGHT / 2 + 4, 1)
        lines.append(DrawnLine(_COLOURS[index], solid, dashed, dots, labels[index], label_y))

    span = None
    if claim.span is not None and not claim.axis.nominal:
        span = (round(xs[claim.span[0]], 1), round(xs[claim.span[1]], 1))
    x_title = shortened([layout.title], 44)[0]
    x_ticks = _x_ticks(claim, layout, (left, right), width)
    return ClaimChart(
        left, right, x_title, x_ticks, y_ticks, lines, span, _reference(claim, heights)
    )


class _Heights:
    """The vertical axis. Ratios are on a log scale, so that doubling and halving look alike."""

    def __init__(self, claim: Claim) -> None:
        self.unit = claim.unit
        values = np.concatenate([_with_missing(line) for line in claim.lines])
        self.low = float(values.min())
        self.high = float(values.max())
        if self.high - self.low <= max(claim.noise, 1e-12 * abs(self.high)):
            # A flat line gets an axis of sensible size, and not a magnified rounding error.
            margin = 0.1 * abs(self.high) or 1
            self.low -= margin
            self.high += margin
            if self.unit == "probability":
                self.low, self.high = max(self.low, 0), min(self.high, 1)

    def pixels(self, value: float) -> float:
        low, high = self.low, self.high
        if self.unit == "ratio":
            low, high, value = np.log([low, high, value])
        share = (value - low) / (high - low)
        return round(float(_BOTTOM - _LABEL_ROOM - share * (_BOTTOM - _TOP - 2 * _LABEL_ROOM)), 1)

    def ticks(self) -> list[Tick]:
        values, labels = self._round_values()
        ticks = [
            Tick(self.pixels(value), label, self.pixels(value))
            for value, label in zip(values, labels, strict=True)
        ]
        return [tick for tick in ticks if _TOP <= tick.at <= _BOTTOM]

    def _round_values(self) -> tuple[np.ndarray, list[str]]:
        if self.unit == "ratio" and self.high > 3 * self.low:
            values = self._round_ratios()
            return values, [f"× {number_text(value, 6)}" for value in values]

        margin = 0.12 * (self.high - self.low)
        values = round_steps(self.low - margin, self.high + margin, most=6)
        if self.unit == "probability":
            values = values[(values >= 0) & (values <= 1)]
            return values, [f"{label}%" for label in step_labels(100 * values)]
        if self.unit == "ratio":
            return values, [f"× {label}" for label in step_labels(values)]
        return values, step_labels(values)

    def _round_ratios(self) -> np.ndarray:
        """Powers of the smallest base that gives only a few ticks. One of them is always 1."""
        base = next(base for base in (2, 10, 100, 1e3, 1e6) if base**5 > self.high / self.low)
        first, last = np.log([self.low, self.high]) / np.log(base)
        return float(base) ** np.arange(np.floor(first), np.ceil(last) + 1)


def _without_crowded_levels(claim: Claim) -> Claim:
    """Many levels that have no order make only a zigzag, so just the two quoted ones are kept."""
    axis = claim.axis
    if not axis.nominal or axis.ordered or claim.span is None or len(axis.grid) <= _MOST_LEVELS:
        return claim
    kept = list(claim.span)
    two_levels = replace(
        axis,
        grid=axis.grid[kept],
        positions=np.arange(2.0),
        shares=axis.shares[kept],
        levels=tuple(axis.levels[index] for index in kept),
    )
    lines = tuple(
        replace(line, values=line.values[kept], extrapolated=line.extrapolated[kept], marks=(0, 1))
        for line in claim.lines
    )
    return replace(claim, axis=two_levels, lines=lines, span=(0, 1))


def _with_missing(line: Line) -> np.ndarray:
    if line.missing is None:
        return line.values
    return np.append(line.values, line.missing)


def _wrapped_labels(claim: Claim) -> list[list[str]]:
    labels = shortened([line.label for line in claim.lines], _MOST_LABEL_CHARACTERS)
    labels = [re.sub(r"([<>≤≥=≠]) ", "\\1\N{NO-BREAK SPACE}", label) for label in labels]
    longest_word = max(len(word) for label in labels for word in label.split(" "))
    width = int(np.clip(longest_word, *_LABEL_WIDTHS))
    wrapped = [textwrap.wrap(label, width) for label in labels]
    if sum(map(len, wrapped)) * _LINE_HEIGHT > _BOTTOM - 8:
        wrapped = [textwrap.wrap(label, _LABEL_WIDTHS[1]) for label in labels]
    return wrapped


def _apart(wanted: np.ndarray, sizes: np.ndarray, first: float, last: float) -> np.ndarray:
    middle = (first + last) / 2
    return middle + spread_apart(wanted - middle, sizes, (last - first) / 2)


def _paths(line: Line, xs: np.ndarray, heights: _Heights) -> tuple[str, str]:
    """The line's solid and dashed stretches, cut as in every other chart."""
    count = len(line.values)
    grid = np.arange(count)
    ys = [heights.pixels(value) for value in line.values]
    [details] = lines_of([line.values], count, extrapolated=[line.extrapolated]).details

    def path(stretches: list[tuple[float, float]]) -> str:
        text = ""
        for first, last in stretches:
            places = np.array([first, *grid[(grid > first) & (grid < last)], last])
            corners = zip(
                np.interp(places, grid, xs[:count]), np.interp(places, grid, ys), strict=True
            )
            text += "M" + "L".join(f"{x:.1f} {y:.1f}" for x, y in corners)
        return text

    return path(details["solid"]), path(details["dashed"])


def _dots(claim: Claim, line: Line, xs: np.ndarray, heights: _Heights, edges: Point) -> list[Dot]:
    texts = _value_texts(claim, line)
    points = list(line.marks)
    if line.missing is not None:
        points.append(len(line.values))
    values = _with_missing(line)
    is_hollow = np.append(line.extrapolated, False)

    half_widths = np.array([text_width([texts.get(point, "")]) / 2 + 2 for point in points])
    text_xs = xs[points]
    if texts:
        text_xs = _apart(text_xs, 2 * half_widths, edges[0] - 2, edges[1] + 6)
    dots = []
    for point, text_x in zip(points, text_xs, strict=True):
        y = heights.pixels(values[point])
        text_y = y - 7 if _has_room_above(claim, line, point) else y + 15
        text_at = (round(text_x, 1), round(text_y, 1))
        dots.append(Dot(round(xs[point], 1), y, is_hollow[point], texts.get(point, ""), text_at))
    return dots


def _reference(claim: Claim, heights: _Heights) -> Tick | None:
    line = claim.lines[0]
    if line.missing is None or line.present is None:
        return None
    at = heights.pixels(line.present)
    return Tick(at, _texts_of_move(claim, line.present, line.missing)[0] or "mean", at)


def _value_texts(claim: Claim, line: Line) -> dict[int, str]:
    """The values between which the sentence measures a move, by their index along the axis."""
    if line.missing is not None and line.present is not None:
        return {len(line.values): _texts_of_move(claim, line.present, line.missing)[1]}
    if claim.span is None or line.is_level:
        return {}
    texts = _texts_of_move(claim, *line.values[list(claim.span)])
    return dict(zip(claim.span, texts, strict=True))


def _texts_of_move(claim: Claim, before: float, after: float) -> tuple[str, str]:
    if claim.unit == "probability":
        return probability_texts(before, after)
    if claim.unit == "ratio":
        return "", f"× {ratio_text(after / before)}"
    # The sentence gives the step, so the chart does too: two rounded ends might not add up to it.
    sign = "+" if after > before else ""
    return "", sign + number_text(float(f"{after - before:.2g}"), 2)


def _has_room_above(claim: Claim, line: Line, point: int) -> bool:
    """The upper of two lines is labelled above. A lone line is labelled away from its middle."""
    value = _with_missing(line)[point]
    for index, other in enumerate(claim.lines):
        if other is not line:
            return bool(value > other.values[point] or (value == other.values[point] and index))
    return bool(value >= (line.values.min() + line.values.max()) / 2)


def _x_ticks(claim: Claim, layout: AxisLayout, edges: Point, width: int) -> list[Tick]:
    """The values that the sentence names, and then any round ones that there is room for."""
    axis = claim.axis
    left, right = edges
    labels = layout.labels
    if axis.nominal:
        labels = shortened(labels, _LEVEL_CHARACTERS)
    points = sorted({point for line in claim.lines for point in line.marks})
    if axis.nominal:
        named = [labels[point] for point in points]
    else:
        named = [axis.spoken(axis.positions[point]) for point in points]
        if len(set(named)) < len(named):
            named = [axis.labels[point] for point in points]

    def widths(texts: list[str]) -> np.ndarray:
        return np.array([text_width([text]) + 7 for text in texts])

    named_at = left + np.array(layout.x)[points] * (right - left)
    centres = _apart(named_at, widths(named), 0, width)
    ticks = [
        Tick(round(at, 1), label, round(centre, 1), quoted=True)
        for at, label, centre in zip(named_at, named, centres, strict=True)
    ]

    round_at = left + np.array(layout.ticks) * (right - left)
    round_widths = widths(labels)
    for index in thinned(round_at, round_widths.tolist()):
        at = round(round_at[index], 1)
        is_clear = np.abs(centres - at) >= (widths(named) + round_widths[index]) / 2 + 3
        if is_clear.all() and round_widths[index] / 2 <= min(at, width - at) + 3:
            ticks.append(Tick(at, labels[index], at))
    return ticks
