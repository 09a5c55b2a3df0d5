"""Plain conditions on one feature, and the search for the one that best separates some rows' shapes."""

from dataclasses import dataclass, replace

import numpy as np

from icereport.maths.grids import roundest_between
from icereport.results.axis import Column, number_text

_MOST_LISTED_LEVELS = 3


@dataclass(frozen=True, eq=False)
class Condition:
    """`low < value <= high` for a number, membership of `levels` for a nominal feature."""

    column: Column
    low: float = -np.inf
    high: float = np.inf
    levels: frozenset[float] | None = None
    or_missing: bool = True

    @property
    def holds(self) -> np.ndarray:
        values = self.column.values
        if self.levels is None:
            inside = ((values > self.low) | (self.low == -np.inf)) & (values <= self.high)
        else:
            inside = np.isin(values, list(self.levels))
        return inside | (np.isnan(values) & self.or_missing)

    def __str__(self) -> str:
        name, values = self.column.name, self.column.values
        present = np.unique(values[~np.isnan(values)])
        held = np.unique(values[self.holds & ~np.isnan(values)])
        takes_missing = self.or_missing and np.isnan(values).any()
        if not len(held):
            return f"{name} is missing"
        if len(held) == len(present):
            return f"{name} is not missing"
        text = (
            self._level_text(held, present)
            if self.levels is not None or len(held) == 1
            else self._range_text()
        )
        return f"{text} (or missing)" if takes_missing else text

    def _level_text(self, held: np.ndarray, present: np.ndarray) -> str:
        name, others = self.column.name, np.setdiff1d(present, held)
        negated = len(held) > _MOST_LISTED_LEVELS and len(others) < len(held)
        labels = [self.column.axis.label(level) for level in (others if negated else held)]
        if len(labels) == 1:
            return f"{name} {'≠' if negated else '='} {labels[0]}"
        if len(labels) > 2 * _MOST_LISTED_LEVELS:
            labels = [
                *labels[:_MOST_LISTED_LEVELS],
                f"one of {len(labels) - _MOST_LISTED_LEVELS} others",
            ]
        return f"{name} is {'not ' if negated else ''}{', '.join(labels[:-1])} or {labels[-1]}"

    def _range_text(self) -> str:
        name = self.column.name
        if self.low == -np.inf:
            return f"{name} ≤ {self._bound(self.high)}"
        if self.high == np.inf:
            return f"{name} > {self._bound(self.low)}"
        return f"{self._bound(self.low)} < {name} ≤ {self._bound(self.high)}"

    def _bound(self, position: float) -> str:
        axis = self.column.axis
        return (
            number_text(position, 15)
            if axis.kind in ("number", "integer")
            else axis.label(position)
        )


@dataclass(frozen=True, eq=False)
class Split:
    gain: float  # the fall in weighted squared error
    sides: tuple[Condition, Condition]


def best_split(
    within: Condition, rows: np.ndarray, values: np.ndarray, weights: np.ndarray, least: int
) -> Split | None:
    """Cut `within` in two on the chosen `rows` (booleans), keeping `least` rows a side. `values` is (n, k)."""
    distinct, codes = np.unique(within.column.values[rows], return_inverse=True)  # NaN sorts last
    weights = weights[rows]
    centred = (values[rows] - weights @ values[rows] / weights.sum()) * weights[:, None]
    totals = np.column_stack(
        [np.bincount(codes, part) for part in (np.ones(len(codes)), weights, *centred.T)]
    )
    order = np.arange(len(distinct))
    if within.column.axis.nominal:
        means = totals[:, 2:] / np.maximum(totals[:, 1:2], 1e-300)
        direction = np.linalg.svd(means * np.sqrt(totals[:, 1:2]), full_matrices=False)[2][0]
        orders = [np.argsort(means @ direction, kind="stable")]
    else:
        orders = [order, np.roll(order, 1)] if np.isnan(distinct[-1]) else [order]
    gain, cut, order = max(
        ((*_best_cut(totals[one], least), one) for one in orders), key=lambda found: found[0]
    )
    return (
        Split(gain, _sides(within, distinct[order[:cut]], distinct[order[cut:]]))
        if gain > 0
        else None
    )


def _best_cut(totals: np.ndarray, least: int) -> tuple[float, int]:
    """`totals` has a row for each value: its count, its weight, then its sums."""
    left = np.cumsum(totals, axis=0)[:-1]
    right = totals.sum(axis=0) - left
    allowed = (np.minimum(left[:, 0], right[:, 0]) >= least) & (
        np.minimum(left[:, 1], right[:, 1]) > 1e-12
    )
    if not allowed.any():
        return 0.0, 0
    gains = np.zeros(len(left))
    gains[allowed] = (left[allowed, 2:] ** 2).sum(axis=1) * (
        1 / left[allowed, 1] + 1 / right[allowed, 1]
    )
    return float(gains.max()), int(gains.argmax()) + 1


def _sides(within: Condition, left: np.ndarray, right: np.ndarray) -> tuple[Condition, Condition]:
    first, second = (
        replace(within, or_missing=bool(np.isnan(side).any())) for side in (left, right)
    )
    left, right = left[~np.isnan(left)], right[~np.isnan(right)]
    if within.column.axis.nominal:
        sides = replace(first, levels=frozenset(left)), replace(second, levels=frozenset(right))
        return (
            sides if left.min(initial=np.inf) < right.min(initial=np.inf) else (sides[1], sides[0])
        )
    if not len(left) or not len(right):
        missing_only = replace(within, levels=frozenset(), or_missing=True)
        return replace(within, or_missing=False), missing_only
    is_whole = within.column.axis.kind in ("integer", "date")
    threshold = roundest_between(left.max(), right.min())
    threshold = float(np.floor(threshold)) if is_whole else threshold
    return replace(first, high=threshold), replace(second, low=threshold)
