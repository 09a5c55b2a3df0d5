"""Adds the tables of segments to a comment."""

from icereport.report.markdown.blocks import LEFT, RIGHT, make_table
from icereport.report.markdown.comment import Comment
from icereport.report.markdown.text import code, plain, sentence
from icereport.report.segment_tables import segment_tables
from icereport.results.audit import Audit

_MOST_BYTES = 12_000  # for all of them, so that the folded rankings keep their room
_MOST_UNFOLDED_LEVELS = 12


def add_segments(comment: Comment, audit: Audit) -> None:
    """For each segment, what stands in for it and a table for each output."""
    by_output = [segment_tables(audit, result) for result in audit.outputs]
    for tables in zip(*by_output, strict=True):
        comment.add([sentence(tables[0].proxies)])
        for result, found in zip(audit.outputs, tables, strict=True):
            columns = [(code(found.name), LEFT)]
            columns += [(sentence(heading), RIGHT) for heading in found.headings]
            rows = [
                [code(level), *cells]
                for level, cells in zip(found.levels, found.cells, strict=True)
            ]
            table = make_table(columns, rows)
            title = ""
            if len(audit.outputs) > 1 or len(rows) > _MOST_UNFOLDED_LEVELS:
                title = plain(f"By {found.name}, for {result.output.subject}")
            most_bytes = _MOST_BYTES // (len(audit.outputs) * len(audit.segments))
            comment.add(table.lines, table.header, folded=title, most_bytes=most_bytes)
