"""
Lists the values of a feature that a model can tell apart.

A proof needs a list with nothing left out, and takes it in terms of the model's inputs. A witness
needs values that a row of the table can hold, and may do with fewer.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from icereport.data.levels import Levels
from icereport.data.table import Table
from icereport.models.trees import LARGEST, Unreadable
from icereport.review.proofs.opened import OpenedModel
from icereport.review.proofs.splits import Box, Splits

_MOST_NUMBERS = 2000  # of a column's own values, that are tried in a witness


@dataclass(frozen=True, eq=False)
class FeatureValues:
    """One feature: a column of the table, or a group of one-hot columns."""

    name: str
    columns: tuple[str, ...]
    table: Table
    model: OpenedModel
    splits: Splits | None  # None for a linear model

    @cached_property
    def inputs(self) -> np.ndarray:
        """The positions of the model's inputs that follow from it."""
        return self.model.inputs_of(frozenset(self.columns))

    @property
    def is_ordered(self) -> bool:
        """Whether it can rise and fall."""
        return len(self.columns) == 1 and is_ordered(self.table, self.columns[0])

    @property
    def is_number(self) -> bool:
        """Whether it is one column of numbers, which has more values than can be listed."""
        return len(self.columns) == 1 and self._column.dtype.is_numeric()

    @property
    def has_missing(self) -> bool:
        """Whether some row of the table lacks it."""
        return any(self.table.frame.get_column(name).has_nulls() for name in self.columns)

    @property
    def _column(self) -> pl.Series:
        return self.table.frame.get_column(self.columns[0])

    @property
    def _levels(self) -> Levels | None:
        return self.table.layout.levels.get(self.columns[0])

    # Values for a witness

    @cached_property
    def blank(self) -> pl.DataFrame:
        """One row in which it is missing."""
        return self.table.frame.select(self.columns).clear(1)

    @cached_property
    def present(self) -> pl.DataFrame:
        """Values that are not missing, rising if it is ordered: the table's own, and some more."""
        if len(self.columns) > 1:
            return self.table.frame.select(self.columns).drop_nulls().unique(maintain_order=True)
        if self._levels is not None:
            codes = np.arange(len(self._levels.values))
            return self._levels.column(self.columns[0], codes).to_frame()
        seen = self._column.drop_nulls().unique().sort()
        if seen.dtype.is_float():
            seen = seen.filter(seen.is_finite())
        seen = seen[spread_over(len(seen), _MOST_NUMBERS)]
        if self.splits is None or not self.is_number or seen.is_empty():
            return seen.to_frame()
        return self._one_for_each_cell(seen, self.splits).to_frame()

    def encode(self, values: pl.DataFrame) -> np.ndarray:
        """(its inputs, values), as they are in one row of the table."""
        rows = self.model.example[np.zeros(values.height, dtype=np.intp)].with_columns(values)
        return self.model.encode(rows)[self.inputs]

    def value_in(self, box: Box) -> pl.DataFrame | None:
        """A value that the box allows, the nearer the middle the better, or else missing."""
        allowed = np.flatnonzero(self.are_in(box, self._encoded))
        if len(allowed):
            return self.present[int(allowed[np.abs(allowed - self.present.height / 2).argmin()])]
        if self.encoded_blank is not None and self.are_in(box, self.encoded_blank)[0]:
            return self.blank
        return None

    def are_in(self, box: Box, encoded: np.ndarray) -> np.ndarray:
        """Whether the box allows each column of `encoded` (its inputs, values)."""
        allowed = np.ones(encoded.shape[1], dtype=bool)
        for position, values in zip(self.inputs.tolist(), encoded, strict=True):
            if self.splits is not None and position in box:
                allowed &= self.splits.allows(position, box[position], values)
        return allowed

    @cached_property
    def encoded_blank(self) -> np.ndarray | None:
        """(its inputs, 1) when it is missing. None if a step refuses that."""
        try:
            return self.encode(self.blank)
        except Unreadable:
            return None

    @cached_property
    def _encoded(self) -> np.ndarray:
        return self.encode(self.present)

    def _one_for_each_cell(self, seen: pl.Series, splits: Splits) -> pl.Series:
        """Thin out the table's own numbers to one a cell, and make some up for empty cells."""
        try:
            position = self._rising_input(splits)
        except Unreadable:
            return seen
        if position is None:
            return seen
        row = int(np.searchsorted(self.inputs, position))
        encoded = self.encode(seen.to_frame())[row]
        cells = self._cells_in_order(position, splits)
        made_up = _numbers_near(cells[np.abs(cells) < 1e30], seen, encoded)
        try:
            encoded = np.append(encoded, self.encode(made_up.to_frame())[row])
            seen = pl.concat([seen, made_up])
        except Unreadable:
            pass  # a step refuses numbers so far out
        # The first of each cell is kept, so the table's own come before those that are made up.
        _, first = np.unique(np.searchsorted(cells[~np.isnan(cells)], encoded), return_index=True)
        return seen[first].sort()

    # Values for a proof

    def every_value(self) -> np.ndarray:
        """
        (its inputs, values) that between them stand for every value but missing, in order.

        Raises `Unreadable` if such a list cannot be vouched for.
        """
        self.require_own_inputs()
        if self._has_every_level:
            return self._encoded
        if not self.is_number or self.splits is None or self.present.is_empty():
            raise Unreadable(f"the values that {self.name} can take are not all known")
        position = self._rising_input(self.splits)
        if position is None:
            return self._encoded[:, :1]
        cells = self._cells_in_order(position, self.splits)
        values = np.repeat(self._encoded[:, :1], len(cells), axis=1)
        values[np.searchsorted(self.inputs, position)] = cells
        return values

    @property
    def _has_every_level(self) -> bool:
        """Whether its levels are all that the model was fitted on, or all that its type allows."""
        levels = self._levels
        if levels is None or len(self.columns) > 1:
            return False
        if levels.known is not None:
            return all(level in levels.code_of for level in levels.known)
        return levels.declared and all(isinstance(value, str | bool) for value in levels.values)

    def require_own_inputs(self) -> None:
        """Raise `Unreadable` if one of its inputs depends on another feature too."""
        if any(self.model.origins[at].columns - set(self.columns) for at in self.inputs):
            raise Unreadable(f"one of its terms follows from {self.name} and other features")

    def _rising_input(self, splits: Splits) -> int | None:
        """The one input through which the trees see this number. None if they see no change."""
        read = np.unique(splits.column[splits.on(self.inputs)]).tolist()
        changing = [position for position in read if self.model.origins[position].trend != 0]
        if not changing:
            return None
        position, *more = changing
        if more or not self.model.origins[position].always_rises or splits.is_categorical(position):
            raise Unreadable(f"the steps that {self.name} takes are not known to keep its order")
        return int(position)

    def _cells_in_order(self, position: int, splits: Splits) -> np.ndarray:
        """A number in each cell, and NaN where the input passes one that is read as missing."""
        holes = self.model.numbers_read_as_missing(position)
        cells = np.unique([*splits.cells(position)[:-1], *holes, LARGEST])
        return np.insert(cells, np.searchsorted(cells, holes, side="right"), np.nan)


