"""Holds one column of a file as text, and points at one of its cells in a message."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from icereport.errors import DataError

MISSING_WORDS = ("NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NaT", "NULL", "null", "\\N")
_SPREADSHEET_ERRORS = ("#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!")
# "None" is missing among numbers and dates, but as often as not it is a level among words.
_NO_VALUE_WORDS = ("none", *(word.lower() for word in MISSING_WORDS), *_SPREADSHEET_ERRORS)
_SPACES = " \t\r\n\u00a0\u202f\u200b\ufeff"
_CELLS_TO_TELL_DECIMAL = 2_000


@dataclass(frozen=True, eq=False)
class Cells:
    """A column's text as it was written, and cleaned in the ways that its readers need."""

    written: pl.Series
    row_numbers: np.ndarray  # each cell's row in the file
    missing_words: tuple[str, ...]  # the user's own, from --missing

    @property
    def name(self) -> str:
        """The column's name."""
        return self.written.name

    @cached_property
    def stripped(self) -> pl.Series:
        """Without outer spaces. Null if empty, or a word that the user said is missing."""
        return null_words(self.written.str.strip_chars(_SPACES), ("", *self.missing_words))

    @cached_property
    def values(self) -> pl.Series:
        """As `stripped`, and also null for words such as NA: the text of numbers or dates."""
        has_no_value = self.stripped.str.to_lowercase().is_in(_NO_VALUE_WORDS)
        return null_where(self.stripped, has_no_value)

    @cached_property
    def with_point_or_comma(self) -> pl.Series:
        """Enough of the values that have a point or a comma to tell which is the decimal mark."""
        return self.values.filter(self.values.str.contains("[.,]")).head(_CELLS_TO_TELL_DECIMAL)

    @property
    def count(self) -> int:
        """How many cells have a value."""
        return self.values.count()

    def failures(self, parsed: pl.Series) -> pl.Series:
        """A mask of the cells that have a value which `parsed` lacks."""
        return parsed.is_null() & self.values.is_not_null()

    def error(self, mask: pl.Series, problem: str) -> DataError:
        """An error about the first cell in `mask`."""
        first = mask.arg_true()[0]
        return DataError(
            f"Column {self.name!r} has {self.written[first]!r:.60} "
            f"in row {self.row_numbers[first]:,}, {problem}."
        )


def null_where(column: pl.Series, mask: pl.Series) -> pl.Series:
    """The column, with null wherever `mask` is true."""
    if not mask.any():
        return column
    return column.clone().scatter(mask.arg_true(), None)


def null_words(column: pl.Series, words: tuple[str, ...]) -> pl.Series:
    """The column, with null in place of each of `words`."""
    return null_where(column, column.is_in(words))
