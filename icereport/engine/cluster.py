"""Running on a Dask cluster."""

from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from importlib.util import find_spec
from typing import Any

import joblib

from icereport.errors import ModelError, SettingsError, one_line

CONNECT_SECONDS = 5.0
WORKER_SECONDS = 30.0  # an adaptive cluster starts its first worker only when it is given a task


@contextmanager
def on_cluster(address: str) -> Iterator[None]:
    """Inside the block, parallel work goes to the Dask scheduler at `address`, such as tcp://10.0.0.5:8786."""
    with _connected(address) as client:
        _require_a_worker(client, address)
        with joblib.parallel_config(backend="dask", client=client):
            yield


def is_dask(backend: Any) -> bool:
    return any(kind.__name__ == "DaskDistributedBackend" for kind in type(backend).__mro__)


@contextmanager
def reporting_lost_tasks(backend: Any) -> Iterator[None]:
    """
    When Dask gives a task up because its workers keep dying, joblib's backend fails the task's future
    but never calls back, and would wait for ever. Inside the block it calls back with an error.
    """
    name = "submit" if hasattr(backend, "submit") else "apply_async"  # the second before joblib 1.5
    submit = getattr(backend, name)

    def watched(task: Any, callback: Callable[[Any], None]) -> Any:
        def report(done: Any) -> None:
            if error := done.exception():
                callback(_lost(error))

        future = submit(
            task,
            lambda result: callback(
                _lost(result) if isinstance(result, CancelledError) else result
            ),
        )
        future.add_done_callback(report)
        return future

    setattr(backend, name, watched)
    try:
        yield
    finally:
        delattr(backend, name)


def _lost(error: BaseException) -> ModelError:
    return ModelError(
        f"The cluster lost a task, as when its workers or scheduler have died ({one_line(error, 120)}); "
        "check their logs and memory limits."
    )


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
