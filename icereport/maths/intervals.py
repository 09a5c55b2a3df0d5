"""
Weighted means of K groups of rows, with 95% intervals.

Each mean is a ratio of weighted totals, so it is a rate when rows have exposures. Its variance is
the sandwich estimate, in which rows that belong together count as one.
"""

from typing import Literal, NamedTuple

import numpy as np
from scipy.special import gammaincinv, ndtri, stdtrit

Values = Literal["shares", "counts", "numbers"]
_TAIL = 0.025


class MeansWithIntervals(NamedTuple):
    """Each is (K), with NaN where it cannot be computed."""

    mean: np.ndarray
    low: np.ndarray
    high: np.ndarray


def ratios(codes: np.ndarray, count: int, totals: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """(count) the sum of `totals` over the sum of `sizes`, for the rows that have each code."""
    with np.errstate(invalid="ignore", divide="ignore"):
        return np.bincount(codes, totals, count) / np.bincount(codes, sizes, count)


def means_with_intervals(
    codes: np.ndarray,
    count: int,
    totals: np.ndarray,
    weights: np.ndarray,
    exposures: np.ndarray,
    clusters: np.ndarray | None,
    values: Values,
) -> MeansWithIntervals:
    """The mean of `totals` for each code below `count`. The arrays have a value for each row."""
    sizes = weights * exposures
    size = np.bincount(codes, sizes, count)
    mean = ratios(codes, count, weights * totals, sizes)
    residuals = weights * totals - mean[codes] * sizes

    unit_of_row = np.arange(len(codes))
    code_of_unit = codes
    if clusters is not None:
        units, unit_of_row = np.unique(clusters * count + codes, return_inverse=True)
        code_of_unit = units % count
    unit_count = np.bincount(code_of_unit, minlength=count)

    def sum_of_squares(by_row: np.ndarray) -> np.ndarray:
        return np.bincount(code_of_unit, np.bincount(unit_of_row, by_row) ** 2, count)

    with np.errstate(invalid="ignore", divide="ignore"):
        variance = sum_of_squares(residuals) / size**2
        if values == "shares":
            # Where every row is alike the variance says nothing, so Kish's count stands in.
            kish = size**2 / sum_of_squares(sizes)
            is_mixed = (mean > 0) & (mean < 1) & (variance > 0)
            low, high = _wilson(mean, np.where(is_mixed, mean * (1 - mean) / variance, kish))
        elif values == "counts":
            one_event = np.bincount(codes, weights * sizes, count) / size**2
            low, high = _poisson(mean, np.where(variance > 0, variance / mean, one_event))
        else:
            low, high = _student(mean, variance, unit_count)
    return MeansWithIntervals(mean, low, high)


def _wilson(share: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    z = ndtri(1 - _TAIL)
    middle = (share + z**2 / (2 * rows)) / (1 + z**2 / rows)
    half_width = z * np.sqrt(share * (1 - share) / rows + (z / rows) ** 2 / 4) / (1 + z**2 / rows)
    return np.clip(middle - half_width, 0, share), np.clip(middle + half_width, share, 1)


def _poisson(rate: np.ndarray, one_event: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Garwood's interval, where each independent event adds `one_event` to the rate."""
    events = rate / one_event
    low = np.where(events == 0, 0, gammaincinv(events, _TAIL))
    return low * one_event, gammaincinv(events + 1, 1 - _TAIL) * one_event


def _student(
    mean: np.ndarray, variance: np.ndarray, units: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    half_width = stdtrit(units - 1, 1 - _TAIL) * np.sqrt(variance * units / (units - 1))
    half_width[~(variance > 0)] = np.nan  # equal values do not show that the mean is exact
    return mean - half_width, mean + half_width
