"""Finds the condition on one feature, such as "age ≤ 40", that best separates curves' shapes."""

from dataclasses import dataclass, replace

import numpy as np

from icereport.maths.grids import roundest_between
from icereport.results.axis import Column, number_text

_MOST_LISTED_LEVELS = 3


@dataclass(frozen=True, eq=False)
class Condition:
    """`low < value <= high` for a number, or membership of `levels`. By default it always holds."""

    column: Column
    low: float = -np.inf
    high: float = np.inf
    levels: frozenset[float] | None = None
    or_missing: bool = True

    @property
    def holds(self) -> np.ndarray:
        """(n) booleans: the rows that meet it."""
        values = self.column.values
        if self.levels is None:
            inside = ((values > self.low) | (self.low == -np.inf)) & (values <= self.high)
        else:
            inside = np.isin(values, list(self.levels))
        return inside | (np.isnan(values) & self.or_missing)

    def __str__(self) -> str:
        values = self.column.values
        is_missing = np.isnan(values)
        all_values = np.unique(values[~is_missing])
        met_values = np.unique(values[self.holds & ~is_missing])
        if not len(met_values):
            return f"{self.column.name} is missing"
        if len(met_values) == len(all_values):
            return f"{self.column.name} is not missing"
        if self.levels is not None or len(met_values) == 1:
            text = self._level_text(met_values, np.setdiff1d(all_values, met_values))
        else:
            text = self._range_text()
        if self.or_missing and is_missing.any():
            return f"{text} (or missing)"
        return text

    def _level_text(self, met: np.ndarray, unmet: np.ndarray) -> str:
        """List the levels that meet the condition or, if that is shorter, those that do not."""
        if len(met) > _MOST_LISTED_LEVELS and len(unmet) < len(met):
            listed, sign, verb = unmet, "≠", "is not"
        else:
            listed, sign, verb = met, "=", "is"
        labels = [self.column.axis.label(level) for level in listed]
        if len(labels) == 1:
            return f"{self.column.name} {sign} {labels[0]}"
        if len(labels) > 2 * _MOST_LISTED_LEVELS:
            others = len(labels) - _MOST_LISTED_LEVELS
            labels = [*labels[:_MOST_LISTED_LEVELS], f"one of {others} others"]
        return f"{self.column.name} {verb} {', '.join(labels[:-1])} or {labels[-1]}"

    def _range_text(self) -> str:
        name = self.column.name
        if self.low == -np.inf:
            return f"{name} ≤ {self._bound_text(self.high)}"
        if self.high == np.inf:
            return f"{name} > {self._bound_text(self.low)}"
        return f"{self._bound_text(self.low)} < {name} ≤ {self._bound_text(self.high)}"

    def _bound_text(self, position: float) -> str:
        axis = self.column.axis
        if axis.private and axis.grid.dtype == np.float32:
            return number_text(position, 7)  # all the digits that the grid has
        if axis.kind in ("number", "integer"):
            return number_text(position, 15)  # rounding it would move rows across the bound
        return axis.label(position)


@dataclass(frozen=True, eq=False)
class Split:
    """A condition cut in two."""

    gain: float  # the fall in weighted squared error
    sides: tuple[Condition, Condition]


def best_split(
    within: Condition, rows: np.ndarray, values: np.ndarray, weights: np.ndarray, least_rows: int
) -> Split | None:
    """
    Cut `within` in two so as to best separate (n, k) `values`, as a regression tree would.

    Only `rows` (n booleans) count, and each side keeps `least_rows` of them.
    """
    distinct, codes = np.unique(_cuttable(within.column)[rows], return_inverse=True)  # NaN is last
    weights = weights[rows]
    centred = (values[rows] - weights @ values[rows] / weights.sum()) * weights[:, None]
    # A row for each distinct value: its count, its weight, then its k sums.
    totals = np.column_stack(
        [np.bincount(codes, part) for part in (np.ones(len(codes)), weights, *centred.T)]
    )

    best = None
    for order in _orders_to_try(within.column, distinct, totals):
        gain, cut = _best_cut(totals[order], np.isnan(distinct[order]), least_rows)
        if gain > 0 and (best is None or gain > best.gain):
            best = Split(gain, _sides(within, distinct[order[:cut]], distinct[order[cut:]]))
    return best


