"""What was audited and how: hashes, versions and settings."""

import sys
from collections.abc import Iterable
from dataclasses import replace
from hashlib import sha256
from importlib.metadata import version
from typing import Any

import numpy as np
import polars as pl

from icereport.engine.positions import positions_of
from icereport.engine.study import Study
from icereport.inputs.names import name_key
from icereport.results.audit import RECORDED_SETTINGS, About, name_hash
from icereport.settings import Settings

_LIBRARIES = ("numpy", "polars", "pandas")


def about(study: Study) -> About:
    model, table, settings = study.model, study.table, study.settings
    hashes = column_hashes(study)
    # Pickles of one model differ from process to process; what it is and what it predicts do not.
    predictions = np.clip(study.own, -1e38, 1e38).astype(np.float32).tobytes()
    return About(
        model=model.name,
        parameters=model.parameters(),
        model_hash=_digest([model.name.encode(), repr(model.parameters()).encode(), predictions]),
        data_hash=_digest(f"{name}={digest}".encode() for name, digest in sorted(hashes.items())),
        column_hashes=hashes,
        total_rows=table.total_rows,
        pool_rows=table.frame.height,
        computed_rows=len(study.sample),
        feature_names=tuple(study.catalogue.names),
        path=study.sweeper.path,
        settings=_recorded(settings),
        versions=_versions(model.estimator),
        is_function=model.columns is None,
        has_target=table.target is not None,
        weighted=table.weights is not None,
        weights_column=settings.weights if isinstance(settings.weights, str) else None,
        model_file_hash=model.file_hash,
        model_version=settings.model_version,
        unread_name_hashes=_unread_name_hashes(study),
        probability_floor=float(study.scale.floor) if study.scale.clips else None,
    )


def column_hashes(study: Study) -> dict[str, str]:
    """The same values give the same hash in any container or file format."""
    table = study.table
    columns = (column for column in table.frame if column.name not in table.unread)
    return {column.name: _digest([str(table.total_rows).encode(), _canonical(column)]) for column in columns}


def _canonical(column: pl.Series) -> bytes:
    if column.dtype == pl.Enum:
        # Codes hash alike whether a model takes them as numbers or as levels.
        text = column.cast(pl.String)
        column = text.cast(pl.Float64, strict=False)
        if column.null_count() > text.null_count():
            return str(text.fill_null("\x00").str.join("\x1f").item()).encode()
    values = positions_of(column)
    # Ten digits or so: CSV readers disagree in the last bit.
    bits = (np.where(np.isnan(values), np.nan, values + 0.0).view(np.uint64) + np.uint64(1 << 15)) >> np.uint64(16)
    return bytes(bits.tobytes())


def _digest(parts: Iterable[bytes]) -> str:
    digest = sha256()
    for part in parts:
        digest.update(part)
    return digest.hexdigest()


def _versions(estimator: Any) -> dict[str, str]:
    inner = [step for _, step in getattr(estimator, "steps", [])]
    modules = dict.fromkeys([*_LIBRARIES, *(type(part).__module__.partition(".")[0] for part in (estimator, *inner))])
    found = {name: getattr(sys.modules.get(name), "__version__", None) for name in modules}
    return {"icereport": version("icereport")} | {name: str(text) for name, text in found.items() if text}


def _unread_name_hashes(study: Study) -> tuple[str, ...]:
    table = study.table
    read = {name_key(name) for name in table.frame.columns if name not in table.unread}
    read |= {name_key(str(label)) for name, label in table.layout.labels.items() if name_key(name) in read}
    read |= {name_key(name) for name in study.catalogue.names}
    unread = {name for name in (*table.given_names, *study.model.ignored_columns) if name_key(name) not in read}
    return tuple(sorted(map(name_hash, unread)))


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
