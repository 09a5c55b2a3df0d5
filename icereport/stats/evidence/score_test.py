"""
The debiased score test of each interaction, on plain arrays, and the verdicts that follow.

The target is fitted without the interaction, and the test asks whether the errors of that fit
follow the pattern that the model draws. The pattern is first cleared of all that the fit could
explain, so a small error in either step does not bias the result.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import NamedTuple

import numpy as np
from scipy.special import stdtr, stdtrit

from icereport.curves.progress import stage_part
from icereport.curves.workers import map_in_threads
from icereport.models.response_types.target import Target
from icereport.results.evidence import Evidence, Verdict
from icereport.settings import Settings
from icereport.stats.evidence.contrasts import Contrast
from icereport.stats.evidence.drawing import Names
from icereport.stats.evidence.terms import (
    FeatureCurves,
    FeatureTerm,
    Neighbours,
    Term,
    feature_term,
    find_neighbours,
    pair_term,
)
from icereport.stats.glm import Regression
from icereport.stats.splines import Covariates, standardised_span

LEAST_ROWS = 20  # effective rows; with fewer, nothing is measured
_LEAST_GROUPS = 5
_LEAST_ROWS_A_COLUMN = 2
_MOST_LEVERAGE = 0.9

# An error counts for at most this multiple of that quantile of the errors.
_OUTLIER_MULTIPLE = 3.0
_OUTLIER_QUANTILE = 0.95
_MOST_CLIPPING_ROUNDS = 8

_LEVEL = 0.05
_LEAST_BORNE_OUT = 0.5  # below this share, the interaction does more harm than good

Claim = tuple[int, Names]  # an output's column, and what is said to interact in it

_MOST_OTHER_COLUMNS = 48
_ROWS_AN_OTHER_COLUMN = 12
_MOST_OTHER_PAIRS = 10


class Restored(NamedTuple):
    """The rows' scores, enlarged by as much as the fit has absorbed of their errors."""

    scores: np.ndarray
    even_variance: float  # of their sum, if the noise is unrelated to the direction


@dataclass(frozen=True, eq=False)
class RowScores:
    """What each tested row contributes to one test. Each other array has a value a row."""

    groups: np.ndarray  # (rows, 1 or 2) as in `UsableRows`
    observed: np.ndarray  # the direction times the row's error
    expected: np.ndarray  # the mean of that, if the interaction were just as the model draws it
    loss_without: np.ndarray
    loss_with: np.ndarray
    unbiased: Restored
    cautious: Restored  # as if each group's score came from an error that all its rows share


def score_rows(
    term: Term, others: np.ndarray, target: Target, groups: np.ndarray, noise: float
) -> RowScores | None:
    """
    Fit the target without and with the term. `others` (rows, columns) holds further controls.

    Returns None if the rows are too few, or if the direction is no larger than rounding `noise`.
    """
    rows = np.flatnonzero(term.is_tested & (target.weights > 0))
    target = target.take(rows)
    controls = np.hstack([term.controls, others])[rows]
    if target.effective_rows < LEAST_ROWS or len(rows) < _LEAST_ROWS_A_COLUMN * controls.shape[1]:
        return None
    family = target.family
    weights = target.weights
    regression = Regression(controls, target)
    target, mean_without = _fit_robustly(regression, target)

    information = weights * family.information(mean_without)
    direction = regression.residuals(term.direction[rows], information)
    mean_square = np.average(direction**2, weights=information)
    if mean_square <= noise**2:
        return None

    with_term = replace(target, offset=target.offset + term.drawn[rows])
    mean_with = family.mean(regression.fit(with_term, near=mean_without))
    errors = weights * family.score(target.values, mean_without)

    def restored(along: np.ndarray | float) -> Restored:
        absorbed = [regression.leverages(information, one, along) for one in groups[rows].T]
        whole = errors / np.sqrt(1 - np.minimum(np.max(absorbed, axis=0), _MOST_LEVERAGE))
        return Restored(direction * whole, float(mean_square * np.sum(whole**2)))

    cautious = restored(1.0)
    is_grouped = np.bincount(groups[rows, 0]).max() > 1
    return RowScores(
        groups=groups[rows],
        observed=direction * errors,
        expected=direction * weights * family.score(mean_with, mean_without),
        loss_without=weights * family.deviance(target.values, mean_without),
        loss_with=weights * family.deviance(target.values, mean_with),
        unbiased=restored(direction) if is_grouped else cautious,
        cautious=cautious,
    )


