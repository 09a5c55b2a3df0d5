"""Curves that go the wrong way."""

from dataclasses import dataclass

import numpy as np

from icereport.errors import SettingsError
from icereport.results.axis import number_text
from icereport.results.curves import Curves


@dataclass(frozen=True)
class Breaches:
    count: int
    share: float
    allowed: float
    worst: str


def breaches(curves: Curves, increasing: bool, tolerance: float, name_rows: bool) -> Breaches:
    """A curve is judged against its highest point so far, so many small falls add up."""
    if curves.axis.nominal and not curves.axis.ordered:
        raise SettingsError(
            f"{curves.name!r} has levels in no declared order, so it cannot rise or fall; "
            "give it as an ordered category or as numbers."
        )
    allowed = max(tolerance, 8 * curves.noise)
    rising = curves.ice if increasing else -curves.ice
    falls = np.maximum.accumulate(rising, axis=1) - rising
    in_breach = falls.max(axis=1) > allowed
    row, end = np.unravel_index(falls.argmax(), falls.shape)
    start = end - rising[row, end::-1].argmax()
    labels, who = curves.axis.labels, f"row {curves.rows[row]}" if name_rows else "a row"
    worst = (
        f"{who} {'falls' if increasing else 'rises'} by {number_text(falls[row, end])} "
        f"as {curves.name} goes from {labels[start]} to {labels[end]}"
    )
    return Breaches(int(in_breach.sum()), float(curves.row_shares @ in_breach), allowed, worst)
