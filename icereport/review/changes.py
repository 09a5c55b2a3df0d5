"""
Names what differs notably between audits, given oldest first.

`differences` measures each change, and `noise_level` says which go further than a mere retrain
would. `unit` is the SD of the predictions, in which changes are stated.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from math import hypot

import numpy as np

from icereport.data.derived.suggesting import DERIVED_ADVICE
from icereport.errors import listing
from icereport.maths import moments
from icereport.results.audit import Audit, OutputResult
from icereport.results.comparison import (
    Changes,
    EffectKind,
    FeatureChange,
    InteractionChange,
    InteractionKind,
    OutputChanges,
)
from icereport.results.differences import Differences, Moves, PairMove
from icereport.review.aligning import matched_outputs, unjudged_features
from icereport.review.differences import kept_differences, with_differences
from icereport.review.moves import ComparedCurves, curve_sd
from icereport.review.noise_level import LEAST_MOVE, Noise
from icereport.review.outcomes import SharedRows, on_one_scale
from icereport.review.profiles import most_affected
from icereport.review.strengths import Strength, interaction_difference, spread_of, strength_of

# Correlations between the old average curve and the new.
_SAME_SHAPE = 0.9
_OPPOSITE_SHAPE = -0.5
# Beside an effect ten times its size, a curve is flat and has no shape to compare.
_FLAT_RATIO = 0.1

# A feature acts if its curves have this SD, as a share of the predictions'. It has stopped if less
# than the second share of that is left.
_ACTING = 0.1
_STOPPED = 0.02

# Ratios of the greater strength to the lesser.
_CHANGED_RATIO = 1.3
_APPEARED_RATIO = 4
# Two unrelated interactions lie the hypotenuse of their sizes apart, and opposite ones further.
_OPPOSITE_RATIO = 1.25


def changes_between(names: Sequence[str], audits: Sequence[Audit]) -> Changes:
    """
    Compare the audits of two or more named models. The most changed output comes first.

    Unless the newest holds its differences from the others, they must be of the same rows.
    """
    if kept_differences(audits) is None:
        audits = with_differences(audits)
    outputs = _output_changes(audits)
    for rival in audits[1:-1]:
        against_first = changes_between(names[:2], [audits[0], rival]).outputs
        differing = {output.results[0] for output in against_first if output.moved_notably}
        outputs = [
            replace(output, rival_differs=output.rival_differs or output.results[0] in differing)
            for output in outputs
        ]
    outputs.sort(
        key=lambda one: (not one.moved_notably, one.unchanged, -one.measured.prediction_change)
    )
    unshared = _unshared_outputs(audits)
    notes = _comparison_notes(names, audits, outputs[0], unshared)
    return Changes(tuple(names), tuple(audits), tuple(outputs), unshared, notes)


def _output_changes(audits: Sequence[Audit]) -> list[OutputChanges]:
    """The changes in each output that all the audits have."""
    matched = matched_outputs(audits)
    kept = kept_differences(audits)
    assert kept is not None
    same_rows = kept[0].rows_change is None
    shared = SharedRows.of(audits, matched) if same_rows else None
    changes = []
    for column, (results, measured) in enumerate(zip(matched, kept, strict=True)):
        curves = ComparedCurves(audits, results, same_rows)
        change = _one_output(curves, measured)
        if shared is not None:
            rows = shared.of_output(column).by_model
            worst = most_affected(audits, results, rows, change.features, curves.noise)
            change = replace(change, rows=worst)
        changes.append(change)
    return changes


def _one_output(curves: ComparedCurves, measured: Differences) -> OutputChanges:
    audits = curves.audits
    results = curves.results
    noise = Noise(measured.moves, curves)
    features = _feature_changes(curves, measured, noise)
    added, dropped = _added_and_dropped(audits, results)
    overall = noise.notable_overall(measured)
    return OutputChanges(
        results=tuple(results),
        features=tuple(features),
        interactions=_interaction_changes(curves, noise),
        added=added,
        dropped=dropped,
        rows=(),
        measured=measured,
        noise_level=noise.noise_level,
        alarmed=bool(audits[-1].alarms),
        silenced=_silenced(curves),
        hit_groups=tuple(filter(noise.is_notable_group, measured.groups)),
        unseen_change=not overall and _moved_unseen(curves, measured),
        overall=overall,
        gaps_opened=_gaps_only_in(audits[-1], results[0]),
        gaps_closed=_gaps_only_in(audits[0], results[-1]),
        unjudged=_unjudged(audits, results, features),
        unreliable=any(audit.unreliable for audit in audits),
        unpredicted=max(audit.outcomes.unpredicted if audit.outcomes else 0 for audit in audits),
    )


def _moved_unseen(curves: ComparedCurves, measured: Differences) -> bool:
    """Whether rows that no report holds moved, while the sampled ones did not. No retrain does."""
    if measured.searched_rows or measured.rows_change or any(measured.curve_changes.values()):
        return False
    old, new = curves.results[0], curves.results[-1]
    sample_moved = abs(new.prediction_mean - old.prediction_mean) > curves.noise
    return measured.prediction_change > 0 and not sample_moved and not curves.reach


def _silenced(curves: ComparedCurves) -> tuple[str, ...]:
    """The features that acted in the old model, and have stopped acting on any row in the new."""

    old, new = curves.results[0], curves.results[-1]
    if not on_one_scale([old, new]) or any(audit.unreliable for audit in curves.audits):
        return ()
    silenced = []
    for name in [name for name in old.by_name if name in new.by_name]:
        before, after = (result.by_name[name].scores.importance for result in (old, new))
        if before >= _ACTING * old.prediction_sd and after < _STOPPED * before:
            silenced.append(name)
    return tuple(silenced)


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


# Each feature's effect


def _feature_changes(
    curves: ComparedCurves, measured: Differences, noise: Noise
) -> list[FeatureChange]:
    """A change for each feature whose grids can be aligned, the largest first."""
    changes = []
    for name, (axis, by_model) in curves.by_name.items():
        sizes = (measured.effect_changes.get(name, 0.0), measured.curve_changes.get(name, 0.0))
        change = FeatureChange(axis, by_model, *sizes, kind=None)
        if name in curves.ends and noise.is_notable_effect(name):
            change = _with_effect_kind(change)
        changes.append(change)
    return sorted(changes, key=lambda change: -change.curve_change)


def _with_effect_kind(change: FeatureChange) -> FeatureChange:
    """The change, with a name for what became of its average curve from first model to last."""
    old = change.curves[0]
    new = change.curves[-1]
    assert old is not None and new is not None
    kind = _kind(old.average, new.average, new.position_shares)
    # A large step to "missing" must not hide that the rest of the curve has turned round.
    on_grid = _kind(old.pdp, new.pdp, new.axis.shares)
    grid_move = float(moments.sd(new.pdp - old.pdp, new.axis.shares))
    if on_grid == "reversed" and grid_move > curve_sd(new.average - old.average, new) / 2:
        kind = "reversed"
    return replace(change, kind=kind)


def _added_and_dropped(
    audits: Sequence[Audit], results: Sequence[OutputResult]
) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The features that only the last model reads, and only the first. Most important first."""
    # A function is handed every column, so only a full set of curves tells which it reads.
    any_function = any(audit.about.is_function for audit in audits)
    by_curves = any_function and not any(result.unswept for result in results)
    old = _features_in_use(audits[0], results[0], by_curves)
    new = _features_in_use(audits[-1], results[-1], by_curves)
    added = tuple(name for name in new if name not in old)
    dropped = tuple(name for name in old if name not in new)
    return added, dropped


