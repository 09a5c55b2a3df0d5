"""Places values on a grid, and chooses evenly spaced indices and round numbers."""

import numpy as np


def nearest(points: np.ndarray, values: np.ndarray) -> np.ndarray:
    """The index of the nearest of the rising `points` (G) to each of `values`."""
    midpoints = points[:-1] / 2 + points[1:] / 2  # halved first, so that the sum cannot overflow
    return np.searchsorted(midpoints, values)


def spread_out(count: int, most: int) -> np.ndarray:
    """At most `most` evenly spaced indices below `count`, with the first and last among them."""
    places = np.linspace(0, count - 1, min(count, most))
    return np.unique(places.round().astype(int))


def roundest_between(low: float, high: float) -> float:
    """The number with the fewest significant digits in [low, high)."""
    if low <= 0 < high:
        return 0.0
    if not np.isfinite(high - low):
        # Any finite bound on the same side can stand in for an infinite one.
        if np.isfinite(low):
            return roundest_between(low, 10 * abs(low))
        return roundest_between(-10 * abs(high) - 1, high)
    middle = low / 2 + high / 2
    for digits in range(17):
        for candidate in (middle, low):
            rounded = float(f"{candidate:.{digits}e}")
            if low <= rounded < high:
                return rounded
    return low
