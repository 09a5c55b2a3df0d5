"""Tests whether the data bears out each interaction that the model draws. See docs/evidence.md."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from icereport.curves.bound import BoundModel
from icereport.curves.features import Feature
from icereport.curves.progress import stage, stage_part
from icereport.curves.swept import SweptCurves
from icereport.errors import SettingsError
from icereport.models.response_types.target import Target
from icereport.process import one_blas_thread
from icereport.results.evidence import Evidence, Testing
from icereport.results.feature import FeatureResult
from icereport.results.output import Output
from icereport.results.pairs import Pair
from icereport.stats.bins import cell_of_rows, thinned_feature
from icereport.stats.evidence.contrasts import Contrast, class_contrasts, number_contrasts
from icereport.stats.evidence.cross_fitting import from_refits
from icereport.stats.evidence.drawing import (
    Grids,
    Names,
    Unseen,
    UsableRows,
    from_held_out_rows,
    most_tested_rows,
)
from icereport.stats.evidence.score_test import LEAST_ROWS, Claim, TestedRows, judge
from icereport.stats.evidence.terms import FeatureCurves
from icereport.stats.outliers import beyond_gap, distances
from icereport.stats.refitting import CannotRefit
from icereport.stats.splines import Covariate, Covariates
from icereport.stats.target import CannotScore, regression_target

_RANDOM_STREAM = 11
_HELD_OUT_ADVICE = "rows that the model was not fitted on, with `held_out=True` (--held-out)"


@dataclass(frozen=True, eq=False)
class Verdicts:
    """The evidence on each claim. If no test was possible there is none, and `testing` says why."""

    evidence: dict[Claim, Evidence]
    testing: Testing

    def on_features(
        self, features: Sequence[FeatureResult], column: int, by_gain: bool
    ) -> tuple[FeatureResult, ...]:
        """One output's features with their evidence, in the same order unless `by_gain`."""
        found = [
            replace(one, evidence=self.evidence.get((column, (one.name,)))) for one in features
        ]
        if by_gain:
            found.sort(key=_gain, reverse=True)
        return tuple(found)

    def on_pairs(self, pairs: Sequence[Pair], column: int) -> tuple[Pair, ...]:
        """One output's pairs with their evidence."""
        return tuple(replace(one, evidence=self.evidence.get((column, one.names))) for one in pairs)


def check_evidence_settings(bound: BoundModel) -> None:
    """Raise for a ranking by gain that no amount of work could give."""
    if bound.settings.rank_by != "gain":
        return
    reason = _why_not_testable(bound)
    if reason is not None:
        raise SettingsError(f"`rank_by='gain'` needs the interactions to be tested. {reason}")


def find_verdicts(
    swept: SweptCurves,
    features: Mapping[Output, Sequence[FeatureResult]],
    pairs: Mapping[Output, Sequence[Pair]],
    unreliable: Sequence[str] = (),
) -> Verdicts:
    """
    Test each output's features and pairs that interact.

    `unreliable` holds any reasons why the model's curves cannot be trusted.
    """
    # Parallel curves, and a pair of no strength, claim nothing.
    claims: list[Claim] = []
    for output, column in swept.bound.outputs.items():
        claims += [(column, (one.name,)) for one in features[output] if one.scores.interacts]
        claims += [(column, pair.names) for pair in pairs[output] if pair.strength]
    reason = _why_not_testable(swept.bound)
    if unreliable:
        reason = "The model's curves cannot be trusted, so there is nothing firm to test."
    elif not claims:
        reason = "The curves show no interaction to test."
    if reason is None:
        try:
            return judge_claims(swept, claims)
        except CannotScore as error:
            reason = str(error)
        except CannotRefit as error:
            reason = f"{error} For a test without refits, pass {_HELD_OUT_ADVICE}."
    return Verdicts({}, Testing(None, untested_reason=reason))


def _why_not_testable(bound: BoundModel) -> str | None:
    """A reason that is known before any work is done, as a sentence with what to pass."""
    if bound.scale.kind.no_test_reason is not None:
        return bound.scale.kind.no_test_reason
    if bound.table.target is None:
        return "There is no target to test against; pass `y` (--target)."
    if not bound.settings.held_out and not bound.settings.refits:
        return f"Refits are turned off; set `refits`, or pass {_HELD_OUT_ADVICE}."
    return None


