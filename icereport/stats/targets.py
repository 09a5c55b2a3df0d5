"""Checks the target against the model, and gives it in the forms that the statistics need."""

from dataclasses import replace

import numpy as np
import pandas as pd

from icereport.curves.bound import BoundModel
from icereport.curves.features import column_feature
from icereport.curves.grids import Unsweepable
from icereport.data.frames import as_table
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
    if note is not None:
        return _without_target(bound, note)
    if bound.model.target_transform is not None and bound.table.target.ndim == 1:
        return _as_it_was_fitted(bound, bound.model.target_transform)
    return bound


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
    if target is None or target.ndim > 1:  # a survival model's is an event and a time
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


def _without_target(bound: BoundModel, note: str) -> BoundModel:
    kind = bound.scale.kind
    outputs = {}
    for output, column in bound.outputs.items():
        # The subject must no longer name the target.
        subject = kind.subject(output.label, "", bound.raw_predictions.shape[1])
        outputs[replace(output, subject=subject)] = column
    table = replace(bound.table.with_note(note), target=None)
    return replace(bound, table=table, outputs=outputs)


def _as_it_was_fitted(bound: BoundModel, transform: str) -> BoundModel:
    """For a model of, say, log(price): that transform of the target, unless it is that already."""
    assert bound.table.target is not None
    target = bound.scale.kind.numeric_target(bound.table.target)
    if target is None:
        return bound
    predicted = replace(bound.scale, name="response").apply(bound.raw_predictions)[:, 0]

    def typical_error(values: np.ndarray, guess: np.ndarray | float) -> float:
        errors = np.abs(values[bound.sample] - guess)[np.isfinite(target[bound.sample])]
        return float(np.median(np.nan_to_num(errors, nan=np.inf))) if len(errors) else np.inf

    if bound.model.target_function is None:
        if typical_error(target, predicted) <= typical_error(target, np.nanmean(target)):
            return bound
        return _without_target(
            bound,
            f"The model predicts {transform}, so the target is left out; "
            "pass that as the target to get fit quality, verdicts and a quiz.",
        )
    with np.errstate(all="ignore"):
        transformed = np.asarray(bound.model.target_function(target), dtype=float)
    if typical_error(target, predicted) <= typical_error(transformed, predicted):
        return bound
    transformed[~np.isfinite(transformed)] = np.nan
    table = replace(bound.table, target=transformed, target_names=(transform,))
    outputs = {replace(one, subject=transform): column for one, column in bound.outputs.items()}
    return replace(bound, table=table, outputs=outputs)


def _target_name(target_names: tuple[str, ...], output: Output) -> str:
    if not target_names:
        return "target"
    if len(target_names) == 1:
        return target_names[0] or "target"
    return output.subject or "target"
