"""
Sums up a model's predictions for all the rows at hand: their mean, their loss and the decisions.

A comparison reads these to say what a new model does to the rows.
"""

from collections.abc import Mapping
from dataclasses import asdict, replace
from hashlib import sha256

import numpy as np

from icereport.curves.bound import BoundModel
from icereport.maths import moments
from icereport.models.response_types.losses import LogLoss, Loss, Pinball
from icereport.models.scales import Scale
from icereport.process import one_blas_thread
from icereport.results.outcomes import Losses, LossRecord, OutcomeRows, Outcomes, OutcomeSummary
from icereport.results.output import Output
from icereport.settings import Settings
from icereport.stats.target import Predictions

_MOST_BLOCKS = 1000
_FEWEST_ROWS_A_BLOCK = 10  # in a summary that is kept, which must not describe single rows


@one_blas_thread
def measure_outcomes(
    rows: OutcomeRows, predictions: Predictions, outputs: Mapping[Output, int], settings: Settings
) -> Outcomes:
    """The outcomes of the `predicted_rows`."""
    loss = None
    if predictions.loss is not None and predictions.observed is not None:
        columns = list(outputs.values())
        loss = for_outputs(predictions.loss, columns, predictions.observed.shape[1])
        rates = predictions.observed[:, columns] / predictions.exposures[:, None]
        rows = replace(rows, observed=rates, groups=predictions.groups)
    finite = finite_rows(rows)
    return Outcomes(
        labels=tuple(output.label for output in outputs),
        summary=summarise(finite, loss, settings.threshold),
        rows=finite,
        loss=None if loss is None else record_of(loss),
        threshold=settings.threshold,
        held_out=settings.held_out,
        unpredicted=len(rows.positions) - len(finite.positions),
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
            with_offset = Predictions.of(bound)
            if with_offset.mismatch is None:
                predicted = with_offset.expected / with_offset.exposures[:, None]
    rows = OutcomeRows(table.positions, predicted, weights)
    if not np.array_equal(scaled, predicted, equal_nan=True):
        rows = replace(rows, scaled=scaled)
    return rows.of_outputs(list(bound.outputs.values()))


def finite_rows(rows: OutcomeRows) -> OutcomeRows:
    """Only the rows for which the model gave a finite prediction."""
    is_finite = (np.isfinite(rows.predicted) & np.isfinite(rows.on_scale)).all(axis=1)
    return rows.at(rows.positions[is_finite])


def summarise(
    rows: OutcomeRows, loss: Loss | None, threshold: float | None, row_by_row: bool = False
) -> OutcomeSummary:
    """
    The mean prediction, with the loss and the share above the threshold if those are given.

    With `row_by_row`, each row or group is a block of its own, which gives the tightest interval.
    """
    shares = rows.shares
    share_above = None
    if threshold is not None:
        share_above = shares @ (rows.predicted >= threshold)
    losses = None
    if loss is not None:
        losses = _losses(rows, loss, row_by_row)
    mean = shares @ rows.predicted
    sd = moments.sd(rows.predicted, shares)
    return OutcomeSummary(len(shares), mean, sd, share_above, losses)


def record_of(loss: Loss) -> LossRecord:
    """The loss in the form that a report keeps."""
    return LossRecord(type(loss).__name__, asdict(loss))  # type: ignore[call-overload]


def recorded_loss(record: LossRecord) -> Loss | None:
    """The loss that a report recorded, or None if this version does not know it."""
    kinds = {kind.__name__: kind for kind in Loss.__subclasses__()}
    try:
        return kinds[record.kind](**record.parameters)
    except (KeyError, TypeError):
        return None


def for_outputs(loss: Loss, columns: list[int], count: int) -> Loss:
    """The loss for only some of the `count` outputs that it scores, in the order of `columns`."""
    if isinstance(loss, Pinball):
        return replace(loss, quantiles=tuple(loss.quantiles[column] for column in columns))
    if isinstance(loss, LogLoss) and len(columns) < count:
        return replace(loss, are_rivals=False)  # each class is then scored against the rest
    return loss


def _losses(rows: OutcomeRows, loss: Loss, row_by_row: bool) -> Losses | None:
    """None if no row has a target, or if some prediction is outside the range of the loss."""
    if rows.observed is None:
        return None
    is_scored = np.isfinite(rows.observed).all(axis=1) & (rows.shares > 0)
    if not is_scored.any():
        return None
    observed = rows.observed[is_scored]
    rows = rows.at(rows.positions[is_scored])
    shares = rows.shares
    target_mean = np.broadcast_to(shares @ observed, observed.shape)
    with np.errstate(all="ignore"):
        by_row = np.broadcast_to(loss.of(observed, rows.predicted), observed.shape)
        constant = shares @ np.broadcast_to(loss.of(observed, target_mean), observed.shape)
    if not (np.isfinite(by_row).all() and np.isfinite(constant).all()):
        return None

    blocks = _blocks(rows, row_by_row)
    sums = [np.bincount(blocks, shares * one_output) for one_output in by_row.T]
    scored = observed.astype(np.float32).tobytes() + blocks.tobytes()
    return Losses(
        name=loss.name,
        by_block=np.column_stack(sums),
        block_shares=np.bincount(blocks, shares),
        constant=constant,
        target_hash=sha256(scored).hexdigest(),
    )


def _blocks(rows: OutcomeRows, row_by_row: bool) -> np.ndarray:
    """(N) each row's block. A group stays whole, and every model gets the same blocks."""
    groups = np.arange(len(rows.positions))
    if rows.groups is not None:
        groups = np.unique(rows.groups, return_inverse=True)[1]
    if row_by_row:
        return groups
    group_count = int(groups.max()) + 1
    block_count = int(np.clip(group_count // _FEWEST_ROWS_A_BLOCK, 1, _MOST_BLOCKS))
    block_of_group = np.random.default_rng(0).permutation(group_count) % block_count
    return block_of_group[groups].astype(np.int64)
