"""
Turns the records of `geometry.Lines` into marks: lines, dots and bands.

The steps are Vega-Lite transforms, because they depend on what the reader chooses: the point at
which curves are centred (`plot.anchor`) and the spacing of the grid (`plot.x`).
"""

from typing import Any

import altair as alt

from icereport.report.charts.plot import DEFAULT_VALUES

# Vega-Lite takes no parameter as an axis' title, so these stand in until the title is known.
X_TITLE = "<x title>"
Y_TITLE = "<y title>"

# The vertical axis leaves a margin around the extent. A flat line gets an axis of sensible size,
# and not a magnified rounding error.
_COMPUTED_PARAMETERS = {
    "plot_extent": "plot.alsoCover ? [min(plot.extent[0], plot.alsoCover[0]), "
    "max(plot.extent[1], plot.alsoCover[1])] : plot.extent",
    "plot_size": "max(abs(plot_extent[0]), abs(plot_extent[1]))",
    "plot_margin": "span(plot_extent) > 1e-10 * plot_size ? 0.04 * span(plot_extent) "
    ": (0.1 * plot_size || 1)",
    "plot_domain": "[plot_extent[0] - plot_margin, plot_extent[1] + plot_margin]",
}

# The first of these conditions that holds gives the label of a tick on a fitted axis.
_HEIGHT_LABELS = (
    ("datum.value == 0", "'0'"),
    ("plot.percent", "format(datum.value, '~%')"),
    ("plot_size < 1e-4 || plot_size >= 1e15", "format(datum.value, '~e')"),
    (
        "plot_size >= 1e4 && span(plot_domain) > plot_size / 100",
        "replace(format(datum.value, '~s'), 'G', 'B')",
    ),
)

_EXP = (
    "format(exp(datum.value), abs(datum.value) > 13 || datum.value < -7 ? '.1~e' "
    ": span(plot_domain) > 1 ? ',.2~r' : span(plot_domain) > 0.1 ? ',.3~r' : ',.5~r')"
)
# The label of a tick on the second axis, by the plot's `secondAxis`.
SECOND_AXIS_LABELS = {
    "share": "format(datum.value, '~%')",
    "exp": _EXP,
    "factor": f"'× ' + {_EXP}",
    "probability": "datum.value < -9 ? '<0.01%' : datum.value > 9 ? '>99.99%' "
    ": format(1 / (1 + exp(-datum.value)), abs(datum.value) > 6 || span(plot_domain) < 0.1 "
    "? '.2%' : abs(datum.value) > 3 || span(plot_domain) < 1 ? '.1%' : '.0%')",
}


def parameters() -> list[dict[str, Any]]:
    """A chart's own parameters. `plot_lit` is the index of the highlighted row."""
    given: list[dict[str, Any]] = [
        {"name": "plot", "value": DEFAULT_VALUES},
        {"name": "plot_lit", "value": -1},
    ]
    return given + [{"name": name, "expr": expr} for name, expr in _COMPUTED_PARAMETERS.items()]


def source(name: str) -> alt.Chart:
    """A layer that reads one of the plot's data sets."""
    return alt.Chart(alt.NamedData(f"plot_{name}"))


def once() -> alt.Chart:
    """A layer with a single record, in which `y` is 0."""
    return alt.Chart(alt.sequence(0, 1, as_="y"))


def colour(name: str) -> alt.ExprRef:
    """One of the palette's colours."""
    return alt.ExprRef(f"palette.{name}")


def x(field: str = "x") -> alt.X:
    """A horizontal position, from 0 to 1."""
    scale = alt.Scale(domain=[0, 1], nice=False, zero=False, padding=0)
    return alt.X(f"{field}:Q", scale=scale, axis=None, stack=None)


def y(field: str = "y", domain: str = "plot_domain") -> alt.Y:
    """A vertical position. `domain` is an expression for the ends of the axis."""
    scale = alt.Scale(domain=alt.ExprRef(domain), nice=False, zero=False, padding=0)
    return alt.Y(f"{field}:Q", scale=scale, axis=None, stack=None)


def fitted_axes(tick_count: int) -> alt.Chart:
    """Axes whose vertical one covers the plot's extent, with round ticks."""
    label = "".join(f"{condition} ? {text} : " for condition, text in _HEIGHT_LABELS)
    axis = alt.Axis(
        orient="left", title=None, tickCount=tick_count, labelExpr=label + "datum.label"
    )
    return _axes(y().axis(axis))


