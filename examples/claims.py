"""
Which interactions are worth adding to a GLM of claim rates? python claims.py car_claims.csv.gz
Data: de Jong and Heller (2008), Generalized Linear Models for Insurance Data; `dataCar` in R.
"""

import sys

import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.linear_model import PoissonRegressor
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import icereport

LEVELS = ["veh_body", "gender", "area"]
FEATURES = ["veh_value", "veh_age", "agecat", *LEVELS]


def report(path, **settings):
    policies = pd.read_csv(path, dtype=dict.fromkeys(LEVELS, "category"))
    train, test = train_test_split(policies, test_size=0.4, random_state=0)

    # Both models give claims a year, and a policy counts for as long as it was in force.
    rate = train.numclaims / train.exposure
    columns = make_column_transformer(
        (OneHotEncoder(handle_unknown="ignore"), LEVELS), remainder="passthrough"
    )
    glm = make_pipeline(columns, PoissonRegressor(alpha=1e-4, solver="newton-cholesky"))
    glm.fit(train[FEATURES], rate, poissonregressor__sample_weight=train.exposure)
    boosting = HistGradientBoostingRegressor(
        loss="poisson", max_depth=4, min_samples_leaf=200, early_stopping=False, random_state=0
    )
    boosting.fit(train[FEATURES], rate, sample_weight=train.exposure)

    return icereport.compare(
        {"GLM": glm, "boosting": boosting},
        test,
        "numclaims",
        exposure="exposure",
        held_out=True,
        **{"title": "Claim rates: a GLM against boosting", **settings},
    )


if __name__ == "__main__":
    comparison = report(sys.argv[1])
    comparison.save("claims.html")
    print(comparison.interactions.select("feature", "partner", "new", "verdict", "gain"))
