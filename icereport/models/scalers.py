"""Reads what a pipeline's scalers kept of the columns that they were fitted on."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from icereport.data.table import Table
from icereport.models.base import Model, own_class_name
from icereport.models.pipelines import unwrap

_SDS_A_RANGE = 2  # no column's SD is more than half of its range


class Spread(NamedTuple):
    """Where a column's values lay in the fit."""

    centre: float
    sd: float


def fitted_spreads(model: Model, table: Table) -> dict[str, Spread]:
    """For each of the table's columns that reaches a scaler unchanged, but for filled gaps."""
    if table.layout.preparation is not None or table.layout.derivation is not None:
        return {}
    return _in_first_step(unwrap(model.estimator).steps, table.frame.columns)


def _in_first_step(steps: Sequence[Any], names: Sequence[str]) -> dict[str, Spread]:
    if not steps or getattr(steps[0], "n_features_in_", None) != len(names):
        return {}
    step, *later = steps
    kind = own_class_name(step, "sklearn")
    if kind == "SimpleImputer":
        return _in_first_step(later, names)
    if kind == "Pipeline":
        return _in_first_step([inner for _, inner in step.steps], names)
    if kind == "ColumnTransformer":
        found: dict[str, Spread] = {}
        for part, inner, _ in step.transformers_:
            positions = step._transformer_to_input_indices[part]
            found |= _in_first_step([inner], [names[position] for position in positions])
        return found
    if kind == "StandardScaler" and step.var_ is not None:
        centres, sds = step.mean_, np.sqrt(step.var_)
    elif kind == "MinMaxScaler":
        centres, sds = (step.data_min_ + step.data_max_) / 2, step.data_range_ / _SDS_A_RANGE
    elif kind == "RobustScaler" and step.center_ is not None and step.scale_ is not None:
        centres, sds = step.center_, step.scale_
    else:
        return {}
    return {
        name: Spread(*one) for name, *one in zip(names, centres, sds, strict=True) if one[1] > 0
    }
