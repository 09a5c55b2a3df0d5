"""What differs between audits of the same data."""

from collections.abc import Sequence
from itertools import combinations
from typing import Literal

import numpy as np

from icereport.errors import listing
from icereport.maths import moments
from icereport.maths.spread import shapes
from icereport.results.audit import Audit, OutputResult
from icereport.results.axis import Axis
from icereport.results.comparison import Changes, FeatureChange, OutputChanges, RowChange
from icereport.results.feature import FeatureResult
from icereport.review.aligning import matched_outputs, on_one_axis
from icereport.review.interaction_changes import interaction_changes

_NOTABLE = 0.05  # of the SD of the predictions
_NOTABLE_SHARE_OF_EFFECT = 0.25
_ALIKE = 0.9  # correlation of two average curves that differ in size alone
_OPPOSED = -0.5
_MOST_ROWS = 10


def changes_between(names: Sequence[str], audits: Sequence[Audit]) -> Changes:
    outputs = [_output_changes(audits, results) for results in matched_outputs(audits)]
    outputs.sort(key=lambda output: (output.unchanged, -(output.prediction_change or 0)))
    labels = [{str(result.output.label) for result in audit.outputs} for audit in audits]
    unshared = (
        tuple(sorted(set.union(*labels) - set.intersection(*labels)))
        if max(map(len, labels)) > 1
        else ()
    )
    return Changes(
        tuple(names),
        tuple(audits),
        tuple(outputs),
        unshared,
        _notes(names, audits, outputs[0], unshared),
    )


def _output_changes(audits: Sequence[Audit], results: tuple[OutputResult, ...]) -> OutputChanges:
    unit = max(result.prediction_sd for result in results) or 1.0
    noise = 4 * max(
        (feature.noise for result in results for feature in result.features), default=0.0
    )
    names = dict.fromkeys(
        feature.name for result in reversed(results) for feature in result.features
    )
    aligned = (on_one_axis([result.by_name.get(name) for result in results]) for name in names)
    features = [_feature_change(*found, unit, noise) for found in aligned if found is not None]
    features.sort(key=lambda change: -max(change.curve_change, change.effect_change))
    # A function is handed every column, so only its curves tell which it reads.
    by_curves = any(audit.about.is_function for audit in audits) and not any(
        result.unswept for result in results
    )
    old, new = (_in_use(audits[end], results[end], by_curves) for end in (0, -1))
    shift = results[-1].prediction_mean - results[0].prediction_mean
    predictions = [result.predictions for result in results if result.predictions is not None]
    gaps = np.ptp(predictions, axis=0) if len(predictions) == len(results) else None
    return OutputChanges(
        results=results,
        features=tuple(features),
        interactions=interaction_changes(results[0], results[-1], features, unit),
        added=tuple(name for name in new if name not in old),
        dropped=tuple(name for name in old if name not in new),
        rows=()
        if gaps is None
        else _most_affected(results, features, np.where(gaps > noise, gaps, 0)),
        level_shift=shift if abs(shift) > noise else 0.0,
        prediction_change=None
        if gaps is None
        else moments.rms(gaps) * (moments.rms(gaps) > noise) / unit,
    )


def _in_use(audit: Audit, result: OutputResult, by_curves: bool) -> dict[str, None]:
    idle = {
        f.name
        for f in result.features
        if by_curves and not (f.largest_move or f.scores.beyond_move)
    }
    return dict.fromkeys(name for name in audit.about.feature_names if name not in idle)


def _feature_change(
    axis: Axis, curves: tuple[FeatureResult | None, ...], unit: float, noise: float
) -> FeatureChange:
    present = [one for one in curves if one is not None]
    pairs = list(combinations(present, 2))

    def widest(sizes: list[float]) -> float:
        return max((size for size in sizes if size > noise), default=0.0) / unit

    effect = widest([_size(first.average - second.average, first) for first, second in pairs])
    by_row = [np.sqrt(a.row_shares @ _row_gaps(a, b) ** 2) for a, b in pairs if a.summary is None]
    unlinked = [abs(a.scores.cice_spread - b.scores.cice_spread) for a, b in pairs]
    kind = _kind(present[0], present[-1], effect, unit) if pairs else None
    return FeatureChange(axis, curves, effect, widest([*map(float, by_row), *unlinked]), kind)


def _kind(
    old: FeatureResult, new: FeatureResult, change: float, unit: float
) -> Literal["reversed", "reshaped", "stronger", "weaker"] | None:
    before, after = _size(old.average, old), _size(new.average, new)
    if change < max(_NOTABLE, _NOTABLE_SHARE_OF_EFFECT * max(before, after) / unit):
        return None
    likeness = (before**2 + after**2 - _size(new.average - old.average, new) ** 2) / (
        2 * before * after or 1
    )
    if likeness >= _ALIKE or min(before, after) < 0.1 * max(before, after):
        return "stronger" if after > before else "weaker"
    return "reversed" if likeness <= _OPPOSED else "reshaped"


def _size(curve: np.ndarray, feature: FeatureResult) -> float:
    return float(moments.sd(curve, feature.position_shares))


def _row_gaps(first: FeatureResult, second: FeatureResult) -> np.ndarray:
    shares = first.position_shares
    return np.sqrt(shapes(first.with_missing - second.with_missing, shares) ** 2 @ shares)


def _most_affected(
    results: tuple[OutputResult, ...], features: list[FeatureChange], gaps: np.ndarray
) -> tuple[RowChange, ...]:
    if not results[-1].features:
        return ()
    chosen = [int(index) for index in np.argsort(-gaps, kind="stable")[:_MOST_ROWS] if gaps[index]]
    by_feature = {
        change.name: _row_gaps(first, last)[chosen]
        for change in features
        if change.curve_change and (first := change.curves[0]) and (last := change.curves[-1])
    }
    return tuple(
        RowChange(
            index,
            int(results[-1].features[0].rows[index]),
            tuple(
                float(result.predictions[index])
                for result in results
                if result.predictions is not None
            ),
            max(by_feature, key=lambda name: by_feature[name][place], default=None),
        )
        for place, index in enumerate(chosen)
    )


def _notes(
    names: Sequence[str], audits: Sequence[Audit], changes: OutputChanges, unshared: tuple[str, ...]
) -> tuple[str, ...]:
    notes = [
        f"{name}: {note}" for name, audit in zip(names, audits, strict=True) for note in audit.notes
    ]
    swept = {feature.name for result in changes.results for feature in result.features}
    if apart := sorted(swept - {change.name for change in changes.features}):
        notes.append(
            f"Not compared, because the models take different values of them: {listing(apart)}."
        )
    if unshared:
        notes.append(f"Not compared, because not every report has them: {listing(unshared)}.")
    left_out = (name for name, result in zip(names, changes.results, strict=True) if result.unswept)
    notes += [
        f"{name}: some features have no curves, so they are not compared." for name in left_out
    ]
    if any(feature.clipped_share for result in changes.results for feature in result.features):
        notes.append(
            "Some probabilities are exactly 0 or 1 and were clipped, which can exaggerate a difference."
        )
    return tuple(notes)
