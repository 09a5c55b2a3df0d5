"""CatBoost's estimators, its model files, and the plain CatBoost object that those load as."""

import re
from collections.abc import Collection
from functools import cached_property
from pathlib import Path
from typing import Any

from icereport.data.levels import NUMBER, ColumnValues, Requirement
from icereport.errors import require
from icereport.models.ensemble_size import EnsembleSize, most_leaves, parameter
from icereport.models.libraries.catboost.levels import level_requirements
from icereport.models.libraries.library import Library
from icereport.models.objective import Objective, objective_named

_BINARY_SIGNATURE = b"CBM1"
_MULTI_LABEL_LOSSES = ("MultiLogloss", "MultiCrossEntropy")
_CLASS_LOSSES = (
    "Logloss",
    "CrossEntropy",
    "MultiClass",
    "MultiClassOneVsAll",
    *_MULTI_LABEL_LOSSES,
)
_SHOWN_PARAMETERS = ("loss_function", "learning_rate", "depth", "l2_leaf_reg", "grow_policy")
# These need a validation set, write files, or are other names for what a refit sets.
_DROPPED_FOR_REFITS = (
    "n_estimators",
    "num_boost_round",
    "num_trees",
    "random_state",
    "verbose",
    "silent",
    "verbose_eval",
    "use_best_model",
    "early_stopping_rounds",
    "od_type",
    "od_wait",
    "od_pval",
    "save_snapshot",
)


class CatBoost(Library):
    """A plain CatBoost object, or an estimator such as CatBoostRegressor."""

    is_booster = True

    @cached_property
    def _loss_with_options(self) -> str:
        return str(self.estimator.get_all_params().get("loss_function", ""))

    @property
    def _loss(self) -> str:
        return self._loss_with_options.partition(":")[0]

    @property
    def _is_plain(self) -> bool:
        """The plain class has no `predict_proba`, and its `predict` gives a margin by default."""
        return type(self.estimator).__name__ == "CatBoost"

    @staticmethod
    def recognises(file: Path, start: bytes) -> bool:
        if not start.lstrip().startswith(b"{"):
            return start.startswith(_BINARY_SIGNATURE)
        content = file.read_bytes()
        return b'"oblivious_trees"' in content or b'"features_info"' in content

    @staticmethod
    def load(file: Path) -> Any:
        catboost = require("catboost", "A CatBoost model")
        with file.open("rb") as stream:
            is_binary = stream.read(len(_BINARY_SIGNATURE)) == _BINARY_SIGNATURE
        return catboost.CatBoost().load_model(str(file), format="cbm" if is_binary else "json")

    def parameters(self) -> dict[str, Any]:
        found = self.estimator.get_all_params()
        shown = {name: found.get(name) for name in _SHOWN_PARAMETERS}
        return shown | {"trees": self.estimator.tree_count_}

    def column_names(self) -> Any:
        names = self.estimator.feature_names_
        if names == [str(position) for position in range(len(names))]:
            return None  # it was fitted on an array
        return names

    def column_count(self) -> int:
        return len(self.estimator.feature_names_)

    def requirements(
        self, positions: Collection[int], column_values: ColumnValues
    ) -> dict[int, Requirement]:
        found = dict.fromkeys(range(self.column_count()), NUMBER)
        found |= dict.fromkeys(self.estimator.get_text_feature_indices(), Requirement("text"))
        return found | level_requirements(self.estimator, column_values)

    def classes(self) -> Any:
        if not self._is_plain:
            return None
        if len(self.estimator.classes_):  # whatever its loss, which may be the user's own
            return self.estimator.classes_
        if self._loss in _CLASS_LOSSES:
            return range(2)
        return None

    def is_multi_label(self) -> bool:
        return self._loss in _MULTI_LABEL_LOSSES

    def has_log_link(self) -> bool:
        return self._loss in ("Poisson", "Tweedie")

    def margin_is_log_risk(self) -> bool:
        return self._loss == "Cox"

    def objective(self) -> Objective:
        options = dict(re.findall(r"(\w+)=([^;]+)", self._loss_with_options))
        quantiles = options.get("alpha", "0.5").split(",")
        return objective_named(self._loss, options.get("variance_power"), quantiles)

    def predict(self, native: Any) -> Any:
        if self.classes() is not None:
            return self.estimator.predict(native, prediction_type="Probability")
        if self._is_plain and self.has_log_link():
            return self.estimator.predict(native, prediction_type="Exponent")
        if self._is_plain and self._loss == "RMSEWithUncertainty":
            return self.estimator.predict(native, prediction_type=self._loss)
        return self.estimator.predict(native)

    def margin(self, native: Any) -> Any:
        return self.estimator.predict(native, prediction_type="RawFormulaVal")

    def ensemble_size(self) -> EnsembleSize:
        own = self.estimator.get_params(deep=False)
        rounds = ["n_estimators", "num_boost_round", "num_trees", "iterations"]
        learning_rate = None  # unless it is given, CatBoost suits it to the number of rounds
        if "eta" in own or "learning_rate" in own:
            learning_rate = parameter(own, ["eta", "learning_rate"])
        return EnsembleSize(
            trees=parameter(own, rounds, 1000),
            learning_rate=learning_rate,
            bins=parameter(own, ["max_bin", "border_count"], 254),
            leaves=most_leaves(None, parameter(own, ["max_depth", "depth"], 6).value),
        )

    def for_refitting(self) -> Any:
        fitted = self.estimator
        parameters = {
            name: value
            for name, value in fitted.get_params().items()
            if name not in _DROPPED_FOR_REFITS
        }
        parameters["iterations"] = fitted.tree_count_
        # The automatic learning rate would change with the number of iterations.
        parameters["learning_rate"] = fitted.learning_rate_
        # The categorical columns may have been given to `fit`, and not as a parameter.
        parameters["cat_features"] = tuple(fitted.get_cat_feature_indices()) or None
        return type(fitted)(**parameters)

    def refit_parameters(self, seed: int) -> dict[str, Any]:
        # CatBoost refuses to be given one parameter under two of its names.
        own = self.estimator.get_params(deep=False)
        seed_name = "random_state" if "random_state" in own else "random_seed"
        parameters: dict[str, Any] = {seed_name: seed, "thread_count": 1}
        parameters["allow_writing_files"] = False
        if "verbose" not in own and "silent" not in own:
            parameters["logging_level"] = "Silent"
        return parameters
