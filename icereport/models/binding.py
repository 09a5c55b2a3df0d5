"""
Binds a model to the user's table: which columns it gets, how they are spelt, and in what.

Where a model does not say what it takes, the likely forms are tried in turn on a few rows.
"""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from icereport.data.derived import declaring
from icereport.data.frames import as_table
from icereport.data.layout import Container, Layout
from icereport.data.matching import IN_THEIR_ORDER, model_columns
from icereport.data.row_facts import (
    column_names,
    fact_columns,
    names_a_position,
    with_coded_answers,
    with_row_facts,
)
from icereport.data.table import Table
from icereport.errors import DataError, IceReportError, ModelError, UnknownNameError, listing
from icereport.models.answers import ObservedRows, is_one_hot
from icereport.models.base import Model
from icereport.models.conversions import (
    better_readings,
    conversion_notes,
    failure_hints,
    gap_notes,
    other_readings,
    with_hidden_levels,
    with_readings,
)
from icereport.models.libraries.registry import adapt
from icereport.models.links import detect_link
from icereport.models.own_frame import with_callers_predictions, with_index
from icereport.models.prepare import prepared_layouts, with_checked_preparation
from icereport.models.probes import (
    PROBE_ROWS,
    agree,
    ask,
    calling,
    example_rows,
    is_finite,
    observed_rows,
    prediction_failure,
    sampled_rows,
)
from icereport.process import silence_warnings
from icereport.settings import Settings

_ROWS_WITH_ZEROS = 1_000  # the most on which a model is asked whether it heeds them


def bind(model: Any, X: Any, y: Any, settings: Settings) -> tuple[Model, Table]:
    """Adapt the model, and shape the table to it."""
    adapter = adapt(model, settings)
    table = _shaped_table(adapter, X, y, settings).with_unusual_rows_apart()
    has_offset = table.offset is not None or table.exposure is not None
    if adapter.needs_more_rows(table.target is not None, has_offset):
        with calling(adapter):
            adapter.confirm_output(observed_rows(table, settings.seed))
    detect_link(adapter, table, settings.seed)
    if table.exposure is not None and adapter.link == "value" and adapter.objective.loss is None:
        with calling(adapter):
            _score_rates_by_deviance(adapter, observed_rows(table, settings.seed))
    table = _with_one_column_of_classes(table, adapter)
    return adapter, with_coded_answers(table, adapter.labels)


def _score_rates_by_deviance(model: Model, observed: ObservedRows) -> None:
    """A model that names no loss, but gives rates of an amount, is scored as a Poisson model is."""
    target = observed.numeric_target
    if target is None or (target < 0).any():
        return
    if (model.raw(observed.rows()) > 0).all():
        model.objective = replace(model.objective, loss="poisson")


def _with_one_column_of_classes(table: Table, model: Model) -> Table:
    """A network is often fitted to a one-hot target, but a classifier is scored on labels."""
    target = table.target
    if target is None or not model.output.is_classifier or model.output.multi_label:
        return table
    if not is_one_hot(target) or target.shape[1] != len(model.labels):
        return table
    labels = np.array(model.labels)[(target == 1).argmax(axis=1)]
    return replace(table, target=labels, target_names=())


# The columns


def _shaped_table(model: Model, X: Any, y: Any, settings: Settings) -> Table:
    """The model's features, with a layout in which it predicts them. This detects its output."""
    given = as_table(X, settings, _wanted_columns(model, y, settings), settings.derived or ())
    given, table = _first_that_works(model, given, X, y, settings)
    readings = better_readings(model, table)
    if readings:
        table = _shaped(model, with_readings(given, readings), X, y, settings)
    table = with_callers_predictions(model, table, X)
    table = with_hidden_levels(model, table)
    if settings.prepare is not None:
        table = with_checked_preparation(table)
        _refuse_reading_the_target(table, y)
    table = _with_stored_zeros(model, table, X)
    notes = [
        *_order_notes(model, table, settings),
        *conversion_notes(model, table),
        *gap_notes(model, table),
    ]
    return replace(table, notes=(*table.notes, *notes))


