"""Weighted means and spreads down the rows of an array. `weights` is (n,) and sums to one."""

import numpy as np


def normalised(weights: np.ndarray | None, count: int) -> np.ndarray:
    return np.full(count, 1 / count) if weights is None else weights / weights.sum()


def variance(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return weights @ (values - weights @ values) ** 2


def sd(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return np.sqrt(variance(values, weights))


def sample_sd(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The SD with n - 1 in the denominator, for equal weights; zero for a single row."""
    freedom = 1 - weights @ weights
    return (
        np.sqrt(variance(values, weights) / freedom)
        if freedom > 1e-12
        else np.zeros(values.shape[1:])
    )


def rms(values: np.ndarray) -> float:
    return float(np.sqrt(np.mean(np.square(values))))
