"""
Tells a feature's rare values from its common ones, and moves its grid off the rare ones.

A grid's points are values that rows have. One that few rows share gives way to a round number, and
the curves are read off there. To relabel the point would not do: a straight curve's height would
still give the old value.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from icereport.maths.grids import nearest, spread_out
from icereport.results.axis import FEWEST_ROWS_SHOWN, Axis

SINGLE_PRECISION = 2e-7  # relative; a float32 column tells no closer numbers apart
_MICROSECONDS_A_DAY = 86_400e6
_STEPS_TRIED = np.array([0, -1, 1, -2, 2, -3, 3])  # from a rare value, the nearest first
_EVEN_POINTS = 20
_WIDE_IN_WHOLE_NUMBERS = 1000


@dataclass(frozen=True, eq=False)
class Regrid:
    """An axis that is fit to share, and the way from the old grid of G points to its H points."""

    old: Axis
    axis: Axis

    @cached_property
    def new_points(self) -> np.ndarray:
        """(G) the index of the new point that is nearest to each old one."""
        return nearest(self.axis.positions, self.old.positions)

    def read_off(self, curves: np.ndarray) -> np.ndarray:
        """(..., H) from (..., G) curves, by straight lines. A last, "missing" column stays."""
        old, new = self.old.positions, self.axis.positions
        if np.array_equal(old, new):
            return curves
        places = np.interp(new, old, np.arange(len(old)))
        left = np.floor(places).astype(int)
        right = np.ceil(places).astype(int)
        on_grid = curves[..., left] + (places - left) * (curves[..., right] - curves[..., left])
        return np.concatenate([on_grid, curves[..., len(old) :]], axis=-1)

    def added_up(self, counts: np.ndarray) -> np.ndarray:
        """(..., H) from (..., G) counts or shares. A last, "missing" column stays."""
        size = len(self.old.grid)
        goes_to = self.new_points[:, None] == np.arange(len(self.axis.grid))
        return np.concatenate([counts[..., :size] @ goes_to, counts[..., size:]], axis=-1)


class KnownValues:
    """
    What an audit knows of one feature's values, as positions on its axis.

    `sample` holds those of the rows with curves. `common_points` are the grid points that five or
    more rows of the whole table have, if the audit recorded them.
    """

    def __init__(self, axis: Axis, sample: np.ndarray, common_points: np.ndarray) -> None:
        self.axis = axis
        distinct, counts = np.unique(sample[np.isfinite(sample)], return_counts=True)
        self.common = np.union1d(distinct[counts >= FEWEST_ROWS_SHOWN], common_points)
        if axis.given or axis.private:  # such a grid was not drawn from the rows
            self.common = np.union1d(self.common, axis.positions)
        known = np.union1d(distinct, axis.positions)
        self.rare = np.setdiff1d(known, self.common)
        # Two numbers count as one value if they differ by less than this share of their size.
        self._precision = SINGLE_PRECISION if axis.grid.dtype == np.float32 else 1e-13
        self._finest_step = 1.0 if (known == np.round(known)).all() else 0.0

    def is_rare(self, position: float, within: float = 0.0) -> bool:
        """Whether a rare value is at this position, or `within` that distance of it."""
        return self._is_among(self.rare, position, within)

    def is_common(self, position: float, within: float = 0.0) -> bool:
        """Whether a value that may be shown is there."""
        return self._is_among(self.common, position, within)

    def step_at(self, position: float) -> float:
        """A power of ten to round to. It is coarser where rows are few and far between."""
        points = self.axis.positions
        if len(points) == 1:
            return max(power_of_ten_below(abs(position) or 1), self._finest_step)
        gaps = np.diff(points)
        index = int(nearest(points, np.array(position)))
        beside = gaps[max(index - 1, 0) : index + 1]
        size = max(beside.min() / 5, beside.max() / 10, float(np.median(gaps)) / 10)
        return max(power_of_ten_below(size), self._finest_step)

    def stand_in(self, position: float, low: float = -np.inf, high: float = np.inf) -> float | None:
        """The nearest round number from `low` to `high` that is no rare value, if there is one."""
        step = self.step_at(position)
        if step == self._finest_step and np.ptp(self.axis.positions) >= _WIDE_IN_WHOLE_NUMBERS:
            step = 10.0  # 22,997 would be a poor stand-in for 22,998
        for size in (step, max(step / 10, self._finest_step)):
            candidates = _multiples(np.round(position / size) + _STEPS_TRIED, size)
            for candidate in sorted(candidates, key=lambda number: abs(number - position)):
                if low <= candidate <= high and not self.is_rare(candidate):
                    return float(candidate)
        return None

    @cached_property
    def level_names(self) -> dict[str, str]:
        """What to call each rare level on the grid."""
        levels = self.axis.levels
        rare = [label for index, label in enumerate(levels) if self.is_rare(index)]
        # Numbered in the order of their names, so that two models' reports number them alike.
        return {label: f"rare level {number}" for number, label in enumerate(sorted(rare), 1)}

    def regrid(self, axis: Axis) -> Regrid:
        """For the feature's own axis, or for a coarser one, as in a two-way plot."""
        if axis.private or axis.given:
            return Regrid(axis, replace(axis, private=True))
        if axis.nominal:
            return Regrid(axis, self._with_rare_levels_unnamed(axis))
        return Regrid(axis, _moved_to(axis, self._shareable_points(axis.positions)))

    def _is_among(self, values: np.ndarray, position: float, within: float) -> bool:
        slack = max(within, self._precision * abs(position))
        first = np.searchsorted(values, position - slack, side="left")
        return bool(np.searchsorted(values, position + slack, side="right") > first)

    def _with_rare_levels_unnamed(self, axis: Axis) -> Axis:
        grid = axis.grid.astype(object)
        levels = list(axis.levels)
        for index, label in enumerate(axis.levels):
            if label in self.level_names:
                grid[index] = levels[index] = self.level_names[label]
        return replace(axis, grid=grid, levels=tuple(levels), private=True)

    def _shareable_points(self, points: np.ndarray) -> np.ndarray:
        low, high = points[0], points[-1]
        if len(points) == 1:
            return points if self.is_common(low) else np.array([float(f"{low:.0e}")])
        moved = [one if self.is_common(one) else self.stand_in(one, low, high) for one in points]
        kept = np.unique([point for point in moved if point is not None])
        if len(kept) >= max(2, len(points) / 4):
            return kept
        # Nearly every possible value is some row's, as with one row a day. Then that is no secret,
        # so long as the points are not chosen from the rows.
        step = max(power_of_ten_below((high - low) / 5), self._finest_step)
        even = _multiples(np.arange(np.ceil(low / step), np.floor(high / step) + 1), step)
        return even[spread_out(len(even), min(len(points), _EVEN_POINTS))]


