"""Chooses the rows to test, and sweeps over them a model that has not seen them."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from icereport.curves.batched import changed_rows
from icereport.curves.swept import SweptCurves
from icereport.errors import ModelError
from icereport.models.response_types.target import Target
from icereport.results.evidence import Testing
from icereport.stats.outliers import beyond_gap, distances
from icereport.stats.refitting import assign_folds

NEVER_HELD_OUT = -1  # the fold of a row that every refit must see

_COPIES_OVER_CHANCE = 2

# Tests cost time in proportion to rows x features. Each row is swept over about a third as many
# points as a row that is drawn.
_TESTED_VALUES = 100_000
_TESTED_A_DRAWN_ROW = 6
_FEWEST_TESTED = 2000

Names = tuple[str, ...]  # one feature or a pair
# From rows and each feature's grid values to each one's (rows, cells, outputs) curves, on the
# report's scale. A feature that the model cannot predict along gets None.
SweepFunction = Callable[[pl.DataFrame, Sequence[pl.DataFrame]], list[np.ndarray | None]]

_BACKGROUND_ROWS = 30  # over which a pair's surface is averaged


@dataclass(frozen=True, eq=False)
class UsableRows:
    """The rows of the table that have a target and some weight. Arrays have one value for each."""

    rows: np.ndarray  # indices in the table
    strata: np.ndarray  # codes from 0: the classes, or the zeros and the events
    groups: np.ndarray  # rows with one value are not independent

    @classmethod
    def of(
        cls,
        target: Target,
        groups: np.ndarray | None,
        features: Iterable[np.ndarray],
        rng: np.random.Generator,
    ) -> "UsableRows":
        """From the table's target, its groups if it has any, and each feature's positions."""
        rows = target.usable_rows
        values = target.values[rows]
        if groups is not None:
            return cls(rows, _strata(values), groups[rows])
        columns = [*values.T, *(positions[rows] for positions in features)]
        return cls(rows, _strata(values), _groups_of_copies(columns, rng))

    def folds(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """Each row's fold. A class that lies in one fold is never held out: a refit needs it."""
        folds = assign_folds(self.strata, count, rng, self.groups)
        for stratum in np.unique(self.strata):
            is_member = self.strata == stratum
            if np.ptp(folds[is_member]) == 0:
                folds[np.isin(self.groups, self.groups[is_member])] = NEVER_HELD_OUT
        return folds


