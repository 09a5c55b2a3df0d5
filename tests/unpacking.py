"""Everything a reader could dig out of a saved file."""

import base64
import json
import re
import zlib
from html import unescape

import numpy as np


def page_data(html):
    """The page's data, all unpacked. `figures` holds the templates' own plots."""
    data = json.loads(re.search(r'id="page-data">(.*?)</script>', html, re.DOTALL)[1])
    return _unpacked(data | {"figures": re.findall(r'data-plot="([\w+/=]+)"', html)})


def _unpacked(value):
    if isinstance(value, dict):
        return {key: _unpacked(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_unpacked(item) for item in value]
    # Whatever its level of compression, a zlib stream starts with one of these in Base64.
    if isinstance(value, str) and re.fullmatch(r"e[AFJN][\w+/=]{30,}", value):
        packed = json.loads(zlib.decompress(base64.b64decode(value)))
        return _with_parts(packed["content"], packed["parts"])
    return value


def _with_parts(value, parts):
    """A plot names its layout and its lines by their index in `parts`."""
    if isinstance(value, list):
        return [_with_parts(item, parts) for item in value]
    if not isinstance(value, dict):
        return value
    if "packedPlot" not in value:
        return {key: _with_parts(item, parts) for key, item in value.items()}
    plot = value["packedPlot"]
    lines = {
        name: {key: parts[index] for key, index in indices.items()}
        for name, indices in plot["lines"].items()
    }
    strip = plot["strip"] and _with_parts({"packedPlot": plot["strip"]}, parts)
    return plot | {"layout": parts[plot["layout"]], "lines": lines, "strip": strip}


def numbers_in(value):
    """Every number in decoded JSON, those in packed arrays too."""
    if isinstance(value, dict) and set(value) == {"dtype", "shape", "data"}:
        return np.frombuffer(
            zlib.decompress(base64.b64decode(value["data"])), value["dtype"]
        ).astype(float)
    if isinstance(value, dict | list):
        items = value.values() if isinstance(value, dict) else value
        return np.concatenate([[], *map(numbers_in, items)])
    return np.array([value] if isinstance(value, float) else [])


def stored_contents(value):
    """Every text and every number in decoded JSON, its keys and its packed arrays too."""
    texts, numbers, arrays = [], [], []
    waiting = [value]
    while waiting:
        item = waiting.pop()
        if isinstance(item, str):
            texts.append(item)
        elif isinstance(item, list):
            waiting += item
        elif not isinstance(item, dict):
            numbers.append(item)
        elif {"dtype", "shape", "data"} <= item.keys():
            array = np.frombuffer(zlib.decompress(base64.b64decode(item["data"])), item["dtype"])
            if array.dtype.kind == "M":
                texts += list(np.datetime_as_string(array, "auto"))
            else:
                arrays.append(array.astype(float))
        else:
            waiting += [*item, *item.values()]
    return texts, np.concatenate([np.array(numbers, dtype=float), *arrays])


def visible_text(html):
    """All of a page but its scripts and styles, and the coordinates of its drawings."""
    html = re.sub(r"<(script|style)\b.*?</\1>", "", html, flags=re.DOTALL)
    return unescape(re.sub(r' (d|points|transform|data-plot)="[^"]*"', "", html))
