"""Finds the interactions that appeared, vanished or changed in strength between two models."""

from collections.abc import Sequence
from typing import NamedTuple

from icereport.results.audit import OutputResult
from icereport.results.comparison import FeatureChange, InteractionChange, InteractionKind
from icereport.results.feature import FeatureResult

_NOTABLE_SHARE_OF_SD = 0.02
# Ratios of the greater strength to the lesser.
_CHANGED_RATIO = 1.5
_APPEARED_RATIO = 4
# A pair too weak to be listed is below about this share of either feature's spread.
_UNLISTED_SHARE = 0.15


class _ListedPair(NamedTuple):
    names: tuple[str, str]
    strength: float


def interaction_changes(
    old: OutputResult, new: OutputResult, features: Sequence[FeatureChange], unit: float
) -> tuple[InteractionChange, ...]:
    """
    Pairs whose strength changed, then features whose spread changed with no pair to account for it.

    Each group has its largest change first. `unit` is the SD of the predictions.
    """
    changes = _pair_changes(old, new, features, unit)
    accounted_for = {change.feature for change in changes} | {change.partner for change in changes}
    for name, feature in new.by_name.items():
        if name not in old.by_name or name in accounted_for:
            continue
        before = _spread(old.by_name[name])
        after = _spread(feature)
        kind = _kind(before, after, unit)
        if kind is not None:
            changes.append(InteractionChange(name, None, before, after, kind))
    changes.sort(key=lambda change: (change.partner is None, -abs(change.new - change.old)))
    return tuple(changes)


def _pair_changes(
    old: OutputResult, new: OutputResult, features: Sequence[FeatureChange], unit: float
) -> list[InteractionChange]:
    old_pairs = _listed_pairs(old)
    new_pairs = _listed_pairs(new)
    curve_moves = {
        change.name: change.curve_change * unit for change in features if all(change.curves)
    }
    changes = []
    for key, pair in (old_pairs | new_pairs).items():
        before = _strength(old, old_pairs.get(key), pair.names)
        after = _strength(new, new_pairs.get(key), pair.names)
        # An upper bound can say that a pair is weak, but never that it is the stronger one.
        stronger_side = new_pairs if after > before else old_pairs
        if key not in stronger_side:
            continue
        # A measurement and an estimate of one pair differ too, so the curves must have moved.
        curve_move = max(curve_moves.get(name, 0) for name in pair.names)
        kind = _kind(before, after, unit)
        if kind is not None and curve_move >= abs(after - before) / 2:
            changes.append(InteractionChange(*pair.names, before, after, kind))
    return changes


def _listed_pairs(result: OutputResult) -> dict[frozenset[str], _ListedPair]:
    """The pairs that a result has a strength for. A measurement replaces an estimate."""
    pairs = {}
    for estimate in result.pair_estimates:
        names = (estimate.feature, estimate.partner)
        pairs[frozenset(names)] = _ListedPair(names, estimate.strength)
    for measured in result.pairs:
        pairs[frozenset(measured.names)] = _ListedPair(measured.names, measured.strength)
    return pairs


def _strength(result: OutputResult, listed: _ListedPair | None, names: tuple[str, str]) -> float:
    """A pair's listed strength or, if it is not listed, an upper bound."""
    if listed is not None:
        return listed.strength
    if any(name not in result.by_name for name in names):
        return 0.0
    return _UNLISTED_SHARE * min(result.by_name[name].scores.cice_spread for name in names)


def _spread(feature: FeatureResult) -> float:
    return max(feature.scores.cice_spread, feature.scores.missing_spread)


def _kind(before: float, after: float, unit: float) -> InteractionKind | None:
    """What to call a change of strength, or None if it is too small to name."""
    weaker, stronger = sorted((before, after))
    if stronger - weaker < _NOTABLE_SHARE_OF_SD * unit or stronger < _CHANGED_RATIO * weaker:
        return None
    if stronger >= _APPEARED_RATIO * weaker:
        return "appeared" if after > before else "vanished"
    return "stronger" if after > before else "weaker"
