"""How differently a feature acts on different rows."""

from dataclasses import dataclass

import numpy as np

from icereport.maths import moments, spread
from icereport.results.curves import Curves
from icereport.results.feature import Scores

_RESAMPLES = 200
_MOST_RESAMPLED_ROWS = 10_000


@dataclass(frozen=True, eq=False)
class Resamples:
    """One bootstrap of the rows, shared by all features."""

    rows: (
        np.ndarray
    )  # (m) a subset of long tables, whose interval is then narrowed to suit all the rows
    weights: np.ndarray  # (resamples, m), each summing to one

    @classmethod
    def draw(cls, row_shares: np.ndarray, seed: int) -> "Resamples":
        rng = np.random.default_rng([seed, 2])
        rows = rng.permutation(np.flatnonzero(row_shares))[:_MOST_RESAMPLED_ROWS]
        drawn = rng.integers(len(rows), size=(_RESAMPLES, len(rows)))
        weights = (
            np.array([np.bincount(one, minlength=len(rows)) for one in drawn]) * row_shares[rows]
        )
        return cls(rows, weights / weights.sum(axis=1, keepdims=True))

    def sd(self, values: np.ndarray, shares: np.ndarray) -> np.ndarray:
        """(resamples) the root of the `shares`-weighted mean of the column variances of (n, G) `values`."""
        centred = values[self.rows] - values[self.rows].mean(axis=0)
        return np.sqrt(
            np.maximum(
                self.weights @ (centred**2 @ shares) - (self.weights @ centred) ** 2 @ shares, 0
            )
        )


def scores(
    curves: Curves, extrapolated: np.ndarray, predictions: np.ndarray, resamples: Resamples
) -> Scores:
    ice, shares, weights = curves.ice, curves.axis.shares, curves.row_shares

    def beyond_noise(size: float) -> float:
        return float(size) if size > curves.noise else 0.0

    cice_spread = beyond_noise(spread.cice_spread(ice, shares, weights))
    supported = cice_spread
    if cice_spread and extrapolated.any():
        supported = beyond_noise(spread.spread_on(~extrapolated, ice, shares, weights))
    score, low, high = _score(cice_spread, curves, predictions, resamples)
    step_to_missing = (
        0.0 if curves.missing is None else moments.sd(curves.missing - ice @ shares, weights)
    )
    return Scores(
        cice_spread=cice_spread,
        derivative_sd_area=_derivative_sd_area(curves),
        score=score,
        score_low=low,
        score_high=high,
        supported_spread=supported,
        extrapolated_share=float(weights @ extrapolated @ shares),
        importance=beyond_noise(spread.importance(ice, shares, weights)),
        average_importance=beyond_noise(float(moments.sd(curves.pdp, shares))),
        missing_spread=beyond_noise(float(step_to_missing)),
        spread_through_missing=beyond_noise(float(step_to_missing))
        * curves.axis.missing_share**0.5,
        importance_with_missing=beyond_noise(
            spread.importance(curves.with_missing, curves.position_shares, weights)
        ),
    )


def _derivative_sd_area(curves: Curves) -> float | None:
    if curves.axis.nominal:
        return None
    sd = np.zeros(len(curves.grid)) if curves.parallel else curves.derivative_sd
    assert sd is not None
    return float((sd[1:] + sd[:-1]) / 2 @ np.diff(curves.axis.positions))


def _score(
    cice_spread: float, curves: Curves, predictions: np.ndarray, resamples: Resamples
) -> tuple[float, float, float] | tuple[None, None, None]:
    """The score, and the ends of its 95% interval."""
    if not cice_spread:
        return 0.0, 0.0, 0.0
    prediction_sd = float(moments.sd(predictions, curves.row_shares))
    if prediction_sd <= curves.noise:
        return None, None, None
    score = cice_spread / prediction_sd
    spreads = resamples.sd(spread.shapes(curves.ice, curves.axis.shares), curves.axis.shares)
    sds = resamples.sd(predictions[:, None], np.ones(1))
    varied = sds > 1e-6 * prediction_sd
    low, middle, high = np.quantile(
        spreads[varied] / sds[varied] if varied.any() else [score], [0.025, 0.5, 0.975]
    )
    narrowing = np.sqrt(len(resamples.rows) / np.count_nonzero(curves.row_shares))
    return (
        score,
        float(max(score + (low - middle) * narrowing, 0)),
        float(score + (high - middle) * narrowing),
    )
