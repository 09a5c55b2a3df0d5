"""Provides the Vega runtime, the JavaScript that draws a page's charts.

vl-convert holds Vega's sources, and takes over a second to join them into one script. The script
is therefore kept in the user's cache folder.
"""

from functools import cache
from importlib.metadata import version

from icereport.report.cache import cached_text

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
