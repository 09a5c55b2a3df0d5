"""
Reads accumulated local effects (ALE; Apley and Zhu) off the ICE curves.

The average curve averages each step of the grid over all rows, even those whose own value is far
away. ALE averages it over only the rows that lie in the step, so it keeps near the data.
"""

import numpy as np

from icereport.maths import moments
from icereport.results.curves import Curves
from icereport.results.feature import Ale

# The two curves disagree when the SD of their gap passes both of these.
_LEAST_RELATIVE_GAP = 0.3  # of the larger of the two curves' SDs
_STANDARD_ERRORS = 3


def accumulated_local_effects(curves: Curves, own_values: np.ndarray) -> Ale | None:
    """ALE from (n) rows' own positions on the axis. None for levels, which have no steps."""
    points = curves.axis.positions
    shares = curves.axis.shares
    if curves.axis.nominal or len(points) < 2:
        return None
    rows = np.flatnonzero((points[0] <= own_values) & (own_values <= points[-1]))
    if not len(rows):
        return None

    step_count = len(points) - 1
    step_of_row = np.maximum(np.searchsorted(points, own_values[rows]) - 1, 0)
    own_rises = curves.ice[rows, step_of_row + 1] - curves.ice[rows, step_of_row]
    # Measured from the average curve, so that a step with no row in it keeps that curve's slope.
    extra_rises = own_rises - np.diff(curves.pdp)[step_of_row]
    weights = curves.row_shares[rows]
    step_weights = np.bincount(step_of_row, weights, step_count)
    weights_in_step = weights / np.maximum(step_weights, 1e-300)[step_of_row]
    mean_extra_rises = np.bincount(step_of_row, weights_in_step * extra_rises, step_count)

    gap = np.concatenate([[0], np.cumsum(mean_extra_rises)])
    gap -= gap @ shares
    values = curves.pdp + gap

    # Sampling error adds up like a random walk, whose mean square about its own mean is a sixth
    # of the variance of its end.
    step_variances = moments.variance(np.diff(curves.ice, axis=1), curves.row_shares)
    squared_weights = np.bincount(step_of_row, weights_in_step**2, step_count)
    standard_error = np.sqrt(step_variances @ squared_weights / 6)
    size = max(float(moments.sd(values, shares)), float(moments.sd(curves.pdp, shares)))
    least_gap = max(_LEAST_RELATIVE_GAP * size, _STANDARD_ERRORS * standard_error, curves.noise)
    return Ale(
        values=values,
        disagrees=bool(moments.sd(gap, shares) > least_gap),
        widest_gap_at=int(np.abs(gap).argmax()),
    )
