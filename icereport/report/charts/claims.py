"""Draws what a sentence claims: in a small plot of its own, or marked on the rows' curves."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from icereport.report.charts.axes import AxisLayout, lay_out_for, round_steps, step_labels
from icereport.report.charts.colours import named_in, rule_colours
from icereport.report.charts.plot import Plot, Record, given_axis, lines_of, text_at
from icereport.report.charts.series import with_end_labels
from icereport.report.words.amounts import probability_texts, ratio_text
from icereport.report.words.claims import Claim, Line
from icereport.results.axis import Axis, number_text
from icereport.results.feature import FeatureResult, Group

_HEIGHT = 120  # pixels
_VALUE_ROOM = 18  # above and below the lines, for the values that are written there
_NEAR = 0.2  # of the width: two values that are this close would run together if centred
_MOST_LEVELS = 12  # such as the months


def claim_plot(claim: Claim, axes: Mapping[str, Axis]) -> Plot:
    """The sentence's lines in its own unit, with the values that it quotes."""
    claim = _without_crowded_levels(claim)
    layout = _layout(claim)
    curves = [_heights(claim, _with_missing(line)) for line in claim.lines]
    labels = [line.label for line in claim.lines]
    colours = rule_colours(labels, axes)
    extrapolated = [line.extrapolated for line in claim.lines]
    series = lines_of(curves, len(claim.axis.grid), colours, extrapolated=extrapolated)

    data = quoted_marks(claim, layout, curves, colours)
    data["rules"] = []
    for line in claim.lines:
        if line.missing is not None and line.present is not None:
            # "Missing" is set against the mean over the other values.
            y = float(_heights(claim, np.array(line.present)))
            data["rules"].append(
                {"x": 0, "x2": 1, "y": y, "y2": y, "colour": "muted", "dotted": True}
            )
            text = _texts_of_move(claim, line.present, line.missing)[0]
            is_above = line.missing < line.present
            label = text_at(1, y, [text or "mean"], "muted", "right", dy=-8 if is_above else 8)
            data["texts"].append(label)
    if claim.span is not None and not claim.axis.nominal:
        data["shading"] = [{"first": int(claim.span[0]), "last": int(claim.span[1])}]

    plot = Plot(
        "claim",
        layout,
        {"series": series},
        data,
        _vertical_axis(claim),
        caption=claim.caption,
        height=_HEIGHT,
        shows=(claim.feature, *named_in(labels, axes)),
    )
    return with_end_labels(plot, labels, _HEIGHT)


def quoted_marks(
    claim: Claim, layout: AxisLayout, curves: Sequence[np.ndarray], colours: Sequence[str]
) -> dict[str, list[Record]]:
    """The sentence's points and values, on a chart where its lines are these `curves`."""
    data: dict[str, list[Record]] = {"points": [], "texts": []}
    for line, curve, colour in zip(claim.lines, curves, colours, strict=True):
        heights = curve.tolist()
        data["points"] += _dots(line, heights, colour)
        data["texts"] += _written_values(claim, line, layout, heights, colour)
    return data


def claimed_groups(claim: Claim, feature: FeatureResult) -> list[Group]:
    """The group that each of a claim's lines is the average of. None, if it is about all rows."""
    if len(claim.lines) == 1:
        return []
    return sorted(feature.contrast, key=lambda group: group.rule != claim.lines[0].label)


def _without_crowded_levels(claim: Claim) -> Claim:
    """Many levels that have no order make only a zigzag, so just the quoted ones are kept."""
    axis = claim.axis
    if not axis.nominal or axis.ordered or claim.span is None or len(axis.grid) <= _MOST_LEVELS:
        return claim
    kept = sorted({mark for line in claim.lines for mark in line.marks})
    quoted = replace(
        axis,
        grid=axis.grid[kept],
        positions=np.arange(float(len(kept))),
        shares=axis.shares[kept],
        levels=tuple(axis.levels[index] for index in kept),
    )
    lines = tuple(
        replace(
            line,
            values=line.values[kept],
            extrapolated=line.extrapolated[kept],
            marks=tuple(map(kept.index, line.marks)),
        )
        for line in claim.lines
    )
    return replace(claim, axis=quoted, lines=lines, span=(0, len(kept) - 1))


def _with_missing(line: Line) -> np.ndarray:
    if line.missing is None:
        return line.values
    return np.append(line.values, line.missing)


def _heights(claim: Claim, values: np.ndarray) -> np.ndarray:
    """Ratios are on a log scale, so that doubling and halving look alike."""
    return np.log(values) if claim.unit == "ratio" else values


