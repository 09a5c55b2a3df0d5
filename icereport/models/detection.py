"""
Finds which of an estimator's methods to explain, and what it gives, by trying them on a few rows.

Probabilities are best, then a response or a score, and labels come last. What an estimator declares
is believed only if its answers suit it.
"""

from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from icereport.errors import ModelError
from icereport.models.answers import (
    are_class_probabilities,
    are_labels,
    are_log_probabilities,
    are_within_0_and_1,
    as_matrix,
    distinct_answers,
    plain_labels,
    probabilities_of,
    row_count,
)
from icereport.models.base import ONLY_LABELS, has_method
from icereport.models.declared import Declared, Link, RawOutput
from icereport.models.pipelines import unwrap
from icereport.models.probes import Tolerance, agree
from icereport.results.output import Label

Answer = Literal[
    "as_given", "log_response", "expit", "margin", "probabilities_by_target", "classes"
]
_SCORE_METHODS = ("decision_function", "score_samples")
SCALE_OF_LINK = {"logit": "logodds", "probit": "probit"}


@dataclass(frozen=True, kw_only=True)
class Detected(RawOutput):
    """What an estimator's raw predictions are, and how to get them."""

    asked: str = "predict"  # the method to call
    answer: Answer = "as_given"  # what to make of its answer
    note: str | None = None  # for the report


