"""Describes an opened file of any format, before its columns are chosen or typed."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Literal

import polars as pl

from icereport.data.sampling import Pool, streamed_pool
from icereport.settings import Settings

# The column of row numbers, as someone reading the file counts them. No header has this name.
ROW = "\0row"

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
