"""The checks: each rule's result, the worst first, and on paper a chart of each that is broken."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from urllib.parse import quote

import numpy as np

from icereport.report.blocks import (
    Block,
    Deferred,
    Detail,
    Figure,
    Point,
    Section,
    Text,
    Tone,
    linked,
    pointer,
    text,
)
from icereport.report.charts.pairs import pair_plot
from icereport.report.charts.plot import Plot
from icereport.report.page.comparison_data import shown_features, shown_pairs
from icereport.report.sections.features import drawn_rows, feature_plots, left_out
from icereport.report.words.sentence import Name, counted, feature_link, name_list, pair_link
from icereport.results.audit import Audit, OutputResult
from icereport.results.checks import CheckResult, Status, overall
from icereport.results.comparison import Changes

# The worst first: each status's tone, and the words that follow its count.
_STATUSES: dict[Status, tuple[Tone, str]] = {
    "failed": ("bad", "failed"),
    "warning": ("warn", "gave a warning"),
    "excepted": ("warn", "excepted"),
    "passed": ("good", "passed"),
}
_RULES_ON_OUTCOMES = ("max_mean_shift", "max_loss_rise", "max_flipped_share")


def checks_section(source: Audit | Changes, room: int) -> Section:
    """The checks of an audit, or of a comparison's newest model. `room` is `charted_features`."""
    audit = source.audits[-1] if isinstance(source, Changes) else source
    checks = sorted(audit.checks, key=lambda check: list(_STATUSES).index(check.status))
    blocks: list[Block] = [check_point(check, _evidence_link(source, check)) for check in checks]
    blocks.append(Deferred(lambda: _charts(audit, checks, room // 2), detail=Detail.PAPER))
    return Section("checks", "Checks", blocks, points=list(_state(audit.checks)))


def check_point(check: CheckResult, link: Text | None = None) -> Point:
    """One result. Markdown folds away those that passed."""
    said = text(f"{check.rule}: ", Name(check.subject), ". ", check.detail, link or [])
    tone, _ = _STATUSES[check.status]
    detail = Detail.MORE if check.status == "passed" else Detail.GIST
    return Point(check.status.capitalize(), said, tone, detail=detail, name="check")


def _state(checks: tuple[CheckResult, ...]) -> Iterator[Block]:
    """For the first screen: "1 of 5 checks failed", and which."""
    worst = overall(checks)
    if worst is None:
        return
    tone, words = _STATUSES[worst]
    counts = Counter(check.status for check in checks)
    said = linked(f"{counts[worst]:,} of {counted(len(checks), 'check')} {words}", "#checks")
    if worst != "passed":
        titles = [_title(check) for check in checks if check.status == worst]
        said += text(": ", name_list(list(dict.fromkeys(titles))))
    for status, (_, words) in _STATUSES.items():
        if counts[status] and status not in (worst, "passed"):
            said += text(f"; {counts[status]:,} {words}")
    yield Point("Rules", text(said, "."), tone, detail=Detail.GIST, name="checks-line")


def _title(check: CheckResult) -> str:
    return f"{check.rule}: {check.subject}"


def _evidence_link(source: Audit | Changes, check: CheckResult) -> Text:
    """Leads to where the page shows a check's evidence. It is empty if nothing is drawn."""
    if isinstance(source, Changes):
        drawn = {
            output.results[-1].output.label: (shown_features(output), shown_pairs(source, output))
            for output in source.outputs
            if output.results[-1].output.label == check.output
        }
        is_one_output = len(source.outputs) == 1
    else:
        drawn = {
            result.output.label: (list(result.with_curves), [pair.names for pair in result.pairs])
            for result in source.outputs
            if result.output.label == check.output
        }
        is_one_output = len(source.outputs) == 1
    if check.output not in drawn:
        return []
    features, pairs = drawn[check.output]
    output = "" if is_one_output else f"&output={quote(str(check.output), safe='')}"

    if check.rule in _RULES_ON_OUTCOMES and isinstance(source, Changes):
        return pointer(f"#outcomes{output}", "See the outcomes")
    for names in pairs:
        if set(names) == {check.feature, check.partner}:
            return pointer(pair_link(*names) + output, "See the pair")
    if check.feature is None or check.feature not in features:
        return []
    address = feature_link(check.feature) + output
    if check.row is None or check.status == "passed":
        return pointer(address)
    return pointer(f"{address}&row={check.row}", "See the worst row")


def _charts(audit: Audit, checks: list[CheckResult], most: int) -> Iterator[Block]:
    by_label = {result.output.label: result for result in audit.outputs}
    broken = []
    for check in checks:
        result = audit.outputs[0] if check.output is None else by_label.get(check.output)
        if check.status != "passed" and result and check.feature in result.with_curves:
            broken.append((check, result))
    plots = [
        replace(_evidence_plot(check, audit, result), title=_title(check))
        for check, result in broken[:most]
    ]
    if plots:
        yield Figure(text("The evidence for the rules that did not pass."), plots)
    yield from left_out("check", [_title(check) for check, _ in broken[most:]])


def _evidence_plot(check: CheckResult, audit: Audit, result: OutputResult) -> Plot:
    """The pair if the rule is about one, or else the curves, with the worst row marked."""
    for pair in result.pairs:
        if set(pair.names) == {check.feature, check.partner}:
            return pair_plot(pair, result.output.quantity(), interaction_only=True)

    feature = result.with_curves[check.feature or ""]
    drawn = drawn_rows(audit, feature)
    if not audit.has_row_values or check.row not in feature.rows.tolist():
        return feature_plots(audit, result, feature, drawn, coloured=False).centred()
    worst = feature.rows.tolist().index(check.row)
    drawn = np.union1d(drawn, [worst])
    plot = feature_plots(audit, result, feature, drawn, coloured=False).centred()
    legend = [(f"the worst row, {audit.row_name(worst)}", "focus"), ("average", "ink")]
    return replace(plot, legend=legend).with_values(lit=drawn.tolist().index(worst))
