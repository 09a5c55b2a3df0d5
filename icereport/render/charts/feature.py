"""One feature's ICE, centred and derivative charts, and its groups."""

from dataclasses import dataclass
from typing import Any

import altair as alt
import numpy as np

from icereport.errors import SettingsError, listing
from icereport.render.axes import AxisLayout, lay_out, places
from icereport.render.charts import parts
from icereport.render.colours import Colouring, colouring, level_colours
from icereport.results.audit import OutputResult
from icereport.results.axis import Column
from icereport.results.feature import FeatureResult, Group

KINDS = ("all", "ice", "cice", "dice", "ale", "subgroups", "clusters")
_WIDTH, _HEIGHT = 300, 240


@dataclass(frozen=True, eq=False)
class FeatureCharts:
    feature: FeatureResult
    result: OutputResult
    drawn: np.ndarray
    own: Column | None
    colour: Column | None
    at: Any = None

    def chart(self, kind: str) -> Any:
        if kind not in KINDS:
            raise SettingsError(f"`kind` must be one of {listing(KINDS)}, not {kind!r}.")
        if (
            kind in ("dice", "ale")
            and getattr(self.feature, "derivative" if kind == "dice" else "ale") is None
        ):
            raise SettingsError(
                f"{self.feature.name!r} has levels, or no rows along its grid; "
                "choose another `kind`."
            )
        builders = {
            "ice": self._ice,
            "cice": self._centred,
            "dice": self._derivative,
            "ale": self._ale,
            "subgroups": lambda: self._groups(self.feature.subgroups, "Groups by rule"),
            "clusters": lambda: self._groups(self.feature.clusters, "Groups by shape"),
        }
        if kind != "all":
            return parts.finished(builders[kind](), self._ticks)
        kinds = ("ice", "cice") if self.feature.derivative is None else ("ice", "cice", "dice")
        return parts.finished(
            alt.hconcat(*(builders[one]() for one in kinds), spacing=24), self._ticks
        )

    @property
    def _layout(self) -> AxisLayout:
        return lay_out(self.feature.axis, self.feature.missing is not None)

    @property
    def _ticks(self) -> parts.Ticks:
        return parts.Ticks.of(self._layout, _WIDTH)

    @property
    def _quantity(self) -> str:
        return self.result.output.quantity()

    def _ice(self) -> Any:
        feature = self.feature
        if feature.summary is None:
            return _stacked(
                self._curves(feature.with_missing, feature.average, self._quantity),
                self._distribution(),
                "ICE",
            )
        low, high = feature.summary.deciles.tolist()
        band = parts.data(
            [
                {"x": x, "y": y, "y2": y2}
                for x, y, y2 in zip(self._layout.x, low, high, strict=False)
            ]
        )
        area = band.mark_area(color=parts.palette()["accent"], opacity=0.2).encode(
            self._x(), _y(self._quantity), y2="y2:Q"
        )
        return _stacked(
            area + self._average(feature.average),
            self._distribution(),
            "Average, and the middle 80% of rows",
        )

    def _centred(self) -> Any:
        feature = self.feature
        anchors = feature.ice[:, 0] - feature.centered(self.at)[:, 0]
        at = feature.axis.labels[0] if self.at is None else self.at
        title = [f"change in {self._quantity}", f"from {feature.name} = {at}"]
        main = self._curves(
            feature.with_missing - anchors[:, None],
            feature.average - feature.row_shares @ anchors,
            title,
        )
        return _stacked(main, self._distribution(), "Centred ICE")

    def _derivative(self) -> Any:
        feature, x = self.feature, self._layout.x
        assert feature.derivative is not None and feature.derivative_sd is not None
        ends = np.interp(np.array(feature.regions), feature.axis.positions, x[: len(feature.grid)])
        regions = parts.data([{"x": start, "x2": end} for start, end in ends.tolist()])
        shade = regions.mark_rect(color=parts.palette()["wash"]).encode(self._x(), x2="x2:Q")
        main = self._curves(
            feature.derivative,
            feature.row_shares @ feature.derivative,
            f"slope of {self._quantity}",
        )
        sd = parts.data(
            [
                {"x": at, "y": value}
                for at, value in zip(x, feature.derivative_sd.tolist(), strict=False)
            ]
        )
        area = sd.mark_area(color=parts.palette()["curve"], opacity=0.5)
        strip = area.encode(
            self._ticks.x(feature.name), alt.Y("y:Q", title="SD", axis=alt.Axis(tickCount=2))
        )
        return _stacked(shade + main, strip, "Derivative ICE")

    def _ale(self) -> Any:
        assert self.feature.ale is not None
        curves = {"average curve": self.feature.pdp, "ALE": self.feature.ale.values}
        return self._heavy_lines(
            curves, ["ink", "focus"], self._quantity, "Accumulated local effects"
        )

    def _groups(self, groups: tuple[Group, ...], title: str) -> Any:
        if not groups:
            raise SettingsError(
                f"No such groups were found for {self.feature.name!r}; choose another `kind`."
            )
        curves = {f"{group.rule} (n = {group.count:,})": group.mean for group in groups}
        return self._heavy_lines(
            curves, level_colours(len(groups)), f"mean {self._quantity}", title
        )

    def _heavy_lines(
        self, curves: dict[str, np.ndarray], colours: list[str], quantity: str, title: str
    ) -> Any:
        x = self._layout.x[: len(self.feature.grid)]
        chart = parts.lines(
            [{"x": x, "y": curve.tolist(), "group": label} for label, curve in curves.items()]
        )
        colour = parts.by_group(list(zip(curves, colours, strict=True)), None)
        drawn = chart.mark_line().encode(self._ticks.x(self.feature.name), _y(quantity), colour)
        return drawn.properties(width=_WIDTH, height=_HEIGHT, title=title)

    def _curves(self, curves: np.ndarray, average: np.ndarray, quantity: str | list[str]) -> Any:
        feature, x, points = self.feature, self._layout.x, len(self.feature.grid)
        plain = Colouring(np.zeros(len(curves), dtype=int), [("", "curve")])
        colours = plain if self.colour is None else colouring(self.colour)
        own = (
            np.full(len(curves), np.nan)
            if self.own is None
            else places(feature.axis, self.own.values)
        )
        records: list[parts.Record] = []
        dots: list[parts.Record] = []
        for row in self.drawn:
            group = colours.legend[colours.codes[row]][0]
            records += parts.stretches(x, curves[row], feature.extrapolated[row], group=group)
            dots += parts.own_dot(x, curves[row], own[row], points, group=group)
        colour = (
            alt.value(parts.palette()["curve"])
            if self.colour is None
            else parts.by_group(colours.legend, self.colour.name)
        )
        thin = (
            parts.lines(records)
            .mark_line(strokeWidth=0.9, opacity=0.4)
            .encode(parts.dashed_where_extrapolated())
        )
        marked = parts.data(dots).mark_circle(size=9, opacity=0.85)
        return alt.layer(
            *(layer.encode(self._x(), _y(quantity), color=colour) for layer in (thin, marked)),
            self._average(average),
        )

    def _average(self, average: np.ndarray) -> Any:
        records = list(
            parts.stretches(self._layout.x, average, np.zeros(len(self.feature.grid), dtype=bool))
        )
        return (
            parts.lines(records)
            .mark_line(color=parts.palette()["ink"], strokeWidth=2.2)
            .encode(self._x(), y="y:Q")
        )

    def _distribution(self) -> Any:
        bars = parts.data(
            [
                {"x": left, "x2": right, "y": share, "y2": 0}
                for left, right, share in self._layout.bars
            ]
        )
        y = alt.Y("y:Q", title="rows", axis=alt.Axis(format="%", tickCount=2))
        return bars.mark_rect(color=parts.palette()["bar"]).encode(
            self._ticks.x(self.feature.name), y, x2="x2:Q", y2="y2:Q"
        )

    def _x(self) -> alt.X:
        return alt.X("x:Q", scale=alt.Scale(domain=[0, 1], nice=False), axis=None)


def _y(title: str | list[str]) -> alt.Y:
    return alt.Y("y:Q", title=title, scale=alt.Scale(zero=False), axis=alt.Axis(tickCount=6))


def _stacked(main: Any, strip: Any, title: str) -> Any:
    sized = (
        main.properties(width=_WIDTH, height=_HEIGHT, title=title),
        strip.properties(width=_WIDTH, height=40),
    )
    return alt.vconcat(*sized, spacing=8)
