"""
The one way to learn about a model by trial: choose some rows, ask it, and compare its answers.

`ask` is for a question to which a failure is an answer too. `calling` is for any other call.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from icereport.data.layout import Layout
from icereport.data.levels import Levels
from icereport.data.table import Table
from icereport.errors import IceReportError, ModelError, one_line
from icereport.models.answers import ObservedRows
from icereport.models.base import Model
from icereport.process import silence_warnings

BATCH_CELLS = 4_000_000  # rows x columns in one call of predict: about 32 MB of floats
BATCH_ROWS = 100_000  # a kernel model's working memory grows with the rows alone
PROBE_ROWS = 64  # enough to see what a model predicts
_OBSERVED_ROWS = 2000  # enough to meet a model's rarer labels
_MOST_LEVELS = 1_000  # a column with more is an id or free text
_MOST_CODES = 100  # a numeric column with more is a quantity
_MOST_BATCH_ROWS = 200
_RANDOM_STREAM = 13
_NEVER_SEEN = "~never seen~"
_BASE_ROWS = 16
_ROUNDING_STEPS = 64
_LEAST_SHARE_OF_SPREAD = 1e-3
_MOST_VALUES = 50


# Choosing rows


def sampled_rows(table: Table, count: int | None, seed: int) -> pl.DataFrame:
    """Some of the table's rows, drawn at random. A `count` of None gives all."""
    return table.frame[table.sample(count, seed)]


def example_rows(frame: pl.DataFrame) -> np.ndarray:
    """Rising indices of rows that hold every level, a gap and both ends of each column.

    Each is the first row to hold its value, so levels first appear in the table's own order.
    """
    rows = [0]
    for column in frame:
        most = _MOST_LEVELS if column.dtype == pl.Enum else _MOST_CODES
        firsts = column.arg_unique()
        if len(firsts) <= most:
            rows.extend(firsts)
            continue
        rows.extend(column.is_null().arg_true().head(1))
        if column.dtype != pl.Enum:
            ends = [column.to_physical().arg_min(), column.to_physical().arg_max()]
            rows.extend(end for end in ends if end is not None)
    return np.unique(rows)


def observed_rows(table: Table, seed: int) -> ObservedRows:
    """Many rows drawn at random, with their target, exposure and offset."""
    rows = table.sample(_OBSERVED_ROWS, seed)

    def of_rows(values: np.ndarray | None) -> np.ndarray | None:
        if values is None:
            return None
        return values[rows]

    return ObservedRows(
        rows=partial(table.layout.build, table.frame[rows]),
        target=of_rows(table.target),
        exposure=of_rows(table.exposure),
        offset=of_rows(table.offset),
    )


