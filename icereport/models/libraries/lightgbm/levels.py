"""
Works out which columns of a LightGBM model were pandas categories.

LightGBM keeps the levels of each such column, in column order, but not which columns they were.
It also keeps an "info" for each column: its `min_value`, its `max_value` and, if it is split as a
category, the `values` of its codes. A column that it found no use for has no info.
"""

from typing import Any

import numpy as np

from icereport.data.levels import ColumnValues, level_key
from icereport.errors import ModelError


def category_positions(
    level_lists: list[list[Any]], infos: list[Any], column_values: ColumnValues
) -> list[int]:
    """A column for each list of levels: the rising positions that best fit the infos and table."""
    if not level_lists:
        return []
    in_table = [_table_keys(column_values, position, info) for position, info in enumerate(infos)]

    # best[i, j] is the highest total score for placing the first i lists in the first j columns.
    best = np.zeros((len(level_lists) + 1, len(infos) + 1))
    best[1:, 0] = -np.inf
    for placed, levels in enumerate(level_lists, 1):
        keys = set(map(level_key, levels))
        for position, info in enumerate(infos):
            score = _match_score(keys, len(levels), info, in_table[position])
            if_placed_here = best[placed - 1, position] + score
            best[placed, position + 1] = max(best[placed, position], if_placed_here)
    if not np.isfinite(best[-1, -1]):
        raise ModelError(
            "The LightGBM model's levels do not fit its columns; save it again with LightGBM "
            "itself."
        )

    # Walk back from the last list. Each is at the column where its row first reaches its maximum.
    positions = []
    end = len(infos)
    for placed in range(len(level_lists), 0, -1):
        end = int(np.argmax(best[placed, : end + 1])) - 1
        positions.append(end)
    return positions[::-1]


def _table_keys(column_values: ColumnValues, position: int, info: Any) -> set[Any]:
    if not _may_hold_codes(info):
        return set()
    return {level_key(value) for value in column_values(position) if value is not None}


def _may_hold_codes(info: Any) -> bool:
    if not info or info["values"]:
        return True
    return info["min_value"] >= 0 and float(info["max_value"]).is_integer()


def _match_score(keys: set[Any], level_count: int, info: Any, in_table: set[Any]) -> float:
    """How well a list of levels suits a column. Minus infinity if it cannot be that column's."""
    overlap = len(keys & in_table) / max(1, len(keys | in_table))
    if not info:
        return overlap
    if not _may_hold_codes(info) or info["max_value"] >= level_count:
        return -np.inf
    if info["values"]:
        return overlap + 0.5
    if info["max_value"] == level_count - 1:
        return overlap + 0.1
    return overlap
