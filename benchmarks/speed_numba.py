"""
One cold call of `icereport.ice`, with the sweep's inner loop in NumPy as shipped or compiled by Numba.

    python benchmarks/speed_numba.py MODEL numpy|numba
"""

import sys
from typing import Any

import joblib
import numpy as np
from speed_tools import friedman

import icereport
from icereport.engine.trees import sweep


def add_trees(
    roots, children, reading, threshold, values, lanes, right, masks, readings, own, steps
):
    """The walk of icereport/engine/trees/walk.py, for one output. `steps` is (lanes, places, rows)."""
    nodes, lane_of, mask_of = (
        np.empty(4096, np.int64),
        np.empty(4096, np.int64),
        np.empty(4096, np.uint64),
    )
    for root in roots:
        for row in range(readings.shape[1]):
            following, node, waiting = masks.copy(), root, 0
            while children[node, 0] != node:
                side, lane = int(readings[reading[node], row] > threshold[node]), lanes[node]
                leaving = following[lane] & (~right[node] if side else right[node])
                if lane >= 0 and leaving:
                    following[lane] ^= leaving
                    nodes[waiting], lane_of[waiting], mask_of[waiting] = (
                        children[node, 1 - side],
                        lane,
                        leaving,
                    )
                    waiting += 1
                node = children[node, side]
            leaf = values[node]
            own[row] += leaf
            while waiting:
                waiting -= 1
                node, lane, mask = nodes[waiting], lane_of[waiting], mask_of[waiting]
                while children[node, 0] != node:
                    side = int(readings[reading[node], row] > threshold[node])
                    if lanes[node] == lane:
                        side, to_left = int(mask & right[node] != 0), mask & ~right[node]
                        if side and to_left:
                            nodes[waiting], lane_of[waiting], mask_of[waiting] = (
                                children[node, 0],
                                lane,
                                to_left,
                            )
                            waiting, mask = waiting + 1, mask ^ to_left
                    node = children[node, side]
                while mask:
                    lowest = mask & (~mask + np.uint64(1))
                    steps[lane, int(np.log2(lowest)), row] += values[node] - leaf
                    steps[lane, int(np.log2((mask + lowest) & ~mask)), row] -= values[node] - leaf
                    mask &= mask + lowest


def use_numba() -> None:
    import numba

    compiled = numba.njit(nogil=True)(add_trees)

    class CompiledWalk:
        def __init__(self, batch: Any, forks: Any, readings: np.ndarray, masks: np.ndarray) -> None:
            trees = batch.roots, batch.children, batch.reading, batch.threshold, batch.values[0]
            self.arguments = (*trees, *forks, masks, np.ascontiguousarray(readings))

        def add_to(self, tally: Any) -> None:
            compiled(*self.arguments, tally.own[0], tally._steps.reshape(tally._shape)[0])

    sweep.Walk = sweep.CrowdWalk = CompiledWalk


if __name__ == "__main__":
    if sys.argv[2] == "numba":
        use_numba()
    assert icereport.ice(joblib.load(sys.argv[1]), friedman(1000, seed=1)[0]).path == "tree sweep"
