"""Rows from outside the table, coded as the table's own are."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import polars as pl

from icereport.errors import DataError, one_line
from icereport.inputs.frames import as_table
from icereport.inputs.levels import codes_of
from icereport.inputs.matching import matched_names
from icereport.inputs.pandas_edge import from_pandas
from icereport.inputs.requirements import is_blank, known_spellings
from icereport.inputs.table import Table
from icereport.settings import Settings


def encode_rows(table: Table, rows: Any) -> tuple[Table, pl.DataFrame]:
    """`table` is bound to a model. It comes back with any new levels added, and its codes unchanged."""
    new = as_table(_tabular(rows), Settings(rows=None))
    used = [name for name in table.frame.columns if name not in table.unread]
    if new.named:
        theirs = matched_names(used, new.frame.columns, "A row to profile")
    elif new.frame.width == table.frame.width:
        theirs = dict(zip(table.frame.columns, new.frame.columns, strict=True))
    else:
        raise DataError(
            f"A row to profile has {new.frame.width} values; give the model's {table.frame.width}."
        )
    columns = []
    for own in table.frame:
        if own.name in table.unread:
            columns.append(own.gather([0] * new.frame.height))
        elif own.name in table.layout.levels:
            table, column = _as_levels(table, own.name, _values(new, theirs[own.name]))
            columns.append(column)
        else:
            columns.append(_like(own, new, theirs[own.name]).alias(own.name))
    return table, pl.DataFrame(columns)


def _tabular(rows: Any) -> Any:
    if isinstance(rows, pd.Series):
        rows = rows.to_dict()
    if isinstance(rows, Mapping):
        are_columns = all(np.ndim(value) == 1 for value in rows.values())
        if are_columns and len({len(value) for value in rows.values()}) > 1:
            raise DataError(
                "The rows to profile have columns of different lengths; give each a value for every row."
            )
        return pd.DataFrame(dict(rows) if are_columns else [dict(rows)])
    if (
        isinstance(rows, list | tuple)
        and rows
        and all(isinstance(row, Mapping | pd.Series) for row in rows)
    ):
        return pd.DataFrame([dict(row) for row in rows])
    if isinstance(rows, list | tuple) and rows and np.ndim(rows[0]) == 0:
        return [rows]
    return rows[np.newaxis] if isinstance(rows, np.ndarray) and rows.ndim == 1 else rows


def _values(table: Table, name: str) -> list[Any]:
    column, levels = table.frame.get_column(name), table.layout.levels.get(name)
    return column.to_list() if levels is None else levels.objects[codes_of(column)].tolist()


def _as_levels(table: Table, name: str, values: list[Any]) -> tuple[Table, pl.Series]:
    if table.layout.levels[name].opaque:
        raise DataError(
            f"New rows cannot be profiled, since {name!r} holds lists or objects; give row positions."
        )
    present = [value for value in values if not is_blank(value)]
    spelt = known_spellings(present, table.layout.levels[name].values)
    table = table.with_levels(name, (value for value in present if value not in spelt))
    levels = table.layout.levels[name]
    if levels.known is not None and any(
        spelt.get(value, value) not in levels.known for value in present
    ):
        table = table.with_note(
            f"A profiled row has a level of {name!r} that the model was not fitted on."
        )
    codes = [-1 if is_blank(value) else levels.code_of[spelt.get(value, value)] for value in values]
    return table, levels.column(name, np.array(codes))


def _like(own: pl.Series, new: Table, name: str) -> pl.Series:
    """In the dtype of `own`, except that a fraction is never cut to an integer."""
    column = new.frame.get_column(name)
    try:
        if not column.count():
            return own.clear(len(column))
        if own.dtype.is_temporal():
            return _times_like(own, _values(new, name))
        if not column.dtype.is_numeric():
            column = from_pandas(
                name, pd.to_numeric(pd.Series(_values(new, name), dtype=object)).astype(float)
            )[0]
        cast = column.cast(own.dtype, strict=False)
        survives = not own.dtype.is_integer() or cast.cast(pl.Float64).equals(
            column.cast(pl.Float64)
        )
        return cast if survives else column.cast(pl.Float64)
    except (TypeError, ValueError, pl.exceptions.PolarsError) as error:
        raise DataError(
            f"A row to profile has a value of {own.name!r} unlike the table's ({one_line(error)}); mend it."
        ) from None


def _times_like(own: pl.Series, values: list[Any]) -> pl.Series:
    if any(isinstance(value, int | float) and not is_blank(value) for value in values):
        raise ValueError("a number in place of a time")
    if own.dtype == pl.Duration:
        return from_pandas(own.name, pd.Series(pd.to_timedelta(values)))[0].cast(own.dtype)
    moments, zone = pd.to_datetime(values, format="ISO8601"), getattr(own.dtype, "time_zone", None)
    moments = moments.tz_convert(zone) if zone and moments.tz else moments.tz_localize(zone)
    return from_pandas(own.name, pd.Series(moments))[0].cast(own.dtype)
