"""
Gets the curves to test by cross-fitting: each fold's rows are swept by a refit to the other folds.

The audited model may have seen every row, so the refits stand in for it. How far they lie apart
also tells a comparison what mere retraining can change.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import polars as pl

from icereport.curves.bound import BoundModel
from icereport.curves.sweeper import Sweeper
from icereport.curves.swept import SweptCurves
from icereport.errors import ModelError
from icereport.maths import moments
from icereport.models.libraries.registry import library_of
from icereport.models.refits import parts
from icereport.models.response_types import response_type_of
from icereport.models.response_types.families import class_codes
from icereport.models.response_types.target import Target
from icereport.models.scales import Scale
from icereport.results.evidence import Testing
from icereport.settings import Settings
from icereport.stats.bins import cell_of_rows, thinned_feature
from icereport.stats.evidence.drawing import (
    Drawing,
    Grids,
    SweepFunction,
    Unseen,
    UsableRows,
    choose_rows,
    draw,
)
from icereport.stats.refitting import CannotRefit, Learner, RefitRunner, learner_and_target
from icereport.stats.refitting.folds import predict_held_out, with_seen_values

_COMMON_ROWS = 200

_PURPOSE = "test of interactions"
_FEWEST_REFITS = 2  # so that no verdict rests on the luck of one fit
_MOST_ROWS = 8000  # that a refit sees
_MOST_BINNED_VALUES = 800_000  # rows x columns, for a booster that bins them and so is far quicker
_LEAST_SHARE_OF_ROWS = 1 / 3  # a refit that sees less of its folds is no match for the model
_SEEDS = 2**31  # the most that every library takes


@dataclass(frozen=True, eq=False)
class CommonRows:
    """Rows and grids on which every refit is swept, so that only the refits differ."""

    rows: pl.DataFrame
    shares: np.ndarray  # (rows)
    grids: Mapping[str, pl.DataFrame]
    cell_shares: Mapping[str, np.ndarray]  # (cells) of the table's rows

    @classmethod
    def of(cls, swept: SweptCurves) -> "CommonRows":
        """A sample of the table, and a coarse grid for each feature that has curves."""
        bound = swept.bound
        rows = bound.table.sample(_COMMON_ROWS, bound.settings.seed)
        grids = {}
        cell_shares = {}
        for name in swept.raw:
            feature = thinned_feature(bound.catalogue.features[name])
            cells = cell_of_rows(feature)
            size = feature.grid_values.height
            counts = np.bincount(cells[cells >= 0], minlength=size)[:size]
            grids[name] = feature.grid_values
            cell_shares[name] = moments.normalised(counts + 1e-12, size)
        return cls(bound.table.frame[rows], bound.shares_of(rows), grids, cell_shares)


@dataclass(frozen=True, eq=False)
class Averages:
    """One refit's averages over the common rows."""

    response: np.ndarray  # (outputs)
    curves: dict[str, np.ndarray]  # (cells, outputs) centred, on the report's scale

    @classmethod
    def of(cls, sweep: SweepFunction, responses: np.ndarray, common: CommonRows) -> "Averages":
        """`responses` (rows, outputs) holds the refit's predictions for the common rows."""
        curves = {}
        found = sweep(common.rows, list(common.grids.values()))
        for name, its_curves in zip(common.grids, found, strict=True):
            if its_curves is not None and np.isfinite(its_curves).all():
                average = np.tensordot(common.shares, its_curves, 1)
                curves[name] = average - common.cell_shares[name] @ average
        return cls(common.shares @ responses, curves)


def with_distances(
    testing: Testing, refits: Sequence[Averages], common: CommonRows, columns: Sequence[int]
) -> Testing:
    """Add the root mean square distance between two refits, for the outputs in `columns`."""
    by_feature = {}
    for name, shares in common.cell_shares.items():
        if all(name in refit.curves for refit in refits):
            squares = _squared_distances([refit.curves[name] for refit in refits])
            by_feature[name] = np.sqrt(shares @ squares)
    of_means = np.sqrt(_squared_distances([refit.response for refit in refits]))
    if not all(np.isfinite(found).all() for found in (of_means, *by_feature.values())):
        return testing
    return replace(
        testing,
        refit_mean_distance=tuple(float(of_means[column]) for column in columns),
        refit_distances=tuple(
            {name: float(found[column]) for name, found in by_feature.items()} for column in columns
        ),
    )


