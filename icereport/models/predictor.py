"""Binds a model to a table, giving one function from rows of its frame to raw predictions."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from icereport.data.layout import Layout
from icereport.data.row_facts import with_coded_answers
from icereport.data.table import Table
from icereport.errors import IceReportError
from icereport.models import adapt
from icereport.models.answers import Trial, is_one_hot
from icereport.models.base import Model
from icereport.models.shaping import PROBE_ROWS, prediction_failure, shaped_table
from icereport.process import silence_warnings
from icereport.settings import Settings

_TRIAL_ROWS = 2000  # enough to meet a model's rarer labels


@dataclass(frozen=True, eq=False)
class Predictor:
    """A model, and the layout that turns polars rows into what it takes."""

    model: Model
    layout: Layout

    def raw(self, frame: pl.DataFrame) -> np.ndarray:
        """(rows, columns) predictions of the sort that `model.link` names."""
        native = self.layout.build(frame)
        with _calling(self.model):
            return self.model.raw(native)


def bind(model: Any, X: Any, y: Any, settings: Settings) -> tuple[Model, Table]:
    """Adapt the model, and shape the table to it."""
    adapter = adapt(model, settings)
    table = shaped_table(adapter, X, y, settings)
    has_offset = table.offset is not None or table.exposure is not None
    if adapter.needs_trial(table.target is not None, has_offset):
        with _calling(adapter):
            adapter.confirm_output(_trial(table, settings.seed))
    if table.exposure is not None and adapter.link == "value" and adapter.loss is None:
        with _calling(adapter):
            _score_rates_by_deviance(adapter, _trial(table, settings.seed))
    table = _with_one_column_of_classes(table, adapter)
    return adapter, with_coded_answers(table, adapter.labels)


def rebind(model: Any, layout: Layout, rows: pl.DataFrame) -> Predictor:
    """A predictor for a model that was just fitted on `layout.build(...)` of rows like these."""
    adapter = adapt(model)
    with silence_warnings:
        adapter.detect_output(layout.build(rows.head(PROBE_ROWS)))
    return Predictor(adapter, layout)


@contextmanager
def _calling(model: Model) -> Iterator[None]:
    """Silence the model's warnings, and turn its errors into ours."""
    try:
        with silence_warnings:
            yield
    except IceReportError:
        raise
    except Exception as error:
        raise prediction_failure(error, model.version_notes) from error


def _score_rates_by_deviance(model: Model, trial: Trial) -> None:
    """A model that names no loss, but gives rates of an amount, is scored as a Poisson model is."""
    target = trial.numeric_target
    if target is None or (target < 0).any():
        return
    if (model.raw(trial.rows()) > 0).all():
        model.loss = "poisson"


def _with_one_column_of_classes(table: Table, model: Model) -> Table:
    """A network is often fitted to a one-hot target, but a classifier is scored on labels."""
    target = table.target
    if target is None or not model.is_classifier or model.multi_label:
        return table
    if not is_one_hot(target) or target.shape[1] != len(model.labels):
        return table
    labels = np.array(model.labels)[(target == 1).argmax(axis=1)]
    return replace(table, target=labels, target_names=())


def _trial(table: Table, seed: int) -> Trial:
    rows = table.sample(_TRIAL_ROWS, seed)

    def of_rows(values: np.ndarray | None) -> np.ndarray | None:
        if values is None:
            return None
        return values[rows]

    return Trial(
        rows=partial(table.layout.build, table.frame[rows]),
        target=of_rows(table.target),
        exposure=of_rows(table.exposure),
        offset=of_rows(table.offset),
    )
