"""
Writes the outline as GitHub's Markdown, short enough for a pull request comment.

Anyone's text stays text in it, and mentions nobody.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby

import numpy as np

from icereport.report.blocks import (
    Block,
    Cell,
    Detail,
    Facts,
    ForOutput,
    Outline,
    Paragraph,
    Point,
    Remark,
    Spark,
    Statement,
    Step,
    Subheading,
    TableBlock,
    Text,
    plain_text,
    text,
)
from icereport.report.words.sentence import counted

# A comment takes 65,536 characters. Stopping short leaves room for the action's marker and link.
MOST_BYTES = 60_000
TOP_ROWS = 8  # of a ranked table; the rest are folded
_LEAST_BYTES = 2_500  # that a part may take, however many others there are
_BYTES_AROUND_A_PART = 200  # for the tags that fold it, and the line that says what was cut
_LONGEST_NAME = 120
_BARS = "▁▂▃▄▅▆▇█"
_SPARK_POINTS = 12
_ICONS = {"good": "✅ ", "warn": "⚠️ ", "bad": "❌ ", "neutral": ""}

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


@dataclass
class _Part:
    """Lines that stand together, and can be cut short at their end."""

    lines: list[str]
    header: list[str] = field(default_factory=list)
    folded: str = ""  # the title that it is collapsed under

    @property
    def overhead(self) -> int:
        return _size("\n".join([*self.header, self.folded])) + _BYTES_AROUND_A_PART


def markdown(outline: Outline) -> str:
    """The summary first, and then what is folded away."""
    shown = outline.showing(Detail.GIST, Detail.SUMMARY, Detail.MORE)
    parts = [_Part([f"## {plain(outline.title)}"]), *_parts(shown.flat_opening(), "", "")]
    for section in shown.sections:
        own = list(_parts(section.blocks, section.title, ""))
        if section is not shown.sections[0] and not all(part.folded for part in own):
            parts.append(_Part([f"#### {plain(section.title)}"]))
        parts += own
    parts += _parts(shown.summary, "", "")
    parts.sort(key=lambda part: bool(part.folded))
    return "\n\n".join([*_fitted(parts), f"<sub>{_text(outline.small_print)}</sub>"]) + "\n"


def plain(words: str) -> str:
    """Anyone's text, on one line and with nothing that GitHub would act on."""
    escaped = _MARKUP.sub(_entity, re.sub(r"\s+", " ", words))
    return _LINK_START.sub(lambda found: found[0] + _WORD_JOINER, escaped)


def sparkline(spark: Spark) -> str:
    """The average curve in block characters."""
    curves = spark.feature
    x = curves.axis.positions
    count = min(len(x), _SPARK_POINTS)
    if curves.axis.nominal:
        values = curves.pdp[:count]
    else:
        values = np.interp(np.linspace(x[0], x[-1], count), x, curves.pdp)
    # Rounding noise must not be stretched until it looks like an effect.
    height = max(spark.height or float(np.ptp(values)), 100 * curves.noise) or 1
    levels = np.round((len(_BARS) - 1) * (values - values.min()) / height).astype(int)
    return "".join(_BARS[level] for level in levels)


def _parts(blocks: Iterable[Block], section: str, suffix: str) -> Iterator[_Part]:
    """`suffix` names the output in the title of what is folded."""
    for (_, is_folded), run in groupby(blocks, lambda one: (type(one), one.detail is Detail.MORE)):
        alike = list(run)
        lines = []
        for number, block in enumerate(alike, 1):
            if isinstance(block, ForOutput):
                inner = list(_parts(block.blocks, section, f", for {plain(block.title)}"))
                if not all(part.folded for part in inner):
                    yield _Part([f"**For {plain(block.title)}**"])
                yield from inner
            elif isinstance(block, TableBlock):
                yield from _table(block, suffix)
            else:
                lines += _lines(block, number)
        title = ""
        if is_folded:
            labels = {block.label for block in alike if isinstance(block, Point)}
            what = labels.pop().lower() if len(labels) == 1 else "more"
            title = plain(f"{section}: {len(alike):,} {what}") + suffix
        if lines:
            yield _Part(lines, folded=title)


