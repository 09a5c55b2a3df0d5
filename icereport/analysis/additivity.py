"""The share of a model's variance that an additive model reproduces."""

from collections.abc import Sequence

import numpy as np

from icereport.analysis.partners import PartnerSearch
from icereport.maths import moments
from icereport.maths.grids import interpolate_rows
from icereport.results.axis import Column
from icereport.results.feature import FeatureResult

_MOST_REFINEMENTS = 20
_LEAST_GAIN = 0.01


def additive_share(
    features: Sequence[FeatureResult], columns: dict[str, Column], predictions: np.ndarray, search: PartnerSearch
) -> float | None:
    """
    Start from the sum of the average curves. With correlated features that is not the best additive model,
    so add the best single-feature correction for as long as one helps on held-out rows.
    """
    weights = features[0].row_shares
    total = float(moments.variance(predictions, weights))
    if np.sqrt(total) <= features[0].noise:
        return None
    if not any(feature.scores.interacts for feature in features):
        return 1.0
    effects = sum(_main_effect(feature, columns[feature.name], predictions) for feature in features)
    # Far from the data the average curves can be worse than nothing.
    left = min((predictions - effects, predictions), key=lambda rest: float(moments.variance(rest, weights)))
    left = (left - weights @ left)[:, None]
    error = float(weights @ left[:, 0] ** 2)
    for _ in range(_MOST_REFINEMENTS):
        gains = search.explained(left, weights)
        if gains.max() <= max(_LEAST_GAIN, search.by_chance(weights)) * error:
            break
        left, error = search.without(left, weights, int(gains.argmax())), error - float(gains.max())
    return float(np.clip(1 - error / total, 0, 1))


def _main_effect(feature: FeatureResult, own: Column, predictions: np.ndarray) -> np.ndarray:
    """
    The average curve at each row's own value, as the row's prediction less its curve's distance from the
    average. That distance is smooth where the curve is not, so an additive feature comes out exactly.
    """
    distances = feature.with_missing - feature.average
    on_grid = distances[:, : len(feature.grid)]
    distance = interpolate_rows(feature.axis.positions, on_grid, own.values)
    distance = np.where(own.on_axis, distance, on_grid @ feature.axis.shares)
    if feature.missing is not None:
        distance = np.where(np.isnan(own.values), distances[:, -1], distance)
    return predictions - distance
