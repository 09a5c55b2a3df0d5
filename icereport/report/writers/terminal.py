"""Prints the gist of the outline in the terminal."""

from collections.abc import Iterable

import rich.table
import rich.text
from rich.console import Console

from icereport.report.blocks import (
    Block,
    Detail,
    Facts,
    ForOutput,
    Outline,
    Paragraph,
    Point,
    Remark,
    Statement,
    Step,
    Subheading,
    TableBlock,
    Text,
    plain_text,
    text,
)
from icereport.report.writers.markdown import TOP_ROWS

_TONES = {"good": "green", "warn": "yellow", "bad": "bold red", "neutral": ""}
_PARAGRAPHS = {"headline": "bold", "label": "bold", "note": "dim", "caution": "yellow"}


def print_outline(outline: Outline) -> None:
    """Print the opening, and then each section."""
    shown = outline.showing(Detail.GIST)
    in_sections = [block for section in shown.sections for block in section.blocks]
    print_blocks([*shown.flat_opening(), *in_sections, *shown.summary])
    _print(Console(), outline.small_print, "dim")


def print_blocks(blocks: Iterable[Block]) -> None:
    """Print these blocks, whatever their detail."""
    console = Console()
    for block in blocks:
        match block:
            case ForOutput():
                _print(console, text(f"For {block.title}:"), "underline")
                print_blocks(block.blocks)
            case Subheading():
                _print(console, text(block.text), "bold")
            case Paragraph():
                _print(console, block.text, _PARAGRAPHS.get(block.kind, ""))
            case Point():
                _print(console, text(f"{block.label.upper()} ", block.text), _TONES[block.tone])
            case Statement():
                pieces = [text(block.said), block.support, *block.cautions]
                _print(console, [span for one in pieces if one for span in text(one, " ")])
            case Step():
                _print(console, text("NEXT ", block.title, " ", block.text))
                for line in block.code.splitlines():
                    console.print(rich.text.Text(f"    {line}", style="cyan"), soft_wrap=True)
            case Remark():
                # The bar keeps a paragraph from starting a line, as a command to a CI runner does.
                for spans in (block.title, *block.paragraphs):
                    _print(console, text("│ ", spans))
            case Facts():
                for name, value in block.entries:
                    _print(console, text(f"{name}: ", value))
            case TableBlock():
                console.print("", _table(block))
                _print(console, block.note, "dim")
                console.print()


def _table(table: TableBlock) -> rich.table.Table:
    columns = [column for column in table.columns if column.kind != "picture"]
    made = rich.table.Table(box=None, pad_edge=False)
    for column in columns:
        side: rich.console.JustifyMethod = "right" if column.kind == "number" else "left"
        made.add_column(_line(column.heading), justify=side, overflow="fold")
    rows = list(zip(*(column.cells for column in columns), strict=True))
    for row in rows[:TOP_ROWS] if table.ranked else rows:
        is_strong = any(span.style == "strong" for cell in row for span in cell.text)
        made.add_row(*(_line(cell.text) for cell in row), style="bold" if is_strong else None)
    return made


def _print(console: Console, spans: Text, style: str = "") -> None:
    if spans:
        console.print(_line(spans, style), soft_wrap=True)  # the terminal wraps it


def _line(spans: Text, style: str = "") -> rich.text.Text:
    """Never read as markup. It is one line, so that no name starts a command to a CI runner."""
    return rich.text.Text(" ".join(plain_text(spans).split()), style=style)
