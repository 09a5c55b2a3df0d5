"""`explain` audits a model, and `Report` is what it returns."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any, Unpack

import polars as pl

from icereport.api.curve_set import look_up, tidy
from icereport.api.report_charts import ReportCharts
from icereport.api.report_frames import (
    crossings_frame,
    missed_frame,
    pairs_frame,
    ranking_frame,
    segments_frame,
)
from icereport.api.saving import Document
from icereport.errors import SettingsError, withholding_values
from icereport.report.blocks import plain_text, text
from icereport.report.sections.missed import miss_sentences
from icereport.report.sections.next_steps import next_steps
from icereport.report.stored import to_json
from icereport.report.words.findings import findings, headline
from icereport.report.words.sentence import counted
from icereport.results.audit import About, Audit
from icereport.results.checks import CheckResult
from icereport.results.feature import FeatureResult, Partner
from icereport.results.lineup import Lineup
from icereport.results.output import Label, index_of_label
from icereport.review.constraints import next_constraints
from icereport.review.crossings import crossings
from icereport.review.profiles import profile_of
from icereport.settings import Keywords, Settings
from icereport.settings.signatures import shows_keywords

if TYPE_CHECKING:
    from icereport.review.measuring.examiner import Examiner


class Report(ReportCharts, Document):
    """A finished audit. Fresh from `explain`, it keeps its model for `check`; no file holds that.

    With several outputs, its tables, curves and charts are those of the first, and `select` gives
    another. Its files hold them all.
    """

    def __init__(self, audit: Audit, examiner: "Examiner | None" = None) -> None:
        super().__init__(audit)
        self.examiner = examiner

    def __reduce__(self) -> tuple[Any, ...]:
        return Report, (self.audit,)  # a model may not pickle, and a table may be large

    @property
    def ranking(self) -> pl.DataFrame:
        """A row for each feature, best first. With several outputs, `output` names this one."""
        return self._labelled(ranking_frame(self._result))

    @property
    def pairs(self) -> pl.DataFrame:
        """The measured pairs, strongest first."""
        return self._labelled(pairs_frame(self._result))

    @property
    def segments(self) -> pl.DataFrame:
        """A row for each level of each column in `segments`, over all the rows at hand."""
        return self._labelled(segments_frame(self.audit, self._result))

    @property
    def proxies(self) -> dict[str, tuple[Partner, ...]]:
        """For each segment, the features that best predict it, and so can stand in for it."""
        return {segment.name: segment.proxies for segment in self.audit.segments}

    @property
    def lineups(self) -> dict[str, Lineup]:
        """The lineups, by feature."""
        return dict(self._result.lineups)

    @property
    def alarms(self) -> list[str]:
        """Faults in the model or its inputs, as sentences. Read them before the findings."""
        return [alarm.text for alarm in self.audit.alarms]

    @property
    def findings(self) -> list[str]:
        """The main findings, as sentences: what the model does, and then what it missed."""
        of_model = findings(self._result, self.audit)
        return [str(said) for said in (*of_model, *miss_sentences(self._result, self.audit))]

    @property
    def missed(self) -> pl.DataFrame:
        """A row for each region in which the data has something that the model lacks.

        `observed` and `expected` are totals for counts and classes, and otherwise, or with
        weights, means. Without a target it is empty.
        """
        return self._labelled(missed_frame(self._result))

    @property
    def constraints(self) -> dict[str, Any] | None:
        """Keywords for the booster's next fit, or None if the learner takes no constraints.

        They keep the constraints that it has, and forbid the interactions that the data
        contradicts. In the report that `check` returns, they also enforce its rules. Refit with
        small trees, and choose the rounds again by early stopping.
        """
        found = next_constraints(self.audit)
        return None if found is None else found.keywords

    @property
    def next_steps(self) -> pl.DataFrame:
        """A row for each thing to do next: its `kind`, its `text`, and the `code` to paste."""
        rows = [
            (step.name, plain_text(text(step.title, " ", step.text)), step.code)
            for step in next_steps(self.audit)
        ]
        return pl.DataFrame(rows, dict.fromkeys(("kind", "text", "code"), pl.String), orient="row")

    @property
    def additive_share(self) -> float | None:
        """The share of the model's variance that an additive model reproduces.

        It is None unless every feature was swept.
        """
        return self._result.additive_share

    @property
    def outputs(self) -> list[Label]:
        """The labels of the classes or outputs."""
        return [result.output.label for result in self.audit.outputs]

    @property
    def scale(self) -> str:
        """The scale of the curves, such as "response" or "logodds"."""
        return self._result.output.scale

    @property
    def skipped(self) -> dict[str, str]:
        """Features without curves, each with the reason."""
        return dict(self.audit.skipped)

    @property
    def gaps(self) -> dict[str, str]:
        """Features whose curves hold NaN, each with where the model's prediction is not finite."""
        return dict(self.audit.gaps)

    @property
    def notes(self) -> list[str]:
        """What a reader should know about how the model and the table were read."""
        return list(self.audit.notes)

    @property
    def about(self) -> About:
        """What was audited and how: hashes, versions and settings."""
        return self.audit.about

    @property
    def checks(self) -> tuple[CheckResult, ...]:
        """The results of the rules, if the report was checked."""
        return self.audit.checks

    def select(self, label: Any) -> "Report":
        """The same view of one class or output."""
        result = self.audit.outputs[index_of_label(self.outputs, label)]
        return Report(replace(self.audit, outputs=(result,)), self.examiner)

    def smallest_changes(self, row: int | str) -> pl.DataFrame:
        """The smallest change to each feature, near the data, that takes a row across `threshold`.

        `row` is a position in X, an id, or a name such as "new row 1". The result describes the
        model, and is not advice.
        """
        if self.audit.threshold is None:
            raise SettingsError("This report has no cut-off; build it with `threshold`.")
        profile = profile_of(self.audit, self._result, row)
        return self._labelled(crossings_frame(crossings(self.audit, self._result, profile)))

    def to_frame(self) -> pl.DataFrame:
        """A frame with a row for each point of each curve."""
        return self._labelled(tidy(list(self._result.with_curves.values())))

    def to_json(self) -> bytes:
        """The whole report, in the form that `icereport.load` opens."""
        return to_json((self.audit,))

    @property
    def _results(self) -> Audit:
        return self.audit

    def __getitem__(self, name: Any) -> FeatureResult:
        return look_up(name, self._result.with_curves, self.audit.skipped)

    def __iter__(self) -> Iterator[str]:
        return iter(self._result.with_curves)

    def __contains__(self, name: object) -> bool:
        return name in self._result.with_curves

    def __len__(self) -> int:
        return len(self._result.with_curves)

    def __repr__(self) -> str:
        features = counted(len(self), "feature")
        return f"<Report {self.audit.title!r}: {features}. {headline(self._result, self.audit)}>"

    def _labelled(self, frame: pl.DataFrame) -> pl.DataFrame:
        """With several outputs, add a column that says which one the frame describes."""
        if len(self.outputs) == 1:
            return frame
        return frame.with_columns(output=pl.lit(self.outputs[0]))


