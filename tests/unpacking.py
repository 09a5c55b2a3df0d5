"""Everything a reader could dig out of a saved file."""

import base64
import json
import re
import zlib

import numpy as np


def page_data(html):
    """The page's data, with every packed part unpacked."""
    return _unpacked(json.loads(re.search(r'id="page-data">(.*?)</script>', html, re.DOTALL)[1]))


def _unpacked(value):
    if isinstance(value, dict):
        return {key: _unpacked(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_unpacked(item) for item in value]
    if isinstance(value, str) and value.startswith("eF") and len(value) > 60:
        return json.loads(zlib.decompress(base64.b64decode(value)))
    return value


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
