"""
Finds the rows that are not independent: those of one customer, and neighbours in time.

Such rows share their errors, so a flexible model's noise would seem to be borne out by them. They
are found once for an audit and become the table's `groups`, which every statistic then respects.

The errors of an additive fit are compared between rows that share a column's value, and between
neighbours in a column's order or the table's. A rough effect of the column itself would make those
errors alike too, and is no dependence. So some other feature must be alike in those rows as well.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product

import numpy as np
import polars as pl
from scipy.special import ndtri

from icereport.curves.bound import BoundModel
from icereport.curves.grids import positions_of
from icereport.data.spare import as_spare
from icereport.data.table import Grouping
from icereport.process import one_blas_thread
from icereport.results.evidence import Dependence
from icereport.stats.splines import FEW_VALUES, Covariate, linear_spline, standardised
from icereport.stats.target import CannotScore, observed_values

_RANDOM_STREAM = 13
_FEWEST_ROWS = 50
_SEARCHED_VALUES = 200_000  # rows x columns, within the next two limits on the rows
_LEAST_SEARCHED_ROWS = 3000
_MOST_SEARCHED_ROWS = 20_000
_MOST_OUTPUTS = 3

_KNOTS = 8
_MOST_FIT_COLUMNS = 200
_ROWS_A_FIT_COLUMN = 8

_LEVEL = 0.002  # the chance of finding any dependence in independent rows
_LEAST_ERROR_CORRELATION = 0.05
_LEAST_FEATURE_CORRELATION = 0.25
_FEATURE_STANDARD_ERRORS = 4
_MOST_COMPARED_FEATURES = 40
# Steps along an order within which rows are neighbours. The longer finds a faint, slow drift, but
# can cancel out in a weekly cycle.
_REACHES = (1, 4)

_FEWEST_UNREAD_VALUES = 10
_REPEATS_OVER_CHANCE = 2
_MOST_ROWS_A_KEY = 30  # that share a typical row's values in all the combined columns
_MOST_COMBINED = 12  # columns that are tried together as a customer's key
_LEEWAY = 1.03  # where features explain little, a target is as alike as its errors
_MOST_STEPS_BACK = 3  # in a table that counts as sorted by its target

_BLOCK_COUNTS = (80, 40, 20)
_LEAST_BLOCK_ROWS = 50
_MOST_BLOCK_CORRELATION = 0.1

Pairs = tuple[np.ndarray, np.ndarray]  # the first row of each pair, and the second


@dataclass(frozen=True, eq=False)
class _Key:
    """A column that may tell which rows belong together."""

    name: str | None  # None if the model does not read it; such names are never published
    values: np.ndarray  # (table rows) numbers or levels' codes, with NaN where missing
    nominal: bool = False
    is_time: bool = False
    is_whole: bool = True  # it could be an id: it holds no fractions


@dataclass(frozen=True)
class _Likeness:
    """How alike some pairs of rows are."""

    correlation: float = 0.0
    z: float = 0.0  # standard errors above chance


def with_found_groups(bound: BoundModel) -> BoundModel:
    """The bound model, with its table's `groups` set if they were not given and can be found."""
    table = bound.table
    if table.groups is not None or table.target is None:
        return bound
    try:
        observed = observed_values(bound)
    except CannotScore:
        return bound
    if table.exposure is not None:
        observed = observed / table.exposure[:, None]
    if table.weights is not None:
        observed = np.where(table.weights[:, None] > 0, observed, np.nan)
    features = [_key_of(column, column.name) for column in table.frame]
    segments = [column for name, column in table.segments.items() if name not in table.frame]
    unread = [_key_of(column, None) for column in as_spare([*table.spare, *segments])]
    with one_blas_thread:
        found = _find_groupings(observed, features, unread, bound.settings.seed)
    if not found:
        return bound
    return replace(bound, table=replace(table, groups=found[0].codes, groupings=found))


def _key_of(column: pl.Series, name: str | None) -> _Key:
    if column.dtype.is_numeric() or column.dtype.is_temporal():
        values = positions_of(column)
        values = np.where(np.isfinite(values), values, np.nan)
        is_time = column.dtype in (pl.Date, pl.Datetime)
        return _Key(name, values, is_time=is_time, is_whole=not np.nansum(values % 1))
    return _Key(name, column.to_physical().cast(pl.Float64).to_numpy(), nominal=True)


