"""Keeps apart the zeros that a sparse matrix stores and those it leaves out, if the model does."""

from dataclasses import replace
from typing import Any

import numpy as np

from icereport.data.table import Table
from icereport.errors import listing
from icereport.models.base import Model
from icereport.models.probes import agree, tried

_TRIED_ROWS = 1_000


def with_stored_zeros(model: Model, table: Table, X: Any) -> Table:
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

    rows = np.unique(stored.row[is_zero])[:_TRIED_ROWS]
    without_zeros = tried(model, table.layout, table.frame[rows])
    if agree(without_zeros, tried(model, exact.layout, exact.frame[rows])):
        return table
    with_gaps = [column.name for column in columns if column.has_nulls()]
    if not with_gaps:
        return exact
    return exact.with_note(
        "The model tells a stored zero from an entry that is not stored, so the latter is shown "
        f"as missing in {listing(with_gaps)}."
    )
