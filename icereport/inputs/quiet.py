"""Silencing a model's warnings, which would otherwise repeat for every batch."""

import threading
import warnings
from contextlib import ExitStack


class _Quiet:
    """The warning filters are shared by all threads, so the first one in changes them and the last one out restores."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._inside = 0
        self._restore = ExitStack()

    def __enter__(self) -> None:
        with self._lock:
            if not self._inside:
                self._restore.enter_context(warnings.catch_warnings(action="ignore"))
            self._inside += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._inside -= 1
            if not self._inside:
                self._restore.close()


quiet = _Quiet()
