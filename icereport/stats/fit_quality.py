"""Measures how well the model fits the target, in its own loss, over all the rows at hand."""

from dataclasses import replace

import numpy as np
import pandas as pd

from icereport.curves.bound import BoundModel
from icereport.maths import moments
from icereport.models.response_types.losses import Deviance, Pinball
from icereport.results.audit import OutputResult
from icereport.results.axis import number_text
from icereport.results.evidence import FitBasis
from icereport.results.output import Output
from icereport.stats.outliers import beyond_gap, distances
from icereport.stats.scoring import CannotScore, predicted_target
from icereport.stats.targets import target_of

_FEWEST_ROWS_TO_BE_WILD = 20

_LOSSES_OF_AMOUNTS = ("poisson", "gamma", "tweedie")
_LARGEST_RATIO = 1.5  # of the predictions' total to the target's, or the other way round
_STANDARD_ERRORS = 4  # by which the totals must differ as well, so that it is not by chance


def with_fit_quality(
    bound: BoundModel, results: list[OutputResult]
) -> tuple[list[OutputResult], FitBasis | None]:
    """The results with their measures of fit, over all the rows at hand, and what those were."""
    if bound.table.target is None:
        return results, None
    try:
        predicted = predicted_target(bound)
        observed = bound.scale.kind.observed(bound.table.target, bound.model, predicted.shape[1])
        weights = _weights(bound, observed, predicted)
        if observed is not None:
            _require_like_totals(bound, observed[:, 0], predicted[:, 0], weights)
    except CannotScore as error:
        return results, FitBasis(unmeasured_reason=str(error))

    measured = []
    most_rows = 0
    for result in results:
        rows, measures = _measures(bound, result.output, observed, predicted, weights)
        finite = {name: float(value) for name, value in measures.items() if np.isfinite(value)}
        measured.append(replace(result, fit=finite))
        most_rows = max(most_rows, rows)
    if not any(result.fit for result in measured):
        reason = "The target has no values to set against the model's predictions."
        return results, FitBasis(unmeasured_reason=reason)
    return measured, FitBasis(most_rows, bound.settings.held_out)


def _weights(bound: BoundModel, observed: np.ndarray | None, predicted: np.ndarray) -> np.ndarray:
    """(table rows) with zero for a row that is not to be scored."""
    weights = moments.normalised(bound.table.weights, len(predicted))
    weights = weights * np.isfinite(predicted).all(axis=1)
    if observed is None or bound.scale.kind.is_class:
        return weights
    # One row that is rightly predicted to be huge would make R² nearly 1 for any model. A wild
    # error is a fact about the fit, and stays.
    return weights * ~(_is_wild(observed) & _is_wild(predicted))


def _require_like_totals(
    bound: BoundModel, observed: np.ndarray, predicted: np.ndarray, weights: np.ndarray
) -> None:
    """
    A model of amounts reproduces their total. One that is far off probably had an exposure.

    Most libraries keep no record of that, so it can only be told from the predictions.
    """
    if bound.model.loss not in _LOSSES_OF_AMOUNTS:
        return
    if bound.table.exposure is not None or bound.table.offset is not None:
        return
    rows = np.isfinite(observed) & (weights > 0)
    total = weights[rows] @ observed[rows]
    errors = weights[rows] * (predicted[rows] - observed[rows])
    if total <= 0 or abs(errors.sum()) <= _STANDARD_ERRORS * np.linalg.norm(errors):
        return
    ratio = 1 + errors.sum() / total
    if not 1 / _LARGEST_RATIO < ratio < _LARGEST_RATIO:
        raise CannotScore(
            f"The predictions add up to {number_text(ratio, 2)} times the target's total; "
            "if the model was fitted with `exposure`, `offset` or `weights`, pass the same."
        )


def _is_wild(values: np.ndarray) -> np.ndarray:
    """(rows) booleans: the few rows of (rows, outputs) values that lie far from all the others."""
    is_known = np.isfinite(values).all(axis=1)
    is_wild = np.zeros(len(values), dtype=bool)
    if is_known.sum() >= _FEWEST_ROWS_TO_BE_WILD:
        is_wild[is_known] = beyond_gap(distances(values[is_known]).max(axis=1))
    return is_wild


def _measures(
    bound: BoundModel,
    output: Output,
    observed: np.ndarray | None,
    predicted: np.ndarray,
    weights: np.ndarray,
) -> tuple[int, dict[str, float]]:
    """The number of rows that were scored, and the measures by name, the model's own loss first."""
    kind = bound.scale.kind
    column = bound.outputs[output]
    loss = kind.loss(bound.model)
    target = target_of(bound, output)
    if observed is not None:
        is_known = np.isfinite(observed[:, column])
        if not kind.is_class or bound.model.multi_label:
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
            losses = loss.of(observed[rows], predicted[rows])
            measures[loss.name] = shares @ losses[:, min(column, losses.shape[1] - 1)]
        if observed is not None and isinstance(loss, Deviance) and loss.power:
            baseline = _constant_rate_deviance(bound, loss, rows, target[rows], shares)
            measures["deviance explained"] = 1 - measures[loss.name] / baseline
        if isinstance(loss, Pinball):
            # R² would score a quantile as if it were the mean.
            measures["share below"] = shares @ (target[rows] < predicted[rows, column])
        else:
            labels = bound.model.labels
            measures |= kind.fit_measures(target[rows], predicted[rows], column, shares, labels)
    return len(rows), measures


def _constant_rate_deviance(
    bound: BoundModel, loss: Deviance, rows: np.ndarray, target: np.ndarray, shares: np.ndarray
) -> float:
    """The deviance of the best model that has the exposure and the offset but no features."""
    units = np.ones(len(rows))
    if bound.table.exposure is not None:
        units = units * bound.table.exposure[rows]
    if bound.table.offset is not None:
        units = units * np.exp(bound.table.offset[rows])
    rate = np.average(target / units, weights=shares * units ** (2 - loss.power))
    return shares @ loss.of(target, rate * units)
