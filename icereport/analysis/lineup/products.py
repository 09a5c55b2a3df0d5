"""
Smooth interactions among the other features. A small learner finds only part of one, and a null model that lacks
the rest is easier to fit than the real data, which makes the real panel stand out.
"""

from itertools import combinations

import numpy as np
from numpy.polynomial.legendre import legvander
from scipy.stats import chi2, rankdata

from icereport.analysis.lineup.basis import Term, standardised

_DEGREE = 3  # of each feature's polynomial, and the most levels of a nominal one
_MOST_PAIRS = 8
_CHANCE_OF_AN_IDLE_PAIR = 0.2  # among all pairs; one costs little, as its penalty shrinks it away


def product_terms(features: list[tuple[np.ndarray, bool]], residuals: np.ndarray) -> list[Term]:
    """A term for each pair of `features` whose product shows in the (rows, columns) weighted `residuals`."""
    summaries = [summary for feature in features if (summary := _summary(*feature)).shape[1]]
    pairs = list(combinations(summaries, 2))
    chances = np.array([_chance(_products(*pair), residuals) for pair in pairs]) * len(pairs)
    chosen = [
        _products(*pairs[at])
        for at in np.argsort(chances)[:_MOST_PAIRS]
        if chances[at] < _CHANCE_OF_AN_IDLE_PAIR
    ]
    # Line times line is most of a typical interaction, so it has a penalty of its own.
    return [
        [block for block in (products[:, :1], products[:, 1:]) if block.size] for products in chosen
    ]


def _summary(positions: np.ndarray, nominal: bool) -> np.ndarray:
    """A few uncorrelated columns: polynomials in the rank, or the commonest levels."""
    present = np.isfinite(positions)
    values, counts = np.unique(positions[present], return_counts=True)
    width = min(_DEGREE, len(values) - 1)
    if width < 1:
        return np.empty((len(positions), 0))
    if nominal:
        columns = positions[:, None] == values[np.argsort(-counts, kind="stable")[:width]]
    else:
        ranks = rankdata(np.where(present, positions, np.median(positions[present])))
        columns = legvander(2 * ranks / len(ranks) - 1, width)[:, 1:]
    return np.linalg.qr(columns - columns.mean(axis=0))[0]


def _products(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return standardised((first[:, :, None] * second[:, None, :]).reshape(len(first), -1))


def _chance(products: np.ndarray, residuals: np.ndarray) -> float:
    """Roughly, of so strong a pattern in noise: by a score test of the first product, or of them all."""
    scores = (products.T @ residuals) ** 2 / np.maximum((products**2).T @ residuals**2, 1e-300)
    return 2 * float(chi2.sf([scores[0].sum(), scores.sum()], [scores.shape[1], scores.size]).min())