def given_axes(grid: bool) -> alt.Chart:
    """Axes whose vertical one spans the extent exactly, with the plot's own ticks."""
    axis = _labelled_axis("plot.yTicks", "plot.yLabels", orient="left", title=Y_TITLE, grid=grid)
    return _axes(y(domain="plot.extent").axis(axis))


def second_axis() -> alt.Chart:
    """A vertical axis on the right, which gives the heights in other terms."""
    labels = SECOND_AXIS_LABELS.items()
    label = "".join(f"plot.secondAxis == '{key}' ? ({text}) : " for key, text in labels)
    axis = alt.Axis(orient="right", title=None, grid=False, tickCount=5, labelExpr=label + "''")
    domain = "[plot_domain[0] / (plot.range || 1), plot_domain[1] / (plot.range || 1)]"
    return source("nothing").mark_point().encode(y(domain=domain).axis(axis))


def layered(*layers: alt.Chart) -> alt.LayerChart:
    """Layers on shared scales, of which only one has axes."""
    return alt.layer(*layers).resolve_axis(x="independent", y="independent")


def config() -> dict[str, Any]:
    """The style of every chart."""
    axis = alt.AxisConfig(
        domain=False,
        domainColor=colour("muted"),
        ticks=False,
        tickSize=4,
        tickColor=colour("muted"),
        gridColor=colour("rule"),
        labelColor=colour("muted"),
        labelFontSize=11,
        labelLimit=0,
        labelPadding=5,
        labelOverlap=False,
        titleColor=colour("muted"),
        titleFontSize=12,
        titleFontWeight="normal",
        aria=False,
    )
    # The definitions leave out invalid points themselves. A second test would slow every chart.
    marks = alt.MarkConfig(aria=False, invalid=None)
    style = alt.Config(axis=axis, mark=marks, view=alt.ViewConfig(stroke=None), aria=False)
    return style.to_dict(validate=False)


def _axes(vertical: alt.Y) -> alt.Chart:
    axis = _labelled_axis(
        "plot.ticks.values",
        "plot.ticks.labels",
        orient="bottom",
        title=X_TITLE,
        grid=False,
        domain=True,
        ticks=True,
        labelFlush=False,
        labelAngle=alt.ExprRef("plot.ticks.angle"),
        labelAlign=alt.ExprRef("plot.ticks.angle ? 'right' : 'center'"),
        labelBaseline=alt.ExprRef("plot.ticks.angle ? 'middle' : 'top'"),
    )
    return source("nothing").mark_point().encode(x().axis(axis), vertical)


def _labelled_axis(values: str, labels: str, **options: Any) -> alt.Axis:
    return alt.Axis(
        values=alt.ExprRef(values),
        labelExpr=f"{labels}[indexof({values}, datum.value)]",
        tickCount=1000,  # or else Vega drops some of a long list
        **options,
    )


_LONE_POINT_HALF_WIDTH = 0.025  # a point with no neighbour is drawn as a short level stroke
_DODGE = 0.18  # between two lines' dots, as a share of a level's room
_SAME_HEIGHT = 0.01  # of the vertical axis
_MOSTLY = 0.85  # a line is covered if another lies on this share of its points


def curves(name: str, only_if: str | None = None) -> alt.Chart:
    """A data set of curves, each with its `paint` and the `level` that centring takes off."""
    chart = source(name).transform_filter("!datum.far")
    if only_if:
        chart = chart.transform_filter(only_if)
    chart = chart.transform_filter(f"!isValid(plot.anchor) || {_has_height('plot.anchor')}")
    return chart.transform_calculate(
        level=f"isValid(plot.anchor) ? {_at('datum.curve', 'plot.anchor')} : 0",
        paint="palette[datum.colour]",
    )