def _squared_distances(values: list[np.ndarray]) -> np.ndarray:
    """The mean over all pairs of refits, which is twice the variance between them."""
    with np.errstate(all="ignore"):
        # From the first refit, so that equal refits are exactly zero apart.
        return 2 * np.var(np.array(values) - values[0], axis=0, ddof=1)


@dataclass(frozen=True, eq=False)
class Fold:
    """All that a worker needs for one refit."""

    learner: Learner
    seen: pl.DataFrame
    y: np.ndarray  # (seen rows, columns)
    weights: np.ndarray | None  # (seen rows)
    tested: pl.DataFrame
    grids: Grids
    common: CommonRows | None  # None if the refits' variation is not wanted
    scale: Scale  # the report's
    outputs: int
    settings: Settings


def refit_and_draw(fold: Fold) -> tuple[Drawing, Averages | None]:
    """What a refit draws for the fold's tested rows, and its averages over the common rows."""
    refit = _Refit(fold)
    drawing = draw(refit.sweep, fold.tested, fold.grids, refit.scale.noise)
    if fold.common is None:
        return drawing, None
    return drawing, Averages.of(refit.sweep, refit.responses(fold.common.rows), fold.common)


class _Refit:
    def __init__(self, fold: Fold) -> None:
        self._fold = fold
        self._predictor = fold.learner.fit(fold.seen, fold.y, fold.weights)
        self._sweeper = Sweeper(self._predictor, fold.settings)
        model = self._predictor.model
        audited = fold.scale
        raw_columns = self._predictor.raw(fold.seen.head(1)).shape[1]
        response_type, name = audited.kind.scale_for_refit(
            audited.name, response_type_of(model), raw_columns
        )
        self.scale = Scale(name, response_type, max(model.epsilon, audited.epsilon), audited.floor)

    def sweep(self, rows: pl.DataFrame, grids: Sequence[pl.DataFrame]) -> list[np.ndarray | None]:
        seen = self._fold.seen
        curves: list[np.ndarray | None] = []
        for grid, raw in zip(grids, self._sweeper.sweep(rows, grids), strict=True):
            if isinstance(raw, ModelError):
                # A strict encoder refuses a rare level whose rows are all in this fold.
                seen_grid = with_seen_values(grid, seen.select(grid.columns))
                (raw,) = self._sweeper.sweep(with_seen_values(rows, seen), [seen_grid])
            if isinstance(raw, ModelError):
                curves.append(None)
            else:
                curves.append(self._on_scale(raw, self.scale))
        return curves

    def responses(self, rows: pl.DataFrame) -> np.ndarray:
        raw = predict_held_out(self._predictor, rows, self._fold.seen)
        return self._on_scale(raw, replace(self.scale, name="response"))

    def _on_scale(self, raw: np.ndarray, scale: Scale) -> np.ndarray:
        """(..., outputs) in the audited model's columns."""
        labels = self._predictor.model.labels
        classes = self._fold.learner.classes
        if raw.shape[-1] > 1 and classes and set(labels) == set(classes):
            raw = raw[..., [labels.index(label) for label in classes]]
        scaled = scale.apply(raw)
        outputs = self._fold.outputs
        if outputs == 1 and scaled.shape[-1] == 2 and scale.kind.is_class:
            return scaled[..., 1:]  # the audited function gives only the second class's probability
        if scaled.shape[-1] != outputs:
            raise ModelError(f"it has {scaled.shape[-1]} outputs in place of {outputs}")
        return scaled


