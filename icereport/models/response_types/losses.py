"""
The losses that models are fitted by.

`observed` and `predicted` are (rows, outputs) on the response scale. A class is a 0/1 indicator.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np
from scipy.special import kl_div, xlogy

_LEAST_PROBABILITY = float(np.finfo(float).eps)  # as in scikit-learn; zero has an infinite loss
_TWEEDIE_NAMES = {0.0: "squared error", 1.0: "Poisson deviance", 2.0: "gamma deviance"}


class Loss(ABC):
    """A way of scoring predictions, in which lower is better."""

    @property
    @abstractmethod
    def name(self) -> str:
        """What a reader knows it as."""

    @abstractmethod
    def of(self, observed: np.ndarray, predicted: np.ndarray) -> np.ndarray:
        """(rows, outputs) the losses, or (rows, 1) if the outputs share one."""


@dataclass(frozen=True)
class Deviance(Loss):
    """The Tweedie deviance. Powers 0, 1 and 2 give the normal, Poisson and gamma deviances."""

    power: float

    @property
    def name(self) -> str:
        return _TWEEDIE_NAMES.get(self.power, "Tweedie deviance")

    def of(self, observed: np.ndarray, predicted: np.ndarray) -> np.ndarray:
        if self.power == 0:
            return (observed - predicted) ** 2
        if self.power == 1:
            return 2 * kl_div(observed, predicted)
        if self.power == 2:
            return 2 * (observed / predicted - np.log(observed / predicted) - 1)
        one_less = 1 - self.power
        two_less = 2 - self.power
        saturated = observed**two_less / (one_less * two_less)
        fitted = observed * predicted**one_less / one_less - predicted**two_less / two_less
        return 2 * (saturated - fitted)


@dataclass(frozen=True)
class SquaredLogError(Loss):
    """The loss of a model that was fitted to log(response + shift) by least squares."""

    shift: float

    @property
    def name(self) -> str:
        return "squared log error"

    def of(self, observed: np.ndarray, predicted: np.ndarray) -> np.ndarray:
        return np.log((observed + self.shift) / (predicted + self.shift)) ** 2


@dataclass(frozen=True)
class AbsoluteError(Loss):
    """The loss of a model of the median."""

    @property
    def name(self) -> str:
        return "absolute error"

    def of(self, observed: np.ndarray, predicted: np.ndarray) -> np.ndarray:
        return np.abs(observed - predicted)


@dataclass(frozen=True)
class Pinball(Loss):
    """The loss of a model of quantiles, one for each output. Squared, it is that of expectiles."""

    quantiles: tuple[float, ...]
    is_squared: bool = False

    @property
    def name(self) -> str:
        return "expectile loss" if self.is_squared else "pinball loss"

    def of(self, observed: np.ndarray, predicted: np.ndarray) -> np.ndarray:
        errors = observed - predicted
        losses = errors * (np.array(self.quantiles) - (errors < 0))
        return losses * np.abs(errors) if self.is_squared else losses


@dataclass(frozen=True)
class LogLoss(Loss):
    """Minus the logarithm of the probability that was given to what happened."""

    are_rivals: bool  # the outputs are classes of which a row has one, not separate questions

    @property
    def name(self) -> str:
        return "log loss"

    def of(self, observed: np.ndarray, predicted: np.ndarray) -> np.ndarray:
        losses = -xlogy(observed, np.maximum(predicted, _LEAST_PROBABILITY))
        if self.are_rivals:
            return losses.sum(axis=1, keepdims=True)
        return losses - xlogy(1 - observed, np.maximum(1 - predicted, _LEAST_PROBABILITY))
