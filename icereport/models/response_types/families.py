"""
Families of response, as in a generalised linear model: link, variance, loss and random draws.

A response `y`, its `mean` and its linear predictor `eta` all have the shape (rows, columns).
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from scipy.special import expit, kl_div, logit, rel_entr, softmax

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
    """A distribution of responses, with its canonical link."""

    scale: ClassVar[str]  # the scale of `eta`: "response", "log" or "logodds"
    is_linear: ClassVar[bool] = False  # `eta` is the mean itself
    has_known_dispersion: ClassVar[bool] = False

    @property
    def is_nonnegative(self) -> bool:
        """Whether responses are amounts, which a draw must not take below zero."""
        return False

    def kept_nonnegative(self) -> "Family":
        """The family to use for a learner that refuses negative responses."""
        return self

    @abstractmethod
    def mean(self, eta: np.ndarray) -> np.ndarray:
        """The inverse of the link."""

    @abstractmethod
    def variance(self, mean: np.ndarray) -> np.ndarray:
        """The variance function. The link is canonical, so it is also the mean's slope in `eta`."""

    @abstractmethod
    def loss(self, y: np.ndarray, mean: np.ndarray) -> np.ndarray:
        """(rows) each row's deviance, summed over the columns."""

    @abstractmethod
    def eta_of(self, predicted: np.ndarray, y: np.ndarray) -> np.ndarray:
        """`eta` from a learner's predictions of `y`: responses, or for classes centred log-odds."""

    @abstractmethod
    def intercept(self, y: np.ndarray) -> np.ndarray:
        """(columns) the best constant `eta`."""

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

    def mean(self, eta: np.ndarray) -> np.ndarray:
        return eta

    def variance(self, mean: np.ndarray) -> np.ndarray:
        return np.ones_like(mean)

    def loss(self, y: np.ndarray, mean: np.ndarray) -> np.ndarray:
        return ((y - mean) ** 2).sum(axis=1)

    def eta_of(self, predicted: np.ndarray, y: np.ndarray) -> np.ndarray:
        return predicted

    def intercept(self, y: np.ndarray) -> np.ndarray:
        return y.mean(axis=0)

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

    def mean(self, eta: np.ndarray) -> np.ndarray:
        return np.exp(np.clip(eta, -300, 300))

    def variance(self, mean: np.ndarray) -> np.ndarray:
        return mean

    def loss(self, y: np.ndarray, mean: np.ndarray) -> np.ndarray:
        return 2 * kl_div(y, mean).sum(axis=1)

    def eta_of(self, predicted: np.ndarray, y: np.ndarray) -> np.ndarray:
        return np.log(np.maximum(predicted, _LOWEST_AMOUNT * y.mean(axis=0)))

    def intercept(self, y: np.ndarray) -> np.ndarray:
        return np.log(y.mean(axis=0))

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


class Multinomial(Family):
    """Two or more classes, with effects that add up in log-odds. `y` holds their `indicators`."""

    scale = "logodds"
    has_known_dispersion = True

    def mean(self, eta: np.ndarray) -> np.ndarray:
        if eta.shape[1] == 1:
            return expit(eta)
        return softmax(eta, axis=1)

    def variance(self, mean: np.ndarray) -> np.ndarray:
        return np.maximum(mean * (1 - mean), 1e-9)

    def loss(self, y: np.ndarray, mean: np.ndarray) -> np.ndarray:
        return 2 * rel_entr(_every_class(y), _every_class(mean)).sum(axis=1)

    def eta_of(self, predicted: np.ndarray, y: np.ndarray) -> np.ndarray:
        if predicted.shape[1] == 2:
            return predicted[:, 1:] - predicted[:, :1]
        return predicted

    def intercept(self, y: np.ndarray) -> np.ndarray:
        if y.shape[1] == 1:
            return logit(y.mean(axis=0))
        return np.log(y.mean(axis=0))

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
