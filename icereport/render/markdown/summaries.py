"""Summarises a report, or a comparison, as a pull request comment."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from icereport.render.markdown.comment import Comment
from icereport.render.markdown.text import code, plain, sentence, sparkline, table_row
from icereport.render.ranking import aligned
from icereport.render.words.changes import change_findings, change_label, verdict
from icereport.render.words.findings import findings, headline
from icereport.render.words.sentence import Sentence, counted, percent
from icereport.results.audit import Audit, OutputResult
from icereport.results.axis import number_text
from icereport.results.checks import CheckResult, overall
from icereport.results.comparison import Changes, FeatureChange, OutputChanges

_TOP_FEATURES = 8  # shown in a table; the rest are folded
# Limits that keep one long list from pushing the others out of the comment.
_BYTES_FOR_CHECKS = 12_000
_BYTES_FOR_NOTES = 3_000
_BYTES_FOR_FOLDED_TABLES = 36_000

_LEFT = ":--"
_RIGHT = "--:"
_STATUS_ICONS = {"passed": "✅", "warning": "⚠️", "failed": "❌"}
_STATUS_WORDS = {"passed": "passed", "warning": "gave a warning", "failed": "failed"}


@dataclass(frozen=True)
class _Table:
    header: list[str]  # the line of titles and the line of alignments
    lines: list[str]


def report_markdown(audit: Audit) -> str:
    """The checks, the findings and the ranking of one audit."""
    comment = Comment()
    several_outputs = len(audit.outputs) > 1
    lead = "" if several_outputs else plain(headline(audit.outputs[0]))
    _add_opening(comment, audit, lead, audit.notes)

    tables = [_ranking_table(result) for result in audit.outputs]
    for result, table in zip(audit.outputs, tables, strict=True):
        if several_outputs:
            heading = f"### {plain(result.output.subject)}"
            comment.add([heading, "", f"**{plain(headline(result))}**"])
        _add_findings(comment, findings(result), table)

    _add_folded_rest(comment, audit, audit.outputs, tables)
    skipped = [f"- {code(name)}: {plain(reason)}" for name, reason in audit.skipped.items()]
    comment.add(skipped, folded=f"{counted(len(skipped), 'feature')} skipped")
    return comment.text(_footer(audit, audit.outputs[0]))


def comparison_markdown(changes: Changes) -> str:
    """The verdict, the newest model's checks, and what changed in each output."""
    comment = Comment()
    newest = changes.audits[-1]
    _add_opening(comment, newest, sentence(verdict(changes, changes.outputs[0])), changes.notes)

    changed = [output for output in changes.outputs if not output.unchanged]
    tables = [_changes_table(changes, output) for output in changed]
    for output, table in zip(changed, tables, strict=True):
        if len(changes.outputs) > 1:
            comment.add([f"### {plain(output.results[-1].output.subject)}"])
        _add_findings(comment, change_findings(changes, output), table)
        rows = _affected_rows_table(changes, output)
        comment.add(rows.lines, rows.header, folded="Rows most affected")

    _add_folded_rest(comment, newest, [output.results[-1] for output in changed], tables)
    return comment.text(_footer(newest, changes.outputs[0].results[-1]))


def _add_opening(comment: Comment, audit: Audit, lead: str, notes: Sequence[str]) -> None:
    comment.add([f"## {plain(audit.title)}"])
    verdicts = [f"**{line}**" for line in (lead, _check_verdict(audit.checks)) if line]
    comment.add([" ".join(verdicts)])
    problems = _check_lines(audit.checks, "failed") + _check_lines(audit.checks, "warning")
    comment.add(problems, most_bytes=_BYTES_FOR_CHECKS)
    comment.add([f"> - {plain(note)}" for note in notes], most_bytes=_BYTES_FOR_NOTES)


def _add_findings(comment: Comment, sentences: list[Sentence], table: _Table) -> None:
    comment.add([f"{number}. {sentence(said)}" for number, said in enumerate(sentences, 1)])
    comment.add(table.lines[:_TOP_FEATURES], table.header)


