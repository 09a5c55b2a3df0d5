"""scikit-learn's estimators and transformers."""

from collections.abc import Callable, Collection
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.compose import TransformedTargetRegressor

from icereport.data.levels import NUMBER, ColumnValues, Requirement, level_requirement
from icereport.models.base import own_class_name
from icereport.models.declared import (
    Constraints,
    Declared,
    Objective,
    listed_groups,
    listed_signs,
    objective_named,
)
from icereport.models.estimators import Estimator, fails_fitted_check
from icereport.models.libraries import scikit_learn_trees
from icereport.models.linear import Coefficients
from icereport.models.pipelines import members, unwrap
from icereport.models.trees import Ensemble, as_floats
from icereport.process import silence_warnings
from icereport.results.learner import LearnerKind

_TRIAL_TARGETS = np.array([[0.5], [1.0], [3.0], [20.0], [700.0]])
_OTHER_LINEAR_MODELS = ("LinearDiscriminantAnalysis", "LinearSVC", "LinearSVR")
# These do not say what their columns must hold.
_WITHOUT_REQUIREMENTS = (
    "ColumnTransformer",
    "FunctionTransformer",
    "SimpleImputer",
    "MissingIndicator",
    "DummyClassifier",
    "DummyRegressor",
)


class ScikitLearn(Estimator):
    """Anything that inherits from scikit-learn. Only its own classes are known in detail."""

    def __init__(self, final: Any, library_of: Callable[[Any], Estimator]) -> None:
        super().__init__(final, library_of)
        uses_all_cores = self.name.startswith("HistGradient") or getattr(final, "n_jobs", 1) == -1
        self.suits_threads = bool(self._own_class) and not uses_all_cores

    @property
    def _own_class(self) -> str:
        """The name of the estimator's class, or "" for a subclass that is defined elsewhere."""
        return own_class_name(self.final, "sklearn")

    def is_unfitted(self) -> bool:
        return bool(self._own_class) and fails_fitted_check(self.final)

    def fitted_requirements(
        self, positions: Collection[int], column_values: ColumnValues
    ) -> dict[int, Requirement]:
        estimator = self.final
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

    def declared(self) -> Declared:
        declared = super().declared()
        if self._own_class != "TransformedTargetRegressor":
            return declared
        if self._transforms_target_like(np.log1p):
            return replace(declared, log_shift=1.0)
        if self.final.func is None and self.final.transformer is None:
            has_log_link = self._inner_regressor().declared().link == "log"
        else:
            has_log_link = self._transforms_target_like(np.log)
        return replace(declared, link="log" if has_log_link else None)

    def _inner_regressor(self) -> Estimator:
        return self.library_of(unwrap(self.final.regressor_).final)

    def fitted_objective(self) -> Objective:
        estimator = self.final
        if self._own_class == "QuantileRegressor":
            return objective_named("quantile", quantiles=estimator.quantile)
        if self._own_class == "GradientBoostingRegressor":
            return objective_named(estimator.loss, quantiles=estimator.alpha)
        if self._own_class != "TransformedTargetRegressor":
            return super().fitted_objective()
        inner = self._inner_regressor().fitted_objective()
        if self._transforms_target_like(np.log) and inner.loss in (None, "squared"):
            return Objective("squared_log")
        return inner

    def on_fitted_scale(self, response: np.ndarray) -> np.ndarray | None:
        if self._own_class != "TransformedTargetRegressor":
            return None
        try:
            with silence_warnings:
                transformed = self.final.transformer_.transform(response.copy())
            return np.asarray(transformed, dtype=float).reshape(response.shape)
        except Exception:  # it is the user's code, and these values may be outside its domain
            return None

    def _transforms_target_like(self, function: np.ufunc) -> bool:
        """Whether its target's transform is this function, but for a factor and a constant."""
        transformer = getattr(self.final, "transformer_", None)
        targets = _TRIAL_TARGETS.repeat(getattr(transformer, "n_features_in_", 1), axis=1)
        transformed = self.on_fitted_scale(targets)
        if transformed is None:
            return False
        with np.errstate(all="ignore"):
            slopes = np.diff(transformed, axis=0) / np.diff(function(targets), axis=0)
            return bool(np.allclose(slopes / slopes[0], 1, rtol=0, atol=1e-6))

    def trees(self) -> Ensemble | None:
        return scikit_learn_trees.read(self.final)

    @property
    def _is_linear(self) -> bool:
        is_listed = self._own_class in _OTHER_LINEAR_MODELS
        is_in_package = type(self.final).__module__.startswith("sklearn.linear_model.")
        return (is_listed or is_in_package) and hasattr(self.final, "coef_")

    def coefficients(self) -> Coefficients | None:
        if not self._is_linear:
            return None
        weights = np.atleast_2d(as_floats(self.final.coef_, np.float64))
        base = np.broadcast_to(np.ravel(self.final.intercept_), len(weights))
        return Coefficients(weights, base, self.link)

    def learner_kind(self) -> LearnerKind | None:
        if self._own_class.startswith("HistGradient"):
            return "histogram_boosting"
        return "columns" if self._is_linear else None

    def constraints(self) -> Constraints:
        """scikit-learn puts the columns that are in no group together, in one more."""
        signs = getattr(self.final, "monotonic_cst", None)
        if isinstance(signs, dict):
            signs = [signs.get(name, 0) for name in self.final.feature_names_in_]
        signs = {} if signs is None else listed_signs(signs)
        written = getattr(self.final, "interaction_cst", None)
        if written is None:
            return Constraints(signs)
        every = set(range(self.final.n_features_in_))
        if not isinstance(written, str):
            groups = listed_groups(written) or []
            return Constraints(signs, [*groups, every.difference(*groups)])
        if written == "pairwise":
            return Constraints(signs, pairs_only=True)
        return Constraints(signs, [{position} for position in every])  # "no_interactions"

    def unfitted_copy(self) -> Any:
        fitted = self.final
        copy = super().unfitted_copy()
        # Boosting stops early on rows that it sets aside, and by default only if there are many.
        if hasattr(fitted, "do_early_stopping_"):
            copy.set_params(early_stopping=False, max_iter=fitted.n_iter_)
        elif hasattr(fitted, "n_estimators_") and hasattr(fitted, "n_iter_no_change"):
            copy.set_params(n_iter_no_change=None, n_estimators=int(fitted.n_estimators_))
        return copy

    def may_refuse_negatives(self) -> bool:
        if not isinstance(self.final, TransformedTargetRegressor):
            return super().may_refuse_negatives()
        is_box_cox = getattr(self.final.transformer, "method", None) == "box-cox"
        return self.final.func is not None or is_box_cox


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
