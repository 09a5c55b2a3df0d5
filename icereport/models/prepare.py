"""Tries `prepare` on the table, to find how its result reaches the model and what it reads."""

from collections.abc import Callable, Hashable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import polars as pl
from scipy import sparse

from icereport.data.frames import as_table
from icereport.data.layout import INDEX, Container, Layout
from icereport.data.matching import matched_names
from icereport.data.names import name_key
from icereport.data.prepare import Preparation, call, filled, take_rows
from icereport.data.table import Table
from icereport.errors import DataError, ModelError, listing
from icereport.models.base import Model
from icereport.models.probes import Tolerance, agree, example_rows, sampled_rows
from icereport.settings import Settings

_TRIED_ROWS = 300
_ROWS_AT_ONCE = 5_000


def prepared_layouts(
    model: Model, table: Table, function: Callable[[Any], Any]
) -> Iterator[Layout]:
    """The layouts to try. The first gives the model the function's result in its own container."""
    examples = table.frame[example_rows(table.frame)]
    table, prepared = _first_call(function, table, examples)
    preparation = Preparation(function, examples)
    own: Container = "numpy"
    if hasattr(prepared, "columns"):
        own = "polars" if isinstance(prepared, pl.DataFrame) else "pandas"
        preparation = _matched(preparation, list(prepared.columns), model, table)
    yield replace(table.layout, preparation=preparation)
    for container in model.containers(own):
        if container != own or sparse.issparse(prepared):
            converting = replace(preparation, convert=partial(_in_container, container))
            yield replace(table.layout, preparation=converting)


def _first_call(
    function: Callable[[Any], Any], table: Table, examples: pl.DataFrame
) -> tuple[Table, Any]:
    """The function's result, and the table in a form that it takes: a file's dates may be text."""
    try:
        return table, call(function, table.layout.build(examples), examples.height)
    except ModelError:
        if not table.layout.written_dates:
            raise
    table = table.with_layout(dates_as_text=True)
    return table, call(function, table.layout.build(examples), examples.height)


def _in_container(container: Container, prepared: Any) -> Any:
    table = as_table(prepared, Settings(rows=None))
    return replace(table.layout, container=container).build(table.frame)


# Matching its columns to the model's


def _matched(preparation: Preparation, made: list[Any], model: Model, table: Table) -> Preparation:
    label_of = {str(label): label for label in made}
    if len(label_of) < len(made):
        raise ModelError("`prepare` returned two columns with one name; keep only one.")
    if model.inputs.columns is None:
        return replace(preparation, labels={label: label for label in made})

    made_keys = set(map(name_key, made))
    lacking = [name for name in model.inputs.columns if name_key(name) not in made_keys]
    absent = [
        name for name in lacking if _is_absent_dummy(name, made_keys, model.inputs.columns, table)
    ]
    absent += [name for name in lacking if name in model.inputs.ignored_columns]
    wanted = [name for name in model.inputs.columns if name not in absent]
    found = matched_names(wanted, list(label_of), "What `prepare` returns")
    labels: dict[Hashable, Hashable] = {}
    for name in model.inputs.columns:
        label = label_of[found[name]] if name in found else name
        # A library that changed the names' spaces gets the spelling that it was fitted on.
        keeps_label = str(label) == name or model.inputs.replaces_spaces
        labels[label] = label if keeps_label else name
    return replace(preparation, labels=labels, absent_dummies=frozenset(absent))


def _is_absent_dummy(name: str, made_keys: set[str], model_names: list[str], table: Table) -> bool:
    """Whether a column of the model stands for a level that the table lacks, so that it is zero."""
    model_keys = set(map(name_key, model_names))
    for column in table.frame:
        if not name_key(name).startswith(name_key(f"{column.name}_")):
            continue
        levels = column.drop_nulls().unique().cast(pl.String)
        dummies = {name_key(f"{column.name}_{level}") for level in levels}
        if name_key(name) in dummies:
            raise DataError(
                f"`prepare` does not make {name!r}, though the table has that level; if it drops "
                "the first dummy, leave that out, since the model's columns are picked by name."
            )
        if dummies & made_keys & model_keys:
            return True
    return False


# Finding what it reads, and checking it


def with_checked_preparation(table: Table) -> Table:
    """The table with the columns that `prepare` never reads made constant.

    Refuses a function that would give a row other values in a sweep than in the whole table.
    """
    table = _with_new_examples(table)
    unread = _unread_columns(table)
    table = _with_new_examples(table.with_constant(unread))
    preparation = _preparation(table)
    if preparation.absent_dummies:
        table = table.with_note(
            f"`prepare` makes no {listing(sorted(map(str, preparation.absent_dummies)))} for this "
            "table, so the model was given zeros there."
        )

    whole = _prepared(table, table.frame)
    if not _depends_on_batch(table, whole):
        return table
    table = _with_changed_preparation(table, fills=_whole_table_fills(table, whole))
    if _depends_on_batch(table, whole):
        raise ModelError(
            "`prepare` gives a row values that depend on the other rows of its batch, as a mean "
            "or a rank does, so the curves would be wrong; use the numbers that the model's fit "
            "used in their place."
        )
    return table


