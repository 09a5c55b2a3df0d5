"""
Finds each curve's worst move against a rule.

Curves are (rows, points), with NaN at a point that does not count. Each point comes with its
`slack`: how far rounding may have moved it. That differs from point to point, so that one huge
prediction at the end of a range does not hide a breach in the middle.
"""

from typing import NamedTuple

import numpy as np

DIRECTIONS = ("increasing", "decreasing")
BLANK_RULES = ("no_fall_if_missing", "no_rise_if_missing")
INTERACTION_RULES = ("additive", "forbidden_pairs")
_FORBID_A_RISE = ("decreasing", "no_rise_if_missing")


class WorstMoves(NamedTuple):
    """For each row, the size of its worst move and the points that it goes from and to."""

    size: np.ndarray  # zero if rounding could explain it
    start: np.ndarray
    end: np.ndarray


def worst_moves(rule: str, curves: np.ndarray, slack: np.ndarray | float) -> WorstMoves:
    """
    The worst move of each curve. For an interaction, `curves` are differences between two curves.

    A fall is measured from the highest point so far, so that many small falls add up.
    """
    if rule in _FORBID_A_RISE:
        curves = -curves
    at_least = np.fmax(curves - slack, -np.inf)  # `fmax` and `fmin` replace NaN
    at_most = np.fmin(curves + slack, np.inf)
    if rule in (*DIRECTIONS, *BLANK_RULES):
        low = (np.maximum.accumulate(at_least, axis=1) - at_most).argmax(axis=1)
        earlier = np.where(np.arange(curves.shape[1]) <= low[:, None], at_least, -np.inf)
        # Searching backwards finds the last of several equal peaks, where the fall begins.
        high = curves.shape[1] - 1 - earlier[:, ::-1].argmax(axis=1)
    else:
        high = at_least.argmax(axis=1)
        low = at_most.argmin(axis=1)

    rows = np.arange(len(curves))
    is_real = at_least[rows, high] > at_most[rows, low]
    size = np.where(is_real, curves[rows, high] - curves[rows, low], 0.0)
    return WorstMoves(size, np.minimum(high, low), np.maximum(high, low))


def without_order(name: str) -> str:
    """Why a direction cannot be judged along a feature's levels, with the remedy."""
    return (
        f"{name!r} has levels in no declared order, so it cannot rise or fall; "
        "give it as an ordered category or as numbers."
    )


def typical_curve(curves: np.ndarray) -> int:
    """The index of the curve whose shape is nearest to the median shape."""
    finite = np.nan_to_num(curves)
    shapes = finite - np.median(finite, axis=1, keepdims=True)
    return int(np.abs(shapes - np.median(shapes, axis=0)).sum(axis=1).argmin())
