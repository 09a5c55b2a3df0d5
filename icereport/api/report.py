"""`explain`, and the report that it returns."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import polars as pl

from icereport.api.curve_set import look_up, tidy
from icereport.api.report_charts import ReportCharts
from icereport.api.saving import Document
from icereport.render.markdown.summaries import report_markdown
from icereport.render.ranking import pairs_frame, ranking_frame
from icereport.render.stored import to_json
from icereport.render.words.findings import findings, headline
from icereport.render.words.sentence import counted
from icereport.results.audit import About
from icereport.results.checks import CheckResult
from icereport.results.feature import FeatureResult
from icereport.results.lineup import Lineup
from icereport.results.output import Label, index_of_label
from icereport.settings import Settings


class Report(ReportCharts, Document):
    """
    A finished audit. It holds no model. With several outputs, its tables, curves and charts are those of
    the first, `select` gives another, and its files hold them all.
    """

    @property
    def ranking(self) -> pl.DataFrame:
        """A row a feature, best first. With several outputs, an `output` column says whose it is."""
        return self._labelled(ranking_frame(self._result))

    @property
    def pairs(self) -> pl.DataFrame:
        """The measured pairs, strongest first."""
        return self._labelled(pairs_frame(self._result))

    @property
    def lineups(self) -> dict[str, Lineup]:
        return dict(self._result.lineups)

    @property
    def findings(self) -> list[str]:
        return [str(sentence) for sentence in findings(self._result)]

    @property
    def additive_share(self) -> float | None:
        """The share of the model's variance that an additive model reproduces; None unless every feature was swept."""
        return self._result.additive_share

    @property
    def outputs(self) -> list[Label]:
        return [result.output.label for result in self.audit.outputs]

    @property
    def scale(self) -> str:
        return self._result.output.scale

    @property
    def skipped(self) -> dict[str, str]:
        """Features without curves, each with the reason."""
        return dict(self.audit.skipped)

    @property
    def notes(self) -> list[str]:
        return list(self.audit.notes)

    @property
    def about(self) -> About:
        return self.audit.about

    @property
    def checks(self) -> tuple[CheckResult, ...]:
        return self.audit.checks

    def select(self, label: Any) -> "Report":
        """The same view of one class or output."""
        return Report(
            replace(self.audit, outputs=(self.audit.outputs[index_of_label(self.outputs, label)],))
        )

    def to_frame(self) -> pl.DataFrame:
        """Every curve point of every feature, as one tidy frame."""
        return self._labelled(tidy(list(self._result.features)))

    def to_html(self) -> str:
        from icereport.render.page.report import report_page

        return report_page(self.audit)

    def to_markdown(self) -> str:
        return report_markdown(self.audit)

    def to_json(self) -> bytes:
        return to_json((self.audit,))

    def __getitem__(self, name: Any) -> FeatureResult:
        return look_up(name, self._result.by_name, self.audit.skipped)

    def __iter__(self) -> Iterator[str]:
        return iter(self._result.by_name)

    def __contains__(self, name: object) -> bool:
        return name in self._result.by_name

    def __len__(self) -> int:
        return len(self._result.features)

    def __repr__(self) -> str:
        return f"<Report {self.audit.title!r}: {counted(len(self), 'feature')}. {headline(self._result)}>"

    def _labelled(self, frame: pl.DataFrame) -> pl.DataFrame:
        return (
            frame if len(self.outputs) == 1 else frame.with_columns(output=pl.lit(self.outputs[0]))
        )


def explain(model: Any, X: Any, y: Any = None, **settings: Any) -> Report:
    """
    Audit a fitted model, or a plain function, on the table `X`.

    `y` is the target, or the name of its column in `X`; it adds fit quality and the lineup quiz.
    Takes the keywords of `icereport.Settings`: `features`, `rows`, `grid`, `scale`, `output`, `seed`,
    `jobs`, `progress`, `weights`, `lineups` and the rest.
    """
    # Opening a saved report should not have to wait for scikit-learn.
    from icereport.analysis.audit import run_audit
    from icereport.engine.bound import bind_model

    return Report(run_audit(bind_model(model, X, y, Settings.of(settings))))
