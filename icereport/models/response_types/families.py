"""
Families of response, as in a generalised linear model: link, variance, deviance and random draws.

`eta` is a prediction on the link's scale. Links, variances and deviances work value by value, but
for the multinomial's. All else takes a response `y` of the shape (rows, columns).
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from scipy.special import expit, logit, ndtr, ndtri, rel_entr, softmax, xlogy

from icereport.models.response_types.losses import Deviance

_LEAST_PROBABILITY = 1e-9
_LARGEST_EXPONENT = 300
_NONZERO_ROWS_A_BLOCK = 20  # among the rows whose ratios are permuted with each other
_LOWEST_MEAN = 0.01  # of the average response, where a linear fit dips below zero
_LOWEST_AMOUNT = 1e-3  # of the average response, in place of a prediction that has no logarithm
_FEWEST_ROWS_A_CLASS = 5  # enough for a learner that makes stratified splits of its own


@dataclass(frozen=True, eq=False)
class FittedValues:
    """A fitted model's linear predictor at each row."""

    eta: np.ndarray  # (rows, columns)
    held_out: np.ndarray  # the same, as fitted without the row's own response


@dataclass(frozen=True)
class Family(ABC):
    """A link and a variance function, with a way to draw new responses."""

    scale: ClassVar[str]  # the scale of `eta`: "response", "log", "logodds" or "probit"
    is_linear: ClassVar[bool] = False  # `eta` is the mean itself
    is_bounded: ClassVar[bool] = False  # responses lie between 0 and 1, so none is an outlier
    has_known_dispersion: ClassVar[bool] = False

    @property
    def is_nonnegative(self) -> bool:
        """Whether responses are amounts, which a draw must not take below zero."""
        return False

    def kept_nonnegative(self) -> "Family":
        """The family to use for a learner that refuses negative responses."""
        return self

    @abstractmethod
    def link(self, mean: np.ndarray) -> np.ndarray:
        """The `eta` that gives this mean."""

    @abstractmethod
    def mean(self, eta: np.ndarray) -> np.ndarray:
        """The inverse of the link."""

    @abstractmethod
    def variance(self, mean: np.ndarray) -> np.ndarray:
        """The response's variance, up to a constant factor."""

    @abstractmethod
    def deviance(self, y: np.ndarray, mean: np.ndarray) -> np.ndarray:
        """Each value's loss, which is zero for a perfect prediction."""

    def slope(self, mean: np.ndarray) -> np.ndarray:
        """The derivative of the mean in `eta`. For a canonical link it is the variance."""
        return self.variance(mean)

    def information(self, mean: np.ndarray) -> np.ndarray:
        """How much a row with this mean says about `eta`."""
        return self.slope(mean) ** 2 / self.variance(mean)

    def score(self, y: np.ndarray, mean: np.ndarray) -> np.ndarray:
        """The derivative of each row's log-likelihood in `eta`."""
        return (y - mean) * self.slope(mean) / self.variance(mean)

    @abstractmethod
    def eta_of(self, predicted: np.ndarray, y: np.ndarray) -> np.ndarray:
        """`eta` from a learner's predictions of `y`: responses, or for classes centred log-odds."""

    def unit(self, y: np.ndarray) -> np.ndarray:
        """(columns) the size of a large effect on `eta`."""
        return np.ones(y.shape[1])

    def strata(self, y: np.ndarray) -> np.ndarray:
        """(rows) groups that folds should share evenly, such as the zeros and the rest."""
        return np.sign(y[:, 0])

    @abstractmethod
    def remove_effect(
        self, y: np.ndarray, effect: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray | None]:
        """A response, and (rows) weights if needed, that teach a learner `eta` less `effect`."""

    @abstractmethod
    def draw_method(self, residuals: str) -> str:
        """The name of what `draw` does when it is asked to "flip" or "permute" residuals."""

    @abstractmethod
    def draw(
        self,
        y: np.ndarray,
        fitted: FittedValues,
        weights: np.ndarray,
        rng: np.random.Generator,
        residuals: str = "flip",
    ) -> np.ndarray:
        """A new response whose mean is the fitted one, and whose noise is like that of `y`."""


