"""Finds groups of one-hot columns, and makes each group one nominal feature.

Sweeping such a column alone would give the model rows with two ones, which cannot occur.
An "indicator" here is a column that holds only zeros, ones and missing values.
"""

import math
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from icereport.curves.features import Feature, nominal_feature
from icereport.data.levels import Levels, codes_of
from icereport.data.names import resolve_name
from icereport.data.table import Table
from icereport.errors import DataError, SettingsError, listing, unknown_name
from icereport.settings import Settings

BASE_LEVEL = "(none of these)"  # the level of a row with a zero in every column
# What stands between a prefix and a level, as in colour_red, colour=red or colour[T.red].
_SEPARATOR = r"\[T\.|\[|[_=:. ]+"
# A prefix that ends in one of these words marks separate yes-or-no facts.
_FLAG_WORDS = (
    "is",
    "has",
    "was",
    "had",
    "flag",
    "use",
    "uses",
    "no",
    "missing",
    "missingindicator",
)
# Where the names give no evidence of a group, the data must have this many rows to show one.
_LEAST_ROWS_WITHOUT_PREFIX = 30
# If independent columns would have ones in the same row this many times on average, then never
# having them is no accident.
_LEAST_EXPECTED_OVERLAPS = 3


@dataclass(frozen=True)
class OneHotGroup:
    """One-hot columns that together encode one feature."""

    name: str
    columns: tuple[str, ...]
    labels: tuple[str, ...]  # the level that each column stands for


def one_hot_groups(table: Table, names: Sequence[str], settings: Settings) -> list[OneHotGroup]:
    """The groups that `settings` declares, or those that the data leaves no doubt about."""
    if isinstance(settings.one_hot, dict):
        return _declared(table, names, settings.one_hot)
    if not settings.one_hot:
        return []
    indicators = {}
    for name in names:
        values = _indicator(table, name)
        if values is not None:
            indicators[name] = values
    candidates = [*_by_prefix(indicators), *_adjacent(indicators, names)]

    # Where candidates share a column, the largest wins.
    groups: list[OneHotGroup] = []
    taken: set[str] = set()
    for columns in sorted(candidates, key=len, reverse=True):
        if taken.isdisjoint(columns):
            taken.update(columns)
            groups.append(_named(columns, [*names, *(group.name for group in groups)]))
    return groups


def group_feature(
    table: Table, group: OneHotGroup, given: list[Any] | None, settings: Settings
) -> Feature:
    """The nominal feature for a group. `given` is the user's own list of levels, if any."""
    ones = np.column_stack([_numbers(table, name) for name in group.columns])  # (rows, columns)
    is_missing = np.isnan(ones).any(axis=1)
    base_code = len(group.columns)
    codes = np.where(ones.any(axis=1), ones.argmax(axis=1), base_code)
    codes[is_missing] = -1
    labels = group.labels
    if (codes == base_code).any():
        labels = (*labels, BASE_LEVEL)

    if given is not None:
        given = [str(value) for value in given]
        for value in given:
            if value not in labels:
                raise unknown_name(f"level of {group.name!r}", value, labels)
    levels = Levels(labels, declared=True, unranked=True, known=labels)
    column = levels.column(group.name, codes)
    feature = nominal_feature(column, levels, given, table.weights, settings)

    # The model takes the original columns, so each level on the grid is encoded again.
    grid_codes = codes_of(feature.without_missing().grid_values.to_series())
    encoded = pl.DataFrame(
        [_column_of(table, name, grid_codes == code) for code, name in enumerate(group.columns)]
    )
    missing_row = table.select(group.columns).frame[np.flatnonzero(is_missing)[:1]]
    return replace(feature, grid_values=pl.concat([encoded, missing_row], rechunk=True))


def _column_of(table: Table, name: str, ones: np.ndarray) -> pl.Series:
    """Booleans as zeros and ones, in the type that the table has for this column."""
    levels = table.layout.levels.get(name)
    if levels is None:
        return pl.Series(name, ones.astype(np.int8)).cast(table.frame.schema[name])
    return levels.column(name, np.where(ones, levels.code_of[1], levels.code_of[0]))


def _numbers(table: Table, name: str) -> np.ndarray:
    """(rows) the column as floats, with NaN for missing values."""
    column = table.frame.get_column(name)
    levels = table.layout.levels.get(name)
    if levels is None:
        return column.cast(pl.Float64).to_numpy()
    return np.array([*levels.values, np.nan], dtype=float)[codes_of(column)]


def _indicator(table: Table, name: str) -> np.ndarray | None:
    """(rows) the column as floats if it is an indicator, or else None."""
    column = table.frame.get_column(name)
    levels = table.layout.levels.get(name)
    if levels is not None:
        if levels.opaque or set(levels.values) != {0, 1}:
            return None
        return _numbers(table, name)
    if not column.dtype.is_numeric() or not column.count():
        return None
    # The first value rules out most columns at no cost.
    if column[0] not in (0, 1, None) and not math.isnan(column[0]):
        return None
    values = _numbers(table, name)
    if ((values == 0) | (values == 1) | np.isnan(values)).all():
        return values
    return None


