"""The sections of a comparison that go feature by feature, pair by pair and row by row."""

from collections.abc import Iterator
from dataclasses import replace

from icereport.report.charts.comparison import (
    averages_plot,
    centred_plot,
    difference_plot,
    gap_plots,
    row_plots,
    split_plots,
)
from icereport.report.charts.plot import Plot
from icereport.report.charts.series import with_scale
from icereport.report.comparison_tables import TextTable, affected_rows_table, interactions_table
from icereport.report.document.content import (
    Block,
    Heading,
    Span,
    Table,
    Text,
    note,
    number_column,
    paragraph,
    table,
    text,
    text_column,
)
from icereport.report.document.drawing import draw, figure
from icereport.report.document.evidence import NOTHING
from icereport.report.document.rows import HOW_TO_READ, row_figure, small_multiples
from icereport.report.document.scope import Scope, listed, take_turns
from icereport.report.ranking import aligned
from icereport.report.words.changes import change_label
from icereport.report.words.sentence import Name, percent
from icereport.results.comparison import Changes, OutputChanges
from icereport.results.profiles import Profile


def feature_names(output: OutputChanges) -> list[str]:
    """The features that were compared, and then those that have only curves with gaps."""
    names = [change.name for change in output.features]
    names += [feature.name for result in output.results for feature in result.with_gaps]
    return list(dict.fromkeys(names))


def table_blocks(caption: str, words: TextTable) -> Iterator[Block]:
    """One of the tables that the page has too, with its note. An empty one gives nothing."""
    if not words.rows:
        return
    cells: list[list[Text]] = [[text(cell) for cell in row] for row in words.rows]
    for row in words.notable_rows:
        cells[row][-1] = text(Span(str(words.rows[row][-1]), "strong"))
    columns = []
    for place, heading in enumerate(words.headings):
        column = number_column if heading.is_number else text_column
        columns.append(column(heading.text, [row[place] if row[place:] else "" for row in cells]))
    if words.notable_rows:
        caption += " A change in bold is more than retraining noise."
    yield table(caption, columns)
    if words.note:
        yield note(words.note)


def features_section(changes: Changes, scope: Scope) -> Iterator[Block]:
    """A table of the features for each output, and then each feature's curves."""
    if not any(map(feature_names, changes.outputs)):
        return
    yield Heading(1, "Features", keep_whole=True)
    yield paragraph(
        "How far apart the models’ curves are, levels aside, as a share of the SD of the "
        "predictions. The score is how differently a feature acts on different rows."
    )
    for index, output in enumerate(changes.outputs):
        if output.features:
            yield _features_table(changes, index, scope)
    for index, output in enumerate(changes.outputs):
        for name in feature_names(output):
            anchor = scope.anchor(index, name)
            if anchor:
                yield Heading(2, name + scope.suffix(index), anchor, keep_whole=True)
                yield _curves(changes, output, name)


def pairs_section(changes: Changes, scope: Scope) -> Iterator[Block]:
    """The pairs whose interaction changed."""
    in_turn = take_turns(
        [
            [(index, (change.feature, change.partner or "")) for change in output.changed_pairs]
            for index, output in enumerate(changes.outputs)
        ]
    )
    if not in_turn:
        return
    yield Heading(1, "Pairs")
    for index, output in enumerate(changes.outputs):
        caption = f"The pairs whose interaction changed{scope.suffix(index)}."
        yield from table_blocks(caption, interactions_table(changes, output))

    omitted = []
    for place, (index, names) in enumerate(in_turn):
        title = " × ".join(names)
        if place >= scope.most_pairs:
            omitted.append(title + scope.suffix(index))
            continue
        output = changes.outputs[index]
        plots = [*split_plots(changes, output, names), difference_plot(changes, output, names)]
        charts = [draw(plot) for plot in plots if plot is not None]
        if charts:
            yield figure(text(Name(title), scope.suffix(index), "."), charts)
    if omitted:
        scope.omit("The charts of these pairs: ", listed(omitted), ".")


