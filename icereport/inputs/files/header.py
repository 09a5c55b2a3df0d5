"""Finding the header among the first rows of a text file or a sheet."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from decimal import Decimal

from icereport.errors import DataError
from icereport.inputs.names import name_key
from icereport.inputs.requirements import level_key

HEAD_ROWS = 200
Record = Sequence[str]


@dataclass(frozen=True)
class Header:
    names: list[str]
    rows_above_data: int
    matches: int  # of the expected names
    named: bool = True
    notes: tuple[str, ...] = ()


def find_header(
    records: Sequence[Record], expected: Sequence[str], header_row: int | None
) -> Header:
    """The row with the most expected names, else the first that is as wide as the table."""
    if not any(map(_filled, records)):
        raise DataError("The data file is empty; give it some rows to explain.")
    keys = {name_key(name) for name in expected}
    matches = [len(keys & {name_key(cell) for cell in record}) for record in records]
    if header_row == 0:
        return _no_header(records, 0)
    if header_row is not None:
        if header_row > len(records):
            raise DataError(
                f"--header-row is {header_row}, but the header must be within {len(records)} rows."
            )
        return Header(list(records[header_row - 1]), header_row, matches[header_row - 1])
    first = _first_full_row(records)
    # A title may hold one of the names by chance, so a tie goes to the wider row.
    best = max(range(len(records)), key=lambda at: (matches[at], _filled(records[at]), -at))
    if matches[best] and (best <= first or not _is_numbers(records[best])):
        return Header(list(records[best]), best + 1, matches[best])
    if _is_numbers(records[first]):
        note = "The data file starts with a row of numbers, so it was read as having no header."
        return replace(_no_header(records, first), notes=(note,))
    return Header(list(records[first]), first + 1, 0)


def _no_header(records: Sequence[Record], first: int) -> Header:
    width = Counter(len(record) for record in records[first:] if _filled(record)).most_common(1)[0][
        0
    ]
    return Header([f"x{index}" for index in range(width)], first, 0, named=False)


def _first_full_row(records: Sequence[Record]) -> int:
    usual = Counter(_filled(record) for record in records if _filled(record)).most_common()
    width = max(usual, key=lambda pair: (pair[1], pair[0]))[0]
    least = max(min(width, 2), width - 1)  # the index column has no name
    full = (
        at
        for at, record in enumerate(records)
        if _filled(record) >= least and not record[0].startswith("# ")
    )
    return next(full, 0)


def _is_numbers(record: Record) -> bool:
    """Data, then, unless it is the 0, 1, 2 that pandas writes over unnamed columns."""
    cells = [cell.strip() for cell in record if cell.strip()]
    is_counting = cells == [str(index) for index in range(len(cells))]
    return not is_counting and all(
        isinstance(level_key(cell.replace(",", ".")), Decimal) for cell in cells
    )


def _filled(record: Record) -> int:
    return sum(bool(cell.strip()) for cell in record)
