"""Chooses the rows to test, and sweeps over them a model that has not seen them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from icereport.curves.batched import changed_rows
from icereport.curves.bound import BoundModel
from icereport.curves.progress import stage
from icereport.data.table import Table
from icereport.errors import ModelError
from icereport.models.response_types.target import Target
from icereport.models.scales import Scale
from icereport.results.evidence import Testing
from icereport.stats.outliers import beyond_gap, distances
from icereport.stats.refitting import assign_folds

NEVER_HELD_OUT = -1  # the fold of a row that every refit must see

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
    # (rows, 1 or 2) rows that agree in either column are not independent. There are two if the
    # rows share both customers and times.
    groups: np.ndarray

    @classmethod
    def of(cls, target: Target, table: Table) -> "UsableRows":
        """From the table and its target."""
        rows = target.usable_rows
        groups = [np.arange(table.frame.height) if table.groups is None else table.groups]
        groups += [crossing.codes for crossing in table.groupings[1:]]
        return cls(rows, _strata(target.values[rows]), np.column_stack(groups)[rows])

    def folds(self, count: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """
        Each row's fold, and (folds, rows) whether a fold's refit may see the row.

        A refit sees no row that shares a group with one of its fold. So two crossed groupings are
        each dealt into a few parts, and a fold is a part of one within a part of the other.
        """
        ways = self.groups.shape[1]
        parts = max(int(count ** (1 / ways)), 2)
        dealt = np.array([assign_folds(self.strata, parts, rng, one) for one in self.groups.T])
        for stratum in np.unique(self.strata):
            # A class that lies in one fold is never held out: a refit needs it.
            is_member = self.strata == stratum
            for folds, groups in zip(dealt, self.groups.T, strict=True):
                if np.ptp(folds[is_member]) == 0:
                    folds[np.isin(groups, groups[is_member])] = NEVER_HELD_OUT
        parts_of_folds = np.indices([parts] * ways).reshape(ways, -1)
        folds = np.ravel_multi_index(tuple(dealt), [parts] * ways, mode="clip")
        folds[(dealt == NEVER_HELD_OUT).any(axis=0)] = NEVER_HELD_OUT
        return folds, (parts_of_folds[:, :, None] != dealt[:, None, :]).all(axis=0)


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


def _strata(observed: np.ndarray) -> np.ndarray:
    """(rows) codes from 0. A row counts under the rarest output that is not zero for it."""
    is_event = observed != 0
    rarest_first = np.argsort(is_event.sum(axis=0), kind="stable")
    rarest_event = np.where(is_event.any(axis=1), is_event[:, rarest_first].argmax(axis=1), -1)
    return np.unique(rarest_event, return_inverse=True)[1]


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
    """The mean over `rows` rows of their curves, which come in the order of `changed_rows`."""
    if curves is None:
        return None
    by_row = curves.reshape(rows, -1, *curves.shape[1:])
    by_row = by_row[np.isfinite(by_row).all(axis=(1, 2, 3))]
    if not len(by_row):
        return None
    is_outlier = np.zeros(len(by_row), dtype=bool)
    if len(by_row) > 1:
        is_outlier = beyond_gap(distances(by_row).max(axis=(1, 2, 3)))
    return by_row[~is_outlier].mean(axis=0)


@dataclass(frozen=True, eq=False)
class HeldOut:
    """The model itself, on rows that it was not fitted on."""

    bound: BoundModel
    scale: Scale
    usable: UsableRows

    def draw(self, grids: Grids, most_rows: int, rng: np.random.Generator) -> Unseen:
        """What the model draws for at most `most_rows` of the usable rows."""
        chosen, weights = choose_rows(self.usable.strata, most_rows, rng)
        rows = self.bound.table.frame[self.usable.rows[chosen]]
        with stage("Verdicts"):
            drawing = draw(self._sweep, rows, grids, self.scale.noise)
        return Unseen(
            chosen=chosen,
            sampling_weights=weights,
            folds=np.zeros(len(chosen), dtype=int),
            drawings=[drawing],
            testing=Testing("held_out", rows=len(chosen)),
        )

    def _sweep(self, rows: pl.DataFrame, values: Sequence[pl.DataFrame]) -> list[np.ndarray | None]:
        answers = self.bound.sweeper.aside().sweep(rows, values)
        return [None if isinstance(raw, ModelError) else self.scale.apply(raw) for raw in answers]
