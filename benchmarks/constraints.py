"""
Follows a report's advice to the letter, and measures the error before and after.

The truth is 2ab + c + sin(3d) + e, under noise of SD 1, beside three features that do nothing. Each
booster is fitted with its defaults, and with rounds that early stopping chose. It is audited on
held-out rows, and fitted again with `report.constraints` as the report says: trees of depth 3, and
rounds that are chosen again. Two more fits show what each part of that advice does.
"""

import argparse
import warnings
from itertools import product
from typing import Any

import lightgbm
import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.ensemble import HistGradientBoostingRegressor
from xgboost import XGBRegressor

import icereport

LEARNERS = {
    "LightGBM": lightgbm.LGBMRegressor(verbose=-1, n_jobs=1),
    "XGBoost": XGBRegressor(n_jobs=1),
    "histogram boosting": HistGradientBoostingRegressor(early_stopping=False, random_state=0),
}
MOST_ROUNDS = 5000
PATIENCE = 50


def draw(rows: int, random: np.random.Generator) -> tuple[pd.DataFrame, pd.Series, pd.Series]:
    """A table, its target, and the target's true mean."""
    X = pd.DataFrame(random.uniform(-1, 1, (rows, 8)), columns=list("abcdefgh"))
    truth = 2 * X.a * X.b + X.c + np.sin(3 * X.d) + X.e
    return X, truth + random.normal(size=rows), truth


def stopped_early(learner: Any, X: pd.DataFrame, y: pd.Series) -> Any:
    """A copy that is fitted on four fifths of the rows, until the rest show no more gain."""
    model = clone(learner)
    cut = len(X) * 4 // 5
    watched = [(X[cut:], y[cut:])]
    if isinstance(model, HistGradientBoostingRegressor):
        model.set_params(max_iter=MOST_ROUNDS, early_stopping=True, n_iter_no_change=PATIENCE)
        return model.set_params(validation_fraction=0.2).fit(X, y)
    model.set_params(n_estimators=MOST_ROUNDS, early_stopping_rounds=PATIENCE)
    if isinstance(model, XGBRegressor):
        return model.fit(X[:cut], y[:cut], eval_set=watched, verbose=False)
    return model.fit(X[:cut], y[:cut], eval_set=watched)


def trial(learner: Any, is_tuned: bool, rows: int, seed: int) -> dict[str, float]:
    """Each model's squared error against the truth, on new rows."""
    random = np.random.default_rng(seed)
    X, y, _ = draw(rows, random)
    X_test, y_test, _ = draw(5000, random)
    old = stopped_early(learner, X, y) if is_tuned else clone(learner).fit(X, y)
    report = icereport.explain(
        old, X_test, y_test, held_out=True, lineups=0, rows=300, jobs=1, progress=False
    )
    keywords = report.constraints or {}
    models = {
        "before": old,
        "as advised": stopped_early(clone(learner).set_params(**keywords, max_depth=3), X, y),
        "large trees": stopped_early(clone(learner).set_params(**keywords), X, y),
        "no constraints": stopped_early(clone(learner).set_params(max_depth=3), X, y),
    }
    X_new, _, truth = draw(5000, random)
    errors = {name: np.mean((one.predict(X_new) - truth) ** 2) for name, one in models.items()}
    return {
        **errors,
        "constrained": bool(keywords),
        "worse": errors["as advised"] > errors["before"],
    }


def main() -> None:
    """Print the mean errors, and the number of runs with constraints and with a worse result."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--rows", type=int, nargs="+", default=[3000, 30_000])
    arguments = parser.parse_args()
    warnings.filterwarnings("ignore", "The argument 'eval_set'")
    for rows, name, is_tuned in product(arguments.rows, LEARNERS, (False, True)):
        seeds = range(arguments.runs)
        runs = pd.DataFrame(trial(LEARNERS[name], is_tuned, rows, seed) for seed in seeds)
        counts = runs[["constrained", "worse"]].sum().to_dict()
        errors = runs.drop(columns=list(counts)).mean().round(3).to_dict()
        print(rows, name, "stopped early" if is_tuned else "defaults", errors, counts, flush=True)


if __name__ == "__main__":
    main()
