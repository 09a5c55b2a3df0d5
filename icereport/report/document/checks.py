"""The section on checks: each rule's result, and a chart of the evidence for those not passed."""

from collections.abc import Iterator, Sequence

import numpy as np

from icereport.report.charts.pairs import pair_plot
from icereport.report.document.content import (
    Block,
    Chart,
    Heading,
    Span,
    Style,
    Text,
    table,
    text,
    text_column,
)
from icereport.report.document.drawing import draw, figure, key_of
from icereport.report.document.features import drawn_rows, feature_plots
from icereport.report.document.scope import Place, Scope, listed
from icereport.report.words.about import checks_summary
from icereport.report.words.sentence import Name
from icereport.results.audit import Audit, OutputResult
from icereport.results.checks import CheckResult, Status, overall

_STYLES: dict[Status, Style] = {"failed": "bad", "warning": "warn", "passed": "good"}


def checks_line(checks: tuple[CheckResult, ...]) -> Text:
    """The counts of each result, in the colour of the worst. It is empty without checks."""
    worst = overall(checks)
    if worst is None:
        return []
    return text(Span(checks_summary(checks), _STYLES[worst]))


def cited_by_checks(audit: Audit, results: Sequence[OutputResult]) -> list[Place]:
    """The features that broke a rule. `results` are the audit's outputs, in the order shown."""
    broken = [check for check in audit.checks if check.status != "passed"]
    return [(_output_index(check, results), check.feature or "") for check in broken]


def checks_section(audit: Audit, results: Sequence[OutputResult], scope: Scope) -> Iterator[Block]:
    """The results, the worst first."""
    if not audit.checks:
        return
    checks = sorted(audit.checks, key=lambda check: list(_STYLES).index(check.status))
    details = []
    charts: list[Chart] = []
    omitted = []
    for check in checks:
        index = _output_index(check, results)
        details.append(text(check.detail, scope.see_charts(index, check.feature)))
        if check.status == "passed" or check.feature not in results[index].with_curves:
            continue
        if len(charts) < scope.most_checks:
            charts.append(_evidence_chart(check, audit, results[index]))
        else:
            omitted.append(_title(check) + scope.suffix(index))
    if omitted:
        scope.omit("The charts for these checks: ", listed(omitted), ".")

    yield Heading(1, "Checks")
    statuses = [Span(check.status.capitalize(), _STYLES[check.status]) for check in checks]
    columns = [
        text_column("Result", statuses),
        text_column("Rule", [text(f"{check.rule}: ", Name(check.subject)) for check in checks]),
        text_column("What was measured", details),
    ]
    yield table("The rules that the model was held to.", columns)
    if charts:
        yield figure("The evidence for the rules that did not pass.", charts)


def _output_index(check: CheckResult, results: Sequence[OutputResult]) -> int:
    labels = [result.output.label for result in results]
    return labels.index(check.output) if check.output in labels else 0


def _evidence_chart(check: CheckResult, audit: Audit, result: OutputResult) -> Chart:
    """The pair if the rule is about one, or else the curves, with the worst row marked."""
    pairs = [pair for pair in result.pairs if set(pair.names) == {check.feature, check.partner}]
    if pairs:
        plot = pair_plot(pairs[0], result.output.quantity(), interaction_only=True)
        chart = draw(plot)
    else:
        chart = _curves_chart(check, audit, result)
    chart.title = _title(check)
    return chart


def _title(check: CheckResult) -> str:
    return f"{check.rule}: {check.subject}"


def _curves_chart(check: CheckResult, audit: Audit, result: OutputResult) -> Chart:
    feature = result.with_curves[check.feature or ""]
    drawn = drawn_rows(audit, feature)
    if not audit.has_row_values or check.row not in feature.rows.tolist():
        return draw(feature_plots(audit, result, feature, drawn, coloured=False).centred())

    worst = feature.rows.tolist().index(check.row)
    drawn = np.union1d(drawn, [worst])
    plot = feature_plots(audit, result, feature, drawn, coloured=False).centred()
    chart = draw(plot, lit=drawn.tolist().index(worst))
    chart.key = key_of([(f"the worst row, {audit.row_name(worst)}", "focus"), ("average", "ink")])
    return chart
