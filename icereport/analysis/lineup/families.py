"""
Kinds of response: the scale on which the null is additive, and how responses are drawn from it.
Responses `y` and additive predictors `eta` are both (rows, columns).
"""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from scipy.special import expit, logit, softmax

_AMOUNTS_A_BLOCK = 20  # above zero, among the rows that trade ratios with each other
_LOWEST_MEAN = 0.01  # of the average response, where an additive fit dips below zero
_ROWS_KEPT_A_CLASS = 5  # enough for a learner that makes stratified splits of its own


@dataclass(frozen=True, eq=False)
class Null:
    """A fitted null model."""

    eta: np.ndarray  # (rows, columns)
    held_out: np.ndarray  # the same, as fitted without the row's own response


@dataclass(frozen=True)
class Numbers:
    """Additive on the response's own scale."""

    residuals: str = "flip"
    positive: bool = False  # the learner refuses negative responses

    scale: ClassVar[str] = "response"
    known_dispersion: ClassVar[bool] = False

    @property
    def draws(self) -> str:
        return "permute" if self.positive else self.residuals

    def start(self, y: np.ndarray) -> np.ndarray:
        """(columns) the best constant `eta`."""
        return y.mean(axis=0)

    def unit(self, y: np.ndarray) -> np.ndarray:
        """(columns) the size of a large effect on `eta`."""
        return np.where(y.std(axis=0) > 0, y.std(axis=0), 1.0)

    def mean(self, eta: np.ndarray) -> np.ndarray:
        return eta

    def slope(self, mean: np.ndarray) -> np.ndarray:
        """Of the mean in `eta`. Every link here is canonical, so the variance is proportional to it."""
        return np.ones_like(mean)

    def without(self, y: np.ndarray, effect: np.ndarray) -> tuple[np.ndarray, np.ndarray | None]:
        """A response and row weights from which a learner learns `eta` less `effect`."""
        rest = y - effect
        return rest + np.maximum(
            y.min(axis=0) - rest.min(axis=0), 0
        ) if self.positive else rest, None

    def draw(
        self, y: np.ndarray, null: Null, weights: np.ndarray, rng: np.random.Generator
    ) -> np.ndarray:
        if self.positive:
            lowest = _LOWEST_MEAN * y.mean(axis=0)
            return _with_traded_ratios(
                np.maximum(null.eta, lowest), y / np.maximum(null.held_out, lowest), weights, rng
            )
        residuals = y - null.held_out
        if self.residuals == "permute":
            return null.eta + rng.permutation(residuals)
        return null.eta + rng.choice([-1.0, 1.0], (len(y), 1)) * residuals


@dataclass(frozen=True)
class Amounts(Numbers):
    """Counts and other amounts of zero or more, additive in the log of their mean."""

    positive: bool = True

    scale: ClassVar[str] = "log"

    def start(self, y: np.ndarray) -> np.ndarray:
        return np.log(y.mean(axis=0))

    def unit(self, y: np.ndarray) -> np.ndarray:
        return np.ones(y.shape[1])

    def mean(self, eta: np.ndarray) -> np.ndarray:
        return np.exp(np.clip(eta, -300, 300))

    def slope(self, mean: np.ndarray) -> np.ndarray:
        return mean

    def without(self, y: np.ndarray, effect: np.ndarray) -> tuple[np.ndarray, np.ndarray | None]:
        # In a Poisson likelihood, an offset is the same as a rate weighted by its exposure.
        exposure = np.exp(effect)
        return y / exposure, exposure[:, 0] if y.shape[1] == 1 else None

    def draw(
        self, y: np.ndarray, null: Null, weights: np.ndarray, rng: np.random.Generator
    ) -> np.ndarray:
        return _with_traded_ratios(self.mean(null.eta), y / self.mean(null.held_out), weights, rng)


@dataclass(frozen=True)
class Labels(Numbers):
    """Classes, additive in log-odds. `y` has a 0/1 column for each, or for the second of two."""

    scale: ClassVar[str] = "logodds"
    known_dispersion: ClassVar[bool] = True

    @property
    def draws(self) -> str:
        return "labels"

    def start(self, y: np.ndarray) -> np.ndarray:
        return logit(y.mean(axis=0)) if y.shape[1] == 1 else np.log(y.mean(axis=0))

    def unit(self, y: np.ndarray) -> np.ndarray:
        return np.ones(y.shape[1])

    def mean(self, eta: np.ndarray) -> np.ndarray:
        return expit(eta) if eta.shape[1] == 1 else softmax(eta, axis=1)

    def slope(self, mean: np.ndarray) -> np.ndarray:
        return np.maximum(mean * (1 - mean), 1e-9)

    def without(self, y: np.ndarray, effect: np.ndarray) -> tuple[np.ndarray, np.ndarray | None]:
        # Weighting each class by exp(-effect) divides its odds by exp(effect): local case-control weights.
        return y, (_every_class(y) * _every_class(self.mean(-effect))).sum(axis=1)

    def draw(
        self, y: np.ndarray, null: Null, weights: np.ndarray, rng: np.random.Generator
    ) -> np.ndarray:
        chances = _every_class(self.mean(null.eta))
        codes = (rng.random((len(y), 1)) > chances.cumsum(axis=1)[:, :-1]).sum(axis=1)
        least = np.minimum(_every_class(y).sum(axis=0).astype(int), _ROWS_KEPT_A_CLASS)
        return indicators(_topped_up(codes, chances, least, rng), chances.shape[1])


Family = Numbers


def indicators(codes: np.ndarray, classes: int) -> np.ndarray:
    return np.eye(classes)[codes][:, int(classes == 2) :]


def class_codes(y: np.ndarray) -> np.ndarray:
    return _every_class(y).argmax(axis=1)


def _every_class(columns: np.ndarray) -> np.ndarray:
    return np.hstack([1 - columns, columns]) if columns.shape[1] == 1 else columns


def _topped_up(
    codes: np.ndarray, chances: np.ndarray, least: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """A refit must see every class, so one that was drawn too seldom takes rows from those that can spare them."""
    while (short := (counts := np.bincount(codes, minlength=len(least))) < least).any():
        code = short.argmax()
        odds = (counts > least)[codes] * (chances[:, code] + 1e-12)
        codes[rng.choice(len(codes), p=odds / odds.sum())] = code
    return codes


def _with_traded_ratios(
    mean: np.ndarray, ratios: np.ndarray, weights: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """
    A flipped residual can give a negative amount. Instead, rows with about the same expected amount trade their
    ratios of observed to expected, which keeps the zeros, the skew, and the way noise grows with the mean.
    """
    drawn = mean.copy()
    for column in range(mean.shape[1]):
        order = np.argsort(mean[:, column] * weights, kind="stable")
        above_zero = np.flatnonzero(ratios[order, column])
        for block in np.split(
            order, above_zero[_AMOUNTS_A_BLOCK : 1 - _AMOUNTS_A_BLOCK : _AMOUNTS_A_BLOCK]
        ):
            traded = rng.permutation(ratios[block, column])
            drawn[block, column] *= traded / traded.mean()
    return drawn