def power_of_ten_below(size: float) -> float:
    """The largest power of ten that is at most `size`."""
    return float(10.0 ** np.floor(np.log10(size)))


def _multiples(factors: np.ndarray, step: float) -> np.ndarray:
    # The product has rounding error in its last digits: 3 x 0.1 is not 0.3.
    return np.array([float(f"{factor * step:.15g}") for factor in factors])


def _moved_to(axis: Axis, positions: np.ndarray) -> Axis:
    grid = positions
    if axis.grid.dtype.kind in "mM":  # dates and durations, whose positions are in days
        # By a shift from the nearest old point, since the grid is in UTC and positions are not.
        anchors = nearest(axis.positions, positions)
        shifts = np.round((positions - axis.positions[anchors]) * _MICROSECONDS_A_DAY)
        grid = axis.grid[anchors] + shifts.astype("timedelta64[us]")
    return replace(
        axis,
        grid=grid.astype(axis.grid.dtype),
        positions=positions,
        shares=np.bincount(nearest(positions, axis.positions), axis.shares, len(positions)),
        histogram=_histogram_across(axis, positions),
        private=True,
    )


def _histogram_across(axis: Axis, positions: np.ndarray) -> np.ndarray | None:
    if axis.histogram is None:
        return None
    edge_count = len(axis.histogram) + 1
    old_edges = np.linspace(axis.positions[0], axis.positions[-1], edge_count)
    new_edges = np.linspace(positions[0], positions[-1], edge_count)
    return np.diff(np.interp(new_edges, old_edges, np.append(0, np.cumsum(axis.histogram))))
