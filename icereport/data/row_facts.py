"""Adds to a table what is known of each row besides its features.

That is the target, weights, groups, exposure, offset, segments and ids. Each is given as a
column's name or as an array with a value for every row of X.
"""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import polars as pl

from icereport.data.pandas_edge import from_pandas
from icereport.data.table import Table
from icereport.errors import DataError, SettingsError, from_rows
from icereport.settings import Settings

NUMERIC_KEYWORDS = ("weights", "exposure", "offset")
_KEYWORDS = (*NUMERIC_KEYWORDS, "groups", "id_column")  # each takes one column or one array
_MOST_TARGETS = 1_000
_ANSWERS = {"no": 0, "n": 0, "false": 0, "yes": 1, "y": 1, "true": 1}
# Beyond these, sums and squares of weights overflow or vanish in single precision.
_USUAL_WEIGHTS = (1e-15, 1e15)
_LARGEST = 1e100  # of an exposure or an offset, whose scale matters and so cannot be changed


def with_row_facts(table: Table, y: Any, settings: Settings) -> tuple[Table, dict[str, list[str]]]:
    """The table with every fact that was given, and the columns that each keyword named."""
    table, target_columns = _with_target(table, y)
    columns = {"y": target_columns}
    given = {}
    for keyword in _KEYWORDS:
        value = getattr(settings, keyword)
        if value is None:
            continue
        if _names_a_column(value):
            columns[keyword] = [table.column_name(value)]
            given[keyword] = table.frame.get_column(columns[keyword][0])
        else:
            given[keyword] = _column_of_array(table, value, keyword)
    columns["segments"] = [table.column_name(name) for name in settings.segments]

    if "weights" in given:
        table = replace(table, weights=_weights(table, given["weights"]))
    if "exposure" in given:
        table = replace(table, exposure=_exposure(table, given["exposure"]))
    if "offset" in given:
        table = replace(table, offset=_offset(table, given["offset"]))
    if "groups" in given:
        table = _with_groups(table, given["groups"])
    if "id_column" in given and settings.row_values:
        table = _with_ids(table, given["id_column"])
    if "id_column" in given:
        table = replace(table, spare=(given["id_column"], *table.spare))  # it may repeat
    segments = {name: table.frame.get_column(name) for name in columns["segments"]}
    return replace(table, segments=segments), columns


def with_coded_answers(table: Table, classes: tuple[Any, ...]) -> Table:
    """The table with a target of yes and no as 1 and 0, if those are the model's `classes`."""
    target = table.target
    if target is None or target.ndim != 1 or target.dtype.kind not in "OU" or classes != (0, 1):
        return table
    codes, words = pd.factorize(target)
    numbers = [_ANSWERS.get(str(word).strip().lower()) for word in words]
    if not numbers or None in numbers:
        return table
    if (codes < 0).any():
        coded = np.array([*numbers, np.nan])[codes]  # a missing value has the code -1
    else:
        coded = np.array(numbers)[codes]
    note = "The model's classes are 0 and 1, so the target's no was taken for 0 and its yes for 1."
    return replace(table.with_note(note), target=coded)


def fact_columns(settings: Settings) -> list[str]:
    """The columns that the settings name, which must be read though no model may read them."""
    given = [getattr(settings, keyword) for keyword in _KEYWORDS]
    names = [name for name in (*given, *settings.segments) if isinstance(name, str)]
    return list(dict.fromkeys(names))


def require_column_names(settings: Settings) -> None:
    """Refuse an array or a position where the rows come from a file."""
    given = {keyword: [getattr(settings, keyword)] for keyword in _KEYWORDS}
    given["segments"] = list(settings.segments)
    for keyword, values in given.items():
        if not all(value is None or isinstance(value, str) for value in values):
            raise SettingsError(f"`{keyword}` must be the name of a column of the data file.")


def names_a_position(settings: Settings) -> bool:
    """Whether a setting gives a column by its position, which counts every column of X."""
    given = [getattr(settings, keyword) for keyword in _KEYWORDS]
    return any(isinstance(name, int | np.integer) for name in (*given, *settings.segments))


def column_names(y: Any) -> list[str]:
    """The columns that `y` may name, which must then be read with the features."""
    if isinstance(y, str):
        return [y]
    if _is_list_of_text(y) and len(y) <= _MOST_TARGETS:
        return list(y)
    return []


def _names_a_column(value: Any) -> bool:
    return isinstance(value, str | int | np.integer) and not isinstance(value, bool)


# The target


def _with_target(table: Table, y: Any) -> tuple[Table, list[str]]:
    """The table with `y` as its target, and the columns that `y` named, if any."""
    if y is None:
        return table, []
    columns = _target_columns(table, y)
    if columns:
        values = _values_of_columns(table, columns)
    else:
        values = _values_of_array(table, y, "y")
    names = columns or _names_of_array(y)
    if values.dtype.names:  # a structured array, such as scikit-survival's (event, time)
        names = list(values.dtype.names)
        values = np.column_stack([values[name] for name in names])
    if values.ndim == 2 and values.shape[1] == 1:
        values = values[:, 0]
    return replace(table, target=values, target_names=tuple(map(str, names))), columns


def _is_list_of_text(given: Any) -> bool:
    return isinstance(given, list | tuple) and all(isinstance(item, str) for item in given)


