"""LightGBM's wrappers and its Booster."""

from functools import cached_property
from typing import Any

import numpy as np

from icereport.errors import ModelError
from icereport.inputs.models.library import Library
from icereport.inputs.requirements import (
    NUMBER,
    ColumnValues,
    Requirement,
    level_key,
    level_requirement,
)

_SHOWN_PARAMETERS = (
    "objective",
    "boosting",
    "learning_rate",
    "num_leaves",
    "max_depth",
    "min_data_in_leaf",
)


class LightGBM(Library):
    is_booster = True

    @property
    def booster(self) -> Any:
        return self.estimator.booster_ if hasattr(self.estimator, "fit") else self.estimator

    @cached_property
    def _summary(self) -> dict[str, Any]:
        return dict(self.booster.dump_model(num_iteration=1))

    @property
    def _objective(self) -> str:
        return str(self._summary.get("objective", "custom")).split()[0]

    def names(self) -> Any:
        return self.booster.feature_name()

    def count(self) -> int:
        return int(self.booster.num_feature())

    def requirements(self, column_values: ColumnValues) -> dict[int, Requirement]:
        infos = [self._summary["feature_infos"].get(name) for name in self.names()]
        needs = {
            at: Requirement("level") if info["values"] else NUMBER
            for at, info in enumerate(infos)
            if info
        }
        lists = self.booster.pandas_categorical or []
        for at, levels in zip(_places(lists, infos, column_values), lists, strict=True):
            # LightGBM splits an ordered category by its codes, as it would a number.
            needs[at] = level_requirement(levels, as_category=True, ordered=needs.get(at) is NUMBER)
        return needs

    def classes(self) -> Any:
        if self.estimator is not self.booster or self._objective not in (
            "binary",
            "multiclass",
            "multiclassova",
        ):
            return None
        return range(max(2, self._summary["num_class"]))

    def has_log_link(self) -> bool:
        return self._objective in ("poisson", "gamma", "tweedie")

    def margin(self, native: Any) -> Any:
        return self.estimator.predict(native, raw_score=True)

    def parameters(self) -> dict[str, Any]:
        if self.estimator is not self.booster:
            return super().parameters()
        return {name: self.booster.params.get(name) for name in _SHOWN_PARAMETERS} | {
            "trees": self.booster.num_trees()
        }

    def name(self) -> str:
        return "LightGBM Booster" if self.estimator is self.booster else super().name()


def _places(lists: list[list[Any]], infos: list[Any], column_values: ColumnValues) -> list[int]:
    """
    LightGBM keeps the levels of each category column, in order, but not which columns those were.
    This finds the rising positions that best fit the ranges it saw and the values in the table.
    """
    if not lists:
        return []
    seen = [
        _keys(column_values, at) if _may_hold_codes(info) else set()
        for at, info in enumerate(infos)
    ]
    best = np.zeros((len(lists) + 1, len(infos) + 1))
    best[1:, 0] = -np.inf
    for done, levels in enumerate(lists, 1):
        keys = set(map(level_key, levels))
        for at, info in enumerate(infos):
            best[done, at + 1] = max(
                best[done, at], best[done - 1, at] + _fit(keys, len(levels), info, seen[at])
            )
    if not np.isfinite(best[-1, -1]):
        raise ModelError(
            "The LightGBM model's levels do not fit its columns; save it again with LightGBM itself."
        )
    places, end = [], len(infos)
    for done in range(len(lists), 0, -1):
        end = int(np.argmax(best[done, : end + 1])) - 1
        places.append(end)
    return places[::-1]


def _keys(column_values: ColumnValues, position: int) -> set[Any]:
    return {level_key(value) for value in column_values(position) if value is not None}


def _may_hold_codes(info: Any) -> bool:
    return (
        not info
        or bool(info["values"])
        or (info["min_value"] >= 0 and float(info["max_value"]).is_integer())
    )


def _fit(keys: set[Any], count: int, info: Any, seen: set[Any]) -> float:
    """`info` is None for a column that LightGBM found no use for."""
    if not _may_hold_codes(info) or (info and info["max_value"] >= count):
        return -np.inf
    shared = len(keys & seen) / max(1, len(keys | seen))
    return shared + (
        0 if not info else 0.5 if info["values"] else 0.1 * (info["max_value"] == count - 1)
    )
