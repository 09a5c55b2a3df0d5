"""Chooses the pool: the rows of a table that are held in memory.

A short table is held whole, and a long one is sampled. A file, a lazy frame and a frame in memory
all give the same rows.
"""

from typing import NamedTuple

import numpy as np
import polars as pl

from icereport.errors import DataError
from icereport.settings import Settings
from icereport.settings.limits import POOL_ROWS

_POSITION = "\0position"
# polars 1.x reads so far ahead that it holds most of a Parquet file, so that is read in windows.
_STREAMING_READS_AHEAD = pl.__version__.startswith("1.")
_WINDOW_CELLS = 10_000_000


class Pool(NamedTuple):
    """The rows that are held, their positions in the whole table, and that table's length."""

    frame: pl.DataFrame
    positions: np.ndarray
    total_rows: int


def pool_positions(
    shape: tuple[int, ...], settings: Settings, pool_rows: int | None = None
) -> np.ndarray:
    """Rising positions of the rows to hold: all of them, or a uniform sample of a long table."""
    height, width = shape
    if not height:
        raise DataError("The table has no rows; give it some data to explain.")
    if not width:
        raise DataError("The table has no columns; give it some data to explain.")
    if settings.rows is None:
        return np.arange(height)
    size = max(pool_rows or POOL_ROWS, settings.rows)
    if height <= size:
        return np.arange(height)
    rng = np.random.default_rng([settings.seed, 0])
    return np.sort(rng.choice(height, size, replace=False))


def streamed_pool(rows: pl.LazyFrame, settings: Settings, can_seek: bool = False) -> Pool:
    """The pool of a lazy frame, read without ever holding the whole table.

    `can_seek` says that a slice can be read without the rows before it, as in a Parquet file.
    """
    total_rows = rows.select(pl.len()).collect(engine="streaming").item()
    positions = pool_positions((total_rows, len(rows.collect_schema())), settings)
    if len(positions) == total_rows:
        frame = rows.collect(engine="streaming")
    elif can_seek and _STREAMING_READS_AHEAD:
        frame = _read_in_windows(rows, positions)
    else:
        frame = _read_with_filter(rows, positions)
    check_unchanged(frame.height, positions)
    return Pool(frame, positions, total_rows)


def check_unchanged(rows_read: int, positions: np.ndarray) -> None:
    """Refuse a table that did not give the rows that were counted in it a moment before."""
    if rows_read != len(positions):
        raise DataError(
            "The table changed while it was being read; save it to a file, or collect it, first."
        )


def _read_with_filter(rows: pl.LazyFrame, positions: np.ndarray) -> pl.DataFrame:
    wanted = pl.Series(positions, dtype=pl.get_index_type()).implode()
    sampled = rows.with_row_index(_POSITION).filter(pl.col(_POSITION).is_in(wanted))
    frame = sampled.collect(engine="streaming")
    frame.drop_in_place(_POSITION)
    return frame


def _read_in_windows(rows: pl.LazyFrame, positions: np.ndarray) -> pl.DataFrame:
    height = max(1, _WINDOW_CELLS // len(rows.collect_schema()))
    windows, offsets = np.divmod(positions, height)
    parts = []
    for window in np.unique(windows):
        in_window = offsets[windows == window]
        parts.append(rows.slice(int(window) * height, height).collect()[in_window])
    return pl.concat(parts)
