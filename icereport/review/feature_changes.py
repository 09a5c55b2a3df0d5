"""
Lays each feature's curves under several models over each other, and says how its effect changed.

`unit` is the SD of the predictions, in which changes are stated, and `noise` is the size up to
which a difference is only the models' rounding.
"""

from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations

import numpy as np

from icereport.maths import moments
from icereport.results.audit import Audit, OutputResult
from icereport.results.axis import Axis
from icereport.results.comparison import EffectKind, FeatureChange
from icereport.results.feature import FeatureResult
from icereport.review.aligning import on_one_axis
from icereport.review.moves import curve_sd, pooled_size, shape_changes

# Correlations between the old average curve and the new.
_SAME_SHAPE = 0.9
_OPPOSITE_SHAPE = -0.5
# Beside an effect ten times its size, a curve is flat and has no shape to compare.
_FLAT_RATIO = 0.1


def feature_changes(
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


def with_effect_kind(change: FeatureChange) -> FeatureChange:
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


def added_and_dropped(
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
