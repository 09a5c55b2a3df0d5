"""A tree model's curves for any rows and grid_values, in blocks of bounded size."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from icereport.engine.parallel import Style, each_result, stop_if_abandoned, worker_count
from icereport.engine.trees.check import Check
from icereport.engine.trees.crowd import CrowdWalk
from icereport.engine.trees.encoding import Encoder
from icereport.engine.trees.lanes import Pass, passes_of
from icereport.engine.trees.tally import Tally
from icereport.engine.trees.walk import Walk
from icereport.inputs.libraries.trees import read_trees
from icereport.inputs.predictor import Predictor
from icereport.inputs.tree_form import Ensemble
from icereport.settings import Settings

ENCODED_CELLS = 16_000_000  # rows x columns held as the trees see them
BLOCK_CELLS = 4_000_000  # in one task's largest array
BLOCK_ROWS = 2048
NODES_A_ROW = 0.4  # in a tree, up to which moving the rows as crowds is quicker
_ROWS_WORTH_A_THREAD = 400
_PATHS_WORTH_A_THREAD = 40_000  # rows x trees


@dataclass(frozen=True, eq=False)
class TreeSweep:
    """Its methods raise `Unreadable` when the general path must be taken instead."""

    predictor: Predictor
    ensemble: Ensemble
    encoder: Encoder

    @classmethod
    def of(cls, predictor: Predictor) -> "TreeSweep | None":
        """None if this is no tree model."""
        found = read_trees(predictor.model.estimator)
        if found is None:
            return None
        steps, ensemble = found
        return cls(predictor, ensemble, Encoder(predictor.layout, steps, ensemble))

    def sweep(
        self,
        rows: pl.DataFrame,
        grid_values: Sequence[pl.DataFrame],
        settings: Settings,
        label: str,
    ) -> list[np.ndarray]:
        """For each frame of grid_values, raw predictions (n, grid_values, raw columns)."""
        answers: list[Any] = [None] * len(grid_values)
        height = max(1, ENCODED_CELLS // max(rows.width, self.ensemble.width))
        for widened, features in _by_widened_columns(rows, grid_values).items():
            frames = [grid_values[feature] for feature in features]
            parts = (rows.cast(dict(widened)) if widened else rows).iter_slices(height)
            found = [self._checked(part, frames, settings, label) for part in parts]
            for feature in features:
                pieces = [curves.pop(0) for curves in found]
                answers[feature] = pieces[0] if len(pieces) == 1 else np.concatenate(pieces)
        return answers

    def _checked(
        self,
        rows: pl.DataFrame,
        grid_values: Sequence[pl.DataFrame],
        settings: Settings,
        label: str,
    ) -> list[np.ndarray]:
        encoded, encoded_grid_values = self.encoder.encode_with_grid_values(rows, grid_values)
        check = Check(self.predictor, rows, grid_values, encoded)
        passes = passes_of(encoded_grid_values)
        is_large = rows.height * self.ensemble.tree_count * len(passes) >= _PATHS_WORTH_A_THREAD
        spans = self._spans(rows.height, passes, worker_count(settings) if is_large else 1)
        tasks = [(one, span) for one in passes for span in spans]
        sums = [
            np.empty((rows.height, frame.height, self.ensemble.outputs)) for frame in grid_values
        ]
        style: Style = "threads" if is_large else "light"
        with closing(
            each_result(_block, (self.ensemble, encoded), tasks, settings, style=style, label=label)
        ) as found:
            for (one, span), blocks in zip(tasks, found, strict=True):
                for lane, block in zip(one.lanes, blocks, strict=True):
                    sums[lane.feature][span, lane.grid_values] = block
        link, columns = self.predictor.model.link, check.expected.shape[1]
        for feature, total in enumerate(sums):
            sums[feature] = self.ensemble.raw(total, link, columns)
        check.require_agreement(sums, self.ensemble)
        return sums

    def _spans(self, rows: int, passes: list[Pass], workers: int) -> list[slice]:
        """Equal blocks of rows: small enough for memory, and enough of them for the workers."""
        places = max(len(one.lanes) * max(lane.size + 1 for lane in one.lanes) for one in passes)
        cells_a_row = max(
            places * self.ensemble.outputs,
            *(batch.reading_count for batch in self.ensemble.batches),
        )
        needed = -(-rows // min(BLOCK_ROWS, max(1, BLOCK_CELLS // cells_a_row)))
        wanted = min(-(-workers // len(passes)), max(1, rows // _ROWS_WORTH_A_THREAD))
        height = -(-rows // (wanted * -(-needed // wanted)))
        return [slice(start, start + height) for start in range(0, rows, height)]


def _block(shared: tuple[Ensemble, np.ndarray], task: tuple[Pass, slice]) -> list[np.ndarray]:
    """For each lane of the pass, sums of leaves (rows of the block, grid_values, outputs)."""
    (ensemble, encoded), (one, span) = shared, task
    encoded = encoded[:, span]
    tally = Tally(ensemble.outputs, [lane.size for lane in one.lanes], encoded.shape[1])
    for batch in ensemble.batches:
        stop_if_abandoned()
        walk = (
            CrowdWalk if len(batch.column) <= NODES_A_ROW * tally.rows * len(batch.roots) else Walk
        )
        walk(batch, one.forks(batch, len(encoded)), batch.readings(encoded), one.masks).add_to(
            tally
        )
    return tally.curves()


def _by_widened_columns(
    rows: pl.DataFrame, grid_values: Sequence[pl.DataFrame]
) -> dict[tuple[Any, ...], list[int]]:
    """A column of a wider dtype can change how the model converts the others, so such grid_values are swept apart."""
    schema, groups = rows.schema, defaultdict(list)
    for feature, frame in enumerate(grid_values):
        groups[
            tuple(
                (column.name, column.dtype)
                for column in frame
                if column.dtype != schema[column.name]
            )
        ].append(feature)
    return groups
