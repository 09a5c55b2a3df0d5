"""Opens a data file with the reader that its suffix calls for."""

import glob
import gzip
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import msgspec
import polars as pl

from icereport.errors import DataError
from icereport.inputs.files.delimited import open_delimited
from icereport.inputs.files.source import Source, lazy_reader, numbered
from icereport.inputs.files.workbook import open_workbook
from icereport.settings.reading import Reading

_PARQUET = (".parquet", ".pq", ".parq")
_ARROW = (".arrow", ".feather", ".ipc")
_JSON_LINES = (".jsonl", ".ndjson")
_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_DELIMITED = (".csv", ".tsv", ".tab", ".txt", ".psv", ".dat", ".data", "")


def open_source(path: str, expected: Sequence[str], reading: Reading) -> Source:
    """Open a file, or a folder or glob of Parquet files. The header should hold `expected`."""
    file = Path(path)
    if not file.is_file():
        return _typed_source(_scan_parquet_parts(path))
    suffix = Path(file.name.lower().removesuffix(".gz")).suffix
    if suffix in _PARQUET:
        return _typed_source(pl.scan_parquet(file, glob=False))
    if suffix in _ARROW:
        return _typed_source(pl.scan_ipc(glob.escape(path)))
    if suffix == ".arrows":
        return _typed_source(pl.read_ipc_stream(file.read_bytes()).lazy())
    if suffix in _JSON_LINES:
        return _open_json_lines(file)
    if suffix in _WORKBOOKS:
        return open_workbook(file, expected, reading)
    if suffix in _DELIMITED:
        return open_delimited(file, expected, reading)
    raise DataError(
        f"{path} is not a kind of table that can be read; "
        "give a CSV, Parquet, Arrow, JSONL or xlsx file."
    )


def _typed_source(rows: pl.LazyFrame) -> Source:
    headers = rows.collect_schema().names()
    return Source(lazy_reader(numbered(rows, 1), can_seek=True), headers, cells="typed")


def _open_json_lines(file: Path) -> Source:
    rows = pl.scan_ndjson(glob.escape(str(file)), infer_schema_length=None)
    try:
        headers = rows.collect_schema().names()
    except pl.exceptions.PolarsError:
        _refuse_bad_json_line(file)
        raise
    return Source(lazy_reader(numbered(rows, 1)), headers, cells="json")


def _refuse_bad_json_line(file: Path) -> None:
    """Name the line that polars could not read, which its own message does not."""
    opener: Any = open
    if file.suffix.lower() == ".gz":
        opener = gzip.open
    with opener(file, "rb") as lines:
        for number, line in enumerate(lines, 1):
            if line.strip() and not _is_json_object(line):
                raise DataError(
                    f"Line {number:,} of {file} is not one JSON object; "
                    "write one object a line, with null for NaN."
                ) from None


def _is_json_object(line: bytes) -> bool:
    try:
        return isinstance(msgspec.json.decode(line), dict)
    except (msgspec.DecodeError, UnicodeError):
        return False


def _scan_parquet_parts(path: str) -> pl.LazyFrame:
    """The Parquet files of a folder or a glob, as one table."""
    folder = Path(path)
    if folder.is_dir():
        files = [file for file in folder.rglob("*") if _is_data(file, file.relative_to(folder))]
    else:
        # Path.glob takes no absolute pattern.
        matches = map(Path, glob.glob(path, recursive=True))  # noqa: PTH207
        files = [file for file in matches if _is_data(file, Path(file.name))]
        if not files:
            raise DataError(f"There is no file {path}; check the path.")
    parts = sorted(file for file in files if file.suffix.lower() in (*_PARQUET, ""))
    if not parts:
        raise DataError(
            f"{path} holds no Parquet files, the only kind read from a folder or a glob; "
            "name one file."
        )
    is_partitioned = all("=" in file.parent.name for file in parts)
    return pl.scan_parquet(parts, glob=False, hive_partitioning=is_partitioned)


def _is_data(file: Path, relative_path: Path) -> bool:
    """Spark leaves _SUCCESS and .crc files among the parts, but `_id=3` is a partition."""
    for name in relative_path.parts:
        if name.startswith(("_", ".")) and "=" not in name:
            return False
    return file.is_file()
