"""Builds a feature from a column: its axis, its grid values and each row's place on the axis.

Shapes: G is the number of grid points, and "rows" is the number of rows in the table.
"""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any

import numpy as np
import polars as pl

from icereport.curves.grids import (
    Unsweepable,
    kind_of,
    nominal_grid,
    numeric_grid,
    positions_of,
    rising,
    values_like,
    zone_of,
)
from icereport.data.levels import Levels, codes_of
from icereport.data.table import Table
from icereport.errors import LimitError, SettingsError, UnknownNameError, one_line, unknown_name
from icereport.maths.grids import nearest
from icereport.results.axis import OTHER_LEVEL, Axis, Column
from icereport.settings import Settings
from icereport.settings.limits import MOST_GRID_POINTS

_HISTOGRAM_BINS = 30


@dataclass(frozen=True, eq=False)
class Feature:
    """One thing that can be swept: a column, or a group of one-hot columns."""

    axis: Axis
    # What to write into the table, with a column for each column that the feature sets. It has a
    # row for each grid point, then one for "missing" if the data has missing values.
    grid_values: pl.DataFrame
    # (rows) where each row stands on the axis. NaN is a missing value, and OTHER_LEVEL is a level
    # that is not on the grid.
    positions: np.ndarray

    @property
    def name(self) -> str:
        """The name of the column, or of the one-hot group."""
        return self.axis.name

    @property
    def has_missing(self) -> bool:
        """Whether `grid_values` ends with a row for "missing"."""
        return self.grid_values.height > len(self.axis.grid)

    def column(self, rows: np.ndarray) -> Column:
        """The feature's values in some rows of the table."""
        return Column(self.axis, self.positions[rows])

    def without_missing(self) -> "Feature":
        """The same feature, without the row for "missing"."""
        return replace(self, grid_values=self.grid_values.head(len(self.axis.grid)))


def admit_given_levels(table: Table, settings: Settings) -> Table:
    """Add the levels that the user's grids name to their columns, even if no row has them."""
    for wanted, values in settings.given_grids.items():
        try:
            name = table.column_name(wanted)
        except UnknownNameError:
            continue  # a one-hot group, or a mistake that the catalogue reports
        if name in table.layout.levels:
            _require_possible_levels(table, name, values)
            table = table.with_levels(name, values)
    return table


def _require_possible_levels(table: Table, name: str, values: list[Any]) -> None:
    levels = table.layout.levels[name]
    dtype = table.layout.polars_dtypes.get(name)
    for value in values:
        if not _is_possible_level(value, levels, dtype):
            raise unknown_name(f"level of {name!r}", value, levels.values)


def _is_possible_level(value: Any, levels: Levels, dtype: Any) -> bool:
    """Whether the column has this level, or could hold it as a new one."""
    if not isinstance(value, Hashable):
        return False
    if value in levels.code_of:
        return True
    if levels.known is not None:  # the model lists the levels that it takes
        return False
    if dtype is not None and dtype.is_numeric():
        return isinstance(value, Real) and (dtype.is_float() or float(value).is_integer())
    return not levels.declared


def positions_in(feature: Feature, table: Table, frame: pl.DataFrame) -> np.ndarray:
    """Where the rows of `frame` stand on a feature's axis. They are coded like the table's."""
    if not feature.axis.nominal:
        return positions_of(frame.get_column(feature.name))
    grid = feature.without_missing().grid_values
    rows = np.column_stack([_numbers(frame.get_column(name)) for name in grid.columns])
    points = np.column_stack([_numbers(column) for column in grid])
    position_of = {tuple(point): position for position, point in enumerate(points)}
    positions = np.array([position_of.get(tuple(row), OTHER_LEVEL) for row in rows], dtype=float)
    return np.where(np.isnan(rows).any(axis=1), np.nan, positions)


def left_out_levels(table: Table, frame: pl.DataFrame, column: Column) -> dict[int, str]:
    """By row of `frame`, its level if the grid lacks it. `column` holds these rows' positions."""
    levels = table.layout.levels.get(column.name)
    if levels is None:
        return {}
    codes = codes_of(frame.get_column(column.name))
    rows = np.flatnonzero(column.values == OTHER_LEVEL).tolist()
    return {row: levels.labels[codes[row]] for row in rows}


def _numbers(column: pl.Series) -> np.ndarray:
    return column.to_physical().cast(pl.Float64).to_numpy()


def column_feature(table: Table, name: str, given: list[Any] | None, settings: Settings) -> Feature:
    """The feature for one column. `given` is the user's own grid, if there is one.

    Raises `Unsweepable`, with the reason, if the column cannot be swept.
    """
    column = table.frame.get_column(name)
    levels = table.layout.levels.get(name)
    if given is not None and not 1 <= len(given) <= MOST_GRID_POINTS:
        raise SettingsError(
            f"The grid of {name!r} must have from 1 to {MOST_GRID_POINTS:,} values."
        )
    if levels is None:
        feature = _numeric_feature(column, given, table.weights, settings)
    else:
        feature = nominal_feature(column, levels, given, table.weights, settings)
    if feature.grid_values.height < 2 and given is None:
        rows = "row" if len(column) == table.total_rows else "row of the sample"
        raise Unsweepable(f"it has the same value in every {rows}")
    return feature


