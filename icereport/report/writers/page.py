"""Writes the outline as the interactive page: the same blocks, with controls and a script."""

import re
from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import Any

from icereport.report.blocks import (
    Block,
    Detail,
    ForOutput,
    Outline,
    Paragraph,
    TableBlock,
    View,
    plain_text,
    pointer,
    text,
)
from icereport.report.charts.definitions import page_specs
from icereport.report.charts.overview import sparkline_plot
from icereport.report.page.assets import SiteLinks, page_html
from icereport.report.page.comparison_data import comparison_data
from icereport.report.page.packing import packed
from icereport.report.page.report_data import report_data
from icereport.report.page.rows import page_rows
from icereport.results.comparison import Changes

_LONG_WORD = re.compile(r"\w{24}")
_BETWEEN_WORDS = re.compile(r"(?<=_)(?=[^_])|(?<=[a-z])(?=[A-Z])")


def page(outline: Outline, site: SiteLinks | None = None) -> str:
    """The page as HTML. As part of a `site` it links to the chart runtime, and does not hold it."""
    shown = outline.showing(Detail.GIST, Detail.SUMMARY, Detail.MORE, Detail.FULL, Detail.SCREEN)
    source = outline.source
    if isinstance(source, Changes):
        entry, audit, data = "comparison", source.audits[-1], comparison_data(source)
    else:
        entry, audit, data = "report", source, report_data(source, page_rows(source))
    return page_html(
        "page.html",
        site,
        outline=shown,
        entry=entry,
        audit=audit,
        data=data | {"specs": packed(page_specs())},
        **_HELPERS,
    )


def _runs(blocks: Iterable[Block]) -> list[tuple[str, list[Block]]]:
    """Neighbours of one kind, with its name: points make one list, and so do cautions."""

    def kind_of(block: Block) -> str:
        is_caution = isinstance(block, Paragraph) and block.kind == "caution"
        return "Caution" if is_caution else type(block).__name__

    return [(kind, list(run)) for kind, run in groupby(blocks, kind_of)]


def _pieces(name: str) -> list[str]:
    """A long name may wrap between the words that it is made of."""
    return _BETWEEN_WORDS.split(name) if _LONG_WORD.search(name) else [name]


def _ranked_tables(blocks: Iterable[Block]) -> Iterator[TableBlock]:
    for block in blocks:
        if isinstance(block, ForOutput):
            yield from _ranked_tables(block.blocks)
        elif isinstance(block, TableBlock) and block.ranked:
            yield block


_HELPERS: dict[str, Any] = {
    "runs": _runs,
    "pieces": _pieces,
    "ranked_tables": lambda blocks: list(_ranked_tables(blocks)),
    "only_views": lambda blocks: all(isinstance(block, View) for block in blocks),
    "has_own_heading": lambda blocks: isinstance(blocks[0], View) and blocks[0].has_heading,
    "sparkline_plot": sparkline_plot,
    "Detail": Detail,
    "text": text,
    "plain_text": plain_text,
    "pointer": pointer,
}
