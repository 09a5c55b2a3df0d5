"""Lays a feature's grid out along a horizontal axis, and fits its labels into a chart's room."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from os.path import commonprefix
from unicodedata import east_asian_width

import numpy as np

from icereport.maths.grids import spread_out
from icereport.results.axis import Axis, number_text

_MISSING_AT = 0.95
_END_BESIDE_MISSING = 0.84
_MARGIN = 0.02
_MOST_TICKS = 6
_CORNER = 0.2  # of an axis
_SECONDS_A_DAY = 86_400
_TIME_STEPS = (  # days a step, pandas frequency, format
    *((seconds / _SECONDS_A_DAY, f"{seconds}s", "%H:%M:%S") for seconds in (1, 5, 15)),
    *((minutes / 1440, f"{minutes}min", "%H:%M") for minutes in (1, 5, 15, 60, 180)),
    (0.5, "12h", "%d %b %H:%M"),
    *((days, f"{days}D", "%d %b") for days in (1, 2, 7, 14)),
    *((30.4 * months, f"{months}MS", "%b %Y") for months in (1, 2, 3, 6)),
    *((365.0 * years, f"{years}YS", "%Y") for years in (1, 2, 5, 10, 25, 100)),
)

Bar = tuple[float, float, float]  # left, right, share of rows


@dataclass(frozen=True, eq=False)
class AxisLayout:
    """Where things stand along a horizontal axis that runs from 0 to 1."""

    x: list[float]  # of each grid point, then of "missing" if the feature has it
    ticks: list[float]
    labels: list[str]  # of the ticks
    title: str = ""
    nominal: bool = False
    bars: list[Bar] = field(default_factory=list)
    quoted: list[int] = field(default_factory=list)  # the ticks that a sentence names, by index


def lay_out(axis: Axis, has_missing: bool, by_quantile: bool = False) -> AxisLayout:
    """Space a grid by value, or with `by_quantile` by the share of rows below each point."""
    count = len(axis.grid)
    end = _END_BESIDE_MISSING if has_missing else 1.0
    margin = max(_MARGIN, 0.25 / count)
    title = axis_title(axis)

    if axis.nominal or count == 1:
        x = (np.arange(count) + 0.5) / count * end
        ticks, labels = x, axis.labels
    elif by_quantile:
        # Points that no row is near must not fall on one another, nor one value take all the room.
        shares = np.clip(axis.shares, 0.25 / count, 4 / count)
        quantiles = np.cumsum(shares) - shares / 2
        x = np.interp(quantiles, quantiles[[0, -1]], [margin, end - margin])
        ticks, labels = _quantile_ticks(axis, x)
        title += ", spaced by quantile"
    else:
        x = np.interp(axis.positions, axis.positions[[0, -1]], [margin, end - margin])
        values, labels = _value_ticks(axis)
        ticks = np.interp(values, axis.positions, x)

    bars = _bars(axis, x, by_quantile)
    if has_missing:
        x = np.append(x, _MISSING_AT)
        ticks = np.append(ticks, _MISSING_AT)
        labels = [*labels, "missing"]
        bars.append((_MISSING_AT - 0.02, _MISSING_AT + 0.02, axis.missing_share))
    return AxisLayout(
        x=np.round(x, 5).tolist(),
        ticks=np.round(ticks, 5).tolist(),
        labels=list(labels),
        title=title,
        nominal=axis.nominal,
        bars=[_rounded(bar) for bar in bars],
    )


def lay_out_for(axis: Axis, curves: np.ndarray) -> AxisLayout:
    """The spacing that suits some (n, G) curves, which may have a "missing" position too."""
    return lay_out(axis, curves.shape[1] > len(axis.grid), is_crowded(axis, curves))


def is_crowded(axis: Axis, curves: np.ndarray) -> bool:
    """
    Whether a few far values would crowd the grid, and the curves' moves, into a corner.

    A straight line is not crowded however far it runs, and spacing it by quantile would bend it.
    """
    points = axis.positions
    if axis.nominal or len(points) <= _MOST_TICKS:
        return False
    steps = int(0.85 * (len(points) - 1))
    widths = points[steps:] - points[:-steps]
    first = int(widths.argmin())
    moves = np.nansum(np.abs(np.diff(curves[:, : len(points)])), axis=0)
    is_narrow = widths[first] < _CORNER * np.ptp(points)
    return bool(is_narrow and moves[first : first + steps].sum() > moves.sum() / 2)


def axis_title(axis: Axis) -> str:
    """The feature's name, with its unit where the ticks do not show it."""
    if axis.zone:
        return f"{axis.name} ({axis.zone} time)"
    if axis.kind == "duration":
        return f"{axis.name} (days)"
    return axis.name


