"""
Finds what differs between audits of the same data, given oldest first.

Throughout, `unit` is the SD of the predictions, in which changes are stated, and `noise` is the
size up to which a difference is only the models' rounding.
"""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from icereport.errors import listing
from icereport.maths import moments
from icereport.maths.spread import shapes
from icereport.results.audit import Audit, OutputResult
from icereport.results.axis import Axis
from icereport.results.comparison import (
    Changes,
    EffectKind,
    FeatureChange,
    OutputChanges,
    RowChange,
)
from icereport.results.feature import FeatureResult
from icereport.review.aligning import matched_outputs, on_one_axis
from icereport.review.interaction_changes import interaction_changes

# A change in an average curve is notable if it reaches both of these.
_NOTABLE_SHARE_OF_SD = 0.05
_NOTABLE_SHARE_OF_EFFECT = 0.25
# Correlations between the old average curve and the new.
_SAME_SHAPE = 0.9
_OPPOSITE_SHAPE = -0.5
# Beside an effect ten times its size, a curve is flat and has no shape to compare.
_FLAT_RATIO = 0.1
_MOST_ROWS = 10


def changes_between(names: Sequence[str], audits: Sequence[Audit]) -> Changes:
    """Compare the audits of two or more named models. The most changed output comes first."""
    outputs = [_output_changes(audits, results) for results in matched_outputs(audits)]
    outputs.sort(key=lambda output: (output.unchanged, -(output.prediction_change or 0)))
    unshared = _unshared_outputs(audits)
    notes = _notes(names, audits, outputs[0], unshared)
    return Changes(tuple(names), tuple(audits), tuple(outputs), unshared, notes)


def _unshared_outputs(audits: Sequence[Audit]) -> tuple[str, ...]:
    """The labels that only some of the audits have."""
    label_sets = []
    for audit in audits:
        label_sets.append({str(result.output.label) for result in audit.outputs})
    if all(len(labels) == 1 for labels in label_sets):
        return ()
    return tuple(sorted(set.union(*label_sets) - set.intersection(*label_sets)))


def _output_changes(audits: Sequence[Audit], results: tuple[OutputResult, ...]) -> OutputChanges:
    unit = max(result.prediction_sd for result in results) or 1.0
    noise = 4 * max((feature.noise for feature in _all_features(results)), default=0.0)
    features = _feature_changes(results, unit, noise)
    added, dropped = _added_and_dropped(audits, results)

    shift = results[-1].prediction_mean - results[0].prediction_mean
    level_shift = shift if abs(shift) > noise else 0.0

    rows: tuple[RowChange, ...] = ()
    prediction_change = None
    predictions = [result.predictions for result in results if result.predictions is not None]
    if len(predictions) == len(results):
        gaps = np.ptp(predictions, axis=0)
        rows = _most_affected(results[-1], predictions, features, np.where(gaps > noise, gaps, 0))
        typical_gap = moments.rms(gaps)
        prediction_change = 0.0 if typical_gap <= noise else typical_gap / unit

    return OutputChanges(
        results=results,
        features=tuple(features),
        interactions=interaction_changes(results[0], results[-1], features, unit),
        added=added,
        dropped=dropped,
        rows=rows,
        level_shift=level_shift,
        prediction_change=prediction_change,
    )


def _all_features(results: Sequence[OutputResult]) -> list[FeatureResult]:
    """Every feature of every result, the newest model's first."""
    features: list[FeatureResult] = []
    for result in reversed(results):
        features += result.features
    return features


def _added_and_dropped(
    audits: Sequence[Audit], results: Sequence[OutputResult]
) -> tuple[tuple[str, ...], tuple[str, ...]]:
    # A function is handed every column, so only a full set of curves tells which it reads.
    any_function = any(audit.about.is_function for audit in audits)
    by_curves = any_function and not any(result.unswept for result in results)
    old = _features_in_use(audits[0], results[0], by_curves)
    new = _features_in_use(audits[-1], results[-1], by_curves)
    added = tuple(name for name in new if name not in old)
    dropped = tuple(name for name in old if name not in new)
    return added, dropped


def _features_in_use(audit: Audit, result: OutputResult, by_curves: bool) -> list[str]:
    names = list(audit.about.feature_names)
    if not by_curves:
        return names
    unused = {feature.name for feature in result.features if feature.is_unused}
    return [name for name in names if name not in unused]


def _feature_changes(
    results: Sequence[OutputResult], unit: float, noise: float
) -> list[FeatureChange]:
    """A change for each feature whose grids can be aligned, the largest first."""
    changes = []
    for name in dict.fromkeys(feature.name for feature in _all_features(results)):
        aligned = on_one_axis([result.by_name.get(name) for result in results])
        if aligned is not None:
            axis, curves = aligned
            changes.append(_feature_change(axis, curves, unit, noise))
    changes.sort(key=lambda change: -max(change.curve_change, change.effect_change))
    return changes