def _add_folded_rest(
    comment: Comment, audit: Audit, results: Sequence[OutputResult], tables: list[_Table]
) -> None:
    """Add the checks that passed, and the features below the top of each table."""
    passed = _check_lines(audit.checks, "passed")
    title = f"{counted(len(passed), 'check')} passed"
    comment.add(passed, folded=title, most_bytes=_BYTES_FOR_CHECKS)

    for result, table in zip(results, tables, strict=True):
        rest = table.lines[_TOP_FEATURES:]
        title = counted(len(rest), "more feature")
        if len(results) > 1:
            title += f" for {plain(result.output.subject)}"
        most_bytes = _BYTES_FOR_FOLDED_TABLES // len(tables)
        comment.add(rest, table.header, folded=title, most_bytes=most_bytes)


def _check_verdict(checks: tuple[CheckResult, ...]) -> str:
    """The worst status with its count, as in "2 of 5 checks failed"; empty without checks."""
    status = overall(checks)
    if status is None:
        return ""
    count = sum(check.status == status for check in checks)
    total = counted(len(checks), "check")
    return f"{_STATUS_ICONS[status]} {count:,} of {total} {_STATUS_WORDS[status]}."


def _check_lines(checks: Sequence[CheckResult], status: str) -> list[str]:
    return [
        f"- {_STATUS_ICONS[status]} `{check.rule}` {code(check.subject)}: {plain(check.detail)}"
        for check in checks
        if check.status == status
    ]


def _table(columns: list[tuple[str, str]], rows: list[list[str]]) -> _Table:
    """Each of `columns` is a title and its alignment."""
    titles = table_row(title for title, _ in columns)
    alignments = table_row(alignment for _, alignment in columns)
    return _Table([titles, alignments], [table_row(cells) for cells in rows])


def _ranking_table(result: OutputResult) -> _Table:
    features = result.features
    scores = aligned([feature.scores.score for feature in features], 2)
    spreads = aligned([feature.scores.cice_spread for feature in features])
    supported_spreads = aligned([feature.scores.supported_spread for feature in features])
    importances = aligned([feature.scores.importance for feature in features])
    columns = [
        ("Feature", _LEFT),
        ("Average curve", _LEFT),
        ("Score", _RIGHT),
        ("Spread", _RIGHT),
        ("Near data", _RIGHT),
        ("Importance", _RIGHT),
        ("Extrapolated", _RIGHT),
        ("Partner", _LEFT),
    ]
    rows = [
        [
            code(feature.name),
            sparkline(feature),
            plain(scores[index]),
            plain(spreads[index]),
            plain(supported_spreads[index]),
            plain(importances[index]),
            percent(feature.scores.extrapolated_share),
            "–" if feature.partner is None else code(feature.partner),
        ]
        for index, feature in enumerate(features)
    ]
    return _table(columns, rows)


def _changes_table(changes: Changes, output: OutputChanges) -> _Table:
    columns = [("Feature", _LEFT)]
    columns += [(plain(name), _LEFT) for name in changes.names]
    columns += [("Score", _RIGHT), ("Curves moved", _RIGHT), ("Change", _LEFT)]
    return _table(columns, [_change_cells(change, output) for change in output.features])


def _change_cells(change: FeatureChange, output: OutputChanges) -> list[str]:
    # One height for all the models, so that their sparklines can be compared.
    height = max(float(np.ptp(curves.pdp)) for curves in change.curves if curves is not None)
    sparklines = [sparkline(curves, height) for curves in change.curves]
    scores = " → ".join(plain(score) for score in aligned(change.scores, 2))
    moved = percent(change.curve_change) if all(change.curves) else "–"
    return [code(change.name), *sparklines, scores, moved, change_label(change, output)]


def _affected_rows_table(changes: Changes, output: OutputChanges) -> _Table:
    columns = [("Row", _RIGHT)]
    columns += [(plain(name), _RIGHT) for name in changes.names]
    columns += [("Curve that changed most", _LEFT)]
    rows = []
    for change in output.rows:
        predictions = [number_text(prediction) for prediction in change.predictions]
        rows.append([str(change.row), *predictions, code(change.feature or "–")])
    return _table(columns, rows)


def _footer(audit: Audit, result: OutputResult) -> str:
    about = audit.about
    rows = f"{about.computed_rows:,} of {counted(about.total_rows, 'row')}"
    quantity = result.output.quantity(unnamed=len(audit.outputs) > 1)
    return (
        f"{plain(about.model)}; {rows}; {plain(quantity)}. "
        "The curves describe the model, not causes. "
        f"Made with icereport {plain(about.versions['icereport'])}."
    )
