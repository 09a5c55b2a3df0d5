"""Small multiples on a shared axis: profiles, overlaid models and lineups."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import altair as alt
import numpy as np

from icereport.render.axes import lay_out, places
from icereport.render.charts import parts
from icereport.render.colours import colouring, level_colours
from icereport.render.page.report_data import lineup_curves
from icereport.results.axis import Axis
from icereport.results.lineup import Lineup
from icereport.results.profiles import Sweep

_WIDTH, _HEIGHT, _COLUMNS = 190, 130, 4
_DODGE = 0.18  # between two series' dots, as a share of a level's room
_SAME_PLACE = 0.01  # of the vertical axis


@dataclass(frozen=True, eq=False)
class Panel:
    axis: Axis
    sweeps: dict[str, Sweep]  # by legend label
    dotted: bool = True  # False for averages, which have no value of their own


def panels_chart(panels: Sequence[Panel], quantity: str) -> Any:
    """In order of effect."""
    panels = sorted(panels, key=lambda panel: -max(sweep.effect for sweep in panel.sweeps.values()))
    labels = list(dict.fromkeys(label for panel in panels for label in panel.sweeps))
    colour = parts.by_group(list(zip(labels, level_colours(len(labels)), strict=True)), None)
    width, height = (_WIDTH, _HEIGHT) if len(panels) > 1 else (2 * _WIDTH, 2 * _HEIGHT)
    span = np.ptp(
        np.concatenate([sweep.curve for panel in panels for sweep in panel.sweeps.values()])
    )
    charts, ticks = zip(
        *(_panel(panel, colour, width, _SAME_PLACE * span) for panel in panels), strict=True
    )
    sized = [chart.properties(width=width, height=height) for chart in charts]
    return parts.finished(
        alt.concat(*sized, columns=_COLUMNS, title=quantity).resolve_scale(y="shared"), *ticks
    )


def lineup_chart(lineup: Lineup, quantity: str) -> Any:
    layout = lay_out(lineup.axis, has_missing=False)
    ticks, rows = parts.Ticks.of(layout, _WIDTH), lineup.panels.shape[1]
    colours = None if lineup.colour is None else colouring(lineup.colour)
    records = [
        {"x": layout.x, "y": curve, "panel": index // rows + 1}
        | ({"group": colours.legend[colours.codes[index % rows]][0]} if colours else {})
        for index, curve in enumerate(lineup_curves(lineup)[0].tolist())
    ]
    colour = (
        parts.by_group(colours.legend, lineup.colour.name)
        if colours and lineup.colour
        else alt.value(parts.palette()["curve"])
    )
    chart = parts.lines(records).mark_line(strokeWidth=0.8, opacity=0.35)
    encoded = chart.encode(
        ticks.x(lineup.axis.name),
        alt.Y("y:Q", title=None, scale=alt.Scale(zero=False)),
        color=colour,
    )
    title = alt.Title("In which panel do the curves differ most in shape?", subtitle=quantity)
    grid = encoded.properties(width=150, height=100).facet(
        alt.Facet("panel:O", title=None), columns=5, title=title
    )
    return parts.finished(grid, ticks)


def _panel(panel: Panel, colour: alt.Color, width: int, near: float) -> tuple[Any, parts.Ticks]:
    axis, points = panel.axis, len(panel.axis.grid)
    layout = lay_out(axis, any(len(sweep.curve) > points for sweep in panel.sweeps.values()))
    records: list[parts.Record] = []
    level_dots, own_dots = [], []
    count, covers = len(panel.sweeps), _cover_counts(panel, near)
    for index, (label, sweep) in enumerate(panel.sweeps.items()):
        if axis.nominal:
            xs = [x + (index - (count - 1) / 2) * _DODGE / max(points, count) for x in layout.x]
            marks = [*sweep.extrapolated.tolist(), False]
            level_dots += [
                {"x": x, "y": y, "group": label, "opacity": 0.3 if marked else 1}
                for x, y, marked in zip(xs, sweep.curve.tolist(), marks, strict=False)
            ]
        else:
            xs = list(layout.x)
            records += parts.stretches(
                xs, sweep.curve, sweep.extrapolated, group=label, width=2 + 3 * covers[index]
            )
        if panel.dotted:
            own_place = float(places(axis, np.asarray(sweep.value)))
            own_dots += parts.own_dot(xs, sweep.curve, own_place, points, group=label)
    ticks, stroke_width = parts.Ticks.of(layout, width), alt.StrokeWidth("width:Q", scale=None)
    curves = (
        parts.data(level_dots).mark_circle(size=30).encode(alt.Opacity("opacity:Q", scale=None))
        if axis.nominal
        else parts.lines(records)
        .mark_line()
        .encode(parts.dashed_where_extrapolated(), stroke_width)
    )
    y = alt.Y("y:Q", title=None, scale=alt.Scale(zero=False), axis=alt.Axis(tickCount=5))
    layers = [curves, parts.data(own_dots).mark_circle(size=90, opacity=1)]
    return alt.layer(*(layer.encode(ticks.x(axis.name), y, colour) for layer in layers)), ticks


def _cover_counts(panel: Panel, near: float) -> list[int]:
    """
    How many later curves, up to three, lie on each one all the way. It is drawn wider so as to show
    beneath them.
    """
    curves = [sweep.curve[: len(panel.axis.grid)] for sweep in panel.sweeps.values()]
    return [
        min(3, sum(bool(np.abs(later - curve).max() <= near) for later in curves[index + 1 :]))
        for index, curve in enumerate(curves)
    ]
