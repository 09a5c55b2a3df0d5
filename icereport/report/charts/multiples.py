"""Lays named curves over each other, in one small chart for each feature."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import altair as alt
import numpy as np

from icereport.report.charts.profiles import in_order_of_effect, sweeps_plot
from icereport.report.charts.standalone import multiples_chart
from icereport.report.colours import level_colours
from icereport.results.axis import Axis
from icereport.results.profiles import Sweep


@dataclass(frozen=True, eq=False)
class Panel:
    """One feature's curves, by their labels in the legend."""

    axis: Axis
    sweeps: dict[str, Sweep]
    dotted: bool = True  # False for averages, which have no value of their own


def panels_chart(panels: Sequence[Panel], quantity: str) -> alt.ConcatChart:
    """The panels in order of effect, on one vertical axis."""
    labels = list(dict.fromkeys(label for panel in panels for label in panel.sweeps))
    colours = dict(zip(labels, level_colours(len(labels)), strict=True))
    plots = []
    for panel in panels:
        legend = [(label, colours[label]) for label in panel.sweeps]
        plot = sweeps_plot(panel.axis, list(panel.sweeps.values()), [np.nan] * len(legend), legend)
        plots.append(plot if panel.dotted else replace(plot, caption=""))
    return multiples_chart(in_order_of_effect(plots), quantity)
