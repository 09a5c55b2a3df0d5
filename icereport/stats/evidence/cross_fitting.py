"""
Gets the curves to test by cross-fitting: each fold's rows are swept by a refit to the other folds.

The audited model may have seen every row, so the refits stand in for it.
"""

from dataclasses import replace
from functools import partial

import numpy as np

from icereport.curves.bound import BoundModel
from icereport.curves.swept import SweptCurves
from icereport.models.libraries.registry import library_of
from icereport.models.refits import parts
from icereport.models.response_types.families import class_codes
from icereport.results.evidence import Testing
from icereport.settings import Settings
from icereport.stats.evidence.drawing import Grids, Unseen
from icereport.stats.evidence.refit import Fold, refit_and_draw
from icereport.stats.evidence.responses import Observed
from icereport.stats.evidence.rows import Pool, choose_rows
from icereport.stats.evidence.variation import CommonRows, with_distances
from icereport.stats.refitting import CannotRefit, Learner, RefitRunner, learner_and_target

_PURPOSE = "test of interactions"
_FEWEST_REFITS = 2  # so that no verdict rests on the luck of one fit
_MOST_ROWS = 8000  # that a refit sees
_MOST_BINNED_VALUES = 800_000  # rows x columns, for a booster that bins them and so is far quicker
_LEAST_SHARE_OF_ROWS = 1 / 3  # a refit that sees less of its folds is no match for the model
_SEEDS = 2**31  # the most that every library takes


def from_refits(
    swept: SweptCurves,
    observed: Observed,
    pool: Pool,
    grids: Grids,
    most_rows: int,
    rng: np.random.Generator,
) -> Unseen:
    """What refits draw for at most `most_rows` of the pool. Raises `CannotRefit`."""
    bound = swept.bound
    settings = bound.settings
    fold_of_rows = pool.folds(settings.refits, rng)
    chosen, sampling_weights = _tested_rows(pool, fold_of_rows, most_rows, rng)
    used, fold_of_chosen = np.unique(fold_of_rows[chosen], return_inverse=True)

    most_seen = most_seen_rows(bound)
    common = CommonRows.of(swept)
    folds = []
    for index, number in enumerate(used):
        learner, y = _learner_and_response(bound, observed, pool, most_seen, index)
        seen, weights = _seen_rows(pool, fold_of_rows != number, most_seen, learner, observed, rng)
        fold = Fold(
            learner=learner,
            seen=bound.table.frame[seen],
            y=y[seen],
            weights=weights,
            tested=bound.table.frame[pool.rows[chosen[fold_of_chosen == index]]],
            grids=grids,
            # Lightened refits vary more than retrains of the model would.
            common=None if learner.lightened or not common.grids else common,
            scale=bound.scale,
            outputs=observed.values.shape[1],
            settings=replace(Settings(), jobs=1, progress=False, tree_sweep=settings.tree_sweep),
        )
        folds.append(fold)

    runner = RefitRunner.of(bound, rows_setting="rows")
    answers = runner.run([(_PURPOSE, partial(refit_and_draw, fold)) for fold in folds])
    if runner.failures:
        raise CannotRefit(runner.failures[_PURPOSE])
    drawings, averages = zip(*answers[_PURPOSE], strict=True)

    seen_rows = max(fold.seen.height for fold in folds)
    lightened = folds[0].learner.lightened
    testing = Testing("refits", len(chosen), len(folds), lightened, refit_rows=seen_rows)
    if folds[0].common is not None:
        testing = with_distances(testing, averages, common, list(bound.outputs.values()))
        _require_fresh_fits(testing, settings)
    return Unseen(
        chosen=chosen,
        sampling_weights=sampling_weights,
        folds=fold_of_chosen,
        drawings=list(drawings),
        testing=testing,
        # Each fold's rows help to fit the other folds' refits, so the folds' scores are correlated.
        # With every fold in use, that at most doubles the variance of their sum.
        variance_factor=1 + (len(folds) - 1) / (settings.refits - 1),
        handicap=_handicap(seen_rows, len(pool.rows), settings.refits),
    )