def _by_prefix(indicators: dict[str, np.ndarray]) -> Iterator[list[str]]:
    """Sets of indicators whose names share a prefix and whose values are one-hot."""
    with_prefix = defaultdict(list)
    for name in indicators:
        for separator in re.finditer(_SEPARATOR, name):
            if separator.start() > 0 and separator.end() < len(name):
                with_prefix[name[: separator.end()]].append(name)
    for prefix, columns in with_prefix.items():
        if len(columns) < 2:
            continue
        ones = np.column_stack([indicators[name] for name in columns])
        if _is_one_hot(ones, prefix):
            yield columns


def _is_one_hot(ones: np.ndarray, prefix: str) -> bool:
    """Whether indicators (rows, columns) that share a prefix encode one feature."""
    ones = ones[~np.isnan(ones).all(axis=1)]
    row_sums = ones.sum(axis=1)
    if not len(ones) or not (row_sums <= 1).all():
        return False
    if (row_sums == 1).all():
        return len(ones) >= _LEAST_ROWS_WITHOUT_PREFIX or not _names_flags(prefix)
    # Some rows have no 1. Either a base level was dropped, or these are rare, unrelated flags.
    counts = ones.sum(axis=0)
    expected_overlaps = (counts.sum() ** 2 - (counts**2).sum()) / 2 / len(ones)
    return bool(expected_overlaps >= _LEAST_EXPECTED_OVERLAPS) and not _names_flags(prefix)


def _names_flags(prefix: str) -> bool:
    """has_pool and has_garage are separate facts, even in a table where no house has both."""
    last_word = re.split(_SEPARATOR, prefix.lower())[-2]  # a prefix ends with a separator
    return last_word in _FLAG_WORDS


def _adjacent(indicators: dict[str, np.ndarray], names: Sequence[str]) -> Iterator[list[str]]:
    """Neighbouring columns with exactly one 1 in every row, whatever their names."""
    for start, first in enumerate(names):
        if first not in indicators or len(indicators[first]) < _LEAST_ROWS_WITHOUT_PREFIX:
            continue
        sums = indicators[first]
        if not 0 < sums.mean() < 1:
            continue
        for end in range(start + 1, len(names)):
            if names[end] not in indicators:
                break
            sums = sums + indicators[names[end]]
            if np.isnan(sums).any() or sums.max() > 1:
                break
            if sums.min() == 1:
                yield list(names[start : end + 1])
                break


def _named(columns: Sequence[str], taken: Sequence[str]) -> OneHotGroup:
    """A group that is named by its columns' prefix, or else by a list of them."""
    name = re.sub(f"(?:{_SEPARATOR})$", "", _prefix(columns))
    if not name:
        shown = columns
        if len(columns) > 3:
            shown = [*columns[:2], "…"]
        name = " / ".join(shown)
    if name in taken:
        name += " (one-hot)"
    return OneHotGroup(name, tuple(columns), _labels(columns))


def _prefix(columns: Sequence[str]) -> str:
    """The longest start that all the names share and that ends with a separator."""
    longest = ""
    for separator in re.finditer(_SEPARATOR, columns[0]):
        start = columns[0][: separator.end()]
        if all(name.startswith(start) and name != start for name in columns):
            longest = start
    return longest


def _labels(columns: Sequence[str]) -> tuple[str, ...]:
    """The level that each column stands for: "red" for colour_red and for colour[T.red]."""
    prefix = _prefix(columns)
    labels = [name.removeprefix(prefix) for name in columns]
    if "[" in prefix:
        labels = [label.removesuffix("]") for label in labels]
    return tuple(labels)


def _declared(
    table: Table, names: Sequence[str], declared: dict[str, tuple[Any, ...]]
) -> list[OneHotGroup]:
    """The groups that the user gave, checked against the table."""
    groups = []
    group_of: dict[str, str] = {}
    for name, wanted in declared.items():
        columns = tuple(resolve_name(column, names, "column") for column in wanted)
        if not columns or (name in names and name not in columns):
            raise SettingsError(
                f"The one-hot group {name!r} needs some columns, "
                "and a name that no other column has."
            )
        for column in columns:
            if column in group_of and group_of[column] != name:
                both = listing([group_of[column], name])
                raise SettingsError(f"{column!r} is in the one-hot groups {both}; keep one.")
            group_of[column] = name
        _require_one_hot(table, name, columns)
        groups.append(OneHotGroup(name, columns, _labels(columns)))
    return groups


def _require_one_hot(table: Table, name: str, columns: Sequence[str]) -> None:
    indicators = [_indicator(table, column) for column in columns]
    for column, values in zip(columns, indicators, strict=True):
        if values is None:
            raise DataError(
                f"{column!r} holds values other than 0 and 1; "
                f"take it out of the one-hot group {name!r}."
            )
    bad_rows = np.flatnonzero(np.nansum(np.array(indicators), axis=0) > 1)
    if len(bad_rows):
        raise DataError(
            f"Row position {table.positions[bad_rows[0]]} has more than one 1 in the one-hot "
            f"group {name!r}; group only columns that exclude each other."
        )
