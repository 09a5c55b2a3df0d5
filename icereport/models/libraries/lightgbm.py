"""LightGBM's Booster, its scikit-learn wrappers and its text files."""

import inspect
import re
from collections.abc import Collection
from copy import deepcopy
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from icereport.data.levels import NUMBER, ColumnValues, Requirement, level_key, level_requirement
from icereport.data.table import Table
from icereport.errors import ModelError, require
from icereport.models.base import own_class_name
from icereport.models.declared import (
    Constraints,
    Declared,
    EnsembleSize,
    FileFormat,
    Objective,
    listed_groups,
    listed_signs,
    most_leaves,
    objective_named,
    parameter,
)
from icereport.models.estimators import Booster
from icereport.models.libraries import lightgbm_trees
from icereport.models.trees import Ensemble, Unreadable
from icereport.results.learner import LearnerKind

_TREE_MODELS = ("Booster", "LGBMModel", "LGBMRegressor", "LGBMClassifier", "LGBMRanker")
_CLASS_OBJECTIVES = ("binary", "multiclass", "multiclassova")
_LOG_OBJECTIVES = ("poisson", "gamma", "tweedie")
# A custom objective is not saved, and a ranking needs its groups.
_UNREPEATABLE_OBJECTIVES = ("custom", "lambdarank", "rank_xendcg")
# A refit has seeds, threads and a device of its own, and is told its categories in `fit`.
_NOT_OF_THE_RECIPE = re.compile(
    "seed|thread|verbos|device|gpu|machine|tree_learner|^categorical|^metric"
)
_SHOWN_PARAMETERS = (
    "objective",
    "boosting",
    "learning_rate",
    "num_leaves",
    "max_depth",
    "min_data_in_leaf",
)
# LightGBM takes each of these parameters under several names.
_MONOTONE_ALIASES = ("monotone_constraints", "mc", "monotone_constraint", "monotonic_cst")
_THREAD_ALIASES = ("num_threads", "num_thread", "nthread", "nthreads")
_EARLY_STOPPING_ALIASES = (
    "early_stopping_round",
    "early_stopping_rounds",
    "early_stopping",
    "n_iter_no_change",
)
_ROUND_ALIASES = (
    "num_iterations",
    "num_iteration",
    "n_iter",
    "num_tree",
    "num_trees",
    "num_round",
    "num_rounds",
    "nrounds",
    "num_boost_round",
    "max_iter",
)


def _recognises(file: Path, start: bytes) -> bool:
    return start.startswith((b"tree\n", b"tree\r\n"))


def _load(file: Path) -> Any:
    lightgbm = require("lightgbm", "A LightGBM model")
    # Read as text: LightGBM cannot load its own file once Git has given it Windows line ends.
    return lightgbm.Booster(model_str=file.read_text(encoding="utf-8"))


