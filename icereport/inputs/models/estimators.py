"""Anything with `predict`, scikit-learn's estimators above all."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import expit, softmax
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from icereport.errors import ModelError
from icereport.inputs.layout import Container
from icereport.inputs.models.base import Model, as_matrix, parameter_text, plain_labels

_LOG_LOSSES = ("poisson", "gamma")


@dataclass(eq=False)
class Estimator(Model):
    method: str = "predict"

    def __post_init__(self) -> None:
        self._require_fitted()
        names = getattr(self.estimator, "feature_names_in_", None)
        self.columns = None if names is None else [str(name) for name in names]
        self.column_count = getattr(self.estimator, "n_features_in_", None)
        self.thread_safe = type(self.final).__module__.startswith("sklearn.")
        self.uses_all_cores = type(self.final).__name__.startswith("HistGradient")

    @property
    def final(self) -> Any:
        """The estimator that predicts, inside any pipelines and searches."""
        inner = self.estimator
        while isinstance(inner, Pipeline) or hasattr(inner, "best_estimator_"):
            inner = inner[-1] if isinstance(inner, Pipeline) else inner.best_estimator_
        return inner

    @property
    def name(self) -> str:
        return type(self.final).__name__

    def parameters(self) -> dict[str, str]:
        found = self.final.get_params(deep=False) if hasattr(self.final, "get_params") else {}
        return {name: parameter_text(value) for name, value in found.items() if value is not None}

    def containers(self, given: Container) -> list[Container]:
        if self.columns is not None:
            return ["polars", "pandas"] if given == "polars" else ["pandas", "polars"]
        return ["numpy", given] if self.column_count is not None else [given]

    def call(self, native: Any) -> Any:
        answer = getattr(self.estimator, self.method)(native)
        if self.link == "label":
            return np.asarray(answer).reshape(-1, 1) == np.array(self.labels)
        if self.link == "log":
            with np.errstate(divide="ignore", invalid="ignore"):
                return np.log(answer)
        return answer

    def settle(self, native: Any) -> None:
        if hasattr(self.estimator, "predict_proba"):
            self._settle_probabilities(native)
        elif hasattr(self.estimator, "classes_"):
            self.labels = plain_labels(self.estimator.classes_)
            has_score = hasattr(self.estimator, "decision_function")
            self.link, self.method = ("score", "decision_function") if has_score else ("label", "predict")
        elif self._declares_log_link():
            self.link = "log"
        super().settle(native)

    def _settle_probabilities(self, native: Any) -> None:
        probabilities = as_matrix(self.estimator.predict_proba(native), len(native))
        self.labels = plain_labels(getattr(self.estimator, "classes_", range(probabilities.shape[1])))
        self.link, self.method = "probability", "predict_proba"
        has_margin = hasattr(self.estimator, "decision_function")
        if has_margin and is_margin_of(probabilities, lambda: self.estimator.decision_function(native)):
            self.link, self.method = "margin", "decision_function"

    def _declares_log_link(self) -> bool:
        link = getattr(getattr(self.final, "_base_loss", None), "link", None)
        return type(link).__name__ == "LogLink" or getattr(self.final, "loss", None) in _LOG_LOSSES

    def _require_fitted(self) -> None:
        if isinstance(self.estimator, BaseEstimator) and type(self.final).__module__.startswith("sklearn."):
            try:
                check_is_fitted(self.final)
            except NotFittedError:
                raise ModelError(f"The {self.name} is not fitted; call its fit method first.") from None


def is_margin_of(probabilities: np.ndarray, margin: Callable[[], Any]) -> bool:
    """An SVM's or AdaBoost's decision function is not its log-odds, so a margin has to prove itself."""
    values = as_matrix(margin(), len(probabilities))
    implied = expit(np.hstack([-values, values])) if values.shape[1] == 1 else softmax(values, axis=1)
    return implied.shape == probabilities.shape and np.allclose(implied, probabilities, rtol=0, atol=1e-6)
