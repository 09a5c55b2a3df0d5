"""
Scores a feature whose curves have gaps: points where the model's prediction is not finite.

`log(income - debt)` is finite on real rows, but not when a sweep sets income below a row's debt.
Such curves are kept, with NaN in the gaps. They get no partners, groups or verdict.
"""

from dataclasses import fields

import numpy as np

from icereport.maths import moments, spread
from icereport.results.curves import Curves
from icereport.results.feature import FeatureResult, Scores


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
