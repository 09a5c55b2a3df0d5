"""
Measures how much curves move, and how much they differ in shape.

`curves` is (n, G): n rows at G grid points. `shares` (G) weights the grid points and `weights` (n)
weights the rows. Each sums to one.
"""

import numpy as np

from icereport.maths import moments


def shapes(curves: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """(n, G) each curve less its own weighted mean."""
    # Subtracting the first point first makes a flat curve exactly zero, whatever its level.
    from_first = curves - curves[:, :1]
    return from_first - (from_first @ shares)[:, None]


def cice_spread(curves: np.ndarray, shares: np.ndarray, weights: np.ndarray) -> float:
    """The SD between the centred curves, pooled over the grid. Zero if they are parallel."""
    variances = moments.variance(shapes(curves, shares), weights)
    return float(np.sqrt(variances @ shares))


def importance(curves: np.ndarray, shares: np.ndarray, weights: np.ndarray) -> float:
    """The SD along each curve, pooled over the rows. Zero if all the curves are flat."""
    mean_squares = weights @ shapes(curves, shares) ** 2
    return float(np.sqrt(mean_squares @ shares))


def importance_on(
    cells: np.ndarray, curves: np.ndarray, shares: np.ndarray, weights: np.ndarray
) -> float:
    """The importance on only those points where `cells` (n, G) is true."""
    mass = cells * shares * weights[:, None]
    if not mass.any():
        return 0.0
    row_mass = np.maximum(mass.sum(axis=1, keepdims=True), np.finfo(float).tiny)
    row_levels = (mass * curves).sum(axis=1, keepdims=True) / row_mass
    return float(np.sqrt((mass * (curves - row_levels) ** 2).sum() / mass.sum()))


def spread_on(
    cells: np.ndarray, curves: np.ndarray, shares: np.ndarray, weights: np.ndarray
) -> float:
    """
    The spread on only those points where `cells` (n, G) is true.

    It is the residual SD after a level for each row and a level for each grid point are fitted
    together, by weighted least squares. With every cell true, that is `cice_spread`.
    """
    mass = cells * shares * weights[:, None]
    if not mass.any():
        return 0.0
    row_mass = mass.sum(axis=1, keepdims=True)
    within_row = np.divide(mass, row_mass, out=np.zeros_like(mass), where=row_mass > 0)

    def less_row_level(values: np.ndarray) -> np.ndarray:
        return values - (within_row * values).sum(axis=1, keepdims=True)

    # Taking out the average shape first leaves an additive model nothing for the solver to round.
    centred = shapes(curves, shares)
    departures = less_row_level(centred - weights @ centred)
    # The normal equations for the G grid levels, with the row levels eliminated.
    system = np.diag(mass.sum(axis=0)) - mass.T @ within_row
    totals = (mass * departures).sum(axis=0)
    grid_levels = np.linalg.lstsq(system, totals, rcond=1e-12)[0]
    residuals = less_row_level(departures - grid_levels)
    return float(np.sqrt((mass * residuals**2).sum() / mass.sum()))
