"""Turns a chart into the bytes of a picture."""

import altair as alt
import vl_convert


def image(chart: alt.TopLevelMixin, suffix: str) -> bytes:
    """An SVG if `suffix` is ".svg", and otherwise a PNG."""
    spec = chart.to_dict(validate=False)
    if suffix == ".svg":
        return vl_convert.vegalite_to_svg(spec, allowed_base_urls=[]).encode()
    return vl_convert.vegalite_to_png(spec, scale=2, allowed_base_urls=[])