def _target_columns(table: Table, y: Any) -> list[str]:
    """The columns that `y` names. A list of text may instead be a class label for each row."""
    if isinstance(y, str):
        return [table.column_name(y)]
    if not _is_list_of_text(y):
        return []
    columns = set(table.frame.columns)
    has_one_a_row = len(y) == table.total_rows
    if columns.isdisjoint(y) or (has_one_a_row and not columns.issuperset(y)):
        return []
    return [table.column_name(name) for name in y]


def _names_of_array(y: Any) -> list[Any]:
    if hasattr(y, "columns"):
        return list(y.columns)
    name = getattr(y, "name", None)
    if isinstance(name, str) and name:
        return [name]
    return []


def _values_of_columns(table: Table, names: list[str]) -> np.ndarray:
    """Shape (pool rows, columns)."""
    layout = replace(table.layout, container="numpy", dates_as_text=False)
    return np.asarray(layout.build(table.select(names).frame))


def _values_of_array(table: Table, given: Any, keyword: str) -> np.ndarray:
    """The pool's rows of an array that has a row for every row of X."""
    if isinstance(given, pl.LazyFrame):
        given = given.collect()
    if hasattr(given, "to_numpy"):
        given = given.to_numpy()
    values = np.asarray(given)
    if values.ndim not in (1, 2) or len(values) != table.total_rows:
        raise DataError(
            f"`{keyword}` has shape {values.shape} but X has {table.total_rows:,} rows; "
            "give one value a row."
        )
    return values[table.positions]


def _column_of_array(table: Table, given: Any, keyword: str) -> pl.Series:
    """The pool's rows of an array, held as the table would hold them."""
    values = _values_of_array(table, given, keyword)
    if values.size != len(values):
        raise DataError(f"`{keyword}` must hold one value a row.")
    column, _ = from_pandas(keyword, pd.Series(values.ravel()))
    return column


# Numbers


def _weights(table: Table, column: pl.Series) -> np.ndarray:
    values = _as_floats(column)
    is_good = np.isfinite(values) & (values >= 0)
    _require(is_good, table, column, "weight", "weights must be finite numbers of zero or more")
    largest = values.max()
    if not largest:
        raise DataError("Every weight is zero; give at least one row a positive weight.")
    if not _USUAL_WEIGHTS[0] <= largest <= _USUAL_WEIGHTS[1]:
        return values / largest  # only their ratios matter
    return values


def _exposure(table: Table, column: pl.Series) -> np.ndarray:
    values = _as_floats(column)
    is_good = (values > 0) & (values < _LARGEST)
    rule = "an exposure must be a finite number above zero, so mend such rows or leave them out"
    _require(is_good, table, column, "exposure", rule)
    return values


def _offset(table: Table, column: pl.Series) -> np.ndarray:
    values = _as_floats(column)
    rule = "an offset must be a finite number, so mend such rows or leave them out"
    _require(np.abs(values) < _LARGEST, table, column, "offset", rule)
    return values


def _as_floats(column: pl.Series) -> np.ndarray:
    """NaN stands for whatever is not a number. A duration is not one, since it has no unit."""
    if column.dtype.is_temporal():
        return np.full(len(column), np.nan)
    if column.dtype == pl.Enum:
        column = column.cast(pl.String).str.strip_chars().replace({"False": "0", "True": "1"})
    return column.cast(pl.Float64, strict=False).to_numpy(writable=True)


def _require(is_good: np.ndarray, table: Table, column: pl.Series, noun: str, rule: str) -> None:
    if is_good.all():
        return
    first = int(np.argmin(is_good))
    value = column[first]
    fault = "is missing;" if value is None else from_rows(f"is {value};", otherwise="is wrong;")
    raise DataError(f"The {noun} at row position {table.positions[first]} {fault} {rule}.")


# Labels


def _with_groups(table: Table, column: pl.Series) -> Table:
    """Groups are numbered as they first appear, so the codes do not depend on the column's type."""
    labels = _as_text(column)
    codes, _ = pd.factorize(labels.to_numpy())
    is_missing = codes < 0
    codes[is_missing] = codes.max() + 1 + np.arange(is_missing.sum())
    if is_missing.all() or not codes.any():
        raise DataError(
            "`groups` does not tell any rows apart; give a column such as a customer's number, "
            "or leave it out."
        )
    if is_missing.any():
        table = table.with_note(
            f"The group is missing in {is_missing.sum():,} of {len(codes):,} rows, so each of "
            "those counts as a group of its own."
        )
    return replace(table, groups=codes.astype(np.int64))


def _with_ids(table: Table, column: pl.Series) -> Table:
    """An id that is missing or repeated gets the row's position too, so that each names one row."""
    labels = _as_text(column)
    ids = np.array(labels.fill_null("").to_list(), dtype=object)
    unclear = np.flatnonzero((labels.is_null() | labels.is_duplicated()).to_numpy())
    for row in unclear:
        ids[row] = f"{ids[row]} #{table.positions[row]}".lstrip()
    if len(unclear):
        table = table.with_note(
            f"The id is missing or repeated in {len(unclear):,} of {len(ids):,} rows, so their "
            "names end in # and the row's position."
        )
    return replace(table, ids=ids)


def _as_text(column: pl.Series) -> pl.Series:
    if column.dtype.is_float():
        # A missing value turns a pandas column of integers into floats.
        return column.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    if column.dtype == pl.Duration:
        return column.dt.to_string("polars")
    return column.cast(pl.String).str.strip_chars()
