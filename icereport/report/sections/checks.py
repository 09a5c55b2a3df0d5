"""The checks: each rule's result, the worst first, with a chart of each breach."""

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
from icereport.report.charts.witness import witness_plot
from icereport.report.page.comparison_data import shown_features, shown_pairs
from icereport.report.sections.features import drawn_rows, feature_plots, left_out
from icereport.report.words.sentence import (
    Name,
    counted,
    feature_link,
    name_list,
    pair_link,
    row_choice,
)
from icereport.results.audit import Audit, OutputResult
from icereport.results.checks import Basis, CheckResult, Status, overall
from icereport.results.comparison import Changes
from icereport.results.output import Label, Output
from icereport.results.pairs import Pair
from icereport.review.profiles import find_profile

# The worst first: each status's tone, and the words that follow its count.
_STATUSES: dict[Status, tuple[Tone, str]] = {
    "failed": ("bad", "failed"),
    "warning": ("warn", "gave a warning"),
    "excepted": ("warn", "excepted"),
    "passed": ("good", "passed"),
}
# A pass on every row at hand is the usual kind, and needs no remark.
_NOTABLE_BASES: dict[Basis, str] = {
    "proof": "proved for every possible input",
    "sample": "passed on a sample only",
}
_RULES_ON_OUTCOMES = ("max_mean_shift", "max_loss_rise", "max_flipped_share")


def checks_section(source: Audit | Changes, room: int) -> Section:
    """The checks of an audit, or of a comparison's newest model. `room` is `charted_features`."""
    audit = source.audits[-1] if isinstance(source, Changes) else source
    checks = sorted(audit.checks, key=lambda check: list(_STATUSES).index(check.status))
    points = [check_point(check, _evidence_link(source, check)) for check in checks]
    broken = [check for check in checks if check.status != "passed"]
    blocks: list[Block] = [
        *points[: len(broken)],
        Deferred(lambda: _witnesses(audit, broken, room // 2), detail=Detail.FULL),
        Deferred(lambda: _other_charts(audit, broken, room // 2), detail=Detail.PAPER),
        *points[len(broken) :],
    ]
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
    passes = Counter(check.basis for check in checks if check.status == "passed")
    for basis, words in _NOTABLE_BASES.items():
        if passes[basis] and worst != "failed":
            is_all = passes[basis] == len(checks) > 1
            said += text(f"; {'all' if is_all else format(passes[basis], ',')} {words}")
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
    else:
        drawn = {
            result.output.label: (list(result.with_curves), [pair.names for pair in result.pairs])
            for result in source.outputs
            if result.output.label == check.output
        }
    if check.output not in drawn:
        return []
    features, pairs = drawn[check.output]
    output = "" if len(source.outputs) == 1 else f"&output={quote(str(check.output), safe='')}"

    if check.rule in _RULES_ON_OUTCOMES and isinstance(source, Changes):
        return pointer(f"#outcomes{output}", "See the outcomes")
    for names in pairs:
        if set(names) == {check.feature, check.partner}:
            return pointer(pair_link(*names) + output, "See the pair")
    # One feature's curves do not show a pair.
    if check.feature is None or check.feature not in features or check.partner is not None:
        return []
    address = feature_link(check.feature) + output
    audit = source.audits[-1] if isinstance(source, Changes) else source
    is_broken = check.status != "passed"
    if check.row is None or not (is_broken and find_profile(audit, audit.outputs[0], check.row)):
        return pointer(address)
    return pointer(f"{address}&{row_choice(check.row, bool(audit.row_ids))}", "See the worst row")


def _witnesses(audit: Audit, broken: list[CheckResult], most: int) -> Iterator[Block]:
    outputs: dict[Label | None, Output] = {one.output.label: one.output for one in audit.outputs}
    shown = [(one, one.record) for one in broken if one.record and one.output in outputs]
    plots = [
        replace(witness_plot(record, outputs[check.output], audit.axes), title=_title(check))
        for check, record in shown[:most]
    ]
    if plots:
        caption = "The worst breach of each rule. The dots are the model’s own predictions."
        yield Figure(text(caption), plots, name="witnesses")
    yield from left_out("check", [_title(check) for check, _ in shown[most:]])


def _other_charts(audit: Audit, broken: list[CheckResult], most: int) -> Iterator[Block]:
    """For paper, which has no links to follow: the evidence for a breach that has no witness."""
    by_label = {result.output.label: result for result in audit.outputs}
    shown = []
    for check in broken:
        result = audit.outputs[0] if check.output is None else by_label.get(check.output)
        if check.record or result is None or check.feature not in result.with_curves:
            continue
        if check.partner is None or _pair_of(check, result):
            shown.append((check, result))
    plots = [
        replace(_evidence_plot(check, audit, result), title=_title(check))
        for check, result in shown[:most]
    ]
    if plots:
        yield Figure(text("The evidence for the rules that did not pass."), plots)
    yield from left_out("check", [_title(check) for check, _ in shown[most:]])


def _pair_of(check: CheckResult, result: OutputResult) -> Pair | None:
    names = {check.feature, check.partner}
    return next((pair for pair in result.pairs if set(pair.names) == names), None)


def _evidence_plot(check: CheckResult, audit: Audit, result: OutputResult) -> Plot:
    """The pair if the rule is about one, or else the curves, with the worst row marked."""
    pair = _pair_of(check, result)
    if pair is not None:
        return pair_plot(pair, result.output, audit.axes, interaction_only=True)

    feature = result.with_curves[check.feature or ""]
    drawn = drawn_rows(audit, feature)
    if not audit.has_row_values or check.row not in feature.rows.tolist():
        return feature_plots(audit, result, feature, drawn, coloured=False).centred()
    worst = feature.rows.tolist().index(check.row)
    drawn = np.union1d(drawn, [worst])
    plot = feature_plots(audit, result, feature, drawn, coloured=False).centred()
    legend = [(f"the worst row, {audit.row_name(worst)}", "focus"), ("average", "ink")]
    return replace(plot, legend=legend).with_values(lit=drawn.tolist().index(worst))
