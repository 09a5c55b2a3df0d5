"""Finds a feature's partners: the other features that best predict the shape of its curves."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from icereport.maths import spread
from icereport.maths.grids import spread_out
from icereport.results.axis import Column
from icereport.results.curves import Curves
from icereport.results.feature import Partner
from icereport.stats.bins import bin_codes

_FOLDS = 5
_COMPONENTS = 8
_MOST_POINTS = 200
_MOST_PARTNERS = 4
# Shares of the variance between shapes that a partner must explain.
_LEAST_FIRST_SHARE = 0.05
_LEAST_LATER_SHARE = 0.02


@dataclass(frozen=True, eq=False)
class Shapes:
    """How each curve departs from the average shape, as a few principal components."""

    components: np.ndarray  # (n, k)
    weights: np.ndarray  # (n) summing to one
    variance: float  # of the whole departures, not only of the components kept

    @classmethod
    def of(cls, curves: Curves) -> "Shapes":
        """The components of these curves, with "missing" as one more grid point."""
        weights = curves.row_shares
        kept_points = spread_out(len(curves.position_shares), _MOST_POINTS)
        shares = np.add.reduceat(curves.position_shares, kept_points)
        shapes = spread.shapes(curves.with_missing[:, kept_points], shares)
        departures = (shapes - weights @ shapes) * np.sqrt(shares)
        variances, directions = np.linalg.eigh(departures.T @ (departures * weights[:, None]))
        leading = directions[:, ::-1][:, :_COMPONENTS]
        # An eigenvector's sign is arbitrary. Fixing it gives groups the same order everywhere.
        largest_entries = leading[np.abs(leading).argmax(axis=0), np.arange(leading.shape[1])]
        leading = leading * np.sign(largest_entries)
        return cls(departures @ leading, weights, float(variances.sum()))


class PartnerSearch:
    """
    Predicts values of the n rows from each feature in turn, by the mean in each of its bins.

    The predictions are cross-validated, so a feature with many bins has no advantage. All
    features' bins are numbered in one sequence, so one sparse product scores them all.
    """

    def __init__(self, columns: Sequence[Column], seed: int) -> None:
        self.names = [column.name for column in columns]
        rows = len(columns[0].values)
        bins = int(np.clip(rows // 25, 2, 20))
        most_levels = int(np.clip(rows // 10, 2, 32))
        self._codes = np.array([bin_codes(column, bins, most_levels) for column in columns])

        bin_counts = self._codes.max(axis=1) + 1
        self._bin_count = bin_counts.sum()
        self._first_bins = np.cumsum(bin_counts) - bin_counts
        folds = np.random.default_rng([seed, 4]).permutation(rows) % _FOLDS
        cells = (folds * self._bin_count + self._codes + self._first_bins[:, None]).ravel()
        row_of_cell = np.tile(np.arange(rows), len(columns))
        # (folds x bins, n): 1 where the row is in that fold and that bin.
        self._membership = sparse.csr_array(
            (np.ones(cells.size), (cells, row_of_cell)), shape=(_FOLDS * self._bin_count, rows)
        )

    def partners(self, shapes: Shapes, excluded: Collection[str]) -> list[Partner]:
        """Best first. Each is judged on what the earlier ones leave, to rule out correlates."""
        found: list[Partner] = []
        residuals = shapes.components
        is_candidate = np.array([name not in excluded for name in self.names])
        least_share = _LEAST_FIRST_SHARE
        while len(found) < _MOST_PARTNERS and is_candidate.any():
            shares = self.explained(residuals, shapes.weights) / shapes.variance
            best = int(np.where(is_candidate, shares, -np.inf).argmax())
            if shares[best] < max(least_share, self.by_chance(shapes.weights)):
                break
            found.append(Partner(self.names[best], float(min(shares[best], 1))))
            residuals = self.without(residuals, shapes.weights, best)
            is_candidate[best] = False
            least_share = _LEAST_LATER_SHARE
        return found

    @staticmethod
    def by_chance(weights: np.ndarray) -> float:
        """A held-out share that an unrelated feature seldom reaches on so few rows."""
        return 8 * float(weights @ weights)

    def explained(self, values: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """(features) how much each one lowers the held-out squared error of (n, k) `values`."""
        totals = self._membership @ np.column_stack([values * weights[:, None], weights])
        totals = totals.reshape(_FOLDS, self._bin_count, -1)
        sums = totals[..., :-1]
        mass = totals[..., -1:]
        # Each fold is predicted by the other folds' means. Half a row of prior keeps a bin with
        # one odd row from making a far-off prediction.
        means = (sums.sum(axis=0) - sums) / (mass.sum(axis=0) - mass + 0.5 / len(weights))
        gain_of_bin = (2 * means * sums - mass * means**2).sum(axis=(0, 2))
        return np.add.reduceat(gain_of_bin, self._first_bins)

    def without(self, values: np.ndarray, weights: np.ndarray, feature: int) -> np.ndarray:
        """(n, k) `values` less their means in the bins of the feature at this index."""
        codes = self._codes[feature]
        sums = np.column_stack([np.bincount(codes, column * weights) for column in values.T])
        means = sums / np.maximum(np.bincount(codes, weights), 1e-300)[:, None]
        return values - means[codes]
