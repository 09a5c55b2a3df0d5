"""
Finds what differs between audits of the same data, given oldest first, and what is notable.

`moves` measures each change, and `noise_level` says how far a mere retrain could go. This module
names what goes further. `unit` is the SD of the predictions, in which changes are stated, and
`noise` is the size up to which a difference is only the models' rounding.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import combinations
from math import hypot
from typing import get_args

import numpy as np

from icereport.errors import listing
from icereport.maths import moments
from icereport.results.audit import Audit, OutputResult
from icereport.results.axis import Axis
from icereport.results.comparison import (
    Changes,
    EffectKind,
    FeatureChange,
    InteractionChange,
    InteractionKind,
    OutcomeChange,
    OutputChanges,
    Overall,
)
from icereport.results.feature import FeatureResult
from icereport.results.outcomes import OutcomeRows
from icereport.results.retraining import Moves, PairMove
from icereport.review.aligning import matched_outputs, on_one_axis, unjudged_features
from icereport.review.moves import Aligned, curve_sd, moves_between, pooled_size, shape_changes
from icereport.review.noise_level import Limits, limits_for
from icereport.review.outcomes import outcome_changes, shared_rows
from icereport.review.profiles import most_affected
from icereport.review.strengths import Strength, interaction_difference, spread_of, strength_of

# Correlations between the old average curve and the new.
_SAME_SHAPE = 0.9
_OPPOSITE_SHAPE = -0.5
# Beside an effect ten times its size, a curve is flat and has no shape to compare.
_FLAT_RATIO = 0.1

_MOST_PAIRS = 8
# Ratios of the greater strength to the lesser.
_CHANGED_RATIO = 1.3
_APPEARED_RATIO = 4
# Two unrelated interactions lie the hypotenuse of their sizes apart, and opposite ones further.
_OPPOSITE_RATIO = 1.25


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
    notes = _comparison_notes(names, audits, outputs[0], unshared)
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
    features = _feature_changes(results, unit, noise)
    moves = moves_between(audits[-1], ends, _in_both_ends(features), outcomes, unit)
    limits = limits_for(moves, audits[0], ends, outcomes, unit)

    for place, change in enumerate(features):
        if moves.effects.get(change.name, 0) > limits.effects.get(change.name, 0):
            features[place] = _with_effect_kind(change)
    overall = [name for name in get_args(Overall) if getattr(moves, name) > limits.overall[name]]
    added, dropped = _added_and_dropped(audits, results)
    shift = ends[1].prediction_mean - ends[0].prediction_mean
    return OutputChanges(
        results=results,
        features=tuple(features),
        interactions=_interaction_changes(*ends, moves, limits, unit),
        added=added,
        dropped=dropped,
        rows=most_affected(audits, results, rows, features, noise),
        level_shift=shift if abs(shift) > noise else 0.0,
        prediction_change=_prediction_change(rows, unit, noise),
        moves=moves,
        moved_pairs=tuple((one.feature, one.partner) for one in _moved_pairs(moves, limits)),
        noise_level=limits.noise_level,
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


# Each feature's effect


def _feature_changes(
    results: Sequence[OutputResult], unit: float, noise: float
) -> list[FeatureChange]:
    """A change, with no kind yet, for each feature whose grids can be aligned. Largest first."""
    names = [feature.name for result in reversed(results) for feature in result.features]
    changes = []
    for name in dict.fromkeys(names):
        aligned = on_one_axis([result.by_name.get(name) for result in results])
        if aligned is not None:
            axis, curves = aligned
            changes.append(_feature_change(axis, curves, unit, noise))
    changes.sort(key=lambda change: -max(change.curve_change, change.effect_change))
    return changes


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


def _feature_change(
    axis: Axis, curves: tuple[FeatureResult | None, ...], unit: float, noise: float
) -> FeatureChange:
    present = [feature for feature in curves if feature is not None]
    effect_gaps = []
    curve_gaps = []
    for first, second in combinations(present, 2):
        effect_gaps.append(curve_sd(first.average - second.average, first))
        curve_gaps.append(abs(first.scores.cice_spread - second.scores.cice_spread))
        # Curves that have a summary were shuffled, so they cannot be matched row by row.
        if first.summary is None:
            curve_gaps.append(pooled_size(shape_changes(first, second), second))

    effect_change = _largest_above(effect_gaps, noise) / unit
    curve_change = _largest_above(curve_gaps, noise) / unit
    return FeatureChange(axis, curves, effect_change, curve_change, None)


def _largest_above(sizes: list[float], noise: float) -> float:
    return max((size for size in sizes if size > noise), default=0.0)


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


def _moved_pairs(moves: Moves, limits: Limits) -> list[PairMove]:
    """The pairs that are worth measuring in both models, the largest move first."""
    return [pair for pair in moves.pairs if pair.size > limits.pair][:_MOST_PAIRS]


def _interaction_changes(
    old: OutputResult, new: OutputResult, moves: Moves, limits: Limits, unit: float
) -> tuple[InteractionChange, ...]:
    """
    Pairs that changed, then features whose curves changed with no such pair to account for it.

    A pair is named only if each model's strength was measured or is safely bounded. Each group has
    its largest change first. `unit` is the SD of the predictions.
    """
    pairs = []
    unnamed_sizes: dict[str, float] = {}
    for move in _moved_pairs(moves, limits):
        change = _pair_change(old, new, move, unit)
        if change is None:
            for name in (move.feature, move.partner):
                unnamed_sizes.setdefault(name, move.size)
        elif change.size > limits.pair / 2:  # or else the measurement does not bear the move out
            pairs.append(change)

    named = {change.feature for change in pairs} | {change.partner for change in pairs}
    lone = []
    for name in moves.spreads:
        change = _spread_change(old, new, name, moves, unit)
        is_turned = change.kind == "reversed" and change.size > limits.spreads[name]
        is_notable = is_turned or moves.spreads[name] > limits.spreads[name]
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
    shared = [note for note in cautions[-1] if all(note in own for own in cautions)]
    notes = list(shared)
    for name, own in zip(names, cautions, strict=True):
        notes += [f"{name}: {note}" for note in own if note not in shared]
    return notes


def _left_out(
    names: Sequence[str], audits: Sequence[Audit], output: OutputChanges, unshared: Sequence[str]
) -> Iterator[str]:
    swept = [feature for result in output.results for feature in result.features]
    compared = {change.name for change in output.features}
    unaligned = sorted({feature.name for feature in swept} - compared)
    if unaligned:
        yield (
            f"Not compared, because the models take different values of them: {listing(unaligned)}."
        )
    if unshared:
        yield f"Not compared, because not every report has them: {listing(unshared)}."
    for name, audit, result in zip(names, audits, output.results, strict=True):
        if result.unswept > len(result.with_gaps):
            yield f"{name}: some features have no curves, so they are not compared."
        if audit.outcomes is not None and audit.outcomes.unpredicted:
            count = audit.outcomes.unpredicted
            yield f"{name}: {count:,} of the rows got no finite prediction, and are left out."
    if output.outcomes is not None and output.outcomes.wild_count:
        yield (
            f"The outcomes leave out {output.outcomes.wild_count:,} of the rows, "
            "which every model puts so far from the rest that they would swamp the means."
        )
    if any(feature.clipped_share for feature in swept):
        yield (
            "Some probabilities are exactly 0 or 1 and were clipped, "
            "which can exaggerate a difference."
        )


def _lacking(name: str, audits: Sequence[Audit], output: OutputChanges) -> Iterator[str]:
    old = audits[0]
    outcomes = output.outcomes
    if old.outcomes is None:
        about = old.about
        lacks = ["any measure of retraining noise", "the sizes of its weaker pairs"]
        if outcomes is None:
            lacks.insert(0, "its predictions on the response scale")
        elif about.computed_rows < about.total_rows:
            lacks.insert(0, f"predictions beyond its {about.computed_rows:,} sampled rows")
        yield (
            f"The {name} report was saved by an earlier version, so it lacks "
            f"{', '.join(lacks[:-1])} and {lacks[-1]}; build it again to compare in full."
        )
    elif outcomes is not None and outcomes.typical_move is None:
        yield (
            f"The {name} report holds no row values, so it cannot say how far single rows moved "
            "or how many decisions flipped; compare with the model itself to see that."
        )
