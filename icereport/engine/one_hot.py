"""One-hot columns, swept together as one nominal feature so that no row ever holds two ones."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from icereport.engine.features import Feature, nominal_feature
from icereport.errors import DataError, SettingsError, listing, unknown_name
from icereport.inputs.levels import Levels, codes_of
from icereport.inputs.table import Table, resolve_name
from icereport.settings import Settings

BASE_LEVEL = "(none of these)"
_SEPARATOR = r"\[T\.|\[|[_=:. ]+"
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
_LEAST_ROWS_WITHOUT_PREFIX = 30
# Independent flags would share a row this many times on average, so never doing so is no accident.
_EXPECTED_CLASHES = 3


@dataclass(frozen=True)
class Group:
    name: str
    columns: tuple[str, ...]
    labels: tuple[str, ...]  # the level that each column stands for


def one_hot_groups(table: Table, names: Sequence[str], settings: Settings) -> list[Group]:
    """The groups that `settings` declares, or those that the data leaves no doubt about."""
    if isinstance(settings.one_hot, dict):
        return _declared(table, names, settings.one_hot)
    if not settings.one_hot:
        return []
    indicators = {name: values for name in names if (values := _indicator(table, name)) is not None}
    found = [*_by_prefix(indicators), *_adjacent(indicators, names)]
    groups: list[Group] = []
    taken: set[str] = set()
    for columns in sorted(found, key=len, reverse=True):
        if taken.isdisjoint(columns):
            taken.update(columns)
            groups.append(_named(columns, [*names, *(group.name for group in groups)]))
    return groups


def group_feature(
    table: Table, group: Group, given: list[Any] | None, settings: Settings
) -> Feature:
    ones = np.column_stack([_numbers(table, name) for name in group.columns])
    count, is_missing = len(group.columns), np.isnan(ones).any(axis=1)
    codes = np.where(is_missing, -1, np.where(ones.any(axis=1), ones.argmax(axis=1), count))
    labels = (*group.labels, BASE_LEVEL) if (codes == count).any() else group.labels
    levels = Levels(labels, declared=True, unranked=True, known=labels)
    given = None if given is None else [str(value) for value in given]
    for value in given or ():
        if value not in labels:
            raise unknown_name(f"level of {group.name!r}", value, labels)
    feature = nominal_feature(
        levels.column(group.name, codes), levels, given, table.weights, settings
    )
    chosen = codes_of(feature.without_missing().grid_values.to_series())
    grid_values = pl.DataFrame(
        [_column_of(table, name, chosen == at) for at, name in enumerate(group.columns)]
    )
    blank = table.select(group.columns).frame[np.flatnonzero(is_missing)[:1]]
    return replace(feature, grid_values=pl.concat([grid_values, blank], rechunk=True))


def _column_of(table: Table, name: str, ones: np.ndarray) -> pl.Series:
    if (levels := table.layout.levels.get(name)) is None:
        return pl.Series(name, ones.astype(np.int8)).cast(table.frame.schema[name])
    return levels.column(name, np.where(ones, levels.code_of[1], levels.code_of[0]))


def _numbers(table: Table, name: str) -> np.ndarray:
    column, levels = table.frame.get_column(name), table.layout.levels.get(name)
    if levels is None:
        return column.cast(pl.Float64).to_numpy()
    return np.array([*levels.values, np.nan], dtype=float)[codes_of(column)]


def _indicator(table: Table, name: str) -> np.ndarray | None:
    """The column as floats, if it holds only zeros, ones and missing values."""
    column, levels = table.frame.get_column(name), table.layout.levels.get(name)
    if levels is not None:
        return _numbers(table, name) if not levels.opaque and set(levels.values) == {0, 1} else None
    if not column.dtype.is_numeric() or not column.count():
        return None
    if column[0] not in (0, 1, None) and not math.isnan(
        column[0]
    ):  # rules out most columns at no cost
        return None
    values = _numbers(table, name)
    return values if ((values == 0) | (values == 1) | np.isnan(values)).all() else None


def _by_prefix(indicators: dict[str, np.ndarray]) -> Iterator[list[str]]:
    sharing = defaultdict(list)
    for name in indicators:
        for separator in re.finditer(_SEPARATOR, name):
            if separator.start() and separator.end() < len(name):
                sharing[name[: separator.end()]].append(name)
    for prefix, columns in sharing.items():
        if len(columns) > 1 and _is_one_hot(
            np.column_stack([indicators[name] for name in columns]), prefix
        ):
            yield columns


def _is_one_hot(ones: np.ndarray, prefix: str) -> bool:
    ones = ones[~np.isnan(ones).all(axis=1)]
    sums = ones.sum(axis=1)
    if not len(ones) or not (sums <= 1).all():
        return False
    counts = ones.sum(axis=0)
    if (sums == 1).all():
        return len(ones) >= _LEAST_ROWS_WITHOUT_PREFIX or not _names_flags(prefix)
    clashes = (counts.sum() ** 2 - (counts**2).sum()) / 2 / len(ones)
    return bool(clashes >= _EXPECTED_CLASHES) and not _names_flags(prefix)


def _names_flags(prefix: str) -> bool:
    """has_pool and has_garage are separate facts, even in a table where no house has both."""
    return re.split(_SEPARATOR, prefix.lower())[-2] in _FLAG_WORDS


def _adjacent(indicators: dict[str, np.ndarray], names: Sequence[str]) -> Iterator[list[str]]:
    """Neighbouring columns with exactly one 1 in every row, whatever their names."""
    for start, first in enumerate(names):
        if first not in indicators or len(indicators[first]) < _LEAST_ROWS_WITHOUT_PREFIX:
            continue
        sums = indicators[first]
        if not 0 < sums.mean() < 1:
            continue
        for end in range(start + 1, len(names)):
            if (
                names[end] not in indicators
                or not (sums := sums + indicators[names[end]]).max() <= 1
            ):
                break
            if sums.min() == 1:
                yield list(names[start : end + 1])
                break


def _named(columns: Sequence[str], taken: Sequence[str]) -> Group:
    prefix = _prefix(columns)
    name = re.sub(f"(?:{_SEPARATOR})$", "", prefix) or " / ".join(
        columns if len(columns) <= 3 else [*columns[:2], "…"]
    )
    return Group(f"{name} (one-hot)" if name in taken else name, tuple(columns), _labels(columns))


def _prefix(columns: Sequence[str]) -> str:
    """What all the names start with, up to a separator."""
    starts = (columns[0][: found.end()] for found in re.finditer(_SEPARATOR, columns[0]))
    shared = [
        start
        for start in starts
        if all(name.startswith(start) and name != start for name in columns)
    ]
    return max(shared, key=len, default="")


def _labels(columns: Sequence[str]) -> tuple[str, ...]:
    prefix = _prefix(columns)
    return tuple(name[len(prefix) :].removesuffix("]" if "[" in prefix else "") for name in columns)


def _declared(
    table: Table, names: Sequence[str], declared: dict[str, tuple[Any, ...]]
) -> list[Group]:
    groups = []
    owner: dict[str, str] = {}
    for name, wanted in declared.items():
        columns = tuple(resolve_name(column, names, "column") for column in wanted)
        if not columns or (name in names and name not in columns):
            raise SettingsError(
                f"The one-hot group {name!r} needs some columns, and a name that no other column has."
            )
        for column in columns:
            if owner.setdefault(column, name) != name:
                raise SettingsError(
                    f"{column!r} is in the one-hot groups {listing([owner[column], name])}; keep one."
                )
        _require_one_hot(table, name, columns)
        groups.append(Group(name, columns, _labels(columns)))
    return groups


def _require_one_hot(table: Table, name: str, columns: Sequence[str]) -> None:
    indicators = [_indicator(table, column) for column in columns]
    for column, values in zip(columns, indicators, strict=True):
        if values is None:
            raise DataError(
                f"{column!r} holds values other than 0 and 1; take it out of the one-hot group {name!r}."
            )
    if len(crowded := np.flatnonzero(np.nansum(np.array(indicators), axis=0) > 1)):
        raise DataError(
            f"Row position {table.positions[crowded[0]]} has more than one 1 in the one-hot group {name!r}; "
            "group only columns that exclude each other."
        )
