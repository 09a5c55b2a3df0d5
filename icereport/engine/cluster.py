"""Connects to a Dask cluster, and runs tasks on it."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from importlib.util import find_spec
from typing import Any

import joblib
import numpy as np

from icereport.engine.pickling import PickledOnce
from icereport.errors import ModelError, SettingsError, one_line

CONNECT_SECONDS = 5.0
WORKER_SECONDS = 30.0  # an adaptive cluster starts its first worker only when it is given a task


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
