"""Asks a model which values of a column it knows, when it does not list them.

A value is *unseen* if the model treats it just as it treats a level that nobody has ever seen.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl

from icereport.data.conform import FILL_ADVICE
from icereport.data.levels import Levels
from icereport.data.table import Table
from icereport.models.base import Model
from icereport.models.probes import agree, example_rows, tried

_NEVER_SEEN = "~never seen~"
_BASE_ROWS = 16
_MOST_VALUES = 50


@dataclass(frozen=True, eq=False)
class ValueTrial:
    """Writes each of a column's commonest values into a few real rows, and predicts."""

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

    def predictions(self, table: Table) -> np.ndarray | None:
        """(values, base rows, raw columns), with the values as `table` holds them."""
        return self._predictions(table, self.value_rows)

    def are_unseen(self, predictions: np.ndarray) -> np.ndarray:
        """(values) whether each is treated as a new level is."""
        return np.array([agree(self.for_unseen, for_value) for for_value in predictions])

    def _predictions(self, table: Table, value_rows: np.ndarray) -> np.ndarray | None:
        base_rows = np.linspace(0, table.frame.height - 1, _BASE_ROWS).astype(int)
        values = table.frame.get_column(self.name).gather(np.repeat(value_rows, _BASE_ROWS))
        rows = table.frame[np.tile(base_rows, len(value_rows))].with_columns(values)
        layout = table.layout
        if layout.preparation is not None:
            # Values in another spelling may make other dummies, or none.
            preparation = replace(
                layout.preparation,
                example_rows=table.frame[self._example_rows],
                absent_dummies=frozenset(layout.preparation.labels or ()),
            )
            layout = replace(layout, preparation=preparation)
        predictions = tried(self.model, layout, rows)
        if predictions is None:
            return None
        return predictions.reshape(len(value_rows), _BASE_ROWS, -1)

    @cached_property
    def _example_rows(self) -> np.ndarray:
        return example_rows(self.table.frame)


def gap_notes(model: Model, table: Table) -> list[str]:
    """A note for each column of text whose levels the model knows, but not its gaps."""
    if table.layout.preparation is not None:
        return []  # dummies that are all zero are the usual way to prepare a gap
    notes = []
    for column in table.frame:
        levels = table.layout.levels.get(column.name)
        if levels is None or levels.known is not None or not column.has_nulls():
            continue
        if not all(isinstance(value, str) for value in levels.values):
            continue
        if _knows_levels_but_not_gaps(ValueTrial(model, table, column.name, column)):
            notes.append(
                f"The model treats the gaps in {column.name!r}, in {column.null_count():,} of "
                f"{len(column):,} rows, as a level that it was not fitted on. {FILL_ADVICE}"
            )
    return notes


def _knows_levels_but_not_gaps(trial: ValueTrial) -> bool:
    if trial.for_unseen is None:
        return False
    predictions = trial.predictions(trial.table)
    if predictions is None:
        return False
    is_gap = trial.values_of.gather(trial.value_rows).is_null().to_numpy()
    is_unseen = trial.are_unseen(predictions)
    # A model that heeds few of the levels may as well know the gaps and not heed them.
    return bool(is_unseen[is_gap].any() and is_unseen[~is_gap].sum() < (~is_gap).sum() / 2)