def _features_in_use(audit: Audit, result: OutputResult, by_curves: bool) -> list[str]:
    importance = {one.name: one.scores.importance_with_missing for one in result.features}
    names = sorted(audit.about.feature_names, key=lambda name: -importance.get(name, 0))
    if not by_curves:
        return names
    unused = {feature.name for feature in result.features if feature.is_unused}
    return [name for name in names if name not in unused]


def _kind(old: np.ndarray, new: np.ndarray, shares: np.ndarray) -> EffectKind:
    before, after, difference = (float(moments.sd(one, shares)) for one in (old, new, new - old))
    # From var(new - old) = var(new) + var(old) - 2 cov(new, old).
    correlation = (before**2 + after**2 - difference**2) / (2 * before * after or 1)
    is_one_flat = min(before, after) < _FLAT_RATIO * max(before, after)
    if correlation >= _SAME_SHAPE or is_one_flat:
        return "stronger" if after > before else "weaker"
    if correlation <= _OPPOSITE_SHAPE:
        return "reversed"
    return "reshaped"


# Interactions


def _interaction_changes(curves: ComparedCurves, noise: Noise) -> tuple[InteractionChange, ...]:
    """
    Pairs that changed, then features whose curves changed with no such pair to account for it.

    A pair is named only if each model's strength was measured or is safely bounded. Each group has
    its largest change first.
    """
    old, new = curves.results[0], curves.results[-1]
    pairs = []
    unnamed_sizes: dict[str, float] = {}
    for move in noise.notable_pairs():
        change = _pair_change(old, new, move, curves.unit)
        if change is None:
            for name in (move.feature, move.partner):
                unnamed_sizes.setdefault(name, move.size)
        elif change.size > min(move.size / 2, LEAST_MOVE):  # or else the plots do not bear it out
            pairs.append(change)

    named = {change.feature for change in pairs} | {change.partner for change in pairs}
    lone = []
    for name in noise.moves.spreads:
        change = _spread_change(old, new, name, noise.moves, curves.unit)
        is_turned = change.kind == "reversed" and change.size > 2 * LEAST_MOVE
        is_notable = is_turned or noise.is_notable_spread(name, change.size)
        if name not in named and (is_notable or name in unnamed_sizes):
            size = max(change.size, unnamed_sizes.get(name, 0))
            lone.append(replace(change, size=size))
    return (*_largest_first(pairs), *_largest_first(lone))


