"""A sentence that remembers which of its parts are names, so that each format can set them apart safely."""

from collections.abc import Sequence
from dataclasses import dataclass
from urllib.parse import quote

_MOST_NAMED = 4


class Name(str):
    """A feature's name, or a rule made of names and levels."""


@dataclass(frozen=True)
class Sentence:
    parts: tuple[str, ...]
    link: str = ""  # the fragment of the page that holds the evidence

    def __str__(self) -> str:
        return "".join(self.parts)


def say(template: str, *values: "str | Sentence", link: str = "") -> Sentence:
    """Fill each {} of our own `template` with a value, which may be anyone's text."""
    pieces = template.split("{}")
    parts = [pieces[0]]
    for value, piece in zip(values, pieces[1:], strict=True):
        parts += [*value.parts, piece] if isinstance(value, Sentence) else [value, piece]
    return Sentence(tuple(part for part in parts if part), link)


def name_list(names: Sequence[str]) -> Sentence:
    """ "a, b and c", or "a, b, c and 9 others"."""
    shown: list[str] = [Name(name) for name in names]
    if len(shown) > _MOST_NAMED:
        shown[_MOST_NAMED - 1 :] = [f"{len(shown) - _MOST_NAMED + 1:,} others"]
    return say(" and ".join(filter(None, [", ".join(["{}"] * (len(shown) - 1)), "{}"])), *shown)


def feature_link(name: str) -> str:
    return f"#feature={quote(name, safe='')}"


def percent(share: float) -> str:
    """Never rounds a little to none, or nearly all to all."""
    if 0 < share < 0.005:
        return "under 1%"
    return "over 99%" if 0.995 <= share < 1 else f"{share:,.0%}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
