"""The user's data, as the rest of icereport sees it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import polars as pl

from icereport.inputs.layout import Layout
from icereport.inputs.levels import Levels, coded, codes_of
from icereport.inputs.names import resolve_name

__all__ = ["Table", "resolve_name"]


@dataclass(frozen=True, eq=False)
class Table:
    """
    The pool: every row of X, or a seeded sample of a long table, in X's order.
    Columns are numbers, dates or durations, or Enums described in `layout.levels`.
    """

    frame: pl.DataFrame
    layout: Layout
    positions: np.ndarray  # of the pool's rows in X
    total_rows: int
    named: bool = True  # False for an array, whose columns can only be matched by position
    target: np.ndarray | None = None  # (rows,) or (rows, outputs)
    target_names: tuple[str, ...] = ()
    weights: np.ndarray | None = None
    notes: tuple[str, ...] = ()  # things a reader of the report should know
    given_names: tuple[
        str, ...
    ] = ()  # of every column in X or the file, read or not; never to be published
    needs_pandas: bool = False  # the model reads the codes of pandas categories
    unread: frozenset[str] = (
        frozenset()
    )  # columns that the model wants but never reads; they hold a constant
    unseen: tuple[str, ...] = ()  # those of the notes that tell of levels the model does not know

    def column_name(self, wanted: Any, what: str = "column") -> str:
        return resolve_name(wanted, self.frame.columns, what)

    def select(self, names: Sequence[str]) -> "Table":
        return replace(self, frame=pl.DataFrame([self.frame.get_column(name) for name in names]))

    def with_layout(self, **changes: Any) -> "Table":
        return replace(self, layout=replace(self.layout, **changes))

    def with_note(self, note: str) -> "Table":
        return replace(self, notes=(*self.notes, note))

    def with_column(self, column: pl.Series, levels: Levels) -> "Table":
        changed = self.with_layout(levels={**self.layout.levels, column.name: levels})
        return replace(changed, frame=self.frame.with_columns(column))

    def as_nominal(self, name: str) -> "Table":
        """Treat a column's values as levels. The model still gets them in their own dtype."""
        if name in self.layout.levels:
            return self
        column = self.frame.get_column(name)
        column = column.fill_nan(None) if column.dtype.is_float() else column
        typed = self.with_layout(polars_dtypes={name: column.dtype, **self.layout.polars_dtypes})
        return typed.with_column(*coded(column))

    def with_levels(self, name: str, values: Iterable[Any]) -> "Table":
        """Let a nominal column take values that none of its rows has."""
        levels = self.layout.levels[name].extended(values)
        table = self.with_column(levels.column(name, codes_of(self.frame.get_column(name))), levels)
        return table if self.needs_pandas else table.with_all_categories(name)

    def with_all_categories(self, name: str) -> "Table":
        """A pandas category would turn a level that it lacks into a missing value."""
        dtype = self.layout.pandas_dtypes.get(name)
        if not isinstance(dtype, pd.CategoricalDtype):
            return self
        added = [
            value for value in self.layout.levels[name].values if value not in dtype.categories
        ]
        if not added:
            return self
        return self.with_pandas_dtype(
            name, pd.CategoricalDtype([*dtype.categories, *added], dtype.ordered)
        )

    def with_pandas_dtype(self, name: str, dtype: Any) -> "Table":
        return self.with_layout(pandas_dtypes={**self.layout.pandas_dtypes, name: dtype})

    def sample(self, count: int | None, seed: int, shuffled: bool = False) -> np.ndarray:
        """Indices of a seeded sample of the pool, rising unless `shuffled`. Rows of zero weight are drawn last."""
        order = np.random.default_rng([seed, 1]).permutation(self.frame.height)
        if self.weights is not None:
            order = order[np.argsort(self.weights[order] == 0, kind="stable")]
        return order[:count] if shuffled else np.sort(order[:count])