def _pair_change(
    old: OutputResult, new: OutputResult, move: PairMove, unit: float
) -> InteractionChange | None:
    """None if the reports hold too little on the pair to say what became of it."""
    names = (move.feature, move.partner)
    before = strength_of(old, names)
    after = strength_of(new, names)
    kind = _kind_by_strength(before, after)
    size = move.size
    difference = interaction_difference(before, after)
    if difference is not None:
        size = difference.strength / unit
        kind = kind or _kind_by_distance(before.at_most, after.at_most, difference.strength)
    if kind is None:
        return None

    evidence = None
    plot = after.plot or before.plot
    if plot is not None:
        names = plot.names
    if after.plot is not None:
        evidence = after.plot.evidence
    return InteractionChange(*names, before.measured, after.measured, kind, size, evidence)


def _spread_change(
    old: OutputResult, new: OutputResult, name: str, moves: Moves, unit: float
) -> InteractionChange:
    """What became of the differences between one feature's curves."""
    before = spread_of(old.by_name[name])
    after = spread_of(new.by_name[name])
    size = moves.spreads[name]
    kind = _kind_by_strength(Strength(before, before), Strength(after, after))
    if kind is None:
        departure = moves.departures.get(name, 0)
        kind = _kind_by_distance(before, after, departure * unit)
        if kind == "reversed":
            size = departure
    return InteractionChange(name, None, before, after, kind, size, new.by_name[name].evidence)


def _kind_by_strength(before: Strength, after: Strength) -> InteractionKind | None:
    """A bound can say that a pair is the weaker of the two, but never that it is the stronger."""
    if after.measured and after.measured >= _APPEARED_RATIO * before.at_most:
        return "appeared"
    if before.measured and before.measured >= _APPEARED_RATIO * after.at_most:
        return "vanished"
    if _is_above(after, before):
        return "stronger"
    if _is_above(before, after):
        return "weaker"
    return None