class _Groupings:
    """One way of grouping some rows, or two that cross each other."""

    def __init__(self, groups: np.ndarray) -> None:
        self._ways = [np.unique(one, return_inverse=True)[1] for one in groups.T]
        self.fewest = min(int(members.max()) + 1 for members in self._ways)

    def variance_of_sum(self, values: np.ndarray) -> float:
        """With two ways, each counts the pairs of rows that share both, so those are taken off."""

        def clustered(members: np.ndarray) -> float:
            sums = np.bincount(members, values)
            return float(len(sums) * sums.var(ddof=1))

        variances = [clustered(members) for members in self._ways]
        if len(self._ways) == 1:
            return variances[0]
        first, second = self._ways
        both = np.unique(first * len(values) + second, return_inverse=True)[1]
        return max(*variances, sum(variances) - clustered(both))


def measure(parts: Sequence[RowScores], variance_factor: float) -> Evidence:
    """Sum the scores into a p-value, the share borne out and the gain, with no verdict yet."""
    if not parts:
        return Evidence("undecided")
    groupings = _Groupings(np.concatenate([part.groups for part in parts]))
    freedom = groupings.fewest - 1
    if freedom + 1 < _LEAST_GROUPS:
        reason = f"The rows are in {freedom + 1} groups, and a test needs {_LEAST_GROUPS}."
        return Evidence("undecided", undecided_reason=reason)

    observed = sum(part.observed.sum() for part in parts)
    expected = sum(part.expected.sum() for part in parts)
    # The folds' factor and the cautious leverages each allow for a worst case: take the worse.
    variance = max(
        variance_factor * _variance([part.unbiased for part in parts], groupings),
        _variance([part.cautious for part in parts], groupings),
    )
    loss_without = np.concatenate([part.loss_without for part in parts])
    if expected <= 0 or variance <= 0 or loss_without.sum() <= 0:
        return Evidence("undecided")

    saved = loss_without - np.concatenate([part.loss_with for part in parts])
    gain = saved.sum() / loss_without.sum()
    gain_variance = groupings.variance_of_sum((saved - gain * loss_without) / loss_without.sum())
    error = np.sqrt(variance)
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


def _variance(parts: Sequence[Restored], groupings: _Groupings) -> float:
    # Where the direction is large there may have been no event, and the rows alone would then
    # show too little variance.
    of_rows = groupings.variance_of_sum(np.concatenate([part.scores for part in parts]))
    return max(of_rows, sum(part.even_variance for part in parts))


def _fit_robustly(regression: Regression, target: Target) -> tuple[Target, np.ndarray]:
    """The target with its few outliers pulled in, and the fitted means."""
    family = target.family
    given = target.values
    mean = family.mean(regression.fit(target))
    if family.is_bounded:
        return target, mean
    for _ in range(_MOST_CLIPPING_ROUNDS):
        spread = np.sqrt(family.variance(mean))
        # Among mostly zeros every event would look like an outlier, so the events set the limit.
        sizes = (np.abs(given - mean) / spread)[given != 0]
        limit = _OUTLIER_MULTIPLE * np.quantile(sizes, _OUTLIER_QUANTILE) * spread
        clipped = np.clip(given, mean - limit, mean + limit)
        if np.all(np.abs(clipped - target.values) <= spread * np.median(sizes)):
            break
        target = replace(target, values=clipped)
        mean = family.mean(regression.fit(target, near=mean))
    return target, mean


def holm(p_values: Sequence[float]) -> np.ndarray:
    """Holm's adjusted p-values, in the order given."""
    order = np.argsort(p_values, kind="stable")
    remaining = np.arange(len(order), 0, -1)
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate(np.asarray(p_values)[order] * remaining)
    return np.minimum(adjusted, 1)


def with_verdicts(
    tests: Mapping[Claim, Evidence], extra: Collection[Claim], level: float = _LEVEL
) -> dict[Claim, Evidence]:
    """
    Features are corrected among themselves, and pairs among all the tests.

    The `extra` claims are left out of the others' correction, so that they change no verdict.
    """
    own = [claim for claim in tests if claim not in extra]
    judged: dict[Claim, Evidence] = {}
    # Each family overwrites the verdicts of the wider one before it.
    for family in (list(tests), own, [claim for claim in own if len(claim[1]) == 1]):
        adjusted = holm([tests[claim].p_value for claim in family])
        for claim, p_value in zip(family, adjusted, strict=True):
            judged[claim] = replace(tests[claim], verdict=_verdict(tests[claim], p_value, level))
    return judged


def _verdict(test: Evidence, adjusted_p_value: float, level: float) -> Verdict:
    if adjusted_p_value <= level:
        return "confirmed"
    if test.borne_out_high is not None and test.borne_out_high < _LEAST_BORNE_OUT:
        return "contradicted"
    return "undecided"


@dataclass(frozen=True, eq=False)
class TestedRows:
    """The tested rows, and what models that did not see them draw for them."""

    covariates: Covariates
    groups: np.ndarray  # (rows, 1 or 2) as in `UsableRows`
    folds: np.ndarray  # (rows) the refit that drew the row's curves; all 0 for held-out rows
    contrasts: Mapping[int, Sequence[Contrast]]  # by the output's column
    features: Mapping[str, FeatureCurves]
    surfaces: Mapping[Names, np.ndarray]  # (folds, first's cells, second's cells, outputs)
    noise: float = 0.0  # the size of rounding error in the curves
    variance_factor: float = 1.0  # allows for the dependence between folds
    seed: int = 0


