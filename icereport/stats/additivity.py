"""Estimates the share of a model's variance that an additive model reproduces."""

from collections.abc import Mapping, Sequence

import numpy as np

from icereport.maths import moments
from icereport.results.axis import Column
from icereport.results.feature import FeatureResult
from icereport.stats.off_grid import OffGrid
from icereport.stats.partners import PartnerSearch

_MOST_CORRECTIONS = 20
_LEAST_GAIN = 0.01  # of the remaining squared error, for a correction to be added


def additive_share(
    features: Sequence[FeatureResult],
    columns: Mapping[str, Column],
    off_grid: Mapping[str, OffGrid],
    predictions: np.ndarray,
    weights: np.ndarray,
    search: PartnerSearch,
) -> float | None:
    """
    The share, from 0 to 1, for one output. None if its (n) `predictions` do not vary.

    It starts from the sum of the average curves. With correlated features that is not the best
    additive model, so single-feature corrections are added while they help on held-out rows.
    """
    if moments.sd(predictions, weights) <= features[0].noise:
        return None
    if all(feature.scores.is_additive for feature in features):
        return 1.0

    effects = [
        _main_effect(feature, columns[feature.name], predictions, off_grid.get(feature.name))
        for feature in features
    ]
    total = float(moments.variance(predictions, weights))
    residuals = predictions - sum(effects)
    if moments.variance(residuals, weights) > total:
        residuals = predictions  # far from the data, the average curves can be worse than nothing
    residuals = (residuals - weights @ residuals)[:, None]

    error = float(weights @ residuals[:, 0] ** 2)
    least_gain = max(_LEAST_GAIN, search.by_chance(weights))
    for _ in range(_MOST_CORRECTIONS):
        gains = search.explained(residuals, weights)
        if gains.max() <= least_gain * error:
            break
        residuals = search.without(residuals, weights, int(gains.argmax()))
        error -= float(gains.max())
    return float(np.clip(1 - error / total, 0, 1))


def _main_effect(
    feature: FeatureResult, own: Column, predictions: np.ndarray, off_grid: OffGrid | None
) -> np.ndarray:
    """(n) the average curve at each row's own value."""
    if feature.scores.is_additive:
        # Every curve is the average one, shifted. So this is exact, even between grid points.
        return predictions - (feature.ice[:, 0] - feature.pdp[0])
    effect = np.interp(np.nan_to_num(own.values), feature.axis.positions, feature.pdp)
    if feature.missing is not None:
        effect[np.isnan(own.values)] = feature.average[-1]
    if off_grid is not None:
        effect[off_grid.rows] = feature.pdp[off_grid.ends] + off_grid.mean_steps()
    return effect