def most_tested_rows(drawn: int, features: int) -> int:
    """How many rows to test so many features on. It is never fewer than are `drawn`."""
    affordable = min(_TESTED_VALUES // features, _TESTED_A_DRAWN_ROW * drawn)
    return max(affordable, _FEWEST_TESTED, drawn)


def choose_rows(
    strata: np.ndarray, most: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """
    At most `most` rows, shared as evenly as can be among the strata, so that rare events are kept.

    Returns the rows in order, and weights with a mean of 1 that restore the strata's true shares.
    """
    sizes = np.bincount(strata)
    chosen = []
    room = most
    stands_for = np.ones(len(strata))
    for place, stratum in enumerate(np.argsort(sizes, kind="stable")):
        rows = np.flatnonzero(strata == stratum)
        share = max(room // (len(sizes) - place), 1)
        if len(rows) > share:
            stands_for[rows] = len(rows) / share
            rows = rng.choice(rows, share, replace=False)
        chosen.append(rows)
        room -= len(rows)
    rows = np.sort(np.concatenate(chosen))
    return rows, stands_for[rows] / stands_for[rows].mean()


def _groups_of_copies(columns: list[np.ndarray], rng: np.random.Generator) -> np.ndarray:
    """
    (rows) a group for each row, which rows with the same values in all `columns` share.

    A refit that saw one copy has seen them all. But a table of a few discrete columns repeats its
    rows by chance, and those are independent. So rows count as copies only if they repeat far more
    often than they do after each column is shuffled.
    """
    groups = _combinations(columns)
    repeats = _repeats(groups)
    if repeats:
        shuffled = _combinations([rng.permutation(column) for column in columns])
        if repeats > _COPIES_OVER_CHANCE * _repeats(shuffled):
            return groups
    return np.arange(len(groups))


def _strata(observed: np.ndarray) -> np.ndarray:
    """(rows) codes from 0. A row counts under the rarest output that is not zero for it."""
    is_event = observed != 0
    rarest_first = np.argsort(is_event.sum(axis=0), kind="stable")
    rarest_event = np.where(is_event.any(axis=1), is_event[:, rarest_first].argmax(axis=1), -1)
    return np.unique(rarest_event, return_inverse=True)[1]


def _combinations(columns: list[np.ndarray]) -> np.ndarray:
    """(rows) codes from 0, which are equal where rows agree in every column."""
    combined = np.zeros(len(columns[0]), dtype=int)
    for column in columns:
        if not _repeats(combined):
            break
        distinct, codes = np.unique(column, return_inverse=True)
        combined = np.unique(combined * len(distinct) + codes, return_inverse=True)[1]
    return combined


def _repeats(codes: np.ndarray) -> int:
    return len(codes) - int(codes.max(initial=-1)) - 1


@dataclass(frozen=True, eq=False)
class Grids:
    """What to sweep: the same for the model and for every refit."""

    values: Mapping[str, pl.DataFrame]  # by feature, with a row for each cell
    pairs: Sequence[Names]


@dataclass(frozen=True, eq=False)
class Drawing:
    """What one model draws for the rows of one fold. What it could not predict is left out."""

    curves: dict[str, np.ndarray]  # (rows, cells, outputs)
    surfaces: dict[Names, np.ndarray]  # (first's cells, second's cells, outputs)
    noise: float  # the size of rounding error in both


@dataclass(frozen=True, eq=False)
class Unseen:
    """The n tested rows, fold after fold, with what a model that did not see them draws."""

    chosen: np.ndarray  # (n) indices among the usable rows
    sampling_weights: np.ndarray  # (n) they undo the preference for rare events
    folds: np.ndarray  # (n) indices in `drawings`
    drawings: list[Drawing]
    testing: Testing
    variance_factor: float = 1.0  # how far the dependence between folds widens a test's variance
    # Why these drawings could be noisier than the model's own, as a sentence. If so, that the data
    # contradicts them says little about the model.
    handicap: str | None = None


def draw(
    sweep: SweepFunction, rows: pl.DataFrame, grids: Grids, noise_of: Callable[[np.ndarray], float]
) -> Drawing:
    """Each feature's curves for the rows, and each pair's two-way partial dependence."""
    curves = {}
    noise = 0.0
    for name, found in zip(grids.values, sweep(rows, list(grids.values.values())), strict=True):
        if found is not None and np.isfinite(found).any():
            curves[name] = found
            noise = max(noise, noise_of(found[np.isfinite(found)]))

    spread_out = np.linspace(0, rows.height - 1, min(rows.height, _BACKGROUND_ROWS)).astype(int)
    background = rows[spread_out]
    surfaces = {}
    # One sweep serves all the pairs that start with the same feature.
    for first in dict.fromkeys(first for first, _ in grids.pairs):
        pairs = [names for names in grids.pairs if names[0] == first]
        changed = changed_rows(background, grids.values[first])
        answers = sweep(changed, [grids.values[second] for _, second in pairs])
        for names, found in zip(pairs, answers, strict=True):
            surface = _average_surface(found, background.height)
            if surface is not None:
                surfaces[names] = surface
    return Drawing(curves, surfaces, noise)


def _average_surface(curves: np.ndarray | None, rows: int) -> np.ndarray | None:
    """From the curves of `rows` rows at each cell of the first feature, their mean over rows."""
    if curves is None:
        return None
    by_row = curves.reshape(-1, rows, *curves.shape[1:]).swapaxes(0, 1)
    by_row = by_row[np.isfinite(by_row).all(axis=(1, 2, 3))]
    if not len(by_row):
        return None
    is_outlier = np.zeros(len(by_row), dtype=bool)
    if len(by_row) > 1:
        is_outlier = beyond_gap(distances(by_row).max(axis=(1, 2, 3)))
    return by_row[~is_outlier].mean(axis=0)


def from_held_out_rows(
    swept: SweptCurves, usable: UsableRows, grids: Grids, most_rows: int, rng: np.random.Generator
) -> Unseen:
    """What the model draws for at most `most_rows` of the usable rows."""
    bound = swept.bound
    sweeper = bound.sweeper.aside()

    def sweep(rows: pl.DataFrame, values: Sequence[pl.DataFrame]) -> list[np.ndarray | None]:
        answers = sweeper.sweep(rows, values)
        return [None if isinstance(raw, ModelError) else swept.scale.apply(raw) for raw in answers]

    chosen, weights = choose_rows(usable.strata, most_rows, rng)
    drawing = draw(sweep, bound.table.frame[usable.rows[chosen]], grids, swept.scale.noise)
    return Unseen(
        chosen=chosen,
        sampling_weights=weights,
        folds=np.zeros(len(chosen), dtype=int),
        drawings=[drawing],
        testing=Testing("held_out", rows=len(chosen)),
    )
