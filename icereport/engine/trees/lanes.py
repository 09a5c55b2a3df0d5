"""Plugs as bits. A lane is a run of one feature's grid_values, short enough that any set of them is one integer."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from icereport.inputs.tree_form import TreeBatch

LANE_VALUES = 63  # the 64th bit takes the carry that finds the end of a run
MOST_LANES = 64  # in one pass over the trees
NO_LANE = -1
_SPLITS_AT_ONCE = 2048


class EncodedGrid(NamedTuple):
    """A feature's grid_values as the trees see them."""

    columns: np.ndarray  # of the model's input
    values: np.ndarray  # (columns, grid_values)


class Lane(NamedTuple):
    feature: int
    grid_values: slice
    encoded: EncodedGrid

    @property
    def size(self) -> int:
        return self.grid_values.stop - self.grid_values.start


class Forks(NamedTuple):
    """How each node of a batch parts the grid_values."""

    lane: np.ndarray  # (nodes) whose column the node reads, or NO_LANE
    right: np.ndarray  # (nodes) mask of that lane's grid_values that go right


@dataclass(eq=False)
class Pass:
    """Lanes that set different columns, and so can be swept together."""

    lanes: list[Lane] = field(default_factory=list)
    columns: set[int] = field(default_factory=set)

    @property
    def masks(self) -> np.ndarray:
        """(lanes) all of each lane's grid_values."""
        return np.array([(1 << lane.size) - 1 for lane in self.lanes], dtype=np.uint64)

    def forks(self, batch: TreeBatch, width: int) -> Forks:
        """`width` is the number of columns in the model's input."""
        lane_of_column = np.full(width + 1, NO_LANE, dtype=np.int8)  # a leaf's column is the last
        plugged = np.zeros((width, 64))
        for index, lane in enumerate(self.lanes):
            lane_of_column[lane.encoded.columns] = index
            plugged[lane.encoded.columns, : lane.size] = lane.encoded.values
        lanes = lane_of_column.take(batch.column)
        splits = np.flatnonzero(lanes != NO_LANE)
        right = np.zeros(len(lanes), dtype=np.uint64)
        right[splits] = right_bits(batch, splits, batch.readings(plugged))[:, 0]
        return Forks(lanes, right)


def passes_of(features: Sequence[EncodedGrid]) -> list[Pass]:
    passes: list[Pass] = []
    for feature, (columns, values) in enumerate(features):
        taken = set(columns.tolist())
        vacant = (
            one for one in passes if len(one.lanes) < MOST_LANES and one.columns.isdisjoint(taken)
        )
        vacancies = list(vacant)[::-1]
        for start in range(0, values.shape[1], LANE_VALUES):
            if not vacancies:
                passes.append(Pass())
            chosen = vacancies.pop() if vacancies else passes[-1]
            grid_values = slice(start, min(start + LANE_VALUES, values.shape[1]))
            chosen.lanes.append(
                Lane(feature, grid_values, EncodedGrid(columns, values[:, grid_values]))
            )
            chosen.columns |= taken
    return passes


def right_bits(batch: TreeBatch, splits: np.ndarray, readings: np.ndarray) -> np.ndarray:
    """(splits, words) a bit for each of the columns of `readings`, a multiple of 64, set if it goes right."""
    bits = np.empty((len(splits), readings.shape[1] // 64), dtype="<u8")
    step = max(1, _SPLITS_AT_ONCE // bits.shape[1])
    for start in range(0, len(splits), step):
        some = splits[start : start + step]
        goes_right = (
            readings.take(batch.reading.take(some), axis=0) > batch.threshold.take(some)[:, None]
        )
        bits[start : start + step] = (
            np.packbits(goes_right, bitorder="little").view("<u8").reshape(len(some), -1)
        )
    return bits
