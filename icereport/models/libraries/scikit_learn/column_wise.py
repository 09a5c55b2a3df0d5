"""Checks that a pipeline's steps keep its columns apart, which the tree sweep relies on."""

from typing import Any

import numpy as np

from icereport.models.libraries.library import own_class_name
from icereport.models.trees import Unreadable

# Each output column of these depends on one input column of one row. Trying a step on some rows
# could miss a rare interaction, so only these classes pass, and not their subclasses.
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
# Steps that are made of other steps, and the attribute that lists those.
_INNER_STEPS = {
    "Pipeline": "steps",
    "ColumnTransformer": "transformers_",
    "FeatureUnion": "transformer_list",
}


def require_column_wise(step: Any) -> None:
    """Raise `Unreadable` unless each of the step's outputs is known to depend on one column."""
    if step is None or isinstance(step, str):  # "passthrough" or "drop"
        return
    name = own_class_name(step, "sklearn")
    if name in _COLUMN_WISE:
        return
    if name == "FunctionTransformer" and _is_elementwise(step.func):
        return
    if name not in _INNER_STEPS:
        raise Unreadable(f"the pipeline's {type(step).__name__} may mix columns")
    for _, inner, *_ in getattr(step, _INNER_STEPS[name]):
        require_column_wise(inner)


def _is_elementwise(function: Any) -> bool:
    return function is None or (isinstance(function, np.ufunc) and function.signature is None)