def _layout(claim: Claim) -> AxisLayout:
    """The feature's axis, with a tick at each value that the sentence names."""
    axis = claim.axis
    layout = lay_out_for(axis, np.array([_with_missing(line) for line in claim.lines]))
    points = sorted({int(point) for line in claim.lines for point in line.marks})
    named = [axis.labels[point] for point in points]
    if not axis.nominal:
        spoken = [axis.spoken(axis.positions[point]) for point in points]
        if len(set(spoken)) == len(spoken):
            named = spoken

    quoted = [layout.x[point] for point in points]
    labels = dict(zip([*layout.ticks, *quoted], [*layout.labels, *named], strict=True))
    ticks = sorted(labels)
    return replace(
        layout,
        ticks=ticks,
        labels=[labels[tick] for tick in ticks],
        quoted=[ticks.index(tick) for tick in quoted],
    )


def _vertical_axis(claim: Claim) -> Record:
    values = np.concatenate([_with_missing(line) for line in claim.lines])
    low, high = float(values.min()), float(values.max())
    if high - low <= max(claim.noise, 1e-12 * abs(high)):
        # A flat line gets an axis of sensible size, and not a magnified rounding error.
        margin = 0.1 * abs(high) or 1
        low, high = low - margin, high + margin
        if claim.unit == "probability":
            low, high = max(low, 0), min(high, 1)

    bottom, top = _heights(claim, np.array([low, high]))
    room = (top - bottom) * _VALUE_ROOM / (_HEIGHT - 2 * _VALUE_ROOM)
    ticks, labels = _round_values(claim, low, high)
    return given_axis([bottom - room, top + room], _heights(claim, ticks), labels)


def _round_values(claim: Claim, low: float, high: float) -> tuple[np.ndarray, list[str]]:
    if claim.unit == "ratio" and high > 3 * low:
        # Powers of the smallest base that gives only a few ticks. One of them is always 1.
        base = next((base for base in (2, 10, 100, 1e3) if base**5 > high / low), 1e6)
        first, last = np.log([low, high]) / np.log(base)
        values = float(base) ** np.arange(np.floor(first), np.ceil(last) + 1)
        return values, [f"× {number_text(value, 6)}" for value in values]

    margin = 0.12 * (high - low)
    values = round_steps(low - margin, high + margin, most=6)
    if claim.unit == "probability":
        values = values[(values >= 0) & (values <= 1)]
        return values, [f"{label}%" for label in step_labels(100 * values)]
    if claim.unit == "ratio":
        return values, [f"× {label}" for label in step_labels(values)]
    return values, step_labels(values)


def _dots(line: Line, heights: list[float], colour: str) -> list[Record]:
    """A dot at each point that the sentence quotes. It is hollow where the data is lacking."""
    points = [int(point) for point in line.marks]
    if line.missing is not None:
        points.append(len(line.values))
    is_hollow = [*line.extrapolated.tolist(), False]
    return [
        {"place": point, "y": heights[point], "hollow": is_hollow[point], "colour": colour}
        for point in points
    ]


def _written_values(
    claim: Claim, line: Line, layout: AxisLayout, heights: list[float], colour: str
) -> list[Record]:
    texts = {int(point): text for point, text in _value_texts(claim, line).items() if text}
    across = [layout.x[point] for point in texts]
    records = []
    for point, text in texts.items():
        x = layout.x[point]
        align, dx = _alignment(x, across)
        dy = -11 if _has_room_above(claim, line, point) else 12
        records.append(text_at(x, heights[point], [text], colour, align, dx, dy) | {"place": point})
    return records


def _alignment(x: float, across: list[float]) -> tuple[str, int]:
    """A value keeps inside the chart, and turns away from a near neighbour."""
    if any(0 < other - x < _NEAR for other in across):
        return "right", 4
    if any(0 < x - other < _NEAR for other in across) or x < 0.06:
        return "left", -4
    if x > 0.94:
        return "right", 6
    return "center", 0


def _value_texts(claim: Claim, line: Line) -> dict[int, str]:
    """The values between which the sentence measures a move, by their index along the axis."""
    if line.missing is not None and line.present is not None:
        return {len(line.values): _texts_of_move(claim, line.present, line.missing)[1]}
    if claim.span is None or line.is_level:
        return {}
    texts: dict[int, str] = {}
    for start, end in pairwise(line.marks):
        first, texts[end] = _texts_of_move(claim, line.values[start], line.values[end])
        texts.setdefault(start, first)
    return dict(sorted(texts.items()))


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
