"""Finds the estimators inside fitted pipelines, searches and ensembles."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from sklearn.pipeline import Pipeline

from icereport.models.libraries.library import own_class_name

_WRAPPERS_OF_ONE = (
    "FrozenEstimator",
    "FixedThresholdClassifier",
    "TunedThresholdClassifierCV",
    "SelfTrainingClassifier",
)
# How the names start of the ensembles that give every column to each of their `estimators_`.
_WRAPPERS_OF_SEVERAL = ("Voting", "Stacking", "MultiOutput", "OneVs", "OutputCode")


class Unwrapped(NamedTuple):
    """A model taken apart: a row passes through `steps`, and then `final` predicts it."""

    steps: list[Any]
    final: Any
    wrappers: list[Any]  # the pipelines, searches and frozen estimators that held them


def unwrap(estimator: Any) -> Unwrapped:
    """Take apart pipelines, searches and frozen estimators, however they are nested."""
    steps = []
    wrappers: list[Any] = []
    while True:
        inner = delegate_of(estimator)
        if inner is None and isinstance(estimator, Pipeline):
            *before, inner = [step for _, step in estimator.steps]
            # This leaves out "passthrough", and samplers, which act only during a fit.
            steps += [step for step in before if hasattr(step, "transform")]
        if inner is None:
            return Unwrapped(steps, estimator, wrappers)
        wrappers.append(estimator)
        estimator = inner


def delegate_of(estimator: Any) -> Any:
    """The estimator that a search, or a wrapper, passes its calls to. None for any other."""
    if is_frozen(estimator):
        return estimator.estimator
    if own_class_name(estimator, "sksurv").endswith("_scorer"):  # it only replaces `score`
        return getattr(estimator, "estimator_", None)
    return getattr(estimator, "best_estimator_", None)


def is_frozen(estimator: Any) -> bool:
    """Whether this is a FrozenEstimator. Older versions of scikit-learn lack the class."""
    return own_class_name(estimator, "sklearn") == "FrozenEstimator"


def members(estimator: Any) -> list[Any]:
    """The fitted estimators to which this one gives all its columns, unchanged."""
    name = own_class_name(estimator, "sklearn")
    if name == "CalibratedClassifierCV":
        return [calibrated.estimator for calibrated in estimator.calibrated_classifiers_]
    if name == "TransformedTargetRegressor":
        return [estimator.regressor_]
    if name in _WRAPPERS_OF_ONE:
        return [getattr(estimator, "estimator_", estimator.estimator)]
    if name.startswith(_WRAPPERS_OF_SEVERAL):
        return list(estimator.estimators_)
    return []


def fitted_parts(estimator: Any) -> Iterator[Any]:
    """Yield a fitted model's steps and final estimator, and then those of each of its members."""
    steps, final, _ = unwrap(estimator)
    yield from steps
    yield final
    for member in members(final):
        yield from fitted_parts(member)
