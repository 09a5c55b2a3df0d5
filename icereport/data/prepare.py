"""Applies `prepare` to a batch of rows, so that each row comes out as it does in the whole table.

What such a function does often depends on its batch. `get_dummies` makes a column for each level
that it sees, and a sweep gives it batches with one level. So every batch is led by *example rows*:
real rows that between them hold every level, a null and both ends of each column. They are cut off
again before the model gets the batch.
"""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
import polars as pl
from scipy import sparse

from icereport.data.pandas_edge import in_row_order
from icereport.errors import ModelError, listing, one_line
from icereport.process import silence_warnings


@dataclass(frozen=True, eq=False)
class Preparation:
    """The user's function, and what must be done before and after it."""

    function: Callable[[Any], Any]
    example_rows: pl.DataFrame
    # For a column that the function fills with a statistic of its batch: that of the whole table.
    fills: dict[str, pl.Series] = field(default_factory=dict)
    # The label that the model takes for each of the function's columns, in the model's order.
    labels: dict[Hashable, Hashable] | None = None
    # Those of them that are dummies for levels that no row has.
    absent_dummies: frozenset[Hashable] = frozenset()
    # Puts the result in another container, if the model does not take the function's own.
    convert: Callable[[Any], Any] | None = None

    def apply(self, frame: pl.DataFrame, build: Callable[[pl.DataFrame], Any]) -> Any:
        """What the model takes for these rows. `build` puts rows in the user's container."""
        examples = [_cast_like(self.example_rows[column.name], column) for column in frame]
        batch = pl.concat([pl.DataFrame(examples), frame], rechunk=True)
        prepared = call(self.function, build(filled(batch, self.fills)), batch.height)
        prepared = take_rows(prepared, slice(self.example_rows.height, None))
        if self.labels is not None:
            prepared = self._models_columns(prepared, self.labels)
        if self.convert is not None:
            return self.convert(prepared)
        return prepared

    def _models_columns(self, prepared: Any, labels: dict[Hashable, Hashable]) -> Any:
        made = set(prepared.columns)
        lacking = [label for label in labels if label not in made]
        unexpected = [label for label in lacking if label not in self.absent_dummies]
        if unexpected:
            raise ModelError(
                f"`prepare` did not make {listing(unexpected)} for some changed rows; "
                "have it return the same columns for any rows."
            )
        if isinstance(prepared, pl.DataFrame):
            columns = {name: pl.zeros(prepared.height, pl.UInt8, eager=True) for name in lacking}
            columns |= prepared.to_dict().items()
            return pl.DataFrame({str(new): columns[old] for old, new in labels.items()})
        chosen = prepared.reindex(columns=list(labels), fill_value=0)
        return chosen.set_axis(list(labels.values()), axis=1)


def call(function: Callable[[Any], Any], rows: Any, height: int) -> Any:
    """The function's result as a frame or a matrix, with a row for each of `rows`, in order."""
    try:
        with silence_warnings:
            prepared = function(rows)
            if isinstance(prepared, pl.LazyFrame) or hasattr(prepared, "column_names"):
                prepared = _collected(prepared)
    except Exception as error:
        raise ModelError(
            f"`prepare` failed ({one_line(error)}); it gets rows of the table as it was read."
        ) from error
    is_matrix = sparse.issparse(prepared) or (np.ndarray is type(prepared) and prepared.ndim == 2)
    if not is_matrix and not isinstance(prepared, pd.DataFrame | pl.DataFrame):
        raise ModelError(
            f"`prepare` returned a {type(prepared).__name__}; "
            "it must return the frame or the matrix that the model takes."
        )
    if prepared.shape[0] != height:
        raise ModelError(
            f"`prepare` returned {prepared.shape[0]:,} rows for {height:,}; it must keep every "
            "row, so leave rows out of the table beforehand."
        )
    if sparse.issparse(prepared):
        return prepared.tocsr()
    return in_row_order(prepared, rows)


def filled(frame: pl.DataFrame, fills: dict[str, pl.Series]) -> pl.DataFrame:
    """The frame with the nulls of some columns filled. Each fill is a Series of one value."""
    columns = []
    for name, fill in fills.items():
        column = frame.get_column(name)
        if fill.dtype.is_float():
            column = column.cast(fill.dtype)
        columns.append(column.fill_null(fill[0]))
    return frame.with_columns(columns)


def take_rows(prepared: Any, rows: slice | np.ndarray) -> Any:
    """Some rows of a frame or a matrix, by position."""
    if isinstance(prepared, pd.DataFrame):
        return prepared.iloc[rows].reset_index(drop=True)
    return prepared[rows]


def _collected(table: Any) -> pl.DataFrame:
    if isinstance(table, pl.LazyFrame):
        return table.collect()
    return pl.DataFrame(table)


def _cast_like(examples: pl.Series, column: pl.Series) -> pl.Series:
    """A grid may have turned integers into floats, and new rows may have added levels."""
    if examples.dtype == column.dtype:
        return examples
    if column.dtype == pl.Enum:
        examples = examples.cast(pl.String)
    return examples.cast(column.dtype)
