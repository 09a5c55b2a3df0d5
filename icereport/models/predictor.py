"""One function from rows of a table's frame to a model's raw predictions."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from icereport.data.layout import Layout
from icereport.models.base import Model
from icereport.models.probes import calling


@dataclass(frozen=True, eq=False)
class Predictor:
    """A model, and the layout that turns polars rows into what it takes."""

    model: Model
    layout: Layout

    def raw(self, frame: pl.DataFrame) -> np.ndarray:
        """(rows, columns) predictions of the sort that `model.link` names."""
        native = self.layout.build(frame)
        with calling(self.model):
            return self.model.raw(native)
