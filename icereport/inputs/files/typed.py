"""Giving a file's columns their types: what the user says, else what the model needs, else what the cells show."""

from dataclasses import dataclass, field, replace
from decimal import Decimal
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import polars as pl

from icereport.errors import listing
from icereport.inputs.files.cells import MISSING_WORDS, Cells, blanked, without
from icereport.inputs.files.dates import read_dates
from icereport.inputs.files.numbers import read_numbers, shown_decimal
from icereport.inputs.files.source import Source
from icereport.inputs.frames import from_polars
from icereport.inputs.names import resolve_name
from icereport.inputs.requirements import NUMBER, Requirement, known_spellings, level_key
from icereport.inputs.table import Table
from icereport.settings.reading import Reading

_TRIED_CELLS = 200


def typed_table(
    pool: pl.DataFrame,
    rows: np.ndarray,
    needs: dict[str, Requirement],
    source: Source,
    reading: Reading,
) -> Table:
    texts = {
        column.name: Cells(column, rows, reading.missing)
        for column in pool
        if column.dtype == pl.String
    }
    declared = {
        resolve_name(name, pool.columns, "column"): kind
        for name, kind in reading.column_type.items()
    }
    typer = _Typer(texts, rows, needs, source, reading)
    columns = [typer.filled(typer.typed(column, declared.get(column.name))) for column in pool]
    table = from_polars(pl.DataFrame(columns), np.arange(pool.height), pool.height)
    table = table.with_layout(
        container="pandas",
        pandas_dtypes=table.layout.pandas_dtypes | typer.pandas_dtypes,
        written_dates=typer.written_dates,
    )
    return replace(table, notes=(*source.notes, *typer.notes()))


