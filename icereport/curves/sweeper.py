"""Computes a model's raw curves: by the tree sweep where it can, or else by batched predictions."""

from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
import polars as pl

from icereport.curves.batched import predict_on_grid, predict_rows
from icereport.curves.trees.sweep import TreeSweep
from icereport.curves.workers import PickledOnce, Style, run_tasks
from icereport.errors import ModelError
from icereport.models.predictor import Predictor
from icereport.models.trees import Ensemble, Unreadable
from icereport.settings import Settings

TREE_PATH = "tree sweep"
GENERAL_PATH = "batched predictions"


@dataclass(eq=False)
class Sweeper:
    """Everything that needs curves from a model gets them here."""

    predictor: Predictor
    settings: Settings
    path: str = GENERAL_PATH  # how the curves were computed, in words for the report

    def __post_init__(self) -> None:
        self._may_use_trees = self.settings.tree_sweep
        self._predict_curves = PickledOnce(partial(_curves_or_error, self.predictor))
        self._predict_table = PickledOnce(partial(_predictions_or_error, self.predictor))

    @property
    def reads_trees(self) -> bool:
        """Whether the next sweep will try the tree sweep. The first call reads the trees."""
        try:
            return self._may_use_trees and self._trees is not None
        except Unreadable as reason:
            self._stop_using_trees(reason)
            return False

    @property
    def ensemble(self) -> Ensemble | None:
        """The model's trees, if the next sweep will use them."""
        return self._trees.ensemble if self.reads_trees and self._trees else None

    def sweep(
        self, rows: pl.DataFrame, grid_values: Sequence[pl.DataFrame]
    ) -> list[np.ndarray | ModelError]:
        """
        Predict every row at every grid value, for one frame of `grid_values` per feature.

        Each feature gets an array (rows, grid values, raw columns), or the error that the model
        raised for it.
        """
        try:
            if grid_values and self.reads_trees and self._trees:
                curves = self._trees.sweep(rows, grid_values, self.settings)
                self.path = TREE_PATH
                return list(curves)
        except Unreadable as reason:
            self._stop_using_trees(reason)
        return run_tasks(self._predict_curves, rows, grid_values, self.settings, style=self._style)

    def predict(self, tables: Sequence[pl.DataFrame]) -> list[np.ndarray | ModelError]:
        """For each table, (rows, raw columns) predictions, or the error that the model raised."""
        return run_tasks(self._predict_table, None, tables, self.settings, style=self._style)

    def aside(self) -> "Sweeper":
        """A copy for extra sweeps. If it falls back, this sweeper and its `path` do not change."""
        return copy(self)

    def _stop_using_trees(self, reason: Unreadable) -> None:
        self._may_use_trees = False
        if self.path == TREE_PATH:
            self.path = f"{TREE_PATH}, then {GENERAL_PATH} ({reason})"
        else:
            self.path = f"{GENERAL_PATH} ({reason})"

    @cached_property
    def _trees(self) -> TreeSweep | None:
        return TreeSweep.of(self.predictor)

    @property
    def _style(self) -> Style:
        model = self.predictor.model
        if model.suits_threads:
            return "threads"
        return "serial"


def _curves_or_error(
    predictor: Predictor, rows: pl.DataFrame, grid_values: pl.DataFrame
) -> np.ndarray | ModelError:
    try:
        return predict_on_grid(predictor, rows, grid_values)
    except ModelError as error:
        return error


def _predictions_or_error(
    predictor: Predictor, _: None, rows: pl.DataFrame
) -> np.ndarray | ModelError:
    try:
        return predict_rows(predictor, rows)
    except ModelError as error:
        return error
