"""
Turns features into regression columns: splines, indicators of levels, and products of pairs.

`Covariate.columns` suits a fit with next to no penalty, and `smooth_term` one that learns its
penalties. `Covariates` finds the few features that matter most to some other columns.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

import numpy as np
from numpy.polynomial.legendre import legvander
from scipy.special import chdtrc
from scipy.stats import rankdata

# A feature with fewer values, such as the hour, can have an effect for each. It names no customer.
FEW_VALUES = 40

_KNOTS = 5
_LEVELS = 12
_LEAST_SINGULAR_VALUE = 1e-6

AdditiveTerm = list[
    np.ndarray
]  # blocks of shape (rows, columns); a block's columns share one penalty

_DEGREE = 3  # of each feature's polynomial in a product, and the most levels of a nominal one
_MOST_PAIRS = 8
# The chance of taking any pair that does not interact. It can be high: its penalty shrinks it away.
_FALSE_PAIR_RATE = 0.2


@dataclass(frozen=True, eq=False)
class Covariate:
    """One feature's value in each row: a number or a level's code, and NaN where it is missing."""

    values: np.ndarray
    nominal: bool = False

    @cached_property
    def ranks(self) -> np.ndarray:
        """(rows) between 0 and 1, so that outliers have no pull. Missing values are at -0.25."""
        is_present = np.isfinite(self.values)
        ranks = np.full(len(self.values), -0.25)
        ranks[is_present] = (rankdata(self.values[is_present]) - 0.5) / max(is_present.sum(), 1)
        return ranks

    @cached_property
    def basis(self) -> np.ndarray:
        """(rows, columns) a small spline or the commonest levels, uncorrelated and with SD 1."""
        return standardised_span(self.columns(_KNOTS, _LEVELS))

    def columns(self, knots: int, levels: int) -> np.ndarray:
        """(rows, columns) a linear spline with knots at quantiles, or indicators of levels."""
        is_present = np.isfinite(self.values)
        if self.nominal or len(np.unique(self.values[is_present])) <= knots:
            present = self.values[:, None] == _commonest(self.values[is_present], levels)
        else:
            # The outer knots stand a little inside the range, which outliers would stretch.
            quantiles = np.linspace(0.002, 0.998, knots)
            at = np.quantile(self.values[is_present], quantiles, method="nearest")
            present = linear_spline(np.nan_to_num(self.values), np.unique(at))
            present[~is_present] = 0
        return np.column_stack([present, ~is_present]).astype(float)


def linear_spline(values: np.ndarray, knots: np.ndarray) -> np.ndarray:
    """(values, knots) each column is 1 at its knot, and falls to 0 at the knots on either side."""
    places = np.interp(values, knots, np.arange(len(knots)))
    return np.maximum(1 - np.abs(places[:, None] - np.arange(len(knots))), 0)


def standardised_span(columns: np.ndarray) -> np.ndarray:
    """Uncorrelated columns with mean 0 and SD 1 that, with a constant, span the same space."""
    centred = columns - columns.mean(axis=0)
    variances, axes = np.linalg.eigh(centred.T @ centred / len(columns))
    kept = variances > _LEAST_SINGULAR_VALUE**2
    return centred @ (axes[:, kept] / np.sqrt(variances[kept]))


class Covariates:
    """All the features of the tested rows."""

    def __init__(self, by_name: dict[str, Covariate]) -> None:
        self.by_name = by_name
        self._names = list(by_name)
        bases = [covariate.basis for covariate in by_name.values()]
        self._stacked = np.hstack(bases)
        self._widths = np.array([basis.shape[1] for basis in bases])
        self._owners = np.repeat(np.arange(len(bases)), self._widths)

    def related_to(self, columns: np.ndarray, without: Sequence[str] = ()) -> list[str]:
        """The features' names, first those that best explain `columns`, which are standardised."""
        rows, width = columns.shape
        correlations = columns.T @ self._stacked / rows
        explained = np.bincount(self._owners, np.sum(correlations**2, axis=0), len(self._names))
        by_chance = width * self._widths / rows
        order = np.argsort(by_chance - explained, kind="stable")
        return [self._names[at] for at in order if self._names[at] not in without]

    def bases(self, names: Sequence[str], most_columns: int) -> np.ndarray:
        """(rows, columns) the named features' bases, in order, without those that do not fit."""
        chosen = [self._stacked[:, :0]]
        room = most_columns
        for name in dict.fromkeys(names):
            basis = self.by_name[name].basis
            if basis.shape[1] <= room:
                chosen.append(basis)
                room -= basis.shape[1]
        return np.hstack(chosen)


def smooth_term(
    positions: np.ndarray, nominal: bool, knots: int, most_levels: int | None = None
) -> AdditiveTerm:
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


def product_terms(features: list[Covariate], residuals: np.ndarray) -> list[AdditiveTerm]:
    """A term for each pair whose product shows in the (rows, columns) weighted `residuals`."""
    bases = [_small_basis(feature.values, feature.nominal) for feature in features]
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


def explained_share(term: AdditiveTerm, y: np.ndarray) -> float:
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


def _centred(blocks: list[np.ndarray]) -> AdditiveTerm:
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
