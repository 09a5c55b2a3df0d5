"""Computes what-if curves for the rows of interest, which may be in the table or new."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any

import numpy as np
import polars as pl

from icereport.curves.batched import predict_rows
from icereport.curves.bound import BoundModel
from icereport.curves.features import left_out_levels, positions_in
from icereport.curves.sweeper import Sweeper
from icereport.curves.swept import SweptCurves
from icereport.data.new_rows import encode_rows
from icereport.data.table import Table
from icereport.errors import LimitError, ModelError, SettingsError, unknown_name
from icereport.models.predictor import Predictor
from icereport.models.scales import Scale, other_scale
from icereport.results.axis import Column
from icereport.results.feature import FeatureResult
from icereport.results.outcomes import OutcomeRows
from icereport.results.output import Output
from icereport.results.profiles import Profile, Sweep
from icereport.settings.limits import MOST_PROFILES
from icereport.stats.crossings import RowCurves, where_crossed
from icereport.stats.extrapolation import unmark_own_value

_MOST_IDS_SUGGESTED = 5000  # searching more for a misspelling is slow


@dataclass(frozen=True, eq=False)
class RowsOfInterest:
    """The m rows that `profiles` asks for. There may be none."""

    names: list[str]
    frame: pl.DataFrame
    sweeper: Sweeper  # new rows may bring new levels, and so need their own
    positions: dict[str, np.ndarray]  # (m) on each feature's axis
    table: Table  # likewise
    notes: tuple[str, ...] = ()
    rows_in_x: tuple[int | None, ...] = ()  # None for a new row
    asked_count: int = 0  # the rest were added by a comparison


def rows_of_interest(bound: BoundModel, also_rows: Sequence[int] = ()) -> RowsOfInterest:
    """Read `profiles`: positions or ids of rows, or a table of new rows. `also_rows` follow."""
    wanted = bound.settings.profiles
    features = bound.catalogue.features
    table = bound.table
    sweeper = bound.sweeper
    row_positions = _as_row_positions(wanted, table)
    if row_positions == [] and not also_rows:
        no_positions = {name: np.empty(0) for name in features}
        return RowsOfInterest([], table.frame.clear(), sweeper, no_positions, table)

    if row_positions is not None:
        indices = _indices_in(table, row_positions)
        names = bound.row_names(indices)
        frame = table.frame[indices]
    else:
        table, frame = encode_rows(table, wanted)
        names = [f"new row {number + 1}" for number in range(frame.height)]
        sweeper = Sweeper(Predictor(bound.model, table.layout), bound.settings)
    if len(names) > MOST_PROFILES:
        raise LimitError(
            f"{len(names):,} rows of interest is past the limit of {MOST_PROFILES}; "
            "lower `profiles`."
        )
    asked: Sequence[int | None] = row_positions or [None] * len(names)
    added = [position for position in also_rows if position not in asked]
    if added:
        indices = _indices_in(table, added)
        names += bound.row_names(indices)
        frame = pl.concat([frame, table.frame[indices]], how="vertical_relaxed")
    positions = {name: positions_in(feature, table, frame) for name, feature in features.items()}
    rows_in_x = (*asked, *added)
    return RowsOfInterest(
        names, frame, sweeper, positions, table, table.notes, rows_in_x, len(asked)
    )


def extreme_rows(bound: BoundModel, predicted: OutcomeRows) -> RowsOfInterest:
    """The rows with the highest and lowest predictions, but for those in the sample."""
    ends = [end for column in range(len(bound.outputs)) for end in predicted.extremes(column)]
    outside = np.setdiff1d(np.concatenate(ends), bound.table.positions[bound.sample]).astype(int)
    unasked = replace(bound, settings=replace(bound.settings, profiles=None))
    return rows_of_interest(unasked, outside.tolist())


def profiles(
    swept: SweptCurves, rows: RowsOfInterest, marks: dict[str, np.ndarray]
) -> dict[Output, tuple[Profile, ...]]:
    """Each output's profiles. `marks` holds these rows' (m, G) extrapolation marks."""
    bound = swept.bound
    if not rows.names:
        return dict.fromkeys(bound.outputs, ())

    features = [bound.catalogue.features[name] for name in swept.raw]
    raw_predictions = predict_rows(rows.sweeper.predictor, rows.frame)
    predictions = swept.scale.apply(raw_predictions)
    other = other_scale(swept.scale, predictions.shape[1])
    grids = [_with_levels_of(rows.frame, feature.grid_values) for feature in features]
    curves = {}
    other_curves = {}
    extrapolated = {}
    left_out = {}
    raw_curves = []
    for feature, answer in zip(
        features, rows.sweeper.aside().sweep(rows.frame, grids), strict=True
    ):
        if isinstance(answer, ModelError):
            if rows.asked_count:
                raise answer
            return dict.fromkeys(bound.outputs, ())  # rows that no one asked for stop no audit
        own_values = Column(feature.axis, rows.positions[feature.name])
        left_out[feature.name] = left_out_levels(rows.table, rows.frame, own_values)
        curves[feature.name] = swept.scale.apply(answer)
        other_curves[feature.name] = _if_finite_on(other, answer)
        extrapolated[feature.name] = unmark_own_value(marks[feature.name], own_values)
        raw_curves.append(RowCurves(feature, own_values.values, answer, extrapolated[feature.name]))
    is_finite = np.isfinite(predictions).all(axis=1)
    for values in curves.values():
        is_finite &= np.isfinite(values).all(axis=(1, 2))
    if not is_finite[: rows.asked_count].all():
        raise ModelError(
            "The model's predictions for a row of interest are not finite; check its values."
        )

    other_predictions = _if_finite_on(other, raw_predictions)
    asked = (rows.sweeper.predictor, rows.frame, raw_predictions, raw_curves, swept.scale)
    crossings = {
        column: where_crossed(*asked, column, bound.settings.threshold)
        for column in bound.outputs.values()
    }

    def profile(row: int, column: int) -> Profile:
        sweeps = {
            name: Sweep(
                value=np.array(rows.positions[name][row]),
                curve=values[row, :, column].copy(),
                extrapolated=extrapolated[name][row],
                other_curve=_of_row(other_curves[name], row, column),
                left_out=left_out[name].get(row, ""),
                crossings=crossings[column][name][row] if name in crossings[column] else None,
            )
            for name, values in curves.items()
        }
        other_prediction = None
        if other_predictions is not None:
            other_prediction = float(other_predictions[row, column])
        return Profile(
            rows.names[row],
            float(predictions[row, column]),
            sweeps,
            rows.rows_in_x[row],
            other_prediction,
        )

    return {
        output: tuple(profile(row, column) for row in np.flatnonzero(is_finite).tolist())
        for output, column in bound.outputs.items()
    }


def sample_crossings(
    swept: SweptCurves, features: Sequence[FeatureResult], column: int
) -> dict[str, np.ndarray]:
    """Where the sampled rows cross the threshold, for the output that these features are of."""
    bound = swept.bound
    curves = []
    for found in features:
        feature = bound.catalogue.features[found.name]
        own = feature.positions[bound.sample]
        curves.append(RowCurves(feature, own, swept.raw[found.name], found.extrapolated))
    asked = (bound.sweeper.predictor, bound.rows, bound.raw_predictions, curves, swept.scale)
    return where_crossed(*asked, column, bound.settings.threshold)


def _if_finite_on(scale: Scale | None, raw: np.ndarray) -> np.ndarray | None:
    if scale is None:
        return None
    with np.errstate(all="ignore"):
        values = scale.apply(raw)
    if not np.isfinite(values).all():
        return None
    return values


def _of_row(curves: np.ndarray | None, row: int, column: int) -> np.ndarray | None:
    if curves is None:
        return None
    return np.array(curves[row, :, column])


def _with_levels_of(frame: pl.DataFrame, grid_values: pl.DataFrame) -> pl.DataFrame:
    """The grid values in the frame's dtypes. New rows may have added levels to an Enum."""
    return grid_values.with_columns(
        column.cast(pl.String).cast(frame.schema[column.name])
        for column in grid_values
        if column.dtype == pl.Enum
    )


