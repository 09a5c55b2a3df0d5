"""Makes the plots of one feature: its curves, their slopes and groups, and what happened."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from icereport.report.charts.axes import (
    AxisLayout,
    is_crowded,
    lay_out,
    lay_out_for,
    places,
    round_steps,
)
from icereport.report.charts.claims import claimed_groups, quoted_marks
from icereport.report.charts.colours import (
    Colouring,
    colouring,
    group_colouring,
    groups_by,
    named_in,
    rule_colours,
)
from icereport.report.charts.plot import Lines, Plot, Record, band, centred, extent_of, lines_of
from icereport.report.charts.series import (
    in_plain_numbers,
    is_probability,
    second_axis,
    series_plot,
    with_scale,
    with_second_axis,
)
from icereport.report.words.claims import Claim
from icereport.report.words.outcomes import mean_quantity
from icereport.report.words.sentence import counted
from icereport.results.audit import Audit, OutputResult
from icereport.results.axis import Axis, Column, number_text
from icereport.results.curves import Curves
from icereport.results.feature import FeatureResult, Group
from icereport.results.profiles import Sweep

_FAR = 3  # an extra row this many times the sample's range beyond it would flatten the chart


@dataclass(frozen=True, eq=False)
class FeaturePlots:
    """The plots of one feature, for one output and on one scale."""

    feature: FeatureResult
    result: OutputResult
    curves: Curves  # the feature itself, or its `other_scale`
    drawn: np.ndarray  # indices of the rows that get a line
    own: Column | None = None  # the rows' values of the feature, for the dots
    colour: Column | None = None
    extra: Sequence[Sweep | None] = ()  # rows from outside the sample; None if one has no curve
    unasked: int = 0  # the last so many of those are drawn only when the reader picks one
    threshold: float | None = None  # a decision's cut-off on the response
    claim: Claim | None = None  # what the feature's sentence says
    axes: Mapping[str, Axis] = field(default_factory=dict)  # by which levels have their colours

    @cached_property
    def layout(self) -> AxisLayout:
        """The horizontal axis, which all of a feature's plots share."""
        return lay_out_for(self.feature.axis, self.feature.with_missing)

    @property
    def quantity(self) -> str:
        """What the curves show, in words."""
        return self.result.output.quantity(self.curves.scale)

    @property
    def has_slopes(self) -> bool:
        """False for a nominal feature, and for a grid of one point."""
        return self.curves.derivative is not None and self._grid_size > 1

    @property
    def usual_anchor(self) -> int:
        """The grid point that curves are centred on: the first of those with the fewest gaps."""
        return int(np.isnan(self.feature.ice).sum(axis=0).argmin())

    @cached_property
    def colouring(self) -> Colouring | None:
        """The rows' colours: by the column `colour`, or else by the groups of the `claim`."""
        if self.colour is not None:
            return colouring(self.colour)
        if self.claim is None:
            return None
        groups = claimed_groups(self.claim, self.feature)
        labels = [line.label for line in self.claim.lines]
        return group_colouring(groups, labels, self.axes)

    def on_scale(self, scale: str) -> "FeaturePlots":
        """The same plots on the feature's other scale, if that is the one named."""
        other = self.feature.other_scale
        return replace(self, curves=other if other and other.scale == scale else self.feature)

    def ice(self) -> Plot:
        """Each row's curve, with what the `claim` says marked on it, if that is on this scale."""
        lines, data, caption = dict(self._levels), {}, self.quantity
        summary = self.curves.summary
        heights = []
        if summary is not None and not summary.pooled:
            # A private report of an earlier format kept the curves' shapes, but not their levels.
            del lines["rows"]
            caption += ": the average, and the middle 80% of rows"
            data["bands"] = [band(summary.deciles[0], summary.deciles[1], "other")]
            heights.append(summary.deciles)
        if self.claim is not None and self.claim.scale == self.curves.scale:
            series = self._claimed_lines(self.claim)
            colours = [details["colour"] for details in series.details]
            data |= quoted_marks(self.claim, self.layout, list(series.curves), colours)
            if len(colours) > 1:
                lines["series"] = series

        plot = replace(self._curves_plot(lines, "ICE", caption), data=data)
        if "series" in lines and self.claim is not None:
            labels = [line.label for line in self.claim.lines]
            plot = replace(plot, legend=plot.legend or list(zip(labels, colours, strict=True)))
            plot = plot.with_values(lineOpacity=round(0.7 * plot.values["lineOpacity"], 2))
        plot = plot.with_values(extent=extent_of(self._extent(lines), *heights))
        output, scale = self.result.output, self.curves.scale
        plot = with_scale(plot, output, scale, self.threshold)
        return with_second_axis(plot, second_axis(output, scale, of_changes=False))

    def centred(self, anchor: float | None = None, anchor_label: str | None = None) -> Plot:
        """The curves, each moved so that it is zero at the place `anchor`."""
        if anchor is None:
            anchor = self.usual_anchor
        caption = self._change_text(self.curves.scale, anchor, anchor_label)
        plot = self._curves_plot(self._levels, "Centred ICE", caption).with_values(
            anchor=anchor,
            extent=self._extent(self._levels, anchor),
            zero=True,
            percent=is_probability(self.result.output, self.curves.scale),
        )
        axis = second_axis(self.result.output, self.curves.scale, of_changes=True)
        whole, owner = self._whole_range
        if axis is None and whole and not plot.values["percent"]:
            axis = ("share", f"as a share of {owner} range")
            plot = plot.with_values(range=whole)
        return with_second_axis(plot, axis)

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
        extent = extent_of(*(one.drawn_curves for one in lines.values()), [0], noise=8 * noise)
        return plot.with_values(extent=extent, zero=True)

    def ale(self) -> Plot:
        """The average curve beside the accumulated local effects."""
        assert self.feature.ale is not None
        colours = ["ink", "focus"]
        series = lines_of([self.feature.pdp, self.feature.ale.values], self._grid_size, colours)
        legend = list(zip(["average curve", "ALE"], colours, strict=True))
        title = "Accumulated local effects"
        plot = series_plot(self.layout, series, title=title, caption=self.quantity, legend=legend)
        plot = replace(plot, shows=(self.feature.name,))
        return in_plain_numbers(plot, self.result.output, self.feature.scale)

    def groups(
        self,
        groups: Sequence[Group],
        title: str,
        anchor: float | None = None,
        anchor_label: str | None = None,
        colours: Sequence[str] | None = None,
    ) -> Plot:
        """The average curve of each group, centred at `anchor`, and dashed far from the data."""
        if anchor is None:
            anchor = self.usual_anchor
        rules = [group.rule for group in groups]
        colours = colours or rule_colours(rules, self.axes)
        shown: Curves = self.feature
        means = [group.mean for group in groups]
        other_means = [group.other_mean for group in groups if group.other_mean is not None]
        if self.curves is not self.feature and other_means:  # an older report has none
            shown, means = self.curves, other_means

        labels = []
        for group in groups:
            details = counted(group.count, "row")
            if group.shape and shown is self.feature:  # the words are about that scale
                details += f"; {group.shape.removeprefix('is ')}"
            labels.append(f"{group.rule} ({details})")
        extrapolated = [~group.near_data for group in groups]
        plot = series_plot(
            lay_out_for(self.feature.axis, self.feature.ice),
            lines_of(means, self._grid_size, colours, extrapolated=extrapolated, noise=shown.noise),
            anchor=anchor,
            title=title,
            caption=f"mean {self._change_text(shown.scale, anchor, anchor_label)}",
            legend=list(zip(labels, colours, strict=True)),
        )
        plot = replace(plot, shows=(self.feature.name, *named_in(rules, self.axes)))
        return in_plain_numbers(plot, self.result.output, shown.scale)

    def by(
        self, column: Column, anchor: float | None = None, anchor_label: str | None = None
    ) -> Plot:
        """The average curve of each of a column's levels, in the colours that it gives the rows."""
        groups, colours = zip(*groups_by(self.feature, column), strict=True)
        plot = self.groups(groups, f"Groups by {column.name}", anchor, anchor_label, colours)
        return replace(plot, shows=(self.feature.name, column.name))

    def _claimed_lines(self, claim: Claim) -> Lines:
        """The average curves that a claim speaks of, on this scale."""
        groups = claimed_groups(claim, self.feature)
        if not groups:
            return self._levels["average"]
        on_own_scale = self.curves is self.feature
        means = [
            one.mean if on_own_scale or one.other_mean is None else one.other_mean for one in groups
        ]
        colours = rule_colours([group.rule for group in groups], self.axes)
        extrapolated = [line.extrapolated for line in claim.lines]
        noise = self.curves.noise
        return lines_of(means, self._grid_size, colours, extrapolated=extrapolated, noise=noise)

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
            if sweep is None:
                continue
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
        if self.colouring is not None:
            colours = self.colouring.colours_of(self.drawn) + ["other"] * len(self.extra)
        own = None
        if self.own is not None:
            own = places(self.feature.axis, self.own.values[self.drawn])
            own = np.append(own, [self._own_place(sweep) for sweep in self.extra])
        unmarked = np.zeros(self._grid_size, dtype=bool)
        marks = [unmarked if sweep is None else sweep.extrapolated for sweep in self.extra]
        extrapolated = np.vstack([self.feature.extrapolated[self.drawn], *marks])
        lines = lines_of(
            curves, self._grid_size, colours, extrapolated=extrapolated, own=own, noise=noise
        )
        for row in self._far_extra_rows:
            lines.details[len(self.drawn) + row]["far"] = True
        for details in lines.details[len(curves) - self.unasked :]:
            details["hidden"] = True
        return lines

    def _own_place(self, sweep: Sweep | None) -> float:
        if sweep is None:
            return np.nan
        return float(places(self.feature.axis, sweep.value))

    @cached_property
    def _far_extra_rows(self) -> list[int]:
        """The sample has no outliers, but a row of interest can be one."""
        low, high = extent_of(self.curves.with_missing[self.drawn])
        reach = _FAR * ((high - low) or abs(high) or np.inf)
        is_far = (self._extra_curves < low - reach) | (self._extra_curves > high + reach)
        return np.flatnonzero(is_far.any(axis=1)).tolist()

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
            shows=(self.feature.name,),
        )
        if self.colouring is None:
            return plot
        return replace(plot, legend=self.colouring.legend, legend_title=self.colouring.title)

    def _extent(self, lines: dict[str, Lines], anchor: float | None = None) -> list[float]:
        heights = [one.drawn_curves for one in lines.values()]
        if anchor is not None:
            heights = [centred(curves, anchor) for curves in heights]
        return extent_of(*heights, noise=self.curves.rounding_move)

    @cached_property
    def _point_labels(self) -> list[str]:
        return self.feature.axis.labels

    def _change_text(self, scale: str, anchor: float, label: str | None) -> str:
        origin = f"{self.feature.name} = {label or self._point_labels[int(anchor)]}"
        text = f"change in {self.result.output.quantity(scale)} from {origin}"
        if is_probability(self.result.output, scale):
            text += ", in percentage points"
        return text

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


