"""Spreading work over joblib's workers."""

from collections.abc import Callable, Sequence
from typing import Any, Literal, TypeVar

import joblib
from joblib.parallel import get_active_backend

from icereport.engine.progress import progress_bar
from icereport.settings import Settings

Result = TypeVar("Result")
# What suits the work when the user has chosen neither `jobs` nor a backend.
Style = Literal["serial", "threads", "processes"]


def run_tasks(
    work: Callable[[Any, Any], Result],
    shared: Any,
    items: Sequence[Any],
    settings: Settings,
    *,
    style: Style,
    label: str = "",
) -> list[Result]:
    """`[work(shared, item) for item in items]`, in parallel. A `label` gives it a progress bar."""
    results = []
    with progress_bar(label, len(items) if label else 0, settings) as advance:
        for result in _results(work, shared, items, settings.jobs, style):
            results.append(result)
            advance()
    return results


def _results(work: Callable[[Any, Any], Any], shared: Any, items: Sequence[Any], jobs: int | None, style: Style) -> Any:
    if jobs == 1 or (jobs is None and not _backend_was_chosen() and (style == "serial" or len(items) < 2)):
        return (work(shared, item) for item in items)
    prefer = "threads" if style == "threads" else "processes"
    workers = joblib.Parallel(n_jobs=jobs or -1, prefer=prefer, return_as="generator")
    return workers(joblib.delayed(work)(shared, item) for item in items)


def _backend_was_chosen() -> bool:
    """A backend that the user chose stays the same whatever is preferred."""
    return type(get_active_backend(prefer="threads")[0]) is type(get_active_backend(prefer="processes")[0])
