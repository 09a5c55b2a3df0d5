"""Finds the curves that go the wrong way, for the rules `increasing` and `decreasing`."""

from dataclasses import dataclass

import numpy as np

from icereport.errors import SettingsError
from icereport.results.feature import FeatureResult


@dataclass(frozen=True, eq=False)
class Breaches:
    """The rows whose curves go the wrong way by more than `allowed`."""

    rows: np.ndarray  # (n) booleans, for the computed rows
    allowed: float  # the tolerance, or the model's rounding if that is more
    # The largest move the wrong way: its row's index, its two grid indices, and its size.
    worst_row: int
    start: int
    end: int
    size: float


def breaches(
    feature: FeatureResult, increasing: bool, tolerance: float, near_data: bool = False
) -> Breaches:
    """
    Find the curves that fall if they should be `increasing`, or else those that rise.

    Each point is measured from the curve's best point so far, so many small steps add up. With
    `near_data`, points that are marked as extrapolation are passed over.
    """
    if feature.axis.nominal and not feature.axis.ordered:
        raise SettingsError(
            f"{feature.name!r} has levels in no declared order, so it cannot rise or fall; "
            "give it as an ordered category or as numbers."
        )
    should_rise = feature.ice if increasing else -feature.ice
    counts = np.ones(should_rise.shape, dtype=bool)
    if near_data:
        counts = ~feature.extrapolated
    heights = np.where(counts, should_rise, -np.inf)
    falls = np.where(counts, np.maximum.accumulate(heights, axis=1) - should_rise, 0)  # (n, G)

    row, end = np.unravel_index(falls.argmax(), falls.shape)
    # Searching backwards finds the last of several equal peaks, where the fall begins.
    start = end - heights[row, end::-1].argmax()
    allowed = max(tolerance, feature.rounding_move)
    in_breach = falls.max(axis=1) > allowed
    return Breaches(in_breach, allowed, int(row), int(start), int(end), float(falls[row, end]))
