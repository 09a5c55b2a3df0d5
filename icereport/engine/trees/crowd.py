"""
The sweep of `walk`, with all the rows at a node moving as one crowd, a bit for each row.

Its work grows with the nodes rather than the rows, so it suits the small trees of boosting.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from icereport.engine.trees.lanes import Forks, right_bits
from icereport.engine.trees.tally import Tally
from icereport.inputs.tree_form import TreeBatch

_NODE_WORDS_AT_ONCE = 2**17
_WORDS_UNPACKED_AT_ONCE = 2**14


class Detours(NamedTuple):
    node: np.ndarray
    lane: np.ndarray
    mask: np.ndarray  # of the lane's grid_values
    rows: np.ndarray  # (detours, words)


class CrowdWalk:
    def __init__(
        self, batch: TreeBatch, forks: Forks, readings: np.ndarray, masks: np.ndarray
    ) -> None:
        self.batch, self.forks, self.masks = batch, forks, masks
        self.count = readings.shape[1]
        self.width = self.count + -self.count % 64
        self.everyone = np.packbits(np.arange(self.width) < self.count, bitorder="little").view(
            "<u8"
        )
        self.is_split = batch.column >= 0
        self.tree_of = np.repeat(
            np.arange(len(batch.roots)), np.diff(batch.roots, append=len(self.is_split))
        )
        self.test_of, self.rows_right = self._tests(
            np.pad(readings, [(0, 0), (0, self.width - self.count)])
        )

    def add_to(self, tally: Tally) -> None:
        batch = self.batch
        step = max(
            1, _NODE_WORDS_AT_ONCE * len(batch.roots) // (len(self.is_split) * len(self.everyone))
        )
        for first in range(0, len(batch.roots), step):
            roots = batch.roots[first : first + step]
            own = np.zeros((len(batch.values), len(roots) * self.width))
            starts = self._own_paths(roots, own)
            sums = own.reshape(len(own), -1, self.width).sum(axis=1)
            tally.own[batch.first_output :][: len(own)] += sums[:, : self.count]
            self._add(tally, _joined(list(self._ends(starts))), own, first)

    def _tests(self, readings: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each node's test, and the rows that each test sends right. Boosted trees repeat their tests often."""
        splits = np.flatnonzero(self.is_split)
        rank = np.unique(self.batch.threshold.take(splits), return_inverse=True)[1]
        keys, test = np.unique(
            rank * len(readings) + self.batch.reading.take(splits), return_inverse=True
        )
        test_of, example = (
            np.zeros(len(self.is_split), dtype=np.intp),
            np.empty(len(keys), dtype=np.intp),
        )
        test_of[splits], example[test] = test, splits
        return test_of, right_bits(self.batch, example, readings)

    def _own_paths(self, roots: np.ndarray, own: np.ndarray) -> list[Detours]:
        """Write each row's leaf into `own` (outputs, trees x width). Returns the detours that start at each level."""
        node, rows, starts = roots, np.tile(self.everyone, (len(roots), 1)), []
        # The grid_values of each lane that are still on the path. NO_LANE finds the empty last slot.
        following = np.tile(np.append(self.masks, np.uint64(0)), (len(roots), 1))
        leaves, leaf_rows = [], []
        while len(node):
            going = self.is_split.take(node)
            leaves.append(node[~going])
            leaf_rows.append(rows.compress(~going, axis=0))
            kept = np.flatnonzero(going & _any(rows))
            node, rows = node.take(kept), rows.take(kept, axis=0)
            lane = self.forks.lane.take(node)
            present = following[kept, lane]
            to_right, rows_right = (
                present & self.forks.right.take(node),
                rows & self._rows_right(node),
            )
            # Left children come first, then right ones.
            child, lane = self.batch.children.take(node, axis=0).T.ravel(), np.tile(lane, 2)
            rows, mask = (
                np.concatenate([rows ^ rows_right, rows_right]),
                np.concatenate([present ^ to_right, to_right]),
            )
            following = following.take(np.tile(kept, 2), axis=0)
            following[np.arange(len(child)), lane] = mask
            # The grid_values that go to one child are a detour for the rows that go to the other.
            some = np.flatnonzero(mask != 0)
            others = rows.take(some - len(node), axis=0)
            starts.append(Detours(child.take(some), lane.take(some), mask.take(some), others))
            node = child
        leaf = np.concatenate(leaves)
        first_path, values = (
            self._first_paths(leaf, self.tree_of[roots[0]]),
            self.batch.values.take(leaf, axis=1),
        )
        for members in _members(np.concatenate(leaf_rows)):
            for output, value in zip(own, members.each(values), strict=True):
                output[members.plus_row(first_path)] = value
        return starts

    def _ends(self, starts: list[Detours]) -> Iterator[Detours]:
        """Follow detours down, and yield those that reach a leaf at each level."""
        arriving: list[Detours] = []
        while starts or any(len(part.node) for part in arriving):
            detours = _joined(arriving + starts[:1])
            going, has_rows = self.is_split.take(detours.node), _any(detours.rows)
            yield _taken(detours, np.flatnonzero(has_rows & ~going & (detours.mask != 0)))
            going &= has_rows & (detours.mask != 0)
            arriving, starts = self._step(_taken(detours, np.flatnonzero(going))), starts[1:]

    def _step(self, detours: Detours) -> list[Detours]:
        """A split on a detour's own feature parts its grid_values, and any other split parts its rows."""
        node, lane, mask, rows = detours
        free = np.flatnonzero(self.forks.lane.take(node) == lane)
        rows_right = self._rows_right(node)
        rows_right &= rows
        rows_left = rows ^ rows_right
        rows_left[free] = rows_right[free] = rows.take(free, axis=0)
        to_left, to_right, goes_right = mask.copy(), mask, self.forks.right.take(node.take(free))
        to_left[free] &= ~goes_right
        to_right[free] &= goes_right
        left, right = self.batch.children.take(node, axis=0).T
        return [Detours(left, lane, to_left, rows_left), Detours(right, lane, to_right, rows_right)]

    def _add(self, tally: Tally, ends: Detours, own: np.ndarray, first_tree: int) -> None:
        ends = _taken(
            ends, ends.lane.argsort(kind="stable")
        )  # one lane's part of the tally then stays in cache
        for which, start, stop in tally.runs(ends.lane, ends.mask):
            leaf = ends.node[which]
            first_path, values = (
                self._first_paths(leaf, first_tree),
                self.batch.values.take(leaf, axis=1),
            )
            for members in _members(ends.rows[which]):
                changes = members.each(values)
                changes -= own.take(members.plus_row(first_path), axis=1)
                tally.add(
                    self.batch.first_output,
                    members.plus_row(start),
                    members.plus_row(stop),
                    changes,
                )

    def _rows_right(self, node: np.ndarray) -> np.ndarray:
        return self.rows_right.take(self.test_of.take(node), axis=0)

    def _first_paths(self, node: np.ndarray, first_tree: int) -> np.ndarray:
        return (self.tree_of.take(node) - first_tree) * self.width


