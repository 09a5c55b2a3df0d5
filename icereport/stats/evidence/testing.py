"""Tests whether the data bears out each interaction that the model draws. See docs/evidence.md."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from icereport.curves.bound import BoundModel
from icereport.curves.progress import stage
from icereport.errors import SettingsError
from icereport.models.response_types.target import Target
from icereport.process import one_blas_thread
from icereport.results.evidence import Evidence, Testing
from icereport.results.feature import FeatureResult
from icereport.results.output import Output
from icereport.results.pairs import Pair
from icereport.stats.evidence.cells import Cells, TestedFeatures, tested_features
from icereport.stats.evidence.contrasts import Contrast, class_contrasts, number_contrasts
from icereport.stats.evidence.cross_fitting import CrossFit
from icereport.stats.evidence.drawing import Grids, HeldOut, Names, Unseen, UsableRows
from icereport.stats.evidence.held_out import has_seen_the_groups
from icereport.stats.evidence.score_test import (
    LEAST_ROWS,
    Claim,
    TestedRows,
    measure_claims,
    with_verdicts,
)
from icereport.stats.evidence.terms import FeatureCurves, determining_feature
from icereport.stats.outliers import beyond_gap, distances
from icereport.stats.refitting import CannotRefit
from icereport.stats.splines import Covariate, Covariates
from icereport.stats.target import CannotScore, regression_target

# Tests cost time in proportion to rows x features. So a long table is sampled first, and the rest
# of its rows are used for what the sample leaves in doubt.
_FIRST_VALUES = 100_000
_FEWEST_FIRST_ROWS = 2000
_MOST_FIRST_ROWS = 6000
_LEAST_SAVING = 1.5  # for which a sample is worth taking
_SECOND_VALUES = 1_000_000
# A sample confirms only at this level, so that looking twice hardly adds to the false verdicts.
_FIRST_LEVEL = 0.001

_RANDOM_STREAM = 11
_NOTHING_TO_TEST = "The curves show no interaction to test."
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
    bound: BoundModel,
    features: Mapping[Output, Sequence[FeatureResult]],
    pairs: Mapping[Output, Sequence[Pair]],
    extra_pairs: Mapping[Output, Collection[Names]],
    objection: str | None,
) -> Verdicts:
    """
    Test each output's features and pairs that interact, unless there is an `objection` to that.

    The `extra_pairs` among the pairs are those that only a comparison asked for.
    """
    # A pair of no strength claims nothing. Nor do parallel curves, unless the grid or the sample
    # has missed an interaction that the tests' own trial finds.
    claims: list[Claim] = []
    parallel: list[Claim] = []
    extra: list[Claim] = []
    for output, column in bound.outputs.items():
        claims += [(column, (one.name,)) for one in features[output]]
        parallel += [(column, (one.name,)) for one in features[output] if not one.scores.interacts]
        claims += [(column, pair.names) for pair in pairs[output] if pair.strength]
        extra += [(column, names) for names in extra_pairs[output]]
    reason = objection or _why_not_testable(bound)
    if reason is None:
        try:
            return judge_claims(bound, claims, extra, set(parallel))
        except CannotScore as error:
            reason = str(error)
        except CannotRefit as error:
            reason = f"{error} For a test without refits, pass {_HELD_OUT_ADVICE}."
    if objection is None and len(parallel) == len(claims):
        reason = _NOTHING_TO_TEST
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


def judge_claims(
    bound: BoundModel,
    claims: Sequence[Claim],
    extra: Collection[Claim] = (),
    parallel: Collection[Claim] = (),
) -> Verdicts:
    """
    The evidence on each claim, and how it was found. Raises `CannotScore` or `CannotRefit`.

    The `parallel` claims are tested only if a trial shows that the model does draw them.
    """
    target = regression_target(bound)
    usable = UsableRows.of(target, bound.table)
    _require_something_to_learn(target.values[usable.rows])
    features = tested_features(bound, _features_of(claims))
    claims = [
        (column, names)
        for column, names in claims
        if (column, names) not in parallel or (column, names[0]) in features.interacting
    ]
    if not claims:
        raise CannotScore(_NOTHING_TO_TEST)
    tester = _Tester(bound, target, usable, features, extra)

    if bound.settings.held_out:
        verdicts = tester.judge(claims, HeldOut(bound, features.scale, usable))
        confirms = any(one.verdict == "confirmed" for one in verdicts.evidence.values())
        if not confirms or not has_seen_the_groups(bound):
            return verdicts
    verdicts = tester.judge(claims, CrossFit(bound, target, usable, tester.rng(0)))
    testing = replace(verdicts.testing, groups_were_seen=bound.settings.held_out)
    return replace(verdicts, testing=testing)


@dataclass(frozen=True, eq=False)
class _Tester:
    """Tests claims on the usable rows of one table."""

    bound: BoundModel
    target: Target
    usable: UsableRows
    features: TestedFeatures
    extra: Collection[Claim]

    def rng(self, stream: int) -> np.random.Generator:
        """The random numbers of one step, which no other step disturbs."""
        return np.random.default_rng([self.bound.settings.seed, _RANDOM_STREAM, stream])

    def judge(self, claims: Sequence[Claim], source: HeldOut | CrossFit) -> Verdicts:
        """Test every claim on a sample of the rows, and those still in doubt on the rest too."""
        all_rows = len(self.usable.rows)
        affordable = _FIRST_VALUES // len(self.bound.catalogue.chosen)
        first_rows = int(np.clip(affordable, _FEWEST_FIRST_ROWS, _MOST_FIRST_ROWS))
        if all_rows <= _LEAST_SAVING * first_rows:
            first_rows = all_rows
        tests, unseen = self._measure(claims, source, first_rows)

        early = with_verdicts(tests, self.extra, _FIRST_LEVEL)
        in_doubt = [
            claim
            for claim, test in with_verdicts(tests, self.extra).items()
            if test.verdict != "contradicted"
            and early[claim].verdict != "confirmed"
            and not test.determined_by
        ]
        own_doubts = [claim for claim in in_doubt if claim not in self.extra]
        more_rows = min(all_rows, _SECOND_VALUES // max(len(_features_of(own_doubts)), 1))
        if in_doubt and more_rows > first_rows:
            wanted = set(in_doubt)
            if any(len(names) == 2 for _, names in in_doubt):
                # A pair must still add something to the pairs that are real.
                pairs = [claim for claim in claims if len(claim[1]) == 2]
                wanted.update(claim for claim in pairs if early[claim].verdict == "confirmed")
            again, unseen = self._measure(sorted(wanted, key=claims.index), source, more_rows)
            tests |= {claim: again[claim] for claim in in_doubt}

        judged = with_verdicts(tests, self.extra)
        evidence = {claim: self._explained(claim[1], judged[claim], unseen) for claim in claims}
        return Verdicts(evidence, replace(unseen.testing, usable_rows=all_rows))

    def _measure(
        self, claims: Sequence[Claim], source: HeldOut | CrossFit, most_rows: int
    ) -> tuple[dict[Claim, Evidence], Unseen]:
        claimed = _features_of(claims)
        # In the table's order, so that the way the features are ranked cannot change a result.
        cells = {name: one for name, one in self.features.cells.items() if name in claimed}
        pairs = [names for _, names in claims if len(names) == 2 and set(names) <= cells.keys()]
        grids = Grids({name: one.values for name, one in cells.items()}, list(dict.fromkeys(pairs)))
        unseen = source.draw(grids, most_rows, self.rng(1))

        # One thread is quicker on matrices this small, and gives the same sums on every machine.
        with one_blas_thread, stage("Verdicts"):
            tested = self._joined_folds(cells, unseen)
            tests = measure_claims(tested, claims, self.extra, self.bound.settings)
            determined_by = {
                name: determining_feature(name, curves, tested.covariates)
                for name, curves in tested.features.items()
            }
        for claim, test in tests.items():
            names = claim[1]
            is_drawn = names in tested.surfaces if len(names) == 2 else names[0] in tested.features
            if not is_drawn:
                reason = "The curves to test it with could not be predicted."
                test = replace(test, undecided_reason=reason)
            causes = [(name, determined_by.get(name)) for name in names]
            cause = next(((name, other) for name, other in causes if other is not None), ())
            tests[claim] = replace(test, rows=len(unseen.chosen), determined_by=cause)
        return tests, unseen

    def _explained(self, names: Names, test: Evidence, unseen: Unseen) -> Evidence:
        """The test, with the reason if more rows are not all that it would take to decide it."""
        if test.verdict == "confirmed":
            return test
        reason = test.undecided_reason
        if test.determined_by:
            name, other = test.determined_by
            reason = (
                f"In these rows {other} determines {name}, so the two cannot be told apart, "
                "however many rows there are."
            )
        elif unseen.testing.basis == "refits" and any(map(self._names_the_groups, names)):
            reason = (
                "Its levels are the rows' groups, and a refit knows nothing of a level that it "
                f"has not seen; pass {_HELD_OUT_ADVICE}."
            )
        elif test.verdict == "contradicted":
            reason = unseen.handicap
        elif reason is None and test.rows < len(self.usable.rows):
            reason = (
                f"It was tested on {test.rows:,} of the {len(self.usable.rows):,} rows; choose "
                "fewer `features` to have the rest used."
            )
        if reason is None:
            return test
        return replace(test, verdict="undecided", undecided_reason=reason)

    def _names_the_groups(self, name: str) -> bool:
        feature = self.features.covariates.get(name)
        found = [grouping.found.features for grouping in self.bound.table.groupings]
        return feature is not None and feature.nominal and (name,) in found

    def _joined_folds(self, cells: Mapping[str, Cells], unseen: Unseen) -> TestedRows:
        """Join the folds' drawings. A feature or pair that any fold lacks is left out."""
        rows = self.usable.rows[unseen.chosen]
        drawings = unseen.drawings
        curves = {}
        for name, its_cells in cells.items():
            if all(name in drawing.curves for drawing in drawings):
                joined = np.concatenate([drawing.curves.pop(name) for drawing in drawings])
                curves[name] = _feature_curves(joined, its_cells, rows)
        if not curves:
            raise CannotScore("The model could not predict the rows that were to test it.")
        surfaces = {}
        for names in drawings[0].surfaces:
            is_whole = all(names in drawing.surfaces for drawing in drawings)
            if is_whole and set(names) <= curves.keys():
                surfaces[names] = np.stack([drawing.surfaces[names] for drawing in drawings])

        covariates = {
            name: Covariate(one.values[rows], one.nominal)
            for name, one in self.features.covariates.items()
        }
        # A curve at the row's own cell is close to its prediction, and costs no further call.
        fullest = max(curves.values(), key=lambda feature: np.sum(feature.cells >= 0))
        predicted = fullest.curves[np.arange(len(rows)), fullest.cells]
        target = _sample_of(self.target, rows, unseen.sampling_weights)
        return TestedRows(
            covariates=Covariates(covariates),
            groups=self.usable.groups[unseen.chosen],
            folds=unseen.folds,
            contrasts=_contrasts(self.bound, target, predicted),
            features=curves,
            surfaces=surfaces,
            noise=max(drawing.noise for drawing in drawings),
            variance_factor=unseen.variance_factor,
            seed=self.bound.settings.seed,
        )


