"""Names the interactions that moved by more than a retrain moves them."""

from dataclasses import replace
from math import hypot

from icereport.results.audit import OutputResult
from icereport.results.comparison import InteractionChange, InteractionKind
from icereport.results.retraining import Moves, PairMove
from icereport.review.strengths import Strength, interaction_difference, spread_of, strength_of
from icereport.review.yardstick import Limits

MOST_PAIRS = 8
# Ratios of the greater strength to the lesser.
_CHANGED_RATIO = 1.3
_APPEARED_RATIO = 4
# Two unrelated interactions lie the hypotenuse of their sizes apart, and opposite ones further.
_OPPOSITE_RATIO = 1.25


def moved_pairs(moves: Moves, limits: Limits) -> list[PairMove]:
    """The pairs that are worth measuring in both models, the largest move first."""
    return [pair for pair in moves.pairs if pair.size > limits.pair][:MOST_PAIRS]


def interaction_changes(
    old: OutputResult, new: OutputResult, moves: Moves, limits: Limits, unit: float
) -> tuple[InteractionChange, ...]:
    """
    Pairs that changed, then features whose curves changed with no such pair to account for it.

    A pair is named only if each model's strength was measured or is safely bounded. Each group has
    its largest change first. `unit` is the SD of the predictions.
    """
    pairs = []
    unnamed_sizes: dict[str, float] = {}
    for move in moved_pairs(moves, limits):
        change = _pair_change(old, new, move, unit)
        if change is None:
            for name in (move.feature, move.partner):
                unnamed_sizes.setdefault(name, move.size)
        elif change.size > limits.pair / 2:  # or else the measurement does not bear the move out
            pairs.append(change)

    named = {change.feature for change in pairs} | {change.partner for change in pairs}
    lone = []
    for name in moves.spreads:
        change = _feature_change(old, new, name, moves, unit)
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


def _feature_change(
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