def _wanted_columns(model: Model, y: Any, settings: Settings) -> list[str] | None:
    """The columns to take from the user's table, or None for all of them."""
    if model.inputs.columns is None or settings.prepare is not None or names_a_position(settings):
        return None
    read = [name for name in model.inputs.columns if name not in model.inputs.ignored_columns]
    wanted = [*read, *column_names(y), *fact_columns(settings)]
    needed, _ = declaring.columns_for(settings, wanted)
    return needed


def _first_that_works(
    model: Model, given: Table, X: Any, y: Any, settings: Settings
) -> tuple[Table, Table]:
    """The table in a reading that the model takes, before and after it is shaped."""
    try:
        return given, _shaped(model, given, X, y, settings)
    except (DataError, ModelError) as error:
        for readings in other_readings(given):
            reread = with_readings(given, readings)
            with suppress(DataError, ModelError):
                return reread, _shaped(model, reread, X, y, settings)
        if given.doubts:
            raise DataError(f"{given.doubts[0]} With that column as text: {error}") from error
        raise


def _shaped(model: Model, table: Table, X: Any, y: Any, settings: Settings) -> Table:
    table, derived = declaring.with_derived_columns(table, settings)
    whole, named_columns = with_row_facts(table, y, settings)
    facts = [name for names in named_columns.values() for name in names]
    errors = []
    for set_aside in _columns_to_set_aside(model, whole, named_columns, settings):
        try:
            table = _cut_to_model(model, whole, set_aside, settings)
            table = declaring.with_sources_as_features(table, whole, derived, facts, settings)
            for given_name in settings.nominal:
                with suppress(UnknownNameError):  # in a comparison, it may be another model's
                    name = table.column_name(given_name)
                    if name not in table.unread:
                        table = table.as_nominal(name)
            return _with_layout_and_index(model, table, X, settings)
        except (DataError, ModelError) as error:
            errors.append(error)
    raise errors[0]


def _columns_to_set_aside(
    model: Model, table: Table, named_columns: dict[str, list[str]], settings: Settings
) -> list[list[str]]:
    """The choices of columns to keep from the model, best first.

    A column of segments is usually a feature too, and one of exposure or groups usually is not.
    A model that names its columns says which. Any other is tried both ways.
    """

    def columns_of(*keywords: str) -> list[str]:
        return [name for keyword in keywords for name in named_columns.get(keyword, ())]

    never_features = columns_of("y", "weights")
    ids = columns_of("id_column")
    seldom_features = never_features + ids + columns_of("exposure", "offset", "groups")
    if model.inputs.columns is not None and table.named and settings.prepare is None:
        return [seldom_features]
    choices = [seldom_features, seldom_features + columns_of("segments")]
    choices += [never_features + ids, never_features]
    if settings.prepare is not None:
        choices += [columns_of("y"), []]  # it may well drop them itself
    return [list(choice) for choice in dict.fromkeys(map(tuple, choices))]


def _cut_to_model(model: Model, table: Table, set_aside: list[str], settings: Settings) -> Table:
    rest = [name for name in table.frame.columns if name not in set_aside]
    if settings.prepare is not None and rest:
        return table.select(rest)
    try:
        return model.conform(model_columns(table, model, set_aside), settings.row_values)
    except DataError:
        if rest and _works_as_given(model, table.select(rest)):
            return table.select(rest)
        raise


def _works_as_given(model: Model, table: Table) -> bool:
    """Whether the model takes the table after all, though that is not what it says it takes.

    One that pays no heed to names takes any table of the right width, which shows nothing.
    """
    if not table.named:
        return False
    rows = table.frame[example_rows(table.frame)]
    as_given = ask(model, table.layout, rows)
    if not is_finite(as_given):
        return False
    other_names = {name: f"unknown{position}" for position, name in enumerate(rows.columns)}
    return not agree(as_given, ask(model, table.with_layout(labels=other_names).layout, rows))


def _order_notes(model: Model, table: Table, settings: Settings) -> list[str]:
    """A model that says nothing of its columns may still take them by position, as a trial shows.

    A function gets no note, since its author knows how it reads them.
    """
    says_nothing = model.inputs.columns is None and model.inputs.column_count is None
    if not says_nothing or not table.named or type(model) is Model or settings.prepare is not None:
        return []
    rows = table.frame.head(PROBE_ROWS)
    reversed_rows = rows[:, ::-1]
    if agree(ask(model, table.layout, rows), ask(model, table.layout, reversed_rows)):
        return []
    return [IN_THEIR_ORDER]


