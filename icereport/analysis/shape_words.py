"""Describes a curve's shape in a phrase that follows "the prediction", such as "rises by 2.1"."""

import numpy as np

from icereport.results.axis import Axis, rough_text
from icereport.results.curves import Curves

_LEAST_REVERSAL = 0.25  # of the curve's range, for a peak or a dip to count
_MOST_TURNS = 5


def describe_average(curves: Curves) -> str:
    """The average curve in words. The step to "missing" is named if it is larger than the rest."""
    words = describe(curves.axis, curves.pdp, curves.noise)
    if curves.missing is None:
        return words
    step = float(curves.average[-1] - curves.pdp @ curves.axis.shares)
    if abs(step) <= max(float(np.ptp(curves.pdp)), 8 * curves.noise):
        return words
    direction = "higher" if step > 0 else "lower"
    return (
        f"is {rough_text(abs(step))} {direction} where {curves.name} is missing, "
        f"and otherwise {words}"
    )


def describe(axis: Axis, curve: np.ndarray, flat_within: float) -> str:
    """A (G) curve in words. One whose range is at most `flat_within` "hardly changes"."""
    height = float(np.ptp(curve))
    if height <= flat_within:
        return "hardly changes"
    if axis.nominal:
        highest = axis.spoken(float(curve.argmax()))
        lowest = axis.spoken(float(curve.argmin()))
        return f"is {rough_text(height)} higher at {highest} than at {lowest}"

    peaks, dips = _turning_points(curve, _LEAST_REVERSAL * height)
    if not peaks and not dips:
        if curve.argmax() > curve.argmin():
            return f"rises by {rough_text(height)}"
        return f"falls by {rough_text(height)}"
    if len(peaks) + len(dips) > _MOST_TURNS:
        return f"goes up and down over a range of {rough_text(height)}"
    if len(peaks) >= len(dips):
        return f"peaks at {_places_text(axis, peaks)}"
    return f"dips at {_places_text(axis, dips)}"


def _places_text(axis: Axis, indices: list[int]) -> str:
    *earlier, last = [axis.label(axis.positions[index], 3) for index in indices]
    if earlier:
        return f"{axis.name} = {', '.join(earlier)} and {last}"
    return f"{axis.name} = {last}"


def _turning_points(curve: np.ndarray, reversal: float) -> tuple[list[int], list[int]]:
    """The inner peaks and dips that the curve both reaches and leaves by more than `reversal`."""
    peaks = []
    dips = []
    trend = "none yet"
    lowest = highest = 0  # indices of the extremes since the trend last changed
    for index, value in enumerate(curve):
        if value > curve[highest]:
            highest = index
        if value < curve[lowest]:
            lowest = index
        if trend != "falling" and curve[highest] - value > reversal:
            if trend == "rising":
                peaks.append(highest)
            trend = "falling"
            lowest = index
        elif trend != "rising" and value - curve[lowest] > reversal:
            if trend == "falling":
                dips.append(lowest)
            trend = "rising"
            highest = index
    return peaks, dips
