"""One column of text, with what is needed to point at a cell in a message."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from icereport.errors import DataError

MISSING_WORDS = ("NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NaT", "NULL", "null", "\\N")
# Missing among numbers and dates, but as often as not a level among words.
_NO_VALUE_WORDS = ("none", *(word.lower() for word in MISSING_WORDS))
_SPACES = " \t\r\n\u00a0\u202f\u200b\ufeff"


@dataclass(frozen=True, eq=False)
class Cells:
    written: pl.Series
    rows: np.ndarray  # each cell's row in the file
    missing_words: tuple[str, ...]  # the user's own

    @property
    def name(self) -> str:
        return self.written.name

    @cached_property
    def stripped(self) -> pl.Series:
        """Null where the cell is empty, or holds a word that the user said is missing."""
        return without(self.written.str.strip_chars(_SPACES), ("", *self.missing_words))

    @cached_property
    def values(self) -> pl.Series:
        """Null wherever a column of numbers or dates would have no value."""
        return blanked(self.stripped, self.stripped.str.to_lowercase().is_in(_NO_VALUE_WORDS))

    @cached_property
    def marked(self) -> pl.Series:
        """Enough of the cells that have a point or a comma to tell which is the decimal mark."""
        return self.values.filter(self.values.str.contains("[.,]")).head(2_000)

    @property
    def count(self) -> int:
        return self.values.count()

    def failures(self, parsed: pl.Series) -> pl.Series:
        return parsed.is_null() & self.values.is_not_null()

    def error(self, where: pl.Series, problem: str) -> DataError:
        """About the first cell that `where` marks."""
        at = where.arg_true()[0]
        return DataError(
            f"Column {self.name!r} has {self.written[at]!r:.60} in row {self.rows[at]:,}, {problem}."
        )


def blanked(column: pl.Series, where: pl.Series) -> pl.Series:
    return column.clone().scatter(where.arg_true(), None) if where.any() else column


def without(column: pl.Series, words: tuple[str, ...]) -> pl.Series:
    return blanked(column, column.is_in(words))
