"""The target and the row weights, each given as an array or as a column's name."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import polars as pl

from icereport.errors import DataError
from icereport.inputs.table import Table

_MOST_TARGETS = 1_000


def with_target(table: Table, y: Any) -> tuple[Table, list[str]]:
    """Also returns the table's columns that `y` named."""
    if y is None:
        return table, []
    columns = _named_columns(table, y)
    values = _pooled(table, columns or y, bool(columns), "y")
    names = columns or _own_names(y)
    if values.ndim == 2 and values.shape[1] == 1:
        values = values[:, 0]
    return replace(table, target=values, target_names=tuple(map(str, names))), columns


def with_weights(table: Table, weights: Any) -> tuple[Table, list[str]]:
    """Also returns the table's column that `weights` named."""
    if weights is None:
        return table, []
    columns = [table.column_name(weights)] if isinstance(weights, str) else []
    given = _pooled(table, columns or weights, bool(columns), "weights")
    if given.size != len(given):
        raise DataError("`weights` must hold one number a row.")
    values = pd.to_numeric(pd.Series(given.ravel()), errors="coerce").to_numpy(
        float, na_value=np.nan
    )
    if len(bad := np.flatnonzero(~np.isfinite(values) | (values < 0))):
        raise DataError(
            f"The weight at row position {table.positions[bad[0]]} is {given.ravel()[bad[0]]}; "
            "weights must be finite numbers of zero or more."
        )
    if not values.any():
        raise DataError("Every weight is zero; give at least one row a positive weight.")
    return replace(table, weights=values), columns


def column_names(given: Any) -> list[str]:
    """The names of columns that `y` or `weights` may be."""
    if isinstance(given, str):
        return [given]
    is_short_list = isinstance(given, list | tuple) and len(given) <= _MOST_TARGETS
    return list(given) if is_short_list and all(isinstance(name, str) for name in given) else []


def _named_columns(table: Table, y: Any) -> list[str]:
    if isinstance(y, str):
        return [table.column_name(y)]
    lists_names = isinstance(y, list | tuple) and all(isinstance(name, str) for name in y)
    if lists_names and (len(y) != table.total_rows or set(y) <= set(table.frame.columns)):
        return [table.column_name(name) for name in y] if set(y) & set(table.frame.columns) else []
    return []


def _own_names(y: Any) -> list[Any]:
    if hasattr(y, "columns"):
        return list(y.columns)
    return [y.name] if isinstance(getattr(y, "name", None), str) and y.name else []


def _pooled(table: Table, given: Any, is_columns: bool, what: str) -> np.ndarray:
    if is_columns:
        return np.asarray(
            replace(table.layout, container="numpy", dates_as_text=False).build(
                table.select(given).frame
            )
        )
    given = given.collect() if isinstance(given, pl.LazyFrame) else given
    values = np.asarray(given.to_numpy() if hasattr(given, "to_numpy") else given)
    if values.ndim not in (1, 2) or len(values) != table.total_rows:
        raise DataError(
            f"`{what}` has shape {values.shape} but X has {table.total_rows:,} rows; give one value a row."
        )
    return values[table.positions]
