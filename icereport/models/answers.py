"""Reads a model's answers as numbers, and tells probabilities from labels and amounts."""

from collections.abc import Callable
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit, softmax

from icereport.data.pandas_edge import in_row_order
from icereport.errors import ModelError
from icereport.results.output import Label

MOST_NUMBERED_LABELS = 10  # with more distinct whole numbers than this, they are amounts
_SLACK = 1e-6  # single precision can round a probability past 0 or 1


@dataclass(frozen=True, eq=False)
class ObservedRows:
    """Real rows in the model's own container, and what was observed of each of the n."""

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


# Reading an answer


def row_count(native: Any) -> int:
    """The number of rows in any container. A sparse matrix has no `len`."""
    if hasattr(native, "shape"):
        return int(native.shape[0])
    return len(native)


def as_matrix(answer: Any, native: Any) -> np.ndarray:
    """The answer for some rows as a (rows, columns) float64 array, or else a `ModelError`."""
    rows = row_count(native)
    try:
        # This is a copy, since a model may write its next answer into the same array.
        values = np.array(in_row_order(answer, native), dtype=np.float64)
    except (TypeError, ValueError):
        raise ModelError(
            "The model's predictions are not numbers; give a function that returns probabilities "
            "or scores."
        ) from None
    if values.ndim > 2 and values.size == len(values):
        values = values.ravel()
    if values.ndim in (1, 2) and 1 < len(values) < rows:
        raise ModelError(
            f"The model answered only {len(values):,} of {rows:,} rows; it must give one "
            "prediction a row, so leave out any step that drops outliers or rows with gaps."
        )
    if values.ndim not in (1, 2) or len(values) != rows:
        raise ModelError(
            f"The model answered {rows:,} rows with shape {values.shape}; it must give one "
            "prediction a row."
        )
    return values.reshape(rows, -1)


def probabilities_of(margin: Any) -> np.ndarray:
    """(rows, classes), from the log-odds of the second of two classes or from softmax scores."""
    values = np.asarray(margin, dtype=np.float64).reshape(len(margin), -1)
    if values.shape[1] == 1:
        return expit(np.hstack([-values, values]))
    return softmax(values, axis=1)


def log_of(response: Any) -> Any:
    """The logarithm, with no warning for a response that has none: the engine reports those."""
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.log(response)


def plain_labels(labels: Any) -> tuple[Label, ...]:
    """Labels as Python's own types, which JSON can hold."""
    plain = []
    for label in labels:
        if isinstance(label, np.generic):
            label = label.item()
        if not isinstance(label, str | int | float):
            label = str(label)
        plain.append(label)
    return tuple(plain)


# Telling what it is


def is_single_precision(values: np.ndarray) -> bool:
    """Whether these values are float32, or were before something widened them."""
    if values.dtype == np.float32:
        return True
    with np.errstate(over="ignore", invalid="ignore"):
        narrow = values.astype(np.float32)
    if not np.array_equal(narrow, values):
        return False
    # Round numbers fit in a float32 too, but they do not use its last bit.
    uses_last_bit = narrow.ravel().view(np.uint32) & 1
    return bool(np.mean(uses_last_bit) > 0.1)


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
