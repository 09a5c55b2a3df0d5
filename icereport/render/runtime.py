"""Provides the Vega runtime, the JavaScript that draws a page's charts.

vl-convert holds Vega's sources, and takes over a second to join them into one script. The script
is therefore kept in the user's cache folder.
"""

import gzip
import zlib
from contextlib import suppress
from functools import cache
from hashlib import sha256
from importlib.metadata import version
from pathlib import Path

import platformdirs

from icereport.render.writing import write_atomically

# Given a snippet, vl-convert only bundles. Given none, it also starts V8, which reserves so much
# address space that it aborts the process under `ulimit -v`.
_SNIPPET = "window.vegaEmbed = vegaEmbed; window.vega = vega; window.vegaLite = vegaLite;"


@cache
def vega_bundle() -> str:
    """Vega, Vega-Lite and Vega-Embed as one script. It is made only if the cache lacks it."""
    path = _cache_path()
    # gzip has a checksum, so a damaged copy is made again, as a missing one is.
    with suppress(OSError, EOFError, zlib.error), gzip.open(path) as file:
        cached = file.read().decode()
        if cached:
            return cached

    import vl_convert

    bundle = vl_convert.javascript_bundle(_SNIPPET)  # type: ignore[call-arg]
    with suppress(OSError):  # a read-only home folder costs only time
        path.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(path, gzip.compress(bundle.encode(), compresslevel=1))
    return bundle


def _cache_path() -> Path:
    recipe = f"{version('vl-convert-python')} {_SNIPPET}"
    name = f"vega-{sha256(recipe.encode()).hexdigest()[:16]}.js.gz"
    return platformdirs.user_cache_path("icereport") / name
