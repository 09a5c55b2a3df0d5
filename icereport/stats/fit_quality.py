"""Measures how well the model fits the target, in its own loss, over all the rows at hand."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from icereport.models.base import Model
from icereport.models.response_types import ResponseType
from icereport.models.response_types.losses import Deviance, Loss, Pinball
from icereport.process import one_blas_thread
from icereport.results.axis import number_text
from icereport.results.evidence import FitBasis
from icereport.stats.outliers import far_rows
from icereport.stats.target import Predictions

_LOSSES_OF_AMOUNTS = ("poisson", "gamma", "tweedie")
_LARGEST_RATIO = 1.5  # of the predictions' total to the target's, or the other way round
_STANDARD_ERRORS = 4  # by which the totals must differ as well, so that it is not by chance


@one_blas_thread
def fit_quality(
    predictions: Predictions,
    targets: Mapping[int, np.ndarray | None],
    model: Model,
    response_type: ResponseType,
    held_out: bool,
) -> tuple[dict[int, dict[str, float]], FitBasis]:
    """
    The measures of fit by name, for each output's column, and the rows that they rest on.

    `targets` holds, for each column to measure, the part of the given target that goes with it.
    """
    weights = _weights(predictions, response_type.is_class)
    reason = predictions.mismatch
    if reason is None and model.objective.loss in _LOSSES_OF_AMOUNTS:
        reason = _unlike_totals(predictions, weights)
    if reason is not None:
        return {}, FitBasis(unmeasured_reason=reason)
    fits = {}
    most_rows = 0
    for column, target in targets.items():
        rows, measures = _measures(predictions, target, column, weights, model, response_type)
        fits[column] = {
            name: float(value) for name, value in measures.items() if np.isfinite(value)
        }
        most_rows = max(most_rows, rows)
    if not any(fits.values()):
        reason = "The target has no values to set against the model's predictions."
        return {}, FitBasis(unmeasured_reason=reason)
    return fits, FitBasis(most_rows, held_out)


def _weights(predictions: Predictions, is_class: bool) -> np.ndarray:
    """(table rows) with zero for a row that is not to be scored."""
    observed = predictions.observed
    predicted = predictions.expected
    weights = predictions.weights * np.isfinite(predicted).all(axis=1)
    if observed is None or is_class:
        return weights
    # One row that is rightly predicted to be huge would make R² nearly 1 for any model. A huge
    # error is a fact about the fit, and stays.
    return weights * ~(far_rows(observed) & far_rows(predicted))


def _unlike_totals(predictions: Predictions, weights: np.ndarray) -> str | None:
    """
    A sentence, if a model of amounts is far off their total. It then probably had an exposure.

    Most libraries keep no record of that, so it can only be told from the predictions.
    """
    has_units = predictions.exposure is not None or predictions.offset is not None
    if predictions.observed is None or has_units:
        return None
    observed = predictions.observed[:, 0]
    rows = np.isfinite(observed) & (weights > 0)
    total = weights[rows] @ observed[rows]
    errors = weights[rows] * (predictions.expected[rows, 0] - observed[rows])
    if total <= 0 or abs(errors.sum()) <= _STANDARD_ERRORS * np.linalg.norm(errors):
        return None
    ratio = 1 + errors.sum() / total
    if 1 / _LARGEST_RATIO < ratio < _LARGEST_RATIO:
        return None
    return (
        f"The predictions add up to {number_text(ratio, 2)} times the target's total; "
        "if the model was fitted with `exposure`, `offset` or `weights`, pass the same."
    )


def _measures(
    predictions: Predictions,
    target: np.ndarray | None,
    column: int,
    weights: np.ndarray,
    model: Model,
    response_type: ResponseType,
) -> tuple[int, dict[str, float]]:
    """The number of rows that were scored, and the measures by name, the model's own loss first."""
    observed = predictions.observed
    predicted = predictions.expected
    loss = predictions.loss
    if observed is not None:
        is_known = np.isfinite(observed[:, column])
        if not response_type.is_class or model.output.multi_label:
            target = observed[:, column]
    elif target is not None:
        is_known = ~pd.isna(target).reshape(len(target), -1).any(axis=1)
    else:
        return 0, {}
    rows = np.flatnonzero(is_known & (weights > 0))
    if not len(rows) or target is None:
        return 0, {}
    shares = weights[rows] / weights[rows].sum()

    measures = {}
    with np.errstate(all="ignore"):
        # RMSE already states the squared error.
        if observed is not None and loss is not None and loss != Deviance(0):
            measures[loss.name] = _mean_loss(predictions, loss, predicted, column)
        if observed is not None and isinstance(loss, Deviance) and loss.power:
            baseline = _constant_rate_deviance(predictions, loss, column)
            measures["deviance explained"] = 1 - measures[loss.name] / baseline
        if isinstance(loss, Pinball):
            # R² would score a quantile as if it were the mean.
            measures["share below"] = shares @ (target[rows] < predicted[rows, column])
        else:
            labels = model.labels
            measures |= response_type.fit_measures(
                target[rows], predicted[rows], column, shares, labels
            )
    return len(rows), measures


def _mean_loss(predictions: Predictions, loss: Loss, expected: np.ndarray, column: int) -> float:
    """Over every row, as the outcomes and the segments state it."""
    losses, weights = predictions.row_losses(loss, expected)
    counted = weights > 0
    return weights[counted] @ losses[counted, column] / weights.sum()


def _constant_rate_deviance(predictions: Predictions, loss: Deviance, column: int) -> float:
    """The deviance of the best model that has the exposure and the offset but no features."""
    assert predictions.observed is not None
    _, weights = predictions.row_losses(loss, predictions.expected)
    factors = np.ones(len(weights))
    if predictions.offset is not None:
        factors = np.exp(predictions.offset)
    units = predictions.exposures * factors
    weights = weights * factors ** (2 - loss.power)
    rate = weights @ np.nan_to_num(predictions.observed[:, column] / units) / weights.sum()
    return _mean_loss(predictions, loss, rate * units[:, None], column)
