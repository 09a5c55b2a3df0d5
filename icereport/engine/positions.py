"""Converts numbers, dates and durations to positions on an axis, which are floats, and back."""

import numpy as np
import pandas as pd
import polars as pl

from icereport.inputs.pandas_edge import from_pandas
from icereport.results.axis import Kind

_MICROSECONDS_A_DAY = 86_400e6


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
