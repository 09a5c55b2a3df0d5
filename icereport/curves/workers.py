"""Runs a list of tasks on the workers of joblib's active backend: threads, processes or Dask.

`run_tasks` is the way in. Below it come the choice of workers, the running of a task in a thread,
the sending of work to other processes, and the Dask cluster.
"""

import os
import pickle
import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext, suppress
from dataclasses import dataclass, field, replace
from functools import cache, cached_property, partial
from importlib.util import find_spec
from typing import Any, Generic, Literal, TypeVar

import cloudpickle
import joblib
import numpy as np
import sklearn
from joblib.parallel import LokyBackend, get_active_backend
from threadpoolctl import ThreadpoolController

from icereport.curves.progress import finish_step, stage_part
from icereport.errors import ModelError, SettingsError, one_line
from icereport.process import thread_pools
from icereport.settings import Settings

Result = TypeVar("Result")

_SECONDS_BETWEEN_LOOKS = 0.25  # of a worker, at whether its parent lives

CONNECT_SECONDS = 5.0
WORKER_SECONDS = 30.0  # an adaptive cluster starts its first worker only when it is given a task

Work = Callable[[Any, Any], Result]  # (what all the tasks share, one item) -> its result

# What suits the work. It decides where the work runs unless the user chose `jobs` or a backend.
#   serial     not safe in threads, or fills every core by itself
#   light      safe in threads, but too brief to repay starting them
#   threads    safe in threads, and mostly outside the interpreter's lock
#   processes  long enough to repay starting them
Style = Literal["serial", "light", "threads", "processes"]

_SECONDS_TO_STOP = 1.0  # given to running threads after an error or Ctrl-C
_this_thread = threading.local()  # its `job` is set while the thread runs a task


def run_tasks(
    work: Work[Result],
    shared: Any,
    items: Sequence[Any],
    settings: Settings,
    *,
    style: Style,
) -> list[Result]:
    """`[work(shared, item) for item in items]`, in parallel. It moves any progress bar."""
    return list(each_result(work, shared, items, settings, style=style))


def each_result(
    work: Work[Result],
    shared: Any,
    items: Sequence[Any],
    settings: Settings,
    *,
    style: Style,
) -> Generator[Result, None, None]:
    """Like `run_tasks`, but yields the results in turn. Closing it abandons the remaining tasks."""
    with closing(_results(work, shared, items, settings, style)) as results:
        for number, result in enumerate(results, start=1):
            finish_step(number, len(items))
            yield result


def map_in_threads(
    function: Callable[[Any], Result], items: Sequence[Any], settings: Settings
) -> list[Result]:
    """`map`, in threads whatever the backend: for arithmetic on arrays too large to send away."""
    jobs = min(worker_count(settings), _cores())
    with joblib.parallel_config(backend="threading"):
        return run_tasks(_apply, function, items, replace(settings, jobs=jobs), style="threads")


def worker_count(settings: Settings) -> int:
    """How many tasks can run at once."""
    backend, configured_jobs = get_active_backend()
    jobs = settings.jobs or configured_jobs
    if jobs == 1:
        return 1
    # Work that is already one of many parallel tasks, ours or the user's, has no spare cores.
    if _current_job() is not None:
        return 1
    if backend.nesting_level and settings.jobs is None:
        return 1
    if _user_chose_workers(settings):
        return int(backend.effective_n_jobs(jobs or -1))
    return _cores()


def stop_if_abandoned() -> None:
    """Long tasks call this between steps, since nothing else can stop a thread after Ctrl-C."""
    job = _current_job()
    if job is not None and job.abandoned:
        raise _Abandoned


def backend_hidden() -> AbstractContextManager[Any]:
    """
    Hide from the model a joblib backend that the user chose for icereport.

    A forest would predict with it, and add up its trees in an order that differs from run to run.
    """
    if _backend_was_chosen():
        return joblib.parallel_config(backend="sequential", n_jobs=1)
    return nullcontext()


