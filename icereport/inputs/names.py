"""Column names as people spell them."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from numbers import Integral
from typing import Any

from icereport.errors import unknown_name

UNNAMED = "Unnamed: 0"  # what pandas calls a first column that has no header


def name_key(name: object) -> str:
    """Equal for names that differ in case or spaces. LightGBM and ONNX write a space as an underscore."""
    visible = unicodedata.normalize("NFC", str(name)).replace("\ufeff", "").replace("\u200b", "")
    return re.sub(r"\s+", "_", visible.strip() or UNNAMED).casefold()


def safe_name(label: object) -> str:
    """polars renames an empty name and reads `*` or `^a$` as a pattern, which an invisible space prevents."""
    name = str(label) or UNNAMED
    return f"{name}\u200b" if name == "*" or (name.startswith("^") and name.endswith("$")) else name


def candidates(wanted: Sequence[str], names: Sequence[str]) -> dict[str, list[int]]:
    """For each wanted name, the positions in `names` that could be it. Another's exact spelling is not one."""
    by_key = defaultdict(list)
    for position, name in enumerate(names):
        by_key[name_key(name)].append(position)
    taken = set(wanted)
    return {
        name: [
            at
            for at in by_key.get(name_key(name), [])
            if names[at] == name or names[at] not in taken
        ]
        for name in wanted
    }


def resolve_name(wanted: Any, names: Sequence[str], what: str) -> str:
    """A name as given, the one at a position, or the only one spelt nearly so."""
    if str(wanted) in names:
        return str(wanted)
    if isinstance(wanted, Integral) and 0 <= int(wanted) < len(names):
        return names[int(wanted)]
    alike = [name for name in names if name_key(name) == name_key(wanted)]
    if len(alike) == 1:
        return alike[0]
    raise unknown_name(what, wanted, names)
