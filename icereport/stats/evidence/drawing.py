"""Sweeps a model over rows that it has not seen, to get the interactions that it draws for them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from icereport.curves.batched import changed_rows
from icereport.results.evidence import Testing
from icereport.stats.outliers import beyond_gap, distances

Names = tuple[str, ...]  # one feature or a pair
# From rows and each feature's grid values to each one's (rows, cells, outputs) curves, on the
# report's scale. A feature that the model cannot predict along gets None.
Sweep = Callable[[pl.DataFrame, Sequence[pl.DataFrame]], list[np.ndarray | None]]

_BACKGROUND_ROWS = 30  # over which a pair's surface is averaged


@dataclass(frozen=True, eq=False)
class Grids:
    """What to sweep: the same for the model and for every refit."""

    values: Mapping[str, pl.DataFrame]  # by feature, with a row for each cell
    pairs: Sequence[Names]


@dataclass(frozen=True, eq=False)
class Drawing:
    """What one model draws for the rows of one fold. What it could not predict is left out."""

    curves: dict[str, np.ndarray]  # (rows, cells, outputs)
    surfaces: dict[Names, np.ndarray]  # (first's cells, second's cells, outputs)
    noise: float  # the size of rounding error in both


@dataclass(frozen=True, eq=False)
class Unseen:
    """The n tested rows, fold after fold, with what a model that did not see them draws."""

    chosen: np.ndarray  # (n) indices in the pool
    sampling_weights: np.ndarray  # (n) they undo the preference for rare events
    folds: np.ndarray  # (n) indices in `drawings`
    drawings: list[Drawing]
    testing: Testing
    variance_factor: float = 1.0  # how far the dependence between folds widens a test's variance
    # Why these drawings could be noisier than the model's own, as a sentence. If so, that the data
    # contradicts them says little about the model.
    handicap: str | None = None


def draw(
    sweep: Sweep, rows: pl.DataFrame, grids: Grids, noise_of: Callable[[np.ndarray], float]
) -> Drawing:
    """Each feature's curves for the rows, and each pair's two-way partial dependence."""
    curves = {}
    noise = 0.0
    for name, found in zip(grids.values, sweep(rows, list(grids.values.values())), strict=True):
        if found is not None and np.isfinite(found).any():
            curves[name] = found
            noise = max(noise, noise_of(found[np.isfinite(found)]))

    spread_out = np.linspace(0, rows.height - 1, min(rows.height, _BACKGROUND_ROWS)).astype(int)
    background = rows[spread_out]
    surfaces = {}
    # One sweep serves all the pairs that start with the same feature.
    for first in dict.fromkeys(first for first, _ in grids.pairs):
        pairs = [names for names in grids.pairs if names[0] == first]
        changed = changed_rows(background, grids.values[first])
        answers = sweep(changed, [grids.values[second] for _, second in pairs])
        for names, found in zip(pairs, answers, strict=True):
            surface = _average_surface(found, background.height)
            if surface is not None:
                surfaces[names] = surface
    return Drawing(curves, surfaces, noise)


def _average_surface(curves: np.ndarray | None, rows: int) -> np.ndarray | None:
    """From the curves of `rows` rows at each cell of the first feature, their mean over rows."""
    if curves is None:
        return None
    by_row = curves.reshape(-1, rows, *curves.shape[1:]).swapaxes(0, 1)
    by_row = by_row[np.isfinite(by_row).all(axis=(1, 2, 3))]
    if not len(by_row):
        return None
    is_wild = np.zeros(len(by_row), dtype=bool)
    if len(by_row) > 1:
        is_wild = beyond_gap(distances(by_row).max(axis=(1, 2, 3)))
    return by_row[~is_wild].mean(axis=0)
