"""Features: what to write into the table for each grid point, and where each row stands."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any

import numpy as np
import polars as pl

from icereport.engine.grids import Unsweepable, nominal_grid, numeric_grid, rising
from icereport.engine.positions import kind_of, positions_of, values_like, zone_of
from icereport.errors import LimitError, SettingsError, UnknownNameError, one_line, unknown_name
from icereport.inputs.levels import Levels, codes_of
from icereport.inputs.table import Table
from icereport.maths.grids import nearest
from icereport.results.axis import OTHER_LEVEL, Axis, Column
from icereport.settings import Settings
from icereport.settings.limits import MOST_GRID_POINTS

_HISTOGRAM_BINS = 30


@dataclass(frozen=True, eq=False)
class Feature:
    axis: Axis
    # The table's columns that the feature sets (several for a one-hot group): a row for each grid
    # point, then one for "missing" if the data has missing values.
    grid_values: pl.DataFrame
    positions: (
        np.ndarray
    )  # of each row of the pool on the axis; NaN if missing, OTHER_LEVEL if left out

    @property
    def name(self) -> str:
        return self.axis.name

    @property
    def has_missing(self) -> bool:
        return self.grid_values.height > len(self.axis.grid)

    def column(self, rows: np.ndarray) -> Column:
        """Its values in some rows of the pool."""
        return Column(self.axis, self.positions[rows])

    def without_missing(self) -> "Feature":
        return replace(self, grid_values=self.grid_values.head(len(self.axis.grid)))


def admit_given_levels(table: Table, settings: Settings) -> Table:
    """Let columns of text or codes take the levels that the user's grids name, even those no row has."""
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
    levels, dtype = table.layout.levels[name], table.layout.polars_dtypes.get(name)
    holds_codes = dtype is not None and dtype.is_numeric()
    is_open = levels.known is None and (holds_codes or not levels.declared)
    for value in values:
        is_possible = is_open and (
            not holds_codes or (isinstance(value, Real) and _fits(value, dtype))
        )
        if not isinstance(value, Hashable) or not (is_possible or value in levels.code_of):
            raise unknown_name(f"level of {name!r}", value, levels.values)


def _fits(value: Any, dtype: Any) -> bool:
    return bool(dtype.is_float() or float(value).is_integer())


def positions_in(feature: Feature, table: Table, frame: pl.DataFrame) -> np.ndarray:
    """Where other rows, coded as the table's are, stand on a feature's axis."""
    if not feature.axis.nominal:
        return positions_of(frame.get_column(feature.name))
    names, grid = feature.grid_values.columns, feature.without_missing().grid_values
    rows, points = (
        np.column_stack([_numbers(part.get_column(name)) for name in names])
        for part in (frame, grid)
    )
    place_of = {tuple(point): place for place, point in enumerate(points)}
    places = np.array([place_of.get(tuple(row), OTHER_LEVEL) for row in rows], dtype=float)
    return np.where(np.isnan(rows).any(axis=1), np.nan, places)


def _numbers(column: pl.Series) -> np.ndarray:
    return column.to_physical().cast(pl.Float64).to_numpy()


def column_feature(table: Table, name: str, given: list[Any] | None, settings: Settings) -> Feature:
    """The feature for one column. Raises `Unsweepable` with the reason if there is none."""
    column, levels = table.frame.get_column(name), table.layout.levels.get(name)
    if given is not None and not 1 <= len(given) <= MOST_GRID_POINTS:
        raise SettingsError(
            f"The grid of {name!r} must have from 1 to {MOST_GRID_POINTS:,} values."
        )
    if levels is None:
        feature = _numeric_feature(column, given, table.weights, settings)
    else:
        feature = nominal_feature(column, levels, given, table.weights, settings)
    if feature.grid_values.height < 2 and given is None:
        raise Unsweepable("it has the same value in every row")
    return feature


