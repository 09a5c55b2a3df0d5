"""Sets plots side by side in one Altair chart, with titles and legends, for a notebook."""

import json
import re
import textwrap
from collections.abc import Sequence
from typing import Any

import altair as alt
import vl_convert
from altair.utils.schemapi import debug_mode

from icereport.report.charts import layers
from icereport.report.charts.colours import palette
from icereport.report.charts.definitions import definition
from icereport.report.charts.drawing import STRIP_HEIGHT, drawable, fitted, require_v8
from icereport.report.charts.layers import Spec
from icereport.report.charts.plot import Plot


def chart_of(
    plots: Sequence[Plot],
    width: int,
    height: int = 240,
    columns: int = 3,
    title: str | list[str] = "",
) -> alt.ConcatChart:
    """Plots side by side, each with a plotting area of `width` by `height` pixels."""
    spec = _spec_of(plots, width, height)
    spec["columns"] = columns
    if title:
        spec["title"] = _heading([title] if isinstance(title, str) else title, [])
    with debug_mode(False):  # Altair validates the whole chart when it is shown or saved
        views = [_as_altair(view) for view in spec.pop("concat")]
        params = [alt.VariableParameter(**param) for param in spec.pop("params")]
        return alt.ConcatChart(concat=views, params=params, **spec)


def multiples_chart(plots: Sequence[Plot], title: str) -> alt.ConcatChart:
    """Small charts, four to a line. A lone one is drawn larger."""
    if len(plots) == 1:
        return chart_of(plots, width=380, height=260, title=title)
    return chart_of(plots, width=190, height=130, columns=4, title=title)


def image(chart: alt.TopLevelMixin, suffix: str) -> bytes:
    """An SVG if `suffix` is ".svg", and otherwise a PNG. Nothing is fetched."""
    require_v8()
    spec = drawable(chart.to_dict(validate=False))
    if suffix == ".svg":
        return vl_convert.vegalite_to_svg(spec, allowed_base_urls=[]).encode()
    return vl_convert.vegalite_to_png(spec, scale=2, allowed_base_urls=[])


def _spec_of(plots: Sequence[Plot], width: int, height: int) -> Spec:
    spec: Spec = {
        "concat": [],
        "spacing": 24,
        "params": [{"name": "palette", "value": palette()}],
        "datasets": {},
        "config": _style(),
    }
    shares_legend = all(plot.legend == plots[0].legend for plot in plots)
    if not shares_legend:
        spec["resolve"] = {"scale": {"color": "independent"}}
    for index, plot in enumerate(plots):
        view = _bind(spec, plot, f"plot{index}", width, plot.height or height)
        if plot.title or plot.caption:
            remarks = [plot.caption, *plot.notes]
            lines = [line for text in remarks for line in textwrap.wrap(text, width // 5)]
            view["title"] = _heading([plot.title], lines)
        if plot.legend and (not shares_legend or index == 0):
            view["layer"].append(_legend(plot))
        if plot.strip is not None:
            strip = _bind(spec, plot.strip, f"strip{index}", width, STRIP_HEIGHT)
            strip["title"] = _heading([""], [plot.strip.caption]) | {"offset": 2}
            view = {"vconcat": [view, strip], "spacing": 0}
        spec["concat"].append(view)
    return spec


def _style() -> Spec:
    """The charts' style, with that of the titles and legends which the page sets in HTML."""
    colours = palette()
    title = {"anchor": "start", "frame": "group", "fontSize": 13, "color": colours["ink"]}
    title |= {"subtitleColor": colours["muted"], "subtitleFontSize": 11}
    legend = {"orient": "bottom", "labelLimit": 0, "labelFontSize": 11, "symbolOpacity": 1}
    return layers.config() | {"title": title, "legend": legend | {"titleLimit": 0}}


def _bind(spec: Spec, plot: Plot, name: str, width: int, height: int) -> Spec:
    """Add a plot's data and parameters to `spec` under their own `name`, and return its view."""
    values, data = fitted(plot, width, height)
    given, *others = json.loads(_renamed(layers.parameters(), name))
    spec["params"] += [given | {"value": values}, *others]

    view = _renamed(definition(plot.kind), name)
    for key in re.findall(rf'"data": {{"name": "{name}_(\w+)"', view):
        spec["datasets"][f"{name}_{key}"] = data.get(key, [])
    return {**json.loads(view), "width": width, "height": height}


def _renamed(part: Any, name: str) -> str:
    """Part of a definition as JSON, with `name` for "plot", so that charts can share one spec."""
    return re.sub(r"\bplot(?=[._\"])", name, json.dumps(part))


def _heading(lines: list[str], beneath: list[str]) -> Spec:
    parts = {"text": lines, "subtitle": beneath}
    return {key: list(map(_as_title, texts)) for key, texts in parts.items() if texts}


def _as_title(text: str) -> str:
    """Vega fails on a title that every JavaScript object has as a key, such as "constructor"."""
    return f"{text} "  # it trims the space as it draws


def _legend(plot: Plot) -> Spec:
    """A layer with no marks, whose colour scale gives the legend."""
    labels = [label for label, _ in plot.legend]
    colours = [palette()[name] for _, name in plot.legend]
    columns = 5 if max(map(len, labels)) <= 14 else 1
    colour = {
        "field": "label",
        "type": "nominal",
        "scale": {"domain": labels, "range": colours},
        "legend": {
            "title": _as_title(plot.legend_title) if plot.legend_title else None,
            "columns": columns,
        },
    }
    no_records = {"sequence": {"start": 0, "stop": 0}}
    return {"data": no_records, "mark": "square", "encoding": {"color": colour}}


def _as_altair(view: Spec) -> Any:
    properties = dict(view)
    if "vconcat" in view:
        properties["vconcat"] = [_as_altair(part) for part in view["vconcat"]]
        return alt.VConcatChart(**properties)
    if "layer" in view:
        properties["layer"] = [_as_altair(part) for part in view["layer"]]
        return alt.LayerChart(**properties)
    properties["encoding"] = alt.FacetedEncoding(**view["encoding"])
    return alt.Chart(**properties)