def _find_groupings(
    observed: np.ndarray, features: list[_Key], unread: list[_Key], seed: int
) -> tuple[Grouping, ...]:
    """At most two groupings, which cross each other as customers and months do."""
    rng = np.random.default_rng([seed, _RANDOM_STREAM])
    rows = np.flatnonzero(np.isfinite(observed).all(axis=1))
    if len(rows) < _FEWEST_ROWS or not np.ptp(observed[rows], axis=0).any():
        return ()
    affordable = _SEARCHED_VALUES // len(features)
    most_rows = np.clip(affordable, _LEAST_SEARCHED_ROWS, _MOST_SEARCHED_ROWS)
    if len(rows) > most_rows:
        rows = np.sort(rng.choice(rows, most_rows, replace=False))

    search = _Search(rows, observed, features, unread, rng)
    first = _copies(observed, features, rng) or search.shared_values(None)
    found = []
    if first is not None:
        found = [one for one in (first, search.shared_values(first)) if one is not None]
    order = search.order(found)
    if order is not None:
        found.append(order)
    return tuple(_without_nested(found)[-2:])


def _without_nested(groupings: list[Grouping]) -> list[Grouping]:
    """The rows of one day lie in one block of days, so the blocks serve for both."""
    kept: list[Grouping] = []
    for coarser in groupings:
        for finer in list(kept):
            # A group may lie across the end of a block. It then goes with its first row.
            cells = _combined(finer.codes, coarser.codes)
            if cells.max() <= finer.codes.max() + coarser.codes.max():
                firsts = np.unique(finer.codes, return_index=True)[1]
                codes = _codes(coarser.codes[firsts])[finer.codes]
                found = replace(coarser.found, groups=int(codes.max()) + 1)
                coarser = Grouping(found, codes, coarser.places)
                kept.remove(finer)
        kept.append(coarser)
    return kept


