"""Makes the plots of one feature: its ICE, centred and derivative curves, its groups and ALE."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from icereport.render.axes import AxisLayout, lay_out, places, round_steps
from icereport.render.charts.geometry import Lines, Record, band, centred, extent_of, lines_of
from icereport.render.charts.plot import Plot
from icereport.render.charts.series import series_plot
from icereport.render.colours import colouring, level_colours
from icereport.results.audit import OutputResult
from icereport.results.axis import Column, number_text
from icereport.results.curves import Curves
from icereport.results.feature import FeatureResult, Group
from icereport.results.profiles import Sweep

_ROOM_FOR_SHARE_AXIS = 46  # pixels


@dataclass(frozen=True, eq=False)
class FeaturePlots:
    """The plots of one feature, for one output and on one scale."""

    feature: FeatureResult
    result: OutputResult
    curves: Curves  # the feature itself, or its `other_scale`
    drawn: np.ndarray  # indices of the rows that get a line
    own: Column | None = None  # the rows' values of the feature, for the dots
    colour: Column | None = None
    extra: Sequence[Sweep] = ()  # rows that were not computed with the rest, drawn after them

    @cached_property
    def layout(self) -> AxisLayout:
        """The horizontal axis, spaced by value."""
        return lay_out(self.feature.axis, self.feature.missing is not None)

    @property
    def quantity(self) -> str:
        """What the curves show, in words."""
        return self.result.output.quantity(self.curves.scale)

    @property
    def has_slopes(self) -> bool:
        """False for a nominal feature, and for a grid of one point."""
        return self.curves.derivative is not None and self._grid_size > 1

    def ice(self) -> Plot:
        """Each row's curve. Without row values, a band stands in for the curves' levels."""
        plot = self._curves_plot(self._levels, "ICE", self.quantity)
        summary = self.curves.summary
        if summary is None:
            return plot.with_values(extent=self._extent(self._levels))

        averages = {name: lines for name, lines in self._levels.items() if name != "rows"}
        plot = replace(
            plot,
            lines=averages,
            data={"bands": [band(*summary.deciles, colour="accent")]},
            caption=f"{self.quantity}: the average, and the middle 80% of rows",
        )
        return plot.with_values(extent=extent_of(self._extent(averages), summary.deciles))

    def centred(self, anchor: float = 0, anchor_label: str | None = None) -> Plot:
        """The curves, each moved so that it is zero at the place `anchor`."""
        caption = f"change in {self.quantity} from {self._anchor_text(anchor, anchor_label)}"
        whole, owner = self._whole_range
        if whole:
            caption += f"; right: as a share of {owner} range"
        return self._curves_plot(self._levels, "Centred ICE", caption).with_values(
            anchor=anchor,
            extent=self._extent(self._levels, anchor),
            zero=True,
            range=whole,
            right=_ROOM_FOR_SHARE_AXIS,
        )

    def derivative(self) -> Plot:
        """Each row's slope, over a strip that shows how much the slopes differ."""
        curves = self.curves
        assert curves.derivative is not None and curves.derivative_sd is not None
        shown = np.vstack([curves.derivative[self.drawn], self._extra_slopes()])
        average = curves.row_shares @ curves.derivative
        if not curves.largest_move:
            shown, average = 0 * shown, 0 * average  # they are only rounding
        noise = curves.noise / float(np.ptp(curves.axis.positions))
        lines = {
            "rows": self._row_lines(shown, noise),
            "average": lines_of([average], self._grid_size, "ink", noise=noise),
        }
        unit = "day" if curves.axis.kind in ("date", "datetime", "duration") else "unit"
        caption = f"slope of {self.quantity}, per {unit} of {curves.name}"
        caption += f". {curves.smoothing.description}."
        regions = places(curves.axis, np.array(curves.regions)).round(3).tolist()
        shading = [{"first": first, "last": last} for first, last in regions]
        plot = replace(
            self._curves_plot(lines, "Derivative ICE", caption),
            data={"shading": shading},
            strip=self._slope_sd_strip(curves.derivative_sd, shading, noise),
        )
        extent = extent_of(lines["rows"].curves, lines["average"].curves, [0], noise=8 * noise)
        return plot.with_values(extent=extent, zero=True)

    def ale(self) -> Plot:
        """The average curve beside the accumulated local effects."""
        assert self.feature.ale is not None
        colours = ["ink", "focus"]
        series = lines_of([self.feature.pdp, self.feature.ale.values], self._grid_size, colours)
        legend = list(zip(["average curve", "ALE"], colours, strict=True))
        title = "Accumulated local effects"
        return series_plot(self.layout, series, title=title, caption=self.quantity, legend=legend)

    def groups(
        self,
        groups: Sequence[Group],
        title: str,
        anchor: float = 0,
        anchor_label: str | None = None,
    ) -> Plot:
        """The average curve of each group, centred at `anchor`, on the report's own scale."""
        colours = level_colours(len(groups))
        means = [group.mean for group in groups]
        series = lines_of(means, self._grid_size, colours, noise=self.feature.noise)
        labels = [f"{group.rule} (n = {group.count:,})" for group in groups]
        origin = self._anchor_text(anchor, anchor_label)
        return series_plot(
            self.layout,
            series,
            anchor=anchor,
            title=title,
            caption=f"mean change in {self.result.output.quantity()} from {origin}",
            legend=list(zip(labels, colours, strict=True)),
        )

    @property
    def _grid_size(self) -> int:
        return len(self.feature.grid)

    @cached_property
    def _levels(self) -> dict[str, Lines]:
        curves = self.curves
        shown = np.vstack([curves.with_missing[self.drawn], self._extra_curves])
        lines = {
            "rows": self._row_lines(shown, curves.noise),
            "average": lines_of([curves.average], self._grid_size, "ink", noise=curves.noise),
        }
        if self.feature.ale is not None and curves is self.feature:
            ale = self.feature.ale.values
            lines["ale"] = lines_of([ale], self._grid_size, "ink", noise=curves.noise)
        return lines

    @cached_property
    def _extra_curves(self) -> np.ndarray:
        """(rows, P) the extra rows' curves, with NaN where they are not known."""
        curves = np.full((len(self.extra), len(self.curves.average)), np.nan)
        for row, sweep in enumerate(self.extra):
            curve = sweep.curve if self.curves is self.feature else sweep.other_curve
            if curve is not None:
                curves[row, : len(curve)] = curve[: curves.shape[1]]
        return curves

    def _extra_slopes(self) -> np.ndarray:
        ice = self._extra_curves[:, : self._grid_size]
        slopes = np.full(ice.shape, np.nan)
        known = np.flatnonzero(np.isfinite(ice).all(axis=1))
        if known.size:
            like = self.curves
            alike = Curves(like.axis, known, ice[known], like.scale, like.noise, smooth=like.smooth)
            slopes[known] = replace(alike, chosen_smoothing=like.smoothing).derivative
        return slopes

    @cached_property
    def _distribution(self) -> Plot:
        return distribution_strip(self.layout)

    @cached_property
    def _whole_range(self) -> tuple[float, str]:
        """What a change is given as a share of, and whose range that is."""
        if self.curves is not self.feature:
            return self._other_scale_range(), "the predictions’"
        if self.result.range_is_of_target:
            return self.result.response_range, "the target’s"
        return self.result.response_range, "the predictions’"

    def _other_scale_range(self) -> float:
        if self.result.other_predictions is None:
            return 0.0
        low, high = extent_of(self.result.other_predictions[self.feature.row_shares > 0])
        return high - low

    def _row_lines(self, curves: np.ndarray, noise: float) -> Lines:
        colours: str | list[str] = "curve"
        if self.colour is not None:
            colours = colouring(self.colour).colours_of(self.drawn) + ["other"] * len(self.extra)
        own = None
        if self.own is not None:
            values = np.append(self.own.values[self.drawn], [sweep.value for sweep in self.extra])
            own = places(self.feature.axis, values)
        extrapolated = np.vstack(
            [self.feature.extrapolated[self.drawn], *(sweep.extrapolated for sweep in self.extra)]
        )
        return lines_of(
            curves, self._grid_size, colours, extrapolated=extrapolated, own=own, noise=noise
        )

    def _curves_plot(self, lines: dict[str, Lines], title: str, caption: str) -> Plot:
        opacity = float(np.clip(5 / np.sqrt(len(self.drawn)), 0.3, 0.8))
        plot = Plot(
            "curves",
            self.layout,
            lines,
            values={"lineOpacity": round(opacity, 2)},
            title=title,
            caption=caption,
            strip=self._distribution,
        )
        if self.colour is None:
            return plot
        return replace(plot, legend=colouring(self.colour).legend, legend_title=self.colour.name)

    def _extent(self, lines: dict[str, Lines], anchor: float | None = None) -> list[float]:
        heights = [one.curves for one in lines.values()]
        if anchor is not None:
            heights = [centred(curves, anchor) for curves in heights]
        return extent_of(*heights, noise=self.curves.rounding_move)

    @cached_property
    def _point_labels(self) -> list[str]:
        return self.feature.axis.labels

    def _anchor_text(self, anchor: float, label: str | None) -> str:
        return f"{self.feature.name} = {label or self._point_labels[int(anchor)]}"

    def _slope_sd_strip(self, sd: np.ndarray, shading: list[Record], noise: float) -> Plot:
        top = extent_of(sd, [0], noise=noise)[1]
        tick = _top_tick(top)
        return Plot(
            "strip",
            self.layout,
            lines={"series": lines_of([sd], self._grid_size, "accent", noise=noise)},
            data={"shading": shading, "bands": [band(np.zeros_like(sd), sd, colour="accent")]},
            values=_strip_axis(top, tick, number_text(tick)),
            caption="SD of the slopes",
        )


def distribution_strip(layout: AxisLayout) -> Plot:
    """Bars that show where the rows lie along an axis."""
    bars = [{"x": left, "x2": right, "y": share} for left, right, share in layout.bars if share]
    top = max((bar["y"] for bar in bars), default=0)
    tick = _top_tick(top)
    values = _strip_axis(top, tick, f"{number_text(100 * tick)}%")
    return Plot("strip", layout, data={"bars": bars}, values=values, caption="Where the rows lie")


def _top_tick(top: float) -> float:
    """A round number not far below `top`."""
    if not top:
        return 0.0
    return float(round_steps(0, top, 6)[-1])


def _strip_axis(top: float, tick: float, label: str) -> dict[str, Any]:
    if not top:
        return {"extent": [0, 1], "yTicks": [0], "yLabels": ["0"]}
    return {"extent": [0, 1.05 * top], "yTicks": [0, tick], "yLabels": ["0", label]}
