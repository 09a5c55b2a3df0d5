"""Anything with `predict`: scikit-learn's estimators, the boosters, and objects that imitate them."""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError
from sklearn.utils.validation import check_is_fitted

from icereport.errors import ModelError
from icereport.inputs.layout import Container
from icereport.inputs.models.base import (
    SINGLE_PRECISION,
    Model,
    as_matrix,
    parameter_text,
    plain_labels,
)
from icereport.inputs.models.library import (
    Library,
    comes_from,
    is_scikit_learns_own,
    probabilities_of,
)
from icereport.inputs.models.structure import Trace, library_of, members, parts, unwrapped
from icereport.inputs.requirements import ColumnValues, Requirement
from icereport.inputs.table import Table

_LOGARITHMS = (np.log, np.log2, np.log10)


@dataclass(eq=False)
class Estimator(Model):
    answer: Literal["response", "probabilities", "margin", "classes"] = (
        "response"  # what `call` asks for
    )

    def __post_init__(self) -> None:
        self.steps, self.final = unwrapped(self.estimator)
        self.library = library_of(self.final)
        self._require_fitted()
        self.columns, self.column_count = _inputs(self.estimator)
        inside = list(parts(self.estimator))
        self.replaces_spaces = not self.steps and any(
            comes_from(part, "lightgbm") for part in inside
        )
        self.recodes_categories = comes_from(self.final, "lightgbm")
        self.thread_safe = all(map(is_scikit_learns_own, inside))
        self.uses_all_cores = any(map(_uses_all_cores, inside))
        if any(library_of(part).is_single_precision for part in inside):
            self.epsilon = SINGLE_PRECISION
        self.notes += self.library.notes()
        if len(inside) > 1:
            self.ignored_positions = self._trace.unread
            self.ignored_columns = frozenset(
                self.columns[at] for at in self.ignored_positions if self.columns
            )

    @cached_property
    def _trace(self) -> Trace:
        return Trace.of(self.estimator, self.column_count or 0)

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
        if self.library.is_booster and not self.steps:  # only pandas carries their categories
            return ["pandas"] if self.columns is not None else ["numpy", "pandas"]
        if self.columns is not None:
            has_booster = any(library_of(part).is_booster for part in parts(self.estimator))
            return (
                ["polars", "pandas"]
                if given == "polars" and not has_booster
                else ["pandas", "polars"]
            )
        return ["numpy", given] if self.column_count is not None else [given]

    def requirements(self, column_values: ColumnValues) -> dict[int, Requirement]:
        return self._trace.requirements(column_values)

    def conform(self, table: Table, names_levels: bool = True) -> Table:
        if comes_from(self.final, "lightgbm") and not self.steps:
            table = table.with_layout(
                labels={}
            )  # it goes by position, and a `fit` function expects the user's names
        return super().conform(table, names_levels)

    def call(self, native: Any) -> Any:
        if self.answer == "margin":
            return self._margin(native)
        if self.answer == "probabilities":
            return (
                self._separate(self._probabilities(native))
                if self.multi_label
                else self._probabilities(native)
            )
        response = self._response(native)
        if self.answer == "classes":
            return np.asarray(response).reshape(-1, 1) == np.asarray(self.estimator.classes_)
        if self.link != "log":
            return response
        with np.errstate(divide="ignore", invalid="ignore"):
            return np.log(response)

    def detect_output(self, native: Any) -> None:
        if hasattr(self.estimator, "predict_proba") or self.library.classes() is not None:
            self._detect_probabilities(native)
        elif getattr(self.estimator, "classes_", None) is not None and len(self.estimator.classes_):
            self._detect_classes(native)
        elif self.library.has_log_link():
            self.link = "log"
            if self.library.is_booster and _agree(
                np.exp(self._margin(native)), self._response(native), 0
            ):
                self.answer = "margin"
        elif type(self.final).__name__ == "TransformedTargetRegressor":
            self._detect_transformed_target()
        super().detect_output(native)

    def _transformed(self, native: Any) -> Any:
        for step in self.steps:
            native = step.transform(native)
        return native

    def _response(self, native: Any) -> Any:
        return (
            self.library.predict(native)
            if self.final is self.estimator
            else self.estimator.predict(native)
        )

    def _probabilities(self, native: Any) -> Any:
        if hasattr(self.estimator, "predict_proba"):
            return self.estimator.predict_proba(native)
        return self._response(native)

    def _margin(self, native: Any) -> Any:
        if self.library.is_booster:
            return self.library.margin(self._transformed(native))
        return self.estimator.decision_function(native)

    def _detect_probabilities(self, native: Any) -> None:
        self.link, self.answer = "probability", "probabilities"
        given = self._probabilities(native)
        if isinstance(given, list) and np.ndim(given[0]) == 2:
            self._detect_several_targets(given)
            return
        probabilities = as_matrix(given, len(native))
        if probabilities.shape[1] == 1:
            probabilities = np.hstack([1 - probabilities, probabilities])
        elif not np.allclose(probabilities.sum(axis=1), 1, atol=1e-4) and self._may_be_multi_label(
            native
        ):
            self.multi_label, self.labels = True, tuple(range(probabilities.shape[1]))
            return
        classes = (
            self.library.classes()
            if self.library.classes() is not None
            else getattr(self.estimator, "classes_", None)
        )
        self.labels = plain_labels(
            range(probabilities.shape[1]) if classes is None or not len(classes) else classes
        )
        if len(self.labels) < 2:
            raise ModelError(
                f"The {self.name} was fitted on one class only; fit it on rows of two classes or more."
            )
        has_margin = self.library.is_booster or hasattr(self.estimator, "decision_function")
        if self.library.is_booster and np.abs(probabilities - 0.5).max() > 0.5 + 1e-6:
            self.link, self.answer = (
                "score",
                "margin",
            )  # with a custom objective, its "probabilities" are scores
        # An SVM's or AdaBoost's decision function is not its log-odds, so a margin has to prove itself.
        elif has_margin and _agree(probabilities_of(self._margin(native)), probabilities, 1e-6):
            self.link, self.answer = "margin", "margin"

    def _may_be_multi_label(self, native: Any) -> bool:
        """One-against-all classifiers, too, give probabilities that do not sum to one, but only one class."""
        if self.library.classes() is not None:
            return self.library.is_multi_label()
        return not hasattr(self.estimator, "predict") or np.size(
            self.estimator.predict(native)
        ) > len(native)

    def _detect_several_targets(self, probabilities: list[Any]) -> None:
        self.multi_label = True
        self.questions = [
            (target, label if len(classes) > 2 or label not in (1, True) else None)
            for target, classes in enumerate(map(plain_labels, self.estimator.classes_))
            for label in (classes[1:] if len(classes) == 2 else classes)
        ]
        self.labels = tuple(
            target if label is None else f"output {target} = {label}"
            for target, label in self.questions
        )

    def _separate(self, probabilities: Any) -> Any:
        """A column for the second of two classes, else for every class, of each target."""
        if not isinstance(probabilities, list):
            return probabilities
        return np.hstack([part[:, 1:] if part.shape[1] == 2 else part for part in probabilities])

    def _detect_classes(self, native: Any) -> None:
        if np.size(self._response(native)) > len(native):
            raise ModelError(
                f"The {self.name} predicts several targets without probabilities; explain one of its estimators."
            )
        self.labels = plain_labels(self.estimator.classes_)
        # Scores for pairs of classes are not scores for classes.
        is_pairwise = (
            len(self.labels) > 2 and getattr(self.final, "decision_function_shape", None) == "ovo"
        )
        has_score = hasattr(self.estimator, "decision_function") and not is_pairwise
        self.link, self.answer = ("score", "margin") if has_score else ("label", "classes")

    def _detect_transformed_target(self) -> None:
        function = self.final.func or getattr(self.final.transformer, "func", None)
        if function in _LOGARITHMS:
            self.link = "log"
        elif function is np.log1p:
            self.log_shift = 1.0
            self.add_note(
                "The model was fitted to log(1 + y), so that is the log scale unless `scale` is given."
            )
        elif function is None and self.final.transformer is None:
            self.link = (
                "log" if library_of(unwrapped(self.final.regressor_)[1]).has_log_link() else "value"
            )

    def _require_fitted(self) -> None:
        is_known = self.library.is_booster or is_scikit_learns_own(self.final)
        try:
            if hasattr(self.final, "is_fitted") and is_known and not self.final.is_fitted():
                raise NotFittedError
            if is_known and isinstance(self.final, BaseEstimator):
                check_is_fitted(self.final)
        except NotFittedError:
            raise ModelError(
                f"The {type(self.final).__name__} is not fitted; call its fit method first."
            ) from None


def _inputs(estimator: Any) -> tuple[list[str] | None, int | None]:
    """The names and the number of its columns, from the first part that a row meets."""
    steps, final = unwrapped(estimator)
    first: Library = library_of(steps[0] if steps else final)
    inner = members(first.estimator)
    names, count = first.names(), first.count()
    if names is None and inner:
        return _inputs(inner[0])
    if names is None or all(
        re.fullmatch(f"Column_{at}", str(name)) for at, name in enumerate(names)
    ):
        return None, count
    return [str(name) for name in names], len(names)


def _uses_all_cores(part: Any) -> bool:
    has_threads = type(part).__name__.startswith("HistGradient") or library_of(part).is_booster
    return has_threads or getattr(part, "n_jobs", None) == -1


def _agree(implied: Any, given: Any, tolerance: float) -> bool:
    return np.shape(implied) == np.shape(given) and np.allclose(
        implied, given, rtol=1e-5, atol=tolerance
    )
