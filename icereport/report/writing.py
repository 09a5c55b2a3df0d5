"""Writes files so that a failed run leaves the old ones whole."""

import os
import signal
import threading
import uuid
from collections.abc import Callable, Collection, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from filelock import FileLock

from icereport.errors import FileError, SettingsError

_DRAFT_PREFIX = ".icereport-"
_DRAFT_DIGITS = 12

_our_handlers: list[object] = []  # one for each open `cleaning_up` block, since blocks can nest


def check_destination(path: Path, suffixes: Collection[str]) -> None:
    """Raise now, before the work starts, if `path` has the wrong suffix or cannot be written."""
    if path.suffix.lower() not in suffixes:
        raise SettingsError(
            f"Cannot tell what to write to {path}; end its name with {', '.join(suffixes)}."
        )
    if path.is_dir():
        raise FileError(f"Cannot write {path}: it is a folder; give a file name.")
    try:
        with _draft_beside(path.resolve()) as draft:
            draft.touch(exist_ok=False)
    except OSError as error:
        raise _cannot_write(path, error) from None


def write_atomically(path: Path, content: bytes) -> None:
    """Write a draft beside `path`, then rename it, so that no reader sees half a file."""
    target = path.resolve()  # a link keeps pointing at the report
    try:
        with _draft_beside(target) as draft:
            with draft.open("xb") as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
            if target.exists():
                draft.chmod(target.stat().st_mode)
            draft.replace(target)
    except OSError as error:
        raise _cannot_write(path, error) from None


@contextmanager
def cleaning_up(clean_up: Callable[[], None]) -> Iterator[None]:
    """Call `clean_up` when the block ends, even if SIGTERM ends it.

    SIGTERM, which a CI runner sends to cancel a job, stops Python without running `finally`.
    A program that has its own handler for the signal keeps it.
    """
    previous = signal.getsignal(signal.SIGTERM)

    def terminate(number: int, _frame: object) -> None:
        clean_up()
        signal.signal(number, previous)
        signal.raise_signal(number)

    is_unhandled = previous == signal.SIG_DFL or previous in _our_handlers
    may_handle = is_unhandled and threading.current_thread() is threading.main_thread()
    if may_handle:
        _our_handlers.append(terminate)
        signal.signal(signal.SIGTERM, terminate)
    try:
        yield
    finally:
        clean_up()
        if may_handle:
            signal.signal(signal.SIGTERM, previous)
            _our_handlers.pop()


@contextmanager
def locked(file: Path) -> Iterator[None]:
    """Wait for the lock of this name, and hold it. The system frees it if the run is killed."""
    with ExitStack() as stack:
        with suppress(OSError):  # some network file systems have no locks
            stack.enter_context(FileLock(file))
        stack.enter_context(cleaning_up(lambda: _remove(file)))
        yield


@contextmanager
def _draft_beside(path: Path) -> Iterator[Path]:
    """A name for a temporary file, which is removed if it is still there when the block ends."""
    path.parent.stat()  # the lock would make a folder that is missing
    _remove_abandoned_drafts(path.parent)
    draft = path.with_name(f"{_DRAFT_PREFIX}{uuid.uuid4().hex[:_DRAFT_DIGITS]}.tmp")
    with locked(draft.with_suffix(".lock")), cleaning_up(lambda: _remove(draft)):
        yield draft


def _remove_abandoned_drafts(folder: Path) -> None:
    """Remove what runs that were killed outright left. A living run holds its draft's lock."""
    stem = _DRAFT_PREFIX + "[0-9a-f]" * _DRAFT_DIGITS
    for left in [*folder.glob(f"{stem}.tmp"), *folder.glob(f"{stem}.lock")]:
        lock = left.with_suffix(".lock")
        with suppress(OSError), FileLock(lock, timeout=0):
            _remove(left.with_suffix(".tmp"))
            _remove(lock)


def _remove(file: Path) -> None:
    with suppress(OSError):
        file.unlink()


def _cannot_write(path: Path, error: OSError) -> FileError:
    remedy = "choose another place"
    if isinstance(error, FileNotFoundError):
        remedy = "create its folder first"
    return FileError(f"Cannot write {path}: {error.strerror}; {remedy}.")
