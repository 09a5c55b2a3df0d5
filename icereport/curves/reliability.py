"""
Checks that a row's prediction depends on that row alone, which every ICE curve assumes.

A model that passes costs two calls of predict. Only one that fails is asked more, to find out why.
"""

import numpy as np
import polars as pl

from icereport.curves.batched import predict_rows
from icereport.curves.bound import BoundModel
from icereport.errors import ModelError

_MOST_ROWS = 200
_RANDOM_STREAM = 13
# Libraries add numbers up in an order that depends on the batch and on their threads. So a change
# counts only if it is above both the model's rounding and a small share of its predictions' spread.
_ROUNDING_STEPS = 64
_LEAST_SHARE_OF_SPREAD = 1e-3

NOT_REPEATABLE = (
    "The model's predictions do not repeat: the same rows gave other predictions a second time, "
    "so its curves hold noise that looks like interactions. Turn off dropout, sampling or whatever "
    "else is random in it."
)
DEPENDS_ON_ORDER = (
    "A prediction depends on the order of the rows in its batch, so these curves are not the "
    "model's effect on a row. Compute lags and running totals beforehand, as columns, and return "
    "the predictions in the order of the rows."
)
DEPENDS_ON_BATCH = (
    "A prediction depends on the other rows in its batch, so these curves are not the model's "
    "effect on a row. Make the model keep the means, ranks and levels of its fit, and not work "
    "them out from the rows that it is given."
)


def reasons_to_distrust(bound: BoundModel) -> tuple[str, ...]:
    """Why the model's curves cannot be trusted, in sentences. Empty if nothing is wrong."""
    rows = bound.rows
    rounding = _ROUNDING_STEPS * bound.model.epsilon
    tolerance = _LEAST_SHARE_OF_SPREAD * _spread(bound.raw_predictions)

    def predict(indices: np.ndarray) -> np.ndarray:
        return predict_rows(bound.sweeper.predictor, rows[indices])

    def differ(first: np.ndarray, second: np.ndarray) -> bool:
        if first.shape != second.shape:
            return True
        return not np.isclose(first, second, rtol=rounding, atol=tolerance, equal_nan=True).all()

    for batch in _other_batches(rows, bound.settings.seed):
        try:
            predicted = predict(batch)
            if not differ(predicted, bound.raw_predictions[batch]):
                continue
            if differ(predicted, predict(batch)):
                return (NOT_REPEATABLE,)
            if differ(predicted[::-1], predict(batch[::-1])):
                return (DEPENDS_ON_ORDER,)
        except ModelError:
            continue  # it needs a larger batch; a sweep that it refuses is reported as such
        return (DEPENDS_ON_BATCH,)
    return ()


def _other_batches(rows: pl.DataFrame, seed: int) -> list[np.ndarray]:
    """Indices of rows, for batches that are unlike the one in which all were first predicted."""
    shuffled = np.random.default_rng([seed, _RANDOM_STREAM]).permutation(rows.height)
    some = shuffled[: min(_MOST_ROWS, max(2, rows.height // 2))]

    # Some rows can share their maximum, their median or their levels with all, but one row cannot.
    # It has the most gaps, in case those are filled from the batch. It is given twice, since a
    # network often drops the axis of a batch of one.
    gaps = sum(column.is_null().to_numpy().astype(int) for column in rows[shuffled[:10_000]])
    one = shuffled[np.argmax(gaps)]
    return [some, np.array([one, one])]


def _spread(predictions: np.ndarray) -> np.ndarray:
    """(columns) the quartile range of the distinct predictions, which wild rows do not widen."""
    spreads = []
    for column in predictions.T:
        low, high = np.quantile(np.unique(column), [0.25, 0.75])
        spreads.append(high - low)
    return np.array(spreads)
