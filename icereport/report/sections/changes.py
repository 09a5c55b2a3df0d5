"""What a comparison found: what the models do to the rows, to whom, and each notable change."""

from collections.abc import Iterator

from icereport.report.blocks import (
    Block,
    Detail,
    Point,
    Section,
    Span,
    Statement,
    TableBlock,
    TableColumn,
    note,
    number_column,
    per_output,
    table,
    text,
    text_column,
)
from icereport.report.charts.comparison import finding_plots
from icereport.report.words.changes import (
    change_headline,
    miss_sentences,
    most_affected_group,
    stated_changes,
    yardstick_phrase,
)
from icereport.report.words.outcomes import (
    change_text,
    loss_caution,
    outcome_lines,
    outcome_scope,
    response_name,
    response_texts,
    share_texts,
    threshold_text,
)
from icereport.report.words.sentence import NOTHING, Name, counted
from icereport.results.comparison import Changes, OutputChanges
from icereport.results.output import Output
from icereport.review.affected import level_changes

_MOST_UNFOLDED_PARAMETERS = 8
_MOST_UNFOLDED_LEVELS = 12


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


def affected_section(changes: Changes) -> Section:
    """The groups of rows that moved most, and each level of each segment."""

    def blocks(index: int) -> Iterator[Block]:
        output = changes.outputs[index]
        if not output.unchanged:
            is_news = output.moved_notably and not index
            yield _groups(changes, output, Detail.SUMMARY if is_news else Detail.MORE)
            yield _levels(changes, output, is_leading=not index)

    points: list[Block] = []
    leading = changes.outputs[0]
    said = most_affected_group(changes, leading)
    if said is not None and leading.moved_notably:
        points.append(Point("Affected", text(said), detail=Detail.GIST, name="affected"))
    listed = per_output(outputs_of(changes), blocks)
    return Section("affected", "Who is affected", listed, points, menu="Affected")


def findings_section(changes: Changes) -> Section:
    """Each notable change as a sentence, beside the small charts that show it."""

    def blocks(index: int) -> Iterator[Block]:
        misses = miss_sentences(changes, changes.outputs[index])
        listed = [*notable(index), *(Statement(said, name="missed") for said in misses)]
        yield from sorted(listed, key=lambda block: not isinstance(block, Statement))

    def notable(index: int) -> Iterator[Block]:
        output = changes.outputs[index]
        if not output.moved_notably:
            if any(other.moved_notably for other in changes.outputs):
                yield note(change_headline(changes, output))
            return
        headline = "" if index else str(change_headline(changes, output))
        for stated in stated_changes(changes, output):
            detail = Detail.SUMMARY if index else Detail.GIST
            if str(stated.said) in headline:
                detail = Detail.FULL  # without its chart, it would only repeat the headline
            plots = finding_plots(changes, output, stated.subject)
            yield Statement(stated.said, plots, detail=detail, name="finding")
        if changes.rows_change is not None and changes.rows_change.same_model:
            return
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
        notes.append("A change in bold is notable.")
    title = "What each model does to the rows"
    return table(title, columns, " ".join(notes).strip(), detail=detail, name="outcomes")


def _groups(changes: Changes, output: OutputChanges, detail: Detail) -> TableBlock:
    groups = output.measured.groups
    predicted = output.results[-1].output
    columns = [
        text_column("Where", [Name(group.where) for group in groups]),
        number_column("Rows", [f"{group.row_count:,}" for group in groups]),
        *_mean_columns(changes, predicted, [group.means for group in groups]),
    ]
    searched = counted(output.measured.searched_rows, "row")
    said = (
        f"The mean {response_name(predicted)}. Half of {searched} chose each group, "
        "and the other half confirm that it moved more than the rest."
    )
    return table("Groups that moved most", columns, said, detail=detail, name="affected")


def _levels(changes: Changes, output: OutputChanges, is_leading: bool) -> TableBlock:
    levels = list(level_changes(changes, output))
    predicted = output.results[-1].output
    columns = [
        text_column("Segment", [Name(f"{one.segment}: {one.level}") for one in levels]),
        number_column("Rows", [f"{one.row_count:,}" for one in levels]),
        *_mean_columns(changes, predicted, [one.means for one in levels]),
    ]
    threshold = changes.audits[-1].threshold
    if threshold is not None:
        courses = []
        for old, new in (one.shares_above for one in levels):
            if old is None or new is None:
                courses.append(NOTHING)
            else:
                courses.append(" → ".join(share_texts((old, new))))
        heading = f"At or above {threshold_text(threshold, predicted)}"
        columns.append(number_column(heading, courses))
    is_short = is_leading and len(levels) <= _MOST_UNFOLDED_LEVELS
    detail = Detail.SUMMARY if is_short else Detail.MORE
    said = f"The mean {response_name(predicted)}."
    return table("By segment", columns, said, titled=True, detail=detail, name="levels")


def _mean_columns(
    changes: Changes, predicted: Output, means: list[tuple[float, float]]
) -> list[TableColumn]:
    texts = [response_texts(predicted, pair) for pair in means]
    return [
        number_column("Change", [change_text(predicted, new - old) for old, new in means]),
        number_column(Span(changes.names[0]), [old for old, _ in texts]),
        number_column(Span(changes.names[-1]), [new for _, new in texts]),
    ]


def _parameters(changes: Changes) -> TableBlock:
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