class LightGBM(Booster):
    """A Booster, or a wrapper such as LGBMRegressor."""

    file_format = FileFormat(_recognises, _load)
    replaces_spaces = True

    def take_whole(self, whole: Any) -> None:
        super().take_whole(whole)
        self.inputs.recodes_categories = True

    def conform(self, table: Table, names_levels: bool = True) -> Table:
        if not self.steps:
            # It takes a frame's columns by position, and a `fit` function expects the user's names.
            table = table.with_layout(labels={})
        return super().conform(table, names_levels)

    @property
    def _is_wrapper(self) -> bool:
        return hasattr(self.final, "fit")

    @property
    def _booster(self) -> Any:
        return self.final.booster_ if self._is_wrapper else self.final

    @cached_property
    def _summary(self) -> dict[str, Any]:
        return dict(self._booster.dump_model(num_iteration=1))

    @cached_property
    def _saved(self) -> dict[str, str]:
        return _saved_parameters(self._booster)

    @property
    def _objective(self) -> str:
        return str(self._summary.get("objective", "custom")).split()[0]

    @property
    def name(self) -> str:
        return super().name if self._is_wrapper else "LightGBM Booster"

    def hyperparameters(self) -> dict[str, Any]:
        if self._is_wrapper:
            return super().hyperparameters()
        shown = {name: self._booster.params.get(name) for name in _SHOWN_PARAMETERS}
        return shown | {"trees": self._booster.num_trees()}

    def fitted_columns(self) -> tuple[Any, int | None]:
        return self._booster.feature_name(), int(self._booster.num_feature())

    def fitted_requirements(
        self, positions: Collection[int], column_values: ColumnValues
    ) -> dict[int, Requirement]:
        infos = [self._summary["feature_infos"].get(name) for name in self._booster.feature_name()]
        found = {}
        for position, info in enumerate(infos):
            if info:
                found[position] = Requirement("level") if info["values"] else NUMBER

        level_lists = self._booster.pandas_categorical or []
        categorical = _category_positions(level_lists, infos, column_values)
        for position, levels in zip(categorical, level_lists, strict=True):
            # LightGBM splits an ordered category by its codes, as it would a number.
            is_ordered = found.get(position) is NUMBER
            found[position] = level_requirement(levels, as_category=True, ordered=is_ordered)
        return found

    def declared(self) -> Declared:
        classes = None
        if not self._is_wrapper and self._objective in _CLASS_OBJECTIVES:
            classes = range(max(2, self._summary["num_class"]))
        link = None
        if self._objective in _LOG_OBJECTIVES:
            link = "log"
        elif self._objective in ("cross_entropy", "binary"):
            link = "logit"
        return Declared("regressor", classes, link=link)

    def fitted_objective(self) -> Objective:
        power = self._saved.get("tweedie_variance_power")
        return objective_named(self._objective, power, self._saved.get("alpha"))

    def detect_output(self, native: Any) -> None:
        super().detect_output(native)
        if self._had_offset():
            self.objective = replace(self.objective, fitted_with=frozenset({"offset"}))

    def _had_offset(self) -> bool:
        # LightGBM adds the target's average to its first tree, and marks that tree as unshrunk.
        # An `init_score` takes the place of the average, and leaves no other trace.
        starts_from_average = self._saved.get("boost_from_average") == "1"
        if self._objective not in ("regression", *_LOG_OBJECTIVES) or not starts_from_average:
            return False
        if self._saved.get("boosting") != "gbdt" or not self._summary["tree_info"]:
            return False
        first = self._summary["tree_info"][0]
        if first["shrinkage"] == 1 or first["num_leaves"] == 1:
            return False
        # An average of exactly zero is not added, and then the leaves balance. The root would say
        # the same, but older versions of LightGBM store zero there for every tree.
        penalty = float(self._saved.get("lambda_l2", 0))
        values, weights = np.transpose(_leaves(first["tree_structure"]))
        return bool(abs(np.average(values, weights=weights + penalty)) >= 1e-12)

    def margin(self, native: Any) -> Any:
        return self.final.predict(self.through_steps(native), raw_score=True)

    def trees(self) -> Ensemble | None:
        if own_class_name(self.final, "lightgbm") not in _TREE_MODELS:
            return None
        if self._is_wrapper:
            # A wrapper hands all its parameters to `predict`. A Booster hands over none.
            unknown = _not_for_training(self.final, self._saved)
            if unknown:
                raise Unreadable(f"its parameter {unknown[0]!r} may change how it predicts")
        return lightgbm_trees.read(self._booster)

    def learner_kind(self) -> LearnerKind | None:
        return "lightgbm"

    def constraints(self) -> Constraints:
        """LightGBM never splits on a column that is in no group."""
        # A wrapper's parameters may have been set since its fit, and then they are what it claims.
        own = self.final.get_params(deep=False) if self._is_wrapper else {}
        signs = parameter(own, _MONOTONE_ALIASES, self._saved.get("monotone_constraints", ""))
        name = "interaction_constraints"
        groups = parameter(own, [name], self._saved.get(name, ""))
        return Constraints(listed_signs(signs.value), listed_groups(groups.value))

    def ensemble_size(self) -> EnsembleSize:
        own = self.final.get_params(deep=False)
        learning_rate = None
        if parameter(own, ["boosting", "boosting_type"]).value not in ("rf", "random_forest"):
            learning_rate = parameter(own, ["learning_rate"], 0.1)
        return EnsembleSize(
            trees=parameter(own, [*_ROUND_ALIASES, "n_estimators"], 100),
            learning_rate=learning_rate,
            bins=parameter(own, ["max_bins", "max_bin"], 255),
            leaves=most_leaves(own.get("num_leaves"), own.get("max_depth")),
        )

    def holds_recipe(self) -> bool:
        if self._is_wrapper:
            return super().holds_recipe()
        return self.final is self.estimator and self._objective not in _UNREPEATABLE_OBJECTIVES

    def unfitted_copy(self) -> Any:
        import lightgbm

        if self._is_wrapper:
            kind = type(self.final)
            parameters = deepcopy(self.final.get_params())
        else:
            is_classifier = self._objective in _CLASS_OBJECTIVES
            kind = lightgbm.LGBMClassifier if is_classifier else lightgbm.LGBMRegressor
            parameters = _training_parameters(self._booster)
        for name in (*_EARLY_STOPPING_ALIASES, *_ROUND_ALIASES):
            parameters.pop(name, None)
        # It may have stopped early, or gone on from an earlier model.
        rounds = max(self._booster.best_iteration, 0) or self._booster.current_iteration()
        if self._is_wrapper and not self._booster.best_iteration > 0:
            # It also stops when no split is left, which other rows need not repeat.
            rounds = max(rounds, self.ensemble_size().trees.value)
        return kind(**parameters | {"n_estimators": rounds})

    def fit_arguments(self) -> dict[str, Any]:
        positions = self._saved.get("categorical_feature", "").split(",")
        if not all(position.isdecimal() for position in positions):
            return {}
        return {"categorical_feature": [int(position) for position in positions]}

    def refit_parameters(self, seed: int) -> dict[str, Any]:
        own = self.final.get_params(deep=False)
        threads = {name: 1 for name in _THREAD_ALIASES if name in own}
        return {"random_state": seed, "n_jobs": 1, "verbosity": -1, **threads}


