"""What the readers of all formats share: the opened file, its text, and finding its header."""

import bz2
import gzip
import lzma
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import partial
from pathlib import Path
from typing import Any, Literal

import polars as pl

from icereport.data.levels import level_key
from icereport.data.names import name_key
from icereport.data.sampling import Pool, streamed_pool
from icereport.errors import DataError
from icereport.settings import Settings

_OPENERS: dict[str, Callable[..., Any]] = {
    ".gz": gzip.open,
    ".gzip": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
}


# The column of row numbers, as someone reading the file counts them. No header has this name.
ROW = "\0row"


HEAD_ROWS = 200  # the header must be among these
_SURE_MATCHES = 100
Record = Sequence[str]  # the cells of one row


# Takes the positions of the columns to read. The pool's frame has those columns, then ROW.
PoolReader = Callable[[Sequence[int], Settings], Pool]


@dataclass(frozen=True, eq=False)
class Source:
    """A file's headers, and a way to read its rows."""

    read_pool: PoolReader
    # As written, so they may be empty or repeated.
    headers: list[str]
    # How much the format says of a cell's type. JSON has types for all but dates.
    cells: Literal["text", "json", "typed"]
    # False if the file has no header.
    named: bool = True
    # The decimal mark to assume in 1.234, if nothing else in the file tells.
    usual_decimal: str | None = "point"
    notes: tuple[str, ...] = ()
    # Every cell of the last row of a text file or a sheet, where a label may mark it as totals.
    last_row: Sequence[str] = ()


def is_compressed(file: Path) -> bool:
    """Whether the file's name ends in the suffix of a compressor."""
    return file.suffix.lower() in _OPENERS


def opener_of(file: Path) -> Callable[..., Any]:
    """The function like `open` that gives the file's own content."""
    return _OPENERS.get(file.suffix.lower(), open)


def format_suffix(file: Path) -> str:
    """The suffix that names the file's format, such as .csv for data.CSV.gz."""
    if is_compressed(file):
        file = file.with_suffix("")
    return file.suffix.lower()


def text_lines(file: Path, encoding: str) -> Iterator[str]:
    """The file's lines with their endings, less any byte-order mark."""
    try:
        with opener_of(file)(file, "rt", encoding=encoding, newline="") as text:
            yield text.readline().removeprefix("\ufeff")
            yield from text
    except UnicodeError:
        raise DataError(
            f"{file} is not {encoding} text; name its encoding with --encoding, such as cp1252 "
            "or utf-16. If it is not text, give it the suffix of its kind, such as .parquet."
        ) from None


def numbered(rows: pl.LazyFrame, first: int) -> pl.LazyFrame:
    """Add ROW as the last column, counting from `first`."""
    return rows.with_row_index(ROW, first).select(pl.exclude(ROW), ROW)


def lazy_reader(rows: pl.LazyFrame, can_seek: bool = False) -> PoolReader:
    """The reader of a lazy frame that is already numbered."""
    return partial(_lazy_pool, rows, can_seek)


def empty_rows_notes(count: int) -> tuple[str, ...]:
    """The note that says how many empty rows were left out, if any were."""
    if not count:
        return ()
    return (f"Empty rows in the data file were passed over ({count:,}).",)


def _lazy_pool(
    rows: pl.LazyFrame, can_seek: bool, columns: Sequence[int], settings: Settings
) -> Pool:
    # By position, because polars reads some names, such as `*`, as patterns.
    chosen = [pl.nth(position).alias(str(index)) for index, position in enumerate(columns)]
    return streamed_pool(rows.select(*chosen, ROW), settings, can_seek)


@dataclass(frozen=True)
class Header:
    """The names of a file's columns, and where its data starts."""

    names: list[str]
    rows_above_data: int
    matches: int  # how many of the expected names it holds
    named: bool = True  # False if the file has no header, so that the names are made up
    notes: tuple[str, ...] = ()


def find_header(
    records: Sequence[Record], expected: Sequence[str], header_row: int | None
) -> Header:
    """The row with the most expected names, or else the first that is as wide as the table.

    `header_row` is the user's choice. It counts from 1, and 0 means that there is no header.
    """
    if not any(map(_filled_cells, records)):
        raise DataError("The data file is empty; give it some rows to explain.")
    if header_row == 0:
        return _no_header(records, 0)
    matches = _matches(records, expected)
    if header_row is not None:
        if header_row > len(records):
            raise DataError(
                f"--header-row is {header_row}, but the header must be within {len(records)} rows."
            )
        return Header(list(records[header_row - 1]), header_row, matches[header_row - 1])

    first_full = _first_full_row(records)
    # A title may hold one of the names by chance, so a tie goes to the wider row.
    best = max(range(len(records)), key=lambda row: (matches[row], _filled_cells(records[row])))
    # Where columns are named by numbers, a row of data may match them by chance.
    is_data = best > first_full and _is_all_numbers(records[best])
    if matches[best] and not is_data:
        return Header(list(records[best]), best + 1, matches[best])
    if _is_all_numbers(records[first_full]):
        note = "The data file starts with a row of numbers, so it was read as having no header."
        return replace(_no_header(records, first_full), notes=(note,))
    return Header(list(records[first_full]), first_full + 1, matches=0)


def _matches(records: Sequence[Record], expected: Sequence[str]) -> list[int]:
    """How many of the expected names each row holds, down to one that is surely the header."""
    expected_keys = set(map(name_key, expected))
    matches = [0] * len(records)
    if not expected_keys:
        return matches
    for row, record in enumerate(records):
        matches[row] = len(expected_keys.intersection(map(name_key, record)))
        if matches[row] >= _SURE_MATCHES:
            break  # a table this wide is slow to search
    return matches


def _no_header(records: Sequence[Record], first: int) -> Header:
    widths = Counter(len(record) for record in records[first:] if _filled_cells(record))
    usual_width, _ = widths.most_common(1)[0]
    names = [f"x{index}" for index in range(usual_width)]
    return Header(names, first, matches=0, named=False)


def _first_full_row(records: Sequence[Record]) -> int:
    """The index of the first row that is not a title, a comment or empty."""
    widths = Counter(_filled_cells(record) for record in records if _filled_cells(record))
    usual_width = max(widths, key=lambda width: (widths[width], width))
    fewest_cells = usual_width
    if usual_width > 2:
        fewest_cells -= 1  # an index column has no name
    for index, record in enumerate(records):
        if _filled_cells(record) >= fewest_cells and not record[0].startswith("# "):
            return index
    return 0


def _is_all_numbers(record: Record) -> bool:
    """Whether a row is numeric data. The 0, 1, 2 that pandas writes as a header is not."""
    cells = [cell.strip() for cell in record if cell.strip()]
    if cells == [str(index) for index in range(len(cells))]:
        return False
    return all(isinstance(level_key(cell.replace(",", ".")), Decimal) for cell in cells)


def _filled_cells(record: Record) -> int:
    return len(record) - list(map(str.strip, record)).count("")
