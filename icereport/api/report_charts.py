"""
A report's single charts, for a notebook or a picture.

Each method returns an Altair chart. Altair is slow to import, so that waits for the first call.
"""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from icereport.api.curve_set import look_up
from icereport.errors import SettingsError, UnknownNameError, listing, unknown_name
from icereport.report.charts import lineup, pairs, series
from icereport.report.charts.colours import colour_column, level_colours, segment_columns
from icereport.report.charts.drawn import MOST_DRAWN, rows_to_draw
from icereport.report.charts.feature import FeaturePlots, observed_plot
from icereport.report.charts.matrix import matrix_plot
from icereport.report.charts.overview import ranking_plot
from icereport.report.charts.plot import Plot
from icereport.report.charts.scatter import scatter_plot
from icereport.report.charts.series import with_scale
from icereport.results.audit import Audit, OutputResult
from icereport.results.axis import Column
from icereport.results.feature import FeatureResult
from icereport.results.profiles import Profile
from icereport.review.profiles import profile_of

if TYPE_CHECKING:
    import altair as alt

KINDS = ("all", "ice", "cice", "dice", "ale", "subgroups", "clusters", "segments", "observed")


class ReportCharts:
    """The methods of a `Report` that return charts. They draw its first output."""

    def __init__(self, audit: Audit) -> None:
        self.audit = audit

    @property
    def _result(self) -> OutputResult:
        return self.audit.outputs[0]

    def chart(
        self, feature: Any = None, kind: str = "all", *, colour_by: Any = True, at: Any = None
    ) -> "alt.ConcatChart":
        """
        Draw one feature's curves.

        Parameters
        ----------
        feature
            Its name. By default, the first in the ranking.
        kind
            "ice", "cice" (centred), "dice" (slopes), "all" for those three, "ale",
            "subgroups", "clusters", "segments" for the average curve of each level of one, or
            "observed" for the observed and the predicted mean along the feature.
        colour_by
            A feature, a segment, the target's name, "prediction", True for the partner, or None.
            With `kind="segments"` it names the segment, by default the first.
        at
            The value that centred curves start from. By default, the first on the grid.
        """
        from icereport.report.charts.standalone import chart_of

        if kind not in KINDS:
            raise SettingsError(f"`kind` must be one of {listing(KINDS)}, not {kind!r}.")
        found = self._feature(feature)
        if kind == "observed":
            observed = observed_plot(self._result, found.name, self.audit)
            if observed is None:
                raise SettingsError(
                    "There is nothing to set the predictions against; pass `y` (--target)."
                )
            return chart_of([observed], width=420, height=260)
        if kind == "segments":
            colour: Column | None = self._segment(colour_by)
        else:
            colour = colour_column(self.audit, self._result, found, colour_by)
        plots = FeaturePlots(
            found,
            self._result,
            curves=found,
            drawn=rows_to_draw(found, MOST_DRAWN, self.audit.about.settings["seed"]),
            own=self.audit.column_by_name.get(found.name),
            colour=colour,
            threshold=self.audit.threshold,
            axes=self.audit.axes,
        )
        kinds = [kind]
        if kind == "all":
            kinds = ["ice", "cice", "dice"] if plots.has_slopes else ["ice", "cice"]
        return chart_of([_plot_of_kind(plots, one, at) for one in kinds], width=300, height=240)

    def ranking_chart(self) -> "alt.ConcatChart":
        """Scores as bars, with their intervals."""
        from icereport.report.charts.standalone import chart_of

        return chart_of([ranking_plot(self._result)], width=380)

    def scatter_chart(self) -> "alt.ConcatChart":
        """Importance against heterogeneity."""
        from icereport.report.charts.standalone import chart_of

        return chart_of([scatter_plot(self._result)], width=320)

    def matrix_chart(self) -> "alt.ConcatChart":
        """The strengths of the strongest pairs."""
        from icereport.report.charts.standalone import chart_of

        return chart_of([matrix_plot(self._result)], width=340)

    def pair_chart(
        self, feature: str, partner: str, *, interaction_only: bool = False
    ) -> "alt.ConcatChart":
        """Two-way partial dependence for one of `pairs`."""
        from icereport.report.charts.standalone import chart_of

        for pair in self._result.pairs:
            if set(pair.names) == {feature, partner}:
                plot = pairs.pair_plot(pair, self._result.output, self.audit.axes, interaction_only)
                return chart_of([plot], width=420)
        raise UnknownNameError(
            f"That pair was not measured; build the report with pairs=[({feature!r}, {partner!r})]."
        )

    def profile_chart(
        self, *rows: int | str, all_outputs: bool = False, features: list[str] | None = None
    ) -> "alt.ConcatChart":
        """What-if curves of one or more rows: positions in X, or names such as "new row 1"."""
        from icereport.report.charts.standalone import multiples_chart

        results = self.audit.outputs if all_outputs else (self._result,)
        found = self._profiles(rows or [self._default_row()], results)
        legend = list(zip(found, level_colours(len(found)), strict=True))
        predictions = [profile.prediction for profile in found.values()]
        output = self._result.output
        plots = []
        for feature in map(self._feature, features or self._result.by_name):
            if feature.has_gaps:
                raise SettingsError(f"{feature.name!r} has gaps, so use `chart` to draw it.")
            sweeps = [profile.sweeps[feature.name] for profile in found.values()]
            plot = series.sweeps_plot(feature.axis, sweeps, predictions, legend)
            plots.append(with_scale(plot, output, output.scale, self.audit.threshold))
        quantity = output.quantity(unnamed=len(results) > 1)
        return multiples_chart(series.in_order_of_effect(plots), quantity)

    def lineup_chart(self, feature: str) -> "alt.ConcatChart":
        """A lineup's panels, numbered from 1, with the answer not shown."""
        from icereport.report.charts.standalone import chart_of

        lineups = self._result.lineups
        if feature not in lineups:
            raise UnknownNameError(
                f"{feature!r} has no lineup; these do: {listing(lineups) or 'none'}."
            )
        found = lineups[feature]
        caption = lineup.lineup_caption(found, self._result.output.quantity())
        title = [lineup.lineup_question(found), caption]
        return chart_of(lineup.lineup_plots(found), width=150, height=100, columns=5, title=title)

    def _feature(self, name: Any) -> FeatureResult:
        if name is not None:
            return look_up(name, self._result.with_curves, self.audit.skipped)
        if not self._result.with_curves:
            raise SettingsError(
                "No feature could be swept, so there is no chart; "
                "see the report's skipped features."
            )
        return next(iter(self._result.with_curves.values()))

    def _default_row(self) -> int | str:
        if self._result.profiles:
            return self._result.profiles[0].name
        return int(self._feature(None).rows[0])

    def _profiles(
        self, rows: Sequence[int | str], results: Sequence[OutputResult]
    ) -> dict[str, Profile]:
        """Each row's profile for each output, by its label in the legend."""
        found = {}
        for result in results:
            for row in rows:
                profile = profile_of(self.audit, result, row)
                label = profile.name
                if len(results) > 1:
                    label += f", {result.output.title}"
                found[label] = profile
        return found

    def _segment(self, name: Any) -> Column:
        """The segment of this name, or else the first."""
        columns = {column.name: column for column in segment_columns(self.audit)}
        if not columns:
            raise SettingsError(
                "There are no segments to group by; build the report with `segments`, and with "
                "row values."
            )
        if name in (True, False, None):
            return next(iter(columns.values()))
        if name not in columns:
            raise unknown_name("segment", name, columns)
        return columns[name]


def _plot_of_kind(plots: FeaturePlots, kind: str, at: Any) -> Plot:
    feature = plots.feature
    if (kind == "dice" and not plots.has_slopes) or (kind == "ale" and feature.ale is None):
        raise SettingsError(
            f"{feature.name!r} has levels, or no rows along its grid; choose another `kind`."
        )
    anchor, label = None, None
    if at is not None:
        anchor, label = feature._place_of(at), str(at)
    if kind == "segments" and plots.colour is not None:
        return plots.by(plots.colour, anchor, label)
    builders = {
        "ice": plots.ice,
        "cice": lambda: plots.centred(anchor, label),
        "dice": plots.derivative,
        "ale": plots.ale,
        "subgroups": lambda: plots.groups(feature.subgroups, "Groups by rule", anchor, label),
        "clusters": lambda: plots.groups(feature.clusters, "Groups by shape", anchor, label),
    }
    return builders[kind]()
