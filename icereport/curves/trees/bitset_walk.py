"""
Follows paths and detours as `row_walk` does, but moves all the rows at a node together.

A set of rows is a row bitset: 64-bit words, with one bit for each row. The work grows with the
number of nodes more than with the number of rows, which suits the small trees of boosting.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from icereport.curves.trees.curve_sums import CurveSums
from icereport.curves.trees.grid_masks import WORD_BITS, GridSplits, right_bits
from icereport.models.trees import TreeBatch

_NODE_WORDS_AT_ONCE = 2**17
_WORDS_UNPACKED_AT_ONCE = 2**14


class BitsetDetours(NamedTuple):
    """Sets of grid values that have left the own paths of sets of rows."""

    node: np.ndarray  # (detours)
    chunk: np.ndarray  # (detours)
    mask: np.ndarray  # (detours) of the chunk's grid values
    rows: np.ndarray  # (detours, words) row bitsets

    def take(self, which: np.ndarray) -> "BitsetDetours":
        """The detours at these positions."""
        return BitsetDetours(*(field.take(which, axis=0) for field in self))


class BitsetWalk:
    """A walk of one tree batch, for a block of rows whose `inputs` are (split inputs, rows)."""

    def __init__(
        self, batch: TreeBatch, splits: GridSplits, inputs: np.ndarray, full_masks: np.ndarray
    ) -> None:
        self.batch = batch
        self.splits = splits
        self.full_masks = full_masks
        self.is_split = batch.column >= 0
        tree_sizes = np.diff(batch.roots, append=len(batch.column))
        self.tree_of_node = np.repeat(np.arange(len(batch.roots)), tree_sizes)

        self.rows = inputs.shape[1]
        self.padded_rows = WORD_BITS * math.ceil(self.rows / WORD_BITS)
        is_row = np.arange(self.padded_rows) < self.rows
        self.all_rows = np.packbits(is_row, bitorder="little").view("<u8")

        # Boosted trees often repeat a test, so each distinct one is applied to the rows once.
        self.test_of_node, node_of_test = _distinct_tests(batch)
        padded_inputs = np.pad(inputs, [(0, 0), (0, self.padded_rows - self.rows)])
        self.right_rows_of_test = right_bits(batch, node_of_test, padded_inputs)

    def add_to(self, sums: CurveSums) -> None:
        """Add the batch's leaves to the rows' curves."""
        batch = self.batch
        node_words = len(batch.column) * len(self.all_rows)
        trees_at_once = max(1, _NODE_WORDS_AT_ONCE * len(batch.roots) // node_words)
        for first_tree in range(0, len(batch.roots), trees_at_once):
            roots = batch.roots[first_tree : first_tree + trees_at_once]
            leaves, leaf_rows, starts = self._follow_own_paths(roots)
            own_values = self._own_values(leaves, leaf_rows, first_tree, len(roots))
            by_tree = own_values.reshape(-1, len(roots), self.padded_rows)
            sums.add_own(batch.first_output, by_tree.sum(axis=1)[:, : self.rows])
            self._add_detours(sums, self._follow_detours(starts), own_values, first_tree)

    def _follow_own_paths(
        self, roots: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, list[BitsetDetours]]:
        """The leaves, the row bitset of each leaf, and the detours that start at each level."""
        node = roots
        rows = np.tile(self.all_rows, (len(roots), 1))
        # (nodes, chunks + 1) the grid values that reach the node along with its rows.
        # The last slot is an empty mask, which NO_CHUNK (-1) finds.
        on_path = np.tile(np.append(self.full_masks, np.uint64(0)), (len(roots), 1))
        leaves = []
        leaf_rows = []
        starts = []
        while len(node):
            at_split = self.is_split.take(node)
            leaves.append(node[~at_split])
            leaf_rows.append(rows.compress(~at_split, axis=0))
            parents = np.flatnonzero(at_split & _has_rows(rows))
            node = node.take(parents)
            rows = rows.take(parents, axis=0)

            chunk = self.splits.chunk.take(node)
            present = on_path[parents, chunk]
            to_right = present & self.splits.right_mask.take(node)
            right_rows = rows & self._right_rows(node)

            # The next level holds all the left children, then all the right ones.
            node = self.batch.children.take(node, axis=0).T.ravel()
            chunk = np.tile(chunk, 2)
            rows = np.concatenate([rows ^ right_rows, right_rows])
            mask = np.concatenate([present ^ to_right, to_right])
            on_path = on_path.take(np.tile(parents, 2), axis=0)
            on_path[np.arange(len(node)), chunk] = mask

            # The grid values that go to one child are a detour for the rows that go to its
            # sibling. That is half a level away, and a negative index wraps round to it.
            new = np.flatnonzero(mask != 0)
            sibling_rows = rows.take(new - len(parents), axis=0)
            starts.append(
                BitsetDetours(node.take(new), chunk.take(new), mask.take(new), sibling_rows)
            )
        return np.concatenate(leaves), np.concatenate(leaf_rows), starts

    def _own_values(
        self, leaves: np.ndarray, leaf_rows: np.ndarray, first_tree: int, trees: int
    ) -> np.ndarray:
        """(outputs, trees x padded rows) the value of each row's own leaf in each tree."""
        values = self.batch.values.take(leaves, axis=1)
        tree_start = self._tree_start(leaves, first_tree)
        own_values = np.zeros((len(values), trees * self.padded_rows))
        for members in _unpack(leaf_rows):
            cells = members.cells(tree_start)
            for output, output_values in enumerate(values):
                own_values[output][cells] = output_values.take(members.bitset)
        return own_values

    def _follow_detours(self, starts: list[BitsetDetours]) -> BitsetDetours:
        """The detours, and those that branch from them, once all have reached their leaves."""
        finished = []
        arriving: list[BitsetDetours] = []
        while starts or any(len(part.node) for part in arriving):
            # Detours join the walk when it gets to the level at which they start.
            detours = _concatenate(arriving + starts[:1])
            starts = starts[1:]
            at_split = self.is_split.take(detours.node)
            is_used = _has_rows(detours.rows) & (detours.mask != 0)
            finished.append(detours.take(np.flatnonzero(is_used & ~at_split)))
            arriving = self._step(detours.take(np.flatnonzero(is_used & at_split)))
        return _concatenate(finished)

    def _step(self, detours: BitsetDetours) -> list[BitsetDetours]:
        """Move the detours down a level, to both children."""
        node, chunk, mask, rows = detours
        # Most splits divide a detour's rows, and pass on all its grid values.
        right_rows = self._right_rows(node)
        right_rows &= rows
        left_rows = rows ^ right_rows
        to_left = mask.copy()
        to_right = mask

        # A split on the detour's own feature divides its grid values, and passes on all its rows.
        on_feature = np.flatnonzero(self.splits.chunk.take(node) == chunk)
        undivided_rows = rows.take(on_feature, axis=0)
        left_rows[on_feature] = undivided_rows
        right_rows[on_feature] = undivided_rows
        right_mask = self.splits.right_mask.take(node.take(on_feature))
        to_left[on_feature] &= ~right_mask
        to_right[on_feature] &= right_mask

        left, right = self.batch.children.take(node, axis=0).T
        return [
            BitsetDetours(left, chunk, to_left, left_rows),
            BitsetDetours(right, chunk, to_right, right_rows),
        ]

    def _add_detours(
        self, sums: CurveSums, ends: BitsetDetours, own_values: np.ndarray, first_tree: int
    ) -> None:
        """For each detour's rows and grid values, put its leaf in place of the row's own."""
        # In this order, one chunk's part of the sums stays in the processor's cache.
        ends = ends.take(ends.chunk.argsort(kind="stable"))
        for which, start, stop in sums.runs(ends.chunk, ends.mask):
            leaves = ends.node[which]
            values = self.batch.values.take(leaves, axis=1)
            tree_start = self._tree_start(leaves, first_tree)
            for members in _unpack(ends.rows[which]):
                changes = values.take(members.bitset, axis=1)
                changes -= own_values.take(members.cells(tree_start), axis=1)
                sums.add_runs(
                    self.batch.first_output, members.cells(start), members.cells(stop), changes
                )

    def _right_rows(self, node: np.ndarray) -> np.ndarray:
        """(nodes, words) the rows that each node would send right."""
        return self.right_rows_of_test.take(self.test_of_node.take(node), axis=0)

    def _tree_start(self, node: np.ndarray, first_tree: int) -> np.ndarray:
        """(nodes) where each node's tree starts in the result of `_own_values`."""
        return (self.tree_of_node.take(node) - first_tree) * self.padded_rows


