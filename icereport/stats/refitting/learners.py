"""Chooses what is refitted: the user's `fit` function, a copy of their estimator, or a stand-in."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import polars as pl
from sklearn.base import clone
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.multioutput import MultiOutputRegressor

from icereport.curves.bound import BoundModel
from icereport.curves.grids import positions_of
from icereport.data.layout import Layout
from icereport.errors import one_line
from icereport.models.predictor import Predictor, rebind
from icereport.models.refits import (
    may_refuse_negatives,
    parts,
    refit_context,
    unfitted,
    weight_keyword,
)
from icereport.models.response_types import response_type_of
from icereport.models.response_types.families import Family, class_codes
from icereport.models.response_types.target import Target
from icereport.models.scales import Scale
from icereport.results.output import Label
from icereport.stats.refitting.lightening import bins_values, lighten, tree_count
from icereport.stats.refitting.target import CannotRefit, read_target

_MOST_STAND_IN_LEVELS = 255  # the most that histogram boosting takes as categories


@dataclass(frozen=True, eq=False)
class Learner:
    """A way of fitting a model to rows. It is small enough to send to a worker."""

    function: Callable[..., Any]  # (X, y, **weights) -> a fitted model
    weight_keyword: str | None  # how `function` takes row weights, if it does
    layout: Layout  # how it takes rows
    family: Family
    classes: tuple[Label, ...]  # the labels that it is given for classes, if the target has any
    stand_in_reason: str | None = None  # why it is not the audited model's own learner
    lightened: str | None = None  # how it was made lighter, as in "40 trees in place of 500"
    bins_values: bool = False  # it is a booster that is quick on many rows
    trees: int = 0  # in its ensembles, if it is known to have any

    def readable(self, frame: pl.DataFrame) -> pl.DataFrame:
        """Rows or grid values as this learner takes them. A stand-in reads only numbers."""
        if self.stand_in_reason is None:
            return frame
        return pl.DataFrame([_as_numbers(column) for column in frame])

    def fit(self, rows: pl.DataFrame, y: np.ndarray, weights: np.ndarray | None) -> Predictor:
        """Fit to `readable` rows and a (rows, columns) response, in the form of `Target.values`."""
        # The learner gets copies, because it may change what it is given.
        keywords = {}
        if self.weight_keyword and weights is not None:
            keywords[self.weight_keyword] = weights.copy()
        if self.classes:
            response = np.array(self.classes)[class_codes(y)]
        elif y.shape[1] == 1:
            response = y[:, 0].copy()
        else:
            response = y.copy()
        fitted = self.function(self.layout.build(rows), response, **keywords)
        return rebind(fitted, self.layout, rows)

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
    lightened = None
    is_binned = False
    trees = 0
    with refit_context():
        target = read_target(bound, purpose)
        refuses_negatives = bound.scale.kind.refuses_negatives
        function = bound.settings.fit
        if function is not None:
            keyword = _weight_keyword_of(function)
        else:
            try:
                template = _unfitted_copy(bound)
            except CannotRefit as reason:
                return _stand_in(bound, target, most_rows, str(reason)), target
            if refits and bound.settings.lighten:
                rows, columns = bound.table.frame.shape
                template, lightened = lighten(template, min(rows, most_rows), columns, refits)
            function = partial(_fit_copy, template)
            keyword = weight_keyword(template)
            is_binned = bins_values(template)
            trees = tree_count(template)
            refuses_negatives = refuses_negatives or may_refuse_negatives(template)
    if refuses_negatives and not (target.values < 0).any():
        target = replace(target, family=target.family.kept_nonnegative())
    learner = Learner(
        function=function,
        weight_keyword=keyword,
        layout=bound.table.layout,
        family=target.family,
        classes=target.classes,
        lightened=lightened,
        bins_values=is_binned,
        trees=trees,
    )
    return learner, target


def _unfitted_copy(bound: BoundModel) -> Any:
    estimator = bound.model.estimator
    if not hasattr(estimator, "fit") or not hasattr(estimator, "get_params"):
        raise CannotRefit("The model does not carry the recipe that it was fitted by.")
    try:
        template = unfitted(estimator, bound.settings.seed)
    except Exception as error:
        raise CannotRefit(
            f"The model could not be copied for refitting ({one_line(error)})."
        ) from error
    if any(getattr(part, "cv", None) == "prefit" for part in parts(template)):
        raise CannotRefit("The model is built on parts that were fitted beforehand.")
    return template


def _stand_in(bound: BoundModel, target: Target, most_rows: int, reason: str) -> Learner:
    """A small histogram booster, for a model that cannot be refitted itself."""
    frame = bound.table.frame
    rows = min(frame.height, most_rows)
    parameters: dict[str, Any] = {
        "max_iter": 50,
        "learning_rate": 0.15,
        "max_leaf_nodes": 8,
        "min_samples_leaf": int(np.clip(rows // 20, 3, 20)),
        "categorical_features": None,
        "early_stopping": False,
        "random_state": bound.settings.seed,
    }
    is_nominal = [_has_few_levels(column) for column in frame]
    if any(is_nominal):
        parameters["categorical_features"] = is_nominal
    if target.classes:
        booster = HistGradientBoostingClassifier(l2_regularization=1.0, **parameters)
    else:
        loss = "poisson" if target.family.is_nonnegative else "squared_error"
        booster = HistGradientBoostingRegressor(loss, **parameters)
        if target.values.shape[1] > 1:
            booster = MultiOutputRegressor(booster)
    return Learner(
        function=partial(_fit_copy, booster),
        weight_keyword="sample_weight",
        layout=Layout("numpy"),
        family=target.family,
        classes=tuple(range(len(target.classes))),
        stand_in_reason=reason,
        bins_values=True,
    )


def _has_few_levels(column: pl.Series) -> bool:
    dtype = column.dtype
    return isinstance(dtype, pl.Enum) and len(dtype.categories) <= _MOST_STAND_IN_LEVELS


def _fit_copy(template: Any, X: Any, y: np.ndarray, **weights: np.ndarray) -> Any:
    estimator = clone(template)
    estimator.fit(X, y, **weights)
    return estimator


def _weight_keyword_of(function: Callable[..., Any]) -> str | None:
    try:
        parameters = inspect.signature(function).parameters
    except (TypeError, ValueError):  # some compiled functions have no signature
        return None
    if "sample_weight" in parameters:
        return "sample_weight"
    return None


def _as_numbers(column: pl.Series) -> pl.Series:
    if isinstance(column.dtype, pl.Enum):
        column = column.to_physical()
    return pl.Series(column.name, positions_of(column))
