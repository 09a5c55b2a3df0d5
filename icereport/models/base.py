"""The interface through which icereport sees any model, and helpers for writing an adapter."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Literal, get_args

import numpy as np
import pandas as pd
from scipy.special import expit, softmax

from icereport.data.conform import conformed, distinct_values
from icereport.data.layout import Container
from icereport.data.levels import ColumnValues, Requirement
from icereport.data.table import Table
from icereport.errors import ModelError, SettingsError, listing, suggestion
from icereport.models.answers import Trial, are_labels, distinct_answers
from icereport.results.output import Label

# What `Model.raw` returns:
#   value        the response, a column an output
#   log          the log of the response
#   margin       log-odds of the second class (one column), or softmax scores (a column a class)
#   probability  a column a class
#   score        a decision function that has no probability: one column for two classes
#   label        1 for the predicted class and 0 for the others
#   found_label  the same, from a model that does not list its classes
#   bare_score   a number that predicts no target, such as an anomaly score
#   log_risk     the log of a survival model's risk
#   risk_score   a survival model's score that only ranks rows by risk
#   survival     the probability of surviving past each of `times`
ClassLink = Literal["margin", "probability", "score", "label", "found_label"]
Link = Literal["value", "log", "bare_score", "log_risk", "risk_score", "survival"] | ClassLink
SINGLE_PRECISION = float(np.finfo(np.float32).eps)
_LONGEST_PARAMETER = 200
_METHOD_WORDS = re.compile("predict|decision|score_|transform|forward")
ONLY_LABELS = (
    "The model gives only labels, so a curve is flat until the label changes; explain "
    "probabilities or a score instead, if it can give them."
)


@dataclass(eq=False)
class Model:
    """
    The base of the adapters, and itself the adapter for a plain function.

    An adapter is picklable, and never changes the user's estimator. An argument named `native`
    holds rows in the container and dtypes that the estimator takes.
    """

    estimator: Any

    # What `raw` returns. `detect_output` sets these.
    link: Link = "value"
    labels: tuple[Label, ...] = ()  # classes, or the names of the outputs
    multi_label: bool = False  # each column is a yes-or-no question, not one of rival classes
    # For a classifier of several targets: the target and class that each column asks about.
    questions: list[tuple[int, Label | None]] = field(default_factory=list)
    log_shift: float = 0.0  # it was fitted to log(response + this), and its link is "value"
    default_scale: str = "auto"  # the `scale` setting that its link implies, if that is "value"
    may_give_labels: bool = False  # its first few answers could be labels, or amounts
    epsilon: float = float(np.finfo(np.float64).eps)  # relative precision of its arithmetic

    # What it was fitted to, as far as it says.
    # "squared", "squared_log", "absolute", "poisson", "gamma", "tweedie" or "quantile"
    loss: str | None = None
    tweedie_power: float = 1.5
    quantiles: tuple[float, ...] = ()  # one for each column of `raw`
    target_transform: str | None = None  # it predicts this, as its formula spells it: "np.log(y)"
    target_function: Callable[[np.ndarray], np.ndarray] | None = None  # that transform of a target
    fitted_with: frozenset[str] = frozenset()  # of "exposure" and "offset"; `raw` leaves them out
    drops_intercept: bool = False  # an offset takes its place, so `raw` leaves that out too

    # What the user asked to have explained. `adapt` sets these.
    method: str | None = None  # the `predict` setting
    times: tuple[float, ...] = ()
    wanted_scale: str = "auto"  # the `scale` setting

    # The columns that it takes.
    columns: list[str] | None = None  # the names that it was fitted on, in order, if it says
    column_count: int | None = None
    replaces_spaces: bool = False  # its library turned the spaces in those names into underscores
    recodes_categories: bool = False  # it reads a pandas category by its levels, not its codes
    ignored_columns: frozenset[str] = frozenset()  # it must be given these but never reads them
    ignored_positions: frozenset[int] = frozenset()  # the same, until a table gives them names

    # How it may be run.
    thread_safe: bool = False
    uses_all_cores: bool = False

    # What the report says of it.
    notes: list[str] = field(default_factory=list)
    version_notes: list[str] = field(default_factory=list)  # the notes that may explain a failure
    file_hash: str | None = None  # SHA-256 of the file that it was loaded from

    @property
    def is_classifier(self) -> bool:
        """Whether its outputs are classes."""
        return self.link in get_args(ClassLink)

    @property
    def name(self) -> str:
        """What the report calls it."""
        return str(getattr(self.estimator, "__name__", type(self.estimator).__name__)).strip("<>")

    def parameters(self) -> dict[str, str]:
        """Its hyperparameters, as text for the report."""
        return {}

    def add_note(self, note: str) -> None:
        """Add a note for the report, unless it is there already."""
        if note not in self.notes:
            self.notes.append(note)

    def explain(self, method: str | None, times: tuple[float, ...]) -> None:
        """Take the `predict` and `times` settings. Raises if the model has no such thing."""
        if times:
            raise SettingsError(
                f"`times` is for survival models, and {self.name} is not known to be one; "
                "leave it out."
            )
        if method is not None and not has_method(self.estimator, method):
            methods = [name for name in dir(self.estimator) if _METHOD_WORDS.match(name)]
            known = [name for name in methods if has_method(self.estimator, name)]
            raise SettingsError(
                f"`predict` names {method!r}, which is no method of {self.name}; "
                f"{suggestion(method, known)}"
            )
        self.method = method

    def containers(self, given: Container) -> list[Container]:
        """The containers to offer it, best first. `given` is that of the user's table."""
        return [given]

    def requirements(self, column_values: ColumnValues) -> dict[int, Requirement]:
        """What it needs its columns to hold, by position, as far as it says."""
        return {}

    def conform(self, table: Table, names_levels: bool = True) -> Table:
        """Give the table, already cut to the model's columns, the model's own levels and dtypes."""
        requirements = self.requirements(partial(distinct_values, table))
        return conformed(table, requirements, names_levels)

    def detect_output(self, native: Any) -> None:
        """Look at predictions on a few real rows, to find what `raw` returns."""
        answer = self.call(native)
        values = as_matrix(answer, row_count(native))
        count = values.shape[1]
        if not self.labels:
            if count == 1:
                self.labels = ("prediction",)
            else:
                self.labels = plain_labels(getattr(answer, "columns", range(count)))
        if _is_single_precision(np.asarray(answer)):
            self.epsilon = max(self.epsilon, SINGLE_PRECISION)
        self.may_give_labels = self.link == "value" and np.array_equal(values, values.round())

    def needs_trial(self, has_target: bool, has_offset: bool) -> bool:
        """Whether `confirm_output` has anything to settle. An exposure counts as an offset."""
        return self.may_give_labels

    def confirm_output(self, trial: Trial) -> None:
        """Settle what a few rows could not, from many rows and their target."""
        distinct = distinct_answers(self.call(trial.rows()))
        if are_labels(distinct):
            self.note_possible_labels(distinct)

    def note_possible_labels(self, distinct: list[Any]) -> None:
        """For a few whole numbers. They may be amounts, so they are explained as numbers."""
        self.add_note(
            f"The model gives only the values {listing(distinct)}. If those are labels, explain "
            "a function that gives probabilities or a score instead."
        )

    def call(self, native: Any) -> Any:
        """The predictions that `raw` returns, in whatever form the estimator gives them."""
        if self.method is not None:
            answer = getattr(self.estimator, self.method)(native)
        else:
            answer = self.estimator(native)
        if has_method(answer, "detach"):  # NumPy cannot read a tensor that tracks gradients
            return answer.detach().cpu().numpy()
        return answer

    def raw(self, native: Any) -> np.ndarray:
        """(rows, columns) float64 predictions, of the sort that `link` names."""
        return as_matrix(self.call(native), row_count(native))

    def on_fitted_scale(self, response: np.ndarray) -> np.ndarray | None:
        """(rows, outputs) responses through its own link or target transform, if it has one."""
        return None


