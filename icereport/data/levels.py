"""The levels of a nominal column: those that a table has, and those that a model requires.

A table holds such a column as an Enum of codes, and `Levels` gives the value behind each code.
`known_spellings` matches those values to the ones in a model's `Requirement`.
"""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import cached_property
from typing import Any, Literal

import numpy as np
import pandas as pd
import polars as pl

# From a column's position in the model to its distinct values in the table. Some libraries keep too
# little about their levels to recover them without these.
ColumnValues = Callable[[int], Iterable[Any]]

_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d{1,3})?")
_MIDNIGHT = re.compile(r"(\d{4}-\d\d-\d\d)[T ]00:00(:00(\.0+)?)?")


@dataclass(frozen=True, eq=False)
class Levels:
    """The distinct values of a nominal column, which may be of any type."""

    values: tuple[Any, ...]  # as the model gets them
    declared: bool = False  # their order was chosen by someone
    unranked: bool = False  # that order is only for listing them, as in an unordered category
    missing: Any = np.nan  # how this column spells a missing value among Python objects
    known: tuple[Any, ...] | None = None  # the levels that the model was fitted on, if it says
    opaque: bool = False  # lists and the like: handed to the model, never swept

    @cached_property
    def labels(self) -> list[str]:
        """Distinct text for each value; 1 and "1" in one column are told apart."""
        if self.opaque:
            return [str(code) for code in range(len(self.values))]
        labels = [_label(value) for value in self.values]
        counts = Counter(labels)
        for code, label in enumerate(labels):
            if counts[label] > 1:
                labels[code] = f"{label} ({code + 1})"
        return labels

    @cached_property
    def dtype(self) -> pl.Enum:
        """The dtype of the column in the table."""
        return pl.Enum(self.labels)

    @cached_property
    def code_of(self) -> dict[Any, int]:
        """The code of each value."""
        return {value: code for code, value in enumerate(self.values)}

    @cached_property
    def objects(self) -> np.ndarray:
        """The values, then the missing value, so that code -1 finds it. Shape (levels + 1,)."""
        return np.fromiter((*self.values, self.missing), dtype=object)

    def column(self, name: str, codes: np.ndarray) -> pl.Series:
        """The Enum column for `codes`, of shape (rows,)."""
        indices = pl.Series(np.asarray(codes, dtype=np.int64)).replace(-1, None)
        return pl.Series(name, self.labels, dtype=self.dtype).gather(indices)

    def extended(self, values: Iterable[Any]) -> "Levels":
        """These levels, followed by any of `values` that are new. No code changes."""
        new = [value for value in dict.fromkeys(values) if value not in self.code_of]
        if not new:
            return self
        return replace(self, values=(*self.values, *new))


# Always both levels, so that a one-hot column that is False in every row can be set to True.
BOOLEANS = Levels((False, True), declared=True)


def codes_of(column: pl.Series) -> np.ndarray:
    """An Enum column's codes, of shape (rows,). A missing value is -1."""
    codes = column.to_physical().cast(pl.Int32).to_numpy()
    # polars' own `fill_null` starts a query, which takes far longer than a short column needs.
    return np.nan_to_num(codes, nan=-1).astype(np.int32, copy=False)


def real_values(column: pl.Series, levels: Levels) -> pl.Series:
    """An Enum column as the text, numbers or booleans that its levels stand for."""
    values = [None if pd.isna(value) is True else value for value in levels.values]
    return pl.Series(column.name, values, strict=False).gather(column.to_physical())


def coded(column: pl.Series) -> tuple[pl.Series, Levels]:
    """Turn any polars column that is not nested into an Enum and its levels."""
    if isinstance(column.dtype, pl.Enum):
        return column, Levels(tuple(column.dtype.categories), declared=True)
    if column.dtype == pl.Boolean:
        return BOOLEANS.column(column.name, codes_of(column)), BOOLEANS
    if column.dtype == pl.Categorical:
        column = column.cast(pl.String)
    values = tuple(column.drop_nulls().unique().sort())
    levels = Levels(values, declared=column.dtype != pl.String)
    code = pl.col("value").rank("dense").cast(pl.Int64).fill_null(0) - 1
    codes = column.to_frame("value").select(code).to_series().to_numpy()
    return levels.column(column.name, codes), levels


