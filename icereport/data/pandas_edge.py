"""Converts pandas columns to polars and back, so that the model gets the dtypes that came in."""

from dataclasses import replace
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd
import polars as pl

from icereport.data.levels import BOOLEANS, Levels, codes_of
from icereport.errors import ModelError

# What pandas' `infer_dtype` calls a column of Python objects that are all numbers.
_NUMBERS_AMONG_OBJECTS = ("integer", "floating", "mixed-integer-float", "decimal")


def from_pandas(name: str, column: pd.Series) -> tuple[pl.Series, Levels | None]:
    """A polars column of numbers, dates or durations; or else an Enum, with its levels."""
    dtype = column.dtype
    if isinstance(dtype, pd.CategoricalDtype):
        levels = Levels(tuple(dtype.categories.tolist()), declared=True, unranked=not dtype.ordered)
        return levels.column(name, column.cat.codes.to_numpy()), levels
    if isinstance(dtype, pd.SparseDtype):
        return from_pandas(name, column.sparse.to_dense())
    if dtype.kind in "iuf":
        return _from_numbers(name, column), None
    if dtype.kind == "b":
        levels = replace(BOOLEANS, missing=getattr(dtype, "na_value", np.nan))
        codes = column.astype("Int8").to_numpy(np.int8, na_value=-1)
        return levels.column(name, codes), levels
    if dtype.kind == "M":
        return _from_datetimes(name, pd.DatetimeIndex(column)), None
    if dtype.kind == "m":
        return _from_time_index(name, pd.TimedeltaIndex(column)), None
    if dtype.type is Decimal:
        return _from_numbers(name, column.astype(float)), None
    if pd.api.types.is_object_dtype(dtype):
        contents = pd.api.types.infer_dtype(column)
        if contents in _NUMBERS_AMONG_OBJECTS:
            return _from_numbers(name, pd.to_numeric(column)), None
        if contents == "date":
            return _from_datetimes(name, pd.DatetimeIndex(column)).cast(pl.Date), None
    return _from_nominal(name, column)


def to_pandas(column: pl.Series, levels: Levels | None, dtype: Any) -> pd.Series | np.ndarray:
    """A new pandas column. `dtype` is the one it came in, or None if it never was in pandas."""
    if levels is not None:
        return _to_nominal(codes_of(column), levels, dtype)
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
    if dtype is None or values.dtype == dtype:
        return values
    if dtype.kind in "iu" and column.dtype.is_float():
        return values  # a grid of fractions over an integer column
    if column.has_nulls() and _cannot_be_missing(dtype):
        return values
    if column.has_nulls() and column.dtype.is_integer() and not isinstance(dtype, np.dtype):
        # Missing values made `values` floats, which cannot hold the largest integers exactly.
        integers = pd.Series(column.fill_null(0).to_numpy()).astype(dtype)
        return integers.mask(column.is_null().to_numpy())
    return values.astype(dtype)


def _from_numbers(name: str, column: pd.Series) -> pl.Series:
    if column.dtype == np.float64:
        return pl.Series(name, column.to_numpy(copy=True), nan_to_null=True)
    numpy_dtype = np.dtype(getattr(column.dtype, "numpy_dtype", column.dtype))
    if numpy_dtype.kind == "f":
        at_least_32_bits = np.promote_types(numpy_dtype, np.float32)
        floats = column.to_numpy(at_least_32_bits, na_value=np.nan, copy=True)
        return pl.Series(name, floats, nan_to_null=True)
    integers = pl.Series(name, column.to_numpy(numpy_dtype, na_value=0, copy=True))
    if column.hasnans:
        return integers.scatter(np.flatnonzero(column.isna()), None)
    return integers


def _from_time_index(name: str, index: pd.DatetimeIndex | pd.TimedeltaIndex) -> pl.Series:
    if index.unit == "s":
        index = index.as_unit("ms")  # the coarsest unit that polars has
    return pl.Series(name, index.to_numpy())


