"""The adapter for anything with `predict`: scikit-learn's estimators, boosters and their like."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from icereport.data.layout import Container
from icereport.data.levels import ColumnValues, Requirement
from icereport.data.table import Table
from icereport.errors import ModelError
from icereport.models.answers import MOST_NUMBERED_LABELS, Trial, distinct_answers
from icereport.models.base import (
    ONLY_LABELS,
    SINGLE_PRECISION,
    Model,
    in_row_order,
    log_of,
    parameter_text,
)
from icereport.models.detection import Answer, Detection
from icereport.models.libraries.pipelines import fitted_parts, members, unwrap
from icereport.models.libraries.registry import library_of
from icereport.models.libraries.scikit_learn.columns import ColumnTrace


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
            return self.margin(native)
        given = self.ask(self.asked, native)
        if self.answer == "probabilities_by_target":
            return _join_targets(given)
        if self.answer == "classes":
            predicted = np.asarray(in_row_order(given), dtype=object).reshape(-1, 1)
            return predicted == np.array(self.labels, dtype=object)
        if self.answer == "log_response":
            return log_of(given)
        return given

    def ask(self, method: str, native: Any) -> Any:
        """What one of the whole model's methods answers."""
        if self.final is self.estimator or self.library.prepares_calls or self.drops_intercept:
            return self.library.ask(method, self._through_steps(native))
        return getattr(self.estimator, method)(native)

    def margin(self, native: Any) -> Any:
        """Its predictions before the link function. Raises if it has none."""
        if self.library.is_booster or self.library.has_margin:
            return self.library.margin(self._through_steps(native))
        return self.estimator.decision_function(native)

    def on_fitted_scale(self, response: np.ndarray) -> np.ndarray | None:
        return self.library.transform_target(response)

    def _through_steps(self, native: Any) -> Any:
        for step in self.steps:
            native = step.transform(native)
        return native

    # Finding what it predicts

    def detect_output(self, native: Any) -> None:
        self._drop_intercept(False)
        found = Detection(self, native).run()
        self.link = found.link
        self.asked = found.asked
        self.answer = found.answer
        self.labels = found.labels
        self.multi_label = found.multi_label
        self.questions = found.questions
        self.log_shift = found.log_shift
        self.default_scale = found.default_scale
        if found.note is not None:
            self.add_note(found.note)
        super().detect_output(native)
        self.fitted_with = self.library.fitted_with()
        if self.link in ("value", "log"):
            self._read_objective()

    def _read_objective(self) -> None:
        objective = self.library.objective()
        if objective.quantiles and len(objective.quantiles) != len(self.labels):
            return
        self.loss = objective.loss
        self.tweedie_power = objective.tweedie_power
        self.quantiles = objective.quantiles

    # Looking again, at more rows

    def needs_trial(self, has_target: bool, has_offset: bool) -> bool:
        if has_offset and self.library.offset_replaces_intercept:
            return True
        if self.link == "found_label":
            return True
        return self.may_give_labels and not self.library.is_regressor()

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
