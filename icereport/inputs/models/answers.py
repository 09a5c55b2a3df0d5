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


def are_logits_of(values: np.ndarray, trial: Trial) -> bool:
    """Whether the target shows that (n, columns) values are the logits of its classes."""
    target = trial.numeric_target
    if target is None:
        return False
    is_known = ~np.isnan(target)
    target = target[is_known]
    classes = np.unique(target)
    if len(classes) < 2 or not np.isin(classes, range(max(2, values.shape[1]))).all():
        return False
    if values.shape[1] > 1:
        return True  # several outputs for one column of class codes can be nothing else
    # One output may also be a regression on 0 and 1. Then it is nearer to them as it stands.
    single = values[is_known, 0]
    if are_within_0_and_1(single):
        return False
    return bool(np.mean((expit(single) - target) ** 2) < np.mean((single - target) ** 2))
