"""What-if curves for a single row: its prediction as each feature in turn is changed."""

from dataclasses import dataclass

import numpy as np

from icereport.results.axis import Axis


@dataclass(frozen=True, eq=False)
class Sweep:
    """One row's curve along one feature."""

    value: np.ndarray  # () the row's own position on the axis; NaN if missing
    curve: np.ndarray  # (G), then the "missing" position if the feature has one
    extrapolated: np.ndarray  # (G) booleans
    other_curve: np.ndarray | None = None  # `curve` on the features' other scale, if there is one
    left_out: str = ""  # the row's own level, if the grid lacks it
    # (2, 2) below the row's own value and above it: the nearest position at which it crosses the
    # threshold, and the response there. NaN if there is none, and None if it was not looked for.
    crossings: np.ndarray | None = None

    def own_text(self, axis: Axis) -> str:
        """The row's own value."""
        return self.left_out or axis.label(float(self.value))

    @property
    def effect(self) -> float:
        """How far the feature can move this row's prediction."""
        return float(np.ptp(self.curve))


@dataclass(frozen=True, eq=False)
class Profile:
    """One row's curves along every feature."""

    name: str  # its id, "row 17", or "new row 1"
    prediction: float
    sweeps: dict[str, Sweep]  # by feature
    row: int | None = None  # its position in X; None for a new row
    other_prediction: float | None = None  # on the features' other scale, if there is one
