"""
A report's single charts. Each method returns an Altair chart; Altair is imported on first use.
"""

from typing import Any

from icereport.api.curve_set import look_up
from icereport.errors import SettingsError, UnknownNameError, listing, unknown_name
from icereport.render.colours import as_column
from icereport.render.drawn import MOST_DRAWN, some_rows
from icereport.results.audit import Audit, OutputResult
from icereport.results.axis import Column
from icereport.results.feature import FeatureResult
from icereport.review.profiles import profile_of


class ReportCharts:
    def __init__(self, audit: Audit) -> None:
        self.audit = audit

    @property
    def _result(self) -> OutputResult:
        return self.audit.outputs[0]

    def chart(
        self, feature: Any = None, kind: str = "all", *, colour_by: Any = True, at: Any = None
    ) -> Any:
        """
        A feature's chart; the leading feature's by default. `kind` is "all", "ice", "cice", "dice",
        "ale",
        "subgroups" or "clusters". `colour_by` is a feature, the target's name, "prediction", True
        for the
        partner, or None. `at` is the value that "cice" is centred on.
        """
        from icereport.render.charts.feature import FeatureCharts

        found = self._feature(feature)
        drawn = some_rows(len(found.rows), MOST_DRAWN, self.audit.about.settings["seed"])
        own = self.audit.column_by_name.get(found.name)
        return FeatureCharts(
            found, self._result, drawn, own, self._colour(found, colour_by), at
        ).chart(kind)

    def ranking_chart(self) -> Any:
        """Scores as bars, with their intervals."""
        from icereport.render.charts.overview import ranking_chart

        return ranking_chart(self._result)

    def scatter_chart(self) -> Any:
        """Importance against heterogeneity."""
        from icereport.render.charts.overview import scatter_chart

        return scatter_chart(self._result)

    def matrix_chart(self) -> Any:
        """The strengths of the strongest pairs."""
        from icereport.render.charts.overview import matrix_chart

        return matrix_chart(self._result)

    def pair_chart(self, feature: str, partner: str, *, interaction_only: bool = False) -> Any:
        """Two-way partial dependence for one of `pairs`."""
        from icereport.render.charts.overview import pair_chart

        for pair in self._result.pairs:
            if set(pair.names) == {feature, partner}:
                return pair_chart(pair, self._result.output.quantity(), interaction_only)
        raise UnknownNameError(
            f"That pair was not measured; build the report with pairs=[({feature!r}, {partner!r})]."
        )

    def profile_chart(
        self, *rows: int | str, all_outputs: bool = False, features: list[str] | None = None
    ) -> Any:
        """What-if curves of one or more rows: positions in X, or names such as "new row 1"."""
        from icereport.render.charts.multiples import Panel, panels_chart

        results = self.audit.outputs if all_outputs else (self._result,)
        profiles = {}
        for result in results:
            for row in (
                rows
                or [profile.name for profile in result.profiles[:1]]
                or [self._feature(None).rows[0]]
            ):
                profile = profile_of(self.audit, result, row)
                profiles[
                    f"{profile.name}, {result.output.label}" if len(results) > 1 else profile.name
                ] = profile
        chosen = map(self._feature, features) if features else self._result.features
        panels = [
            Panel(f.axis, {label: profile.sweeps[f.name] for label, profile in profiles.items()})
            for f in chosen
        ]
        output = self._result.output
        return panels_chart(panels, output.quantity(unnamed=len(results) > 1))

    def lineup_chart(self, feature: str) -> Any:
        """A lineup's panels, numbered from 1, with the answer not shown."""
        from icereport.render.charts.multiples import lineup_chart

        if feature not in self._result.lineups:
            raise UnknownNameError(
                f"{feature!r} has no lineup; these do: {listing(self._result.lineups) or 'none'}."
            )
        return lineup_chart(self._result.lineups[feature], self._result.output.quantity())

    def _feature(self, name: Any) -> FeatureResult:
        if name is None and not self._result.features:
            raise SettingsError(
                "No feature could be swept, so there is no chart; "
                "see the report's skipped features."
            )
        return (
            self._result.features[0]
            if name is None
            else look_up(name, self._result.by_name, self.audit.skipped)
        )

    def _colour(self, feature: FeatureResult, wanted: Any) -> Column | None:
        columns, result = self.audit.column_by_name, self._result
        extras = [
            result.target,
            None if result.predictions is None else as_column("prediction", result.predictions),
        ]
        offered = {column.name: column for column in extras if column is not None} | columns
        if wanted is None or wanted is False:
            return None
        if wanted is True:
            chosen = self.audit.about.settings["colour_by"]
            return offered.get(str(feature.partner if chosen in (None, feature.name) else chosen))
        if wanted not in offered:
            raise unknown_name("column to colour by", wanted, offered)
        return offered[wanted]
