"""
Fits a generalised linear model to a few dozen columns, some of them redundant.

The test makes hundreds of these fits. It needs offsets, a probit link and the fit's own weighted
projection, which scikit-learn's models do not give.
"""

from dataclasses import dataclass, replace

import numpy as np

from icereport.stats.evidence.families import Family

# The ridge penalty, in rows' worth of information. It only keeps redundant columns and separated
# classes from breaking the fit.
_PENALTY_ROWS = 0.05
_MOST_STEPS = 25
_MOST_HALVINGS = 12
_TOLERANCE = 1e-5  # the share of the loss that a step must save for another to be tried
_LEAST_RELATIVE_SD = 1e-10  # a column that varies less is constant but for rounding


@dataclass(frozen=True, eq=False)
class Response:
    """A target to fit. Every array has one value a row."""

    family: Family
    target: np.ndarray
    weights: np.ndarray
    offset: np.ndarray  # added to every prediction, on the link's scale

    def take(self, rows: np.ndarray) -> "Response":
        """The same response on some of its rows."""
        return Response(self.family, self.target[rows], self.weights[rows], self.offset[rows])

    def only(self, is_kept: np.ndarray) -> "Response":
        """The same rows, with no weight on those that are not kept."""
        return replace(self, weights=self.weights * is_kept)

    @property
    def effective_rows(self) -> int:
        """The number of rows, or twice the number that differ from the commonest target if less."""
        target = self.target[self.weights > 0]
        commonest = np.unique(target, return_counts=True)[1].max(initial=0)
        return int(min(len(target), 2 * (len(target) - commonest)))


class Regression:
    """An intercept and `columns` (rows, columns), to be fitted with the response's weights."""

    def __init__(self, columns: np.ndarray, response: Response) -> None:
        shares = response.weights / response.weights.sum()
        means = shares @ columns
        centred = columns - means
        sds = np.sqrt(shares @ centred**2)
        varies = sds > _LEAST_RELATIVE_SD * np.abs(means)
        self._design = np.column_stack([np.ones(len(columns)), centred[:, varies] / sds[varies]])

        average = np.array(shares @ response.target)
        self._start = float(response.family.link(average))
        one_row = response.family.information(average) * np.mean(response.weights)
        self._penalty = np.full(self._design.shape[1], _PENALTY_ROWS * one_row)
        self._penalty[0] *= _LEAST_RELATIVE_SD

    def fit(self, response: Response) -> np.ndarray:
        """(rows) the fitted values on the link's scale, the offset included."""
        family = response.family
        coefficients = np.zeros(self._design.shape[1])
        coefficients[0] = self._start - np.average(response.offset, weights=response.weights)
        eta, loss = self._evaluate(coefficients, response)
        for _ in range(_MOST_STEPS):
            mean = family.mean(eta)
            scores = response.weights * family.score(response.target, mean)
            gradient = scores @ self._design - self._penalty * coefficients
            curvature = self._curvature(response.weights * family.information(mean))
            step = np.linalg.solve(curvature, gradient)
            for _ in range(_MOST_HALVINGS):
                next_eta, next_loss = self._evaluate(coefficients + step, response)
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
        coefficients = np.linalg.solve(self._curvature(weights), (weights * values) @ self._design)
        return values - self._design @ coefficients

    def leverages(self, weights: np.ndarray, groups: np.ndarray) -> np.ndarray:
        """(rows) the share of its group's mean error that the fit absorbs."""
        _, members = np.unique(groups, return_inverse=True)
        sums = np.column_stack(
            [np.bincount(members, weights * column) for column in self._design.T]
        )
        absorbed = np.sum((sums @ np.linalg.inv(self._curvature(weights))) * sums, axis=1)
        return (absorbed / sums[:, 0])[members]

    def _curvature(self, weights: np.ndarray) -> np.ndarray:
        weighted = self._design * np.sqrt(weights)[:, None]
        return weighted.T @ weighted + np.diag(self._penalty)

    def _evaluate(self, coefficients: np.ndarray, response: Response) -> tuple[np.ndarray, float]:
        eta = response.offset + self._design @ coefficients
        deviances = response.family.deviance(response.target, response.family.mean(eta))
        return eta, float(response.weights @ deviances + self._penalty @ coefficients**2)


def calibration(columns: np.ndarray, response: Response) -> np.ndarray:
    """The intercept, then each column's slope, in a fit of the response to `columns`."""
    eta = Regression(columns, response).fit(response)
    design = np.column_stack([np.ones(len(columns)), columns])
    return np.linalg.lstsq(design, eta - response.offset, rcond=None)[0]
