"""
Scores how differently a feature acts on different rows. docs/methods.md defines each score.

Rows also have values that the grid leaves out: the far tails and the rarest levels. They are few,
but they can hold most of a model's variance, or its only use of a feature. So they are swept too,
though not drawn, and count before a feature is called additive or unused.

Curves have gaps where the prediction is not finite. `log(income - debt)` is finite on real rows,
but not when a sweep sets income below a row's debt. Such a feature gets no partners or verdict.
"""

from dataclasses import dataclass, fields, replace

import numpy as np
import polars as pl

from icereport.curves.bound import BoundModel
from icereport.curves.features import Feature
from icereport.curves.swept import SweptCurves
from icereport.errors import ModelError
from icereport.maths import moments, spread
from icereport.models.scales import Scale
from icereport.results.axis import OTHER_LEVEL
from icereport.results.curves import Curves
from icereport.results.feature import FeatureResult, Scores

_BACKGROUND_ROWS = 100  # into which each value is written
_MOST_OFF_GRID_ROWS = 2000  # whose values are looked at

_RESAMPLES = 200
_MOST_RESAMPLED_ROWS = 10_000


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
    return np.isin(bound.sample, bound.table.sample(_MOST_OFF_GRID_ROWS, bound.settings.seed))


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


@dataclass(frozen=True, eq=False)
class Resamples:
    """One bootstrap of the rows, shared by all features."""

    rows: np.ndarray  # (m) the rows that are resampled: all of them, unless there are very many
    weights: np.ndarray  # (resamples, m), each resample summing to one

    @classmethod
    def draw(cls, row_shares: np.ndarray, seed: int) -> "Resamples":
        """Resample rows that have these (n) weights."""
        rng = np.random.default_rng([seed, 2])
        rows = rng.permutation(np.flatnonzero(row_shares))[:_MOST_RESAMPLED_ROWS]
        draws = rng.integers(len(rows), size=(_RESAMPLES, len(rows)))
        times_drawn = np.array([np.bincount(draw, minlength=len(rows)) for draw in draws])
        weights = times_drawn * row_shares[rows]
        return cls(rows, weights / weights.sum(axis=1, keepdims=True))

    def sd(self, values: np.ndarray, shares: np.ndarray) -> np.ndarray:
        """(resamples) the SD down the rows of (n, G) `values`, pooled over columns by `shares`."""
        centred = values[self.rows] - values[self.rows].mean(axis=0)
        mean_square = self.weights @ (centred**2 @ shares)
        squared_mean = (self.weights @ centred) ** 2 @ shares
        return np.sqrt(np.maximum(mean_square - squared_mean, 0))


def scores(
    curves: Curves,
    extrapolated: np.ndarray,
    predictions: np.ndarray,
    resamples: Resamples,
    off_grid: OffGrid | None,
    outlier_spread: float,
) -> Scores:
    """The scores of one feature, from its (n, G) marks and the rows' (n) own predictions."""
    ice = curves.ice
    shares = curves.axis.shares
    weights = curves.row_shares

    def unless_rounding(size: float | np.ndarray) -> float:
        """A size within the model's rounding is stored as exactly zero."""
        if size > curves.noise:
            return float(size)
        return 0.0

    cice_spread = unless_rounding(spread.cice_spread(ice, shares, weights))
    supported_spread = cice_spread
    if cice_spread and extrapolated.any():
        supported_spread = unless_rounding(spread.spread_on(~extrapolated, ice, shares, weights))
    missing_spread = 0.0
    if curves.missing is not None:
        missing_spread = unless_rounding(moments.sd(curves.missing - ice @ shares, weights))
    score, low, high = _score_and_interval(cice_spread, curves, predictions, resamples)
    with_missing = spread.importance(curves.with_missing, curves.position_shares, weights)
    beyond_move, beyond_spread = (0.0, 0.0) if off_grid is None else off_grid.sizes()
    return Scores(
        cice_spread=cice_spread,
        derivative_sd_area=_derivative_sd_area(curves),
        score=score,
        score_low=low,
        score_high=high,
        supported_spread=supported_spread,
        extrapolated_share=float(weights @ extrapolated @ shares),
        importance=unless_rounding(spread.importance(ice, shares, weights)),
        average_importance=unless_rounding(moments.sd(curves.pdp, shares)),
        missing_spread=missing_spread,
        spread_through_missing=missing_spread * curves.axis.missing_share**0.5,
        importance_with_missing=unless_rounding(with_missing),
        beyond_move=beyond_move,
        beyond_spread=beyond_spread,
        wild_spread=outlier_spread,
    )


