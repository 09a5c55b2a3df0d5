"""A plot: everything that one chart shows, ready to be handed to its Vega-Lite definition."""

from dataclasses import dataclass, field, replace
from typing import Any, Literal

from icereport.report.axes import AxisLayout
from icereport.report.charts.geometry import Lines, Record
from icereport.report.colours import LegendEntry

Kind = Literal["curves", "lines", "panel", "strip", "heat"]

# The definitions read these as `plot.<name>`. A plot gives only those that differ.
DEFAULT_VALUES: dict[str, Any] = {
    "extent": [0, 1],  # the lowest and highest value drawn
    "alsoCover": None,  # another extent for the vertical axis to cover, such as other charts'
    "anchor": None,  # the place at which every curve is moved to zero
    "zero": False,  # whether to draw a rule at zero
    "percent": False,  # whether heights are shares, to be labelled in percent
    "secondAxis": None,  # how an axis on the right gives the heights: see frames.py
    "range": 0,  # what that axis gives heights as shares of
    "labelCutOff": True,  # False where a legend names it, or there is no room
    "hasCursor": False,  # whether `plot_lit` is a grid point to mark
    "lineOpacity": 0.35,  # of the thin lines
    "hideExtrapolated": False,
    "showAle": False,
    "levelsAsDots": False,  # whether heavy lines over a nominal feature become dots
    "yTicks": [],  # for the kinds whose vertical axis is given, not fitted
    "yLabels": [],
    "left": 48,  # pixels beside the plotting area, where the page has to fix them in advance
    "right": 14,
}


@dataclass(frozen=True, eq=False)
class Plot:
    """The data, values and words of one chart."""

    kind: Kind
    layout: AxisLayout
    lines: dict[str, Lines] = field(default_factory=dict)  # by the name of the data set
    data: dict[str, list[Record]] = field(default_factory=dict)  # the other data sets
    values: dict[str, Any] = field(default_factory=dict)  # see DEFAULT_VALUES
    title: str = ""
    caption: str = ""  # what the heights or colours show
    y_title: str = ""  # only where the vertical axis is a feature
    legend: list[LegendEntry] = field(default_factory=list)
    legend_title: str = ""
    strip: "Plot | None" = None  # a low chart beneath this one, which then carries the axis

    def with_values(self, **values: Any) -> "Plot":
        """The same plot with some of its values changed."""
        return replace(self, values=self.values | values)
