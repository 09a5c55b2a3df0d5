"""A model bound to a table: one function from rows of the polars frame to raw predictions."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from icereport.errors import IceReportError, ModelError, one_line
from icereport.inputs.frames import as_table
from icereport.inputs.layout import Layout
from icereport.inputs.matching import model_columns
from icereport.inputs.models import adapt
from icereport.inputs.models.base import Model
from icereport.inputs.row_facts import with_target, with_weights
from icereport.inputs.table import Table
from icereport.settings import Settings

_PROBE_ROWS = 64


@dataclass(frozen=True, eq=False)
class Predictor:
    model: Model
    layout: Layout

    def raw(self, frame: pl.DataFrame) -> np.ndarray:
        """(rows, columns) predictions of the sort that `model.link` names."""
        native = self.layout.build(frame)
        try:
            return self.model.raw(native)
        except IceReportError:
            raise
        except Exception as error:
            raise _failure(error) from error


def bind(model: Any, X: Any, y: Any, settings: Settings) -> tuple[Model, Table]:
    """Adapt the model, and shape the table to it."""
    adapter = adapt(model)
    table, target_columns = with_target(as_table(X, settings), y)
    table, weight_columns = with_weights(table, settings.weights)
    table = adapter.conform(model_columns(table, adapter, target_columns + weight_columns))
    for name in settings.nominal:
        table = table.as_nominal(table.column_name(name))
    return adapter, _settled(adapter, table, table.frame[table.sample(settings.rows, settings.seed)[:_PROBE_ROWS]])


def rebind(model: Any, layout: Layout, rows: pl.DataFrame) -> Predictor:
    """A predictor for a model that was just fitted on `layout.build(...)` of rows like these."""
    adapter = adapt(model)
    adapter.settle(layout.build(rows.head(_PROBE_ROWS)))
    return Predictor(adapter, layout)


def _settled(model: Model, table: Table, probe: pl.DataFrame) -> Table:
    """A pipeline does not say whether it was fitted on pandas or polars, so each is offered in turn."""
    errors: list[Exception] = []
    for container in dict.fromkeys(model.containers(table.layout.container)):
        try:
            model.settle(replace(table.layout, container=container).build(probe))
        except IceReportError:
            raise
        except Exception as error:
            errors.append(error)
        else:
            return table.with_layout(container=container)
    raise _failure(errors[0]) from errors[0]


def _failure(error: Exception) -> ModelError:
    return ModelError(
        f"The model could not predict ({one_line(error)}); "
        "check that it is fitted and that the table has the columns and types it was fitted on."
    )