@dataclass(frozen=True)
class Detection:
    """One look at an estimator, through its answers for a few real rows."""

    estimator: Any
    name: str
    declared: Declared
    is_booster: bool
    method: str | None  # the `predict` setting
    ask: Callable[[str], Any]  # what the method of this name answers for the rows
    margin: Callable[[], Any]  # their predictions before the link function; raises if it has none
    rows: Any

    def run(self) -> Detected:
        """What to explain. Raises whatever the estimator does if it cannot take these rows."""
        if self.method not in (None, "predict", "predict_proba"):
            return self._named_method(self.method)
        found = None
        if self._is_anomaly_detector:
            found = self._score()  # any probabilities that it has are just that score, clipped
        return found or self._probabilities() or self._without_probabilities()

    @property
    def _is_anomaly_detector(self) -> bool:
        return self.declared.role == "outlier_detector"

    # Asking

    def _try(self, method: str) -> Any:
        """A method's answer, or None if it has none: a wrapper has methods that it cannot serve."""
        if not has_method(self.estimator, method):
            return None
        try:
            # This may be kept while the model is asked again, and writes into the same array.
            return deepcopy(self.ask(method))
        except Exception:
            if method == self.method or not has_method(self.estimator, "predict"):
                raise
            return None

    def _matrix(self, answer: Any) -> np.ndarray:
        return as_matrix(answer, self.rows)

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
        is_one_against_one = (
            getattr(unwrap(self.estimator).final, "decision_function_shape", None) == "ovo"
        )
        has_pairs = is_one_against_one and len(self._listed_classes()) > 2
        return has_pairs and method == "decision_function"

    # The method that the `predict` setting names

    def _named_method(self, method: str) -> Detected:
        values = self._matrix(self.ask(method))
        classes = self._listed_classes()
        if classes and _suits_classes(values, classes) and not self._scores_pairs(method):
            return Detected(_link_of_class_values(values, method), asked=method, labels=classes)
        if not has_method(self.estimator, "predict") and method not in _SCORE_METHODS:
            return Detected("value", asked=method)
        if _same_numbers(values, self._try("predict")):
            return self._response()  # it is `predict` under another name
        return self._bare_score(method, f"These curves show the model's {method}.")

    # Probabilities

    def _probabilities(self) -> Detected | None:
        """None if the model turns out to give none."""
        if self.declared.classes is not None:
            asked = "predict"
            given = self.ask(asked)
        elif self.method == "predict":
            return None
        else:
            asked = "predict_proba"
            given = self._try(asked)
        if given is None:
            return None
        if isinstance(given, list) and np.ndim(given[0]) == 2:
            return self._several_targets()

        values = self._matrix(given)
        columns = values.shape[1]
        if asked == "predict_proba" and self._is_response(values):
            return None
        if columns > 1 and self._is_multi_label(values):
            return Detected(
                "probability", asked=asked, labels=tuple(range(columns)), multi_label=True
            )

        found = Detected("probability", asked=asked, labels=self._classes(max(2, columns)))
        if are_within_0_and_1(values):
            if self._margin_gives(values):
                # A margin keeps the digits that a probability loses near 0 and 1.
                return replace(found, link="margin", answer="margin")
            return found
        if self.is_booster:  # it has a custom objective
            return replace(found, link="score", answer="margin")
        return replace(found, link=_link_of_class_values(values, asked))

    def _classes(self, count: int) -> tuple[Label, ...]:
        classes = self.declared.classes
        if not _is_filled(classes):
            classes = self._listed_classes() or range(count)
        if len(classes) < 2:
            raise ModelError(
                f"The {self.name} was fitted on one class only; fit it on rows of two "
                "classes or more."
            )
        return plain_labels(classes)

    def _is_response(self, values: np.ndarray) -> bool:
        """Some regressors have a `predict_proba`, which gives just what their `predict` does."""
        if self._listed_classes() or are_class_probabilities(values):
            return False
        predicted = self._try("predict")
        if predicted is None:
            return False
        return not are_within_0_and_1(values) or _same_numbers(values, predicted)

    def _margin_gives(self, probabilities: np.ndarray) -> bool:
        """Whether the margin is the log-odds. An SVM's or AdaBoost's decision function is not."""
        if probabilities.shape[1] == 1:
            probabilities = np.hstack([1 - probabilities, probabilities])
        try:
            implied = probabilities_of(self.margin())
        except Exception:
            return False  # it has no margin
        return _same_numbers(implied, probabilities, absolute=1e-6)

    def _is_multi_label(self, probabilities: np.ndarray) -> bool:
        if np.allclose(probabilities.sum(axis=1), 1, atol=1e-4):
            return False
        if self.declared.classes is not None:
            return self.declared.multi_label
        predicted = self._try("predict")
        if predicted is None:
            return are_within_0_and_1(probabilities)
        # One-against-all probabilities do not sum to one either, but they choose one class a row.
        return np.size(predicted) > row_count(self.rows)

    def _several_targets(self) -> Detected:
        """Each target gives a column for each class or, of two, only for the second."""
        questions: list[tuple[int, Label | None]] = []
        labels: list[Label] = []
        for target, classes in enumerate(map(plain_labels, self.estimator.classes_)):
            asked = classes[1:] if len(classes) == 2 else classes
            for label in asked:
                if len(classes) <= 2 and label == 1:  # then the target's number says it all
                    questions.append((target, None))
                    labels.append(target)
                else:
                    questions.append((target, label))
                    labels.append(f"output {target} = {label}")
        found = Detected("probability", asked="predict_proba", answer="probabilities_by_target")
        return replace(found, labels=tuple(labels), multi_label=True, questions=tuple(questions))

    # Labels, scores and responses

    def _without_probabilities(self) -> Detected:
        if not has_method(self.estimator, "predict"):
            found = self._score()
            if found is None:
                raise ModelError(
                    f"The {self.name} has no predict method; name the method to explain "
                    "with `predict`."
                )
            return found
        predicted = np.array(self.ask("predict"))
        classes = self._listed_classes()
        if classes and predicted.size > len(predicted):
            raise ModelError(
                f"The {self.name} predicts several targets without probabilities; explain "
                "one of its estimators."
            )
        if classes and set(plain_labels(predicted.ravel())) <= set(classes):
            return self._score_or_labels(classes)
        distinct = distinct_answers(predicted)
        gives_labels = are_labels(distinct) or self._is_anomaly_detector
        if self.declared.role == "regressor" or not gives_labels:
            return self._response()
        found_labels = Detected("found_label", answer="classes", labels=plain_labels(distinct))
        return self._score() or found_labels

    def _score_or_labels(self, classes: tuple[Label, ...]) -> Detected:
        """For a classifier that gives no probabilities."""
        may_score = self.method is None and not self._scores_pairs("decision_function")
        if may_score and self._try("decision_function") is not None:
            return Detected("score", asked="decision_function", labels=classes)
        return Detected("label", answer="classes", labels=classes, note=ONLY_LABELS)

    def _score(self) -> Detected | None:
        """For a model without classes, such as an anomaly detector. None if it has no score."""
        if self.method is not None:
            return None
        for method in _SCORE_METHODS:
            if self._try(method) is not None:
                note = f"These curves show the model's score, from its {method}."
                return self._bare_score(method, note)
        return None

    def _bare_score(self, method: str, note: str) -> Detected:
        if self._is_anomaly_detector and method in _SCORE_METHODS:
            # scikit-learn labels ordinary rows 1 and scores them high. PyOD has 0, and low.
            if 0 in distinct_answers(self._try("predict")):
                note += " The higher it is, the more anomalous the row."
            else:
                note += " The lower it is, the more anomalous the row."
        return Detected("bare_score", asked=method, note=note)

    def _response(self) -> Detected:
        if self.declared.link == "cox":
            return Detected("log_risk", answer="margin")
        if self.declared.gives_margin and self.declared.link == "log":
            return Detected("log")
        if self.declared.gives_margin:
            return Detected(answer="expit", default_scale="logodds")
        shift = self.declared.log_shift
        if shift:
            note = (
                f"The model was fitted to log({shift:g} + y), so that is the log scale unless "
                "`scale` is given."
            )
            return Detected(log_shift=shift, note=note)
        has_log_link = self.declared.link == "log"
        probability_scale = SCALE_OF_LINK.get(self.declared.link or "")
        if not has_log_link and probability_scale is None:
            return Detected()
        response = self._matrix(self.ask("predict"))
        if has_log_link and not (response < 0).any():
            if self.is_booster and _same_numbers(np.exp(self.margin()), response):
                return Detected("log", answer="margin")
            return Detected("log", answer="log_response")
        if probability_scale and response.shape[1] == 1 and are_within_0_and_1(response):
            return Detected(default_scale=probability_scale)
        return Detected()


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


def _same_numbers(first: Any, second: Any, absolute: float = 0) -> bool:
    """Whether two methods answer alike, in whatever shape. Labels are not such numbers."""
    second = np.squeeze(second)
    if second.dtype.kind != "f":
        return False
    return agree(np.squeeze(first), second, Tolerance(absolute, of_value=1e-5))