def rows_section(changes: Changes, scope: Scope) -> Iterator[Block]:
    """The rows most affected, and the rows of interest."""
    in_turn = take_turns(
        [
            [(index, profile) for profile in _rows_of_interest(output)]
            for index, output in enumerate(changes.outputs)
        ]
    )
    if not in_turn and not any(output.rows for output in changes.outputs):
        return
    yield Heading(1, "Rows")
    yield note(HOW_TO_READ)
    for index, output in enumerate(changes.outputs):
        caption = f"The rows most affected{scope.suffix(index)}."
        yield from table_blocks(caption, affected_rows_table(changes, output))
        yield from _affected_rows_figure(changes, index, scope)

    for index, profile in in_turn[: scope.most_rows]:
        output = changes.outputs[index]
        plots = _row_plots(changes, output, profile.name if profile.row is None else profile.row)
        if plots:
            yield row_figure(plots, profile.name, output.results[-1].output.quantity(), scope)
    omitted = [profile.name + scope.suffix(index) for index, profile in in_turn[scope.most_rows :]]
    if omitted:
        scope.omit("The charts of these rows of interest: ", listed(omitted), ".")


def _features_table(changes: Changes, index: int, scope: Scope) -> Table:
    output = changes.outputs[index]
    features = scope.cut_short(index, output.features, "table of features")
    moved, average_moved = [], []
    for change in features:
        is_shared = sum(curves is not None for curves in change.curves) > 1
        moved.append(percent(change.curve_change) if is_shared else NOTHING)
        average_moved.append(percent(change.effect_change) if is_shared else NOTHING)
    columns = [
        text_column("Feature", [scope.feature_name(index, change.name) for change in features]),
        number_column("Rows’ curves moved", moved),
        number_column("Average moved", average_moved),
    ]
    scores = aligned([score for change in features for score in change.scores], 2)
    for place, name in enumerate(changes.names):
        columns.append(number_column(f"Score, {name}", scores[place :: len(changes.names)]))
    if changes.is_revision:
        columns.append(text_column("Change", [change_label(one, output) for one in features]))
    return table(f"The features{scope.suffix(index)}, the most changed first.", columns)


def _curves(changes: Changes, output: OutputChanges, name: str) -> Block:
    quantity = output.results[-1].output.quantity()
    plots = []
    for change in output.features:
        if change.name == name:
            plots.append(averages_plot(changes, change, quantity))
            plots.append(centred_plot(changes, change, quantity))
    plots += gap_plots(changes, output, name)
    return figure(text(Name(name), " under each model."), [draw(plot) for plot in plots])


def _row_plots(changes: Changes, output: OutputChanges, row: int | str) -> list[Plot]:
    predicted = output.results[-1].output
    threshold = changes.audits[-1].threshold
    plots = row_plots(changes, output, row)
    return [with_scale(plot, predicted, predicted.scale, threshold) for plot in plots]


def _rows_of_interest(output: OutputChanges) -> list[Profile]:
    """A comparison also keeps the profiles of the rows most affected, which are shown apart."""
    affected = {change.row for change in output.rows}
    return [profile for profile in output.results[-1].profiles if profile.row not in affected]


def _affected_rows_figure(changes: Changes, index: int, scope: Scope) -> Iterator[Block]:
    output = changes.outputs[index]
    plots = []
    for change in output.rows:
        if change.feature is None:
            continue
        if not scope.anchor(index, change.feature):
            scope.omit("The curves of the rows most affected, along features that have no charts.")
            continue
        for plot in _row_plots(changes, output, change.row):
            if plot.title == change.feature:
                row = change.id or f"row {change.row}"
                plots.append(replace(plot, title=f"{row}: {change.feature}"))
    if plots:
        quantity = output.results[-1].output.quantity()
        caption = f"The {quantity} for each of these rows, along the curve that changed most."
        yield small_multiples(caption, plots)
