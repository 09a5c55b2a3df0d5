"""Choosing a column's grid."""

import numpy as np
import polars as pl

from icereport.engine.positions import evenly_between, positions_of
from icereport.inputs.levels import Levels, codes_of
from icereport.maths.grids import nearest
from icereport.settings import Settings

_LONE_ROWS = 2
_FREE_TEXT_ROWS = 20
_FREE_TEXT_DISTINCT_SHARE = 0.9


class Unsweepable(Exception):
    """A feature that is skipped. The message is the reason."""


def numeric_grid(column: pl.Series, positions: np.ndarray, settings: Settings) -> pl.Series:
    """Rising, distinct, finite values in the column's own dtype."""
    ordered = np.sort(positions[np.isfinite(positions)])
    if not len(ordered):
        raise Unsweepable("it has no finite values")
    distinct = ordered[np.concatenate([[True], ordered[1:] > ordered[:-1]])]
    count, (low, high) = settings.grid_points, settings.grid_range
    if settings.grid_spacing == "observed" or (
        settings.grid_spacing == "quantile" and len(distinct) <= count
    ):
        chosen = distinct
        if settings.grid_range != Settings.grid_range:
            first, last = _at_quantiles(ordered, np.array([low, high]))
            chosen = distinct[(first <= distinct) & (distinct <= last)]
    else:
        chosen = _quantile_values(ordered, count, low, high)
    values = _observed(column, positions, chosen)
    if not settings.row_values and column.dtype.is_numeric() and len(distinct) <= 2 * len(chosen):
        values = _without_lone_values(values, chosen, ordered)
    return rising(evenly_between(values, count)) if settings.grid_spacing == "even" else values


def _without_lone_values(values: pl.Series, chosen: np.ndarray, ordered: np.ndarray) -> pl.Series:
    """A grid of most of a column's values would publish those that one or two rows have, so they are rounded."""
    is_lone = np.bincount(nearest(chosen, ordered), minlength=len(chosen)) <= _LONE_ROWS
    if len(chosen) < 2 or not is_lone.any():
        return values
    rounded = np.round(chosen, -int(np.floor(np.log10(np.ptp(chosen) / 20))))
    return rising(
        pl.Series(values.name, rounded)
        .cast(values.dtype, strict=False)
        .zip_with(pl.Series(is_lone), values)
        .drop_nulls()
    )


def rising(values: pl.Series) -> pl.Series:
    return values.gather(np.unique(positions_of(values), return_index=True)[1])


def nominal_grid(column: pl.Series, levels: Levels, most: int) -> np.ndarray:
    """Codes of the levels to sweep: declared order, else by frequency; past `most`, the commonest."""
    if levels.opaque:
        raise Unsweepable("its values are lists or other objects, not numbers or levels")
    codes = codes_of(column)
    counts = np.bincount(codes[codes >= 0], minlength=len(levels.values))
    filled = counts.sum()
    if filled > _FREE_TEXT_ROWS and np.count_nonzero(counts) > _FREE_TEXT_DISTINCT_SHARE * filled:
        raise Unsweepable("nearly every row has its own value, as in free text or an identifier")
    usable = np.flatnonzero(counts).tolist()
    if levels.known is not None:
        usable = [levels.code_of[level] for level in levels.known if level in levels.code_of]
    if not usable:
        raise Unsweepable("it has no values")
    # Ties go by label, so that the order of the rows and the kind of container do not matter.
    commonest = sorted(usable, key=lambda code: (-counts[code], levels.labels[code]))[:most]
    return np.array(sorted(commonest) if levels.declared else commonest)


def _quantile_values(ordered: np.ndarray, count: int, low: float, high: float) -> np.ndarray:
    chosen = np.unique(_at_quantiles(ordered, np.linspace(low, high, count)))
    median = ordered[len(ordered) // 2]
    others = ordered[ordered != median]
    if not 0 < len(others) < len(ordered) / 2:
        return chosen
    # One value fills most of the column and would take most of the points.
    rest = np.unique(others)
    if len(rest) >= count:
        rest = _at_quantiles(others, np.linspace(low, high, count - 1))
    return np.union1d(rest, [median])


def _at_quantiles(ordered: np.ndarray, quantiles: np.ndarray) -> np.ndarray:
    return ordered[np.round(quantiles * (len(ordered) - 1)).astype(int)]


def _observed(column: pl.Series, positions: np.ndarray, chosen: np.ndarray) -> pl.Series:
    """The column's own values at these positions, so that nothing is lost to a cast."""
    if column.dtype.is_float():
        values = pl.Series(column.name, chosen)
        return values if column.dtype == pl.Float64 else values.cast(column.dtype)
    order = np.argsort(positions, kind="stable")
    return column.gather(order[np.searchsorted(positions, chosen, sorter=order)])
