"""
The blocks that a report or a comparison is made of. They hold text and plots, and no markup.

A section turns results into blocks, and marks each with its `Detail`. A writer keeps the details
that its form has room for, and lays those blocks out.
"""

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from enum import Enum, auto
from typing import Any, Literal

from icereport.report.charts.plot import Plot
from icereport.report.words.sentence import NOTHING, Name, Sentence
from icereport.results.audit import Audit
from icereport.results.comparison import Changes
from icereport.results.feature import FeatureResult
from icereport.results.output import Output


class Detail(Enum):
    """How much detail a block is, which settles the forms that show it."""

    GIST = auto()  # all five
    SUMMARY = auto()  # all but the terminal
    MORE = auto()  # likewise, but Markdown folds it away. The page hides such a column until asked
    FULL = auto()  # the page, the static page and the PDF
    SCREEN = auto()  # the page alone
    PAPER = auto()  # the static page and the PDF, in place of what the page draws on demand


# Text

Tone = Literal["good", "warn", "bad", "neutral"]
# A "pointer" is words such as "See the curves", which a form drops if it has nothing to lead to.
Style = Literal["plain", "name", "strong", "code", "muted", "pointer"] | Tone

_SETTING = re.compile(r"`([^`\n]+)`")


@dataclass(frozen=True)
class Span:
    """A run of text in one style."""

    text: str
    style: Style = "plain"
    link: str = ""  # an address in the page: "#checks", "#feature=age"
    sign: str = ""  # tells a verdict apart without its colour


Text = list[Span]
TextLike = str | Sentence | Span | Text


def text(*pieces: TextLike) -> Text:
    """Join pieces. In a plain string, a setting between backticks becomes code."""
    spans: Text = []
    for piece in pieces:
        if isinstance(piece, Sentence):
            spans += text(*piece.parts)
        elif isinstance(piece, Span):
            spans.append(piece)
        elif isinstance(piece, list):
            spans += piece
        elif isinstance(piece, Name):
            spans.append(Span("".join(piece), "name"))  # `join` gives a plain string
        else:
            for place, part in enumerate(_SETTING.split(piece)):
                spans.append(Span(part, "code" if place % 2 else "plain"))
    return [span for span in spans if span.text]


def linked(piece: TextLike, link: str) -> Text:
    """The same text, as a link."""
    return [replace(span, link=link) for span in text(piece)]


def pointer(link: str, words: str = "") -> Text:
    """Words to put after a sentence, which lead to its evidence. Nothing, without a `link`."""
    if not link:
        return []
    usual = "See the curves" if link.startswith("#feature=") else "See the evidence"
    return [Span(words or usual, "pointer", link)]


def plain_text(spans: Text) -> str:
    """The words alone, as a form without links gives them."""
    return "".join(span.text for span in spans if span.style != "pointer")


# Blocks


@dataclass
class Block:
    """What every block has."""

    _: KW_ONLY
    detail: Detail = Detail.SUMMARY
    name: str = ""  # by which the page's tests find it


@dataclass
class Subheading(Block):
    """The start of a part of a section."""

    text: str
    addresses: Sequence[str] = ()  # the links that lead here in a document


@dataclass
class Paragraph(Block):
    """Running text. A "label" names what follows, and a "note" is small print."""

    text: Text
    kind: Literal["body", "headline", "note", "caution", "label"] = "body"


@dataclass
class Point(Block):
    """One line of a list that is read at a glance: a word or two in a tone, then a sentence."""

    label: str
    text: Text
    tone: Tone = "neutral"


@dataclass
class Statement(Block):
    """A finding, with the small charts that show just what it says."""

    said: Sentence  # its link leads to the evidence
    plots: list[Plot] = field(default_factory=list)
    support: Text = field(default_factory=list)  # what the data says of it
    cautions: list[Text] = field(default_factory=list)


@dataclass
class Step(Block):
    """One item of a numbered list of things to do, with any code to paste."""

    title: Text  # a short sentence
    text: Text
    code: str = ""  # shown as it is, line by line


@dataclass
class Remark(Block):
    """The author's own words, under a title that says whose they are."""

    title: Text
    paragraphs: list[Text]
    feature: str = ""  # beside whose curves it stands


