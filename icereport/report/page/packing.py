"""
Packs data for a page's script, small enough to ship. `js/unpack.js` is the other half.

A `Plot` anywhere in the data arrives in the script ready to be shown in a `Figure`.
"""

import zlib
from base64 import b64encode
from dataclasses import asdict
from typing import Any

import msgspec
import numpy as np

from icereport.report.charts.axes import AxisLayout, fit_ticks
from icereport.report.charts.plot import Lines, Plot, centred_extents, stacked, with_nulls

# Curves are rounded to this many steps of their range, so to well under a pixel.
_STEPS = 1200
_PANEL_STEPS = 250  # a lineup's panels are small
_MOST_EXACT = 16  # so few curves are not worth rounding
# The widths in pixels that ticks are fitted for. The script takes the widest that it has room for.
_WIDTHS = (70, 100, 135, 165, 195, 225, 260, 310, 400, 520, 700)


def packed(value: Any) -> str:
    """Lists, dictionaries and plots as deflated JSON, in Base64."""
    packer = _Packer()
    content = packer.with_plots_encoded(value)
    document = msgspec.json.encode({"content": content, "parts": packer.parts})
    return b64encode(zlib.compress(document, 6)).decode("ascii")


def rounded(values: np.ndarray, noise: float = 0.0) -> list[Any]:
    """Values to five digits of their range. What is not finite becomes None."""
    finite = values[np.isfinite(values)]
    if not finite.size:
        return with_nulls(values)
    size = float(np.abs(finite).max())
    resolution = max(float(np.ptp(finite)) * 1e-5, size * 1e-12, 10 * noise, 1e-300)
    decimals = -int(np.floor(np.log10(resolution)))
    return with_nulls(np.round(values.astype(float), decimals))


def layout_data(layout: AxisLayout) -> dict[str, Any]:
    """A horizontal axis, with its ticks for charts of several widths."""
    fitted: list[dict[str, Any]] = []
    last = None
    for width in _WIDTHS:
        ticks = fit_ticks(layout, width)
        if ticks != last:
            fitted.append(asdict(ticks) | {"width": width})
        last = ticks
    return {"x": layout.x, "title": layout.title, "nominal": layout.nominal, "ticks": fitted}


class _Packer:
    """Encodes plots. What several of them share is kept once, in `parts`, and given by index."""

    def __init__(self) -> None:
        self.parts: list[msgspec.Raw] = []
        self._index_by_json: dict[bytes, int] = {}
        # Each object is kept beside its encoding, so that no other can take its id.
        self._encoded: dict[int, tuple[object, Any]] = {}

    def with_plots_encoded(self, value: Any) -> Any:
        if isinstance(value, Plot):
            return {"packedPlot": self._plot(value)}
        if isinstance(value, dict):
            return {key: self.with_plots_encoded(item) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [self.with_plots_encoded(item) for item in value]
        return value

    def _plot(self, plot: Plot) -> dict[str, Any]:
        steps = _PANEL_STEPS if plot.kind == "panel" else _STEPS
        values = plot.values
        if values.get("anchor") is not None:
            values = values | {"extentByAnchor": _extent_by_anchor(plot)}
        return {
            "kind": plot.kind,
            "layout": self._layout(plot.layout),
            "lines": {name: self._lines(lines, steps) for name, lines in plot.lines.items()},
            "data": plot.data,
            "values": values,
            "title": plot.title,
            "caption": plot.caption,
            "yTitle": plot.y_title,
            "legend": plot.legend,
            "legendTitle": plot.legend_title,
            "notes": plot.notes,
            "height": plot.height,
            "shows": plot.shows,
            "strip": plot.strip and self._plot(plot.strip),
        }

    def _layout(self, layout: AxisLayout) -> int:
        if id(layout) not in self._encoded:
            self._encoded[id(layout)] = (layout, self._part(layout_data(layout)))
        return self._encoded[id(layout)][1]

    def _lines(self, lines: Lines, steps: int) -> dict[str, int]:
        if id(lines) not in self._encoded:
            # A curve that is far from the rest would cost them their precision, so it goes apart.
            near = np.where(lines.is_far[:, None], np.nan, lines.curves)
            if len(near) <= _MOST_EXACT:
                curves = {"exact": rounded(near, lines.noise)}
            else:
                curves = _quantised(near, steps, lines.noise)
            far_rows = np.flatnonzero(lines.is_far).tolist()
            curves["far"] = [(row, rounded(lines.curves[row])) for row in far_rows]
            indices = {"curves": self._part(curves), "details": self._part(lines.details)}
            self._encoded[id(lines)] = (lines, indices)
        return self._encoded[id(lines)][1]

    def _part(self, value: Any) -> int:
        text = msgspec.json.encode(value)
        if text not in self._index_by_json:
            self._index_by_json[text] = len(self.parts)
            self.parts.append(msgspec.Raw(text))
        return self._index_by_json[text]


def _extent_by_anchor(plot: Plot) -> list[list[float]]:
    """The plot's extent for each point that the reader may centre it on."""
    curves = [curve for lines in plot.lines.values() for curve in lines.drawn_curves]
    if not curves:
        return []
    noise = max(lines.noise for lines in plot.lines.values())
    extents = centred_extents(stacked(curves, 0), noise=8 * noise)
    return rounded(np.array(extents))


def _quantised(curves: np.ndarray, steps: int, noise: float) -> dict[str, Any]:
    """(n, P) curves as a level each, a common shape and whole steps from it, to deflate well."""
    is_gap = ~np.isfinite(curves)
    filled = _without_gaps(curves, is_gap)
    from_first = filled - filled[:, :1]
    step = max(float(np.ptp(from_first)) / steps, 8 * noise) or 1.0
    common = from_first.mean(axis=0)
    departures = np.round((from_first - common) / step).astype(np.int64)
    return {
        "step": step,
        "levels": rounded(filled[:, 0]),
        "common": np.round(common / step, 1).tolist(),
        "changes": np.diff(departures, axis=1).tolist(),
        "gaps": np.argwhere(is_gap).tolist(),
    }


def _without_gaps(curves: np.ndarray, is_gap: np.ndarray) -> np.ndarray:
    """The curves with each gap bridged, so that it costs no precision."""
    filled = curves.copy()
    for row in np.flatnonzero(is_gap.any(axis=1)):
        known = np.flatnonzero(~is_gap[row])
        if known.size:
            filled[row] = np.interp(np.arange(curves.shape[1]), known, curves[row, known])
        else:
            filled[row] = curves[~is_gap][0] if not is_gap.all() else 0
    return filled
