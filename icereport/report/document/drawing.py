"""Draws plots as the document's charts, from the same definitions as the page."""

from collections.abc import Sequence
from dataclasses import replace

from icereport.report.charts.colours import LegendEntry
from icereport.report.charts.images import svg_of
from icereport.report.charts.pairs import PAIR_HEIGHT
from icereport.report.charts.plot import DEFAULT_VALUES, Plot
from icereport.report.charts.standalone import palette, spec_of
from icereport.report.document.content import Chart, Figure, KeyEntry, Picture, TextLike, text
from icereport.report.document.svg import picture_of

TEXT_WIDTH = 680  # pixels, as in templates/document/pdf.typ
ROWS_DRAWN = 100  # more lines than this run together on paper
_HEIGHT = 120  # of a plotting area
_GUTTER = 14
_NARROWEST = 60  # of a plotting area


def chart_width(columns: int) -> int:
    """The pixels that a chart may take, with its labels, in a figure of so many columns."""
    return TEXT_WIDTH // columns - _GUTTER


def draw(plot: Plot, columns: int = 2, height: int = _HEIGHT, lit: int | None = None) -> Chart:
    """A plot as a chart. `lit` is the index of a line to highlight."""
    plot = _with_labels_in_caption(plot)
    if plot.kind == "heat" or plot.data.get("labels"):
        height = PAIR_HEIGHT  # their dots and labels were placed for it
    values = DEFAULT_VALUES | plot.values
    room = chart_width(columns)
    width = max(room - values["left"] - values["right"], _NARROWEST)
    picture = _picture(plot, width, height, lit)
    # Labels are measured only as they are drawn, and may need more room than was left for them.
    excess = int(picture.width) - room
    if excess > _GUTTER / 2:
        picture = _picture(plot, max(width - excess, _NARROWEST), height, lit)
    return Chart(picture, plot.title, plot.caption, key_of(plot.legend), plot.legend_title)


def figure(caption: TextLike, charts: Sequence[Chart], columns: int = 2) -> Figure:
    """Charts in a grid. The first chart's key stands above them, and is not repeated."""
    widest = max(chart.picture.width for chart in charts)
    columns = max(1, min(columns, int(TEXT_WIDTH // widest)))
    key, key_title = charts[0].key, charts[0].key_title
    sharing = [chart for chart in charts if (chart.key, chart.key_title) == (key, key_title)]
    if len(sharing) == 1:
        return Figure(text(caption), list(charts), columns)
    for chart in sharing:
        chart.key, chart.key_title = [], ""
    return Figure(text(caption), list(charts), columns, key, key_title)


def without_axis_title(plot: Plot) -> Plot:
    """For small charts, whose feature is named in their own title or in the caption."""
    return replace(plot, layout=replace(plot.layout, title=""))


def key_of(legend: Sequence[LegendEntry]) -> list[KeyEntry]:
    """A legend with each colour's value in place of its name."""
    return [KeyEntry(label, palette()[colour]) for label, colour in legend]


def _with_labels_in_caption(plot: Plot) -> Plot:
    """In a chart of this size, the cut-off's label would hide lines, and a strip has no room."""
    parts = [plot.caption]
    cut_offs = plot.data.get("cutOff", [])
    parts += [f"red dashes: {record['label']}" for record in cut_offs]
    if plot.data.get("shading"):
        parts.append("shaded: the region of interaction")
    if plot.strip is not None:
        parts.append(f"below: {plot.strip.caption.replace('Where', 'where')}")
    data = plot.data | {"cutOff": [record | {"label": ""} for record in cut_offs]}
    return replace(plot, data=data, caption="; ".join(part.rstrip(".") for part in parts if part))


def _picture(plot: Plot, width: int, height: int, lit: int | None) -> Picture:
    spec = spec_of([replace(plot, title="", caption="", legend=[])], width, height)
    spec |= {"background": "transparent", "padding": 2}
    # Equal room for the labels lines up charts that stand above each other.
    spec["config"]["axisLeft"] = {"minExtent": 34, "titleLimit": height}
    spec["config"]["axisBottom"] = {"titleLimit": width}
    for parameter in spec["params"]:
        if parameter["name"] == "plot0_lit" and lit is not None:
            parameter["value"] = lit
    return picture_of(svg_of(spec), f"{plot.title}: {plot.caption}, along {plot.layout.title}")
