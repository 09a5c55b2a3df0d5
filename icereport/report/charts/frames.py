"""
The parts that all the chart definitions share: their scales, axes, parameters and style.

A definition holds no data and none of the user's text. It reads data sets named `plot_<name>`, the
parameter `plot` for values and labels, and the parameter `palette` for colours.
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
