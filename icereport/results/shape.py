"""Finds what can be said of a curve's shape: its peaks and dips, and where two curves part."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from icereport.results.axis import Axis

NEARLY_ALL = 0.85  # of a curve's largest move: a sentence names no smaller one in its place
_LEAST_LEG = 1 / 3  # of the largest move, for the one before or after it to be told too
_LEAST_REVERSAL = 0.25  # of the curve's range, for a turn to count
_MOST_TURNS = 5
_LEVEL_WITH_EXTREME = 0.005  # of the range: a point this close to an extreme is as good as it
_FLAT_SHARE = 0.03  # of the steepest of several curves
_NEGLIGIBLE_SHARE = 0.03  # of the difference between two groups' moves


@dataclass(frozen=True)
class Turns:
    """
    Where a curve changes direction, as grid indices.

    A peak is well above both ends of the curve, and a dip well below both. A bump on the way down
    is neither, but is counted.
    """

    peaks: tuple[int, ...]
    dips: tuple[int, ...]
    count: int

    @classmethod
    def of(cls, curve: np.ndarray) -> "Turns":
        """The turns of a (G) curve."""
        reversal = _LEAST_REVERSAL * float(np.ptp(curve))
        tops, bottoms = _turning_points(curve, reversal)
        ends = curve[[0, -1]]
        return cls(
            peaks=tuple(index for index in tops if curve[index] > ends.max() + reversal),
            dips=tuple(index for index in bottoms if curve[index] < ends.min() - reversal),
            count=len(tops) + len(bottoms),
        )

    @property
    def too_many(self) -> bool:
        """Whether there are more turns than a sentence can list."""
        return self.count > _MOST_TURNS

    @property
    def named(self) -> tuple[int, ...]:
        """The peaks and dips that `phrase` names."""
        if self.too_many:
            return ()
        return self.peaks + self.dips

    def phrase(self, axis: Axis, conjugate: Callable[[str], str] = "{}s".format) -> str:
        """The peaks and dips in words: "peaks at hr = 8 and 17". There must be some."""
        phrases = []
        if self.peaks:
            phrases.append(f"{conjugate('peak')} at {_places_text(axis, self.peaks)}")
        if self.dips:
            phrases.append(f"{conjugate('dip')} at {_places_text(axis, self.dips)}")
        return " and ".join(phrases)


def flat_limit(curves: list[np.ndarray], noise: float) -> float:
    """The largest move that counts as hardly any, beside the steepest of some (G) curves."""
    steepest = max(float(np.ptp(curve)) for curve in curves)
    return max(_FLAT_SHARE * steepest, noise)


def widest_span(curve: np.ndarray, usable: np.ndarray | None = None) -> tuple[int, int]:
    """
    The grid indices, in order, between which a (G) curve moves most.

    Only the `usable` points (G booleans) count. Of a level stretch, the nearest point is taken.
    """
    indices = np.arange(len(curve))
    if usable is not None:
        indices = indices[usable]
    values = curve[indices]
    slack = _LEVEL_WITH_EXTREME * np.ptp(values)
    lows = indices[values <= values.min() + slack]
    highs = indices[values >= values.max() - slack]
    distances = np.abs(lows[:, None] - highs[None, :])
    low, high = np.unravel_index(distances.argmin(), distances.shape)
    start, end = sorted((int(lows[low]), int(highs[high])))
    return start, end


def main_span(curve: np.ndarray, near_data: np.ndarray) -> tuple[int, int]:
    """A (G) curve's largest move, or one nearly as large whose ends are `near_data`."""
    if near_data.any() and np.ptp(curve[near_data]) >= NEARLY_ALL * np.ptp(curve):
        return widest_span(curve, near_data)
    return widest_span(curve)


def course(curve: np.ndarray, near_data: np.ndarray) -> tuple[int, ...]:
    """
    The two to four grid indices through which a sentence follows a (G) curve.

    They are the ends of its largest move, with the move before it and the move after it if those
    are large too, as in a U.
    """
    start, end = main_span(curve, near_data)
    upright = curve if curve[end] > curve[start] else -curve
    least = _LEAST_LEG * np.ptp(curve)
    # Before the largest rise the curve can only have fallen, and likewise after it.
    before = _furthest((upright - upright[start])[start::-1], near_data[start::-1], least)
    after = _furthest((upright[end] - upright)[end:], near_data[end:], least)
    return tuple(sorted({start - before, start, end, end + after}))


def _furthest(distances: np.ndarray, near_data: np.ndarray, least: float) -> int:
    """The first index at which the distance is greatest, or 0 if that is under `least`."""
    if distances.max() < least:
        return 0
    if near_data.any() and distances[near_data].max() >= NEARLY_ALL * distances.max():
        distances = np.where(near_data, distances, 0)
    return int(np.argmax(distances >= (1 - _LEVEL_WITH_EXTREME) * distances.max()))


def parting_span(gap: np.ndarray, near_data: np.ndarray) -> tuple[int, int]:
    """
    The grid indices between which two curves part most, given the (G) `gap` between them.

    The span starts and ends at points that are `near_data` (G booleans), if that keeps at least
    half of the parting.
    """
    if near_data.any() and np.ptp(gap[near_data]) >= np.ptp(gap) / 2:
        return widest_span(gap, near_data)
    return widest_span(gap)


def directions(
    curves: Sequence[np.ndarray], contrasted: Sequence[np.ndarray], span: tuple[int, int]
) -> list[int]:
    """
    For each (G) curve, 1 if it rises over the span and -1 if it falls.

    It is 0 if the move is negligible beside the difference between two `contrasted` curves' moves.
    """
    start, end = span
    first, second = contrasted
    gap = first - second
    negligible = _NEGLIGIBLE_SHARE * abs(gap[end] - gap[start])
    moves = np.array([curve[end] - curve[start] for curve in curves])
    return np.where(np.abs(moves) > negligible, np.sign(moves), 0).astype(int).tolist()


def _places_text(axis: Axis, indices: tuple[int, ...]) -> str:
    *earlier, last = [axis.spoken(axis.positions[index]) for index in indices]
    if earlier:
        return f"{axis.name} = {', '.join(earlier)} and {last}"
    return f"{axis.name} = {last}"


def _turning_points(curve: np.ndarray, reversal: float) -> tuple[list[int], list[int]]:
    """The inner tops and bottoms that the curve reaches and leaves by more than `reversal`."""
    tops = []
    bottoms = []
    trend = "none yet"
    lowest = highest = 0  # indices of the extremes since the trend last changed
    for index, value in enumerate(curve):
        if value > curve[highest]:
            highest = index
        if value < curve[lowest]:
            lowest = index
        if trend != "falling" and curve[highest] - value > reversal:
            if trend == "rising":
                tops.append(highest)
            trend = "falling"
            lowest = index
        elif trend != "rising" and value - curve[lowest] > reversal:
            if trend == "falling":
                bottoms.append(lowest)
            trend = "rising"
            highest = index
    return tops, bottoms
