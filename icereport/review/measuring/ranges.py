"""Chooses the values that a rule is tried at: the table's whole range, and any given grid."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from icereport.curves.bound import BoundModel
from icereport.curves.catalogue import catalogue
from icereport.curves.features import Feature, nominal_feature, positions_in
from icereport.curves.grids import evenly_between, positions_of
from icereport.data.levels import codes_of
from icereport.data.table import Table
from icereport.maths.grids import spread_out
from icereport.results.axis import Axis
from icereport.settings import Settings
from icereport.settings.limits import MOST_FEATURES, MOST_GRID_POINTS

# How many of a number's values every row is tried at. A short table can afford more.
_FEWEST_VALUES = 256
_MOST_VALUES = 1024
_AFFORDABLE_POINTS = 2_000_000
_EVEN_VALUES = 64  # more, evenly spaced, since the data's own are sparse in the tails
_MOST_CODES = 20  # a number with no more values than this may be a code, with nothing between
_MOST_CELLS = 2048  # between a tree model's thresholds

# Of the curve on which a witness is drawn.
_DRAWN_VALUES = 200
_DRAWN_LEVELS = 10
_DRAWN_WIDTHS = 20  # the axis is at most this many times as wide as the change


@dataclass(frozen=True, eq=False)
class FullRange:
    """
    The values of one feature: rising or in the order of its levels, and then "missing".

    "Missing" may be left out. Other arrays hold indices into these.
    """

    axis: Axis  # for its kind and labels
    values: pl.DataFrame  # with a column for each column that the feature sets
    positions: np.ndarray  # of the values on the axis; NaN for "missing"
    swept: np.ndarray  # (G) the values that every row is tried at
    own: np.ndarray  # (rows) each row's own value

    @property
    def present_count(self) -> int:
        """How many of the values are not "missing"."""
        return int((~np.isnan(self.positions)).sum())

    def with_missing(self, blank: pl.DataFrame) -> "FullRange":
        """The same, with one more value: a row in which the feature is missing."""
        return replace(
            self,
            values=pl.concat([self.values, blank], how="vertical_relaxed"),
            positions=np.append(self.positions, np.nan),
            swept=np.append(self.swept, len(self.positions)),
        )

    def without_missing(self) -> "FullRange":
        """The same, for a rule that is only about values which are there."""
        count = self.present_count
        own = np.minimum(self.own, count - 1)
        return replace(self, swept=self.swept[self.swept < count], own=own)

    def around_own(self, rows: np.ndarray) -> np.ndarray:
        """
        (rows, 3) each row's own value and the one on either side, or (rows, 0) if all are swept.

        So a band too narrow to hold a swept value is still seen, by the rows that lie in it.
        """
        if np.isin(np.arange(self.present_count), self.swept).all():
            return np.empty((len(rows), 0), dtype=int)
        return np.clip(self.own[rows, None] + np.array([-1, 0, 1]), 0, self.present_count - 1)

    def around_change(self, ends: np.ndarray) -> np.ndarray:
        """The values at which to draw a change between two positions. A narrow one is enlarged."""
        at_ends = np.flatnonzero(np.isin(self.positions, ends))
        if self.axis.nominal:
            return np.union1d(self.swept[:_DRAWN_LEVELS], at_ends)
        near = np.arange(self.present_count)
        if np.isfinite(ends).all():
            distances = np.abs(self.positions[near] - ends.mean())
            near = near[distances <= _DRAWN_WIDTHS / 2 * np.ptp(ends)]
        near = np.union1d(np.intersect1d(near, self.swept), near[spread_out(len(near), 20)])
        return np.union1d(near[spread_out(len(near), _DRAWN_VALUES)], at_ends)

    def feature_at(self, indices: np.ndarray) -> Feature:
        """The feature with these rising values as its grid. Only finite ones are kept."""
        indices = indices[np.isfinite(self.positions[indices])]
        points = self.positions[indices]
        shares = np.full(len(points), 1 / len(points))
        levels = tuple(self.axis.levels[int(at)] for at in points if self.axis.nominal)
        axis = replace(
            self.axis, grid=points, positions=points, shares=shares, levels=levels, histogram=None
        )
        return Feature(axis, self.values[indices], self.positions[self.own])


def full_features(bound: BoundModel, table: Table) -> dict[str, Feature]:
    """Every feature that can be swept, with all its levels, whatever the report's own grid is."""
    names = bound.catalogue.names
    settings = replace(
        bound.settings,
        features=None if len(names) <= MOST_FEATURES else tuple(bound.catalogue.chosen),
        grid=MOST_GRID_POINTS,
        grid_range=(0, 1),
        grid_spacing=Settings.grid_spacing,
        row_values=True,
    )
    features = catalogue(bound.model, table, settings, chosen_only=True).features
    for name, drawn in bound.catalogue.features.items():
        levels = table.layout.levels.get(name)
        if levels is not None:
            # A grid has only the levels that the model knows, and the user's may have others.
            grid = features.get(name, drawn).grid_values
            codes = [codes_of(frame[name]) for frame in (grid, drawn.grid_values, table.frame)]
            values = [levels.values[code] for code in np.setdiff1d(np.concatenate(codes), -1)]
            features[name] = nominal_feature(table.frame[name], levels, values, None, settings)
        elif name not in features:  # it is constant, and has only the user's grid
            features[name] = replace(drawn, positions=positions_in(drawn, table, table.frame))
    return features


