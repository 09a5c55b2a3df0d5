"""The sections of a comparison that go pair by pair, feature by feature and row by row."""

from collections.abc import Collection, Iterator
from dataclasses import replace

import numpy as np

from icereport.report.blocks import (
    Block,
    Cell,
    Deferred,
    Detail,
    Figure,
    Section,
    Span,
    Spark,
    Subheading,
    TableBlock,
    TableColumn,
    View,
    linked,
    note,
    number_column,
    per_output,
    table,
    text,
    text_column,
)
from icereport.report.charts.comparison import (
    difference_plot,
    gap_plots,
    overlaid_plots,
    row_plots,
    split_plots,
)
from icereport.report.page.comparison_data import (
    broken_rules,
    shown_features,
    shown_pairs,
    shown_rows,
)
from icereport.report.sections.changes import outputs_of
from icereport.report.sections.features import SMALL_HEIGHT, left_out, with_room, without_axis_title
from icereport.report.sections.findings import badge
from icereport.report.sections.pairs import pair_name
from icereport.report.sections.rows import HOW_TO_READ, row_figure, small_multiples
from icereport.report.words.changes import change_label, row_link, stated_changes
from icereport.report.words.feature_changes import gain_words, is_from_refits
from icereport.report.words.outcomes import response_name, response_texts
from icereport.report.words.sentence import (
    NOTHING,
    Name,
    aligned,
    counted,
    feature_link,
    pair_link,
    percent,
)
from icereport.results.axis import number_text
from icereport.results.comparison import Changes, FeatureChange, OutputChanges


