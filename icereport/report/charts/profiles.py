"""Makes the small plots of single rows: one a feature, on a shared vertical axis."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from icereport.report.axes import AxisLayout, lay_out, places
from icereport.report.charts.geometry import extent_of, lines_of
from icereport.report.charts.plot import Plot
from icereport.report.charts.series import series_plot
from icereport.report.colours import LegendEntry
from icereport.results.axis import Axis
from icereport.results.profiles import Sweep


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
    layout = lay_out(axis, has_missing=series.curves.shape[1] > grid_size)
    own_values = dict.fromkeys(axis.label(float(sweep.value)) for sweep in sweeps)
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
    return replace(plot, title=name, caption=caption).with_values(levelsAsDots=True, hasCursor=True)


def _effect(plot: Plot) -> float:
    extents = map(extent_of, plot.lines["series"].curves)
    return max(high - low for low, high in extents)
