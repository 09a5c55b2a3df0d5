"""
Gets the curves to test by cross-fitting: each fold's rows are swept by a refit to the other folds.

The audited model may have seen every row, so the refits stand in for it.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TypeVar

import numpy as np
import polars as pl

from icereport.curves.bound import BoundModel
from icereport.curves.progress import stage
from icereport.curves.sweeper import Sweeper
from icereport.errors import ModelError
from icereport.models.libraries.registry import library_of
from icereport.models.pipelines import parts
from icereport.models.response_types import response_type_of
from icereport.models.response_types.families import class_codes
from icereport.models.response_types.target import Target
from icereport.models.scales import Scale
from icereport.results.evidence import Testing
from icereport.settings import Settings
from icereport.stats.evidence.drawing import Drawing, Grids, Unseen, UsableRows, choose_rows, draw
from icereport.stats.refitting import CannotRefit, RefitRunner, Refitter, learner_and_target
from icereport.stats.refitting.folds import predict_held_out, with_seen_values

Answer = TypeVar("Answer")

_RANDOM_STREAM = 12
_PURPOSE = "test of interactions"
_FEWEST_REFITS = 2  # so that no verdict rests on the luck of one fit
_MOST_ROWS = 8000  # that a refit sees
_MOST_BINNED_VALUES = 800_000  # rows x columns, for a booster that bins them and so is far quicker
_LEAST_SHARE_OF_ROWS = 0.2  # a refit that sees less of the table is no match for the model
_SEEDS = 2**31  # the most that every library takes
_COMMON_ROWS = 50  # on which refits are told apart


@dataclass(frozen=True, eq=False)
class Fold:
    """All that a worker needs for one refit."""

    learner: Refitter
    seen: pl.DataFrame
    y: np.ndarray  # (seen rows, columns)
    weights: np.ndarray | None  # (seen rows)
    scale: Scale  # the report's
    outputs: int
    settings: Settings

    @classmethod
    def of(
        cls,
        bound: BoundModel,
        target: Target,
        usable: UsableRows,
        may_be_seen: np.ndarray,
        most_rows: int,
        index: int,
    ) -> "Fold":
        """A refit to at most `most_rows` of the usable rows that the mask allows."""
        learner, y = _learner_and_response(bound, target, usable, most_rows, index)
        rng = np.random.default_rng([bound.settings.seed, _RANDOM_STREAM, index])
        seen, weights = _seen_rows(usable, may_be_seen, most_rows, learner, target, rng)
        return cls(
            learner=learner,
            seen=bound.table.frame[seen],
            y=y[seen],
            weights=weights,
            scale=bound.scale,
            outputs=target.values.shape[1],
            settings=Settings(jobs=1, progress=False, tree_sweep=bound.settings.tree_sweep),
        )


class Refit:
    """A fold's fitted model, which answers in the audited model's columns."""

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
        """Each grid's (rows, cells, outputs) curves on the report's scale."""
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
        """(rows, outputs) predictions for rows that it has not seen."""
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


def run_refits(bound: BoundModel, works: Sequence[Callable[[], Answer]]) -> list[Answer]:
    """The result of each piece of work on a refit. Raises `CannotRefit` if any fails."""
    runner = RefitRunner.of(bound, rows_setting="refits")
    answers = runner.run([(_PURPOSE, work) for work in works])
    if runner.failures:
        raise CannotRefit(runner.failures[_PURPOSE])
    return answers[_PURPOSE]


def _fit_and_draw(
    fold: Fold, refit: Refit | None, rows: pl.DataFrame, grids: Grids
) -> tuple[Refit, Drawing]:
    refit = refit or Refit(fold)
    return refit, draw(refit.sweep, rows, grids, refit.scale.noise)


class CrossFit:
    """The folds and their refits. Each is fitted when its rows are first needed, and then kept."""

    def __init__(
        self, bound: BoundModel, target: Target, usable: UsableRows, rng: np.random.Generator
    ) -> None:
        self._bound = bound
        self._target = target
        self._usable = usable
        self._fold_of_rows, self._may_be_seen = usable.folds(_fold_count(bound, usable), rng)
        self._folds: dict[int, Fold] = {}
        self._refits: dict[int, Refit] = {}

    def draw(self, grids: Grids, most_rows: int, rng: np.random.Generator) -> Unseen:
        """What refits draw for at most `most_rows` of the usable rows. Raises `CannotRefit`."""
        bound = self._bound
        usable = self._usable
        chosen, sampling_weights = _tested_rows(usable, self._fold_of_rows, most_rows, rng)
        used, fold_of_chosen = np.unique(self._fold_of_rows[chosen], return_inverse=True)
        works = []
        for index, number in enumerate(used):
            rows = bound.table.frame[usable.rows[chosen[fold_of_chosen == index]]]
            refit = self._refits.get(number)
            works.append(partial(_fit_and_draw, self._fold(number), refit, rows, grids))
        with stage("Refits"):
            refits, drawings = zip(*run_refits(bound, works), strict=True)
        self._refits.update(zip(used, refits, strict=True))
        if bound.settings.fit is not None:
            _require_fresh_fits(bound, refits)

        seen_rows = max(self._folds[number].seen.height for number in used)
        lightened = self._folds[used[0]].learner.lightened
        return Unseen(
            chosen=chosen,
            sampling_weights=sampling_weights,
            folds=fold_of_chosen,
            drawings=list(drawings),
            testing=Testing("refits", len(chosen), len(used), lightened, refit_rows=seen_rows),
            variance_factor=self._variance_factor(chosen, used),
            handicap=_handicap(seen_rows, len(usable.rows)),
        )

    def _variance_factor(self, chosen: np.ndarray, used: np.ndarray) -> float:
        """
        Tested rows help to fit the other folds' refits, so the folds' scores are correlated.

        That at most doubles the variance of their sum, if every group that a refit sees is tested.
        """
        groups = self._usable.groups.T
        is_tested = np.any([np.isin(one, one[chosen]) for one in groups], axis=0)
        return 1 + float(np.mean([is_tested[self._may_be_seen[fold]].mean() for fold in used]))

    def _fold(self, number: int) -> Fold:
        if number not in self._folds:
            bound = self._bound
            may_be_seen = self._may_be_seen[number]
            self._folds[number] = Fold.of(
                bound, self._target, self._usable, may_be_seen, most_seen_rows(bound), int(number)
            )
        return self._folds[number]


def _learner_and_response(
    bound: BoundModel, target: Target, usable: UsableRows, most_rows: int, index: int
) -> tuple[Refitter, np.ndarray]:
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


def _require_fresh_fits(bound: BoundModel, refits: Sequence[Refit]) -> None:
    """A `fit` function that hands back the audited model would be tested on rows that it saw."""
    rows = bound.table.frame[bound.table.sample(_COMMON_ROWS, bound.settings.seed)]
    first, *others = run_refits(bound, [partial(refit.responses, rows) for refit in refits])
    if all(np.array_equal(first, other) for other in others):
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


def _fold_count(bound: BoundModel, usable: UsableRows) -> int:
    """As many as `refits`, or fewer if each refit would still get all the rows that it may see."""
    sizes = np.bincount(usable.strata)
    share_seen = most_seen_rows(bound) / (len(sizes) * sizes.min())
    enough = [
        count
        for count in range(_FEWEST_REFITS, bound.settings.refits)
        if (count - 1) / count >= share_seen
    ]
    return min(enough, default=bound.settings.refits)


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
    learner: Refitter,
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


def _handicap(seen_rows: int, usable_rows: int) -> str | None:
    if seen_rows >= _LEAST_SHARE_OF_ROWS * usable_rows:
        return None
    return (
        f"The refits saw only {seen_rows:,} of the {usable_rows:,} rows, so they may draw more "
        "noise than the model does; pass held-out rows, or set `lighten` to false."
    )
