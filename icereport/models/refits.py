"""
Fits a model again: by the user's `fit` function, as a copy of their estimator, or as a stand-in.

This says what is fitted and how. The target, the folds and the workers belong to the statistics.
"""

import inspect
import io
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout
from copy import deepcopy
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import polars as pl
import sklearn
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.multioutput import MultiOutputRegressor

from icereport.data.layout import Layout
from icereport.data.table import Table
from icereport.errors import one_line
from icereport.models.base import Model
from icereport.models.copies import fit_arguments, unfitted, weight_keyword
from icereport.models.estimators import Estimator, LostRecipe
from icereport.models.libraries.registry import adapt, library_of
from icereport.models.lightening import bins_values, lighten, tree_count
from icereport.models.pipelines import fitted_parts, parts
from icereport.models.predictor import Predictor
from icereport.models.probes import PROBE_ROWS
from icereport.process import ProcessWide, one_blas_thread, silence_warnings, thread_pools
from icereport.settings import Settings

_MOST_STAND_IN_LEVELS = 255  # the most that histogram boosting takes as categories


class NoRecipe(Exception):
    """The model has no learner to refit. The message is why, as a sentence."""


@dataclass(frozen=True, eq=False)
class Recipe:
    """A way of fitting a model to rows. It is small enough to send to a worker."""

    function: Callable[..., Any]  # (X, y, **weights) -> a fitted model
    weight_keyword: str | None  # how `function` takes row weights, if it does
    layout: Layout  # how it takes rows
    stand_in_reason: str | None = None  # why it is not the audited model's own learner
    lightened: str | None = None  # how it was made lighter, as in "40 trees in place of 500"
    bins_values: bool = False  # it is a booster that is quick on many rows
    trees: int = 0  # in its ensembles, if it is known to have any
    refuses_negatives: bool = False  # its fit may fail on a negative target

    def fit(self, rows: pl.DataFrame, y: np.ndarray, weights: np.ndarray | None) -> Predictor:
        """Fit to rows and their target. A stand-in takes only numbers, with codes for levels."""
        # The learner gets copies, because it may change what it is given.
        keywords = {}
        if self.weight_keyword and weights is not None:
            keywords[self.weight_keyword] = weights.copy()
        refit = adapt(self.function(self.layout.build(rows), y.copy(), **keywords))
        with silence_warnings:
            refit.detect_output(self.layout.build(rows.head(PROBE_ROWS)))
        return Predictor(refit, self.layout)


def recipe_of(
    model: Model, table: Table, settings: Settings, most_rows: int, refits: int = 0
) -> Recipe:
    """
    The user's `fit` function, or else the model's own learner. Raises `NoRecipe` or `LostRecipe`.

    `most_rows` is how many rows a refit will see. If the number of `refits` is given, a learner
    that is too heavy for so many is lightened, unless the settings forbid it.
    """
    if settings.fit is not None:
        return Recipe(settings.fit, _weight_keyword_of(settings.fit), table.layout)
    with refit_context():
        template = _template_of(model, settings.seed)
        lightened = None
        if refits and settings.lighten:
            rows, columns = table.frame.shape
            template, lightened = lighten(template, min(rows, most_rows), columns, refits)
        return Recipe(
            function=partial(_fit_copy, template, **fit_arguments(model.estimator)),
            weight_keyword=weight_keyword(template),
            layout=table.layout,
            lightened=lightened,
            bins_values=bins_values(template),
            trees=tree_count(template),
            refuses_negatives=may_refuse_negatives(template),
        )


def stand_in(
    frame: pl.DataFrame, loss: str, outputs: int, most_rows: int, seed: int, reason: str
) -> Recipe:
    """
    A small histogram booster, for a model that cannot be refitted itself for this `reason`.

    `loss` is "log_loss" for classes, and otherwise "poisson" or "squared_error".
    """
    rows = min(frame.height, most_rows)
    parameters: dict[str, Any] = {
        "max_iter": 50,
        "learning_rate": 0.15,
        "max_leaf_nodes": 8,
        "min_samples_leaf": int(np.clip(rows // 20, 3, 20)),
        "categorical_features": None,
        "early_stopping": False,
        "random_state": seed,
    }
    is_nominal = [_has_few_levels(column) for column in frame]
    if any(is_nominal):
        parameters["categorical_features"] = is_nominal
    if loss == "log_loss":
        booster = HistGradientBoostingClassifier(l2_regularization=1.0, **parameters)
    else:
        booster = HistGradientBoostingRegressor(loss, **parameters)
        if outputs > 1:
            booster = MultiOutputRegressor(booster)
    function = partial(_fit_copy, booster)
    return Recipe(function, "sample_weight", Layout("numpy"), reason, bins_values=True)


def may_refuse_negatives(template: Any) -> bool:
    """Whether fitting some part of the estimator may fail on a negative target."""
    return any(library_of(part).may_refuse_negatives() for part in parts(template))


def _has_few_levels(column: pl.Series) -> bool:
    dtype = column.dtype
    return isinstance(dtype, pl.Enum) and len(dtype.categories) <= _MOST_STAND_IN_LEVELS


def _fit_copy(template: Any, X: Any, y: np.ndarray, **arguments: Any) -> Any:
    estimator = deepcopy(template)
    estimator.fit(X, y, **arguments)
    return estimator


def _weight_keyword_of(function: Callable[..., Any]) -> str | None:
    try:
        parameters = inspect.signature(function).parameters
    except (TypeError, ValueError):  # some compiled functions have no signature
        return None
    if "sample_weight" in parameters:
        return "sample_weight"
    return None


def _template_of(model: Model, seed: int) -> Any:
    if not isinstance(model, Estimator) or not model.holds_recipe():
        raise NoRecipe("The model does not carry the recipe that it was fitted by.")
    if any(getattr(part, "cv", None) == "prefit" for part in fitted_parts(model.estimator)):
        raise NoRecipe("The model is built on parts that were fitted beforehand.")
    try:
        return unfitted(model.estimator, seed)
    except LostRecipe:
        raise
    except Exception as error:
        raise NoRecipe(
            f"The model could not be copied for refitting ({one_line(error)})."
        ) from error


_SILENCE_PRINTING = ProcessWide(lambda: redirect_stdout(io.StringIO()))


@contextmanager
def refit_context() -> Iterator[None]:
    """
    The surroundings in which a model is refitted.

    It gets one thread whatever `jobs` is, because the order of a sum, and so the fit, can depend
    on the number of threads.
    """
    with (
        silence_warnings,
        _SILENCE_PRINTING,
        one_blas_thread,
        thread_pools().select(user_api="openmp").limit(limits=1),
        np.errstate(all="ignore"),
        # A refit must not depend on whether the caller has turned metadata routing on.
        sklearn.config_context(enable_metadata_routing=False),
    ):
        yield