def nominal_feature(
    column: pl.Series,
    levels: Levels,
    given: list[Any] | None,
    weights: np.ndarray | None,
    settings: Settings,
) -> Feature:
    if given is None:
        chosen = nominal_grid(column, levels, settings.grid_points)
    else:
        chosen = np.array([levels.code_of[value] for value in dict.fromkeys(given)])
    place_of_code = np.append(np.full(len(levels.values), float(OTHER_LEVEL)), np.nan)
    place_of_code[chosen] = np.arange(len(chosen))
    positions = place_of_code[codes_of(column)]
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
    return Feature(
        axis, _grid_values(levels.column(column.name, chosen), column, positions), positions
    )


def _numeric_feature(
    column: pl.Series, given: list[Any] | None, weights: np.ndarray | None, settings: Settings
) -> Feature:
    positions = positions_of(column)
    values = (
        numeric_grid(column, positions, settings) if given is None else _given_values(column, given)
    )
    if len(values) > MOST_GRID_POINTS:
        raise LimitError(
            f"{column.name!r} has {len(values):,} distinct values and a grid may have {MOST_GRID_POINTS:,}; "
            "set `grid_spacing` to 'quantile'."
        )
    points, present = positions_of(values), ~np.isnan(positions)
    axis = Axis(
        name=column.name,
        kind=kind_of(values),
        grid=points if values.dtype.is_decimal() else values.to_numpy(writable=True),
        positions=points,
        shares=_shares(points, positions, present, weights),
        histogram=_histogram(points, positions, weights),
        missing_share=0.0 if present.all() else float(np.average(~present, weights=weights)),
        zone=zone_of(column),
        given=given is not None,
    )
    return Feature(axis, _grid_values(values, column, positions), positions)


def _given_values(column: pl.Series, given: list[Any]) -> pl.Series:
    try:
        values = values_like(column, given)
    except (TypeError, ValueError, pl.exceptions.PolarsError) as error:
        raise SettingsError(
            f"The grid of {column.name!r} must hold values like the column's own ({one_line(error)})."
        ) from None
    if not np.isfinite(positions_of(values)).all():
        raise SettingsError(f"The grid of {column.name!r} must hold finite values only.")
    return rising(values)


def _grid_values(values: pl.Series, column: pl.Series, positions: np.ndarray) -> pl.DataFrame:
    # "Missing" is copied from a real row, so it is a null or a NaN just as the data has it.
    if not len(gaps := np.flatnonzero(np.isnan(positions))):
        return values.to_frame()
    return pl.concat([values, column.gather(gaps[:1]).cast(values.dtype)], rechunk=True).to_frame()


def _shares(
    points: np.ndarray, positions: np.ndarray, counted: np.ndarray, weights: np.ndarray | None
) -> np.ndarray:
    if weights is None:  # sorting is quicker than placing each row
        ends = np.searchsorted(
            np.sort(positions[counted]), points[:-1] / 2 + points[1:] / 2, side="right"
        )
        mass = np.diff(ends, prepend=0, append=counted.sum())
    else:
        mass = np.bincount(
            nearest(points, positions[counted]), weights[counted], minlength=len(points)
        )
    return mass / mass.sum() if mass.any() else np.full(len(points), 1 / len(points))


def _histogram(
    points: np.ndarray, positions: np.ndarray, weights: np.ndarray | None
) -> np.ndarray | None:
    inside = (points[0] <= positions) & (positions <= points[-1])
    values = positions[inside]
    if len(points) < 2 or (_are_among(values[:100], points) and _are_among(values, points)):
        return None
    bins = ((values - points[0]) / (points[-1] - points[0]) * _HISTOGRAM_BINS).astype(int)
    mass = np.bincount(
        np.minimum(bins, _HISTOGRAM_BINS - 1),
        None if weights is None else weights[inside],
        _HISTOGRAM_BINS,
    )
    return mass / (len(positions) if weights is None else weights.sum())


def _are_among(values: np.ndarray, points: np.ndarray) -> bool:
    return bool((points[np.searchsorted(points, values)] == values).all())


def _plain(levels: Levels, code: int) -> Any:
    """A level as JSON can hold it; intervals, periods and the like become their label."""
    value = levels.values[code]
    value = value.item() if isinstance(value, np.generic) else value
    is_plain = isinstance(value, str | int) or (isinstance(value, float) and np.isfinite(value))
    return value if is_plain else levels.labels[code]
