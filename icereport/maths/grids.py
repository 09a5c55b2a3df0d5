"""Placing values on a grid. `points` is (G,) and rising."""

import numpy as np


def nearest(points: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Index of the grid point nearest to each value."""
    return np.searchsorted(points[:-1] / 2 + points[1:] / 2, values)


def interpolate_rows(points: np.ndarray, curves: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Read each of the (n, G) curves at its own value, holding the ends level beyond the grid."""
    place = np.interp(np.nan_to_num(values), points, np.arange(len(points)))
    left = place.astype(int)
    right = np.minimum(left + 1, len(points) - 1)
    rows = np.arange(len(curves))
    return curves[rows, left] + (place - left) * (curves[rows, right] - curves[rows, left])


def spread_out(count: int, most: int) -> np.ndarray:
    """At most `most` evenly spaced indices of `count`, the first and last among them."""
    return np.unique(np.linspace(0, count - 1, min(count, most)).round().astype(int))


def roundest_between(low: float, high: float) -> float:
    """The number with the fewest digits in [low, high)."""
    if low <= 0 < high:
        return 0.0
    if not np.isfinite(high - low):
        # Next to an infinite value, any bound will do.
        return roundest_between(low, 10 * abs(low)) if np.isfinite(low) else roundest_between(-10 * abs(high) - 1, high)
    for digits in range(17):
        for near in (low / 2 + high / 2, low):
            if low <= (rounded := float(f"{near:.{digits}e}")) < high:
                return rounded
    return low
