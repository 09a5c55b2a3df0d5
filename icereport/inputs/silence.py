"""Silencing a model's warnings, which would otherwise repeat for every batch."""

import threading
import warnings
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack


class ProcessWide:
    """For settings that all threads share: the first thread in changes them, and the last one out restores them."""

    def __init__(self, *changes: Callable[[], AbstractContextManager[object]]) -> None:
        self._changes = changes
        self._lock = threading.Lock()
        self._inside = 0
        self._restore = ExitStack()

    def __enter__(self) -> None:
        with self._lock:
            if not self._inside:
                for change in self._changes:
                    self._restore.enter_context(change())
            self._inside += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._inside -= 1
            if not self._inside:
                self._restore.close()


silence_warnings = ProcessWide(lambda: warnings.catch_warnings(action="ignore"))
