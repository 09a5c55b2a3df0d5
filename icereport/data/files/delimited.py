"""Reads CSV and its relatives as columns of text.

polars parses the rows, but it fills a short row without a word, stops at the quotation mark in
`5" disk`, and names no row when it fails. So the file is gone through a line at a time: to
check and count its rows, to hand the sampled ones to polars in standard form, and, if it is long,
to look among the rest for unusual rows.
"""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain, compress, islice, repeat
from operator import itemgetter
from pathlib import Path

import numpy as np
import polars as pl

from icereport.data.files.source import (
    HEAD_ROWS,
    ROW,
    Header,
    Source,
    empty_rows_notes,
    find_header,
    text_lines,
)
from icereport.data.sampling import (
    POSITION,
    Pool,
    check_unchanged,
    pool_positions,
    with_unusual_rows,
)
from icereport.errors import DataError
from icereport.settings import Settings
from icereport.settings.reading import Reading

_SEPARATORS = ",;\t|"
_HEAD_LINES = 5 * HEAD_ROWS  # a quoted field may span lines
_LONGEST_FIELD = 2**31 - 1
_BATCH_FIELDS = 1_000_000

# A row's number in the file, and its line. A line that had to be split to be checked is given as
# its fields, and an empty row has none.
_Row = tuple[int, str | list[str]]


@dataclass(frozen=True)
class _TextFile:
    """A file, and how its table is laid out."""

    path: Path
    reading: Reading
    separator: str
    header: Header
    lines_above_data: int
    # The header's names, with an empty one in front if the rows have names.
    headers: list[str]


def open_delimited(path: Path, expected: Sequence[str], reading: Reading) -> Source:
    """Find a text file's separator and header, and check every row."""
    csv.field_size_limit(_LONGEST_FIELD)
    file = _find_layout(path, expected, reading)
    total_rows = 0
    empty_rows = 0
    last_row: str | list[str] = []
    for _, row in _checked_rows(file):
        if row:
            total_rows += 1
            last_row = row
        else:
            empty_rows += 1
    if isinstance(last_row, str):
        last_row = last_row.split(file.separator)

    usual_decimal: str | None = "point"
    if file.separator == ";":
        usual_decimal = None  # semicolons are usual where the decimal mark is a comma
    return Source(
        partial(_read_pool, file, total_rows),
        file.headers,
        cells="text",
        named=file.header.named,
        usual_decimal=usual_decimal,
        notes=file.header.notes + empty_rows_notes(empty_rows),
        last_row=last_row,
    )


def _find_layout(path: Path, expected: Sequence[str], reading: Reading) -> _TextFile:
    head = list(islice(text_lines(path, reading.encoding), _HEAD_LINES))
    separator = reading.separator
    if separator is None:
        separator = max(_SEPARATORS, key=partial(_separator_score, head, expected, reading))
    header = find_header(_first_records(head, separator), expected, reading.header_row)

    records = csv.reader(head, delimiter=separator)
    for _ in range(header.rows_above_data):
        next(records)
    lines_above_data = records.line_num
    body = [record for record in islice(records, HEAD_ROWS) if record]
    headers = header.names
    if _has_row_names(body, len(headers)):
        headers = ["", *headers]
    return _TextFile(path, reading, separator, header, lines_above_data, headers)


def _first_records(head: list[str], separator: str) -> list[list[str]]:
    return list(islice(csv.reader(head, delimiter=separator), HEAD_ROWS))


def _separator_score(
    head: list[str], expected: Sequence[str], reading: Reading, separator: str
) -> tuple[int, bool, float, int]:
    """The best separator shows the expected names, or else splits every row like the header."""
    records = _first_records(head, separator)
    header = find_header(records, expected, reading.header_row)
    width = len(header.names)
    from_header = records[max(0, header.rows_above_data - 1) :]
    as_wide = sum(1 for record in from_header if record and len(record) == width)
    not_blank = sum(1 for record in records if record)
    return header.matches, width > 1, as_wide / not_blank, width


