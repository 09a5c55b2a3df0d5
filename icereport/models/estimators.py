"""
The adapter for anything with `predict`, and the base of those for libraries that follow it.

The first half of `Estimator` is what a library may override. The rest works on the whole model.
"""

from collections.abc import Callable, Collection
from contextlib import suppress
from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import expit
from sklearn.base import BaseEstimator, OutlierMixin, RegressorMixin, clone
from sklearn.exceptions import NotFittedError
from sklearn.utils.validation import check_is_fitted

from icereport.data.layout import Container
from icereport.data.levels import ColumnValues, Requirement
from icereport.data.pandas_edge import in_row_order
from icereport.errors import ModelError
from icereport.models.answers import (
    MOST_NUMBERED_LABELS,
    ObservedRows,
    distinct_answers,
    log_of,
)
from icereport.models.base import ONLY_LABELS, Model, parameter_text
from icereport.models.declared import (
    Declared,
    EnsembleSize,
    Objective,
    conventional_size,
    declared_link,
    declared_objective,
)
from icereport.models.detection import Detected, Detection
from icereport.models.pipelines import ColumnTrace, fitted_parts, members, unwrap
from icereport.models.trees import Ensemble


class LostRecipe(Exception):
    """A copy of the model would be another learner. The message is why, as a sentence."""