@dataclass
class Facts(Block):
    """Labels, each beside its text."""

    entries: list[tuple[str, Text]]
    title: str = ""
    folded: bool = False  # the page shows only the title until it is clicked


@dataclass(frozen=True, eq=False)
class Spark:
    """A feature's curves, as small as a word."""

    feature: FeatureResult
    seed: int
    height: float | None = None  # the range that its height stands for; by default its own


@dataclass(frozen=True)
class Marks:
    """Places along a cell, in percent of its width. Only the page draws them."""

    bar: float | None = None  # the end of a bar from zero
    diamond: float | None = None
    ring: float | None = None
    whisker: tuple[float, float] | None = None


@dataclass
class Cell:
    """One cell of a table."""

    text: Text = field(default_factory=list)
    value: float | None = None  # what the page sorts a column of numbers by
    spark: Spark | None = None
    marks: Marks | None = None


@dataclass
class TableColumn:
    """A column with its cells."""

    heading: Text
    cells: list[Cell]
    kind: Literal["text", "number", "picture"] = "text"
    detail: Detail = Detail.GIST
    meaning: str = ""  # for a reader who does not know the heading
    orders: bool = False  # the rows are in falling order of it


@dataclass
class TableBlock(Block):
    """A table, whose first column names its rows."""

    title: Text  # short, with no full stop
    columns: list[TableColumn]
    note: Text = field(default_factory=list)
    # It has a row for each feature, best first: the page sorts and searches it, and a short form
    # gives its top.
    ranked: bool = False
    sortable: bool = False  # the page sorts it too, though it is not `ranked`
    titled: bool = False  # the page shows the title too, as its section's does not say enough
    leads_to: str = ""  # the id of the view, beside it in the page, that its rows' links change

    @property
    def rows(self) -> list[tuple[Cell, ...]]:
        """The cells, row by row."""
        return list(zip(*(column.cells for column in self.columns), strict=True))


@dataclass
class Figure(Block):
    """Plots in a grid."""

    caption: Text
    plots: list[Plot]
    columns: int = 2
    height: int = 0  # pixels of each plotting area on paper; 0 for the usual
    facts: Facts | None = None
    addresses: Sequence[str] = ()  # the links that lead here in a document
    _: KW_ONLY
    detail: Detail = Detail.FULL


@dataclass
class Signatures(Block):
    """A line to fill in by hand for each signer."""

    signers: list[str]
    _: KW_ONLY
    detail: Detail = Detail.PAPER


@dataclass
class View(Block):
    """Controls, and the charts that the page's script draws for them: templates/views/NAME.html."""

    template: str
    values: dict[str, Any] = field(default_factory=dict)
    has_heading: bool = False  # it writes its section's heading, which follows the controls
    _: KW_ONLY
    detail: Detail = Detail.SCREEN


@dataclass
class ForOutput(Block):
    """The blocks about one of several classes or outputs. The page shows one output at a time."""

    index: int
    output: Output
    blocks: list[Block]

    @property
    def title(self) -> str:
        """What the output is called."""
        return self.output.subject or self.output.title


@dataclass
class Deferred(Block):
    """Blocks that are costly to make, and so are made only for a form that shows this detail."""

    make: Callable[[], Iterable[Block]]


# The outline


@dataclass
class Section:
    """A titled part of the outline. One with no block to show is left out."""

    id: str  # links reach it as "#id"
    title: str
    blocks: list[Block]
    points: list[Block] = field(default_factory=list)  # what it adds to the first screen
    menu: str = ""  # its name in the page's menu; by default its title
    menu_link: str = ""  # by default "#id"
    new_page: bool = False


