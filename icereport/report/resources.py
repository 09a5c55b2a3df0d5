"""What every page is made from: the templates, and the Vega runtime that draws its charts."""

import gzip
import zlib
from contextlib import suppress
from functools import cache
from importlib.metadata import version
from pathlib import Path

import platformdirs
import vl_convert

from icereport.report.writing import write_atomically

# Given a snippet, vl-convert only bundles. Given none, it also starts V8, which reserves so much
# address space that it aborts the process under `ulimit -v`.
_SNIPPET = "window.vegaEmbed = vegaEmbed; window.vega = vega; window.vegaLite = vegaLite;"


@cache
def templates_folder() -> Path:
    """Inside the package in a wheel; beside it in a checkout."""
    package = Path(__file__).resolve().parents[1]
    inside = package / "templates"
    return inside if inside.is_dir() else package.parent / "templates"


def template_text(name: str) -> str:
    """A file in the folder of templates."""
    return (templates_folder() / name).read_text(encoding="utf-8")


@cache
def vega_runtime() -> str:
    """Vega, Vega-Lite and Vega-Embed as one script, after their licence notices."""
    return f"/*!\n{template_text('vega-notices.txt')}*/\n{_vega_bundle()}"


def _vega_bundle() -> str:
    """Bundling takes longer than all the rest of a page, so the user's cache keeps a copy."""
    # gzip has a checksum, so a damaged copy is made again, as a missing one is.
    with suppress(OSError, RuntimeError, EOFError, zlib.error):
        if kept := gzip.decompress(_kept_bundle().read_bytes()):
            return kept.decode()

    bundle = vl_convert.javascript_bundle(_SNIPPET)
    with suppress(OSError, RuntimeError):  # a read-only home folder, or none, costs only time
        _kept_bundle().parent.mkdir(parents=True, exist_ok=True)
        write_atomically(_kept_bundle(), gzip.compress(bundle.encode(), compresslevel=1))
    return bundle


def _kept_bundle() -> Path:
    # With no home, older releases of platformdirs leave a "~", for which `expanduser` raises.
    folder = platformdirs.user_cache_path("icereport").expanduser()
    return folder / f"vega-{version('vl-convert-python')}.js.gz"
