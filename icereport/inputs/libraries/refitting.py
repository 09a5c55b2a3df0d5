"""An unfitted copy of the user's estimator that is seeded, silent, single-threaded and needs no validation set."""

from copy import copy
from typing import Any

from sklearn.base import clone
from sklearn.compose import TransformedTargetRegressor
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import has_fit_parameter

_LIGHTGBM_STOPPING = (
    "early_stopping_round",
    "early_stopping_rounds",
    "early_stopping",
    "n_iter_no_change",
)
_LIGHTGBM_ROUNDS = ("num_iterations", "num_iteration", "n_iter", "num_tree", "num_trees", "num_round", "num_rounds",
                    "nrounds", "num_boost_round", "max_iter")  # fmt: skip
_CATBOOST_REPLACED = ("n_estimators", "num_boost_round", "num_trees", "random_state", "verbose", "silent",
                      "verbose_eval", "use_best_model", "early_stopping_rounds", "od_type", "od_wait", "od_pval",
                      "save_snapshot")  # fmt: skip


def unfitted(estimator: Any, seed: int) -> Any:
    """Raises whatever `clone` does for an object that is not an estimator."""
    template = clone(_chosen(estimator))
    for name, part in template.get_params().items():
        if _is_frozen_predictor(part):
            template.set_params(**{name: clone(_chosen(part))})
    for part in parts(template):
        part.set_params(**_calm_parameters(part, seed))
        if hasattr(splitter := part.get_params(deep=False).get("cv"), "random_state"):
            splitter.random_state = (
                seed  # a splitter has no parameters to set, and `clone` has copied it
            )
    return template


def parts(estimator: Any) -> list[Any]:
    """The estimator and every estimator nested in it."""
    nested = estimator.get_params().values()
    return [
        estimator,
        *(part for part in nested if hasattr(part, "get_params") and not isinstance(part, type)),
    ]


def weight_keyword(estimator: Any) -> str | None:
    """The keyword of `fit` that takes row weights, if there is one."""
    if isinstance(estimator, Pipeline):
        name, last = estimator.steps[-1]
        inner = weight_keyword(last)
        return inner and f"{name}__{inner}"
    if isinstance(estimator, TransformedTargetRegressor):
        return (
            "sample_weight" if estimator.regressor is None else weight_keyword(estimator.regressor)
        )
    predictors = [part for part in parts(estimator) if hasattr(part, "predict")]
    return (
        "sample_weight"
        if all(has_fit_parameter(part, "sample_weight") for part in predictors)
        else None
    )


def may_refuse_negatives(template: Any) -> bool:
    """Whether fitting some part of the estimator may fail on a negative target."""
    return any(map(_may_refuse_negatives, parts(template)))


def _may_refuse_negatives(part: Any) -> bool:
    if isinstance(part, TransformedTargetRegressor):
        return part.func is not None or getattr(part.transformer, "method", None) == "box-cox"
    return "poisson" in (getattr(part, "criterion", None), getattr(part, "loss", None))


def _chosen(fitted: Any) -> Any:
    """What searches and early stopping settled on, in place of the search."""
    if _is_frozen_predictor(fitted):
        return _chosen(fitted.estimator)
    if hasattr(fitted, "best_estimator_"):
        return _chosen(fitted.best_estimator_)
    if isinstance(fitted, Pipeline):
        pipeline = copy(fitted)
        pipeline.steps = [(name, _chosen(step)) for name, step in fitted.steps]
        pipeline.memory = None  # refits would fill the user's cache
        return pipeline
    boosters = {"lightgbm": _lightgbm, "xgboost": _xgboost, "catboost": _catboost}
    library = _library(fitted)
    return boosters[library](fitted) if library in boosters else fitted


def _lightgbm(fitted: Any) -> Any:
    given = {
        name: value for name, value in fitted.get_params().items() if name not in _LIGHTGBM_STOPPING
    }
    if rounds := fitted.best_iteration_:
        given = {name: value for name, value in given.items() if name not in _LIGHTGBM_ROUNDS}
        given["n_estimators"] = rounds
    return type(fitted)(**given)


def _xgboost(fitted: Any) -> Any:
    rounds = (
        {"n_estimators": fitted.best_iteration + 1} if hasattr(fitted, "best_iteration") else {}
    )
    return clone(fitted).set_params(early_stopping_rounds=None, callbacks=None, **rounds)


def _catboost(fitted: Any) -> Any:
    given = {
        name: value for name, value in fitted.get_params().items() if name not in _CATBOOST_REPLACED
    }
    # Its automatic learning rate depends on the number of rounds, and it may have been told its levels in `fit`.
    given |= {"iterations": fitted.tree_count_, "learning_rate": fitted.learning_rate_}
    given["cat_features"] = tuple(fitted.get_cat_feature_indices()) or None
    return type(fitted)(**given)


def _calm_parameters(part: Any, seed: int) -> dict[str, Any]:
    library, own = _library(part), part.get_params(deep=False)
    if library == "catboost":
        spelling = "random_state" if "random_state" in own else "random_seed"
        silence = {} if {"verbose", "silent"} & set(own) else {"logging_level": "Silent"}
        return {spelling: seed, "thread_count": 1, "allow_writing_files": False, **silence}
    if library == "lightgbm":
        aliases = {
            name: 1 for name in ("num_threads", "num_thread", "nthread", "nthreads") if name in own
        }
        return {"random_state": seed, "n_jobs": 1, "verbosity": -1, **aliases}
    calm = {"random_state": seed, "n_jobs": 1, "nthread": 1, "verbose": False, "verbosity": 0}
    return {name: value for name, value in calm.items() if name in own}


def _library(estimator: Any) -> str:
    """The boosting library that the class, or one of its bases, comes from."""
    modules = {base.__module__.partition(".")[0] for base in type(estimator).__mro__}
    return next(iter(modules & {"lightgbm", "xgboost", "catboost"}), "")


def _is_frozen_predictor(part: Any) -> bool:
    """Fitting one does nothing, which would make every panel the same. A frozen transformer can stay frozen."""
    return type(part).__name__ == "FrozenEstimator" and hasattr(part, "predict")
