"""What differs from one modelling library to the next."""

from typing import Any

import numpy as np
from scipy.special import expit, softmax

from icereport.inputs.requirements import ColumnValues, Requirement


class Library:
    """Wraps one fitted estimator. This base suits scikit-learn, and anything that follows its conventions."""

    is_booster = False
    is_single_precision = False

    def __init__(self, estimator: Any) -> None:
        self.estimator = estimator

    def names(self) -> Any:
        return getattr(self.estimator, "feature_names_in_", None)

    def count(self) -> int | None:
        return getattr(self.estimator, "n_features_in_", None)

    def requirements(self, column_values: ColumnValues) -> dict[int, Requirement]:
        return {}

    def classes(self) -> Any:
        """For a model that gives probabilities without a `predict_proba`: its classes. Otherwise None."""
        return None

    def is_multi_label(self) -> bool:
        """Asked only where `classes` gives some."""
        return False

    def has_log_link(self) -> bool:
        link = getattr(getattr(self.estimator, "_base_loss", None), "link", None)
        return type(link).__name__ == "LogLink" or getattr(self.estimator, "loss", None) in (
            "poisson",
            "gamma",
        )

    def predict(self, native: Any) -> Any:
        return self.estimator.predict(native)

    def margin(self, native: Any) -> Any:
        """Only for a booster: the sum of its trees."""
        raise NotImplementedError

    def parameters(self) -> dict[str, Any]:
        return (
            dict(self.estimator.get_params(deep=False))
            if hasattr(self.estimator, "get_params")
            else {}
        )

    def name(self) -> str:
        return type(self.estimator).__name__

    def notes(self) -> list[str]:
        return []


def comes_from(value: Any, package: str) -> bool:
    return any(kind.__module__.partition(".")[0] == package for kind in type(value).__mro__)


def is_scikit_learns_own(value: Any) -> bool:
    """A subclass may behave in any way, so it does not count."""
    return type(value).__module__.startswith("sklearn.")


def probabilities_of(margin: Any) -> np.ndarray:
    """(n, classes), from the log-odds of the second of two classes or from softmax scores."""
    values = np.asarray(margin, dtype=np.float64).reshape(len(margin), -1)
    return expit(np.hstack([-values, values])) if values.shape[1] == 1 else softmax(values, axis=1)
