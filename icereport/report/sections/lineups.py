"""The lineups: a quiz on the page, and on paper a sheet each, with their answers at the end."""

from collections.abc import Iterator

from icereport.report.blocks import (
    Block,
    Deferred,
    Detail,
    Figure,
    Section,
    Span,
    Subheading,
    View,
    caution,
    label,
    linked,
    note,
    paragraph,
    text,
)
from icereport.report.charts.lineup import (
    lineup_caption,
    lineup_notes,
    lineup_plots,
    lineup_question,
    shown_lineups,
)
from icereport.report.sections.features import without_axis_title
from icereport.report.words.sentence import Name, name_list
from icereport.results.audit import Audit, OutputResult
from icereport.results.lineup import Lineup

_COLUMNS = 4
_HEIGHT = 95  # pixels
_LEVEL = 0.05


def lineups_section(audit: Audit) -> Section:
    """Each lineup's panels. Nothing here marks the real one."""
    quizzes = [
        {
            "output": result.output,
            "lineup": lineup,
            "question": lineup_question(lineup),
            "caption": lineup_caption(lineup, result.output.quantity()),
            "notes": _notes(result, lineup),
        }
        for result, lineup in shown_lineups(audit)
    ]
    blocks: list[Block] = [
        View("lineup", {"quizzes": quizzes}, has_heading=True),
        Deferred(lambda: _sheets(audit), detail=Detail.PAPER),
    ]
    for name, reason in audit.lineup_failures.items():
        blocks.append(caution("No lineup for ", Name(name), f": {reason}"))
    return Section(
        "quiz", "Lineups", blocks, menu="Quiz", menu_link="#lineup", new_page=bool(_printed(audit))
    )


def answers_section(audit: Audit) -> Section:
    """Which panel is real, and what finding it shows."""
    blocks: list[Block] = []
    for result, lineup in _printed(audit):
        count = len(lineup.panels)
        answer = text(
            Span(f"The real plot is panel {lineup.answer + 1}.", "strong"),
            f" Without an interaction, a reader who had not seen the curves would find it 1 time "
            f"in {count}. Missing it does not prove that there is none. Ranked by spread, it is "
            f"number {round(lineup.p_value * count)} of {count}: p = {lineup.p_value:.2g}.",
        )
        blocks += [
            label(Span(_title(audit, result, lineup)), detail=Detail.PAPER),
            paragraph(answer, detail=Detail.PAPER),
            note(" ".join(_notes(result, lineup)), detail=Detail.PAPER),
        ]
    return Section("answers", "Answers to the lineups", blocks, new_page=True)


def _printed(audit: Audit) -> list[tuple[OutputResult, Lineup]]:
    """A sheet is spent on a lineup that was asked for, or whose interaction may be real."""
    return [
        (result, lineup)
        for result, lineup in shown_lineups(audit)
        if lineup.named_in_advance or _verdict(result, lineup) in ("confirmed", None)
    ]


def _verdict(result: OutputResult, lineup: Lineup) -> str | None:
    evidence = result.by_name[lineup.axis.name].evidence
    return None if evidence is None else evidence.verdict


def _notes(result: OutputResult, lineup: Lineup) -> list[str]:
    """Why the lineup and the verdict disagree, if they do; then how the panels were made."""
    verdict = _verdict(result, lineup)
    stands_out = lineup.p_value <= max(_LEVEL, 1 / len(lineup.panels))
    said = []
    if verdict == "confirmed" and not stands_out:
        said.append(
            "The verdict is “confirmed” all the same, and is the one to go by: it tests the very "
            "shape that the model drew, while a lineup sees only how widely refitted curves "
            "spread, which noise alone can match."
        )
    if verdict in ("undecided", "contradicted") and stands_out:
        said.append(
            f"The verdict is “{verdict}” all the same: a lineup asks whether the data has any "
            "interaction in this feature, and the verdict whether it has the one that the model "
            "drew."
        )
    return said + lineup_notes(lineup)


def _sheets(audit: Audit) -> Iterator[Block]:
    printed = _printed(audit)
    if not printed:
        return
    line = "the mean of five or more rows" if audit.has_pooled_curves else "one row"
    yield paragraph(
        f"Each line is {line} of the data: what the model predicts as one feature "
        "changes. In each lineup, one panel comes from the real data, and the rest from data "
        "simulated so that the feature does not interact. The test is fair only for someone "
        "who has not seen the curves, so hand these pages to a colleague. ",
        linked("The answers are at the end", "#answers"),
        ".",
    )
    others = [one.axis.name for result, one in shown_lineups(audit) if (result, one) not in printed]
    if others:
        yield note(
            "The page also has lineups for ", name_list(others), ", which are not confirmed."
        )
    for result, lineup in printed:
        yield Subheading(_title(audit, result, lineup))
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
        plots = [without_axis_title(plot) for plot in lineup_plots(lineup)]
        yield Figure(caption, plots, columns, _HEIGHT)


def _title(audit: Audit, result: OutputResult, lineup: Lineup) -> str:
    if len(audit.outputs) == 1:
        return lineup.axis.name
    return f"{lineup.axis.name}, for {result.output.subject or result.output.title}"
