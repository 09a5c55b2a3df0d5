"""Running a refit on one thread, with its printing and its warnings held back."""

import io
import threading
import warnings
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, redirect_stdout
from functools import cache

import numpy as np
import sklearn
from threadpoolctl import ThreadpoolController


class _WholeProcess:
    """Warning filters, stdout and BLAS belong to the process: the first thread in sets them, the last restores them."""

    def __init__(self) -> None:
        self.lock, self.users, self.changes = threading.Lock(), 0, ExitStack()

    def __enter__(self) -> None:
        with self.lock:
            if not self.users:
                self.changes.enter_context(warnings.catch_warnings(action="ignore"))
                self.changes.enter_context(redirect_stdout(io.StringIO()))
                self.changes.enter_context(one_blas_thread())
            self.users += 1

    def __exit__(self, *_: object) -> None:
        with self.lock:
            self.users -= 1
            if not self.users:
                self.changes.close()


_WHOLE_PROCESS = _WholeProcess()


@contextmanager
def quietly() -> Iterator[None]:
    """One thread whatever `jobs` is, since the order of a sum, and so a fit, can depend on the thread count."""
    with (
        _WHOLE_PROCESS,
        _pools().select(user_api="openmp").limit(limits=1),
        np.errstate(all="ignore"),
        sklearn.config_context(enable_metadata_routing=False),  # workers need not share the caller's choice
    ):
        yield


def one_blas_thread() -> AbstractContextManager[object]:
    return _pools().select(user_api="blas").limit(limits=1)


@cache
def _pools() -> ThreadpoolController:
    return ThreadpoolController()
