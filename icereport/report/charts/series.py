"""Makes plots of a few heavy lines, such as groups, models or single rows, on a given scale."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.special import logit, ndtri

from icereport.report.charts.axes import (
    AxisLayout,
    breaks_a_word,
    lay_out_for,
    places,
    spread_apart,
    text_width,
    wrapped,
)
from icereport.report.charts.colours import LegendEntry
from icereport.report.charts.plot import Lines, Plot, Record, centred, extent_of, lines_of
from icereport.report.words.outcomes import threshold_text
from icereport.results.axis import Axis
from icereport.results.output import Output
from icereport.results.profiles import Sweep

_LABEL_LINE_HEIGHT = 13  # pixels
_LABEL_WIDTH = 104
_MOST_LABEL_LINES = 3
_ROOM_FOR_SECOND_AXIS = 56  # pixels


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


def with_end_labels(plot: Plot, labels: Sequence[str], height: int) -> Plot:
    """Name each heavy line where it ends, or in a legend if the names do not fit there whole."""
    plot = replace(plot, height=height)
    series = plot.lines["series"]
    texts = [wrapped(label, _LABEL_WIDTH) for label in labels]
    sizes = np.array([len(text) * _LABEL_LINE_HEIGHT + 2 for text in texts])
    is_broken = any(breaks_a_word(label, _LABEL_WIDTH) for label in labels)
    has_no_room = plot.values.get("secondAxis") or is_broken
    if has_no_room or max(map(len, texts)) > _MOST_LABEL_LINES or sizes.sum() > height:
        colours = [details["colour"] for details in series.details]
        return replace(plot, legend=list(zip(labels, colours, strict=True)))

    curves = series.curves
    if plot.values.get("anchor") is not None:
        curves = centred(curves, plot.values["anchor"])
    low, high = plot.values["extent"]
    unit = ((high - low) or 0.2 * abs(high) or 2) / height  # what one pixel stands for

    ends = np.array([_last_finite(curve, low) for curve in curves])
    middle = (low + high) / 2
    heights = middle + unit * spread_apart((ends - middle) / unit, sizes, height / 2 + 6)

    records = [
        {"text": text, "y": float(y), "colour": details["colour"]}
        for text, y, details in zip(texts, heights, series.details, strict=True)
    ]
    room = 12 + 1.15 * text_width([line for text in texts for line in text])
    return replace(plot, data=plot.data | {"labels": records}).with_values(right=round(room))


def _last_finite(curve: np.ndarray, default: float) -> float:
    finite = curve[np.isfinite(curve)]
    return float(finite[-1]) if finite.size else default


def is_probability(output: Output, scale: str) -> bool:
    """Whether heights on this scale are probabilities, which are written in percent."""
    return output.is_class and scale == "response"


def second_axis(output: Output, scale: str, of_changes: bool) -> tuple[str, str] | None:
    """
    The axis that turns a logarithmic scale back into plain numbers, if this scale has one.

    The result is its key in `layers._SECOND_AXIS_LABELS`, and words for what it shows.
    """
    if scale == "logodds" and of_changes:
        return "factor", "what the odds are multiplied by"
    if scale == "logodds":
        return "probability", "the probability"
    if scale != "log" or output.shift:
        return None
    if of_changes:
        return "factor", "what the prediction is multiplied by"
    return "exp", "the prediction itself"


def with_second_axis(plot: Plot, axis: tuple[str, str] | None) -> Plot:
    """A plot with an axis on its right, given as `second_axis` gives it."""
    if axis is None:
        return plot
    key, words = axis
    plot = replace(plot, caption=f"{plot.caption}; right: {words}")
    return plot.with_values(secondAxis=key, right=_ROOM_FOR_SECOND_AXIS)


def in_plain_numbers(plot: Plot, output: Output, scale: str) -> Plot:
    """`with_scale`, and a second axis that reads log-odds as probabilities, and so on."""
    axis = second_axis(output, scale, of_changes=plot.values.get("zero", False))
    return with_second_axis(with_scale(plot, output, scale), axis)


def cut_off(threshold: float | None, output: Output, scale: str) -> Record | None:
    """The height and the label of a threshold on the response. None if it has no one height."""
    if threshold is None:
        return None
    with np.errstate(all="ignore"):
        heights = {
            "response": threshold,
            "margin": threshold,
            "logodds": logit(threshold),
            "probit": ndtri(threshold),
            "log": np.log(threshold + output.shift),
            "cloglog": np.log(-np.log1p(-threshold)),
        }
    # A centred log-odds depends on all the classes, so a probability is at no fixed height there.
    height = float(heights.get(scale, np.nan))
    if not np.isfinite(height):
        return None
    return {"y": height, "label": f"cut-off {threshold_text(threshold, output)}"}


def with_scale(plot: Plot, output: Output, scale: str, threshold: float | None = None) -> Plot:
    """A plot of predictions on `scale`, with its percent signs and its cut-off."""
    values: dict[str, Any] = {"percent": is_probability(output, scale)}
    record = cut_off(threshold, output, scale)
    if record is not None:
        plot = replace(plot, data=plot.data | {"cutOff": [record]})
        values["extent"] = extent_of(plot.values["extent"], [record["y"]])
    return plot.with_values(**values)


def sweeps_plot(
    axis: Axis,
    sweeps: Sequence[Sweep],
    predictions: Sequence[float],
    legend: Sequence[LegendEntry],
) -> Plot:
    """Rows' curves along one feature, with a dot at each row's own value and prediction."""
    grid_size = len(axis.grid)
    series = lines_of(
        [sweep.curve for sweep in sweeps],
        grid_size,
        [colour for _, colour in legend],
        extrapolated=[sweep.extrapolated for sweep in sweeps],
        own=places(axis, np.array([float(sweep.value) for sweep in sweeps])),
        predictions=predictions,
    )
    layout = lay_out_for(axis, series.curves)
    own_values = dict.fromkeys(sweep.own_text(axis) for sweep in sweeps)
    return _styled(series_plot(layout, series, legend=legend), axis.name, own_values)


def blank_sweeps_plot(layout: AxisLayout, name: str) -> Plot:
    """A `sweeps_plot` with no rows yet. The page adds their lines, and ends the caption."""
    return _styled(series_plot(layout, lines_of([], len(layout.x))), name, own_values=[])


def in_order_of_effect(plots: Sequence[Plot]) -> list[Plot]:
    """Small multiples: the plot whose lines move most comes first, and all share one axis."""
    shared = extent_of(*(plot.values["extent"] for plot in plots), [])
    ordered = sorted(plots, key=_effect, reverse=True)
    return [plot.with_values(alsoCover=shared) for plot in ordered]


def _styled(plot: Plot, name: str, own_values: Iterable[str]) -> Plot:
    caption = f"own value: {' and '.join(own_values)}"
    plot = replace(plot, title=name, caption=caption, shows=(name,))
    return plot.with_values(levelsAsDots=True, hasCursor=True)


def _effect(plot: Plot) -> float:
    extents = map(extent_of, plot.lines["series"].curves)
    return max(high - low for low, high in extents)
