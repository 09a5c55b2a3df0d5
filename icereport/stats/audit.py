"""Runs an audit: asks each statistic for its result in turn, and puts the results together."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from icereport.curves.bound import BoundModel
from icereport.curves.features import Feature, left_out_levels
from icereport.curves.progress import stage, tracking
from icereport.curves.reliability import reasons_to_distrust
from icereport.curves.swept import SweptCurves, sweep_features
from icereport.data.derived.suggesting import derived_notes
from icereport.results.alarms import Alarm
from icereport.results.audit import Audit, OutputResult
from icereport.results.axis import Column
from icereport.results.evidence import FitBasis
from icereport.results.feature import FeatureResult
from icereport.results.output import Output
from icereport.results.pairs import Pair
from icereport.results.titles import default_title
from icereport.stats.additivity import additive_scale
from icereport.stats.alarms import find_alarms
from icereport.stats.dependence import with_found_groups
from icereport.stats.evidence.held_out import held_out_alarm
from icereport.stats.evidence.testing import check_evidence_settings, find_verdicts
from icereport.stats.extrapolation import Marks, extrapolation_marks
from icereport.stats.fit_quality import fit_quality
from icereport.stats.learner import describe_learner
from icereport.stats.lineup.making import check_lineup_settings, make_lineups
from icereport.stats.missed.measuring import find_missed
from icereport.stats.observed import Totals, observed_along
from icereport.stats.outcomes import measure_outcomes, predicted_rows
from icereport.stats.outliers import find_outliers
from icereport.stats.pairs import (
    Names,
    PairRequest,
    find_pairs,
    requested_pairs,
    unplotted_pair_notes,
)
from icereport.stats.privacy import private_audit
from icereport.stats.profiles import (
    RowsOfInterest,
    extreme_rows,
    profiles,
    rows_of_interest,
    sample_crossings,
)
from icereport.stats.provenance import about, common_points, rare_levels
from icereport.stats.ranking import Ranking, rank_features
from icereport.stats.segments import (
    sampled_segments,
    segment_columns,
    segment_levels,
    segment_result,
)
from icereport.stats.size_limit import require_savable
from icereport.stats.target import (
    Predictions,
    target_column,
    target_of,
    target_range,
    with_checked_target,
)

_MOST_NAMED_ROWS = 5

# Adds what a higher layer measures, while the audit still has its rows.
Completion = Callable[[Audit], Audit]


@dataclass(frozen=True, eq=False)
class _Request:
    """What the settings ask for, once it is known that they can be met."""

    bound: BoundModel
    pairs: PairRequest
    profiled_rows: RowsOfInterest
    alarms: tuple[Alarm, ...]  # on settings that were found to be false, and were set aside


@dataclass(frozen=True, eq=False)
class _Scored:
    """The swept curves, how far they can be trusted, and what they show of each output."""

    swept: SweptCurves  # its outliers have no weight
    unreliable: tuple[str, ...]  # reasons to distrust them all
    is_outlier: np.ndarray  # (n) rows whose predictions are far from the rest
    marks: Marks  # extrapolation, for the sampled rows
    profile_marks: Marks  # for the rows of interest
    extremes: RowsOfInterest  # those with the highest and lowest predictions
    extreme_marks: Marks
    columns: dict[str, Column]  # the sampled rows' values
    rankings: dict[Output, Ranking]


@dataclass(frozen=True, eq=False)
class Draft:
    """An audit as far as its curves, scores and outcomes. A comparison looks at it half-way."""

    audit: Audit
    request: _Request
    scored: _Scored
    predictions: Predictions
    untested_reason: str | None = None  # why its interactions are not to be tested, as a sentence

    def as_baseline(self) -> "Draft":
        """For the model that is being replaced, whose pairs and verdicts no comparison shows."""
        if self.request.bound.settings.rank_by == "gain":
            return self
        request = replace(self.request, pairs=replace(self.request.pairs, strongest=0))
        reason = "A comparison tests only the new model; audit this one with `explain`."
        return replace(self, request=request, untested_reason=reason)


def run_audit(bound: BoundModel, completed: Completion | None = None) -> Audit:
    """Sweep the features and compute every statistic. Settings are checked before the sweep."""
    with tracking(bound.settings):
        audit = finish_audit(draft_audit(bound), completed=completed)
    return audit if bound.settings.row_values else private_audit(audit)


def draft_audit(
    bound: BoundModel, also_rows: Sequence[int] = (), like: Draft | None = None
) -> Draft:
    """
    Sweep and score the features, and predict every row.

    `also_rows` are positions in X that get a profile, after those that the settings ask for.
    What depends only on the table is taken from the draft `like`, if that has the same one.
    """
    if like is not None and not _have_one_table(bound, like.request.bound):
        like = None
    request = _checked_request(bound, also_rows, like)
    scored = _score_curves(request, like)
    bound = request.bound
    settings = bound.settings
    swept = scored.swept
    predictions = Predictions.of(bound)
    rows = predicted_rows(bound, swept.scale)
    alarms = find_alarms(swept, predictions)
    audit = Audit(
        title=settings.title or default_title(bound.model.name, bound.table.target_names),
        description=settings.description,
        about=about(bound, swept.scale),
        outputs=tuple(_ranked_result(scored, output) for output in bound.outputs),
        columns=tuple(scored.columns.values()),
        skipped=swept.skipped,
        gaps=swept.gaps,
        remarks=tuple(bound.catalogue.notes),
        unreliable=scored.unreliable,
        alarms=(*alarms, *request.alarms),
        dependence=tuple(grouping.found for grouping in bound.table.groupings),
        wild_rows=tuple(np.flatnonzero(scored.is_outlier).tolist()),
        row_ids=_row_ids(bound),
        outcomes=measure_outcomes(rows, predictions, bound.outputs, settings),
    )
    return Draft(audit, request, scored, predictions)


def _have_one_table(bound: BoundModel, other: BoundModel) -> bool:
    """Whether two models read the same columns of one X, on the same rows and grids."""
    features = bound.catalogue.features
    others = other.catalogue.features
    return (
        bound.table.frame.equals(other.table.frame)
        and np.array_equal(bound.sample, other.sample)
        and list(features) == list(others)
        and all(one.grid_values.equals(others[name].grid_values) for name, one in features.items())
    )


def _checked_request(bound: BoundModel, also_rows: Sequence[int], like: Draft | None) -> _Request:
    bound = with_checked_target(bound)
    require_savable(bound)
    check_lineup_settings(bound)
    check_evidence_settings(bound)
    pairs = requested_pairs(bound)
    bound = replace(bound, settings=replace(bound.settings, colour_by=_colour_name(bound)))
    profiled_rows = rows_of_interest(bound, also_rows)

    if like is None or like.request.bound.table.target is None:
        bound = with_found_groups(bound)
    else:
        found = like.request.bound.table
        table = replace(bound.table, groups=found.groups, groupings=found.groupings)
        bound = replace(bound, table=table)
    alarm = held_out_alarm(bound)
    if alarm is None:
        return _Request(bound, pairs, profiled_rows, alarms=())
    bound = replace(bound, settings=replace(bound.settings, held_out=False))
    return _Request(bound, pairs, profiled_rows, alarms=(alarm,))


def _score_curves(request: _Request, like: Draft | None) -> _Scored:
    bound = request.bound
    unreliable = reasons_to_distrust(bound)
    with stage("Curves"):
        swept = sweep_features(bound)
    is_outlier = _outliers(swept)
    if is_outlier.any():
        swept = replace(swept, bound=_without_weight(bound, bound.sample[is_outlier]))
    extremes = extreme_rows(bound, predicted_rows(bound, swept.scale))
    with stage("Extrapolation"):
        marks, profile_marks, extreme_marks = _marks(request, extremes, swept.names, like)
    features = bound.catalogue.features
    columns = {name: _sampled_column(bound, feature) for name, feature in features.items()}
    with stage("Scores"):
        rankings = rank_features(swept, columns, marks, is_outlier)
    return _Scored(
        swept,
        unreliable,
        is_outlier,
        marks,
        profile_marks,
        extremes,
        extreme_marks,
        columns,
        rankings,
    )


def _sampled_column(bound: BoundModel, feature: Feature) -> Column:
    column = feature.column(bound.sample)
    return replace(column, left_out=left_out_levels(bound.table, bound.rows, column))


def _marks(
    request: _Request, extremes: RowsOfInterest, names: list[str], like: Draft | None
) -> list[Marks]:
    """The extrapolation marks of the sampled rows, of the rows of interest and of the extremes."""
    bound = request.bound
    profiled = request.profiled_rows

    def marked(sample: np.ndarray, *extra: RowsOfInterest) -> list[Marks]:
        features, positions = bound.catalogue.features, [rows.positions for rows in extra]
        return extrapolation_marks(bound.table, features, names, sample, positions, bound.settings)

    is_marked = like is not None and like.scored.swept.names == names
    if like is not None and is_marked and profiled.names in ([], like.request.profiled_rows.names):
        of_extremes = marked(bound.sample[:0], extremes)[1] if extremes.names else {}
        return [like.scored.marks, like.scored.profile_marks, of_extremes]
    return marked(bound.sample, profiled, extremes)


def _ranked_result(scored: _Scored, output: Output) -> OutputResult:
    ranking = scored.rankings[output]
    of_target = target_range(scored.swept.bound, output) if output.scale == "response" else 0.0
    return OutputResult(
        output=output,
        features=ranking.features,
        with_gaps=ranking.with_gaps,
        unswept=len(scored.columns) - len(ranking.features),
        predictions=ranking.predictions,
        other_predictions=ranking.other_predictions,
        prediction_mean=ranking.prediction_mean,
        prediction_sd=ranking.prediction_sd,
        response_range=of_target or ranking.prediction_range,
        range_is_of_target=of_target > 0,
        additive_share=ranking.additive_share,
    )


def finish_audit(
    draft: Draft, also_pairs: Sequence[Names] = (), completed: Completion | None = None
) -> Audit:
    """Compute the other statistics. `also_pairs` are measured too, where the model has both."""
    request = draft.request
    scored = draft.scored
    predictions = draft.predictions
    bound = request.bound
    settings = bound.settings
    swept = scored.swept
    ranked = {output: ranking.features for output, ranking in scored.rankings.items()}
    is_wrong_target = any(alarm.kind == "target" for alarm in draft.audit.alarms)
    objection = draft.untested_reason
    if scored.unreliable:
        objection = "The model's curves cannot be trusted, so there is nothing firm to test."
    elif is_wrong_target:
        objection = "The model does not fit this target, so a test against it would mislead."

    with stage("Pairs"):
        also = [names for names in also_pairs if set(names) <= scored.columns.keys()]
        pairs = find_pairs(swept, ranked, replace(request.pairs, also=request.pairs.also + also))

    with stage("Fit"):
        fits, fit_basis = _fit(bound, predictions)
        levels = segment_levels(bound.table.segments, settings)
        weights = bound.shares_of(bound.sample)
        segments = sampled_segments(levels, bound.sample, weights, scored.columns, settings.seed)
        missed = {} if is_wrong_target or scored.unreliable else find_missed(bound, predictions)
        row_profiles = profiles(swept, request.profiled_rows, scored.profile_marks)
        extremes = profiles(swept, scored.extremes, scored.extreme_marks)

    plotted = {output: found.plotted for output, found in pairs.items()}
    extra = {output: _extra_pairs(found, request.pairs) for output, found in plotted.items()}
    verdicts = find_verdicts(bound, ranked, plotted, extra, objection)
    judged = {
        output: verdicts.on_features(ranked[output], column, by_gain=settings.rank_by == "gain")
        for output, column in bound.outputs.items()
    }

    with stage("Lineups"):
        not_judged = {**swept.skipped, **swept.gaps}
        best_first = _best_first(judged.values())
        refusal = objection if is_wrong_target else None
        lineups, lineup_failures = make_lineups(bound, best_first, not_judged, refusal)

    def result_of(output: Output, column: int) -> OutputResult:
        ranking = scored.rankings[output]
        drawn = [bound.catalogue.features[feature.name] for feature in ranking.with_curves]
        totals = Totals.of(predictions, output, column)
        return replace(
            _ranked_result(scored, output),
            features=judged[output],
            additive_scale=additive_scale(swept, ranking.features, column),
            pairs=verdicts.on_pairs(plotted[output], column),
            pair_estimates=pairs[output].estimates,
            target=target_column(bound, output),
            fit=fits.get(column, {}),
            observed=observed_along(drawn, totals),
            segments={
                name: segment_result(found, predictions, totals, column, settings.threshold)
                for name, found in levels.items()
            },
            profiles=row_profiles[output],
            extremes=extremes[output],
            crossings=sample_crossings(swept, ranking.features, column),
            lineups=lineups[output],
            missed=missed.get(output),
        )

    results = [result_of(output, column) for output, column in bound.outputs.items()]
    pair_notes = unplotted_pair_notes(pairs[results[0].output], request.pairs)
    kept_columns = _columns_to_keep(scored.columns, results, settings.colour_by)
    audit = replace(
        draft.audit,
        about=replace(draft.audit.about, path=bound.sweeper.path),  # a pair may have changed it
        outputs=tuple(results),
        columns=(*kept_columns, *segment_columns(segments, scored.columns)),
        notes=_notes(bound, swept, scored.is_outlier, [*request.profiled_rows.notes, *pair_notes]),
        segments=segments,
        fit_basis=fit_basis,
        testing=verdicts.testing,
        lineup_failures=lineup_failures,
        learner=describe_learner(bound, results),
    )
    audit = replace(
        audit, common_points=common_points(bound), rare_levels=rare_levels(bound, audit)
    )
    return audit if completed is None else completed(audit)


def _extra_pairs(plotted: Sequence[Pair], request: PairRequest) -> list[Names]:
    """The pairs that are there only for a comparison. `plotted` has the strongest first."""
    named = [set(names) for names in request.named]
    return [pair.names for pair in plotted[request.strongest :] if set(pair.names) not in named]


def _outliers(swept: SweptCurves) -> np.ndarray:
    """(n) booleans: the sampled rows with weight whose predictions are far from the rest."""
    bound = swept.bound
    scale = swept.scale
    is_outlier = np.zeros(len(bound.sample), dtype=bool)
    if scale.name == "response" and scale.kind.is_class:
        return is_outlier  # a probability is bounded, and a rare high one is the model's purpose
    counted = bound.shares_of(bound.sample) > 0
    columns = list(bound.outputs.values())
    numeric = [one for one in bound.catalogue.features.values() if not one.axis.nominal]
    is_outlier[counted] = find_outliers(
        predictions=scale.apply(bound.raw_predictions)[counted][:, columns],
        curves=(scale.apply(raw)[counted][..., columns] for raw in swept.raw.values()),
        numbers=(feature.positions[bound.sample[counted]] for feature in numeric),
    )
    return is_outlier


def _without_weight(bound: BoundModel, rows: np.ndarray) -> BoundModel:
    """The bound model, with zero weight on these rows of its table."""
    weights = np.ones(bound.table.frame.height)
    if bound.table.weights is not None:
        weights = bound.table.weights.copy()
    weights[rows] = 0
    return replace(bound, table=replace(bound.table, weights=weights))


def _fit(
    bound: BoundModel, predictions: Predictions
) -> tuple[dict[int, dict[str, float]], FitBasis | None]:
    if bound.table.target is None:
        return {}, None
    targets = {column: target_of(bound, output) for output, column in bound.outputs.items()}
    return fit_quality(predictions, targets, bound.model, bound.scale.kind, bound.settings.held_out)


def _row_ids(bound: BoundModel) -> tuple[str, ...]:
    if bound.table.ids is None:
        return ()
    return tuple(bound.row_names(bound.sample))


def _colour_name(bound: BoundModel) -> str | None:
    """What `colour_by` names: a feature, or else a segment, the target or "prediction"."""
    wanted = bound.settings.colour_by
    if wanted is None:
        return None
    others = ("prediction", *bound.table.target_names, *bound.table.segments)
    if wanted in others and wanted not in bound.catalogue.names:
        return str(wanted)
    return bound.varying_feature(wanted).name


def _best_first(rankings: Iterable[Sequence[FeatureResult]]) -> list[str]:
    """The features, ordered by the best rank that any output gives them."""
    names: list[str] = []
    for same_rank in zip(*rankings, strict=True):
        names.extend(feature.name for feature in same_rank)
    return list(dict.fromkeys(names))


def _columns_to_keep(
    columns: dict[str, Column], results: list[OutputResult], colour_by: object
) -> tuple[Column, ...]:
    """The report stores the rows' values only for features that it draws or colours by."""
    shown = {colour_by}
    for result in results:
        for feature in result.with_curves.values():
            shown.add(feature.name)
            shown.update(partner.name for partner in feature.partners)
    return tuple(column for name, column in columns.items() if name in shown)


def _notes(
    bound: BoundModel, swept: SweptCurves, is_outlier: np.ndarray, others: Sequence[str]
) -> tuple[str, ...]:
    """Each note once. `is_outlier` has a value for each sampled row."""
    notes = [*bound.model.notes, *bound.table.notes, *derived_notes(bound.table)]
    for name, where in swept.gaps.items():
        notes.append(f"Along {name}, {where}. Its curves have gaps there, so it is not judged.")
    if is_outlier.any():
        notes.append(_outlier_note(bound, is_outlier))
    return tuple(dict.fromkeys([*notes, *others]))


def _outlier_note(bound: BoundModel, is_outlier: np.ndarray) -> str:
    rows = bound.row_names(bound.sample[is_outlier])
    names = ", ".join(rows[:_MOST_NAMED_ROWS])
    if len(rows) > _MOST_NAMED_ROWS:
        names += "…"
    return (
        f"Predictions are extremely far from the rest for {len(rows):,} of {len(is_outlier):,} "
        f"rows ({names}). Look there for a code such as 999999. "
        "Average curves, scores and tolerances leave such rows out."
    )
