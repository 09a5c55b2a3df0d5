"""Records what was audited and how: hashes, library versions and settings."""

import re
import sys
from collections.abc import Iterable
from dataclasses import replace
from hashlib import sha256
from importlib.metadata import version
from pickle import PicklingError
from typing import Any

import joblib
import numpy as np
import polars as pl

from icereport.curves.batched import predict_rows
from icereport.curves.bound import BoundModel, own_threshold
from icereport.curves.grids import positions_of
from icereport.data.files.cells import MISSING_WORDS
from icereport.data.levels import codes_of
from icereport.data.names import name_key
from icereport.errors import ModelError
from icereport.models.scales import Scale
from icereport.results.audit import RECORDED_SETTINGS, About, Audit, name_hash
from icereport.results.axis import FEWEST_ROWS_SHOWN
from icereport.settings import Settings

_SPELLINGS_OF_MISSING = ["", "missing", "none", *(word.lower() for word in MISSING_WORDS)]
_TABLE_LIBRARIES = ("numpy", "polars", "pandas")
_HASHED_ROWS = 1000
# Recorded too, though a report of format 1 lacks them.
_OPTIONAL_SETTINGS = ("held_out", "refits", "lighten", "threshold", "predict", "times", "segments")
_SETTINGS_OF_COLUMNS = ("groups", "exposure", "offset", "id_column")


def about(bound: BoundModel, scale: Scale) -> About:
    """The record of an audit whose curves are on `scale`."""
    model = bound.model
    table = bound.table
    settings = bound.settings
    hashes = column_hashes(bound)
    weights_column = None
    if isinstance(settings.weights, str):
        weights_column = settings.weights
    probability_floor = None
    if scale.clips:
        probability_floor = float(scale.floor)
    return About(
        model=model.name,
        parameters=model.parameters(),
        model_hash=_model_hash(bound),
        data_hash=_digest(f"{name}={digest}".encode() for name, digest in sorted(hashes.items())),
        column_hashes=hashes,
        total_rows=table.total_rows,
        pool_rows=table.frame.height,
        computed_rows=len(bound.sample),
        feature_names=tuple(bound.catalogue.names),
        path=bound.sweeper.path,
        settings=_recorded_settings(settings) | _whose_threshold(bound),
        versions=_versions(model.estimator),
        is_function=model.inputs.columns is None,
        has_target=table.target is not None,
        weights_hash=weights_hash(bound),
        weights_column=weights_column,
        fitted_hash=_fitted_hash(bound),
        model_file_hash=model.file_hash,
        model_version=settings.model_version,
        unread_name_hashes=_unread_name_hashes(bound),
        probability_floor=probability_floor,
    )


def column_hashes(bound: BoundModel) -> dict[str, str]:
    """A hash of each column that the model reads. It is the same in any container or file."""
    table = bound.table
    row_count = str(table.total_rows).encode()
    return {
        column.name: _digest([row_count, _canonical_bytes(column)])
        for column in table.frame
        if column.name not in table.unread
    }


def weights_hash(bound: BoundModel) -> str | None:
    """A hash of the row weights, if there are any."""
    if bound.table.weights is None:
        return None
    return _digest([_canonical_bytes(pl.Series(bound.table.weights))])


def common_points(bound: BoundModel) -> dict[str, np.ndarray]:
    """For each feature, the positions on its grid that enough rows have for them to be shared."""
    found = {}
    for name, feature in bound.catalogue.features.items():
        ordered = np.sort(feature.positions)
        points = feature.axis.positions
        counts = np.searchsorted(ordered, points, "right") - np.searchsorted(ordered, points)
        found[name] = points[counts >= FEWEST_ROWS_SHOWN]
    return found


def rare_levels(bound: BoundModel, audit: Audit) -> dict[str, tuple[str, ...]]:
    """
    By column, the levels that too few rows have for them to be shared.

    A column with no curves may be one of ids, so of that only those that the audit quotes count.
    """
    table = bound.table
    features = bound.catalogue.features
    reasons = [*audit.skipped.values(), *audit.lineup_failures.values(), str(audit.testing)]
    quoted = "\n".join([*audit.about.parameters.values(), *audit.notes, *reasons])
    found = {}
    for name, levels in table.layout.levels.items():
        if name in table.frame.columns and not levels.opaque:
            codes = codes_of(table.frame.get_column(name))
            counts = np.bincount(codes[codes >= 0], minlength=len(levels.labels))
            rare = [levels.labels[code] for code in np.flatnonzero(counts < FEWEST_ROWS_SHOWN)]
            found[name] = tuple(label for label in rare if name in features or label in quoted)
    for name, feature in features.items():
        if feature.grid_values.width > 1:  # the name of a one-hot column holds its level
            columns = table.frame.select(feature.grid_values.columns)
            found[name] = tuple(column.name for column in columns if _is_nearly_constant(column))
    return {name: labels for name, labels in found.items() if labels}


def _is_nearly_constant(column: pl.Series) -> bool:
    counts = column.drop_nulls().unique_counts()
    return len(counts) == 1 or (counts < FEWEST_ROWS_SHOWN).any()


def _model_hash(bound: BoundModel) -> str:
    """Pickles of one model differ between processes. Its parameters and predictions do not."""
    model = bound.model
    predictions = np.clip(_predictions_to_hash(bound), -1e38, 1e38).astype(np.float32)
    return _digest([model.name.encode(), repr(model.parameters()).encode(), predictions.tobytes()])


