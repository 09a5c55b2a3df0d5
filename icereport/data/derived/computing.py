"""Computes derived columns for any batch of rows."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from icereport.data.levels import Levels, coded, codes_of, known_spellings, real_values
from icereport.errors import ModelError, one_line


@dataclass(frozen=True, eq=False)
class DerivedColumn:
    """One column, and how it follows from others."""

    name: str
    expression: pl.Expr
    sources: dict[str, str]  # the table's column for each name in the expression
    numeric_sources: frozenset[str] = frozenset()  # a model may want these spelt as text
    dtype: Any = None  # the one that the table has for it

    def values(self, frame: pl.DataFrame, levels: Mapping[str, Levels]) -> pl.Series:
        """The expression's own result for these rows. Raises what polars raises."""
        values = self.inputs(frame, levels).with_columns(self.expression.alias(self.name))
        column = values.get_column(self.name)
        if column.dtype.is_decimal():
            column = column.cast(pl.Float64)
        if column.dtype.is_float():
            return column.fill_nan(None)
        return column

    def inputs(self, frame: pl.DataFrame, levels: Mapping[str, Levels]) -> pl.DataFrame:
        """The columns that the expression reads, under its own names for them."""
        columns = [
            self._input(frame.get_column(source), levels.get(source)).alias(name)
            for name, source in self.sources.items()
        ]
        return pl.DataFrame(columns)

    def _input(self, column: pl.Series, levels: Levels | None) -> pl.Series:
        if levels is not None:
            column = real_values(column, levels)
        if column.dtype == pl.String and column.name in self.numeric_sources:
            return column.cast(pl.Float64)
        if not column.dtype.is_integer():
            return column
        return column.cast(pl.Int64)  # narrow integers would wrap around


@dataclass(frozen=True, eq=False)
class Derivation:
    """Turns rows of the features into rows of the model's columns."""

    columns: tuple[DerivedColumn, ...]  # each comes after those that it follows from
    model_columns: tuple[str, ...]

    @cached_property
    def sources(self) -> frozenset[str]:
        """The columns that some derived column follows from."""
        return frozenset(name for column in self.columns for name in column.sources.values())

    def apply(
        self, frame: pl.DataFrame, levels: Mapping[str, Levels]
    ) -> tuple[pl.DataFrame, dict[str, Levels]]:
        """The model's columns, and the levels, to which a derived column may have added some."""
        levels = dict(levels)
        for derived in self.columns:
            try:
                values = derived.values(frame, levels)
                if derived.name in levels:
                    values, levels[derived.name] = _as_levels(values, levels[derived.name])
                else:
                    values = _in_dtype(values, derived.dtype)
            except pl.exceptions.PolarsError as error:
                raise ModelError(
                    f"The derived column {derived.name!r} could not be computed for some changed "
                    f"rows ({one_line(error)}); mend its expression."
                ) from error
            frame = frame.with_columns(values)
        return pl.DataFrame([frame.get_column(name) for name in self.model_columns]), levels


def _as_levels(values: pl.Series, levels: Levels) -> tuple[pl.Series, Levels]:
    """Changed rows can give a level that no real row has. It goes after the others."""
    column, found = coded(values)
    spellings = known_spellings(found.values, levels.values)
    spelt = [spellings.get(value, value) for value in found.values]
    levels = levels.extended(spelt)
    # The last entry keeps a missing value's code, which is -1.
    new_code_of = np.array([levels.code_of[value] for value in spelt] + [-1])
    return levels.column(values.name, new_code_of[codes_of(column)]), levels


def _in_dtype(values: pl.Series, dtype: Any) -> pl.Series:
    """The values in the table's dtype, unless that is for integers and cannot hold them."""
    if not dtype.is_integer():
        return values.cast(dtype)
    floats = values.cast(pl.Float64)
    integers = values.cast(dtype, strict=False)
    if integers.cast(pl.Float64).equals(floats):
        return integers
    return floats
