"""Shows progress bars on standard error."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from icereport.settings import Settings


@contextmanager
def progress_bar(label: str, total: int, settings: Settings) -> Iterator[Callable[[], None]]:
    """Yield a function to call after each of `total` steps. Without a label there is no bar."""
    is_wanted = settings.progress
    if is_wanted is None:
        is_wanted = sys.stderr.isatty()
    if not is_wanted or not label or not total:
        yield lambda: None
        return

    # rich is slow to import, so only a run that shows a bar pays for it.
    from rich.console import Console
    from rich.progress import (
        BarColumn,
        MofNCompleteColumn,
        Progress,
        TextColumn,
        TimeRemainingColumn,
    )

    columns = (
        TextColumn("{task.description:<14}"),
        BarColumn(),
        MofNCompleteColumn(),
        TimeRemainingColumn(compact=True, elapsed_when_finished=True),
    )
    with Progress(*columns, console=Console(stderr=True), redirect_stdout=False) as bars:
        task = bars.add_task(label, total=total)
        yield lambda: bars.advance(task)