def _lines(block: Block, number: int) -> list[str]:
    """A block's lines. It is the `number`th of its kind in a row."""
    match block:
        case Point():
            return [f"- {_ICONS[block.tone]}**{plain(block.label)}** {_text(block.text)}"]
        case Statement():
            pieces = [text(block.said), block.support, *block.cautions]
            return [f"{number}. " + " ".join(_text(piece) for piece in pieces if piece)]
        case Step():
            said = f"{number}. **{_text(block.title)}** {_text(block.text)}"
            return ["\n".join([said, *_fenced(block.code)])]  # as one, so that it is never cut
        case Remark():
            gap = "\n" if number > 1 else ""
            quoted = [f">\n> {_text(paragraph)}" for paragraph in block.paragraphs]
            return [f"{gap}> **{_text(block.title)}**", *quoted]
        case Facts():
            return [f"- {plain(name)}: {_text(value)}" for name, value in block.entries]
        case Subheading():
            return [f"### {plain(block.text)}"]
        case Paragraph():
            form = {"headline": "**{}**", "label": "**{}**", "note": "<sub>{}</sub>"}
            form["caution"] = "> {}"
            gap = "\n" if number > 1 else ""
            return [gap + form.get(block.kind, "{}").format(_text(block.text))]
    return []


def _table(table: TableBlock, suffix: str) -> Iterator[_Part]:
    header = [
        _row(_text(column.heading) for column in table.columns),
        _row("--:" if column.kind == "number" else ":--" for column in table.columns),
    ]
    lines = [_row(map(_cell, row)) for row in table.rows]
    note = [f"\n<sub>{_text(table.note)}</sub>"] if table.note else []
    if table.detail is Detail.MORE:
        yield _Part(lines + note, header, plain(plain_text(table.title)) + suffix)
    elif table.ranked and lines[TOP_ROWS:]:
        yield _Part(lines[:TOP_ROWS] + note, header)
        yield _Part(
            lines[TOP_ROWS:], header, counted(len(lines) - TOP_ROWS, "more feature") + suffix
        )
    else:
        yield _Part(lines + note, header)


def _cell(cell: Cell) -> str:
    return sparkline(cell.spark) if cell.spark else _text(cell.text)


def _row(cells: Iterable[str]) -> str:
    return "| " + " | ".join(cells) + " |"


def _text(spans: Text) -> str:
    pieces = []
    for span in spans:
        if span.style in ("name", "code"):
            pieces.append(_code(span.text))
        elif span.style == "strong":
            pieces.append(f"**{plain(span.text)}**")
        elif span.style != "pointer":
            pieces.append(plain(span.text))
    return "".join(pieces).strip()


def _code(name: str) -> str:
    """A name as inline code, inside which GitHub mentions and links nothing."""
    line = " ".join(name.split())
    if len(line) > _LONGEST_NAME:
        line = line[: _LONGEST_NAME - 1] + "…"
    if line and not _UNSAFE_IN_BACKTICKS.search(line):
        return f"`{line}`"
    return f"<code>{_PUNCTUATION.sub(_entity, line)}</code>"


def _fenced(code: str) -> list[str]:
    """A block of code inside an item of a list. No run of backticks in it can end it."""
    if not code:
        return []
    fence = "```" + max(re.findall("`+", code), key=len, default="")
    return [f"   {line}" for line in (fence, *code.split("\n"), fence)]


def _entity(character: re.Match[str]) -> str:
    return f"&#{ord(character[0])};"


def _fitted(parts: Sequence[_Part]) -> Iterator[str]:
    """The parts that fit in a comment. The long ones are cut to one size, and say so."""
    ends = [np.cumsum([_size(line) + 1 for line in part.lines]) for part in parts]
    sizes = [int(own[-1]) + part.overhead for own, part in zip(ends, parts, strict=True)]
    most = max(_fair_share(sizes), _LEAST_BYTES)
    room = MOST_BYTES
    is_whole = True
    for part, line_ends in zip(parts, ends, strict=True):
        fitting = int(np.searchsorted(line_ends, min(room, most) - part.overhead, side="right"))
        if not fitting:
            is_whole = False
            continue
        said = "\n".join([*part.header, *part.lines[:fitting]])
        if fitting < len(part.lines):
            said += f"\n\n… and {len(part.lines) - fitting:,} more, in the HTML report."
        if part.folded:
            said = f"<details><summary>{part.folded}</summary>\n\n{said}\n\n</details>"
        room -= _size(said) + 2
        yield said
    if not is_whole:
        yield "The rest does not fit in a comment; see the HTML report."


def _fair_share(sizes: list[int]) -> int:
    """The largest size to which the longest parts must be cut, so that all fit."""
    room = MOST_BYTES
    for place, size in enumerate(sorted(sizes)):
        share = room // (len(sizes) - place)
        if size > share:
            return share
        room -= size
    return MOST_BYTES


def _size(said: str) -> int:
    return len(said.encode())
