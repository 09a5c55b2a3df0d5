"""
Finds, for one row, the smallest change to each feature that takes it across the `threshold`.

Only grid points near the data count. This describes the model; it is not advice to anyone.
"""

from dataclasses import dataclass

import numpy as np

from icereport.results.audit import Audit, OutputResult
from icereport.results.axis import Axis
from icereport.results.profiles import Profile


@dataclass(frozen=True)
class Crossing:
    """A value of one feature at which the row's response is on the other side of the threshold."""

    feature: str
    point: int  # on the feature's grid
    value: str  # that point's label
    relation: str  # "≤" or "≥" if every grid value further out crosses too, else "="
    response: float  # at that point
    # The share of rows whose value lies between the row's own and this one. None if there is no
    # order to go by: for levels, and for a row whose own value is missing.
    distance: float | None


def crossings(audit: Audit, result: OutputResult, profile: Profile) -> list[Crossing]:
    """At most one for each feature, the smallest first. Empty if there is no threshold."""
    threshold = audit.threshold
    if threshold is None:
        return []
    is_on_response = result.output.scale in ("response", "margin")
    own_response = profile.prediction if is_on_response else profile.other_prediction
    found = []
    for name, sweep in profile.sweeps.items():
        curve = sweep.curve if is_on_response else sweep.other_curve
        if curve is None or own_response is None:
            continue
        axis = result.with_curves[name].axis
        responses = curve[: len(axis.grid)]
        crosses = np.isfinite(responses) & ((responses >= threshold) != (own_response >= threshold))
        if (crosses & ~sweep.extrapolated).any():
            found.append(_nearest(axis, float(sweep.value), responses, crosses, sweep.extrapolated))
    return sorted(found, key=lambda one: (one.distance is None, one.distance or 0))


def _nearest(
    axis: Axis, own: float, responses: np.ndarray, crosses: np.ndarray, extrapolated: np.ndarray
) -> Crossing:
    candidates = np.flatnonzero(crosses & ~extrapolated)
    if axis.nominal or np.isnan(own):
        point = int(candidates[axis.shares[candidates].argmax()])  # the commonest
        return Crossing(axis.name, point, axis.labels[point], "=", float(responses[point]), None)

    ranks = np.cumsum(axis.shares) - axis.shares / 2
    distances = np.abs(ranks - np.interp(own, axis.positions, ranks))
    point = int(candidates[distances[candidates].argmin()])
    relation = "="
    if axis.positions[point] < own and point > 0 and crosses[:point].all():
        relation = "≤"
    if axis.positions[point] > own and point < len(crosses) - 1 and crosses[point:].all():
        relation = "≥"
    response = float(responses[point])
    return Crossing(
        axis.name, point, axis.labels[point], relation, response, float(distances[point])
    )
