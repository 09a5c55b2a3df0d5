"""Scores how differently a feature acts on different rows. docs/methods.md defines each score."""

from dataclasses import dataclass

import numpy as np

from icereport.maths import moments, spread
from icereport.models.scales import Scale
from icereport.results.curves import Curves
from icereport.results.feature import Scores

_RESAMPLES = 200
_MOST_RESAMPLED_ROWS = 10_000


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
    curves: Curves, extrapolated: np.ndarray, predictions: np.ndarray, resamples: Resamples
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
    )


def spread_of_wild_rows(curves: Curves, is_wild: np.ndarray, scale: Scale) -> float:
    """The farthest that a wild row's curve is from the average shape. Rounding is zero."""
    largest = 0.0
    for curve in curves.with_missing[is_wild]:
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
