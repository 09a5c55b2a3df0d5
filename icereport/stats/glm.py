"""
Fits generalised linear models by penalised Newton steps.

`Regression` has one slight, fixed penalty, so that a score test on its errors holds its level. The
tests make hundreds of these fits, with offsets, a probit link and the fit's own weighted
projection, which scikit-learn's models do not give.

`fit_additive` predicts as well as it can instead. Each block of columns finds its own penalty
(MacKay's evidence updates), so a strong effect stays sharp while an absent one shrinks to nothing.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.linalg.lapack import dtrtri

from icereport.models.response_types.families import Family, FittedValues
from icereport.models.response_types.target import Target
from icereport.stats.splines import AdditiveTerm

# The ridge penalty, in rows' worth of information. It only keeps redundant columns and separated
# classes from breaking the fit.
_PENALTY_ROWS = 0.05
_MOST_STEPS = 25
_MOST_HALVINGS = 12
_TOLERANCE = 1e-5  # the share of the loss that a step must save for another to be tried
_LEAST_RELATIVE_SD = 1e-10  # a column that varies less is constant but for rounding

_MOST_ADDITIVE_STEPS = 40
_ADDITIVE_TOLERANCE = 0.003  # of the noise's SD
_LONGEST_STEP = 3.0  # on a log or log-odds scale, where a full Newton step can overshoot
# A penalty is the prior precision of a coefficient, in the family's unit.
_LEAST_PENALTY = 1e-2
_MOST_PENALTY = 1e8
_LEAST_DISPERSION = 1e-8  # of its starting value; keeps a perfect fit solvable
_MOST_LEVERAGE = 0.9
_STALE_SHARE = 0.1  # the change in any row's weight at which the information is computed again


class Regression:
    """An intercept and `columns` (rows, columns), to be fitted with the target's weights."""

    def __init__(self, columns: np.ndarray, target: Target) -> None:
        shares = target.weights / target.weights.sum()
        means = shares @ columns
        centred = columns - means
        sds = np.sqrt(shares @ centred**2)
        varies = sds > _LEAST_RELATIVE_SD * np.abs(means)
        self._design = np.column_stack([np.ones(len(columns)), centred[:, varies] / sds[varies]])

        average = np.array(shares @ target.values)
        self._start = float(target.family.link(average))
        one_row = target.family.information(average) * np.mean(target.weights)
        self._penalty = np.full(self._design.shape[1], _PENALTY_ROWS * one_row)
        self._penalty[0] *= _LEAST_RELATIVE_SD
        self._last_curvature = (np.empty(0), np.empty(0))  # the weights, and the matrix for them

    def fit(self, target: Target, near: np.ndarray | None = None) -> np.ndarray:
        """
        (rows) the fitted values on the link's scale, the offset included.

        The means of a similar fit, as `near`, save most of the steps.
        """
        family = target.family
        coefficients = np.zeros(self._design.shape[1])
        coefficients[0] = self._start - np.average(target.offset, weights=target.weights)
        if near is not None:
            weights = target.weights * family.information(near)
            products = (weights * (family.link(near) - target.offset)) @ self._design
            coefficients = np.linalg.solve(self._curvature(weights), products)
        eta, loss = self._evaluate(coefficients, target)
        for _ in range(_MOST_STEPS):
            mean = family.mean(eta)
            scores = target.weights * family.score(target.values, mean)
            gradient = scores @ self._design - self._penalty * coefficients
            curvature = self._curvature(target.weights * family.information(mean))
            step = np.linalg.solve(curvature, gradient)
            for _ in range(_MOST_HALVINGS):
                next_eta, next_loss = self._evaluate(coefficients + step, target)
                if next_loss <= loss:
                    break
                step /= 2
            else:
                return eta
            if family.is_linear or loss - next_loss <= _TOLERANCE * loss:
                return next_eta
            coefficients += step
            eta = next_eta
            loss = next_loss
        return eta

    def residuals(self, values: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """(rows) what weighted least squares on the columns leaves of `values`."""
        return self.residual_maker(weights)(values)

    def residual_maker(self, weights: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
        """`residuals`, for many calls with the same weights. It takes (rows, k) values too."""
        curvature = self._curvature(weights)

        def residuals(values: np.ndarray) -> np.ndarray:
            products = (weights * values.T) @ self._design
            coefficients = np.linalg.solve(curvature, products.T)
            return (values.T - coefficients.T @ self._design.T).T

        return residuals

    def leverages(
        self, weights: np.ndarray, groups: np.ndarray, along: np.ndarray | float = 1.0
    ) -> np.ndarray:
        """(rows) the share that the fit absorbs of its group's sum of errors times `along`."""
        _, members = np.unique(groups, return_inverse=True)
        summing = sparse.csr_array((weights * along, (members, np.arange(len(members)))))
        sums = summing @ self._design
        absorbed = np.einsum("ij,ij->i", sums @ np.linalg.inv(self._curvature(weights)), sums)
        whole = np.bincount(members, weights * along**2)
        return (absorbed / np.maximum(whole, np.finfo(float).tiny))[members]

    def _curvature(self, weights: np.ndarray) -> np.ndarray:
        # It is most of the cost, and one test asks for it several times with the same weights.
        last_weights, curvature = self._last_curvature
        if not np.array_equal(weights, last_weights):
            curvature = _cross_products(self._design, weights) + np.diag(self._penalty)
            self._last_curvature = (weights, curvature)
        return curvature

    def _evaluate(self, coefficients: np.ndarray, target: Target) -> tuple[np.ndarray, float]:
        eta = target.offset + self._design @ coefficients
        deviances = target.family.deviance(target.values, target.family.mean(eta))
        return eta, float(target.weights @ deviances + self._penalty @ coefficients**2)


def calibration(columns: np.ndarray, target: Target) -> np.ndarray:
    """The intercept, then each column's slope, in a fit of the target to `columns`."""
    eta = Regression(columns, target).fit(target)
    design = np.column_stack([np.ones(len(columns)), columns])
    return np.linalg.lstsq(design, eta - target.offset, rcond=None)[0]


@dataclass(frozen=True, eq=False)
class AdditiveFit:
    """A fitted additive model. Arrays are (rows, columns), on the scale of the linear predictor."""

    fitted: FittedValues
    effect: np.ndarray  # the first term's part of the linear predictor
    steeper: np.ndarray  # how the whole predictor moves when `effect` grows by one standard error
    precision: np.ndarray  # one over the noise's variance

    def size_of(self, change: np.ndarray) -> float:
        """A change in the linear predictor, in SDs of the noise."""
        return _size(change, self.precision)


def fit_additive(
    terms: list[AdditiveTerm], y: np.ndarray, weights: np.ndarray, family: Family
) -> AdditiveFit:
    """Fit an intercept and the terms to a (rows, columns) `y`. The link must be canonical."""
    blocks = [np.ones((len(y), 1))]
    for term in terms:
        blocks.extend(term)
    design = np.hstack(blocks)
    block_of = np.repeat(np.arange(len(blocks)), [block.shape[1] for block in blocks])
    weights = weights / weights.mean()
    intercepts = family.link(y.mean(axis=0))
    fits = [
        _ColumnFit(design * unit, block_of, intercept, family)
        for unit, intercept in zip(family.unit(y), intercepts, strict=True)
    ]

    eta = np.tile(intercepts, (len(y), 1))
    for _ in range(_MOST_ADDITIVE_STEPS):
        before = eta.copy()
        for column, fit in enumerate(fits):
            # Classes share a softmax, so each step must see the other columns' latest fit.
            mean = family.mean(eta)[:, column]
            eta[:, column] = fit.step(y[:, column] - mean, family.variance(mean), weights)
        precision = np.column_stack([fit.precision for fit in fits])
        if _size(eta - before, precision) < _ADDITIVE_TOLERANCE:
            break

    leverage = np.column_stack([fit.leverage() for fit in fits])
    in_first_term = (block_of > 0) & (block_of <= len(terms[0]))
    return AdditiveFit(
        fitted=FittedValues(eta, held_out=_leave_one_out(eta, y, leverage, family)),
        effect=np.column_stack([fit.effect(in_first_term) for fit in fits]),
        steeper=np.column_stack([fit.steeper(in_first_term) for fit in fits]),
        precision=precision,
    )


def _leave_one_out(
    eta: np.ndarray, y: np.ndarray, leverage: np.ndarray, family: Family
) -> np.ndarray:
    """The linear predictor without each row's influence on its own fitted value."""
    mean = family.mean(eta)
    leverage = leverage.clip(0, _MOST_LEVERAGE)
    influence = leverage / (1 - leverage) * (y - mean) / family.variance(mean)
    if not family.is_linear:
        influence = influence.clip(-_LONGEST_STEP, _LONGEST_STEP)
    return eta - influence


class _ColumnFit:
    """The fit to one column of the response, as it is improved step by step."""

    precision: np.ndarray  # (rows) one over the noise's variance, set by `step`
    root: np.ndarray  # R, such that R R' is the coefficients' covariance, set by `step`

    def __init__(
        self, design: np.ndarray, block_of: np.ndarray, intercept: float, family: Family
    ) -> None:
        self.design = design  # (rows, coefficients)
        self.block_of = block_of  # (coefficients) each one's block; block 0 is the constant
        self.intercept = intercept
        self.family = family
        self.coefficients = np.zeros(design.shape[1])
        self.penalties = np.where(block_of == 0, _LEAST_PENALTY, 1.0)
        self.degrees_of_freedom = 0.0  # the effective number of coefficients
        self.least_dispersion = 0.0
        self._row_information = np.zeros(len(design))  # that `_cross_products` was made with
        self._cross_products = np.empty((0, 0))

    def step(self, residuals: np.ndarray, variance: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """One Newton step and one update of the penalties. Returns the linear predictor."""
        dispersion = 1.0
        if not self.family.has_known_dispersion:
            dispersion = self._dispersion(weights @ (residuals**2 / variance))
        self.precision = weights * variance / dispersion
        information = self._information(weights * variance) / dispersion
        self.root = _root_of_inverse(information, self.penalties)
        score = self.design.T @ (weights * residuals / dispersion)
        gradient = score - self.penalties * self.coefficients
        move = self.root @ (gradient @ self.root)
        if not self.family.is_linear:
            move /= max(1.0, np.abs(self.design @ move).max() / _LONGEST_STEP)
        self.coefficients = self.coefficients + move
        self._update_penalties()
        return self.intercept + self.design @ self.coefficients

    def leverage(self) -> np.ndarray:
        """(rows) the diagonal of the hat matrix."""
        return self.precision * ((self.design @ self.root) ** 2).sum(axis=1)

    def effect(self, part: np.ndarray) -> np.ndarray:
        """(rows) what the coefficients in the mask `part` add to the linear predictor."""
        return self.design[:, part] @ self.coefficients[part]

    def steeper(self, part: np.ndarray) -> np.ndarray:
        """(rows) the likeliest change of the whole fit that adds one standard error to `effect`."""
        growth = self.design[:, part].T @ (self.precision * self.effect(part))
        direction = growth @ self.root[part]
        return self.design @ (self.root @ direction) / (np.linalg.norm(direction) or 1.0)

    def _information(self, of_rows: np.ndarray) -> np.ndarray:
        """The design's weighted cross-products. They are costly, so a close enough one is kept."""
        if (np.abs(of_rows - self._row_information) > _STALE_SHARE * of_rows).any():
            self._cross_products = _cross_products(self.design, of_rows)
            self._row_information = of_rows
        return self._cross_products

    def _dispersion(self, pearson: float) -> float:
        """The estimate from Pearson's statistic, kept above a small share of the first one."""
        dispersion = pearson / max(len(self.design) - self.degrees_of_freedom, 1)
        if not self.least_dispersion:
            self.least_dispersion = _LEAST_DISPERSION * dispersion or 1.0
        return max(dispersion, self.least_dispersion)

    def _update_penalties(self) -> None:
        """A block's penalty is its degrees of freedom over its coefficients' sum of squares."""
        variances = (self.root**2).sum(axis=1)
        freedom_of_each = (1 - self.penalties * variances).clip(1e-12, 1)
        freedom = np.bincount(self.block_of, freedom_of_each)
        squares = np.bincount(self.block_of, self.coefficients**2) + 1e-30
        by_block = (freedom / squares).clip(_LEAST_PENALTY, _MOST_PENALTY)
        by_block[0] = _LEAST_PENALTY
        self.penalties = by_block[self.block_of]
        self.degrees_of_freedom = freedom.sum()


def _cross_products(design: np.ndarray, weights: np.ndarray) -> np.ndarray:
    weighted = design * np.sqrt(weights)[:, None]
    return weighted.T @ weighted


def _root_of_inverse(information: np.ndarray, penalties: np.ndarray) -> np.ndarray:
    """R, such that R R' is the inverse of `information` with `penalties` on its diagonal."""
    # Without this floor, rounding in `information` could make the sum singular.
    penalties = np.maximum(penalties, 1e-12 * np.diag(information))
    lower = np.linalg.cholesky(information + np.diag(penalties))
    inverse, _ = dtrtri(lower, lower=True)
    return inverse.T


def _size(change: np.ndarray, precision: np.ndarray) -> float:
    return float(np.sqrt(np.mean(precision * change**2)))
