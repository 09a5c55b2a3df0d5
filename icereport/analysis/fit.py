"""Checks the target against the model, and measures how well the model fits it."""

from dataclasses import replace

import numpy as np
import pandas as pd

from icereport.engine.bound import BoundModel
from icereport.engine.features import column_feature
from icereport.engine.grids import Unsweepable
from icereport.inputs.frames import as_table
from icereport.maths import moments
from icereport.results.axis import Column
from icereport.results.output import Output
from icereport.settings import Settings


def with_checked_target(bound: BoundModel) -> BoundModel:
    """
    Refuse or leave out a target that the model cannot have been fitted to.

    Such a target would give measures of fit, and lineups, that are plausible but wrong.
    """
    if bound.table.target is None:
        return bound
    kind = bound.scale.kind
    note = kind.check_target(bound.table.target, bound.model.labels)
    if note is None:
        return bound
    outputs = {}
    for output, column in bound.outputs.items():
        # The subject must no longer name the target.
        subject = kind.subject(output.label, "", bound.raw_predictions.shape[1])
        outputs[replace(output, subject=subject)] = column
    table = replace(bound.table.with_note(note), target=None)
    return replace(bound, table=table, outputs=outputs)


def target_of(bound: BoundModel, output: Output) -> np.ndarray | None:
    """(table rows) one output's target, or None if there is none that goes with it."""
    if bound.table.target is None:
        return None
    raw_columns = bound.raw_predictions.shape[1]
    return bound.scale.kind.target_of(bound.table.target, bound.outputs[output], raw_columns)


def numeric_target(bound: BoundModel, output: Output) -> np.ndarray | None:
    """(table rows) one output's target as floats, or None if it has none or is not a number."""
    target = target_of(bound, output)
    if target is None:
        return None
    return bound.scale.kind.numeric_target(target)


def target_column(bound: BoundModel, output: Output) -> Column | None:
    """The sampled rows' target as a column that can colour curves, if it has a range of values."""
    target = target_of(bound, output)
    if target is None:
        return None
    name = _target_name(bound.table.target_names, output)
    table = as_table(pd.DataFrame({name: target[bound.sample]}), Settings(rows=None))
    if bound.scale.kind.is_class:
        table = table.as_nominal(name)
    try:
        feature = column_feature(table, name, None, Settings())
    except Unsweepable:
        return None
    return Column(feature.axis, feature.positions)


def fit_quality(bound: BoundModel, output: Output) -> dict[str, float]:
    """Measures of fit by name, over the sampled rows that have a target."""
    target = target_of(bound, output)
    if target is None:
        return {}
    target = target[bound.sample]
    known = ~pd.isna(target)
    weights = moments.normalised(bound.weights, len(known))[known]
    if not weights.any():
        return {}
    predicted = replace(bound.scale, name="response").apply(bound.raw_predictions)
    measures = bound.scale.kind.fit_measures(
        target[known],
        predicted[known],
        bound.outputs[output],
        weights / weights.sum(),
        bound.model.labels,
    )
    return {name: float(value) for name, value in measures.items() if np.isfinite(value)}


def _target_name(target_names: tuple[str, ...], output: Output) -> str:
    if not target_names:
        return "target"
    if len(target_names) == 1:
        return target_names[0] or "target"
    return output.subject or "target"
