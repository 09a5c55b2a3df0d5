"""Finds the numbers that too few rows share to be quoted, and round numbers to use instead."""

import numpy as np
import polars as pl

from icereport.curves.grids import positions_of

FEWEST_ROWS_SHOWN = 5

_REACH = 0.02  # of the width: how far a number may move
# A number quotes a value if it is this close to it, as a share of its size.
_SINGLE_PRECISION = 1e-7
_DOUBLE_PRECISION = 1e-14


class RareValues:
    """
    The values of a column of numbers or times that fewer than five rows share.

    All numbers are positions on the column's axis, and `width` is the extent of that axis.
    """

    def __init__(self, column: pl.Series, width: float) -> None:
        values = positions_of(column)
        distinct, counts = np.unique(values[np.isfinite(values)], return_counts=True)
        self._rare = distinct[counts < FEWEST_ROWS_SHOWN]
        self._lowest = distinct[0]
        self._highest = distinct[-1]
        self._width = width
        self._precision = _SINGLE_PRECISION if column.dtype == pl.Float32 else _DOUBLE_PRECISION
        self._resolution = 0.0  # the smallest step that the column's values take
        if (distinct == np.round(distinct)).all():
            self._resolution = 1.0
        elif isinstance(column.dtype, pl.Decimal):
            self._resolution = 10.0**-column.dtype.scale

    def are_quoted_by(self, numbers: np.ndarray) -> np.ndarray:
        """For each of `numbers`, whether it is one of the rare values, or rounds to one."""
        slack = np.maximum(self._precision * np.abs(numbers), self._resolution / 2)
        first = np.searchsorted(self._rare, numbers - slack, side="left")
        last = np.searchsorted(self._rare, numbers + slack, side="right")
        return last > first

    def stand_in(self, number: float) -> float | None:
        """
        The roundest number nearby that no row has, or that many share. None if there is none.

        It stays within the column's range, outside which a model may not work.
        """
        reach = max(_REACH * self._width, self._resolution)
        low = max(number - reach, self._lowest)
        high = min(number + reach, self._highest)
        power = 10.0 ** np.floor(np.log10(self._width / 100))
        for step in (5 * power, power, power / 2, power / 10):
            candidates = self._multiples(step, low, high)
            candidates = candidates[~self.are_quoted_by(candidates)]
            if len(candidates):
                return float(candidates[np.abs(candidates - number).argmin()])
        return None

    def even_steps(self, low: float, high: float, count: int) -> np.ndarray:
        """About `count` round numbers in a range, or more. They depend on no row inside it."""
        widest = (high - low) / max(count, 2)
        power = 10.0 ** np.floor(np.log10(widest))
        step = max(factor * power for factor in (1, 2, 5) if factor * power <= widest * 1.001)
        return self._multiples(step, low, high)

    def _multiples(self, step: float, low: float, high: float) -> np.ndarray:
        step = max(step, self._resolution)
        multiples = np.arange(np.ceil(low / step), np.floor(high / step) + 1) * step
        # The product has rounding error in its last digits: 3 x 0.1 is not 0.3.
        return np.array([float(f"{multiple:.15g}") for multiple in multiples])
