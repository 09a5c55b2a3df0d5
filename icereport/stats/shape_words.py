"""Describes a curve's shape in a phrase that follows "the prediction", such as "rises by 2.1"."""

import numpy as np

from icereport.results.axis import Axis, rough_text
from icereport.results.curves import Curves
from icereport.results.shape import Turns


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

    turns = Turns.of(curve)
    if turns.too_many:
        return f"goes up and down over a range of {rough_text(height)}"
    if turns.named:
        return turns.phrase(axis)
    move = float(curve[-1] - curve[0])
    words = f"{'rises' if move > 0 else 'falls'} by {rough_text(abs(move))}"
    if turns.count:
        return f"{words} overall"
    return words
