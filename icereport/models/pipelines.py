"""Takes fitted pipelines, searches and ensembles apart, and follows the columns through them."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from inspect import getattr_static
from typing import Any, NamedTuple

import numpy as np
from sklearn.pipeline import Pipeline

from icereport.data.levels import NUMBER, ColumnValues, Requirement, either, is_blank
from icereport.models.base import own_class_name
from icereport.models.trees import Unreadable

_WRAPPERS_OF_ONE = (
    "FrozenEstimator",
    "FixedThresholdClassifier",
    "TunedThresholdClassifierCV",
    "SelfTrainingClassifier",
)
# How the names start of the ensembles that give every column to each of their `estimators_`.
_WRAPPERS_OF_SEVERAL = ("Voting", "Stacking", "MultiOutput", "OneVs", "OutputCode")
_SCALERS = ("StandardScaler", "MinMaxScaler", "MaxAbsScaler", "RobustScaler")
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


def parts(estimator: Any) -> list[Any]:
    """The estimator, and every estimator among its parameters, however deeply nested."""
    found = [estimator]
    for value in estimator.get_params().values():
        if hasattr(value, "get_params") and not isinstance(value, type):
            found.append(value)
    return found


# Following each column to the parts that read it


@dataclass(frozen=True)
class _Origin:
    """Which of the table's columns this was, and what has been done to it since."""

    position: int
    must_be_number: bool = False  # a step has done arithmetic on it
    fillers: tuple[Any, ...] = ()  # values that an imputer puts in
    gaps: tuple[Any, ...] = ()  # values that an imputer takes for missing
    is_imputed: bool = False


# Columns by their position in one step's input. A column that a step computed has no entry.
_Columns = dict[int, _Origin]


class ColumnTrace:
    """
    The parts of a fitted model that read the table's columns, and which columns each gets.

    A column is followed through the steps that only move, scale or fill it. The first part that
    does more, such as an encoder or a predictor, is a reader of it, and says what it must hold.
    """

    def __init__(self, estimator: Any, column_count: int) -> None:
        self._column_count = column_count
        self._readers: list[tuple[Any, _Columns]] = []
        columns = {position: _Origin(position) for position in range(column_count)}
        self._follow_model(estimator, columns)

    @property
    def unread(self) -> frozenset[int]:
        """The positions of the columns that the model drops."""
        unread = set(range(self._column_count))
        for _, columns in self._readers:
            unread -= {origin.position for origin in columns.values()}
        return frozenset(unread)

    def requirements(
        self, column_values: ColumnValues, library_of: Callable[[Any], Any]
    ) -> dict[int, Requirement]:
        """What the table's columns must hold to suit all their readers, by position."""
        found: dict[int, Requirement] = {}
        for reader, columns in self._readers:
            reader_values = partial(_values_at_origin, column_values, columns)
            of_reader = library_of(reader).fitted_requirements(columns.keys(), reader_values)
            for position, origin in columns.items():
                requirement = _at_origin(of_reader.get(position), origin)
                if requirement is not None:
                    earlier = found.get(origin.position, requirement)
                    found[origin.position] = either(earlier, requirement)
        return found

    def _add_reader(self, reader: Any, columns: _Columns) -> None:
        """A reader of None uses the columns but does not say what they must hold."""
        if columns:
            self._readers.append((reader, columns))

    def _follow_model(self, estimator: Any, columns: _Columns) -> None:
        steps, final, _ = unwrap(estimator)
        for step in steps:
            columns = self._follow_step(step, columns)
        for member in members(final):
            self._follow_model(member, columns)
        # With `passthrough`, a stack reads the columns as well as its members' predictions.
        if not members(final) or getattr(final, "passthrough", False):
            self._add_reader(final, columns)

    def _follow_step(self, step: Any, columns: _Columns) -> _Columns:
        """Record the readers in a step, and return the columns that can be followed beyond it."""
        if step is None or isinstance(step, str):  # "passthrough" or "drop"
            return {} if step == "drop" else columns
        name = own_class_name(step, "sklearn")
        if name == "FunctionTransformer" and step.func is None:
            return columns
        if name == "Pipeline":
            for _, inner in step.steps:
                columns = self._follow_step(inner, columns)
            return columns
        if name == "ColumnTransformer" and hasattr(step, "_transformer_to_input_indices"):
            return self._follow_column_transformer(step, columns)
        if name == "FeatureUnion":
            for _, inner in step.transformer_list:
                self._add_reader(None, self._follow_step(inner, columns))
            return {}
        if name == "SimpleImputer":
            if step.add_indicator:
                self._add_reader(None, columns)
            return _imputed(step, columns)
        if name in _SCALERS:
            return {
                position: replace(origin, must_be_number=True)
                for position, origin in columns.items()
            }
        if name and hasattr(step, "get_support"):  # a feature selector
            return _selected(columns, step.get_support(indices=True))
        self._add_reader(step, columns)
        return {}

    def _follow_column_transformer(self, step: Any, columns: _Columns) -> _Columns:
        outputs = {}
        for name, inner, _ in step.transformers_:
            given = _selected(columns, step._transformer_to_input_indices.get(name, ()))
            if not given:
                continue
            for position, origin in self._follow_step(inner, given).items():
                outputs[step.output_indices_[name].start + position] = origin
        return outputs


