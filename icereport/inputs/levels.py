"""Holds nominal columns: polars has each as an Enum of labels, and `Levels` has the real values.

A level's code is its position in `Levels.values`. The code of a missing value is -1.
"""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import polars as pl


@dataclass(frozen=True, eq=False)
class Levels:
    """The distinct values of a nominal column, which may be of any type."""

    values: tuple[Any, ...]  # as the model gets them
    declared: bool = False  # their order was chosen by someone
    unranked: bool = False  # that order is only for listing them, as in an unordered category
    missing: Any = np.nan  # how this column spells a missing value among Python objects
    known: tuple[Any, ...] | None = None  # the levels that the model was fitted on, if it says
    opaque: bool = False  # lists and the like: handed to the model, never swept

    @cached_property
    def labels(self) -> list[str]:
        """Distinct text for each value; 1 and "1" in one column are told apart."""
        if self.opaque:
            return [str(code) for code in range(len(self.values))]
        labels = [_label(value) for value in self.values]
        counts = Counter(labels)
        for code, label in enumerate(labels):
            if counts[label] > 1:
                labels[code] = f"{label} ({code + 1})"
        return labels

    @cached_property
    def dtype(self) -> pl.Enum:
        """The dtype of the column in the table."""
        return pl.Enum(self.labels)

    @cached_property
    def code_of(self) -> dict[Any, int]:
        """The code of each value."""
        return {value: code for code, value in enumerate(self.values)}

    @cached_property
    def objects(self) -> np.ndarray:
        """The values, then the missing value, so that code -1 finds it. Shape (levels + 1,)."""
        return np.fromiter((*self.values, self.missing), dtype=object)

    def column(self, name: str, codes: np.ndarray) -> pl.Series:
        """The Enum column for `codes`, of shape (rows,)."""
        indices = pl.Series(np.asarray(codes, dtype=np.int64)).replace(-1, None)
        return pl.Series(name, self.labels, dtype=self.dtype).gather(indices)

    def extended(self, values: Iterable[Any]) -> "Levels":
        """These levels, followed by any of `values` that are new. No code changes."""
        new = [value for value in dict.fromkeys(values) if value not in self.code_of]
        if not new:
            return self
        return replace(self, values=(*self.values, *new))


# Always both levels, so that a one-hot column that is False in every row can be set to True.
BOOLEANS = Levels((False, True), declared=True)


def codes_of(column: pl.Series) -> np.ndarray:
    """An Enum column's codes, of shape (rows,). A missing value is -1."""
    codes = column.to_physical().cast(pl.Int32).to_numpy()
    # polars' own `fill_null` starts a query, which takes far longer than a short column needs.
    return np.nan_to_num(codes, nan=-1).astype(np.int32, copy=False)


def real_values(column: pl.Series, levels: Levels) -> pl.Series:
    """An Enum column as the text, numbers or booleans that its levels stand for."""
    values = [None if pd.isna(value) is True else value for value in levels.values]
    return pl.Series(column.name, values, strict=False).gather(column.to_physical())


def coded(column: pl.Series) -> tuple[pl.Series, Levels]:
    """Turn any polars column that is not nested into an Enum and its levels."""
    if isinstance(column.dtype, pl.Enum):
        return column, Levels(tuple(column.dtype.categories), declared=True)
    if column.dtype == pl.Boolean:
        return BOOLEANS.column(column.name, codes_of(column)), BOOLEANS
    if column.dtype == pl.Categorical:
        column = column.cast(pl.String)
    values = tuple(column.drop_nulls().unique().sort())
    levels = Levels(values, declared=column.dtype != pl.String)
    code = pl.col("value").rank("dense").cast(pl.Int64).fill_null(0) - 1
    codes = column.to_frame("value").select(code).to_series().to_numpy()
    return levels.column(column.name, codes), levels


def are_numbers(values: Iterable[Any]) -> bool:
    """Whether every level is a number or a boolean."""
    return all(isinstance(value, int | float) for value in values)


def _label(value: Any) -> str:
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return str(value)
