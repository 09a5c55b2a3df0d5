"""
A penalised additive model, by iteratively reweighted least squares. Each block of columns finds its own penalty
(MacKay's evidence updates), so that a strong effect stays sharp while an idle feature shrinks to nothing.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import solve_triangular

from icereport.analysis.lineup.basis import Term
from icereport.analysis.lineup.families import Family, Null

_MOST_STEPS = 40
_TOLERANCE = 0.003  # of the noise's SD
_LONGEST_STEP = 3.0  # on a log or log-odds scale, where a full Newton step can overshoot
_PENALTIES = (1e-2, 1e8)  # precision of a coefficient, in the family's unit
_LEAST_DISPERSION = 1e-8  # of its starting value; keeps a perfect fit solvable
_MOST_LEVERAGE = 0.9


@dataclass(frozen=True, eq=False)
class AdditiveFit:
    null: Null
    effect: np.ndarray  # (rows, columns) the first term's part of the additive predictor
    steeper: (
        np.ndarray
    )  # (rows, columns) how the whole predictor moves when `effect` grows by one standard error
    precision: np.ndarray  # (rows, columns) one over the noise's variance, on the additive scale

    def size_of(self, change: np.ndarray) -> float:
        """A change on the additive scale, in SDs of the noise."""
        return _size(change, self.precision)


def fit_additive(
    terms: list[Term], y: np.ndarray, weights: np.ndarray, family: Family
) -> AdditiveFit:
    blocks = [np.ones((len(y), 1)), *(block for term in terms for block in term)]
    design = np.hstack(blocks)
    block_of = np.repeat(np.arange(len(blocks)), [block.shape[1] for block in blocks])
    starts, weights = family.start(y), weights / weights.mean()
    eta = np.tile(starts, (len(y), 1))
    columns = [
        _Column(design * unit, block_of, start)
        for unit, start in zip(family.unit(y), starts, strict=True)
    ]
    for _ in range(_MOST_STEPS):
        before = eta.copy()
        for index, column in enumerate(
            columns
        ):  # classes share a softmax, so each sees the others' latest fit
            mean = family.mean(eta)[:, index]
            eta[:, index] = column.step(y[:, index] - mean, family.slope(mean), weights, family)
        precision = np.column_stack([column.precision for column in columns])
        if _size(eta - before, precision) < _TOLERANCE:
            break
    mean = family.mean(eta)
    leverage = np.column_stack([column.leverage() for column in columns]).clip(0, _MOST_LEVERAGE)
    pull = (
        leverage / (1 - leverage) * (y - mean) / family.slope(mean)
    )  # of each row on its own fitted value
    if family.scale != "response":
        pull = pull.clip(-_LONGEST_STEP, _LONGEST_STEP)
    first = (block_of > 0) & (block_of <= len(terms[0]))
    effect = np.column_stack(
        [column.design[:, first] @ column.coefficients[first] for column in columns]
    )
    steeper = np.column_stack([column.steeper(first) for column in columns])
    return AdditiveFit(Null(eta, eta - pull), effect, steeper, precision)


class _Column:
    """The fit to one column of the response."""

    def __init__(self, design: np.ndarray, block_of: np.ndarray, start: float) -> None:
        self.design, self.block_of, self.start = design, block_of, start
        self.coefficients = np.zeros(design.shape[1])
        self.penalties = np.where(block_of == 0, _PENALTIES[0], 1.0)
        self.freedom = 0.0  # effective number of coefficients
        self.least_dispersion = 0.0

    def step(
        self, residuals: np.ndarray, slope: np.ndarray, weights: np.ndarray, family: Family
    ) -> np.ndarray:
        """One Newton step and one update of the penalties. Returns the additive predictor."""
        dispersion = (
            1.0 if family.known_dispersion else self._dispersion(weights @ (residuals**2 / slope))
        )
        self.precision = weights * slope / dispersion
        scaled = self.design * np.sqrt(self.precision)[:, None]
        self.root = _root_of_inverse(scaled.T @ scaled, self.penalties)
        gradient = (
            self.design.T @ (weights * residuals / dispersion) - self.penalties * self.coefficients
        )
        move = self.root @ (gradient @ self.root)
        if family.scale != "response":
            move /= max(1.0, np.abs(self.design @ move).max() / _LONGEST_STEP)
        self.coefficients = self.coefficients + move
        self._update_penalties()
        return self.start + self.design @ self.coefficients

    def leverage(self) -> np.ndarray:
        return self.precision * ((self.design @ self.root) ** 2).sum(axis=1)

    def steeper(self, part: np.ndarray) -> np.ndarray:
        """The likeliest change of the whole fit that adds one standard error to the effect of the columns `part`."""
        columns = self.design[:, part]
        direction = (
            columns.T @ (self.precision * (columns @ self.coefficients[part]))
        ) @ self.root[part]
        return self.design @ (self.root @ direction) / (np.linalg.norm(direction) or 1.0)

    def _dispersion(self, pearson: float) -> float:
        dispersion = pearson / max(len(self.design) - self.freedom, 1)
        self.least_dispersion = self.least_dispersion or _LEAST_DISPERSION * dispersion or 1.0
        return max(dispersion, self.least_dispersion)

    def _update_penalties(self) -> None:
        freedom = np.bincount(
            self.block_of, (1 - self.penalties * (self.root**2).sum(axis=1)).clip(1e-12, 1)
        )
        size = np.bincount(self.block_of, self.coefficients**2) + 1e-30
        self.penalties = np.where(
            self.block_of == 0, _PENALTIES[0], (freedom / size).clip(*_PENALTIES)[self.block_of]
        )
        self.freedom = freedom.sum()


def _root_of_inverse(information: np.ndarray, penalties: np.ndarray) -> np.ndarray:
    """R with R R' = (information + penalties)^-1. The floor on the penalties outweighs rounding in `information`."""
    lower = np.linalg.cholesky(
        information + np.diag(np.maximum(penalties, 1e-12 * np.diag(information)))
    )
    return solve_triangular(lower, np.eye(len(lower)), lower=True, check_finite=False).T


def _size(change: np.ndarray, precision: np.ndarray) -> float:
    return float(np.sqrt(np.mean(precision * change**2)))
