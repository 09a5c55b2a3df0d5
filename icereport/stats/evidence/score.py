"""
The debiased score test of one interaction.

The target is fitted without the interaction, and the test asks whether the errors of that fit
follow the pattern that the model draws. The pattern is first cleared of all that the fit could
explain, so a small error in either step does not bias the result.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import stdtr, stdtrit

from icereport.results.evidence import Evidence
from icereport.stats.evidence.regression import Regression, Response
from icereport.stats.evidence.terms import Term

LEAST_ROWS = 20  # effective rows; with fewer, nothing is measured
_LEAST_GROUPS = 5
_LEAST_ROWS_A_COLUMN = 2
_MOST_LEVERAGE = 0.9

# An error counts for at most this multiple of that quantile of the errors.
_WILD_MULTIPLE = 3.0
_WILD_QUANTILE = 0.95
_MOST_CLIPPING_ROUNDS = 8


@dataclass(frozen=True, eq=False)
class Scores:
    """What each tested row contributes to one test. Every array has one value a row."""

    groups: np.ndarray
    observed: np.ndarray  # the direction times the row's error
    expected: np.ndarray  # the mean of that, if the interaction were just as the model draws it
    leverages: np.ndarray
    loss_without: np.ndarray
    loss_with: np.ndarray
    even_variance: float  # of the sum of `observed`, if the noise is unrelated to the direction


def score_rows(
    term: Term, others: np.ndarray, response: Response, groups: np.ndarray, noise: float
) -> Scores | None:
    """
    Fit the response without and with the term. `others` (rows, columns) holds further controls.

    Returns None if the rows are too few, or if the direction is no larger than rounding `noise`.
    """
    rows = np.flatnonzero(term.is_tested & (response.weights > 0))
    response = response.take(rows)
    controls = np.hstack([term.controls, others])[rows]
    if response.effective_rows < LEAST_ROWS or len(rows) < _LEAST_ROWS_A_COLUMN * controls.shape[1]:
        return None
    family = response.family
    weights = response.weights
    regression = Regression(controls, response)
    response, mean_without = _fit_robustly(regression, response)

    information = weights * family.information(mean_without)
    direction = regression.residuals(term.direction[rows], information)
    mean_square = np.average(direction**2, weights=information)
    if mean_square <= noise**2:
        return None

    with_term = replace(response, offset=response.offset + term.drawn[rows])
    mean_with = family.mean(regression.fit(with_term))
    errors = weights * family.score(response.target, mean_without)
    leverages = np.minimum(regression.leverages(information, groups[rows]), _MOST_LEVERAGE)
    return Scores(
        groups=groups[rows],
        observed=direction * errors,
        expected=direction * weights * family.score(mean_with, mean_without),
        leverages=leverages,
        loss_without=weights * family.deviance(response.target, mean_without),
        loss_with=weights * family.deviance(response.target, mean_with),
        even_variance=float(mean_square * np.sum(errors**2 / (1 - leverages))),
    )


def measure(parts: Sequence[Scores], variance_factor: float) -> Evidence:
    """Sum the scores into a p-value, the share borne out and the gain, with no verdict yet."""
    if not parts:
        return Evidence("undecided")
    _, members = np.unique(np.concatenate([part.groups for part in parts]), return_inverse=True)
    freedom = members.max()
    if freedom + 1 < _LEAST_GROUPS:
        reason = f"The rows are in {freedom + 1} groups, and a test needs {_LEAST_GROUPS}."
        return Evidence("undecided", undecided_reason=reason)

    def by_group(arrays: list[np.ndarray]) -> np.ndarray:
        return np.bincount(members, np.concatenate(arrays))

    observed = sum(part.observed.sum() for part in parts)
    expected = sum(part.expected.sum() for part in parts)
    restored = by_group([part.observed / np.sqrt(1 - part.leverages) for part in parts])
    # Where the direction is large there may have been no event, and the rows alone would then
    # show too little variance.
    variance = max(np.sum(restored**2), sum(part.even_variance for part in parts))
    loss_without = by_group([part.loss_without for part in parts])
    if expected <= 0 or variance <= 0 or loss_without.sum() <= 0:
        return Evidence("undecided")

    saved = loss_without - by_group([part.loss_with for part in parts])
    gain = saved.sum() / loss_without.sum()
    gain_variance = np.sum((saved - gain * loss_without) ** 2) / loss_without.sum() ** 2
    error = np.sqrt(variance_factor * variance)
    gain_margin = stdtrit(freedom, 0.975) * np.sqrt(variance_factor * gain_variance)
    return Evidence(
        verdict="undecided",
        p_value=float(stdtr(freedom, -observed / error)),
        borne_out=float(observed / expected),
        borne_out_high=float((observed + stdtrit(freedom, 0.95) * error) / expected),
        gain=float(gain),
        gain_low=float(gain - gain_margin),
        gain_high=float(min(gain + gain_margin, 1)),
    )


def _fit_robustly(regression: Regression, response: Response) -> tuple[Response, np.ndarray]:
    """The response with its few wild values pulled in, and the fitted means."""
    family = response.family
    target = response.target
    mean = family.mean(regression.fit(response))
    if family.is_bounded:
        return response, mean
    for _ in range(_MOST_CLIPPING_ROUNDS):
        spread = np.sqrt(family.variance(mean))
        # Among mostly zeros every event would look wild, so the events set the limit.
        sizes = (np.abs(target - mean) / spread)[target != 0]
        limit = _WILD_MULTIPLE * np.quantile(sizes, _WILD_QUANTILE) * spread
        clipped = np.clip(target, mean - limit, mean + limit)
        if np.all(np.abs(clipped - response.target) <= spread * np.median(sizes)):
            break
        response = replace(response, target=clipped)
        mean = family.mean(regression.fit(response))
    return response, mean