class _Abandoned(BaseException):
    """Ends a task whose result nobody waits for. A task's `except Exception` must not catch it."""


def _results(
    work: Work[Result], shared: Any, items: Sequence[Any], settings: Settings, style: Style
) -> Generator[Result, None, None]:
    """Choose where the tasks run, and yield their results in order."""
    workers = 1
    if _repays_workers(len(items), settings, style):
        workers = worker_count(settings)
    if workers == 1:
        for index, item in enumerate(items):
            with stage_part(index / len(items), (index + 1) / len(items)):
                result = work(shared, item)
            yield result
        return

    prefer = "processes"
    if style in ("light", "threads"):
        prefer = "threads"
    backend, _ = get_active_backend(prefer=prefer)
    if getattr(backend, "supports_sharedmem", False):
        busy_threads = min(workers, len(items))
        with _threaded_job(work, shared, busy_threads) as job:
            calls = (joblib.delayed(job.run)(item) for item in items)
            # Given n_jobs=1, joblib would bypass the backend.
            yield from _joblib_results(calls, max(2, busy_threads), prefer)
        return

    if not isinstance(work, PickledOnce):
        work = PickledOnce(work)
    pickled_shared = dump(shared)
    tasks = [partial(_run_elsewhere, sklearn.get_config(), item) for item in items]
    if is_dask(backend):
        yield from cluster_results(backend, tasks, work, pickled_shared)
    else:
        calls = (joblib.delayed(task)(work.pickled, pickled_shared) for task in tasks)
        yield from _joblib_results(calls, workers, prefer)


def _apply(function: Callable[[Any], Result], item: Any) -> Result:
    return function(item)


def _repays_workers(task_count: int, settings: Settings, style: Style) -> bool:
    if _user_chose_workers(settings):
        return task_count > 0
    return task_count > 1 and style in ("threads", "processes")


def _joblib_results(calls: Iterable[Any], workers: int, prefer: str) -> Iterator[Any]:
    backend, _ = get_active_backend(prefer=prefer)
    options: dict[str, Any] = {"n_jobs": workers, "prefer": prefer}
    if isinstance(backend, LokyBackend):
        options |= {"initializer": exit_with_parent, "initargs": (os.getpid(),)}
    if not backend.supports_return_generator:
        yield from joblib.Parallel(**options)(calls)
        return
    results = joblib.Parallel(**options, return_as="generator")(calls)
    try:
        # `yield from` would close joblib's generator early, which makes it print a warning.
        for result in results:  # noqa: UP028
            yield result
    finally:
        # An exception makes joblib drop the remaining tasks, with no warning.
        with suppress(_Abandoned, StopIteration):
            results.throw(_Abandoned())


@dataclass(eq=False)
class _Job:
    """Runs tasks in a worker, under the settings that each thread must make for itself."""

    work: Work[Any]
    shared: Any
    sklearn_config: dict[str, Any]  # the caller's: a pipeline may need its `transform_output`
    limit_openmp: Callable[[], AbstractContextManager[Any]] = nullcontext
    abandoned: bool = False
    running_threads: set[int] = field(default_factory=set)

    def run(self, item: Any) -> Any:
        outer_job = _current_job()
        _this_thread.job = self
        self.running_threads.add(threading.get_ident())
        try:
            stop_if_abandoned()
            # The cores are taken, so the model's own threads would only compete for them.
            with (
                sklearn.config_context(**self.sklearn_config),
                joblib.parallel_config(backend="sequential"),
                self.limit_openmp(),
            ):
                return self.work(self.shared, item)
        except _Abandoned:
            return None
        finally:
            self.running_threads.discard(threading.get_ident())
            _this_thread.job = outer_job

    def abandon(self) -> None:
        """Ask the running tasks to stop, and wait briefly for them."""
        self.abandoned = True
        # A thread that is still inside compiled code when Python exits can crash it.
        deadline = time.monotonic() + _SECONDS_TO_STOP
        while self.running_threads and time.monotonic() < deadline:
            time.sleep(0.01)


