"""Binds a model to a table, giving one function from rows of its frame to raw predictions."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import polars as pl

from icereport.errors import IceReportError, ModelError, one_line
from icereport.inputs.frames import as_table
from icereport.inputs.layout import Container, Layout
from icereport.inputs.matching import model_columns
from icereport.inputs.models import adapt
from icereport.inputs.models.base import Model
from icereport.inputs.row_facts import column_names, fact_columns, names_a_position, with_row_facts
from icereport.inputs.silence import silence_warnings
from icereport.inputs.table import Table
from icereport.settings import Settings

_PROBE_ROWS = 64  # enough to see what a model predicts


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
            raise _failure(error, self.model.version_notes) from error


def bind(model: Any, X: Any, y: Any, settings: Settings) -> tuple[Model, Table]:
    """Adapt the model, and shape the table to it."""
    adapter = adapt(model, settings)
    table = as_table(X, settings, _wanted_columns(adapter, y, settings))
    table, named_columns = with_row_facts(table, y, settings)
    set_aside = [name for names in named_columns.values() for name in names]
    table = model_columns(table, adapter, set_aside)
    table = adapter.conform(table, settings.row_values)
    for given_name in settings.nominal:
        name = table.column_name(given_name)
        if name not in table.unread:
            table = table.as_nominal(name)
    probe_rows = table.sample(settings.rows, settings.seed)[:_PROBE_ROWS]
    return adapter, _with_working_layout(adapter, table, table.frame[probe_rows])


def rebind(model: Any, layout: Layout, rows: pl.DataFrame) -> Predictor:
    """A predictor for a model that was just fitted on `layout.build(...)` of rows like these."""
    adapter = adapt(model)
    with silence_warnings:
        adapter.detect_output(layout.build(rows.head(_PROBE_ROWS)))
    return Predictor(adapter, layout)


def _wanted_columns(model: Model, y: Any, settings: Settings) -> list[str] | None:
    """The columns to take from the user's table, or None for all of them."""
    if model.columns is None or names_a_position(settings):
        return None
    read = [name for name in model.columns if name not in model.ignored_columns]
    return [*read, *column_names(y), *fact_columns(settings)]


def _with_working_layout(model: Model, table: Table, probe: pl.DataFrame) -> Table:
    """Try layouts until the model predicts the probe rows, which also detects its output."""
    errors: list[Exception] = []
    for layout in _layouts(model, table):
        try:
            with silence_warnings:
                model.detect_output(layout.build(probe))
        except IceReportError:
            raise
        except Exception as error:
            errors.append(error)
        else:
            return replace(table, layout=layout)
    raise _failure(errors[0], [*table.unseen, *model.version_notes]) from errors[0]


def _layouts(model: Model, table: Table) -> Iterator[Layout]:
    """
    The layouts to try, best first.

    A pipeline does not say whether it was fitted on pandas or polars, or on dates or their text.
    """
    layout = table.layout
    containers: list[Container] = ["pandas"]
    if not table.needs_pandas:
        containers = model.containers(layout.container)
    for container in dict.fromkeys(containers):
        yield replace(layout, container=container)
        if any(name in layout.written_dates for name in table.frame.columns):
            yield replace(layout, container=container, dates_as_text=True)
    if model.recodes_categories:
        # A custom step may hide which columns the model took as categories. Offer all text as such.
        categories = {
            name: pd.CategoricalDtype(list(levels.values))
            for name, levels in layout.levels.items()
            if all(isinstance(value, str) for value in levels.values) and not levels.opaque
        }
        yield replace(layout, container="pandas", pandas_dtypes=layout.pandas_dtypes | categories)


def _failure(error: Exception, hints: Sequence[str]) -> ModelError:
    message = (
        f"The model could not predict ({one_line(error)}); check that it is fitted and that the "
        "table has the columns and types it was fitted on."
    )
    return ModelError(" ".join([message, *hints]))