def are_numbers(values: Iterable[Any]) -> bool:
    """Whether every level is a number or a boolean."""
    return all(isinstance(value, int | float) for value in values)


def _label(value: Any) -> str:
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return str(value)


@dataclass(frozen=True)
class Requirement:
    """
    What a model needs one column to hold.

    The kind is `number`; `level`, a nominal value of any type; or `text`, which reaches the model
    just as it is written. The other fields are about levels.
    """

    kind: Literal["number", "level", "text"]
    levels: tuple[Any, ...] | None = None  # those it was fitted on, if it says
    ordered: bool = False  # someone chose their order
    as_category: bool = False  # it must come as a pandas category
    refuses_missing: bool = False
    stand_in: str | None = None  # the level that stood for a missing value in its fit, if known
    refuses_unseen: bool = False
    blanks: tuple[Any, ...] = ()  # the spellings of a missing value that it was fitted on
    fills_gaps: bool = False  # an imputer comes before whatever reads the levels
    fillers: tuple[Any, ...] = ()  # levels that an imputer may have made up

    @property
    def never_saw_missing(self) -> bool:
        """Whether it lists all that it was fitted on, and a missing value is not among that."""
        # A booster has a way for missing values to go, whether it saw any or not.
        return bool(self.levels) and not (self.blanks or self.fills_gaps or self.as_category)


NUMBER = Requirement("number")


def level_requirement(categories: Iterable[Any], **details: Any) -> Requirement:
    """The requirement of a column that was fitted on these categories, missing ones included."""
    values = [_plain(value) for value in categories]
    levels = tuple(value for value in values if not is_blank(value))
    blanks = tuple(value for value in values if is_blank(value))
    return Requirement("level", levels, blanks=blanks, **details)


def either(first: Requirement, second: Requirement) -> Requirement:
    """One requirement for a column that two models, or two parts of one, both read."""
    if first.levels is not None and second.levels is not None:
        if second.as_category and not first.as_category:
            # The order of a category's levels gives its codes, so those levels come first.
            return replace(second, levels=tuple(dict.fromkeys(second.levels + first.levels)))
        return replace(first, levels=tuple(dict.fromkeys(first.levels + second.levels)))
    if first.kind == "number" or second.levels is not None:
        return second
    return first


def is_blank(value: Any) -> bool:
    """Whether this is one missing value, such as None or NaN."""
    return pd.isna(value) is True


def level_key(value: Any) -> Hashable:
    """Equal for one level in different types or spellings: 1, 1.0 and "01"; True and "TRUE"."""
    text = unicodedata.normalize("NFC", str(value)).strip()
    if _NUMBER.fullmatch(text):
        return Decimal(text)
    midnight = _MIDNIGHT.fullmatch(text)
    if midnight:
        return midnight[1]  # the date alone
    if text.lower() in ("true", "false"):
        return text.lower()
    return text


def known_spellings(values: Iterable[Any], known: Iterable[Any]) -> dict[Any, Any]:
    """The known level that each value stands for, where there is exactly one."""
    exact = {level: level for level in known}
    keys = {level: level_key(level) for level in exact}
    counts = Counter(keys.values())
    by_key = {key: level for level, key in keys.items() if counts[key] == 1}
    found = {}
    for value in values:
        level = exact[value] if value in exact else by_key.get(level_key(value))
        if level is not None:
            found[value] = level
    return found


def _plain(value: Any) -> Any:
    if isinstance(value, np.datetime64):
        return pd.Timestamp(value)
    return value.item() if isinstance(value, np.generic) else value
