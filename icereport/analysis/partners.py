"""Partners: the other features that best predict the shape of a feature's curves."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from icereport.analysis.bins import bin_codes
from icereport.maths import spread
from icereport.maths.grids import spread_out
from icereport.results.axis import Column
from icereport.results.curves import Curves
from icereport.results.feature import Partner

_FOLDS = 5
_COMPONENTS = 8
_MOST_POINTS = 200
_LEAST_FIRST_SHARE = 0.05
_LEAST_LATER_SHARE = 0.02
_MOST_PARTNERS = 4


@dataclass(frozen=True, eq=False)
class Shapes:
    """Curves' departures from the average shape, as a few principal components."""

    components: np.ndarray  # (n, k)
    weights: np.ndarray  # (n) summing to one
    variance: float  # of the whole departures, not only the components kept

    @classmethod
    def of(cls, curves: Curves) -> "Shapes":
        shares, weights = curves.position_shares, curves.row_shares
        kept = spread_out(len(shares), _MOST_POINTS)
        shares = np.add.reduceat(shares, kept)
        shapes = spread.shapes(curves.with_missing[:, kept], shares)
        departures = (shapes - weights @ shapes) * np.sqrt(shares)
        variances, directions = np.linalg.eigh(departures.T @ (departures * weights[:, None]))
        leading = directions[:, ::-1][:, :_COMPONENTS]
        # An eigenvector's sign is arbitrary; fixing it keeps the order of groups the same everywhere.
        leading = leading * np.sign(
            leading[np.abs(leading).argmax(axis=0), np.arange(leading.shape[1])]
        )
        return cls(departures @ leading, weights, float(variances.sum()))


class PartnerSearch:
    """Predicts from each feature's bins in turn, and scores the prediction on held-out rows."""

    def __init__(self, columns: Sequence[Column], seed: int) -> None:
        self.names = [column.name for column in columns]
        rows = len(columns[0].values)
        bins, most_levels = int(np.clip(rows // 25, 2, 20)), int(np.clip(rows // 10, 2, 32))
        codes = np.array([bin_codes(column, bins, most_levels) for column in columns])
        self.starts = np.concatenate([[0], np.cumsum(codes.max(axis=1) + 1)])
        self.bins = codes + self.starts[:-1, None]  # (features, n), numbered across all features
        folds = np.random.default_rng([seed, 4]).permutation(rows) % _FOLDS
        cells = (folds * self.starts[-1] + self.bins).ravel()
        members = (np.ones(cells.size), (cells, np.tile(np.arange(rows), len(columns))))
        self.membership = sparse.csr_array(members, shape=(_FOLDS * self.starts[-1], rows))

    def partners(
        self, shapes: Shapes, excluded: Collection[str], most: int = _MOST_PARTNERS
    ) -> list[Partner]:
        """Each next partner is judged on what the earlier ones leave, so a mere correlate is not named."""
        found: list[Partner] = []
        left, allowed = shapes.components, np.array([name not in excluded for name in self.names])
        while len(found) < most and allowed.any():
            shares = np.where(
                allowed, self.explained(left, shapes.weights) / shapes.variance, -np.inf
            )
            best = int(shares.argmax())
            if shares[best] < max(
                _LEAST_LATER_SHARE if found else _LEAST_FIRST_SHARE, self.by_chance(shapes.weights)
            ):
                break
            found.append(Partner(self.names[best], float(min(shares[best], 1))))
            left, allowed[best] = self.without(left, shapes.weights, best), False
        return found

    @staticmethod
    def by_chance(weights: np.ndarray) -> float:
        """A held-out share that an unrelated feature seldom reaches on so few rows."""
        return 8 * float(weights @ weights)

    def explained(self, values: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """(features) the fall in held-out squared error when (n, k) `values` are predicted by bin means."""
        totals = (self.membership @ np.column_stack([values * weights[:, None], weights])).reshape(
            _FOLDS, self.starts[-1], -1
        )
        sums, mass = totals[..., :-1], totals[..., -1:]
        # Half a row of prior keeps a bin with one odd row from making a wild prediction.
        means = (sums.sum(axis=0) - sums) / (mass.sum(axis=0) - mass + 0.5 / len(weights))
        return np.add.reduceat(
            (2 * means * sums - mass * means**2).sum(axis=(0, 2)), self.starts[:-1]
        )

    def without(self, values: np.ndarray, weights: np.ndarray, feature: int) -> np.ndarray:
        """`values` less their means in one feature's bins."""
        codes = self.bins[feature] - self.starts[feature]
        sums = np.column_stack([np.bincount(codes, column * weights) for column in values.T])
        return values - (sums / np.maximum(np.bincount(codes, weights), 1e-300)[:, None])[codes]
