"""The blocks that a report's Markdown and a comparison's have in common."""

from collections.abc import Sequence
from dataclasses import dataclass

from icereport.report.markdown.checks import add_check_problems, add_passed_checks, check_verdict
from icereport.report.markdown.comment import Comment
from icereport.report.markdown.text import plain, sentence, table_row
from icereport.report.words.sentence import Sentence, counted
from icereport.results.audit import Audit, OutputResult

LEFT = ":--"
RIGHT = "--:"

_TOP_FEATURES = 8  # shown in a table; the rest are folded
# Limits that keep one long list from pushing the others out of the comment.
_BYTES_FOR_NOTES = 3_000
_BYTES_FOR_FOLDED_TABLES = 36_000


@dataclass(frozen=True)
class Table:
    """A table's lines, kept apart so that a long one can be cut."""

    header: list[str]  # the line of titles and the line of alignments
    lines: list[str]


def make_table(columns: list[tuple[str, str]], rows: list[list[str]]) -> Table:
    """Each of `columns` is a title and its alignment. The cells are already escaped."""
    titles = table_row(title for title, _ in columns)
    alignments = table_row(alignment for _, alignment in columns)
    return Table([titles, alignments], [table_row(cells) for cells in rows])


def add_opening(comment: Comment, audit: Audit, lead: str, notes: Sequence[str]) -> None:
    """Add the title, the `lead` line, why the curves cannot be trusted, failed checks and notes."""
    comment.add([f"## {plain(audit.title)}"])
    verdicts = [f"**{line}**" for line in (lead, check_verdict(audit.checks)) if line]
    comment.add([" ".join(verdicts)])
    warnings = [f"> ⚠️ **{plain(reason)}**" for reason in audit.unreliable]
    comment.add(["\n>\n".join(warnings)], most_bytes=_BYTES_FOR_NOTES)
    add_check_problems(comment, audit.checks)
    lines = [f"> - {plain(note)}" for note in notes if note not in audit.unreliable]
    comment.add(lines, most_bytes=_BYTES_FOR_NOTES)


def add_findings(comment: Comment, sentences: Sequence[Sentence], table: Table) -> None:
    """Add the numbered findings, and the top of their table."""
    comment.add([f"{number}. {sentence(said)}" for number, said in enumerate(sentences, 1)])
    comment.add(table.lines[:_TOP_FEATURES], table.header)


def add_folded_rest(
    comment: Comment, audit: Audit, results: Sequence[OutputResult], tables: list[Table]
) -> None:
    """Add the checks that passed, and the features below the top of each table."""
    add_passed_checks(comment, audit.checks)
    for result, table in zip(results, tables, strict=True):
        rest = table.lines[_TOP_FEATURES:]
        title = counted(len(rest), "more feature")
        if len(results) > 1:
            title += f" for {plain(result.output.subject)}"
        most_bytes = _BYTES_FOR_FOLDED_TABLES // len(tables)
        comment.add(rest, table.header, folded=title, most_bytes=most_bytes)


def footer(audit: Audit, result: OutputResult) -> str:
    """What was audited, in one line."""
    about = audit.about
    rows = f"{about.computed_rows:,} of {counted(about.total_rows, 'row')}"
    quantity = result.output.quantity(unnamed=len(audit.outputs) > 1)
    return (
        f"{plain(about.model)}; {rows}; {plain(quantity)}. "
        "The curves describe the model, not causes. "
        f"Made with icereport {plain(about.versions['icereport'])}."
    )
