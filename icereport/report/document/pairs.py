"""The section on pairs: a table of those that were measured, and their two-way plots."""

from collections.abc import Iterator

from icereport.report.charts.pairs import pair_plot
from icereport.report.charts.plot import Plot
from icereport.report.charts.series import with_scale
from icereport.report.document.content import (
    Block,
    Heading,
    Table,
    note,
    number_column,
    paragraph,
    table,
    text_column,
)
from icereport.report.document.drawing import draw, figure
from icereport.report.document.evidence import evidence_columns, verdict_columns
from icereport.report.document.scope import Scope, listed, take_turns
from icereport.report.ranking import aligned
from icereport.report.words.sentence import counted, percent
from icereport.results.audit import Audit, OutputResult
from icereport.results.output import Output
from icereport.results.pairs import Pair


def pairs_section(audit: Audit, scope: Scope) -> Iterator[Block]:
    """Every measured pair, for each output."""
    in_turn = take_turns([result.pairs for result in audit.outputs])
    if not in_turn:
        return
    charted = in_turn[: scope.most_pairs]
    few_rows = "no rows" if audit.has_row_values else "fewer than five rows"
    yield Heading(1, "Pairs")
    yield paragraph(
        "A pair’s strength is how much two features do together beyond their separate effects: a "
        "standard deviation over the data. H² is the interaction’s share of the pair’s variance. "
        "Only the most promising pairs are measured, so one that is not listed may still interact."
    )
    yield note(
        "In a heat map, cells are spaced by quantile, and dots grow with the rows in a cell. "
        f"A cell is hatched, or a line dashed, where the data has {few_rows}."
    )
    for index, result in enumerate(audit.outputs):
        if not result.pairs:
            continue
        suffix = scope.suffix(index)
        yield _table(audit, result, suffix)
        charts = []
        for pair in result.pairs:
            if pair in charted:
                chart = draw(_plot(pair, result.output))
                chart.title = _name(pair)
                charts.append(chart)
        if charts:
            yield figure(f"Two-way partial dependence{suffix}.", charts)
        omitted = [_name(pair) for pair in result.pairs if pair not in charted]
        if omitted:
            count = f"{len(omitted):,} of {counted(len(result.pairs), 'pair')}"
            scope.omit(f"The charts of {count}{suffix}: ", listed(omitted), ".")


def _plot(pair: Pair, output: Output) -> Plot:
    plot = pair_plot(pair, output.quantity())
    if plot.kind == "lines":
        return with_scale(plot, output, output.scale)
    return plot


def _name(pair: Pair) -> str:
    return " × ".join(pair.names)


def _table(audit: Audit, result: OutputResult, suffix: str) -> Table:
    pairs = result.pairs
    columns = [
        text_column("Pair", map(_name, pairs)),
        number_column("Strength", aligned([pair.strength for pair in pairs])),
        number_column("H²", [percent(pair.h2) for pair in pairs]),
        *verdict_columns(pairs, audit),
        *evidence_columns(pairs),
    ]
    quantity = result.output.quantity()
    return table(f"The measured pairs{suffix}. Strength is in {quantity}.", columns)