def has_method(estimator: Any, name: str) -> bool:
    """Like `hasattr`, but a property may raise anything to say that there is no such method."""
    try:
        return callable(getattr(estimator, name))
    except Exception:
        return False


def only_predict(method: str | None, model_name: str) -> None:
    """Refuse the `predict` setting for a model that has just one way to predict."""
    if method not in (None, "predict"):
        raise SettingsError(f"The {model_name} has no method to choose; leave `predict` out.")


def row_count(native: Any) -> int:
    """The number of rows in any container. A sparse matrix has no `len`."""
    if hasattr(native, "shape"):
        return int(native.shape[0])
    return len(native)


def _is_single_precision(values: np.ndarray) -> bool:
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


def as_matrix(answer: Any, rows: int) -> np.ndarray:
    """A model's answer as a (rows, columns) float64 array. Raises `ModelError` if it is not one."""
    try:
        # This is a copy, since a model may write its next answer into the same array.
        values = np.array(in_row_order(answer), dtype=np.float64)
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


def in_row_order(answer: Any) -> Any:
    """
    Undo a sort or a grouping inside the model, which shows in the index of a pandas answer.

    The rows that a model is given are numbered from zero. A grouping keeps those numbers as the
    last level of its index. Any other index says nothing about the order.
    """
    if not isinstance(answer, pd.Series | pd.DataFrame):
        return answer
    numbers = answer.index.get_level_values(-1)
    if numbers.name is not None or numbers.dtype.kind != "i" or numbers.is_monotonic_increasing:
        return answer
    order = np.argsort(numbers.to_numpy())
    if not np.array_equal(numbers[order], np.arange(len(numbers))):
        return answer
    return answer.iloc[order]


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


def parameter_text(value: Any) -> str:
    """A short description of a parameter's value, which is the same from run to run."""
    if hasattr(value, "get_params") and not isinstance(value, type):
        return type(value).__name__  # its repr could name the columns that a pipeline drops
    if isinstance(value, list | tuple) and any(isinstance(item, tuple) for item in value):
        # A list of (name, estimator) pairs is shown as its estimators.
        items = [item[-1] if isinstance(item, tuple) and item else item for item in value]
        return ", ".join(map(parameter_text, items))[:_LONGEST_PARAMETER]
    text = " ".join(repr(value).split())
    text = re.sub(r" at 0x[0-9a-fA-F]+", "", text)  # a memory address
    if len(text) > _LONGEST_PARAMETER:
        return text[: _LONGEST_PARAMETER - 1] + "…"
    return text
