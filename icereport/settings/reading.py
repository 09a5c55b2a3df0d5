"""How to read a data file, where the file itself leaves room for doubt."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from icereport.settings.options import Options, names, one_of, option, optional, switch, text, whole

COLUMN_TYPES = ("number", "text", "date")


def _separator(value: Any) -> str:
    character = "\t" if value in ("tab", "\\t") else value
    if (
        isinstance(character, str)
        and len(character) == 1
        and character.isascii()
        and character not in '"\r\n'
    ):
        return character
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
    if isinstance(value, Mapping):
        return {str(name): str(given) for name, given in value.items()}
    pairs = [str(pair).rpartition("=") for pair in names(value)]
    if not all(name and given for name, _, given in pairs):
        raise ValueError("pairs written NAME=VALUE")
    return {name: given for name, _, given in pairs}


def _types(value: Any) -> dict[str, str]:
    types = _assignments(value)
    if not set(types.values()) <= set(COLUMN_TYPES):
        raise ValueError("pairs written NAME=number, NAME=text or NAME=date")
    return types


@dataclass(frozen=True, eq=False)
class Reading(Options):
    """Flags of the commands that read a data file."""

    # fmt: off
    separator: str | None = option(
        None, optional(_separator), "Character between the fields of a text file.", metavar="CHAR|tab")
    decimal: str | None = option(
        None, optional(one_of("point", "comma")), "Decimal mark, which decides what 1,234 and 1.234 mean.",
        metavar="point|comma")
    date_format: str | None = option(
        None, optional(text), "Spelling of dates, such as %d/%m/%Y.", metavar="FORMAT")
    time_zone: str | None = option(
        None, optional(text), "Zone of times that carry a UTC offset, such as Europe/Paris.", metavar="ZONE")
    missing: tuple[str, ...] = option(
        (), _words, "A word that means a missing value, besides NA, NaN, null and the like.", "repeat", "WORD")
    missing_level: str | None = option(
        None, optional(text), "Level to give empty cells, for a model that takes no missing levels.", metavar="TEXT")
    encoding: str = option("utf-8", _encoding, "Encoding of a text file.", metavar="NAME")
    sheet: str | None = option(None, optional(str), "Name of the sheet in a workbook.", metavar="NAME")
    header_row: int | None = option(
        None, optional(whole(0)), "Row that holds the column names, from 1; 0 if there is none.", metavar="N")
    short_rows: bool = option(
        False, switch, "Read a row with too few fields as ending in missing values.", "switch")
    column: dict[str, str] = option(
        (), _assignments, "The file's column for one of the model's names: its header, or #3 for the third.",
        "repeat", "NAME=HEADER")
    column_type: dict[str, str] = option(
        (), _types, "Read a column as numbers, as dates, or as the text it holds.",
        "repeat", "NAME=number|text|date")
    drop: tuple[str, ...] = option(
        (), _words, "A column to leave out, for a model that does not name its own.", "repeat", "NAME")
    # fmt: on
