"""What a comparison found: what the models do to the rows, and each notable change."""

from collections.abc import Iterator

from icereport.report.blocks import (
    Block,
    Detail,
    Section,
    Span,
    Statement,
    Table,
    note,
    number_column,
    per_output,
    table,
    text_column,
)
from icereport.report.charts.comparison import finding_plots
from icereport.report.words.changes import stated_changes, verdict, yardstick_phrase
from icereport.report.words.outcomes import loss_caution, outcome_lines, outcome_scope
from icereport.report.words.sentence import Name
from icereport.results.comparison import Changes, OutputChanges
from icereport.results.output import Output

_MOST_UNFOLDED_PARAMETERS = 8


def outputs_of(changes: Changes) -> list[Output]:
    """The outputs that were compared, the most changed first."""
    return [output.results[-1].output for output in changes.outputs]


def outcomes_section(changes: Changes) -> Section:
    """The mean prediction, the decisions and the loss, and what was changed in the model."""

    def blocks(index: int) -> Iterator[Block]:
        output = changes.outputs[index]
        detail = Detail.MORE if index else Detail.GIST
        yield _outcomes(changes, output, Detail.FULL if output.unchanged else detail)

    listed = [*per_output(outputs_of(changes), blocks), _parameters(changes)]
    return Section("outcomes", "Outcomes", listed)


def findings_section(changes: Changes) -> Section:
    """Each notable change as a sentence, beside the small charts that show it."""

    def blocks(index: int) -> Iterator[Block]:
        output = changes.outputs[index]
        if not output.notable:
            if changes.notable:
                yield note(verdict(changes, output))
            return
        headline = "" if index else str(verdict(changes, output))
        for stated in stated_changes(changes, output):
            detail = Detail.SUMMARY if index else Detail.GIST
            if str(stated.said) in headline:
                detail = Detail.FULL  # without its chart, it would only repeat the headline
            plots = finding_plots(changes, output, stated.subject)
            yield Statement(stated.said, plots, detail=detail, name="finding")
        yardstick = yardstick_phrase(changes, output)
        detail = Detail.FULL if index else Detail.SUMMARY
        yield note("Retraining noise is left out, judged by ", yardstick, ".", detail=detail)

    title = "What changed" if changes.is_revision else "Where they differ"
    return Section("findings", title, per_output(outputs_of(changes), blocks), menu="Findings")


def _outcomes(changes: Changes, output: OutputChanges, detail: Detail) -> Block:
    if output.outcomes is None:
        return note("They cannot be given, because a saved report lacks its predictions.")
    lines = outcome_lines(output)
    columns = [
        text_column(outcome_scope(changes, output.outcomes), [line.measure for line in lines])
    ]
    for place, name in enumerate(changes.names):
        columns.append(number_column(Span(name), [line.values[place] for line in lines]))
    moves = [Span(line.change, "strong" if line.notable else "plain") for line in lines]
    columns.append(text_column("Change" if len(changes.names) == 2 else "First to last", moves))
    notes = [loss_caution(output.outcomes)]
    if any(line.notable for line in lines):
        notes.append("A change in bold is more than retraining noise.")
    title = "What each model does to the rows"
    return table(title, columns, " ".join(notes).strip(), detail=detail, name="outcomes")


def _parameters(changes: Changes) -> Table:
    """The kind of model, if that differs, or else the parameters that do."""
    differing = changes.parameter_changes
    kinds = [audit.about.model for audit in changes.audits]
    if len(set(kinds)) > 1:
        differing = {"model": kinds}
    columns = [text_column("Parameter", map(Name, differing))]
    for place, name in enumerate(changes.names):
        columns.append(text_column(Span(name), [Span(one[place]) for one in differing.values()]))
    detail = Detail.SUMMARY if len(differing) <= _MOST_UNFOLDED_PARAMETERS else Detail.MORE
    return table("How the models differ", columns, detail=detail, name="parameters")
