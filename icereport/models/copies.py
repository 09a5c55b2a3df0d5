"""
Makes an unfitted copy of a fitted model, and tells whether a refit of it is built as the model is.

`clone` knows only the parameters that a model was made with. What its fit then settled on, such as
a search's choice or the round at which boosting stopped, is recovered here by each part's adapter.
"""

from collections.abc import Iterator
from copy import copy, deepcopy
from typing import Any

from sklearn.compose import TransformedTargetRegressor
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import has_fit_parameter

from icereport.models.base import has_method
from icereport.models.libraries.registry import library_of
from icereport.models.pipelines import delegate_of, is_frozen, members, parts, unwrap

_WEIGHT_KEYWORDS = ("sample_weight", "weights")
_DEEPEST_PART = 4  # how many holders deep a model's inner models are looked for
_TREES = "trees"
_MOST_TREES_RATIO = 2  # a model that stops early by itself does so at another round on other rows


def unfitted(estimator: Any, seed: int) -> Any:
    """
    An unfitted copy that is seeded, silent and single-threaded, and needs no validation set.

    Raises `LostRecipe`, or whatever `clone` does for an object that is not an estimator.
    """
    template = _as_chosen(estimator)
    for part in parts(template):
        part.set_params(**library_of(part).refit_parameters(seed))
        splitter = part.get_params(deep=False).get("cv")
        if hasattr(splitter, "random_state"):
            # A splitter has no `set_params`. This one is not the user's: `clone` has copied it.
            splitter.random_state = seed
    return template


def _as_chosen(fitted: Any) -> Any:
    """An unfitted copy, with each search and each early stop replaced by what it chose."""
    if fitted is None or isinstance(fitted, str):
        return fitted  # "passthrough" or "drop"
    if is_frozen(fitted) and not hasattr(fitted, "predict"):
        return deepcopy(fitted)  # a transformer can stay frozen; a predictor would never be fitted
    inner = delegate_of(fitted)
    if inner is not None:
        return _as_chosen(inner)
    if isinstance(fitted, Pipeline):
        pipeline = copy(fitted)
        pipeline.steps = [(name, _as_chosen(step)) for name, step in fitted.steps]
        pipeline.memory = None  # refits would fill the user's cache
        return pipeline
    template = library_of(fitted).unfitted_copy()
    if members(fitted):
        template.set_params(**{name: _as_chosen(one) for name, one in _named_members(fitted)})
    for name, part in template.get_params().items():
        if is_frozen(part) and hasattr(part, "predict"):
            template.set_params(**{name: _as_chosen(part)})
    return template


def _named_members(ensemble: Any) -> list[tuple[str, Any]]:
    """The fitted members of a wrapper or an ensemble, under the parameters that made them."""
    if hasattr(ensemble, "named_estimators_"):
        return list(ensemble.named_estimators_.items())
    name = "regressor" if isinstance(ensemble, TransformedTargetRegressor) else "estimator"
    first = members(ensemble)[0]
    # One against the rest holds a constant in place of the member for a class that it never saw.
    if type(first) is type(getattr(ensemble, name)):
        return [(name, first)]
    return []


# The arguments of its `fit`


def fit_arguments(estimator: Any) -> dict[str, Any]:
    """What the last part of a fitted model was given in `fit`, as its copy's `fit` takes that."""
    inner = delegate_of(estimator)
    if inner is not None:
        return fit_arguments(inner)
    if isinstance(estimator, Pipeline):
        step, last = estimator.steps[-1]
        return {f"{step}__{name}": value for name, value in fit_arguments(last).items()}
    if isinstance(estimator, TransformedTargetRegressor):
        return fit_arguments(estimator.regressor_)
    return library_of(estimator).fit_arguments()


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
    for keyword in _WEIGHT_KEYWORDS:
        if all(has_fit_parameter(part, keyword) for part in predictors):
            return keyword
    return None


def _changes_rows(step: Any) -> bool:
    """Whether a step adds or drops rows in a fit, as in imbalanced-learn and feature-engine."""
    return hasattr(step, "fit_resample") or hasattr(step, "transform_x_y")


# Comparing the structure of two fitted models


def structural_difference(model: Any, refit: Any, is_lightened: bool) -> str | None:
    """
    How the models inside a refit differ from those inside the model, as a clause. None if alike.

    A wrapper may make its inner models as it likes, from what no parameter of its own records.
    """
    inside_refit = _inner_models(refit)
    for kind, own in _inner_models(model).items():
        if kind not in inside_refit:
            return f"it holds no {kind.__name__}"
        theirs = _settings(inside_refit[kind], is_lightened)
        for name, value in _settings(own, is_lightened).items():
            if _differs(name, value, theirs.get(name)):
                return f"its {kind.__name__} has {name} {theirs.get(name)!r} in place of {value!r}"
    return None


def _inner_models(model: Any) -> dict[type, Any]:
    """The first fitted model of each class that a model's last part holds, however deep."""
    found: dict[type, Any] = {}
    holders = [unwrap(model).final]
    for _ in range(_DEEPEST_PART):
        holders = [unwrap(held).final for holder in holders for held in _held_models(holder)]
        for held in holders:
            found.setdefault(type(held), held)
    return found


def _held_models(holder: Any) -> Iterator[Any]:
    if members(holder):
        yield from members(holder)
        return
    for value in getattr(holder, "__dict__", {}).values():
        if isinstance(value, dict):
            value = list(value.values())
        if isinstance(value, list | tuple) and value:
            value = value[0]  # a forest's trees are all made alike
        if _is_fitted_model(value):
            yield value


def _is_fitted_model(value: Any) -> bool:
    if isinstance(value, type) or not has_method(value, "get_params"):
        return False
    return has_method(value, "predict") and not library_of(value).is_unfitted()


def _settings(fitted: Any, without_size: bool) -> dict[str, Any]:
    """What a fitted part's recipe says, but for its seed and threads. Only plain values count."""
    adapter = library_of(fitted)
    try:
        blank = library_of(adapter.unfitted_copy())
    except Exception:  # a wrapper's inner model need not be one that can be copied
        return {}
    settings = blank.final.get_params(deep=False) | blank.refit_parameters(seed=0)
    plain = {
        name: value for name, value in settings.items() if isinstance(value, int | float | str)
    }
    size = blank.ensemble_size()
    if size is not None and without_size:
        for lightened in filter(None, (size.trees, size.learning_rate, size.bins)):
            plain.pop(lightened.name, None)
    elif size is not None:
        plain[_TREES] = plain.pop(size.trees.name, size.trees.value)
    return plain | adapter.fit_arguments()


def _differs(name: str, own: Any, theirs: Any) -> bool:
    if name == _TREES and theirs:
        return not 1 / _MOST_TREES_RATIO <= theirs / own <= _MOST_TREES_RATIO
    return repr(own) != repr(theirs)  # NaN is a common value, and does not equal itself