@dataclass(eq=False)
class _Typer:
    texts: dict[str, Cells]
    rows: np.ndarray
    needs: dict[str, Requirement]
    source: Source
    reading: Reading
    pandas_dtypes: dict[str, Any] = field(default_factory=dict)
    written_dates: dict[str, pl.DataFrame] = field(default_factory=dict)
    with_missing_words: list[str] = field(default_factory=list)
    trimmed: list[str] = field(default_factory=list)

    def notes(self) -> list[str]:
        said = {
            "Words such as NA were read as missing values in {}.": self.with_missing_words,
            "Spaces around the text were removed in {}.": self.trimmed,
        }
        return [note.format(listing(names)) for note, names in said.items() if names]

    def typed(self, column: pl.Series, declared: str | None) -> pl.Series:
        if column.dtype.is_numeric() and declared == "date":
            self.texts[column.name] = Cells(
                column := column.cast(pl.String), self.rows, self.reading.missing
            )
        if column.dtype != pl.String:
            column = self._without_missing_codes(column)
            return column.cast(pl.String) if declared == "text" else column
        cells, need = self.texts[column.name], self.needs.get(column.name)
        if declared == "text" or (declared is None and need and need.kind == "text"):
            return blanked(column, cells.stripped.is_null())
        if declared == "date" and (dates := self._dates(cells, required=True)) is not None:
            return dates
        if declared == "number" or (need and need.kind == "number"):
            return self._numbers(cells, is_certain=True)
        if self.source.cells == "typed":
            return without(column, self.reading.missing)
        if need and need.levels:
            return self._levels(cells, need.levels)
        if need and need.refuses_missing:
            return cells.stripped
        if self.source.cells == "json" and column.str.contains(r"^\d+$").all():
            return column  # digits in quotation marks are codes
        return self._inferred(cells, is_nominal=need is not None)

    def filled(self, column: pl.Series) -> pl.Series:
        need, level = self.needs.get(column.name), self.reading.missing_level
        if level is None or need is None or not need.refuses_missing or not column.has_nulls():
            return column
        return column.cast(pl.String).fill_null(level)

    def _without_missing_codes(self, column: pl.Series) -> pl.Series:
        """--missing -999 also holds where the file has real numbers."""
        codes = [
            float(key) for key in map(level_key, self.reading.missing) if isinstance(key, Decimal)
        ]
        return (
            blanked(column, column.cast(pl.Float64).is_in(codes))
            if codes and column.dtype.is_numeric()
            else column
        )

    def _inferred(self, cells: Cells, is_nominal: bool) -> pl.Series:
        if not cells.count:
            words = self._words(cells)
            return words if words.count() else words.cast(pl.Float64)
        if (truths := _truths(cells)) is not None:
            return truths
        sample = cells.values.drop_nulls().gather_every(max(1, cells.count // _TRIED_CELLS))
        is_numeric = sample.str.contains(
            r"(?i)^[-+\u2212]?(?:[\d.,'\u2019\s]+(?:e[-+]?\d+)?|inf|infinity)$"
        )
        has_codes = cells.values.str.contains(r"^0\d+$").any()  # 00501 is no number
        if is_numeric.sum() > len(sample) / 2 and not has_codes:
            count = self._parsed(cells).count()
            if count == cells.count or (count > cells.count / 2 and not is_nominal):
                return self._numbers(cells, is_certain=False)
        dates = None if is_nominal else self._dates(cells)
        return self._words(cells) if dates is None else dates

    @cached_property
    def _shown_decimal(self) -> str | None:
        numeric = (
            cells
            for name, cells in self.texts.items()
            if self.needs.get(name, NUMBER).kind == "number"
        )
        return shown_decimal(numeric)

    def _parsed(self, cells: Cells) -> pl.Series:
        return read_numbers(
            cells, self.reading.decimal, self._shown_decimal, self.source.usual_decimal
        )

    def _numbers(self, cells: Cells, is_certain: bool) -> pl.Series:
        if (truths := _truths(cells)) is not None:
            return truths
        numbers = self._parsed(cells)
        if (failed := cells.failures(numbers)).any():
            word = cells.values.filter(failed)[0]
            as_text = (
                ""
                if is_certain
                else f", or --column-type '{cells.name}=text' if the column is not numeric"
            )
            raise cells.error(
                failed,
                f"which is not a number; mend it, or give --missing={word!r:.60} if it means no value{as_text}",
            )
        return self._without_missing_codes(numbers)

    def _dates(self, cells: Cells, required: bool = False) -> pl.Series | None:
        if (dates := read_dates(cells, self.reading, required)) is None:
            return None
        # The unit that pandas would have given the model when it read this file.
        usual = pd.to_datetime(["2000-01-01 00:00:00"])
        zone = dates.offset or getattr(dates.values.dtype, "time_zone", None)
        self.pandas_dtypes[cells.name] = (usual.tz_localize(zone) if zone else usual).dtype
        pairs = pl.DataFrame({"date": dates.values, "text": cells.values}).drop_nulls()
        self.written_dates[cells.name] = pairs.unique("date", keep="first", maintain_order=True)
        return dates.values

    def _words(self, cells: Cells) -> pl.Series:
        words = without(cells.stripped, () if self.source.cells == "json" else MISSING_WORDS)
        if words.count() < cells.stripped.count():
            self.with_missing_words.append(cells.name)
        if (words != cells.written).any():
            self.trimmed.append(cells.name)
        return words

    def _levels(self, cells: Cells, known: tuple[Any, ...]) -> pl.Series:
        """Text that spells a level of the model's is that level, even NA, None or 00501."""
        if not any(isinstance(level, str) for level in known):
            if all(isinstance(level, int | float) for level in known):
                return self._numbers(cells, is_certain=True)
            return self._inferred(cells, is_nominal=False)
        written = cells.written.fill_null("")
        spelt = known_spellings(without(written, cells.missing_words).drop_nulls().unique(), known)
        if (
            not spelt
            and any(map(_is_iso_date, known))
            and (dates := read_dates(cells, self.reading))
        ):
            return dates.values.dt.to_string("iso")
        levels = (
            written.replace({text: str(level) for text, level in spelt.items()})
            if spelt
            else written
        )
        return levels.zip_with(
            written.is_in(pl.Series(list(spelt), dtype=pl.String).implode()), cells.values
        )


def _truths(cells: Cells) -> pl.Series | None:
    if not cells.count or cells.values.drop_nulls()[0].lower() not in ("true", "false"):
        return None
    lower = cells.values.str.to_lowercase()
    return lower == "true" if lower.is_in(["true", "false"]).all() else None


def _is_iso_date(level: Any) -> bool:
    return str(level)[:10].replace("-", "").isdecimal() and str(level)[4:8:3] == "--"
