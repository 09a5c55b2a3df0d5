"""Gives a feature a grid that quotes no value which fewer than five rows share."""

from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from icereport.curves.bound import BoundModel
from icereport.curves.features import Feature, column_feature
from icereport.curves.grids import positions_of
from icereport.maths.grids import spread_out
from icereport.results.axis import Axis
from icereport.stats.rare_values import FEWEST_ROWS_SHOWN, RareValues

_MICROSECONDS_A_DAY = 86_400e6
_MOST_ROWS_PASSED_OVER = 0.25  # the share of rows by which a grid's widest gap may grow
_EVEN_STEPS = 15


def private_grid(bound: BoundModel, feature: Feature) -> tuple[Feature, Axis]:
    """
    The feature as it is to be swept, and the axis to publish for it.

    Usually the two differ only by rounding. If even a rounded point is some row's rare value, as
    with integers, the point moves, and the model is asked about the new one.
    """
    axis = feature.axis
    if axis.given:
        return feature, replace(axis, private=True)
    if axis.nominal:
        return feature, replace(_with_rare_levels_unnamed(feature), private=True)

    column = bound.table.frame.get_column(feature.name)
    width = float(np.ptp(axis.positions) or np.abs(axis.positions).max() or 1)
    rare = RareValues(column, width)
    rounded = _rounded_apart(axis.positions, width)
    if not rare.are_quoted_by(rounded).any():
        return feature, replace(_relabelled(axis, rounded), private=True)

    values = _values_at(_off_rare_values(rounded, rare, feature.positions), column, axis)
    moved = column_feature(bound.table, feature.name, values, bound.settings)
    moved = replace(moved, axis=replace(moved.axis, given=False))
    return moved, replace(moved.axis, private=True)


def private_cuts(cuts: np.ndarray, column: pl.Series) -> np.ndarray:
    """Rising positions at which to cut a column into bands, moved off its rare values."""
    values = positions_of(column)
    finite = values[np.isfinite(values)]
    low, high = np.quantile(finite, [0.01, 0.99], method="nearest")
    rare = RareValues(column, float(high - low or np.ptp(finite)))
    moved = [rare.stand_in(cut) if rare.are_quoted_by(cut) else cut for cut in cuts]
    if None in moved:  # nearly every possible value is some row's
        return rare.even_steps(finite.min(), finite.max(), len(cuts))
    return np.unique(np.array(moved, dtype=float))


def _with_rare_levels_unnamed(feature: Feature) -> Axis:
    axis = feature.axis
    on_axis = feature.positions[feature.positions >= 0]
    counts = np.bincount(on_axis.astype(int), minlength=len(axis.grid))
    rare = np.flatnonzero(counts < FEWEST_ROWS_SHOWN)
    # Numbered in the order of their names, so that two models' reports number them alike.
    # Levels that no row has come last.
    in_order = sorted(rare, key=lambda index: (counts[index] == 0, axis.levels[index]))
    grid = axis.grid.copy()
    levels = list(axis.levels)
    for number, index in enumerate(in_order, start=1):
        levels[index] = f"rare level {number}"
        grid[index] = levels[index]
    return replace(axis, grid=grid, levels=tuple(levels))


def _rounded_apart(points: np.ndarray, width: float) -> np.ndarray:
    """Round to a thousandth of the width. Close points keep enough digits to stay apart."""
    decimals = -int(np.floor(np.log10(width / 1000)))
    rounded = np.round(points, decimals)
    while (np.diff(rounded) <= 0).any():
        ties = np.flatnonzero(np.diff(rounded) <= 0)
        close = np.union1d(ties, ties + 1)
        decimals += 1
        if decimals < 300:
            rounded[close] = np.round(points[close], decimals)
        else:  # rounding would overflow
            rounded[close] = points[close]
    return rounded


def _relabelled(axis: Axis, positions: np.ndarray) -> Axis:
    if axis.grid.dtype.kind in "mM":  # dates and durations, whose positions are in days
        shift = np.round((positions - axis.positions) * _MICROSECONDS_A_DAY)
        grid = axis.grid + shift.astype("timedelta64[us]")
    else:
        grid = positions
    return replace(axis, grid=grid.astype(axis.grid.dtype), positions=positions)


def _off_rare_values(points: np.ndarray, rare: RareValues, values: np.ndarray) -> np.ndarray:
    """The points, with each that is a rare value moved or, failing that, dropped."""
    if len(points) == 1:
        return np.array([float(f"{points[0]:.0e}")])
    is_rare = rare.are_quoted_by(points)
    stand_ins = [rare.stand_in(point) for point in points[is_rare]]
    kept = np.union1d(points[~is_rare], [point for point in stand_ins if point is not None])
    loss = _passed_over(kept, values) - _passed_over(points, values)
    if len(kept) >= 2 and loss <= _MOST_ROWS_PASSED_OVER:
        return kept
    # Nearly every possible value is some row's, as with one row a day. Then that is no secret.
    steps = rare.even_steps(points[0], points[-1], min(len(points) - 1, _EVEN_STEPS))
    return steps[spread_out(len(steps), len(points))]


def _passed_over(points: np.ndarray, values: np.ndarray) -> float:
    """The largest share of the rows that lies between two neighbouring points, or past an end."""
    present = values[~np.isnan(values)]
    between = present[~np.isin(present, points)]
    return float(np.bincount(np.searchsorted(points, between), minlength=1).max() / len(present))


def _values_at(positions: np.ndarray, column: pl.Series, axis: Axis) -> list[Any]:
    """Positions as the numbers, times or durations that they stand for."""
    if column.dtype.is_numeric():
        return list(positions)
    microseconds = pl.Series(np.round(positions * _MICROSECONDS_A_DAY).astype(np.int64))
    if axis.kind == "duration":
        return microseconds.cast(pl.Duration("us")).to_list()
    times = microseconds.cast(pl.Datetime("us"))
    times = times.dt.replace_time_zone(axis.zone, ambiguous="earliest", non_existent="null")
    return times.drop_nulls().to_list()
