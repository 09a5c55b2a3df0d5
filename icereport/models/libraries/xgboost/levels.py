"""Reads the levels of an XGBoost model's categorical columns, which it keeps from version 3.1."""

import json
from collections.abc import Iterable, Sized
from itertools import accumulate, pairwise
from typing import Any

from icereport.data.levels import ColumnValues


def stored_levels(booster: Any) -> list[dict[str, Any]]:
    """Each column's entry in the saved model, for `decode_levels`. Empty if it keeps no levels."""
    # `get_categories` would need pyarrow. Only this small part of the JSON is parsed.
    saved = booster.save_raw("json").decode("utf-8", "replace")
    start = saved.find('"cats":{"enc"')
    if start < 0:
        return []
    categories, _ = json.JSONDecoder().raw_decode(saved, start + len('"cats":'))
    return categories["enc"]


def decode_levels(
    stored: dict[str, Any], column_values: ColumnValues, position: int
) -> list[Any] | None:
    """One column's levels in the order of their codes, or None if they cannot be recovered."""
    if "offsets" not in stored:  # the levels are numbers
        return list(stored["values"])
    # Text levels lie end to end, as signed bytes.
    content = bytes(value % 256 for value in stored["values"])
    offsets = stored["offsets"]
    if content.isascii():
        return [content[start:end].decode() for start, end in pairwise(offsets)]

    # XGBoost may count characters for bytes, which garbles other text. Such levels cannot be read,
    # but the table's own can be checked against what is left of them.
    in_table = [str(value) for value in column_values(position) if value is not None]
    for levels in (in_table, sorted(in_table)):
        encoded = [level.encode() for level in levels]
        lengths_match = offsets in (_offsets(levels), _offsets(encoded))
        if lengths_match and b"".join(encoded).startswith(content):
            return levels
    return None


def _offsets(items: Iterable[Sized]) -> list[int]:
    return list(accumulate(map(len, items), initial=0))