def places(axis: Axis, values: np.ndarray) -> np.ndarray:
    """
    Positions on the axis as fractional grid indices, which the charts call places.

    A missing value is at G, one past the grid. A value outside the grid is half a step outside.
    A level that the grid leaves out has no place, and gives NaN.
    """
    count = len(axis.grid)
    found = np.interp(values, axis.positions, np.arange(count), left=-0.5, right=count - 0.5)
    if axis.nominal:
        found = np.where(values < 0, np.nan, found)
    return np.where(np.isnan(values), count, found)


def round_steps(low: float, high: float, most: int, least_step: float = 0.0) -> np.ndarray:
    """At most `most` multiples of a round step within [low, high]."""
    step = max(least_step, round_step_above((high - low) / most))
    first = np.ceil(low / step - 1e-9)
    last = np.floor(high / step + 1e-9)
    return np.arange(first, last + 1) * step + 0.0  # adding zero turns -0.0 into 0.0


def round_step_above(size: float) -> float:
    """The smallest of 1, 2, 5, 10, 20 and so on, at any power of ten, that exceeds `size`."""
    power = 10 ** np.floor(np.log10(size))
    return next(power * factor for factor in (1, 2, 5, 10, 20) if power * factor > size)


def step_labels(steps: np.ndarray) -> list[str]:
    """Short labels for round steps: 20k, not 20,000."""
    unit, suffix = _unit_of(steps)
    labels = []
    for step in steps:
        if step == 0:
            labels.append("0")
        else:
            labels.append(number_text(step / unit, 12) + suffix)
    return labels


def _unit_of(steps: np.ndarray) -> tuple[float, str]:
    size = np.abs(steps).max(initial=0)
    gap = np.diff(np.sort(steps)).min(initial=np.inf)
    if 1e4 <= size < 1e15:
        for unit, suffix in ((1e9, "B"), (1e6, "M"), (1e3, "k")):
            if size >= unit and gap >= unit / 10:
                return unit, suffix
    return 1, ""


def _quantile_ticks(axis: Axis, x: np.ndarray) -> tuple[np.ndarray, list[str]]:
    """The grid points nearest to the quartiles and the ends."""
    wanted = np.linspace(x[0], x[-1], 5)
    chosen = np.unique(np.abs(x[:, None] - wanted).argmin(axis=0))
    return x[chosen], [axis.label(axis.positions[index]) for index in chosen]


def _value_ticks(axis: Axis) -> tuple[np.ndarray, list[str]]:
    points = axis.positions
    if len(points) <= _MOST_TICKS:
        return points, axis.labels
    least_step = 1.0 if axis.kind in ("date", "integer") else 0.0
    if axis.kind in ("date", "datetime"):
        ticks, labels = _time_ticks(points[0], points[-1], least_step)
    else:
        ticks = round_steps(points[0], points[-1], _MOST_TICKS, least_step)
        labels = step_labels(ticks)
    if len(ticks) < 2:
        ends = spread_out(len(points), 2)
        return points[ends], [axis.labels[index] for index in ends]
    return ticks, labels


