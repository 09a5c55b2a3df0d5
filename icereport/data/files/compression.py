"""Opens files that their suffix says are compressed."""

import bz2
import gzip
import lzma
from collections.abc import Callable
from pathlib import Path
from typing import Any

_OPENERS: dict[str, Callable[..., Any]] = {
    ".gz": gzip.open,
    ".gzip": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
}


def is_compressed(file: Path) -> bool:
    """Whether the file's name ends in the suffix of a compressor."""
    return file.suffix.lower() in _OPENERS


def opener_of(file: Path) -> Callable[..., Any]:
    """The function like `open` that gives the file's own content."""
    return _OPENERS.get(file.suffix.lower(), open)


def format_suffix(file: Path) -> str:
    """The suffix that names the file's format, such as .csv for data.CSV.gz."""
    if is_compressed(file):
        file = file.with_suffix("")
    return file.suffix.lower()
