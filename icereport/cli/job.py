"""Turns a command's flags, configuration and file names into a report or a comparison.

Heavy imports wait inside the methods, so that a bad flag is reported at once.
"""

from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from icereport.errors import IceReportError, SettingsError, withholding_values
from icereport.settings import Settings
from icereport.settings.config import read_config
from icereport.settings.options import is_whole
from icereport.settings.policy import Policy
from icereport.settings.reading import Reading

if TYPE_CHECKING:
    from icereport.api.comparison import Comparison
    from icereport.api.report import Report
    from icereport.models.base import Model

_COMMA_SEPARATED = ("features", "nominal", "lineups")


@dataclass(frozen=True)
class Job:
    """What `icereport build` or `icereport compare` was asked to do."""

    given: dict[str, Any]  # the keywords for `explain`, as the user wrote them
    settings: Settings  # the same, checked and with their defaults
    reading: Reading
    target: list[str]
    policy: Policy | None
    scheduler: str | None  # the address of a Dask cluster
    retrains: list[str]  # of the old model, for `compare`

    @classmethod
    def of(
        cls,
        config: Path | None,
        target: list[str] | None,
        scheduler: str | None,
        flags: dict[str, Any],
    ) -> "Job":
        """Join the configuration file and the flags. A flag wins."""
        configured = read_config(config)
        given_flags = {name: value for name, value in flags.items() if value not in (None, [])}
        given = configured.settings | given_flags

        configured_target = given.pop("target", [])
        if not target:
            target = [str(name) for name in _as_list(configured_target)]
        retrains = [str(spec) for spec in _as_list(given.pop("retrains", []))]
        reading = Reading.of({name: given.pop(name) for name in Reading.names() if name in given})
        policy = None
        if configured.check:
            policy = Policy.of(configured.check)
            # A rule about a pair links to that pair's plot.
            given["also_pairs"] = (*Settings.of(given).also_pairs, *policy.forbidden_pairs)
        settings = Settings.of(given)
        return cls(given, settings, reading, target, policy, scheduler, retrains)

    @property
    def inputs(self) -> list[Any]:
        """What the settings name that may be a file, and so must not be written over."""
        return [*self.retrains, *_as_list(self.given.get("profiles", []))]

    def without_baseline(self) -> "Job":
        """The same job, in which no rule is held to the configured baseline."""
        return replace(self, policy=self.policy and replace(self.policy, baseline=None))

    def before_writing(self, paths: list[Path]) -> "Job":
        """The job, without its baseline if that is not there yet or is about to be replaced."""
        baseline = self.policy and self.policy.baseline
        if not isinstance(baseline, str | PathLike):
            return self
        file = Path(baseline).expanduser()
        if not file.exists() or any(path.exists() and path.samefile(file) for path in paths):
            return self.without_baseline()
        return self

    def build(self, model_spec: str, data: str) -> "Report | Comparison":
        """Audit a model. `model_spec` is a file or `module:function`, and `data` is a file."""
        from icereport.api.report import explain
        from icereport.models.files import load_model

        model = load_model(model_spec)
        table, keywords = self._table_and_keywords(data, [model], self.settings)
        with self._cluster():
            return self._with_checks(explain(model, table, self.target or None, **keywords))

    def compare(self, old_spec: str, new_spec: str, data: str | None) -> "Report | Comparison":
        """Compare two models, a saved report and a model, or two saved reports."""
        from icereport.api.compare import compare
        from icereport.api.loading import as_report
        from icereport.models.files import load_model
        from icereport.report.stored import is_saved_report
        from icereport.review.binding import settings_like

        if is_saved_report(Path(new_spec)):
            if data is not None or not is_saved_report(Path(old_spec)):
                raise SettingsError(
                    f"{new_spec} is a saved report; give a saved report as OLD too, and no DATA."
                )
            # The other settings say how to build a report, and these two are built already.
            comparison = compare(old_spec, new_spec, row_values=self.settings.row_values)
            return self.without_baseline()._with_checks(comparison)
        if data is None:
            raise SettingsError("Give DATA, the table to compare the models on.")
        old: Report | Model
        if is_saved_report(Path(old_spec)):
            old = as_report(old_spec)
            new = load_model(new_spec)
            models = [new]
            settings = settings_like(old.audit, self.settings)
        else:
            old = load_model(old_spec)
            new = load_model(new_spec)
            models = [old, new]
            settings = self.settings
        retrains = [load_model(spec) for spec in self.retrains]
        table, keywords = self._table_and_keywords(data, models, settings)
        with self._cluster():
            target = self.target or None
            comparison = compare(old, new, table, target, retrains=retrains, **keywords)
            # A comparison is measured against its own old model.
            return self.without_baseline()._with_checks(comparison)

    def _table_and_keywords(
        self, data: str, models: "list[Model]", settings: Settings
    ) -> tuple[Any, dict[str, Any]]:
        """Read the data file, and finish the keywords that depend on it."""
        from icereport.data.files import read_table

        with withholding_values(not settings.row_values):
            table = read_table(data, models, self.target, settings, self.reading)

        keywords = dict(self.given)
        for name in _COMMA_SEPARATED:
            if isinstance(keywords.get(name), list):
                keywords[name] = _split_at_commas(keywords[name], table.frame.columns)
        if settings.profiles is not None:
            keywords["profiles"] = self._profiles(models, settings)
        return table, keywords

    def _profiles(self, models: "list[Model]", settings: Settings) -> Any:
        """The rows of interest: positions, ids, a file, or rows written out in TOML."""
        from icereport.data.files import read_rows

        wanted = _as_list(settings.profiles)
        if any(isinstance(item, dict) for item in wanted):
            return settings.profiles
        is_one_file = len(wanted) == 1 and Path(str(wanted[0])).is_file()
        if settings.id_column is not None and not is_one_file:
            return wanted or None  # text is an id, though it be all digits
        if all(is_whole(item) for item in wanted):
            return [int(item) for item in wanted] or None
        file = Path(str(wanted[0]))
        if len(wanted) > 1 or not (file.suffix or file.exists()):
            raise SettingsError(
                "`profiles` takes row positions, or one file of rows; "
                "to give rows by their ids, set `id_column` (--id-column)."
            )
        return read_rows(str(wanted[0]), models, settings, self.reading)

    def _cluster(self) -> AbstractContextManager[Any]:
        if self.scheduler is None:
            return nullcontext()
        from icereport.curves.workers import on_cluster

        return on_cluster(self.scheduler)

    def _with_checks(self, document: "Report | Comparison") -> "Report | Comparison":
        """Judge the configured rules while the model is at hand. Only `check` fails on them."""
        if self.policy is None:
            return document
        from icereport.api.gate import with_checks, with_rules_judged
        from icereport.results.checks import CheckResult

        try:
            return with_rules_judged(document, self.policy, keep_going=True)
        except IceReportError as error:  # raising it would lose the report that was just built
            unjudged = CheckResult("policy", "not judged", "failed", str(error))
            return with_checks(document, (unjudged,))


def _as_list(value: Any) -> list[Any]:
    if isinstance(value, list):
        return value
    return [value]


def _split_at_commas(listed: list[Any], columns: list[str]) -> list[Any]:
    """`--features a,b` means two names, unless a column is called "a,b"."""
    names = []
    for name in listed:
        if isinstance(name, str) and name not in columns:
            names.extend(name.split(","))
        else:
            names.append(name)
    return names
