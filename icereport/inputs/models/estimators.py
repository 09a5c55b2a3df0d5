"""The adapter for anything with `predict`: scikit-learn's estimators, boosters and their like."""

from copy import deepcopy
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np
from sklearn.base import OutlierMixin, RegressorMixin

from icereport.errors import ModelError
from icereport.inputs.layout import Container
from icereport.inputs.libraries.pipelines import fitted_parts, members, unwrap
from icereport.inputs.libraries.registry import library_of
from icereport.inputs.libraries.scikit_learn.columns import ColumnTrace
from icereport.inputs.models.answers import (
    MOST_NUMBERED_LABELS,
    Trial,
    are_class_probabilities,
    are_labels,
    are_log_probabilities,
    are_within_0_and_1,
    distinct_answers,
)
from icereport.inputs.models.base import (
    ONLY_LABELS,
    SINGLE_PRECISION,
    Link,
    Model,
    as_matrix,
    has_method,
    in_row_order,
    log_of,
    parameter_text,
    plain_labels,
    probabilities_of,
    row_count,
)
from icereport.inputs.requirements import ColumnValues, Requirement
from icereport.inputs.table import Table
from icereport.results.output import Label

Answer = Literal["as_given", "log_response", "margin", "probabilities_by_target", "classes"]
_SCORE_METHODS = ("decision_function", "score_samples")


