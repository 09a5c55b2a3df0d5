"""Simulated data and learners for the lineup's benchmark. The tested feature is `a`."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from evidence_cases import by_customer, drifting
from lightgbm import LGBMClassifier, LGBMRegressor
from scipy.special import expit, ndtr, softmax
from sklearn.ensemble import (
    HistGradientBoostingClassifier,
    HistGradientBoostingRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
)
from sklearn.neural_network import MLPClassifier, MLPRegressor

NAMES = tuple("abcdefghijklmnopqrst")
_SIMULATED = 4  # features that can matter
NOISE_SD = 0.5


@dataclass(frozen=True)
class Case:
    """A learner, and a way of simulating its data. Only the heavy ones get lightened."""

    learner: str  # forest, deep forest, boosting, network, heavy forest or heavy boosting
    response: str = "number"  # or count, rare count, two classes, rare class, three classes
    data: str = "additive"  # a key of DATA
    interaction: float = 0.0  # the coefficient of a x b
    rows: int = 300
    residuals: str = "flip"
    idle_features: int = 0  # further features, which have no effect

    def simulate(self, seed: int) -> tuple[np.ndarray, np.ndarray]:
        """Features and a response."""
        rng = np.random.default_rng([seed, *f"{self.learner} {self.response} {self.data}".encode()])
        X, signal, sd = DATA[self.data](rng, self.rows)
        signal = signal + self.interaction * X[:, 0] * X[:, 1]
        X = np.hstack([X, rng.uniform(-1, 1, (self.rows, self.idle_features))])
        if self.response == "rare count":  # above zero in about 7% of the rows
            rate = np.exp(0.7 * signal)
            return X, rng.poisson(0.075 * rate / rate.mean())
        if self.response == "rare class":
            return X, (rng.random(self.rows) < expit(signal - signal.mean() - 3.2)).astype(int)
        if self.response == "number":
            return X, signal + sd * rng.normal(size=self.rows)
        if self.response == "count":  # overdispersed, and zero in about a third of the rows
            return X, rng.poisson(np.exp(0.7 * signal) * rng.gamma(3, 1 / 3, self.rows))
        if self.response == "two classes":
            return X, (rng.random(self.rows) < expit(1.5 * (signal - signal.mean()))).astype(int)
        scores = np.column_stack([1.5 * signal, X[:, 2] - X[:, 0], np.zeros(self.rows)])
        thresholds = softmax(scores, axis=1).cumsum(axis=1)[:, :-1]
        return X, (rng.random((self.rows, 1)) > thresholds).sum(axis=1)

    def model(self) -> Any:
        """The learner, unfitted."""
        classifies = "class" in self.response
        if self.learner == "heavy forest":
            forest = RandomForestClassifier if classifies else RandomForestRegressor
            return forest(200, random_state=0)
        if self.learner == "heavy boosting":
            if classifies:
                return LGBMClassifier(n_estimators=500, verbose=-1)
            objective = "poisson" if "count" in self.response else "regression"
            return LGBMRegressor(objective=objective, n_estimators=500, verbose=-1)
        if "forest" in self.learner:
            forest = RandomForestClassifier if classifies else RandomForestRegressor
            return forest(
                10, min_samples_leaf=1 if self.learner == "deep forest" else 5, random_state=0
            )
        if self.learner == "network":
            network = MLPClassifier if classifies else MLPRegressor
            return network(
                hidden_layer_sizes=(8,),
                activation="tanh",
                solver="lbfgs",
                alpha=0.3,
                max_iter=40,
                random_state=0,
            )
        small = {
            "max_iter": 15,
            "learning_rate": 0.3,
            "max_leaf_nodes": 6,
            "min_samples_leaf": 10,
            "max_bins": 32,
        }
        if classifies:
            return HistGradientBoostingClassifier(**small)
        return HistGradientBoostingRegressor(
            "poisson" if "count" in self.response else "squared_error", **small
        )


Simulated = tuple[np.ndarray, np.ndarray, Any]  # X, the mean, the noise's SD


def _uniform(rng: np.random.Generator, rows: int) -> np.ndarray:
    return rng.uniform(-1, 1, (rows, _SIMULATED))


def _sum_of_effects(X: np.ndarray) -> np.ndarray:
    return np.sin(2 * X[:, 0]) + X[:, 1] + X[:, 2] ** 2


def _additive(rng: np.random.Generator, rows: int) -> Simulated:
    X = _uniform(rng, rows)
    return X, _sum_of_effects(X), NOISE_SD


def _little_noise(rng: np.random.Generator, rows: int) -> Simulated:
    X = _uniform(rng, rows)
    return X, 5 * _sum_of_effects(X), NOISE_SD


def _correlated(rng: np.random.Generator, rows: int) -> Simulated:
    normal = rng.normal(size=(rows, _SIMULATED))
    normal[:, 1] = 0.8 * normal[:, 0] + 0.6 * normal[:, 1]
    X = 2 * ndtr(normal) - 1
    return X, _sum_of_effects(X), NOISE_SD


def _uneven_noise(rng: np.random.Generator, rows: int) -> Simulated:
    X = _uniform(rng, rows)
    return X, _sum_of_effects(X), 0.4 * np.exp(0.8 * X[:, 0] + 0.6 * X[:, 1])


def _others_interact(rng: np.random.Generator, rows: int) -> Simulated:
    X = _uniform(rng, rows)
    return X, _sum_of_effects(X) + 2 * X[:, 1] * X[:, 2], NOISE_SD


def _others_step(rng: np.random.Generator, rows: int) -> Simulated:
    """An interaction with sharp edges, which no smooth term of the null model can match."""
    X = _uniform(rng, rows)
    return X, _sum_of_effects(X) + 1.5 * ((X[:, 1] > 0) != (X[:, 2] > 0.3)), NOISE_SD


def _treatment(rng: np.random.Generator, rows: int) -> Simulated:
    X = _uniform(rng, rows)
    X[:, 0] = rng.random(rows) < expit(2 * X[:, 1])
    return X, _sum_of_effects(X), NOISE_SD


def _customers(rng: np.random.Generator, rows: int) -> Simulated:
    """A customer has one value of the first three features, and an effect of their own."""
    customer = by_customer(rng, rows)
    X = _uniform(rng, rows)
    X[:, :3] = X[customer, :3]
    return X, _sum_of_effects(X) + rng.normal(0, NOISE_SD, rows)[customer], NOISE_SD / 2


def _series(rng: np.random.Generator, rows: int) -> Simulated:
    X = 2 * ndtr(drifting(rng, (rows, _SIMULATED))) - 1
    return X, _sum_of_effects(X) + NOISE_SD * drifting(rng, (rows,)), NOISE_SD / 2


def _hidden_interaction(rng: np.random.Generator, rows: int) -> Simulated:
    """The paper's simulation, with its x2 as `a`."""
    X = _uniform(rng, rows)[:, :3]
    return X, 0.2 * X[:, 1] - 5 * X[:, 0] + 10 * X[:, 0] * (X[:, 2] >= 0), 1.0


def _nothing_else(rng: np.random.Generator, rows: int) -> Simulated:
    return _uniform(rng, rows), np.zeros(rows), NOISE_SD


DATA: dict[str, Callable[[np.random.Generator, int], Simulated]] = {
    "additive": _additive,
    "little noise": _little_noise,
    "correlated": _correlated,
    "uneven noise": _uneven_noise,
    "others interact": _others_interact,
    "others step": _others_step,
    "treatment": _treatment,
    "customers": _customers,
    "series": _series,
    "hidden interaction": _hidden_interaction,
    "nothing else": _nothing_else,
}
