"""
Each kind of chart on a page, as Vega-Lite with no data. The script binds records to the named data
sets, and
limits and labels to the parameters, so no user's text is ever a field, a key or an expression.
"""

from functools import cache
from typing import Any

import altair as alt

_INK, _MUTED, _RULE = (f"var(--{name})" for name in ("ink", "muted", "rule"))
_PARAMETERS: dict[str, Any] = {
    "xDomain": [0, 1], "xTicks": [], "xLabels": [], "xAngle": 0,
    "yDomain": [0, 1], "yTicks": [], "yLabels": [], "yGrid": True,
    "rightTicks": [], "rightLabels": [],
    "lineOpacity": 0.4,
}  # fmt: skip
_LAYERS = {
    "curves": (
        "axes",
        "right",
        "shade",
        "band",
        "zero",
        "dashed",
        "solid",
        "dots",
        "halo",
        "ale",
        "bold",
        "focus",
        "focusDots",
    ),
    "lines": ("axes", "zero", "dashed", "solid", "covered", "boldDashed", "bold", "dots"),
    "strip": ("axes", "shade", "boxes", "band", "bold"),
    "panel": ("axes", "solid"),
    "heat": ("boxes", "contours", "veil", "dots", "axes"),
}


@cache
def specs(*kinds: str) -> dict[str, dict[str, Any]]:
    # Validation would cost more than all the rest; the tests do it instead.
    parameters = [
        alt.param(name=name, value=value).param.to_dict(validate=False)
        for name, value in _PARAMETERS.items()
    ]
    frame = alt.LayerChart(
        layer=[],
        autosize=alt.AutoSizeParams(type="none"),
        background="transparent",
        resolve=alt.Resolve(axis=alt.AxisResolveMap(x="independent", y="independent")),
        config=_config(),
    )
    with alt.theme.enable("none"):
        shared = frame.to_dict(validate=False) | {"params": parameters}
    del shared[
        "$schema"
    ]  # the runtime may be of another version than Altair's, and would warn of it
    return {kind: shared | {"layer": [_layer(name) for name in _LAYERS[kind]]} for kind in kinds}


@cache
def _layer(name: str) -> dict[str, Any]:
    x, y = _position("x"), _position("y")
    colour, opacity = _as_given("colour"), alt.ExprRef("lineOpacity")
    line = {
        "x": x,
        "y": y,
        "detail": alt.Detail(field="id", type="nominal"),
        "stroke": alt.Stroke(**colour),
    }
    box = {"x": x, "x2": alt.X2(field="x2"), "y": y, "y2": alt.Y2(field="y2")}
    dot = {
        "x": x,
        "y": y,
        "fill": alt.Fill(**_as_given("fill")),
        "stroke": alt.Stroke(**colour),
        "size": alt.Size(field="size", type="quantitative", scale=None),
    }
    width = alt.StrokeWidth(field="width", type="quantitative", scale=None)
    path = {"type": "line", "order": False, "strokeJoin": "round"}
    marks: dict[str, tuple[dict[str, Any], dict[str, Any]]] = {
        "axes": (
            {"type": "point"},
            {"x": _position("x", _x_axis()), "y": _position("y", _y_axis())},
        ),
        "right": (
            {"type": "point"},
            {"y": _position("y", _axis("right", orient="right", grid=False))},
        ),
        "shade": ({"type": "rect", "fill": "var(--wash)"}, {"x": x, "x2": alt.X2(field="x2")}),
        "band": (
            {"type": "area", "fill": "var(--accent)", "opacity": 0.2},
            {"x": x, "y": y, "y2": alt.Y2(field="y2")},
        ),
        "zero": ({"type": "rule", "stroke": _MUTED, "strokeWidth": 0.7}, {"y": y}),
        "solid": (path | {"strokeWidth": 1, "opacity": opacity}, line),
        "dashed": (
            path
            | {
                "strokeWidth": 0.9,
                "strokeDash": [3, 3],
                "opacity": alt.ExprRef("lineOpacity * 0.8"),
            },
            line,
        ),
        "halo": (path | {"strokeWidth": 5.5, "opacity": 0.85}, line),
        "covered": (path | {"opacity": 0.6}, line | {"strokeWidth": width}),
        "bold": (path | {"strokeWidth": 2.2}, line),
        "ale": (
            path | {"strokeWidth": 2.2, "stroke": _INK, "strokeDash": [5, 3]},
            {"x": x, "y": y},
        ),
        "boldDashed": (path | {"strokeWidth": 1.6, "strokeDash": [3, 4], "opacity": 0.6}, line),
        "focus": (
            path | {"strokeWidth": 2.6},
            line | {"strokeDash": alt.StrokeDash(**_as_given("dash"))},
        ),
        "dots": ({"type": "point", "strokeWidth": 1, "opacity": 0.85}, dot),
        "focusDots": ({"type": "point", "strokeWidth": 2, "opacity": 1}, dot),
        "boxes": (
            {"type": "rect", "strokeWidth": 0.5},
            box | {"fill": alt.Fill(**colour), "stroke": alt.Stroke(**colour)},
        ),
        "veil": ({"type": "rect", "fill": "url(#veil)"}, box),
        "contours": (path | {"strokeWidth": 0.9, "opacity": 0.6}, line),
    }
    mark, encoding = marks[name]
    unit = alt.UnitSpec(
        data=alt.NamedData(name), mark=alt.MarkDef(**mark), encoding=alt.Encoding(**encoding)
    )
    return dict(unit.to_dict(validate=False))


def _as_given(field: str) -> dict[str, Any]:
    return {"field": field, "type": "nominal", "scale": None}


def _position(channel: str, axis: alt.Axis | None = None) -> Any:
    scale = alt.Scale(domain=alt.ExprRef(f"{channel}Domain"), nice=False, zero=False, padding=0)
    return (alt.X if channel == "x" else alt.Y)(
        field=channel, type="quantitative", scale=scale, axis=axis, stack=None
    )


def _axis(side: str, **options: Any) -> alt.Axis:
    label = f"{side}Labels[indexof({side}Ticks, datum.value)]"
    return alt.Axis(
        values=alt.ExprRef(f"{side}Ticks"), labelExpr=label, title=None, tickCount=200, **options
    )


def _x_axis() -> alt.Axis:
    return _axis(
        "x",
        orient="bottom",
        grid=False,
        domain=True,
        ticks=True,
        labelFlush=False,
        labelAngle=alt.ExprRef("xAngle"),
        labelAlign=alt.ExprRef("xAngle ? 'right' : 'center'"),
        labelBaseline=alt.ExprRef("xAngle ? 'middle' : 'top'"),
    )


def _y_axis() -> alt.Axis:
    return _axis("y", orient="left", grid=True, gridOpacity=alt.ExprRef("yGrid ? 1 : 0"))


def _config() -> alt.Config:
    axis = alt.AxisConfig(
        domain=False,
        domainColor=_MUTED,
        ticks=False,
        tickSize=4,
        tickColor=_MUTED,
        gridColor=_RULE,
        labelColor=_MUTED,
        labelFont="inherit",
        labelFontSize=11,
        labelLimit=96,
        labelPadding=5,
        labelOverlap=False,
        aria=False,
    )
    # Every record is valid, and testing each through the expression interpreter would slow every
    # chart.
    marks = alt.MarkConfig(aria=False, invalid=None)
    return alt.Config(axis=axis, view=alt.ViewConfig(stroke=None), aria=False, mark=marks)
