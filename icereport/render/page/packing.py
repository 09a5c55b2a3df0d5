"""Data for the page's scripts, small enough to ship. `js/unpack.js` is the other half."""

import zlib
from base64 import b64encode
from typing import Any

import msgspec
import numpy as np

CURVE_STEPS = 2000  # a chart is a few hundred pixels high
COARSE_STEPS = 400


def packed(value: Any) -> str:
    return b64encode(zlib.compress(msgspec.json.encode(value), 5)).decode("ascii")


def quantised(curves: np.ndarray, steps: int, noise: float = 0.0) -> dict[str, Any]:
    """
    (n, P) curves as a level each, one common shape, and small whole steps away from it, which
    deflate well.
    """
    from_first = curves - curves[:, :1]
    step = max(float(np.ptp(from_first)) / steps, 8 * noise) or 1.0
    common = np.round(from_first.mean(axis=0) / step)
    departures = np.round((from_first - from_first.mean(axis=0)) / step).astype(np.int64)
    return {
        "step": step,
        "levels": rounded(curves[:, 0]),
        "common": common.astype(np.int64).tolist(),
        "changes": np.diff(departures, axis=1).tolist(),
    }


def rounded(values: np.ndarray, noise: float = 0.0) -> list[Any]:
    """To five digits of their range. NaN becomes null."""
    finite = values[np.isfinite(values)]
    if not finite.size:
        return list(values.tolist())
    size = float(np.abs(finite).max())
    resolution = max(float(np.ptp(finite)) * 1e-5, size * 1e-12, 10 * noise, 1e-300)
    return list(np.round(values.astype(float), -int(np.floor(np.log10(resolution)))).tolist())


def digit_text(codes: np.ndarray) -> str:
    """Codes from 0 to 9, a character each."""
    return (codes.astype(np.uint8) + ord("0")).tobytes().decode("ascii")
