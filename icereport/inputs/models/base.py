"""What icereport needs to know about any model."""

import re
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Literal

import numpy as np

from icereport.errors import ModelError
from icereport.inputs.conform import conformed, distinct_values
from icereport.inputs.layout import Container
from icereport.inputs.requirements import ColumnValues, Requirement
from icereport.inputs.table import Table
from icereport.results.output import Label

# What `Model.raw` returns:
#   value        the response, a column an output
#   log          the log of the response
#   margin       log-odds of the second class (one column), or softmax scores (a column a class)
#   probability  a column a class
#   score        a decision function that has no probability: one column for two classes
#   label        1 for the predicted class and 0 for the others
Link = Literal["value", "log", "margin", "probability", "score", "label"]
SINGLE_PRECISION = float(np.finfo(np.float32).eps)


@dataclass(eq=False)
class Model:
    """
    Base of the adapters, and itself the adapter for a plain function.
    An adapter is picklable, and never changes the user's estimator.
    """

    estimator: Any
    link: Link = "value"
    labels: tuple[Label, ...] = ()  # classes, or the names of the outputs
    columns: list[str] | None = None  # names it was fitted on, in order, if it says
    column_count: int | None = None
    replaces_spaces: bool = False  # its library turned the spaces in those names into underscores
    recodes_categories: bool = (
        False  # it reads a pandas category by its levels, whatever their codes
    )
    ignored_columns: frozenset[str] = frozenset()  # it wants these handed over but never reads them
    ignored_positions: frozenset[int] = frozenset()  # the same, until a table gives them names
    epsilon: float = float(np.finfo(np.float64).eps)  # relative precision of its arithmetic
    thread_safe: bool = False
    uses_all_cores: bool = False
    notes: list[str] = field(default_factory=list)
    version_notes: list[str] = field(
        default_factory=list
    )  # those of the notes that may explain a failure
    file_hash: str | None = None  # SHA-256 of the file it was loaded from
    multi_label: bool = (
        False  # its columns of probabilities are separate questions, not rival classes
    )
    questions: list[tuple[int, Label | None]] = field(
        default_factory=list
    )  # then: each one's target and class
    log_shift: float = 0.0  # it was fitted to log(response + this), and its link is "value"

    @property
    def is_classifier(self) -> bool:
        return self.link not in ("value", "log")

    @property
    def name(self) -> str:
        return str(getattr(self.estimator, "__name__", type(self.estimator).__name__)).strip("<>")

    def parameters(self) -> dict[str, str]:
        return {}

    def add_note(self, note: str) -> None:
        if note not in self.notes:
            self.notes.append(note)

    def containers(self, given: Container) -> list[Container]:
        """Containers to offer it, best first."""
        return [given]

    def requirements(self, column_values: ColumnValues) -> dict[int, Requirement]:
        """What it needs its columns to hold, by position, as far as it says."""
        return {}

    def conform(self, table: Table, names_levels: bool = True) -> Table:
        """Give the table, already cut to the model's columns, the model's own levels and dtypes."""
        return conformed(table, self.requirements(partial(distinct_values, table)), names_levels)

    def detect_output(self, native: Any) -> None:
        """Look at predictions on a few real rows, to set `link`, `labels` and `epsilon`."""
        answer = self.call(native)
        count = as_matrix(answer, len(native)).shape[1]
        names = getattr(answer, "columns", range(count))
        self.labels = self.labels or (("prediction",) if count == 1 else plain_labels(names))
        self.note_precision(answer)

    def call(self, native: Any) -> Any:
        return self.estimator(native)

    def raw(self, native: Any) -> np.ndarray:
        """(n, columns) float64 predictions, of the sort that `link` names."""
        return as_matrix(self.call(native), len(native))

    def note_precision(self, answer: Any) -> None:
        """Single precision shows in the dtype or, once widened, in values that end where a float32 does."""
        values = np.asarray(answer)
        with np.errstate(over="ignore", invalid="ignore"):
            narrow = values.astype(np.float32)
        was_widened = (
            np.array_equal(narrow, values) and np.mean(narrow.ravel().view(np.uint32) & 1) > 0.1
        )
        if values.dtype == np.float32 or was_widened:
            self.epsilon = max(self.epsilon, SINGLE_PRECISION)


def as_matrix(answer: Any, rows: int) -> np.ndarray:
    try:
        values = np.asarray(answer, dtype=np.float64)
    except (TypeError, ValueError):
        raise ModelError(
            "The model's predictions are not numbers; give a function that returns probabilities or scores."
        ) from None
    if values.ndim not in (1, 2) or len(values) != rows:
        raise ModelError(
            f"The model answered {rows:,} rows with shape {values.shape}; it must give one prediction a row."
        )
    return values.reshape(rows, -1)


def plain_labels(labels: Any) -> tuple[Label, ...]:
    """Labels as Python's own types, which JSON can hold."""
    items = [label.item() if isinstance(label, np.generic) else label for label in labels]
    return tuple(item if isinstance(item, str | int | float) else str(item) for item in items)


def parameter_text(value: Any, most: int = 200) -> str:
    """A parameter's repr without memory addresses, which would differ from run to run."""
    if hasattr(value, "get_params") and not isinstance(value, type):
        return type(value).__name__  # its own repr could name the columns that a pipeline drops
    if isinstance(value, list | tuple) and any(isinstance(item, tuple) for item in value):
        return ", ".join(
            parameter_text(item[-1] if isinstance(item, tuple) and item else item) for item in value
        )[:most]
    text = re.sub(r" at 0x[0-9a-fA-F]+", "", " ".join(repr(value).split()))
    return text if len(text) <= most else text[: most - 1] + "…"
