"""
Splits the target into the single columns that each output's curves predict, each in its family.

A family's variance only weights the rows: a wrong one costs power, and the test stays valid.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from icereport.models.response_types.families import Family, Gamma, Normal, Poisson
from icereport.models.response_types.losses import Loss, SquaredLogError
from icereport.models.response_types.target import Target
from icereport.models.scales import Scale
from icereport.stats.glm import calibration

_MOST_RIVALS = 3  # that one class of many is set against


@dataclass(frozen=True, eq=False)
class Contrast:
    """
    A target that an output's curves predict.

    Most outputs have one. One class of several has one against each `rival` class, on the rows of
    those two, because only the difference of two centred log-odds is the log-odds of anything.
    """

    target: Target
    rival: int | None = None
    slope: float = 1.0  # turns the curves' unit into that of the target's link


def number_contrasts(
    target: Target, predicted: np.ndarray, column: int, scale: Scale, loss: Loss | None
) -> list[Contrast]:
    """What to test one output against. `predicted` is (rows, outputs) on the report's scale."""
    values = target.values[:, column]
    family = target.family
    if scale.name == "log" and isinstance(loss, SquaredLogError):
        family = Normal()
        values = np.log(np.maximum(values + scale.shift, np.finfo(float).tiny))
    elif scale.name == "log":
        family = _log_scale_family(values, predicted[:, column], target.weights)
    unit = 1.0
    if family.is_linear:
        # The test sums fourth powers, which would overflow or vanish for a huge or tiny target.
        unit = float(np.abs(values).max()) or 1.0
    return [Contrast(Target(family, values / unit, target.weights, target.offset), slope=1 / unit)]


def class_contrasts(
    target: Target, predicted: np.ndarray, column: int, scale: str, multi_label: bool
) -> list[Contrast]:
    """What to test one class against. `predicted` is (rows, outputs) on the report's scale."""
    offset = target.offset
    if column == 0 and not multi_label:
        offset = -offset  # it is added to the log-odds of the second class
    of_class = Target(target.family, target.values[:, column], target.weights, offset)
    if scale == "centered_logodds" and not multi_label:
        contrasts = []
        for rival in _rivals(predicted, column):
            is_either = (of_class.values != 0) | (target.values[:, rival] != 0)
            contrasts.append(Contrast(of_class.weighted(is_either), rival))
        return contrasts
    if scale == "margin" and of_class.effective_rows:
        # A decision score has no unit, so it is given that of the log-odds which it best predicts.
        _, slope = calibration(predicted[:, [column]], of_class)
        return [Contrast(of_class, slope=max(slope, 0.0))]
    if scale == "centered_logodds":
        return [Contrast(of_class, slope=2.0)]  # half of a question's log-odds
    return [Contrast(of_class)]


def _log_scale_family(target: np.ndarray, eta: np.ndarray, weights: np.ndarray) -> Family:
    """Poisson or gamma, whichever variance better describes the errors of the predictions `eta`."""
    if target.min() <= 0:
        return Poisson()
    mean = Poisson().mean(eta)
    squared_errors = weights * (target - mean) ** 2
    if not squared_errors.any():
        return Poisson()

    def misfit(family: Family) -> float:
        # Minus twice the normal log-likelihood a row, at the best constant factor.
        variance = family.variance(mean)
        return float(np.log(variance).mean() + np.log((squared_errors / variance).mean()))

    return min(Poisson(), Gamma(), key=misfit)


def _rivals(centred_logodds: np.ndarray, column: int) -> list[int]:
    """The classes that are most often confused with this one. Their rows say most about it."""
    probabilities = softmax(centred_logodds, axis=1)
    overlaps = probabilities[:, column] @ probabilities
    order = np.argsort(-overlaps, kind="stable").tolist()
    return [rival for rival in order if rival != column][:_MOST_RIVALS]