@dataclass(frozen=True)
class Normal(Family):
    """Numbers, with effects that add up on the response's own scale."""

    nonnegative: bool = False

    scale = "response"
    is_linear = True

    @property
    def is_nonnegative(self) -> bool:
        return self.nonnegative

    def kept_nonnegative(self) -> Family:
        return Normal(nonnegative=True)

    def link(self, mean: np.ndarray) -> np.ndarray:
        return mean

    def mean(self, eta: np.ndarray) -> np.ndarray:
        return eta

    def variance(self, mean: np.ndarray) -> np.ndarray:
        return np.ones_like(mean)

    def deviance(self, y: np.ndarray, mean: np.ndarray) -> np.ndarray:
        return Deviance(power=0).of(y, mean)

    def eta_of(self, predicted: np.ndarray, y: np.ndarray) -> np.ndarray:
        return predicted

    def unit(self, y: np.ndarray) -> np.ndarray:
        sd = y.std(axis=0)
        return np.where(sd > 0, sd, 1.0)

    def remove_effect(
        self, y: np.ndarray, effect: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray | None]:
        rest = y - effect
        if self.nonnegative:
            rest = rest + np.maximum(y.min(axis=0) - rest.min(axis=0), 0)
        return rest, None

    def draw_method(self, residuals: str) -> str:
        if self.nonnegative:
            return "permute"
        return residuals

    def draw(
        self,
        y: np.ndarray,
        fitted: FittedValues,
        weights: np.ndarray,
        rng: np.random.Generator,
        residuals: str = "flip",
    ) -> np.ndarray:
        if self.nonnegative:
            lowest = _LOWEST_MEAN * y.mean(axis=0)
            ratios = y / np.maximum(fitted.held_out, lowest)
            return _times_permuted_ratios(np.maximum(fitted.eta, lowest), ratios, weights, rng)
        noise = y - fitted.held_out
        if residuals == "permute":
            return fitted.eta + rng.permutation(noise)
        signs = rng.choice([-1.0, 1.0], (len(y), 1))
        return fitted.eta + signs * noise


class Poisson(Family):
    """Counts and other amounts of zero or more, with effects that add up in the log of the mean."""

    scale = "log"

    @property
    def is_nonnegative(self) -> bool:
        return True

    def link(self, mean: np.ndarray) -> np.ndarray:
        return np.log(mean)

    def mean(self, eta: np.ndarray) -> np.ndarray:
        return np.exp(np.clip(eta, -_LARGEST_EXPONENT, _LARGEST_EXPONENT))

    def variance(self, mean: np.ndarray) -> np.ndarray:
        return mean

    def deviance(self, y: np.ndarray, mean: np.ndarray) -> np.ndarray:
        return Deviance(power=1).of(y, mean)

    def eta_of(self, predicted: np.ndarray, y: np.ndarray) -> np.ndarray:
        return np.log(np.maximum(predicted, _LOWEST_AMOUNT * y.mean(axis=0)))

    def remove_effect(
        self, y: np.ndarray, effect: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray | None]:
        # In a Poisson likelihood, an offset is the same as a rate weighted by its exposure.
        exposure = np.exp(effect)
        if y.shape[1] > 1:
            return y / exposure, None  # one weight a row cannot serve several columns
        return y / exposure, exposure[:, 0]

    def draw_method(self, residuals: str) -> str:
        return "permute"

    def draw(
        self,
        y: np.ndarray,
        fitted: FittedValues,
        weights: np.ndarray,
        rng: np.random.Generator,
        residuals: str = "flip",
    ) -> np.ndarray:
        ratios = y / self.mean(fitted.held_out)
        return _times_permuted_ratios(self.mean(fitted.eta), ratios, weights, rng)


class Gamma(Poisson):
    """Positive amounts whose noise is in proportion to their mean, with a log link."""

    def variance(self, mean: np.ndarray) -> np.ndarray:
        return mean**2

    def slope(self, mean: np.ndarray) -> np.ndarray:
        return mean

    def deviance(self, y: np.ndarray, mean: np.ndarray) -> np.ndarray:
        return Deviance(power=2).of(y, mean)


