"""Predicts all the rows at hand, so that a comparison can say what a new model does to them."""

from dataclasses import replace

import numpy as np

from icereport.analysis.refitting.target import CannotRefit, read_target
from icereport.engine.bound import BoundModel
from icereport.engine.general import predict_rows
from icereport.errors import ModelError
from icereport.inputs.kinds.families import Poisson
from icereport.results.outcomes import SQUARED_ERROR, Loss, OutcomeRows, Outcomes


def measure_outcomes(bound: BoundModel) -> Outcomes:
    """The outcomes of one model. With `row_values=False` only their summary is kept."""
    rows = predicted_rows(bound)
    loss, observed = _loss_and_target(bound)
    if observed is not None:
        kept = np.searchsorted(bound.table.positions, rows.positions)
        groups = bound.table.groups
        if groups is not None:
            groups = groups[kept]
        rows = replace(rows, observed=observed[kept], groups=groups)

    threshold = bound.settings.threshold
    return Outcomes(
        labels=tuple(output.label for output in bound.outputs),
        summary=rows.summary(loss, threshold),
        rows=rows if bound.settings.row_values else None,
        loss=loss,
        threshold=threshold,
        unpredicted=bound.table.frame.height - len(rows.positions),
    )


def predicted_rows(bound: BoundModel) -> OutcomeRows:
    """The table's rows for which the model gives a finite response, with that response."""
    table = bound.table
    response = replace(bound.scale, name="response")
    predicted = response.apply(_raw_predictions(bound))[:, list(bound.outputs.values())]
    rows = OutcomeRows(table.positions, predicted.astype(float), table.weights)
    return rows.at(table.positions[np.isfinite(predicted).all(axis=1)])


def _raw_predictions(bound: BoundModel) -> np.ndarray:
    """(table rows, raw columns). If the model refuses some row, only the sampled rows have one."""
    frame = bound.table.frame
    if len(bound.sample) == frame.height:
        return bound.raw_predictions
    try:
        return predict_rows(bound.sweeper.predictor, frame)
    except ModelError:
        raw = np.full((frame.height, bound.raw_predictions.shape[1]), np.nan)
        raw[bound.sample] = bound.raw_predictions
        return raw


def _loss_and_target(bound: BoundModel) -> tuple[Loss | None, np.ndarray | None]:
    """The model's own loss and the (table rows, outputs) target, if there is a target to score."""
    if bound.table.target is None or bound.scale.kind.has_one_scale:
        return None, None
    try:
        target = read_target(bound, "loss")
    except CannotRefit:
        return None, None
    columns = list(bound.outputs.values())
    observed = target.values
    if not target.classes:
        loss = SQUARED_ERROR
        if isinstance(target.family, Poisson):
            loss = Loss("Poisson deviance", power=1)
        return loss, observed[:, columns]

    if observed.shape[1] == 1 and bound.scale.kind.is_class:
        observed = np.column_stack([1 - observed, observed])
    exclusive = len(columns) == observed.shape[1] > 1
    return Loss("log loss", exclusive=exclusive), observed[:, columns]
