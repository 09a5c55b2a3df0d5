"""Data with known answers. The three named simulations are those of Goldstein and others (2015)."""

import numpy as np
import pandas as pd


def uniform(rows, names, seed=0):
    return pd.DataFrame(
        np.random.default_rng(seed).uniform(-1, 1, (rows, len(names))), columns=list(names)
    )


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


ODD_NAMES = ["a.b[0]", "__proto__", "größe ≥ 5'\"", "</script>"]


def odd_table(rows=200):
    """Names and levels that break careless HTML, JavaScript or Vega, on every kind of column."""
    rng = np.random.default_rng(0)
    columns = [
        rng.normal(size=rows) * 1e-10,
        rng.choice(["constructor", "<img src=x onerror=alert(1)>", "__proto__"], rows),
        np.where(rng.uniform(size=rows) < 0.1, np.nan, rng.exponential(size=rows)),
        pd.date_range("2023-01-01", periods=rows, freq="37h", tz="America/New_York"),
    ]
    return pd.DataFrame(dict(zip(ODD_NAMES, columns, strict=True))).assign(
        flag=rng.uniform(size=rows) < 0.4, same=1
    )


def odd_model(t):
    tiny, level, size, moment = (t[name] for name in ODD_NAMES)
    return (
        2e10 * tiny * (level == "constructor")
        + size.fillna(3) * t.flag
        + np.sin(moment.dt.day_of_year / 58)
    )