def _has_row_names(body: list[list[str]], width: int) -> bool:
    """R's write.table numbers the rows in a column that has no header, not even an empty one."""
    if len(body) < 2 or any(len(record) != width + 1 for record in body):
        return False
    if not any(record[-1].strip() for record in body):
        return False  # the extra field comes from a separator at the end of each line
    return all(record[0] == str(number) for number, record in enumerate(body, 1))


def _checked_rows(file: _TextFile) -> Iterator[_Row]:
    """Each row under the header. One that does not fit the header is refused by its number."""
    separator = file.separator
    separators_in_a_row = len(file.headers) - 1
    is_blank = re.compile(rf"[\s{re.escape(separator)}]*").fullmatch
    lines = islice(text_lines(file.path, file.reading.encoding), file.lines_above_data, None)
    for number, line in enumerate(lines, file.header.rows_above_data + 1):
        if '"' not in line and line.count(separator) == separators_in_a_row and not is_blank(line):
            yield number, line
            continue
        try:
            # The reader takes further lines if a quoted field runs on into them.
            fields = next(csv.reader(chain([line], lines), delimiter=separator, strict=True))
        except csv.Error as error:
            raise DataError(
                f"Row {number:,} has a stray or unclosed quotation mark ({error}); mend that row."
            ) from None
        yield number, _fitted_to_header(fields, number, file)


def _fitted_to_header(fields: list[str], number: int, file: _TextFile) -> list[str]:
    """One field for each header, or none for an empty row."""
    if not any(map(str.strip, fields)):
        return []
    width = len(file.headers)
    if len(fields) == width:
        return fields
    # A separator at the end of a line makes a blank field or a blank header, which is harmless.
    has_extra_values = any(map(str.strip, fields[width:]))
    lacks_values = any(map(str.strip, file.headers[len(fields) :]))
    if len(fields) < width and not any(map(str.strip, file.headers)):
        lacks_values = True
    if has_extra_values:
        remedy = "check --separator"
    elif lacks_values and not file.reading.short_rows:
        remedy = "give --short-rows if its last values are missing"
    else:
        return fields[:width] + [""] * (width - len(fields))
    raise DataError(
        f"Row {number:,} has {len(fields)} fields and the header has {width}; "
        f"mend or delete that row, or {remedy}."
    )


def _read_pool(
    file: _TextFile, total_rows: int, columns: Sequence[int], settings: Settings
) -> Pool:
    """Parse the sampled rows in batches, so that columns that are not wanted are never all held."""
    width = len(file.headers)
    positions = pool_positions((total_rows, width), settings)

    def batches(wanted: Iterable[int], at: np.ndarray) -> Iterator[pl.DataFrame]:
        """`wanted` says of each row whether to parse it, and `at` are the positions of those."""
        rows = compress(filter(itemgetter(1), _checked_rows(file)), wanted)
        done = 0
        while batch := list(islice(rows, max(1, _BATCH_FIELDS // width))):
            places = pl.Series(POSITION, at[done : done + len(batch)])
            done += len(batch)
            yield _parse(batch, file, columns).with_columns(places)

    is_sampled = np.zeros(total_rows, dtype=bool)
    is_sampled[positions] = True
    sample = pl.concat([*batches(is_sampled.data, positions)] or [pl.DataFrame()])
    check_unchanged(sample.height, positions)
    if sample.height == total_rows:
        return Pool(sample.drop(POSITION), positions, total_rows)
    parts = (batch.lazy() for batch in batches(repeat(True, total_rows), np.arange(total_rows)))
    return with_unusual_rows(sample, parts, total_rows)


def _parse(rows: list[_Row], file: _TextFile, columns: Sequence[int]) -> pl.DataFrame:
    text = io.StringIO()
    writer = csv.writer(text, delimiter=file.separator, quoting=csv.QUOTE_ALL, lineterminator="\n")
    writer.writerow(range(len(file.headers)))  # the real headers may be empty or repeated
    for _, row in rows:
        if isinstance(row, str):
            text.write(row.rstrip("\r\n") + "\n")
        else:
            writer.writerow(row)
    cells = pl.scan_csv(text.getvalue().encode(), separator=file.separator, infer_schema=False)
    chosen = cells.select([str(position) for position in columns]).collect()
    numbers = pl.Series(ROW, [number for number, _ in rows])
    return pl.DataFrame([*chosen, numbers])
