"""A SIMULATED two-arm trial, in which the better treatment depends on being married.

No patient is real.
"""

import numpy as np
import pandas as pd
from sklearn.ensemble import GradientBoostingRegressor

import icereport

PATIENTS = 300


def report(**settings):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(
        {
            "medication": rng.integers(2, size=PATIENTS),  # 0 is therapy
            "married": rng.integers(2, size=PATIENTS),
            "age": rng.integers(18, 70, PATIENTS),
            "intake_score": rng.normal(23, 3, PATIENTS).round(),
            "earlier_episodes": rng.poisson(2, PATIENTS),
        }
    )
    effect = 3 * (X.medication - 0.5) * (2 * X.married - 1)
    noise = rng.normal(0, 2.5, PATIENTS)
    y = 0.6 * X.intake_score + 0.5 * X.earlier_episodes + effect + noise
    y = y.rename("depression score")
    model = GradientBoostingRegressor(
        n_estimators=80, max_depth=3, subsample=0.5, min_samples_leaf=10, random_state=0
    )
    return icereport.explain(
        model.fit(X, y), X, y, lineups=["medication"], lineup_colour="married", **settings
    )


if __name__ == "__main__":
    report().save("trial.html")
