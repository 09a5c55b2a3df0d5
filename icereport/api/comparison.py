"""The result of `compare`."""

from typing import Any

import numpy as np
import polars as pl

from icereport.api.curve_set import look_up
from icereport.api.report import Report
from icereport.api.saving import Document
from icereport.render.markdown.summaries import comparison_markdown
from icereport.render.stored import to_json
from icereport.render.words.changes import change_findings, change_label, verdict
from icereport.results.comparison import Changes, OutputChanges
from icereport.results.output import Label
from icereport.results.profiles import Sweep
from icereport.review.changes import changes_between
from icereport.review.profiles import aligned_profiles


class Comparison(Document):
    """
    Two or more models on the same rows, grid and scale. With several outputs, tables show the most
    changed.
    """

    def __init__(self, changes: Changes) -> None:
        self.changes = changes

    @property
    def _output(self) -> OutputChanges:
        return self.changes.outputs[0]

    @property
    def changed(self) -> bool:
        return not self.changes.unchanged

    @property
    def verdict(self) -> str:
        return str(verdict(self.changes, self._output))

    @property
    def findings(self) -> list[str]:
        return [str(sentence) for sentence in change_findings(self.changes, self._output)]

    @property
    def reports(self) -> dict[str, Report]:
        """Each model's own report, under "old" and "new" or the names given."""
        return {
            name: Report(audit)
            for name, audit in zip(self.changes.names, self.changes.audits, strict=True)
        }

    @property
    def outputs(self) -> list[Label]:
        return [output.results[-1].output.label for output in self.changes.outputs]

    @property
    def features(self) -> pl.DataFrame:
        """Most changed first. The changes are shares of the SD of the predictions."""
        rows = [
            (c.name, c.curve_change, c.effect_change, change_label(c, self._output))
            for c in self._output.features
        ]
        schema = {
            "feature": pl.String,
            "curve_change": pl.Float64,
            "effect_change": pl.Float64,
            "change": pl.String,
        }
        return pl.DataFrame(rows, schema, orient="row")

    @property
    def interactions(self) -> pl.DataFrame:
        """Interactions that appeared, vanished, grew or shrank from the first model to the last."""
        rows = [(c.feature, c.partner, c.old, c.new, c.kind) for c in self._output.interactions]
        schema = {
            "feature": pl.String,
            "partner": pl.String,
            "old": pl.Float64,
            "new": pl.Float64,
            "change": pl.String,
        }
        return pl.DataFrame(rows, schema, orient="row")

    @property
    def rows(self) -> pl.DataFrame:
        """The rows most affected, with each model's prediction."""
        rows = [
            (change.row, list(change.predictions), change.feature) for change in self._output.rows
        ]
        return pl.DataFrame(
            rows,
            {"row": pl.Int64, "predictions": pl.List(pl.Float64), "feature": pl.String},
            orient="row",
        )

    def select(self, label: Any) -> "Comparison":
        audits = [report.select(label).audit for report in self.reports.values()]
        return Comparison(changes_between(self.changes.names, audits))

    def chart(self, feature: Any = None) -> Any:
        """
        The models' average curves laid over each other, for one feature or for the twelve most
        changed.
        """
        from icereport.render.charts.multiples import Panel, panels_chart

        by_name = {change.name: change for change in self._output.features}
        chosen = self._output.features[:12] if feature is None else [look_up(feature, by_name, {})]
        panels = []
        for change in chosen:
            unmarked = np.zeros(len(change.axis.grid), dtype=bool)
            named = zip(self.changes.names, change.curves, strict=True)
            sweeps = {
                name: Sweep(np.array(np.nan), curves.average, unmarked)
                for name, curves in named
                if curves
            }
            panels.append(Panel(change.axis, sweeps, dotted=False))
        return panels_chart(panels, f"average {self._output.results[-1].output.quantity()}")

    def profile_chart(self, row: int | str) -> Any:
        """One row's what-if curves under every model."""
        from icereport.render.charts.multiples import Panel, panels_chart

        found = aligned_profiles(self.changes, self._output, row)
        panels = [
            Panel(change.axis, sweeps)
            for change, sweeps in zip(self._output.features, found, strict=True)
        ]
        return panels_chart(panels, self._output.results[-1].output.quantity())

    def to_html(self) -> str:
        from icereport.render.page.comparison import comparison_page

        return comparison_page(self.changes)

    def to_markdown(self) -> str:
        return comparison_markdown(self.changes)

    def to_json(self) -> bytes:
        return to_json(self.changes.audits, self.changes.names)

    def __repr__(self) -> str:
        return f"<Comparison of {', '.join(self.changes.names)}. {self.verdict}>"