def from_refits(
    swept: SweptCurves,
    target: Target,
    usable: UsableRows,
    grids: Grids,
    most_rows: int,
    rng: np.random.Generator,
) -> Unseen:
    """What refits draw for at most `most_rows` of the usable rows. Raises `CannotRefit`."""
    bound = swept.bound
    settings = bound.settings
    fold_of_rows = usable.folds(settings.refits, rng)
    chosen, sampling_weights = _tested_rows(usable, fold_of_rows, most_rows, rng)
    used, fold_of_chosen = np.unique(fold_of_rows[chosen], return_inverse=True)

    most_seen = most_seen_rows(bound)
    common = CommonRows.of(swept)
    folds = []
    for index, number in enumerate(used):
        learner, y = _learner_and_response(bound, target, usable, most_seen, index)
        seen, weights = _seen_rows(usable, fold_of_rows != number, most_seen, learner, target, rng)
        fold = Fold(
            learner=learner,
            seen=bound.table.frame[seen],
            y=y[seen],
            weights=weights,
            tested=bound.table.frame[usable.rows[chosen[fold_of_chosen == index]]],
            grids=grids,
            # Lightened refits vary more than retrains of the model would.
            common=None if learner.lightened or not common.grids else common,
            scale=bound.scale,
            outputs=target.values.shape[1],
            settings=Settings(jobs=1, progress=False, tree_sweep=settings.tree_sweep),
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
        handicap=_handicap(seen_rows, len(usable.rows), settings.refits),
    )


def _learner_and_response(
    bound: BoundModel, target: Target, usable: UsableRows, most_rows: int, index: int
) -> tuple[Learner, np.ndarray]:
    """The learner of one refit, and the (table rows, columns) response that it is fitted to."""
    # With one seed for all, a network's refits would agree more than its retrains do.
    settings = replace(bound.settings, seed=(bound.settings.seed + index) % _SEEDS)
    reseeded = replace(bound, settings=settings)
    learner, labelled = learner_and_target(reseeded, most_rows, _PURPOSE, settings.refits)
    if learner.stand_in_reason is not None:
        # Another learner's interactions would say nothing about this one's.
        raise CannotRefit(f"{learner.stand_in_reason} A `fit` function can supply the refits.")
    if not labelled.classes:
        return learner, target.values
    if target.offset.any():
        raise CannotRefit("A classifier cannot be refitted with an offset.")
    counts = np.bincount(class_codes(labelled.values[usable.rows]), minlength=len(labelled.classes))
    if not counts.all():
        absent = labelled.classes[counts.argmin()]
        raise CannotRefit(f"No row has the class {absent!r}, so a refit could not predict it.")
    return learner, labelled.values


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
    usable: UsableRows, folds: np.ndarray, most_rows: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """
    Indices among the usable rows, fold after fold, and their sampling weights.

    They come from as few folds as hold enough rows of every stratum, which saves refits.
    """
    can_be_tested = folds >= 0
    sizes = np.bincount(usable.strata[can_be_tested])
    sizes = sizes[sizes > 0]
    count = len(np.unique(folds[can_be_tested]))
    if count < _FEWEST_REFITS:
        raise CannotRefit("The rows are too few, or in too few groups, to be split into folds.")
    needed = np.ceil(count * most_rows / (len(sizes) * sizes.min()))
    used = np.unique(folds[can_be_tested])[: max(int(needed), _FEWEST_REFITS)]
    candidates = np.flatnonzero(np.isin(folds, used))
    picked, weights = choose_rows(usable.strata[candidates], most_rows, rng)
    by_fold = np.argsort(folds[candidates[picked]], kind="stable")
    return candidates[picked][by_fold], weights[by_fold]


def _seen_rows(
    usable: UsableRows,
    may_be_seen: np.ndarray,
    most_rows: int,
    learner: Learner,
    target: Target,
    rng: np.random.Generator,
) -> tuple[np.ndarray, np.ndarray | None]:
    """The indices in the table of the rows that one refit sees, and their weights if needed."""
    strata = usable.strata[may_be_seen]
    if learner.weight_keyword is None and not learner.classes:
        # Unweighted, a surplus of events would distort amounts. It only shifts log-odds.
        strata = np.zeros_like(strata)
    picked, sampling_weights = choose_rows(strata, most_rows, rng)
    rows = usable.rows[may_be_seen][picked]
    weights = target.weights[rows] * sampling_weights
    if np.ptp(weights) == 0:
        return rows, None
    return rows, weights


def _handicap(seen_rows: int, usable_rows: int, refits: int) -> str | None:
    if seen_rows >= _LEAST_SHARE_OF_ROWS * usable_rows * (refits - 1) / refits:
        return None
    return (
        f"The refits saw only {seen_rows:,} of the {usable_rows:,} rows, so they may draw more "
        "noise than the model does; pass held-out rows, or set `lighten` to false."
    )
