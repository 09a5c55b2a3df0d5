"""Checks that V8, the JavaScript engine that draws images, can start in this process.

V8 reserves far more address space than it uses. Under `ulimit -v` it aborts the whole process,
which no `except` can catch, so it is tried in a process of its own first.
"""

import subprocess
import sys
from functools import cache

from icereport.errors import LimitError

_DRAW_SOMETHING = "import vl_convert; vl_convert.vegalite_to_svg({'mark': 'point'})"


def require_v8() -> None:
    """Raise an error if drawing a chart outside a browser would abort this process."""
    if sys.platform == "win32":
        return
    import resource

    limit, _ = resource.getrlimit(resource.RLIMIT_AS)
    if limit != resource.RLIM_INFINITY and not _starts_under(limit):
        raise LimitError(
            f"Charts cannot be drawn as images under this limit on virtual memory "
            f"({limit / 2**30:.0f} GiB); run `ulimit -v unlimited`, or write an interactive "
            ".html page, or save .json and render it on another machine."
        )


@cache
def _starts_under(limit: int) -> bool:
    """The child inherits `limit`, which is passed only so that each limit is tried once."""
    trial = subprocess.run([sys.executable, "-P", "-c", _DRAW_SOMETHING], capture_output=True)
    return trial.returncode == 0
