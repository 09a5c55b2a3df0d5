"""Reads the target as responses that each output's curves predict, each in its own family."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import softmax

from icereport.curves.bound import BoundModel
from icereport.models.response_types.losses import Deviance, SquaredLogError
from icereport.stats.evidence.families import (
    Binomial,
    Family,
    Normal,
    Poisson,
    Probit,
    log_scale_family,
)
from icereport.stats.evidence.regression import Response, calibration
from icereport.stats.evidence.trial import Contrast
from icereport.stats.scoring import CannotScore, observed_target

_MOST_RIVALS = 3  # that one class of many is set against
_CLASS_FAMILIES: dict[str, Family] = {"response": Normal(), "log": Poisson(), "probit": Probit()}


@dataclass(frozen=True, eq=False)
class Observed:
    """The target as the curves predict it: a rate in place of a total. Arrays cover the table."""

    values: np.ndarray  # (rows, outputs), with NaN where it is unknown
    weights: np.ndarray  # (rows)
    offset: np.ndarray  # (rows) on a classifier's log-odds; other offsets are taken out of `values`

    def take(self, rows: np.ndarray, sampling_weights: np.ndarray) -> "Observed":
        """A sample of the rows. Its weights have a mean of 1."""
        weights = self.weights[rows] / self.weights[rows].max() * sampling_weights
        return Observed(self.values[rows], weights / weights.mean(), self.offset[rows])


def read_observed(bound: BoundModel) -> Observed:
    """The table's target, weights, exposure and offset. Raises `CannotScore`."""
    table = bound.table
    kind = bound.scale.kind
    if kind.no_test_reason is not None:
        raise CannotScore(kind.no_test_reason)
    if bound.model.loss == "quantile" and bound.model.quantiles != (0.5,):
        raise CannotScore(
            "The test is of the target's mean, and the model predicts a quantile; "
            "explain a model of the mean to have its interactions tested."
        )
    values = observed_target(bound)
    weights = np.ones(len(values)) if table.weights is None else table.weights
    observed = Observed(values, weights, np.zeros(len(values)))
    if table.exposure is not None:
        observed = _per_unit(observed, table.exposure, weight_power=1)
    if table.offset is not None:
        observed = _with_offset(observed, table.offset, bound)
    if bound.scale.name == "log" and (observed.values + bound.scale.shift < 0).any():
        raise CannotScore(
            "The curves are on the log scale and the target has negative values; "
            "use scale 'response'."
        )
    return observed


def contrasts_of(
    bound: BoundModel, observed: Observed, predicted: np.ndarray
) -> dict[int, list[Contrast]]:
    """By output's column, what to test it against. `predicted` is (rows, outputs) on the scale."""
    if bound.scale.kind.is_class:
        build = _class_contrasts
    else:
        build = _number_contrasts
    return {column: build(bound, observed, predicted, column) for column in bound.outputs.values()}


def _per_unit(observed: Observed, units: np.ndarray, weight_power: float) -> Observed:
    weights = observed.weights * units**weight_power
    return replace(observed, values=observed.values / units[:, None], weights=weights)


def _with_offset(observed: Observed, offset: np.ndarray, bound: BoundModel) -> Observed:
    kind = bound.scale.kind
    margin = kind.margin_scale(bound.scale.name)
    loss = kind.loss(bound.model)
    if margin == "response":
        return replace(observed, values=observed.values - offset[:, None])
    if margin == "log" and isinstance(loss, SquaredLogError):
        values = (observed.values + loss.shift) / np.exp(offset)[:, None] - loss.shift
        return replace(observed, values=values)
    if margin == "log":
        power = loss.power if isinstance(loss, Deviance) else 1
        # With these weights, the rate has the same deviance as the total has with the offset.
        return _per_unit(observed, np.exp(offset), weight_power=2 - power)
    if margin != bound.scale.name:
        raise CannotScore(f"An offset cannot be allowed for on the {bound.scale.name} scale.")
    return replace(observed, offset=offset)


def _number_contrasts(
    bound: BoundModel, observed: Observed, predicted: np.ndarray, column: int
) -> list[Contrast]:
    target = observed.values[:, column]
    family: Family = Normal()
    if bound.scale.name == "log":
        if isinstance(bound.scale.kind.loss(bound.model), SquaredLogError):
            target = np.log(np.maximum(target + bound.scale.shift, np.finfo(float).tiny))
        else:
            family = log_scale_family(target, predicted[:, column], observed.weights)
    unit = 1.0
    if family.is_linear:
        # The test sums fourth powers, which would overflow or vanish for a huge or tiny target.
        unit = float(np.abs(target).max()) or 1.0
    response = Response(family, target / unit, observed.weights, observed.offset)
    return [Contrast(response, slope=1 / unit)]


def _class_contrasts(
    bound: BoundModel, observed: Observed, predicted: np.ndarray, column: int
) -> list[Contrast]:
    scale = bound.scale.name
    offset = observed.offset
    if column == 0 and not bound.model.multi_label:
        offset = -offset  # it is added to the log-odds of the second class
    family = _CLASS_FAMILIES.get(scale, Binomial())
    response = Response(family, observed.values[:, column], observed.weights, offset)

    if scale == "centered_logodds" and not bound.model.multi_label:
        contrasts = []
        for rival in _rivals(predicted, column):
            is_either = (observed.values[:, column] != 0) | (observed.values[:, rival] != 0)
            contrasts.append(Contrast(response.only(is_either), rival))
        return contrasts
    if scale == "margin" and response.effective_rows:
        # A decision score has no unit, so it is given that of the log-odds which it best predicts.
        _, slope = calibration(predicted[:, [column]], response)
        return [Contrast(response, slope=max(slope, 0.0))]
    if scale == "centered_logodds":
        return [Contrast(response, slope=2.0)]  # half of a question's log-odds
    return [Contrast(response)]


def _rivals(centred_logodds: np.ndarray, column: int) -> list[int]:
    """The classes that are most often confused with this one. Their rows say most about it."""
    probabilities = softmax(centred_logodds, axis=1)
    overlaps = probabilities[:, column] @ probabilities
    order = np.argsort(-overlaps, kind="stable").tolist()
    return [rival for rival in order if rival != column][:_MOST_RIVALS]
