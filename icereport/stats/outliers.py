"""
Finds the few rows whose predictions are so far from the rest that they would swamp every score.

Scores and tolerances are shares of the predictions' SD. One row with a code such as 999999 can make
that SD so large that every interaction looks slight. Such wild rows keep their curves, but get no
weight.
"""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from icereport.curves.bound import BoundModel
from icereport.models.scales import Scale

_FEWEST_ROWS = 20
_GAP = 10  # a wild row is this many times as far from the median as the farthest of the rest
_LARGEST_SHARE = 0.05
# More far rows than this may be a real group, such as large accounts. They count as wild only if
# one of their own values is far from the rest too.
_FEW_ROWS = 4


def find_wild_rows(bound: BoundModel, scale: Scale, raws: Iterable[np.ndarray]) -> np.ndarray:
    """(n) booleans for the sampled rows. `raws` holds each feature's finite raw curves."""
    counted = bound.shares_of(bound.sample) > 0
    is_wild = np.zeros(len(counted), dtype=bool)
    is_probability = scale.name == "response" and next(iter(bound.outputs)).is_class
    if is_probability or counted.sum() < _FEWEST_ROWS:
        return is_wild  # a probability is bounded, and a rare high one is the model's purpose

    columns = list(bound.outputs.values())
    own_distances = distances(scale.apply(bound.raw_predictions)[counted][:, columns])
    # A row's own prediction can be ordinary while its curves are not: a x 999999, where a is 0.
    curve_distances = own_distances
    for raw in raws:
        curves = scale.apply(raw)[counted][..., columns]
        curve_distances = np.maximum(curve_distances, distances(curves).max(axis=1))

    is_far = np.zeros(counted.sum(), dtype=bool)
    for sizes in (*own_distances.T, *curve_distances.T):
        is_far |= beyond_gap(sizes)
    if is_far.sum() > _FEW_ROWS:
        is_far &= _has_far_value(bound, bound.sample[counted])
    is_wild[counted] = is_far
    return is_wild


def without_weight(bound: BoundModel, is_wild: np.ndarray) -> BoundModel:
    """The bound model, with zero weight on those of its sampled rows."""
    if not is_wild.any():
        return bound
    weights = np.ones(bound.table.frame.height)
    if bound.table.weights is not None:
        weights = bound.table.weights.copy()
    weights[bound.sample[is_wild]] = 0
    return replace(bound, table=replace(bound.table, weights=weights))


def distances(values: np.ndarray) -> np.ndarray:
    """How far each value is from the median over rows, which are the first axis."""
    return np.abs(values - np.median(values, axis=0))


def beyond_gap(sizes: np.ndarray) -> np.ndarray:
    """Booleans: the few `sizes`, if any, that a wide gap sets apart from all the others."""
    ordered = np.sort(sizes)
    most_rows = max(1, int(_LARGEST_SHARE * len(ordered)))
    top = ordered[-most_rows - 1 :]
    # If the other rows are all alike, the far ones are all that the model has to show.
    if top[0] <= 1e-14 * top[-1]:
        return np.zeros(len(sizes), dtype=bool)
    gaps = np.flatnonzero(top[1:] > _GAP * top[:-1])
    if not len(gaps):
        return np.zeros(len(sizes), dtype=bool)
    return sizes > top[gaps[0]]


def _has_far_value(bound: BoundModel, rows: np.ndarray) -> np.ndarray:
    """Booleans: those of the table's `rows` with a numeric value that is far from the rest."""
    found = np.zeros(len(rows), dtype=bool)
    for feature in bound.catalogue.features.values():
        values = feature.positions[rows]
        is_present = np.isfinite(values)
        if not feature.axis.nominal and is_present.sum() >= _FEWEST_ROWS:
            found[is_present] |= beyond_gap(distances(values[is_present]))
    return found