def stretch_points(chart: alt.Chart, stretches: str, through_dot: bool = False) -> alt.Chart:
    """
    A record for each corner of each curve's "solid" or "dashed" stretches.

    With `through_dot`, the row's own value and prediction make one more corner, at step -1.
    """
    first_step = "0"
    place = "clamp(floor(datum.first) + datum.step, datum.first, datum.last)"
    height = _at("datum.curve", "datum.place")
    if through_dot:
        has_dot = "isValid(datum.prediction) && datum.first < datum.dot && datum.dot < datum.last"
        first_step = f"{has_dot} ? -1 : 0"
        place = f"datum.step < 0 ? datum.dot : {place}"
        height = f"datum.step < 0 ? datum.prediction : {height}"

    chart = _each_stretch(chart, stretches).transform_calculate(
        line="datum.row + ':' + datum.first",
        step=f"sequence({first_step}, max(2, ceil(datum.last) - floor(datum.first) + 1))",
    )
    sideways = f"datum.first == datum.last ? (2 * datum.step - 1) * {_LONE_POINT_HALF_WIDTH} : 0"
    return chart.transform_flatten(["step"]).transform_calculate(
        place=place,
        x=f"{_at('plot.x', 'datum.place')} + ({sideways})",
        y=f"({height}) - datum.level",
    )


def line(name: str, points: alt.Chart, **style: Any) -> alt.Chart:
    """A line through each stretch's points, in the curve's own colour unless `stroke` is given."""
    chart = points.mark_line(strokeJoin="round", **style).encode(x(), y(), detail="line:N")
    if "stroke" not in style:
        chart = chart.encode(alt.Stroke("paint:N", scale=None))
    return named(name, chart)


def covered_lines(points: alt.Chart) -> alt.Chart:
    """A wide line beneath each one that later lines lie on, and would otherwise hide."""
    later_lines = alt.WindowFieldDef.from_dict({"op": "count", "as": "later"}, validate=False)
    counted = (
        points.transform_calculate(
            height=f"round(datum.y / ({_SAME_HEIGHT} * span(plot_domain)))",
        )
        .transform_window(
            [later_lines],
            groupby=["x", "height"],
            sort=[alt.SortField("row", order="descending")],
        )
        .transform_joinaggregate(lines_here="mean(later)", groupby=["line"])
        .transform_calculate(covers=f"floor(datum.lines_here - {_MOSTLY})")
        .transform_filter("datum.covers > 0")
        .transform_calculate(width="min(3 + 4 * datum.covers, 15)")
    )
    return line("covered", counted, opacity=0.6).encode(alt.StrokeWidth("width:Q", scale=None))


def dodged(chart: alt.Chart) -> alt.Chart:
    """Give each curve a `dodge` to the side, so that dots at one level do not hide each other."""
    from_middle = "(datum.row - (datum.count - 1) / 2)"
    dodge = f"{from_middle} * {_DODGE} / max(length(plot.x), datum.count)"
    counted = chart.transform_joinaggregate(count="count()")
    return counted.transform_calculate(dodge=f"plot.levelsAsDots && plot.nominal ? {dodge} : 0")


def own_dots(name: str, chart: alt.Chart, **style: Any) -> alt.Chart:
    """A dot on each curve at its row's own value."""
    known = f"isValid(datum.prediction) || {_has_height('datum.dot')}"
    height = f"isValid(datum.prediction) ? datum.prediction : {_at('datum.curve', 'datum.dot')}"
    placed = chart.transform_filter(f"isValid(datum.dot) && ({known})").transform_calculate(
        x=f"{_at('plot.x', 'datum.dot')} + (datum.dodge || 0)",
        y=f"({height}) - datum.level",
        fill="datum.hollow ? palette.paper : datum.paint",
    )
    return _dots(name, placed, **style)


def point_dots(name: str, chart: alt.Chart, stretches: str, **style: Any) -> alt.Chart:
    """A dot at each grid point of the "solid" or "dashed" stretches. Dashed ones are hollow."""
    placed = (
        _each_stretch(chart, stretches)
        .transform_calculate(place="sequence(ceil(datum.first), floor(datum.last) + 1)")
        .transform_flatten(["place"])
        .transform_calculate(
            x="plot.x[datum.place] + (datum.dodge || 0)",
            y="datum.curve[datum.place] - datum.level",
            fill="palette.paper" if stretches == "dashed" else "datum.paint",
        )
    )
    return _dots(name, placed, **style)


def bands(domain: str = "plot_domain") -> alt.Chart:
    """An area between `low` and `high`, which are lists with an entry for each grid point."""
    points = (
        source("bands")
        .transform_window(band="row_number()")
        .transform_calculate(place="sequence(length(datum.low))", paint="palette[datum.colour]")
        .transform_flatten(["low", "high", "place"])
        .transform_calculate(x="plot.x[datum.place]")
    )
    area = points.mark_area(opacity=0.2, invalid="break-paths-filter-domains")
    fill = alt.Fill("paint:N", scale=None)
    return named("bands", area.encode(x(), y("low", domain), fill, y2="high:Q", detail="band:N"))


