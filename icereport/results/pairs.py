"""The interaction of two features, as measured on a two-way grid or estimated from curves."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from icereport.results.axis import Axis
from icereport.results.evidence import Evidence


@dataclass(frozen=True, eq=False)
class Pair:
    """
    Two-way partial dependence, on coarser grids of A cells for the feature and B for the partner.

    Where an array has one more cell than its axis has points, that last cell is "missing".
    """

    feature: Axis
    partner: Axis
    dependence: np.ndarray  # (A, B)
    interaction: np.ndarray  # (A, B) what the two one-way curves leave unexplained
    counts: np.ndarray  # (A, B) rows of the data nearest to each cell
    strength: float  # the interaction's SD over the data
    h2: float  # Friedman's H squared
    row_strength: float  # the strength taken row by row, so that opposite ones do not cancel
    evidence: Evidence | None = None  # None if it was not tested

    def __post_init__(self) -> None:
        shapes = {self.dependence.shape, self.interaction.shape, self.counts.shape}
        sizes = zip(self.counts.shape, self.axes, strict=True)
        fits_grids = all(size - len(axis.grid) in (0, 1) for size, axis in sizes)
        if len(shapes) > 1 or not fits_grids:
            raise ValueError(f"the two-way plot of {self.names} does not match its grids")

    @property
    def axes(self) -> tuple[Axis, Axis]:
        """The feature's axis and the partner's."""
        return self.feature, self.partner

    @property
    def names(self) -> tuple[str, str]:
        """The feature's name and the partner's."""
        return self.feature.name, self.partner.name


@dataclass(frozen=True)
class PairEstimate:
    """
    The size of a pair's interaction, for a pair that need not have a two-way plot.

    `source` says how it was found:

    - "two-way": it is the measured `Pair.strength`.
    - "screen": from predictions with the two features swapped between rows. It is zero only if
      they do not interact, and is otherwise about one to two times the measured strength.
    - "partners": from the one-way curves, in reports of format 1. It can be many times too low.
    """

    feature: str
    partner: str
    strength: float
    source: Literal["partners", "screen", "two-way"] = "partners"
