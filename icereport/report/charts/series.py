"""Makes plots of a few heavy lines: groups, models, or the levels of another feature."""

import textwrap
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from icereport.report.axes import AxisLayout
from icereport.report.charts.geometry import Lines, centred, extent_of
from icereport.report.charts.plot import Plot
from icereport.report.charts.ticks import shortened, text_width
from icereport.report.colours import LegendEntry

_LABEL_LINE_HEIGHT = 13  # pixels
_LABEL_CHARACTERS = 16  # a line


def series_plot(
    layout: AxisLayout,
    series: Lines,
    *,
    rows: Lines | None = None,
    anchor: float | None = None,
    title: str = "",
    caption: str = "",
    legend: Sequence[LegendEntry] = (),
) -> Plot:
    """Heavy lines, over thin `rows` if given. With `anchor`, each is zero at that place."""
    lines = {"series": series}
    if rows is not None:
        lines["rows"] = rows
    heights = [one.curves for one in lines.values()]
    if anchor is not None:
        heights = [centred(curves, anchor) for curves in heights]
    predictions = [one["prediction"] for one in series.details if "prediction" in one]
    values = {
        "extent": extent_of(*heights, predictions, noise=8 * series.noise),
        "anchor": anchor,
        "zero": anchor is not None,
        "lineOpacity": 0.3,
    }
    return Plot(
        "lines", layout, lines, values=values, title=title, caption=caption, legend=list(legend)
    )


def with_end_labels(plot: Plot, labels: Sequence[str], height: int, most_lines: int = 3) -> Plot:
    """Name each heavy line where it ends. The labels keep apart on a chart `height` pixels high."""
    series = plot.lines["series"]
    curves = series.curves
    if plot.values["anchor"] is not None:
        curves = centred(curves, plot.values["anchor"])
    low, high = plot.values["extent"]
    unit = ((high - low) or 0.2 * abs(high) or 2) / height  # what one pixel stands for

    texts = []
    for label in shortened(labels, _LABEL_CHARACTERS * most_lines):
        texts.append(textwrap.wrap(label, _LABEL_CHARACTERS) or [label])
    ends = np.array([_last_finite(curve, low) for curve in curves])
    sizes = np.array([len(text) * _LABEL_LINE_HEIGHT + 2 for text in texts])
    middle = (low + high) / 2
    heights = middle + unit * spread_apart((ends - middle) / unit, sizes, height / 2 + 6)

    records = [
        {"text": text, "y": float(y), "colour": details["colour"]}
        for text, y, details in zip(texts, heights, series.details, strict=True)
    ]
    room = 10 + 1.15 * text_width([line for text in texts for line in text])
    return replace(plot, data=plot.data | {"labels": records}).with_values(right=round(room))


def _last_finite(curve: np.ndarray, default: float) -> float:
    finite = curve[np.isfinite(curve)]
    return float(finite[-1]) if finite.size else default


def spread_apart(wanted: np.ndarray, sizes: np.ndarray, limit: float) -> np.ndarray:
    """Centres near `wanted` for boxes of these sizes, with no overlap, and within ±`limit`."""
    order = np.argsort(wanted, kind="stable")
    centres = wanted.astype(float)
    floor = -limit
    for index in order:
        centres[index] = max(centres[index], floor + sizes[index] / 2)
        floor = centres[index] + sizes[index] / 2
    ceiling = limit
    for index in order[::-1]:
        centres[index] = min(centres[index], ceiling - sizes[index] / 2)
        ceiling = centres[index] - sizes[index] / 2
    return centres
