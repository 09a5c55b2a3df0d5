"""
Follows each row's own path and its detours down a batch of trees.

The package's docstring explains detours, with an example. A path is one row in one tree. Many
paths move down a level together, so that each step is a few operations on long arrays.
"""

from typing import NamedTuple

import numpy as np

from icereport.curves.trees.curve_sums import CurveSums
from icereport.curves.trees.grid_masks import GridSplits
from icereport.models.trees import TreeBatch

_PATHS_AT_ONCE = 8192  # each starts about as many detours as it has splits
_STEPS_AT_ONCE = 3  # between the removals of finished detours, which cost more than a step


class Detours(NamedTuple):
    """Sets of grid values that have left a row's own path. Every field is (detours)."""

    node: np.ndarray
    path: np.ndarray  # tree * rows + row
    chunk: np.ndarray
    mask: np.ndarray  # of the chunk's grid values

    def take(self, which: np.ndarray) -> "Detours":
        """The detours at these positions."""
        return Detours(*(field.take(which) for field in self))


class RowWalk:
    """A walk of one tree batch, for a block of rows whose `inputs` are (split inputs, rows)."""

    def __init__(
        self, batch: TreeBatch, splits: GridSplits, inputs: np.ndarray, full_masks: np.ndarray
    ) -> None:
        self.batch = batch
        self.splits = splits
        self.full_masks = full_masks
        self.rows = inputs.shape[1]
        self.is_split = batch.column >= 0
        # Flat arrays are quicker to index.
        self.inputs = inputs.ravel()
        self.input_start = batch.input_index * self.rows  # (nodes) where row 0's input is
        self.children = batch.children.ravel()  # left at 2 * node, and right just after it

    def add_to(self, sums: CurveSums) -> None:
        """Add the batch's leaves to the rows' curves."""
        # Many outputs make each path larger, so fewer go at once.
        size_of_path = 1 + len(self.batch.values) // 8
        trees_at_once = max(1, _PATHS_AT_ONCE // (self.rows * size_of_path))
        for first in range(0, len(self.batch.roots), trees_at_once):
            self._add_trees(sums, self.batch.roots[first : first + trees_at_once])

    def _add_trees(self, sums: CurveSums, roots: np.ndarray) -> None:
        batch = self.batch
        row_of_path = np.tile(np.arange(self.rows), len(roots))
        own_leaves, detours = self._follow_own_paths(np.repeat(roots, self.rows), row_of_path)
        own_values = batch.values.take(own_leaves, axis=1)  # (outputs, paths)
        by_tree = own_values.reshape(-1, len(roots), self.rows)
        sums.add_own(batch.first_output, by_tree.sum(axis=1))

        ends = self._follow_detours(detours, row_of_path)
        changes = batch.values.take(ends.node, axis=1) - own_values.take(ends.path, axis=1)
        row_of_end = row_of_path.take(ends.path)
        for which, start, stop in sums.runs(ends.chunk, ends.mask):
            row = row_of_end[which]
            sums.add_runs(batch.first_output, start + row, stop + row, changes[:, which])

    def _goes_right(self, node: np.ndarray, row: np.ndarray) -> np.ndarray:
        cell = self.input_start.take(node)
        cell += row
        return self.inputs.take(cell) > self.batch.threshold.take(node)

    def _follow_own_paths(self, node: np.ndarray, row: np.ndarray) -> tuple[np.ndarray, Detours]:
        """From each path's root and row, find its leaf and the start of each of its detours."""
        leaves = np.empty_like(node)
        path = np.arange(len(node))
        starts = []
        # For each path and chunk, the grid values that have not left the path yet.
        # A path's first slot is an empty mask, which NO_CHUNK (-1) finds.
        slots_per_path = 1 + len(self.full_masks)
        on_path = np.tile(np.append(np.uint64(0), self.full_masks), len(node))
        while len(node):
            goes_right = self._goes_right(node, row)
            chunk = self.splits.chunk.take(node)
            slot = path * slots_per_path + (chunk + 1)
            present = on_path.take(slot)
            # Negating 1 sets every bit, so the mask is inverted where the row goes right.
            other_way = self.splits.right_mask.take(node) ^ -goes_right.astype(np.uint64)
            leaving = present & other_way
            on_path[slot] = present ^ leaving

            branch = 2 * node + goes_right
            new = np.flatnonzero(leaving != 0)
            other_child = self.children.take(branch.take(new) ^ 1)
            starts.append(Detours(other_child, path.take(new), chunk.take(new), leaving.take(new)))

            node = self.children.take(branch)
            at_split = self.is_split.take(node)
            if not at_split.all():
                leaves[path] = node
                unfinished = np.flatnonzero(at_split)
                node = node.take(unfinished)
                path = path.take(unfinished)
                row = row.take(unfinished)
        return leaves, _concatenate(starts)

    def _follow_detours(self, detours: Detours, row_of_path: np.ndarray) -> Detours:
        """The detours, and those that branch from them, once all have reached their leaves."""
        finished = [detours.take(np.arange(0))]
        while len(detours.node):
            row = row_of_path.take(detours.path)
            branches = []
            # A leaf is its own child, so a detour that finishes early stays where it is.
            for _ in range(_STEPS_AT_ONCE):
                detours, branched = self._step(detours, row)
                branches.append(branched)
            at_split = self.is_split.take(detours.node)
            finished.append(detours.take(np.flatnonzero(~at_split)))
            unfinished = detours.take(np.flatnonzero(at_split))
            detours = _concatenate([unfinished, *branches])
        return _concatenate(finished)

    def _step(self, detours: Detours, row: np.ndarray) -> tuple[Detours, Detours]:
        """Move the detours down a level. Returns them, and the new ones that branch off."""
        node, path, chunk, mask = detours
        goes_right = self._goes_right(node, row)

        # At a split on the detour's own feature, its grid values decide and the row does not.
        on_feature = np.flatnonzero(self.splits.chunk.take(node) == chunk)
        present = mask.take(on_feature)
        to_right = present & self.splits.right_mask.take(node.take(on_feature))
        any_right = to_right != 0
        goes_right[on_feature] = any_right

        # Where they go both ways, those that go left become a new detour.
        both_ways = np.flatnonzero(any_right & (to_right != present))
        divided = on_feature.take(both_ways)
        to_right = to_right.take(both_ways)
        to_left = mask.take(divided) ^ to_right
        left_child = self.children.take(2 * node.take(divided))
        branched = Detours(left_child, path.take(divided), chunk.take(divided), to_left)
        mask[divided] = to_right

        # This is 2 * node + goes_right, in place to save two allocations.
        branch = np.add(node, node, out=node)
        branch += goes_right
        return Detours(self.children.take(branch), path, chunk, mask), branched


def _concatenate(parts: list[Detours]) -> Detours:
    fields = zip(*parts, strict=True)
    return Detours(*(np.concatenate(field) for field in fields))
