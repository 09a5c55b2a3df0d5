"""
Checks that the rows as they are rebuilt predict what the caller's own frame predicts.

Rebuilt rows are numbered from zero, which is quick and suits nearly every model. One that turns out
to read the index gets each row's own label. Any other difference is refused.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import polars as pl

from icereport.data.layout import INDEX
from icereport.data.names import safe_name
from icereport.data.table import Table
from icereport.errors import DataError, listing
from icereport.models.base import Model
from icereport.models.pipelines import unwrap
from icereport.models.probes import agree, ask, ask_about, batch_rows, example_rows, rounding_of

_FEW_ROWS = 500
_READS_THE_INDEX = (
    "The model reads the table's index. Each row keeps its label along its curves, so a feature "
    "may interact with the index, which has no curves of its own."
)


def with_index(table: Table, X: pd.DataFrame) -> Table:
    """The table in a layout that gives each row the label that it has in `X`."""
    frame = table.frame.with_columns(pl.int_range(pl.len()).alias(INDEX))
    preparation = table.layout.preparation
    if preparation is not None:
        preparation = replace(preparation, example_rows=frame[example_rows(table.frame)])
    table = table.with_layout(index=X.index[table.positions], preparation=preparation)
    return replace(table, frame=frame, unread=table.unread | {INDEX}).with_note(_READS_THE_INDEX)


def with_callers_predictions(model: Model, table: Table, X: Any) -> Table:
    """The table, with its index if the model reads that. Raises if the predictions still differ."""
    count = batch_rows(table.frame)
    # Only a function or a pipeline's step is likely to look up the labels of just a few rows.
    if model.inputs.columns is not None and not unwrap(model.estimator).steps:
        count = min(count, _FEW_ROWS)
    # Without the first row, no row's number among those that are tried is its position in X.
    rows = np.setdiff1d(table.sample(count, seed=0), 0)
    may_need_index = isinstance(X, pd.DataFrame) and table.layout.index is None
    own = _own_rows(table, X, rows)
    if own is None and may_need_index and table.layout.container == "pandas" and len(rows):
        indexed = with_index(table, X)
        own = partial(indexed.layout.build, indexed.frame[rows])
    if own is None or _is_rebuilt_exactly(own, table, rows):
        return table
    expected = ask_about(model, own)
    if expected is None:
        return table  # it takes only the rows as they were mended for it
    rounding = rounding_of(model, expected)

    def predicts_alike(candidate: Table) -> bool:
        found = ask(model, candidate.layout, candidate.frame[rows])
        return agree(expected, found, rounding)

    if predicts_alike(table) or not agree(expected, ask_about(model, own), rounding):
        return table  # predictions that do not repeat get a warning of their own
    if may_need_index:
        table = with_index(table, X)
        if predicts_alike(table):
            return table
    raise DataError(
        "The model predicts the table's rows differently once they are rebuilt, so the curves "
        f"would not be its own. {_what_differs(own(), table.layout.build(table.frame[rows]))}"
    )


def _is_rebuilt_exactly(own: Callable[[], Any], table: Table, rows: np.ndarray) -> bool:
    """An array or a polars frame holds nothing but its cells, so the model need not be asked."""
    if table.layout.container == "pandas":
        return False
    given, rebuilt = own(), table.layout.build(table.frame[rows])
    if type(given) is not type(rebuilt):
        return False
    if isinstance(given, pl.DataFrame):
        return given.schema == rebuilt.schema and given.equals(rebuilt)
    is_plain = given.dtype == rebuilt.dtype and given.dtype.kind in "biuf"
    return is_plain and np.array_equal(given, rebuilt, equal_nan=True)


def _own_rows(table: Table, X: Any, rows: np.ndarray) -> Callable[[], Any] | None:
    """
    A function that gives the caller's own rows, in the model's columns. None if there are none.

    A column that was changed on purpose, to suit the model, is given as it was changed.
    """
    layout = table.layout
    kinds = {"pandas": pd.DataFrame, "polars": pl.DataFrame, "numpy": np.ndarray}
    is_computed = layout.derivation is not None or layout.preparation is not None
    if is_computed or not len(rows) or not isinstance(X, kinds.get(layout.container, ())):
        return None
    positions = table.positions[rows]
    names = [name for name in table.frame.columns if name != INDEX]
    mended = {name for name, levels in layout.levels.items() if levels.known is not None}
    mended |= table.unread
    if isinstance(X, np.ndarray):
        is_whole = X.shape[1] == len(names) and not mended
        return (lambda: X[positions]) if is_whole else None

    place_of = {safe_name(label): place for place, label in enumerate(X.columns)}
    dtypes = layout.pandas_dtypes if layout.container == "pandas" else layout.polars_dtypes
    own_dtypes = list(X.dtypes)
    kept = {
        name: place_of[name]
        for name in names
        if name in place_of
        and name not in mended
        and dtypes.get(name) == own_dtypes[place_of[name]]
    }

    def build() -> Any:
        # Any column holds the place of a mended one, so that the frame stays the caller's own.
        places = [kept.get(name, 0) for name in names]
        changed = [place for place, name in enumerate(names) if name not in kept]
        labels = [layout.labels.get(name, name) for name in names]
        rebuilt: Any = layout.build(table.frame[rows]) if changed else None
        if isinstance(X, pl.DataFrame):
            columns = [X.to_series(place)[positions] for place in places]
            for place in changed:
                columns[place] = rebuilt.to_series(place)
            return pl.DataFrame(dict(zip(map(str, labels), columns, strict=True)))
        own = X.iloc[positions, places].copy()
        for place in changed:
            own.isetitem(place, rebuilt.iloc[:, place].set_axis(own.index))
        if list(own.columns) != labels:
            own.columns = pd.Index(labels)
        return own

    return build


def _what_differs(own: Any, rebuilt: Any) -> str:
    """A sentence with the remedy."""
    if type(own) is not type(rebuilt):
        return f"They are no longer a {type(own).__name__}; give a function that makes them one."
    if isinstance(own, np.ndarray):
        return f"They have the dtype {rebuilt.dtype} in place of {own.dtype}; give a data frame."
    changed = [
        f"{label} ({own[label].dtype})"
        for label in own.columns
        if label not in rebuilt.columns or not _same_cells(own[label], rebuilt[label])
    ]
    if changed:
        return (
            f"The values or types of {listing(changed)} do not come back exactly; give plain "
            "numbers, text or dates there, and convert them in a function that calls the model."
        )
    return (
        "Their columns and index are the same, so it reads something else of the frame, such as "
        "its `attrs`; give a function that puts that back and calls the model."
    )


def _same_cells(own: Any, rebuilt: Any) -> bool:
    return own.dtype == rebuilt.dtype and repr(own.to_list()) == repr(rebuilt.to_list())
