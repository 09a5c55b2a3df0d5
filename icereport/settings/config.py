"""`[tool.icereport]` in pyproject.toml, or in another TOML file."""

import tomllib
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from icereport.errors import SettingsError, suggestion
from icereport.settings.audit import Settings
from icereport.settings.reading import Reading


@dataclass(frozen=True)
class Config:
    settings: dict[str, Any] = field(default_factory=dict)
    check: dict[str, Any] | None = None


def read_config(path: Path | None) -> Config:
    """Without a path, ./pyproject.toml is read if it is there."""
    source = path or Path("pyproject.toml")
    if path is None and not source.is_file():
        return Config()
    tools = _document(source).get("tool")
    table = tools.get("icereport") if isinstance(tools, dict) else None
    if not isinstance(table, dict):
        if path is not None:
            raise SettingsError(
                f"{source} has no [tool.icereport] table; put the settings under that heading."
            )
        return Config()
    settings = _with_underscores(table)
    check, known = (
        settings.pop("check", None),
        ["target", "check", *Settings.names(), *Reading.names()],
    )
    for name in settings:
        if name not in known:
            raise SettingsError(
                f"{source} has no setting named {name!r}; {suggestion(name, known)}"
            )
    return Config(settings, None if check is None else _rules(check, source))


def _document(source: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(source.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise SettingsError(f"Cannot read {source}: {error.strerror}; check the path.") from None
    except ValueError as error:
        raise SettingsError(f"{source} is not valid TOML in UTF-8 ({error}); correct it.") from None


def _rules(table: Any, source: Path) -> dict[str, Any]:
    if not isinstance(table, dict):
        raise SettingsError(f"`check` in {source} must be a table: [tool.icereport.check].")
    rules = _with_underscores(table)
    if isinstance(rules.get("baseline"), str):
        rules["baseline"] = source.parent / rules["baseline"]
    return rules


def _with_underscores(table: dict[str, Any]) -> dict[str, Any]:
    """Keys may be spelt as the flags are."""
    return {name.replace("-", "_"): value for name, value in table.items()}