def _feature_change(
    axis: Axis, curves: tuple[FeatureResult | None, ...], unit: float, noise: float
) -> FeatureChange:
    present = [feature for feature in curves if feature is not None]
    effect_gaps = []
    curve_gaps = []
    for first, second in combinations(present, 2):
        effect_gaps.append(_curve_sd(first.average - second.average, first))
        curve_gaps.append(abs(first.scores.cice_spread - second.scores.cice_spread))
        # Curves that have a summary were shuffled, so they cannot be matched row by row.
        if first.summary is None:
            mean_square = first.row_shares @ _row_gaps(first, second) ** 2
            curve_gaps.append(float(np.sqrt(mean_square)))

    effect_change = _largest_above(effect_gaps, noise) / unit
    curve_change = _largest_above(curve_gaps, noise) / unit
    kind = None
    if len(present) > 1:
        kind = _effect_kind(present[0], present[-1], effect_change, unit)
    return FeatureChange(axis, curves, effect_change, curve_change, kind)


def _largest_above(sizes: list[float], noise: float) -> float:
    return max((size for size in sizes if size > noise), default=0.0)


def _effect_kind(
    old: FeatureResult, new: FeatureResult, effect_change: float, unit: float
) -> EffectKind | None:
    """How the average curve changed, or None if the change is not notable."""
    before = _curve_sd(old.average, old)
    after = _curve_sd(new.average, new)
    smaller = min(before, after)
    larger = max(before, after)
    if effect_change < max(_NOTABLE_SHARE_OF_SD, _NOTABLE_SHARE_OF_EFFECT * larger / unit):
        return None

    # From var(new - old) = var(new) + var(old) - 2 cov(new, old).
    difference = _curve_sd(new.average - old.average, new)
    correlation = (before**2 + after**2 - difference**2) / (2 * before * after or 1)
    if correlation >= _SAME_SHAPE or smaller < _FLAT_RATIO * larger:
        return "stronger" if after > before else "weaker"
    if correlation <= _OPPOSITE_SHAPE:
        return "reversed"
    return "reshaped"


def _curve_sd(curve: np.ndarray, feature: FeatureResult) -> float:
    """The SD along one curve, with its points weighted by where the feature's data lies."""
    return float(moments.sd(curve, feature.position_shares))


def _row_gaps(first: FeatureResult, second: FeatureResult) -> np.ndarray:
    """(n) how far each row's curve differs in shape between two models."""
    shares = first.position_shares
    differences = shapes(first.with_missing - second.with_missing, shares)
    return np.sqrt(differences**2 @ shares)


def _most_affected(
    newest: OutputResult,
    predictions: list[np.ndarray],
    features: list[FeatureChange],
    gaps: np.ndarray,
) -> tuple[RowChange, ...]:
    """The rows with the largest `gaps` (n) between the models' `predictions`, each (n)."""
    if not newest.features:
        return ()
    largest_first = np.argsort(-gaps, kind="stable")
    chosen = [int(index) for index in largest_first[:_MOST_ROWS] if gaps[index]]

    gaps_by_feature = {}
    for change in features:
        old = change.curves[0]
        new = change.curves[-1]
        if change.curve_change and old is not None and new is not None:
            gaps_by_feature[change.name] = _row_gaps(old, new)[chosen]

    rows = []
    for place, index in enumerate(chosen):
        gap_of = {name: found[place] for name, found in gaps_by_feature.items()}
        rows.append(
            RowChange(
                index=index,
                row=int(newest.features[0].rows[index]),
                predictions=tuple(float(predicted[index]) for predicted in predictions),
                feature=max(gap_of, key=gap_of.__getitem__, default=None),
            )
        )
    return tuple(rows)


def _notes(
    names: Sequence[str], audits: Sequence[Audit], changes: OutputChanges, unshared: tuple[str, ...]
) -> tuple[str, ...]:
    """Each audit's own cautions, then whatever the comparison had to leave out."""
    notes = []
    for name, audit in zip(names, audits, strict=True):
        notes += [f"{name}: {note}" for note in audit.notes]

    swept = _all_features(changes.results)
    compared = {change.name for change in changes.features}
    unaligned = sorted({feature.name for feature in swept} - compared)
    if unaligned:
        notes.append(
            f"Not compared, because the models take different values of them: {listing(unaligned)}."
        )
    if unshared:
        notes.append(f"Not compared, because not every report has them: {listing(unshared)}.")
    for name, result in zip(names, changes.results, strict=True):
        if result.unswept:
            notes.append(f"{name}: some features have no curves, so they are not compared.")
    if any(feature.clipped_share for feature in swept):
        notes.append(
            "Some probabilities are exactly 0 or 1 and were clipped, "
            "which can exaggerate a difference."
        )
    return tuple(notes)
