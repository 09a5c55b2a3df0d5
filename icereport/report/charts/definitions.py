"""Each kind of chart, as Vega-Lite with no data. Layers are listed from the bottom up."""

from functools import cache
from typing import Any

import altair as alt
from altair.utils.schemapi import debug_mode

from icereport.report.charts import frames, layers
from icereport.report.charts.layers import (
    colour,
    curves,
    layered,
    line,
    named,
    source,
    stretch_points,
    x,
    y,
)
from icereport.report.charts.plot import Kind

_GIVEN = "plot.extent"  # the domain of a vertical axis that has no margin


@cache
def definition(kind: Kind) -> dict[str, Any]:
    """The layers of one kind of chart. The result is shared, so copy it before changing it."""
    builders = {"curves": _curves, "lines": _lines, "panel": _panel, "strip": _strip, "heat": _heat}
    # Validation would cost more than all the rest of a page, so the tests do it instead.
    with debug_mode(False):
        return builders[kind]().to_dict(validate=False, context={"top_level": False})


def _curves() -> alt.LayerChart:
    """Many rows' thin curves, with their average and one row highlighted."""
    average = stretch_points(curves("average"), "solid")
    ale = stretch_points(curves("ale", only_if="plot.showAle"), "solid")
    level_averages = curves("average", only_if="plot.nominal")
    halo = {"stroke": colour("paper"), "strokeWidth": 5.5, "opacity": 0.85}
    main = layered(
        frames.fitted_axes(tick_count=5),
        layers.shading(),
        layers.bands(),
        layers.zero_rule(),
        *_thin_lines(),
        layers.own_dots("dots", curves("rows"), size=9, strokeWidth=1, opacity=0.85),
        line("halo", average, **halo),
        line("aleHalo", ale, **halo),
        line("ale", ale, strokeWidth=2.2, strokeDash=[5, 3]),
        line("average", average, strokeWidth=2.2),
        layers.point_dots("levelAverages", level_averages, "solid", size=70, opacity=1),
        *layers.cut_off(),
        *_highlighted_row(),
    )
    return alt.layer(main, frames.second_axis()).resolve_scale(y="independent")


def _thin_lines() -> list[alt.Chart]:
    solid = stretch_points(curves("rows"), "solid")
    dashed = stretch_points(curves("rows", only_if="!plot.hideExtrapolated"), "dashed")
    faint = alt.ExprRef("plot.lineOpacity")
    fainter = alt.ExprRef("0.8 * plot.lineOpacity")
    return [
        line("dashed", dashed, order=False, strokeWidth=0.9, strokeDash=[3, 3], opacity=fainter),
        line("solid", solid, order=False, strokeWidth=1, opacity=faint),
    ]


def _highlighted_row() -> list[alt.Chart]:
    row = curves("rows", only_if="datum.row == plot_lit").transform_calculate(paint="palette.focus")
    dashed = stretch_points(row.transform_filter("!plot.hideExtrapolated"), "dashed")
    return [
        line("litDashed", dashed, strokeWidth=2.6, strokeDash=[3, 3]),
        line("lit", stretch_points(row, "solid"), strokeWidth=2.6),
        layers.own_dots("litDot", row, size=70, strokeWidth=2, opacity=1),
    ]


def _lines() -> alt.LayerChart:
    """A few heavy lines, such as groups, models or single rows, perhaps over thin ones."""
    as_dots = "(plot.levelsAsDots && plot.nominal)"
    series = curves("series", only_if=f"!{as_dots}")
    solid = stretch_points(series, "solid", through_dot=True)
    dashed = stretch_points(series, "dashed", through_dot=True)
    dodged = layers.dodged(curves("series"))
    levels = dodged.transform_filter(as_dots)
    level_dot = {"size": 26, "strokeWidth": 1, "opacity": 0.85}
    return layered(
        frames.fitted_axes(tick_count=4),
        layers.shading(),
        layers.bands(),
        layers.zero_rule(),
        *layers.cut_off(),
        *_thin_lines(),
        layers.cursor(),
        layers.intervals(),
        layers.covered_lines(solid),
        line("seriesDashed", dashed, strokeWidth=1.6, strokeDash=[3, 4], opacity=0.7),
        line("series", solid, strokeWidth=2.2),
        layers.point_dots("levels", levels, "solid", **level_dot),
        layers.point_dots("hollowLevels", levels, "dashed", **level_dot),
        layers.own_dots("dots", dodged, size=95, strokeWidth=1, opacity=0.85),
        layers.end_labels(),
    )


