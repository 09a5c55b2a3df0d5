"""Silences a model's warnings, which would otherwise repeat for every batch of predictions."""

import threading
import warnings
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack


class ProcessWide:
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
