"""An opened file, before its columns are chosen or typed."""

from dataclasses import dataclass
from typing import Literal

import polars as pl

ROW = "\0row"


@dataclass(frozen=True, eq=False)
class Source:
    rows: (
        pl.LazyFrame
    )  # a column for each header, then ROW: the row's number as someone reading the file counts
    headers: list[str]  # as written, so they may be empty or repeated
    cells: Literal["text", "json", "typed"]  # JSON has types for all but dates
    named: bool = True  # False if the file has no header
    usual_decimal: str | None = (
        "point"  # what 1.234 has for a decimal mark, if nothing else in the file tells
    )
    notes: tuple[str, ...] = ()


def numbered(rows: pl.LazyFrame, first: int) -> pl.LazyFrame:
    return rows.with_row_index(ROW, first).select(pl.exclude(ROW), ROW)


def without_empty_rows(rows: pl.LazyFrame) -> tuple[pl.LazyFrame, tuple[str, ...]]:
    """Also returns the note that says how many there were."""
    is_empty = pl.all_horizontal(pl.exclude(ROW).str.strip_chars().fill_null("") == "")
    count = rows.select(is_empty.sum()).collect(engine="streaming").item()
    if not count:
        return rows, ()
    return rows.filter(~is_empty), (f"Empty rows in the data file were passed over ({count:,}).",)
