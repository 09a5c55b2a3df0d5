"""Flags made from the settings' one definition."""

import inspect
from collections.abc import Callable
from dataclasses import Field, fields
from typing import Annotated, Any

import typer

from icereport.settings import Options, Settings
from icereport.settings.reading import Reading

_PANELS: dict[type[Options], str] = {Settings: "Audit", Reading: "Reading the data file"}
_TYPES: dict[str, Any] = {"value": str | None, "repeat": list[str] | None, "switch": bool | None}


def with_setting_flags(command: Callable[..., None]) -> Callable[..., None]:
    """Replace a command's `**flags` by a flag for each setting. One that was not given arrives as None."""
    signature = inspect.signature(command)
    own = [
        parameter
        for parameter in signature.parameters.values()
        if parameter.kind is not parameter.VAR_KEYWORD
    ]
    added = [
        _flag(setting, panel)
        for group, panel in _PANELS.items()
        for setting in fields(group)
        if setting.metadata["flag"] != "none"
    ]
    command.__signature__ = signature.replace(parameters=[*own, *added])  # type: ignore[attr-defined]
    command.__annotations__ |= {parameter.name: parameter.annotation for parameter in added}
    return command


def _flag(setting: Field[Any], panel: str) -> inspect.Parameter:
    kind, name = setting.metadata["flag"], setting.name.replace("_", "-")
    default = setting.default
    shown = (
        ",".join(map(str, default))
        if isinstance(default, tuple)
        else ""
        if default is None
        else str(default)
    )
    if isinstance(default, bool):
        shown = "" if kind != "switch" else "on" if default else "off"
    option = typer.Option(
        f"--{name}/--no-{name}" if kind == "switch" else f"--{name}",
        help=setting.metadata["meaning"]
        + " Repeat for more." * (kind == "repeat")
        + f" Default: {shown}." * bool(shown),
        metavar=setting.metadata["metavar"] or None,
        show_default=False,
        rich_help_panel=panel,
    )
    annotation = Annotated[_TYPES[kind], option]  # type: ignore[valid-type]
    return inspect.Parameter(
        setting.name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation
    )
