"""Compares column names that people spell in slightly different ways."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from numbers import Integral
from typing import Any

from icereport.errors import unknown_name

UNNAMED = "Unnamed: 0"  # what pandas calls a first column that has no header
_BYTE_ORDER_MARK = "\ufeff"
_ZERO_WIDTH_SPACE = "\u200b"


def name_key(name: object) -> str:
    """A key that is equal for names that differ only in case or spaces.

    A space also equals an underscore, since LightGBM and ONNX write it as one.
    """
    text = unicodedata.normalize("NFC", str(name))
    text = text.replace(_BYTE_ORDER_MARK, "").replace(_ZERO_WIDTH_SPACE, "")
    text = text.strip() or UNNAMED
    return re.sub(r"\s+", "_", text).casefold()


def safe_name(label: object) -> str:
    """A column name that polars takes literally.

    polars renames an empty name. It reads `*` and `^a$` as patterns, which an invisible space at
    the end prevents.
    """
    name = str(label) or UNNAMED
    if name == "*" or (name.startswith("^") and name.endswith("$")):
        return name + _ZERO_WIDTH_SPACE
    return name


def candidates(wanted: Sequence[str], names: Sequence[str]) -> dict[str, list[int]]:
    """For each wanted name, the positions in `names` that could be it.

    A name that spells one wanted name exactly is no candidate for another.
    """
    positions_of_key = defaultdict(list)
    for position, name in enumerate(names):
        positions_of_key[name_key(name)].append(position)
    exact = set(wanted)
    positions_as_identifier = defaultdict(list)
    for position, name in enumerate(names):
        if name not in exact:
            positions_as_identifier[as_identifier(str(name))].append(position)
    found = {}
    for name in wanted:
        found[name] = [
            position
            for position in positions_of_key[name_key(name)]
            if names[position] == name or names[position] not in exact
        ]
        if not found[name]:
            found[name] = list(positions_as_identifier.get(name, ()))
    return found


def as_identifier(name: str) -> str:
    """A name as ONNX converters write it: `sepal length (cm)` becomes `sepal_length__cm_`."""
    return re.sub(r"[^\w+]|^(?=\d)", "_", name)


def resolve_name(wanted: Any, names: Sequence[str], what: str) -> str:
    """The one of `names` that the user means: exactly, by position, or spelt nearly so.

    `what` is the word for such a name in the error, such as "column" or "feature".
    """
    if str(wanted) in names:
        return str(wanted)
    if isinstance(wanted, Integral) and 0 <= int(wanted) < len(names):
        return names[int(wanted)]
    alike = [name for name in names if name_key(name) == name_key(wanted)]
    if len(alike) == 1:
        return alike[0]
    raise unknown_name(what, wanted, names)
