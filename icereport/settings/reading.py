"""The settings that say how to read a data file, where the file itself leaves room for doubt."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from icereport.settings.options import Options, names, one_of, option, optional, switch, text, whole

COLUMN_TYPES = ("number", "text", "date")


def _separator(value: Any) -> str:
    if value in ("tab", "\\t"):
        return "\t"
    if isinstance(value, str) and len(value) == 1 and value.isascii() and value not in '"\r\n':
        return value
    raise ValueError("one character, or tab")


def _encoding(value: Any) -> str:
    try:
        "".encode(text(value))
    except LookupError:
        raise ValueError("the name of an encoding, such as cp1252 or utf-16") from None
    return str(value)


def _words(value: Any) -> tuple[str, ...]:
    return tuple(str(word).strip() for word in names(value))


def _assignments(value: Any) -> dict[str, str]:
    """Accept a TOML table, or flags written NAME=VALUE."""
    if isinstance(value, Mapping):
        return {str(name): str(given) for name, given in value.items()}
    assigned = {}
    for pair in names(value):
        name, _, given = str(pair).rpartition("=")
        if not name or not given:
            raise ValueError("pairs written NAME=VALUE")
        assigned[name] = given
    return assigned


def _types(value: Any) -> dict[str, str]:
    types = _assignments(value)
    if not set(types.values()) <= set(COLUMN_TYPES):
        raise ValueError("pairs written NAME=number, NAME=text or NAME=date")
    return types


@dataclass(frozen=True, eq=False)
class Reading(Options):
    """The flags of the commands that read a data file."""

    separator: str | None = option(
        default=None,
        check=optional(_separator),
        meaning="Character between the fields of a text file.",
        metavar="CHAR|tab",
    )
    decimal: str | None = option(
        default=None,
        check=optional(one_of("point", "comma")),
        meaning="Decimal mark, which decides what 1,234 and 1.234 mean.",
        metavar="point|comma",
    )
    date_format: str | None = option(
        default=None,
        check=optional(text),
        meaning="Spelling of dates, such as %d/%m/%Y.",
        metavar="FORMAT",
    )
    time_zone: str | None = option(
        default=None,
        check=optional(text),
        meaning="Zone of times that carry a UTC offset, such as Europe/Paris.",
        metavar="ZONE",
    )
    missing: tuple[str, ...] = option(
        default=(),
        check=_words,
        meaning="A word that means a missing value, besides NA, NaN, null and the like.",
        flag="repeat",
        metavar="WORD",
    )
    missing_level: str | None = option(
        default=None,
        check=optional(text),
        meaning="Level to give empty cells of text, if they were filled before the model's fit.",
        metavar="TEXT",
    )
    encoding: str = option(
        default="utf-8",
        check=_encoding,
        meaning="Encoding of a text file.",
        metavar="NAME",
    )
    sheet: str | None = option(
        default=None,
        check=optional(str),
        meaning="Name of the sheet in a workbook.",
        metavar="NAME",
    )
    header_row: int | None = option(
        default=None,
        check=optional(whole(0)),
        meaning="Row that holds the column names, from 1; 0 if there is none.",
        metavar="N",
    )
    short_rows: bool = option(
        default=False,
        check=switch,
        meaning="Read a row with too few fields as ending in missing values.",
        flag="switch",
    )
    column: dict[str, str] = option(
        default=(),
        check=_assignments,
        meaning="The file's column for one of the model's names: its header, or #3 for the third.",
        flag="repeat",
        metavar="NAME=HEADER",
    )
    column_type: dict[str, str] = option(
        default=(),
        check=_types,
        meaning="Read a column as numbers, as dates, or as the text it holds.",
        flag="repeat",
        metavar="NAME=number|text|date",
    )
    drop: tuple[str, ...] = option(
        default=(),
        check=_words,
        meaning="A column to leave out, for a model that does not name its own.",
        flag="repeat",
        metavar="NAME",
    )
    keep_last_row: bool = option(
        default=False,
        check=switch,
        meaning="Read the last row as data, though it looks like a row of totals.",
        flag="switch",
    )
