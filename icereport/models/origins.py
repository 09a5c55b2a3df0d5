"""
Follows the table's columns through derived columns and pipeline steps, to the model's inputs.

What a step does is known from its class and its fitted attributes. Trying it on some values could
miss the one where it turns, so a step that is not listed here ends the proof.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from icereport.data.layout import Layout
from icereport.errors import one_line
from icereport.models.base import own_class_name
from icereport.models.linear import DesignColumn
from icereport.models.pipelines import require_column_wise, require_own_methods
from icereport.models.trees import Unreadable

# These turn each column into one that never falls as it rises.
_RISING_STEPS = (
    "Binarizer",
    "MaxAbsScaler",
    "MinMaxScaler",
    "PowerTransformer",
    "QuantileTransformer",
    "RobustScaler",
    "StandardScaler",
)
_RISING_FUNCTIONS = (np.arcsinh, np.arctan, np.cbrt, np.ceil, np.exp, np.floor, np.rint, np.tanh)
# These rise too, but make a missing value of a number that is too low.
_PARTIAL_FUNCTIONS = (np.log, np.log10, np.log1p, np.log2, np.sqrt)


@dataclass(frozen=True)
class InputOrigin:
    """Where one *input* comes from: one of the columns that the model's last step reads."""

    columns: frozenset[str]  # of the table; only a computed column has several
    # As its column rises through values that are not missing, it never falls (1) or stays the
    # same (0). None if neither is known.
    trend: int | None
    is_partial: bool = False  # but for some values, which make it missing

    @property
    def always_rises(self) -> bool:
        """Whether it keeps the order of all its column's values."""
        return self.trend == 1 and not self.is_partial


def input_origins(layout: Layout, names: Sequence[str], steps: Iterable[Any]) -> list[InputOrigin]:
    """For a table with these names. Raises `Unreadable` if a step cannot be followed."""
    origins = _table_origins(layout, names)
    try:
        for step in steps:
            require_column_wise(step)
            origins = _after_step(step, origins)
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        # This relies on fitted attributes that a new version of scikit-learn may change.
        reason = f"its steps are stored in an unknown form: {one_line(error, 80)}"
        raise Unreadable(reason) from error
    return origins


def design_origins(design: list[DesignColumn], given: list[InputOrigin]) -> list[InputOrigin]:
    """The origins of a linear model's own columns, from those of the columns that it is given."""
    origins = []
    for column in design:
        sources = [given[position] for position in column.sources]
        if column.rises:
            origins.append(replace(sources[0], is_partial=True))
        else:
            origins.append(InputOrigin(frozenset().union(*(one.columns for one in sources)), None))
    return origins


def inputs_by_feature(
    origins: list[InputOrigin], feature_of: Mapping[str, str]
) -> dict[str, set[int]]:
    """The positions of each feature's inputs. `feature_of` names each one-hot column's group."""
    inputs: dict[str, set[int]] = {}
    for position, origin in enumerate(origins):
        for column in sorted(origin.columns):
            inputs.setdefault(feature_of.get(column, column), set()).add(position)
    return inputs


def _table_origins(layout: Layout, names: Sequence[str]) -> list[InputOrigin]:
    """The origins of the columns that `layout.build` makes of a table with these names."""
    if layout.preparation is not None:
        raise Unreadable("its columns are computed by `prepare`")
    origins = {name: InputOrigin(frozenset([name]), 1) for name in names}
    if layout.derivation is None:
        return list(origins.values())
    for derived in layout.derivation.columns:
        sources = [origins[source].columns for source in derived.sources.values()]
        origins[derived.name] = InputOrigin(frozenset().union(*sources), None)
    return [origins[name] for name in layout.derivation.model_columns]


