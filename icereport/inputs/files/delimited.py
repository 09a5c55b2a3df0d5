"""CSV and its relatives, as columns of text."""

import codecs
import csv
import gzip
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import polars as pl

from icereport.errors import DataError
from icereport.inputs.files.header import HEAD_ROWS, Header, find_header
from icereport.inputs.files.source import Source, numbered, without_empty_rows
from icereport.settings.reading import Reading

_SEPARATORS = ",;\t|"
_HEAD_LINES = 5 * HEAD_ROWS  # a quoted field may span lines
_LONGEST_FIELD = 2**31 - 1
_BATCH_ROWS = 20_000


@dataclass(frozen=True)
class _Shape:
    separator: str
    header: Header
    lines_above_data: int
    headers: list[str]

    @property
    def schema(self) -> dict[str, Any]:
        return {f"column_{index + 1}": pl.String for index in range(len(self.headers))}


def open_delimited(file: Path, expected: Sequence[str], reading: Reading) -> Source:
    csv.field_size_limit(_LONGEST_FIELD)
    with _lines(file, reading) as lines:
        head = list(islice(lines, _HEAD_LINES))
    shape = _shape(head, expected, reading)
    is_regular, may_have_empty_rows = _survey(file, head, shape, reading)
    rows = _scan(file, shape) if is_regular else _row_by_row(file, shape, reading)
    rows = numbered(rows, shape.header.rows_above_data + 1)
    rows, notes = without_empty_rows(rows) if may_have_empty_rows else (rows, ())
    usual_decimal = None if shape.separator == ";" else "point"
    return Source(
        rows,
        shape.headers,
        "text",
        shape.header.named,
        usual_decimal,
        (*shape.header.notes, *notes),
    )


@contextmanager
def _lines(file: Path, reading: Reading) -> Iterator[Iterable[str]]:
    opener: Any = gzip.open if file.suffix.lower() == ".gz" else open
    try:
        with opener(
            file, "rt", encoding="utf-8-sig" if _is_utf8(reading) else reading.encoding, newline=""
        ) as text:
            yield text
    except UnicodeError:
        raise DataError(
            f"{file} is not {reading.encoding} text; name its encoding with --encoding, such as cp1252 or utf-16."
        ) from None


def _is_utf8(reading: Reading) -> bool:
    return codecs.lookup(reading.encoding).name.startswith("utf-8")


def _shape(head: list[str], expected: Sequence[str], reading: Reading) -> _Shape:
    separator = reading.separator or max(
        _SEPARATORS, key=lambda mark: _fit(head, mark, expected, reading)
    )
    header = find_header(_first_records(head, separator), expected, reading.header_row)
    records = csv.reader(head, delimiter=separator)
    list(islice(records, header.rows_above_data))
    lines_above, body = (
        records.line_num,
        [record for record in islice(records, HEAD_ROWS) if record],
    )
    # R's write.table gives the row names no header, not even an empty one.
    has_row_names = body and all(len(record) == len(header.names) + 1 for record in body)
    has_row_names = (
        has_row_names and any(record[-1].strip() for record in body) and _are_row_names(body)
    )
    return _Shape(
        separator, header, lines_above, ["", *header.names] if has_row_names else header.names
    )


def _are_row_names(body: list[list[str]]) -> bool:
    return all(record[0] == str(number) for number, record in enumerate(body, 1)) and len(body) > 1


def _first_records(head: list[str], separator: str) -> list[list[str]]:
    return list(islice(csv.reader(head, delimiter=separator), HEAD_ROWS))


def _fit(
    head: list[str], separator: str, expected: Sequence[str], reading: Reading
) -> tuple[int, bool, float, int]:
    """A separator is right if it shows the expected names, or else splits every row as it does the header."""
    records = _first_records(head, separator)
    header = find_header(records, expected, reading.header_row)
    width = len(header.names)
    widths = Counter(
        len(record) for record in records[max(0, header.rows_above_data - 1) :] if record
    )
    return (
        header.matches,
        width > 1,
        widths[width] / max(1, len(list(filter(None, records)))),
        width,
    )


def _survey(file: Path, head: list[str], shape: _Shape, reading: Reading) -> tuple[bool, bool]:
    """
    Whether every line is a whole row, and whether any may be empty.
    polars fills a short row without a word, so it is given only files that have none.
    """
    first = head[shape.lines_above_data : shape.lines_above_data + 1]
    if (
        not _is_utf8(reading)
        or not first
        or not first[0].strip()
        or any(line.endswith("\r") for line in head)
    ):
        return False, True
    mark = f"\\x{ord(shape.separator):02x}"
    field = f'(?:"(?:[^"]|"")*"|[^"\\r{mark}]*)'
    line = pl.first()
    odd_line = pl.when(line.str.contains('["\r]')).then(line)
    separators = line.str.replace_all('"[^"]*"', "").str.count_matches(
        shape.separator, literal=True
    )
    checks = {
        "well_quoted": odd_line.str.contains(f"^{field}(?:{mark}{field})*$").all(),
        "whole": (separators == len(shape.headers) - 1).all(),
        "filled": line.str.contains(f'[^\\s"{mark}]').fill_null(False).all(),
    }
    lines = _scan(file, shape, separator="\0", quote_char=None, schema={"column_1": pl.String})
    try:
        well_quoted, whole, filled = lines.select(**checks).collect(engine="streaming").row(0)
    except pl.exceptions.PolarsError:
        return False, True
    return well_quoted and whole, not filled


def _scan(file: Path, shape: _Shape, **changes: Any) -> pl.LazyFrame:
    options: dict[str, Any] = {"separator": shape.separator, "schema": shape.schema, **changes}
    return pl.scan_csv(
        file, has_header=False, skip_lines=shape.lines_above_data, glob=False, **options
    )


def _row_by_row(file: Path, shape: _Shape, reading: Reading) -> pl.LazyFrame:
    batches = [pl.DataFrame(schema=shape.schema)]
    with _lines(file, reading) as lines:
        records = _whole_records(islice(lines, shape.lines_above_data, None), shape, reading)
        while batch := list(islice(records, _BATCH_ROWS)):
            batches.append(pl.DataFrame(batch, schema=shape.schema, orient="row"))
    return pl.concat(batches).lazy()


def _whole_records(lines: Iterable[str], shape: _Shape, reading: Reading) -> Iterator[list[str]]:
    width, row = len(shape.headers), shape.header.rows_above_data
    named_width = max(
        (at + 1 for at, name in enumerate(shape.headers) if name.strip()), default=width
    )
    try:
        for record in csv.reader(lines, delimiter=shape.separator, strict=True):
            row += 1
            is_short = (
                len(record) < named_width and not reading.short_rows and "".join(record).strip()
            )
            if is_short or "".join(record[width:]).strip():
                remedy = (
                    "give --short-rows if its last values are missing"
                    if is_short
                    else "check --separator"
                )
                raise DataError(
                    f"Row {row:,} has {len(record)} fields and the header has {width}; "
                    f"mend or delete that row, or {remedy}."
                )
            yield record[:width] + [""] * (width - len(record))
    except csv.Error as error:
        raise DataError(
            f"Row {row + 1:,} has a stray or unclosed quotation mark ({error}); mend that row."
        ) from None
