"""The adapter for anything with `predict`: scikit-learn's estimators, boosters and their like."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np

from icereport.errors import ModelError
from icereport.inputs.layout import Container
from icereport.inputs.libraries.pipelines import fitted_parts, members, unwrap
from icereport.inputs.libraries.registry import library_of
from icereport.inputs.libraries.scikit_learn.columns import ColumnTrace
from icereport.inputs.models.base import (
    SINGLE_PRECISION,
    Link,
    Model,
    as_matrix,
    log_of,
    parameter_text,
    plain_labels,
    probabilities_of,
    row_count,
)
from icereport.inputs.requirements import ColumnValues, Requirement
from icereport.inputs.table import Table

Answer = Literal[
    "response", "log_response", "margin", "probabilities", "probabilities_by_target", "classes"
]


@dataclass(eq=False)
class Estimator(Model):
    """
    An estimator that follows scikit-learn's conventions, alone or at the end of a pipeline.

    Whatever differs from one library to the next is asked of `library`.
    """

    answer: Answer = "response"  # what `call` returns

    def __post_init__(self) -> None:
        self.steps, self.final, _ = unwrap(self.estimator)
        self.library = library_of(self.final)
        if self.library.is_unfitted():
            raise ModelError(
                f"The {type(self.final).__name__} is not fitted; call its fit method first."
            )
        self.columns, self.column_count = _fitted_columns(self.estimator)
        self.recodes_categories = self.library.recodes_categories
        self.notes += self.library.notes()

        parts = [library_of(part) for part in fitted_parts(self.estimator)]
        self.has_booster = any(part.is_booster for part in parts)
        self.replaces_spaces = not self.steps and any(part.replaces_spaces for part in parts)
        self.thread_safe = all(part.is_thread_safe() for part in parts)
        self.uses_all_cores = any(part.uses_all_cores() for part in parts)
        if any(part.is_single_precision for part in parts):
            self.epsilon = SINGLE_PRECISION
        if len(parts) > 1:
            self.ignored_positions = self._trace.unread
        if self.columns:
            names = [self.columns[position] for position in self.ignored_positions]
            self.ignored_columns = frozenset(names)

    @cached_property
    def _trace(self) -> ColumnTrace:
        return ColumnTrace(self.estimator, self.column_count or 0)

    @property
    def name(self) -> str:
        return self.library.name()

    def parameters(self) -> dict[str, str]:
        return {
            name: parameter_text(value)
            for name, value in self.library.parameters().items()
            if value is not None
        }

    def containers(self, given: Container) -> list[Container]:
        # Only pandas carries categories to a booster.
        is_bare_booster = self.library.is_booster and not self.steps
        if self.columns is not None:
            if is_bare_booster:
                return ["pandas"]
            if given == "polars" and not self.has_booster:
                return ["polars", "pandas"]
            return ["pandas", "polars"]
        if is_bare_booster:
            return ["numpy", "pandas"]
        if self.column_count is not None:
            return ["numpy", given]
        return [given]

    def requirements(self, column_values: ColumnValues) -> dict[int, Requirement]:
        return self._trace.requirements(column_values)

    def conform(self, table: Table, names_levels: bool = True) -> Table:
        if self.library.ignores_column_names and not self.steps:
            # Keep the user's names, which a `fit` function expects, in place of the model's.
            table = table.with_layout(labels={})
        return super().conform(table, names_levels)

    # Predicting

    def call(self, native: Any) -> Any:
        if self.answer == "margin":
            return self._margin(native)
        if self.answer == "probabilities":
            return self._probabilities(native)
        if self.answer == "probabilities_by_target":
            return _join_targets(self._probabilities(native))
        response = self._response(native)
        if self.answer == "classes":
            return np.asarray(response).reshape(-1, 1) == np.asarray(self.estimator.classes_)
        if self.answer == "log_response":
            return log_of(response)
        return response

    def _response(self, native: Any) -> Any:
        if self.final is self.estimator:
            return self.library.predict(native)
        return self.estimator.predict(native)

    def _probabilities(self, native: Any) -> Any:
        if hasattr(self.estimator, "predict_proba"):
            return self.estimator.predict_proba(native)
        return self._response(native)

    def _margin(self, native: Any) -> Any:
        if not self.library.is_booster:
            return self.estimator.decision_function(native)
        for step in self.steps:
            native = step.transform(native)
        return self.library.margin(native)

    # Finding what it predicts

    def detect_output(self, native: Any) -> None:
        if hasattr(self.estimator, "predict_proba") or self.library.classes() is not None:
            self._detect_probabilities(native)
        elif _is_filled(getattr(self.estimator, "classes_", None)):
            self._detect_classes(native)
        elif self.library.has_log_link():
            self._detect_log_link(native)
        elif self.library.log_shift():
            self.log_shift = self.library.log_shift()
            self.add_note(
                f"The model was fitted to log({self.log_shift:g} + y), so that is the log scale "
                "unless `scale` is given."
            )
        super().detect_output(native)

    def _declare(self, link: Link, answer: Answer) -> None:
        self.link = link
        self.answer = answer

    def _detect_log_link(self, native: Any) -> None:
        self._declare("log", "log_response")
        if self.library.is_booster:
            implied = np.exp(self._margin(native))
            if _agree(implied, self._response(native), tolerance=0):
                self._declare("log", "margin")

    def _detect_probabilities(self, native: Any) -> None:
        given = self._probabilities(native)
        if isinstance(given, list) and np.ndim(given[0]) == 2:
            self._detect_several_targets()
            return
        self._declare("probability", "probabilities")
        probabilities = as_matrix(given, row_count(native))
        if probabilities.shape[1] == 1:
            probabilities = np.hstack([1 - probabilities, probabilities])
        elif self._is_multi_label(native, probabilities):
            self.multi_label = True
            self.labels = tuple(range(probabilities.shape[1]))
            return
        self.labels = plain_labels(self._classes(probabilities.shape[1]))
        if len(self.labels) < 2:
            raise ModelError(
                f"The {self.name} was fitted on one class only; fit it on rows of two classes or "
                "more."
            )

        if self.library.is_booster and np.abs(probabilities - 0.5).max() > 0.5 + 1e-6:
            # With a custom objective, a booster's "probabilities" are scores.
            self._declare("score", "margin")
        elif self.library.is_booster or hasattr(self.estimator, "decision_function"):
            # An SVM's or AdaBoost's decision function is not its log-odds, so check that it is.
            implied = probabilities_of(self._margin(native))
            if _agree(implied, probabilities, tolerance=1e-6):
                self._declare("margin", "margin")

    def _classes(self, count: int) -> Any:
        classes = self.library.classes()
        if classes is None:
            classes = getattr(self.estimator, "classes_", None)
        return classes if _is_filled(classes) else range(count)

    def _is_multi_label(self, native: Any, probabilities: np.ndarray) -> bool:
        if np.allclose(probabilities.sum(axis=1), 1, atol=1e-4):
            return False
        if self.library.classes() is not None:
            return self.library.is_multi_label()
        if not hasattr(self.estimator, "predict"):
            return True
        # One-against-all probabilities do not sum to one either, but they choose one class a row.
        return np.size(self.estimator.predict(native)) > row_count(native)

    def _detect_several_targets(self) -> None:
        """Name the columns that `_join_targets` keeps."""
        self._declare("probability", "probabilities_by_target")
        self.multi_label = True
        self.questions = []
        for target, classes in enumerate(map(plain_labels, self.estimator.classes_)):
            asked = classes[1:] if len(classes) == 2 else classes
            for label in asked:
                means_yes = len(classes) <= 2 and label == 1  # then the target's number says it all
                self.questions.append((target, None if means_yes else label))
        self.labels = tuple(
            target if label is None else f"output {target} = {label}"
            for target, label in self.questions
        )

    def _detect_classes(self, native: Any) -> None:
        """For a classifier that gives no probabilities."""
        if np.size(self._response(native)) > row_count(native):
            raise ModelError(
                f"The {self.name} predicts several targets without probabilities; explain one of "
                "its estimators."
            )
        self.labels = plain_labels(self.estimator.classes_)
        # Scores for pairs of classes are not scores for classes.
        is_one_against_one = getattr(self.final, "decision_function_shape", None) == "ovo"
        scores_pairs = is_one_against_one and len(self.labels) > 2
        if hasattr(self.estimator, "decision_function") and not scores_pairs:
            self._declare("score", "margin")
        else:
            self._declare("label", "classes")


def _fitted_columns(estimator: Any) -> tuple[list[str] | None, int | None]:
    """The names and the number of a model's columns, from the first part that a row meets."""
    steps, final, _ = unwrap(estimator)
    first = library_of(steps[0] if steps else final)
    names = first.column_names()
    if names is None:
        inner = members(first.estimator)
        if inner:
            return _fitted_columns(inner[0])
        return None, first.column_count()
    names = [str(name) for name in names]
    # LightGBM makes up these names for an array, and wrappers pass them on.
    if names == [f"Column_{position}" for position in range(len(names))]:
        return None, first.column_count()
    return names, len(names)


def _join_targets(by_target: list[np.ndarray]) -> np.ndarray:
    """Each target's (rows, classes) probabilities side by side. Of two classes, only the second."""
    return np.hstack([part[:, 1:] if part.shape[1] == 2 else part for part in by_target])


def _is_filled(classes: Any) -> bool:
    return classes is not None and len(classes) > 0


def _agree(implied: Any, given: Any, tolerance: float) -> bool:
    if np.shape(implied) != np.shape(given):
        return False
    return np.allclose(implied, given, rtol=1e-5, atol=tolerance)