class Binomial(Family):
    """Yes or no, as 1 or 0, with effects that add up in log-odds."""

    scale = "logodds"
    is_bounded = True
    has_known_dispersion = True

    def link(self, mean: np.ndarray) -> np.ndarray:
        return logit(mean)

    def mean(self, eta: np.ndarray) -> np.ndarray:
        return np.clip(expit(eta), _LEAST_PROBABILITY, 1 - _LEAST_PROBABILITY)

    def variance(self, mean: np.ndarray) -> np.ndarray:
        return mean * (1 - mean)

    def deviance(self, y: np.ndarray, mean: np.ndarray) -> np.ndarray:
        return 2 * (xlogy(y, y / mean) + xlogy(1 - y, (1 - y) / (1 - mean)))

    def eta_of(self, predicted: np.ndarray, y: np.ndarray) -> np.ndarray:
        if predicted.shape[1] == 2:
            return predicted[:, 1:] - predicted[:, :1]
        return predicted

    def strata(self, y: np.ndarray) -> np.ndarray:
        return class_codes(y)

    def remove_effect(
        self, y: np.ndarray, effect: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray | None]:
        # Local case-control weights: weighting by exp(-effect) divides the odds by exp(effect).
        weight_of_class = _every_class(self.mean(-effect))
        return y, (_every_class(y) * weight_of_class).sum(axis=1)

    def draw_method(self, residuals: str) -> str:
        return "labels"

    def draw(
        self,
        y: np.ndarray,
        fitted: FittedValues,
        weights: np.ndarray,
        rng: np.random.Generator,
        residuals: str = "flip",
    ) -> np.ndarray:
        probabilities = _every_class(self.mean(fitted.eta))
        thresholds = probabilities.cumsum(axis=1)[:, :-1]
        codes = (rng.random((len(y), 1)) > thresholds).sum(axis=1)
        real_counts = _every_class(y).sum(axis=0).astype(int)
        fewest = np.minimum(real_counts, _FEWEST_ROWS_A_CLASS)
        _add_rows_to_rare_classes(codes, probabilities, fewest, rng)
        return indicators(codes, len(fewest))


class Probit(Binomial):
    """Yes or no, with effects that add up in probits."""

    scale = "probit"

    def link(self, mean: np.ndarray) -> np.ndarray:
        return ndtri(mean)

    def mean(self, eta: np.ndarray) -> np.ndarray:
        return np.clip(ndtr(eta), _LEAST_PROBABILITY, 1 - _LEAST_PROBABILITY)

    def slope(self, mean: np.ndarray) -> np.ndarray:
        return np.exp(-(ndtri(mean) ** 2) / 2) / np.sqrt(2 * np.pi)


class Multinomial(Binomial):
    """Three or more classes that share a softmax. `y` holds their `indicators`."""

    def link(self, mean: np.ndarray) -> np.ndarray:
        return np.log(mean)

    def mean(self, eta: np.ndarray) -> np.ndarray:
        return softmax(eta, axis=1)

    def variance(self, mean: np.ndarray) -> np.ndarray:
        return np.maximum(mean * (1 - mean), _LEAST_PROBABILITY)

    def deviance(self, y: np.ndarray, mean: np.ndarray) -> np.ndarray:
        return 2 * rel_entr(y, mean)


def family_of_classes(count: int) -> Family:
    """The family for the `indicators` of so many classes."""
    return Binomial() if count == 2 else Multinomial()


def indicators(codes: np.ndarray, classes: int) -> np.ndarray:
    """(rows, columns) a 0/1 column for each class, or for just the second of two."""
    columns = np.eye(classes)[codes]
    if classes == 2:
        return columns[:, 1:]
    return columns


def class_codes(y: np.ndarray) -> np.ndarray:
    """(rows) each row's class, from 0. The inverse of `indicators`."""
    return _every_class(y).argmax(axis=1)


def _every_class(columns: np.ndarray) -> np.ndarray:
    if columns.shape[1] == 1:
        return np.hstack([1 - columns, columns])
    return columns


def _add_rows_to_rare_classes(
    codes: np.ndarray, probabilities: np.ndarray, fewest: np.ndarray, rng: np.random.Generator
) -> None:
    """Change `codes` in place until each class has its `fewest` rows: a refit must see them all."""
    counts = np.bincount(codes, minlength=len(fewest))
    while (counts < fewest).any():
        rare = (counts < fewest).argmax()
        can_be_spared = (counts > fewest)[codes]
        odds = can_be_spared * (probabilities[:, rare] + 1e-12)
        codes[rng.choice(len(codes), p=odds / odds.sum())] = rare
        counts = np.bincount(codes, minlength=len(fewest))


def _times_permuted_ratios(
    mean: np.ndarray, ratios: np.ndarray, weights: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """
    The mean times ratios of observed to expected, permuted among rows of similar mean.

    A flipped residual could give a negative amount. This cannot, and it keeps the zeros, the skew,
    and the way that noise grows with the mean.
    """
    drawn = mean.copy()
    size = _NONZERO_ROWS_A_BLOCK
    for column in range(mean.shape[1]):
        order = np.argsort(mean[:, column] * weights, kind="stable")
        nonzero = np.flatnonzero(ratios[order, column])
        block_starts = nonzero[size : 1 - size : size]  # the last block takes any remainder
        for block in np.split(order, block_starts):
            permuted = rng.permutation(ratios[block, column])
            drawn[block, column] *= permuted / permuted.mean()
    return drawn
