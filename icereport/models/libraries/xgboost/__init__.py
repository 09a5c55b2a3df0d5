"""XGBoost's Booster, its scikit-learn wrappers and its JSON and UBJSON files."""

import json
import re
import sys
from collections.abc import Collection
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from icereport.data.levels import NUMBER, ColumnValues, Requirement, level_requirement
from icereport.errors import require
from icereport.models.base import probabilities_of, row_count
from icereport.models.ensemble_size import EnsembleSize, most_leaves, parameter
from icereport.models.libraries.library import Library, comes_from, own_class_name
from icereport.models.libraries.xgboost import trees
from icereport.models.libraries.xgboost.levels import decode_levels, stored_levels
from icereport.models.objective import Objective, objective_named
from icereport.models.trees import Ensemble, Unreadable

_TREE_MODELS = (
    "Booster",
    "XGBModel",
    "XGBRegressor",
    "XGBClassifier",
    "XGBRanker",
    "XGBRFRegressor",
    "XGBRFClassifier",
)


class XGBoost(Library):
    """A Booster, or a wrapper such as XGBRegressor."""

    is_booster = True
    is_single_precision = True
    offset_replaces_intercept = True
    _drops_intercept = False

    @property
    def _is_wrapper(self) -> bool:
        return hasattr(self.estimator, "fit")

    @property
    def _booster(self) -> Any:
        return self.estimator.get_booster() if self._is_wrapper else self.estimator

    @cached_property
    def _learner(self) -> dict[str, Any]:
        return dict(json.loads(self._booster.save_config())["learner"])

    @property
    def _objective(self) -> str:
        return str(self._learner["objective"]["name"])

    @staticmethod
    def recognises(file: Path, start: bytes) -> bool:
        return start.lstrip().startswith(b"{") and b"learner" in file.read_bytes()

    @staticmethod
    def load(file: Path) -> Any:
        xgboost = require("xgboost", "An XGBoost model")
        content = bytearray(file.read_bytes())
        booster = xgboost.Booster(model_file=content)
        # A wrapper predicts with the trees up to its best iteration, and a Booster with all of
        # them. So a wrapper that stopped early must be loaded as a wrapper.
        wrappers = {"classifier": xgboost.XGBClassifier, "regressor": xgboost.XGBRegressor}
        kind = json.loads(booster.attr("scikit_learn") or "{}").get("_estimator_type")
        if kind not in wrappers or booster.attr("best_iteration") is None:
            return booster
        model = wrappers[kind](enable_categorical="c" in (booster.feature_types or ()))
        model.load_model(content)
        return model

    @staticmethod
    def version_note(warning: Warning | str) -> str | None:
        if not re.search(r"older\s+version\s+of\s+XGBoost|older\s+XGBoost", str(warning)):
            return None
        loaded = sys.modules["xgboost"].__version__
        return f"The model was saved with another version of XGBoost and loaded with {loaded}."

    def name(self) -> str:
        return super().name() if self._is_wrapper else "XGBoost Booster"

    def parameters(self) -> dict[str, Any]:
        if self._is_wrapper:
            return super().parameters()
        return {"objective": self._objective, "rounds": self._booster.num_boosted_rounds()}

    def notes(self) -> list[str]:
        if self._is_wrapper or self._booster.attr("best_iteration") is None:
            return []
        best = int(self._booster.attr("best_iteration")) + 1
        rounds = self._booster.num_boosted_rounds()
        if best == rounds:
            return []
        return [
            f"The Booster predicts with all {rounds} rounds, as do these curves; "
            f"its best was {best}."
        ]

    def column_names(self) -> Any:
        return self._booster.feature_names

    def column_count(self) -> int:
        return int(self._booster.num_features())

    @cached_property
    def _stored_levels(self) -> list[dict[str, Any]]:
        return stored_levels(self._booster)

    def requirements(
        self, positions: Collection[int], column_values: ColumnValues
    ) -> dict[int, Requirement]:
        found = dict.fromkeys(range(self.column_count()), NUMBER)
        for position, kind in enumerate(self._booster.feature_types or ()):
            if kind != "c":
                continue
            levels = None
            if self._stored_levels:
                levels = decode_levels(self._stored_levels[position], column_values, position)
            if levels:
                found[position] = level_requirement(levels, as_category=True)
            else:
                found[position] = Requirement("level", as_category=True)
        return found

    def classes(self) -> Any:
        if self._is_wrapper or not self._objective.startswith(("binary:logi", "multi:")):
            return None
        sizes = self._learner["learner_model_param"]
        return range(max(2, int(sizes["num_class"]), int(sizes.get("num_target", 1))))

    def is_multi_label(self) -> bool:
        return self._objective.startswith("binary:")

    def has_log_link(self) -> bool:
        return trees.RESPONSES.get(self._objective) == "exp"

    def margin_is_log_risk(self) -> bool:
        return self._objective == "survival:cox"

    def objective(self) -> Objective:
        settings = self._learner["objective"]
        power = settings.get("tweedie_regression_param", {}).get("tweedie_variance_power")
        written = settings.get("quantile_loss_param", {}).get("quantile_alpha", "")
        # They were rounded to single precision, and are written as a list or a tuple.
        quantiles = [round(float(text), 7) for text in re.findall(r"[\d.Ee+-]+", written)]
        return objective_named(self._objective, power, quantiles or None)

    def drop_intercept(self, dropped: bool) -> None:
        self._drops_intercept = dropped

    def predict(self, native: Any) -> Any:
        # With these objectives a Booster predicts a class or a margin, not probabilities.
        if not self._is_wrapper and self._objective in ("multi:softmax", "binary:logitraw"):
            return probabilities_of(self.margin(native))
        return self._predict(native)

    def margin(self, native: Any) -> Any:
        return self._predict(native, output_margin=True)

    def _predict(self, native: Any, **options: Any) -> Any:
        offsets = self._zero_offsets(row_count(native))
        if not self._is_wrapper:
            return self._booster.predict(self._matrix(native, offsets), **options)
        if offsets is not None:
            options["base_margin"] = offsets
        if self._can_skip_validation(native):
            # XGBoost takes longer to look a frame over than to predict it.
            return self.estimator.predict(native.to_numpy(), validate_features=False, **options)
        return self.estimator.predict(native, **options)

    def _zero_offsets(self, rows: int) -> np.ndarray | None:
        if not self._drops_intercept:
            return None
        sizes = self._learner["learner_model_param"]
        return np.zeros((rows, max(1, int(sizes["num_class"]), int(sizes.get("num_target", 1)))))

    def _can_skip_validation(self, native: Any) -> bool:
        return (
            comes_from(self.estimator, "xgboost", subclasses=False)
            and isinstance(native, pd.DataFrame)
            and set(native.dtypes) == {np.dtype(float)}
            and list(native) == self._booster.feature_names
        )

    def _matrix(self, native: Any, offsets: np.ndarray | None) -> Any:
        import xgboost

        if hasattr(native, "columns"):
            return xgboost.DMatrix(native, base_margin=offsets, enable_categorical=True)
        return xgboost.DMatrix(
            native,
            base_margin=offsets,
            feature_names=self._booster.feature_names,
            feature_types=self._booster.feature_types,
        )

    def trees(self) -> Ensemble | None:
        if own_class_name(self.estimator, "xgboost") not in _TREE_MODELS:
            return None
        booster = self._booster
        if self._learner["gradient_booster"]["name"] == "gblinear":
            raise Unreadable("it boosts linear models, not trees")
        if self._objective == "binary:hinge":
            raise Unreadable("its objective has an unusual link")
        # A wrapper stops at the best iteration, and a Booster uses every tree.
        best = booster.attr("best_iteration")
        if self._is_wrapper and best is not None:
            booster = booster[: int(best) + 1]
        return trees.read(booster, self._learner, getattr(self.estimator, "missing", None))

    def ensemble_size(self) -> EnsembleSize | None:
        own = self.estimator.get_params(deep=False)
        if own.get("booster") == "gblinear":
            return None
        bins = None
        if own.get("tree_method") != "exact":
            bins = parameter(own, ["max_bin"], 256)
        return EnsembleSize(
            trees=parameter(own, ["n_estimators"], 100),
            learning_rate=parameter(own, ["eta", "learning_rate"], 0.3),
            bins=bins,
            leaves=most_leaves(own.get("max_leaves"), parameter(own, ["max_depth"], 6).value),
        )

    def for_refitting(self) -> Any:
        copy = clone(self.estimator).set_params(early_stopping_rounds=None, callbacks=None)
        if hasattr(self.estimator, "best_iteration"):
            copy.set_params(n_estimators=self.estimator.best_iteration + 1)
        return copy
