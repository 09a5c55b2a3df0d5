"""Finds the curves that go the wrong way, for the rules `increasing` and `decreasing`."""

from dataclasses import dataclass

import numpy as np

from icereport.errors import SettingsError
from icereport.results.axis import number_text
from icereport.results.curves import Curves


@dataclass(frozen=True)
class Breaches:
    """The rows whose curves go the wrong way by more than `allowed`."""

    count: int
    share: float  # of the rows, by weight
    allowed: float  # the tolerance, or the model's rounding if that is more
    worst: str  # the largest move the wrong way, in words


def breaches(curves: Curves, increasing: bool, tolerance: float, name_rows: bool) -> Breaches:
    """
    Find the curves that fall if they should be `increasing`, or else those that rise.

    Each point is measured from the curve's best point so far, so many small steps add up.
    """
    if curves.axis.nominal and not curves.axis.ordered:
        raise SettingsError(
            f"{curves.name!r} has levels in no declared order, so it cannot rise or fall; "
            "give it as an ordered category or as numbers."
        )
    allowed = max(tolerance, curves.rounding_move)
    should_rise = curves.ice if increasing else -curves.ice
    falls = np.maximum.accumulate(should_rise, axis=1) - should_rise  # (n, G)
    in_breach = falls.max(axis=1) > allowed

    row, end = np.unravel_index(falls.argmax(), falls.shape)
    # Searching backwards finds the last of several equal peaks, where the fall begins.
    start = end - should_rise[row, end::-1].argmax()
    who = f"row {curves.rows[row]}" if name_rows else "a row"
    verb = "falls" if increasing else "rises"
    labels = curves.axis.labels
    worst = (
        f"{who} {verb} by {number_text(falls[row, end])} "
        f"as {curves.name} goes from {labels[start]} to {labels[end]}"
    )
    return Breaches(int(in_breach.sum()), float(curves.row_shares @ in_breach), allowed, worst)
