"""Gives a file's columns their types.

A type that the user declares comes first, then what the model requires, then what the cells show.
"""

from dataclasses import dataclass, field, replace
from decimal import Decimal
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import polars as pl

from icereport.data.files.cells import (
    MISSING_WORDS,
    ColumnText,
    null_where,
    null_words,
    read_numbers,
    shown_decimal,
)
from icereport.data.files.columns import Wanted
from icereport.data.files.dates import read_dates
from icereport.data.files.source import Source
from icereport.data.frames import from_polars
from icereport.data.levels import NUMBER, Requirement, are_numbers, known_spellings, level_key
from icereport.data.names import resolve_name
from icereport.data.table import Table
from icereport.errors import DataError, from_rows, listing
from icereport.settings.reading import Reading

_TRIED_CELLS = 200
_LOOKS_LIKE_A_NUMBER = r"(?i)^[-+\u2212]?(?:[\d.,'\u2019\s]+(?:e[-+]?\d+)?|inf|infinity)$"


def typed_table(
    pool: pl.DataFrame,
    row_numbers: np.ndarray,
    requirements: dict[str, Requirement],
    source: Source,
    wanted: Wanted,
    reading: Reading,
) -> Table:
    """Convert the rows read from a file to a table. `row_numbers` are their rows in the file."""
    texts = {
        column.name: ColumnText(column, row_numbers, reading.missing)
        for column in pool
        if column.dtype == pl.String
    }
    declared_types = {
        resolve_name(name, pool.columns, "column"): declared
        for name, declared in reading.column_type.items()
    }
    converter = _Converter(texts, row_numbers, requirements, source, wanted, reading)
    columns = []
    for column in pool:
        converted = converter.convert(column, declared_types.get(column.name))
        columns.append(converter.fill_missing_level(converted))

    table = from_polars(pl.DataFrame(columns), np.arange(pool.height), pool.height)
    table = table.with_layout(
        container="pandas",
        pandas_dtypes=table.layout.pandas_dtypes | converter.pandas_dtypes,
        written_dates=converter.written_dates,
    )
    return replace(
        table,
        notes=(*source.notes, *converter.notes()),
        written=converter.written,
        doubts=tuple(converter.doubts.values()),
    )


