"""
Names the region in which a feature's or a pair's miss shows most.

A region that is free to take any shape would follow the noise, and overstate the miss. So its
bounds are round numbers, and a second bound must earn its place.
"""

from itertools import combinations

import numpy as np

from icereport.results.axis import Column
from icereport.stats.bins import round_cuts
from icereport.stats.missed.errors import Errors
from icereport.stats.subgroups import Condition, Region

_BINS = 20
_FEWEST_ROWS = 20  # in a region, and in a level that is named
_MOST_LEVELS = 6  # in a condition
_COST = 1.0  # in standard errors, of a second bound
_AS_GOOD = 0.5  # in standard errors


class _Binned:
    """A column cut into K cells, of which the last is for missing values."""

    def __init__(self, column: Column) -> None:
        self.column = column
        values = column.values
        is_present = ~np.isnan(values)
        if column.axis.nominal:
            self._tops = np.unique(values[is_present])
        else:
            self._tops = np.append(cuts_of(column, _BINS), np.inf)
        self.count = len(self._tops) + 1
        self.codes = np.where(is_present, np.searchsorted(self._tops, values), self.count - 1)
        self._rows = np.bincount(self.codes, minlength=self.count)

    def conditions(self, leaning: np.ndarray) -> tuple[list[Condition], np.ndarray, np.ndarray]:
        """
        The S conditions to try, the (S, K) cells that each takes, and the (S) cost of each.

        Levels are taken in the order of their (K) `leaning`, from either end.
        """
        if self.column.axis.nominal:
            tried = self._sets_of_levels(leaning)
        else:
            tried = self._ranges()
        tried.append((Condition(self.column, levels=frozenset()), np.zeros(self.count - 1), 0.0))
        conditions, cells, costs = zip(*tried, strict=True)
        takes_missing = [condition.or_missing for condition in conditions]
        return list(conditions), np.column_stack([cells, takes_missing]), np.array(costs)

    def _ranges(self) -> list[tuple[Condition, np.ndarray, float]]:
        tried = []
        for low, high in combinations([-np.inf, *self._tops], 2):
            cells = (self._tops > low) & (self._tops <= high)
            bounds = int(np.isfinite([low, high]).sum())
            condition = Condition(self.column, low, high, or_missing=False)
            tried.append((condition, cells, _COST * (bounds == 2)))
            if bounds == 1 and self._rows[-1]:
                tried.append((Condition(self.column, low, high), cells, _COST))
        return tried

    def _sets_of_levels(self, leaning: np.ndarray) -> list[tuple[Condition, np.ndarray, float]]:
        can_be_named = (self._tops >= 0) & (self._rows[:-1] >= _FEWEST_ROWS)
        ordered = self._tops[can_be_named][np.argsort(leaning[:-1][can_be_named], kind="stable")]
        tried = []
        for count in range(1, min(len(ordered), _MOST_LEVELS) + 1):
            for levels in (ordered[:count], ordered[-count:]):
                condition = Condition(self.column, levels=frozenset(levels), or_missing=False)
                tried.append((condition, np.isin(self._tops, levels), 0.0))
        return tried


def cuts_of(column: Column, bins: int) -> np.ndarray:
    """Round numbers that cut a numeric column into bins. Each is its bin's top."""
    values = column.values[np.isfinite(column.values)]
    if not len(values) or not np.ptp(values):
        return np.empty(0)
    cuts = round_cuts(values, column.axis, bins)
    if column.axis.kind == "integer":
        return np.unique(np.floor(cuts))
    return cuts


