"""Which rows of a long table to hold. A file, a lazy frame and a frame in memory all give the same ones."""

import numpy as np
import polars as pl

from icereport.errors import DataError
from icereport.settings import Settings
from icereport.settings.limits import POOL_ROWS

_POSITION = "\0position"


def pool_positions(shape: tuple[int, ...], settings: Settings) -> np.ndarray:
    """Rising positions of the rows to hold: all of them, or a uniform sample of a long table."""
    height, width = shape
    if not height or not width:
        raise DataError(f"The table has no {'columns' if height else 'rows'}; give it some data to explain.")
    size = height if settings.rows is None else max(POOL_ROWS, settings.rows)
    if height <= size:
        return np.arange(height)
    return np.sort(np.random.default_rng([settings.seed, 0]).choice(height, size, replace=False))


def streamed_pool(rows: pl.LazyFrame, settings: Settings) -> tuple[pl.DataFrame, np.ndarray, int]:
    """The pool, its positions and the number of rows in all, without ever holding the whole table."""
    total = rows.select(pl.len()).collect(engine="streaming").item()
    positions = pool_positions((total, len(rows.collect_schema())), settings)
    if len(positions) < total:
        chosen = pl.Series(positions, dtype=pl.get_index_type()).implode()
        rows = rows.with_row_index(_POSITION).filter(pl.col(_POSITION).is_in(chosen)).drop(_POSITION)
    pool = rows.collect(engine="streaming")
    if pool.height != len(positions):
        raise DataError("The table changed while it was being read; save it to a file, or collect it, first.")
    return pool, positions, total
