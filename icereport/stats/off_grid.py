"""
Sweeps the values that rows have but the grid leaves out: the far tails and the rarest levels.

They are few, but they can hold most of a model's variance, or its only use of a feature. They are
not drawn. They count before a feature is called additive or unused.
"""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from icereport.curves.bound import BoundModel
from icereport.curves.features import Feature
from icereport.curves.swept import SweptCurves
from icereport.errors import ModelError
from icereport.maths import moments
from icereport.models.scales import Scale
from icereport.results.axis import OTHER_LEVEL

_BACKGROUND_ROWS = 100  # into which each value is written
_MOST_ROWS = 2000  # whose values are looked at


@dataclass(frozen=True, eq=False)
class OffGrid:
    """
    How predictions step from the nearest end of the grid to each of m values off it.

    A nominal feature's steps start from its first level. `for_output` drops the outputs' axis.
    """

    rows: np.ndarray  # (m) the sampled rows that have those values
    ends: np.ndarray  # (m) the grid index that each step starts from
    steps: np.ndarray  # (background rows, m, outputs); NaN where the model gives nothing usable
    weights: np.ndarray  # (background rows)
    noise: np.ndarray  # (outputs) the size of rounding error

    def for_output(self, column: int) -> "OffGrid":
        """The same for one output."""
        return replace(self, steps=self.steps[..., column], noise=self.noise[column])

    def sizes(self) -> tuple[float, float]:
        """One output's largest step, and the largest SD of a step over rows. Rounding is zero."""
        steps = self.steps[:, np.isfinite(self.steps).all(axis=0)]
        move = float(np.abs(steps).max(initial=0))
        if move <= 8 * self.noise:
            move = 0.0
        spread = float(moments.sd(steps, self.weights).max(initial=0))
        if spread <= 4 * self.noise:
            spread = 0.0
        return move, spread

    def mean_steps(self) -> np.ndarray:
        """(m) one output's steps, averaged over the background rows where they are usable."""
        usable_weight = self.weights @ np.isfinite(self.steps)
        return self.weights @ np.nan_to_num(self.steps) / np.maximum(usable_weight, 1e-300)


def off_grid_rows(bound: BoundModel) -> np.ndarray:
    """(n) booleans: the sampled rows whose values off the grid are swept."""
    return np.isin(bound.sample, bound.table.sample(_MOST_ROWS, bound.settings.seed))


def sweep_off_grid(swept: SweptCurves) -> dict[str, OffGrid]:
    """The steps of each swept feature that has values off its grid."""
    bound = swept.bound
    looked_at = off_grid_rows(bound)
    sampled_rows = bound.rows
    places = {}
    values_to_sweep = []
    for name in swept.raw:
        feature = bound.catalogue.features[name]
        rows, ends = _rows_off_grid(feature, bound.sample, looked_at)
        if len(rows):
            places[name] = rows, ends
            values_to_sweep.append(_ends_and_own_values(feature, sampled_rows, rows))

    background = bound.table.sample(min(_BACKGROUND_ROWS, len(bound.sample)), bound.settings.seed)
    weights = bound.shares_of(background)
    answers = bound.sweeper.aside().sweep(bound.table.frame[background], values_to_sweep)
    found = {}
    for (name, (rows, ends)), answer in zip(places.items(), answers, strict=True):
        if isinstance(answer, ModelError):
            continue
        values = _usable_values(swept.scale, answer)
        with np.errstate(invalid="ignore"):
            steps = values[:, 2:] - values[:, np.minimum(ends, 1)]
        found[name] = OffGrid(rows, ends, steps, weights, _noise(swept.scale, values))
    return found


def _rows_off_grid(
    feature: Feature, sample: np.ndarray, looked_at: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The sampled rows whose value is off the grid, and the grid index nearest to each."""
    values = feature.positions[sample]
    points = feature.axis.positions
    if feature.axis.nominal:
        rows = np.flatnonzero(looked_at & (values == OTHER_LEVEL))
        return rows, np.zeros(len(rows), dtype=int)
    rows = np.flatnonzero(looked_at & ((values < points[0]) | (values > points[-1])))
    return rows, np.where(values[rows] > points[-1], len(points) - 1, 0)


def _ends_and_own_values(feature: Feature, sampled: pl.DataFrame, rows: np.ndarray) -> pl.DataFrame:
    """The values to sweep: the grid's two ends, then those of `rows`."""
    ends = feature.grid_values[[0, len(feature.axis.grid) - 1]]
    own = [sampled.get_column(column.name).gather(rows).cast(column.dtype) for column in ends]
    return pl.concat([ends, pl.DataFrame(own)], rechunk=True)


def _usable_values(scale: Scale, raw: np.ndarray) -> np.ndarray:
    """Predictions on the report's scale, with NaN for those that say nothing."""
    with np.errstate(all="ignore"):
        values = scale.apply(raw)
    is_usable = np.isfinite(values) & (np.abs(values) < 1e100)
    if scale.clips:
        # A clipped probability says nothing about its log-odds.
        is_unclipped = np.minimum(raw, 1 - raw) > max(scale.floor, 1e-9)
        is_usable &= is_unclipped.all(axis=-1, keepdims=True)
    return np.where(is_usable, values, np.nan)


def _noise(scale: Scale, values: np.ndarray) -> np.ndarray:
    """(outputs) the rounding error in the usable values."""
    sizes = []
    for one_output in np.moveaxis(values, -1, 0):
        usable = one_output[np.isfinite(one_output)]
        sizes.append(scale.noise(np.append(usable, 0)))  # the zero keeps it from being empty
    return np.array(sizes)
