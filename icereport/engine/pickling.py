"""Pickles a task's function and data for workers in other processes."""

import pickle
from collections.abc import Callable
from functools import cached_property
from typing import Any, Generic, TypeVar

import cloudpickle
import numpy as np

from icereport.errors import ModelError, one_line

Result = TypeVar("Result")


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
