"""Spreading work over cores, or over the workers of joblib's active backend."""

import sys
import threading
import time
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import (
    AbstractContextManager,
    ExitStack,
    closing,
    contextmanager,
    nullcontext,
    suppress,
)
from dataclasses import dataclass, field
from functools import cache, lru_cache, partial
from multiprocessing.pool import ThreadPool
from typing import Any, Literal, TypeVar

import joblib
import sklearn
from joblib.parallel import get_active_backend
from threadpoolctl import ThreadpoolController

from icereport.engine.cluster import is_dask, reporting_lost_tasks
from icereport.engine.parcels import Parcel, posted
from icereport.engine.progress import progress_bar
from icereport.settings import Settings

Result = TypeVar("Result")
# What suits the work when the user has chosen neither `jobs` nor a backend:
#   serial     it is not safe in threads, or it fills every core by itself
#   light      it is safe in threads, but too brief to repay them
#   threads    it is safe in threads, and mostly outside the interpreter's lock
#   processes  it is long enough to repay starting them
Style = Literal["serial", "light", "threads", "processes"]

_GRACE_SECONDS = 1.0
_this_thread = threading.local()


class _Abandoned(BaseException):
    """Ends a task whose result nobody waits for. It must get past any `except Exception` in the task."""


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
    with closing(each_result(work, shared, items, settings, style=style, label=label)) as results:
        return list(results)


def each_result(
    work: Callable[[Any, Any], Result],
    shared: Any,
    items: Sequence[Any],
    settings: Settings,
    *,
    style: Style,
    label: str = "",
) -> Generator[Result, None, None]:
    """`run_tasks` for results too large to hold all at once. Closing it abandons the remaining work."""
    with (
        progress_bar(label, len(items) if label else 0, settings) as advance,
        ExitStack() as cleanup,
    ):
        for result in _started(work, shared, items, settings, style, cleanup):
            advance()
            yield result


def worker_count(settings: Settings) -> int:
    """How many tasks can run at once."""
    backend, configured = get_active_backend()
    jobs = settings.jobs or configured
    # Work that is already one of many parallel tasks has no spare cores.
    if (
        jobs == 1
        or getattr(_this_thread, "job", None)
        or (backend.nesting_level and settings.jobs is None)
    ):
        return 1
    return int(backend.effective_n_jobs(jobs or -1)) if _is_for_joblib(settings) else _cores()


def stop_if_abandoned() -> None:
    """Long tasks call this between steps, since nothing else can stop a thread after Ctrl-C."""
    if (job := getattr(_this_thread, "job", None)) and job.abandoned:
        raise _Abandoned


def backend_hidden() -> AbstractContextManager[Any]:
    """
    Keep a backend that was chosen for icereport from the model. A forest would take it up for its
    predictions, and add its trees in an order that differs from run to run.
    """
    return (
        joblib.parallel_config(backend="sequential", n_jobs=1)
        if _backend_was_chosen()
        else nullcontext()
    )