def _time_ticks(low: float, high: float, least_step: float) -> tuple[np.ndarray, list[str]]:
    import pandas as pd  # slow to import, and needed only for dates

    wanted = max((high - low) / 5, least_step)
    long_enough = (step for step in _TIME_STEPS if step[0] >= wanted)
    days, frequency, spelling = next(long_enough, _TIME_STEPS[-1])
    first = pd.Timestamp(_moment(low)).ceil(frequency if days < 1 else "D")
    moments = pd.date_range(first, _moment(high), freq=frequency, unit="s")
    ticks = moments.to_numpy().astype(np.int64) / _SECONDS_A_DAY
    return ticks, list(moments.strftime(spelling))


def _moment(day: float) -> np.datetime64:
    return np.datetime64(round(day * _SECONDS_A_DAY), "s")


def _bars(axis: Axis, x: np.ndarray, by_quantile: bool) -> list[Bar]:
    if axis.histogram is not None and not by_quantile:
        edges = np.linspace(x[0], x[-1], len(axis.histogram) + 1)
        lefts = edges[:-1] + 0.001
        rights = edges[1:] - 0.001
        shares = axis.histogram
    else:
        half_width = float(np.clip(0.4 * np.diff(x).min(initial=1), 0.003, 0.06))
        lefts = np.maximum(x - half_width, 0)
        rights = np.minimum(x + half_width, 1)
        shares = axis.shares * (1 - axis.missing_share - axis.left_out_share)
    return list(zip(lefts.tolist(), rights.tolist(), shares.tolist(), strict=True))


def _rounded(bar: Bar) -> Bar:
    left, right, share = bar
    return round(left, 4), round(right, 4), float(f"{share:.3g}")


_CHARACTER_WIDTH = 6.4  # pixels
_LINE_HEIGHT = 11
_MOST_CHARACTERS = 18
_LONGEST_TURNED = 150  # pixels, of a line of a label that is turned on its side
# Up to where a line may break. A comparison stays with its value, as in "age", "> 40".
_WORD = re.compile(r"(?:[<>≤≥=≠] )?(?:[^ _/.]|\.(?=\d))+[ _/.]*|[ _/.]+")


@dataclass(frozen=True)
class Ticks:
    """The ticks that fit along a horizontal axis."""

    values: list[float]
    labels: list[str]
    angle: int  # of the labels, in degrees
    room: int  # the pixels that they need beneath the axis
    quoted: list[int]  # the indices of those that are set in bold
    shifts: list[int]  # pixels by which each label is moved aside; empty if none is


NO_TICKS = Ticks([], [], angle=0, room=6, quoted=[], shifts=[])


def fit_ticks(layout: AxisLayout, width: float) -> Ticks:
    """Levels wrap, or else turn on their side, to fit in `width` pixels. Numbers are thinned."""
    if not layout.ticks:
        return NO_TICKS
    pixels = np.array(layout.ticks) * width
    labels, angle = layout.labels, 0
    if layout.nominal:
        labels, angle = _level_labels(labels, pixels, width)
    more_lines = np.array([label.count("\n") for label in labels])

    if angle == 0:
        widths = [text_width([label]) + (4 if layout.nominal else 8) for label in labels]
        room = 22.0 + 12 * more_lines.max()
    else:
        sine = abs(np.sin(np.radians(angle)))
        widths = [0.9 * _LINE_HEIGHT / sine] * len(labels)
        room = 18 + text_width(labels) * sine

    # Quoted ticks are all kept, so their labels move apart where they would overlap.
    quoted, sizes = layout.quoted, np.array(widths)
    centres = pixels.copy()
    centres[quoted] = spread_apart(pixels[quoted], sizes[quoted], np.inf)
    centres[quoted] -= (centres - pixels)[quoted].sum() / max(len(quoted), 1)

    kept = _thinned(centres, sizes, quoted)
    if angle:
        centres -= 6 * more_lines  # a turned label's lines stand side by side
    shifts = [round(centres[index] - pixels[index]) for index in kept]
    return Ticks(
        [layout.ticks[index] for index in kept],
        [labels[index] for index in kept],
        angle,
        round(room),
        quoted=[kept.index(index) for index in quoted],
        shifts=shifts if any(shifts) else [],
    )


