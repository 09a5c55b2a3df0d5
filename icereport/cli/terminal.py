"""Prints a summary in the terminal when a command is done."""

from typing import Any

from rich.console import Console
from rich.table import Table

from icereport.api.comparison import Comparison
from icereport.cli.terminal_review import print_changes, print_checks
from icereport.cli.terminal_text import plain_text, print_line
from icereport.report.ranking import aligned
from icereport.report.words.findings import findings, headline, subhead
from icereport.report.words.sentence import counted, percent
from icereport.report.words.verdicts import fit_note, testing_note, verdict_of, was_tested
from icereport.results.audit import Audit, OutputResult

_MOST_FEATURES = 8
_MOST_OUTPUTS = 4
_MOST_NOTES = 8


def print_summary(document: Any) -> None:
    """Print the findings, notes and check results of a report or a comparison."""
    console = Console()
    if isinstance(document, Comparison):
        audit = document.changes.audits[-1]
        notes = list(document.changes.notes)
        print_changes(console, document)
    else:
        audit = document.audit
        notes = document.notes
        _print_report(console, audit)

    notes += [f"Skipped {name}: {reason}" for name, reason in audit.skipped.items()]
    notes += [f"No lineup for {name}: {reason}" for name, reason in audit.lineup_failures.items()]
    for note in notes[:_MOST_NOTES]:
        print_line(console, note, "yellow")
    if len(notes) > _MOST_NOTES:
        more = counted(len(notes) - _MOST_NOTES, "more note")
        print_line(console, f"The report has {more}.", "yellow")
    print_checks(audit.checks)


def _print_report(console: Console, audit: Audit) -> None:
    for reason in audit.unreliable:
        print_line(console, reason, "bold red")
    for result in audit.outputs[:_MOST_OUTPUTS]:
        _print_findings(console, result, audit)
        _print_ranking(console, result, audit)
    if len(audit.outputs) > _MOST_OUTPUTS:
        plural = audit.outputs[0].output.plural_noun
        print_line(console, f"The report has all {len(audit.outputs):,} {plural}.")
    if was_tested(audit):
        print_line(console, testing_note(audit), "dim")


def _print_findings(console: Console, result: OutputResult, audit: Audit) -> None:
    quantity = result.output.quantity()
    print_line(console, f"{headline(result, audit)} Curves show the {quantity}.", "bold")
    first, *others = [one for one in findings(result, audit) if one.kind != "unreliable"]
    print_line(console, str(first))
    if first.verdict != "contradicted":
        # A reader who stops here must still learn what to mend.
        for finding in [one for one in others if one.verdict == "contradicted"][:1]:
            print_line(console, str(finding))
    summary = [subhead(result, audit), fit_note(result, audit, opening="Fit: ")]
    if any(summary):
        print_line(console, " ".join(filter(None, summary)))


def _print_ranking(console: Console, result: OutputResult, audit: Audit) -> None:
    top = result.features[:_MOST_FEATURES]
    if not top:
        return

    table = Table("feature", box=None, pad_edge=False)
    for title in ("score", "spread", "extrapolated"):
        table.add_column(title, justify="right")
    table.add_column("partner")
    has_verdicts = was_tested(audit)
    if has_verdicts:
        table.add_column("verdict")
    scores = aligned([feature.scores.score for feature in top], 2)
    spreads = aligned([feature.scores.cice_spread for feature in top])
    for feature, score, spread in zip(top, scores, spreads, strict=True):
        extrapolated = percent(feature.scores.extrapolated_share)
        cells = [feature.name, score, spread, extrapolated, feature.partner or ""]
        if has_verdicts:
            cells.append(verdict_of(feature, audit) or "")
        table.add_row(*map(plain_text, cells))
    console.print("", table, "")
