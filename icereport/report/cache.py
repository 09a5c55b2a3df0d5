"""Keeps text that is slow to make, and the same on every run, in the user's cache folder."""

import gzip
import zlib
from collections.abc import Callable
from contextlib import suppress
from hashlib import sha256

import platformdirs

from icereport.report.writing import write_atomically


def cached_text(name: str, recipe: str, make: Callable[[], str]) -> str:
    """What `make` returns. `recipe` must change whenever that would."""
    file_name = f"{name}-{sha256(recipe.encode()).hexdigest()[:16]}.gz"
    path = platformdirs.user_cache_path("icereport") / file_name
    # gzip has a checksum, so a damaged copy is made again, as a missing one is.
    with suppress(OSError, EOFError, zlib.error), gzip.open(path) as file:
        cached = file.read().decode()
        if cached:
            return cached

    text = make()
    with suppress(OSError):  # a read-only home folder costs only time
        path.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(path, gzip.compress(text.encode(), compresslevel=1))
    return text
