"""One feature's ICE curves for one output, and the views of them that need no model."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from icereport.errors import SettingsError, unknown_name
from icereport.maths import moments, slopes, spread
from icereport.maths.slopes import NO_SMOOTHING, SUPER_SMOOTHER, Smoothing
from icereport.results.axis import Axis


class Dispersion(NamedTuple):
    """The SD of the uncentred curves at each grid point (G), with its summary."""

    sd: np.ndarray
    minimum: float
    median: float
    maximum: float


@dataclass(frozen=True, eq=False)
class LevelSummary:
    """What a private report keeps of the rows' own curves."""

    average: np.ndarray  # (G), then the "missing" position if the feature has one
    sd: np.ndarray  # (G) between the curves
    deciles: np.ndarray  # (2, G) the first and the ninth
    # Each curve is the mean of five or more. If not, it is one row's, moved to the average level.
    pooled: bool = False


@dataclass(frozen=True, eq=False)
class Curves:
    """`ice[i, g]` is the prediction for row `rows[i]` with the feature set to `grid[g]`."""

    axis: Axis
    rows: np.ndarray  # (n) positions in X
    ice: np.ndarray  # (n, G); NaN where the model's prediction is not finite
    scale: str
    noise: float = 0.0  # differences up to this size are the model's rounding
    missing: np.ndarray | None = None  # (n) predictions with the feature missing
    weights: np.ndarray | None = None  # (n)
    smooth: bool = True
    # Only in a private report, whose curves are in an order that differs for each feature.
    summary: LevelSummary | None = None
    # None leaves the choice until the slopes are needed. A report of format 1 has the default,
    # which its stored scores came from.
    chosen_smoothing: Smoothing | None = SUPER_SMOOTHER

    def __post_init__(self) -> None:
        per_row = [part for part in (self.missing, self.weights) if part is not None]
        rows_match = all(part.shape == self.rows.shape for part in per_row)
        if not rows_match or self.ice.shape != (len(self.rows), len(self.grid)):
            raise ValueError(f"the curves of {self.name!r} do not match their rows and grid")

    def __repr__(self) -> str:
        size = f"{len(self.rows)} rows x {len(self.grid)} points"
        return f"<Curves of {self.name!r}: {size}, {self.scale}>"

    @property
    def name(self) -> str:
        """The feature's name."""
        return self.axis.name

    @property
    def grid(self) -> np.ndarray:
        """(G) the values that the feature was set to."""
        return self.axis.grid

    @cached_property
    def row_shares(self) -> np.ndarray:
        """(n) row weights that sum to one."""
        return moments.normalised(self.weights, len(self.rows))

    @cached_property
    def has_gaps(self) -> bool:
        """Whether some points are NaN. The average curve is then NaN at those grid values."""
        return bool(np.isnan(self.with_missing).any())

    @cached_property
    def pdp(self) -> np.ndarray:
        """(G) the average curve: the partial dependence."""
        return self.average[: len(self.grid)]

    @cached_property
    def average(self) -> np.ndarray:
        """`pdp`, followed by the average at the "missing" position if there is one."""
        if self.summary is not None:
            return self.summary.average
        return self.row_shares @ self.with_missing

    @property
    def with_missing(self) -> np.ndarray:
        """`ice`, with the "missing" position as one more column if there is one."""
        if self.missing is None:
            return self.ice
        return np.column_stack([self.ice, self.missing])

    @property
    def position_shares(self) -> np.ndarray:
        """The share of rows at each column of `with_missing`."""
        if self.missing is None:
            return self.axis.shares
        missing_share = self.axis.missing_share
        return np.append(self.axis.shares * (1 - missing_share), missing_share)

    @property
    def rounding_move(self) -> float:
        """The most that rounding alone could move a curve: the worst of many errors of `noise`."""
        return 8 * self.noise

    @cached_property
    def largest_move(self) -> float:
        """The most that the feature moves any row's prediction; zero if that is only rounding."""
        # fmax and fmin pass over gaps.
        moves = np.fmax.reduce(self.with_missing, axis=1) - np.fmin.reduce(
            self.with_missing, axis=1
        )
        move = float(np.fmax.reduce(moves))
        return move if move > self.rounding_move else 0.0

    def centered(self, at: Any = None) -> np.ndarray:
        """
        (n, G) each curve less its height at the feature value `at`.

        The default is the first grid value or, if there are gaps, the first that has fewest.
        """
        place = float(np.isnan(self.ice).sum(axis=0).argmin())
        if at is not None:
            place = self._place_of(at)
        left = int(place)
        anchor = self.ice[:, left]
        if place > left:
            anchor = anchor + (place - left) * (self.ice[:, left + 1] - anchor)
        return self.ice - anchor[:, None]

    @cached_property
    def parallel(self) -> bool:
        """Whether the curves share one shape at every grid point, but for rounding."""
        equal_shares = moments.normalised(None, len(self.grid))
        counted = self.ice[self.row_shares > 0]
        equal_weights = moments.normalised(None, len(counted))
        return spread.cice_spread(counted, equal_shares, equal_weights) <= self.noise

    @cached_property
    def smoothing(self) -> Smoothing:
        """What is done to the curves before their slopes are taken."""
        if not self._can_be_smoothed:
            return NO_SMOOTHING
        if self.chosen_smoothing is not None:
            return self.chosen_smoothing
        counted = self.ice[self.row_shares > 0]
        return slopes.choose_smoothing(self.axis.positions, counted, self.noise)

    @cached_property
    def derivative(self) -> np.ndarray | None:
        """(n, G) slopes, per day for dates; None for a nominal feature."""
        if self.axis.nominal:
            return None
        if self.parallel:
            # One slope for all, so that rounding does not show as a difference between rows.
            return np.repeat(self._slopes_of(self.pdp[None, :]), len(self.rows), axis=0)
        return self._slopes_of(self.ice)

    @cached_property
    def derivative_sd(self) -> np.ndarray | None:
        """(G) the SD of the slopes over rows, with n - 1."""
        if self.derivative is None:
            return None
        # Subtracting one row makes the SD of equal slopes exactly zero.
        return moments.sample_sd(self.derivative - self.derivative[0], self.row_shares)

    @property
    def regions(self) -> list[tuple[float, float]]:
        """
        The regions of interaction, each as the positions of its start and end.

        A region is a stretch where the SD of the derivative is at least half-way from its lowest
        to its highest value. If the SD never falls below half its peak, the whole grid is one.
        """
        sd = self.derivative_sd
        if sd is None or not sd.any() or self.has_gaps:
            return []
        threshold = (sd.min() + sd.max()) / 2
        if sd.min() >= sd.max() / 2:
            threshold = 0
        # Each grid point stands for the stretch that reaches half-way to its neighbours.
        x = self.axis.positions
        edges = np.concatenate([x[:1], (x[:-1] + x[1:]) / 2, x[-1:]])
        crossings = np.flatnonzero(np.diff(sd >= threshold, prepend=False, append=False))
        return [(float(start), float(end)) for start, end in edges[crossings].reshape(-1, 2)]

    @property
    def dispersion(self) -> Dispersion:
        """How far apart the uncentred curves lie."""
        if self.summary is None:
            sd = moments.sample_sd(self.ice, self.row_shares)
        else:
            sd = self.summary.sd
        return Dispersion(sd, float(sd.min()), float(np.median(sd)), float(sd.max()))

    def to_frame(self) -> pl.DataFrame:
        """One row a curve point: `feature`, `row`, `value`, `ice`, `centered`, `derivative`."""
        row_count, point_count = self.ice.shape
        values = pl.Series(self.axis.levels if self.axis.nominal else self.grid)
        derivative: pl.Expr | pl.Series = pl.lit(None, pl.Float64)
        if self.derivative is not None:
            derivative = pl.Series(self.derivative.ravel())
        return pl.DataFrame({"row": np.repeat(self.rows, point_count)}).select(
            pl.lit(self.name).alias("feature"),
            "row",
            value=values.gather(np.tile(np.arange(point_count), row_count)),
            ice=pl.Series(self.ice.ravel()),
            centered=pl.Series(self.centered().ravel()),
            derivative=derivative,
        )

    @property
    def _can_be_smoothed(self) -> bool:
        is_long_enough = len(self.grid) >= slopes.FEWEST_POINTS_TO_SMOOTH
        return self.smooth and is_long_enough and not (self.axis.nominal or self.has_gaps)

    def _slopes_of(self, curves: np.ndarray) -> np.ndarray:
        if self._can_be_smoothed:
            return slopes.slopes(self.axis.positions, curves, self.smoothing, self.noise)
        return slopes.derivative(self.axis.positions, curves, smooth=False)

    def _place_of(self, at: Any) -> float:
        """The fractional grid index of a feature value."""
        if self.axis.nominal:
            for index, (level, label) in enumerate(zip(self.grid, self.axis.levels, strict=True)):
                if at in (level, label):
                    return index
            raise unknown_name(f"level of {self.name!r}", at, self.axis.levels)
        try:
            grid, value = _as_floats(self.grid, at)
        except (TypeError, ValueError):
            raise self._off_the_grid(at) from None
        if not grid[0] <= value <= grid[-1]:
            raise self._off_the_grid(at)
        return float(np.interp(value, grid, np.arange(len(grid))))

    def _off_the_grid(self, at: Any) -> SettingsError:
        labels = self.axis.labels
        return SettingsError(
            f"Centre {self.name!r} on a value from {labels[0]} to {labels[-1]}, not {at!r}."
        )


def _as_floats(grid: np.ndarray, value: Any) -> tuple[np.ndarray, float]:
    """A grid and a value that the user gave, as floats on one scale."""
    if grid.dtype.kind == "f":
        # Rounded as the grid is, so that 0.1 finds the float32 point 0.1.
        return grid.astype(float), float(grid.dtype.type(value))
    if grid.dtype.kind not in "mM":
        return grid.astype(float), float(value)

    import pandas as pd  # slow to import, and needed only to read a date or a duration

    if grid.dtype.kind == "M":
        time = pd.Timestamp(value).to_numpy()
    else:
        time = pd.Timedelta(value).to_numpy()
    second = np.timedelta64(1, "s")
    return (grid - grid[0]) / second, float((time - grid[0]) / second)
