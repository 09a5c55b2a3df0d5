"""
Holds sets of grid values as bit masks, and finds the grid values that each split sends right.

A mask is one 64-bit integer, so a long grid is cut into chunks that each fit in one.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from icereport.models.trees import TreeBatch

WORD_BITS = 64
CHUNK_VALUES = WORD_BITS - 1  # `CurveSums.runs` needs the top bit for a carry
MOST_CHUNKS = 64  # in one pass over the trees
NO_CHUNK = -1
_WORDS_AT_ONCE = 2048


class EncodedGrid(NamedTuple):
    """A feature's grid values as the trees see them."""

    columns: np.ndarray  # (columns) the columns of the model's input that the feature sets
    values: np.ndarray  # (columns, grid values)


class GridChunk(NamedTuple):
    """Consecutive grid values of one feature, few enough for one mask."""

    feature: int
    span: slice  # of the feature's grid
    encoded: EncodedGrid

    @property
    def size(self) -> int:
        """The number of grid values."""
        return self.span.stop - self.span.start


class GridSplits(NamedTuple):
    """How each node of a tree batch divides the grid values."""

    chunk: np.ndarray  # (nodes) the chunk that sets the node's column, or NO_CHUNK
    right_mask: np.ndarray  # (nodes) that chunk's grid values that go right


@dataclass(eq=False)
class SweepPass:
    """Grid chunks that set different columns, so that one walk of the trees serves them all."""

    chunks: list[GridChunk] = field(default_factory=list)
    columns: set[int] = field(default_factory=set)

    @property
    def full_masks(self) -> np.ndarray:
        """(chunks) the mask of all of each chunk's grid values."""
        return np.array([(1 << chunk.size) - 1 for chunk in self.chunks], dtype=np.uint64)

    def has_room_for(self, columns: set[int]) -> bool:
        """Whether a chunk that sets these columns can join the pass."""
        return len(self.chunks) < MOST_CHUNKS and self.columns.isdisjoint(columns)

    def grid_splits(self, batch: TreeBatch, width: int) -> GridSplits:
        """Apply every split to the grid values. The model's input has `width` columns."""
        # A leaf's column is -1, which finds the extra entry at the end.
        chunk_of_column = np.full(width + 1, NO_CHUNK, dtype=np.int8)
        grid_of_column = np.zeros((width, WORD_BITS))
        for index, chunk in enumerate(self.chunks):
            chunk_of_column[chunk.encoded.columns] = index
            grid_of_column[chunk.encoded.columns, : chunk.size] = chunk.encoded.values

        chunk_of_node = chunk_of_column.take(batch.column)
        splits = np.flatnonzero(chunk_of_node != NO_CHUNK)
        right_mask = np.zeros(len(chunk_of_node), dtype=np.uint64)
        right_mask[splits] = right_bits(batch, splits, batch.split_inputs(grid_of_column))[:, 0]
        return GridSplits(chunk_of_node, right_mask)


def plan_passes(grids: Sequence[EncodedGrid]) -> list[SweepPass]:
    """Cut each feature's grid into chunks, and put each in the first pass with room for it."""
    passes: list[SweepPass] = []
    for feature, grid in enumerate(grids):
        columns = set(grid.columns.tolist())
        with_room = (sweep_pass for sweep_pass in list(passes) if sweep_pass.has_room_for(columns))
        for chunk in _chunks(feature, grid):
            chosen = next(with_room, None)
            if chosen is None:
                chosen = SweepPass()
                passes.append(chosen)
            chosen.chunks.append(chunk)
            chosen.columns |= columns
    return passes


def right_bits(batch: TreeBatch, splits: np.ndarray, inputs: np.ndarray) -> np.ndarray:
    """
    (splits, words) for each of the nodes `splits`, a bit per case that is set if it goes right.

    `inputs` is (split inputs, cases). The cases are rows or grid values, and fill whole words.
    """
    words = inputs.shape[1] // WORD_BITS
    bits = np.empty((len(splits), words), dtype="<u8")
    step = max(1, _WORDS_AT_ONCE // words)
    for start in range(0, len(splits), step):
        nodes = splits[start : start + step]
        thresholds = batch.threshold.take(nodes)[:, None]
        goes_right = inputs.take(batch.input_index.take(nodes), axis=0) > thresholds
        packed = np.packbits(goes_right, bitorder="little").view("<u8")
        bits[start : start + step] = packed.reshape(len(nodes), words)
    return bits


def _chunks(feature: int, grid: EncodedGrid) -> list[GridChunk]:
    size = grid.values.shape[1]
    chunks = []
    for start in range(0, size, CHUNK_VALUES):
        span = slice(start, min(start + CHUNK_VALUES, size))
        chunks.append(GridChunk(feature, span, EncodedGrid(grid.columns, grid.values[:, span])))
    return chunks