def full_range(
    feature: Feature,
    frame: pl.DataFrame,
    followers: Sequence[str] = (),
    also: Sequence[pl.DataFrame] = (),
) -> FullRange:
    """
    The range of one of the `full_features`, in the `frame` that it was made from.

    `followers` are columns that have one value for each of the feature's, and are set along with
    it. `also` holds numbers that must be swept, such as one between each two of a tree's splits.
    """
    if feature.axis.nominal:
        return _range_of_levels(feature, frame, followers)
    columns = frame.select(feature.name, *followers)
    rows = np.flatnonzero(~np.isnan(feature.positions))
    distinct, firsts = np.unique(feature.positions[rows], return_index=True)
    seen = columns[rows[firsts]]

    count = int(np.clip(_AFFORDABLE_POINTS // frame.height, _FEWEST_VALUES, _MOST_VALUES))
    chosen = [seen[spread_out(len(distinct), count)]]
    if not followers:  # nothing says what they would be at a value that no row has
        chosen += [values for values in also if values.height <= _MOST_CELLS]
        is_whole = feature.axis.kind != "number" or (distinct == distinct.round()).all()
        if len(distinct) > (count if is_whole else _MOST_CODES):
            ends = seen.to_series().filter(np.isfinite(distinct))[[0, -1]]
            chosen.append(evenly_between(ends, _EVEN_VALUES).to_frame())

    candidates = pl.concat([seen, *chosen], how="vertical_relaxed")
    at = positions_of(candidates.to_series())
    usable = np.flatnonzero(~np.isnan(at))
    positions, firsts = np.unique(at[usable], return_index=True)
    values = candidates[usable[firsts]]
    swept = np.flatnonzero(np.isin(positions, at[seen.height :]))
    own = np.minimum(np.searchsorted(positions, feature.positions), len(positions) - 1)
    return _with_missing(FullRange(feature.axis, values, positions, swept, own), feature, columns)


def _range_of_levels(feature: Feature, frame: pl.DataFrame, followers: Sequence[str]) -> FullRange:
    values = feature.without_missing().grid_values
    levels = np.arange(values.height)
    own = np.maximum(np.nan_to_num(feature.positions), 0).astype(int)
    if followers:  # they are known only at the levels that some row has
        rows = np.flatnonzero(feature.positions >= 0)
        levels, firsts = np.unique(own[rows], return_index=True)
        values = frame.select(*values.columns, *followers)[rows[firsts]]
        own = np.minimum(np.searchsorted(levels, own), len(levels) - 1)
    found = FullRange(feature.axis, values, levels.astype(float), np.arange(len(levels)), own)
    return _with_missing(found, feature, frame.select(values.columns))


def _with_missing(found: FullRange, feature: Feature, columns: pl.DataFrame) -> FullRange:
    is_missing = np.isnan(feature.positions)
    if not is_missing.any():
        return found
    own = np.where(is_missing, len(found.positions), found.own)
    return replace(found, own=own).with_missing(columns[int(is_missing.argmax())])