def _thinned(pixels: np.ndarray, widths: np.ndarray, first_kept: list[int]) -> list[int]:
    """The indices of labels that do not overlap. The last, which may be "missing", goes first."""
    kept = list(first_kept)
    lefts, rights = (pixels - widths / 2).tolist(), (pixels + widths / 2).tolist()
    for index in reversed(range(len(pixels))):
        if all(rights[index] <= lefts[other] or rights[other] <= lefts[index] for other in kept):
            kept.append(index)
    return sorted(kept)


def spread_apart(wanted: np.ndarray, sizes: np.ndarray, limit: float) -> np.ndarray:
    """Centres near `wanted` for boxes of these sizes, with no overlap, and within ±`limit`."""
    order = np.argsort(wanted, kind="stable")
    centres = wanted.astype(float)
    floor = -limit
    for index in order:
        centres[index] = max(centres[index], floor + sizes[index] / 2)
        floor = centres[index] + sizes[index] / 2
    ceiling = limit
    for index in order[::-1]:
        centres[index] = min(centres[index], ceiling - sizes[index] / 2)
        ceiling = centres[index] - sizes[index] / 2
    return centres


def wrapped(text: str, pixels: float) -> list[str]:
    """Text in lines of this width. It breaks after a space or a sign such as "_", where it can."""
    most = max(1, int(pixels / _CHARACTER_WIDTH))
    lines = [""]
    for word in _WORD.findall(text):
        for piece in word if _columns(word.rstrip()) > most else [word]:
            if lines[-1] and _columns((lines[-1] + piece).rstrip(" ")) > most:
                lines.append("")
            lines[-1] += piece
    return [line.strip() for line in lines]


def breaks_a_word(text: str, pixels: float) -> bool:
    """Whether `wrapped` would have to."""
    return text_width([word.rstrip() for word in _WORD.findall(text)]) > pixels


def text_width(labels: Sequence[str]) -> float:
    """About how many pixels the longest label takes."""
    return _CHARACTER_WIDTH * max(map(_columns, "\n".join(labels).split("\n")))


def shortened(labels: Sequence[str], most: int = _MOST_CHARACTERS) -> list[str]:
    """Cut long labels to about `most` characters, and keep them different from one another."""
    long = [label for label in labels if len(label) > most]
    # Words that all the long labels start with tell none of them apart.
    shared = 0
    if len(long) > 1:
        shared = len(re.sub(r"[^\W_]*$", "", commonprefix(long)))  # noqa: RUF071 (not paths)

    short = []
    for label in labels:
        if len(label) > most and shared > 1:
            label = "…" + label[shared:]
        if len(label) > most:
            tail = most // 3
            label = f"{label[: most - tail - 1]}…{label[-tail:]}"
        short.append(label)
    if len(set(short)) < len(set(labels)):
        return [f"{number}. {label}" for number, label in enumerate(short, 1)]
    return short


def _columns(label: str) -> int:
    """Chinese, Japanese and Korean characters are as wide as two others."""
    return len(label) + sum(east_asian_width(character) in "WF" for character in label)


def _level_labels(labels: list[str], pixels: np.ndarray, width: float) -> tuple[list[str], int]:
    """The labels with their line breaks, and their angle. They are cut only as a last resort."""
    gap = np.diff(pixels).min(initial=width)
    upright = [wrapped(label, gap - 4) for label in labels]
    if max(map(len, upright)) <= 3 and not any(breaks_a_word(one, gap - 4) for one in labels):
        return ["\n".join(lines) for lines in upright], 0

    if max(map(len, labels)) > _MOST_CHARACTERS:
        turned = [wrapped(label, _LONGEST_TURNED) for label in labels]
        if max(map(len, turned)) * (_LINE_HEIGHT + 2) <= gap:
            return ["\n".join(lines) for lines in turned], -90
    labels = shortened(labels)
    first_overhangs = 0.7 * text_width(labels[:1]) > pixels[0] + 44
    return labels, -90 if gap < 20 or first_overhangs else -45
