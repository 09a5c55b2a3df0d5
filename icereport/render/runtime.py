"""The Vega runtime that a page carries."""

import subprocess
import sys
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache

_PRINT_BUNDLE = (
    "import sys, vl_convert; sys.stdout.buffer.write(vl_convert.javascript_bundle().encode())"
)
_early: list[Future[subprocess.CompletedProcess[bytes]]] = []


def start_bundling() -> None:
    """Bundling takes over a second and holds the interpreter's lock, so the command has another process do it."""
    if not _early:
        command = [sys.executable, "-P", "-c", _PRINT_BUNDLE]
        _early.append(ThreadPoolExecutor(1).submit(subprocess.run, command, capture_output=True))


@cache
def vega_runtime() -> str:
    if _early and _early[0].result().returncode == 0:
        return _early[0].result().stdout.decode()
    import vl_convert

    return vl_convert.javascript_bundle()  # type: ignore[call-arg]
