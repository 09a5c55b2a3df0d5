"""Runs the stages of an audit in order, and collects their results."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from icereport.analysis.additive_scale import with_additive_scales
from icereport.analysis.evidence import check_evidence_settings, with_evidence
from icereport.analysis.extrapolation import extrapolation_marks
from icereport.analysis.fit_quality import with_fit_quality
from icereport.analysis.lineup import check_lineup_settings, make_lineups
from icereport.analysis.observed import with_observed
from icereport.analysis.outcomes import measure_outcomes
from icereport.analysis.outputs import assess_outputs
from icereport.analysis.pairs import requested_pairs, unplotted_pair_notes, with_pairs
from icereport.analysis.privacy import prepare_private_audit, without_row_values
from icereport.analysis.profiles import profiles, rows_of_interest
from icereport.analysis.provenance import about
from icereport.analysis.segments import segment_columns, with_segments
from icereport.analysis.targets import with_checked_target
from icereport.engine.bound import BoundModel
from icereport.engine.reliability import reasons_to_distrust
from icereport.engine.swept import sweep_features
from icereport.engine.wild_rows import find_wild_rows, without_weight
from icereport.results.audit import Audit, OutputResult
from icereport.results.axis import Column


def run_audit(bound: BoundModel, also_rows: Sequence[int] = ()) -> Audit:
    """
    Sweep the features and compute every statistic. Settings are checked before the sweep.

    `also_rows` are positions in X that get a profile, after those that the settings ask for.
    """
    bound = with_checked_target(bound)
    check_lineup_settings(bound)
    check_evidence_settings(bound)
    pair_request = requested_pairs(bound)
    colour_by = _colour_name(bound)
    bound = replace(bound, settings=replace(bound.settings, colour_by=colour_by))
    settings = bound.settings

    exact_features = bound.catalogue.features  # a private audit rounds their grids
    if not settings.row_values:
        bound, exact_features = prepare_private_audit(bound)
        also_rows = ()
    profiled_rows = rows_of_interest(bound, also_rows)

    unreliable = reasons_to_distrust(bound)
    swept = sweep_features(bound)
    is_wild = find_wild_rows(bound, swept.scale, swept.raw.values())
    swept = replace(swept, bound=without_weight(bound, is_wild))
    marks, profile_marks = extrapolation_marks(
        bound, exact_features, swept.names, profiled_rows.positions
    )
    columns = {
        name: feature.column(bound.sample) for name, feature in bound.catalogue.features.items()
    }
    results = assess_outputs(swept, columns, marks, is_wild)
    results = with_additive_scales(swept, results)
    results = with_pairs(swept, results, pair_request)
    results, fit_basis = with_fit_quality(bound, results)
    results = with_observed(bound, results)
    results, segments = with_segments(bound, columns, results)
    results, testing = with_evidence(swept, results, unreliable)
    row_profiles = profiles(swept, profiled_rows, profile_marks)
    not_judged = {**swept.skipped, **swept.gaps}
    lineups, lineup_failures = make_lineups(bound, _best_first(results), not_judged)
    results = [
        replace(
            result,
            profiles=row_profiles[result.output],
            lineups=lineups.get(result.output, {}),
        )
        for result in results
    ]

    notes = [
        *bound.model.notes,
        *bound.table.notes,
        *_gap_notes(swept.gaps),
        *_wild_row_notes(bound, is_wild),
        *profiled_rows.notes,
        *unplotted_pair_notes(results[0], pair_request),
    ]
    audit = Audit(
        title=settings.title or _default_title(bound.model.name, bound.table.target_names),
        about=about(bound, swept.scale),
        outputs=tuple(results),
        columns=(
            *_columns_to_keep(columns, results, colour_by),
            *segment_columns(segments, columns),
        ),
        description=settings.description,
        skipped=swept.skipped,
        lineup_failures=lineup_failures,
        notes=tuple(dict.fromkeys(notes)),
        remarks=tuple(bound.catalogue.notes),
        gaps=swept.gaps,
        wild_rows=tuple(np.flatnonzero(is_wild).tolist()),
        row_ids=_row_ids(bound),
        segments=segments,
        unreliable=unreliable,
        outcomes=measure_outcomes(bound, swept.scale),
        testing=testing,
        fit_basis=fit_basis,
    )
    if not settings.row_values:
        audit = without_row_values(audit, bound, marks)
    return audit


def has_default_title(audit: Audit) -> bool:
    """Whether the title was made from the model's name, with or without a target's."""
    model = audit.about.model
    if audit.title == _default_title(model, []):
        return True
    return audit.title.startswith(_default_title(model, [""]))


def _default_title(model: str, targets: Sequence[str]) -> str:
    if len(targets) == 1:
        return f"{model} for {targets[0]}"
    if model == "lambda":
        return "Audit of a function"
    return f"Audit of {model}"


def _row_ids(bound: BoundModel) -> tuple[str, ...]:
    if bound.table.ids is None:
        return ()
    return tuple(bound.row_names(bound.sample))


def _gap_notes(gaps: dict[str, str]) -> list[str]:
    return [
        f"Along {name}, {where}. Its curves have gaps there, so it is not judged."
        for name, where in gaps.items()
    ]


def _wild_row_notes(bound: BoundModel, is_wild: np.ndarray) -> list[str]:
    rows = bound.row_names(bound.sample[is_wild])
    if not rows:
        return []
    which = ""
    if bound.settings.row_values:
        which = f" ({', '.join(rows[:5])}{'…' if rows[5:] else ''})"
    return [
        f"Predictions are extremely far from the rest for {len(rows):,} of {len(is_wild):,} "
        f"rows{which}. Look there for a code such as 999999. "
        "Average curves, scores and tolerances leave such rows out."
    ]


def _colour_name(bound: BoundModel) -> str | None:
    """What `colour_by` names: a feature, or else a segment, the target or "prediction"."""
    wanted = bound.settings.colour_by
    if wanted is None:
        return None
    others = ("prediction", *bound.table.target_names, *bound.table.segments)
    if wanted in others and wanted not in bound.catalogue.names:
        return str(wanted)
    return bound.varying_feature(wanted).name


def _best_first(results: list[OutputResult]) -> list[str]:
    """The features, ordered by the best rank that any output gives them."""
    names: list[str] = []
    for same_rank in zip(*(result.features for result in results), strict=True):
        names.extend(feature.name for feature in same_rank)
    return list(dict.fromkeys(names))


def _columns_to_keep(
    columns: dict[str, Column], results: list[OutputResult], colour_by: str | None
) -> tuple[Column, ...]:
    """The report stores the rows' values only for features that it draws or colours by."""
    shown = {colour_by}
    for result in results:
        for feature in result.with_curves.values():
            shown.add(feature.name)
            shown.update(partner.name for partner in feature.partners)
    return tuple(column for name, column in columns.items() if name in shown)
