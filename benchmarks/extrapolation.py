"""Measures how much of an empty region is marked as extrapolation, and how much of a full one."""

import numpy as np
import pandas as pd

import icereport

SEEDS, ROWS, COLUMNS = 20, 1000, 20
HOLES = {
    "a quadrant": lambda x, other: (x > 0) & (other > 0),
    "a band in the middle, for half the rows": lambda x, other: (np.abs(x) < 0.4) & (other > 0),
    "a round hole": lambda x, other: x**2 + other**2 < 0.36,
}


def marks(values):
    X = pd.DataFrame(values[:ROWS]).add_prefix("x")
    found = icereport.explain(lambda table: np.zeros(len(table)), X, features=["x0"])["x0"]
    return found.extrapolated, found.grid[None, :], X[["x1"]].to_numpy()


def hole_case(is_empty, rng):
    values = rng.uniform(-1, 1, (2 * ROWS, COLUMNS))
    marked, grid, other = marks(values[~is_empty(values[:, 0], values[:, 1])])
    return marked[is_empty(grid, other)].mean(), marked[~is_empty(grid, other)].mean()


def correlated_case(rng):
    values, rest = rng.normal(size=(ROWS, COLUMNS)), np.sqrt(1 - 0.9**2)
    values[:, 0] = 0.9 * values[:, 1] + rest * values[:, 0]
    marked, grid, other = marks(values)
    distance = np.abs(grid - 0.9 * other) / rest
    return marked[distance > 3.5].mean(), marked[distance < 2].mean()


if __name__ == "__main__":
    cases = {name: lambda rng, hole=hole: hole_case(hole, rng) for name, hole in HOLES.items()}
    cases["correlation 0.9: beyond 3.5 SD, against within 2"] = correlated_case
    print("| Empty region | Marked: mean (worst seed) | Populated region marked |\n|---|--:|--:|")
    for name, case in cases.items():
        caught, false = np.array([case(np.random.default_rng(seed)) for seed in range(SEEDS)]).T
        print(
            f"| {name} | {caught.mean():.1%} ({caught.min():.1%}) "
            f"| {false.mean():.1%} ({false.max():.1%}) |"
        )