def _refuse_reading_the_target(table: Table, y: Any) -> None:
    for name in table.target_names:
        if column_names(y) and name in table.frame.columns and name not in table.unread:
            raise ModelError(
                f"What `prepare` returns depends on the target {name!r}; have it leave that out."
            )


# The container


def _with_layout_and_index(model: Model, table: Table, X: Any, settings: Settings) -> Table:
    """A model that fails on rows that are numbered from zero may need their own labels."""
    try:
        return _with_working_layout(model, table, settings)
    except ModelError:
        if isinstance(X, pd.DataFrame):
            with suppress(ModelError):
                return _with_working_layout(model, with_index(table, X), settings)
        raise


def _with_working_layout(model: Model, table: Table, settings: Settings) -> Table:
    """Try layouts until the model predicts some rows, which also detects its output."""
    probe = sampled_rows(table, settings.rows, settings.seed).head(PROBE_ROWS)
    layouts = _layouts(model, table)
    if settings.prepare is not None:
        layouts = prepared_layouts(model, table, settings.prepare)
    errors: list[Exception] = []
    for layout in layouts:
        try:
            with silence_warnings:
                model.detect_output(layout.build(probe))
        except Exception as error:
            # A function that was written for dense rows may answer sparse ones with nonsense.
            if isinstance(error, IceReportError) and layout.container != "sparse":
                raise
            errors.append(error)
        else:
            return replace(table, layout=layout)
    hints = [*table.unseen, *failure_hints(table), *model.version_notes]
    raise prediction_failure(errors[0], hints) from errors[0]


def _layouts(model: Model, table: Table) -> Iterator[Layout]:
    """The layouts to try, best first.

    A pipeline does not say whether it was fitted on pandas or polars, or on dates or their text.
    """
    layout = table.layout
    containers: list[Container]
    if table.needs_pandas:
        containers = ["pandas"]
    elif layout.container == "sparse":
        containers = ["sparse", *model.containers("numpy")]
    else:
        containers = model.containers(layout.container)
    for container in dict.fromkeys(containers):
        yield replace(layout, container=container)
        if any(name in layout.written_dates for name in table.frame.columns):
            yield replace(layout, container=container, dates_as_text=True)
    if model.inputs.recodes_categories:
        # A custom step may hide which columns the model took as categories. Offer all text as such.
        categories = {
            name: pd.CategoricalDtype(list(levels.values))
            for name, levels in layout.levels.items()
            if all(isinstance(value, str) for value in levels.values) and not levels.opaque
        }
        yield replace(layout, container="pandas", pandas_dtypes=layout.pandas_dtypes | categories)


def _with_stored_zeros(model: Model, table: Table, X: Any) -> Table:
    """The table with gaps where `X` stores nothing, in the columns where it stores some zeros.

    It is left as it is for a model that takes both for zero.
    """
    form = table.layout.sparse_form
    if form is None or table.layout.container != "sparse":
        return table
    stored = X.tocsr()[table.positions].tocoo()
    is_zero = stored.data == 0
    if not is_zero.any() or X.shape[1] != table.frame.width:
        return table

    positions = np.unique(stored.col[is_zero]).tolist()
    columns = []
    for position in positions:
        is_absent = np.ones(table.frame.height, dtype=bool)
        is_absent[stored.row[stored.col == position]] = False
        column = table.frame.to_series(position)
        columns.append(column.clone().scatter(np.flatnonzero(is_absent), None))
    exact = replace(table, frame=table.frame.with_columns(columns))
    exact = exact.with_layout(sparse_form=replace(form, zero_storing=tuple(positions)))

    rows = np.unique(stored.row[is_zero])[:_ROWS_WITH_ZEROS]
    without_zeros = ask(model, table.layout, table.frame[rows])
    if agree(without_zeros, ask(model, exact.layout, exact.frame[rows])):
        return table
    with_gaps = [column.name for column in columns if column.has_nulls()]
    if not with_gaps:
        return exact
    return exact.with_note(
        "The model tells a stored zero from an entry that is not stored, so the latter is shown "
        f"as missing in {listing(with_gaps)}."
    )
