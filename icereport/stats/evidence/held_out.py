"""Gets the curves to test from the audited model itself, when it was not fitted on the rows."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from icereport.curves.swept import SweptCurves
from icereport.errors import ModelError
from icereport.results.evidence import Testing
from icereport.stats.evidence.drawing import Grids, Unseen, draw
from icereport.stats.evidence.rows import Pool, choose_rows


def from_held_out_rows(
    swept: SweptCurves, pool: Pool, grids: Grids, most_rows: int, rng: np.random.Generator
) -> Unseen:
    """What the model draws for at most `most_rows` of the pool."""
    bound = swept.bound
    sweeper = bound.sweeper.aside()

    def sweep(rows: pl.DataFrame, values: Sequence[pl.DataFrame]) -> list[np.ndarray | None]:
        answers = sweeper.sweep(rows, values)
        return [None if isinstance(raw, ModelError) else swept.scale.apply(raw) for raw in answers]

    chosen, weights = choose_rows(pool.strata, most_rows, rng)
    drawing = draw(sweep, bound.table.frame[pool.rows[chosen]], grids, swept.scale.noise)
    return Unseen(
        chosen=chosen,
        sampling_weights=weights,
        folds=np.zeros(len(chosen), dtype=int),
        drawings=[drawing],
        testing=Testing("held_out", rows=len(chosen)),
    )
