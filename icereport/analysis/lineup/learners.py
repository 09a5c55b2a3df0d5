"""What gets refitted: the user's function, a copy of their estimator, or a stand-in."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import polars as pl
from sklearn.base import clone
from sklearn.compose import TransformedTargetRegressor
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.multioutput import MultiOutputRegressor

from icereport.analysis.lineup.target import Target, for_learner, read_target
from icereport.engine.bound import BoundModel
from icereport.engine.positions import positions_of
from icereport.errors import one_line
from icereport.inputs.layout import Layout
from icereport.inputs.libraries.refitting import parts, unfitted, weight_keyword
from icereport.inputs.predictor import Predictor, rebind
from icereport.results.output import Label

_MOST_STAND_IN_LEVELS = 255


@dataclass(frozen=True, eq=False)
class Learner:
    function: Callable[..., Any]  # (X, y, **weights) -> a fitted model
    weight_keyword: str | None
    layout: Layout
    classes: tuple[Label, ...]
    stand_in_reason: str | None = None

    def readable(self, frame: pl.DataFrame) -> pl.DataFrame:
        """Rows or grid_values as this learner takes them. A stand-in has no pipeline, so it gets plain numbers."""
        return (
            frame
            if self.stand_in_reason is None
            else pl.DataFrame([_as_numbers(column) for column in frame])
        )

    def fit(self, rows: pl.DataFrame, y: np.ndarray, weights: np.ndarray | None) -> Predictor:
        keywords = (
            {self.weight_keyword: weights.copy()}
            if self.weight_keyword and weights is not None
            else {}
        )
        fitted = self.function(self.layout.build(rows), for_learner(y, self.classes), **keywords)
        return rebind(fitted, self.layout, rows)


def learner_and_target(bound: BoundModel) -> tuple[Learner, Target]:
    function, layout, is_log = bound.settings.fit, bound.table.layout, bound.model.link == "log"
    if function is not None:
        target = read_target(bound, refuses_negatives=is_log)
        return Learner(function, _keyword_of(function), layout, target.classes), target
    template, reason = _template(bound)
    if template is None:
        target = read_target(bound, refuses_negatives=False)
        return _stand_in(bound, target, reason), target
    target = read_target(
        bound, refuses_negatives=is_log or any(map(_may_refuse_negatives, parts(template)))
    )
    function = partial(_fit_copy, template)
    return Learner(function, weight_keyword(template), layout, target.classes), target


def _template(bound: BoundModel) -> tuple[Any, str]:
    """An unfitted copy of the model, or None and why there is none."""
    estimator = bound.model.estimator
    if not hasattr(estimator, "fit") or not hasattr(estimator, "get_params"):
        return None, "The model does not carry the recipe that it was fitted by."
    try:
        template = unfitted(estimator, bound.settings.seed)
    except Exception as error:
        return None, f"The model could not be copied for refitting ({one_line(error)})."
    if any(getattr(part, "cv", None) == "prefit" for part in parts(template)):
        return None, "The model is built on parts that were fitted beforehand."
    return template, ""


def _stand_in(bound: BoundModel, target: Target, reason: str) -> Learner:
    frame = bound.table.frame
    is_nominal = [
        isinstance(column.dtype, pl.Enum) and len(column.dtype.categories) <= _MOST_STAND_IN_LEVELS
        for column in frame
    ]
    shared = {
        "max_iter": 50,
        "learning_rate": 0.15,
        "max_leaf_nodes": 8,
        "min_samples_leaf": int(
            np.clip(min(frame.height, bound.settings.lineup_rows) // 20, 3, 20)
        ),
        "l2_regularization": 1.0 if target.classes else 0.0,
        "categorical_features": is_nominal if any(is_nominal) else None,
        "early_stopping": False,
        "random_state": bound.settings.seed,
    }
    if target.classes:
        booster = HistGradientBoostingClassifier(**shared)
    else:
        booster = HistGradientBoostingRegressor(
            "poisson" if target.family.positive else "squared_error", **shared
        )
    template = (
        booster if target.classes or target.values.shape[1] == 1 else MultiOutputRegressor(booster)
    )
    codes = tuple(range(len(target.classes)))
    return Learner(partial(_fit_copy, template), "sample_weight", Layout("numpy"), codes, reason)


def _fit_copy(template: Any, X: Any, y: np.ndarray, **weights: np.ndarray) -> Any:
    estimator = clone(template)
    estimator.fit(X, y, **weights)
    return estimator


def _keyword_of(function: Callable[..., Any]) -> str | None:
    try:
        return (
            "sample_weight" if "sample_weight" in inspect.signature(function).parameters else None
        )
    except (TypeError, ValueError):
        return None


def _may_refuse_negatives(part: Any) -> bool:
    if isinstance(part, TransformedTargetRegressor):
        return part.func is not None or getattr(part.transformer, "method", None) == "box-cox"
    return "poisson" in (getattr(part, "criterion", None), getattr(part, "loss", None))


def _as_numbers(column: pl.Series) -> pl.Series:
    return pl.Series(
        column.name,
        positions_of(column.to_physical() if isinstance(column.dtype, pl.Enum) else column),
    )
