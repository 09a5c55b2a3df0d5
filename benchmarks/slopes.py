"""Prints the error of the slopes against the true slope of sin(k x) z, as a Markdown table."""

import numpy as np
import pandas as pd
from lightgbm import LGBMRegressor

import icereport

SEEDS = 20
ROWS = 4000


def errors(k: int, is_boosted: bool, seed: int) -> list[float]:
    """The relative errors with the chosen smoothing, the super smoother, and no smoothing."""
    rng = np.random.default_rng([seed, k])
    X = pd.DataFrame(rng.uniform(size=(ROWS, 2)), columns=["x", "z"])

    def wave(table: pd.DataFrame) -> pd.Series:
        return np.sin(k * table.x) * table.z

    model = wave
    if is_boosted:
        model = LGBMRegressor(verbose=-1, n_jobs=1).fit(X, wave(X) + rng.normal(0, 0.2, ROWS))

    found = []
    for smooth in (True, "supersmoother", False):
        curves = icereport.ice(model, X, features=["x"], smooth=smooth, jobs=1)["x"]
        truth = np.outer(X.z.to_numpy()[curves.rows], k * np.cos(k * curves.grid))
        found.append(np.linalg.norm(curves.derivative - truth) / np.linalg.norm(truth))
    return found


def main() -> None:
    print("| k | Curves from | As chosen (worst seed) | Super smoother | No smoothing |")
    print("|--:|---|--:|--:|--:|")
    for k in (2, 6, 12, 24):
        for is_boosted, source in ((False, "the function"), (True, "boosting")):
            runs = np.array([errors(k, is_boosted, seed) for seed in range(SEEDS)])
            chosen, always, never = runs.mean(axis=0)
            worst = runs[:, 0].max()
            print(f"| {k} | {source} | {chosen:.2f} ({worst:.2f}) | {always:.2f} | {never:.2f} |")


if __name__ == "__main__":
    main()
