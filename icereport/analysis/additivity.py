"""The share of a model's variance that an additive model reproduces."""

from collections.abc import Sequence

import numpy as np

from icereport.analysis.beyond import Beyond
from icereport.analysis.partners import PartnerSearch
from icereport.maths import moments
from icereport.results.axis import Column
from icereport.results.feature import FeatureResult

_MOST_REFINEMENTS = 20
_LEAST_GAIN = 0.01


def additive_share(
    effects: Sequence[np.ndarray],
    predictions: np.ndarray,
    weights: np.ndarray,
    search: PartnerSearch,
) -> float:
    """
    Start from the sum of the average curves. With correlated features that is not the best additive model,
    so add the best single-feature correction for as long as one helps on held-out rows.
    """
    total = float(moments.variance(predictions, weights))
    # Far from the data the average curves can be worse than nothing.
    left = min(
        (predictions - sum(effects), predictions),
        key=lambda rest: float(moments.variance(rest, weights)),
    )
    left = (left - weights @ left)[:, None]
    error = float(weights @ left[:, 0] ** 2)
    for _ in range(_MOST_REFINEMENTS):
        gains = search.explained(left, weights)
        if gains.max() <= max(_LEAST_GAIN, search.by_chance(weights)) * error:
            break
        left, error = search.without(left, weights, int(gains.argmax())), error - float(gains.max())
    return float(np.clip(1 - error / total, 0, 1))


def main_effect(
    feature: FeatureResult, own: Column, predictions: np.ndarray, beyond: Beyond | None, column: int
) -> np.ndarray:
    """The average curve at each row's own value."""
    if feature.scores.is_additive:
        # Every curve is the average one, shifted: so this is exact, even at a step between grid points.
        return predictions - (feature.ice[:, 0] - feature.pdp[0])
    effect = np.interp(np.nan_to_num(own.values), feature.axis.positions, feature.pdp)
    if feature.missing is not None:
        effect[np.isnan(own.values)] = feature.average[-1]
    if beyond is not None:
        steps = beyond.steps[..., column]
        mass = beyond.weights @ np.isfinite(steps)
        effect[beyond.rows] = feature.pdp[beyond.ends] + beyond.weights @ np.nan_to_num(
            steps
        ) / np.maximum(mass, 1e-300)
    return effect