class _Search:
    """Tries the columns on a sample of rows. Its arrays have a value for each sampled row."""

    def __init__(
        self,
        rows: np.ndarray,
        observed: np.ndarray,
        features: list[_Key],
        unread: list[_Key],
        rng: np.random.Generator,
    ) -> None:
        self._rows = rows
        self._table_rows = len(observed)
        self._rng = rng
        self._features = [_Trial(key, rows) for key in features]
        self._trials = [*self._features, *(_Trial(key, rows) for key in unread)]
        self._least_z = -ndtri(_LEVEL / (3 * len(self._trials) + 3))

        commonest = np.argsort(-np.count_nonzero(observed[rows], axis=0), kind="stable")
        outputs = observed[rows][:, commonest[:_MOST_OUTPUTS]]
        target = standardised(np.column_stack([Covariate(one).ranks for one in outputs.T]))
        varying = [trial for trial in self._features if trial.distinct > 1]
        if len(varying) * _KNOTS > self._room:
            varying.sort(key=lambda trial: -trial.explains(target))
        self._target = target
        self._compared = varying[:_MOST_COMPARED_FEATURES]
        self._fitted = self._with_room(varying)
        design = np.hstack([target[:, :0], *(trial.basis for trial in self._fitted)])
        self._errors = _less_fit(target, design)

    def shared_values(self, known: Grouping | None) -> Grouping | None:
        """
        The rows that share a value of one column, or of several, if their errors are alike.

        Two rows of one `known` group are not counted.
        """
        apart = None if known is None else known.codes[self._rows]
        best_z = self._least_z
        best: Sequence[_Trial] = ()
        for trials, likeness in self._keys_with_alike_errors(apart):
            if likeness.z > best_z and likeness.correlation >= _LEAST_ERROR_CORRELATION:
                best_z = likeness.z
                best = trials
        if not best:
            return None
        codes = _combined(*(_codes(trial.key.values) for trial in best))
        if len(best) == 1:
            # Rows that lack an id do not share one.
            is_missing = np.isnan(best[0].key.values)
            codes = _codes(np.where(is_missing, -1 - np.arange(len(codes)), codes))
        names = tuple(trial.key.name for trial in best if trial.key.name is not None)
        return Grouping(Dependence("shared", int(codes.max()) + 1, names, not names), codes)

    def order(self, known: Sequence[Grouping]) -> Grouping | None:
        """Blocks along the order in which neighbours' errors are most alike, if they are in any."""
        trials = [one for one in self._trials if not one.key.nominal and one.has_many_values]
        position = _Trial(_Key(None, np.arange(self._table_rows, dtype=float)), self._rows)
        # A table that is sorted by a feature has no order but that feature's.
        if not any(one.key.name and _is_nearly_sorted(one.values[:, None]) for one in trials):
            trials.insert(0, position)
        groups = [one.codes[self._rows] for one in known]

        best_z = self._least_z
        best = None
        for trial, reach in product(trials, _REACHES):
            pairs = trial.neighbours(reach, groups, self._rng)
            # A trend in time is dependence too, unless the model can fit it as an effect.
            errors = self._errors if trial is position else self._errors_beside(trial)
            likeness = _likeness_of_pairs(trial.means_by_value(errors), pairs, errors.var(0).sum())
            if likeness.z <= best_z or likeness.correlation < _LEAST_ERROR_CORRELATION:
                continue
            is_time = trial is position or trial.key.is_time
            if self._is_drift(trial, pairs, likeness, is_time):
                best_z = likeness.z
                best = trial
        if best is None:
            return None
        places = Covariate(best.key.values).ranks
        blocks = self._blocks(places)
        names = () if best.key.name is None else (best.key.name,)
        found = Dependence(
            "order", int(blocks.max()) + 1, names, not names and best is not position
        )
        return Grouping(found, blocks, places)

    def _is_drift(self, trial: "_Trial", pairs: Pairs, errors: _Likeness, is_time: bool) -> bool:
        """Whether neighbours' `errors` are alike through time, and not by a sort of the target."""
        if _is_nearly_sorted(self._target[np.argsort(trial.codes)]):
            return False
        # A rough sort makes the target more alike than the errors. A drift of the errors does not.
        target = trial.means_by_value(self._target)
        of_target = _likeness_of_pairs(target, pairs, self._target.var(axis=0).sum())
        if is_time and of_target.correlation <= _LEEWAY * errors.correlation:
            return True
        return self._has_alike_feature(trial, pairs)

    @property
    def _room(self) -> int:
        return min(_MOST_FIT_COLUMNS, len(self._rows) // _ROWS_A_FIT_COLUMN)

    def _with_room(self, trials: list["_Trial"]) -> list["_Trial"]:
        """The first of the columns, as far as the additive fit has room for them."""
        chosen = []
        room = self._room
        for trial in trials[:room]:
            if trial.basis.shape[1] <= room:
                chosen.append(trial)
                room -= trial.basis.shape[1]
        return chosen

    def _errors_beside(self, trial: "_Trial") -> np.ndarray:
        """The errors, less the column's own effect if the additive fit has left that out."""
        if trial in self._fitted:
            return self._errors
        return _less_fit(self._errors, trial.basis)

    def _keys_with_alike_errors(
        self, apart: np.ndarray | None
    ) -> Iterator[tuple[Sequence["_Trial"], _Likeness]]:
        for trial in self._trials:
            if not trial.has_many_values or trial.distinct == trial.is_present.sum():
                continue
            errors = self._errors_beside(trial) * trial.is_present[:, None]
            likeness = _likeness_in_groups(errors, trial.codes, apart)
            if likeness.z <= self._least_z:
                continue
            could_be_id = trial.key.name is None and (trial.key.is_whole or trial.key.is_time)
            if could_be_id or self._has_alike_feature(trial, trial.twins(self._rng)):
                yield [trial], likeness
        if apart is None:
            yield from self._combined_key()

    def _combined_key(self) -> Iterator[tuple[Sequence["_Trial"], _Likeness]]:
        """A customer may be known only by several coarse features, such as age, town and plan."""
        repeating = [one for one in self._features if 1 < one.distinct <= 0.8 * len(self._rows)]
        repeating.sort(key=lambda trial: -trial.distinct)
        repeating = repeating[:_MOST_COMBINED]
        for start, first in enumerate(repeating[:3]):
            chosen = [first]
            codes = first.codes
            likeness = _likeness_in_groups(self._errors, codes)
            for trial in repeating[start + 1 :]:
                finer = _combined(codes, trial.codes)
                finer_likeness = _likeness_in_groups(self._errors, finer)
                if finer_likeness.z > likeness.z:
                    chosen.append(trial)
                    codes = finer
                    likeness = finer_likeness
            # The errors are alike in the cells of any real interaction too. But those cells are
            # few and large, or hold no more rows than chance would give them.
            by_chance = np.prod([_share_of_pairs(trial.codes) for trial in chosen])
            is_repeated = _share_of_pairs(codes) > _REPEATS_OVER_CHANCE * by_chance
            is_small = _share_of_pairs(codes) * len(codes) <= _MOST_ROWS_A_KEY
            if is_repeated and is_small and codes.max() >= 2 * FEW_VALUES:
                yield chosen, likeness

    def _has_alike_feature(self, trial: "_Trial", pairs: Pairs) -> bool:
        """Whether a feature is more alike in these pairs than the column and target explain."""
        others = [other.ranks for other in self._compared if other is not trial]
        if not others or not len(pairs[0]):
            return False
        design = np.hstack([trial.basis, self._target])
        left = _less_fit(standardised(np.column_stack(others)), design)
        products = left[pairs[0]] * left[pairs[1]]
        is_real = products.sum(axis=0) > _FEATURE_STANDARD_ERRORS * np.linalg.norm(products, axis=0)
        return bool((is_real & (products.mean(axis=0) >= _LEAST_FEATURE_CORRELATION)).any())

    def _blocks(self, places: np.ndarray) -> np.ndarray:
        """(table rows) as many blocks as leave their mean errors unrelated to their neighbours'."""
        for count in _BLOCK_COUNTS:
            blocks = _codes(np.floor(places * count))
            if len(self._rows) < count * _LEAST_BLOCK_ROWS:
                continue
            sums = np.column_stack([np.bincount(blocks[self._rows], one) for one in self._errors.T])
            if np.sum(sums[1:] * sums[:-1]) <= _MOST_BLOCK_CORRELATION * np.sum(sums**2):
                break
        return blocks


class _Trial:
    """One column in the sampled rows."""

    def __init__(self, key: _Key, rows: np.ndarray) -> None:
        self.key = key
        self.values = key.values[rows]
        self.is_present = ~np.isnan(self.values)
        self.codes = _codes(self.values)  # in the values' order, with missing ones last
        counts = np.bincount(self.codes)
        self.distinct = len(counts) - int(not self.is_present.all())
        self.ranks = ((np.cumsum(counts) - counts / 2) / len(rows))[self.codes]
        self._counts = counts

    @property
    def has_many_values(self) -> bool:
        """Whether it could name customers or times. A few values must not hold most rows."""
        fewest = _FEWEST_UNREAD_VALUES if self.key.name is None else FEW_VALUES
        counts = self._counts[: self.distinct].astype(float)
        return self.distinct >= fewest and counts.sum() ** 2 >= fewest / 2 * (counts @ counts)

    @cached_property
    def basis(self) -> np.ndarray:
        """(rows, columns) for its own effect: a spline of its ranks, or its commonest levels."""
        is_read = self.key.name is not None
        if is_read and (self.key.nominal or self.distinct < FEW_VALUES):
            most = _KNOTS if self.distinct >= FEW_VALUES else FEW_VALUES
            return self.codes[:, None] == np.argsort(-self._counts, kind="stable")[:most]
        if self.key.nominal:
            return np.ones((len(self.codes), 1))
        knots = np.linspace(0, self.is_present.mean(), min(_KNOTS, max(self.distinct // 5, 2)))
        return np.column_stack([linear_spline(self.ranks, knots), ~self.is_present])

    def explains(self, target: np.ndarray) -> float:
        """The sum of squares of the target that the means of a few bins explain."""
        bins = (self.ranks * _KNOTS).astype(int)
        sums = np.array([np.bincount(bins, column) for column in target.T])
        return float(np.sum(sums**2 / np.maximum(np.bincount(bins), 1)))

    def means_by_value(self, columns: np.ndarray) -> np.ndarray:
        """(rows, k) the mean of the `columns` over the rows that have each row's value."""
        means = [np.bincount(self.codes, column) / self._counts for column in columns.T]
        return np.column_stack(means)[self.codes]

    def twins(self, rng: np.random.Generator) -> Pairs:
        """Pairs of rows that have the same value."""
        order = self._sorted(rng)
        is_same = np.diff(self.codes[order]) == 0
        return order[:-1][is_same], order[1:][is_same]

    def neighbours(
        self, reach: int, groupings: Sequence[np.ndarray], rng: np.random.Generator
    ) -> Pairs:
        """Pairs of rows that have nearby values, and share no group of the `groupings`."""
        order = self._sorted(rng)
        # One row stands for each value, since those that share it may share their errors too.
        order = order[np.diff(self.codes[order], prepend=-1) > 0]
        first = np.concatenate([order[:-lag] for lag in range(1, reach + 1)])
        second = np.concatenate([order[lag:] for lag in range(1, reach + 1)])
        for groups in groupings:
            # Two groups that are neighbours make one pair, however many rows they have.
            once = np.unique(_combined(groups[first], groups[second]), return_index=True)[1]
            kept = once[groups[first[once]] != groups[second[once]]]
            first = first[kept]
            second = second[kept]
        return first, second

    def _sorted(self, rng: np.random.Generator) -> np.ndarray:
        """The rows that have a value, in its order, and in no order among equals."""
        shuffled = rng.permutation(np.flatnonzero(self.is_present))
        return shuffled[np.argsort(self.codes[shuffled], kind="stable")]


def _less_fit(columns: np.ndarray, design: np.ndarray) -> np.ndarray:
    """The residuals of least squares on `design` and a constant."""
    centred = design - design.mean(axis=0)
    squares = centred.T @ centred + 1e-6 * np.eye(design.shape[1])
    return columns - columns.mean(axis=0) - centred @ np.linalg.solve(squares, centred.T @ columns)


def _likeness_of_pairs(errors: np.ndarray, pairs: Pairs, variance: float) -> _Likeness:
    products = np.sum(errors[pairs[0]] * errors[pairs[1]], axis=1)
    if not products.any():
        return _Likeness()
    return _Likeness(products.mean() / variance, products.sum() / np.linalg.norm(products))


def _likeness_in_groups(
    errors: np.ndarray, codes: np.ndarray, apart: np.ndarray | None = None
) -> _Likeness:
    """Over all the pairs of rows that have the same code, and that differ in `apart` if given."""
    left_out = np.arange(len(codes)) if apart is None else _combined(codes, apart)

    def over_pairs(values: np.ndarray) -> float:
        # The square of a group's sum holds the product of each of its pairs twice.
        within = np.sum(np.bincount(codes, values) ** 2)
        return float(within - np.sum(np.bincount(left_out, values) ** 2)) / 2

    total = sum(over_pairs(column) for column in errors.T)
    squares = np.sum(errors**2, axis=1)
    variance = sum(over_pairs(first * second) for first in errors.T for second in errors.T)
    pairs = over_pairs((squares > 0).astype(float))
    if not pairs or variance <= 1e-9 * np.sum(squares**2):  # less than that is rounding
        return _Likeness()
    return _Likeness(total / pairs / squares[squares > 0].mean(), total / np.sqrt(variance))


def _copies(
    observed: np.ndarray, features: list[_Key], rng: np.random.Generator
) -> Grouping | None:
    """
    Groups of rows that are the same in every feature and the target.

    A table of a few discrete columns repeats its rows by chance, and those are independent. So rows
    count as copies only if they repeat far more often than they do after each column is shuffled.
    """
    columns = [*(key.values for key in features), *observed.T]

    def groups_of(columns: Iterator[np.ndarray]) -> np.ndarray:
        codes = np.zeros(len(observed), dtype=int)
        while codes.max() < len(codes) - 1 and (column := next(columns, None)) is not None:
            codes = _combined(codes, _codes(column))
        return codes

    codes = groups_of(iter(columns))
    repeats = len(codes) - codes.max() - 1
    if repeats < _LEAST_ERROR_CORRELATION * len(codes):
        return None
    by_chance = len(codes) - groups_of(map(rng.permutation, columns)).max() - 1
    if repeats <= _REPEATS_OVER_CHANCE * by_chance:
        return None
    return Grouping(Dependence("copies", int(codes.max()) + 1), codes)


def _is_nearly_sorted(columns: np.ndarray) -> bool:
    """Whether every column only rises or only falls, but for a few fresh starts."""
    steps = np.diff(columns, axis=0)
    steps_back = np.minimum(np.sum(steps < 0, axis=0), np.sum(steps > 0, axis=0))
    return bool((steps_back <= _MOST_STEPS_BACK).all())


def _share_of_pairs(codes: np.ndarray) -> float:
    """The share of all pairs of rows that have the same code."""
    counts = np.bincount(codes).astype(float)
    return float(counts @ (counts - 1)) / (len(codes) * (len(codes) - 1))


def _codes(values: np.ndarray) -> np.ndarray:
    """Codes from 0, in the order of the values. All NaN share the last."""
    return np.unique(values, return_inverse=True)[1]


def _combined(first: np.ndarray, *others: np.ndarray) -> np.ndarray:
    """Codes from 0, which are equal where rows agree in all of these codes."""
    for other in others:
        first = _codes(first * (other.max(initial=0) + 1) + other)
    return first
