"""Adds the target and the row weights to a table. Each is given as an array or a column's name."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import polars as pl

from icereport.errors import DataError
from icereport.inputs.table import Table

_MOST_TARGETS = 1_000


def with_target(table: Table, y: Any) -> tuple[Table, list[str]]:
    """The table with `y` as its target, and the columns that `y` named, if any."""
    if y is None:
        return table, []
    columns = _target_columns(table, y)
    if columns:
        values = _values_of_columns(table, columns)
    else:
        values = _values_of_array(table, y, "y")
    if values.ndim == 2 and values.shape[1] == 1:
        values = values[:, 0]
    names = columns or _names_of_array(y)
    return replace(table, target=values, target_names=tuple(map(str, names))), columns


def with_weights(table: Table, weights: Any) -> tuple[Table, list[str]]:
    """The table with its row weights, and the column that `weights` named, if any."""
    if weights is None:
        return table, []
    columns = []
    if isinstance(weights, str):
        columns = [table.column_name(weights)]
        given = _values_of_columns(table, columns)
    else:
        given = _values_of_array(table, weights, "weights")
    if given.size != len(given):
        raise DataError("`weights` must hold one number a row.")
    given = given.ravel()
    values = pd.to_numeric(pd.Series(given), errors="coerce").to_numpy(float, na_value=np.nan)
    is_bad = ~np.isfinite(values) | (values < 0)
    if is_bad.any():
        first = np.argmax(is_bad)
        raise DataError(
            f"The weight at row position {table.positions[first]} is {given[first]}; "
            "weights must be finite numbers of zero or more."
        )
    if not values.any():
        raise DataError("Every weight is zero; give at least one row a positive weight.")
    return replace(table, weights=values), columns


def column_names(given: Any) -> list[str]:
    """The columns that `y` or `weights` may name, which must then be read with the features."""
    if isinstance(given, str):
        return [given]
    if _is_list_of_text(given) and len(given) <= _MOST_TARGETS:
        return list(given)
    return []


def _is_list_of_text(given: Any) -> bool:
    return isinstance(given, list | tuple) and all(isinstance(item, str) for item in given)


def _target_columns(table: Table, y: Any) -> list[str]:
    """The columns that `y` names. A list of text may instead be a class label for each row."""
    if isinstance(y, str):
        return [table.column_name(y)]
    if not _is_list_of_text(y):
        return []
    columns = set(table.frame.columns)
    has_one_a_row = len(y) == table.total_rows
    if columns.isdisjoint(y) or (has_one_a_row and not columns.issuperset(y)):
        return []
    return [table.column_name(name) for name in y]


def _names_of_array(y: Any) -> list[Any]:
    if hasattr(y, "columns"):
        return list(y.columns)
    name = getattr(y, "name", None)
    if isinstance(name, str) and name:
        return [name]
    return []


def _values_of_columns(table: Table, names: list[str]) -> np.ndarray:
    """Shape (pool rows, columns)."""
    layout = replace(table.layout, container="numpy", dates_as_text=False)
    return np.asarray(layout.build(table.select(names).frame))


def _values_of_array(table: Table, given: Any, keyword: str) -> np.ndarray:
    """The pool's rows of an array that has a row for every row of X."""
    if isinstance(given, pl.LazyFrame):
        given = given.collect()
    if hasattr(given, "to_numpy"):
        given = given.to_numpy()
    values = np.asarray(given)
    if values.ndim not in (1, 2) or len(values) != table.total_rows:
        raise DataError(
            f"`{keyword}` has shape {values.shape} but X has {table.total_rows:,} rows; "
            "give one value a row."
        )
    return values[table.positions]
