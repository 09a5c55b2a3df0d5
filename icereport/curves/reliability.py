"""
Checks that a row's prediction depends on that row alone, which every ICE curve assumes.

A model that passes costs two calls of predict. Only one that fails is asked more, to find out why.
"""

import numpy as np

from icereport.curves.bound import BoundModel
from icereport.curves.workers import backend_hidden
from icereport.models.probes import agree, ask, other_batches, rounding_of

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
    rounding = rounding_of(bound.model, bound.raw_predictions)

    def predict(batch: np.ndarray) -> np.ndarray | None:
        with backend_hidden():
            return ask(bound.model, bound.table.layout, bound.rows[batch])

    for batch in other_batches(bound.rows, bound.settings.seed):
        predicted = predict(batch)
        if predicted is None:
            continue  # it needs a larger batch; a sweep that it refuses is reported as such
        if agree(predicted, bound.raw_predictions[batch], rounding):
            continue
        if not agree(predicted, predict(batch), rounding):
            return (NOT_REPEATABLE,)
        if not agree(predicted[::-1], predict(batch[::-1]), rounding):
            return (DEPENDS_ON_ORDER,)
        return (DEPENDS_ON_BATCH,)
    return ()
