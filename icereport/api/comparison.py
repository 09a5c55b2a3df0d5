"""The result of `compare`."""

from typing import TYPE_CHECKING, Any

import polars as pl

from icereport.api.comparison_frames import (
    affected_frame,
    features_frame,
    interactions_frame,
    missed_frame,
    outcomes_frame,
    rows_frame,
    segments_frame,
)
from icereport.api.curve_set import look_up
from icereport.api.report import Report
from icereport.api.saving import Document
from icereport.report.charts.comparison import average_multiples, row_plots
from icereport.report.charts.series import in_order_of_effect
from icereport.report.stored import to_json
from icereport.report.words.changes import alarms, change_findings, verdict
from icereport.results.comparison import Changes, OutputChanges, Recommendation
from icereport.results.output import Label
from icereport.review.changes import changes_between

if TYPE_CHECKING:
    import altair as alt

    from icereport.review.measuring.examiner import Examiner


class Comparison(Document):
    """How models or reports differ. Of several outputs, the tables show the most changed."""

    def __init__(self, changes: Changes, examiner: "Examiner | None" = None) -> None:
        self.changes = changes
        self.examiner = examiner  # lets `check` ask the newest model; no file holds it

    def __reduce__(self) -> tuple[Any, ...]:
        return Comparison, (self.changes,)  # a model may not pickle, and a table may be large

    @property
    def _output(self) -> OutputChanges:
        return self.changes.outputs[0]

    @property
    def changed(self) -> bool:
        """Whether the models differ at all, or could not be shown to be the same."""
        return not self.changes.unchanged

    @property
    def notable(self) -> bool:
        """Whether there is an alarm, a move beyond a retrain's, or something left uncompared."""
        return self.changes.notable

    @property
    def recommendation(self) -> Recommendation | None:
        """
        Whether the new model is "better", "worse" or "no better", by the 95% interval of its loss.

        None unless both models were scored on the same held-out outcomes.
        """
        return self.changes.deciding_output.recommendation

    @property
    def alarms(self) -> list[str]:
        """Sentences about a fault in the new model or its inputs."""
        return [str(sentence) for sentence in alarms(self.changes)]

    @property
    def affected(self) -> pl.DataFrame:
        """The groups that moved most: `where`, `rows`, and the `change` in their mean response."""
        return affected_frame(self._output)

    @property
    def segments(self) -> pl.DataFrame:
        """What the first model and the last do in each level of each of the `segments`."""
        return segments_frame(self.changes, self._output)

    @property
    def missed(self) -> pl.DataFrame:
        """What the old model missed and the new one has mended, and the other way round."""
        return missed_frame(self._output)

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
        *older, newest = self.changes.audits
        reports = [*map(Report, older), Report(newest, self.examiner)]
        return dict(zip(self.changes.names, reports, strict=True))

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
        return Comparison(changes_between(self.changes.names, audits), self.examiner)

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
