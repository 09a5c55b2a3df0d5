"""
A feature's axis laid out from 0 to 1, with its ticks and the data's distribution. Every chart
shares it.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from icereport.maths.grids import spread_out
from icereport.results.axis import Axis, number_text

_MISSING_AT = 0.95
_ROOM_BESIDE_MISSING = 0.84
_MARGIN = 0.02
_MOST_TICKS = 6
_TIME_STEPS = (  # days a step, pandas frequency, format
    *((seconds / 86_400, f"{seconds}s", "%H:%M:%S") for seconds in (1, 5, 15)),
    *((minutes / 1440, f"{minutes}min", "%H:%M") for minutes in (1, 5, 15, 60, 180)),
    (0.5, "12h", "%d %b %H:%M"),
    *((days, f"{days}D", "%d %b") for days in (1, 2, 7, 14)),
    *((30.4 * months, f"{months}MS", "%b %Y") for months in (1, 2, 3, 6)),
    *((365.0 * years, f"{years}YS", "%Y") for years in (1, 2, 5, 10, 25, 100)),
)


@dataclass(frozen=True)
class AxisLayout:
    x: list[float]  # of each grid point, then of "missing" if the feature has it
    ticks: list[float]
    labels: list[str]
    bars: list[tuple[float, float, float]]  # left, right, share of rows


def lay_out(axis: Axis, has_missing: bool, by_quantile: bool = False) -> AxisLayout:
    count, end = len(axis.grid), _ROOM_BESIDE_MISSING if has_missing else 1.0
    if axis.nominal or count == 1:
        x = (np.arange(count) + 0.5) / count * end
        ticks, labels = x, axis.labels
    else:
        margin = max(_MARGIN, 0.25 / count)
        # The small ramp keeps points that no row is near from falling on one another.
        along = np.cumsum(axis.shares + 1e-4) - axis.shares / 2 if by_quantile else axis.positions
        x = np.interp(along, along[[0, -1]], [margin, end - margin])
        if by_quantile:
            chosen = np.unique(np.abs(x[:, None] - np.linspace(x[0], x[-1], 5)).argmin(axis=0))
            ticks, labels = x[chosen], [axis.label(axis.positions[index], None) for index in chosen]
        else:
            values, labels = _value_ticks(axis)
            ticks = np.interp(values, axis.positions, x)
    bars = _bars(axis, x, by_quantile)
    if has_missing:
        x, ticks, labels = (
            np.append(x, _MISSING_AT),
            np.append(ticks, _MISSING_AT),
            [*labels, "missing"],
        )
        bars.append((_MISSING_AT - 0.02, _MISSING_AT + 0.02, axis.missing_share))
    rounded = [
        (round(left, 4), round(right, 4), float(f"{share:.3g}")) for left, right, share in bars
    ]
    return AxisLayout(np.round(x, 5).tolist(), np.round(ticks, 5).tolist(), list(labels), rounded)


def places(axis: Axis, values: np.ndarray) -> np.ndarray:
    """
    Positions as fractional grid indices: G for missing, half a step out for beyond the grid, NaN
    for no place.
    """
    count = len(axis.grid)
    found = np.interp(values, axis.positions, np.arange(count), left=-0.5, right=count - 0.5)
    if axis.nominal:
        found = np.where(values < 0, np.nan, found)
    return np.where(np.isnan(values), count, found)


def round_steps(low: float, high: float, most: int, least_step: float = 0.0) -> np.ndarray:
    """At most `most` multiples of a round step within [low, high]."""
    rough = (high - low) / most
    power = 10 ** np.floor(np.log10(rough))
    step = max(
        least_step, next(power * factor for factor in (1, 2, 5, 10, 20) if power * factor > rough)
    )
    return np.arange(np.ceil(low / step - 1e-9), np.floor(high / step + 1e-9) + 1) * step + 0.0


def step_labels(steps: np.ndarray) -> list[str]:
    """Short labels for round steps: 20k, not 20,000."""
    size, gap = np.abs(steps).max(initial=0), np.diff(np.sort(steps)).min(initial=np.inf)
    units = ((1e9, "B"), (1e6, "M"), (1e3, "k"))
    unit, suffix = next(
        ((u, s) for u, s in units if max(u, 1e4) <= size < 1e15 and gap >= u / 10), (1, "")
    )
    return [number_text(step / unit, 12) + (suffix if step else "") for step in steps]


def _value_ticks(axis: Axis) -> tuple[np.ndarray, list[str]]:
    points = axis.positions
    if len(points) <= _MOST_TICKS:
        return points, axis.labels
    if axis.kind in ("date", "datetime"):
        ticks, labels = _time_ticks(points[0], points[-1], least_step=float(axis.kind == "date"))
    else:
        ticks = round_steps(
            points[0], points[-1], _MOST_TICKS, least_step=float(axis.kind == "integer")
        )
        labels = step_labels(ticks)
    if len(ticks) < 2:
        chosen = spread_out(len(points), 2)
        return points[chosen], [axis.labels[index] for index in chosen]
    return ticks, labels


def _time_ticks(low: float, high: float, least_step: float) -> tuple[np.ndarray, list[str]]:
    wanted = max((high - low) / 5, least_step)
    days, frequency, spelling = next(
        (step for step in _TIME_STEPS if step[0] >= wanted), _TIME_STEPS[-1]
    )
    start, end = (pd.Timestamp(np.datetime64(round(day * 86_400), "s")) for day in (low, high))
    first = start.ceil(frequency) if days < 1 else start.ceil("D")
    moments = pd.date_range(first, end, freq=frequency, unit="s")
    return moments.to_numpy().astype(np.int64) / 86_400, list(moments.strftime(spelling))


def _bars(axis: Axis, x: np.ndarray, by_quantile: bool) -> list[tuple[float, float, float]]:
    if axis.histogram is not None and not by_quantile:
        edges = np.linspace(x[0], x[-1], len(axis.histogram) + 1)
        lefts, rights, shares = edges[:-1] + 0.001, edges[1:] - 0.001, axis.histogram
    else:
        reach = float(np.clip(0.4 * np.diff(x).min(initial=1), 0.003, 0.06))
        lefts, rights = x - reach, x + reach
        shares = axis.shares * (1 - axis.missing_share - axis.left_out_share)
    return list(zip(lefts.tolist(), rights.tolist(), shares.tolist(), strict=True))
