"""Runs the tree sweep: divides the work into blocks of bounded size, and joins their curves."""

import math
from collections import defaultdict
from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from icereport.curves.trees.bitset_walk import BitsetWalk
from icereport.curves.trees.check import Check
from icereport.curves.trees.curve_sums import CurveSums
from icereport.curves.trees.encoding import Encoder
from icereport.curves.trees.grid_masks import SweepPass, plan_passes
from icereport.curves.trees.row_walk import RowWalk
from icereport.curves.workers import (
    PickledOnce,
    Style,
    each_result,
    stop_if_abandoned,
    worker_count,
)
from icereport.models.libraries.registry import read_trees
from icereport.models.predictor import Predictor
from icereport.models.trees import Ensemble, TreeBatch, Unreadable
from icereport.settings import Settings

ENCODED_CELLS = 16_000_000  # the most rows x columns that are encoded at once
BLOCK_CELLS = 4_000_000  # in one task's largest array
BLOCK_ROWS = 2048
NODES_A_ROW = 0.4  # up to this many nodes in a tree for each row, the bitset walk is the quicker
_ROWS_WORTH_A_THREAD = 400
_PATHS_WORTH_A_THREAD = 40_000  # rows x trees x passes


class TreeSweep:
    """A tree model, ready to sweep. Its methods raise `Unreadable` if the sweep cannot be used."""

    def __init__(self, predictor: Predictor, steps: Sequence[Any], ensemble: Ensemble) -> None:
        self.predictor = predictor
        self.ensemble = ensemble
        self.encoder = Encoder(predictor.layout, steps, ensemble)
        self._sum_block = PickledOnce(partial(_sum_block, ensemble))

    @classmethod
    def of(cls, predictor: Predictor) -> "TreeSweep | None":
        """Read the predictor's trees. None if it is no tree model."""
        found = read_trees(predictor.model.estimator)
        if found is None:
            return None
        if predictor.layout.derivation or predictor.layout.preparation:
            raise Unreadable("its columns are computed from the features")
        steps, ensemble = found
        if predictor.model.method is not None:
            raise Unreadable("`predict` names the method to explain")
        if predictor.model.drops_intercept:
            ensemble = replace(ensemble, base=np.zeros_like(ensemble.base))
        return cls(predictor, steps, ensemble)

    def sweep(
        self,
        rows: pl.DataFrame,
        grid_values: Sequence[pl.DataFrame],
        settings: Settings,
    ) -> list[np.ndarray]:
        """For each feature's frame of grid values, predictions (rows, grid values, raw columns)."""
        rows_at_once = max(1, ENCODED_CELLS // max(rows.width, self.ensemble.width))
        pieces: list[list[np.ndarray]] = [[] for _ in grid_values]
        for dtypes, features in _group_by_dtypes(rows, grid_values).items():
            grids = [grid_values[feature] for feature in features]
            cast_rows = rows
            if dtypes:
                cast_rows = rows.cast(dict(dtypes))
            for part in cast_rows.iter_slices(rows_at_once):
                curves = self._checked_curves(part, grids, settings)
                for feature, piece in zip(features, curves, strict=True):
                    pieces[feature].append(piece)
        return [_join(feature_pieces) for feature_pieces in pieces]

    def _checked_curves(
        self, rows: pl.DataFrame, grids: Sequence[pl.DataFrame], settings: Settings
    ) -> list[np.ndarray]:
        encoded, encoded_grids = self.encoder.encode_with_grids(rows, grids)
        check = Check(self.predictor, rows, grids, encoded)
        curves = [np.empty((rows.height, grid.height, self.ensemble.outputs)) for grid in grids]
        self._fill_with_leaf_sums(curves, encoded, plan_passes(encoded_grids), settings)
        raw_columns = check.expected.shape[1]
        for feature, sums in enumerate(curves):
            curves[feature] = self.ensemble.raw(sums, self.predictor.model.link, raw_columns)
        check.require_agreement(curves, self.ensemble)
        return curves

    def _fill_with_leaf_sums(
        self,
        curves: list[np.ndarray],
        encoded: np.ndarray,
        passes: list[SweepPass],
        settings: Settings,
    ) -> None:
        """Run a task for each pass and block of rows, and write its sums into `curves`."""
        rows = encoded.shape[1]
        style: Style = "light"
        workers = 1
        if rows * self.ensemble.tree_count * len(passes) >= _PATHS_WORTH_A_THREAD:
            style = "threads"
            workers = worker_count(settings)

        blocks = self._row_blocks(rows, passes, workers)
        tasks = [(sweep_pass, block) for sweep_pass in passes for block in blocks]
        results = each_result(self._sum_block, encoded, tasks, settings, style=style)
        with closing(results):
            for (sweep_pass, block), chunk_sums in zip(tasks, results, strict=True):
                for chunk, sums in zip(sweep_pass.chunks, chunk_sums, strict=True):
                    curves[chunk.feature][block, chunk.span] = sums

    def _row_blocks(self, rows: int, passes: list[SweepPass], workers: int) -> list[slice]:
        """Equal blocks of rows: small enough for memory, and enough of them for the workers."""
        # A task's largest array is either a batch's split inputs or a pass's curve sums.
        cells_per_row = max(batch.input_count for batch in self.ensemble.batches)
        for sweep_pass in passes:
            positions = max(chunk.size for chunk in sweep_pass.chunks) + 1
            sums_per_row = self.ensemble.outputs * len(sweep_pass.chunks) * positions
            cells_per_row = max(cells_per_row, sums_per_row)
        most_rows = min(BLOCK_ROWS, max(1, BLOCK_CELLS // cells_per_row))
        blocks_for_memory = math.ceil(rows / most_rows)

        workers_per_pass = math.ceil(workers / len(passes))
        blocks_at_once = min(workers_per_pass, max(1, rows // _ROWS_WORTH_A_THREAD))
        rounds = math.ceil(blocks_for_memory / blocks_at_once)
        height = math.ceil(rows / (rounds * blocks_at_once))
        return [slice(start, start + height) for start in range(0, rows, height)]


def sum_leaves(
    batches: Sequence[TreeBatch], outputs: int, encoded: np.ndarray, sweep_pass: SweepPass
) -> list[np.ndarray]:
    """
    Walk all the trees, for the rows `encoded` (columns, rows) and the grid values of one pass.

    Returns the sums of leaves (rows, grid values, outputs) for each chunk of the pass.
    """
    width, rows = encoded.shape
    sums = CurveSums(outputs, [chunk.size for chunk in sweep_pass.chunks], rows)
    for batch in batches:
        stop_if_abandoned()
        splits = sweep_pass.grid_splits(batch, width)
        inputs = batch.split_inputs(encoded)
        nodes_per_tree = len(batch.column) / len(batch.roots)
        if nodes_per_tree <= NODES_A_ROW * rows:
            BitsetWalk(batch, splits, inputs, sweep_pass.full_masks).add_to(sums)
        else:
            RowWalk(batch, splits, inputs, sweep_pass.full_masks).add_to(sums)
    return sums.curves()


def _sum_block(
    ensemble: Ensemble, encoded: np.ndarray, task: tuple[SweepPass, slice]
) -> list[np.ndarray]:
    sweep_pass, block = task
    return sum_leaves(ensemble.batches, ensemble.outputs, encoded[:, block], sweep_pass)


def _join(pieces: list[np.ndarray]) -> np.ndarray:
    """Concatenate the pieces and empty their list, so that the curves are never all held twice."""
    if len(pieces) == 1:
        return pieces.pop()
    joined = np.concatenate(pieces)
    pieces.clear()
    return joined


def _group_by_dtypes(
    rows: pl.DataFrame, grid_values: Sequence[pl.DataFrame]
) -> dict[tuple[Any, ...], list[int]]:
    """
    Group the features by the (column, dtype) pairs in which their grids differ from the rows.

    A grid can widen its column, as from integers to floats. That can change how the model converts
    the other columns, so each group is swept apart.
    """
    schema = rows.schema
    groups = defaultdict(list)
    for feature, grid in enumerate(grid_values):
        widened = [(name, dtype) for name, dtype in grid.schema.items() if dtype != schema[name]]
        groups[tuple(widened)].append(feature)
    return groups
