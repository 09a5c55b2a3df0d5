"""Raw curves for any rows and features. Everything that needs curves from a model comes through here."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from icereport.engine.general import predict_plugged
from icereport.engine.parallel import Style, run_tasks
from icereport.errors import ModelError
from icereport.inputs.predictor import Predictor
from icereport.settings import Settings


@dataclass(eq=False)
class Sweeper:
    predictor: Predictor
    settings: Settings
    path: str = "batched predictions"  # how the curves were computed, in words for the report

    def sweep(
        self, rows: pl.DataFrame, plugs: Sequence[pl.DataFrame], label: str = ""
    ) -> list[np.ndarray | ModelError]:
        """For each frame of plugs, raw predictions (n, plugs, raw columns), or why the model gave none."""
        shared = (self.predictor, rows)
        return run_tasks(_plugged_or_error, shared, plugs, self.settings, style=self._style, label=label)

    @property
    def _style(self) -> Style:
        model = self.predictor.model
        return "threads" if model.thread_safe and not model.uses_all_cores else "serial"


def _plugged_or_error(shared: tuple[Predictor, pl.DataFrame], plugs: pl.DataFrame) -> np.ndarray | ModelError:
    try:
        return predict_plugged(*shared, plugs)
    except ModelError as error:
        return error
