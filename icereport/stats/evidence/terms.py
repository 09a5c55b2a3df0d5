"""
Splits the model's curves into the interaction to test and the parts that are no interaction.

A curve is centred over the values that its row could have had, given the other features. Small
extra trees predict the feature from the others, and the rows that share a row's leaves show those
values. Without this, a feature takes the credit for its correlates.

Each refit has its own average curve, which is taken out of its own rows. With one average for all,
the differences between the refits would count as an interaction, and one that the data contradicts.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from sklearn import config_context
from sklearn.tree import ExtraTreeRegressor

from icereport.models.response_types.target import Target
from icereport.stats.glm import calibration
from icereport.stats.splines import (
    FEW_VALUES,
    Covariate,
    Covariates,
    linear_spline,
    standardised_span,
)

_TREES = 12
_LEAF_ROWS = 20
_LEAST_LEAF_ROWS = 5  # of those that a tree is grown on
_ENOUGH_ROWS = 800
_PREDICTORS = 8
_MOST_LINEAR_COLUMNS = 100
_ROWS_A_LINEAR_COLUMN = 15
_COMPONENTS = 3
_PRIOR_ROWS = 0.1  # of the overall distribution, for a row whose leaves hold no other

_DETERMINERS = 3  # the most closely related features, which are tried
_MOST_EXCEPTIONS = 0.02  # as a share of those that unrelated features would show

_ROWS_A_KNOT = 80
_LEAST_KNOTS = 3
_MOST_KNOTS = 24
_LEVELS_A_KNOT = 2
_ROWS_A_LEVEL = 10


@dataclass(frozen=True, eq=False)
class Neighbours:
    """The rows that are like each row in everything but one feature."""

    leaves: sparse.csr_array  # (rows, leaves of all trees) 1 where the row is in the leaf

    def distribution(self, cells: np.ndarray, size: int, weights: np.ndarray) -> np.ndarray:
        """(rows, size) the share of each row's neighbours, itself left out, in each cell."""
        own = np.zeros((len(cells), size))
        own[np.arange(len(cells)), cells] = weights
        counts = self.leaves @ (self.leaves.T @ own) / _TREES
        counts = np.maximum(counts - own, 0) + _PRIOR_ROWS * own.mean(axis=0)
        return counts / counts.sum(axis=1, keepdims=True)


