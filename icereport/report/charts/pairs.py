"""Makes the two-way plot of a pair: a heat map, or lines if a feature has levels or two values."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
from contourpy import contour_generator
from scipy.special import expit

from icereport.report.charts.axes import (
    AxisLayout,
    axis_title,
    lay_out_for,
    round_step_above,
    round_steps,
    step_labels,
)
from icereport.report.charts.colours import HEAT_STEPS, LegendEntry, colours_of_levels
from icereport.report.charts.plot import Plot, Record, extent_of, given_axis, lines_of
from icereport.report.charts.series import (
    in_plain_numbers,
    is_probability,
    series_plot,
    with_end_labels,
)
from icereport.results.axis import Axis, number_text
from icereport.results.output import Output
from icereport.results.pairs import Pair

_MIDDLE = HEAT_STEPS // 2


@dataclass(frozen=True, eq=False)
class ColourScale:
    """Classes of value, each with a colour."""

    levels: np.ndarray  # the values between one class and the next
    colours: list[str]
    bounds: list[str]  # the lowest value, the levels and the highest; one entry if all are equal

    def colour_of(self, value: float) -> str:
        """The colour of the class that holds `value`."""
        if not np.isfinite(value):
            return "paper"
        return self.colours[np.searchsorted(self.levels, value)]

    @property
    def legend(self) -> list[LegendEntry]:
        """Each class as a range and its colour."""
        ranges = [f"{low} to {high}" for low, high in pairwise(self.bounds)]
        return list(zip(ranges or self.bounds, self.colours, strict=True))


def colour_scale(values: np.ndarray, around_zero: bool, unit: str = "") -> ColourScale:
    """Classes that cover just the range of `values`. With `around_zero`, zero has no colour."""
    palette = "diverge" if around_zero else "heat"
    low, high = extent_of(values)
    size = max(abs(low), abs(high))
    if high - low <= 1e-12 * size:
        return ColourScale(np.array([]), [f"{palette}-{_MIDDLE}"], [number_text(low) + unit])

    if around_zero:
        # Zero is in the middle of the neutral class, and the two sides have steps of one size.
        step = round_step_above(size / (_MIDDLE + 0.5))
        candidates = (np.arange(-_MIDDLE, _MIDDLE) + 0.5) * step
        levels = candidates[(low < candidates) & (candidates < high)]
        steps = np.count_nonzero(candidates <= low) + np.arange(len(levels) + 1)
    else:
        candidates = round_steps(low, high, HEAT_STEPS - 1)
        levels = candidates[(low < candidates) & (candidates < high)]
        steps = np.linspace(0, HEAT_STEPS - 1, len(levels) + 1).round().astype(int)

    digits = 3 + max(0, int(np.log10(size / (high - low))))
    bounds = [number_text(low, digits), *step_labels(levels), number_text(high, digits)]
    colours = [f"{palette}-{step}" for step in steps]
    # A class too narrow for its ends to read differently, such as "2 to 2", joins its neighbour.
    if len(levels) and number_text(levels[0], digits) == bounds[0]:
        levels, colours, bounds = levels[1:], colours[1:], bounds[1:]
    if len(levels) and number_text(levels[-1], digits) == bounds[-1]:
        levels, colours, bounds = levels[:-1], colours[:-1], bounds[:-1]
    return ColourScale(levels, colours, [bound + unit for bound in bounds])


def contours(values: np.ndarray, levels: np.ndarray) -> list[np.ndarray]:
    """Lines of equal value, each (points, 2) in fractional indices of `values` (A, B)."""
    if min(values.shape) < 3:
        return []
    generator = contour_generator(z=np.ma.masked_invalid(values.T), line_type="Separate")
    return [np.asarray(line) for level in levels for line in generator.lines(level)]


PAIR_HEIGHT = 300  # pixels
_TITLE = "Two-way partial dependence"
_MOST_NUMERIC_LABELS = 8


def pair_plot(
    pair: Pair, output: Output, axes: Mapping[str, Axis], interaction_only: bool = False
) -> Plot:
    """The average prediction over two features, or only what their interaction adds to it."""
    quantity = output.quantity()
    if interaction_only:
        caption = f"{quantity}, less both features’ separate effects"
        return two_way_plot(pair, pair.interaction, caption, output, axes, around_zero=True)
    if output.scale == "logodds" and _line_side(pair) is None:
        # Colours have no second axis, so they are given as probabilities in the first place.
        caption = f"{output.quantity('response')}, at the average log-odds"
        return _heat_map(pair, expit(pair.dependence), caption, around_zero=False, percent=True)
    return two_way_plot(pair, pair.dependence, f"average {quantity}", output, axes)


def two_way_plot(
    pair: Pair,
    values: np.ndarray,
    caption: str,
    output: Output,
    axes: Mapping[str, Axis],
    around_zero: bool = False,
) -> Plot:
    """Any `values` (A, B) over a pair's cells. `around_zero` is for those whose sign matters."""
    line_side = _line_side(pair)
    if line_side is None:
        return _heat_map(pair, values, caption, around_zero, is_probability(output, output.scale))

    across, by = pair.axes[1 - line_side], pair.axes[line_side]
    curves = np.moveaxis(values, line_side, 0)
    counts = np.moveaxis(pair.counts, line_side, 0)
    labels = cell_labels(pair, line_side)
    own = colours_of_levels(axes.get(by.name, by)) or colours_of_levels(by)
    colours = [own.get(by.label(position), "other") for position in by.positions]
    colours = [*colours, "absent"][: len(curves)]

    grid_size = len(across.grid)
    series = lines_of(curves, grid_size, colours, extrapolated=counts[:, :grid_size] == 0)
    layout = lay_out_for(across, curves)
    plot = series_plot(layout, series, title=_TITLE, caption=f"{caption}, by {by.name}")
    plot = plot.with_values(zero=around_zero, lineSide=line_side, hasCursor=True)
    plot = in_plain_numbers(replace(plot, shows=pair.names), output, output.scale)
    if len(labels) <= 4:
        return with_end_labels(plot, [f"{by.name} = {label}" for label in labels], PAIR_HEIGHT)
    return with_end_labels(replace(plot, legend_title=by.name), labels, PAIR_HEIGHT)