def intervals() -> alt.Chart:
    """A vertical rule from `low` to `high` at each record's `place`."""
    placed = source("intervals").transform_calculate(
        x=_at("plot.x", "datum.place"), paint="palette[datum.colour]"
    )
    rules = placed.mark_rule(strokeWidth=1.4, opacity=0.7)
    stroke = alt.Stroke("paint:N", scale=None)
    return named("intervals", rules.encode(x(), y("low"), stroke, y2="high:Q"))


def shading() -> alt.Chart:
    """A tint over each stretch of the axis from the place `first` to the place `last`."""
    ends = source("shading").transform_calculate(
        x=_at("plot.x", "datum.first"), x2=_at("plot.x", "datum.last")
    )
    return named("shading", ends.mark_rect(fill=colour("wash")).encode(x(), x2="x2:Q"))


def cursor() -> alt.Chart:
    """A vertical rule at the grid point that the reader points at, which `plot_lit` gives."""
    at = once().transform_filter("plot.hasCursor && plot_lit >= 0")
    rule = at.transform_calculate(x="plot.x[plot_lit]").mark_rule(stroke=colour("focus"))
    return named("cursor", rule.encode(x()))


def zero_rule() -> alt.Chart:
    """A rule at zero, on plots that ask for one."""
    zero = once().transform_filter("plot.zero && inrange(0, plot_domain)")
    return named("zero", zero.mark_rule(stroke=colour("muted"), strokeWidth=0.7).encode(y()))


def cut_off() -> list[alt.Chart]:
    """A rule at the height `y` of a decision's cut-off, and its `label`."""
    shown = source("cutOff").transform_filter("inrange(datum.y, plot_domain)")
    rule = shown.mark_rule(stroke=colour("fail"), strokeWidth=1.2, strokeDash=[6, 3])
    style: dict[str, Any] = {"x": "width", "align": "right", "baseline": "bottom", "dy": -4}
    labelled = shown.transform_filter("plot.labelCutOff")
    halo = labelled.mark_text(
        **style, fontSize=11, strokeJoin="round", stroke=colour("paper"), strokeWidth=5
    )
    label = labelled.mark_text(**style, fontSize=11, fill=colour("fail"))
    texts = [text.encode(y(), text="label:N") for text in (halo, label)]
    return [named("cutOff", rule.encode(y())), *texts]


def end_labels() -> alt.Chart:
    """Each record's lines of `text` to the right of the chart, centred on the height `y`."""
    labels = source("labels").transform_calculate(paint="palette[datum.colour]")
    text = labels.mark_text(
        x="width",
        dx=5,
        dy=alt.ExprRef("-6.5 * (length(datum.text) - 1)"),
        align="left",
        fontSize=12,
        fontWeight=600,
        lineHeight=13,
        text=alt.ExprRef("datum.text"),
    )
    return named("labels", text.encode(y(), alt.Fill("paint:N", scale=None)))


def named(name: str, chart: alt.Chart) -> alt.Chart:
    """Name a layer. In the SVG, its marks then have a class that starts `plot_<name>Layer`."""
    return chart.properties(name=f"plot_{name}Layer")


def _dots(name: str, placed: alt.Chart, **style: Any) -> alt.Chart:
    paints = (alt.Fill("fill:N", scale=None), alt.Stroke("paint:N", scale=None))
    return named(name, placed.mark_point(**style).encode(x(), y(), *paints))


def _each_stretch(chart: alt.Chart, stretches: str) -> alt.Chart:
    flat = chart.transform_flatten([stretches], as_=["stretch"])
    return flat.transform_calculate(first="datum.stretch[0]", last="datum.stretch[1]")


def _at(values: str, place: str) -> str:
    """An expression for a list's value at a fractional index."""
    before = f"{values}[floor({place})]"
    after = f"{values}[ceil({place})]"
    return f"({place} % 1 ? lerp([{before}, {after}], {place} % 1) : {values}[{place}])"


def _has_height(place: str) -> str:
    return f"(isValid(datum.curve[floor({place})]) && isValid(datum.curve[ceil({place})]))"
