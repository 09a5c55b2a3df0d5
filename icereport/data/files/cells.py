"""Holds one column of a file as text, and reads its numbers as different countries write them."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from icereport.errors import DataError, from_rows

MISSING_WORDS = ("NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NaT", "NULL", "null", "\\N")
_SPREADSHEET_ERRORS = ("#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!")
# "None" is missing among numbers and dates, but as often as not it is a level among words.
_NO_VALUE_WORDS = ("none", *(word.lower() for word in MISSING_WORDS), *_SPREADSHEET_ERRORS)
_SPACES = " \t\r\n\u00a0\u202f\u200b\ufeff"
_CELLS_TO_TELL_DECIMAL = 2_000


_MARKS = {"point": (".", ","), "comma": (",", ".")}  # decimal, thousands
_OTHER_THOUSANDS_MARKS = " \u00a0\u202f'\u2019"


@dataclass(frozen=True, eq=False)
class ColumnText:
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
        cell = from_rows(f"{self.written[first]!r:.60}")
        return DataError(
            f"Column {self.name!r} has {cell} in row {self.row_numbers[first]:,}, {problem}."
        )


def null_where(column: pl.Series, mask: pl.Series) -> pl.Series:
    """The column, with null wherever `mask` is true."""
    if not mask.any():
        return column
    return column.clone().scatter(mask.arg_true(), None)


def null_words(column: pl.Series, words: tuple[str, ...]) -> pl.Series:
    """The column, with null in place of each of `words`."""
    return null_where(column, column.is_in(words))


def read_numbers(
    cells: ColumnText, chosen: str | None, shown: Callable[[], str | None], usual: str | None
) -> pl.Series:
    """A column as numbers, with null where a cell is not one.

    The decimal mark is the one `chosen` by the user, or else the one that the column shows, or
    else the one `shown` by the rest of the file. Failing those, 1,234 is refused as ambiguous,
    and so is 1.234 unless a point is `usual` in this kind of file.
    """
    if cells.with_point_or_comma.is_empty():
        return _parse(cells.values, "point")  # the mark makes no difference
    decimal = chosen or _column_decimal(cells) or shown()
    if decimal:
        return _parse(cells.values, decimal)
    with_point = _parse(cells.values, "point")
    with_comma = _parse(cells.values, "comma")
    is_ambiguous = (with_point != with_comma).fill_null(False)
    if usual == "point":
        is_ambiguous &= cells.values.str.contains(",", literal=True)
    if is_ambiguous.any() and with_point.count() > cells.count / 2:
        raise cells.error(
            is_ambiguous,
            "whose mark may be for decimals or thousands; give --decimal point or comma",
        )
    return with_point


def shown_decimal(columns: Iterable[ColumnText]) -> str | None:
    """The decimal mark that these columns of numbers show beyond doubt, if they agree on one."""
    shown = {_column_decimal(cells) for cells in columns} - {None}
    if len(shown) != 1:
        return None
    return shown.pop()


def _column_decimal(cells: ColumnText) -> str | None:
    """The decimal mark under which more of the column parses, if most of it does."""
    text = cells.with_point_or_comma
    if text.is_empty():
        return None
    with_point = _parse(text, "point").count()
    with_comma = _parse(text, "comma").count()
    if with_point == with_comma or max(with_point, with_comma) <= len(text) / 2:
        return None
    if with_point > with_comma:
        return "point"
    return "comma"


def _parse(text: pl.Series, decimal: str) -> pl.Series:
    """Null where a cell is not a number. Whole numbers stay integers."""
    if decimal == "comma" or text.cast(pl.Float64, strict=False).count() < text.count():
        text = _in_standard_form(text, decimal)
    floats = text.cast(pl.Float64, strict=False)
    integers = text.cast(pl.Int64, strict=False)
    if integers.count() == floats.count() > 0:
        return integers
    return floats


def _with_plain_signs(text: pl.Series) -> pl.Series:
    """Rewrite an accountant's (12) or 12- as -12, and drop the column's one currency sign."""
    text = text.str.normalize("NFKC")  # full-width digits become plain ones
    if text.str.extract(r"(\p{Sc})").drop_nulls().n_unique() == 1:
        text = text.str.replace(r" ?\p{Sc} ?", "")
    text = text.str.replace("\u2212", "-", literal=True)
    return text.str.replace(r"^\(([\d.,' ]+)\)$|^([\d.,' ]+)-$", "-${1}${2}")


def _in_standard_form(text: pl.Series, decimal: str) -> pl.Series:
    """Rewrite 1.200,5 or 1 200.5 as 1200.5. A misplaced thousands mark gives null."""
    decimal_mark, thousands_mark = _MARKS[decimal]
    text = _with_plain_signs(text)
    mark = f"[{thousands_mark}{_OTHER_THOUSANDS_MARKS}]"
    # Inner groups may have two digits, as in India's 12,34,567.
    grouped = rf"^[+-]?[1-9]\d{{0,2}}(?:{mark}\d{{2,3}})*{mark}\d{{3}}(?:[{decimal_mark}]\d*)?$"
    is_grouped = text.str.contains(grouped).fill_null(False)
    text = text.str.replace_all(mark, "").zip_with(is_grouped, text)
    text = null_where(text, text.str.contains(thousands_mark, literal=True))
    return text.str.replace(decimal_mark, ".", literal=True)
