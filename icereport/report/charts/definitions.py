"""Each kind of chart, as Vega-Lite with no data. Layers are listed from the bottom up."""

from collections.abc import Callable

from icereport.report.charts import layers
from icereport.report.charts.colours import palette
from icereport.report.charts.layers import (
    FILL,
    STROKE,
    X2,
    Y2,
    Records,
    Spec,
    X,
    Y,
    colour,
    curves,
    expr,
    heavy,
    layered,
    line,
    many_lines,
    source,
    stretch_points,
)
from icereport.report.charts.plot import Kind


def definition(kind: Kind) -> Spec:
    """The layers of one kind of chart."""
    return _KINDS[kind]()


def blank_spec(kind: Kind, colours: dict[str, str]) -> Spec:
    """A whole specification. It is compiled once, and then given each plot's data and size."""
    return definition(kind) | {
        "params": [{"name": "palette", "value": colours}, *layers.parameters()],
        "config": layers.config(),
        "autosize": "none",
        "background": "transparent",
    }


def page_specs() -> dict[str, Spec]:
    """Every kind, for a page's script. Colours are the style sheet's, so they follow the theme."""
    colours = {name: f"var(--{name})" for name in palette()}
    return {kind: blank_spec(kind, colours) for kind in _KINDS}


def _curves() -> Spec:
    """Many rows' thin curves, with their average, a sentence's groups and one row highlighted."""
    average = stretch_points(curves("average"), "solid")
    ale = stretch_points(curves("ale", only_if="plot.showAle"), "solid")
    groups = [stretch_points(curves("series"), part) for part in ("solid", "dashed")]
    level_averages = curves("average", only_if="plot.nominal")
    halo = {"stroke": colour("paper"), "strokeWidth": heavy(6), "opacity": 0.85}
    return _between_two_axes(
        5,
        layers.shading(),
        layers.bands(),
        layers.zero_rule(),
        *_thin_lines(),
        layers.own_dots("dots", curves("rows"), size=9, strokeWidth=1, opacity=0.85),
        line("halo", average, **halo),
        line("aleHalo", ale, **halo),
        line("ale", ale, strokeWidth=2.2, strokeDash=[5, 3]),
        line("average", average, strokeWidth=heavy(2.2)),
        layers.point_dots("levelAverages", level_averages, "solid", size=70, opacity=1),
        line("seriesHalo", groups[0], **halo),
        line("seriesDashedHalo", groups[1], **halo),
        line("seriesDashed", groups[1], strokeWidth=heavy(3), strokeDash=[6, 3]),
        line("series", groups[0], strokeWidth=heavy(3.2)),
        *layers.cut_off(),
        layers.points(),
        *layers.texts(halo=True, fontWeight="bold"),
        *_highlighted_row(),
    )


def _between_two_axes(tick_count: int, *marks: Spec) -> Spec:
    """Layers with a fitted axis on their left, and one on their right with the same ticks."""
    both = [layered(*layers.fitted_axes(tick_count), *marks), layers.second_axis(tick_count)]
    return {"layer": both, "resolve": {"scale": {"y": "independent"}}}


def _thin_lines() -> list[Spec]:
    solid = stretch_points(curves("rows"), "solid")
    dashed = stretch_points(curves("rows", only_if="!plot.hideExtrapolated"), "dashed")
    fainter = expr("0.8 * plot.lineOpacity")
    return [
        many_lines("dashed", dashed, strokeWidth=0.9, strokeDash=[3, 3], opacity=fainter),
        many_lines("solid", solid, strokeWidth=1, opacity=expr("plot.lineOpacity")),
    ]


def _highlighted_row() -> list[Spec]:
    row = curves("rows", only_if="datum.row == plot_lit").calculate(paint="palette.focus")
    dashed = stretch_points(row.where("!plot.hideExtrapolated"), "dashed")
    return [
        line("litDashed", dashed, strokeWidth=2.6, strokeDash=[3, 3]),
        line("lit", stretch_points(row, "solid"), strokeWidth=2.6),
        layers.own_dots("litDot", row, size=70, strokeWidth=2, opacity=1),
    ]


def _lines() -> Spec:
    """A few heavy lines, such as groups, models or single rows, perhaps over thin ones."""
    as_dots = "(plot.levelsAsDots && plot.nominal)"
    series = curves("series", only_if=f"!{as_dots}")
    solid = stretch_points(series, "solid", through_dot=True)
    dashed = stretch_points(series, "dashed", through_dot=True)
    dodged = layers.dodged(curves("series"))
    levels = dodged.where(as_dots)
    level_dot = {"size": 26, "strokeWidth": 1, "opacity": 0.85}
    return _between_two_axes(
        4,
        layers.shading(),
        layers.bands(),
        layers.zero_rule(),
        *layers.cut_off(),
        *_thin_lines(),
        layers.cursor(),
        layers.intervals(),
        layers.covered_lines(solid),
        line("seriesDashed", dashed, strokeWidth=1.6, strokeDash=[3, 4], opacity=0.7),
        line("series", solid, strokeWidth=heavy(2.2)),
        layers.point_dots("levels", levels, "solid", **level_dot),
        layers.point_dots("hollowLevels", levels, "dashed", **level_dot),
        layers.own_dots("dots", dodged, size=95, strokeWidth=1, opacity=0.85),
        layers.end_labels(),
    )


