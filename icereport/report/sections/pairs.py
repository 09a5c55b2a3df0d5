"""The pairs: a table of those that were measured, and their two-way plots."""

from collections.abc import Iterator
from dataclasses import replace

from icereport.report.blocks import (
    Block,
    Deferred,
    Detail,
    Figure,
    Section,
    TableBlock,
    Text,
    View,
    linked,
    note,
    number_column,
    per_output,
    table,
    text,
    text_column,
)
from icereport.report.charts.matrix import matrix_plot
from icereport.report.charts.pairs import pair_plot
from icereport.report.sections.features import left_out, with_room
from icereport.report.sections.ranking import test_columns, verdict_column
from icereport.report.words.amounts import unit
from icereport.report.words.sentence import Name, aligned, pair_link, percent
from icereport.results.audit import Audit, OutputResult
from icereport.results.pairs import Pair

_INTRO = (
    "Which two features act together? Only the most promising pairs are measured, so one that is "
    "not listed may still interact."
)


def pairs_section(audit: Audit, room: int) -> Section:
    """Every measured pair, for each output. `room` is `charted_features`."""
    if not any(result.pairs for result in audit.outputs):
        return Section("pairs", "Pairs", [])
    worth_a_chart = [
        [
            pair
            for pair in result.pairs
            if pair.evidence is None or pair.evidence.verdict == "confirmed"
        ]
        for result in audit.outputs
    ]
    charted = with_room(worth_a_chart, room // 2)

    def blocks(index: int) -> Iterator[Block]:
        result = audit.outputs[index]
        yield _table(audit, result)
        if not result.pairs:
            yield note("No pair stands out for this output.", detail=Detail.SCREEN)
        omitted = worth_a_chart[index][len(charted[index]) :]
        yield Deferred(lambda: _charts(audit, result, charted[index], omitted), detail=Detail.PAPER)

    def view() -> Iterator[Block]:
        matrices = [matrix_plot(result) if result.pairs else None for result in audit.outputs]
        yield View("pairs", {"matrices": matrices})

    outputs = [result.output for result in audit.outputs]
    listed = [note(_INTRO, name="intro"), *per_output(outputs, blocks)]
    return Section("pairs", "Pairs", [*listed, Deferred(view, detail=Detail.SCREEN)])


def pair_name(feature: str, partner: str) -> Text:
    """A pair's name, which leads to its plot."""
    return linked(Name(f"{feature} × {partner}"), pair_link(feature, partner))


def _table(audit: Audit, result: OutputResult) -> TableBlock:
    pairs = result.pairs
    columns = [
        text_column("Pair", [pair_name(*pair.names) for pair in pairs]),
        number_column("Strength", aligned([pair.strength for pair in pairs])),
        number_column("H²", [percent(pair.h2) for pair in pairs]),
        *verdict_column(pairs, audit),
        *(replace(column, detail=Detail.GIST, meaning="") for column in test_columns(pairs)),
    ]
    meaning = (
        "Strength is how far the two features’ joint effect typically is from the sum of their "
        f"separate effects, in {unit(result.output)}. H² is that interaction’s share of the "
        "pair’s variance."
    )
    return table(
        "The measured pairs",
        columns,
        meaning,
        leads_to="pair-plot",
        detail=Detail.MORE,
        name="pairs",
    )


def _charts(
    audit: Audit, result: OutputResult, pairs: list[Pair], omitted: list[Pair]
) -> Iterator[Block]:
    if pairs:
        few_rows = "no rows" if audit.has_row_values else "fewer than five rows"
        caption = text(
            "Two-way partial dependence. A line is dashed, or a cell hatched, where the data has "
            f"{few_rows}. Cells are spaced by quantile, and their dots grow with their rows."
        )
        plots = [
            replace(pair_plot(pair, result.output, audit.axes), title=" × ".join(pair.names))
            for pair in pairs
        ]
        yield Figure(caption, plots, addresses=[pair_link(*pair.names) for pair in pairs])
    yield from left_out("pair", [" × ".join(pair.names) for pair in omitted])
