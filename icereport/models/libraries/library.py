"""The questions that each modelling library answers, and the test of a class's library."""

from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, OutlierMixin, RegressorMixin
from sklearn.exceptions import NotFittedError
from sklearn.utils.validation import check_is_fitted

from icereport.data.levels import ColumnValues, Requirement
from icereport.models.base import Model
from icereport.models.ensemble_size import EnsembleSize, conventional_size
from icereport.models.objective import Objective, declared_link, declared_objective
from icereport.models.trees import Ensemble


def comes_from(value: Any, package: str, *, subclasses: bool = True) -> bool:
    """
    Whether the value's class is defined in a top-level package. This imports nothing.

    A subclass that is defined elsewhere counts too, unless `subclasses` is false. Leave them out
    wherever you rely on how a class predicts, since a subclass may predict in any way.
    """
    classes = type(value).__mro__
    if not subclasses:
        classes = classes[:1]
    return any(kind.__module__.partition(".")[0] == package for kind in classes)


def own_class_name(value: Any, package: str) -> str:
    """The name of the value's class if the package itself defines it, and otherwise ""."""
    if comes_from(value, package, subclasses=False):
        return type(value).__name__
    return ""


class Library:
    """
    One estimator, seen through what is known of its library.

    The answers here suit any object that follows scikit-learn's conventions, so a library overrides
    only those that differ. A library whose models do not follow them overrides `adapter` instead
    of the methods for columns and outputs.
    """

    is_booster = False  # it has a `margin`, and takes categories only in a pandas frame
    has_margin = False  # it has a `margin`, though it is no booster
    is_single_precision = False
    prefers_arrays = False  # it takes a frame's columns for separate inputs, or not at all
    prepares_calls = False  # in a pipeline too, it must be called through `ask`
    offset_replaces_intercept = False  # it has `drop_intercept`
    replaces_spaces = False  # it turns the spaces in column names into underscores
    recodes_categories = False  # it reads a pandas category by its levels, whatever their codes
    ignores_column_names = False  # it takes a frame's columns by position

    def __init__(self, estimator: Any) -> None:
        self.estimator = estimator

    # Files

    @staticmethod
    def recognises(file: Path, start: bytes) -> bool:
        """Whether this is one of the library's own model files. `start` is its first 64 bytes."""
        return False

    @staticmethod
    def recognises_folder(folder: Path) -> bool:
        """Whether the library saved a model as this folder."""
        return False

    @staticmethod
    def load(file: Path) -> Any:
        """Load a file or a folder that it recognised."""
        raise NotImplementedError

    @staticmethod
    def version_note(warning: Warning | str) -> str | None:
        """A note for the report, if this warning says that another version saved the model."""
        return None

    # The model as a whole

    def adapter(self) -> Model | None:
        """An adapter of the library's own, or None to use scikit-learn's conventions."""
        return None

    def adapter_for_pipeline(self, whole: Any) -> Model | None:
        """The same, for a pipeline or a search that ends in this estimator."""
        return None

    def name(self) -> str:
        """What the report calls the model."""
        return type(self.estimator).__name__

    def parameters(self) -> dict[str, Any]:
        """The hyperparameters that the report lists."""
        if not hasattr(self.estimator, "get_params"):
            return {}
        return dict(self.estimator.get_params(deep=False))

    def notes(self) -> list[str]:
        """What the report's reader should know about this model."""
        return []

    def is_unfitted(self) -> bool:
        """True only if it is known not to be fitted."""
        return self.is_booster and fails_fitted_check(self.estimator)

    def is_thread_safe(self) -> bool:
        """True only if several threads are known to be able to predict with it at once."""
        return False

    def uses_all_cores(self) -> bool:
        """Whether one call to predict already keeps every core busy."""
        return self.is_booster or getattr(self.estimator, "n_jobs", None) == -1

    # Columns

    def column_names(self) -> Any:
        """The names of the columns that it was fitted on, or None."""
        return getattr(self.estimator, "feature_names_in_", None)

    def column_count(self) -> int | None:
        """The number of columns that it was fitted on, or None."""
        return getattr(self.estimator, "n_features_in_", None)

    def requirements(
        self, positions: Collection[int], column_values: ColumnValues
    ) -> dict[int, Requirement]:
        """What its columns must hold, by position. Only those at `positions` are asked about."""
        return {}

    # Outputs

    def is_regressor(self) -> bool:
        """Whether it says that its `predict` gives amounts, however few they are."""
        return self.is_booster or _declared_type(self.estimator) == "regressor"

    def is_anomaly_detector(self) -> bool:
        """Whether it says that its `predict` tells outliers from ordinary rows."""
        return _declared_type(self.estimator) == "outlier_detector"

    def classes(self) -> Any:
        """Its classes, if it gives probabilities but has no `predict_proba`. Otherwise None."""
        return None

    def is_multi_label(self) -> bool:
        """Whether each of its `classes` is a yes-or-no question of its own."""
        return False

    def has_log_link(self) -> bool:
        """Whether it models the logarithm of its response."""
        link = declared_link(self.estimator)
        if link is not None:
            return link == "log"
        return getattr(self.estimator, "loss", None) in ("poisson", "gamma")

    def margin_is_log_risk(self) -> bool:
        """Whether it is a booster that was fitted by Cox's partial likelihood."""
        return False

    def probability_scale(self) -> str | None:
        """The `scale` setting for a regressor's link, if its response is a probability."""
        return {"logit": "logodds", "probit": "probit"}.get(declared_link(self.estimator) or "")

    def objective(self) -> Objective:
        """What a regressor was fitted to."""
        return declared_objective(self.estimator)

    def fitted_with(self) -> frozenset[str]:
        """Which of "exposure" and "offset" it is known to have been fitted with."""
        return frozenset()

    def log_shift(self) -> float:
        """The constant c if it was fitted to log(y + c), and otherwise zero."""
        return 0.0

    def transform_target(self, response: np.ndarray) -> np.ndarray | None:
        """(rows, outputs) responses as it transformed its target for the fit, if it did."""
        return None

    def predict(self, native: Any) -> Any:
        """Its response or, if it has `classes`, their probabilities."""
        return self.estimator.predict(native)

    def ask(self, method: str, native: Any) -> Any:
        """What one of the estimator's methods answers."""
        if method == "predict":
            return self.predict(native)
        return getattr(self.estimator, method)(native)

    def margin(self, native: Any) -> Any:
        """A booster's sum of trees or a network's logits, before the link function."""
        raise NotImplementedError

    def drop_intercept(self, dropped: bool) -> None:
        """From now on predict as with an offset of zero, or again as with no offset."""
        raise NotImplementedError

    # Trees

    def trees(self) -> Ensemble | None:
        """Its trees, or None if it is no tree model that can be read. May raise `Unreadable`."""
        return None

    # Refitting

    def for_refitting(self) -> Any:
        """An estimator whose clone repeats this fit and needs no validation set."""
        return self.estimator

    def refit_parameters(self, seed: int) -> dict[str, Any]:
        """The parameters that make an unfitted copy seeded, silent and single-threaded."""
        own = self.estimator.get_params(deep=False)
        wanted = {"random_state": seed, "n_jobs": 1, "nthread": 1, "verbose": False, "verbosity": 0}
        return {name: value for name, value in wanted.items() if name in own}

    def ensemble_size(self) -> EnsembleSize | None:
        """The parameters that set the cost of fitting an unfitted copy, if it is an ensemble."""
        return conventional_size(self.estimator.get_params(deep=False))

    def may_refuse_negatives(self) -> bool:
        """Whether fitting an unfitted copy may fail on a negative target."""
        criterion = getattr(self.estimator, "criterion", None)
        loss = getattr(self.estimator, "loss", None)
        return "poisson" in (criterion, loss)


def _declared_type(estimator: Any) -> str | None:
    """Such as "regressor". scikit-learn has had three ways of declaring it."""
    if isinstance(estimator, RegressorMixin):
        return "regressor"
    if isinstance(estimator, OutlierMixin):
        return "outlier_detector"
    with suppress(Exception):  # it has no tags, or they were written for another version
        declared = estimator.__sklearn_tags__().estimator_type
        if declared is not None:
            return declared
    return getattr(estimator, "_estimator_type", None)


def fails_fitted_check(estimator: Any) -> bool:
    """Ask an estimator whether it is unfitted. Users' own classes often answer this wrongly."""
    if hasattr(estimator, "is_fitted") and not estimator.is_fitted():
        return True
    if isinstance(estimator, BaseEstimator):
        try:
            check_is_fitted(estimator)
        except NotFittedError:
            return True
    return False