def _claim() -> Spec:
    """The lines that a sentence speaks of, with the values that it quotes written on them."""
    solid, dashed = (stretch_points(curves("series"), part) for part in ("solid", "dashed"))
    return layered(
        *layers.given_axes(),
        layers.shading(),
        layers.rules(),
        line("seriesDashed", dashed, strokeWidth=1.5, strokeDash=[3, 3]),
        line("series", solid, strokeWidth=expr("plot.nominal ? 1.2 : 2.2")),
        layers.points(),
        *layers.texts(halo=True, fontWeight="bold"),
        layers.end_labels(),
    )


def _panel() -> Spec:
    """Thin curves and nothing else: one panel of a lineup."""
    return layered(*layers.fitted_axes(tick_count=4), *_thin_lines())


def _spark() -> Spec:
    """Thin curves without axes, small enough for a table's cell."""
    solid = stretch_points(curves("rows"), "solid")
    return layered(many_lines("solid", solid, strokeWidth=0.9, opacity=0.65))


def _strip() -> Spec:
    """A low chart beneath another: bars of the data's distribution, or one filled curve."""
    bars = source("bars").calculate(y2="0")
    return layered(
        *layers.given_axes(),
        layers.shading(),
        bars.draw("bars", "rect", X | Y | X2 | Y2, fill=colour("bar")),
        layers.bands(),
        line("series", stretch_points(curves("series"), "solid"), strokeWidth=2.2),
    )


def _diagram() -> Spec:
    """Boxes, rules, dots and words that were placed beforehand: a ranking, scatter or matrix."""
    return layered(
        *layers.given_axes(), layers.boxes(), layers.rules(), layers.points(), *layers.texts()
    )


def _heat() -> Spec:
    """A heat map of cells, with contours, a dot for the rows in each cell, and hatching if none."""
    cells = source("cells").painted()
    cells = cells.calculate(
        x="datum.across / plot.columns",
        x2="(datum.across + 1) / plot.columns",
        y="datum.up",
        y2="datum.up + 1",
    )
    corners = source("contours").flatten("x", "y")
    counted = cells.where("datum.count > 0").calculate(
        x="(datum.x + datum.x2) / 2", y="datum.y + 0.5"
    )
    size = expr("max(5, plot.largestDot * datum.count / plot.mostRows)")
    dot = {"fill": "#111111bb", "stroke": "#ffffff99", "strokeWidth": 1, "opacity": 0.85}
    lit = cells.where("datum.row == plot_lit")
    box = X | Y | X2 | Y2
    return layered(
        cells.draw("cells", "rect", box | FILL | STROKE, strokeWidth=0.5),
        line("contours", corners, order=False, stroke=colour("ink"), strokeWidth=0.9, opacity=0.6),
        *_hatching(cells.where("datum.count == 0")),
        counted.draw("counts", "point", X | Y, size=size, **dot),
        lit.draw("lit", "rect", box, filled=False, stroke=colour("focus"), strokeWidth=2.5),
        *layers.given_axes(),
    )


def _hatching(cells: Records) -> list[Spec]:
    """Three diagonals a cell. Each is dark on a light edge, so that it shows on any colour."""
    diagonals = (
        cells.calculate(shift="[-0.5, 0, 0.5]")
        .flatten("shift")
        .calculate(
            x="(datum.across + max(0, datum.shift)) / plot.columns",
            x2="(datum.across + 1 + min(0, datum.shift)) / plot.columns",
            y="datum.up + max(0, -datum.shift)",
            y2="datum.up + 1 + min(0, -datum.shift)",
        )
    )
    ends = X | Y | X2 | Y2
    return [
        diagonals.draw("edging", "rule", ends, stroke="#ffffff", strokeWidth=2.5, opacity=0.55),
        diagonals.draw("hatching", "rule", ends, stroke="#222222", strokeWidth=0.8, opacity=0.75),
    ]


_KINDS: dict[Kind, Callable[[], Spec]] = {
    "curves": _curves,
    "lines": _lines,
    "claim": _claim,
    "panel": _panel,
    "spark": _spark,
    "strip": _strip,
    "diagram": _diagram,
    "heat": _heat,
}
