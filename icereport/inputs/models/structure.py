"""Looking inside pipelines, searches and ensembles: which part reads each column, and what it needs."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from icereport.inputs.models.catboost_models import CatBoost
from icereport.inputs.models.library import Library, comes_from, is_scikit_learns_own
from icereport.inputs.models.lightgbm_models import LightGBM
from icereport.inputs.models.xgboost_models import XGBoost
from icereport.inputs.requirements import (
    NUMBER,
    ColumnValues,
    Requirement,
    either,
    is_blank,
    level_requirement,
)

_LIBRARIES = {"lightgbm": LightGBM, "xgboost": XGBoost, "catboost": CatBoost}
_SCALERS = ("StandardScaler", "MinMaxScaler", "MaxAbsScaler", "RobustScaler")
_HAND_ON_EVERY_COLUMN = ("Voting", "Stacking", "MultiOutput", "OneVs", "OutputCode")
_WRAP_ONE = (
    "FrozenEstimator",
    "FixedThresholdClassifier",
    "TunedThresholdClassifierCV",
    "SelfTrainingClassifier",
)
_TAKE_ANYTHING = (
    "FunctionTransformer",
    "SimpleImputer",
    "MissingIndicator",
    "DummyClassifier",
    "DummyRegressor",
)


def library_of(estimator: Any) -> Library:
    found = (library for package, library in _LIBRARIES.items() if comes_from(estimator, package))
    return next(found, Library)(estimator)


def unwrapped(estimator: Any) -> tuple[list[Any], Any]:
    """The transformers that a row passes through, and the estimator that then predicts."""
    steps: list[Any] = []
    while True:
        if hasattr(estimator, "steps") and comes_from(estimator, "sklearn"):
            steps += [step for _, step in estimator.steps[:-1] if hasattr(step, "transform")]
            estimator = estimator.steps[-1][1]
        elif hasattr(estimator, "best_estimator_"):
            estimator = estimator.best_estimator_
        elif type(estimator).__name__ == "FrozenEstimator":
            estimator = estimator.estimator
        else:
            return steps, estimator


def members(estimator: Any) -> list[Any]:
    """The fitted estimators to which this one hands all its columns, unchanged."""
    name = type(estimator).__name__
    if not is_scikit_learns_own(estimator):
        return []
    if name == "CalibratedClassifierCV":
        return [calibrated.estimator for calibrated in estimator.calibrated_classifiers_]
    if name == "TransformedTargetRegressor":
        return [estimator.regressor_]
    if name in _WRAP_ONE:
        return [getattr(estimator, "estimator_", estimator.estimator)]
    return list(estimator.estimators_) if name.startswith(_HAND_ON_EVERY_COLUMN) else []


def parts(estimator: Any) -> Iterator[Any]:
    """Its steps, what predicts, and the same for each member."""
    steps, final = unwrapped(estimator)
    yield from (*steps, final)
    for member in members(final):
        yield from parts(member)


@dataclass(frozen=True)
class _Origin:
    position: int  # among the whole model's columns
    is_scaled: bool = False
    fillers: tuple[Any, ...] = ()  # values that an imputer puts in
    gaps: tuple[Any, ...] = ()  # values that an imputer takes for missing


_Columns = dict[int, _Origin]  # by position in one step's input; derived columns have no entry


@dataclass(eq=False)
class Trace:
    """The parts of a model that read its columns as they came, each with the columns it gets."""

    count: int
    readers: list[tuple[Any, _Columns]] = field(default_factory=list)

    @classmethod
    def of(cls, estimator: Any, count: int) -> "Trace":
        trace = cls(count)
        trace._predict(estimator, {at: _Origin(at) for at in range(count)})
        return trace

    @property
    def unread(self) -> frozenset[int]:
        read = {origin.position for _, columns in self.readers for origin in columns.values()}
        return frozenset(range(self.count)) - read

    def requirements(self, column_values: ColumnValues) -> dict[int, Requirement]:
        needs: dict[int, Requirement] = {}
        for reader, columns in self.readers:
            own = _own_needs(reader, columns, column_values)
            for at, origin in columns.items():
                if (need := _before_steps(own.get(at), origin)) is not None:
                    needs[origin.position] = either(needs.get(origin.position, need), need)
        return needs

    def _predict(self, estimator: Any, columns: _Columns) -> None:
        steps, final = unwrapped(estimator)
        for step in steps:
            columns = self._transform(step, columns)
        for member in members(final):
            self._predict(member, columns)
        if not members(final) or getattr(final, "passthrough", False):
            self._read(final, columns)

    def _read(self, reader: Any, columns: _Columns) -> _Columns:
        if columns:
            self.readers.append((reader, columns))
        return {}

    def _transform(self, step: Any, columns: _Columns) -> _Columns:
        name = type(step).__name__ if is_scikit_learns_own(step) else ""
        if step is None or isinstance(step, str):
            return {} if step == "drop" else columns
        if name == "FunctionTransformer" and step.func is None:
            return columns
        if name == "Pipeline":
            for _, inner in step.steps:
                columns = self._transform(inner, columns)
            return columns
        if name == "ColumnTransformer" and hasattr(step, "_transformer_to_input_indices"):
            return self._by_column(step, columns)
        if name == "FeatureUnion":
            for _, inner in step.transformer_list:
                self._read(None, self._transform(inner, columns))
            return {}
        if name == "SimpleImputer" and not step.add_indicator:
            return _imputed(step, columns)
        if name in _SCALERS:
            return {at: replace(origin, is_scaled=True) for at, origin in columns.items()}
        if name and hasattr(step, "get_support"):
            return _taken(columns, step.get_support(indices=True))
        if name == "SimpleImputer":
            self._read(None, columns)
            return _imputed(step, columns)
        return self._read(step, columns)

    def _by_column(self, step: Any, columns: _Columns) -> _Columns:
        result = {}
        for name, inner, _ in step.transformers_:
            given = _taken(columns, step._transformer_to_input_indices.get(name, ()))
            for at, origin in (self._transform(inner, given) if given else {}).items():
                result[step.output_indices_[name].start + at] = origin
        return result


def _taken(columns: _Columns, positions: Any) -> _Columns:
    return {new: columns[old] for new, old in enumerate(map(int, positions)) if old in columns}


def _imputed(imputer: Any, columns: _Columns) -> _Columns:
    fills, gaps = (
        imputer.statistics_.tolist(),
        () if is_blank(imputer.missing_values) else (imputer.missing_values,),
    )
    is_numeric = imputer.strategy in ("mean", "median")
    changed = {
        at: _Origin(
            origin.position,
            origin.is_scaled or is_numeric,
            (fills[at],) if imputer.strategy == "constant" else (),
            gaps,
        )
        for at, origin in columns.items()
    }
    # A column that was empty throughout the fit is dropped.
    return _taken(
        changed,
        [at for at, fill in enumerate(fills) if imputer.keep_empty_features or not is_blank(fill)],
    )


def _before_steps(need: Requirement | None, origin: _Origin) -> Requirement | None:
    """What a reader's need means for the column as it enters the whole model."""
    if origin.is_scaled:
        return NUMBER
    if need is None or need.levels is None or not (origin.fillers or origin.gaps):
        return need
    return replace(
        need, levels=(*need.levels, *origin.gaps), fillers=(*origin.fillers, *origin.gaps)
    )


