"""Turns a chart into a picture."""

import json
import re
from typing import Any

import altair as alt
import vl_convert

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
