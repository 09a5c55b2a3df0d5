"""Running on a Dask cluster."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from typing import Any

import joblib

from icereport.errors import SettingsError, one_line

CONNECT_SECONDS = 5.0
WORKER_SECONDS = 30.0  # an adaptive cluster starts its first worker only when it is given a task


@contextmanager
def on_cluster(address: str) -> Iterator[None]:
    """Inside the block, parallel work goes to the Dask scheduler at `address`, such as tcp://10.0.0.5:8786."""
    with _connected(address) as client:
        _require_a_worker(client, address)
        with joblib.parallel_config(backend="dask", client=client):
            yield


def _connected(address: str) -> Any:
    if not address.strip():  # Dask would start a cluster of its own
        raise SettingsError("The scheduler's address is empty; give one such as tcp://HOST:8786.")
    try:
        from distributed import Client
    except ImportError:
        raise SettingsError("A scheduler needs Dask; install it with `pip install 'dask[distributed]'`.") from None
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
        raise SettingsError(f"The workers at {address!r} lack icereport; install it in their environment.")
