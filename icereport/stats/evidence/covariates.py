"""Turns features into regression columns, and finds the few that matter most to each feature."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.stats import rankdata

_KNOTS = 5
_LEVELS = 12
_LEAST_SINGULAR_VALUE = 1e-6


@dataclass(frozen=True, eq=False)
class Covariate:
    """One feature's value in each row: a number or a level's code, and NaN where it is missing."""

    values: np.ndarray
    nominal: bool = False

    @cached_property
    def ranks(self) -> np.ndarray:
        """(rows) between 0 and 1, so that wild values have no pull. Missing values are at -0.25."""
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
        distinct, counts = np.unique(self.values[is_present], return_counts=True)
        if self.nominal or len(distinct) <= knots:
            commonest = distinct[np.argsort(-counts, kind="stable")[:levels]]
            present = self.values[:, None] == commonest
        else:
            # The outer knots stand a little inside the range, which wild values would stretch.
            quantiles = np.linspace(0.002, 0.998, knots)
            at = np.quantile(self.values[is_present], quantiles, method="nearest")
            present = linear_spline(np.nan_to_num(self.values), np.unique(at))
            present[~is_present] = 0
        return np.column_stack([present, ~is_present]).astype(float)


def linear_spline(values: np.ndarray, knots: np.ndarray) -> np.ndarray:
    """(values, knots) each column is 1 at its knot, and falls to 0 at the knots on either side."""
    return np.column_stack([np.interp(values, knots, peak) for peak in np.eye(len(knots))])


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
