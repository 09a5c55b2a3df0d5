"""Two features together."""

from dataclasses import dataclass

import numpy as np

from icereport.results.axis import Axis


@dataclass(frozen=True, eq=False)
class Pair:
    """Two-way partial dependence on coarser grids of A and B cells. A cell beyond the grid is "missing"."""

    feature: Axis
    partner: Axis
    dependence: np.ndarray  # (A, B)
    interaction: np.ndarray  # (A, B) what the two one-way curves leave unexplained
    counts: np.ndarray  # (A, B) rows of the data nearest to each cell
    strength: float  # the interaction's SD over the data
    h2: float  # Friedman's H squared
    row_strength: (
        float  # the same size taken row by row, so that opposite interactions do not cancel
    )

    def __post_init__(self) -> None:
        shapes = {self.dependence.shape, self.interaction.shape, self.counts.shape}
        extra = {
            size - len(axis.grid) for size, axis in zip(self.counts.shape, self.axes, strict=True)
        }
        if len(shapes) > 1 or extra - {0, 1}:
            raise ValueError(f"the two-way plot of {self.names} does not match its grids")

    @property
    def axes(self) -> tuple[Axis, Axis]:
        return self.feature, self.partner

    @property
    def names(self) -> tuple[str, str]:
        return self.feature.name, self.partner.name


@dataclass(frozen=True)
class PairEstimate:
    """A pair's strength as read from the one-way curves, which costs no prediction."""

    feature: str
    partner: str
    strength: float
