"""
What the model does at values that rows have but the grid leaves out: the far tails, and the rarest levels.
They are few, but can hold most of a model's variance, or the only use that it makes of a feature.
"""

from dataclasses import dataclass

import numpy as np
import polars as pl

from icereport.engine.features import Feature
from icereport.engine.swept import SweptCurves
from icereport.errors import ModelError
from icereport.maths import moments
from icereport.results.axis import OTHER_LEVEL

_BACKGROUND_ROWS = 100
_MOST_ROWS = 2000


@dataclass(frozen=True, eq=False)
class Beyond:
    """Steps from the nearest end of the grid (or the first level) to the m values beyond it."""

    rows: np.ndarray  # (m) the computed rows that have those values
    ends: np.ndarray  # (m) grid indices
    steps: np.ndarray  # (background rows, m, outputs); NaN where the model gives nothing usable
    weights: np.ndarray  # (background rows)
    noise: np.ndarray  # (outputs)

    def sizes(self, column: int) -> tuple[float, float]:
        """The largest step, and the largest SD of a step over rows. Rounding counts as none."""
        steps = self.steps[:, np.isfinite(self.steps[..., column]).all(axis=0), column]
        move, spread = (
            float(np.abs(steps).max(initial=0)),
            float(moments.sd(steps, self.weights).max(initial=0)),
        )
        return move * bool(move > 8 * self.noise[column]), spread * bool(
            spread > 4 * self.noise[column]
        )


def covered_rows(study: SweptCurves) -> np.ndarray:
    """(n) booleans: the computed rows whose values beyond the grid are looked at."""
    return np.isin(
        study.bound.sample, study.bound.table.sample(_MOST_ROWS, study.bound.settings.seed)
    )


def beyond_grids(study: SweptCurves) -> dict[str, Beyond]:
    """For each swept feature that has such values."""
    background = study.bound.table.sample(
        min(_BACKGROUND_ROWS, len(study.bound.sample)), study.bound.settings.seed
    )
    weights = moments.normalised(
        None if study.bound.table.weights is None else study.bound.table.weights[background],
        len(background),
    )
    covered, computed = covered_rows(study), study.bound.rows
    features = [study.bound.catalogue.features[name] for name in study.raw]
    outside = [(feature, *_outside(feature, study.bound.sample, covered)) for feature in features]
    outside = [found for found in outside if len(found[1])]
    grid_values = [_grid_values(feature, computed, rows) for feature, rows, _ in outside]
    answers = study.bound.sweeper.aside().sweep(study.bound.table.frame[background], grid_values)
    found = {}
    for (feature, rows, ends), answer in zip(outside, answers, strict=True):
        if not isinstance(answer, ModelError):
            values = _usable(study, answer)
            with np.errstate(invalid="ignore"):
                steps = values[:, 2:] - values[:, np.minimum(ends, 1)]
            noise = [
                study.scale.noise(np.append(one[np.isfinite(one)], 0))
                for one in np.moveaxis(values, -1, 0)
            ]
            found[feature.name] = Beyond(rows, ends, steps, weights, np.array(noise))
    return found


def _outside(
    feature: Feature, sample: np.ndarray, covered: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    values, points = feature.positions[sample], feature.axis.positions
    if feature.axis.nominal:
        rows = np.flatnonzero(covered & (values == OTHER_LEVEL))
        return rows, np.zeros(len(rows), dtype=int)
    rows = np.flatnonzero(covered & ((values < points[0]) | (values > points[-1])))
    return rows, np.where(values[rows] > points[-1], len(points) - 1, 0)


def _grid_values(feature: Feature, computed: pl.DataFrame, rows: np.ndarray) -> pl.DataFrame:
    """The grid's two ends, then the rows' own values."""
    ends = feature.grid_values[[0, len(feature.axis.grid) - 1]]
    own = pl.DataFrame(
        [computed.get_column(column.name).gather(rows).cast(column.dtype) for column in ends]
    )
    return pl.concat([ends, own], rechunk=True)


def _usable(study: SweptCurves, raw: np.ndarray) -> np.ndarray:
    """A probability that has run into its floor says nothing of its log-odds."""
    with np.errstate(all="ignore"):
        values = study.scale.apply(raw)
    is_usable = np.isfinite(values) & (np.abs(values) < 1e100)
    if study.scale.clips:
        is_usable &= (np.minimum(raw, 1 - raw) > max(study.scale.floor, 1e-9)).all(
            axis=-1, keepdims=True
        )
    return np.where(is_usable, values, np.nan)
