"""
Adds leaves into curves.

A detour raises a curve over a run of neighbouring grid values. Only the step up at the run's start
and the step down after its end are recorded, and one cumulative sum then gives the curve.
"""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np


class Runs(NamedTuple):
    """One run of set bits from each of some masks. Add a row's number to find its own cells."""

    which: np.ndarray | slice  # the masks that have such a run
    start: np.ndarray  # the cell, for row 0, of the run's first grid value
    stop: np.ndarray  # the cell after its last


class CurveSums:
    """The sums of leaves for a block of rows, at the grid values of one pass."""

    def __init__(self, outputs: int, chunk_sizes: Sequence[int], rows: int) -> None:
        self.rows = rows
        self._chunk_sizes = chunk_sizes
        self._positions = max(chunk_sizes) + 1  # a run stops one past its last grid value
        self.own = np.zeros((outputs, rows))  # the sum of each row's own leaves
        self.steps = np.zeros((outputs, len(chunk_sizes), self._positions, rows))
        self._cells = self.steps.reshape(outputs, math.prod(self.steps.shape[1:]))

    def add_own(self, first_output: int, leaf_sums: np.ndarray) -> None:
        """Add `leaf_sums` (outputs, rows), of the rows' own leaves, to their whole curves."""
        self.own[first_output : first_output + len(leaf_sums)] += leaf_sums

    def runs(self, chunk: np.ndarray, mask: np.ndarray) -> Iterator[Runs]:
        """Yield every mask's first run of set bits, then the second runs, and so on. None is 0."""
        which: np.ndarray | slice = slice(None)
        chunk_start = chunk.astype(np.intp) * self._positions
        while len(mask):
            # Adding its lowest bit to a mask clears the first run and sets the bit after it.
            lowest_bit = mask & -mask
            carried = mask + lowest_bit
            start = chunk_start + _bit_index(lowest_bit)
            stop = chunk_start + _bit_index(carried & ~mask)
            yield Runs(which, start * self.rows, stop * self.rows)

            mask = mask & carried
            unfinished = np.flatnonzero(mask != 0)
            mask = mask.take(unfinished)
            chunk_start = chunk_start.take(unfinished)
            if isinstance(which, slice):
                which = unfinished
            else:
                which = which.take(unfinished)

    def add_runs(
        self, first_output: int, start: np.ndarray, stop: np.ndarray, changes: np.ndarray
    ) -> None:
        """Raise the curves by `changes` (outputs, runs), from the cells `start` up to `stop`."""
        for output, change in enumerate(changes, first_output):
            np.add.at(self._cells[output], start, change)
            np.subtract.at(self._cells[output], stop, change)

    def curves(self) -> list[np.ndarray]:
        """Each chunk's sums (rows, grid values, outputs). Call it once: it overwrites the steps."""
        sums = self.steps
        sums[:, :, 0] += self.own[:, None]
        # This loop is several times quicker than cumsum along an inner axis.
        for position in range(1, self._positions - 1):
            sums[:, :, position] += sums[:, :, position - 1]
        return [sums[:, chunk, :size].T for chunk, size in enumerate(self._chunk_sizes)]


def _bit_index(single_bits: np.ndarray) -> np.ndarray:
    """The position of each integer's one set bit, which is its exponent as a float64."""
    float_bits = single_bits.view(np.int64).astype(np.float64).view(np.int64)
    return ((float_bits >> 52) & 0x7FF) - 1023
