"""Tells from a model's answers what they are: probabilities, logits, labels or plain numbers."""

from collections.abc import Callable
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit

MOST_NUMBERED_LABELS = 10  # with more distinct whole numbers than this, they are amounts
_SLACK = 1e-6  # single precision can round a probability past 0 or 1


@dataclass(frozen=True, eq=False)
class Trial:
    """Many real rows in the model's own container, and what is known about each of the n."""

    rows: Callable[[], Any]  # builds them anew, since a model may change what it is given
    target: np.ndarray | None  # (n) or (n, columns)
    exposure: np.ndarray | None  # (n)
    offset: np.ndarray | None  # (n)

    @property
    def numeric_target(self) -> np.ndarray | None:
        """(n) floats, with NaN for what is no number. None unless the target is one column."""
        if self.target is None or self.target.ndim > 1:
            return None
        numbers = pd.to_numeric(pd.Series(self.target), errors="coerce")
        return numbers.to_numpy(float, na_value=np.nan)


def are_within_0_and_1(values: np.ndarray) -> bool:
    """Whether each value could be a probability. NaN is left for the engine to report."""
    return not (np.abs(values - 0.5) > 0.5 + _SLACK).any()


def are_class_probabilities(values: np.ndarray) -> bool:
    """Whether (rows, columns) values are the probabilities of two or more rival classes."""
    if values.shape[1] < 2 or not are_within_0_and_1(values):
        return False
    return np.allclose(values.sum(axis=1), 1, atol=1e-4)


def are_log_probabilities(values: np.ndarray) -> bool:
    """Whether (rows, columns) values are the logarithms of such probabilities."""
    return bool((values <= _SLACK).all()) and are_class_probabilities(np.exp(values))


def distinct_answers(answer: Any) -> list[Any]:
    """The distinct values of an answer, in order. Empty unless it has one value for each row."""
    values = np.asarray(answer)
    if values.ndim not in (1, 2) or values.size != len(values) or pd.isna(values).any():
        return []
    return sorted(set(values.ravel().tolist()), key=_text_last)


def _text_last(value: Any) -> tuple[bool, Any]:
    if isinstance(value, Real):
        return False, value
    return True, str(value)


def are_labels(distinct: list[Any]) -> bool:
    """Whether values are text, or are numbered as classes are: 0, 1, 2; 1, 2, 3; or -1 and 1."""
    if distinct and all(isinstance(value, str) for value in distinct):
        return True
    if not 2 <= len(distinct) <= MOST_NUMBERED_LABELS:
        return False
    runs = [list(range(first, first + len(distinct))) for first in (-1, 0, 1)]
    return distinct in (*runs, [-1, 1])


def is_one_hot(target: np.ndarray | None) -> bool:
    """Whether a target has a column for each class, with one 1 in every row and otherwise 0."""
    if target is None or target.ndim != 2 or target.shape[1] < 2 or pd.isna(target).any():
        return False
    return bool(((target == 0) | (target == 1)).all() and ((target == 1).sum(axis=1) == 1).all())


def are_logits_of(values: np.ndarray, trial: Trial) -> bool:
    """Whether the target shows that (n, columns) values are the logits of its classes."""
    if trial.target is None or trial.target.ndim > 1:
        return False
    class_count = max(2, values.shape[1])
    classes = distinct_answers(trial.target[~pd.isna(trial.target)])
    are_codes = len(classes) > 1 and set(classes) <= set(range(class_count))
    if not are_codes and not (are_labels(classes) and len(classes) == class_count):
        return False
    if values.shape[1] > 1:
        return True  # several outputs for one column of classes can be nothing else
    if all(isinstance(label, str) for label in classes):
        return not are_within_0_and_1(values)
    return are_codes and _are_logits_of_answers(values, trial.target)


def are_logits_of_questions(values: np.ndarray, trial: Trial) -> bool:
    """Whether the target has a column of 0 and 1 for each of several columns of logits."""
    if trial.target is None or values.shape[1] < 2 or trial.target.shape != values.shape:
        return False
    known = trial.target[~pd.isna(trial.target)]
    return distinct_answers(known) == [0, 1] and _are_logits_of_answers(values, trial.target)


def _are_logits_of_answers(values: np.ndarray, answers: np.ndarray) -> bool:
    """They may also be a regression on 0 and 1. Then they are nearer to those as they stand."""
    if are_within_0_and_1(values):
        return False
    is_known = ~pd.isna(answers.ravel())
    target = answers.ravel()[is_known].astype(float)
    given = values.ravel()[is_known]
    return _squared_error(expit(given), target) < _squared_error(given, target)


def are_logs_of(values: np.ndarray, trial: Trial) -> bool:
    """Whether (n, 1) values predict the target only once they are taken for its logarithm."""
    target = trial.numeric_target
    if target is None or values.shape[1] > 1:
        return False
    is_known = np.isfinite(target)
    if not is_known.any() or (target < 0).any():
        return False
    margin = values[:, 0]
    if trial.offset is not None:
        margin = margin + trial.offset
    exposure = np.ones(len(target))
    if trial.exposure is not None:
        exposure = trial.exposure

    def error(rate: np.ndarray | float) -> float:
        return _squared_error((rate * exposure)[is_known], target[is_known])

    constant_error = error(target[is_known].sum() / exposure[is_known].sum())
    with np.errstate(over="ignore"):
        return error(np.exp(margin)) < constant_error < error(margin)


def _squared_error(predicted: np.ndarray, target: np.ndarray) -> float:
    return float(np.mean((predicted - target) ** 2))
