"""
Keeps a few of the columns that the model does not read, such as a customer's id or a date.

They serve only to tell which rows belong together. Neither their names nor their values are shown.
"""

from collections.abc import Collection, Iterable
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
import polars as pl

from icereport.data.levels import coded
from icereport.data.names import safe_name
from icereport.data.pandas_edge import from_pandas

MOST_SPARE_COLUMNS = 20  # ids and dates usually come first in a table


def spare_of_frame(X: Any, taken: Collection[str], positions: np.ndarray) -> tuple[pl.Series, ...]:
    """A frame's columns that are not `taken`, and its index, in the rows at `positions`."""
    if isinstance(X, pd.DataFrame):
        left = [at for at, label in enumerate(X.columns) if safe_name(label) not in taken]
        pool = X.iloc[:, left[:MOST_SPARE_COLUMNS]].iloc[positions]
        columns = [column for _, column in pool.items()]
        if not isinstance(X.index, pd.RangeIndex):
            # After a random split, the index still holds the rows' first order.
            columns += [pd.Series(pool.index.get_level_values(at)) for at in range(X.index.nlevels)]
        return as_spare(from_pandas("", column)[0] for column in columns)
    if not isinstance(X, pl.DataFrame):
        return ()  # a lazy frame's other columns may be costly to compute
    others = [column for column in X if safe_name(column.name) not in taken]
    return as_spare(column.gather(positions) for column in others[:MOST_SPARE_COLUMNS])


def as_spare(columns: Iterable[pl.Series]) -> tuple[pl.Series, ...]:
    """The columns as numbers, times or Enums, without their names. Other kinds are left out."""
    spare = []
    for column in columns:
        if column.dtype in (pl.String, pl.Categorical, pl.Enum):
            spare.append(_from_text(column.cast(pl.String).alias("")))
        elif column.dtype.is_numeric() or column.dtype in (pl.Date, pl.Datetime):
            spare.append(column.alias(""))
    return tuple(spare)


def _from_text(text: pl.Series) -> pl.Series:
    """Numbers and dates have an order, which their text would hide."""
    text = text.str.strip_chars().replace("", None)
    # An id of many digits is no number: a float would merge it with its neighbours.
    if (text.str.len_bytes() < 16).all():
        with suppress(pl.exceptions.PolarsError):
            return text.cast(pl.Float64)
    with suppress(pl.exceptions.PolarsError):
        return text.str.to_datetime()
    return coded(text)[0]
