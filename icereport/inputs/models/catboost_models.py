"""CatBoost's wrappers, and the plain CatBoost object that its files load as."""

from functools import cached_property
from typing import Any

from icereport.inputs.models.catboost_levels import level_requirements
from icereport.inputs.models.library import Library
from icereport.inputs.requirements import NUMBER, ColumnValues, Requirement

_CLASS_LOSSES = (
    "Logloss",
    "CrossEntropy",
    "MultiClass",
    "MultiClassOneVsAll",
    "MultiLogloss",
    "MultiCrossEntropy",
)
_SHOWN_PARAMETERS = ("loss_function", "learning_rate", "depth", "l2_leaf_reg", "grow_policy")


class CatBoost(Library):
    is_booster = True

    @cached_property
    def _loss(self) -> str:
        return str(self.estimator.get_all_params().get("loss_function", "")).partition(":")[0]

    @property
    def _is_plain(self) -> bool:
        return type(self.estimator).__name__ == "CatBoost"

    def names(self) -> Any:
        names = self.estimator.feature_names_
        return None if names == [str(at) for at in range(len(names))] else names

    def count(self) -> int:
        return len(self.estimator.feature_names_)

    def requirements(self, column_values: ColumnValues) -> dict[int, Requirement]:
        needs = dict.fromkeys(range(self.count()), NUMBER)
        needs |= dict.fromkeys(self.estimator.get_text_feature_indices(), Requirement("text"))
        return needs | level_requirements(self.estimator, column_values)

    def classes(self) -> Any:
        if not self._is_plain or self._loss not in _CLASS_LOSSES:
            return None
        return self.estimator.classes_ if len(self.estimator.classes_) else range(2)

    def is_multi_label(self) -> bool:
        return self._loss in ("MultiLogloss", "MultiCrossEntropy")

    def has_log_link(self) -> bool:
        return self._loss in ("Poisson", "Tweedie")

    def predict(self, native: Any) -> Any:
        if self.classes() is not None:
            return self.estimator.predict(native, prediction_type="Probability")
        if self._is_plain and self.has_log_link():
            return self.estimator.predict(native, prediction_type="Exponent")
        return self.estimator.predict(native)

    def margin(self, native: Any) -> Any:
        return self.estimator.predict(native, prediction_type="RawFormulaVal")

    def parameters(self) -> dict[str, Any]:
        found = self.estimator.get_all_params()
        return {name: found.get(name) for name in _SHOWN_PARAMETERS} | {
            "trees": self.estimator.tree_count_
        }
