"""
Picks arrays out of the binary JSON (UBJSON) that XGBoost writes, without parsing the rest.

A key is `L`, its length in eight bytes, and its text. A typed array is `[$`, a one-byte marker of
its type, `#L`, its length in eight bytes, and its items. All numbers are big-endian.
"""

from collections.abc import Sequence
from functools import cache

import numpy as np

_DTYPES: dict[bytes, np.dtype] = {
    b"i": np.dtype(">i1"),
    b"U": np.dtype(">u1"),
    b"I": np.dtype(">i2"),
    b"l": np.dtype(">i4"),
    b"L": np.dtype(">i8"),
    b"d": np.dtype(">f4"),
    b"D": np.dtype(">f8"),
}
_LENGTH_BYTES = 8


@cache
def key(name: str) -> bytes:
    """The bytes that spell an object's key."""
    return b"L" + len(name).to_bytes(_LENGTH_BYTES, "big") + name.encode()


def array_bytes(data: bytes, name: str) -> tuple[bytes, bytes]:
    """The items of the first typed array with this key, and the marker of their type."""
    opening = key(name) + b"[$"
    marker_at = data.index(opening) + len(opening)
    marker = data[marker_at : marker_at + 1]
    length_at = marker_at + 3  # past the marker and `#L`
    start = length_at + _LENGTH_BYTES
    length = int.from_bytes(data[length_at:start], "big")
    return data[start : start + length * _DTYPES[marker].itemsize], marker


def joined_arrays(objects: Sequence[bytes], name: str) -> np.ndarray:
    """The typed array with this key in each object, end to end."""
    pieces, markers = zip(*(array_bytes(data, name) for data in objects), strict=True)
    (marker,) = set(markers)
    values = np.frombuffer(b"".join(pieces), dtype=_DTYPES[marker])
    return values.astype(values.dtype.newbyteorder("="))


def array(data: bytes, name: str) -> np.ndarray:
    """The array with this key. It may be untyped: `[#L`, a length, and a marker on each item."""
    if key(name) + b"[$" in data:
        return joined_arrays([data], name)
    opening = key(name) + b"[#L"
    length_at = data.index(opening) + len(opening)
    position = length_at + _LENGTH_BYTES
    length = int.from_bytes(data[length_at:position], "big")
    items = []
    for _ in range(length):
        dtype = _DTYPES[data[position : position + 1]]
        items.append(np.frombuffer(data, dtype, count=1, offset=position + 1)[0])
        position += 1 + dtype.itemsize
    return np.array(items)
