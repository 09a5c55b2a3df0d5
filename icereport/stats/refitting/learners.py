"""Pairs the model's recipe with its target, and tries whether a refit is the same learner."""

from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np
import polars as pl
from scipy.stats import rankdata

from icereport.curves.batched import predict_rows
from icereport.curves.bound import BoundModel
from icereport.curves.grids import positions_of
from icereport.errors import one_line
from icereport.models.base import Model
from icereport.models.copies import structural_difference
from icereport.models.estimators import LostRecipe
from icereport.models.predictor import Predictor
from icereport.models.probes import ask
from icereport.models.refits import NoRecipe, Recipe, recipe_of, refit_context, stand_in
from icereport.models.response_types import response_type_of
from icereport.models.response_types.families import Family, class_codes
from icereport.models.response_types.target import Target
from icereport.models.scales import Scale
from icereport.results.output import Label
from icereport.stats.refitting.target import CannotRefit, read_target

_REMEDY = "Give the function that fits it as `fit`."
_TRIAL_ROWS = 1000
_TRIAL_ROWS_A_CLASS = 10
_TRIAL_REFITS = 150  # the first trial is as light as the lineups' refits
# A refit is too weak if it explains less than this share of what the model does, and not by chance.
_LEAST_SHARE_EXPLAINED = 0.8
_LEAST_GAP = 0.02  # of the target's variance
_STANDARD_ERRORS = 3


@dataclass(frozen=True, eq=False, kw_only=True)
class Refitter(Recipe):
    """A recipe, and the form of the target that it is fitted to."""

    family: Family
    classes: tuple[Label, ...]  # the labels that it is given for classes, if the target has any

    def readable(self, frame: pl.DataFrame) -> pl.DataFrame:
        """Rows or grid values as this learner takes them. A stand-in reads only numbers."""
        if self.stand_in_reason is None:
            return frame
        return pl.DataFrame([_as_numbers(column) for column in frame])

    def fit(self, rows: pl.DataFrame, y: np.ndarray, weights: np.ndarray | None) -> Predictor:
        """Fit to `readable` rows and a (rows, columns) response, in the form of `Target.values`."""
        if self.classes:
            y = np.array(self.classes)[class_codes(y)]
        elif y.shape[1] == 1:
            y = y[:, 0]
        return super().fit(rows, y, weights)

    def eta(self, refit: Predictor, raw: np.ndarray, y: np.ndarray) -> np.ndarray:
        """(rows, columns) the family's linear predictor, from raw predictions of a fit to `y`."""
        kind = response_type_of(refit.model)
        scale = "response"
        if self.classes:
            kind = kind.fitted_to_classes()
            scale = "centered_logodds"
            if kind.raw_is_probability:
                raw = raw.clip(0, 1)  # a regression on 0 and 1 can overshoot
        return self.family.eta_of(Scale(scale, kind, refit.model.epsilon).apply(raw), y)


def learner_and_target(
    bound: BoundModel, most_rows: int, purpose: str, refits: int = 0
) -> tuple[Refitter, Target]:
    """
    The learner to refit, and the table's target read for it. Raises `CannotRefit`.

    `most_rows` is how many rows a refit will see, which sets the size of a stand-in's leaves.
    `purpose` is a noun for what needs the refits, to use in messages. If the number of `refits` is
    given, a learner that is too heavy for so many is lightened, unless the settings forbid it.
    """
    with refit_context():
        target = read_target(bound, purpose)
    try:
        recipe = recipe_of(bound.model, bound.table, bound.settings, most_rows, refits)
    except NoRecipe as reason:
        return _stand_in(bound, target, most_rows, str(reason)), target
    except LostRecipe as reason:
        raise CannotRefit(f"{reason} {_REMEDY}") from None
    if bound.settings.fit is None:
        _require_same_learner(bound, target)
    refuses_negatives = bound.scale.kind.refuses_negatives or recipe.refuses_negatives
    if refuses_negatives and not (target.values < 0).any():
        target = replace(target, family=target.family.kept_nonnegative())
    return Refitter(**vars(recipe), family=target.family, classes=target.classes), target


def _stand_in(bound: BoundModel, target: Target, most_rows: int, reason: str) -> Refitter:
    if target.classes:
        loss = "log_loss"
    elif target.family.is_nonnegative:
        loss = "poisson"
    else:
        loss = "squared_error"
    outputs = target.values.shape[1]
    recipe = stand_in(bound.table.frame, loss, outputs, most_rows, bound.settings.seed, reason)
    return Refitter(**vars(recipe), family=target.family, classes=tuple(range(len(target.classes))))


