"""scikit-learn's estimators and transformers."""

from collections.abc import Collection
from typing import Any

import numpy as np
from sklearn.compose import TransformedTargetRegressor
from sklearn.exceptions import InconsistentVersionWarning

from icereport.data.levels import NUMBER, ColumnValues, Requirement, level_requirement
from icereport.models.libraries.library import Library, fails_fitted_check, own_class_name
from icereport.models.libraries.pipelines import members, unwrap
from icereport.models.libraries.registry import library_of
from icereport.models.libraries.scikit_learn import histogram_trees, trees
from icereport.models.objective import Objective, objective_named
from icereport.models.trees import Ensemble
from icereport.process import silence_warnings

_TRIAL_TARGETS = np.array([[0.5], [1.0], [3.0], [20.0], [700.0]])
# These do not say what their columns must hold.
_WITHOUT_REQUIREMENTS = (
    "ColumnTransformer",
    "FunctionTransformer",
    "SimpleImputer",
    "MissingIndicator",
    "DummyClassifier",
    "DummyRegressor",
)


class ScikitLearn(Library):
    """Anything that inherits from scikit-learn. Only its own classes are known in detail."""

    @property
    def _own_class(self) -> str:
        """The name of the estimator's class, or "" for a subclass that is defined elsewhere."""
        return own_class_name(self.estimator, "sklearn")

    @staticmethod
    def version_note(warning: Warning | str) -> str | None:
        if not isinstance(warning, InconsistentVersionWarning):
            return None
        saved = warning.original_sklearn_version
        loaded = warning.current_sklearn_version
        return f"The model was saved with scikit-learn {saved} and loaded with {loaded}."

    def is_unfitted(self) -> bool:
        return bool(self._own_class) and fails_fitted_check(self.estimator)

    def is_thread_safe(self) -> bool:
        return bool(self._own_class)

    def uses_all_cores(self) -> bool:
        return self.name().startswith("HistGradient") or super().uses_all_cores()

    def requirements(
        self, positions: Collection[int], column_values: ColumnValues
    ) -> dict[int, Requirement]:
        estimator = self.estimator
        name = self._own_class
        if not name or name in _WITHOUT_REQUIREMENTS or members(estimator):
            return {}
        if name.endswith("Encoder") and hasattr(estimator, "categories_"):
            return _encoder_levels(estimator)
        if type(estimator).__module__ == "sklearn.feature_extraction.text":
            return dict.fromkeys(positions, Requirement("text"))
        if name.startswith("HistGradient") and estimator.is_categorical_ is not None:
            return dict.fromkeys(positions, NUMBER) | _histogram_levels(estimator)
        if hasattr(getattr(estimator, "estimator", None), "steps"):
            return {}  # it wraps a pipeline, which may take anything
        return dict.fromkeys(positions, NUMBER)

    def has_log_link(self) -> bool:
        if self._own_class != "TransformedTargetRegressor":
            return super().has_log_link()
        if self.estimator.func is None and self.estimator.transformer is None:
            return library_of(unwrap(self.estimator.regressor_).final).has_log_link()
        return self._transforms_target_like(np.log)

    def objective(self) -> Objective:
        estimator = self.estimator
        if self._own_class == "QuantileRegressor":
            return objective_named("quantile", quantiles=estimator.quantile)
        if self._own_class == "GradientBoostingRegressor":
            return objective_named(estimator.loss, quantiles=estimator.alpha)
        if self._own_class != "TransformedTargetRegressor":
            return super().objective()
        inner = library_of(unwrap(estimator.regressor_).final).objective()
        if self._transforms_target_like(np.log) and inner.loss in (None, "squared"):
            return Objective("squared_log")
        return inner

    def log_shift(self) -> float:
        if self._transforms_target_like(np.log1p):
            return 1.0
        return 0.0

    def transform_target(self, response: np.ndarray) -> np.ndarray | None:
        if self._own_class != "TransformedTargetRegressor":
            return None
        try:
            with silence_warnings:
                transformed = self.estimator.transformer_.transform(response.copy())
            return np.asarray(transformed, dtype=float).reshape(response.shape)
        except Exception:  # it is the user's code, and these values may be outside its domain
            return None

    def _transforms_target_like(self, function: np.ufunc) -> bool:
        """Whether its target's transform is this function, but for a factor and a constant."""
        transformer = getattr(self.estimator, "transformer_", None)
        targets = _TRIAL_TARGETS.repeat(getattr(transformer, "n_features_in_", 1), axis=1)
        transformed = self.transform_target(targets)
        if transformed is None:
            return False
        with np.errstate(all="ignore"):
            slopes = np.diff(transformed, axis=0) / np.diff(function(targets), axis=0)
            return bool(np.allclose(slopes / slopes[0], 1, rtol=0, atol=1e-6))

    def trees(self) -> Ensemble | None:
        if self._own_class in trees.FORESTS:
            return trees.read_forest(self.estimator)
        if self._own_class in trees.BOOSTERS:
            return trees.read_boosting(self.estimator)
        if self._own_class in histogram_trees.MODELS:
            return histogram_trees.read(self.estimator)
        return None

    def may_refuse_negatives(self) -> bool:
        if not isinstance(self.estimator, TransformedTargetRegressor):
            return super().may_refuse_negatives()
        is_box_cox = getattr(self.estimator.transformer, "method", None) == "box-cox"
        return self.estimator.func is not None or is_box_cox


def _encoder_levels(encoder: Any) -> dict[int, Requirement]:
    is_ordered = not isinstance(encoder.categories, str)  # someone listed them, in place of "auto"
    return {
        position: level_requirement(levels, ordered=is_ordered)
        for position, levels in enumerate(encoder.categories_)
    }


def _histogram_levels(model: Any) -> dict[int, Requirement]:
    positions = np.flatnonzero(model.is_categorical_).tolist()
    categories = model._preprocessor.named_transformers_["encoder"].categories_
    # With "from_dtype", a refit finds the categorical columns by their dtype, so they must keep it.
    by_dtype = isinstance(model.categorical_features, str)
    return {
        position: level_requirement(levels, as_category=by_dtype)
        for position, levels in zip(positions, categories, strict=True)
    }
