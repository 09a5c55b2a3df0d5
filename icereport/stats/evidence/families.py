"""
How a target's mean follows from the curves' scale, and how its noise grows with that mean.

The link is always the report's scale, because an interaction on one scale may be none on another.
The variance only weights the rows: a wrong one costs power, and the test stays valid.
The families in `inputs/kinds` cannot serve here, since they have only canonical links.
"""

from abc import ABC, abstractmethod

import numpy as np
from scipy.special import expit, logit, ndtr, ndtri, xlogy

_LEAST_PROBABILITY = 1e-9
_LARGEST_EXPONENT = 100.0


class Family(ABC):
    """A link and a variance function. `eta` is a prediction on the link's scale."""

    is_linear = False  # one least-squares step fits it, and every row has the same variance
    is_bounded = False  # the target lies between 0 and 1, so no value of it is wild

    @abstractmethod
    def link(self, mean: np.ndarray) -> np.ndarray:
        """The `eta` that gives this mean."""

    @abstractmethod
    def mean(self, eta: np.ndarray) -> np.ndarray:
        """The target's mean."""

    @abstractmethod
    def variance(self, mean: np.ndarray) -> np.ndarray:
        """The target's variance, up to a constant factor."""

    @abstractmethod
    def deviance(self, target: np.ndarray, mean: np.ndarray) -> np.ndarray:
        """Each row's loss, which is zero for a perfect prediction."""

    def slope(self, mean: np.ndarray) -> np.ndarray:
        """The derivative of the mean in `eta`. For a canonical link it is the variance."""
        return self.variance(mean)

    def information(self, mean: np.ndarray) -> np.ndarray:
        """How much a row with this mean says about `eta`."""
        return self.slope(mean) ** 2 / self.variance(mean)

    def score(self, target: np.ndarray, mean: np.ndarray) -> np.ndarray:
        """The derivative of each row's log-likelihood in `eta`."""
        return (target - mean) * self.slope(mean) / self.variance(mean)


class Normal(Family):
    """Anything shown on its own scale, probabilities included."""

    is_linear = True

    def link(self, mean: np.ndarray) -> np.ndarray:
        return mean

    def mean(self, eta: np.ndarray) -> np.ndarray:
        return eta

    def variance(self, mean: np.ndarray) -> np.ndarray:
        return np.ones_like(mean)

    def deviance(self, target: np.ndarray, mean: np.ndarray) -> np.ndarray:
        return (target - mean) ** 2


class Binomial(Family):
    """Yes or no, shown as log-odds."""

    is_bounded = True

    def link(self, mean: np.ndarray) -> np.ndarray:
        return logit(mean)

    def mean(self, eta: np.ndarray) -> np.ndarray:
        return np.clip(expit(eta), _LEAST_PROBABILITY, 1 - _LEAST_PROBABILITY)

    def variance(self, mean: np.ndarray) -> np.ndarray:
        return mean * (1 - mean)

    def deviance(self, target: np.ndarray, mean: np.ndarray) -> np.ndarray:
        return 2 * (xlogy(target, target / mean) + xlogy(1 - target, (1 - target) / (1 - mean)))


class Probit(Binomial):
    """Yes or no, shown as probits."""

    def link(self, mean: np.ndarray) -> np.ndarray:
        return ndtri(mean)

    def mean(self, eta: np.ndarray) -> np.ndarray:
        return np.clip(ndtr(eta), _LEAST_PROBABILITY, 1 - _LEAST_PROBABILITY)

    def slope(self, mean: np.ndarray) -> np.ndarray:
        return np.exp(-(ndtri(mean) ** 2) / 2) / np.sqrt(2 * np.pi)


class Poisson(Family):
    """Counts, rates and probabilities, shown on the log scale."""

    def link(self, mean: np.ndarray) -> np.ndarray:
        return np.log(mean)

    def mean(self, eta: np.ndarray) -> np.ndarray:
        return np.exp(np.clip(eta, -_LARGEST_EXPONENT, _LARGEST_EXPONENT))

    def variance(self, mean: np.ndarray) -> np.ndarray:
        return mean

    def deviance(self, target: np.ndarray, mean: np.ndarray) -> np.ndarray:
        return 2 * (xlogy(target, target / mean) - target + mean)


class Gamma(Poisson):
    """Positive amounts whose noise is in proportion to their mean, shown on the log scale."""

    def variance(self, mean: np.ndarray) -> np.ndarray:
        return mean**2

    def slope(self, mean: np.ndarray) -> np.ndarray:
        return mean

    def deviance(self, target: np.ndarray, mean: np.ndarray) -> np.ndarray:
        return 2 * (target / mean - np.log(target / mean) - 1)


def log_scale_family(target: np.ndarray, eta: np.ndarray, weights: np.ndarray) -> Family:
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
