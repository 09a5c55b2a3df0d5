"""Tests whether the errors of a fit run along some directions, which are columns of numbers."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.special import betainc, betaincinv, ndtri, stdtrit

from icereport.models.response_types.target import Target
from icereport.stats.glm import Regression

# A direction that keeps less of its variance than this lies in the fit's own columns.
_LEAST_NEW_SHARE = 1e-4


@dataclass(frozen=True, eq=False)
class ErrorTest:
    """A score test of the errors along some directions."""

    p_value: float
    gain: float  # about the fall in deviance, in units of the noise, less what chance would give
    pattern: np.ndarray  # (rows) what a fit along the directions would add, on the link's scale


class Errors:
    """
    What is left of a target of one column after a fit on an intercept and `columns`.

    Each of `groupings` codes the rows from 0, and rows that share a code are not independent.
    Every variance and p-value is the largest that any grouping gives.
    """

    def __init__(
        self, target: Target, columns: list[np.ndarray], groupings: Sequence[np.ndarray]
    ) -> None:
        rows = len(target.values)
        family = target.family
        self._target = target
        # Column by column in memory, which is several times as quick for so few columns.
        self._design = np.vstack([np.empty((0, rows)), *(part.T for part in columns)]).T
        self._regression = Regression(self._design, target)
        self._fitted = self._regression.fit(target)
        mean = family.mean(self._fitted)
        self.column_count = self._design.shape[1]
        self.scores = target.weights * family.score(target.values, mean)
        self.information = target.weights * family.information(mean)
        self.deviance = float(target.weights @ family.deviance(target.values, mean))

        # Each column of the fit has absorbed some of the noise.
        unshrunk = self.scores * np.sqrt(rows / max(rows - self.column_count - 1, 1))
        self.dispersion = float(unshrunk @ unshrunk / self.information.sum())
        if family.is_bounded and np.isin(target.values, (0, 1)).all():
            # Less noise than a class's own only shows that the model has learnt these rows.
            of_class = target.weights @ self.information / self.information.sum()
            self.dispersion = max(self.dispersion, float(of_class))
        # Each is (groups, rows), and sums a direction times the scores within each group.
        self._summers = [
            sparse.csr_array((unshrunk, (codes, np.arange(rows))))
            for codes in groupings or [np.arange(rows)]
        ]

    def smoothed(self, values: np.ndarray) -> np.ndarray:
        """(rows) the part of `values` that the fit's columns reproduce."""
        return values - self._residuals(values)

    def test(
        self, choices: list[np.ndarray], given: np.ndarray | None = None, inflation: float = 1
    ) -> ErrorTest:
        """
        Test each of the (rows, k) `choices`, with the p-value corrected for their number.

        Only what is new beside the fit's columns and `given` counts. The errors' variance is
        taken to be `inflation` times what it seems.
        """
        ends = np.cumsum([choice.shape[1] for choice in choices])[:-1]
        new = np.split(self._new_part(np.hstack(choices), given), ends, axis=1)
        tests = [self._score_test(*pair, inflation) for pair in zip(new, choices, strict=True)]
        best = max(tests, key=lambda test: test.gain)
        p_value = len(tests) * min(test.p_value for test in tests)
        return ErrorTest(p_value, best.gain, best.pattern)

    def detectable(self, level: float) -> float:
        """The coefficient of one new direction with an SD of 1 that is found 4 times in 5."""
        total = self.information.sum()
        sizes = []
        for summer in self._summers:
            freedom = summer.shape[0] - 1
            unexplained = betaincinv(freedom / 2, 0.5, level)
            critical = np.sqrt(freedom * (1 - unexplained) / unexplained)
            # At worst, the direction is constant within each group.
            dispersion = max(self.dispersion, np.sum(summer.sum(axis=1) ** 2) / total)
            sizes.append((critical + ndtri(0.8)) * np.sqrt(dispersion / total))
        return float(np.max(sizes))

    def last_effect(self) -> tuple[float, float, float]:
        """The coefficient of the fit's last column, and the ends of its 95% interval."""
        others = Regression(self._design[:, :-1], self._target)
        new = others.residuals(self._design[:, -1], self.information)
        information = self.information @ new**2
        effect = self.information @ (new * (self._fitted - self._target.offset)) / information
        half_width = 0.0
        for summer in self._summers:
            variance = max(np.sum((summer @ new) ** 2), self.dispersion * information)
            reach = stdtrit(summer.shape[0] - 1, 0.975) * np.sqrt(variance) / information
            half_width = max(half_width, reach)
        return float(effect), float(effect - half_width), float(effect + half_width)

    @cached_property
    def _residuals(self) -> Callable[[np.ndarray], np.ndarray]:
        return self._regression.residual_maker(self.information)

    def _new_part(self, directions: np.ndarray, given: np.ndarray | None) -> np.ndarray:
        if given is None:
            return self._residuals(directions)
        both = self._residuals(np.hstack([directions, given]))
        new, others = np.split(both, [directions.shape[1]], axis=1)
        others = others @ self._whitening(others, given)
        return new - others @ (others.T @ (self.information[:, None] * new))

    def _whitening(self, new: np.ndarray, whole: np.ndarray) -> np.ndarray:
        """(k, j) turns the `new` part of some columns into uncorrelated ones of unit size."""
        sizes = np.sqrt(self.information @ whole**2)
        sizes[sizes == 0] = 1
        products = new.T @ (self.information[:, None] * new) / np.outer(sizes, sizes)
        variances, axes = np.linalg.eigh(products)
        kept = variances > _LEAST_NEW_SHARE
        return axes[:, kept] / np.sqrt(variances[kept]) / sizes[:, None]

    def _score_test(self, new: np.ndarray, whole: np.ndarray, inflation: float) -> ErrorTest:
        directions = new @ self._whitening(new, whole)
        scores = self.scores @ directions
        gain = float(scores @ scores / self.dispersion - 2 * len(scores))
        p_values = [self._p_value(scores, one @ directions, inflation) for one in self._summers]
        return ErrorTest(max(p_values), gain, directions @ scores)

    def _p_value(self, scores: np.ndarray, by_group: np.ndarray, inflation: float) -> float:
        groups, count = by_group.shape
        if not 0 < count < groups - 1:
            return 1.0
        # The sandwich variance is too small where events are rare, and the family's own where
        # the noise is uneven or shared. So each axis takes the larger.
        sandwich, axes = np.linalg.eigh(by_group.T @ by_group)
        statistic = np.sum((scores @ axes) ** 2 / np.maximum(sandwich, self.dispersion))
        # With the variance from so many groups, this is Hotelling's test. It tends to chi-squared.
        explained = min(statistic / groups, 1.0)
        noise = inflation * (1 - explained)
        return float(betainc((groups - count) / 2, count / 2, noise / (noise + explained)))
