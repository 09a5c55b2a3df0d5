"""Finds what differs between audits of the same data, given oldest first, and what is notable."""

from collections.abc import Sequence
from dataclasses import replace
from typing import get_args

import numpy as np

from icereport.maths import moments
from icereport.results.audit import Audit, OutputResult
from icereport.results.comparison import (
    Changes,
    FeatureChange,
    OutcomeChange,
    OutputChanges,
    Overall,
)
from icereport.results.outcomes import OutcomeRows
from icereport.review.affected_rows import most_affected
from icereport.review.aligning import matched_outputs
from icereport.review.comparison_notes import comparison_notes
from icereport.review.coverage import unjudged_features
from icereport.review.feature_changes import added_and_dropped, feature_changes, with_effect_kind
from icereport.review.interaction_changes import interaction_changes, moved_pairs
from icereport.review.moves import Aligned, moves_between
from icereport.review.outcomes import outcome_changes, shared_rows
from icereport.review.yardstick import limits_for


def changes_between(names: Sequence[str], audits: Sequence[Audit]) -> Changes:
    """Compare the audits of two or more named models. The most changed output comes first."""
    outputs = output_changes(audits)
    for rival in audits[1:-1]:
        against_first = output_changes([audits[0], rival])
        differing = {output.results[0] for output in against_first if output.notable}
        outputs = [
            replace(output, rival_differs=output.rival_differs or output.results[0] in differing)
            for output in outputs
        ]
    outputs.sort(key=lambda one: (not one.notable, one.unchanged, -(one.prediction_change or 0)))
    unshared = _unshared_outputs(audits)
    notes = comparison_notes(names, audits, outputs[0], unshared)
    return Changes(tuple(names), tuple(audits), tuple(outputs), unshared, notes)


def output_changes(audits: Sequence[Audit]) -> list[OutputChanges]:
    """The changes in each output that all the audits have."""
    matched = matched_outputs(audits)
    rows = shared_rows(audits, matched)
    outcomes = outcome_changes(audits, matched)
    changes = []
    for column, results in enumerate(matched):
        own_rows = None
        if rows is not None:
            own_rows = [model.of_outputs([column]) for model in rows]
        changes.append(_one_output(audits, results, outcomes[column], own_rows))
    return changes


def _one_output(
    audits: Sequence[Audit],
    results: tuple[OutputResult, ...],
    outcomes: OutcomeChange | None,
    rows: list[OutcomeRows] | None,
) -> OutputChanges:
    unit = max(result.prediction_sd for result in results) or 1.0
    # Differences up to this size are only the models' rounding.
    noise = 4 * max((one.noise for result in results for one in result.features), default=0.0)
    ends = (results[0], results[-1])
    features = feature_changes(results, unit, noise)
    moves = moves_between(audits[-1], ends, _in_both_ends(features), outcomes, unit)
    limits = limits_for(moves, audits[0], ends, outcomes, unit)

    for place, change in enumerate(features):
        if moves.effects.get(change.name, 0) > limits.effects.get(change.name, 0):
            features[place] = with_effect_kind(change)
    overall = [name for name in get_args(Overall) if getattr(moves, name) > limits.overall[name]]
    added, dropped = added_and_dropped(audits, results)
    shift = ends[1].prediction_mean - ends[0].prediction_mean
    return OutputChanges(
        results=results,
        features=tuple(features),
        interactions=interaction_changes(*ends, moves, limits, unit),
        added=added,
        dropped=dropped,
        rows=most_affected(audits, results, rows, features, noise),
        level_shift=shift if abs(shift) > noise else 0.0,
        prediction_change=_prediction_change(rows, unit, noise),
        moves=moves,
        moved_pairs=tuple((one.feature, one.partner) for one in moved_pairs(moves, limits)),
        yardstick=limits.yardstick,
        outcomes=outcomes,
        overall=tuple(overall),
        gaps_opened=_gaps_only_in(audits[-1], ends[0]),
        gaps_closed=_gaps_only_in(audits[0], ends[1]),
        unjudged=_unjudged(audits, results, features),
        unreliable=any(audit.unreliable for audit in audits),
        unpredicted=max(audit.outcomes.unpredicted if audit.outcomes else 0 for audit in audits),
    )


def _in_both_ends(features: Sequence[FeatureChange]) -> list[Aligned]:
    """The curves of each feature that the first model and the last both have."""
    ends = [(change.curves[0], change.curves[-1]) for change in features]
    return [(old, new) for old, new in ends if old is not None and new is not None]


def _prediction_change(rows: list[OutcomeRows] | None, unit: float, noise: float) -> float | None:
    if rows is None:
        return None
    gaps = np.ptp([model.on_scale for model in rows], axis=0)
    typical_gap = moments.rms(gaps)
    return typical_gap / unit if typical_gap > noise else 0.0


def _gaps_only_in(audit: Audit, other: OutputResult) -> tuple[str, ...]:
    """The features that one model cannot be swept along everywhere, though the other can."""
    return tuple(name for name in unjudged_features(audit) if name in other.by_name)


def _unjudged(
    audits: Sequence[Audit], results: Sequence[OutputResult], features: Sequence[FeatureChange]
) -> tuple[str, ...]:
    """Features that some model could not be swept along, or whose grids have nothing in common."""
    names = []
    for audit in audits:
        names += unjudged_features(audit)
    compared = {change.name for change in features}
    names += [name for name in results[-1].by_name if name not in compared]
    return tuple(dict.fromkeys(names))


def _unshared_outputs(audits: Sequence[Audit]) -> tuple[str, ...]:
    """The labels that only some of the audits have."""
    label_sets = []
    for audit in audits:
        label_sets.append({str(result.output.label) for result in audit.outputs})
    if all(len(labels) == 1 for labels in label_sets):
        return ()
    return tuple(sorted(set.union(*label_sets) - set.intersection(*label_sets)))
