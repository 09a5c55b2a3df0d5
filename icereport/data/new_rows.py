"""Encodes rows from outside the table, such as a row to profile, as the table's own rows are."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import polars as pl

from icereport.data.frames import as_table
from icereport.data.levels import codes_of, is_blank, known_spellings
from icereport.data.matching import matched_names
from icereport.data.pandas_edge import from_pandas
from icereport.data.table import Table
from icereport.errors import DataError, one_line
from icereport.settings import Settings


def encode_rows(table: Table, rows: Any) -> tuple[Table, pl.DataFrame]:
    """Give `rows` the columns and dtypes of `table`, which is already matched to a model.

    Returns the table, with any new levels added and its codes unchanged, and the encoded rows.
    """
    if table.layout.index is not None:
        raise DataError(
            "New rows cannot be profiled, since the model reads the index; give row positions."
        )
    new = as_table(_as_frame_or_array(rows), Settings(rows=None))
    if new.named:
        used = [name for name in table.frame.columns if name not in table.unread]
        new_name_of = matched_names(used, new.frame.columns, "A row to profile")
    elif new.frame.width == table.frame.width:
        new_name_of = dict(zip(table.frame.columns, new.frame.columns, strict=True))
    else:
        raise DataError(
            f"A row to profile has {new.frame.width} values; give the model's {table.frame.width}."
        )
    columns = []
    for own in table.frame:
        if own.name in table.unread:
            column = own.gather([0] * new.frame.height)  # the constant that stands in for it
        elif own.name in table.layout.levels:
            table, column = _as_levels(table, own.name, _values(new, new_name_of[own.name]))
        else:
            column = _in_dtype_of(own, new, new_name_of[own.name])
        columns.append(column.alias(own.name))
    return table, pl.DataFrame(columns)


def _as_frame_or_array(rows: Any) -> Any:
    """Take one row or several, given as mappings, Series, lists or arrays."""
    if isinstance(rows, pd.Series):
        rows = rows.to_dict()
    if isinstance(rows, Mapping):
        are_columns = all(np.ndim(value) == 1 for value in rows.values())
        if not are_columns:
            return pd.DataFrame([dict(rows)])
        if len({len(value) for value in rows.values()}) > 1:
            raise DataError(
                "The rows to profile have columns of different lengths; "
                "give each a value for every row."
            )
        return pd.DataFrame(dict(rows))
    if isinstance(rows, list | tuple) and rows:
        if all(isinstance(row, Mapping | pd.Series) for row in rows):
            return pd.DataFrame([dict(row) for row in rows])
        if np.ndim(rows[0]) == 0:
            return [rows]
    if isinstance(rows, np.ndarray) and rows.ndim == 1:
        return rows[np.newaxis]
    return rows


def _values(table: Table, name: str) -> list[Any]:
    column = table.frame.get_column(name)
    levels = table.layout.levels.get(name)
    if levels is None:
        return column.to_list()
    return levels.objects[codes_of(column)].tolist()


def _as_levels(table: Table, name: str, values: list[Any]) -> tuple[Table, pl.Series]:
    if table.layout.levels[name].opaque:
        raise DataError(
            f"New rows cannot be profiled, since {name!r} holds lists or objects; "
            "give row positions."
        )
    present = [value for value in values if not is_blank(value)]
    spellings = known_spellings(present, table.layout.levels[name].values)
    table = table.with_levels(name, [value for value in present if value not in spellings])
    levels = table.layout.levels[name]

    codes = np.full(len(values), -1)
    has_unseen = False
    for row, value in enumerate(values):
        if is_blank(value):
            continue
        level = spellings.get(value, value)
        codes[row] = levels.code_of[level]
        if levels.known is not None and level not in levels.known:
            has_unseen = True
    if has_unseen:
        table = table.with_note(
            f"A profiled row has a level of {name!r} that the model was not fitted on."
        )
    return table, levels.column(name, codes)


def _in_dtype_of(own: pl.Series, new: Table, name: str) -> pl.Series:
    """The column `name` of `new` in the dtype of `own`, but with no fraction cut to an integer."""
    column = new.frame.get_column(name)
    if not column.count():
        return own.clear(len(column))
    try:
        if own.dtype.is_temporal():
            return _as_times(own, _values(new, name))
        if not column.dtype.is_numeric():
            objects = pd.Series(_values(new, name), dtype=object)
            column, _ = from_pandas(name, pd.to_numeric(objects).astype(float))
        cast = column.cast(own.dtype, strict=False)
        if own.dtype.is_integer() and not cast.cast(pl.Float64).equals(column.cast(pl.Float64)):
            return column.cast(pl.Float64)
        return cast
    except (TypeError, ValueError, pl.exceptions.PolarsError) as error:
        raise DataError(
            f"A row to profile has a value of {own.name!r} unlike the table's "
            f"({one_line(error)}); mend it."
        ) from None


def _as_times(own: pl.Series, values: list[Any]) -> pl.Series:
    """A time without a zone is taken to be in the zone of the table's column, `own`."""
    if any(isinstance(value, int | float) and not is_blank(value) for value in values):
        raise ValueError("a number in place of a time")
    if own.dtype == pl.Duration:
        times = pd.to_timedelta(values)
    else:
        times = pd.to_datetime(values, format="ISO8601")
        zone = getattr(own.dtype, "time_zone", None)
        if zone and times.tz:
            times = times.tz_convert(zone)
        else:
            times = times.tz_localize(zone)
    column, _ = from_pandas(own.name, pd.Series(times))
    return column.cast(own.dtype)
