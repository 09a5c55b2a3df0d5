"""The lineups, on pages of their own, and their answers for the very end."""

from collections.abc import Iterator

from icereport.report.charts.lineup import (
    lineup_caption,
    lineup_notes,
    lineup_plots,
    lineup_question,
    shown_lineups,
)
from icereport.report.document.content import Block, Heading, Span, label, note, paragraph, text
from icereport.report.document.drawing import draw, figure, without_axis_title
from icereport.report.words.sentence import Name
from icereport.results.audit import Audit, OutputResult
from icereport.results.lineup import Lineup

_COLUMNS = 4
_HEIGHT = 95  # pixels


def lineups_section(audit: Audit) -> Iterator[Block]:
    """Each lineup's panels. Nothing here marks the real one."""
    shown = shown_lineups(audit)
    if not (shown or audit.lineup_failures):
        return
    yield Heading(1, "Lineups", new_page=bool(shown))
    if shown:
        yield paragraph(
            "Each line is one row of the data: what the model predicts for it as one feature "
            "changes. In each lineup, one panel comes from the real data, and the rest from data "
            "simulated so that the feature does not interact. The test is fair only for someone "
            "who has not seen the curves, so hand these pages to a colleague. ",
            Span("The answers are at the end", link="answers"),
            ".",
        )
    for name, reason in audit.lineup_failures.items():
        yield paragraph("No lineup for ", Name(name), f". {reason[:1].upper()}{reason[1:]}")
    for place, (result, lineup) in enumerate(shown):
        yield Heading(2, _title(audit, result, lineup), new_page=place > 0)
        yield paragraph(lineup_question(lineup))
        caption = text(
            "Across: ",
            Name(lineup.axis.name),
            f". Up: {lineup_caption(lineup, result.output.quantity())}. ",
            "All panels share their rows, axes and average curve.",
        )
        columns = _COLUMNS
        if lineup.axis.nominal:
            columns += 1  # the levels' labels are often turned, and five such rows pass the page
        charts = [draw(without_axis_title(plot), columns, _HEIGHT) for plot in lineup_plots(lineup)]
        yield figure(caption, charts, columns)


def answers_section(audit: Audit) -> Iterator[Block]:
    """Which panel is real, and what finding it shows."""
    shown = shown_lineups(audit)
    if not shown:
        return
    yield Heading(1, "Answers to the lineups", "answers", new_page=True)
    for result, lineup in shown:
        count = len(lineup.panels)
        yield label(_title(audit, result, lineup))
        yield paragraph(
            Span(f"The real plot is panel {lineup.answer + 1}.", "strong"),
            f" Without an interaction, a reader who had not seen the curves would find it 1 time "
            f"in {count}. Missing it does not prove that there is none. Ranked by spread, it is "
            f"number {round(lineup.p_value * count)} of {count}: p = {lineup.p_value:.2g}.",
        )
        yield note(" ".join(lineup_notes(lineup)))


def _title(audit: Audit, result: OutputResult, lineup: Lineup) -> str:
    if len(audit.outputs) == 1:
        return lineup.axis.name
    return f"{lineup.axis.name}, for {result.output.subject or result.output.title}"