def _learner_and_response(
    bound: BoundModel, observed: Observed, pool: Pool, most_rows: int, index: int
) -> tuple[Learner, np.ndarray]:
    """The learner of one refit, and the (table rows, columns) response that it is fitted to."""
    # With one seed for all, a network's refits would agree more than its retrains do.
    settings = replace(bound.settings, seed=(bound.settings.seed + index) % _SEEDS)
    reseeded = replace(bound, settings=settings)
    learner, target = learner_and_target(reseeded, most_rows, _PURPOSE, settings.refits)
    if learner.stand_in_reason is not None:
        # Another learner's interactions would say nothing about this one's.
        raise CannotRefit(f"{learner.stand_in_reason} A `fit` function can supply the refits.")
    if not target.classes:
        return learner, observed.values
    if observed.offset.any():
        raise CannotRefit("A classifier cannot be refitted with an offset.")
    counts = np.bincount(class_codes(target.values[pool.rows]), minlength=len(target.classes))
    if not counts.all():
        absent = target.classes[counts.argmin()]
        raise CannotRefit(f"No row has the class {absent!r}, so a refit could not predict it.")
    return learner, target.values


def _require_fresh_fits(testing: Testing, settings: Settings) -> None:
    """A `fit` function that hands back the audited model would be tested on rows that it saw."""
    distances = [*testing.refit_mean_distance]
    for by_feature in testing.refit_distances:
        distances += by_feature.values()
    if settings.fit is not None and distances and not any(distances):
        raise CannotRefit("`fit` gave the same model whichever rows it was given.")


def most_seen_rows(bound: BoundModel) -> int:
    """The most rows that one refit sees."""
    rows, columns = bound.table.frame.shape
    if not bound.settings.lighten:
        return rows
    estimator = bound.model.estimator
    if bound.settings.fit is None and hasattr(estimator, "get_params"):
        sizes = [library_of(part).ensemble_size() for part in parts(estimator)]
        ensembles = [size for size in sizes if size is not None]
        if ensembles and all(size.bins is not None for size in ensembles):
            return max(_MOST_ROWS, _MOST_BINNED_VALUES // columns)
    return _MOST_ROWS


def _tested_rows(
    pool: Pool, folds: np.ndarray, most_rows: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """
    Indices in the pool, fold after fold, and their sampling weights.

    They come from as few folds as hold enough rows of every stratum, which saves refits.
    """
    can_be_tested = folds >= 0
    sizes = np.bincount(pool.strata[can_be_tested])
    sizes = sizes[sizes > 0]
    count = len(np.unique(folds[can_be_tested]))
    if count < _FEWEST_REFITS:
        raise CannotRefit("The rows are too few, or in too few groups, to be split into folds.")
    needed = np.ceil(count * most_rows / (len(sizes) * sizes.min()))
    used = np.unique(folds[can_be_tested])[: max(int(needed), _FEWEST_REFITS)]
    candidates = np.flatnonzero(np.isin(folds, used))
    picked, weights = choose_rows(pool.strata[candidates], most_rows, rng)
    by_fold = np.argsort(folds[candidates[picked]], kind="stable")
    return candidates[picked][by_fold], weights[by_fold]


def _seen_rows(
    pool: Pool,
    may_be_seen: np.ndarray,
    most_rows: int,
    learner: Learner,
    observed: Observed,
    rng: np.random.Generator,
) -> tuple[np.ndarray, np.ndarray | None]:
    """The indices in the table of the rows that one refit sees, and their weights if needed."""
    strata = pool.strata[may_be_seen]
    if learner.weight_keyword is None and not learner.classes:
        # Unweighted, a surplus of events would distort amounts. It only shifts log-odds.
        strata = np.zeros_like(strata)
    picked, sampling_weights = choose_rows(strata, most_rows, rng)
    rows = pool.rows[may_be_seen][picked]
    weights = observed.weights[rows] * sampling_weights
    if np.ptp(weights) == 0:
        return rows, None
    return rows, weights


def _handicap(seen_rows: int, pool_rows: int, refits: int) -> str | None:
    if seen_rows >= _LEAST_SHARE_OF_ROWS * pool_rows * (refits - 1) / refits:
        return None
    return (
        f"The refits saw only {seen_rows:,} of the {pool_rows:,} rows, so they may draw more "
        "noise than the model does; pass held-out rows, or set `lighten` to false."
    )
