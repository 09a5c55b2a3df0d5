"""Lays named curves over each other, in one small chart for each feature."""

import json
import re
import textwrap
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from functools import cache
from typing import Any, get_args

import altair as alt
import numpy as np
from altair.utils.schemapi import debug_mode

from icereport.report.charts import layers as frames
from icereport.report.charts.axes import Ticks, fit_ticks
from icereport.report.charts.colours import level_colours
from icereport.report.charts.definitions import definition
from icereport.report.charts.plot import DEFAULT_VALUES, Kind, Plot
from icereport.report.charts.series import in_order_of_effect, sweeps_plot
from icereport.report.page.assets import styles
from icereport.results.axis import Axis
from icereport.results.profiles import Sweep


@cache
def palette() -> dict[str, str]:
    """The page's light colours, by name."""
    found: dict[str, str] = {}
    for name, value in re.findall(r"--([\w-]+): (#\w+)", styles("theme")):
        found.setdefault(name, value)  # the dark ones come later
    return found


Spec = dict[str, Any]
_STRIP_HEIGHT = 40
_NO_TICKS = Ticks([], [], angle=0, room=0)


def chart_of(
    plots: Sequence[Plot], width: int, height: int, columns: int = 3, title: str | list[str] = ""
) -> alt.ConcatChart:
    """The same as `spec_of`, as an Altair chart."""
    spec = spec_of(plots, width, height, columns, title)
    with debug_mode(False):  # Altair validates the whole chart when it is shown or saved
        views = [_as_altair(view) for view in spec.pop("concat")]
        params = [alt.VariableParameter(**param) for param in spec.pop("params")]
        return alt.ConcatChart(concat=views, params=params, **spec)


def multiples_chart(plots: Sequence[Plot], title: str) -> alt.ConcatChart:
    """Small charts, four to a line. A lone one is drawn larger."""
    if len(plots) == 1:
        return chart_of(plots, width=380, height=260, title=title)
    return chart_of(plots, width=190, height=130, columns=4, title=title)


def spec_of(
    plots: Sequence[Plot], width: int, height: int, columns: int = 3, title: str | list[str] = ""
) -> Spec:
    """Plots side by side, each with a plotting area of `width` by `height` pixels."""
    spec: Spec = {
        "concat": [],
        "columns": columns,
        "spacing": 24,
        "params": [{"name": "palette", "value": palette()}],
        "datasets": {},
        "config": style(),
    }
    if title:
        spec["title"] = title
    shares_legend = all(plot.legend == plots[0].legend for plot in plots)
    if not shares_legend:
        spec["resolve"] = {"scale": {"color": "independent"}}
    for index, plot in enumerate(plots):
        view = _bind(spec, plot, f"plot{index}", width, height)
        if plot.title or plot.caption:
            view["title"] = _title(plot, width)
        if plot.legend and (not shares_legend or index == 0):
            view["layer"].append(_legend(plot))
        if plot.strip is not None:
            strip = _bind(spec, plot.strip, f"strip{index}", width, _STRIP_HEIGHT)
            strip["title"] = {"text": "", "subtitle": plot.strip.caption, "offset": 2}
            view = {"vconcat": [view, strip], "spacing": 0}
        spec["concat"].append(view)
    return spec


def style() -> Spec:
    """The charts' style, with that of the titles and legends which the page sets in HTML."""
    colours = palette()
    title = {"anchor": "start", "frame": "group", "fontSize": 13, "color": colours["ink"]}
    title |= {"subtitleColor": colours["muted"], "subtitleFontSize": 11}
    legend = {"orient": "bottom", "labelLimit": 420, "labelFontSize": 11, "symbolOpacity": 1}
    return frames.config() | {"title": title, "legend": legend}


def page_specs() -> dict[str, Spec]:
    """Each kind's definition as a page's script takes it. The page sets axis titles in HTML."""
    colours = {name: f"var(--{name})" for name in palette()}
    shared = {
        "params": [{"name": "palette", "value": colours}, *frames.parameters()],
        "config": frames.config(),
        "autosize": "none",
        "background": "transparent",
    }
    return {
        kind: _with_titles(json.dumps(definition(kind)), None, None) | shared
        for kind in get_args(Kind)
    }


def _with_titles(kind_json: str, x_title: str | None, y_title: str | None) -> Spec:
    """Read a definition from JSON, and put these titles on its axes."""
    titles = {frames.X_TITLE: x_title, frames.Y_TITLE: y_title}

    def fill(part: Spec) -> Spec:
        if part.get("title") in titles:
            return part | {"title": titles[part["title"]]}
        return part

    return json.loads(kind_json, object_hook=fill)


def _bind(spec: Spec, plot: Plot, name: str, width: int, height: int) -> Spec:
    """Add a plot's data and parameters to `spec` under their own `name`, and return its view."""
    has_axis = plot.strip is None
    kind_json = _renamed(definition(plot.kind), name)
    view = _with_titles(kind_json, plot.layout.title if has_axis else None, plot.y_title or None)

    ticks = fit_ticks(plot.layout, width) if has_axis else _NO_TICKS
    from_layout = {"x": plot.layout.x, "nominal": plot.layout.nominal, "ticks": asdict(ticks)}
    given, *others = json.loads(_renamed(frames.parameters(), name))
    spec["params"] += [given | {"value": DEFAULT_VALUES | plot.values | from_layout}, *others]

    data = plot.data | {key: lines.records() for key, lines in plot.lines.items()}
    for key in re.findall(rf'"data": {{"name": "{name}_(\w+)"', kind_json):
        spec["datasets"][f"{name}_{key}"] = data.get(key, [])
    return view | {"width": width, "height": height}


def _renamed(part: Any, name: str) -> str:
    """Part of a definition as JSON, with `name` for "plot", so that charts can share one spec."""
    return re.sub(r"\bplot(?=[._\"])", name, json.dumps(part))


def _title(plot: Plot, width: int) -> Spec:
    return {"text": plot.title, "subtitle": textwrap.wrap(plot.caption, width // 5)}


def _legend(plot: Plot) -> Spec:
    """A layer with no marks, whose colour scale gives the legend."""
    labels = [label for label, _ in plot.legend]
    colours = [palette()[name] for _, name in plot.legend]
    columns = 5 if max(map(len, labels)) <= 14 else 1
    colour = {
        "field": "label",
        "type": "nominal",
        "scale": {"domain": labels, "range": colours},
        "legend": {"title": plot.legend_title or None, "columns": columns},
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


@dataclass(frozen=True, eq=False)
class Panel:
    """One feature's curves, by their labels in the legend."""

    axis: Axis
    sweeps: dict[str, Sweep]
    dotted: bool = True  # False for averages, which have no value of their own


def panels_chart(panels: Sequence[Panel], quantity: str) -> alt.ConcatChart:
    """The panels in order of effect, on one vertical axis."""
    labels = list(dict.fromkeys(label for panel in panels for label in panel.sweeps))
    colours = dict(zip(labels, level_colours(len(labels)), strict=True))
    plots = []
    for panel in panels:
        legend = [(label, colours[label]) for label in panel.sweeps]
        plot = sweeps_plot(panel.axis, list(panel.sweeps.values()), [np.nan] * len(legend), legend)
        plots.append(plot if panel.dotted else replace(plot, caption=""))
    return multiples_chart(in_order_of_effect(plots), quantity)
