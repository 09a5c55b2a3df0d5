"""Defines `Table`, the user's data as the rest of icereport sees it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, fields, replace
from typing import Any

import numpy as np
import polars as pl

from icereport.data.layout import Layout
from icereport.data.levels import Levels, coded, codes_of
from icereport.data.names import resolve_name
from icereport.results.evidence import Dependence


@dataclass(frozen=True, eq=False)
class Grouping:
    """One way in which the rows were found to depend on each other."""

    found: Dependence
    codes: np.ndarray  # (rows) from 0. Rows with one code are not independent.
    places: np.ndarray | None = None  # (rows) rising along the order, if the groups are its blocks


@dataclass(frozen=True, eq=False)
class Table:
    """Every row of X, or a seeded sample of a long table, in X's order. These rows are the pool.

    Columns are numbers, dates or durations, or Enums that are described in `layout.levels`.
    """

    frame: pl.DataFrame
    layout: Layout
    # Where the pool's rows are in X, of shape (rows,).
    positions: np.ndarray
    total_rows: int
    # False for an array, whose columns can only be matched by position.
    named: bool = True
    # Of shape (rows,) or (rows, outputs).
    target: np.ndarray | None = None
    target_names: tuple[str, ...] = ()
    weights: np.ndarray | None = None
    # Things that a reader of the report should know.
    notes: tuple[str, ...] = ()
    # The name of every column in X or the file, read or not. They must never be published.
    given_names: tuple[str, ...] = ()
    # The model reads the codes of pandas categories.
    needs_pandas: bool = False
    # Columns that the model wants but never reads. They hold a constant.
    unread: frozenset[str] = frozenset()
    # Those of the notes that tell of levels that the model was not fitted on.
    unseen: tuple[str, ...] = ()
    # Each of the next four has shape (rows,), or is None if it was not given.
    # Integer codes from 0. Rows with one code are not independent of each other.
    groups: np.ndarray | None = None
    # Above zero. The target is a total over it, and the model gives a rate.
    exposure: np.ndarray | None = None
    # It is added to the model's margin.
    offset: np.ndarray | None = None
    # Text that names each row, and no other. None too if row values are not to be kept.
    ids: np.ndarray | None = None
    # Columns to split results by, which the model need not read. They are typed as in `frame`.
    segments: dict[str, pl.Series] = field(default_factory=dict)
    # The text in the file of each column whose type was inferred, since no model stated it.
    written: dict[str, pl.Series] = field(default_factory=dict)
    # Why some of a file's columns were left as text. They are told if the model then fails.
    doubts: tuple[str, ...] = ()
    # Some columns that the model does not read. They may show which rows belong together.
    spare: tuple[pl.Series, ...] = ()
    # What was found, if no groups were given. `groups` is the first; a second crosses it.
    groupings: tuple[Grouping, ...] = ()
    # A long table's rare levels and extremes that its sample missed. As read, they are among the
    # rows, at these positions in X. They would bias every statistic, so they are then set apart.
    unusual_positions: np.ndarray | None = None
    unusual: "Table | None" = None

    def column_name(self, wanted: Any, what: str = "column") -> str:
        """The column that the user means by a name or a position."""
        return resolve_name(wanted, self.frame.columns, what)

    def select(self, names: Sequence[str]) -> "Table":
        """A copy with only these columns, in this order."""
        return replace(self, frame=pl.DataFrame([self.frame.get_column(name) for name in names]))

    def with_layout(self, **changes: Any) -> "Table":
        """A copy with these fields of its layout changed."""
        return replace(self, layout=replace(self.layout, **changes))

    def with_note(self, note: str) -> "Table":
        """A copy with one more note."""
        return replace(self, notes=(*self.notes, note))

    def with_column(self, column: pl.Series, levels: Levels) -> "Table":
        """A copy with a nominal column and its levels put in."""
        changed = self.with_layout(levels={**self.layout.levels, column.name: levels})
        return replace(changed, frame=self.frame.with_columns(column))

    def with_column_of(self, other: "Table", name: str) -> "Table":
        """A copy with one column as `other` holds it. A new column goes at the end."""
        frame = self.frame.with_columns(other.frame.get_column(name))
        return replace(self, frame=frame, layout=self.layout.with_column_of(other.layout, name))

    def with_constant(self, names: Sequence[str]) -> "Table":
        """A copy in which these columns are `unread`, with one of their values in every row."""
        columns = []
        for column in map(self.frame.get_column, names):
            columns.append(column.new_from_index(column.is_not_null().arg_max() or 0, len(column)))
        frame = self.frame.with_columns(columns)
        spare = (*self.spare, *map(self.frame.get_column, names))
        return replace(self, frame=frame, unread=self.unread.union(names), spare=spare)

    def with_pandas_dtype(self, name: str, dtype: Any) -> "Table":
        """A copy that gives a column this dtype when the model takes pandas."""
        return self.with_layout(pandas_dtypes={**self.layout.pandas_dtypes, name: dtype})

    def as_nominal(self, name: str) -> "Table":
        """Treat a column's values as levels. The model still gets them in their own dtype."""
        if name in self.layout.levels:
            return self
        column = self.frame.get_column(name)
        if column.dtype.is_float():
            column = column.fill_nan(None)
        table = self.with_layout(polars_dtypes={name: column.dtype, **self.layout.polars_dtypes})
        return table.with_column(*coded(column))

    def with_levels(self, name: str, values: Iterable[Any]) -> "Table":
        """Let a nominal column take values that none of its rows has."""
        levels = self.layout.levels[name].extended(values)
        codes = codes_of(self.frame.get_column(name))
        table = self.with_column(levels.column(name, codes), levels)
        if self.needs_pandas:
            return table  # the categories must stay those that the model was fitted on
        return table.with_all_categories(name)

    def with_all_categories(self, name: str) -> "Table":
        """Add every level to a pandas category, which would make one that it lacks missing."""
        return replace(self, layout=self.layout.with_all_categories(name))

    def with_unusual_rows_apart(self) -> "Table":
        """The uniform sample alone, with the other rows in `unusual`."""
        if self.unusual_positions is None or not len(self.unusual_positions):
            return self
        is_unusual = np.isin(self.positions, self.unusual_positions)
        whole = replace(self, unusual_positions=None)
        return replace(whole._at(~is_unusual), unusual=whole._at(is_unusual))

    def at_hand(self) -> "Table":
        """What rules are judged on: the pool, then the unusual rows. It has no target."""
        more = self.unusual
        if more is None:
            return self

        def joined(own: np.ndarray | None, others: np.ndarray | None) -> Any:
            return None if own is None or others is None else np.concatenate([own, others])

        # A grid may have added levels since.
        rows = more.frame.cast({pl.Enum: pl.String}).cast(self.frame.schema)
        return Table(
            frame=pl.concat([self.frame, rows], rechunk=True),
            layout=self.layout,
            positions=joined(self.positions, more.positions),
            total_rows=self.total_rows,
            named=self.named,
            unread=self.unread,
            weights=joined(self.weights, more.weights),
            ids=joined(self.ids, more.ids),
        )

    def _at(self, is_kept: np.ndarray) -> "Table":
        """Only some rows, in every field that has a value for each."""

        def kept(value: Any) -> Any:
            if isinstance(value, pl.DataFrame | pl.Series):
                return value.filter(is_kept)
            if isinstance(value, np.ndarray):
                return value[is_kept]
            if isinstance(value, dict):
                return {name: kept(one) for name, one in value.items()}
            return tuple(map(kept, value)) if isinstance(value, tuple) else value

        return replace(self, **{one.name: kept(getattr(self, one.name)) for one in fields(self)})

    def sample(self, count: int | None, seed: int, shuffled: bool = False) -> np.ndarray:
        """Indices of a seeded sample of the pool, rising unless `shuffled`.

        Rows of zero weight are drawn last. A `count` of None takes every row.
        """
        order = np.random.default_rng([seed, 1]).permutation(self.frame.height)
        if self.weights is not None:
            order = order[np.argsort(self.weights[order] == 0, kind="stable")]
        if shuffled:
            return order[:count]
        return np.sort(order[:count])