def nominal_feature(
    column: pl.Series,
    levels: Levels,
    given: list[Any] | None,
    weights: np.ndarray | None,
    settings: Settings,
) -> Feature:
    """The feature for a column of levels. They stand at 0, 1, 2 and so on along the axis."""
    if given is None:
        chosen = nominal_grid(column, levels, settings.grid_points)
    else:
        chosen = np.array([levels.code_of[value] for value in dict.fromkeys(given)])
    # A missing value has the code -1, so it picks the NaN at the end.
    position_of_code = np.append(np.full(len(levels.values), float(OTHER_LEVEL)), np.nan)
    position_of_code[chosen] = np.arange(len(chosen))
    positions = position_of_code[codes_of(column)]
    points = np.arange(len(chosen), dtype=float)
    axis = Axis(
        name=column.name,
        kind="nominal",
        grid=np.fromiter((_plain(levels, code) for code in chosen), dtype=object),
        positions=points,
        shares=_shares(points, positions, positions >= 0, weights),
        levels=tuple(levels.labels[code] for code in chosen),
        missing_share=float(np.average(np.isnan(positions), weights=weights)),
        left_out_share=float(np.average(positions == OTHER_LEVEL, weights=weights)),
        ordered=levels.declared and not levels.unranked and bool((np.diff(chosen) > 0).all()),
        given=given is not None,
    )
    values = levels.column(column.name, chosen)
    return Feature(axis, _grid_values(values, column, positions), positions)


def _numeric_feature(
    column: pl.Series, given: list[Any] | None, weights: np.ndarray | None, settings: Settings
) -> Feature:
    positions = positions_of(column)
    if given is None:
        values = numeric_grid(column, positions, settings)
    else:
        values = _given_values(column, given)
    if len(values) > MOST_GRID_POINTS:
        raise LimitError(
            f"{column.name!r} has {len(values):,} distinct values and a grid may have "
            f"{MOST_GRID_POINTS:,}; set `grid_spacing` to 'quantile'."
        )
    points = positions_of(values)
    grid = points  # NumPy has no decimal type
    if not values.dtype.is_decimal():
        grid = values.to_numpy(writable=True)
    present = ~np.isnan(positions)
    missing_share = 0.0
    if not present.all():
        missing_share = float(np.average(~present, weights=weights))
    axis = Axis(
        name=column.name,
        kind=kind_of(values),
        grid=grid,
        positions=points,
        shares=_shares(points, positions, present, weights),
        histogram=_histogram(points, positions, weights),
        missing_share=missing_share,
        zone=zone_of(column),
        given=given is not None,
    )
    return Feature(axis, _grid_values(values, column, positions), positions)


def _given_values(column: pl.Series, given: list[Any]) -> pl.Series:
    try:
        values = values_like(column, given)
    except (TypeError, ValueError, pl.exceptions.PolarsError) as error:
        raise SettingsError(
            f"The grid of {column.name!r} must hold values like the column's own "
            f"({one_line(error)})."
        ) from None
    if not np.isfinite(positions_of(values)).all():
        raise SettingsError(f"The grid of {column.name!r} must hold finite values only.")
    return rising(values)


def _grid_values(values: pl.Series, column: pl.Series, positions: np.ndarray) -> pl.DataFrame:
    """The grid's values, followed by a missing value if the column has any."""
    missing_rows = np.flatnonzero(np.isnan(positions))
    if not len(missing_rows):
        return values.to_frame()
    # It is copied from a real row, so it is a null or a NaN just as the data has it.
    missing = column.gather(missing_rows[:1]).cast(values.dtype)
    return pl.concat([values, missing], rechunk=True).to_frame()


def _shares(
    points: np.ndarray, positions: np.ndarray, counted: np.ndarray, weights: np.ndarray | None
) -> np.ndarray:
    """(G) the share of the `counted` rows that is nearest to each grid point."""
    if weights is None:
        # Sorting is quicker than finding each row's nearest point.
        midpoints = points[:-1] / 2 + points[1:] / 2
        ends = np.searchsorted(np.sort(positions[counted]), midpoints, side="right")
        mass = np.diff(ends, prepend=0, append=counted.sum())
    else:
        nearest_points = nearest(points, positions[counted])
        mass = np.bincount(nearest_points, weights[counted], minlength=len(points))
    if not mass.any():
        return np.full(len(points), 1 / len(points))
    return mass / mass.sum()


def _histogram(
    points: np.ndarray, positions: np.ndarray, weights: np.ndarray | None
) -> np.ndarray | None:
    """The share of rows in equal bins across the grid.

    It is None if all those rows stand on grid points, since `_shares` then describes them exactly.
    """
    if len(points) < 2:
        return None
    inside = (points[0] <= positions) & (positions <= points[-1])
    values = positions[inside]
    # The first hundred rows rule out most columns quickly.
    if _are_among(values[:100], points) and _are_among(values, points):
        return None
    fractions = (values - points[0]) / (points[-1] - points[0])
    bins = np.minimum((fractions * _HISTOGRAM_BINS).astype(int), _HISTOGRAM_BINS - 1)
    if weights is None:
        return np.bincount(bins, minlength=_HISTOGRAM_BINS) / len(positions)
    return np.bincount(bins, weights[inside], minlength=_HISTOGRAM_BINS) / weights.sum()


def _are_among(values: np.ndarray, points: np.ndarray) -> bool:
    return bool((points[np.searchsorted(points, values)] == values).all())


def _plain(levels: Levels, code: int) -> Any:
    """A level as JSON can hold it. Intervals, periods and the like become their label."""
    value = levels.values[code]
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, str | int) or (isinstance(value, float) and np.isfinite(value)):
        return value
    return levels.labels[code]
