"""Chooses the rows to test, finds those that belong together, and deals them into folds."""

from dataclasses import dataclass

import numpy as np

from icereport.curves.bound import BoundModel
from icereport.stats.refitting import assign_folds

NEVER_HELD_OUT = -1  # the fold of a row that every refit must see

_COPIES_OVER_CHANCE = 2

# Tests cost time in proportion to rows x features. Each row is swept over about a third as many
# points as a row that is drawn.
_TESTED_VALUES = 100_000
_TESTED_A_DRAWN_ROW = 6
_FEWEST_TESTED = 2000


@dataclass(frozen=True, eq=False)
class Pool:
    """The rows of the table that have a target and some weight. Arrays have one value for each."""

    rows: np.ndarray  # indices in the table
    strata: np.ndarray  # codes from 0: the classes, or the zeros and the events
    groups: np.ndarray  # rows with one value are not independent

    @classmethod
    def of(cls, bound: BoundModel, observed: np.ndarray, rng: np.random.Generator) -> "Pool":
        """The pool for the (table rows, outputs) target `observed`."""
        is_usable = np.isfinite(observed).all(axis=1)
        if bound.table.weights is not None:
            is_usable &= bound.table.weights > 0
        rows = np.flatnonzero(is_usable)
        observed = observed[rows]
        if bound.table.groups is not None:
            groups = bound.table.groups[rows]
        else:
            columns = [feature.positions[rows] for feature in bound.catalogue.features.values()]
            groups = groups_of_copies([*observed.T, *columns], rng)
        return cls(rows, _strata(observed), groups)

    def folds(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """Each row's fold. A class that lies in one fold is never held out: a refit needs it."""
        folds = assign_folds(self.strata, count, rng, self.groups)
        for stratum in np.unique(self.strata):
            is_member = self.strata == stratum
            if np.ptp(folds[is_member]) == 0:
                folds[np.isin(self.groups, self.groups[is_member])] = NEVER_HELD_OUT
        return folds


def most_tested_rows(bound: BoundModel, features: int) -> int:
    """How many rows to test so many features on. It is never fewer than are drawn."""
    drawn = len(bound.sample)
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


def groups_of_copies(columns: list[np.ndarray], rng: np.random.Generator) -> np.ndarray:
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
