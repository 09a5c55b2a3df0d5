"""Ends a worker process when the process that started it is gone."""

import os
import threading
import time

_SECONDS_BETWEEN_LOOKS = 0.25


def exit_with_parent(parent: int) -> None:
    """
    Call this in a new worker, with its parent's process id.

    SIGTERM, which a CI runner sends to cancel a job, stops Python before it can stop its workers.
    """
    if os.name == "posix":  # elsewhere, an orphan is not given a new parent
        threading.Thread(target=_watch, args=[parent], daemon=True).start()


def _watch(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(_SECONDS_BETWEEN_LOOKS)
    os._exit(1)
