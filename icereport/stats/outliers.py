"""
Finds the few rows whose predictions are so far from the rest that they would swamp every score.

Scores and tolerances are shares of the predictions' SD. One row with a code such as 999999 can make
that SD so large that every interaction looks slight. Such outliers keep their curves, but get no
weight.
"""

from collections.abc import Iterable

import numpy as np

_FEWEST_ROWS = 20
_GAP = 10  # an outlier is this many times as far from the median as the farthest of the rest
_LARGEST_SHARE = 0.05
# More far rows than this may be a real group, such as large accounts. They are outliers only if
# one of their own values is far from the rest too.
_FEW_ROWS = 4


def find_outliers(
    predictions: np.ndarray, curves: Iterable[np.ndarray], numbers: Iterable[np.ndarray]
) -> np.ndarray:
    """
    (n) booleans, for rows with these (n, outputs) `predictions`.

    `curves` gives each feature's (n, G, outputs) curves, and `numbers` each numeric one's values.
    """
    is_far = np.zeros(len(predictions), dtype=bool)
    if len(predictions) < _FEWEST_ROWS:
        return is_far
    own_distances = distances(predictions)
    # A row's own prediction can be ordinary while its curves are not: a x 999999, where a is 0.
    curve_distances = own_distances
    for of_feature in curves:
        curve_distances = np.maximum(curve_distances, distances(of_feature).max(axis=1))
    for sizes in (*own_distances.T, *curve_distances.T):
        is_far |= beyond_gap(sizes)
    if is_far.sum() <= _FEW_ROWS:
        return is_far
    has_far_value = np.zeros(len(is_far), dtype=bool)
    for values in numbers:
        has_far_value |= far_rows(values[:, None])
    return is_far & has_far_value


def far_rows(values: np.ndarray) -> np.ndarray:
    """(rows) booleans: the few rows of (rows, columns) values that lie far from all the others."""
    is_known = np.isfinite(values).all(axis=1)
    is_far = np.zeros(len(values), dtype=bool)
    if is_known.sum() >= _FEWEST_ROWS:
        is_far[is_known] = beyond_gap(distances(values[is_known]).max(axis=1))
    return is_far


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