def is_ordered(table: Table, name: str) -> bool:
    """Whether a feature is a column that can rise and fall."""
    levels = table.layout.levels.get(name)
    is_ranked = levels is None or (levels.declared and not levels.unranked)
    return name in table.frame.columns and is_ranked


def spread_over(count: int, most: int) -> np.ndarray:
    """Up to `most` evenly spread positions among `count`, with the first and the last."""
    return np.linspace(0, count - 1, min(count, most)).round().astype(np.intp)


def _numbers_near(thresholds: np.ndarray, seen: pl.Series, encoded: np.ndarray) -> pl.Series:
    """Numbers that are likely to be encoded between the thresholds, beyond them and on them."""
    is_known = np.isfinite(encoded)
    inputs, first = np.unique(encoded[is_known], return_index=True)
    numbers = seen.cast(pl.Float64).to_numpy()[is_known][first]
    if not len(thresholds) or not len(inputs):
        return seen.clear()
    slope = 1.0
    if len(inputs) > 1:
        slope = np.ptp(numbers) / np.ptp(inputs)
    reach = 0.01 * max(np.ptp(thresholds), np.abs(thresholds).max()) or 1.0
    middles = (thresholds[1:] + thresholds[:-1]) / 2
    wanted = np.concatenate([middles, [thresholds[0] - reach, thresholds[-1] + reach], thresholds])
    beyond = wanted - wanted.clip(inputs[0], inputs[-1])
    guesses = np.interp(wanted, inputs, numbers) + slope * beyond
    if seen.dtype.is_integer():
        guesses = np.concatenate([np.floor(guesses), np.ceil(guesses)])
    return pl.Series(seen.name, guesses).cast(seen.dtype, strict=False).drop_nulls()
