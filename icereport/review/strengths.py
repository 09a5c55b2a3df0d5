"""Says what a report knows of one pair's strength: a measurement, or only a safe upper bound."""

from dataclasses import dataclass
from math import inf

import numpy as np

from icereport.maths import moments
from icereport.results.audit import OutputResult
from icereport.results.feature import FeatureResult
from icereport.results.pairs import Pair

# A measured strength stays below this many times the pair's size in the screen, and the spread of
# either of its features.
_BOUND_MARGIN = 1.5


@dataclass(frozen=True, eq=False)
class Strength:
    """The strength of one pair in one model, in prediction units."""

    measured: float | None  # as `pairs=[that pair]` gives it
    at_most: float
    plot: Pair | None = None


def strength_of(result: OutputResult, names: tuple[str, str]) -> Strength:
    """What `result` holds on the pair. An estimate of format 1 is too rough to count."""
    for pair in result.pairs:
        if set(pair.names) == set(names):
            return Strength(pair.strength, pair.strength, pair)
    features = [result.by_name[name] for name in names if name in result.by_name]
    if any(feature.scores.is_additive for feature in features):
        return Strength(0.0, 0.0)

    sizes = [spread_of(feature) for feature in features]
    for listed in result.pair_estimates:
        if {listed.feature, listed.partner} != set(names):
            continue
        if listed.source == "two-way":
            return Strength(listed.strength, listed.strength)
        if listed.source == "screen":
            sizes.append(listed.strength)
    return Strength(None, _BOUND_MARGIN * min(sizes, default=inf))


def spread_of(feature: FeatureResult) -> float:
    """The feature's spread, or what its "missing" position alone would give if that is more."""
    return max(feature.scores.cice_spread, feature.scores.spread_through_missing)


def interaction_difference(old: Strength, new: Strength) -> Pair | None:
    """
    The newer two-way plot, with the change in the interaction in place of the interaction.

    Its `strength` is the SD of that change over the data. None unless both models' interactions
    are known on the same cells.
    """
    plot = new.plot or old.plot
    if plot is None:
        return None
    before = _surface_like(plot, old)
    after = _surface_like(plot, new)
    if before is None or after is None:
        return None
    difference = after - before
    counts = plot.counts.ravel()
    if not (counts == 1).any():  # without row values small counts read zero, and all of them may
        counts = np.maximum(counts, 1)
    size = float(moments.sd(difference.ravel(), counts / counts.sum()))
    return Pair(plot.feature, plot.partner, difference, difference, plot.counts, size, 0.0, size)


def _surface_like(plot: Pair, strength: Strength) -> np.ndarray | None:
    """(A, B) one model's interaction on the cells of `plot`, if it is known there."""
    own = strength.plot
    if own is None:
        if strength.measured == 0:
            return np.zeros_like(plot.interaction)
        return None
    axes = own.axes
    surface = own.interaction
    if own.names != plot.names:
        axes = (own.partner, own.feature)
        surface = surface.T
    if surface.shape != plot.interaction.shape:
        return None
    for axis, like in zip(axes, plot.axes, strict=True):
        if axis.levels != like.levels or axis.positions.shape != like.positions.shape:
            return None
        if not np.allclose(axis.positions, like.positions, rtol=1e-6, atol=0):
            return None
    return surface