def _features_of(claims: Sequence[Claim]) -> set[str]:
    return {name for _, names in claims for name in names}


def _require_something_to_learn(observed: np.ndarray) -> None:
    if len(observed) < LEAST_ROWS:
        raise CannotScore(
            f"A test needs {LEAST_ROWS} rows with a target, and there are {len(observed)}; "
            "pass more rows."
        )
    if not np.ptp(observed, axis=0).any():
        raise CannotScore("The target is the same in every row; pass rows in which it varies.")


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


def _feature_curves(curves: np.ndarray, cells: Cells, rows: np.ndarray) -> FeatureCurves:
    """A row whose curve has a gap, or is an outlier that would swamp the rest, is not tested."""
    is_kept = np.isfinite(curves).all(axis=(1, 2))
    if is_kept.sum() >= LEAST_ROWS:
        is_kept[is_kept] = ~beyond_gap(distances(curves[is_kept]).max(axis=(1, 2)))
    curves[~is_kept] = 0
    return FeatureCurves(curves, np.where(is_kept, cells.of_rows[rows], -1), cells.ordered)


def _gain(feature: FeatureResult) -> float:
    """A feature with no gain comes last."""
    if feature.evidence is None or feature.evidence.gain is None:
        return -np.inf
    return feature.evidence.gain