def cell_labels(pair: Pair, side: int) -> list[str]:
    """A label for each cell along the feature (side 0) or the partner (side 1)."""
    axis = pair.axes[side]
    labels = axis.labels
    if axis.kind == "number" and len(labels) > _MOST_NUMERIC_LABELS:
        rough = [axis.label(position, 2) for position in axis.positions]
        if len(set(rough)) == len(labels):
            labels = rough
    return [*labels, "missing"][: pair.counts.shape[side]]


def _line_side(pair: Pair) -> int | None:
    """Which feature gets a line for each of its values, if either should."""
    sides = [side for side, axis in enumerate(pair.axes) if axis.nominal or len(axis.grid) <= 2]
    return min(sides, key=lambda side: pair.counts.shape[side], default=None)


def _heat_map(
    pair: Pair, values: np.ndarray, caption: str, around_zero: bool, percent: bool
) -> Plot:
    columns, rows = pair.counts.shape
    if percent:
        values = 100 * values
    scale = colour_scale(values, around_zero, "%" if percent else "")
    cells = []
    for index, (across, up) in enumerate(np.ndindex(columns, rows)):
        place = {"row": index, "across": across, "up": up}
        colour = scale.colour_of(float(values[across, up]))
        cells.append(place | {"colour": colour, "count": int(pair.counts[across, up])})

    on_grid = values[: len(pair.feature.grid), : len(pair.partner.grid)]
    contour_records: list[Record] = []
    for index, line in enumerate(contours(on_grid, scale.levels)):
        x, y = line.T + 0.5  # a value stands in the middle of its cell
        corners = {"x": (x / columns).round(4).tolist(), "y": y.round(2).tolist()}
        contour_records.append({"line": index, **corners})

    y_ticks, y_labels = _cell_ticks(pair.partner, cell_labels(pair, 1))
    plot_values = given_axis([0, rows], y_ticks, y_labels) | {
        "grid": False,
        "columns": columns,
        "mostRows": int(pair.counts.max()),
        "largestDot": round((0.5 * min(PAIR_HEIGHT / max(columns, rows), 30)) ** 2),
        "colourBounds": scale.bounds,
    }
    return Plot(
        "heat",
        _cell_layout(pair),
        data={"cells": cells, "contours": contour_records},
        values=plot_values,
        title=_TITLE,
        caption=caption,
        y_title=axis_title(pair.partner),
        legend=scale.legend,
        height=PAIR_HEIGHT,
        shows=pair.names,
    )


def _cell_layout(pair: Pair) -> AxisLayout:
    """Cells of equal width, since the grid is spaced by quantile."""
    columns = pair.counts.shape[0]
    ticks, labels = _cell_ticks(pair.feature, cell_labels(pair, 0))
    return AxisLayout(
        x=[(cell + 0.5) / columns for cell in range(columns)],
        ticks=[tick / columns for tick in ticks],
        labels=labels,
        title=axis_title(pair.feature),
    )


def _cell_ticks(axis: Axis, labels: list[str]) -> tuple[list[float], list[str]]:
    """The middles and the labels of a few evenly spaced cells, and of "missing"."""
    count = len(axis.grid)
    step = math.ceil(count / _MOST_NUMERIC_LABELS)
    shown = [*range(0, count, step), *range(count, len(labels))]
    return [cell + 0.5 for cell in shown], [labels[cell] for cell in shown]
