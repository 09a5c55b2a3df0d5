"""
Gets the curves to test by cross-fitting: each fold's rows are swept by a refit to the other folds.

The audited model may have seen every row, so the refits stand in for it.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import polars as pl

from icereport.analysis.evidence.drawing import Drawing, Grids, Unseen, draw
from icereport.analysis.evidence.responses import Observed
from icereport.analysis.evidence.rows import Pool, choose_rows
from icereport.analysis.refitting import CannotRefit, Learner, RefitRunner, learner_and_target
from icereport.analysis.refitting.folds import with_seen_values
from icereport.engine.bound import BoundModel
from icereport.engine.sweeper import Sweeper
from icereport.errors import ModelError
from icereport.inputs.kinds import kind_of
from icereport.inputs.libraries.refitting import parts
from icereport.inputs.libraries.registry import library_of
from icereport.inputs.predictor import Predictor
from icereport.inputs.scales import Scale
from icereport.results.evidence import Testing
from icereport.settings import Settings

_PURPOSE = "test of interactions"
_FEWEST_REFITS = 2  # so that no verdict rests on the luck of one fit
_MOST_ROWS = 8000  # that a refit sees
_MOST_BINNED_VALUES = 800_000  # rows x columns, for a booster that bins them and so is far quicker
_LEAST_SHARE_OF_ROWS = 1 / 3  # a refit that sees less of its folds is no match for the model


@dataclass(frozen=True, eq=False)
class _Fold:
    """All that a worker needs to make one refit and sweep it."""

    learner: Learner
    seen: pl.DataFrame
    y: np.ndarray  # (seen rows, columns)
    weights: np.ndarray | None
    tested: pl.DataFrame
    grids: Grids
    scale: Scale  # the report's
    outputs: int
    fitted_before: object  # the audited estimator, if a user's `fit` could hand it back
    settings: Settings


def from_refits(
    bound: BoundModel,
    observed: Observed,
    pool: Pool,
    grids: Grids,
    most_rows: int,
    rng: np.random.Generator,
) -> Unseen:
    """What refits draw for at most `most_rows` of the pool. Raises `CannotRefit`."""
    settings = bound.settings
    most_seen = _most_seen_rows(bound)
    learner, target = learner_and_target(bound, most_seen, _PURPOSE, settings.refits)
    if learner.stand_in_reason is not None:
        # Another learner's interactions would say nothing about this one's.
        raise CannotRefit(learner.stand_in_reason)
    if observed.offset.any():
        raise CannotRefit("A classifier cannot be refitted with an offset.")
    y = target.values if target.classes else observed.values[:, : target.values.shape[1]]

    folds = pool.folds(settings.refits, rng)
    chosen, sampling_weights = _tested_rows(pool, folds, most_rows, rng)
    used, tested_folds = np.unique(folds[chosen], return_inverse=True)
    in_worker = replace(Settings(), jobs=1, progress=False, tree_sweep=settings.tree_sweep)
    work = []
    for fold in used:
        seen, weights = _seen_rows(pool, folds != fold, most_seen, learner, observed, rng)
        work.append(
            _Fold(
                learner=learner,
                seen=bound.table.frame[seen],
                y=y[seen],
                weights=weights,
                tested=bound.table.frame[pool.rows[chosen[folds[chosen] == fold]]],
                grids=grids,
                scale=bound.scale,
                outputs=observed.values.shape[1],
                fitted_before=bound.model.estimator if settings.fit else None,
                settings=in_worker,
            )
        )
    runner = RefitRunner(settings, rows_setting="refits")
    drawn = runner.run([(_PURPOSE, partial(_refit_and_draw, fold)) for fold in work], "Refits")
    if runner.failures:
        raise CannotRefit(runner.failures[_PURPOSE])

    seen_rows = max(fold.seen.height for fold in work)
    return Unseen(
        chosen=chosen,
        sampling_weights=sampling_weights,
        folds=tested_folds,
        drawings=drawn[_PURPOSE],
        testing=Testing("refits", len(chosen), len(used), learner.lightened, refit_rows=seen_rows),
        # Each fold's rows help to fit the other folds' refits, so the folds' scores are correlated.
        # With every fold in use, that at most doubles the variance of their sum.
        variance_factor=1 + (len(used) - 1) / (settings.refits - 1),
        handicap=_handicap(seen_rows, len(pool.rows), settings.refits),
    )


def _most_seen_rows(bound: BoundModel) -> int:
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
    count = folds.max() + 1
    if count < _FEWEST_REFITS:
        raise CannotRefit("The rows are too few, or in too few groups, to be split into folds.")
    needed = np.ceil(count * most_rows / (len(sizes) * sizes.min()))
    candidates = np.flatnonzero(can_be_tested & (folds < max(needed, _FEWEST_REFITS)))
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


def _refit_and_draw(fold: _Fold) -> Drawing:
    refit = fold.learner.fit(fold.seen, fold.y, fold.weights)
    if refit.model.estimator is fold.fitted_before:
        raise ModelError("`fit` returned the audited model, which has seen the rows to test")
    sweeper = Sweeper(refit, fold.settings)
    scale = _scale_for(refit, fold)

    def sweep(rows: pl.DataFrame, values: Sequence[pl.DataFrame]) -> list[np.ndarray | None]:
        curves: list[np.ndarray | None] = []
        for grid, raw in zip(values, sweeper.sweep(rows, values), strict=True):
            if isinstance(raw, ModelError):
                # A strict encoder refuses a rare level whose rows are all in this fold.
                seen_grid = with_seen_values(grid, fold.seen.select(grid.columns))
                (raw,) = sweeper.sweep(with_seen_values(rows, fold.seen), [seen_grid])
            curves.append(None if isinstance(raw, ModelError) else _scaled(raw, refit, scale, fold))
        return curves

    return draw(sweep, fold.tested, fold.grids, scale.noise)


def _scale_for(refit: Predictor, fold: _Fold) -> Scale:
    """The scale on which this refit's predictions can be set beside the audited model's."""
    raw = refit.raw(fold.seen.head(1))
    kind, name = fold.scale.kind.scale_for_refit(
        fold.scale.name, kind_of(refit.model), raw.shape[1]
    )
    return Scale(name, kind, max(refit.model.epsilon, fold.scale.epsilon), fold.scale.floor)


def _scaled(raw: np.ndarray, refit: Predictor, scale: Scale, fold: _Fold) -> np.ndarray:
    """(..., outputs) in the audited model's columns."""
    labels = refit.model.labels
    classes = fold.learner.classes
    if raw.shape[-1] > 1 and classes and set(labels) == set(classes):
        raw = raw[..., [labels.index(label) for label in classes]]
    scaled = scale.apply(raw)
    if fold.outputs == 1 and scaled.shape[-1] == 2 and scale.kind.is_class:
        return scaled[..., 1:]  # the audited function gives only the second class's probability
    if scaled.shape[-1] != fold.outputs:
        raise ModelError(f"it has {scaled.shape[-1]} outputs in place of {fold.outputs}")
    return scaled


def _handicap(seen_rows: int, pool_rows: int, refits: int) -> str | None:
    if seen_rows >= _LEAST_SHARE_OF_ROWS * pool_rows * (refits - 1) / refits:
        return None
    return (
        f"The refits saw only {seen_rows:,} of the {pool_rows:,} rows, so they may draw more "
        "noise than the model does; pass held-out rows, or set `lighten` to false."
    )
