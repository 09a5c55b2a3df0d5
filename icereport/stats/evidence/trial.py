"""Runs the test for every feature, pair and output, given plain arrays."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain

import numpy as np

from icereport.curves.progress import stage_part
from icereport.curves.workers import map_in_threads
from icereport.results.evidence import Evidence
from icereport.settings import Settings
from icereport.stats.evidence.conditional import Neighbours, find_neighbours
from icereport.stats.evidence.covariates import Covariates, standardised_span
from icereport.stats.evidence.drawing import Names
from icereport.stats.evidence.regression import Response
from icereport.stats.evidence.score import LEAST_ROWS, Scores, measure, score_rows
from icereport.stats.evidence.terms import (
    FeatureCurves,
    FeatureTerm,
    Term,
    feature_term,
    pair_term,
)
from icereport.stats.evidence.verdicts import with_verdicts

Claim = tuple[int, Names]  # an output's column, and what is said to interact in it

_MOST_OTHER_COLUMNS = 48
_ROWS_AN_OTHER_COLUMN = 12
_MOST_OTHER_PAIRS = 10


@dataclass(frozen=True, eq=False)
class Contrast:
    """
    A response that an output's curves predict.

    Most outputs have one. One class of several has one against each `rival` class, on the rows of
    those two, because only the difference of two centred log-odds is the log-odds of anything.
    """

    response: Response
    rival: int | None = None
    slope: float = 1.0  # turns the curves' unit into that of the response's link


@dataclass(frozen=True, eq=False)
class Trial:
    """The tested rows, and what models that did not see them draw for them."""

    covariates: Covariates
    groups: np.ndarray  # (rows) rows with one value are not independent
    folds: np.ndarray  # (rows) the refit that drew the row's curves; all 0 for held-out rows
    contrasts: Mapping[int, Sequence[Contrast]]  # by the output's column
    features: Mapping[str, FeatureCurves]
    surfaces: Mapping[Names, np.ndarray]  # (folds, first's cells, second's cells, outputs)
    noise: float = 0.0  # the size of rounding error in the curves
    variance_factor: float = 1.0  # allows for the dependence between folds
    seed: int = 0


def judge(trial: Trial, claims: Sequence[Claim], settings: Settings) -> dict[Claim, Evidence]:
    """Test each claim. Features are corrected among themselves, and pairs among all the tests."""
    scores = _score_claims(trial, claims, settings)
    features = [claim for claim in claims if len(claim[1]) == 1]
    pairs = [claim for claim in claims if len(claim[1]) == 2]
    of_features = [measure(scores[claim], trial.variance_factor) for claim in features]
    of_pairs = [measure(scores[claim], trial.variance_factor) for claim in pairs]
    judged = with_verdicts(of_features) + with_verdicts(of_pairs, alongside=of_features)
    return dict(zip(features + pairs, judged, strict=True))


def _score_claims(
    trial: Trial, claims: Sequence[Claim], settings: Settings
) -> dict[Claim, list[Scores]]:
    names = list(dict.fromkeys(chain.from_iterable(names for _, names in claims)))
    grow = partial(
        find_neighbours, covariates=trial.covariates, groups=trial.groups, seed=trial.seed
    )
    with stage_part(0, 0.5):
        neighbours = dict(zip(names, map_in_threads(grow, names, settings), strict=True))
    scores: dict[Claim, list[Scores]] = {claim: [] for claim in claims}
    for column, contrasts in trial.contrasts.items():
        wanted = [names for output, names in claims if output == column]
        for contrast in contrasts:
            if not wanted or contrast.response.effective_rows < LEAST_ROWS:
                continue
            scorer = _Scorer(trial, neighbours, column, contrast)
            for claimed, found in scorer.score(wanted, settings).items():
                if found is not None:
                    scores[column, claimed].append(found)
    return scores


class _Scorer:
    """Scores features and pairs against one contrast."""

    def __init__(
        self, trial: Trial, neighbours: dict[str, Neighbours], column: int, contrast: Contrast
    ) -> None:
        self._trial = trial
        self._neighbours = neighbours
        self._response = contrast.response
        self._noise = contrast.slope * trial.noise
        outputs = contrast.slope * np.eye(next(iter(trial.features.values())).curves.shape[2])
        predicting = outputs[column].copy()
        if contrast.rival is not None:
            predicting -= outputs[contrast.rival]
        self._mix = (predicting, outputs[column])
        target = standardised_span(contrast.response.target[:, None])
        self._predictors = trial.covariates.related_to(target)
        self._most_columns = min(
            _MOST_OTHER_COLUMNS, contrast.response.effective_rows // _ROWS_AN_OTHER_COLUMN
        )

    def score(self, wanted: list[Names], settings: Settings) -> dict[Names, Scores | None]:
        pairs = [names for names in wanted if len(names) == 2]
        paired = set(chain.from_iterable(pairs))
        scores: dict[Names, Scores | None] = {}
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
        terms = {}
        for first, second in pairs:
            if first in kept and second in kept and (first, second) in self._trial.surfaces:
                surfaces = self._trial.surfaces[first, second]
                terms[first, second] = pair_term(
                    surfaces, self._mix, kept[first], kept[second], self._trial.folds
                )
        for names, pair in terms.items():
            # Pairs are tested jointly: each must add something to the others.
            rivals = [other.drawn for other in terms.values() if other is not pair]
            scores[names] = self._score_term(names, pair, rivals[:_MOST_OTHER_PAIRS])
        return scores

    def _feature_term(self, name: str) -> FeatureTerm | None:
        trial = self._trial
        feature = trial.features.get(name)
        if feature is None or self._response.only(feature.cells >= 0).effective_rows < LEAST_ROWS:
            return None
        covariate = trial.covariates.by_name[name]
        return feature_term(
            feature, self._mix, covariate, self._neighbours[name], self._response, trial.folds
        )

    def _score_term(self, names: Names, term: Term, rivals: list[np.ndarray]) -> Scores | None:
        trial = self._trial
        covariates = trial.covariates
        # The other features that matter are those that predict the target or the tested features.
        rankings = [[name for name in self._predictors if name not in names]]
        for name in names:
            rankings.append(covariates.related_to(covariates.by_name[name].basis, without=names))
        in_turn = list(chain.from_iterable(zip(*rankings, strict=True)))
        others = np.column_stack([covariates.bases(in_turn, self._most_columns), *rivals])
        return score_rows(term, others, self._response, trial.groups, self._noise)
