"""The interaction of two features, as measured on a two-way grid or estimated from curves."""

from dataclasses import dataclass

import numpy as np

from icereport.results.axis import Axis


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
    """A pair's strength as read from the one-way curves, which costs no prediction."""

    feature: str
    partner: str
    strength: float
