"""A report, or a comparison, as a comment."""

from collections.abc import Sequence

import numpy as np

from icereport.render.markdown.text import (
    Comment,
    check_lines,
    check_verdict,
    code,
    plain,
    row,
    sentence,
    sparkline,
)
from icereport.render.ranking import aligned
from icereport.render.words.changes import change_findings, change_label, verdict
from icereport.render.words.findings import findings, headline
from icereport.render.words.sentence import Sentence, counted, percent
from icereport.results.audit import Audit, OutputResult
from icereport.results.axis import number_text
from icereport.results.comparison import Changes, FeatureChange, OutputChanges
from icereport.results.feature import FeatureResult

_TOP = 8
_BYTES_A_LIST = 12_000
Table = tuple[list[str], list[str]]  # header lines, then a line a feature


def report_markdown(audit: Audit) -> str:
    comment, several = Comment(), len(audit.outputs) > 1
    _open(comment, audit, "" if several else plain(headline(audit.outputs[0])), audit.notes)
    tables = [_ranking(result) for result in audit.outputs]
    for result, table in zip(audit.outputs, tables, strict=True):
        if several:
            comment.add(
                [f"### {plain(result.output.subject)}", "", f"**{plain(headline(result))}**"]
            )
        _body(comment, findings(result), table)
    _fold_the_rest(comment, audit, audit.outputs, tables)
    skipped = [f"- {code(name)}: {plain(reason)}" for name, reason in audit.skipped.items()]
    comment.add(skipped, folded=f"{counted(len(skipped), 'feature')} skipped")
    return comment.text(_footer(audit, audit.outputs[0]))


def comparison_markdown(changes: Changes) -> str:
    comment, new, several = Comment(), changes.audits[-1], len(changes.outputs) > 1
    _open(comment, new, sentence(verdict(changes, changes.outputs[0])), changes.notes)
    changed = [output for output in changes.outputs if not output.unchanged]
    tables = [_changes(changes, output) for output in changed]
    for output, table in zip(changed, tables, strict=True):
        if several:
            comment.add([f"### {plain(output.results[-1].output.subject)}"])
        _body(comment, change_findings(changes, output), table)
        header = _header(
            ["Row", *map(plain, changes.names), "Curve that changed most"],
            "r" * (len(changes.names) + 1) + "l",
        )
        rows = [
            row([str(r.row), *map(number_text, r.predictions), code(r.feature or "–")])
            for r in output.rows
        ]
        comment.add(rows, header, folded="Rows most affected")
    _fold_the_rest(comment, new, [output.results[-1] for output in changed], tables)
    return comment.text(_footer(new, changes.outputs[0].results[-1]))


def _open(comment: Comment, audit: Audit, lead: str, notes: Sequence[str]) -> None:
    comment.add([f"## {plain(audit.title)}"])
    comment.add([" ".join(f"**{line}**" for line in (lead, check_verdict(audit.checks)) if line)])
    comment.add(check_lines(audit.checks, passed=False), most_bytes=_BYTES_A_LIST)
    comment.add([f"> - {plain(note)}" for note in notes], most_bytes=_BYTES_A_LIST // 4)


def _body(comment: Comment, said: list[Sentence], table: Table) -> None:
    comment.add([f"{number}. {sentence(one)}" for number, one in enumerate(said, 1)])
    comment.add(table[1][:_TOP], table[0])


def _fold_the_rest(
    comment: Comment, audit: Audit, results: Sequence[OutputResult], tables: list[Table]
) -> None:
    passed = check_lines(audit.checks, passed=True)
    comment.add(passed, folded=f"{counted(len(passed), 'check')} passed", most_bytes=_BYTES_A_LIST)
    for result, (header, lines) in zip(results, tables, strict=True):
        which = f" for {plain(result.output.subject)}" if len(results) > 1 else ""
        title = f"{counted(len(lines[_TOP:]), 'more feature')}{which}"
        comment.add(lines[_TOP:], header, folded=title, most_bytes=3 * _BYTES_A_LIST // len(tables))


def _header(titles: Sequence[str], alignment: str) -> list[str]:
    return [row(titles), row("--:" if side == "r" else ":--" for side in alignment)]


def _ranking(result: OutputResult) -> Table:
    features = result.features
    scores = aligned([feature.scores.score for feature in features], 2)
    spreads, near, importances = (
        aligned([getattr(feature.scores, name) for feature in features])
        for name in ("cice_spread", "supported_spread", "importance")
    )
    lines = [
        row(
            [
                code(f.name),
                sparkline(f),
                *map(plain, numbers),
                percent(f.scores.extrapolated_share),
                _partner(f),
            ]
        )
        for f, *numbers in zip(features, scores, spreads, near, importances, strict=True)
    ]
    titles = [
        "Feature",
        "Average curve",
        "Score",
        "Spread",
        "Near data",
        "Importance",
        "Extrapolated",
        "Partner",
    ]
    return _header(titles, "llrrrrrl"), lines


def _partner(feature: FeatureResult) -> str:
    return "–" if feature.partner is None else code(feature.partner)


def _changes(changes: Changes, output: OutputChanges) -> Table:
    titles = ["Feature", *map(plain, changes.names), "Score", "Curves moved", "Change"]
    lines = [
        row([code(change.name), *_change_cells(change), change_label(change, output)])
        for change in output.features
    ]
    return _header(titles, "l" * (len(changes.names) + 1) + "rrl"), lines


def _change_cells(change: FeatureChange) -> list[str]:
    height = max(float(np.ptp(curves.pdp)) for curves in change.curves if curves)
    scores = " → ".join(map(plain, aligned(change.scores, 2)))
    return [
        *(sparkline(curves, height) for curves in change.curves),
        scores,
        percent(change.curve_change) if all(change.curves) else "–",
    ]


def _footer(audit: Audit, result: OutputResult) -> str:
    about = audit.about
    return (
        f"{plain(about.model)}; {about.computed_rows:,} of {counted(about.total_rows, 'row')}; "
        f"{plain(result.output.quantity(unnamed=len(audit.outputs) > 1))}. The curves describe the model, not causes. "
        f"Made with icereport {plain(about.versions['icereport'])}."
    )
