"""
Builds sentences that remember which of their parts are names.

Names come from the user's data. Keeping them apart lets HTML and Markdown each escape and style
them in their own way.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from urllib.parse import quote

import numpy as np

NOTHING = "–"  # stands in a table for what is not known


class Name(str):
    """A feature's name, or a rule made of names and levels."""


@dataclass(frozen=True)
class Sentence:
    """Pieces of text, of which some may be a `Name`."""

    parts: tuple[str, ...]
    link: str = ""  # the fragment of the page that holds the evidence

    def __str__(self) -> str:
        return "".join(self.parts)

    def at_colon(self) -> tuple["Sentence", "Sentence"]:
        """What comes before the first colon, and the rest as a sentence. The rest may be empty."""
        for index, part in enumerate(self.parts):
            before, colon, after = part.partition(": ")
            if colon and not isinstance(part, Name):
                opening = (*self.parts[:index], before)
                rest = [piece for piece in (after, *self.parts[index + 1 :]) if piece]
                if rest and not isinstance(rest[0], Name):
                    rest[0] = rest[0][0].upper() + rest[0][1:]
                return Sentence(opening, self.link), Sentence(tuple(rest), self.link)
        return self, Sentence((), self.link)


def say(template: str, *values: str | Sentence, link: str = "") -> Sentence:
    """Fill each {} of our own `template` with a value, which may be anyone's text."""
    pieces = template.split("{}")
    parts = [pieces[0]]
    for value, piece in zip(values, pieces[1:], strict=True):
        if isinstance(value, Sentence):
            parts.extend(value.parts)
        else:
            parts.append(value)
        parts.append(piece)
    return Sentence(tuple(part for part in parts if part), link)


def joined(sentences: Sequence[Sentence]) -> Sentence:
    """Several sentences, one after another."""
    return say(" ".join(["{}"] * len(sentences)), *sentences)


def name_list(names: Sequence[str], most: int = 4) -> Sentence:
    """One or more names, as in "a, b and c" or "a, b, c and 9 others"."""
    shown: list[str] = [Name(name) for name in names]
    if len(shown) > most:
        shown = shown[: most - 1]
        shown.append(f"{len(names) - len(shown):,} others")
    if len(shown) == 1:
        return say("{}", shown[0])
    all_but_last = ", ".join(["{}"] * (len(shown) - 1))
    return say(all_but_last + " and {}", *shown)


def row_choice(position: int, has_ids: bool) -> str:
    """The part of an address that names a row by its position. A bare number could be an id."""
    return f"row=row%20{position}" if has_ids else f"row={position}"


def pair_link(feature: str, partner: str) -> str:
    """The fragment of the page that shows a pair's plot."""
    return f"#pair={quote(feature, safe='')}*{quote(partner, safe='')}"


def feature_link(name: str) -> str:
    """The fragment of the page that shows a feature."""
    return f"#feature={quote(name, safe='')}"


def percent(share: float) -> str:
    """A share as a whole percentage. It never rounds a little to none, or nearly all to all."""
    if 0 < share < 0.005:
        return "under 1%"
    if 0.995 <= share < 1:
        return "over 99%"
    return f"{share:,.0%}"


def counted(count: int, noun: str) -> str:
    """A count with its noun, as in "1 row" or "1,200 rows"."""
    if count == 1:
        return f"1 {noun}"
    return f"{count:,} {noun}s"


def aligned(values: Sequence[float | None], digits: int = 3) -> list[str]:
    """
    Format a column with one number of decimals, which gives its largest value `digits` digits.

    Only a true zero reads "0". A value that would round to zero reads, for example, "<0.01".
    """
    largest = max((abs(value) for value in values if value is not None), default=0) or 1
    decimals = max(0, digits - 1 - int(np.floor(np.log10(largest))))

    def text(value: float | None) -> str:
        if value is None:
            return NOTHING
        if value == 0:
            return "0"
        if decimals > 6 or largest >= 1e10:
            return f"{value:.{digits - 1}e}"
        if round(value, decimals) == 0:
            bound = "<" if value > 0 else ">−"
            return f"{bound}{10**-decimals:.{decimals}f}"
        return f"{value:,.{decimals}f}"

    return [re.sub("^-", "−", text(value)) for value in values]