def _cuttable(column: Column) -> np.ndarray:
    """
    (n) the values between which a rule may cut.

    A private report may quote only its grid, so there each value counts as the next point up.
    """
    axis = column.axis
    if not axis.private or axis.nominal:
        return column.values
    points = axis.positions
    if axis.grid.dtype == np.float32:
        points = axis.grid.astype(float)  # a row that has 0.1 must meet "≤ 0.1"
    raised = np.append(points, np.inf)[np.searchsorted(points, column.values)]
    return np.where(np.isnan(column.values), np.nan, raised)


def _orders_to_try(column: Column, distinct: np.ndarray, totals: np.ndarray) -> list[np.ndarray]:
    """Orders of the distinct values in which a single cut is looked for."""
    if column.axis.nominal:
        # Levels are ordered along the first principal component of their means.
        weights = totals[:, 1:2]
        means = totals[:, 2:] / np.maximum(weights, 1e-300)
        _, _, directions = np.linalg.svd(means * np.sqrt(weights), full_matrices=False)
        return [np.argsort(means @ directions[0], kind="stable")]
    rising = np.arange(len(distinct))
    if np.isnan(distinct[-1]):
        return [rising, np.roll(rising, 1)]  # "missing" may go with either side
    return [rising]


def _best_cut(totals: np.ndarray, is_missing: np.ndarray, least_rows: int) -> tuple[float, int]:
    """The largest gain, and the number of values to the left of that cut."""
    left = np.cumsum(totals, axis=0)[:-1]
    right = totals.sum(axis=0) - left
    has_rows = np.minimum(left[:, 0], right[:, 0]) >= least_rows
    has_weight = np.minimum(left[:, 1], right[:, 1]) > 1e-12
    # A few rows that join the missing ones would give that group a name which misleads.
    with_value = np.where(is_missing, 0, totals[:, 0])
    on_left = np.cumsum(with_value)[:-1]
    each_side = np.stack([on_left, with_value.sum() - on_left])
    has_values = ((each_side == 0) | (each_side >= least_rows)).all(axis=0)
    allowed = has_rows & has_weight & has_values
    if not allowed.any():
        return 0.0, 0
    squared_sums = (left[allowed, 2:] ** 2).sum(axis=1)
    gains = np.zeros(len(left))
    gains[allowed] = squared_sums * (1 / left[allowed, 1] + 1 / right[allowed, 1])
    return float(gains.max()), int(gains.argmax()) + 1


def _sides(within: Condition, left: np.ndarray, right: np.ndarray) -> tuple[Condition, Condition]:
    """The conditions that hold for the values in `left` and in `right`."""
    first = replace(within, or_missing=bool(np.isnan(left).any()))
    second = replace(within, or_missing=bool(np.isnan(right).any()))
    left = left[~np.isnan(left)]
    right = right[~np.isnan(right)]
    if within.column.axis.nominal:
        first = replace(first, levels=frozenset(left))
        second = replace(second, levels=frozenset(right))
        if left.min(initial=np.inf) < right.min(initial=np.inf):
            return first, second
        return second, first  # the side with the axis's first level comes first
    if not len(left) or not len(right):
        only_missing = replace(within, levels=frozenset(), or_missing=True)
        return replace(within, or_missing=False), only_missing
    if within.column.axis.private:
        threshold = float(left.max())
    else:
        threshold = roundest_between(left.max(), right.min())
    if within.column.axis.kind in ("integer", "date"):
        threshold = float(np.floor(threshold))
    return replace(first, high=threshold), replace(second, low=threshold)