def _is_above(greater: Strength, lesser: Strength) -> bool:
    if not greater.measured:
        return False
    if lesser.measured is None:  # the bound has its own margin
        return greater.measured > lesser.at_most
    return greater.measured >= _CHANGED_RATIO * lesser.measured


def _kind_by_distance(before: float, after: float, distance: float) -> InteractionKind:
    """What to call a change between two interactions of about one size."""
    if distance > _OPPOSITE_RATIO * hypot(before, after):
        return "reversed"
    if distance < _CHANGED_RATIO * abs(after - before):  # the change of size is nearly all of it
        return "stronger" if after > before else "weaker"
    return "reshaped"


def _largest_first(changes: list[InteractionChange]) -> list[InteractionChange]:
    return sorted(changes, key=lambda change: -change.size)


# Notes: what the comparison could not cover


def _comparison_notes(
    names: Sequence[str], audits: Sequence[Audit], output: OutputChanges, unshared: Sequence[str]
) -> tuple[str, ...]:
    """Each audit's own cautions, then whatever the comparison had to leave out."""
    notes = _own_notes(names, audits)
    notes += _left_out(names, audits, output, unshared)
    notes += _lacking(names[0], audits, output)
    return tuple(notes)


def _own_notes(names: Sequence[str], audits: Sequence[Audit]) -> list[str]:
    """A caution that every audit has is given once. Any other bears its model's name."""
    cautions = [dict.fromkeys((*audit.unreliable, *audit.notes)) for audit in audits]
    for own, older in zip(cautions, audits[:-1], strict=False):
        own |= dict.fromkeys(alarm.text for alarm in older.alarms if alarm.kind == "held_out")
    shared = [note for note in cautions[-1] if all(note in own for own in cautions)]
    # Advice on how to set the audit up would be the same at every comparison. The reports have it.
    notes = [note for note in shared if not note.endswith(DERIVED_ADVICE)]
    for name, own in zip(names, cautions, strict=True):
        notes += [f"{name}: {note}" for note in own if note not in shared]
    return notes


def _left_out(
    names: Sequence[str], audits: Sequence[Audit], output: OutputChanges, unshared: Sequence[str]
) -> Iterator[str]:
    swept = [feature for result in output.results for feature in result.features]
    compared = {change.name for change in output.features}
    unaligned = sorted({feature.name for feature in swept} - compared)
    if not on_one_scale(output.results):
        scales = " and ".join(result.output.scale_word() for result in output.results)
        yield f"The curves are on different scales ({scales}); build both with one `scale`."
    elif unaligned:
        yield (f"Not compared, because their grids do not overlap: {listing(unaligned)}.")
    if unshared:
        yield f"Not compared, because not every report has them: {listing(unshared)}."
    for name, audit, result in zip(names, audits, output.results, strict=True):
        if result.unswept > len(result.with_gaps):
            yield f"{name}: some features have no curves, so they are not compared."
        if audit.outcomes is not None and audit.outcomes.unpredicted:
            count = audit.outcomes.unpredicted
            yield f"{name}: {count:,} of the rows got no finite prediction, and are left out."
    if any(feature.clipped_share for feature in swept):
        yield (
            "Some probabilities are exactly 0 or 1 and were clipped, "
            "which can exaggerate a difference."
        )


def _lacking(name: str, audits: Sequence[Audit], output: OutputChanges) -> Iterator[str]:
    old = audits[0]
    outcomes = output.outcomes
    earlier = f"The {name} report was saved by an earlier version, so it lacks"
    remedy = "build it again to compare in full."
    if old.outcomes is None:
        yield f"{earlier} its predictions on the response scale; {remedy}"
    elif old.testing is None and old.outcomes.summary.row_count < old.about.pool_rows:
        yield f"{earlier} predictions beyond its {old.about.computed_rows:,} sampled rows; {remedy}"
    elif outcomes is not None and outcomes.typical_move is None and not output.measured.rows_change:
        yield (
            "A report without row values cannot say who is affected, or how many decisions "
            "flipped; compare the models themselves to see that."
        )
