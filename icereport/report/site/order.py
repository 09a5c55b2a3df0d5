"""Decides which version of a model is the newest."""

import re
from collections.abc import Sequence
from typing import Literal

Order = Literal["auto", "given", "natural"]


def oldest_first(names: Sequence[str], files: Sequence[str] | None, order: Order) -> list[int]:
    """The places of the versions with these `names`, from the oldest to the newest.

    A shell lists `*.json` alphabetically, which puts 2026.10 before 2026.9. So "auto" takes an
    alphabetical list to be in no order, and any other to be in the order that was meant.
    """
    places = list(range(len(names)))
    listed = files or names
    if order == "given":
        return places
    if order == "auto" and not _is_alphabetical(listed):
        return places
    if are_numbered_alike(names):
        return sorted(places, key=lambda place: natural_key(names[place]))
    if _is_alphabetical(listed):
        return sorted(places, key=lambda place: natural_key(listed[place]))
    return places


def are_numbered_alike(names: Sequence[str]) -> bool:
    """Whether the names differ only in their numbers, as v1.9 and v1.10.2 do and hashes do not."""
    return len({re.sub(r"[\d._-]", "", name.casefold()) for name in names}) == 1


def natural_key(name: str) -> list[tuple[str, int]]:
    """A key that sorts the numbers within names by their value."""
    parts = re.findall(r"(\D*)(\d{0,20})", name.casefold())
    return [(text, int(digits or -1)) for text, digits in parts]


def _is_alphabetical(names: Sequence[str]) -> bool:
    """Shells differ by locale: some heed case and punctuation, and some ignore them."""
    lower_case = [name.casefold() for name in names]
    bare = [re.sub(r"[\W_]", "", name) for name in lower_case]
    return any(keys == sorted(keys) for keys in (list(names), lower_case, bare))
