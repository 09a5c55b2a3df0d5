"""
Weighted variances and standard deviations.

Each is taken over the rows of `values`, which is (n) or (n, G). `weights` is (n) and sums to one.
"""

import numpy as np


def normalised(weights: np.ndarray | None, count: int) -> np.ndarray:
    """(count) `weights` scaled to sum to one, or equal weights if there are none."""
    if weights is None:
        return np.full(count, 1 / count)
    return weights / weights.sum()


def variance(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The population variance."""
    mean = weights @ values
    return weights @ (values - mean) ** 2


def sd(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The population SD."""
    return np.sqrt(variance(values, weights))


def sample_sd(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The sample SD, which for equal weights has n - 1 in its denominator. Zero for one row."""
    correction = 1 - weights @ weights  # (n - 1) / n for equal weights
    if correction > 1e-12:
        return np.sqrt(variance(values, weights) / correction)
    return np.zeros(values.shape[1:])


def rms(values: np.ndarray) -> float:
    """The unweighted root mean square of all the values."""
    flat = np.ravel(values).astype(float, copy=False)
    # `einsum` makes no array of squares, which for long curves would cost more than the sum.
    size = float(np.sqrt(np.einsum("i,i", flat, flat) / max(len(flat), 1)))
    if 1e-100 < size < 1e100:
        return size
    largest = float(np.abs(flat).max(initial=0))
    if largest == 0 or not np.isfinite(largest):
        return size
    return largest * rms(flat / largest)  # their own squares overflowed or vanished