def pairs_section(changes: Changes, room: int) -> Section:
    """The pairs whose interaction changed. `room` is `charted_features`."""
    pairs = [shown_pairs(changes, output) for output in changes.outputs]
    if not any(pairs):
        return Section("pairs", "Interactions", [])
    charted = with_room(pairs, room // 2)

    def charts(index: int) -> Iterator[Block]:
        output = changes.outputs[index]
        told = [one.said.link for one in stated_changes(changes, output) if output.moved_notably]
        for names in charted[index]:
            # A finding has the split curves beside it already.
            split = [] if pair_link(*names) in told else split_plots(changes, output, names)
            plots = [*split, difference_plot(changes, output, names)]
            drawn = [plot for plot in plots if plot is not None]
            if drawn:
                caption = text(Name(" × ".join(names)), ".")
                yield Figure(caption, drawn, addresses=[pair_link(*names)])
        omitted = pairs[index][len(charted[index]) :]
        yield from left_out("pair", [" × ".join(names) for names in omitted])

    def blocks(index: int) -> Iterator[Block]:
        yield _pairs_table(changes, changes.outputs[index])
        if not changes.outputs[index].changed_pairs:
            yield note("No pair was found to have changed notably.")
        yield Deferred(lambda: charts(index), detail=Detail.PAPER)

    listed = [*per_output(outputs_of(changes), blocks), View("changed-pairs")]
    return Section("pairs", "Interactions", listed)


def features_section(changes: Changes) -> Section:
    """How far each feature's curves moved."""
    if not any(output.features for output in changes.outputs):
        return Section("features", "Features", [])
    intro = note(
        "How far apart the models’ curves are, levels aside, as a share of the SD of the "
        "predictions. The score is how differently a feature acts on different rows.",
        name="intro",
    )
    tables = per_output(
        outputs_of(changes), lambda index: [_features_table(changes, changes.outputs[index])]
    )
    return Section("features", "Features", [intro, *tables])


def curves_section(changes: Changes, room: int, commented: Collection[str]) -> Section:
    """The models' curves, laid over each other. On paper, the unchanged ones share a grid."""
    if not shown_features(changes.outputs[0]):
        return Section("curves", "Curves", [])

    def on_paper() -> list[Block]:
        leading = [
            [*commented, *_with_something_to_say(changes, output)] for output in changes.outputs
        ]
        ranked = [
            list(dict.fromkeys([*names, *shown_features(output)]))
            for names, output in zip(leading, changes.outputs, strict=True)
        ]
        charted = with_room(ranked, room)

        def blocks(index: int) -> Iterator[Block]:
            own = [name for name in charted[index] if name in leading[index]]
            others = [name for name in charted[index] if name not in own]
            yield from _curves(changes, changes.outputs[index], own, others)
            yield from left_out("feature", ranked[index][len(charted[index]) :])

        return per_output(outputs_of(changes), blocks)

    view = View("changed-curves", has_heading=True)
    return Section("curves", "Curves", [view, Deferred(on_paper, detail=Detail.PAPER)])


def rows_section(changes: Changes, room: int) -> Section:
    """The rows most affected, and the rows of interest."""
    has_rows = any(shown_rows(changes, output) for output in changes.outputs)
    if not (has_rows and shown_features(changes.outputs[0])):
        return Section("rows", "Rows", [])

    def blocks(index: int) -> Iterator[Block]:
        output = changes.outputs[index]
        share = room // len(changes.outputs)
        yield _rows_table(changes, output)
        yield Deferred(lambda: _row_charts(changes, output, share), detail=Detail.PAPER)

    listed = [*per_output(outputs_of(changes), blocks), View("changed-rows")]
    return Section("rows", "Rows most affected", listed, menu="Rows")


def _detail(output: OutputChanges) -> Detail:
    return Detail.FULL if output.unchanged else Detail.MORE


def _pairs_table(changes: Changes, output: OutputChanges) -> TableBlock:
    pairs = output.changed_pairs
    tests = [change.evidence for change in pairs]
    columns = [
        text_column("Pair", [pair_name(one.feature, one.partner or "") for one in pairs]),
        number_column(f"Strength, {changes.names[0]}", [_strength(one.old) for one in pairs]),
        number_column(f"Strength, {changes.names[-1]}", [_strength(one.new) for one in pairs]),
        text_column("Change", [change.kind for change in pairs]),
        text_column("Verdict", [badge(test.verdict if test else None) for test in tests]),
        number_column(
            "Loss saved (95% interval)", [(test and gain_words(test)) or NOTHING for test in tests]
        ),
    ]
    scale = output.results[-1].output.quantity()
    said = f"A pair’s strength is the SD of what its interaction adds to the {scale}."
    if any(tests) and is_from_refits(changes):
        said += " The verdicts are about this kind of model, refitted on the rows at hand."
    title = "Interactions that changed"
    return table(
        title, columns, said, leads_to="pair-plots", detail=_detail(output), name="interactions"
    )


def _strength(measured: float | None) -> str:
    return "not measured" if measured is None else number_text(measured)


def _features_table(changes: Changes, output: OutputChanges) -> TableBlock:
    features = output.features
    seed = changes.audits[-1].about.settings["seed"]

    def moved(heading: str, name: str, orders: bool = False) -> TableColumn:
        shares = [getattr(one, name) if _is_shared(one) else None for one in features]
        texts = [NOTHING if share is None else percent(share) for share in shares]
        return number_column(heading, texts, shares, orders=orders)

    columns = [
        text_column("Feature", [linked(Name(one.name), feature_link(one.name)) for one in features])
    ]
    for place, name in enumerate(changes.names):
        cells = [_spark(change, place, seed) for change in features]
        columns.append(TableColumn([Span(name)], cells, "picture", Detail.MORE))
    columns.append(moved("Rows’ curves moved", "curve_change", orders=True))
    columns.append(moved("Average moved", "effect_change"))
    scores = [score for change in features for score in change.scores]
    texts = aligned(scores, 2)
    for place, name in enumerate(changes.names):
        own = np.s_[place :: len(changes.names)]
        columns.append(number_column(Span(f"Score, {name}"), texts[own], scores[own]))
    if changes.is_revision:
        columns.append(text_column("Change", [change_label(one, output) for one in features]))
    title = f"All {counted(len(features), 'feature')}"
    return table(title, columns, ranked=True, detail=_detail(output), name="changes")


def _is_shared(change: FeatureChange) -> bool:
    """A model that does not read a feature has a flat curve, so that has a change too."""
    return sum(curves is not None for curves in change.curves) > 1 or change.curve_change > 0


def _spark(change: FeatureChange, place: int, seed: int) -> Cell:
    own = change.curves[place]
    if own is None:
        return Cell(text(NOTHING))
    # One height for all the models, so that their pictures can be compared.
    height = max(float(np.ptp(curves.pdp)) for curves in change.curves if curves is not None)
    return Cell(spark=Spark(own, seed, height))


def _with_something_to_say(changes: Changes, output: OutputChanges) -> list[str]:
    """The features that broke a rule, changed notably or have gaps."""
    names = [check.feature for check in broken_rules(changes, output)]
    names += [one.name for one in output.features if change_label(one, output) != NOTHING]
    names += [feature.name for result in output.results for feature in result.with_gaps]
    return [name for name in shown_features(output) if name in names]


def _curves(
    changes: Changes, output: OutputChanges, own: list[str], others: list[str]
) -> Iterator[Block]:
    by_name = {change.name: change for change in output.features}
    for name in own:
        plots = overlaid_plots(changes, output, by_name[name]) if name in by_name else []
        yield Subheading(name, [feature_link(name)])
        caption = text(Name(name), " under each model.")
        yield Figure(caption, [*plots, *gap_plots(changes, output, name)])
    if own and others:
        yield Subheading("The other features")
    if others:
        averages = [overlaid_plots(changes, output, by_name[name])[0] for name in others]
        small = [
            without_axis_title(replace(plot, title=name, caption=""))
            for plot, name in zip(averages, others, strict=True)
        ]
        quantity = output.results[-1].output.quantity()
        caption = text(f"The average {quantity} along each feature, under each model.")
        yield Figure(caption, small, 3, SMALL_HEIGHT, addresses=list(map(feature_link, others)))


def _rows_table(changes: Changes, output: OutputChanges) -> TableBlock:
    predicted = output.results[-1].output
    rows = output.rows
    names = [linked(Name(row.id) if row.id else str(row.row), row_link(row)) for row in rows]
    columns = [text_column("Row", names)]
    responses = [response_texts(predicted, row.responses) for row in rows]
    for place, name in enumerate(changes.names):
        columns.append(number_column(Span(name), [texts[place] for texts in responses]))
    features = [
        NOTHING if row.feature is None else linked(Name(row.feature), feature_link(row.feature))
        for row in rows
    ]
    columns.append(text_column("Curve that changed most", features))
    said = f"Each row’s {response_name(predicted)}."
    if response_name(predicted) != predicted.quantity():
        said += f" The rows are in order of their change on the {predicted.scale_word()} scale."
    return table(
        "Rows most affected",
        columns,
        said,
        leads_to="row-plots",
        detail=_detail(output),
        name="rows",
    )


def _row_charts(changes: Changes, output: OutputChanges, room: int) -> Iterator[Block]:
    quantity = output.results[-1].output.quantity()
    affected = [
        replace(plot, title=f"{change.id or f'row {change.row}'}: {change.feature}")
        for change in output.rows[: room // 10]
        for plot in row_plots(changes, output, change.row)
        if plot.title == change.feature
    ]
    # A comparison also keeps the profiles of the rows most affected, which are shown apart.
    shown = {change.row for change in output.rows}
    profiles = [profile for profile in output.results[-1].profiles if profile.row not in shown]
    if affected or profiles:
        yield note(HOW_TO_READ)
    if affected:
        caption = f"The {quantity} for the first of these rows, along the curve that changed most."
        yield small_multiples(caption, affected)
    for profile in profiles[: room // 5]:
        plots = row_plots(changes, output, profile.name if profile.row is None else profile.row)
        if plots:
            yield row_figure(plots, profile.name, quantity, room)
    yield from left_out("row", [profile.name for profile in profiles[room // 5 :]])