@shows_keywords(Settings, Keywords)
def explain(model: Any, X: Any, y: Any = None, **settings: Unpack[Keywords]) -> Report:
    """Audit a model: find the features that act differently on different rows, and for whom.

    This computes ICE curves for every feature, and ranks the features by how much their curves
    differ in shape. In a notebook, the report displays itself.

    Parameters
    ----------
    model : fitted model or function
        A model from scikit-learn, LightGBM, XGBoost, CatBoost, statsmodels, PyTorch or another
        library, or a function that takes a table like `X` and returns a prediction for each row.
    X : pandas or polars frame, or array or sparse matrix of shape (rows, columns)
        The table.
    y : array of shape (rows,) or str, optional
        The target, or the name of its column in `X`. It adds fit quality, a verdict on whether
        the data bears out each interaction, and the lineup quiz. The last two refit the model.
        With `held_out=True` the verdicts need no refit, and `lineups=0` leaves the quiz out.

    Returns
    -------
    Report
        `findings` are sentences, `ranking` and `pairs` are polars frames, `report[name]` is one
        feature's curves, `chart` draws them, and `save` writes a file.

    Examples
    --------
    >>> import icereport, numpy as np, pandas as pd
    >>> X = pd.DataFrame(np.random.default_rng(0).random((200, 3)), columns=["a", "b", "c"])
    >>> report = icereport.explain(lambda rows: rows.a * rows.b + rows.c, X, grid=20)
    >>> report["a"].partner  # the effect of a depends on b
    'b'
    >>> report["a"].ice.shape  # rows x grid points
    (200, 20)
    >>> report.save("audit.html")
    """
    # Imported here so that opening a saved report does not wait for scikit-learn.
    from icereport.curves.bound import bind_model
    from icereport.review.measuring.ahead import measured_ahead
    from icereport.review.measuring.examiner import Examiner
    from icereport.stats.audit import run_audit

    chosen = Settings.of(settings)
    with withholding_values(not chosen.row_values):
        bound = bind_model(model, X, y, chosen)
        examiner = Examiner(bound)
        return Report(run_audit(bound, partial(measured_ahead, examiner=examiner)), examiner)