_PREDICTED, _OBSERVED = "level-0", "ink"


def observed_plot(result: OutputResult, name: str, audit: Audit | None = None) -> Plot | None:
    """
    Both means in bins of the feature. None without a target, or if no bin has enough rows.

    With `audit`, the caption says if the means are rates.
    """
    observed = result.observed.get(name)
    if observed is None or not len(observed.positions):
        return None
    axis = result.with_curves[name].axis
    means = observed.means
    assert means.observed is not None and means.low is not None and means.high is not None

    # The axis is that of the feature's other charts, with a point for each bin.
    has_missing = bool(np.isnan(observed.positions[-1]))
    whole = lay_out(axis, has_missing, is_crowded(axis, result.with_curves[name].ice))
    x = np.interp(places(axis, observed.positions), np.arange(len(whole.x)), whole.x)
    layout = replace(whole, x=x.round(5).tolist())

    colours = [_PREDICTED, _OBSERVED]
    series = lines_of([means.predicted, means.observed], len(x) - has_missing, colours)
    intervals = [
        {"place": place, "low": float(low), "high": float(high), "colour": _OBSERVED}
        for place, (low, high) in enumerate(zip(means.low, means.high, strict=True))
        if np.isfinite(low) and np.isfinite(high)
    ]
    plot = series_plot(
        layout,
        series,
        title="Against what happened",
        caption=f"{mean_quantity(result.output, audit)} among the rows that have each value; "
        "nothing is changed here, so this is not the feature’s effect",
        legend=list(zip(["predicted", "observed, with its 95% interval"], colours, strict=True)),
    )
    plot = replace(plot, data={"intervals": intervals}, strip=distribution_strip(whole))
    return plot.with_values(
        extent=extent_of(series.curves, means.low, means.high), percent=result.output.is_class
    )
