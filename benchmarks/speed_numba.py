"""
Makes one cold call of `icereport.ice`, with the tree walk in NumPy as shipped or compiled by Numba.

    python benchmarks/speed_numba.py MODEL numpy|numba
"""

import sys
from typing import Any

import joblib
import numpy as np
from speed_tools import friedman

import icereport
from icereport.curves.trees import sweep

MOST_DETOURS = 4096  # waiting at once, for one row in one tree


def add_trees(trees, splits, full_masks, inputs, own, steps):
    """The walk of row_walk.py as plain loops, for one output. The arrays are as named there."""
    roots, children, input_index, threshold, values = trees
    chunk_of_node, right_mask = splits
    # A stack of the detours that have yet to be followed.
    waiting_nodes = np.empty(MOST_DETOURS, np.int64)
    waiting_chunks = np.empty(MOST_DETOURS, np.int64)
    waiting_masks = np.empty(MOST_DETOURS, np.uint64)
    for root in roots:
        for row in range(inputs.shape[1]):
            # Follow the row's own path.
            on_path = full_masks.copy()
            node = root
            waiting = 0
            while children[node, 0] != node:
                side = int(inputs[input_index[node], row] > threshold[node])
                chunk = chunk_of_node[node]
                other_way = right_mask[node]
                if side:
                    other_way = ~other_way
                leaving = on_path[chunk] & other_way
                if chunk >= 0 and leaving:
                    on_path[chunk] ^= leaving
                    waiting_nodes[waiting] = children[node, 1 - side]
                    waiting_chunks[waiting] = chunk
                    waiting_masks[waiting] = leaving
                    waiting += 1
                node = children[node, side]
            own_value = values[node]
            own[row] += own_value

            # Follow each detour to its leaf.
            while waiting:
                waiting -= 1
                node = waiting_nodes[waiting]
                chunk = waiting_chunks[waiting]
                mask = waiting_masks[waiting]
                while children[node, 0] != node:
                    side = int(inputs[input_index[node], row] > threshold[node])
                    if chunk_of_node[node] == chunk:
                        side = int(mask & right_mask[node] != 0)
                        to_left = mask & ~right_mask[node]
                        if side and to_left:
                            waiting_nodes[waiting] = children[node, 0]
                            waiting_chunks[waiting] = chunk
                            waiting_masks[waiting] = to_left
                            waiting += 1
                            mask ^= to_left
                    node = children[node, side]

                # Mark the start and stop of each run of set bits, as CurveSums does.
                change = values[node] - own_value
                while mask:
                    lowest_bit = mask & (~mask + np.uint64(1))
                    carried = mask + lowest_bit
                    steps[chunk, int(np.log2(lowest_bit)), row] += change
                    steps[chunk, int(np.log2(carried & ~mask)), row] -= change
                    mask &= carried


def use_numba() -> None:
    """Put the compiled walk in place of both of icereport's walks."""
    import numba

    compiled = numba.njit(nogil=True)(add_trees)

    class CompiledWalk:
        def __init__(self, batch: Any, splits: Any, inputs: Any, full_masks: Any) -> None:
            values = batch.values[0]
            trees = (batch.roots, batch.children, batch.input_index, batch.threshold, values)
            self.arguments = (trees, tuple(splits), full_masks, np.ascontiguousarray(inputs))

        def add_to(self, sums: Any) -> None:
            compiled(*self.arguments, sums.own[0], sums.steps[0])

    sweep.RowWalk = CompiledWalk
    sweep.BitsetWalk = CompiledWalk


if __name__ == "__main__":
    model_path, walk = sys.argv[1:]
    if walk == "numba":
        use_numba()
    X, _ = friedman(1000, seed=1)
    curves = icereport.ice(joblib.load(model_path), X)
    assert curves.path == "tree sweep"
