"""How much curves differ in shape. Curves are (n, G); `shares` (G,) and `weights` (n,) each sum to one."""

import numpy as np

from icereport.maths import moments


def shapes(curves: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """Each curve less its own weighted mean."""
    from_first = curves - curves[:, :1]
    return from_first - (from_first @ shares)[:, None]


def cice_spread(curves: np.ndarray, shares: np.ndarray, weights: np.ndarray) -> float:
    return float(np.sqrt(moments.variance(shapes(curves, shares), weights) @ shares))


def importance(curves: np.ndarray, shares: np.ndarray, weights: np.ndarray) -> float:
    return float(np.sqrt(weights @ shapes(curves, shares) ** 2 @ shares))


def spread_on(
    cells: np.ndarray, curves: np.ndarray, shares: np.ndarray, weights: np.ndarray
) -> float:
    """The spread on the true `cells` (n, G) alone, after a row level and a grid level fitted together."""
    mass = cells * shares * weights[:, None]
    if not mass.any():
        return 0.0
    row_mass = mass.sum(axis=1, keepdims=True)
    within_row = np.divide(mass, row_mass, out=np.zeros_like(mass), where=row_mass > 0)

    def less_row_level(values: np.ndarray) -> np.ndarray:
        return values - (within_row * values).sum(axis=1, keepdims=True)

    # Taking out the average shape first leaves an additive model nothing for the solver to round.
    departures = shapes(curves, shares)
    departures = less_row_level(departures - weights @ departures)
    system = np.diag(mass.sum(axis=0)) - mass.T @ within_row
    grid_level = np.linalg.lstsq(system, (mass * departures).sum(axis=0), rcond=1e-12)[0]
    return float(np.sqrt((mass * less_row_level(departures - grid_level) ** 2).sum() / mass.sum()))
