"""The result of `compare`."""

from typing import TYPE_CHECKING, Any

import polars as pl

from icereport.api.comparison_frames import (
    features_frame,
    interactions_frame,
    outcomes_frame,
    rows_frame,
)
from icereport.api.curve_set import look_up
from icereport.api.report import Report
from icereport.api.saving import Document
from icereport.report.charts.comparison import average_multiples, row_plots
from icereport.report.charts.series import in_order_of_effect
from icereport.report.stored import to_json
from icereport.report.words.changes import change_findings, verdict
from icereport.results.comparison import Changes, OutputChanges
from icereport.results.output import Label
from icereport.review.changes import changes_between

if TYPE_CHECKING:
    import altair as alt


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
        """Whether the models differ at all, or could not be shown to be the same."""
        return not self.changes.unchanged

    @property
    def notable(self) -> bool:
        """Whether anything moved by more than a retrain moves it, or could not be compared."""
        return self.changes.notable

    @property
    def outcomes(self) -> pl.DataFrame:
        """What the first model and the last do to the rows, on the response scale."""
        return outcomes_frame(self._output.outcomes)

    @property
    def verdict(self) -> str:
        """One line that says whether to look further."""
        return str(verdict(self.changes, self._output))

    @property
    def findings(self) -> list[str]:
        """The notable changes as sentences, the most important first."""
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
        """The labels of the classes or outputs, the most changed first."""
        return [output.results[-1].output.label for output in self.changes.outputs]

    @property
    def features(self) -> pl.DataFrame:
        """Most changed first. The changes are shares of the SD of the predictions."""
        return features_frame(self._output)

    @property
    def interactions(self) -> pl.DataFrame:
        """Interactions that appeared, vanished, grew or shrank from the first model to the last."""
        return interactions_frame(self._output)

    @property
    def rows(self) -> pl.DataFrame:
        """The rows most affected, with each model's prediction."""
        return rows_frame(self._output)

    def select(self, label: Any) -> "Comparison":
        """The same comparison, for one class or output."""
        audits = [report.select(label).audit for report in self.reports.values()]
        return Comparison(changes_between(self.changes.names, audits))

    def chart(self, feature: Any = None) -> "alt.ConcatChart":
        """
        The models' average curves laid over each other, for one feature or for the twelve most
        changed.
        """
        from icereport.report.charts.standalone import multiples_chart

        by_name = {change.name: change for change in self._output.features}
        chosen = self._output.features[:12] if feature is None else [look_up(feature, by_name, {})]
        plots = average_multiples(self.changes, self._output, chosen)
        return multiples_chart(plots, f"average {self._output.results[-1].output.quantity()}")

    def profile_chart(self, row: int | str) -> "alt.ConcatChart":
        """One row's what-if curves under every model."""
        from icereport.report.charts.standalone import multiples_chart

        plots = in_order_of_effect(row_plots(self.changes, self._output, row))
        return multiples_chart(plots, self._output.results[-1].output.quantity())

    def to_json(self) -> bytes:
        return to_json(self.changes.audits, self.changes.names)

    @property
    def _results(self) -> Changes:
        return self.changes

    def __repr__(self) -> str:
        return f"<Comparison of {', '.join(self.changes.names)}. {self.verdict}>"