class Estimator(Model):
    """
    An estimator that follows scikit-learn's conventions, alone or at the end of a pipeline.

    `final` is the library's own object, and `estimator` the whole model that ends in it. Each other
    part, such as an encoder or an unfitted copy, gets an adapter of its own from `library_of`.
    """

    output: Detected
    replaces_spaces = False  # its library turns the spaces in column names into underscores

    def __init__(self, final: Any, library_of: Callable[[Any], "Estimator"]) -> None:
        super().__init__(final)
        self.final = final
        self.steps: list[Any] = []  # a row passes through these before it reaches `final`
        self.library_of = library_of
        self.output = Detected()

    @classmethod
    def of(cls, model: Any, adapt: Callable[[Any], Model]) -> Model | None:
        return None

    # What a library says of `final`

    @property
    def name(self) -> str:
        return type(self.final).__name__

    def hyperparameters(self) -> dict[str, Any]:
        """Those that the report lists."""
        if not hasattr(self.final, "get_params"):
            return {}
        return dict(self.final.get_params(deep=False))

    def is_unfitted(self) -> bool:
        """True only if it is known not to be fitted."""
        return False

    def fitted_columns(self) -> tuple[Any, int | None]:
        """The names and the number of the columns that it was fitted on. Either may be None."""
        names = getattr(self.final, "feature_names_in_", None)
        return names, getattr(self.final, "n_features_in_", None)

    def fitted_requirements(
        self, positions: Collection[int], column_values: ColumnValues
    ) -> dict[int, Requirement]:
        """What its columns must hold, by position. Only those at `positions` are asked about."""
        return {}

    def declared(self) -> Declared:
        """What it says of its predictions."""
        link = declared_link(self.final)
        if link is None and getattr(self.final, "loss", None) in ("poisson", "gamma"):
            link = "log"
        return Declared(_declared_role(self.final), link=link)

    def fitted_objective(self) -> Objective:
        """What a regressor was fitted to."""
        return declared_objective(self.final)

    def trees(self) -> Ensemble | None:
        """Its trees, or None if it is no tree model that can be read. May raise `Unreadable`."""
        return None

    # What a library says of refitting it

    def holds_recipe(self) -> bool:
        """Whether the whole model is of a kind that can be fitted again."""
        return hasattr(self.estimator, "fit") and hasattr(self.estimator, "get_params")

    def unfitted_copy(self) -> Any:
        """An estimator that repeats this fit with no validation set. May raise `LostRecipe`."""
        return clone(self.final)

    def fit_arguments(self) -> dict[str, Any]:
        """What its `fit` was given besides rows, target and weights, as far as it keeps that."""
        return {}

    def refit_parameters(self, seed: int) -> dict[str, Any]:
        """The parameters that make an unfitted copy seeded, silent and single-threaded."""
        own = self.final.get_params(deep=False)
        wanted = {"random_state": seed, "n_jobs": 1, "nthread": 1, "verbose": False, "verbosity": 0}
        return {name: value for name, value in wanted.items() if name in own}

    def ensemble_size(self) -> EnsembleSize | None:
        """The parameters that set the cost of fitting an unfitted copy, if it is an ensemble."""
        return conventional_size(self.final.get_params(deep=False))

    def may_refuse_negatives(self) -> bool:
        """Whether fitting an unfitted copy may fail on a negative target."""
        criterion = getattr(self.final, "criterion", None)
        loss = getattr(self.final, "loss", None)
        return "poisson" in (criterion, loss)

    # The whole model

    def take_whole(self, whole: Any) -> None:
        """Become the adapter of the fitted model that ends in `final`, or is just that."""
        if self.is_unfitted():
            raise ModelError(
                f"The {type(self.final).__name__} is not fitted; call its fit method first."
            )
        self.estimator = whole
        self.steps = unwrap(whole).steps
        parts = [self.library_of(part) for part in fitted_parts(whole)]
        self._has_booster = any(isinstance(part, Booster) for part in parts)
        self.suits_threads = all(part.suits_threads for part in parts)
        self.epsilon = max(part.epsilon for part in parts)

        inputs = self.inputs
        inputs.columns, inputs.column_count = self._first_columns(whole)
        inputs.replaces_spaces = not self.steps and any(part.replaces_spaces for part in parts)
        if len(parts) > 1:
            inputs.ignored_positions = self._trace.unread
        if inputs.columns:
            names = [inputs.columns[position] for position in inputs.ignored_positions]
            inputs.ignored_columns = frozenset(names)

    def _first_columns(self, estimator: Any) -> tuple[list[str] | None, int | None]:
        """The names and the number of a model's columns, from the first part that a row meets."""
        steps, final, _ = unwrap(estimator)
        first = steps[0] if steps else final
        names, count = self.library_of(first).fitted_columns()
        if names is None:
            inner = members(first)
            if inner:
                return self._first_columns(inner[0])
            return None, count
        names = [str(name) for name in names]
        # LightGBM makes up these names for an array, and wrappers pass them on.
        if names == [f"Column_{position}" for position in range(len(names))]:
            return None, count
        return names, len(names)

    @cached_property
    def _trace(self) -> ColumnTrace:
        return ColumnTrace(self.estimator, self.inputs.column_count or 0)

    def parameters(self) -> dict[str, str]:
        shown = self.hyperparameters()
        return {name: parameter_text(value) for name, value in shown.items() if value is not None}

    def containers(self, given: Container) -> list[Container]:
        if self.inputs.columns is not None:
            # Only pandas carries categories to a booster.
            if given == "polars" and not self._has_booster:
                return ["polars", "pandas"]
            return ["pandas", "polars"]
        if self.inputs.column_count is not None:
            return ["numpy", given]
        return [given, "numpy"]

    def requirements(self, column_values: ColumnValues) -> dict[int, Requirement]:
        return self._trace.requirements(column_values, self.library_of)

    # Predicting

    def call(self, native: Any) -> Any:
        if self.output.answer == "margin":
            return self.margin(native)
        given = self.ask(self.output.asked, native)
        if self.output.answer == "probabilities_by_target":
            return _join_targets(given)
        if self.output.answer == "classes":
            predicted = np.asarray(in_row_order(given, native), dtype=object).reshape(-1, 1)
            return predicted == np.array(self.labels, dtype=object)
        if self.output.answer == "log_response":
            return log_of(given)
        if self.output.answer == "expit":
            return expit(given)
        return given

    def ask(self, method: str, native: Any) -> Any:
        """What one of the whole model's methods answers."""
        return getattr(self.estimator, method)(native)

    def margin(self, native: Any) -> Any:
        """Its predictions before the link function. Raises if it has none."""
        return self.estimator.decision_function(native)

    def through_steps(self, native: Any) -> Any:
        """The rows as `final` gets them."""
        for step in self.steps:
            native = step.transform(native)
        return native

    # Finding what it predicts

    def detect_output(self, native: Any) -> None:
        detection = Detection(
            estimator=self.estimator,
            name=self.name,
            declared=self.declared(),
            is_booster=isinstance(self, Booster),
            method=self.method,
            ask=lambda method: self.ask(method, native),
            margin=lambda: self.margin(native),
            rows=native,
        )
        self.output = detection.run()
        if self.output.note is not None:
            self.add_note(self.output.note)
        super().detect_output(native)
        if self.link in ("value", "log"):
            objective = self.fitted_objective()
            if len(objective.quantiles) in (0, len(self.labels)):
                self.objective = objective

    def needs_more_rows(self, has_target: bool, has_offset: bool) -> bool:
        if self.link == "found_label":
            return True
        return self._may_give_labels and self.declared().role != "regressor"

    def confirm_output(self, observed: ObservedRows) -> None:
        self.detect_output(observed.rows())  # a few rows may have missed the rarer labels
        if self.link == "found_label":
            self.add_note(ONLY_LABELS)
        elif self._may_give_labels:
            distinct = distinct_answers(self.call(observed.rows()))
            if 1 < len(distinct) <= MOST_NUMBERED_LABELS:
                self._note_possible_labels(distinct)


class Booster(Estimator):
    """The base for boosting libraries. Each has a margin, and takes categories only from pandas."""

    def is_unfitted(self) -> bool:
        return fails_fitted_check(self.final)

    def containers(self, given: Container) -> list[Container]:
        if self.steps:
            return super().containers(given)
        if self.inputs.columns is not None:
            return ["pandas"]
        return ["numpy", "pandas"]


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


def _declared_role(estimator: Any) -> str | None:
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


def _join_targets(by_target: list[np.ndarray]) -> np.ndarray:
    """Each target's (rows, classes) probabilities side by side. Of two classes, only the second."""
    return np.hstack([part[:, 1:] if part.shape[1] == 2 else part for part in by_target])
