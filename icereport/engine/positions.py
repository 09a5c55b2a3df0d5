"""Columns as floats along an axis, and back."""

import numpy as np
import pandas as pd
import polars as pl

from icereport.inputs.pandas_edge import from_pandas
from icereport.results.axis import Kind

_MICROSECONDS_A_DAY = 86_400e6


def kind_of(column: pl.Series) -> Kind:
    dtype = column.dtype
    if dtype.is_numeric():
        return "integer" if dtype.is_integer() else "number"
    return "date" if dtype == pl.Date else "datetime" if dtype == pl.Datetime else "duration"


def zone_of(column: pl.Series) -> str | None:
    return getattr(column.dtype, "time_zone", None)


def positions_of(column: pl.Series) -> np.ndarray:
    """float64 with NaN for missing. Times are days on the column's own wall clock, whoever reads them."""
    if column.dtype == pl.Float64:
        return column.to_numpy()
    kind = kind_of(column)
    if kind == "datetime":
        return positions_of(column.dt.replace_time_zone(None).dt.epoch("us")) / _MICROSECONDS_A_DAY
    if kind == "duration":
        return positions_of(column.dt.total_microseconds()) / _MICROSECONDS_A_DAY
    return (column.to_physical() if kind == "date" else column).cast(pl.Float64).to_numpy()


def evenly_between(ends: pl.Series, count: int) -> pl.Series:
    """`count` evenly spaced values of the same dtype, from the first of `ends` to the last."""
    if ends.dtype.is_float() or ends.dtype.is_decimal():
        return pl.Series(ends.name, np.linspace(float(ends[0]), float(ends[-1]), count)).cast(
            ends.dtype
        )
    low, high = ends.to_physical()[0], ends.to_physical()[-1]
    steps = [low + round((high - low) * step / (count - 1)) for step in range(count)]
    return pl.Series(ends.name, steps, dtype=ends.to_physical().dtype).cast(ends.dtype)


def values_like(column: pl.Series, values: list[object]) -> pl.Series:
    """A user's values in the column's dtype. Integers widen to floats if a value would not survive."""
    kind, zone = kind_of(column), zone_of(column)
    if kind in ("number", "integer"):
        numbers = pl.Series(column.name, np.array(values, dtype=float), nan_to_null=True)
        cast = numbers.cast(column.dtype, strict=False)
        return cast if kind == "number" or cast.cast(pl.Float64).equals(numbers) else numbers
    if kind == "duration":
        return from_pandas(column.name, pd.Series(pd.to_timedelta(values)))[0].cast(column.dtype)
    moments = pd.to_datetime(values)
    if zone and moments.tz is None:
        moments = moments.tz_localize(zone)
    return from_pandas(column.name, pd.Series(moments))[0].cast(column.dtype)
