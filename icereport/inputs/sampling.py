"""Which rows of a long table to hold. A file, a lazy frame and a frame in memory all give the same ones."""

import numpy as np
import polars as pl

from icereport.errors import DataError
from icereport.settings import Settings
from icereport.settings.limits import POOL_ROWS

_POSITION = "\0position"
_STREAMING_READS_AHEAD = pl.__version__.startswith(
    "1."
)  # so far that it holds most of a Parquet file
_WINDOW_CELLS = 10_000_000


def pool_positions(shape: tuple[int, ...], settings: Settings) -> np.ndarray:
    """Rising positions of the rows to hold: all of them, or a uniform sample of a long table."""
    height, width = shape
    if not height or not width:
        raise DataError(
            f"The table has no {'columns' if height else 'rows'}; give it some data to explain."
        )
    size = height if settings.rows is None else max(POOL_ROWS, settings.rows)
    if height <= size:
        return np.arange(height)
    return np.sort(np.random.default_rng([settings.seed, 0]).choice(height, size, replace=False))


def streamed_pool(
    rows: pl.LazyFrame, settings: Settings, can_seek: bool = False
) -> tuple[pl.DataFrame, np.ndarray, int]:
    """The pool, its positions and the number of rows in all, without ever holding the whole table."""
    total = rows.select(pl.len()).collect(engine="streaming").item()
    positions = pool_positions((total, len(rows.collect_schema())), settings)
    if len(positions) == total:
        pool = rows.collect(engine="streaming")
    elif can_seek and _STREAMING_READS_AHEAD:
        pool = _by_windows(rows, positions)
    else:
        chosen = pl.Series(positions, dtype=pl.get_index_type()).implode()
        pool = (
            rows.with_row_index(_POSITION)
            .filter(pl.col(_POSITION).is_in(chosen))
            .collect(engine="streaming")
        )
        pool.drop_in_place(_POSITION)
    if pool.height != len(positions):
        raise DataError(
            "The table changed while it was being read; save it to a file, or collect it, first."
        )
    return pool, positions, total


def _by_windows(rows: pl.LazyFrame, positions: np.ndarray) -> pl.DataFrame:
    height = max(1, _WINDOW_CELLS // len(rows.collect_schema()))
    windows = positions // height
    return pl.concat(
        rows.slice(int(window) * height, height).collect()[positions[windows == window] % height]
        for window in np.unique(windows)
    )
