"""Makes an unfitted copy of the user's estimator, and says how that copy can be fitted."""

import io
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from copy import copy
from typing import Any

import numpy as np
import sklearn
from sklearn.base import clone
from sklearn.compose import TransformedTargetRegressor
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import has_fit_parameter

from icereport.models.libraries.pipelines import delegate_of, is_frozen
from icereport.models.libraries.registry import library_of
from icereport.process import ProcessWide, one_blas_thread, silence_warnings, thread_pools


def unfitted(estimator: Any, seed: int) -> Any:
    """
    An unfitted copy that is seeded, silent and single-threaded, and needs no validation set.

    Raises whatever `clone` does for an object that is not an estimator.
    """
    template = clone(_as_chosen(estimator))
    for name, part in template.get_params().items():
        if _is_frozen_predictor(part):
            template.set_params(**{name: clone(_as_chosen(part))})
    for part in parts(template):
        part.set_params(**library_of(part).refit_parameters(seed))
        splitter = part.get_params(deep=False).get("cv")
        if hasattr(splitter, "random_state"):
            # A splitter has no `set_params`. This one is not the user's: `clone` has copied it.
            splitter.random_state = seed
    return template


def parts(estimator: Any) -> list[Any]:
    """The estimator, and every estimator among its parameters, however deeply nested."""
    found = [estimator]
    for value in estimator.get_params().values():
        if hasattr(value, "get_params") and not isinstance(value, type):
            found.append(value)
    return found


def weight_keyword(estimator: Any) -> str | None:
    """The keyword of `fit` that takes row weights, if there is one."""
    if isinstance(estimator, Pipeline):
        if any(_changes_rows(step) for _, step in estimator.steps):
            return None  # the weights would no longer go with the rows that the last step gets
        name, last = estimator.steps[-1]
        keyword = weight_keyword(last)
        if keyword is None:
            return None
        return f"{name}__{keyword}"
    if isinstance(estimator, TransformedTargetRegressor):
        if estimator.regressor is None:  # it then fits a linear regression
            return "sample_weight"
        return weight_keyword(estimator.regressor)
    predictors = [part for part in parts(estimator) if hasattr(part, "predict")]
    if all(has_fit_parameter(part, "sample_weight") for part in predictors):
        return "sample_weight"
    return None


def may_refuse_negatives(template: Any) -> bool:
    """Whether fitting some part of the estimator may fail on a negative target."""
    return any(library_of(part).may_refuse_negatives() for part in parts(template))


def _changes_rows(step: Any) -> bool:
    """Whether a step adds or drops rows in a fit, as in imbalanced-learn and feature-engine."""
    return hasattr(step, "fit_resample") or hasattr(step, "transform_x_y")


def _as_chosen(fitted: Any) -> Any:
    """The model with each search, and each early stop, replaced by what it chose."""
    if is_frozen(fitted) and not _is_frozen_predictor(fitted):
        return fitted  # a frozen transformer can stay frozen
    inner = delegate_of(fitted)
    if inner is not None:
        return _as_chosen(inner)
    if isinstance(fitted, Pipeline):
        pipeline = copy(fitted)
        pipeline.steps = [(name, _as_chosen(step)) for name, step in fitted.steps]
        pipeline.memory = None  # refits would fill the user's cache
        return pipeline
    return library_of(fitted).for_refitting()


def _is_frozen_predictor(part: Any) -> bool:
    """Fitting one does nothing, which would make every refit the same."""
    return is_frozen(part) and hasattr(part, "predict")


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
