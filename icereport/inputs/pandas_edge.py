"""pandas columns into polars and back, so that each reaches the model with the dtype it came in."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import polars as pl

from icereport.inputs.levels import BOOLEANS, Levels, codes_of

_NUMBERS_AMONG_OBJECTS = ("integer", "floating", "mixed-integer-float", "decimal")


def from_pandas(name: str, column: pd.Series) -> tuple[pl.Series, Levels | None]:
    dtype = column.dtype
    if isinstance(dtype, pd.CategoricalDtype):
        levels = Levels(tuple(dtype.categories.tolist()), declared=True, unranked=not dtype.ordered)
        return levels.column(name, column.cat.codes.to_numpy()), levels
    if isinstance(dtype, pd.SparseDtype):
        return from_pandas(name, column.sparse.to_dense())
    if dtype.kind in "iuf":
        return _numbers(name, column), None
    if dtype.kind == "b":
        levels = replace(BOOLEANS, missing=getattr(dtype, "na_value", np.nan))
        return levels.column(name, column.astype("Int8").to_numpy(np.int8, na_value=-1)), levels
    held = pd.api.types.infer_dtype(column) if pd.api.types.is_object_dtype(dtype) else ""
    if held in _NUMBERS_AMONG_OBJECTS:
        return _numbers(name, pd.to_numeric(column)), None
    if held == "date":
        return _moments(name, pd.DatetimeIndex(column)).cast(pl.Date), None
    if dtype.kind == "M":
        return _moments(name, pd.DatetimeIndex(column)), None
    if dtype.kind == "m":
        return pl.Series(name, _in_polars_unit(pd.TimedeltaIndex(column)).to_numpy()), None
    return _levels(name, column)


def to_pandas(column: pl.Series, levels: Levels | None, dtype: Any) -> pd.Series | np.ndarray:
    """A fresh pandas column. `dtype` is the one it came in, or None if it never was in pandas."""
    if levels is not None:
        return _from_codes(codes_of(column), levels, dtype)
    if column.dtype.is_float() or column.dtype.is_integer():
        array = column.to_numpy(writable=True)
        if dtype is None or (isinstance(dtype, np.dtype) and array.dtype == dtype):
            return array  # the common case, in which a Series would only cost time
    if column.dtype == pl.Date and pd.api.types.is_object_dtype(dtype):
        return pd.Series(column.to_list(), dtype=object)
    if column.dtype == pl.String:
        return pd.Series(column.to_numpy())
    if column.dtype.is_decimal():
        column = column.cast(pl.Float64)
    values = pd.Series(column.to_numpy(writable=True), copy=False)
    if isinstance(column.dtype, pl.Datetime) and column.dtype.time_zone:
        values = values.dt.tz_localize("UTC").dt.tz_convert(column.dtype.time_zone)
    if dtype is None or values.dtype == dtype or (dtype.kind in "iu" and column.dtype.is_float()):
        return values  # the last case is a grid of fractions over an integer column
    if column.dtype.is_integer() and column.has_nulls() and not isinstance(dtype, np.dtype):
        return (
            pd.Series(column.fill_null(0).to_numpy())
            .astype(dtype)
            .mask(column.is_null().to_numpy())
        )
    return values if column.has_nulls() and _cannot_be_missing(dtype) else values.astype(dtype)


def _numbers(name: str, column: pd.Series) -> pl.Series:
    plain = np.dtype(getattr(column.dtype, "numpy_dtype", column.dtype))
    if column.dtype == np.float64:
        return pl.Series(name, column.to_numpy(copy=True), nan_to_null=True)
    if plain.kind == "f":
        wide_enough = np.promote_types(plain, np.float32)
        return pl.Series(
            name, column.to_numpy(wide_enough, na_value=np.nan, copy=True), nan_to_null=True
        )
    values = pl.Series(name, column.to_numpy(plain, na_value=0, copy=True))
    return values.scatter(np.flatnonzero(column.isna()), None) if column.hasnans else values


def _in_polars_unit(index: Any) -> Any:
    return index.as_unit("ms") if index.unit == "s" else index


def _moments(name: str, index: pd.DatetimeIndex) -> pl.Series:
    if index.tz is None:
        return pl.Series(name, _in_polars_unit(index).to_numpy())
    utc = pl.Series(name, _in_polars_unit(index.tz_convert(None)).to_numpy()).dt.replace_time_zone(
        "UTC"
    )
    try:
        return utc.dt.convert_time_zone(str(index.tz).removeprefix("UTC") or "UTC")
    except pl.exceptions.PolarsError:
        return utc  # polars knows only named zones; the model still gets the column's own


def _levels(name: str, column: pd.Series) -> tuple[pl.Series, Levels]:
    is_ordered = isinstance(column.dtype, pd.PeriodDtype | pd.IntervalDtype)
    try:
        codes, values = pd.factorize(column, sort=is_ordered)
    except TypeError:
        levels = Levels(tuple(column), opaque=True)
        return levels.column(name, np.arange(len(column))), levels
    # Encoders treat None and NaN as two levels, so a column's own spellings are kept.
    blanks = {type(blank): blank for blank in column[codes < 0]}
    missing, *other_blanks = list(blanks.values()) or [np.nan]
    levels = Levels(tuple(values.tolist()), declared=is_ordered, missing=missing)
    for blank in other_blanks:
        codes[[type(value) is type(blank) and pd.isna(value) for value in column]] = len(
            levels.values
        )
        levels = levels.extended([blank])
    return levels.column(name, codes), levels


def _from_codes(codes: np.ndarray, levels: Levels, dtype: Any) -> pd.Series:
    if isinstance(dtype, pd.CategoricalDtype):
        # The dtype's own codes: a level outside it becomes a missing value, as pandas would make it.
        own_codes = np.append(dtype.categories.get_indexer(pd.Index(levels.objects[:-1])), -1)
        return pd.Series(pd.Categorical.from_codes(own_codes[codes], dtype=dtype))
    has_missing = bool((codes < 0).any())
    distinct = pd.Series(levels.objects if has_missing else levels.objects[:-1], dtype=object)
    keeps_dtype = dtype is not None and not (has_missing and _cannot_be_missing(dtype))
    distinct = distinct.astype(dtype) if keeps_dtype else distinct.infer_objects()
    return pd.Series(distinct.array.take(codes), dtype=distinct.dtype, copy=False)


def _cannot_be_missing(dtype: Any) -> bool:
    return isinstance(dtype, np.dtype) and dtype.kind in "iub"
