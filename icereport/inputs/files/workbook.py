"""Spreadsheets, as columns of text. People mix numbers and words in a column, so no type is taken on trust."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import polars as pl

from icereport.errors import DataError, listing, one_line, unknown_name
from icereport.inputs.files.header import HEAD_ROWS, Header, find_header
from icereport.inputs.files.source import Source, numbered, without_empty_rows
from icereport.inputs.optional import require
from icereport.settings.reading import Reading


def open_workbook(file: Path, expected: Sequence[str], reading: Reading) -> Source:
    fastexcel = require("fastexcel", "Reading a workbook", DataError)
    try:
        book = fastexcel.read_excel(file)
        sheet, header = _sheet(book, expected, reading)
        cells = _exact(_cells(book, sheet, "string"), _cells(book, sheet, "float"))
    except fastexcel.FastExcelError as error:
        raise DataError(
            f"{file} could not be read as a workbook ({one_line(error)}); save it again."
        ) from None
    rows, notes = without_empty_rows(
        numbered(cells[header.rows_above_data :].lazy(), header.rows_above_data + 1)
    )
    return Source(rows, header.names, "text", header.named, notes=(*header.notes, *notes))


def _sheet(book: Any, expected: Sequence[str], reading: Reading) -> tuple[str, Header]:
    if reading.sheet is not None and reading.sheet not in book.sheet_names:
        raise unknown_name("sheet", reading.sheet, book.sheet_names)
    headers = {}
    for name in book.sheet_names if reading.sheet is None else [reading.sheet]:
        if (head := _cells(book, name, "string").head(HEAD_ROWS)).width:
            headers[name] = find_header(head.fill_null("").rows(), expected, reading.header_row)
    if not headers:
        raise DataError(
            "The sheet is empty; give it some rows to explain, or name another with --sheet."
        )
    most = max(header.matches for header in headers.values())
    best = [name for name, header in headers.items() if header.matches == most]
    if len(best) > 1:
        raise DataError(
            f"The table could be on any of the sheets {listing(best)}; choose one with --sheet."
        )
    return best[0], headers[best[0]]


def _cells(book: Any, sheet: str, dtype: str) -> pl.DataFrame:
    # fastexcel itself, since polars.read_excel retypes columns and would shift the rows' numbers.
    loaded = book.load_sheet(sheet, header_row=None, skip_rows=0, dtypes=dtype)
    return pl.DataFrame(loaded) if loaded.width and loaded.height else pl.DataFrame()


def _exact(texts: pl.DataFrame, numbers: pl.DataFrame) -> pl.DataFrame:
    """A number read as text is cut to nine decimals, so its other digits are put back."""
    return pl.DataFrame(
        [
            number.cast(pl.String).zip_with(
                (text.cast(pl.Float64, strict=False) != number).fill_null(False), text
            )
            for text, number in zip(texts, numbers, strict=True)
        ]
    )