def _own_needs(
    reader: Any, columns: _Columns, column_values: ColumnValues
) -> dict[int, Requirement]:
    if (library := library_of(reader)).is_booster:
        return library.requirements(
            lambda at: column_values(columns[at].position) if at in columns else ()
        )
    name = type(reader).__name__
    if not is_scikit_learns_own(reader) or name in _TAKE_ANYTHING or members(reader):
        return {}
    if name.endswith("Encoder") and hasattr(reader, "categories_"):
        is_ordered = not isinstance(reader.categories, str)
        return {
            at: level_requirement(levels, ordered=is_ordered)
            for at, levels in enumerate(reader.categories_)
        }
    if type(reader).__module__ == "sklearn.feature_extraction.text":
        return dict.fromkeys(columns, Requirement("text"))
    if name.startswith("HistGradient") and reader.is_categorical_ is not None:
        return dict.fromkeys(columns, NUMBER) | _histogram_levels(reader)
    wraps_others = (
        hasattr(getattr(reader, "estimator", None), "steps") or name == "ColumnTransformer"
    )
    return {} if wraps_others else dict.fromkeys(columns, NUMBER)


def _histogram_levels(model: Any) -> dict[int, Requirement]:
    places = np.flatnonzero(model.is_categorical_).tolist()
    categories = model._preprocessor.named_transformers_["encoder"].categories_
    # Refitting a copy finds the categorical columns by their dtype, so they keep it.
    by_dtype = isinstance(model.categorical_features, str)
    return {
        at: level_requirement(levels, as_category=by_dtype)
        for at, levels in zip(places, categories, strict=True)
    }