def judge_claims(swept: SweptCurves, claims: list[Claim]) -> Verdicts:
    """The evidence on each claim, and how it was found. Raises `CannotScore` or `CannotRefit`."""
    bound = swept.bound
    rng = np.random.default_rng([bound.settings.seed, _RANDOM_STREAM])
    target = regression_target(bound)
    positions = [feature.positions for feature in bound.catalogue.features.values()]
    usable = UsableRows.of(target, bound.table.groups, positions, rng)
    _require_something_to_learn(target.values[usable.rows])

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
    most_rows = most_tested_rows(len(bound.sample), len(features))
    if bound.settings.held_out:
        with stage("Verdicts"), stage_part(0, 0.5):
            unseen = from_held_out_rows(swept, usable, grids, most_rows, rng)
    else:
        with stage("Refits"):
            unseen = from_refits(swept, target, usable, grids, most_rows, rng)

    # One thread is quicker on matrices this small, and gives the same sums on every machine.
    with one_blas_thread, stage("Verdicts"), stage_part(0.5, 1):
        tested = _joined_folds(bound, target, usable, features, unseen)
        found = judge(tested, claims, bound.settings)
    evidence = {claim: _qualified(found[claim], claim[1], tested, unseen) for claim in claims}
    return Verdicts(evidence, unseen.testing)


def _require_something_to_learn(observed: np.ndarray) -> None:
    if len(observed) < LEAST_ROWS:
        raise CannotScore(
            f"A test needs {LEAST_ROWS} rows with a target, and there are {len(observed)}; "
            "pass more rows."
        )
    if not np.ptp(observed, axis=0).any():
        raise CannotScore("The target is the same in every row; pass rows in which it varies.")


def _joined_folds(
    bound: BoundModel,
    target: Target,
    usable: UsableRows,
    features: dict[str, Feature],
    unseen: Unseen,
) -> TestedRows:
    """Join the folds' drawings. A feature or pair that any fold lacks is left out."""
    rows = usable.rows[unseen.chosen]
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
    return TestedRows(
        covariates=Covariates(covariates),
        groups=usable.groups[unseen.chosen],
        folds=unseen.folds,
        contrasts=_contrasts(bound, _sample_of(target, rows, unseen.sampling_weights), predicted),
        features=curves,
        surfaces=surfaces,
        noise=max(drawing.noise for drawing in drawings),
        variance_factor=unseen.variance_factor,
        seed=bound.settings.seed,
    )


def _sample_of(target: Target, rows: np.ndarray, sampling_weights: np.ndarray) -> Target:
    """The target in some of its rows, with weights that have a mean of 1."""
    sample = target.take(rows)
    weights = sample.weights / sample.weights.max() * sampling_weights
    return replace(sample, weights=weights / weights.mean())


def _contrasts(
    bound: BoundModel, target: Target, predicted: np.ndarray
) -> dict[int, list[Contrast]]:
    """What to test each output against, by its column."""
    scale = bound.scale
    model = bound.model
    found = {}
    for column in bound.outputs.values():
        if scale.kind.is_class:
            found[column] = class_contrasts(
                target, predicted, column, scale.name, model.output.multi_label
            )
        else:
            found[column] = number_contrasts(
                target, predicted, column, scale, scale.kind.loss(model)
            )
    return found


def _feature_curves(curves: np.ndarray, feature: Feature, rows: np.ndarray) -> FeatureCurves:
    """A row whose curve has a gap, or is an outlier that would swamp the rest, is not tested."""
    is_kept = np.isfinite(curves).all(axis=(1, 2))
    if is_kept.sum() >= LEAST_ROWS:
        is_kept[is_kept] = ~beyond_gap(distances(curves[is_kept]).max(axis=(1, 2)))
    curves[~is_kept] = 0
    cells = np.where(is_kept, cell_of_rows(feature)[rows], -1)
    cells[cells >= curves.shape[1]] = -1
    ordered_cells = 0 if feature.axis.nominal else len(feature.axis.grid)
    return FeatureCurves(curves, cells, ordered_cells)


def _qualified(evidence: Evidence, names: Names, tested: TestedRows, unseen: Unseen) -> Evidence:
    """Leave a test undecided, with the reason, if its drawings were missing or handicapped."""
    is_drawn = all(name in tested.features for name in names)
    if not is_drawn or (len(names) == 2 and names not in tested.surfaces):
        reason = "The curves to test it with could not be predicted."
        return replace(evidence, undecided_reason=reason)
    if evidence.verdict == "contradicted" and unseen.handicap is not None:
        return replace(evidence, verdict="undecided", undecided_reason=unseen.handicap)
    return evidence


def _gain(feature: FeatureResult) -> float:
    """A feature with no gain comes last."""
    if feature.evidence is None or feature.evidence.gain is None:
        return -np.inf
    return feature.evidence.gain