class _Members(NamedTuple):
    """The rows of a batch of crowds, listed."""

    crowd: np.ndarray
    row: np.ndarray

    def each(self, values: np.ndarray) -> np.ndarray:
        """(outputs, members), from values (outputs, crowds)."""
        return values.take(self.crowd, axis=1)

    def plus_row(self, offsets: np.ndarray) -> np.ndarray:
        """Each member's row, added to its crowd's entry in `offsets`."""
        sums = offsets.take(self.crowd)
        sums += self.row
        return sums


def _members(rows: np.ndarray) -> Iterator[_Members]:
    """The set bits of `rows` (crowds, words)."""
    step, width = max(1, _WORDS_UNPACKED_AT_ONCE // rows.shape[1]), 64 * rows.shape[1]
    for first in range(0, len(rows), step):
        # Most bytes are zero, so only the others are unpacked.
        packed = rows[first : first + step].astype("<u8", copy=False).view(np.uint8).ravel()
        filled = np.flatnonzero(packed != 0)
        bit = np.flatnonzero(np.unpackbits(packed.take(filled), bitorder="little").view(bool))
        places = (8 * (filled - np.arange(len(filled)))).take(bit >> 3)
        places += bit
        crowd = places // width
        places -= crowd * width
        crowd += first
        yield _Members(crowd, places)


def _any(rows: np.ndarray) -> np.ndarray:
    by_word = np.ascontiguousarray((rows != 0).T)  # NumPy is slow along a short inner axis
    return np.asarray(by_word.any(axis=0))


def _taken(detours: Detours, which: np.ndarray) -> Detours:
    return Detours(*(part.take(which, axis=0) for part in detours))


def _joined(parts: list[Detours]) -> Detours:
    return Detours(*map(np.concatenate, zip(*parts, strict=True)))
