"""From flags, configuration and file names to a report or a comparison."""

from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from icereport.errors import SettingsError
from icereport.settings import Settings
from icereport.settings.config import read_config
from icereport.settings.options import is_whole
from icereport.settings.policy import Policy
from icereport.settings.reading import Reading

if TYPE_CHECKING:
    from icereport.api.saving import Document
    from icereport.inputs.models.base import Model

_NAME_LISTS = ("features", "nominal", "lineups")


@dataclass(frozen=True)
class Job:
    given: dict[str, Any]  # keywords for `explain`
    settings: Settings
    reading: Reading
    target: list[str]
    rules: dict[str, Any] | None
    scheduler: str | None

    @classmethod
    def of(
        cls,
        config: Path | None,
        target: list[str] | None,
        scheduler: str | None,
        flags: dict[str, Any],
    ) -> "Job":
        """A flag wins over the configuration."""
        found = read_config(config)
        given = found.settings | {
            name: value for name, value in flags.items() if value not in (None, [])
        }
        configured = given.pop("target", [])
        reading = Reading.of({name: given.pop(name) for name in Reading.names() if name in given})
        if found.check:
            given["also_pairs"] = Policy.of(found.check).forbidden_pairs
        targets = target or [
            str(name) for name in (configured if isinstance(configured, list) else [configured])
        ]
        return cls(given, Settings.of(given), reading, targets, found.check, scheduler)

    def build(self, model_spec: str, data: str) -> "Document":
        from icereport.api.report import explain
        from icereport.inputs.model_files import load_model

        model = load_model(model_spec)
        table, keywords = self._inputs(data, [model], self.settings)
        with self._cluster():
            return self._checked(explain(model, table, self.target or None, **keywords))

    def compare(self, old_spec: str, new_spec: str, data: str) -> "Document":
        from icereport.api.compare import compare, settings_like
        from icereport.api.loading import as_report
        from icereport.inputs.model_files import load_model
        from icereport.render.stored import is_saved_report

        if is_saved_report(Path(new_spec)):
            raise SettingsError(
                f"{new_spec} is a saved report, but NEW must be a model; only OLD may be a report."
            )
        saved = as_report(old_spec) if is_saved_report(Path(old_spec)) else None
        models = [
            load_model(spec) for spec in ([old_spec, new_spec] if saved is None else [new_spec])
        ]
        table, keywords = self._inputs(
            data,
            models,
            self.settings if saved is None else settings_like(saved.audit, self.settings),
        )
        with self._cluster():
            return self._checked(
                compare(
                    models[0] if saved is None else saved,
                    models[-1],
                    table,
                    self.target or None,
                    **keywords,
                )
            )

    def _inputs(
        self, data: str, models: "list[Model]", settings: Settings
    ) -> tuple[Any, dict[str, Any]]:
        from icereport.inputs.files import read_table

        if settings.weights is not None and not isinstance(settings.weights, str):
            raise SettingsError("`weights` must be the name of a column of the data file.")
        table = read_table(
            data, models, [*self.target, *filter(None, [settings.weights])], settings, self.reading
        )
        given = self.given | {
            key: _split(self.given[key], table.frame.columns)
            for key in _NAME_LISTS
            if key in self.given
        }
        wanted = (
            settings.profiles
            if isinstance(settings.profiles, list)
            else [settings.profiles] * (settings.profiles is not None)
        )
        if any(
            isinstance(item, dict) for item in wanted
        ):  # new rows, written out in the configuration
            return table, given
        if all(is_whole(item) for item in wanted):
            return table, given | {"profiles": [int(item) for item in wanted] or None}
        if len(wanted) > 1:
            raise SettingsError("`profiles` takes row positions, or one file of rows.")
        rows = read_table(str(wanted[0]), models, [], replace(settings, rows=None), self.reading)
        return table, given | {"profiles": rows}

    def _cluster(self) -> AbstractContextManager[Any]:
        if self.scheduler is None:
            return nullcontext()
        from icereport.engine.cluster import on_cluster

        return on_cluster(self.scheduler)

    def _checked(self, document: "Document") -> "Document":
        """The results go into the files; only `icereport check` fails on them."""
        from icereport.api.gate import shown_with_checks

        if not self.rules:
            return document
        # A comparison is measured against its own old model.
        return shown_with_checks(
            document, self.rules | ({"baseline": None} if hasattr(document, "changes") else {})
        )


def _split(listed: Any, columns: list[str]) -> Any:
    """`--features a,b` means two names, unless a column is called just that."""
    if not isinstance(listed, list):
        return listed
    parts = (
        [name] if name in columns or not isinstance(name, str) else name.split(",")
        for name in listed
    )
    return [name for some in parts for name in some]
