"""Reads a spreadsheet as columns of text, since people mix numbers and words in one column."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import polars as pl

from icereport.data.files.header import HEAD_ROWS, Header, find_header
from icereport.data.files.source import ROW, Source, empty_rows_notes, lazy_reader, numbered
from icereport.errors import DataError, listing, one_line, require, unknown_name
from icereport.settings.reading import Reading


def open_workbook(file: Path, expected: Sequence[str], reading: Reading) -> Source:
    """Open the sheet that the user named, or else the one with the most `expected` names."""
    fastexcel = require("fastexcel", "Reading a workbook", DataError)
    try:
        book = fastexcel.read_excel(file)
        sheet, header = _find_sheet(book, expected, reading)
        cells = _with_every_digit(_load(book, sheet, "string"), _load(book, sheet, "float"))
    except fastexcel.FastExcelError as error:
        raise DataError(
            f"{file} could not be read as a workbook ({one_line(error)}); save it again."
        ) from None
    body = cells[header.rows_above_data :]
    rows = numbered(body.lazy(), header.rows_above_data + 1)
    is_empty = pl.all_horizontal(pl.exclude(ROW).str.strip_chars().fill_null("") == "")
    filled = rows.filter(~is_empty).collect()
    last_row = [cell for row in filled.tail(1).rows() for cell in row if isinstance(cell, str)]
    return Source(
        lazy_reader(filled.lazy()),
        header.names,
        cells="text",
        named=header.named,
        notes=header.notes + empty_rows_notes(body.height - filled.height),
        last_row=last_row,
    )


def _find_sheet(book: Any, expected: Sequence[str], reading: Reading) -> tuple[str, Header]:
    sheets = book.sheet_names
    if reading.sheet is not None:
        if reading.sheet not in sheets:
            raise unknown_name("sheet", reading.sheet, sheets)
        sheets = [reading.sheet]
    headers = {}
    for sheet in sheets:
        head = _load(book, sheet, "string").head(HEAD_ROWS)
        if head.width:
            headers[sheet] = find_header(head.fill_null("").rows(), expected, reading.header_row)
    if not headers:
        raise DataError(
            "The sheet is empty; give it some rows to explain, or name another with --sheet."
        )
    most_matches = max(header.matches for header in headers.values())
    best = [sheet for sheet, header in headers.items() if header.matches == most_matches]
    if len(best) > 1:
        raise DataError(
            f"The table could be on any of the sheets {listing(best)}; choose one with --sheet."
        )
    return best[0], headers[best[0]]


def _load(book: Any, sheet: str, dtype: str) -> pl.DataFrame:
    # Not polars.read_excel, which retypes columns and would shift the rows' numbers.
    loaded = book.load_sheet(sheet, header_row=None, skip_rows=0, dtypes=dtype)
    if not loaded.width or not loaded.height:
        return pl.DataFrame()
    return pl.DataFrame(loaded)


def _with_every_digit(texts: pl.DataFrame, numbers: pl.DataFrame) -> pl.DataFrame:
    """A number read as text is cut to nine decimals, so its other digits are put back."""
    columns = []
    for text, number in zip(texts, numbers, strict=True):
        was_cut = (text.cast(pl.Float64, strict=False) != number).fill_null(False)
        columns.append(number.cast(pl.String).zip_with(was_cut, text))
    return pl.DataFrame(columns)
