"""Prints a summary in the terminal when a command is done."""

from typing import Any

from rich.console import Console
from rich.table import Table
from rich.text import Text

from icereport.api.comparison import Comparison
from icereport.render.ranking import aligned
from icereport.render.words.findings import findings, headline
from icereport.render.words.sentence import counted, percent
from icereport.results.audit import OutputResult
from icereport.results.checks import CheckResult

_MOST_FEATURES = 8
_MOST_OUTPUTS = 4
_MOST_NOTES = 8
_STYLES = {"passed": "green", "warning": "yellow", "failed": "bold red"}


def print_summary(document: Any) -> None:
    """Print the findings, notes and check results of a report or a comparison."""
    console = Console()
    if isinstance(document, Comparison):
        audit = document.changes.audits[-1]
        notes = list(document.changes.notes)
        for finding in document.findings:
            _print_line(console, finding)
    else:
        audit = document.audit
        notes = document.notes
        for result in audit.outputs[:_MOST_OUTPUTS]:
            _print_ranking(console, result)

    notes += [f"Skipped {name}: {reason}" for name, reason in audit.skipped.items()]
    notes += [f"No lineup for {name}: {reason}" for name, reason in audit.lineup_failures.items()]
    for note in notes[:_MOST_NOTES]:
        _print_line(console, note, "yellow")
    if len(notes) > _MOST_NOTES:
        more = counted(len(notes) - _MOST_NOTES, "more note")
        _print_line(console, f"The report has {more}.", "yellow")
    print_checks(audit.checks)


def print_checks(results: tuple[CheckResult, ...]) -> None:
    """Print a line for each result. Failures come last, where they stay on the screen."""
    console = Console()
    for status, style in _STYLES.items():
        for result in results:
            if result.status == status:
                _print_line(console, str(result), style)


def _print_ranking(console: Console, result: OutputResult) -> None:
    _print_line(console, f"{headline(result)} Curves show the {result.output.quantity()}.", "bold")
    _print_line(console, str(findings(result)[0]))
    top = result.features[:_MOST_FEATURES]
    if not top:
        return

    table = Table("feature", box=None, pad_edge=False)
    for title in ("score", "spread", "extrapolated"):
        table.add_column(title, justify="right")
    table.add_column("partner")
    scores = aligned([feature.scores.score for feature in top], 2)
    spreads = aligned([feature.scores.cice_spread for feature in top])
    for feature, score, spread in zip(top, scores, spreads, strict=True):
        extrapolated = percent(feature.scores.extrapolated_share)
        cells = [feature.name, score, spread, extrapolated, feature.partner or ""]
        table.add_row(*map(_plain_text, cells))
    console.print("", table, "")


def _print_line(console: Console, text: str, style: str = "") -> None:
    console.print(_plain_text(text, style), soft_wrap=True)


def _plain_text(text: str, style: str = "") -> Text:
    """Text that is safe to print, whatever names it quotes.

    It is never read as markup. Control characters become spaces, so that a name cannot hold an
    escape sequence, or start a line that a CI runner would take as a command.
    """
    printable = "".join(character if character.isprintable() else " " for character in text)
    return Text(printable, style=style)