def _preparation(table: Table) -> Preparation:
    assert table.layout.preparation is not None
    return table.layout.preparation


def _with_changed_preparation(table: Table, **changes: Any) -> Table:
    return table.with_layout(preparation=replace(_preparation(table), **changes))


def _with_new_examples(table: Table) -> Table:
    return _with_changed_preparation(table, example_rows=table.frame[example_rows(table.frame)])


def _prepared(table: Table, rows: pl.DataFrame) -> Any:
    """The result for `rows` alone, with no example rows before them."""
    preparation = replace(_preparation(table), example_rows=rows.clear(), convert=None)
    return replace(table.layout, preparation=preparation).build(rows)


def _unread_columns(table: Table) -> list[str]:
    """The columns whose values make no difference to the model's input."""
    passed_on = set(map(str, _preparation(table).labels or ()))
    rows = sampled_rows(table, _TRIED_ROWS, seed=0)
    rows = pl.concat([_preparation(table).example_rows, rows])
    expected = table.layout.build(rows)
    unread = []
    for column in rows:
        if column.name in passed_on or column.name == INDEX:
            continue
        if _gives(table.layout, rows.with_columns(column.shuffle(seed=0)), expected):
            unread.append(column.name)
    # A few rows can miss a column that seldom matters, so every row has a say.
    if _can_be_constant(table, unread):
        return unread
    return [name for name in unread if _can_be_constant(table, [name])]


def _can_be_constant(table: Table, names: list[str]) -> bool:
    if not names:
        return True
    constant = _with_new_examples(table.with_constant(names))
    for start in range(0, table.frame.height, _ROWS_AT_ONCE):
        expected = table.layout.build(table.frame.slice(start, _ROWS_AT_ONCE))
        # The same example rows lead both batches, in case the function takes a statistic of them.
        examples = _preparation(table).example_rows
        examples = examples.with_columns(
            constant.frame[name].new_from_index(0, examples.height) for name in names
        )
        layout = _with_changed_preparation(constant, example_rows=examples).layout
        if not _gives(layout, constant.frame.slice(start, _ROWS_AT_ONCE), expected):
            return False
    return True


def _depends_on_batch(table: Table, whole: Any) -> bool:
    """Whether some real rows come out otherwise among rows with low values, or with high ones."""
    positions = np.union1d(example_rows(table.frame), table.sample(30, seed=0))[::-1].copy()
    rows = table.frame[positions]
    expected = take_rows(whole, positions)
    layout = _with_changed_preparation(table, convert=None).layout
    for is_high in (False, True):
        ends = [column.sort(descending=is_high, nulls_last=True) for column in rows]
        others = pl.DataFrame([column.new_from_index(0, 3 * rows.height) for column in ends])
        found = layout.build(pl.concat([rows, others]))
        if not _same(take_rows(found, slice(rows.height)), expected):
            return True
    return False


def _whole_table_fills(table: Table, whole: Any) -> dict[str, pl.Series]:
    """For each column, the statistic that can fill its gaps beforehand and change nothing."""
    fills = {}
    for column in table.frame:
        if not 0 < column.null_count() < len(column):
            continue
        for fill in _usual_fills(column):
            if _same(_prepared(table, filled(table.frame, {column.name: fill})), whole):
                fills[column.name] = fill
                break
    return fills


def _usual_fills(column: pl.Series) -> list[pl.Series]:
    modes = column.drop_nulls().mode()
    fills = [modes[modes.cast(pl.String).arg_sort()].head(1)]
    if column.dtype.is_numeric():
        dtype = column.dtype if column.dtype.is_float() else pl.Float64
        statistics = [column.median(), column.mean(), modes.min()]
        fills = [pl.Series([value], dtype=dtype, strict=False) for value in statistics]
    return fills


def _gives(layout: Layout, rows: pl.DataFrame, expected: Any) -> bool:
    try:
        return _same(layout.build(rows), expected)
    except ModelError:
        return False


def _same(first: Any, second: Any) -> bool:
    """Whether two results hold the same values, but for rounding."""
    if first.shape != second.shape:
        return False
    if sparse.issparse(first):
        differs = (first != second).nonzero()
        if not len(differs[0]):
            return True
        return _same_column(np.ravel(first[differs]), np.ravel(second[differs]))
    return all(map(_same_column, _columns(first), _columns(second)))


def _columns(prepared: Any) -> list[np.ndarray]:
    if isinstance(prepared, pd.DataFrame):
        return [column.to_numpy() for _, column in prepared.items()]
    if isinstance(prepared, pl.DataFrame):
        return [column.to_numpy() for column in prepared]
    return list(prepared.T)


def _same_column(first: np.ndarray, second: np.ndarray) -> bool:
    if first.dtype.kind in "biuf" and second.dtype.kind in "biuf":
        rounding = 1e-5 if first.dtype == np.float32 else 1e-9
        return agree(first, second, Tolerance(of_value=rounding, of_largest=1e-4 * rounding))
    is_gap = pd.isna(first)
    return bool((is_gap == pd.isna(second)).all() and (first[~is_gap] == second[~is_gap]).all())
