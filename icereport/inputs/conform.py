"""Giving a table the levels and dtypes that a model was fitted on."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from icereport.errors import DataError, listing
from icereport.inputs.levels import Levels, codes_of
from icereport.inputs.requirements import Requirement, is_blank, known_spellings
from icereport.inputs.table import Table

_NAMED_LEVELS = 3


def distinct_values(table: Table, position: int) -> list[Any]:
    column = table.frame.to_series(position)
    levels = table.layout.levels.get(column.name)
    return column.drop_nulls().unique().to_list() if levels is None else list(levels.values)


def conformed(table: Table, needs: Mapping[int, Requirement], names_levels: bool) -> Table:
    """`needs` is by position. `names_levels` lets the notes name levels, which are values from rows."""
    names = table.frame.columns
    for position, need in needs.items():
        name = names[position]
        levels = table.layout.levels.get(name)
        if name in table.unread or (levels is not None and levels.opaque):
            continue
        if need.as_category and (need.levels is not None or levels is not None):
            table = replace(table, needs_pandas=True)
        if need.kind == "level":
            table = _with_model_levels(table.as_nominal(name), name, need, names_levels)
        elif need.kind == "number" and levels is not None:
            table = _as_plain_numbers(table, name, levels)
    return table


def _as_plain_numbers(table: Table, name: str, levels: Levels) -> Table:
    """Boosters refuse a category, or booleans with gaps, where they were fitted on numbers."""
    dtype = table.layout.pandas_dtypes.get(name)
    is_gappy = dtype is None and table.frame.get_column(name).has_nulls()
    if all(isinstance(value, int | float) for value in levels.values) and (
        is_gappy or dtype == "category"
    ):
        return table.with_pandas_dtype(name, np.dtype(float))
    return table


def _with_model_levels(table: Table, name: str, need: Requirement, names_levels: bool) -> Table:
    if need.refuses_missing and table.frame.get_column(name).has_nulls():
        table = _filled(table, name, need.stand_in)
    levels, codes = table.layout.levels[name], codes_of(table.frame.get_column(name))
    if need.levels is None:
        if need.as_category:
            return _with_guessed_categories(table, name, levels)
        return _as_whole(table, name, levels) if need.refuses_missing else table
    spelt = known_spellings(levels.values, need.levels)
    values = [spelt.get(value, value) for value in levels.values]
    present = {values[code] for code in np.unique(codes[codes >= 0])}
    known = tuple(level for level in need.levels if level in present or level not in need.fillers)
    is_text = bool(known) and all(isinstance(level, str) for level in known)
    if is_text:  # encoders cannot sort a mixture of text and numbers
        values = [value if is_blank(value) else str(value) for value in values]
    ours = _relevelled(levels, values, known, need)
    own_codes = np.array([*(ours.code_of[value] for value in values), -1])[codes]
    table = table.with_column(ours.column(name, own_codes), ours)
    if _changes_type(levels.values, values):
        table = _retyped(table, name, bool(spelt))
    elif need.refuses_missing and any(isinstance(value, float) for value in levels.values):
        table = _retyped(table, name, False)  # CatBoost takes the code 1 but not 1.0
    if need.as_category:
        table = table.with_pandas_dtype(
            name, pd.CategoricalDtype(list(need.levels), ordered=need.ordered)
        )
    elif isinstance(table.layout.pandas_dtypes.get(name), pd.CategoricalDtype):
        table = table.with_all_categories(name)
    elif ours.missing is None and is_text:
        table = table.with_pandas_dtype(
            name, np.dtype(object)
        )  # pandas' own text dtype would turn None into NaN
    return _noting_unseen(table, name, own_codes, need, names_levels)


def _filled(table: Table, name: str, stand_in: str | None) -> Table:
    codes = codes_of(table.frame.get_column(name))
    if stand_in is None:
        raise DataError(
            f"Column {name!r} has no value at row position {table.positions[np.argmin(codes)]}, and the model takes "
            "no missing levels; fill the gaps as they were filled for its fit (in a file, with --missing-level)."
        )
    levels = table.layout.levels[name].extended([stand_in])
    table = table.with_column(
        levels.column(name, np.where(codes < 0, levels.code_of[stand_in], codes)), levels
    )
    note = (
        f"The model takes no missing levels, so gaps in {name!r} were given the level {stand_in!r}."
    )
    return table.with_pandas_dtype(name, np.dtype(object)).with_note(note)


def _as_whole(table: Table, name: str, levels: Levels) -> Table:
    """Codes that a file wrote as 1.0 are still the integers that the model was fitted on."""
    if table.frame.get_column(name).has_nulls() or not all(
        isinstance(value, float) and value.is_integer() for value in levels.values
    ):
        return table
    whole = replace(levels, values=tuple(map(int, levels.values)))
    return table.with_column(table.frame.get_column(name), whole).with_pandas_dtype(
        name, np.dtype(np.int64)
    )


def _relevelled(
    levels: Levels, values: list[Any], known: tuple[Any, ...], need: Requirement
) -> Levels:
    """The order that someone chose wins: the model's, else the table's."""
    is_numeric = all(isinstance(level, int | float) for level in known)
    takes_models_order = need.ordered or (is_numeric and values == sorted(values, key=_sort_key))
    order = (*known, *values) if takes_models_order else (*values, *known)
    return replace(
        levels,
        values=tuple(dict.fromkeys(order)),
        declared=levels.declared or takes_models_order,
        unranked=levels.unranked and not need.ordered,
        known=known,
        missing=None
        if need.blanks == (None,)
        else np.nan
        if len(need.blanks) == 1
        else levels.missing,
    )


def _sort_key(value: Any) -> float:
    return value if isinstance(value, int | float) else np.inf


def _changes_type(before: tuple[Any, ...], after: list[Any]) -> bool:
    return any(old != new for old, new in zip(before, after, strict=True) if not is_blank(old))


def _retyped(table: Table, name: str, is_matched: bool) -> Table:
    layout = table.layout
    table = table.with_layout(
        pandas_dtypes={key: dtype for key, dtype in layout.pandas_dtypes.items() if key != name},
        polars_dtypes={key: dtype for key, dtype in layout.polars_dtypes.items() if key != name},
        array_dtype=None,
    )
    note = f"Values of {name!r} were matched to the model's levels, which differ from them in type or spacing."
    return table.with_note(note) if is_matched else table


def _with_guessed_categories(table: Table, name: str, levels: Levels) -> Table:
    """The model reads a category's codes and has not kept the levels they stand for."""
    are_codes = all(isinstance(value, int | float) for value in levels.values)
    if are_codes or isinstance(table.layout.pandas_dtypes.get(name), pd.CategoricalDtype):
        return table.with_note(
            f"The model does not record the levels of {name!r}, so its curves are right only if the table's "
            "categories are those it was fitted on, in the same order."
        )
    raise DataError(
        f"The model does not record the levels of {name!r}, so text cannot be matched to them; give a pandas "
        "category with the levels it was fitted on, or fit it with XGBoost 3.1 or later."
    )


def _noting_unseen(
    table: Table, name: str, codes: np.ndarray, need: Requirement, names_levels: bool
) -> Table:
    levels = table.layout.levels[name]
    counts, known = (
        np.bincount(codes[codes >= 0], minlength=len(levels.values)),
        set(levels.known or ()),
    )
    unseen = [
        code
        for code in np.argsort(-counts, kind="stable")
        if counts[code] and levels.values[code] not in known and not is_blank(levels.values[code])
    ]
    if not unseen:
        return table
    named = (
        f" ({listing((levels.labels[code] for code in unseen), _NAMED_LEVELS)})"
        if names_levels
        else ""
    )
    many = "1 level" if len(unseen) == 1 else f"{len(unseen):,} levels"
    rows = f"{counts[unseen].sum():,} of {len(codes):,} rows"
    fact = f"{name!r} has {many} that the model was not fitted on{named}, in {rows}"
    if need.refuses_unseen:
        raise DataError(
            f"{fact}; the model cannot predict those rows, so mend them or leave them out."
        )
    note = f"{fact}; the model takes such a value as missing." if need.as_category else f"{fact}."
    return replace(table.with_note(note), unseen=(*table.unseen, note))
