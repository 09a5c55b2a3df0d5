"""The chart of a miss: what was observed against what the model expected, band by band."""

from itertools import groupby

import numpy as np

from icereport.report.charts.axes import AxisLayout, round_steps, step_labels
from icereport.report.charts.plot import Plot, Record, extent_of, given_axis
from icereport.results.missed import Bands, Miss

_EXPECTED, _OBSERVED = "level-0", "ink"
_HEIGHT = 150
_DASH = 0.38  # of a band's width, on each side of its middle


def miss_plots(miss: Miss, quantity: str, is_share: bool) -> list[Plot]:
    """One plot, or for a pair two on one scale: within the partner's condition, and outside it."""
    means = miss.means
    assert means.observed is not None and means.low is not None and means.high is not None
    figures = np.array([means.predicted, means.observed, means.low, means.high])
    titles = [""]
    if miss.partner is not None:
        titles = [f"Where {miss.sides[1].text}", "In the other rows"]
    layout = _layout(miss.bands, miss.feature)
    axis = _vertical_axis(figures, is_share)

    plots: list[Plot] = []
    for title, part in zip(titles, np.split(figures, len(titles), axis=1), strict=True):
        data = _marks(part, layout)
        if not plots:
            data["boxes"] = _region(miss.bands, axis["extent"])
        plots.append(
            Plot(
                "diagram",
                layout,
                data=data,
                values=axis,
                title=title,
                caption=quantity,
                legend=[("observed, with its 95% interval", _OBSERVED), ("expected", _EXPECTED)],
                height=_HEIGHT,
            )
        )
    return plots


def _layout(bands: Bands, name: str) -> AxisLayout:
    """Bands are equally wide. A range's ticks stand at its ends, and a level's at its middle."""
    count = len(bands.inside)
    middles = (np.arange(count) + 0.5) / count
    ticks = middles[: len(bands.labels)] + (0.5 / count if bands.are_ranges else 0)
    labels = list(bands.labels)
    if bands.has_missing:
        ticks = np.append(ticks, middles[-1])
        labels.append("missing")
    return AxisLayout(middles.tolist(), ticks.tolist(), labels, name, not bands.are_ranges)


def _vertical_axis(figures: np.ndarray, is_share: bool) -> Record:
    low, high = extent_of(figures)
    margin = 0.06 * (high - low) or 1
    ticks = round_steps(low - margin, high + margin, most=5)
    labels = step_labels(ticks)
    if is_share:
        labels = [f"{label}%" for label in step_labels(100 * ticks)]
    return given_axis([low - margin, high + margin], ticks, labels)


def _marks(figures: np.ndarray, layout: AxisLayout) -> dict[str, list[Record]]:
    """In each band, a dash at the expected mean, and a dot and a whisker for the observed."""
    reach = _DASH / len(layout.x)
    rules: list[Record] = []
    points: list[Record] = []
    for x, (expected, observed, low, high) in zip(layout.x, figures.T.tolist(), strict=True):
        if np.isnan(observed):
            continue
        dash = {"x": x - reach, "x2": x + reach, "y": expected, "y2": expected}
        rules.append(dash | {"colour": _EXPECTED, "width": 2.5})
        if np.isfinite([low, high]).all():
            rules.append({"x": x, "x2": x, "y": low, "y2": high, "colour": _OBSERVED})
        points.append({"x": x, "y": observed, "colour": _OBSERVED})
    return {"rules": rules, "points": points}


def _region(bands: Bands, extent: list[float]) -> list[Record]:
    """A tint behind each run of bands that lie in the region."""
    count = len(bands.inside)
    boxes = []
    for is_inside, run in groupby(range(count), key=bands.inside.__getitem__):
        places = list(run)
        if is_inside:
            ends = {"x": places[0] / count, "x2": (places[-1] + 1) / count}
            boxes.append(ends | {"y": extent[0], "y2": extent[1], "colour": "wash", "opacity": 1})
    return boxes
