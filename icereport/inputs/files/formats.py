"""Opening each kind of file. The suffix decides."""

import glob
import gzip
from collections.abc import Sequence
from pathlib import Path

import msgspec
import polars as pl

from icereport.errors import DataError
from icereport.inputs.files.delimited import open_delimited
from icereport.inputs.files.source import Source, numbered
from icereport.inputs.files.workbook import open_workbook
from icereport.settings.reading import Reading

_PARQUET = (".parquet", ".pq", ".parq")
_ARROW = (".arrow", ".feather", ".ipc")
_JSON_LINES = (".jsonl", ".ndjson")
_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_DELIMITED = (".csv", ".tsv", ".tab", ".txt", ".psv", ".dat", ".data", "")


def open_source(path: str, expected: Sequence[str], reading: Reading) -> Source:
    """`expected` are names that the header should hold."""
    file = Path(path)
    if not file.is_file():
        return _typed(_scan_parts(path))
    suffix = Path(file.name.lower().removesuffix(".gz")).suffix
    if suffix in _PARQUET:
        return _typed(pl.scan_parquet(file, glob=False))
    if suffix in _ARROW:
        return _typed(pl.scan_ipc(glob.escape(path)))
    if suffix == ".arrows":
        return _typed(pl.read_ipc_stream(file.read_bytes()).lazy())
    if suffix in _JSON_LINES:
        return _json_lines(file)
    if suffix in _WORKBOOKS:
        return open_workbook(file, expected, reading)
    if suffix in _DELIMITED:
        return open_delimited(file, expected, reading)
    raise DataError(
        f"{path} is not a kind of table that can be read; give a CSV, Parquet, Arrow, JSONL or xlsx file."
    )


def _typed(rows: pl.LazyFrame) -> Source:
    return Source(numbered(rows, 1), rows.collect_schema().names(), "typed")


def _json_lines(file: Path) -> Source:
    rows = pl.scan_ndjson(glob.escape(str(file)), infer_schema_length=None)
    try:
        return Source(numbered(rows, 1), rows.collect_schema().names(), "json")
    except pl.exceptions.PolarsError:
        with (gzip.open if file.suffix.lower() == ".gz" else open)(file, "rb") as lines:
            number = next(
                (number for number, line in enumerate(lines, 1) if not _is_json_row(line)), None
            )
        if number is None:
            raise
        raise DataError(
            f"Line {number:,} of {file} is not one JSON object; write one object a line, with null for NaN."
        ) from None


def _is_json_row(line: bytes) -> bool:
    try:
        return not line.strip() or isinstance(msgspec.json.decode(line), dict)
    except (msgspec.DecodeError, UnicodeError):
        return False


def _scan_parts(path: str) -> pl.LazyFrame:
    """A folder or a glob of Parquet files. Spark leaves _SUCCESS and .crc files among them."""
    is_folder = Path(path).is_dir()
    found = Path(path).rglob("*") if is_folder else map(Path, glob.glob(path, recursive=True))  # noqa: PTH207
    files = sorted(
        file
        for file in found
        if file.is_file() and not _is_hidden(file, path if is_folder else None)
    )
    if not files and not is_folder:
        raise DataError(f"There is no file {path}; check the path.")
    parts = [file for file in files if file.suffix.lower() in (*_PARQUET, "")]
    if not parts:
        raise DataError(
            f"{path} holds no Parquet files, the only kind read from a folder or a glob; name one file."
        )
    is_partitioned = all("=" in file.parent.name for file in parts)
    return pl.scan_parquet(parts, glob=False, hive_partitioning=is_partitioned)


def _is_hidden(file: Path, folder: str | None) -> bool:
    parts = file.relative_to(folder).parts if folder else (file.name,)
    return any(part.startswith(("_", ".")) and "=" not in part for part in parts)
