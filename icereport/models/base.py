"""The interface through which icereport sees any model, and helpers for writing an adapter."""

import re
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, ClassVar

import numpy as np

from icereport.data.conform import conformed, distinct_values
from icereport.data.layout import Container
from icereport.data.levels import ColumnValues, Requirement
from icereport.data.matching import Inputs
from icereport.data.table import Table
from icereport.errors import SettingsError, listing, suggestion
from icereport.models.answers import (
    ObservedRows,
    are_labels,
    as_matrix,
    distinct_answers,
    is_single_precision,
    plain_labels,
)
from icereport.models.declared import Constraints, FileFormat, Link, Objective, RawOutput
from icereport.models.linear import Coefficients
from icereport.results.learner import LearnerKind
from icereport.results.output import Label

SINGLE_PRECISION = float(np.finfo(np.float32).eps)
_LONGEST_PARAMETER = 200
_METHOD_WORDS = re.compile("predict|decision|score_|transform|forward")
ONLY_LABELS = (
    "The model gives only labels, so a curve is flat until the label changes; explain "
    "probabilities or a score instead, if it can give them."
)


class Model:
    """
    The base of the adapters, and itself the adapter for a plain function.

    An adapter is picklable, and never changes the user's estimator. An argument named `native`
    holds rows in the container and dtypes that the estimator takes.
    """

    file_format: ClassVar[FileFormat | None] = None
    epsilon = float(np.finfo(np.float64).eps)  # the relative precision of its arithmetic
    suits_threads = False  # threads can predict with it at once, and one call leaves cores idle
    drops_intercept = False  # an offset takes its place, so `raw` leaves that out too

    def __init__(self, estimator: Any) -> None:
        self.estimator = estimator
        self.inputs = Inputs()
        self.output = RawOutput()  # `detect_output` sets this
        self.objective = Objective()
        self._may_give_labels = False  # its first few answers could be labels, or amounts

        # What the user asked to have explained.
        self.method: str | None = None  # the `predict` setting
        self.wanted_scale = "auto"  # the `scale` setting

        # What the report says of it.
        self.notes: list[str] = []
        self.version_notes: list[str] = []  # the notes that may explain a failure
        self.file_hash: str | None = None  # SHA-256 of the file that it was loaded from

    @classmethod
    def of(cls, model: Any, adapt: Callable[[Any], "Model"]) -> "Model | None":
        """
        The adapter for an object of this library, or None to use scikit-learn's conventions.

        `adapt` is for an object that only holds a model of another library.
        """
        return cls(model)

    @property
    def link(self) -> Link:
        """What `raw` returns."""
        return self.output.link

    @property
    def labels(self) -> tuple[Label, ...]:
        """Its classes, or the names of its outputs."""
        return self.output.labels

    @property
    def name(self) -> str:
        """What the report calls it."""
        return str(getattr(self.estimator, "__name__", type(self.estimator).__name__)).strip("<>")

    def parameters(self) -> dict[str, str]:
        """Its hyperparameters, as text for the report."""
        return {}

    def coefficients(self) -> Coefficients | None:
        """Its coefficients, if it is a linear model that can be read. May raise `Unreadable`."""
        return None

    def learner_kind(self) -> LearnerKind | None:
        """How its next fit can be told to add or to forbid an interaction, if it can."""
        return None

    def constraints(self) -> Constraints:
        """The monotone and interaction constraints in its parameters."""
        return Constraints()

    def add_note(self, note: str) -> None:
        """Add a note for the report, unless it is there already."""
        if note not in self.notes:
            self.notes.append(note)

    def choose_method(self, method: str | None, times: tuple[float, ...]) -> None:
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
        self.inputs.stated_positions = frozenset(requirements)
        return conformed(table, requirements, names_levels)

    def detect_output(self, native: Any) -> None:
        """Look at predictions on a few real rows, to find what `raw` returns."""
        answer = self.call(native)
        values = as_matrix(answer, native)
        if not self.labels:
            labels: tuple[Label, ...] = ("prediction",)
            if values.shape[1] > 1:
                labels = plain_labels(getattr(answer, "columns", range(values.shape[1])))
            self.output = replace(self.output, labels=labels)
        if is_single_precision(np.asarray(answer)):
            self.epsilon = max(self.epsilon, SINGLE_PRECISION)
        self._may_give_labels = self.link == "value" and np.array_equal(values, values.round())

    def needs_more_rows(self, has_target: bool, has_offset: bool) -> bool:
        """Whether `confirm_output` has anything to settle. An exposure counts as an offset."""
        return self._may_give_labels

    def confirm_output(self, observed: ObservedRows) -> None:
        """Settle what a few rows could not, from many rows and their target."""
        distinct = distinct_answers(self.call(observed.rows()))
        if are_labels(distinct):
            self._note_possible_labels(distinct)

    def _note_possible_labels(self, distinct: list[Any]) -> None:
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
        return as_matrix(self.call(native), native)

    def on_fitted_scale(self, response: np.ndarray) -> np.ndarray | None:
        """(rows, outputs) responses through its own link or target transform, if it has one."""
        return None


def comes_from(value: Any, package: str, *, subclasses: bool = True) -> bool:
    """
    Whether the value's class is defined in a top-level package. This imports nothing.

    A subclass that is defined elsewhere counts too, unless `subclasses` is false. Leave them out
    wherever you rely on how a class predicts, since a subclass may predict in any way.
    """
    classes = type(value).__mro__
    if not subclasses:
        classes = classes[:1]
    return any(kind.__module__.partition(".")[0] == package for kind in classes)


def own_class_name(value: Any, package: str) -> str:
    """The name of the value's class if the package itself defines it, and otherwise ""."""
    if comes_from(value, package, subclasses=False):
        return type(value).__name__
    return ""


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
