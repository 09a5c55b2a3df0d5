"""Lays a feature's axis out from 0 to 1, with its ticks and the bars of the data's distribution."""

from dataclasses import dataclass, field

import numpy as np

from icereport.maths.grids import spread_out
from icereport.results.axis import Axis, number_text

_MISSING_AT = 0.95
_END_BESIDE_MISSING = 0.84
_MARGIN = 0.02
_MOST_TICKS = 6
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
        # The small addition keeps points that no row is near from falling on one another.
        quantiles = np.cumsum(axis.shares + 1e-4) - axis.shares / 2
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
        lefts = x - half_width
        rights = x + half_width
        shares = axis.shares * (1 - axis.missing_share - axis.left_out_share)
    return list(zip(lefts.tolist(), rights.tolist(), shares.tolist(), strict=True))


def _rounded(bar: Bar) -> Bar:
    left, right, share = bar
    return round(left, 4), round(right, 4), float(f"{share:.3g}")
