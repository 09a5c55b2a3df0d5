"""
Lays the outline out for paper, as plain data from which the static page and the PDF are both set.

It numbers headings, tables and figures, turns the page's addresses into anchors, and draws charts.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from typing import Any
from urllib.parse import unquote

from icereport.report.blocks import (
    Block,
    Cell,
    Detail,
    Facts,
    Figure,
    ForOutput,
    Outline,
    Paragraph,
    Point,
    Remark,
    Signatures,
    Span,
    Statement,
    Step,
    Subheading,
    TableBlock,
    Text,
    plain_text,
    pointer,
    text,
)
from icereport.report.charts.colours import palette
from icereport.report.charts.drawing import for_paper, pictures
from icereport.report.charts.overview import sparkline_plot
from icereport.report.charts.plot import Plot
from icereport.report.words.sentence import feature_link

Data = dict[str, Any]

_TEXT_WIDTH = 680  # pixels, as in templates/document/pdf.typ
_GUTTER = 14
_HEIGHT = 115  # of a plotting area
_SPARK_WIDTH = 60
_FEWEST_LISTED, _MOST_LISTED = 20, 400  # rows of a ranked table: for each output, and in all


def document(outline: Outline) -> Data:
    """The whole outline, with its charts drawn."""
    shown = outline.showing(Detail.GIST, Detail.SUMMARY, Detail.MORE, Detail.FULL, Detail.PAPER)
    sheets = _Sheets(shown)
    opening = list(sheets.blocks([*shown.flat_opening(), *shown.summary]))
    body = []
    for section in shown.sections:
        body.append(sheets.heading(1, section.title, [f"#{section.id}"], section.new_page))
        body += sheets.section(section.blocks)
    sheets.finish()
    return {
        "kind": outline.kind,
        "title": outline.title,
        "imprint": outline.imprint,
        "opening": opening,
        "body": body,
    }


class _Sheets:
    """Sets blocks one after another. Links and pictures are filled in at the end."""

    def __init__(self, outline: Outline) -> None:
        self._labels = [str(output.label) for output in outline.outputs]
        self._output: ForOutput | None = None  # the one whose blocks are being set
        self._counts: Counter[str] = Counter()
        self._explained: set[str] = set()
        self._waiting: dict[str, Remark] = {}
        self._anchors: dict[tuple[str, str], str] = {}  # by address and output
        self._links: list[tuple[Data, tuple[str, str]]] = []
        self._undrawn: list[tuple[Data, tuple[Plot, int, int]]] = []

    def heading(self, level: int, title: str, addresses: Iterable[str], new_page: bool) -> Data:
        """A numbered heading."""
        if level == 1:
            self._counts["subsection"] = 0
        self._counts["section" if level == 1 else "subsection"] += 1
        number = str(self._counts["section"])
        if level == 2:
            number += f".{self._counts['subsection']}"
        anchor = self._anchor(f"section-{number.replace('.', '-')}", addresses)
        placing = {"level": level, "number": number, "anchor": anchor, "new_page": new_page}
        return {"type": "Heading", "text": title, **placing}

    def blocks(self, blocks: Iterable[Block]) -> Iterator[Data]:
        """Each block as data. Points, and facts without a title, join those beside them."""
        for kind, run in groupby(blocks, type):
            alike: list[Any] = list(run)
            if kind is Point:
                yield {"type": "Points", "points": [self._point(point) for point in alike]}
            elif kind is Facts and not any(block.title for block in alike):
                yield self._facts(Facts([entry for block in alike for entry in block.entries]))
            else:
                for number, block in enumerate(alike, 1):
                    yield from self._block(block, number)

    def finish(self) -> None:
        """Draw the pictures, all at once, and point each link at its anchor."""
        drawn = pictures(wanted for _, wanted in self._undrawn)
        for (place, _), picture in zip(self._undrawn, drawn, strict=True):
            place |= {"svg": picture.svg, "width": picture.width, "height": picture.height}
        for span, (address, label) in self._links:
            span["link"] = self._anchors.get((address, label), self._anchors.get((address, ""), ""))
            if span["style"] == "pointer" and not span["link"]:
                span["text"] = ""

    def _block(self, block: Block, number: int) -> Iterator[Data]:
        match block:
            case ForOutput():
                yield from self._for_output(block)
            case Subheading():
                suffix = f", for {self._output.title}" if self._output else ""
                yield self.heading(2, block.text + suffix, block.addresses, new_page=False)
                waiting = [one for one in block.addresses if one in self._waiting]
                yield from self.blocks([self._waiting.pop(address) for address in waiting])
            case Remark():
                paragraphs = [self._text(one) for one in block.paragraphs]
                yield {"type": "Remark", "title": self._text(block.title), "paragraphs": paragraphs}
            case Paragraph():
                yield self._paragraph(block.text, block.kind)
            case Statement():
                yield self._statement(block, number)
            case Step():
                said = {"title": self._text(block.title), "text": self._text(block.text)}
                yield {"type": "Step", "number": number, "code": block.code, **said}
            case Facts():
                if block.title:
                    yield self._paragraph(text(block.title), "label")
                yield self._facts(block)
            case TableBlock():
                yield from self._table(block)
            case Figure():
                yield self._figure(block)
            case Signatures():
                fields = ["Name", "Signature", "Date"]
                yield {"type": "Signatures", "signers": block.signers, "fields": fields}

    def _for_output(self, block: ForOutput) -> Iterator[Data]:
        if not isinstance(block.blocks[0], Subheading):
            yield self.heading(2, f"For {block.title}", [], new_page=False)
        self._output = block
        yield from self.blocks(block.blocks)
        self._output = None

    def section(self, blocks: list[Block]) -> Iterator[Data]:
        """A remark on a feature waits for the feature's subheading, or else comes last."""
        on_features = [one for one in blocks if isinstance(one, Remark) and one.feature]
        self._waiting = {feature_link(remark.feature): remark for remark in on_features}
        yield from self.blocks(block for block in blocks if not getattr(block, "feature", ""))
        yield from self.blocks(list(self._waiting.values()))

    def _anchor(self, anchor: str, addresses: Iterable[str]) -> str:
        for address in addresses:
            self._anchors.setdefault(self._target(address), anchor)
        return anchor

    def _target(self, address: str) -> tuple[str, str]:
        """What an address shows, and for which output if there are several."""
        place, *choices = address.split("&")
        label = "" if self._output is None else self._labels[self._output.index]
        for choice in choices:
            if choice.startswith("output="):
                label = unquote(choice.removeprefix("output="))
        return place, label

    def _text(self, spans: Text) -> list[Data]:
        made = [{"text": span.text, "style": span.style, "link": ""} for span in spans]
        for span, data in zip(spans, made, strict=True):
            if span.link:
                self._links.append((data, self._target(span.link)))
        return made

    def _paragraph(self, spans: Text, kind: str = "body") -> Data:
        return {"type": "Paragraph", "text": self._text(spans), "kind": kind}

    def _point(self, point: Point) -> Data:
        return {"label": point.label, "tone": point.tone, "text": self._text(point.text)}

    def _facts(self, facts: Facts) -> Data:
        entries = [(name, self._text(value)) for name, value in facts.entries]
        return {"type": "Facts", "entries": entries}

    def _statement(self, block: Statement, number: int) -> Data:
        said = [self._paragraph(text(block.said, pointer(block.said.link)))]
        if block.support:
            said.append(self._paragraph(block.support))
        said += [self._paragraph(caution, "caution") for caution in block.cautions]
        charts = [self._chart(plot, 2, _HEIGHT) for plot in block.plots]
        return {"type": "Statement", "number": number, "paragraphs": said, "charts": charts}

    def _caption(self, noun: str, caption: Text, addresses: Iterable[str] = ()) -> Data:
        self._counts[noun] += 1
        count = self._counts[noun]
        anchor = self._anchor(f"{noun.lower()}-{count}", addresses)
        number = f"{noun} {count}"
        return {"type": noun, "number": number, "anchor": anchor, "caption": self._text(caption)}

    def _table(self, table: TableBlock) -> Iterator[Data]:
        rows = table.rows
        # What an earlier table has explained is not said again.
        small_print = [] if plain_text(table.note) in self._explained else list(table.note)
        self._explained.add(plain_text(table.note))
        most = max(_MOST_LISTED // len(self._labels), _FEWEST_LISTED)
        if table.ranked and rows[most:]:
            omitted = f"the last {len(rows) - most:,} of {len(rows):,} features"
            small_print += text(f" This document leaves out {omitted}; the page has them all.")
            rows = rows[:most]
        for column in table.columns:
            if column.meaning and column.meaning not in self._explained:
                self._explained.add(column.meaning)
                term = Span(f"{plain_text(column.heading)}.", "strong")
                small_print += text(" ", term, " ", column.meaning)
        yield self._caption("Table", text(table.title, ".")) | {
            "columns": [
                {"heading": self._text(column.heading), "kind": column.kind}
                for column in table.columns
            ],
            "rows": [[self._cell(cell) for cell in row] for row in rows],
        }
        if small_print:
            yield self._paragraph(small_print, "note")

    def _cell(self, cell: Cell) -> Data:
        picture = None
        if cell.spark is not None:
            picture = self._picture(
                sparkline_plot(cell.spark.feature, cell.spark.seed), _SPARK_WIDTH, 0
            )
        return {"text": self._text(cell.text), "picture": picture}

    def _figure(self, figure: Figure) -> Data:
        charts = [
            self._chart(plot, figure.columns, figure.height or _HEIGHT) for plot in figure.plots
        ]
        return self._caption("Figure", figure.caption, figure.addresses) | {
            "charts": charts,
            "columns": figure.columns,
            "facts": figure.facts and self._facts(figure.facts),
            **_shared_key(charts),
        }

    def _chart(self, plot: Plot, columns: int, height: int) -> Data:
        """A picture with its words, which are set as text so that they wrap and can be searched."""
        plot = for_paper(plot)
        return {
            "picture": self._picture(plot, _TEXT_WIDTH // columns - _GUTTER, height),
            "title": plot.title,
            "caption": "; ".join(filter(None, [plot.caption, *plot.notes])),
            "key": [{"label": said, "colour": palette()[colour]} for said, colour in plot.legend],
            "key_title": plot.legend_title,
        }

    def _picture(self, plot: Plot, width: int, height: int) -> Data:
        place: Data = {}
        self._undrawn.append((place, (plot, width, height)))
        return place


def _shared_key(charts: Sequence[Data]) -> Data:
    """The first chart's key, if others have it too. It is taken from them, to stand once."""
    none: Data = {"key": [], "key_title": ""}
    key = {name: charts[0][name] for name in none}
    sharing = [chart for chart in charts if all(chart[name] == key[name] for name in key)]
    if len(sharing) == 1:
        return none
    for chart in sharing:
        chart |= none
    return key