def _fitted_hash(bound: BoundModel) -> str | None:
    """A hash of what the model has learnt. Unlike `_model_hash`, it is the same on any rows."""
    ensemble = bound.sweeper.ensemble
    if ensemble is not None:
        arrays = [part for batch in ensemble.batches for part in (batch.threshold, batch.values)]
        return _digest(array.tobytes() for array in (ensemble.base, *arrays))
    # A function is pickled by its name, and a network with the addresses of its tensors.
    estimator = bound.model.estimator
    if not type(estimator).__module__.startswith("sklearn.") or bound.settings.prepare is not None:
        return None
    try:
        return str(joblib.hash(estimator))
    except (PicklingError, TypeError, AttributeError):
        return None


def _predictions_to_hash(bound: BoundModel) -> np.ndarray:
    """Predictions for rows that are the same whatever `seed` and `rows` are."""
    rows = bound.table.sample(_HASHED_ROWS, seed=0)
    if np.array_equal(rows, bound.sample):
        return bound.raw_predictions
    try:
        return predict_rows(bound.sweeper.predictor, bound.table.frame[rows])
    except ModelError:
        return bound.raw_predictions  # a row that gets no curves must not stop the audit


def _canonical_bytes(column: pl.Series) -> bytes:
    """The column's values, alike whether a model takes them as levels, numbers or dates."""
    if column.dtype == pl.Enum:
        column = _parsed_levels(column)
    if column.dtype == pl.String:
        return str(column.fill_null("\x00").str.join("\x1f").item()).encode()

    values = positions_of(column)
    with np.errstate(over="ignore"):
        if column.dtype.is_numeric():
            # Single precision is all that survives a float32 column's trip through a CSV file.
            values = values.astype(np.float32)
        else:
            values = np.round(values, 8)
    # NaN has many bit patterns, and zero has two.
    return bytes(np.where(np.isnan(values), np.nan, values + 0).astype(values.dtype).tobytes())


def _parsed_levels(column: pl.Series) -> pl.Series:
    """Levels as numbers or dates if all of them can be read so, or else as trimmed text."""
    text = column.cast(pl.String).str.strip_chars()
    is_missing = text.str.to_lowercase().is_in(_SPELLINGS_OF_MISSING).fill_null(False)
    text = text.set(is_missing, None)
    digits = text.str.to_lowercase().replace({"true": "1", "false": "0"})
    numbers = digits.cast(pl.Float64, strict=False)
    dates = text.str.to_date("%Y-%m-%d", strict=False)
    for parsed in (numbers, dates):
        if parsed.null_count() == text.null_count():
            return parsed
    return text


def _digest(parts: Iterable[bytes]) -> str:
    digest = sha256()
    for part in parts:
        digest.update(part)
    return digest.hexdigest()


def _versions(estimator: Any) -> dict[str, str]:
    """The versions of icereport, of the table libraries, and of the model's libraries."""
    steps = [step for _, step in getattr(estimator, "steps", [])]
    model_libraries = [type(part).__module__.partition(".")[0] for part in (estimator, *steps)]
    versions = {"icereport": version("icereport")}
    for library in (*_TABLE_LIBRARIES, *model_libraries):
        found = getattr(sys.modules.get(library), "__version__", None)
        if found:
            versions[library] = str(found)
    return versions


def _unread_name_hashes(bound: BoundModel) -> tuple[str, ...]:
    """Hashes of the names of columns that the model never reads, which must not be published."""
    table = bound.table
    read = {name_key(name) for name in table.frame.columns if name not in table.unread}
    read |= {
        name_key(str(label))
        for name, label in table.layout.labels.items()
        if name_key(name) in read
    }
    read |= {name_key(name) for name in bound.catalogue.names}
    # A model that reads sex_male reads sex.
    stems: set[str] = set()
    for name in read:
        stems.update(name[: separator.start()] for separator in re.finditer(r"[\W_]", name))
    names = {*table.given_names, *bound.model.inputs.ignored_columns}
    read |= stems
    return tuple(sorted(name_hash(name) for name in names if name_key(name) not in read))


def _recorded_settings(settings: Settings) -> dict[str, Any]:
    # A grid given by value is in the curves already, so only the number of points is kept.
    settings = replace(settings, grid=settings.grid_points)
    names = (*RECORDED_SETTINGS, *_OPTIONAL_SETTINGS)
    recorded = {name: _as_json_value(getattr(settings, name)) for name in names}
    for name in _SETTINGS_OF_COLUMNS:
        column = getattr(settings, name)
        if column is not None and not isinstance(column, str | int):
            column = "an array"  # its values belong to rows
        recorded[name] = column
    if settings.prepare is not None:
        recorded["prepare"] = True
    if settings.derived:
        # SQL text can be used again, and a polars expression has no form that lasts.
        recorded["derived"] = {
            name: expression if isinstance(expression, str) else None
            for name, expression in settings.derived.items()
        }
    return recorded


def _whose_threshold(bound: BoundModel) -> dict[str, bool]:
    """A comparison lets each model keep its own cut-off, but holds all to one that was given."""
    own = own_threshold(bound.model, bound.outputs)
    if own is not None and own == bound.settings.threshold:
        return {"own_threshold": True}
    return {}


def _as_json_value(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _as_json_value(item) for name, item in value.items()}
    if isinstance(value, tuple):
        return [_as_json_value(item) for item in value]
    if isinstance(value, np.generic):
        value = value.item()
    if value is None or isinstance(value, str | int | float):
        return value
    return str(value)
