"""Turns a chart into a picture."""

import json
import re
import subprocess
import sys
from functools import cache
from importlib.metadata import version
from typing import Any

import altair as alt
import vl_convert

from icereport.errors import LimitError
from icereport.report.cache import cached_text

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


# Given a snippet, vl-convert only bundles. Given none, it also starts V8, which reserves so much
# address space that it aborts the process under `ulimit -v`.
_SNIPPET = "window.vegaEmbed = vegaEmbed; window.vega = vega; window.vegaLite = vegaLite;"


@cache
def vega_bundle() -> str:
    """Vega, Vega-Lite and Vega-Embed as one script. It is made only if the cache lacks it."""
    return cached_text("vega", f"{version('vl-convert-python')} {_SNIPPET}", _make_bundle)


def _make_bundle() -> str:
    import vl_convert

    return vl_convert.javascript_bundle(_SNIPPET)


# In JSON: an escaped backslash, which is to be passed over, or a character that XML forbids.
_NOT_IN_XML = re.compile(r"(\\\\)|\\[bf]|\\u00[01][0-9a-f]|\\ufff[ef]")


def image(chart: alt.TopLevelMixin, suffix: str) -> bytes:
    """An SVG if `suffix` is ".svg", and otherwise a PNG."""
    spec = chart.to_dict(validate=False)
    if suffix == ".svg":
        return svg_of(spec).encode()
    return vl_convert.vegalite_to_png(_drawable(spec), scale=2, allowed_base_urls=[])


def svg_of(spec: dict[str, Any]) -> str:
    """Draw a Vega-Lite specification. Nothing is fetched."""
    return vl_convert.vegalite_to_svg(_drawable(spec), allowed_base_urls=[])


def _drawable(spec: dict[str, Any]) -> str:
    """JSON without control characters. vl-convert aborts the process on one in a label."""
    return _NOT_IN_XML.sub(lambda found: found[1] or "\ufffd", json.dumps(spec))
