"""A chart as the bytes of a picture."""

from typing import Any

import vl_convert


def image(chart: Any, suffix: str) -> bytes:
    spec = chart.to_dict(validate=False)
    if suffix == ".svg":
        return vl_convert.vegalite_to_svg(spec, allowed_base_urls=[]).encode()
    return vl_convert.vegalite_to_png(spec, scale=2, allowed_base_urls=[])
