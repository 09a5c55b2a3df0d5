"""One feature's curves for one output, and the views of them that need no model."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from icereport.errors import SettingsError, unknown_name
from icereport.maths import moments, smoother, spread
from icereport.results.axis import Axis


class Dispersion(NamedTuple):
    """The SD of the uncentred curves at each grid point (G), with its summary."""

    sd: np.ndarray
    minimum: float
    median: float
    maximum: float


@dataclass(frozen=True, eq=False)
class LevelSummary:
    """What is kept of the curves' levels when no row may be traced: P is G, plus one for "missing"."""

    average: np.ndarray  # (P)
    sd: np.ndarray  # (G)
    deciles: np.ndarray  # (2, G) the first and the ninth


@dataclass(frozen=True, eq=False)
class Curves:
    """`ice[i, g]` is the prediction for row `rows[i]` with the feature set to `grid[g]`."""

    axis: Axis
    rows: np.ndarray  # (n) positions in X
    ice: np.ndarray  # (n, G)
    scale: str
    noise: float = 0.0  # differences up to this size are the model's rounding
    missing: np.ndarray | None = None  # (n) predictions with the feature missing
    weights: np.ndarray | None = None  # (n)
    smooth: bool = True
    # Set by `row_values=False`. Each curve then keeps its shape but sits at the average level.
    summary: LevelSummary | None = None

    def __post_init__(self) -> None:
        per_row = [part.shape for part in (self.missing, self.weights) if part is not None]
        if self.ice.shape != (len(self.rows), len(self.grid)) or set(per_row) - {self.rows.shape}:
            raise ValueError(f"the curves of {self.name!r} do not match their rows and grid")

    def __repr__(self) -> str:
        return f"<Curves of {self.name!r}: {len(self.rows)} rows x {len(self.grid)} points, {self.scale}>"

    @property
    def name(self) -> str:
        return self.axis.name

    @property
    def grid(self) -> np.ndarray:
        return self.axis.grid

    @cached_property
    def row_shares(self) -> np.ndarray:
        """(n) row weights that sum to one."""
        return moments.normalised(self.weights, len(self.rows))

    @cached_property
    def pdp(self) -> np.ndarray:
        """(G) the average curve: the partial dependence."""
        return self.average[: len(self.grid)]

    @cached_property
    def average(self) -> np.ndarray:
        """`pdp`, followed by the average at the "missing" position if there is one."""
        return self.row_shares @ self.with_missing if self.summary is None else self.summary.average

    @property
    def with_missing(self) -> np.ndarray:
        """`ice`, with the "missing" position as one more column if there is one."""
        return self.ice if self.missing is None else np.column_stack([self.ice, self.missing])

    @property
    def position_shares(self) -> np.ndarray:
        """The share of rows at each column of `with_missing`."""
        shares, missing = self.axis.shares, self.axis.missing_share
        return shares if self.missing is None else np.append(shares * (1 - missing), missing)

    @cached_property
    def largest_move(self) -> float:
        """The most that the feature moves any row's prediction; zero if that is only rounding."""
        move = float(np.ptp(self.with_missing, axis=1).max())
        return move if move > 8 * self.noise else 0.0

    def centered(self, at: Any = None) -> np.ndarray:
        """(n, G) each curve less its value at the feature value `at`; the first grid point by default."""
        place = 0.0 if at is None else self._place_of(at)
        left = int(place)
        anchor = self.ice[:, left]
        if place > left:
            anchor = anchor + (place - left) * (self.ice[:, left + 1] - anchor)
        return self.ice - anchor[:, None]

    @cached_property
    def parallel(self) -> bool:
        """Whether the curves share one shape at every grid point, but for rounding."""
        even = moments.normalised(None, len(self.grid))
        return (
            spread.cice_spread(self.ice, even, moments.normalised(None, len(self.rows)))
            <= self.noise
        )

    @cached_property
    def derivative(self) -> np.ndarray | None:
        """(n, G) slopes, per day for dates; None for a nominal feature."""
        if self.axis.nominal:
            return None
        curves = self.pdp[None, :] if self.parallel else self.ice
        slopes = smoother.derivative(self.axis.positions, curves, self.smooth, self.noise)
        return np.repeat(slopes, len(self.rows), axis=0) if self.parallel else slopes

    @cached_property
    def derivative_sd(self) -> np.ndarray | None:
        """(G) the SD of the slopes over rows, with n - 1."""
        if self.derivative is None:
            return None
        return moments.sample_sd(self.derivative - self.derivative[0], self.row_shares)

    @property
    def regions(self) -> list[tuple[float, float]]:
        """
        Regions of interaction, as positions: stretches where the SD of the derivative is at least
        half-way from its lowest to its highest value. An SD that never falls below half its peak
        makes the whole grid one region.
        """
        sd, x = self.derivative_sd, self.axis.positions
        if sd is None or not sd.any():
            return []
        high = sd >= (0 if sd.min() >= sd.max() / 2 else (sd.min() + sd.max()) / 2)
        edges = np.concatenate([x[:1], (x[:-1] + x[1:]) / 2, x[-1:]])
        changes = np.flatnonzero(np.diff(high, prepend=False, append=False))
        return [(float(start), float(end)) for start, end in edges[changes].reshape(-1, 2)]

    @property
    def dispersion(self) -> Dispersion:
        sd = (
            moments.sample_sd(self.ice, self.row_shares)
            if self.summary is None
            else self.summary.sd
        )
        return Dispersion(sd, float(sd.min()), float(np.median(sd)), float(sd.max()))

    def to_frame(self) -> pl.DataFrame:
        """One row a curve point: `feature`, `row`, `value`, `ice`, `centered`, `derivative`."""
        count, points = self.ice.shape
        values = pl.Series(self.axis.levels if self.axis.nominal else self.grid)
        slopes = (
            pl.lit(None, pl.Float64)
            if self.derivative is None
            else pl.Series(self.derivative.ravel())
        )
        return pl.DataFrame({"row": np.repeat(self.rows, points)}).select(
            pl.lit(self.name).alias("feature"),
            "row",
            value=values.gather(np.tile(np.arange(points), count)),
            ice=pl.Series(self.ice.ravel()),
            centered=pl.Series(self.centered().ravel()),
            derivative=slopes,
        )

    def _place_of(self, at: Any) -> float:
        """The fractional grid index of a feature value."""
        if self.axis.nominal:
            for index, (level, label) in enumerate(zip(self.grid, self.axis.levels, strict=True)):
                if at in (level, label):
                    return index
            raise unknown_name(f"level of {self.name!r}", at, self.axis.levels)
        try:
            grid, value = _comparable(self.grid, at)
        except (TypeError, ValueError):
            grid, value = self.axis.positions, np.nan
        if not grid[0] <= value <= grid[-1]:
            labels = self.axis.labels
            raise SettingsError(
                f"Centre {self.name!r} on a value from {labels[0]} to {labels[-1]}, not {at!r}."
            )
        return float(np.interp(value, grid, np.arange(len(grid))))


def _comparable(grid: np.ndarray, value: Any) -> tuple[np.ndarray, float]:
    if grid.dtype.kind not in "mM":
        return grid.astype(float), float(
            grid.dtype.type(value) if grid.dtype.kind == "f" else value
        )
    import pandas as pd

    moment = (pd.Timestamp(value) if grid.dtype.kind == "M" else pd.Timedelta(value)).to_numpy()
    second = np.timedelta64(1, "s")
    return (grid - grid[0]) / second, float((moment - grid[0]) / second)
