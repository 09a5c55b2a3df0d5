"""The blocks that a document is made of. They hold plain text and finished SVG, and no markup."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Literal

from msgspec import Struct

from icereport.report.charts.drawing import Picture
from icereport.report.words.sentence import Name, Sentence

Style = Literal["plain", "strong", "code", "muted", "good", "warn", "bad"]


class Span(Struct):
    """A run of text in one style."""

    text: str
    style: Style = "plain"
    link: str = ""  # the anchor of a heading; the PDF adds its page number


Text = list[Span]
TextLike = str | Sentence | Span | Text


class KeyEntry(Struct):
    """One entry of a legend."""

    label: str
    colour: str  # as in "#0072b2"


class Chart(Struct):
    """A picture with its words, which are set as text so that they wrap and can be searched."""

    picture: Picture
    title: str = ""
    caption: str = ""
    key: list[KeyEntry] = []
    key_title: str = ""


class Heading(Struct, tag=True):
    """The start of a section (level 1) or of a subsection (level 2)."""

    level: Literal[1, 2]
    text: str
    anchor: str = ""
    new_page: bool = False
    keep_whole: bool = False  # up to the next heading, stay on one page if that fits
    number: str = ""  # set by `numbered`


class Paragraph(Struct, tag=True):
    """Running text. A "label" names what follows, and is not listed in the contents."""

    text: Text
    kind: Literal["body", "lead", "note", "caution", "label"] = "body"


class Facts(Struct, tag=True):
    """Labels, each beside its text."""

    entries: list[tuple[str, Text]]


class Column(Struct):
    """The heading of a table's column, and how its cells are set."""

    heading: Text
    kind: Literal["text", "number", "picture"] = "text"


class Cell(Struct):
    """One cell of a table."""

    text: Text = []
    picture: Picture | None = None


Filled = tuple[Column, list[Cell]]  # a column with its cells


class Table(Struct, tag=True):
    """A table, whose first column names its rows."""

    caption: Text
    columns: list[Column]
    rows: list[list[Cell]]
    number: str = ""


class Figure(Struct, tag=True):
    """Charts in a grid. The key that they all share, if any, stands once."""

    caption: Text
    charts: list[Chart]
    columns: int
    key: list[KeyEntry] = []
    key_title: str = ""
    facts: Facts | None = None  # on paper, they go in the last row if it has room
    number: str = ""


class Statement(Struct, tag=True):
    """A numbered finding, beside its one chart or above several."""

    number: int
    paragraphs: list[Paragraph]
    charts: list[Chart] = []


class Signatures(Struct, tag=True):
    """A line to fill in by hand for each signer."""

    signers: list[str]
    fields: list[str]


Block = Heading | Paragraph | Facts | Table | Figure | Statement | Signatures


class Content(Struct):
    """A whole document."""

    kind: str  # "Model audit"
    title: str
    imprint: str  # at the foot of each page, so that a loose one can be traced
    opening: list[Block]  # before the contents
    body: list[Block]


def text(*pieces: TextLike) -> Text:
    """Join strings, sentences and spans. Names are set in bold."""
    spans: Text = []
    for piece in pieces:
        if isinstance(piece, Sentence):
            spans += text(*piece.parts)
        elif isinstance(piece, Span):
            spans.append(piece)
        elif isinstance(piece, list):
            spans += piece
        elif piece:
            # `join` gives a plain string, which is all that JSON takes.
            spans.append(Span("".join(piece), "strong" if isinstance(piece, Name) else "plain"))
    return spans


def paragraph(*pieces: TextLike) -> Paragraph:
    """A paragraph of running text."""
    return Paragraph(text(*pieces))


def note(*pieces: TextLike) -> Paragraph:
    """A paragraph of small print."""
    return Paragraph(text(*pieces), "note")


def caution(*pieces: TextLike) -> Paragraph:
    """A paragraph that warns."""
    return Paragraph(text(*pieces), "caution")


def label(*pieces: TextLike) -> Paragraph:
    """A minor heading."""
    return Paragraph(text(*pieces), "label")


def facts(entries: Iterable[tuple[str, TextLike]]) -> Facts:
    """Labelled facts. Those with no text are left out."""
    listed = [(name, text(value)) for name, value in entries]
    return Facts([(name, value) for name, value in listed if value])


def table(caption: TextLike, columns: Sequence[Filled]) -> Table:
    """A table of these columns, which must be equally long."""
    rows = zip(*(cells for _, cells in columns), strict=True)
    return Table(text(caption), [column for column, _ in columns], list(map(list, rows)))


def text_column(heading: TextLike, values: Iterable[TextLike]) -> Filled:
    """A column of words, which may wrap."""
    return Column(text(heading)), [Cell(text(value)) for value in values]


def number_column(heading: TextLike, values: Iterable[TextLike]) -> Filled:
    """A column of numbers, which are aligned on the right."""
    return Column(text(heading), "number"), [Cell(text(value)) for value in values]


def picture_column(heading: TextLike, pictures: Iterable[Picture]) -> Filled:
    """A column of small pictures."""
    return Column(text(heading), "picture"), [Cell(picture=picture) for picture in pictures]


def numbered(blocks: list[Block]) -> list[Block]:
    """Number the headings, tables and figures, in place."""
    counts: Counter[str] = Counter()
    for block in blocks:
        if isinstance(block, Heading):
            _number_heading(block, counts)
        elif isinstance(block, Table | Figure):
            noun = type(block).__name__
            counts[noun] += 1
            block.number = f"{noun} {counts[noun]}"
    return blocks


def _number_heading(heading: Heading, counts: Counter[str]) -> None:
    if heading.level == 1:
        counts["section"] += 1
        counts["subsection"] = 0
        heading.number = str(counts["section"])
    else:
        counts["subsection"] += 1
        heading.number = f"{counts['section']}.{counts['subsection']}"
    heading.anchor = heading.anchor or f"section-{heading.number.replace('.', '-')}"
