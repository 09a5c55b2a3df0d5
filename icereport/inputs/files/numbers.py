"""Numbers as they are written in different countries."""

from collections.abc import Iterable

import polars as pl

from icereport.inputs.files.cells import Cells, blanked

_MARKS = {"point": (".", ","), "comma": (",", ".")}  # decimal, thousands
_OTHER_THOUSANDS = " \u00a0\u202f'\u2019"


def parse_numbers(text: pl.Series, decimal: str) -> pl.Series:
    """Null where a cell is not a number. Whole numbers stay integers."""
    mark, thousands = _MARKS[decimal]
    plain = text
    if decimal == "comma" or text.cast(pl.Float64, strict=False).null_count() > text.null_count():
        plain = text.str.replace("\u2212", "-", literal=True)
        gap = f"[{thousands}{_OTHER_THOUSANDS}]"
        is_grouped = plain.str.contains(
            rf"^[+-]?[1-9]\d{{0,2}}(?:{gap}\d{{2,3}})*{gap}\d{{3}}(?:[{mark}]\d*)?$"
        )
        plain = plain.str.replace_all(gap, "").zip_with(is_grouped.fill_null(False), plain)
        plain = blanked(plain, plain.str.contains(thousands, literal=True)).str.replace(
            mark, ".", literal=True
        )
    floats, integers = plain.cast(pl.Float64, strict=False), plain.cast(pl.Int64, strict=False)
    return integers if integers.count() == floats.count() > 0 else floats


def shown_decimal(columns: Iterable[Cells]) -> str | None:
    """The decimal mark that these columns of numbers show beyond doubt, if they agree on one."""
    shown = {mark for cells in columns if (mark := _own_decimal(cells))}
    return shown.pop() if len(shown) == 1 else None


def read_numbers(
    cells: Cells, chosen: str | None, shown: str | None, usual: str | None
) -> pl.Series:
    """The decimal mark is the user's choice, else what the column shows, else what the file shows."""
    if decimal := chosen or _own_decimal(cells) or shown:
        return parse_numbers(cells.values, decimal)
    point, comma = parse_numbers(cells.values, "point"), parse_numbers(cells.values, "comma")
    doubtful = (point != comma).fill_null(False)
    if usual == "point":
        doubtful &= cells.values.str.contains(",", literal=True)
    if doubtful.any() and point.count() > cells.count / 2:
        raise cells.error(
            doubtful, "whose mark may be for decimals or thousands; give --decimal point or comma"
        )
    return point


def _own_decimal(cells: Cells) -> str | None:
    marked = cells.marked
    if marked.is_empty():
        return None
    point, comma = (parse_numbers(marked, decimal).count() for decimal in _MARKS)
    if point == comma or max(point, comma) <= len(marked) / 2:
        return None
    return "point" if point > comma else "comma"
