"""
Finds how far the interaction of every pair of features moved between two models.

Both models' curves are for the same rows, so their difference shows it with no more predictions.
These sizes only pick out the pairs that moved. They are never printed as a pair's strength.
"""

from collections.abc import Mapping, Sequence
from itertools import combinations

import numpy as np
from scipy import sparse

from icereport.maths import moments
from icereport.maths.grids import nearest
from icereport.results.axis import Column
from icereport.results.feature import FeatureResult
from icereport.stats.bins import bin_codes

_MOST_FEATURES = 40
_MOST_BINS = 10
_MOST_LEVELS = 24
_ROWS_A_BIN = 25


def pair_moves_from_curves(
    departures: Mapping[str, np.ndarray],
    curves: Mapping[str, FeatureResult],
    columns: Mapping[str, Column],
) -> dict[tuple[str, str], float]:
    """
    The SD over the data of the change in each pair's interaction, in prediction units.

    For each feature, `departures` (n, G) is the change in each row's curve, less its level and the
    average change. `curves` are the newer model's, and `columns` hold the rows' values.
    """
    names = [name for name in departures if name in columns]
    names.sort(key=lambda name: -moments.rms(departures[name]))
    names = names[:_MOST_FEATURES]
    if len(names) < 2:
        return {}
    weights = curves[names[0]].row_shares
    bins = _Bins([columns[name] for name in names], weights)
    seen_in = [
        bins.explained_sd(departures[name], _own_points(curves[name], columns[name]))
        for name in names
    ]
    # A pair shows in the curves of both its features. A partner's correlate shows in only one.
    return {
        (names[first], names[second]): float(min(seen_in[first][second], seen_in[second][first]))
        for first, second in combinations(range(len(names)), 2)
    }


class _Bins:
    """The n rows, put into the bins of each of F features."""

    def __init__(self, columns: Sequence[Column], weights: np.ndarray) -> None:
        rows = len(weights)
        count = int(np.clip(rows // _ROWS_A_BIN, 2, _MOST_BINS))
        most_levels = int(np.clip(rows // _ROWS_A_BIN, 2, _MOST_LEVELS))
        codes = np.array([bin_codes(column, count, most_levels) for column in columns])
        bin_counts = codes.max(axis=1) + 1
        # (F, n) All features' bins are numbered in one sequence, so one product serves them all.
        self._codes = codes + (np.cumsum(bin_counts) - bin_counts)[:, None]
        self._weights = weights
        row_numbers = np.tile(np.arange(rows), len(columns))
        self._membership = sparse.csr_array(
            (weights[row_numbers], (self._codes.ravel(), row_numbers))
        )

    def explained_sd(self, departures: np.ndarray, own_points: np.ndarray) -> np.ndarray:
        """
        (F) the SD of the part of (n, G) `departures` that each feature's bins explain.

        It is taken at each row's own grid point, so that combinations which do not occur count for
        nothing. A row is multiplied by the mean of the others in its bin, so chance adds nothing.
        """
        weights = self._weights
        own = departures[np.arange(len(weights)), own_points]
        sums = (self._membership @ departures)[self._codes, own_points] - weights * own
        mass = self._membership.sum(axis=1)[self._codes] - weights
        others = np.divide(sums, mass, out=np.zeros_like(sums), where=mass > 1e-12)
        covariances = (others * (own - weights @ own)) @ weights
        return np.asarray(np.sqrt(np.maximum(covariances, 0)))


def _own_points(curves: FeatureResult, column: Column) -> np.ndarray:
    """(n) the column of `curves.with_missing` that is nearest to each row's own value."""
    axis = curves.axis
    values = column.values
    if column.axis.nominal:
        # The curves may have been cut to the levels that both models have.
        index_of = {level: index for index, level in enumerate(axis.grid.tolist())}
        places = np.array([index_of.get(level, 0) for level in column.axis.grid.tolist()])
        points = places[np.where(column.on_axis, values, 0).astype(int)]
    else:
        points = nearest(axis.positions, values)
    return np.where(np.isnan(values), len(curves.position_shares) - 1, points)
