"""Getting a model to workers in other processes once, and not once a task."""

import pickle
import threading
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from icereport.errors import ModelError, one_line

_KEPT_OPEN = 8
_opened = (
    threading.local()
)  # each of a worker's threads has its own copy, as a model may not be safe to share
_on_clusters: WeakKeyDictionary[Any, dict[str, Any]] = WeakKeyDictionary()


@dataclass(frozen=True, eq=False)
class Parcel:
    name: str
    pickled: np.ndarray  # joblib hands a large array to its processes as one shared file

    @classmethod
    def of(cls, thing: Any) -> "Parcel":
        try:
            pickled = _dumps(thing)
        except Exception as error:
            raise ModelError(
                f"The model cannot be sent to other processes ({one_line(error)}); set `jobs` to 1."
            ) from error
        return cls(uuid.uuid4().hex, np.frombuffer(pickled, dtype=np.uint8))

    def opened(self) -> Any:
        kept = vars(_opened)
        kept[self.name] = kept.pop(self.name) if self.name in kept else self._loaded()
        if len(kept) > _KEPT_OPEN:
            del kept[next(iter(kept))]
        return kept[self.name]

    def _loaded(self) -> Any:
        try:
            return pickle.loads(self.pickled.data)
        except Exception as error:
            raise ModelError(
                f"A worker could not load the model ({one_line(error)}); "
                "give the workers the same packages and modules as this process."
            ) from error


@contextmanager
def posted(things: Sequence[Any], client: Any) -> Iterator[list[Any]]:
    """
    Arguments that reach a task as parcels. With a Dask client they are futures, and the first must be
    particular to these tasks: cancelling it cancels those that are left when the block ends.
    """
    if client is None:
        yield [Parcel.of(thing) for thing in things]
        return
    futures = [_future(thing, client) for thing in things]
    try:
        yield futures
    finally:
        with suppress(Exception):  # the scheduler may be gone, and that error is the one to show
            client.cancel(futures[:1])


def _future(thing: Any, client: Any) -> Any:
    """A frozen dataclass, such as a predictor, stays on the cluster for later tasks while it lives here."""
    traits = getattr(type(thing), "__dataclass_params__", None)
    sent = _on_clusters.setdefault(thing, {}) if traits and traits.frozen and not traits.eq else {}
    if client.id not in sent or sent[client.id].cancelled():
        import dask

        # Scattered data dies with its workers. The scheduler keeps a task, and runs it again if need be.
        parcel = Parcel.of(thing)
        with dask.config.set({"distributed.admin.large-graph-warning-threshold": "1 TB"}):
            sent[client.id] = client.submit(
                Parcel, parcel.name, parcel.pickled, key=f"parcel-{parcel.name}"
            )
    return sent[client.id]


def _dumps(thing: Any) -> bytes:
    """cloudpickle also takes lambdas, and functions defined in a script or a notebook."""
    try:
        import cloudpickle
    except ImportError:
        from joblib.externals import cloudpickle
    return bytes(cloudpickle.dumps(thing, protocol=pickle.HIGHEST_PROTOCOL))
