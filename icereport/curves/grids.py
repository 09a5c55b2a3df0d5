"""Chooses a column's grid: the values at which its curves are computed.

Values keep the column's own dtype. Their "positions" are the same values as floats on an axis.
"""

import numpy as np
import pandas as pd
import polars as pl

from icereport.data.levels import Levels, codes_of
from icereport.data.pandas_edge import from_pandas
from icereport.results.axis import Kind
from icereport.settings import Settings

_MICROSECONDS_A_DAY = 86_400e6

# A column of text is no set of levels if it has this many rows and nearly all of them differ.
_FREE_TEXT_ROWS = 20
_FREE_TEXT_DISTINCT_SHARE = 0.9


class Unsweepable(Exception):
    """A feature that is skipped. The message is the reason."""


def numeric_grid(column: pl.Series, positions: np.ndarray, settings: Settings) -> pl.Series:
    """Rising, distinct, finite values in the column's own dtype. `positions` is it as floats."""
    ordered = np.sort(positions[np.isfinite(positions)])
    if not len(ordered):
        raise Unsweepable("it has no finite values")
    distinct = ordered[np.concatenate([[True], ordered[1:] > ordered[:-1]])]
    chosen = _chosen_positions(ordered, distinct, settings)
    values = _values_at(column, positions, chosen)
    if settings.grid_spacing == "even":
        return rising(evenly_between(values, settings.grid_points))
    return values


def nominal_grid(column: pl.Series, levels: Levels, most: int) -> np.ndarray:
    """Codes of the `most` commonest levels, in their declared order or else by frequency."""
    if levels.opaque:
        raise Unsweepable("its values are lists or other objects, not numbers or levels")
    codes = codes_of(column)
    counts = np.bincount(codes[codes >= 0], minlength=len(levels.values))
    filled = counts.sum()
    if filled > _FREE_TEXT_ROWS and np.count_nonzero(counts) > _FREE_TEXT_DISTINCT_SHARE * filled:
        raise Unsweepable("nearly every row has its own value, as in free text or an identifier")

    if levels.known is None:
        usable = np.flatnonzero(counts).tolist()
    else:
        usable = [levels.code_of[level] for level in levels.known if level in levels.code_of]
    if not usable:
        raise Unsweepable("it has no values")
    # Ties go by label, so that the order of the rows and the kind of container do not matter.
    commonest = sorted(usable, key=lambda code: (-counts[code], levels.labels[code]))[:most]
    if levels.declared:
        commonest.sort()
    return np.array(commonest)


def _chosen_positions(ordered: np.ndarray, distinct: np.ndarray, settings: Settings) -> np.ndarray:
    """Every distinct value if they fit or were asked for; otherwise values at even quantiles."""
    low, high = settings.grid_range
    all_fit = settings.grid_spacing == "quantile" and len(distinct) <= settings.grid_points
    if not all_fit and settings.grid_spacing != "observed":
        return _quantile_values(ordered, settings.grid_points, low, high)
    if settings.grid_range == Settings.grid_range:
        return distinct  # the default range does not trim a grid that has room for every value
    first, last = _at_quantiles(ordered, np.array([low, high]))
    return distinct[(first <= distinct) & (distinct <= last)]


def _quantile_values(ordered: np.ndarray, count: int, low: float, high: float) -> np.ndarray:
    median = ordered[len(ordered) // 2]
    others = ordered[ordered != median]
    if not 0 < len(others) < len(ordered) / 2:
        return np.unique(_at_quantiles(ordered, np.linspace(low, high, count)))
    # One value fills most of the column, and would take most of the points. It gets one.
    rest = np.unique(others)
    if len(rest) >= count:
        rest = _at_quantiles(others, np.linspace(low, high, count - 1))
    return np.union1d(rest, [median])


def _at_quantiles(ordered: np.ndarray, quantiles: np.ndarray) -> np.ndarray:
    return ordered[np.round(quantiles * (len(ordered) - 1)).astype(int)]


def _values_at(column: pl.Series, positions: np.ndarray, chosen: np.ndarray) -> pl.Series:
    """The column's own values at the chosen positions, so that nothing is lost to a cast."""
    if column.dtype == pl.Float64:
        return pl.Series(column.name, chosen)
    if column.dtype.is_float():
        return pl.Series(column.name, chosen).cast(column.dtype)
    order = np.argsort(positions, kind="stable")
    return column.gather(order[np.searchsorted(positions, chosen, sorter=order)])


def kind_of(column: pl.Series) -> Kind:
    """The kind of axis for a column of numbers or times."""
    dtype = column.dtype
    if dtype.is_integer():
        return "integer"
    if dtype.is_numeric():
        return "number"
    if dtype == pl.Date:
        return "date"
    if dtype == pl.Datetime:
        return "datetime"
    return "duration"


def zone_of(column: pl.Series) -> str | None:
    """The column's time zone, if it has one."""
    return getattr(column.dtype, "time_zone", None)


def positions_of(column: pl.Series) -> np.ndarray:
    """(rows) the column as float64, with NaN for missing values.

    Times are counted in days on the column's own clock, so the reader's time zone has no effect.
    """
    if column.dtype == pl.Float64:
        return column.to_numpy()
    kind = kind_of(column)
    if kind == "datetime":
        return positions_of(column.dt.replace_time_zone(None).dt.epoch("us")) / _MICROSECONDS_A_DAY
    if kind == "duration":
        return positions_of(column.dt.total_microseconds()) / _MICROSECONDS_A_DAY
    if kind == "date":
        column = column.to_physical()  # days since 1970
    return column.cast(pl.Float64).to_numpy()


def evenly_between(ends: pl.Series, count: int) -> pl.Series:
    """`count` evenly spaced values of the same dtype, from the first of `ends` to the last."""
    if ends.dtype.is_float() or ends.dtype.is_decimal():
        points = np.linspace(float(ends[0]), float(ends[-1]), count)
        return pl.Series(ends.name, points).cast(ends.dtype)
    # Integers and times are stored as whole numbers, which may be too large for a float to hold.
    stored = ends.to_physical()
    low = stored[0]
    high = stored[-1]
    steps = [low + round((high - low) * step / (count - 1)) for step in range(count)]
    return pl.Series(ends.name, steps, dtype=stored.dtype).cast(ends.dtype)


def values_like(column: pl.Series, values: list[object]) -> pl.Series:
    """A user's values in the column's dtype, or as floats if an integer cannot hold them."""
    kind = kind_of(column)
    if kind in ("number", "integer"):
        numbers = pl.Series(column.name, np.array(values, dtype=float), nan_to_null=True)
        cast = numbers.cast(column.dtype, strict=False)
        if kind == "integer" and not cast.cast(pl.Float64).equals(numbers):
            return numbers
        return cast
    if kind == "duration":
        return from_pandas(column.name, pd.Series(pd.to_timedelta(values)))[0].cast(column.dtype)
    moments = pd.to_datetime(values)
    zone = zone_of(column)
    if zone and moments.tz is None:
        moments = moments.tz_localize(zone)
    return from_pandas(column.name, pd.Series(moments))[0].cast(column.dtype)


def rising(values: pl.Series) -> pl.Series:
    """The distinct values, sorted."""
    _, first_of_each = np.unique(positions_of(values), return_index=True)
    return values.gather(first_of_each)
