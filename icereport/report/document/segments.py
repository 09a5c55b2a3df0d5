"""The section "For whom": what the model predicts for each level of each segment."""

from collections.abc import Iterator, Mapping

from icereport.report.document.content import (
    Block,
    Heading,
    Table,
    number_column,
    paragraph,
    table,
    text,
    text_column,
)
from icereport.report.segment_tables import SegmentTable, segment_tables
from icereport.report.words.segments import mean_quantity, proxy_sentence, segments_intro
from icereport.report.words.sentence import Name
from icereport.results.audit import Audit
from icereport.results.output import Output


def segments_section(audits: Mapping[str, Audit]) -> Iterator[Block]:
    """A table for each segment, output and model. `audits` are by name, if there are several."""
    newest = list(audits.values())[-1]
    if not newest.segments:
        return
    yield Heading(1, "For whom")
    if len(newest.outputs) == 1:
        yield paragraph(segments_intro(newest, newest.outputs[0]))
    for segment in newest.segments:
        for model, audit in audits.items():
            for result in audit.outputs:
                for found in segment_tables(audit, result):
                    if found.name == segment.name:
                        yield _table(found, result.output, model)
        yield paragraph(proxy_sentence(newest, segment))


def _table(found: SegmentTable, output: Output, model: str) -> Table:
    caption = text(f"The {mean_quantity(output)}, by ", Name(found.name))
    if model:
        caption += text(", under the model ", Name(model))
    columns = [text_column(found.name, found.levels)]
    for place, heading in enumerate(found.headings):
        columns.append(number_column(heading, [row[place] for row in found.cells]))
    return table(text(caption, "."), columns)
