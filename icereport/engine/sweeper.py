"""Raw curves for any rows and features. Everything that needs curves from a model comes through here."""

from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from icereport.engine.general import predict_on_grid
from icereport.engine.parallel import Style, run_tasks
from icereport.engine.trees.sweep import TreeSweep
from icereport.errors import ModelError
from icereport.inputs.predictor import Predictor
from icereport.inputs.tree_form import Unreadable
from icereport.settings import Settings

TREE_PATH = "tree sweep"
GENERAL_PATH = "batched predictions"


@dataclass(eq=False)
class Sweeper:
    predictor: Predictor
    settings: Settings
    path: str = GENERAL_PATH  # how the curves were computed, in words for the report

    def __post_init__(self) -> None:
        self._may_use_trees = self.settings.tree_sweep

    def sweep(
        self, rows: pl.DataFrame, grid_values: Sequence[pl.DataFrame], label: str = ""
    ) -> list[np.ndarray | ModelError]:
        """For each frame of grid_values, raw predictions (n, grid_values, raw columns), or why the model gave none."""
        try:
            if grid_values and self._may_use_trees and self._trees:
                curves = self._trees.sweep(rows, grid_values, self.settings, label)
                self.path = TREE_PATH
                return [*curves]
        except Unreadable as reason:
            earlier = f"{TREE_PATH}, then " if self.path == TREE_PATH else ""
            self.path, self._may_use_trees = f"{earlier}{GENERAL_PATH} ({reason})", False
        shared = (self.predictor, rows)
        return run_tasks(
            _curves_or_error, shared, grid_values, self.settings, style=self._style, label=label
        )

    def aside(self) -> "Sweeper":
        """One that shares the trees, but whose fallbacks change neither this one nor the path it reports."""
        return copy(self)

    @cached_property
    def _trees(self) -> TreeSweep | None:
        return TreeSweep.of(self.predictor)

    @property
    def _style(self) -> Style:
        model = self.predictor.model
        return "threads" if model.thread_safe and not model.uses_all_cores else "serial"


def _curves_or_error(
    shared: tuple[Predictor, pl.DataFrame], grid_values: pl.DataFrame
) -> np.ndarray | ModelError:
    try:
        return predict_on_grid(*shared, grid_values)
    except ModelError as error:
        return error
