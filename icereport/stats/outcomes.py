"""Predicts all the rows at hand, so that a comparison can say what a new model does to them."""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from icereport.curves.bound import BoundModel
from icereport.models.response_types.losses import Loss
from icereport.models.scales import Scale
from icereport.results.outcomes import OutcomeRows, Outcomes
from icereport.stats.outcome_summary import for_outputs, record_of, summarise
from icereport.stats.scoring import CannotScore, observed_target, predicted_target


def measure_outcomes(bound: BoundModel, scale: Scale) -> Outcomes:
    """The outcomes of one model. With `row_values=False` only their summary is kept."""
    rows = predicted_rows(bound, scale)
    loss, observed = _loss_and_target(bound)
    record = None
    if loss is not None and observed is not None:
        record = record_of(loss)
        rows = replace(rows, observed=observed, groups=bound.table.groups)
    rows = finite_rows(rows)

    settings = bound.settings
    return Outcomes(
        labels=tuple(output.label for output in bound.outputs),
        summary=summarise(rows, loss, settings.threshold),
        rows=rows if settings.row_values else None,
        loss=record,
        threshold=settings.threshold,
        held_out=settings.held_out,
        unpredicted=bound.table.frame.height - len(rows.positions),
    )


def predicted_rows(bound: BoundModel, scale: Scale) -> OutcomeRows:
    """Every row of the table, with its predictions on the response scale and on `scale`."""
    table = bound.table
    raw = bound.all_raw_predictions
    weights = table.weights
    if table.exposure is not None:
        # The mean of a rate is the predicted total over the total exposure.
        weights = table.exposure * bound.shares_of(np.arange(len(raw)))
    with np.errstate(all="ignore"):
        predicted = replace(scale, name="response").apply(raw).astype(float)
        scaled = scale.apply(raw).astype(float)
        if table.offset is not None:
            with suppress(CannotScore):
                predicted = _as_rates(bound, predicted_target(bound))
    rows = OutcomeRows(table.positions, predicted, weights)
    if not np.array_equal(scaled, predicted, equal_nan=True):
        rows = replace(rows, scaled=scaled)
    return rows.of_outputs(list(bound.outputs.values()))


def finite_rows(rows: OutcomeRows) -> OutcomeRows:
    """Only the rows for which the model gave a finite prediction."""
    is_finite = (np.isfinite(rows.predicted) & np.isfinite(rows.on_scale)).all(axis=1)
    return rows.at(rows.positions[is_finite])


def _loss_and_target(bound: BoundModel) -> tuple[Loss | None, np.ndarray | None]:
    """The model's own loss and the (table rows, outputs) target, if there is a target to score."""
    loss = bound.scale.kind.loss(bound.model)
    if bound.table.target is None or loss is None:
        return None, None
    try:
        observed = _as_rates(bound, observed_target(bound))
        predicted_target(bound)  # it raises if the offset cannot be added
    except CannotScore:
        return None, None
    columns = list(bound.outputs.values())
    return for_outputs(loss, columns, observed.shape[1]), observed[:, columns]


def _as_rates(bound: BoundModel, totals: np.ndarray) -> np.ndarray:
    if bound.table.exposure is None:
        return totals
    return np.asarray(totals / bound.table.exposure[:, None])