def _selected(columns: _Columns, positions: Any) -> _Columns:
    """The columns at these positions, numbered again from zero."""
    return {new: columns[old] for new, old in enumerate(map(int, positions)) if old in columns}


def _imputed(imputer: Any, columns: _Columns) -> _Columns:
    fills = imputer.statistics_.tolist()
    gaps = () if is_blank(imputer.missing_values) else (imputer.missing_values,)
    does_arithmetic = imputer.strategy in ("mean", "median")
    filled = {}
    for position, origin in columns.items():
        fillers = (fills[position],) if imputer.strategy == "constant" else ()
        must_be_number = origin.must_be_number or does_arithmetic
        filled[position] = _Origin(origin.position, must_be_number, fillers, gaps, is_imputed=True)
    if imputer.keep_empty_features:
        return filled
    # The imputer drops a column that was empty throughout its fit.
    kept = [position for position, fill in enumerate(fills) if not is_blank(fill)]
    return _selected(filled, kept)


def _values_at_origin(column_values: ColumnValues, columns: _Columns, position: int) -> Any:
    """The table's values for the column at a position in a reader's input."""
    if position not in columns:
        return ()
    return column_values(columns[position].position)


def _at_origin(requirement: Requirement | None, origin: _Origin) -> Requirement | None:
    """What a reader's requirement means for the column as it enters the whole model."""
    if origin.must_be_number:
        return NUMBER
    if requirement is None or requirement.levels is None or not origin.is_imputed:
        return requirement
    return replace(
        requirement,
        levels=(*requirement.levels, *origin.gaps),
        fillers=(*origin.fillers, *origin.gaps),
        fills_gaps=not origin.gaps,
    )


# Whether the steps keep the columns apart, which the tree sweep and proofs rely on


def require_column_wise(step: Any) -> None:
    """Raise `Unreadable` unless each of the step's outputs is known to depend on one column."""
    if step is None or isinstance(step, str):  # "passthrough" or "drop"
        return
    require_own_methods(step)
    name = own_class_name(step, "sklearn")
    if name in _COLUMN_WISE:
        return
    if name == "FunctionTransformer" and _is_elementwise(step.func):
        return
    if name not in _INNER_STEPS:
        raise Unreadable(f"the pipeline's {type(step).__name__} may mix columns")
    for _, inner, *_ in getattr(step, _INNER_STEPS[name]):
        require_column_wise(inner)


def require_own_methods(part: Any) -> None:
    """Someone may have set a method on the object itself, which then acts in any way."""
    for name, value in vars(part).items():
        if callable(value) and getattr_static(type(part), name, None) is not None:
            raise Unreadable(f"its {name} method was replaced")


def _is_elementwise(function: Any) -> bool:
    return function is None or (isinstance(function, np.ufunc) and function.signature is None)
