"""
Finds, for one row, the smallest change to each feature that takes it across the `threshold`.

Only values near the data count. This describes the model; it is not advice to anyone.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from icereport.results.audit import Audit, OutputResult
from icereport.results.axis import Axis
from icereport.results.profiles import Profile, Sweep
from icereport.stats.crossings import nearest_points


@dataclass(frozen=True)
class Crossing:
    """A value of one feature at which the row's response is on the other side of the threshold."""

    feature: str
    value: str
    relation: str  # "≤" or "≥" if every grid value further out crosses too, else "="
    response: float  # at that value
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
        if axis.nominal or np.isnan(sweep.value):
            nearest = _commonest(axis, responses, crosses & ~sweep.extrapolated)
        else:
            nearest = min(_either_side(axis, sweep, responses, crosses), key=_size, default=None)
        if nearest is not None:
            found.append(nearest)
    return sorted(found, key=_size)


def _size(crossing: Crossing) -> float:
    return np.inf if crossing.distance is None else crossing.distance


def _commonest(axis: Axis, responses: np.ndarray, usable: np.ndarray) -> Crossing | None:
    if not usable.any():
        return None
    point = int(np.where(usable, axis.shares, -1).argmax())
    return Crossing(axis.name, axis.labels[point], "=", float(responses[point]), None)


def _either_side(
    axis: Axis, sweep: Sweep, responses: np.ndarray, crosses: np.ndarray
) -> Iterator[Crossing]:
    """The nearest value that crosses below the row's own, and the nearest above."""
    own = float(sweep.value)
    [points] = nearest_points(
        axis.positions, np.array([own]), (crosses & ~sweep.extrapolated)[None]
    )
    ranks = np.cumsum(axis.shares) - axis.shares / 2
    for side, point in enumerate(points.tolist()):
        if point < 0:
            continue
        position, response = axis.positions[point], responses[point]
        # A report of an earlier format knows only the grid.
        if sweep.crossings is not None and np.isfinite(sweep.crossings[side]).all():
            position, response = sweep.crossings[side]
        value = axis.labels[point] if position == axis.positions[point] else axis.label(position)

        further_out = axis.positions > position if side else axis.positions < position
        relation = "≤≥"[side] if further_out.any() and crosses[further_out].all() else "="
        start, end = np.interp([own, position], axis.positions, ranks)
        yield Crossing(axis.name, value, relation, float(response), float(abs(end - start)))
