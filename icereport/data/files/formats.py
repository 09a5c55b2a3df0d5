"""Opens a data file with the reader that its suffix calls for."""

import glob
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import takewhile
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import msgspec
import pandas as pd
import polars as pl

from icereport.data.files.delimited import open_delimited
from icereport.data.files.source import (
    HEAD_ROWS,
    ROW,
    Header,
    Source,
    empty_rows_notes,
    find_header,
    format_suffix,
    is_compressed,
    lazy_reader,
    numbered,
    opener_of,
    text_lines,
)
from icereport.errors import DataError, listing, one_line, require, unknown_name
from icereport.settings.reading import Reading

_PARQUET = (".parquet", ".pq", ".parq")
_ARROW = (".arrow", ".feather", ".ipc", ".arrows")
_JSON = (".jsonl", ".ndjson", ".json")
_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_DELIMITED = (".csv", ".tsv", ".tab", ".txt", ".psv", ".dat", ".data", "")
_NO_PARTITION_VALUE = "__HIVE_DEFAULT_PARTITION__"
_PART = "\0part"  # the column of each row's file. No header has this name.
# Beside the files of these tables, a log says which of them are still current.
_LOGS = {
    "_delta_log": "Delta Lake",
    ".hoodie": "Hudi",
    "metadata/*.metadata.json": "Iceberg",
}


# Without this switch of its own, polars cannot open a file with a time zone such as +05:30.
_OFFSETS_SWITCH = "POLARS_IGNORE_TIMEZONE_PARSE_ERROR"


def open_source(path: str, expected: Sequence[str], reading: Reading) -> Source:
    """Open a file, or a folder or glob of Parquet files. The header should hold `expected`."""
    file = Path(path)
    if not file.is_file():
        return _typed_source(_scan_parquet_parts(path))
    suffix = format_suffix(file)
    if suffix in _PARQUET:
        return _typed_source(_scan_parquet(file))
    if suffix in _ARROW:
        return _typed_source(_scan_arrow(file))
    if suffix in _JSON:
        return _open_json(file, reading.encoding)
    if suffix in _WORKBOOKS:
        return _open_workbook(file, expected, reading)
    if suffix in _DELIMITED:
        return open_delimited(file, expected, reading)
    raise DataError(
        f"{path} is not a kind of table that can be read; "
        "give a CSV, Parquet, Arrow, JSONL or xlsx file, with the suffix of its kind."
    )


def _scan_parquet(file: Path) -> pl.LazyFrame:
    """pandas writes data.parquet.gzip with only its pages compressed, and gzip compresses all."""
    with suppress(pl.exceptions.ComputeError):
        return _opened(pl.scan_parquet(file, glob=False))
    return pl.scan_parquet(_content(file))


def _scan_arrow(file: Path) -> pl.LazyFrame:
    """Arrow's two formats, the file and the stream, are both saved as .arrow."""
    source = _content(file) if is_compressed(file) else glob.escape(str(file))
    with suppress(pl.exceptions.ComputeError):
        return _opened(pl.scan_ipc(source))
    return pl.read_ipc_stream(_content(file)).lazy()


def _opened(rows: pl.LazyFrame) -> pl.LazyFrame:
    """Make polars look at the file now, so that it says whether the file is of that format."""
    rows.collect_schema()
    return rows


def _content(file: Path) -> bytes:
    with opener_of(file)(file, "rb") as opened:
        return opened.read()


def _typed_source(rows: pl.LazyFrame) -> Source:
    headers = rows.collect_schema().names()
    return Source(lazy_reader(numbered(rows, 1), can_seek=True), headers, cells="typed")


def _open_json(file: Path, encoding: str) -> Source:
    rows = _scan_json(file, encoding)
    return Source(lazy_reader(numbered(rows, 1)), rows.collect_schema().names(), cells="json")


def _scan_json(file: Path, encoding: str) -> pl.LazyFrame:
    """One object a line, or one array of objects. Only plain UTF-8 lines can be streamed."""
    first_line = next((line.lstrip() for line in text_lines(file, encoding) if line.strip()), "")
    if not first_line:
        raise DataError("The data file is empty; give it some rows to explain.")
    is_array = first_line.startswith("[")
    if not is_array:
        with suppress(pl.exceptions.PolarsError):
            return _opened(pl.scan_ndjson(glob.escape(str(file)), infer_schema_length=None))
    text = "".join(text_lines(file, encoding)).lstrip()
    if is_array:
        return pl.read_json(text.encode(), infer_schema_length=None).lazy()
    try:
        return _opened(pl.scan_ndjson(text.encode(), infer_schema_length=None))
    except pl.exceptions.PolarsError:
        _refuse_bad_json_line(file, encoding)
        raise


def _refuse_bad_json_line(file: Path, encoding: str) -> None:
    """Name the line that polars could not read, which its own message does not."""
    for number, line in enumerate(text_lines(file, encoding), 1):
        if line.strip() and not _is_json_object(line):
            raise DataError(
                f"Line {number:,} of {file} is not one JSON object; "
                "write one object a line, with null for NaN."
            ) from None


def _is_json_object(line: str) -> bool:
    try:
        return isinstance(msgspec.json.decode(line), dict)
    except msgspec.DecodeError:
        return False


