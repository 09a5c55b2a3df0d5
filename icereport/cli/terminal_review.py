"""Prints a comparison and the results of checks in the terminal."""

from rich.console import Console

from icereport.api.comparison import Comparison
from icereport.cli.terminal_text import print_line
from icereport.results.checks import CheckResult

_STYLES = {"passed": "green", "warning": "yellow", "failed": "bold red"}


def print_changes(console: Console, comparison: Comparison) -> None:
    """Print what changed between the models."""
    for finding in comparison.findings:
        print_line(console, finding)


def print_checks(results: tuple[CheckResult, ...]) -> None:
    """Print a line for each result. Failures come last, where they stay on the screen."""
    console = Console()
    for status, style in _STYLES.items():
        for result in results:
            if result.status == status:
                print_line(console, str(result), style)
