"""Finding the estimator inside pipelines and searches, and whether the steps before it keep columns apart."""

from typing import Any

import numpy as np

from icereport.inputs.tree_form import Unreadable

# Each output column of these depends on one input column of one row. Trying a step on some rows could
# miss a rare interaction, so only steps that are known to be safe pass, and not their subclasses.
_COLUMN_WISE = {
    "Binarizer",
    "GenericUnivariateSelect",
    "KBinsDiscretizer",
    "MaxAbsScaler",
    "MinMaxScaler",
    "MissingIndicator",
    "OneHotEncoder",
    "OrdinalEncoder",
    "PowerTransformer",
    "QuantileTransformer",
    "RFE",
    "RFECV",
    "RobustScaler",
    "SelectFdr",
    "SelectFpr",
    "SelectFromModel",
    "SelectFwe",
    "SelectKBest",
    "SelectPercentile",
    "SequentialFeatureSelector",
    "SimpleImputer",
    "SplineTransformer",
    "StandardScaler",
    "TargetEncoder",
    "VarianceThreshold",
}
_SEARCHES = {"GridSearchCV", "RandomizedSearchCV", "HalvingGridSearchCV", "HalvingRandomSearchCV"}


def class_in(library: str, thing: Any) -> str:
    """The name of the thing's own class if that library defines it, else nothing."""
    return type(thing).__name__ if type(thing).__module__.partition(".")[0] == library else ""


def unwrapped(estimator: Any) -> tuple[list[Any], Any]:
    """The steps that transform the table, and the estimator that then predicts."""
    steps = []
    while True:
        name = class_in("sklearn", estimator)
        if name == "Pipeline":
            *before, estimator = (step for _, step in estimator.steps)
            steps += [step for step in before if not _is_placeholder(step)]
        elif name in _SEARCHES and hasattr(estimator, "best_estimator_"):
            estimator = estimator.best_estimator_
        elif name == "FrozenEstimator":
            estimator = estimator.estimator
        else:
            return steps, estimator


def require_column_wise(step: Any) -> None:
    name = class_in("sklearn", step)
    if (
        _is_placeholder(step)
        or name in _COLUMN_WISE
        or (name == "FunctionTransformer" and _is_elementwise(step.func))
    ):
        return
    parts = {
        "Pipeline": "steps",
        "ColumnTransformer": "transformers_",
        "FeatureUnion": "transformer_list",
    }
    if name not in parts:
        raise Unreadable(f"the pipeline's {type(step).__name__} may mix columns")
    for _, part, *_ in getattr(step, parts[name]):
        require_column_wise(part)


def _is_placeholder(step: Any) -> bool:
    return step is None or isinstance(step, str)  # "passthrough" or "drop"


def _is_elementwise(function: Any) -> bool:
    return function is None or (isinstance(function, np.ufunc) and function.signature is None)