def _from_datetimes(name: str, index: pd.DatetimeIndex) -> pl.Series:
    if index.tz is None:
        return _from_time_index(name, index)
    utc = _from_time_index(name, index.tz_convert(None)).dt.replace_time_zone("UTC")
    zone = str(index.tz).removeprefix("UTC") or "UTC"
    try:
        return utc.dt.convert_time_zone(zone)
    except pl.exceptions.PolarsError:
        return utc  # polars knows only named zones; the model still gets the column's own


def _from_nominal(name: str, column: pd.Series) -> tuple[pl.Series, Levels]:
    is_ordered = isinstance(column.dtype, pd.PeriodDtype | pd.IntervalDtype)
    try:
        codes, values = pd.factorize(column, sort=is_ordered)
    except TypeError:  # lists and the like cannot be hashed
        levels = Levels(tuple(column), opaque=True)
        return levels.column(name, np.arange(len(column))), levels
    # Encoders treat None and NaN as two levels, so the column's own spellings are kept. The first
    # is its missing value, and each other becomes a level.
    blank_of_type = {type(blank): blank for blank in column[codes < 0]}
    missing, *other_blanks = list(blank_of_type.values()) or [np.nan]
    levels = Levels(tuple(values.tolist()), declared=is_ordered, missing=missing)
    for blank in other_blanks:
        is_this_blank = [type(value) is type(blank) and pd.isna(value) for value in column]
        codes[is_this_blank] = len(levels.values)
        levels = levels.extended([blank])
    return levels.column(name, codes), levels


def _to_nominal(codes: np.ndarray, levels: Levels, dtype: Any) -> pd.Series:
    without_missing = levels.objects[:-1]
    if isinstance(dtype, pd.CategoricalDtype):
        # A level outside the category becomes a missing value, as pandas would make it.
        category_codes = dtype.categories.get_indexer(pd.Index(without_missing))
        category_codes = np.append(category_codes, -1)
        return pd.Series(pd.Categorical.from_codes(category_codes[codes], dtype=dtype))
    has_missing = bool((codes < 0).any())
    if has_missing:
        values = pd.Series(levels.objects, dtype=object)
    else:
        values = pd.Series(without_missing, dtype=object)
    if dtype is None or (has_missing and _cannot_be_missing(dtype)):
        values = values.infer_objects()
    else:
        values = values.astype(dtype)
    return pd.Series(values.array.take(codes), dtype=values.dtype, copy=False)


def _cannot_be_missing(dtype: Any) -> bool:
    return isinstance(dtype, np.dtype) and dtype.kind in "iub"


def in_row_order(answer: Any, rows: Any) -> Any:
    """
    Undo a sort or a grouping inside the user's code, which shows in the index of a pandas answer.

    A grouping keeps the labels of `rows` as the last levels of its index. Any other index, such as
    a fresh numbering, says nothing about the order.
    """
    if not isinstance(answer, pd.Series | pd.DataFrame):
        return answer
    if isinstance(answer.index, pd.RangeIndex) and answer.index.step > 0:
        return answer
    given = rows.index if isinstance(rows, pd.DataFrame) else pd.RangeIndex(len(answer))
    labels = answer.index.droplevel(list(range(max(0, answer.index.nlevels - given.nlevels))))
    if labels.names != given.names or len(labels) != len(given) or labels.equals(given):
        return answer
    codes, _ = given.append(labels).factorize()
    wanted, found = np.split(codes, 2)
    if not np.array_equal(np.sort(wanted), np.sort(found)):
        return answer
    if not given.is_unique:
        # Copies of a row share its label, and a sort need not keep their order.
        raise ModelError(
            "The model reads the index and also changes the order of the rows; have it return "
            "them in the order in which it gets them."
        )
    return answer.iloc[labels.get_indexer(given)]
