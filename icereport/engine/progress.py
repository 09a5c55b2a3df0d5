"""Progress bars, on standard error."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from icereport.settings import Settings


@contextmanager
def progress_bar(label: str, total: int, settings: Settings) -> Iterator[Callable[[], None]]:
    """Yields a function to call after each of `total` steps."""
    shown = sys.stderr.isatty() if settings.progress is None else settings.progress
    if not shown or not total:
        yield lambda: None
        return
    from rich.console import Console
    from rich.progress import (
        BarColumn,
        MofNCompleteColumn,
        Progress,
        TextColumn,
        TimeRemainingColumn,
    )

    remaining = TimeRemainingColumn(compact=True, elapsed_when_finished=True)
    columns = TextColumn("{task.description:<14}"), BarColumn(), MofNCompleteColumn(), remaining
    with Progress(*columns, console=Console(stderr=True), redirect_stdout=False) as bars:
        task = bars.add_task(label, total=total)
        yield lambda: bars.advance(task)