def _distinct_tests(batch: TreeBatch) -> tuple[np.ndarray, np.ndarray]:
    """Number the distinct pairs of input and threshold. Gives each node's, and a node for each."""
    splits = np.flatnonzero(batch.column >= 0)
    _, threshold_rank = np.unique(batch.threshold.take(splits), return_inverse=True)
    keys = threshold_rank * batch.input_count + batch.input_index.take(splits)
    tests, test_of_split = np.unique(keys, return_inverse=True)
    test_of_node = np.zeros(len(batch.column), dtype=np.intp)
    test_of_node[splits] = test_of_split
    node_of_test = np.empty(len(tests), dtype=np.intp)
    node_of_test[test_of_split] = splits
    return test_of_node, node_of_test


class _Members(NamedTuple):
    """The set bits of some row bitsets, one entry for each."""

    bitset: np.ndarray
    row: np.ndarray

    def cells(self, starts: np.ndarray) -> np.ndarray:
        """Each member's cell, given `starts` (bitsets), the cell of row 0 for each bitset."""
        cells = starts.take(self.bitset)
        cells += self.row
        return cells


def _unpack(bitsets: np.ndarray) -> Iterator[_Members]:
    """List the rows in `bitsets` (bitsets, words), a limited number of bitsets at a time."""
    words = bitsets.shape[1]
    step = max(1, _WORDS_UNPACKED_AT_ONCE // words)
    for first in range(0, len(bitsets), step):
        all_bytes = bitsets[first : first + step].astype("<u8", copy=False).view(np.uint8).ravel()
        # Most bytes are zero, so only the others are unpacked.
        kept = np.flatnonzero(all_bytes != 0)
        bits = np.unpackbits(all_bytes.take(kept), bitorder="little").view(bool)
        set_bits = np.flatnonzero(bits)
        # Count the skipped bits back in. `>> 3` gives a bit's byte.
        bits_skipped = 8 * (kept - np.arange(len(kept)))
        position = bits_skipped.take(set_bits >> 3)
        position += set_bits

        # This is divmod, in place because the arrays are long.
        bitset = position // (words * WORD_BITS)
        position -= bitset * (words * WORD_BITS)
        bitset += first
        yield _Members(bitset, row=position)


def _has_rows(bitsets: np.ndarray) -> np.ndarray:
    by_word = np.ascontiguousarray((bitsets != 0).T)  # NumPy is slow along a short inner axis
    return np.asarray(by_word.any(axis=0))


def _concatenate(parts: list[BitsetDetours]) -> BitsetDetours:
    fields = zip(*parts, strict=True)
    return BitsetDetours(*(np.concatenate(field) for field in fields))
