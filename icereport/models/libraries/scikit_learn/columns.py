"""
Follows each column of a table through a pipeline, to the parts that read it.

A column is followed through the steps that only move, scale or fill it. The first part that does
more, such as an encoder or a predictor, is a reader of it, and says what the column must hold.
"""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from icereport.data.levels import NUMBER, ColumnValues, Requirement, either, is_blank
from icereport.models.libraries.library import own_class_name
from icereport.models.libraries.pipelines import members, unwrap
from icereport.models.libraries.registry import library_of

_SCALERS = ("StandardScaler", "MinMaxScaler", "MaxAbsScaler", "RobustScaler")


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
    """The parts of a fitted model that read the table's columns, and which columns each gets."""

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

    def requirements(self, column_values: ColumnValues) -> dict[int, Requirement]:
        """What the table's columns must hold to suit all their readers, by position."""
        found: dict[int, Requirement] = {}
        for reader, columns in self._readers:
            reader_values = partial(_values_at_origin, column_values, columns)
            of_reader = library_of(reader).requirements(columns.keys(), reader_values)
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
