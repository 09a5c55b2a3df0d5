"""Nominal columns. polars holds each as an Enum of labels; `Levels` remembers the real values."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl


@dataclass(frozen=True, eq=False)
class Levels:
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
            return [str(index) for index in range(len(self.values))]
        labels = [_label(value) for value in self.values]
        counts = Counter(labels)
        return [
            label if counts[label] == 1 else f"{label} ({index + 1})"
            for index, label in enumerate(labels)
        ]

    @cached_property
    def dtype(self) -> pl.Enum:
        return pl.Enum(self.labels)

    @cached_property
    def code_of(self) -> dict[Any, int]:
        return {value: code for code, value in enumerate(self.values)}

    @cached_property
    def objects(self) -> np.ndarray:
        """The values, then the missing value, so that code -1 finds it."""
        return np.fromiter((*self.values, self.missing), dtype=object)

    def column(self, name: str, codes: np.ndarray) -> pl.Series:
        """The Enum column for `codes`, in which -1 is a missing value."""
        places = pl.Series(np.asarray(codes, dtype=np.int64)).replace(-1, None)
        return pl.Series(name, self.labels, dtype=self.dtype).gather(places)

    def extended(self, values: Iterable[Any]) -> "Levels":
        new = [value for value in dict.fromkeys(values) if value not in self.code_of]
        return replace(self, values=(*self.values, *new)) if new else self


BOOLEANS = Levels(
    (False, True), declared=True
)  # both, so that a one-hot column of False alone can be set


def codes_of(column: pl.Series) -> np.ndarray:
    """An Enum column's codes, with -1 for a missing value."""
    return column.to_physical().cast(pl.Int32).fill_null(-1).to_numpy()


def coded(column: pl.Series) -> tuple[pl.Series, Levels]:
    """Turn any flat polars column into an Enum."""
    if isinstance(column.dtype, pl.Enum):
        return column, Levels(tuple(column.dtype.categories), declared=True)
    if column.dtype == pl.Categorical:
        column = column.cast(pl.String)
    if column.dtype == pl.Boolean:
        return BOOLEANS.column(column.name, codes_of(column)), BOOLEANS
    levels = Levels(tuple(column.drop_nulls().unique().sort()), declared=column.dtype != pl.String)
    ranks = column.to_frame("value").select(
        pl.col("value").rank("dense").cast(pl.Int64).fill_null(0)
    )
    return levels.column(column.name, ranks.to_series().to_numpy() - 1), levels


def _label(value: Any) -> str:
    is_whole_float = isinstance(value, float) and value.is_integer()
    return str(int(value)) if is_whole_float else str(value)
