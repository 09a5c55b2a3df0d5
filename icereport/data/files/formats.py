"""Opens a data file with the reader that its suffix or its first bytes call for."""

import codecs
import glob
from collections.abc import Sequence
from pathlib import Path

import msgspec
import polars as pl

from icereport.data.files.compression import format_suffix, is_compressed, opener_of
from icereport.data.files.delimited import open_delimited
from icereport.data.files.source import Source, lazy_reader, numbered
from icereport.data.files.workbook import open_workbook
from icereport.errors import DataError
from icereport.settings.reading import Reading

_PARQUET = (".parquet", ".pq", ".parq")
_ARROW = (".arrow", ".feather", ".ipc", ".arrows")
_JSON = (".jsonl", ".ndjson", ".json")
_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_DELIMITED = (".csv", ".tsv", ".tab", ".txt", ".psv", ".dat", ".data", "")
_PARQUET_START = b"PAR1"
_ARROW_FILE_START = b"ARROW1"
_JSON_START_BYTES = 4_096
# Beside the files of these tables, a log says which of them are still current.
_LOGS = {
    "_delta_log": "Delta Lake",
    ".hoodie": "Hudi",
    "metadata/*.metadata.json": "Iceberg",
}


def open_source(path: str, expected: Sequence[str], reading: Reading) -> Source:
    """Open a file, or a folder or glob of Parquet files. The header should hold `expected`."""
    file = Path(path)
    if not file.is_file():
        return _typed_source(_scan_parquet_parts(path))
    with file.open("rb") as opened:
        start = opened.read(len(_ARROW_FILE_START))
    suffix = format_suffix(file)
    # pandas' data.parquet.gzip is plain Parquet, whose pages are compressed.
    if start.startswith(_PARQUET_START):
        return _typed_source(pl.scan_parquet(file, glob=False))
    if suffix in _PARQUET:
        return _typed_source(pl.scan_parquet(_content(file)))
    if start == _ARROW_FILE_START:
        return _typed_source(pl.scan_ipc(glob.escape(path)))
    if suffix in _ARROW:
        content = _content(file)
        if content.startswith(_ARROW_FILE_START):
            return _typed_source(pl.scan_ipc(content))
        return _typed_source(pl.read_ipc_stream(content).lazy())
    if suffix in _JSON:
        return _open_json(file)
    if suffix in _WORKBOOKS:
        return open_workbook(file, expected, reading)
    if suffix in _DELIMITED:
        return open_delimited(file, expected, reading)
    raise DataError(
        f"{path} is not a kind of table that can be read; "
        "give a CSV, Parquet, Arrow, JSONL or xlsx file."
    )


def _content(file: Path, size: int = -1) -> bytes:
    with opener_of(file)(file, "rb") as opened:
        return opened.read(size)


def _typed_source(rows: pl.LazyFrame) -> Source:
    headers = rows.collect_schema().names()
    return Source(lazy_reader(numbered(rows, 1), can_seek=True), headers, cells="typed")


def _open_json(file: Path) -> Source:
    """Open one object a line, or one array of objects."""
    start = _content(file, _JSON_START_BYTES)
    first_character = start.removeprefix(codecs.BOM_UTF8).lstrip()[:1]
    if not first_character:
        raise DataError("The data file is empty; give it some rows to explain.")
    is_array = first_character == b"["
    source: str | bytes = glob.escape(str(file))
    if is_array or is_compressed(file) or start.startswith(codecs.BOM_UTF8):
        source = _content(file).removeprefix(codecs.BOM_UTF8)
    if is_array:
        rows = pl.read_json(source, infer_schema_length=None).lazy()
    else:
        rows = pl.scan_ndjson(source, infer_schema_length=None)
    try:
        headers = rows.collect_schema().names()
    except pl.exceptions.PolarsError:
        _refuse_bad_json_line(file)
        raise
    return Source(lazy_reader(numbered(rows, 1)), headers, cells="json")


def _refuse_bad_json_line(file: Path) -> None:
    """Name the line that polars could not read, which its own message does not."""
    with opener_of(file)(file, "rb") as lines:
        for number, line in enumerate(lines, 1):
            if line.strip() and not _is_json_object(line.removeprefix(codecs.BOM_UTF8)):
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
    parts = sorted(file for file in files if format_suffix(file) in (*_PARQUET, ""))
    if not parts:
        raise DataError(
            f"{path} holds no Parquet files, the only kind read from a folder or a glob; "
            "name one file."
        )
    _refuse_logged_table(parts)
    is_partitioned = all("=" in file.parent.name for file in parts)
    return pl.scan_parquet(parts, glob=False, hive_partitioning=is_partitioned)


def _refuse_logged_table(parts: Sequence[Path]) -> None:
    """Such a table keeps the files of rows that were overwritten or deleted."""
    folders = {folder for part in parts for folder in part.absolute().parents}
    for folder in sorted(folders):
        for pattern, kind in _LOGS.items():
            if any(folder.glob(pattern)):
                raise DataError(
                    f"{folder} is a {kind} table, whose files also hold deleted rows; write its "
                    "current rows to a Parquet file, or read it in Python and pass the frame."
                )


def _is_data(file: Path, relative_path: Path) -> bool:
    """Spark leaves _SUCCESS and .crc files among the parts, but `_id=3` is a partition."""
    for name in relative_path.parts:
        if name.startswith(("_", ".")) and "=" not in name:
            return False
    return file.is_file()
