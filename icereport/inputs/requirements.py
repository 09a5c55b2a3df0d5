"""What a model needs each column to hold, and finding a value among the levels it knows."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, replace
from decimal import Decimal
from typing import Any, Literal

import numpy as np
import pandas as pd

# Distinct values in the model's column at a position. LightGBM's levels can be placed only with their help.
ColumnValues = Callable[[int], Iterable[Any]]

_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d{1,3})?")
_MOMENT = re.compile(r"(\d{4}-\d\d-\d\d)[T ]00:00(:00(\.0+)?)?")


@dataclass(frozen=True)
class Requirement:
    """`number`; `level`, a nominal value of any type; or `text`, which reaches the model just as it is written."""

    kind: Literal["number", "level", "text"]
    levels: tuple[Any, ...] | None = None  # those it was fitted on, if it says
    ordered: bool = False  # someone chose their order
    as_category: bool = False  # it must come as a pandas category
    refuses_missing: bool = False
    stand_in: str | None = (
        None  # then: the level that stood for a missing value in its fit, if that is clear
    )
    refuses_unseen: bool = False
    blanks: tuple[Any, ...] = ()  # the spellings of a missing value that it was fitted on
    fillers: tuple[Any, ...] = ()  # levels that an imputer may have made up


NUMBER = Requirement("number")


def level_requirement(categories: Iterable[Any], **details: Any) -> Requirement:
    values = [_plain(value) for value in categories]
    blanks = tuple(value for value in values if is_blank(value))
    return Requirement(
        "level", tuple(value for value in values if not is_blank(value)), blanks=blanks, **details
    )


def either(first: Requirement, second: Requirement) -> Requirement:
    """One reading of a column that suits two readers."""
    if first.levels is not None and second.levels is not None:
        main, other = (
            (second, first) if second.as_category and not first.as_category else (first, second)
        )
        return replace(
            main, levels=tuple(dict.fromkeys((*(main.levels or ()), *(other.levels or ()))))
        )
    return second if first.kind == "number" or second.levels is not None else first


def is_blank(value: Any) -> bool:
    return pd.isna(value) is True


def level_key(value: Any) -> Hashable:
    """Equal for one level in different types or spellings: 1, 1.0 and "01"; True and "TRUE"."""
    text = unicodedata.normalize("NFC", str(value)).strip()
    if _NUMBER.fullmatch(text):
        return Decimal(text)
    if midnight := _MOMENT.fullmatch(text):
        return midnight[1]
    return text.lower() if text.lower() in ("true", "false") else text


def known_spellings(values: Iterable[Any], known: Iterable[Any]) -> dict[Any, Any]:
    """The known level that each value stands for, where there is exactly one."""
    exact = {level: level for level in known}
    keys = {level: level_key(level) for level in exact}
    counts = Counter(keys.values())
    alike = {key: level for level, key in keys.items() if counts[key] == 1}
    found = {
        value: exact[value] if value in exact else alike.get(level_key(value)) for value in values
    }
    return {value: level for value, level in found.items() if level is not None}


def _plain(value: Any) -> Any:
    if isinstance(value, np.datetime64):
        return pd.Timestamp(value)
    return value.item() if isinstance(value, np.generic) else value
