"""
What the single charts share. Users' text goes into data, titles and parameters, never into an
expression.
"""

import re
from collections.abc import Iterator, Sequence
from functools import cache
from hashlib import sha256
from itertools import pairwise
from typing import Any

import altair as alt
import numpy as np

from icereport.render.axes import AxisLayout
from icereport.render.page.assets import styles

Record = dict[str, Any]


@cache
def palette() -> dict[str, str]:
    """The page's light colours, by name."""
    return dict(reversed(re.findall(r"--([\w-]+): (#\w+)", styles("theme"))))


class Ticks:
    """An axis labelled through a parameter. Give `.parameter` to `finished`."""

    def __init__(self, ticks: Sequence[float], labels: Sequence[str], turned: bool = False) -> None:
        self.ticks, self.turned = list(ticks), turned
        name = "labels_" + sha256(repr(list(labels)).encode()).hexdigest()[:8]
        self.parameter = alt.param(name=name, value=list(labels))

    @classmethod
    def of(cls, layout: AxisLayout, width: int) -> "Ticks":
        return cls(
            layout.ticks,
            layout.labels,
            6 * max(map(len, layout.labels)) * len(layout.ticks) > width,
        )

    def axis(self, title: str | None) -> alt.Axis:
        label = f"{self.parameter.name}[indexof({self.ticks}, datum.value)]"
        angle = -45 if self.turned else 0
        return alt.Axis(
            values=self.ticks,
            labelExpr=label,
            title=title,
            grid=False,
            labelAngle=angle,
            labelFlush=False,
            labelOverlap=False,
            labelLimit=110,
            tickCount=200,
        )

    def x(self, title: str | None, domain: Sequence[float] = (0, 1)) -> alt.X:
        return alt.X(
            "x:Q",
            scale=alt.Scale(domain=list(domain), nice=False, zero=False),
            axis=self.axis(title),
        )


def data(records: list[Record]) -> alt.Chart:
    return alt.Chart(alt.InlineData(values=records))


def lines(records: list[Record]) -> alt.Chart:
    """
    Each record is a whole line, with lists under `x` and `y`: far smaller than a record a point.
    """
    numbered = [record | {"id": index} for index, record in enumerate(records)]
    return data(numbered).transform_flatten(["x", "y"]).encode(detail="id:N")


def stretches(
    x: Sequence[float], curve: np.ndarray, marks: np.ndarray, **fields: Any
) -> Iterator[Record]:
    """A curve cut half-way between points wherever it turns into extrapolation or back."""
    points = len(marks)
    cuts = [0, *(np.flatnonzero(np.diff(marks)) + 1), points]
    for start, end in pairwise(cuts):
        places = np.unique(np.clip([start - 0.5, *range(start, end), end - 0.5], 0, points - 1))
        xs, ys = (
            np.interp(places, np.arange(points), values[:points]).tolist() for values in (x, curve)
        )
        yield {"x": xs, "y": ys, "extrapolated": bool(marks[start]), **fields}
    if len(curve) > points or points == 1:
        yield {
            "x": [x[-1] - 0.025, x[-1] + 0.025],
            "y": [float(curve[-1])] * 2,
            "extrapolated": False,
            **fields,
        }


def own_dot(
    x: Sequence[float], curve: np.ndarray, place: float, points: int, **fields: Any
) -> list[Record]:
    """`place` is as `axes.places` gives it."""
    if np.isnan(place) or (place == points and len(curve) == points):
        return []
    place = place if place == points else min(place, points - 1)
    x_at, y_at = (
        float(np.interp(place, np.arange(len(curve)), values[: len(curve)]))
        for values in (x, curve)
    )
    return [{"x": x_at, "y": y_at, **fields}]


def by_group(legend: Sequence[tuple[str, str]], title: str | None) -> alt.Color:
    scale = alt.Scale(
        domain=[label for label, _ in legend], range=[palette()[name] for _, name in legend]
    )
    return alt.Color(
        "group:N", scale=scale, legend=alt.Legend(title=title, symbolOpacity=1, labelLimit=320)
    )


def dashed_where_extrapolated() -> alt.StrokeDash:
    return alt.StrokeDash(
        "extrapolated:N", scale=alt.Scale(domain=[False, True], range=[[1, 0], [2, 3]]), legend=None
    )


def finished(chart: Any, *ticks: Ticks) -> Any:
    colours = palette()
    parameters = {one.parameter.name: one.parameter for one in ticks}
    return (
        chart.add_params(*parameters.values())
        .configure(aria=False)
        .configure_view(stroke=None)
        .configure_axis(
            gridColor=colours["rule"],
            labelColor=colours["muted"],
            titleColor=colours["ink"],
            titleFontWeight="normal",
        )
        .configure_axisY(domain=False, ticks=False, labelPadding=5)
        .configure_title(anchor="start", fontSize=13, subtitleColor=colours["muted"])
        .configure_legend(orient="bottom")
    )