def spread_of_outliers(curves: Curves, is_outlier: np.ndarray, scale: Scale) -> float:
    """The farthest that an outlier's curve is from the average shape. Rounding is zero."""
    largest = 0.0
    for curve in curves.with_missing[is_outlier]:
        departure = spread.shapes((curve - curves.average)[None, :], curves.position_shares)
        size = moments.rms(departure)
        if size > 4 * max(scale.noise(curve), curves.noise):
            largest = max(largest, size)
    return largest


def _derivative_sd_area(curves: Curves) -> float | None:
    """The area under the SD of the slopes, by the trapezoid rule."""
    if curves.axis.nominal:
        return None
    if curves.parallel:
        return 0.0
    sd = curves.derivative_sd
    assert sd is not None
    return float((sd[1:] + sd[:-1]) / 2 @ np.diff(curves.axis.positions))


def _score_and_interval(
    cice_spread: float, curves: Curves, predictions: np.ndarray, resamples: Resamples
) -> tuple[float, float, float] | tuple[None, None, None]:
    """The spread as a share of the predictions' SD, and the ends of its 95% interval."""
    if not cice_spread:
        return 0.0, 0.0, 0.0
    prediction_sd = float(moments.sd(predictions, curves.row_shares))
    if prediction_sd <= curves.noise:
        return None, None, None
    score = cice_spread / prediction_sd

    shares = curves.axis.shares
    spreads = resamples.sd(spread.shapes(curves.ice, shares), shares)
    sds = resamples.sd(predictions[:, None], np.ones(1))
    varied = sds > 1e-6 * prediction_sd  # a resample can miss the only rows that differ
    if not varied.any():
        return score, score, score
    low, middle, high = np.quantile(spreads[varied] / sds[varied], [0.025, 0.5, 0.975])
    # An interval from some of the rows is narrowed to suit all of them.
    narrowing = np.sqrt(len(resamples.rows) / np.count_nonzero(curves.row_shares))
    score_low = max(score + (low - middle) * narrowing, 0)
    score_high = score + (high - middle) * narrowing
    return score, float(score_low), float(score_high)


def feature_with_gaps(curves: Curves, extrapolated: np.ndarray, sd: float) -> FeatureResult:
    """The result from the finite points alone. `sd` is that of the rows' own predictions."""
    is_finite = np.isfinite(curves.ice)
    shares = curves.axis.shares
    weights = curves.row_shares
    # The gaps get no weight, so any finite number can stand in them.
    ice = np.where(is_finite, curves.ice, 0)

    def unless_rounding(size: float) -> float:
        if size > 4 * curves.noise:
            return size
        return 0.0

    cice_spread = unless_rounding(spread.spread_on(is_finite, ice, shares, weights))
    supported_spread = spread.spread_on(is_finite & ~extrapolated, ice, shares, weights)
    importance = unless_rounding(spread.importance_on(is_finite, ice, shares, weights))
    score = None
    if sd > curves.noise:
        score = cice_spread / sd
    scores = Scores(
        cice_spread=cice_spread,
        derivative_sd_area=None,
        score=score,
        score_low=None,
        score_high=None,
        supported_spread=unless_rounding(supported_spread),
        extrapolated_share=float(weights @ extrapolated @ shares),
        importance=importance,
        average_importance=unless_rounding(_average_importance(curves)),
        importance_with_missing=importance,
    )
    return FeatureResult(
        **{field.name: getattr(curves, field.name) for field in fields(Curves)},
        extrapolated=extrapolated,
        scores=scores,
        shape="is not finite everywhere",
    )


def _average_importance(curves: Curves) -> float:
    """The SD along the average curve, which exists only where every row's curve does."""
    is_finite = np.isfinite(curves.pdp) & (curves.axis.shares > 0)
    if not is_finite.any():
        return 0.0
    shares = moments.normalised(curves.axis.shares[is_finite], is_finite.sum())
    return float(moments.sd(curves.pdp[is_finite], shares))
