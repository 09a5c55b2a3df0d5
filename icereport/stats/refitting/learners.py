"""Pairs the model's recipe with the target that it is refitted to."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from icereport.curves.bound import BoundModel
from icereport.curves.grids import positions_of
from icereport.models.predictor import Predictor
from icereport.models.refits import NoRecipe, Recipe, recipe_of, refit_context, stand_in
from icereport.models.response_types import response_type_of
from icereport.models.response_types.families import Family, class_codes
from icereport.models.response_types.target import Target
from icereport.models.scales import Scale
from icereport.results.output import Label
from icereport.stats.refitting.target import read_target


@dataclass(frozen=True, eq=False, kw_only=True)
class Learner(Recipe):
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
) -> tuple[Learner, Target]:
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
    refuses_negatives = bound.scale.kind.refuses_negatives or recipe.refuses_negatives
    if refuses_negatives and not (target.values < 0).any():
        target = replace(target, family=target.family.kept_nonnegative())
    return Learner(**vars(recipe), family=target.family, classes=target.classes), target


def _stand_in(bound: BoundModel, target: Target, most_rows: int, reason: str) -> Learner:
    if target.classes:
        loss = "log_loss"
    elif target.family.is_nonnegative:
        loss = "poisson"
    else:
        loss = "squared_error"
    outputs = target.values.shape[1]
    recipe = stand_in(bound.table.frame, loss, outputs, most_rows, bound.settings.seed, reason)
    return Learner(**vars(recipe), family=target.family, classes=tuple(range(len(target.classes))))


def _as_numbers(column: pl.Series) -> pl.Series:
    if isinstance(column.dtype, pl.Enum):
        column = column.to_physical()
    return pl.Series(column.name, positions_of(column))
