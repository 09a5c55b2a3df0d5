"""The three simulations of Goldstein, Kapelner, Bleich and Pitkin (2015), each of 1,000 rows."""

import numpy as np
import pandas as pd
from sklearn.ensemble import GradientBoostingRegressor, RandomForestRegressor
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures, SplineTransformer

import icereport

ROWS = 1000


def uniform(rng, columns, rows=ROWS):
    return pd.DataFrame(
        rng.uniform(-1, 1, (rows, columns)), columns=[f"x{index + 1}" for index in range(columns)]
    )


def hidden_interaction(**settings):
    rng = np.random.default_rng(0)
    X = uniform(rng, 3)
    y = (0.2 * X.x1 - 5 * X.x2 + 10 * X.x2 * (X.x3 >= 0) + rng.normal(0, 1, ROWS)).rename("y")
    model = GradientBoostingRegressor(
        n_estimators=100, learning_rate=0.4, max_depth=3, subsample=0.7, random_state=0
    )
    return icereport.explain(model.fit(X, y), X, y, lineups=["x2"], lineup_rows=400, **settings)


def additive(**settings):
    rng = np.random.default_rng(0)
    X = uniform(rng, 2)
    y = (X.x1**2 + X.x2 + rng.normal(0, 1, ROWS)).rename("y")
    # Products of the splines leave the model free to find an interaction, as in the paper.
    model = make_pipeline(
        SplineTransformer(n_knots=3), PolynomialFeatures(interaction_only=True), Ridge(3)
    )
    return icereport.explain(model.fit(X, y), X, y, lineups=["x1"], **settings)


def extrapolation(**settings):
    rng = np.random.default_rng(0)
    X = uniform(rng, 2, 2 * ROWS).query("x1 <= 0 or x2 <= 0").head(ROWS)
    y = (10 * X.x1**2 + (X.x2 >= 0) + rng.normal(0, 0.1, ROWS)).rename("y")
    return icereport.explain(
        RandomForestRegressor(random_state=0).fit(X, y), X, y, lineups=0, **settings
    )


if __name__ == "__main__":
    for simulation in (hidden_interaction, additive, extrapolation):
        simulation().save(f"{simulation.__name__}.html")
