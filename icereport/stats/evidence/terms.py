"""
Splits the model's curves into the interaction to test and the parts that are no interaction.

Each refit has its own average curve, which is taken out of its own rows. With one average for all,
the differences between the refits would count as an interaction, and one that the data contradicts.
"""

from dataclasses import dataclass

import numpy as np

from icereport.stats.evidence.conditional import Neighbours
from icereport.stats.evidence.covariates import Covariate, linear_spline
from icereport.stats.evidence.regression import Response, calibration

_ROWS_A_KNOT = 80
_LEAST_KNOTS = 3
_MOST_KNOTS = 24
_LEVELS_A_KNOT = 2


@dataclass(frozen=True, eq=False)
class FeatureCurves:
    """One feature's curves, each from a model that did not see the row."""

    curves: np.ndarray  # (rows, cells, outputs) on the report's scale
    cells: np.ndarray  # (rows) the cell of the row's own value, or -1 if it has none
    ordered_cells: int  # the first so many cells lie along a number line; the rest are levels


@dataclass(frozen=True, eq=False)
class Term:
    """An interaction at each row's own values, and what the test of it must allow for."""

    drawn: np.ndarray  # (rows) as the model has it
    direction: np.ndarray  # (rows) the pattern to look for in the errors of a fit without it
    controls: np.ndarray  # (rows, columns) effects that are not this interaction
    is_tested: np.ndarray  # (rows) false where the row's value has no cell


@dataclass(frozen=True, eq=False)
class FeatureTerm(Term):
    """A feature's interaction with all the others."""

    cells: np.ndarray  # (rows)
    chances: np.ndarray  # (rows, cells) where the value could be, weighted by information


def feature_term(
    feature: FeatureCurves,
    mix: tuple[np.ndarray, np.ndarray],
    covariate: Covariate,
    neighbours: Neighbours,
    response: Response,
    folds: np.ndarray,
) -> FeatureTerm:
    """
    Find what is left of each row's curve, at its own value, after all that is additive.

    `mix` holds two sets of weights on the outputs: one gives the curves that predict the response,
    and the other the curves that the verdict is about. They differ only with several classes.
    """
    is_tested = feature.cells >= 0
    response = response.only(is_tested)
    cells = np.maximum(feature.cells, 0)
    own = (np.arange(len(cells)), cells)
    chances = neighbours.distribution(cells, feature.curves.shape[1], response.weights)
    overall = np.bincount(cells, response.weights, chances.shape[1]) / response.weights.sum()

    curves = feature.curves @ mix[0]
    average = _average_curves(curves, response.weights, folds)
    left = curves - average
    level = _mean_under(chances, left)

    # The model may be over-confident or fitted to balanced classes, so it is calibrated first.
    family = response.family
    if not family.is_linear:
        intercept, slopes = _calibrated(level, average[own], response)
        eta = (intercept + slopes[0] * level + response.offset)[:, None] + slopes[1] * average
        chances = chances * family.information(family.mean(eta))
        chances /= chances.sum(axis=1, keepdims=True)

    shown = feature.curves @ mix[1]
    shown_left = shown - _average_curves(shown, response.weights, folds)
    knots = int(np.clip(response.effective_rows // _ROWS_A_KNOT, _LEAST_KNOTS, _MOST_KNOTS))
    controls = [
        _mean_under(chances, left),
        # The trees lean towards the overall distribution. This column lets the fit undo that.
        left @ overall,
        average[own],
        _mean_under(chances, average),
        covariate.columns(knots, _LEVELS_A_KNOT * knots),
        chances @ _cell_basis(overall, feature.ordered_cells, knots),
    ]
    return FeatureTerm(
        drawn=left[own] - _mean_under(chances, left),
        direction=shown_left[own] - _mean_under(chances, shown_left),
        controls=np.column_stack(controls),
        is_tested=is_tested,
        cells=cells,
        chances=chances,
    )


def pair_term(
    surfaces: np.ndarray,
    mix: tuple[np.ndarray, np.ndarray],
    first: FeatureTerm,
    second: FeatureTerm,
    folds: np.ndarray,
) -> Term:
    """
    Find a pair's interaction at each row's own cell.

    `surfaces` (folds, first's cells, second's cells, outputs) holds each refit's interaction. The
    direction is centred along both features, so neither can stand in for a correlate.
    """
    drawn = surfaces @ mix[0]
    shown = surfaces @ mix[1]
    over_first = _mean_under(first.chances, shown[folds, :, second.cells])
    over_second = _mean_under(second.chances, shown[folds, first.cells, :])
    over_both = np.empty(len(folds))
    for fold, surface in enumerate(shown):
        rows = folds == fold
        over_both[rows] = _mean_under(second.chances[rows], first.chances[rows] @ surface)
    return Term(
        drawn=drawn[folds, first.cells, second.cells],
        direction=shown[folds, first.cells, second.cells] - over_first - over_second + over_both,
        controls=np.column_stack([over_first, over_second, first.controls, second.controls]),
        is_tested=first.is_tested & second.is_tested,
    )


def _average_curves(curves: np.ndarray, weights: np.ndarray, folds: np.ndarray) -> np.ndarray:
    """(rows, cells) the average curve of each row's fold."""
    members = (folds == np.arange(folds.max() + 1)[:, None]) * weights
    totals = members.sum(axis=1, keepdims=True)
    return (members @ curves / np.where(totals > 0, totals, 1))[folds]


def _mean_under(chances: np.ndarray, curves: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ij->i", chances, curves)


def _calibrated(
    level: np.ndarray, average: np.ndarray, response: Response
) -> tuple[float, np.ndarray]:
    rows = np.flatnonzero(response.weights)
    coefficients = calibration(np.column_stack([level, average])[rows], response.take(rows))
    return coefficients[0], coefficients[1:]


def _cell_basis(shares: np.ndarray, ordered_cells: int, knots: int) -> np.ndarray:
    """(cells, columns) a spline along the ordered cells, and indicators of the commonest others."""
    commonest = ordered_cells + np.argsort(-shares[ordered_cells:], kind="stable")
    indicators = np.eye(len(shares))[:, commonest[: _LEVELS_A_KNOT * knots]]
    if not ordered_cells:
        return indicators
    at = np.linspace(0, ordered_cells - 1, min(knots, ordered_cells))
    spline = linear_spline(np.arange(len(shares)), at)
    spline[ordered_cells:] = 0
    return np.hstack([spline, indicators])