def _as_numbers(column: pl.Series) -> pl.Series:
    if isinstance(column.dtype, pl.Enum):
        column = column.to_physical()
    return pl.Series(column.name, positions_of(column))


# The trial


def _require_same_learner(bound: BoundModel, target: Target) -> None:
    """Raise `CannotRefit` if a copy of the model, once fitted, turns out to be another learner."""
    if "refit" not in bound.trials:
        with refit_context():
            bound.trials["refit"] = _refit_fault(bound, target)
    if bound.trials["refit"] is not None:
        raise CannotRefit(f"{bound.trials['refit']} {_REMEDY}")


def _refit_fault(bound: BoundModel, target: Target) -> str | None:
    """
    Why refits would not be the model's learner, as a sentence.

    A light refit to a few rows clears nearly every model. Its lightness could be the cause of a
    difference, so only a full refit to all the rows is held against one.
    """
    rows = bound.table.sample(None, bound.settings.seed, shuffled=True)
    is_usable = np.isfinite(target.values).all(axis=1) & (bound.shares_of(np.sort(rows)) > 0)
    rows = rows[is_usable[rows]]
    few = rows[:_TRIAL_ROWS]
    if target.classes:
        codes = class_codes(target.values[rows])
        of_classes = [rows[codes == code][:_TRIAL_ROWS_A_CLASS] for code in np.unique(codes)]
        few = np.concatenate([few, *of_classes])
    if len(np.unique(target.values[few], axis=0)) < max(2, len(target.classes)):
        return None  # nothing can be refitted to such a target, and each statistic says so itself
    with suppress(Exception):  # it may need more rows
        if _difference(bound, target, np.unique(few), _TRIAL_REFITS) is None:
            return None
    try:
        difference = _difference(bound, target, np.sort(rows), refits=0)
    except Exception as error:
        return f"Refitting the model failed ({one_line(error.__cause__ or error)})."
    return difference and f"A copy of the model is another learner once it is fitted: {difference}."


def _difference(bound: BoundModel, target: Target, rows: np.ndarray, refits: int) -> str | None:
    """How a refit to some rows of the table differs from the model, as a clause."""
    settings = replace(bound.settings, lighten=True)
    recipe = recipe_of(bound.model, bound.table, settings, len(rows), refits)
    learner = Refitter(**vars(recipe), family=target.family, classes=target.classes)
    frame = bound.table.frame[rows]
    y = target.values[rows]
    weights = None if bound.table.weights is None else bound.table.weights[rows]
    refit = learner.fit(frame, y, weights)

    is_lightened = recipe.lightened is not None
    difference = structural_difference(bound.model.estimator, refit.model.estimator, is_lightened)
    if difference is not None:
        return difference

    raw = ask(bound.model, bound.table.layout, frame)
    if raw is None:
        return None
    # Whichever rows the model saw, the same learner fits those that it is given at least as well.
    own = _rank_products(y, raw, bound.model, target)
    theirs = _rank_products(y, predict_rows(refit, frame), refit.model, target)
    own_fit = max(own.mean(), 0) ** 2
    their_fit = max(theirs.mean(), 0) ** 2
    gap = np.mean(own - theirs)
    standard_error = np.std(own - theirs) / np.sqrt(len(rows))
    least_fit = min(_LEAST_SHARE_EXPLAINED * own_fit, own_fit - _LEAST_GAP)
    if their_fit < least_fit and gap > _STANDARD_ERRORS * standard_error:
        return (
            f"it explains {their_fit:.0%} of the target's ranks in the rows of its own fit, "
            f"and the model {own_fit:.0%}"
        )
    return None


def _rank_products(y: np.ndarray, raw: np.ndarray, model: Model, target: Target) -> np.ndarray:
    """
    (rows) terms whose mean is the rank correlation of the target with the raw predictions.

    Ranks make the comparison the same on any scale, and under any loss or class weights.
    """
    if raw.shape[1] > 1 and target.classes and set(model.labels) == set(target.classes):
        raw = raw[:, [model.labels.index(label) for label in target.classes]]
    if raw.shape[1] > 1 and model.link == "margin":
        raw = raw - raw.mean(axis=1, keepdims=True)
    predicted = raw[:, -y.shape[1] :]  # of two classes, the second
    return (_standard_ranks(y) * _standard_ranks(predicted)).mean(axis=1)


def _standard_ranks(columns: np.ndarray) -> np.ndarray:
    ranks = rankdata(np.nan_to_num(columns), axis=0) - (len(columns) + 1) / 2
    sd = ranks.std(axis=0)
    return ranks / np.where(sd > 0, sd, 1)
