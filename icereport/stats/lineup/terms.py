"""Builds the columns of an additive model: a smooth term for a feature, and products for pairs."""

from itertools import combinations
from typing import NamedTuple

import numpy as np
from numpy.polynomial.legendre import legvander
from scipy.special import chdtrc
from scipy.stats import rankdata

Term = list[np.ndarray]  # blocks of shape (rows, columns); a block's columns share one penalty

_DEGREE = 3  # of each feature's polynomial in a product, and the most levels of a nominal one
_MOST_PAIRS = 8
# The chance of taking any pair that does not interact. It can be high: its penalty shrinks it away.
_FALSE_PAIR_RATE = 0.2


class FeatureValues(NamedTuple):
    """One feature in the rows that are fitted."""

    positions: np.ndarray  # (rows), NaN where missing
    nominal: bool


def feature_term(
    positions: np.ndarray, nominal: bool, knots: int, most_levels: int | None = None
) -> Term:
    """
    Indicators of the commonest levels, or a straight line that can bend at `knots` quantiles.

    Missing values have a level of their own.
    """
    missing = ~np.isfinite(positions)
    if nominal:
        levels = np.where(missing, -np.inf, positions)
        return _centred([levels[:, None] == _commonest(levels, most_levels)])
    if missing.all():
        return []
    present = positions[~missing]
    knot_values = np.unique(np.quantile(present, np.linspace(0, 1, knots), method="nearest"))
    values = np.where(missing, np.median(present), positions)
    # Bends are in ranks, so that one penalty suits the dense and sparse parts of a skewed feature.
    rank = np.interp(values, knot_values, np.arange(len(knot_values)))
    bends = np.abs(rank[:, None] - np.arange(1, len(knot_values) - 1))
    lines = standardised(np.column_stack([values, rank]))
    return _centred([lines, bends, missing[:, None]])


def product_terms(features: list[FeatureValues], residuals: np.ndarray) -> list[Term]:
    """A term for each pair whose product shows in the (rows, columns) weighted `residuals`."""
    bases = [_small_basis(*feature) for feature in features]
    bases = [basis for basis in bases if basis.shape[1]]
    if len(bases) < 2:
        return []
    scores = _product_scores(np.hstack(bases), residuals)
    ends = np.cumsum([basis.shape[1] for basis in bases])
    spans = [slice(end - basis.shape[1], end) for basis, end in zip(bases, ends, strict=True)]
    pairs = list(combinations(bases, 2))
    p_values = np.array([_p_value(scores[pair]) for pair in combinations(spans, 2)])
    corrected = p_values * len(pairs)  # Bonferroni
    terms = []
    for index in np.argsort(corrected)[:_MOST_PAIRS]:
        if corrected[index] < _FALSE_PAIR_RATE:
            products = _products(*pairs[index])
            # Line times line is most of a typical interaction, so it has a penalty of its own.
            blocks = [products[:, :1], products[:, 1:]]
            terms.append([block for block in blocks if block.size])
    return terms


def standardised(columns: np.ndarray) -> np.ndarray:
    """Each column with a mean of 0 and an SD of 1. A constant column becomes all zeros."""
    varies = np.ptp(columns, axis=0) > 0
    return (columns - columns.mean(axis=0)) * varies / np.where(varies, columns.std(axis=0), 1)


def explained_share(term: Term, y: np.ndarray) -> float:
    """The adjusted R² of the term alone, summed over the columns of `y`."""
    if not term:
        return -np.inf
    design = np.hstack(term)
    y = standardised(y)
    coefficients, _, rank, _ = np.linalg.lstsq(design, y, rcond=None)
    squared_error = np.sum((y - design @ coefficients) ** 2)
    return float(y.shape[1] - squared_error / max(len(y) - rank - 1, 1))


def _commonest(values: np.ndarray, most: int | None) -> np.ndarray:
    distinct, counts = np.unique(values, return_counts=True)
    return distinct[np.argsort(-counts, kind="stable")[:most]]


def _centred(blocks: list[np.ndarray]) -> Term:
    """The blocks that are not constant, less their means."""
    return [block - block.mean(axis=0) for block in blocks if (block != block[0]).any()]


def _small_basis(positions: np.ndarray, nominal: bool) -> np.ndarray:
    """A few uncorrelated columns: polynomials in the rank, or the commonest levels."""
    is_present = np.isfinite(positions)
    present = positions[is_present]
    width = min(_DEGREE, len(np.unique(present)) - 1)
    if width < 1:
        return np.empty((len(positions), 0))
    if nominal:
        columns = positions[:, None] == _commonest(present, width)
    else:
        ranks = rankdata(np.where(is_present, positions, np.median(present)))
        columns = legvander(2 * ranks / len(ranks) - 1, width)[:, 1:]
    orthonormal, _ = np.linalg.qr(columns - columns.mean(axis=0))
    return orthonormal


def _products(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Each column of `first` times each column of `second`."""
    return standardised((first[:, :, None] * second[:, None, :]).reshape(len(first), -1))


def _product_scores(columns: np.ndarray, residuals: np.ndarray) -> np.ndarray:
    """
    (K, K, responses) the squared z score of each centred product of two of the K `columns`.

    The sums over rows are expanded into matrix products, so that no product is ever built.
    """
    means = columns.T @ columns / len(columns)
    squares = columns**2
    scores = []
    for residual in residuals.T:
        total = (columns.T * residual) @ columns - means * residual.sum()
        weights = residual**2
        uncentred = (squares.T * weights) @ squares
        variance = uncentred - 2 * means * ((columns.T * weights) @ columns)
        variance += means**2 * weights.sum()
        varies = variance > 1e-9 * uncentred  # what is less than this is rounding
        scores.append(np.divide(total**2, variance, out=np.zeros_like(total), where=varies))
    return np.stack(scores, axis=-1)


def _p_value(scores: np.ndarray) -> float:
    """A rough score test of one pair: of its first product, or of all, whichever is stronger."""
    of_first = chdtrc(scores.shape[-1], scores[0, 0].sum())
    of_all = chdtrc(scores.size, scores.sum())
    return 2 * float(min(of_first, of_all))
