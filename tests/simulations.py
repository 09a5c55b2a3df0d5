"""Data with known answers. The three named simulations are those of Goldstein and others (2015)."""

import numpy as np
import pandas as pd


def uniform(rows, names, seed=0):
    return pd.DataFrame(np.random.default_rng(seed).uniform(-1, 1, (rows, len(names))), columns=list(names))


def noise(rows, sd, seed=0):
    return np.random.default_rng([seed, 99]).normal(0, sd, rows)


def hidden_interaction(X):
    return 0.2 * X.x1 - 5 * X.x2 + 10 * X.x2 * (X.x3 >= 0)


def additive(X):
    return X.x1**2 + X.x2


def extrapolation(X):
    return 10 * X.x1**2 + (X.x2 >= 0)


def empty_quadrant(rows, irrelevant=0, seed=0):
    X = uniform(2 * rows, [f"x{index + 1}" for index in range(2 + irrelevant)], seed)
    return X[(X.x1 <= 0) | (X.x2 <= 0)].head(rows).reset_index(drop=True)
