"""Adding leaves into curves, by marking only where each curve steps up and down."""

from collections.abc import Iterator, Sequence

import numpy as np


class Tally:
    """The curves of some rows in some lanes, as differences from each row's own sum of leaves."""

    def __init__(self, outputs: int, lane_sizes: Sequence[int], rows: int) -> None:
        self.rows = rows
        self.own = np.zeros((outputs, rows))
        self._lane_sizes = lane_sizes
        # A run of grid_values ends one past its last, so each lane has a spare place.
        self._shape = (outputs, len(lane_sizes), max(lane_sizes) + 1, rows)
        self._steps = np.zeros((outputs, int(np.prod(self._shape[1:]))))

    def runs(
        self, lane: np.ndarray, mask: np.ndarray
    ) -> Iterator[tuple[np.ndarray | slice, np.ndarray, np.ndarray]]:
        """
        Cut masks, none empty, into runs of set bits. For the first runs, then the second and so on:
        which masks have one, and the cells of row 0 where it starts and stops.
        """
        which: np.ndarray | slice = slice(None)
        first_place = lane.astype(np.intp) * self._shape[2]
        while len(mask):
            lowest = mask & -mask
            carried = mask + lowest
            start, stop = (
                first_place + _bit_index(lowest),
                first_place + _bit_index(carried & ~mask),
            )
            yield which, start * self.rows, stop * self.rows
            mask = mask & carried
            more = np.flatnonzero(mask != 0)
            which = more if isinstance(which, slice) else which.take(more)
            mask, first_place = mask.take(more), first_place.take(more)

    def add(
        self, first_output: int, start: np.ndarray, stop: np.ndarray, changes: np.ndarray
    ) -> None:
        """Raise the curves by `changes` (outputs, runs) from the cells `start` to the cells `stop`."""
        for steps, change in zip(self._steps[first_output:], changes, strict=False):
            np.add.at(steps, start, change)
            np.subtract.at(steps, stop, change)

    def curves(self) -> list[np.ndarray]:
        """For each lane, sums of leaves (rows, grid_values, outputs). This uses the tally up."""
        sums = self._steps.reshape(self._shape)
        sums[:, :, 0] += self.own[:, None]
        for place in range(
            1, self._shape[2] - 1
        ):  # several times quicker than cumsum along an inner axis
            sums[:, :, place] += sums[:, :, place - 1]
        return [sums[:, lane, :size].T for lane, size in enumerate(self._lane_sizes)]


def _bit_index(single_bits: np.ndarray) -> np.ndarray:
    """A power of two's exponent, read from its floating-point form."""
    return ((single_bits.view(np.int64).astype(np.float64).view(np.int64) >> 52) & 0x7FF) - 1023