@dataclass(eq=False)
class _Converter:
    """Converts the columns of one file, and records what the layout and the notes must know."""

    texts: dict[str, ColumnText]
    row_numbers: np.ndarray
    requirements: dict[str, Requirement]
    source: Source
    wanted: Wanted
    reading: Reading
    pandas_dtypes: dict[str, Any] = field(default_factory=dict)
    written_dates: dict[str, pl.DataFrame] = field(default_factory=dict)
    written: dict[str, pl.Series] = field(default_factory=dict)
    doubts: dict[str, str] = field(default_factory=dict)

    def convert(self, column: pl.Series, declared: str | None) -> pl.Series:
        """The column in its type. `declared` is the user's --column-type for it."""
        if column.dtype.is_numeric() and declared == "date":
            column = column.cast(pl.String)
            self.texts[column.name] = ColumnText(column, self.row_numbers, self.reading.missing)
        if column.dtype == pl.String:
            return self._convert_text(self.texts[column.name], declared)
        column = self._without_missing_codes(column)
        if declared == "text":
            return column.cast(pl.String)
        return column

    def fill_missing_level(self, column: pl.Series) -> pl.Series:
        """Fill empty cells with --missing-level, unless the model was not fitted that way."""
        level = self.reading.missing_level
        if level is None or not column.has_nulls() or not self._takes_level(column, level):
            return column
        if column.name in self.written:
            written = self.written[column.name]
            self.written[column.name] = null_where(written, column.is_null()).fill_null(level)
        return column.cast(pl.String).fill_null(level)

    def _takes_level(self, column: pl.Series, level: str) -> bool:
        requirement = self.requirements.get(column.name)
        if requirement is not None and requirement.refuses_missing:
            return True
        if requirement is not None and requirement.levels is not None:
            return level in requirement.levels
        is_words = column.dtype in (pl.String, pl.Categorical, pl.Enum)
        return is_words and column.name not in self.wanted.extra

    def notes(self) -> list[str]:
        """Sentences that tell the report's reader what was changed."""
        if not self.doubts or self.wanted.is_prepared:
            return []
        return [
            f"The model was given {listing(self.doubts)} as text, since not every cell is plainly "
            "a number or a date."
        ]

    def _convert_text(self, cells: ColumnText, declared: str | None) -> pl.Series:
        requirement = self.requirements.get(cells.name)
        kind = declared
        if kind is None and requirement is not None:
            kind = requirement.kind
        if kind == "text":
            return null_where(cells.written, cells.stripped.is_null())
        if kind == "date":
            dates = self._dates(cells, required=True)
            assert dates is not None  # a required column gives dates or an error
            return dates
        if kind == "number":
            return self._numbers(cells, is_certain=True)
        if self.source.cells == "typed":
            return null_words(cells.written, self.reading.missing)
        if requirement and requirement.levels:
            return self._levels(cells, requirement.levels)
        self.written[cells.name] = null_words(cells.written, ("", *self.reading.missing))
        if requirement and requirement.refuses_missing:
            return cells.stripped
        if self.source.cells == "json" and cells.written.str.contains(r"^\d+$").all():
            return cells.written  # digits in quotation marks are codes
        try:
            return self._inferred(cells, is_nominal=requirement is not None)
        except DataError as doubt:
            if self.wanted.takes_any_columns or cells.name in self.wanted.extra:
                raise
            # A step of the model's own may well take the text, as it did in the fit.
            self.doubts[cells.name] = str(doubt)
            return self._words(cells)

    def _inferred(self, cells: ColumnText, is_nominal: bool) -> pl.Series:
        """Booleans, numbers, dates or words, whichever the cells show first."""
        if not cells.count:
            words = self._words(cells)
            if words.count():
                return words
            return words.cast(pl.Float64)
        booleans = _booleans(cells)
        if booleans is not None:
            return booleans
        if _looks_numeric(cells):
            parsed = self._parse_numbers(cells).count()
            # A few words among numbers are mistakes to point out, unless the model takes levels.
            if parsed == cells.count or (parsed > cells.count / 2 and not is_nominal):
                return self._numbers(cells, is_certain=False)
        if not is_nominal:
            dates = self._dates(cells)
            if dates is not None:
                return dates
        return self._words(cells)

    def _numbers(self, cells: ColumnText, is_certain: bool) -> pl.Series:
        """Numbers or booleans. `is_certain` if the user or the model says that it is numeric."""
        booleans = _booleans(cells)
        if booleans is not None:
            return booleans
        numbers = self._parse_numbers(cells)
        failed = cells.failures(numbers)
        if failed.sum() > cells.count / 2:
            raise cells.error(
                failed,
                "which is not a number, though a number is needed there; if the column was coded "
                "before the fit, give the function that did so as --prepare",
            )
        if failed.any():
            word = cells.values.filter(failed)[0]
            remedy = "mend it or delete its row"
            if not any(map(str.isdigit, word)):
                flag = from_rows(f"--missing={word!r:.60}", otherwise="--missing=WORD")
                remedy += f", or give {flag} if it means no value"
            if not is_certain:
                remedy += f", or --column-type '{cells.name}=text' if the column is not numeric"
            raise cells.error(failed, f"which is not a number; {remedy}")
        return self._without_missing_codes(numbers)

    def _parse_numbers(self, cells: ColumnText) -> pl.Series:
        return read_numbers(
            cells, self.reading.decimal, lambda: self._file_decimal, self.source.usual_decimal
        )

    @cached_property
    def _file_decimal(self) -> str | None:
        return shown_decimal(
            cells
            for name, cells in self.texts.items()
            if self.requirements.get(name, NUMBER).kind == "number"
        )

    def _without_missing_codes(self, column: pl.Series) -> pl.Series:
        """Apply --missing=-999 by value, so that it also finds -999.0 and Parquet's numbers."""
        keys = map(level_key, self.reading.missing)
        codes = [float(key) for key in keys if isinstance(key, Decimal)]
        if not codes or not column.dtype.is_numeric():
            return column
        return null_where(column, column.cast(pl.Float64).is_in(codes))

    def _dates(self, cells: ColumnText, required: bool = False) -> pl.Series | None:
        dates = read_dates(cells, self.reading, required)
        if dates is None:
            return None
        # The model gets the time unit that this version of pandas gives to parsed text.
        example = pd.to_datetime(["2000-01-01 00:00:00"])
        zone = dates.offset or getattr(dates.values.dtype, "time_zone", None)
        self.pandas_dtypes[cells.name] = example.tz_localize(zone).dtype
        pairs = pl.DataFrame({"date": dates.values, "text": cells.values}).drop_nulls()
        self.written_dates[cells.name] = pairs.unique("date", keep="first", maintain_order=True)
        return dates.values

    def _words(self, cells: ColumnText) -> pl.Series:
        if self.source.cells == "json":  # JSON has null for a missing value
            return cells.stripped
        return null_words(cells.stripped, MISSING_WORDS)

    def _levels(self, cells: ColumnText, known: tuple[Any, ...]) -> pl.Series:
        """Text that spells one of the model's `known` levels is that level, even NA or 00501."""
        if are_numbers(known):
            return self._numbers(cells, is_certain=True)
        if not any(isinstance(level, str) for level in known):
            return self._inferred(cells, is_nominal=False)

        written = cells.written.fill_null("")
        distinct = null_words(written, cells.missing_words).drop_nulls().unique()
        level_of = known_spellings(distinct, known)
        if not level_of and any(map(_is_iso_date, known)):
            # The model's levels are dates as text, which the file spells in another way.
            dates = read_dates(cells, self.reading)
            if dates is not None:
                return dates.values.dt.to_string("iso")
        if not level_of:
            return cells.values
        levels = written.replace({text: str(level) for text, level in level_of.items()})
        is_known = written.is_in(pl.Series(list(level_of), dtype=pl.String).implode())
        return levels.zip_with(is_known, cells.values)


def _booleans(cells: ColumnText) -> pl.Series | None:
    """None unless every value is true or false, in any case."""
    # The first value rules out most columns at no cost.
    if not cells.count or cells.values.drop_nulls()[0].lower() not in ("true", "false"):
        return None
    lower = cells.values.str.to_lowercase()
    if not lower.is_in(["true", "false"]).all():
        return None
    return lower == "true"


def _looks_numeric(cells: ColumnText) -> bool:
    """A quick test on a sample of the cells, which spares parsing a column of words."""
    sample = cells.values.drop_nulls().gather_every(max(1, cells.count // _TRIED_CELLS))
    if sample.str.contains(_LOOKS_LIKE_A_NUMBER).sum() <= len(sample) / 2:
        return False
    return not cells.values.str.contains(r"^0\d+$").any()  # 00501 is a code, not a number


def _is_iso_date(level: Any) -> bool:
    day = str(level)[:10]
    return day[4:5] == "-" and day[7:8] == "-" and day.replace("-", "").isdecimal()