def _scan_parquet_parts(path: str) -> pl.LazyFrame:
    """The Parquet files of a folder or a glob, as one table."""
    folder = Path(path)
    if folder.is_dir():
        files = [file for file in folder.rglob("*") if _is_data(file, file.relative_to(folder))]
    else:
        folder = Path(*takewhile(lambda name: name == glob.escape(name), folder.parts))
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
    paths = [part.absolute().as_posix() for part in parts]
    rows = pl.scan_parquet(paths, glob=False, hive_partitioning=False, include_file_paths=_PART)
    held = rows.collect_schema()
    keys = [
        pl.col(_PART).replace_strict(paths, values).alias(values.name)
        for values in _partition_keys(parts, folder)
        if values.name not in held
    ]
    return rows.with_columns(keys).drop(_PART)


def _partition_keys(parts: Sequence[Path], folder: Path) -> pl.DataFrame:
    """A row for each part, and a column for each key, as in year=2024, that all parts are under.

    Only keys inside `folder` count. polars would also take those of the folders above it.
    """
    keys = []
    for part in parts:
        pairs = [name.split("=", 1) for name in part.parent.relative_to(folder).parts]
        keys.append({unquote(pair[0]): unquote(pair[1]) for pair in pairs if len(pair) == 2})
    shared = [key for key in keys[0] if all(key in own for own in keys)]
    if not shared:
        return pl.DataFrame()
    text = pl.DataFrame({key: [own[key] for own in keys] for key in shared}).write_csv()
    # Read as CSV, the values get their types: numbers, dates, booleans or text.
    return pl.read_csv(
        text.encode(),
        infer_schema_length=None,
        try_parse_dates=True,
        null_values=[_NO_PARTITION_VALUE, ""],
    )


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


def _open_workbook(file: Path, expected: Sequence[str], reading: Reading) -> Source:
    """Open the sheet that the user named, or else the one with the most `expected` names.

    Its columns are read as text, since people mix numbers and words in one column.
    """
    fastexcel = require("fastexcel", "Reading a workbook", DataError)
    try:
        book = fastexcel.read_excel(file)
        sheet, header = _find_sheet(book, expected, reading)
        cells = _with_every_digit(_load(book, sheet, "string"), _load(book, sheet, "float"))
    except fastexcel.FastExcelError as error:
        raise DataError(
            f"{file} could not be read as a workbook ({one_line(error)}); save it again."
        ) from None
    body = cells[header.rows_above_data :]
    rows = numbered(body.lazy(), header.rows_above_data + 1)
    is_empty = pl.all_horizontal(pl.exclude(ROW).str.strip_chars().fill_null("") == "")
    filled = rows.filter(~is_empty).collect()
    last_row = [cell for row in filled.tail(1).rows() for cell in row if isinstance(cell, str)]
    return Source(
        lazy_reader(filled.lazy()),
        header.names,
        cells="text",
        named=header.named,
        notes=header.notes + empty_rows_notes(body.height - filled.height),
        last_row=last_row,
    )


def _find_sheet(book: Any, expected: Sequence[str], reading: Reading) -> tuple[str, Header]:
    sheets = book.sheet_names
    if reading.sheet is not None:
        if reading.sheet not in sheets:
            raise unknown_name("sheet", reading.sheet, sheets)
        sheets = [reading.sheet]
    headers = {}
    for sheet in sheets:
        head = _load(book, sheet, "string").head(HEAD_ROWS)
        if head.width:
            headers[sheet] = find_header(head.fill_null("").rows(), expected, reading.header_row)
    if not headers:
        raise DataError(
            "The sheet is empty; give it some rows to explain, or name another with --sheet."
        )
    most_matches = max(header.matches for header in headers.values())
    best = [sheet for sheet, header in headers.items() if header.matches == most_matches]
    if len(best) > 1:
        raise DataError(
            f"The table could be on any of the sheets {listing(best)}; choose one with --sheet."
        )
    return best[0], headers[best[0]]


def _load(book: Any, sheet: str, dtype: str) -> pl.DataFrame:
    # Not polars.read_excel, which retypes columns and would shift the rows' numbers.
    loaded = book.load_sheet(sheet, header_row=None, skip_rows=0, dtypes=dtype)
    if not loaded.width or not loaded.height:
        return pl.DataFrame()
    return pl.DataFrame(loaded)


def _with_every_digit(texts: pl.DataFrame, numbers: pl.DataFrame) -> pl.DataFrame:
    """A number read as text is cut to nine decimals, so its other digits are put back."""
    columns = []
    for text, number in zip(texts, numbers, strict=True):
        was_cut = (text.cast(pl.Float64, strict=False) != number).fill_null(False)
        columns.append(number.cast(pl.String).zip_with(was_cut, text))
    return pl.DataFrame(columns)


@contextmanager
def offsets_allowed() -> Iterator[None]:
    """Let polars hold times whose zone is an offset. Pass them to `in_utc` before this ends."""
    was_set = _OFFSETS_SWITCH in os.environ
    os.environ.setdefault(_OFFSETS_SWITCH, "1")
    try:
        yield
    finally:
        if not was_set:
            os.environ.pop(_OFFSETS_SWITCH, None)


def in_utc(pool: pl.DataFrame) -> tuple[pl.DataFrame, dict[str, Any]]:
    """The pool with times at an offset put in UTC, and the pandas dtype that restores each."""
    columns = []
    pandas_dtypes = {}
    for name, dtype in pool.schema.items():
        if isinstance(dtype, pl.Datetime) and (dtype.time_zone or "").startswith(("+", "-")):
            instants = pool.get_column(name).to_physical()
            columns.append(instants.cast(pl.Datetime(dtype.time_unit, "UTC")))
            pandas_dtypes[name] = pd.DatetimeTZDtype(dtype.time_unit, dtype.time_zone)
    return pool.with_columns(columns), pandas_dtypes