@dataclass(eq=False)
class Estimator(Model):
    """
    An estimator that follows scikit-learn's conventions, alone or at the end of a pipeline.

    Whatever differs from one library to the next is asked of `library`.
    """

    asked: str = "predict"  # the method that `call` calls
    answer: Answer = "as_given"  # what it makes of the answer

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
        if is_bare_booster or (self.library.prefers_arrays and not self.steps):
            return ["numpy", "pandas"]
        if self.column_count is not None:
            return ["numpy", given]
        return [given, "numpy"]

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
        given = self._ask(self.asked, native)
        if self.answer == "probabilities_by_target":
            return _join_targets(given)
        if self.answer == "classes":
            predicted = np.asarray(in_row_order(given), dtype=object).reshape(-1, 1)
            return predicted == np.array(self.labels, dtype=object)
        if self.answer == "log_response":
            return log_of(given)
        return given

    def _ask(self, method: str, native: Any) -> Any:
        if self.final is self.estimator or self.library.prepares_calls or self.drops_intercept:
            return self.library.ask(method, self._through_steps(native))
        return getattr(self.estimator, method)(native)

    def _margin(self, native: Any) -> Any:
        if self.library.is_booster or self.library.has_margin:
            return self.library.margin(self._through_steps(native))
        return self.estimator.decision_function(native)

    def _through_steps(self, native: Any) -> Any:
        for step in self.steps:
            native = step.transform(native)
        return native

    # Finding what it predicts

    def detect_output(self, native: Any) -> None:
        """Probabilities are best, then a response or a score, and labels come last."""
        self._declare("value", "as_given", "predict")
        self.labels = ()
        self.multi_label = False
        self._drop_intercept(False)
        if self.method not in (None, "predict", "predict_proba"):
            self._detect_named_method(self.method, native)
        elif not self._detect_probabilities(native):
            self._detect_without_probabilities(native)
        super().detect_output(native)
        self.fitted_with = self.library.fitted_with()
        if self.link in ("value", "log"):
            self._read_objective()
        if self.link == "label":
            self.add_note(ONLY_LABELS)

    def _declare(self, link: Link, answer: Answer, asked: str | None = None) -> None:
        self.link = link
        self.answer = answer
        self.asked = asked or self.asked

    def _try(self, method: str, native: Any) -> Any:
        """A method's answer, or None if it has none: a wrapper has methods that it cannot serve."""
        if not has_method(self.estimator, method):
            return None
        try:
            # This may be kept while the model is asked again, and writes into the same array.
            return deepcopy(self._ask(method, native))
        except Exception:
            if method == self.method or not has_method(self.estimator, "predict"):
                raise
            return None

    def _detect_named_method(self, method: str, native: Any) -> None:
        values = as_matrix(self._ask(method, native), row_count(native))
        classes = self._listed_classes()
        if classes and _suits_classes(values, classes) and not self._scores_pairs(method):
            self.labels = classes
            self._declare(_link_of_class_values(values, method), "as_given", method)
        elif not has_method(self.estimator, "predict") and method not in _SCORE_METHODS:
            self._declare("value", "as_given", method)
        elif _agree(values, self._try("predict", native)):
            self._detect_response(native)  # it is `predict` under another name
        else:
            self._declare("bare_score", "as_given", method)
            self._note_score(f"These curves show the model's {method}.")

    def _detect_probabilities(self, native: Any) -> bool:
        """Returns False if the model turns out to give none."""
        if self.library.classes() is not None:
            asked = "predict"
            given = self._ask(asked, native)
        elif self.method == "predict":
            return False
        else:
            asked = "predict_proba"
            given = self._try(asked, native)
        if given is None:
            return False
        if isinstance(given, list) and np.ndim(given[0]) == 2:
            self._detect_several_targets()
            return True

        values = as_matrix(given, row_count(native))
        if asked == "predict_proba" and self._is_response(values, native):
            return False
        self._declare("probability", "as_given", asked)
        if values.shape[1] > 1 and self._is_multi_label(native, values):
            self.multi_label = True
            self.labels = tuple(range(values.shape[1]))
            return True
        self.labels = plain_labels(self._classes(max(2, values.shape[1])))
        if len(self.labels) < 2:
            raise ModelError(
                f"The {self.name} was fitted on one class only; fit it on rows of two classes or "
                "more."
            )

        if are_within_0_and_1(values):
            self._prefer_margin(native, values)
        elif self.library.is_booster:
            self._declare("score", "margin")  # it has a custom objective
        else:
            self._declare(_link_of_class_values(values, asked), "as_given")
        return True

    def _is_response(self, values: np.ndarray, native: Any) -> bool:
        """Some regressors have a `predict_proba`, which gives just what their `predict` does."""
        if self._listed_classes() or are_class_probabilities(values):
            return False
        predicted = self._try("predict", native)
        if predicted is None:
            return False
        return not are_within_0_and_1(values) or _agree(values, predicted)

    def _prefer_margin(self, native: Any, probabilities: np.ndarray) -> None:
        """A margin keeps the digits that a probability loses near 0 and 1."""
        if probabilities.shape[1] == 1:
            probabilities = np.hstack([1 - probabilities, probabilities])
        try:
            implied = probabilities_of(self._margin(native))
        except Exception:
            return  # it has no margin
        # An SVM's or AdaBoost's decision function is not its log-odds, so check that it is.
        if _agree(implied, probabilities, tolerance=1e-6):
            self._declare("margin", "margin")

    def _detect_without_probabilities(self, native: Any) -> None:
        if not has_method(self.estimator, "predict"):
            if not self._detect_score(native):
                raise ModelError(
                    f"The {self.name} has no predict method; name the method to explain with "
                    "`predict`."
                )
            return
        predicted = np.array(self._ask("predict", native))
        classes = self._listed_classes()
        if classes and predicted.size > len(predicted):
            raise ModelError(
                f"The {self.name} predicts several targets without probabilities; explain one of "
                "its estimators."
            )
        if classes and set(plain_labels(predicted.ravel())) <= set(classes):
            self._detect_classes(classes, native)
            return
        distinct = distinct_answers(predicted)
        gives_labels = are_labels(distinct) or isinstance(self.final, OutlierMixin)
        if self._is_regressor() or not gives_labels:
            self._detect_response(native)
        elif not self._detect_score(native):
            self.labels = plain_labels(distinct)
            self._declare("found_label", "classes")

    def _detect_classes(self, classes: tuple[Label, ...], native: Any) -> None:
        """For a classifier that gives no probabilities."""
        self.labels = classes
        self._declare("label", "classes")
        if self.method is not None or self._scores_pairs("decision_function"):
            return
        if self._try("decision_function", native) is not None:
            self._declare("score", "as_given", "decision_function")

    def _detect_score(self, native: Any) -> bool:
        """For a model without classes, such as an anomaly detector. False if it has no score."""
        if self.method is not None:
            return False
        for method in _SCORE_METHODS:
            if self._try(method, native) is not None:
                self._declare("bare_score", "as_given", method)
                self._note_score(f"These curves show the model's score, from its {method}.")
                return True
        return False

    def _note_score(self, note: str) -> None:
        if isinstance(self.final, OutlierMixin) and self.asked in _SCORE_METHODS:
            note += " The lower it is, the more anomalous the row."
        self.add_note(note)

    def _detect_response(self, native: Any) -> None:
        if self.library.margin_is_log_risk():
            self._declare("log_risk", "margin")
            return
        if self.library.log_shift():
            self.log_shift = self.library.log_shift()
            self.add_note(
                f"The model was fitted to log({self.log_shift:g} + y), so that is the log scale "
                "unless `scale` is given."
            )
            return
        has_log_link = self.library.has_log_link()
        probability_scale = self.library.probability_scale()
        if not has_log_link and probability_scale is None:
            return
        # A declared link is believed only if the predictions suit it.
        response = as_matrix(self._ask("predict", native), row_count(native))
        if has_log_link and not (response < 0).any():
            self._declare("log", "log_response")
            if self.library.is_booster and _agree(np.exp(self._margin(native)), response):
                self._declare("log", "margin")
        elif probability_scale and response.shape[1] == 1 and are_within_0_and_1(response):
            self.default_scale = probability_scale

    def _read_objective(self) -> None:
        objective = self.library.objective()
        if objective.quantiles and len(objective.quantiles) != len(self.labels):
            return
        self.loss = objective.loss
        self.tweedie_power = objective.tweedie_power
        self.quantiles = objective.quantiles

    def _is_regressor(self) -> bool:
        kind = getattr(self.final, "_estimator_type", None)
        is_declared = isinstance(self.final, RegressorMixin) or kind == "regressor"
        return is_declared or self.library.is_booster

    def _listed_classes(self) -> tuple[Label, ...]:
        try:
            classes = self.estimator.classes_
        except Exception:  # a property may raise anything to say that there are none
            return ()
        if not _is_filled(classes):
            return ()
        return plain_labels(classes)

    def _scores_pairs(self, method: str) -> bool:
        """Scores for pairs of classes are not scores for classes, even if there are as many."""
        is_one_against_one = getattr(self.final, "decision_function_shape", None) == "ovo"
        has_pairs = is_one_against_one and len(self._listed_classes()) > 2
        return has_pairs and method == "decision_function"

    def _classes(self, count: int) -> Any:
        classes = self.library.classes()
        if _is_filled(classes):
            return classes
        return self._listed_classes() or range(count)

    def _is_multi_label(self, native: Any, probabilities: np.ndarray) -> bool:
        if np.allclose(probabilities.sum(axis=1), 1, atol=1e-4):
            return False
        if self.library.classes() is not None:
            return self.library.is_multi_label()
        predicted = self._try("predict", native)
        if predicted is None:
            return are_within_0_and_1(probabilities)
        # One-against-all probabilities do not sum to one either, but they choose one class a row.
        return np.size(predicted) > row_count(native)

    def _detect_several_targets(self) -> None:
        """Name the columns that `_join_targets` keeps."""
        self._declare("probability", "probabilities_by_target", "predict_proba")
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

    # Looking again, at more rows

    def needs_trial(self, has_target: bool, has_offset: bool) -> bool:
        if has_offset and self.library.offset_replaces_intercept:
            return True
        return self.link == "found_label" or (self.may_give_labels and not self._is_regressor())

    def confirm_output(self, trial: Trial) -> None:
        if self.library.offset_replaces_intercept:
            self._choose_intercept(trial)
            return
        self.detect_output(trial.rows())  # a few rows may have missed the rarer labels
        if self.link == "found_label":
            self.add_note(ONLY_LABELS)
        elif self.may_give_labels:
            distinct = distinct_answers(self.call(trial.rows()))
            if 1 < len(distinct) <= MOST_NUMBERED_LABELS:
                self.note_possible_labels(distinct)

    def _choose_intercept(self, trial: Trial) -> None:
        """
        An offset that such a model was fitted with took the place of its intercept.

        It does not record that, and may have been fitted to a rate instead. The target tells which.
        """
        target = trial.numeric_target
        if target is None or self.is_classifier or len(self.labels) > 1:
            self._drop_intercept(trial.offset is not None and self.link != "probability")
            return
        errors = {}
        for dropped in (False, True):
            self._drop_intercept(dropped)
            predicted = self.raw(trial.rows())[:, 0]
            if trial.offset is not None:
                predicted += trial.offset
            if self.link == "log":
                predicted = np.exp(predicted)
            if trial.exposure is not None:
                predicted *= trial.exposure
            errors[dropped] = np.nanmean((predicted - target) ** 2)
        self._drop_intercept(bool(errors[True] < errors[False]))

    def _drop_intercept(self, dropped: bool) -> None:
        if self.library.offset_replaces_intercept:
            self.drops_intercept = dropped
            self.library.drop_intercept(dropped)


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


def _suits_classes(values: np.ndarray, classes: tuple[Label, ...]) -> bool:
    """Whether there is a column for each class, or one for the second of two."""
    return values.shape[1] == len(classes) or (values.shape[1], len(classes)) == (1, 2)


def _link_of_class_values(values: np.ndarray, method: str) -> Link:
    if are_class_probabilities(values):
        return "probability"
    if are_log_probabilities(values):
        return "margin"
    if "proba" in method and are_within_0_and_1(values):
        return "probability"
    return "score"


def _agree(first: Any, second: Any, tolerance: float = 0) -> bool:
    """Whether two answers hold the same numbers."""
    first = np.squeeze(first)
    second = np.squeeze(second)
    if first.shape != second.shape or second.dtype.kind != "f":
        return False
    return np.allclose(first, second, rtol=1e-5, atol=tolerance)