def _started(
    work: Callable[[Any, Any], Any],
    shared: Any,
    items: Sequence[Any],
    settings: Settings,
    style: Style,
    cleanup: ExitStack,
) -> Iterator[Any]:
    is_for_joblib = _is_for_joblib(settings)
    is_worthwhile = (
        len(items) > 0 if is_for_joblib else len(items) > 1 and style in ("threads", "processes")
    )
    workers = worker_count(settings) if is_worthwhile else 1
    if workers == 1:
        return (work(shared, item) for item in items)
    prefer = "threads" if style in ("light", "threads") else "processes"
    backend = get_active_backend(prefer=prefer)[0]
    if getattr(backend, "supports_sharedmem", False):
        job = cleanup.enter_context(
            _threaded(work, shared, max(1, _cores() // min(workers, len(items))))
        )
        if (
            not is_for_joblib
        ):  # joblib looks for results only every 10 ms, which is long beside a tree sweep
            return cleanup.enter_context(ThreadPool(min(workers, len(items)))).imap(job.run, items)
        calls = (joblib.delayed(job.run)(item) for item in items)
    else:
        parts = [_Job(work, None), *(shared if type(shared) is tuple else [shared])]
        client = backend.client if is_dask(backend) else None
        parcels = cleanup.enter_context(posted(parts, client))
        if client:
            cleanup.enter_context(reporting_lost_tasks(backend))
        calls = (
            joblib.delayed(_run_elsewhere)(item, type(shared) is tuple, *parcels) for item in items
        )
    return_as = "generator" if backend.supports_return_generator else "list"
    results = joblib.Parallel(n_jobs=workers, prefer=prefer, return_as=return_as)(calls)
    if isinstance(results, Generator):
        cleanup.callback(_abort, results)
    return iter(results)


def _abort(results: Generator[Any, None, None]) -> None:
    """Stop joblib's remaining tasks now. Merely closing its generator would also print a warning."""
    with suppress(_Abandoned, StopIteration):
        results.throw(_Abandoned())


@dataclass(eq=False)
class _Job:
    work: Callable[[Any, Any], Any]
    shared: Any
    # scikit-learn's settings belong to a thread, and a pipeline may need them, as with `transform_output`.
    config: dict[str, Any] = field(default_factory=sklearn.get_config)
    limit_openmp: Callable[[], AbstractContextManager[Any]] = (
        nullcontext  # that limit, too, belongs to a thread
    )
    abandoned: bool = False
    running: set[int] = field(default_factory=set)

    def run(self, item: Any) -> Any:
        outer, _this_thread.job = getattr(_this_thread, "job", None), self
        self.running.add(threading.get_ident())
        try:
            stop_if_abandoned()
            # The cores are taken, so a model's own joblib or OpenMP threads would only compete for them.
            with (
                sklearn.config_context(**self.config),
                joblib.parallel_config(backend="sequential"),
                self.limit_openmp(),
            ):
                return self.work(self.shared, item)
        except _Abandoned:
            return None
        finally:
            self.running.discard(threading.get_ident())
            _this_thread.job = outer


def _run_elsewhere(item: Any, is_tuple: bool, *parcels: Parcel) -> Any:
    job, *parts = (parcel.opened() for parcel in parcels)
    return _Job(job.work, tuple(parts) if is_tuple else parts[0], job.config).run(item)


@contextmanager
def _threaded(work: Callable[[Any, Any], Any], shared: Any, inner_threads: int) -> Iterator[_Job]:
    # The search for libraries stays in this thread: beside an import in another, it can deadlock.
    pools = _thread_pools(len(sys.modules))
    job = _Job(work, shared, limit_openmp=_limiter(pools.select(user_api="openmp"), inner_threads))
    with _limiter(pools.select(user_api="blas"), inner_threads)():
        try:
            yield job
        finally:
            job.abandoned = True
            # A thread that is still inside compiled code when Python exits can crash it.
            deadline = time.monotonic() + _GRACE_SECONDS
            while job.running and time.monotonic() < deadline:
                time.sleep(0.01)


def _limiter(
    pools: ThreadpoolController, threads: int
) -> Callable[[], AbstractContextManager[Any]]:
    """A limit that the user has set lower stays as it is."""
    return partial(
        pools.limit,
        limits=min([threads, *(pool["num_threads"] or threads for pool in pools.info())]),
    )


@lru_cache(maxsize=1)
def _thread_pools(modules_imported: int) -> ThreadpoolController:
    """Searching the process for libraries is slow, so it is repeated only after new imports."""
    return ThreadpoolController()


@cache
def _cores() -> int:
    return int(joblib.cpu_count())


def _is_for_joblib(settings: Settings) -> bool:
    return settings.jobs is not None or _backend_was_chosen()


def _backend_was_chosen() -> bool:
    """By `joblib.parallel_config`. A chosen backend stays the same whatever is preferred."""
    preferred = {type(get_active_backend(prefer=prefer)[0]) for prefer in ("threads", "processes")}
    return len(preferred) == 1 or bool(get_active_backend()[1])