def measure_claims(
    tested: TestedRows, claims: Sequence[Claim], extra: Collection[Claim], settings: Settings
) -> dict[Claim, Evidence]:
    """Test each claim, with no verdict yet. An `extra` pair is no rival of the others."""
    names = list(dict.fromkeys(chain.from_iterable(names for _, names in claims)))
    names = [name for name in names if name in tested.features]

    def grow(name: str) -> Neighbours:
        return find_neighbours(
            name, tested.features[name], tested.covariates, tested.groups[:, 0], tested.seed
        )

    with stage_part(0, 0.5):
        neighbours = dict(zip(names, map_in_threads(grow, names, settings), strict=True))
    scores: dict[Claim, list[RowScores]] = {claim: [] for claim in claims}
    for column, contrasts in tested.contrasts.items():
        wanted = [names for output, names in claims if output == column]
        rivals = [names for names in wanted if len(names) == 2 and (column, names) not in extra]
        for contrast in contrasts:
            if not wanted or contrast.target.effective_rows < LEAST_ROWS:
                continue
            scorer = _Scorer(tested, neighbours, column, contrast)
            for claimed, found in scorer.score(wanted, rivals, settings).items():
                if found is not None:
                    scores[column, claimed].append(found)
    return {claim: measure(scores[claim], tested.variance_factor) for claim in claims}


class _Scorer:
    """Scores features and pairs against one contrast."""

    def __init__(
        self, tested: TestedRows, neighbours: dict[str, Neighbours], column: int, contrast: Contrast
    ) -> None:
        self._tested = tested
        self._neighbours = neighbours
        self._target = contrast.target
        self._noise = contrast.slope * tested.noise
        outputs = contrast.slope * np.eye(next(iter(tested.features.values())).curves.shape[2])
        predicting = outputs[column].copy()
        if contrast.rival is not None:
            predicting -= outputs[contrast.rival]
        self._mix = (predicting, outputs[column])
        target = standardised_span(contrast.target.values[:, None])
        self._predictors = tested.covariates.related_to(target)
        self._most_columns = min(
            _MOST_OTHER_COLUMNS, contrast.target.effective_rows // _ROWS_AN_OTHER_COLUMN
        )

    def score(
        self, wanted: list[Names], rivals: Sequence[Names], settings: Settings
    ) -> dict[Names, RowScores | None]:
        pairs = [names for names in wanted if len(names) == 2]
        paired = set(chain.from_iterable(pairs))
        scores: dict[Names, RowScores | None] = {}
        kept = {}  # only the terms that pairs need, for each is as large as the feature's curves

        def score_feature(name: str) -> None:
            term = self._feature_term(name)
            if term is None:
                return
            if (name,) in wanted:
                scores[name,] = self._score_term((name,), term, [])
            if name in paired:
                kept[name] = term

        map_in_threads(score_feature, list(dict.fromkeys(chain.from_iterable(wanted))), settings)
        terms: dict[Names, Term] = {}
        for first, second in pairs:
            if first in kept and second in kept and (first, second) in self._tested.surfaces:
                surfaces = self._tested.surfaces[first, second]
                terms[first, second] = pair_term(
                    surfaces, self._mix, kept[first], kept[second], self._tested.folds
                )

        def score_pair(names: Names) -> None:
            # Pairs are tested jointly: each must add something to the others.
            others = [terms[other].drawn for other in rivals if other in terms and other != names]
            scores[names] = self._score_term(names, terms[names], others[:_MOST_OTHER_PAIRS])

        map_in_threads(score_pair, list(terms), settings)
        return scores

    def _feature_term(self, name: str) -> FeatureTerm | None:
        tested = self._tested
        feature = tested.features.get(name)
        if feature is None or self._target.weighted(feature.cells >= 0).effective_rows < LEAST_ROWS:
            return None
        covariate = tested.covariates.by_name[name]
        return feature_term(
            feature, self._mix, covariate, self._neighbours[name], self._target, tested.folds
        )

    def _score_term(self, names: Names, term: Term, rivals: list[np.ndarray]) -> RowScores | None:
        tested = self._tested
        covariates = tested.covariates
        # The other features that matter are those that predict the target or the tested features.
        rankings = [[name for name in self._predictors if name not in names]]
        for name in names:
            rankings.append(covariates.related_to(covariates.by_name[name].basis, without=names))
        in_turn = list(chain.from_iterable(zip(*rankings, strict=True)))
        others = np.column_stack([covariates.bases(in_turn, self._most_columns), *rivals])
        return score_rows(term, others, self._target, tested.groups, self._noise)
