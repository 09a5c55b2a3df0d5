"""Placing values on a grid. `points` is (G,) and rising."""

import numpy as np


def nearest(points: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Index of the grid point nearest to each value."""
    return np.searchsorted(points[:-1] / 2 + points[1:] / 2, values)


def spread_out(count: int, most: int) -> np.ndarray:
    """At most `most` evenly spaced indices of `count`, the first and last among them."""
    return np.unique(np.linspace(0, count - 1, min(count, most)).round().astype(int))


def roundest_between(low: float, high: float) -> float:
    """The number with the fewest digits in [low, high)."""
    if low <= 0 < high:
        return 0.0
    if not np.isfinite(high - low):
        # Next to an infinite value, any bound will do.
        return (
            roundest_between(low, 10 * abs(low))
            if np.isfinite(low)
            else roundest_between(-10 * abs(high) - 1, high)
        )
    for digits in range(17):
        for near in (low / 2 + high / 2, low):
            if low <= (rounded := float(f"{near:.{digits}e}")) < high:
                return rounded
    return low
