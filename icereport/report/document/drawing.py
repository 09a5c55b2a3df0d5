"""Draws plots as the document's charts, from the same definitions as the page."""

from collections.abc import Sequence
from dataclasses import replace

from icereport.report.charts.colours import LegendEntry, palette
from icereport.report.charts.drawing import for_paper, pictures
from icereport.report.charts.plot import Plot
from icereport.report.document.content import Chart, Figure, KeyEntry, TextLike, text

TEXT_WIDTH = 680  # pixels, as in templates/document/pdf.typ
_HEIGHT = 120  # of a plotting area
_GUTTER = 14


def chart_width(columns: int) -> int:
    """The pixels that a chart may take, with its labels, in a figure of so many columns."""
    return TEXT_WIDTH // columns - _GUTTER


def draw(plot: Plot, columns: int = 2, height: int = _HEIGHT, lit: int | None = None) -> Chart:
    """A plot as a chart. `lit` is the index of a line to highlight."""
    plot = for_paper(plot if lit is None else plot.with_values(lit=lit))
    [picture] = pictures([(plot, chart_width(columns), height)])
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