def _as_row_positions(wanted: Any, table: Table) -> list[int] | None:
    """The setting as distinct positions in X. None if it is a table of new rows."""
    if wanted is None:
        return []
    if isinstance(wanted, Integral | str):
        wanted = [wanted]
    is_flat_array = isinstance(wanted, np.ndarray) and wanted.ndim == 1
    is_sequence = is_flat_array or isinstance(wanted, list | tuple | range)
    if is_sequence and all(isinstance(item, Integral | str) for item in wanted):
        return list(dict.fromkeys(_position_of(item, table) for item in wanted))
    return None


def _position_of(row: Any, table: Table) -> int:
    """A number is a position in X already. Text is an id."""
    if not isinstance(row, str):
        return int(row)
    if table.ids is None:
        raise SettingsError(
            f"`profiles` names the row {row!r}, but rows have no names; "
            "pass `id_column`, or give the row's position."
        )
    found = np.flatnonzero(table.ids == row)
    if not len(found) and len(table.ids) < table.total_rows:
        raise SettingsError(
            f"No row named {row!r} is among the {len(table.ids):,} rows sampled from "
            "this long table; give `profiles` the row itself, as a table."
        )
    if not len(found):
        raise unknown_name("row", row, table.ids[:_MOST_IDS_SUGGESTED])
    return int(table.positions[found[0]])


def _indices_in(table: Table, positions: list[int]) -> np.ndarray:
    """Where these rows of X are in the table, which holds only a sample of a long X."""
    for position in positions:
        if not 0 <= position < table.total_rows:
            raise SettingsError(
                f"`profiles` names row {position}, but rows run from 0 to {table.total_rows - 1:,}."
            )
        if position not in table.positions:
            raise SettingsError(
                f"Row {position} is not among the {len(table.positions):,} rows sampled from "
                "this long table; give `profiles` the row itself, as a table."
            )
    return np.searchsorted(table.positions, positions)