def other_batches(rows: pl.DataFrame, seed: int) -> list[np.ndarray]:
    """Indices of rows, for batches that are unlike the one in which all were first predicted."""
    shuffled = np.random.default_rng([seed, _RANDOM_STREAM]).permutation(rows.height)
    some = shuffled[: min(_MOST_BATCH_ROWS, max(2, rows.height // 2))]

    # Some rows can share their maximum, their median or their levels with all, but one row cannot.
    # It has the most gaps, in case those are filled from the batch. It is given twice, since a
    # network often drops the axis of a batch of one.
    gaps = sum(column.is_null().to_numpy().astype(int) for column in rows[shuffled[:10_000]])
    one = shuffled[np.argmax(gaps)]
    return [some, np.array([one, one])]


# Asking


def batch_rows(rows: pl.DataFrame) -> int:
    """How many rows of this width go into one call of predict."""
    return max(1, min(BATCH_ROWS, BATCH_CELLS // rows.width))


def ask(model: Model, layout: Layout, rows: pl.DataFrame) -> np.ndarray | None:
    """(rows, raw columns) predictions, or None if the model fails on these rows."""
    answers = []
    for batch in rows.iter_slices(batch_rows(rows)):
        answers.append(ask_about(model, partial(layout.build, batch)))
    given = [answer for answer in answers if answer is not None]
    if not given or len(given) < len(answers):
        return None
    return np.concatenate(given)


def ask_about(model: Model, native: Callable[[], Any]) -> np.ndarray | None:
    """`ask`, with a function that builds the rows as the model takes them."""
    try:
        with silence_warnings:
            return model.raw(native())
    except Exception:
        return None


@contextmanager
def calling(model: Model) -> Iterator[None]:
    """Silence the model's warnings, and turn its errors into ours."""
    try:
        with silence_warnings:
            yield
    except IceReportError:
        raise
    except Exception as error:
        raise prediction_failure(error, model.version_notes) from error


def prediction_failure(error: Exception, hints: Sequence[str]) -> ModelError:
    """The error to raise for one that the model raised. `hints` are sentences on likely causes."""
    message = (
        f"The model could not predict ({one_line(error)}); check that it is fitted and that the "
        "table has the columns and types it was fitted on. If the table was filled, mapped or "
        "encoded before the fit, give that step as `prepare`."
    )
    return ModelError(" ".join([message, *hints]))


# Comparing answers


class Tolerance(NamedTuple):
    """How far apart two numbers may be and still agree: the sum of these three."""

    absolute: float | np.ndarray = 0.0  # or one for each column
    of_value: float = 0.0
    of_largest: float = 0.0  # a share of the largest finite number in the first answer


_ROUNDING = Tolerance(of_largest=1e-5)  # single precision varies with the batch by less


def rounding_of(model: Model, predictions: np.ndarray) -> Tolerance:
    """
    The most that rounding can move (rows, columns) predictions of the same rows.

    Libraries add numbers up in an order that depends on the batch and on their threads. So a change
    counts only if it is above both the model's precision and a small share of the predictions'
    spread. That is the quartile range of the distinct ones, which outliers do not widen.
    """
    spreads = []
    for column in np.nan_to_num(predictions).T:
        low, high = np.quantile(np.unique(column), [0.25, 0.75])
        spreads.append(high - low)
    return Tolerance(_LEAST_SHARE_OF_SPREAD * np.array(spreads), _ROUNDING_STEPS * model.epsilon)


def agree(
    first: np.ndarray | None, second: np.ndarray | None, within: Tolerance = _ROUNDING
) -> bool:
    """Whether two answers hold the same numbers but for rounding, or both failed."""
    if first is None or second is None:
        return first is second
    if first.shape != second.shape:
        return False
    largest = np.abs(first[np.isfinite(first)].astype(float)).max(initial=0)
    slack = within.absolute + within.of_largest * largest
    return np.allclose(first, second, rtol=within.of_value, atol=slack, equal_nan=True)


def is_finite(predictions: np.ndarray | None) -> bool:
    """Whether the model gave a number for every row."""
    return predictions is not None and bool(np.isfinite(predictions).all())


# Asking about the values of one column


@dataclass(frozen=True, eq=False)
class ValueProbe:
    """
    Writes each of a column's commonest values into a few real rows, and predicts.

    A value is *unseen* if the model treats it just as it treats a level that nobody has ever seen.
    """

    model: Model
    table: Table
    name: str
    values_of: pl.Series  # (rows) its distinct values choose the rows that the values come from

    @cached_property
    def value_rows(self) -> np.ndarray:
        """(values) the first row that holds each of the commonest values."""
        numbered = self.values_of.to_frame("value").with_row_index("row")
        counted = numbered.group_by("value").agg(pl.col("row").min(), count=pl.len())
        commonest = counted.sort(["count", "row"], descending=[True, False]).head(_MOST_VALUES)
        return commonest["row"].to_numpy()

    @cached_property
    def for_unseen(self) -> np.ndarray | None:
        """(base rows, raw columns) predictions for a level that is new. None if it is refused."""
        levels = Levels((_NEVER_SEEN,))
        column = levels.column(self.name, np.zeros(self.table.frame.height, dtype=int))
        # The column's own dtype may not hold text.
        table = replace(self.table, layout=self.table.layout.without([self.name]))
        table = table.with_layout(labels=self.table.layout.labels)
        predictions = self._predictions(table.with_column(column, levels), np.array([0]))
        if predictions is None:
            return None
        return predictions[0]

    def for_numbers(self, numbers: pl.Series) -> np.ndarray | None:
        """(numbers, base rows, raw columns) predictions with each number in the column."""
        return self._with_values(self.table, numbers.alias(self.name))

    def predictions(self, table: Table) -> np.ndarray | None:
        """(values, base rows, raw columns), with the values as `table` holds them."""
        return self._predictions(table, self.value_rows)

    def are_unseen(self, predictions: np.ndarray) -> np.ndarray:
        """(values) whether each is treated as a new level is."""
        return np.array([agree(self.for_unseen, for_value) for for_value in predictions])

    def _predictions(self, table: Table, value_rows: np.ndarray) -> np.ndarray | None:
        return self._with_values(table, table.frame.get_column(self.name).gather(value_rows))

    def _with_values(self, table: Table, values: pl.Series) -> np.ndarray | None:
        base_rows = np.linspace(0, table.frame.height - 1, _BASE_ROWS).astype(int)
        repeated = values.gather(np.repeat(np.arange(len(values)), _BASE_ROWS))
        rows = table.frame[np.tile(base_rows, len(values))].with_columns(repeated)
        layout = table.layout
        if layout.preparation is not None:
            # Values in another spelling may make other dummies, or none.
            preparation = replace(
                layout.preparation,
                example_rows=table.frame[self._example_rows],
                absent_dummies=frozenset(layout.preparation.labels or ()),
            )
            layout = replace(layout, preparation=preparation)
        predictions = ask(self.model, layout, rows)
        if predictions is None:
            return None
        return predictions.reshape(len(values), _BASE_ROWS, -1)

    @cached_property
    def _example_rows(self) -> np.ndarray:
        return example_rows(self.table.frame)
