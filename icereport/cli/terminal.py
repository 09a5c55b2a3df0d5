"""What a command prints when it is done."""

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
    console = Console()
    if isinstance(document, Comparison):
        audit, notes = document.changes.audits[-1], list(document.changes.notes)
        for finding in document.findings:
            console.print(_text(finding), soft_wrap=True)
    else:
        audit, notes = document.audit, document.notes
        for result in audit.outputs[:_MOST_OUTPUTS]:
            _print_ranking(console, result)
    notes += [f"Skipped {name}: {reason}" for name, reason in audit.skipped.items()]
    notes += [f"No lineup for {name}: {reason}" for name, reason in audit.lineup_failures.items()]
    for note in notes[:_MOST_NOTES]:
        console.print(_text(note, "yellow"), soft_wrap=True)
    if len(notes) > _MOST_NOTES:
        console.print(
            _text(f"The report has {counted(len(notes) - _MOST_NOTES, 'more note')}.", "yellow")
        )
    if audit.checks:
        print_checks(audit.checks)


def print_checks(results: tuple[CheckResult, ...]) -> None:
    console = Console()
    for status in _STYLES:
        for result in results:
            if result.status == status:
                console.print(_text(str(result), _STYLES[status]), soft_wrap=True)


def _print_ranking(console: Console, result: OutputResult) -> None:
    top = result.features[:_MOST_FEATURES]
    console.print(
        _text(f"{headline(result)} Curves show the {result.output.quantity()}.", "bold"),
        soft_wrap=True,
    )
    console.print(_text(str(findings(result)[0])), soft_wrap=True)
    table = Table("feature", box=None, pad_edge=False)
    for title in ("score", "spread", "extrapolated"):
        table.add_column(title, justify="right")
    table.add_column("partner")
    scores, spreads = (
        aligned([f.scores.score for f in top], 2),
        aligned([f.scores.cice_spread for f in top]),
    )
    for feature, score, spread in zip(top, scores, spreads, strict=True):
        table.add_row(
            *map(
                _text,
                (
                    feature.name,
                    score,
                    spread,
                    percent(feature.scores.extrapolated_share),
                    feature.partner or "",
                ),
            )
        )
    if top:
        console.print("", table, "")


def _text(text: str, style: str = "") -> Text:
    """Never markup, and never an escape sequence or a line of its own that a CI runner would take as a command."""
    return Text(
        "".join(character if character.isprintable() else " " for character in text), style=style
    )