def single_region(column: Column, errors: Errors) -> Region:
    """The values of one column at which the errors differ most from those of the other rows."""
    cells = _Binned(column)
    rows, scores, information = (
        np.bincount(cells.codes, part, cells.count)
        for part in (None, errors.scores, errors.information)
    )
    conditions, taken, costs = cells.conditions(_ratio(scores, information))
    z = _against_the_rest(taken @ scores, taken @ information, errors)
    inside = taken @ rows
    outside = rows.sum() - inside
    # A condition and its opposite are equally sure, but the model errs less in the larger one.
    discount = np.sqrt(np.minimum(_ratio(outside, inside), 1))
    merit = np.abs(z) * discount - costs
    return _region(conditions[_best(merit, np.minimum(inside, outside))])


def pair_region(first: Column, second: Column, errors: Errors, raw: Errors) -> Region:
    """
    The cell of two columns that shows their interaction best.

    `errors` are free of each column's own effect, and `raw` are the model's as they are.
    """
    # The chart runs along the first condition, which should be the one with more to show.
    sides = sorted((_Binned(first), _Binned(second)), key=lambda cells: cells.column.axis.nominal)
    down, across = sides
    codes = down.codes * across.count + across.codes
    rows, scores, information, raw_scores, raw_information = (
        np.bincount(codes, part, down.count * across.count).reshape(down.count, across.count)
        for part in (None, errors.scores, errors.information, raw.scores, raw.information)
    )
    # Levels are ordered by the largest pattern in the table of errors.
    sizes = np.sqrt(information.sum(axis=1)), np.sqrt(information.sum(axis=0))
    left, _, right = np.linalg.svd(_ratio(scores, np.outer(*sizes)), full_matrices=False)
    firsts, in_first, first_costs = down.conditions(_ratio(left[:, 0], sizes[0]))
    seconds, in_second, second_costs = across.conditions(_ratio(right[0], sizes[1]))

    def quarters(table: np.ndarray) -> np.ndarray:
        """(4, S, T) its totals in both conditions, in neither, and in only one or the other."""
        inside = (in_first, in_second)
        outside = (1 - in_first, 1 - in_second)
        choices = (inside, outside, (inside[0], outside[1]), (outside[0], inside[1]))
        return np.stack([one @ table @ other.T for one, other in choices])

    of_quarters = quarters(information)
    means = _ratio(quarters(scores), of_quarters)
    variance = errors.dispersion * _ratio(np.ones(1), of_quarters).sum(axis=0)
    z = _ratio(means[0] + means[1] - means[2] - means[3], np.sqrt(variance))
    counts = quarters(rows)
    merit = np.abs(z) * (counts.min(axis=0) > 0) - first_costs[:, None] - second_costs

    # Two cuts make four cells that show the interaction equally. The model errs most in one.
    raw_z = _against_the_rest(quarters(raw_scores)[0], quarters(raw_information)[0], raw)
    is_as_good = merit >= merit.flat[_best(merit, counts[0])] - _AS_GOOD
    best = _best(np.where(is_as_good, raw_z * np.sign(z), -np.inf), counts[0])
    row, column = np.unravel_index(best, merit.shape)
    return _region(firsts[row], seconds[column])


def _region(*conditions: Condition) -> Region:
    rows = np.all([condition.holds for condition in conditions], axis=0)
    return Region({condition.column.name: condition for condition in conditions}, rows)


def _against_the_rest(scores: np.ndarray, information: np.ndarray, errors: Errors) -> np.ndarray:
    """The z score of each region with these totals, against all other rows."""
    outside_share = np.maximum(1 - information / errors.information.sum(), 0)
    return _ratio(scores, np.sqrt(errors.dispersion * information * outside_share))


def _best(merit: np.ndarray, rows: np.ndarray) -> int:
    """The flat index of the highest merit among the regions with enough rows, or with the most."""
    has_rows = rows >= min(_FEWEST_ROWS, rows.max())
    return int(np.argmax(np.where(has_rows, merit, -np.inf)))


def _ratio(top: np.ndarray, bottom: np.ndarray) -> np.ndarray:
    """Zero where there is nothing to divide by."""
    return np.where(bottom > 0, top, 0) / np.where(bottom > 0, bottom, 1)
