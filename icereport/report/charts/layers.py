"""
The layers that charts are built from, as Vega-Lite: axes, lines, dots, bands and labels.

A layer reads one of a plot's data sets, and the plot's values as `plot.<name>`. Curves become
points in Vega-Lite's transforms, because the steps depend on what the reader chooses: the point at
which curves are centred (`plot.anchor`) and the spacing of the grid (`plot.x`).

These are plain dictionaries, since importing Altair would take longer than writing a page does.
"""

from dataclasses import dataclass, replace
from typing import Any

from icereport.report.charts.plot import DEFAULT_VALUES

Spec = dict[str, Any]

# A fitted axis leaves a margin around the extent. A flat line gets an axis of sensible size, and
# not a magnified rounding error.
_COMPUTED_PARAMETERS = {
    "plot_extent": "plot.alsoCover ? [min(plot.extent[0], plot.alsoCover[0]), "
    "max(plot.extent[1], plot.alsoCover[1])] : plot.extent",
    "plot_size": "max(abs(plot_extent[0]), abs(plot_extent[1]))",
    "plot_margin": "plot.yTicks ? 0 : span(plot_extent) > 1e-10 * plot_size "
    "? 0.04 * span(plot_extent) : (0.1 * plot_size || 1)",
    "plot_domain": "[plot_extent[0] - plot_margin, plot_extent[1] + plot_margin]",
    # Heavy lines get thinner where they zigzag between many levels, or they would make a blob.
    "plot_weight": "plot.nominal ? clamp(plot.width / length(plot.x) / 22, 0.4, 1) : 1",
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
_SECOND_AXIS_LABELS = {
    "share": "format(datum.value, '~%')",
    "exp": _EXP,
    "factor": f"'× ' + {_EXP}",
    "probability": "datum.value < -9 ? '<0.01%' : datum.value > 9 ? '>99.99%' "
    ": format(1 / (1 + exp(-datum.value)), abs(datum.value) > 6 || span(plot_domain) < 0.1 "
    "? '.2%' : abs(datum.value) > 3 || span(plot_domain) < 1 ? '.1%' : '.0%')",
}

_LONE_POINT_HALF_WIDTH = 0.025  # a point with no neighbour is drawn as a short level stroke
_DODGE = 0.18  # between two lines' dots, as a share of a level's room
_SAME_HEIGHT = 0.01  # of the vertical axis
_MOSTLY = 0.85  # a line is covered if another lies on this share of its points


@dataclass(frozen=True)
class Records:
    """A data set, and the transforms that it has been through. Each step gives a new one."""

    data: Spec
    transforms: tuple[Spec, ...] = ()

    def then(self, *transforms: Spec) -> "Records":
        """These records after more transforms."""
        return replace(self, transforms=self.transforms + transforms)

    def where(self, condition: str) -> "Records":
        """Those for which an expression holds."""
        return self.then({"filter": condition})

    def calculate(self, **fields: str) -> "Records":
        """With new fields, each of which may use those before it."""
        return self.then(*({"calculate": value, "as": name} for name, value in fields.items()))

    def flatten(self, *fields: str) -> "Records":
        """A record for each entry of these lists."""
        return self.then({"flatten": list(fields)})

    def painted(self) -> "Records":
        """With `paint`, the value of the colour that each one names."""
        return self.calculate(paint="palette[datum.colour]")

    def inked(self) -> "Records":
        """The same for text, which needs a darker shade of the lighter colours."""
        return self.calculate(paint="palette[datum.colour + '-text'] || palette[datum.colour]")

    def draw(self, name: str, mark: str, encoding: Spec, **style: Any) -> Spec:
        """A layer of marks. In the SVG, they have a class that starts `plot_<name>Layer`."""
        return {
            "name": f"plot_{name}Layer",
            "data": self.data,
            "transform": list(self.transforms),
            "mark": {"type": mark, **style},
            "encoding": encoding,
        }


def source(name: str) -> Records:
    """One of the plot's data sets."""
    return Records({"name": f"plot_{name}"})


def once() -> Records:
    """A single record, in which `y` is 0."""
    return Records({"sequence": {"start": 0, "stop": 1, "as": "y"}})


def expr(expression: str) -> Spec:
    """A property that Vega works out as it draws."""
    return {"expr": expression}


def heavy(pixels: float) -> Spec:
    """The width of a heavy line."""
    return expr(f"{pixels} * plot_weight")


def colour(name: str) -> Spec:
    """One of the palette's colours."""
    return expr(f"palette.{name}")


def _position(field: str, domain: Any) -> Spec:
    scale = {"domain": domain, "nice": False, "zero": False, "padding": 0}
    return {"field": field, "type": "quantitative", "scale": scale, "axis": None, "stack": None}


# Encodings, which layers join with `|`. Across, a chart runs from 0 to 1.
X = {"x": _position("x", [0, 1])}
Y = {"y": _position("y", expr("plot_domain"))}
X2 = {"x2": {"field": "x2"}}
Y2 = {"y2": {"field": "y2"}}
STROKE = {"stroke": {"field": "paint", "type": "nominal", "scale": None}}
FILL = {"fill": {"field": "paint", "type": "nominal", "scale": None}}
_EACH_LINE = {"detail": {"field": "line", "type": "nominal"}}


def parameters() -> list[Spec]:
    """A chart's own parameters. `plot_lit` is the index of the highlighted row."""
    given: list[Spec] = [
        {"name": "plot", "value": DEFAULT_VALUES},
        {"name": "plot_lit", "value": -1},
    ]
    return given + [{"name": name, "expr": value} for name, value in _COMPUTED_PARAMETERS.items()]


def config() -> Spec:
    """The style of every chart."""
    axis = {
        "domain": False,
        "domainColor": colour("muted"),
        "ticks": False,
        "tickSize": 4,
        "tickColor": colour("muted"),
        "gridColor": colour("rule"),
        "labelColor": colour("muted"),
        "labelFontSize": 11,
        "labelLimit": 0,
        "labelLineHeight": 12,
        "labelPadding": 5,
        "labelOverlap": False,
        "title": None,
        "aria": False,
    }
    # The definitions leave out invalid points themselves. A second test would slow every chart.
    marks = {"aria": False, "invalid": None}
    return {"axis": axis, "mark": marks, "view": {"stroke": None}, "aria": False}


def layered(*layers: Spec) -> Spec:
    """Layers on shared scales, of which only one has axes."""
    return {"layer": list(layers), "resolve": {"axis": {"x": "independent", "y": "independent"}}}


def fitted_axes(tick_count: int) -> list[Spec]:
    """Axes whose vertical one covers the plot's extent, with round ticks."""
    label = "".join(f"{condition} ? {text} : " for condition, text in _HEIGHT_LABELS)
    return _axes({"tickCount": tick_count, "labelExpr": label + "datum.label"})


def given_axes() -> list[Spec]:
    """Axes whose vertical one spans the extent exactly, with the plot's own ticks."""
    axis = _labelled_axis("plot.yTicks", "plot.yLabels")
    return _axes(axis | {"gridOpacity": expr("plot.grid ? 1 : 0")})


def second_axis(tick_count: int) -> Spec:
    """A vertical axis on the right, which gives the heights in other terms."""
    labels = _SECOND_AXIS_LABELS.items()
    label = "".join(f"plot.secondAxis == '{key}' ? ({text}) : " for key, text in labels)
    axis = {"orient": "right", "grid": False, "tickCount": tick_count, "labelExpr": label + "''"}
    domain = "[plot_domain[0] / (plot.range || 1), plot_domain[1] / (plot.range || 1)]"
    vertical = _position("y", expr(domain)) | {"axis": axis}
    return source("nothing").draw("secondAxis", "point", {"y": vertical})


def _axes(vertical: Spec) -> list[Spec]:
    tick = "indexof(plot.ticks.values, datum.value)"
    is_quoted = f"indexof(plot.ticks.quoted, {tick}) >= 0"
    horizontal = _labelled_axis("plot.ticks.values", "plot.ticks.labels") | {
        "orient": "bottom",
        "grid": False,
        "domain": True,
        "domainOpacity": expr("plot.baseline ? 1 : 0"),
        "ticks": True,
        "labelFlush": False,
        "labelAngle": expr("plot.ticks.angle"),
        "labelAlign": expr("plot.ticks.angle ? 'right' : 'center'"),
        "labelBaseline": expr("plot.ticks.angle ? 'middle' : 'top'"),
        "labelOffset": expr(f"plot.ticks.shifts[{tick}] || 0"),
        "labelFontWeight": expr(f"{is_quoted} ? 'bold' : 'normal'"),
        "labelColor": expr(f"{is_quoted} ? palette.ink : palette.muted"),
    }
    encoding = {
        "x": X["x"] | {"axis": horizontal},
        "y": Y["y"] | {"axis": vertical | {"orient": "left"}},
    }
    # Vega-Lite takes no parameter as an axis' title, so titles are marks.
    placed = {name: expr(f"datum.{name}") for name in ("text", "x", "y", "align")}
    titles = source("titles").draw(
        "titles", "text", {}, **placed, baseline="top", fontSize=12, fill=colour("muted")
    )
    return [source("nothing").draw("axes", "point", encoding), titles]


def _labelled_axis(values: str, labels: str) -> Spec:
    return {
        "values": expr(values),
        "labelExpr": f"split({labels}[indexof({values}, datum.value)], '\\n')",
        "tickCount": 1000,  # or else Vega drops some of a long list
    }


def curves(name: str, only_if: str = "true") -> Records:
    """A data set of curves, each with its `paint` and the `level` that centring takes off."""
    can_centre = f"(!isValid(plot.anchor) || {_has_height('plot.anchor')})"
    shown = source(name).where(f"!datum.far && !datum.hidden && ({only_if}) && {can_centre}")
    level = f"isValid(plot.anchor) ? {_at('datum.curve', 'plot.anchor')} : 0"
    return shown.calculate(level=level).painted()


def stretch_points(records: Records, stretches: str, through_dot: bool = False) -> Records:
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

    steps = _each_stretch(records, stretches).calculate(
        line="datum.row + ':' + datum.first",
        step=f"sequence({first_step}, max(2, ceil(datum.last) - floor(datum.first) + 1))",
    )
    sideways = f"datum.first == datum.last ? (2 * datum.step - 1) * {_LONE_POINT_HALF_WIDTH} : 0"
    return steps.flatten("step").calculate(
        place=place,
        x=f"{_at('plot.x', 'datum.place')} + ({sideways})",
        y=f"({height}) - datum.level",
    )


def line(name: str, points: Records, **style: Any) -> Spec:
    """A line through each stretch's points, in the curve's own colour unless `stroke` is given."""
    paint = {} if "stroke" in style else STROKE
    return points.draw(name, "line", X | Y | _EACH_LINE | paint, strokeJoin="round", **style)


def many_lines(name: str, points: Records, **style: Any) -> Spec:
    """
    The same as `line`, for hundreds of curves.

    Vega compiles code anew for every line of a line mark, which takes most of a chart's time. So
    each of these is a point mark in the corner, whose shape is the line's path in pixels.
    """
    across = "round(100 * plot.width * datum.x) / 100"
    down = "round(100 * plot.height * (plot_domain[1] - datum.y) / span(plot_domain)) / 100"
    gathered = {"aggregate": [{"op": "values", "as": "points"}], "groupby": ["line", "paint"]}
    paths = (
        points.calculate(corner=f"{across} + ',' + {down}")
        .then(gathered)
        .calculate(path="'M' + join(pluck(datum.points, 'corner'), 'L')")
    )
    # A shape of size 4 is drawn as it is, unscaled.
    unscaled = {"x": 0, "y": 0, "size": 4, "shape": expr("datum.path")}
    return paths.draw(name, "point", STROKE, **unscaled, fill=None, strokeJoin="round", **style)


def covered_lines(points: Records) -> Spec:
    """A wide line beneath each one that later lines lie on, and would otherwise hide."""
    later_lines = {
        "window": [{"op": "count", "as": "later"}],
        "groupby": ["x", "height"],
        "sort": [{"field": "row", "order": "descending"}],
    }
    along_line = {
        "joinaggregate": [{"op": "mean", "field": "later", "as": "lines_here"}],
        "groupby": ["line"],
    }
    covered = (
        points.calculate(height=f"round(datum.y / ({_SAME_HEIGHT} * span(plot_domain)))")
        .then(later_lines, along_line)
        .calculate(covers=f"floor(datum.lines_here - {_MOSTLY})")
        .where("datum.covers > 0")
    )
    return line("covered", covered, opacity=0.6, strokeWidth=expr("min(3 + 4 * datum.covers, 15)"))


def dodged(records: Records) -> Records:
    """Give each curve a `dodge` to the side, so that dots at one level do not hide each other."""
    from_middle = "(datum.row - (datum.count - 1) / 2)"
    dodge = f"{from_middle} * {_DODGE} / max(length(plot.x), datum.count)"
    counted = records.then({"joinaggregate": [{"op": "count", "as": "count"}]})
    return counted.calculate(dodge=f"plot.levelsAsDots && plot.nominal ? {dodge} : 0")


def own_dots(name: str, records: Records, **style: Any) -> Spec:
    """A dot on each curve at its row's own value."""
    known = f"isValid(datum.prediction) || {_has_height('datum.dot')}"
    height = f"isValid(datum.prediction) ? datum.prediction : {_at('datum.curve', 'datum.dot')}"
    placed = records.where(f"isValid(datum.dot) && ({known})").calculate(
        x=f"{_at('plot.x', 'datum.dot')} + (datum.dodge || 0)",
        y=f"({height}) - datum.level",
    )
    return dots(name, placed, **style)


def point_dots(name: str, records: Records, stretches: str, size: float, **style: Any) -> Spec:
    """A dot at each grid point of the "solid" or "dashed" stretches. Dashed ones are hollow."""
    placed = (
        _each_stretch(records, stretches)
        .calculate(place="sequence(ceil(datum.first), floor(datum.last) + 1)")
        .flatten("place")
        .calculate(
            x="plot.x[datum.place] + (datum.dodge || 0)",
            y="datum.curve[datum.place] - datum.level",
            hollow="true" if stretches == "dashed" else "false",
        )
    )
    # Among many levels they shrink, so that they do not run together.
    fitting = expr(f"min({size}, pow(0.6 * plot.width / length(plot.x), 2))")
    return dots(name, placed, size=fitting, **style)


def dots(name: str, placed: Records, **style: Any) -> Spec:
    """A dot at each record's `x` and `y`, which may be `hollow`."""
    fill = expr("datum.hollow ? palette.paper : datum.paint")
    return placed.draw(name, "point", X | Y | STROKE, fill=fill, **style)


def bands() -> Spec:
    """An area between `low` and `high`, which are lists with an entry for each grid point."""
    points = (
        source("bands")
        .then({"window": [{"op": "row_number", "as": "line"}]})
        .calculate(place="sequence(length(datum.low))")
        .painted()
        .flatten("low", "high", "place")
        .calculate(x="plot.x[datum.place]", y="datum.low", y2="datum.high")
    )
    encoding = X | Y | Y2 | FILL | _EACH_LINE
    return points.draw("bands", "area", encoding, opacity=0.2, invalid="break-paths-filter-domains")


def intervals() -> Spec:
    """A vertical rule from `low` to `high` at each record's `place`."""
    ends = {"x": _at("plot.x", "datum.place"), "y": "datum.low", "y2": "datum.high"}
    placed = source("intervals").calculate(**ends).painted()
    return placed.draw("intervals", "rule", X | Y | Y2 | STROKE, strokeWidth=1.4, opacity=0.7)


def shading() -> Spec:
    """A tint over each stretch of the axis from the place `first` to the place `last`."""
    ends = source("shading").calculate(
        x=_at("plot.x", "datum.first"), x2=_at("plot.x", "datum.last")
    )
    return ends.draw("shading", "rect", X | X2, fill=colour("wash"), opacity=0.7)


def cursor() -> Spec:
    """A vertical rule at the grid point that the reader points at, which `plot_lit` gives."""
    at = once().where("plot.hasCursor && plot_lit >= 0").calculate(x="plot.x[plot_lit]")
    return at.draw("cursor", "rule", X, stroke=colour("focus"))


def zero_rule() -> Spec:
    """A rule at zero, on plots that ask for one."""
    zero = once().where("plot.zero && inrange(0, plot_domain)")
    return zero.draw("zero", "rule", Y, stroke=colour("muted"), strokeWidth=0.7)


def cut_off() -> list[Spec]:
    """A rule at the height `y` of a decision's cut-off, and its `label`."""
    shown = source("cutOff").where("inrange(datum.y, plot_domain)")
    rule = shown.draw(
        "cutOff", "rule", Y, stroke=colour("fail"), strokeWidth=1.2, strokeDash=[6, 3]
    )
    labelled = shown.where("plot.labelCutOff").calculate(paint="palette.fail")
    place = {"x": "width", "align": "right", "baseline": "bottom", "dy": -4}
    return [rule, *_on_halo("cutOffLabel", labelled, Y, text=expr("datum.label"), **place)]


def boxes() -> Spec:
    """A box from `x`, `y` to `x2`, `y2`, as deep in its colour as its `opacity`."""
    style = {"opacity": expr("datum.opacity"), "cursor": _LINK_CURSOR}
    return source("boxes").painted().draw("boxes", "rect", X | Y | X2 | Y2 | FILL, **style)


def rules() -> Spec:
    """A straight line from `x`, `y` to `x2`, `y2`, and `dx`, `dy` pixels on. It may be `dotted`."""
    style = {
        "x2Offset": expr("datum.dx || 0"),
        "y2Offset": expr("datum.dy || 0"),
        "strokeDash": expr("datum.dotted ? [1, 3] : []"),
        "strokeWidth": expr("datum.width || 1"),
    }
    return source("rules").painted().draw("rules", "rule", X | Y | X2 | Y2 | STROKE, **style)


def points() -> Spec:
    """A dot at each record's `x` and `y`."""
    style = {"size": 42, "strokeWidth": 1.4, "opacity": 1, "cursor": _LINK_CURSOR}
    return dots("points", _placed("points").painted(), **style)


def texts(halo: bool = False, **style: Any) -> list[Spec]:
    """Each record's lines of `text`, with its `align`, `dx` and `dy` pixels from `x` and `y`."""
    style |= {"text": expr("datum.text"), "align": expr("datum.align"), "cursor": _LINK_CURSOR}
    style |= {"dx": expr("datum.dx"), "dy": expr("datum.dy - 6 * (length(datum.text) - 1)")}
    both = _on_halo("texts", _placed("texts").inked(), X | Y, lineHeight=12, **style)
    return both if halo else both[1:]


def end_labels() -> Spec:
    """Each record's lines of `text` to the right of the chart, centred on the height `y`."""
    place = {"x": "width", "dx": 7, "dy": expr("-6.5 * (length(datum.text) - 1)"), "align": "left"}
    font = {"fontSize": 12, "fontWeight": 600, "lineHeight": 13}
    labels = source("labels").inked()
    return labels.draw("labels", "text", Y | FILL, text=expr("datum.text"), **place, **font)


_LINK_CURSOR = expr("datum.link ? 'pointer' : null")  # the page follows a record's `link`


def _placed(name: str) -> Records:
    """Records that give `x`, or else a `place` on the grid, which moves with the grid's spacing."""
    return source(name).calculate(x="isValid(datum.place) ? plot.x[datum.place] : datum.x")


def _on_halo(name: str, records: Records, encoding: Spec, **style: Any) -> list[Spec]:
    """Text over an outline in the paper's colour, which keeps it legible across lines."""
    halo = {"stroke": colour("paper"), "strokeWidth": 4, "strokeJoin": "round"}
    return [
        records.draw(f"{name}Halo", "text", encoding, fontSize=11, **style, **halo),
        records.draw(name, "text", encoding | FILL, fontSize=11, **style),
    ]


def _each_stretch(records: Records, stretches: str) -> Records:
    flat = records.then({"flatten": [stretches], "as": ["stretch"]})
    return flat.calculate(first="datum.stretch[0]", last="datum.stretch[1]")


def _at(values: str, place: str) -> str:
    """An expression for a list's value at a fractional index."""
    before = f"{values}[floor({place})]"
    after = f"{values}[ceil({place})]"
    return f"({place} % 1 ? lerp([{before}, {after}], {place} % 1) : {values}[{place}])"


def _has_height(place: str) -> str:
    return f"(isValid(datum.curve[floor({place})]) && isValid(datum.curve[ceil({place})]))"