def _leaves(node: dict[str, Any]) -> list[tuple[float, float]]:
    """The value and the weight of each leaf below a node of a dumped tree."""
    if "leaf_value" in node:
        return [(node["leaf_value"], node["leaf_weight"])]
    return _leaves(node["left_child"]) + _leaves(node["right_child"])


def _saved_parameters(booster: Any) -> dict[str, str]:
    """Every training parameter, under its main name. LightGBM saves none that is for predicting."""
    text = booster.model_to_string(num_iteration=1).partition("\nparameters:")[2]
    return dict(re.findall(r"^\[(\w+): (.*)\]$", text, flags=re.MULTILINE))


def _training_parameters(booster: Any) -> dict[str, Any]:
    """What a wrapper needs to repeat a Booster's training."""
    # Only a Booster that was loaded gives every parameter, and each in its own type.
    loaded = type(booster)(model_str=booster.model_to_string(num_iteration=1))
    saved = loaded._get_loaded_param()
    return {name: value for name, value in saved.items() if not _NOT_OF_THE_RECIPE.search(name)}


def _not_for_training(wrapper: Any, saved: dict[str, str]) -> list[str]:
    """The names of a wrapper's extra parameters that are not known to act only during a fit."""
    import lightgbm

    known = {*inspect.signature(lightgbm.LGBMModel).parameters, *saved}
    others = wrapper.get_params(deep=False).keys() - known
    if others:
        others -= lightgbm.basic._ConfigAliases.get(*saved)
    return sorted(others)


# Which columns were pandas categories. LightGBM keeps the levels of each, in column order, but not
# which columns they were. It also keeps an "info" for each column that it found a use for: its
# `min_value`, its `max_value` and, if it is split as a category, the `values` of its codes.


def _category_positions(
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
