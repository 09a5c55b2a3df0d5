"""Writes pieces of GitHub's Markdown, in which anyone's text stays text and mentions nobody."""

import re
from collections.abc import Iterable

import numpy as np

from icereport.report.words.sentence import Name, Sentence
from icereport.results.curves import Curves

_LONGEST_NAME = 120
_LONGEST_TEXT = 600
_BLOCKS = "▁▂▃▄▅▆▇█"
_SPARK_POINTS = 12

_MARKUP = re.compile(r"[\\`*_\[\]<>|~$&#@!]")
_UNSAFE_IN_BACKTICKS = re.compile(r"[`|\\<]")
_PUNCTUATION = re.compile(r"[^\w ]|_")
# What GitHub turns into a link or a picture even after escaping.
_LINK_START = re.compile(
    r"""
    &\#64;            # the escaped @ of a mention
    | &\#35;          # the escaped # of a reference
    | :(?=[\w/+-])    # an emoji code, or a URL
    | \bwww(?=\.)
    | \bGH(?=-\d)     # another way to write a reference
    """,
    re.IGNORECASE | re.VERBOSE,
)
_WORD_JOINER = "&#8288;"  # invisible, but it breaks those patterns


def plain(text: str) -> str:
    """Anyone's text, on one line and with nothing that GitHub would act on."""
    escaped = _MARKUP.sub(_entity, _one_line(text, _LONGEST_TEXT))
    return _LINK_START.sub(lambda found: found[0] + _WORD_JOINER, escaped)


def code(name: str) -> str:
    """A name as inline code, inside which GitHub mentions and links nothing."""
    text = _one_line(name, _LONGEST_NAME)
    if text and not _UNSAFE_IN_BACKTICKS.search(text):
        return f"`{text}`"
    return f"<code>{_PUNCTUATION.sub(_entity, text)}</code>"


def sentence(said: Sentence) -> str:
    """A sentence with its names set as code."""
    pieces = []
    for part in said.parts:
        if isinstance(part, Name):
            pieces.append(code(part))
            continue
        # `plain` strips the spaces that separate a part from its neighbours.
        if part.startswith(" "):
            pieces.append(" ")
        pieces.append(plain(part))
        if part.endswith(" ") and part != " ":
            pieces.append(" ")
    return "".join(pieces)


def sparkline(curves: Curves | None, height: float | None = None) -> str:
    """The average curve in block characters. `height` is the range that the blocks stand for."""
    if curves is None:
        return "–"
    x = curves.axis.positions
    count = min(len(x), _SPARK_POINTS)
    if curves.axis.nominal:
        values = curves.pdp[:count]
    else:
        values = np.interp(np.linspace(x[0], x[-1], count), x, curves.pdp)
    height = height or float(np.ptp(values))
    # Rounding noise must not be stretched until it looks like an effect.
    height = max(height, 100 * curves.noise) or 1
    levels = np.round((len(_BLOCKS) - 1) * (values - values.min()) / height).astype(int)
    return "".join(_BLOCKS[level] for level in levels)


def table_row(cells: Iterable[str]) -> str:
    """One line of a table, from cells that are already escaped."""
    return "| " + " | ".join(cells) + " |"


def _entity(character: re.Match[str]) -> str:
    return f"&#{ord(character[0])};"


def _one_line(text: str, longest: int) -> str:
    line = " ".join(text.split())
    if len(line) > longest:
        return line[: longest - 1] + "…"
    return line
