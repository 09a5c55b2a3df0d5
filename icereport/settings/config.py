"""Reads the `[tool.icereport]` table of pyproject.toml, or of another TOML file."""

import tomllib
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from icereport.errors import SettingsError, suggestion
from icereport.settings.audit import Settings
from icereport.settings.document import DocumentOptions
from icereport.settings.reading import Reading
from icereport.settings.user_code import split_spec

_FUNCTIONS = ("prepare", "fit")


@dataclass(frozen=True)
class Config:
    """What a configuration file holds. The values are checked later, where they are used."""

    settings: dict[str, Any] = field(default_factory=dict)
    check: dict[str, Any] | None = None  # the [tool.icereport.check] table
    document: dict[str, Any] = field(default_factory=dict)  # the keywords of `save`


def read_config(path: Path | None) -> Config:
    """Read a configuration file. Without a path, ./pyproject.toml is read if it is there."""
    source = path or Path("pyproject.toml")
    if path is None and not source.is_file():
        return Config()
    table = _icereport_table(source)
    if table is None:
        if path is None:
            return Config()
        raise SettingsError(
            f"{source} has no [tool.icereport] table; put the settings under that heading."
        )

    settings = _with_underscores(table)
    known = ["target", "retrains", "check"]
    known += [*Settings.names(), *Reading.names(), *DocumentOptions.names()]
    for name in settings:
        if name not in known:
            remedy = suggestion(name, known)
            raise SettingsError(f"{source} has no setting named {name!r}; {remedy}")
    for name in _FUNCTIONS:
        if isinstance(settings.get(name), str):
            settings[name] = _beside(source, settings[name])
    document = {name: settings.pop(name) for name in DocumentOptions.names() if name in settings}
    if isinstance(document.get("commentary"), str):
        document["commentary"] = source.parent / Path(document["commentary"]).expanduser()
    check = settings.pop("check", None)
    if check is None:
        return Config(settings, None, document)
    return Config(settings, _rules(check, source), document)


def _icereport_table(source: Path) -> dict[str, Any] | None:
    try:
        document = tomllib.loads(source.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise SettingsError(f"Cannot read {source}: {error.strerror}; check the path.") from None
    except ValueError as error:
        raise SettingsError(f"{source} is not valid TOML in UTF-8 ({error}); correct it.") from None
    tools = document.get("tool")
    if isinstance(tools, dict) and isinstance(tools.get("icereport"), dict):
        return tools["icereport"]
    return None


def _beside(source: Path, spec: str) -> str:
    """A function's file is relative to the configuration file, wherever the command is run."""
    parts = split_spec(spec)
    if parts is None or not parts[0].endswith(".py"):
        return spec
    return f"{source.parent / parts[0]}:{parts[1]}"


def _rules(table: Any, source: Path) -> dict[str, Any]:
    if not isinstance(table, dict):
        raise SettingsError(f"`check` in {source} must be a table: [tool.icereport.check].")
    rules = _with_underscores(table)
    if isinstance(rules.get("baseline"), str):
        # A path in the file is relative to the file, wherever the command is run.
        rules["baseline"] = source.parent / rules["baseline"]
    return rules


def _with_underscores(table: dict[str, Any]) -> dict[str, Any]:
    """Keys may be spelt with hyphens, as the flags are."""
    for name in table:
        if "-" in name and name.replace("-", "_") in table:
            raise SettingsError(f"`{name}` is set twice, in two spellings; keep one.")
    return {name.replace("-", "_"): value for name, value in table.items()}
