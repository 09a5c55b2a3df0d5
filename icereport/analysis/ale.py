"""Accumulated local effects (Apley and Zhu), read off the ICE curves."""

import numpy as np

from icereport.maths import moments
from icereport.results.curves import Curves
from icereport.results.feature import Ale

_DISAGREEMENT = 0.3  # of the larger of the two curves' SDs
_STANDARD_ERRORS = 3


def accumulated_local_effects(curves: Curves, own: np.ndarray) -> Ale | None:
    """Each step of the grid is averaged over the rows whose `own` position lies in it, not over all rows."""
    points, shares = curves.axis.positions, curves.axis.shares
    if curves.axis.nominal or len(points) < 2:
        return None
    rows = np.flatnonzero((points[0] <= own) & (own <= points[-1]))
    if not len(rows):
        return None
    step_of_row = np.maximum(np.searchsorted(points, own[rows]) - 1, 0)
    average_steps = np.diff(curves.pdp)
    surplus = (
        curves.ice[rows, step_of_row + 1]
        - curves.ice[rows, step_of_row]
        - average_steps[step_of_row]
    )
    weights = curves.row_shares[rows]
    mass = np.bincount(step_of_row, weights, len(average_steps))
    # A step with no row in it keeps the average curve's slope.
    within = weights / np.maximum(mass, 1e-300)[step_of_row]
    local = np.bincount(step_of_row, within * surplus, len(average_steps))
    gap = np.concatenate([[0], np.cumsum(local)])
    gap -= gap @ shares
    values = curves.pdp + gap

    # Sampling error adds up like a random walk, whose mean square about its own mean is a sixth of its end's.
    step_variances = moments.variance(np.diff(curves.ice, axis=1), curves.row_shares)
    chance = np.sqrt(step_variances @ np.bincount(step_of_row, within**2, len(average_steps)) / 6)
    size = max(float(moments.sd(values, shares)), float(moments.sd(curves.pdp, shares)))
    disagrees = moments.sd(gap, shares) > max(
        _DISAGREEMENT * size, _STANDARD_ERRORS * chance, curves.noise
    )
    return Ale(values, bool(disagrees), int(np.abs(gap).argmax()))