def find_neighbours(
    name: str, curves: "FeatureCurves", covariates: Covariates, groups: np.ndarray, seed: int
) -> Neighbours:
    """Grow the trees that predict the named feature."""
    feature = covariates.by_name[name]
    if not curves.ordered_cells and not feature.nominal:  # its cells do not follow its order
        feature = Covariate(curves.cells.astype(float), nominal=True)
    related = covariates.related_to(feature.basis, without=[name])
    grown_on = _independent_rows(feature, groups)
    most_columns = min(_MOST_LINEAR_COLUMNS, len(grown_on) // _ROWS_A_LINEAR_COLUMN)
    targets, linear_fits = _predictable_parts(feature, covariates.bases(related, most_columns))

    # Trees follow a sum of many features badly, so they are also given the linear fits.
    columns = [_ranks(fit) for fit in linear_fits.T]
    for other in related[:_PREDICTORS]:
        columns.append(_ordered(covariates.by_name[other], targets[:, 0]))
    predictors = np.column_stack(columns).astype(np.float32)

    leaf_rows = int(np.clip(len(grown_on) // 10, 3, _LEAF_ROWS))
    # On many rows, one in a few places the splits as well. The leaves then hold all the rows.
    step = int(np.clip(len(grown_on) // _ENOUGH_ROWS, 1, _LEAF_ROWS // _LEAST_LEAF_ROWS))
    leaf_rows //= step
    grown_on = np.random.default_rng(seed).permutation(grown_on)[::step]
    seen = (predictors[grown_on], targets[grown_on])
    tree = ExtraTreeRegressor(min_samples_leaf=leaf_rows, random_state=np.random.RandomState(seed))
    nodes = []
    node_count = 0
    with config_context(skip_parameter_validation=True):
        for _ in range(_TREES):
            tree.fit(*seen, check_input=False)
            nodes.append(node_count + tree.apply(predictors, check_input=False))
            node_count += tree.tree_.node_count
    leaves = np.column_stack(nodes).ravel()
    row_starts = np.arange(0, len(leaves) + 1, _TREES)
    return Neighbours(sparse.csr_array((np.ones(len(leaves)), leaves, row_starts)))


def _independent_rows(feature: Covariate, groups: np.ndarray) -> np.ndarray:
    """All rows, or one of each group if the feature is constant in groups, like a birthday."""
    _, firsts, members = np.unique(groups, return_index=True, return_inverse=True)
    if np.array_equal(feature.ranks, feature.ranks[firsts][members]):
        return firsts
    return np.arange(len(groups))


def _predictable_parts(feature: Covariate, others: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The combinations of the feature's basis that `others` predict best, and their linear fits."""
    span = standardised_span(others)
    if not span.size or not feature.basis.size:
        return feature.ranks[:, None], np.zeros((len(others), 1))
    correlations = span.T @ feature.basis / len(span)
    _, strengths, combinations = np.linalg.svd(correlations, full_matrices=False)
    best = combinations[:_COMPONENTS].T
    # The square root leaves some weight on parts that only the trees can predict.
    targets = feature.basis @ best * np.sqrt(strengths[:_COMPONENTS])
    return targets, span @ correlations @ best


def _ordered(predictor: Covariate, target: np.ndarray) -> np.ndarray:
    """The predictor as ranks. Levels have no order, so they take that of the target's means."""
    if not predictor.nominal:
        return predictor.ranks
    _, levels = np.unique(predictor.ranks, return_inverse=True)
    means = np.bincount(levels, target) / np.bincount(levels)
    return _ranks(means[levels])


def _ranks(values: np.ndarray) -> np.ndarray:
    return Covariate(values).ranks


@dataclass(frozen=True, eq=False)
class FeatureCurves:
    """One feature's curves, each from a model that did not see the row."""

    curves: np.ndarray  # (rows, cells, outputs) on the report's scale
    cells: np.ndarray  # (rows) the cell of the row's own value, or -1 if it has none
    ordered_cells: int  # the first so many cells lie along a number line; the rest are levels


def determining_feature(name: str, curves: FeatureCurves, covariates: Covariates) -> str | None:
    """Another feature whose value settles this one's cell, as the month settles the season."""
    rows = np.random.default_rng(0).permutation(np.flatnonzero(curves.cells >= 0))
    by_chance = np.count_nonzero(np.diff(curves.cells[rows]))
    for other in covariates.related_to(covariates.by_name[name].basis, [name])[:_DETERMINERS]:
        values = covariates.by_name[other]
        in_order = rows[np.argsort(values.ranks[rows], kind="stable")]
        cells = curves.cells[in_order]
        changes = np.diff(cells) != 0
        is_tied = np.diff(values.ranks[in_order]) == 0
        if values.nominal or np.count_nonzero(~is_tied) < FEW_VALUES:
            exceptions = np.count_nonzero(changes & is_tied)
        else:
            # Any number with many values, such as a customer's income, settles all else about
            # them. Only one along which each cell is a single stretch stands in the test's way.
            exceptions = np.count_nonzero(changes) - len(np.unique(cells)) + 1
        if exceptions < _MOST_EXCEPTIONS * by_chance:
            return other
    return None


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
    target: Target,
    folds: np.ndarray,
) -> FeatureTerm:
    """
    Find what is left of each row's curve, at its own value, after all that is additive.

    `mix` holds two sets of weights on the outputs: one gives the curves that predict the target,
    and the other the curves that the verdict is about. They differ only with several classes.
    """
    is_tested = feature.cells >= 0
    target = target.weighted(is_tested)
    cells = np.maximum(feature.cells, 0)
    own = (np.arange(len(cells)), cells)
    chances = neighbours.distribution(cells, feature.curves.shape[1], target.weights)
    overall = np.bincount(cells, target.weights, chances.shape[1]) / target.weights.sum()

    curves = feature.curves @ mix[0]
    average = _average_curves(curves, target.weights, folds)
    left = curves - average
    level = _mean_under(chances, left)

    # The model may be over-confident or fitted to balanced classes, so it is calibrated first.
    family = target.family
    if not family.is_linear:
        intercept, slopes = _calibrated(level, average[own], target)
        eta = (intercept + slopes[0] * level + target.offset)[:, None] + slopes[1] * average
        chances = chances * family.information(family.mean(eta))
        chances /= chances.sum(axis=1, keepdims=True)

    shown = feature.curves @ mix[1]
    shown_left = shown - _average_curves(shown, target.weights, folds)
    knots = int(np.clip(target.effective_rows // _ROWS_A_KNOT, _LEAST_KNOTS, _MOST_KNOTS))
    own_knots = knots
    if len(np.unique(covariate.ranks)) < min(FEW_VALUES, len(cells) // _ROWS_A_LEVEL):
        own_knots = FEW_VALUES  # its values may be those of a few shops, each with its own errors
    controls = [
        _mean_under(chances, left),
        # The trees lean towards the overall distribution. This column lets the fit undo that.
        left @ overall,
        average[own],
        _mean_under(chances, average),
        covariate.columns(own_knots, _LEVELS_A_KNOT * own_knots),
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


def _calibrated(level: np.ndarray, average: np.ndarray, target: Target) -> tuple[float, np.ndarray]:
    rows = np.flatnonzero(target.weights)
    coefficients = calibration(np.column_stack([level, average])[rows], target.take(rows))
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