def _after_step(step: Any, origins: list[InputOrigin]) -> list[InputOrigin]:
    """The origins of a step's output columns, from those of its input columns."""
    if step is None or isinstance(step, str):
        return [] if step == "drop" else origins
    require_own_methods(step)
    name = own_class_name(step, "sklearn")
    if name == "Pipeline":
        for _, inner in step.steps:
            origins = _after_step(inner, origins)
        return origins
    if name == "ColumnTransformer":
        return _after_column_transformer(step, origins)
    if name == "FeatureUnion":
        parts = [_after_part(step, part, inner, origins) for part, inner in step.transformer_list]
        return [origin for part in parts for origin in part]
    if name in _RISING_STEPS or (name == "KBinsDiscretizer" and step.encode == "ordinal"):
        return origins
    if hasattr(step, "get_support"):  # a feature selector
        return _picked(origins, step.get_support(indices=True))
    if name == "SimpleImputer":
        return _after_imputer(step, origins)
    if name == "MissingIndicator":
        return _indicators(step, origins)
    if name == "FunctionTransformer":
        return _after_function(step, origins)
    counts = _output_counts(name, step, len(origins))
    spread = _picked(origins, np.repeat(np.arange(len(origins)), counts))
    return _with_unknown_trend(spread)


def _output_counts(name: str, step: Any, columns: int) -> Any:
    """How many columns an encoder makes of each of its own."""
    if name == "OrdinalEncoder":
        return 1
    if name == "OneHotEncoder":
        return step._n_features_outs
    if name == "KBinsDiscretizer":
        return step.n_bins_
    if name in ("SplineTransformer", "TargetEncoder"):
        return len(step.get_feature_names_out()) // columns
    raise Unreadable(f"the pipeline's {type(step).__name__} cannot be followed")


def _after_column_transformer(step: Any, origins: list[InputOrigin]) -> list[InputOrigin]:
    outputs: list[InputOrigin] = []
    for part, inner, _ in step.transformers_:
        given = _picked(origins, step._transformer_to_input_indices[part])
        if given:
            outputs += _after_part(step, part, inner, given)
    return outputs


def _after_part(step: Any, part: str, inner: Any, origins: list[InputOrigin]) -> list[InputOrigin]:
    """One of several transformers that stand side by side. Each may have a weight."""
    outputs = _after_step(inner, origins)
    weight = (step.transformer_weights or {}).get(part, 1)
    if np.all(np.greater(weight, 0)):
        return outputs
    return _with_unknown_trend(outputs)


def _after_imputer(step: Any, origins: list[InputOrigin]) -> list[InputOrigin]:
    filled = origins
    if not step.keep_empty_features:  # then it drops a column that was empty throughout its fit
        filled = _picked(origins, np.flatnonzero(~pd.isna(step.statistics_)))
    if not pd.isna(step.missing_values):  # it replaces some number, such as -1
        filled = _with_unknown_trend(filled)
    filled = [replace(origin, trend=None) if origin.is_partial else origin for origin in filled]
    if not step.add_indicator:
        return filled
    return filled + _indicators(step.indicator_, origins)


def _indicators(step: Any, origins: list[InputOrigin]) -> list[InputOrigin]:
    marked = _picked(origins, step.features_)
    if not pd.isna(step.missing_values):
        return _with_unknown_trend(marked)
    # It is constant unless an earlier step may have turned some values into missing ones.
    return [InputOrigin(origin.columns, 0 if origin.always_rises else None) for origin in marked]


def _after_function(step: Any, origins: list[InputOrigin]) -> list[InputOrigin]:
    function = step.func
    if function is None:
        return origins
    if step.kw_args:
        raise Unreadable("the pipeline's FunctionTransformer may mix columns")
    if function in _RISING_FUNCTIONS:
        return origins
    if function in _PARTIAL_FUNCTIONS:
        return [replace(origin, is_partial=True) for origin in origins]
    return _with_unknown_trend(origins)


def _picked(origins: list[InputOrigin], positions: Iterable[Any]) -> list[InputOrigin]:
    return [origins[position] for position in positions]


def _with_unknown_trend(origins: list[InputOrigin]) -> list[InputOrigin]:
    return [replace(origin, trend=None) for origin in origins]
