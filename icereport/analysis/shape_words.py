"""A curve's shape, as a phrase that follows "the prediction"."""

import numpy as np

from icereport.results.axis import Axis, rough_text
from icereport.results.curves import Curves

_TURN = 0.25  # a reversal counts when it takes back this share of the curve's range


def describe_average(curves: Curves) -> str:
    """Also tells of "missing", if the step to it is large beside the rest."""
    words = describe(curves.axis, curves.pdp, curves.noise)
    step = float(curves.average[-1] - curves.pdp @ curves.axis.shares)
    if curves.missing is None or abs(step) <= max(float(np.ptp(curves.pdp)), 8 * curves.noise):
        return words
    size = f"{rough_text(abs(step))} {'higher' if step > 0 else 'lower'}"
    return f"is {size} where {curves.name} is missing, and otherwise {words}"


def describe(axis: Axis, curve: np.ndarray, flat_within: float) -> str:
    height = float(np.ptp(curve))
    if height <= flat_within:
        return "hardly changes"
    if axis.nominal:
        highest, lowest = axis.spoken(float(curve.argmax())), axis.spoken(float(curve.argmin()))
        return f"is {rough_text(height)} higher at {highest} than at {lowest}"
    turns = _turning_points(curve, _TURN * height)
    if not turns:
        rises = curve.argmax() > curve.argmin()
        return f"{'rises' if rises else 'falls'} by {rough_text(height)}"
    if len(turns) > 5:
        return f"goes up and down over a range of {rough_text(height)}"
    peaks = [axis.label(axis.positions[index], 3) for index, is_peak in turns if is_peak]
    dips = [axis.label(axis.positions[index], 3) for index, is_peak in turns if not is_peak]
    verb, places = ("peaks", peaks) if len(peaks) >= len(dips) else ("dips", dips)
    return f"{verb} at {axis.name} = {' and '.join(filter(None, [', '.join(places[:-1]), places[-1]]))}"


def _turning_points(curve: np.ndarray, reversal: float) -> list[tuple[int, bool]]:
    """Inner peaks (True) and dips (False) that the curve reaches, and leaves, by more than `reversal`."""
    turns: list[tuple[int, bool]] = []
    lowest = highest = direction = 0
    for index, value in enumerate(curve):
        highest = index if value > curve[highest] else highest
        lowest = index if value < curve[lowest] else lowest
        if direction >= 0 and curve[highest] - value > reversal:
            turns += [(highest, True)] if direction else []
            direction, lowest = -1, index
        elif direction <= 0 and value - curve[lowest] > reversal:
            turns += [(lowest, False)] if direction else []
            direction, highest = 1, index
    return turns
