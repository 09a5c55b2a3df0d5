"""Any table as a dense array of floats."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
import polars as pl
from scipy import sparse


def as_floats(table: Any, dtype: Any) -> np.ndarray:
    """(n, columns), a fresh array with NaN for missing values."""
    with np.errstate(over="ignore"):
        if sparse.issparse(table):
            return table.toarray().astype(dtype)
        if isinstance(table, pd.DataFrame):
            return table.to_numpy(dtype=dtype, na_value=np.nan, copy=True)
        return np.array(table, dtype=dtype)


def with_codes(table: Any, levels_of: Callable[[int, int], list[Any] | None]) -> Any:
    """
    A frame with each categorical column's levels replaced by their codes in the model. `levels_of` takes
    a column's position among all columns and among the categorical ones; None keeps the frame's own codes.
    """
    if hasattr(table, "column_names"):
        table = pl.DataFrame(table)
    if isinstance(table, pl.DataFrame):
        found = [
            place for place, dtype in enumerate(table.dtypes) if dtype in (pl.Enum, pl.Categorical)
        ]
        if not found:
            return table
        table = pd.DataFrame(
            {place: _from_polars(column, place in found) for place, column in enumerate(table)}
        )
    if not isinstance(table, pd.DataFrame):
        return table
    table = table.copy(deep=False)
    found = [
        place for place, dtype in enumerate(table.dtypes) if isinstance(dtype, pd.CategoricalDtype)
    ]
    for rank, place in enumerate(found):
        column, levels = table.iloc[:, place].array, levels_of(place, rank)
        codes = (column if levels is None else column.set_categories(levels)).codes
        table.isetitem(place, np.where(codes < 0, np.nan, codes).astype(np.float32))
    return table


def _from_polars(column: pl.Series, is_categorical: bool) -> Any:
    if not is_categorical:
        return column.to_numpy()
    levels = column.dtype.categories.to_list() if isinstance(column.dtype, pl.Enum) else None
    return pd.Categorical(column.to_list(), categories=levels)
