"""What-if curves for rows of interest, which may be new."""

from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np
import polars as pl

from icereport.analysis.support import sparing_own_value
from icereport.engine.features import positions_in
from icereport.engine.general import predict_rows
from icereport.engine.sweeper import Sweeper
from icereport.engine.swept import SweptCurves
from icereport.errors import LimitError, ModelError, SettingsError
from icereport.inputs.new_rows import encode_rows
from icereport.inputs.predictor import Predictor
from icereport.results.axis import Column
from icereport.results.output import Output
from icereport.results.profiles import Profile, Sweep
from icereport.settings.limits import MOST_PROFILES


@dataclass(frozen=True, eq=False)
class RowsOfInterest:
    names: list[str]
    frame: pl.DataFrame
    sweeper: Sweeper
    positions: dict[str, np.ndarray]  # on each feature's axis
    notes: tuple[str, ...]


def rows_of_interest(study: SweptCurves) -> RowsOfInterest | None:
    wanted = study.bound.settings.profiles
    if (
        wanted is None
        or not study.bound.settings.row_values
        or (isinstance(wanted, list | tuple) and not wanted)
    ):
        return None
    table, sweeper = study.bound.table, study.bound.sweeper
    if (positions := _as_positions(wanted)) is not None:
        names, frame = (
            [f"row {position}" for position in positions],
            table.frame[_in_pool(study, positions)],
        )
    else:
        table, frame = encode_rows(table, wanted)
        names = [f"new row {number + 1}" for number in range(frame.height)]
        sweeper = Sweeper(Predictor(study.bound.model, table.layout), study.bound.settings)
    if len(names) > MOST_PROFILES:
        raise LimitError(
            f"{len(names):,} rows of interest is past the limit of {MOST_PROFILES}; lower `profiles`."
        )
    places = {
        name: positions_in(feature, table, frame)
        for name, feature in study.bound.catalogue.features.items()
    }
    return RowsOfInterest(names, frame, sweeper, places, table.notes)


def profiles(
    study: SweptCurves, rows: RowsOfInterest, marks: dict[str, np.ndarray]
) -> dict[Output, tuple[Profile, ...]]:
    features = [study.bound.catalogue.features[name] for name in study.raw]
    own = study.scale.apply(predict_rows(rows.sweeper.predictor, rows.frame))
    answers = rows.sweeper.sweep(
        rows.frame, [_grid_values_for(feature.grid_values, rows.frame) for feature in features]
    )
    curves = {}
    for feature, answer in zip(features, answers, strict=True):
        if isinstance(answer, ModelError):
            raise answer
        curves[feature.name] = study.scale.apply(answer)
    if not all(np.isfinite(values).all() for values in (own, *curves.values())):
        raise ModelError(
            "The model's predictions for a row of interest are not finite; check its values."
        )
    spared = {
        f.name: sparing_own_value(marks[f.name], Column(f.axis, rows.positions[f.name]))
        for f in features
    }

    def profile(row: int, column: int) -> Profile:
        sweeps = {
            name: Sweep(
                np.array(rows.positions[name][row]),
                values[row, :, column].copy(),
                spared[name][row],
            )
            for name, values in curves.items()
        }
        return Profile(rows.names[row], float(own[row, column]), sweeps)

    return {
        output: tuple(profile(row, column) for row in range(len(rows.names)))
        for output, column in study.bound.outputs.items()
    }


def _grid_values_for(grid_values: pl.DataFrame, frame: pl.DataFrame) -> pl.DataFrame:
    """New rows may have brought new levels, which widen a column's Enum."""
    return grid_values.with_columns(
        column.cast(pl.String).cast(frame.schema[column.name])
        for column in grid_values
        if column.dtype == pl.Enum
    )


def _as_positions(wanted: Any) -> list[int] | None:
    listed = [wanted] if isinstance(wanted, Integral) else wanted
    is_sequence = isinstance(listed, list | tuple | range) or (
        isinstance(listed, np.ndarray) and listed.ndim == 1
    )
    if is_sequence and all(isinstance(item, Integral) for item in listed):
        return list(dict.fromkeys(int(item) for item in listed))
    return None


def _in_pool(study: SweptCurves, positions: list[int]) -> np.ndarray:
    table = study.bound.table
    for position in positions:
        if not 0 <= position < table.total_rows:
            raise SettingsError(
                f"`profiles` names row {position}, but rows run from 0 to {table.total_rows - 1:,}."
            )
        if position not in table.positions:
            raise SettingsError(
                f"Row {position} is not among the {len(table.positions):,} rows sampled from this long table; "
                "give `profiles` the row itself, as a table."
            )
    return np.searchsorted(table.positions, positions)
