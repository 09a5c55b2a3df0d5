"""Runs the stages of an audit in order, and collects their results."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from icereport.curves.bound import BoundModel
from icereport.curves.features import Feature
from icereport.curves.progress import stage
from icereport.curves.reliability import reasons_to_distrust
from icereport.curves.swept import SweptCurves, sweep_features
from icereport.results.audit import Audit, OutputResult
from icereport.results.axis import Column
from icereport.results.titles import default_title
from icereport.results.titles import has_default_title as has_default_title
from icereport.stats.additive_scale import with_additive_scales
from icereport.stats.evidence import check_evidence_settings, with_evidence
from icereport.stats.extrapolation import Marks, extrapolation_marks
from icereport.stats.fit_quality import with_fit_quality
from icereport.stats.lineup import check_lineup_settings, make_lineups
from icereport.stats.notes import audit_notes
from icereport.stats.observed import with_observed
from icereport.stats.outcomes import measure_outcomes
from icereport.stats.outliers import find_wild_rows, without_weight
from icereport.stats.pairs import PairRequest, requested_pairs, unplotted_pair_notes, with_pairs
from icereport.stats.privacy import prepare_private_audit, without_row_values
from icereport.stats.profiles import RowsOfInterest, profiles, rows_of_interest
from icereport.stats.provenance import about
from icereport.stats.ranking import assess_outputs
from icereport.stats.segments import segment_columns, with_segments
from icereport.stats.size_limit import require_savable
from icereport.stats.targets import with_checked_target
from icereport.stats.workload import audit_progress


def run_audit(bound: BoundModel, also_rows: Sequence[int] = ()) -> Audit:
    """
    Sweep the features and compute every statistic. Settings are checked before the sweep.

    `also_rows` are positions in X that get a profile, after those that the settings ask for.
    """
    request = _checked_request(bound, also_rows)
    with audit_progress(request.bound):
        curves = _sweep(request)
        audit = _describe(request, curves)
        audit = _with_verdicts(audit, curves.swept)
        audit = _with_lineups(audit, request.bound)
    if not bound.settings.row_values:
        audit = without_row_values(audit, request.bound, curves.marks)
    return audit


@dataclass(frozen=True, eq=False)
class _Request:
    """What the settings ask for, once it is known that they can be met."""

    bound: BoundModel
    exact_features: dict[str, Feature]  # as they are swept; a private audit rounds their grids
    pairs: PairRequest
    profiled_rows: RowsOfInterest


@dataclass(frozen=True, eq=False)
class _Curves:
    """The swept curves, and how far they can be trusted."""

    swept: SweptCurves  # its wild rows have no weight
    unreliable: tuple[str, ...]  # reasons to distrust them all
    is_wild: np.ndarray  # (n) rows whose predictions are far from the rest
    marks: Marks  # extrapolation, for the sampled rows
    profile_marks: Marks  # and for the rows of interest


def _checked_request(bound: BoundModel, also_rows: Sequence[int]) -> _Request:
    bound = with_checked_target(bound)
    require_savable(bound)
    check_lineup_settings(bound)
    check_evidence_settings(bound)
    pairs = requested_pairs(bound)
    bound = replace(bound, settings=replace(bound.settings, colour_by=_colour_name(bound)))
    exact_features = bound.catalogue.features
    if not bound.settings.row_values:
        bound, exact_features = prepare_private_audit(bound)
        also_rows = ()
    return _Request(bound, exact_features, pairs, rows_of_interest(bound, also_rows))


def _sweep(request: _Request) -> _Curves:
    bound = request.bound
    unreliable = reasons_to_distrust(bound)
    with stage("Curves"):
        swept = sweep_features(bound)
    is_wild = find_wild_rows(bound, swept.scale, swept.raw.values())
    swept = replace(swept, bound=without_weight(bound, is_wild))
    with stage("Extrapolation"):
        marks, profile_marks = extrapolation_marks(
            bound, request.exact_features, swept.names, request.profiled_rows.positions
        )
    return _Curves(swept, unreliable, is_wild, marks, profile_marks)


def _describe(request: _Request, curves: _Curves) -> Audit:
    """All that an audit holds but its tests."""
    bound = request.bound
    swept = curves.swept
    features = bound.catalogue.features
    columns = {name: feature.column(bound.sample) for name, feature in features.items()}
    with stage("Scores"):
        results = assess_outputs(swept, columns, curves.marks, curves.is_wild)
        results = with_additive_scales(swept, results)
    with stage("Pairs"):
        results = with_pairs(swept, results, request.pairs)
    with stage("Fit"):
        results, fit_basis = with_fit_quality(bound, results)
        results = with_observed(bound, results)
        results, segments = with_segments(bound, columns, results)
        outcomes = measure_outcomes(bound, swept.scale)
        row_profiles = profiles(swept, request.profiled_rows, curves.profile_marks)

    other_notes = [*request.profiled_rows.notes, *unplotted_pair_notes(results[0], request.pairs)]
    kept_columns = _columns_to_keep(columns, results, bound.settings.colour_by)
    return Audit(
        title=bound.settings.title or default_title(bound.model.name, bound.table.target_names),
        description=bound.settings.description,
        about=about(bound, swept.scale),
        outputs=tuple(replace(one, profiles=row_profiles[one.output]) for one in results),
        columns=(*kept_columns, *segment_columns(segments, columns)),
        skipped=swept.skipped,
        gaps=swept.gaps,
        notes=audit_notes(bound, swept, curves.is_wild, other_notes),
        remarks=tuple(bound.catalogue.notes),
        unreliable=curves.unreliable,
        wild_rows=tuple(np.flatnonzero(curves.is_wild).tolist()),
        row_ids=_row_ids(bound),
        segments=segments,
        outcomes=outcomes,
        fit_basis=fit_basis,
    )


def _with_verdicts(audit: Audit, swept: SweptCurves) -> Audit:
    results, testing = with_evidence(swept, list(audit.outputs), audit.unreliable)
    return replace(audit, outputs=tuple(results), testing=testing)


def _with_lineups(audit: Audit, bound: BoundModel) -> Audit:
    not_judged = {**audit.skipped, **audit.gaps}
    with stage("Lineups"):
        lineups, failures = make_lineups(bound, _best_first(audit.outputs), not_judged)
    results = [replace(one, lineups=lineups.get(one.output, {})) for one in audit.outputs]
    return replace(audit, outputs=tuple(results), lineup_failures=failures)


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


def _best_first(results: Sequence[OutputResult]) -> list[str]:
    """The features, ordered by the best rank that any output gives them."""
    names: list[str] = []
    for same_rank in zip(*(result.features for result in results), strict=True):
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
