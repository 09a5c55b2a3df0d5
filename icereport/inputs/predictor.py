"""Binds a model to a table, giving one function from rows of its frame to raw predictions."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from icereport.errors import IceReportError
from icereport.inputs.layout import Layout
from icereport.inputs.models import adapt
from icereport.inputs.models.base import Model
from icereport.inputs.shaping import PROBE_ROWS, prediction_failure, shaped_table
from icereport.inputs.silence import silence_warnings
from icereport.inputs.table import Table
from icereport.settings import Settings


@dataclass(frozen=True, eq=False)
class Predictor:
    """A model, and the layout that turns polars rows into what it takes."""

    model: Model
    layout: Layout

    def raw(self, frame: pl.DataFrame) -> np.ndarray:
        """(rows, columns) predictions of the sort that `model.link` names."""
        native = self.layout.build(frame)
        try:
            with silence_warnings:
                return self.model.raw(native)
        except IceReportError:
            raise
        except Exception as error:
            raise prediction_failure(error, self.model.version_notes) from error


def bind(model: Any, X: Any, y: Any, settings: Settings) -> tuple[Model, Table]:
    """Adapt the model, and shape the table to it."""
    adapter = adapt(model, settings)
    return adapter, shaped_table(adapter, X, y, settings)


def rebind(model: Any, layout: Layout, rows: pl.DataFrame) -> Predictor:
    """A predictor for a model that was just fitted on `layout.build(...)` of rows like these."""
    adapter = adapt(model)
    with silence_warnings:
        adapter.detect_output(layout.build(rows.head(PROBE_ROWS)))
    return Predictor(adapter, layout)
