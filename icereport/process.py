"""Changes what the whole process shares, safely across threads: its warnings and thread pools."""

import sys
import threading
import warnings
from collections.abc import Callable
from contextlib import AbstractContextManager, ContextDecorator, ExitStack
from functools import lru_cache

from threadpoolctl import ThreadpoolController


class ProcessWide(ContextDecorator):
    """
    Makes a context manager that changes the whole process safe to use from several threads.

    The first thread to enter makes the change, and the last one to leave undoes it.
    """

    def __init__(self, change: Callable[[], AbstractContextManager[object]]) -> None:
        self._change = change
        self._lock = threading.Lock()
        self._users = 0
        self._undo = ExitStack()

    def __enter__(self) -> None:
        with self._lock:
            if self._users == 0:
                self._undo.enter_context(self._change())
            self._users += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._users -= 1
            if self._users == 0:
                self._undo.close()


silence_warnings = ProcessWide(lambda: warnings.catch_warnings(action="ignore"))


def thread_pools() -> ThreadpoolController:
    """The pools of BLAS and OpenMP. Beside an import in another thread, the search can deadlock."""
    return _search(len(sys.modules))


@lru_cache(maxsize=1)
def _search(modules_imported: int) -> ThreadpoolController:
    """Searching the process for libraries is slow, so it is repeated only after new imports."""
    return ThreadpoolController()


# Our matrices are small, so BLAS's threads gain nothing. When a core is busy, they wait for each
# other and take several times as long. The order of their sums also depends on their number.
one_blas_thread = ProcessWide(lambda: thread_pools().select(user_api="blas").limit(limits=1))
