"""
The sweep, a row at a time.

A row follows its own path down a tree. At a split on a swept feature, the grid_values that would go the other
way leave on a detour, where that feature is free and all others keep the row's values. Each leaf that a
detour reaches replaces the row's own leaf for the grid_values that got there. All rows and several trees move
down one level together.
"""

from typing import NamedTuple

import numpy as np

from icereport.engine.trees.lanes import NO_LANE, Forks
from icereport.engine.trees.tally import Tally
from icereport.inputs.tree_form import TreeBatch

_PATHS_AT_ONCE = 8192  # each spawns about as many detours as it has splits
_STEPS_BETWEEN_SORTINGS = 3


class Detours(NamedTuple):
    node: np.ndarray
    path: np.ndarray  # tree * rows + row
    lane: np.ndarray
    mask: np.ndarray  # of the lane's grid_values


class Walk:
    def __init__(
        self, batch: TreeBatch, forks: Forks, readings: np.ndarray, masks: np.ndarray
    ) -> None:
        self.batch, self.forks, self.masks = batch, forks, masks
        self.rows = readings.shape[1]
        self.readings = readings.ravel()
        self.first_cell = batch.reading * self.rows
        self.children = batch.children.ravel()
        self.is_split = batch.column >= 0

    def add_to(self, tally: Tally) -> None:
        batch = self.batch
        step = max(
            1, _PATHS_AT_ONCE // (self.rows * (1 + len(batch.values) // 8))
        )  # fewer, with many classes
        for first in range(0, len(batch.roots), step):
            roots = batch.roots[first : first + step]
            row_of_path = np.tile(np.arange(self.rows), len(roots))
            leaves, detours = self._own_paths(np.repeat(roots, self.rows), row_of_path)
            own = batch.values.take(leaves, axis=1)
            tally.own[batch.first_output :][: len(own)] += own.reshape(len(own), -1, self.rows).sum(
                axis=1
            )
            leaf, path, lane, mask = self._ends(detours, row_of_path)
            changes, row = (
                batch.values.take(leaf, axis=1) - own.take(path, axis=1),
                row_of_path.take(path),
            )
            for which, start, stop in tally.runs(lane, mask):
                tally.add(
                    batch.first_output, start + row[which], stop + row[which], changes[:, which]
                )

    def _goes_right(self, node: np.ndarray, row: np.ndarray) -> np.ndarray:
        cell = self.first_cell.take(node)
        cell += row
        return self.readings.take(cell) > self.batch.threshold.take(node)

    def _own_paths(self, node: np.ndarray, row: np.ndarray) -> tuple[np.ndarray, Detours]:
        """Each path's leaf, and the start of every detour."""
        leaves, path, starts = np.empty_like(node), np.arange(len(node)), []
        # The grid_values of each lane that are still on the row's own path. NO_LANE finds the empty first slot.
        following = np.tile(np.append(np.uint64(0), self.masks), len(node))
        slots = len(self.masks) + 1
        while len(node):
            right, lane = self._goes_right(node, row), self.forks.lane.take(node)
            slot = path * slots + (lane - NO_LANE)
            present = following.take(slot)
            leaving = present & (self.forks.right.take(node) ^ -right.astype(np.uint64))
            following[slot] = present ^ leaving
            branch, some = 2 * node + right, np.flatnonzero(leaving != 0)
            other_child = self.children.take(branch.take(some) ^ 1)
            starts.append(
                Detours(other_child, path.take(some), lane.take(some), leaving.take(some))
            )
            node = self.children.take(branch)
            if not (going := self.is_split.take(node)).all():
                leaves[path] = node
                kept = np.flatnonzero(going)
                node, path, row = node.take(kept), path.take(kept), row.take(kept)
        return leaves, _joined(starts)

    def _ends(self, detours: Detours, row_of_path: np.ndarray) -> Detours:
        """Follow detours to their leaves."""
        ended = [_taken(detours, np.arange(0))]
        while len(detours.node):
            row, spawned = row_of_path.take(detours.path), []
            for _ in range(_STEPS_BETWEEN_SORTINGS):
                detours, others = self._step(detours, row)
                spawned.append(others)
            going = self.is_split.take(detours.node)
            ended.append(_taken(detours, np.flatnonzero(~going)))
            detours = _joined([_taken(detours, np.flatnonzero(going)), *spawned])
        return _joined(ended)

    def _step(self, detours: Detours, row: np.ndarray) -> tuple[Detours, Detours]:
        """Move down a level. Where a detour's grid_values part, the left ones become a new detour."""
        node, path, lane, mask = detours
        right = self._goes_right(node, row)
        free = np.flatnonzero(self.forks.lane.take(node) == lane)
        present = mask.take(free)
        to_right = present & self.forks.right.take(node.take(free))
        right[free] = any_right = to_right != 0
        parting = np.flatnonzero(any_right & (to_right != present))
        parted, to_right = free.take(parting), to_right.take(parting)
        left_child = self.children.take(2 * node.take(parted))
        others = Detours(
            left_child, path.take(parted), lane.take(parted), mask.take(parted) ^ to_right
        )
        mask[parted] = to_right
        node += node
        node += right
        return Detours(self.children.take(node), path, lane, mask), others


def _taken(detours: Detours, which: np.ndarray) -> Detours:
    return Detours(*(part.take(which) for part in detours))


def _joined(parts: list[Detours]) -> Detours:
    return Detours(*map(np.concatenate, zip(*parts, strict=True)))
