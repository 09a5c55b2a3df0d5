"""Prints a comparison and the results of checks in the terminal."""

from rich.console import Console
from rich.table import Table

from icereport.api.comparison import Comparison
from icereport.cli.terminal_text import plain_text, print_line
from icereport.report.words.outcomes import outcome_lines, outcome_scope
from icereport.results.checks import CheckResult
from icereport.results.comparison import Changes

_STYLES = {"passed": "green", "warning": "yellow", "failed": "bold red"}


def print_changes(console: Console, comparison: Comparison) -> None:
    """Print the verdict, the outcomes, and the findings that the verdict has not given."""
    print_line(console, comparison.verdict, "bold")
    if comparison.changed:
        _print_outcomes(console, comparison.changes)
    for finding in comparison.findings:
        if finding not in comparison.verdict:
            print_line(console, finding)


def print_checks(results: tuple[CheckResult, ...]) -> None:
    """Print a line for each result. Failures come last, where they stay on the screen."""
    console = Console()
    for status, style in _STYLES.items():
        for result in results:
            if result.status == status:
                print_line(console, str(result), style)


def _print_outcomes(console: Console, changes: Changes) -> None:
    output = changes.outputs[0]
    if output.outcomes is None:
        return
    table = Table(outcome_scope(changes, output.outcomes), box=None, pad_edge=False)
    for name in changes.names:
        table.add_column(plain_text(name), justify="right")
    table.add_column("change")
    for line in outcome_lines(output):
        cells = [plain_text(text) for text in (line.measure, *line.values, line.change)]
        table.add_row(*cells, style="bold" if line.notable else None)
    console.print("", table, "")
