"""Gives a table the levels and dtypes that a model was fitted on."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from icereport.data.levels import (
    Levels,
    Requirement,
    are_numbers,
    codes_of,
    is_blank,
    known_spellings,
)
from icereport.data.table import Table
from icereport.errors import DataError, listing

FILL_ADVICE = (
    "If they were filled before the fit, fill them so here: with `prepare`, or for a file with "
    "--missing-level."
)
_MOST_NAMED_LEVELS = 3


def distinct_values(table: Table, position: int) -> list[Any]:
    """The values of the column at `position`, each once, as the model would get them."""
    column = table.frame.to_series(position)
    levels = table.layout.levels.get(column.name)
    if levels is None:
        return column.drop_nulls().unique().to_list()
    return list(levels.values)


def conformed(table: Table, requirements: Mapping[int, Requirement], names_levels: bool) -> Table:
    """The table, changed to meet a model's `requirements`, which are keyed by column position.

    `names_levels` lets notes and errors name levels, which are values from rows.
    """
    names = table.frame.columns
    for position, requirement in requirements.items():
        name = names[position]
        levels = table.layout.levels.get(name)
        if name in table.unread or (levels is not None and levels.opaque):
            continue
        if requirement.as_category and (requirement.levels is not None or levels is not None):
            table = replace(table, needs_pandas=True)
        if requirement.kind == "level":
            table = _as_levels(table, name, requirement, names_levels)
        elif requirement.kind == "number" and levels is not None:
            table = _as_plain_numbers(table, name, levels)
    return table


def _as_plain_numbers(table: Table, name: str, levels: Levels) -> Table:
    """Boosters refuse a category, or booleans with nulls, where they were fitted on numbers."""
    dtype = table.layout.pandas_dtypes.get(name)
    would_be_objects = dtype is None and table.frame.get_column(name).has_nulls()
    if are_numbers(levels.values) and (would_be_objects or dtype == "category"):
        return table.with_pandas_dtype(name, np.dtype(float))
    return table


def _as_levels(table: Table, name: str, requirement: Requirement, names_levels: bool) -> Table:
    table = table.as_nominal(name)
    if requirement.refuses_missing and table.frame.get_column(name).has_nulls():
        table = _with_missing_filled(table, name, requirement.stand_in)
    if requirement.levels is not None:
        table = _with_model_levels(table, name, requirement)
        table = _check_unseen_missing(table, name, requirement)
        return _check_unseen_levels(table, name, requirement, names_levels)
    if requirement.as_category:
        return _check_unrecorded_levels(table, name)
    if requirement.refuses_missing:
        return _with_integer_codes(table, name)
    return table


def _with_missing_filled(table: Table, name: str, stand_in: str | None) -> Table:
    """Put the level `stand_in` in place of missing values."""
    codes = codes_of(table.frame.get_column(name))
    if stand_in is None:
        first_missing = table.positions[np.argmin(codes)]
        raise DataError(
            f"Column {name!r} has no value at row position {first_missing}, and the model takes no "
            "missing levels; fill them in as they were filled for its fit (in a file, with "
            "--missing-level)."
        )
    levels = table.layout.levels[name].extended([stand_in])
    codes = np.where(codes < 0, levels.code_of[stand_in], codes)
    table = table.with_column(levels.column(name, codes), levels)
    table = table.with_pandas_dtype(name, np.dtype(object))
    return table.with_note(
        f"The model takes no missing levels, so gaps in {name!r} were given the level {stand_in!r}."
    )


def _with_model_levels(table: Table, name: str, requirement: Requirement) -> Table:
    """Spell the column's levels as the model does, and add those that no row has."""
    model_levels = requirement.levels or ()
    old = table.layout.levels[name]
    old_codes = codes_of(table.frame.get_column(name))
    spellings = known_spellings(old.values, model_levels)
    values = [spellings.get(value, value) for value in old.values]

    # A level that an imputer may have made up counts only if some row has it.
    present = {values[code] for code in np.unique(old_codes[old_codes >= 0])}
    known = tuple(
        level for level in model_levels if level in present or level not in requirement.fillers
    )
    is_text = bool(known) and all(isinstance(level, str) for level in known)
    if is_text:  # encoders cannot sort a mixture of text and numbers
        values = [_as_text(value) for value in values]

    new = _merged_levels(old, values, known, requirement)
    # The last entry keeps a missing value's code, which is -1.
    new_code_of = np.array([new.code_of[value] for value in values] + [-1])
    table = table.with_column(new.column(name, new_code_of[old_codes]), new)

    if _any_changed(old.values, values):
        table = _without_dtypes(table, name)
        if spellings:
            table = table.with_note(
                f"Values of {name!r} were matched to the model's levels, "
                "which differ from them in type or spacing."
            )
    elif requirement.refuses_missing and any(isinstance(value, float) for value in old.values):
        table = _without_dtypes(table, name)  # CatBoost takes the code 1 but not 1.0

    if requirement.as_category:
        category = pd.CategoricalDtype(list(model_levels), ordered=requirement.ordered)
        return table.with_pandas_dtype(name, category)
    if isinstance(table.layout.pandas_dtypes.get(name), pd.CategoricalDtype):
        return table.with_all_categories(name)
    if new.missing is None and is_text:
        # pandas' own text dtype would turn None into NaN.
        return table.with_pandas_dtype(name, np.dtype(object))
    return table


