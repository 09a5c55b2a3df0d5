"""Interactions that appeared, vanished or changed in strength."""

from collections.abc import Sequence

from icereport.results.audit import OutputResult
from icereport.results.comparison import FeatureChange, InteractionChange

_NOTABLE = 0.02  # of the SD of the predictions
_NEW_RATIO = 4  # one strength this many times the other: appeared or vanished
_CHANGED_RATIO = 1.5
_UNLISTED = (
    0.15  # a pair too weak to be a partner is below about this share of either feature's spread
)


def interaction_changes(
    old: OutputResult, new: OutputResult, features: Sequence[FeatureChange], unit: float
) -> tuple[InteractionChange, ...]:
    """Pairs first; then features whose spread changed with no pair to account for it."""
    before, after = _strengths(old), _strengths(new)
    moved = {change.name: change.curve_change * unit for change in features if all(change.curves)}
    found = []
    for key, (names, _) in (before | after).items():
        was, now = (
            listed[key][1] if key in listed else _at_most(result, names)
            for listed, result in ((before, old), (after, new))
        )
        # A bound says that a pair is weak, never that it is the stronger one.
        is_known = key in (after if now > was else before)
        # A measurement and an estimate of one pair differ too, so the curves themselves must have moved.
        has_moved = max(moved.get(name, 0) for name in names) >= abs(now - was) / 2
        if is_known and has_moved and (change := _change(*names, was, now, unit)):
            found.append(change)
    named = {name for change in found for name in (change.feature, change.partner)}
    for name in [name for name in new.by_name if name in old.by_name and name not in named]:
        was, now = (
            max(r.by_name[name].scores.cice_spread, r.by_name[name].scores.missing_spread)
            for r in (old, new)
        )
        if change := _change(name, None, was, now, unit):
            found.append(change)
    return tuple(
        sorted(found, key=lambda change: (change.partner is None, -abs(change.new - change.old)))
    )


def _strengths(result: OutputResult) -> dict[frozenset[str], tuple[tuple[str, str], float]]:
    estimated = [((pair.feature, pair.partner), pair.strength) for pair in result.pair_estimates]
    measured = [(pair.names, pair.strength) for pair in result.pairs]
    return {frozenset(names): (names, strength) for names, strength in estimated + measured}


def _at_most(result: OutputResult, names: tuple[str, str]) -> float:
    spreads = [result.by_name[name].scores.cice_spread for name in names if name in result.by_name]
    return _UNLISTED * min(spreads) if len(spreads) == 2 else 0.0


def _change(
    feature: str, partner: str | None, old: float, new: float, unit: float
) -> InteractionChange | None:
    weaker, stronger = sorted((old, new))
    if stronger - weaker < _NOTABLE * unit or stronger < _CHANGED_RATIO * weaker:
        return None
    if stronger >= _NEW_RATIO * weaker:
        return InteractionChange(
            feature, partner, old, new, "appeared" if new > old else "vanished"
        )
    return InteractionChange(feature, partner, old, new, "stronger" if new > old else "weaker")
