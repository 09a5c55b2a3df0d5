"""Turns a table into the dense array of floats that a model's trees compare with thresholds."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
import polars as pl
from scipy import sparse


def as_floats(table: Any, dtype: Any) -> np.ndarray:
    """A new (rows, columns) array of the table's values, with NaN where one is missing."""
    with np.errstate(over="ignore"):
        if sparse.issparse(table):
            return table.toarray().astype(dtype)
        if isinstance(table, pd.DataFrame):
            return table.to_numpy(dtype=dtype, na_value=np.nan, copy=True)
        return np.array(table, dtype=dtype)


def with_codes(table: Any, levels_of: Callable[[int, int], list[Any] | None]) -> Any:
    """
    The table with the levels of each categorical column replaced by the model's codes for them.

    `levels_of` takes a column's position among all columns, and then among the categorical ones.
    It returns the model's levels in the order of their codes, or None to keep the table's codes.
    """
    if hasattr(table, "column_names"):  # an Arrow table
        table = pl.DataFrame(table)
    if isinstance(table, pl.DataFrame) and any(map(_is_categorical, table)):
        columns = [_for_pandas(column) for column in table]
        table = pd.DataFrame(dict(enumerate(columns)))
    if not isinstance(table, pd.DataFrame):
        return table

    table = table.copy(deep=False)
    positions = [
        position
        for position, dtype in enumerate(table.dtypes)
        if isinstance(dtype, pd.CategoricalDtype)
    ]
    for rank, position in enumerate(positions):
        column = table.iloc[:, position].array
        levels = levels_of(position, rank)
        if levels is not None:
            column = column.set_categories(levels)
        codes = np.where(column.codes < 0, np.nan, column.codes)
        table.isetitem(position, codes.astype(np.float32))
    return table


def _is_categorical(column: pl.Series) -> bool:
    return column.dtype in (pl.Enum, pl.Categorical)


def _for_pandas(column: pl.Series) -> Any:
    if isinstance(column.dtype, pl.Enum):
        return pd.Categorical(column.to_list(), categories=column.dtype.categories.to_list())
    if _is_categorical(column):
        return pd.Categorical(column.to_list())
    return column.to_numpy()