def _as_text(value: Any) -> Any:
    if is_blank(value):
        return value
    return str(value)


def _merged_levels(
    old: Levels, values: list[Any], known: tuple[Any, ...], requirement: Requirement
) -> Levels:
    """The table's `values` and the model's `known` levels, in any order that someone chose."""
    are_rising_numbers = are_numbers(known) and values == sorted(values, key=_numbers_first)
    takes_models_order = requirement.ordered or are_rising_numbers
    order = (*values, *known)
    if takes_models_order:
        order = (*known, *values)

    # If the model was fitted on one spelling of a missing value, it gets that one.
    missing = old.missing
    if requirement.blanks == (None,):
        missing = None
    elif len(requirement.blanks) == 1:
        missing = np.nan
    return replace(
        old,
        values=tuple(dict.fromkeys(order)),
        declared=old.declared or takes_models_order,
        unranked=old.unranked and not requirement.ordered,
        known=known,
        missing=missing,
    )


def _numbers_first(value: Any) -> float:
    if isinstance(value, int | float):
        return value
    return np.inf


def _any_changed(before: tuple[Any, ...], after: list[Any]) -> bool:
    return any(old != new for old, new in zip(before, after, strict=True) if not is_blank(old))


def _without_dtypes(table: Table, name: str) -> Table:
    """Forget the dtype that a column came in, so that its levels decide the one it goes out in."""
    pandas_dtypes = dict(table.layout.pandas_dtypes)
    pandas_dtypes.pop(name, None)
    polars_dtypes = dict(table.layout.polars_dtypes)
    polars_dtypes.pop(name, None)
    return table.with_layout(
        pandas_dtypes=pandas_dtypes, polars_dtypes=polars_dtypes, array_dtype=None
    )


def _with_integer_codes(table: Table, name: str) -> Table:
    """Codes that a file wrote as 1.0 are still the integers that the model was fitted on."""
    column = table.frame.get_column(name)
    levels = table.layout.levels[name]
    are_whole = all(isinstance(value, float) and value.is_integer() for value in levels.values)
    if column.has_nulls() or not are_whole:
        return table
    integers = replace(levels, values=tuple(map(int, levels.values)))
    return table.with_column(column, integers).with_pandas_dtype(name, np.dtype(np.int64))


def _check_unrecorded_levels(table: Table, name: str) -> Table:
    """Note or refuse a column whose codes the model reads without knowing what they stand for."""
    is_category = isinstance(table.layout.pandas_dtypes.get(name), pd.CategoricalDtype)
    if is_category or are_numbers(table.layout.levels[name].values):
        return table.with_note(
            f"The model does not record the levels of {name!r}, so its curves are right only if "
            "the table's categories are those it was fitted on, in the same order."
        )
    raise DataError(
        f"The model does not record the levels of {name!r}, so text cannot be matched to them; "
        "give a pandas category with the levels it was fitted on, or fit it with XGBoost 3.1 or "
        "later."
    )


def _check_unseen_missing(table: Table, name: str, requirement: Requirement) -> Table:
    """Note missing values in a column whose encoder was fitted on none."""
    column = table.frame.get_column(name)
    if not column.has_nulls() or not requirement.never_saw_missing:
        return table
    note = (
        f"{name!r} has gaps in {column.null_count():,} of {len(column):,} rows, and the model was "
        f"fitted on none. {FILL_ADVICE}"
    )
    return replace(table.with_note(note), unseen=(*table.unseen, note))


def _check_unseen_levels(
    table: Table, name: str, requirement: Requirement, names_levels: bool
) -> Table:
    """Note levels that the model was not fitted on, or refuse them if it cannot predict them."""
    levels = table.layout.levels[name]
    codes = codes_of(table.frame.get_column(name))
    counts = np.bincount(codes[codes >= 0], minlength=len(levels.values))
    known = set(levels.known or ())
    unseen = []  # their codes, the most frequent first
    for code in np.argsort(-counts, kind="stable"):
        value = levels.values[code]
        if counts[code] and value not in known and not is_blank(value):
            unseen.append(code)
    if not unseen:
        return table

    how_many = f"{len(unseen):,} levels"
    if len(unseen) == 1:
        how_many = "1 level"
    fact = f"{name!r} has {how_many} that the model was not fitted on"
    if names_levels:
        labels = [levels.labels[code] for code in unseen]
        fact += f" ({listing(labels, _MOST_NAMED_LEVELS)})"
    fact += f", in {counts[unseen].sum():,} of {len(codes):,} rows"
    if requirement.refuses_unseen:
        raise DataError(
            f"{fact}; the model cannot predict those rows, so mend them or leave them out."
        )
    if requirement.as_category:
        fact += "; the model takes such a value as missing"
    note = f"{fact}."
    return replace(table.with_note(note), unseen=(*table.unseen, note))