def _panel() -> alt.LayerChart:
    """Thin curves and nothing else: one panel of a lineup."""
    return layered(frames.fitted_axes(tick_count=4), *_thin_lines())


def _strip() -> alt.LayerChart:
    """A low chart beneath another: bars of the data's distribution, or one filled curve."""
    bars = source("bars").mark_rect(fill=colour("bar"))
    outline = stretch_points(curves("series"), "solid")
    return layered(
        frames.given_axes(grid=True),
        layers.shading(),
        named("bars", bars.encode(x(), y(domain=_GIVEN), x2="x2:Q", y2=alt.datum(0))),
        layers.bands(_GIVEN),
        line("series", outline, strokeWidth=2.2).encode(y(domain=_GIVEN)),
    )


def _heat() -> alt.LayerChart:
    """A heat map of cells, with contours, a dot for the rows in each cell, and hatching if none."""
    up = y(domain=_GIVEN)
    cells = source("cells").transform_calculate(
        x="datum.across / plot.columns",
        x2="(datum.across + 1) / plot.columns",
        y="datum.up",
        y2="datum.up + 1",
        paint="palette[datum.colour]",
    )
    paints = (alt.Fill("paint:N", scale=None), alt.Stroke("paint:N", scale=None))
    boxes = cells.mark_rect(strokeWidth=0.5).encode(x(), up, *paints, x2="x2:Q", y2="y2:Q")

    corners = source("contours").transform_flatten(["x", "y"])
    contours = corners.mark_line(order=False, stroke=colour("ink"), strokeWidth=0.9, opacity=0.6)

    counted = cells.transform_filter("datum.count > 0").transform_calculate(
        x="(datum.x + datum.x2) / 2",
        y="datum.y + 0.5",
        size="max(5, plot.largestDot * datum.count / plot.mostRows)",
    )
    dots = counted.mark_point(fill="#111111bb", stroke="#ffffff99", strokeWidth=1, opacity=0.85)

    lit = cells.transform_filter("datum.row == plot_lit")
    outline = lit.mark_rect(filled=False, stroke=colour("focus"), strokeWidth=2.5)
    return layered(
        named("cells", boxes),
        named("contours", contours.encode(x(), up, detail="line:N")),
        *_hatching(cells.transform_filter("datum.count == 0")),
        named("counts", dots.encode(x(), up, alt.Size("size:Q", scale=None))),
        named("lit", outline.encode(x(), up, x2="x2:Q", y2="y2:Q")),
        frames.given_axes(grid=False),
    )


def _hatching(cells: alt.Chart) -> list[alt.Chart]:
    """Three diagonals a cell. Each is dark on a light edge, so that it shows on any colour."""
    diagonals = (
        cells.transform_calculate(shift="[-0.5, 0, 0.5]")
        .transform_flatten(["shift"])
        .transform_calculate(
            x="(datum.across + max(0, datum.shift)) / plot.columns",
            x2="(datum.across + 1 + min(0, datum.shift)) / plot.columns",
            y="datum.up + max(0, -datum.shift)",
            y2="datum.up + 1 + min(0, -datum.shift)",
        )
        .encode(x(), y(domain=_GIVEN), x2="x2:Q", y2="y2:Q")
    )
    return [
        diagonals.mark_rule(stroke="#ffffff", strokeWidth=2.5, opacity=0.55),
        named("hatching", diagonals.mark_rule(stroke="#222222", strokeWidth=0.8, opacity=0.75)),
    ]
