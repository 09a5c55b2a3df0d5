"""Writes files so that a failed run leaves the old ones whole."""

import os
import uuid
from collections.abc import Collection
from pathlib import Path

from icereport.errors import FileError, SettingsError


def check_destination(path: Path, suffixes: Collection[str]) -> None:
    """Raise now, before the work starts, if `path` has the wrong suffix or cannot be written."""
    if path.suffix.lower() not in suffixes:
        raise SettingsError(
            f"Cannot tell what to write to {path}; end its name with {', '.join(suffixes)}."
        )
    if path.is_dir():
        raise FileError(f"Cannot write {path}: it is a folder; give a file name.")
    draft = _draft_beside(path.resolve())
    try:
        draft.touch(exist_ok=False)
        draft.unlink()
    except OSError as error:
        raise _cannot_write(path, error) from None


def write_atomically(path: Path, content: bytes) -> None:
    """Write a draft beside `path`, then rename it, so that no reader sees half a file."""
    target = path.resolve()  # a link keeps pointing at the report
    draft = _draft_beside(target)
    try:
        with draft.open("xb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        if target.exists():
            draft.chmod(target.stat().st_mode)
        draft.replace(target)
    except OSError as error:
        raise _cannot_write(path, error) from None
    finally:
        if draft.exists():
            draft.unlink()


def _draft_beside(path: Path) -> Path:
    return path.with_name(f".icereport-{uuid.uuid4().hex[:12]}.tmp")


def _cannot_write(path: Path, error: OSError) -> FileError:
    remedy = "choose another place"
    if isinstance(error, FileNotFoundError):
        remedy = "create its folder first"
    return FileError(f"Cannot write {path}: {error.strerror}; {remedy}.")
