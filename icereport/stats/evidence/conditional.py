"""
Estimates where each row's value of a feature could be, given its other features.

Small extra trees predict the feature from the others, and the rows that share a row's leaves show
the values that it could have had. Without this, a feature takes the credit for its correlates.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from sklearn import config_context
from sklearn.tree import ExtraTreeRegressor

from icereport.stats.evidence.covariates import Covariate, Covariates, standardised_span

_TREES = 12
_LEAF_ROWS = 20
_PREDICTORS = 8
_MOST_LINEAR_COLUMNS = 100
_ROWS_A_LINEAR_COLUMN = 15
_COMPONENTS = 3
_PRIOR_ROWS = 0.1  # of the overall distribution, for a row whose leaves hold no other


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


def find_neighbours(name: str, covariates: Covariates, groups: np.ndarray, seed: int) -> Neighbours:
    """Grow the trees that predict the named feature."""
    feature = covariates.by_name[name]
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
    tree = ExtraTreeRegressor(min_samples_leaf=leaf_rows, random_state=np.random.RandomState(seed))
    nodes = []
    node_count = 0
    with config_context(skip_parameter_validation=True):
        for _ in range(_TREES):
            tree.fit(predictors[grown_on], targets[grown_on], check_input=False)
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
