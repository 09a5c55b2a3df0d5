"""The base of the adapters for networks, which do not say what their outputs are."""

from dataclasses import replace
from typing import Any, Literal

import numpy as np
import pandas as pd
from scipy.special import expit

from icereport.models.answers import (
    ObservedRows,
    are_class_probabilities,
    are_labels,
    are_log_probabilities,
    are_within_0_and_1,
    distinct_answers,
    is_one_hot,
)
from icereport.models.base import Model
from icereport.models.declared import RawOutput

Activation = Literal["sigmoid", "exp"]
ROWS_AT_ONCE = 8192  # a wide hidden layer takes far more memory than the rows do
_FAR_FACTORS = [sign * 4**power for sign in (1, -1) for power in range(1, 7)]
_NEARLY_ZERO = 1e-6
_LOGODDS_SCALES = ("logodds", "centered_logodds")


class Network(Model):
    """A model whose numbers may be responses, their logarithms, probabilities or logits."""

    def last_activation(self, native: Any) -> Activation | None:
        """The function that it applies last, if that is known. It may try these rows."""
        return None

    def detect_output(self, native: Any) -> None:
        self.output = RawOutput()
        super().detect_output(native)
        values = self.raw(native)
        activation = self.last_activation(native)
        if activation is None and self._saturates(native, values):
            activation = "sigmoid"
        if are_class_probabilities(values):
            self.output = replace(self.output, link="probability")
        elif are_log_probabilities(values):
            self.output = replace(self.output, link="margin")
        elif activation == "sigmoid" and are_within_0_and_1(values):
            self._take_for_probabilities(values)
        elif activation == "exp" and (values > 0).all():
            self.output = replace(self.output, default_scale="log")

    def _saturates(self, native: Any, values: np.ndarray) -> bool:
        """Whether it ends in a sigmoid: far from the data it nears 0 and 1, and no more."""
        if not are_within_0_and_1(values) or not isinstance(native, np.ndarray):
            return False
        try:
            far = self.raw(np.concatenate([native * factor for factor in _FAR_FACTORS]))
        except Exception:  # it looks codes up, or takes text
            return False
        nears_zero = ((far > 0) & (far < _NEARLY_ZERO)).any()
        return are_within_0_and_1(far) and bool(nears_zero) and far.max() > 1 - _NEARLY_ZERO

    def _take_for_probabilities(self, values: np.ndarray) -> None:
        if values.shape[1] == 1:
            self.output = replace(self.output, default_scale="logodds")
        else:
            self.output = replace(self.output, link="probability", multi_label=True)

    def needs_more_rows(self, has_target: bool, has_offset: bool) -> bool:
        is_unsettled = self.link == "value" and self.output.default_scale == "auto"
        return is_unsettled and (has_target or self.wanted_scale in _LOGODDS_SCALES)

    def confirm_output(self, observed: ObservedRows) -> None:
        values = self.raw(observed.rows())
        if are_logits_of(values, observed):
            self._take_for_logits(values, "The target holds classes")
        elif are_logits_of_questions(values, observed):
            self._take_for_logits(values, "The target holds classes")
            # Rival classes may be given as a column each too, with one 1 in every row.
            self.output = replace(self.output, multi_label=not is_one_hot(observed.target))
        elif self.wanted_scale in _LOGODDS_SCALES and not are_within_0_and_1(values):
            self._take_for_logits(values, "The scale is the log-odds")
        elif are_logs_of(values, observed):
            self.output = replace(self.output, link="log")
            self.add_note(
                "The network's output fits the target only as its logarithm, so it is read as that."
            )

    def _take_for_logits(self, values: np.ndarray, reason: str) -> None:
        classes = tuple(range(max(2, values.shape[1])))
        self.output = replace(self.output, link="margin", labels=classes)
        self.add_note(f"{reason}, so the network's outputs are read as logits.")


# What the target shows of a network's outputs


def are_logits_of(values: np.ndarray, observed: ObservedRows) -> bool:
    """Whether the target shows that (n, columns) values are the logits of its classes."""
    if observed.target is None or observed.target.ndim > 1:
        return False
    class_count = max(2, values.shape[1])
    classes = distinct_answers(observed.target[~pd.isna(observed.target)])
    are_codes = len(classes) > 1 and set(classes) <= set(range(class_count))
    if not are_codes and not (are_labels(classes) and len(classes) == class_count):
        return False
    if values.shape[1] > 1:
        return True  # several outputs for one column of classes can be nothing else
    if all(isinstance(label, str) for label in classes):
        return not are_within_0_and_1(values)
    return are_codes and _are_logits_of_answers(values, observed.target)


def are_logits_of_questions(values: np.ndarray, observed: ObservedRows) -> bool:
    """Whether the target has a column of 0 and 1 for each of several columns of logits."""
    if observed.target is None or values.shape[1] < 2 or observed.target.shape != values.shape:
        return False
    known = observed.target[~pd.isna(observed.target)]
    return distinct_answers(known) == [0, 1] and _are_logits_of_answers(values, observed.target)


def _are_logits_of_answers(values: np.ndarray, answers: np.ndarray) -> bool:
    """They may also be a regression on 0 and 1. Then they are nearer to those as they stand."""
    if are_within_0_and_1(values):
        return False
    is_known = ~pd.isna(answers.ravel())
    target = answers.ravel()[is_known].astype(float)
    given = values.ravel()[is_known]
    return _squared_error(expit(given), target) < _squared_error(given, target)


def are_logs_of(values: np.ndarray, observed: ObservedRows) -> bool:
    """Whether (n, 1) values predict the target only once they are taken for its logarithm."""
    target = observed.numeric_target
    if target is None or values.shape[1] > 1:
        return False
    is_known = np.isfinite(target)
    if not is_known.any() or (target < 0).any():
        return False
    margin = values[:, 0]
    if observed.offset is not None:
        margin = margin + observed.offset
    exposure = np.ones(len(target))
    if observed.exposure is not None:
        exposure = observed.exposure

    def error(rate: np.ndarray | float) -> float:
        return _squared_error((rate * exposure)[is_known], target[is_known])

    constant_error = error(target[is_known].sum() / exposure[is_known].sum())
    with np.errstate(over="ignore"):
        return error(np.exp(margin)) < constant_error < error(margin)


def _squared_error(predicted: np.ndarray, target: np.ndarray) -> float:
    return float(np.mean((predicted - target) ** 2))
