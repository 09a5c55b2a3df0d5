"""What was audited and how: hashes, versions and settings."""

import re
import sys
from collections.abc import Iterable
from dataclasses import replace
from hashlib import sha256
from importlib.metadata import version
from typing import Any

import numpy as np
import polars as pl

from icereport.engine.bound import BoundModel
from icereport.engine.positions import positions_of
from icereport.engine.swept import SweptCurves
from icereport.inputs.files.cells import MISSING_WORDS
from icereport.inputs.names import name_key
from icereport.results.audit import RECORDED_SETTINGS, About, name_hash
from icereport.settings import Settings

_GAPS = ["", "missing", "none", *(word.lower() for word in MISSING_WORDS)]
_LIBRARIES = ("numpy", "polars", "pandas")


def about(study: SweptCurves) -> About:
    model, table, settings = study.bound.model, study.bound.table, study.bound.settings
    hashes = column_hashes(study.bound)
    # Pickles of one model differ from process to process; what it is and what it predicts do not.
    predictions = np.clip(study.bound.raw_predictions, -1e38, 1e38).astype(np.float32).tobytes()
    return About(
        model=model.name,
        parameters=model.parameters(),
        model_hash=_digest([model.name.encode(), repr(model.parameters()).encode(), predictions]),
        data_hash=_digest(f"{name}={digest}".encode() for name, digest in sorted(hashes.items())),
        column_hashes=hashes,
        total_rows=table.total_rows,
        pool_rows=table.frame.height,
        computed_rows=len(study.bound.sample),
        feature_names=tuple(study.bound.catalogue.names),
        path=study.bound.sweeper.path,
        settings=_recorded(settings),
        versions=_versions(model.estimator),
        is_function=model.columns is None,
        has_target=table.target is not None,
        weights_hash=weights_hash(study.bound),
        weights_column=settings.weights if isinstance(settings.weights, str) else None,
        model_file_hash=model.file_hash,
        model_version=settings.model_version,
        unread_name_hashes=_unread_name_hashes(study),
        probability_floor=float(study.scale.floor) if study.scale.clips else None,
    )


def column_hashes(bound: BoundModel) -> dict[str, str]:
    """The same values give the same hash in any container or file format."""
    table = bound.table
    columns = (column for column in table.frame if column.name not in table.unread)
    return {
        column.name: _digest([str(table.total_rows).encode(), _canonical(column)])
        for column in columns
    }


def weights_hash(bound: BoundModel) -> str | None:
    return (
        None
        if bound.table.weights is None
        else _digest([_canonical(pl.Series(bound.table.weights))])
    )


def _canonical(column: pl.Series) -> bytes:
    """Whether a model takes a column as levels, numbers or dates, and how it spells a gap, makes no difference."""
    if column.dtype == pl.Enum:
        text = column.cast(pl.String).str.strip_chars()
        text = text.set(text.str.to_lowercase().is_in(_GAPS).fill_null(False), None)
        truths = text.str.to_lowercase().replace({"true": "1", "false": "0"})
        readings = truths.cast(pl.Float64, strict=False), text.str.to_date("%Y-%m-%d", strict=False)
        whole = [reading for reading in readings if reading.null_count() == text.null_count()]
        if not whole:
            return str(text.fill_null("\x00").str.join("\x1f").item()).encode()
        column = whole[0]
    values = positions_of(column)
    with np.errstate(over="ignore"):
        # Numbers to single precision, which is all that survives a float32 column's trip through a CSV file.
        values = values.astype(np.float32) if column.dtype.is_numeric() else np.round(values, 8)
    return bytes(np.where(np.isnan(values), np.nan, values + 0).astype(values.dtype).tobytes())


def _digest(parts: Iterable[bytes]) -> str:
    digest = sha256()
    for part in parts:
        digest.update(part)
    return digest.hexdigest()


def _versions(estimator: Any) -> dict[str, str]:
    inner = [step for _, step in getattr(estimator, "steps", [])]
    modules = dict.fromkeys(
        [*_LIBRARIES, *(type(part).__module__.partition(".")[0] for part in (estimator, *inner))]
    )
    found = {name: getattr(sys.modules.get(name), "__version__", None) for name in modules}
    return {"icereport": version("icereport")} | {
        name: str(text) for name, text in found.items() if text
    }


def _unread_name_hashes(study: SweptCurves) -> tuple[str, ...]:
    table = study.bound.table
    read = {name_key(name) for name in table.frame.columns if name not in table.unread}
    read |= {
        name_key(str(label))
        for name, label in table.layout.labels.items()
        if name_key(name) in read
    }
    read |= {name_key(name) for name in study.bound.catalogue.names}
    unread = {
        name
        for name in (*table.given_names, *study.bound.model.ignored_columns)
        if name_key(name) not in read
    }
    # A model that reads sex_male reads sex.
    stems = {name[: found.start()] for name in read for found in re.finditer(r"[\W_]", name)}
    return tuple(sorted(name_hash(name) for name in unread if name_key(name) not in stems))


def _recorded(settings: Settings) -> dict[str, Any]:
    """A grid given by value is in the curves already."""
    counted = replace(settings, grid=settings.grid_points)
    return {name: _plain(getattr(counted, name)) for name in RECORDED_SETTINGS}


def _plain(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _plain(item) for name, item in value.items()}
    if isinstance(value, tuple):
        return [_plain(item) for item in value]
    value = value.item() if isinstance(value, np.generic) else value
    return value if value is None or isinstance(value, str | int | float) else str(value)
