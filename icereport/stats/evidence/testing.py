"""Tests an audit's interactions, and attaches the verdicts to its results."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from icereport.curves.bound import BoundModel
from icereport.curves.features import Feature
from icereport.curves.progress import stage, stage_part
from icereport.curves.swept import SweptCurves
from icereport.errors import SettingsError
from icereport.process import one_blas_thread
from icereport.results.audit import OutputResult
from icereport.results.evidence import Evidence, Testing
from icereport.results.feature import FeatureResult
from icereport.stats.evidence.covariates import Covariate, Covariates
from icereport.stats.evidence.cross_fitting import from_refits
from icereport.stats.evidence.drawing import Grids, Names, Unseen
from icereport.stats.evidence.held_out import from_held_out_rows
from icereport.stats.evidence.responses import Observed, contrasts_of, read_observed
from icereport.stats.evidence.rows import Pool, most_tested_rows
from icereport.stats.evidence.score import LEAST_ROWS
from icereport.stats.evidence.terms import FeatureCurves
from icereport.stats.evidence.trial import Claim, Trial, judge
from icereport.stats.outliers import beyond_gap, distances
from icereport.stats.refitting import CannotRefit
from icereport.stats.scoring import CannotScore
from icereport.stats.two_way import cell_of_rows, thinned_feature

_RANDOM_STREAM = 11
_HELD_OUT_ADVICE = "rows that the model was not fitted on, with `held_out=True` (--held-out)"


def check_evidence_settings(bound: BoundModel) -> None:
    """Raise for a ranking by gain that no amount of work could give."""
    if bound.settings.rank_by != "gain":
        return
    reason = _why_not_testable(bound)
    if reason is not None:
        raise SettingsError(f"`rank_by='gain'` needs the interactions to be tested. {reason}")


def with_evidence(
    swept: SweptCurves, results: list[OutputResult], unreliable: Sequence[str] = ()
) -> tuple[list[OutputResult], Testing]:
    """
    The results with a verdict on each feature and pair that interacts, and how they were tested.

    If no test is possible the results are unchanged, and `Testing.untested_reason` says why.
    `unreliable` holds any reasons why the model's curves cannot be trusted.
    """
    bound = swept.bound
    claims = _claims(bound, results)
    reason = _why_not_testable(bound)
    if unreliable:
        reason = "The model's curves cannot be trusted, so there is nothing firm to test."
    elif not claims:
        reason = "The curves show no interaction to test."
    if reason is not None:
        return results, Testing(None, untested_reason=reason)

    try:
        found, testing = judge_claims(swept, claims)
    except CannotScore as error:
        return results, Testing(None, untested_reason=str(error))
    except CannotRefit as error:
        reason = f"{error} For a test without refits, pass {_HELD_OUT_ADVICE}."
        return results, Testing(None, untested_reason=reason)
    return [_with_verdicts(bound, result, found) for result in results], testing


def _why_not_testable(bound: BoundModel) -> str | None:
    """A reason that is known before any work is done, as a sentence with what to pass."""
    if bound.scale.kind.no_test_reason is not None:
        return bound.scale.kind.no_test_reason
    if bound.table.target is None:
        return "There is no target to test against; pass `y` (--target)."
    if not bound.settings.held_out and not bound.settings.refits:
        return f"Refits are turned off; set `refits`, or pass {_HELD_OUT_ADVICE}."
    return None


def _claims(bound: BoundModel, results: list[OutputResult]) -> list[Claim]:
    """Parallel curves, and a pair of no strength, claim nothing."""
    claims: list[Claim] = []
    for result in results:
        column = bound.outputs[result.output]
        claims += [(column, (one.name,)) for one in result.features if one.scores.interacts]
        claims += [(column, pair.names) for pair in result.pairs if pair.strength]
    return claims


def judge_claims(swept: SweptCurves, claims: list[Claim]) -> tuple[dict[Claim, Evidence], Testing]:
    """The evidence on each claim, and how it was found. Raises `CannotScore` or `CannotRefit`."""
    bound = swept.bound
    rng = np.random.default_rng([bound.settings.seed, _RANDOM_STREAM])
    observed = read_observed(bound)
    pool = Pool.of(bound, observed.values, rng)
    _require_something_to_learn(observed.values[pool.rows])

    # In the table's order, so that the way the features are ranked cannot change a result.
    claimed = {name for _, names in claims for name in names}
    features = {
        name: thinned_feature(feature)
        for name, feature in bound.catalogue.features.items()
        if name in claimed
    }
    grids = Grids(
        values={name: feature.grid_values for name, feature in features.items()},
        pairs=list(dict.fromkeys(names for _, names in claims if len(names) == 2)),
    )
    most_rows = most_tested_rows(bound, len(features))
    if bound.settings.held_out:
        with stage("Verdicts"), stage_part(0, 0.5):
            unseen = from_held_out_rows(swept, pool, grids, most_rows, rng)
    else:
        with stage("Refits"):
            unseen = from_refits(swept, observed, pool, grids, most_rows, rng)

    # One thread is quicker on matrices this small, and gives the same sums on every machine.
    with one_blas_thread, stage("Verdicts"), stage_part(0.5, 1):
        trial = _trial(bound, observed, pool, features, unseen)
        found = judge(trial, claims, bound.settings)
    return {
        claim: _qualified(found[claim], claim[1], trial, unseen) for claim in claims
    }, unseen.testing


def _require_something_to_learn(observed: np.ndarray) -> None:
    if len(observed) < LEAST_ROWS:
        raise CannotScore(
            f"A test needs {LEAST_ROWS} rows with a target, and there are {len(observed)}; "
            "pass more rows."
        )
    if not np.ptp(observed, axis=0).any():
        raise CannotScore("The target is the same in every row; pass rows in which it varies.")


def _trial(
    bound: BoundModel, observed: Observed, pool: Pool, features: dict[str, Feature], unseen: Unseen
) -> Trial:
    """Join the folds' drawings. A feature or pair that any fold lacks is left out."""
    rows = pool.rows[unseen.chosen]
    drawings = unseen.drawings
    curves = {}
    for name, feature in features.items():
        if all(name in drawing.curves for drawing in drawings):
            joined = np.concatenate([drawing.curves.pop(name) for drawing in drawings])
            curves[name] = _feature_curves(joined, feature, rows)
    if not curves:
        raise CannotScore("The model could not predict the rows that were to test it.")
    surfaces = {}
    for names in drawings[0].surfaces:
        if all(names in drawing.surfaces for drawing in drawings):
            surfaces[names] = np.stack([drawing.surfaces[names] for drawing in drawings])

    covariates = {
        name: Covariate(feature.positions[rows], feature.axis.nominal)
        for name, feature in bound.catalogue.features.items()
    }
    # A curve at the row's own cell is close to its prediction, and costs no further call.
    fullest = max(curves.values(), key=lambda feature: np.sum(feature.cells >= 0))
    predicted = fullest.curves[np.arange(len(rows)), fullest.cells]
    return Trial(
        covariates=Covariates(covariates),
        groups=pool.groups[unseen.chosen],
        folds=unseen.folds,
        contrasts=contrasts_of(bound, observed.take(rows, unseen.sampling_weights), predicted),
        features=curves,
        surfaces=surfaces,
        noise=max(drawing.noise for drawing in drawings),
        variance_factor=unseen.variance_factor,
        seed=bound.settings.seed,
    )