def _current_job() -> _Job | None:
    return getattr(_this_thread, "job", None)


@contextmanager
def _threaded_job(work: Work[Any], shared: Any, threads: int) -> Iterator[_Job]:
    """A job for `threads` threads, each of which gets an equal share of the cores."""
    cores_each = max(1, _cores() // threads)
    pools = thread_pools()  # here and not in the workers, which may be importing
    # OpenMP's limit belongs to a thread, and BLAS's to the whole process.
    limit_openmp = _limiter(pools.select(user_api="openmp"), cores_each)
    limit_blas = _limiter(pools.select(user_api="blas"), cores_each)
    job = _Job(work, shared, sklearn.get_config(), limit_openmp)
    with limit_blas():
        try:
            yield job
        finally:
            job.abandon()


def _limiter(pools: ThreadpoolController, limit: int) -> Callable[[], AbstractContextManager[Any]]:
    """A function that holds `pools` to `limit` threads, or to a lower limit that is already set."""
    for pool in pools.info():
        if pool["num_threads"]:
            limit = min(limit, pool["num_threads"])
    return partial(pools.limit, limits=limit)


@cache
def _cores() -> int:
    return int(joblib.cpu_count())


def _user_chose_workers(settings: Settings) -> bool:
    return settings.jobs is not None or _backend_was_chosen()


def _backend_was_chosen() -> bool:
    """Whether `joblib.parallel_config` has set a backend or a number of jobs."""
    _, configured_jobs = get_active_backend()
    if configured_jobs:
        return True
    # joblib's default backend follows a preference, but a chosen one does not.
    for_threads, _ = get_active_backend(prefer="threads")
    for_processes, _ = get_active_backend(prefer="processes")
    return type(for_threads) is type(for_processes)


class PickledOnce(Generic[Result]):
    """
    A task function that is pickled at most once, however often it is given to `run_tasks`.

    Wrap a function that holds a model, and keep the wrapper for as long as the model is in use.
    """

    def __init__(self, work: Callable[[Any, Any], Result]) -> None:
        self._work = work
        self.cluster_copies: dict[str, Any] = {}  # a Dask client's id -> a future of `pickled`

    def __call__(self, shared: Any, item: Any) -> Result:
        return self._work(shared, item)

    @cached_property
    def pickled(self) -> np.ndarray:
        """The function, as `dump` gives it."""
        return dump(self._work)


def dump(value: Any) -> np.ndarray:
    """Pickle `value` into an array of bytes. joblib gives its processes one shared copy of it."""
    try:
        # cloudpickle also takes lambdas, and functions defined in a script or a notebook.
        pickled = cloudpickle.dumps(value, protocol=pickle.HIGHEST_PROTOCOL)
    except Exception as error:
        raise ModelError(
            f"The model cannot be sent to other processes ({one_line(error)}); set `jobs` to 1."
        ) from error
    return np.frombuffer(pickled, dtype=np.uint8)


def load(pickled: np.ndarray) -> Any:
    """Undo `dump`, in a worker."""
    try:
        return pickle.loads(pickled.data)
    except Exception as error:
        raise ModelError(
            f"A worker could not load the model ({one_line(error)}); "
            "give the workers the same packages and modules as this process."
        ) from error


def _run_elsewhere(
    sklearn_config: dict[str, Any], item: Any, work: np.ndarray, shared: np.ndarray
) -> Any:
    """Run a task in another process. It loads its own model, which may not be safe to share."""
    return _Job(load(work), load(shared), sklearn_config).run(item)


def exit_with_parent(parent: int) -> None:
    """
    Call this in a new worker, with its parent's process id.

    SIGTERM, which a CI runner sends to cancel a job, stops Python before it can stop its workers.
    """
    if os.name == "posix":  # elsewhere, an orphan is not given a new parent
        threading.Thread(target=_watch, args=[parent], daemon=True).start()


def _watch(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(_SECONDS_BETWEEN_LOOKS)
    os._exit(1)


@contextmanager
def on_cluster(address: str) -> Iterator[None]:
    """Inside the block, parallel work goes to the Dask scheduler at `address` (tcp://HOST:8786)."""
    with _connected(address) as client:
        _require_a_worker(client, address)
        with joblib.parallel_config(backend="dask", client=client):
            yield


def is_dask(backend: Any) -> bool:
    """Whether this joblib backend is Dask's. It goes by name, since Dask may not be installed."""
    return any(kind.__name__ == "DaskDistributedBackend" for kind in type(backend).__mro__)


def cluster_results(
    backend: Any,
    tasks: Sequence[Callable[[np.ndarray, np.ndarray], Any]],
    work: PickledOnce[Any],
    pickled_shared: np.ndarray,
) -> Iterator[Any]:
    """
    Yield `task(work.pickled, pickled_shared)` for each task, run on the backend's cluster.

    The tasks go straight to Dask's client. joblib's backend would wait for ever for a task that
    Dask has given up because its workers keep dying.
    """
    import dask
    from distributed import KilledWorker
    from distributed.comm import CommClosedError

    client = backend.client
    futures: deque[Any] = deque()
    try:
        # Dask advises scattering large data, but scattered data is lost with its workers.
        with dask.config.set({"distributed.admin.large-graph-warning-threshold": "1 TB"}):
            sent_work = work.cluster_copies.get(client.id)
            if sent_work is None or sent_work.cancelled():
                sent_work = _send(client, work.pickled)
                work.cluster_copies[client.id] = sent_work
            sent_shared = _send(client, pickled_shared)
            options = {**backend.submit_kwargs, "pure": False}
            for task in tasks:
                futures.append(client.submit(task, sent_work, sent_shared, **options))
        while futures:
            yield futures[0].result()
            futures.popleft()  # lets the cluster free that result
    except (KilledWorker, CancelledError, CommClosedError) as error:
        raise ModelError(
            "The cluster lost a task, as when its workers or scheduler have died "
            f"({one_line(error, 120)}); check their logs and memory limits."
        ) from error
    finally:
        if futures:
            # If the scheduler is gone this fails too, and the first error is the one to show.
            with suppress(Exception):
                client.cancel(list(futures))


def _send(client: Any, pickled: np.ndarray) -> Any:
    """A future of `pickled`. It is a task, so the scheduler can remake it if a worker dies."""
    return client.submit(np.asarray, pickled, pure=False)


def _connected(address: str) -> Any:
    if not address.strip():  # Dask would start a cluster of its own
        raise SettingsError("The scheduler's address is empty; give one such as tcp://HOST:8786.")
    try:
        from distributed import Client
    except ImportError:
        raise SettingsError(
            "A scheduler needs Dask; install it with `pip install 'dask[distributed]'`."
        ) from None
    try:
        return Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, TypeError, RuntimeError) as error:
        raise SettingsError(
            f"No Dask scheduler answered at {address!r} ({one_line(error, 120)}); "
            "check that it is running and that the address is like tcp://HOST:8786."
        ) from None


def _require_a_worker(client: Any, address: str) -> None:
    # The task names nothing of icereport's, so that a worker without it can still answer.
    try:
        found = client.submit(find_spec, "icereport", pure=False).result(timeout=WORKER_SECONDS)
    except TimeoutError:
        raise SettingsError(
            f"No worker of the Dask cluster at {address!r} was free within {WORKER_SECONDS:g} s; "
            "start one with `dask worker ADDRESS`."
        ) from None
    if found is None:
        raise SettingsError(
            f"The workers at {address!r} lack icereport; install it in their environment."
        )