@dataclass
class Outline:
    """A whole report or comparison."""

    source: Audit | Changes
    kind: str  # "Model audit"
    title: str
    outputs: list[Output]
    opening: list[Block]  # the headline and the points
    summary: list[Block]  # what the model is, beside the opening or beneath it
    sections: list[Section]
    imprint: str  # at the foot of each sheet, so that a loose one can be traced
    small_print: Text  # ends a form that has no section on what was audited

    def flat_opening(self) -> Iterator[Block]:
        """The opening for a form that shows all outputs at once: each line names its output."""
        for block in self.opening:
            if not isinstance(block, ForOutput):
                yield block
                continue
            for inner in block.blocks:
                if isinstance(inner, Paragraph | Point):
                    yield replace(inner, text=text(Span(f"For {block.title}: "), inner.text))
                else:
                    yield replace(block, blocks=[inner])

    def showing(self, *details: Detail) -> "Outline":
        """Only the blocks and columns of these details, with the deferred ones made."""
        sections = [
            replace(section, blocks=list(_shown(section.blocks, details)))
            for section in self.sections
        ]
        return replace(
            self,
            opening=list(_shown(self.opening, details)),
            summary=list(_shown(self.summary, details)),
            sections=[section for section in sections if section.blocks],
        )


def _shown(blocks: Iterable[Block], details: Collection[Detail]) -> Iterator[Block]:
    for block in blocks:
        if isinstance(block, ForOutput):
            inner = list(_shown(block.blocks, details))
            if inner:
                yield replace(block, blocks=inner)
        elif block.detail not in details:
            continue
        elif isinstance(block, Deferred):
            yield from _shown(block.make(), details)
        elif isinstance(block, TableBlock):
            if block.columns[0].cells:
                columns = [column for column in block.columns if column.detail in details]
                yield replace(block, columns=columns)
        elif not isinstance(block, Paragraph) or block.text:
            yield block


# Short ways to make blocks


def paragraph(*pieces: TextLike, detail: Detail = Detail.SUMMARY, name: str = "") -> Paragraph:
    """A paragraph of running text. An empty one is not shown."""
    return Paragraph(text(*pieces), detail=detail, name=name)


def note(*pieces: TextLike, detail: Detail = Detail.FULL, name: str = "") -> Paragraph:
    """A paragraph of small print."""
    return Paragraph(text(*pieces), "note", detail=detail, name=name)


def caution(*pieces: TextLike, detail: Detail = Detail.GIST, name: str = "") -> Paragraph:
    """A paragraph that warns."""
    return Paragraph(text(*pieces), "caution", detail=detail, name=name)


def label(*pieces: TextLike, detail: Detail = Detail.FULL) -> Paragraph:
    """A minor heading."""
    return Paragraph(text(*pieces), "label", detail=detail)


def facts(
    entries: Iterable[tuple[str, TextLike]], detail: Detail = Detail.FULL, **more: Any
) -> Facts:
    """Labelled facts. Those with no text are left out."""
    listed = [(name, text(value)) for name, value in entries]
    return Facts([(name, value) for name, value in listed if value], detail=detail, **more)


def table(
    title: TextLike, columns: Sequence[TableColumn], note: TextLike = "", **more: Any
) -> TableBlock:
    """A table of these columns, but for those in which nothing is known."""
    known = [column for column in columns[1:] if any(map(_is_known, column.cells))]
    return TableBlock(text(title), [columns[0], *known], text(note), **more)


def text_column(heading: TextLike, texts: Iterable[TextLike], **more: Any) -> TableColumn:
    """A column of words, which may wrap."""
    return TableColumn(text(heading), [Cell(text(one)) for one in texts], **more)


def number_column(
    heading: TextLike,
    texts: Sequence[TextLike],
    values: Sequence[float | None] | None = None,
    **more: Any,
) -> TableColumn:
    """A column of numbers, aligned on the right. The page sorts it by the `values`."""
    values = [None] * len(texts) if values is None else values
    cells = [Cell(text(one), value) for one, value in zip(texts, values, strict=True)]
    return TableColumn(text(heading), cells, "number", **more)


def per_output(outputs: Sequence[Output], make: Callable[[int], Iterable[Block]]) -> list[Block]:
    """The blocks that `make` gives for each output's index, kept apart if there are several."""
    if len(outputs) == 1:
        return list(make(0))
    return [ForOutput(index, output, list(make(index))) for index, output in enumerate(outputs)]


def _is_known(cell: Cell) -> bool:
    return bool(cell.spark or cell.marks) or plain_text(cell.text) not in ("", NOTHING)