def _feature_curves(curves: np.ndarray, feature: Feature, rows: np.ndarray) -> FeatureCurves:
    """A row whose curve has a gap, or is so wild that it would swamp the rest, is not tested."""
    is_kept = np.isfinite(curves).all(axis=(1, 2))
    if is_kept.sum() >= LEAST_ROWS:
        is_kept[is_kept] = ~beyond_gap(distances(curves[is_kept]).max(axis=(1, 2)))
    curves[~is_kept] = 0
    cells = np.where(is_kept, cell_of_rows(feature)[rows], -1)
    cells[cells >= curves.shape[1]] = -1
    ordered_cells = 0 if feature.axis.nominal else len(feature.axis.grid)
    return FeatureCurves(curves, cells, ordered_cells)


def _qualified(evidence: Evidence, names: Names, trial: Trial, unseen: Unseen) -> Evidence:
    """Leave a test undecided, with the reason, if its drawings were missing or handicapped."""
    is_drawn = all(name in trial.features for name in names)
    if not is_drawn or (len(names) == 2 and names not in trial.surfaces):
        reason = "The curves to test it with could not be predicted."
        return replace(evidence, undecided_reason=reason)
    if evidence.verdict == "contradicted" and unseen.handicap is not None:
        return replace(evidence, verdict="undecided", undecided_reason=unseen.handicap)
    return evidence


def _with_verdicts(
    bound: BoundModel, result: OutputResult, found: dict[Claim, Evidence]
) -> OutputResult:
    column = bound.outputs[result.output]
    features = [replace(one, evidence=found.get((column, (one.name,)))) for one in result.features]
    pairs = [replace(pair, evidence=found.get((column, pair.names))) for pair in result.pairs]
    if bound.settings.rank_by == "gain":
        features.sort(key=_gain, reverse=True)
    return replace(result, features=tuple(features), pairs=tuple(pairs))


def _gain(feature: FeatureResult) -> float:
    """A feature with no gain comes last."""
    if feature.evidence is None or feature.evidence.gain is None:
        return -np.inf
    return feature.evidence.gain
