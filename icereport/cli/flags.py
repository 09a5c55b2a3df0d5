"""Makes a command-line flag for each setting, from the setting's own definition."""

import inspect
from collections.abc import Callable
from dataclasses import Field, fields
from functools import wraps
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

from icereport.settings import Options, Settings
from icereport.settings.document import DocumentOptions
from icereport.settings.reading import Reading
from icereport.settings.signatures import replace_var_keyword

_HELP_HEADINGS: dict[type[Options], str] = {Settings: "Audit", Reading: "Reading the data file"}
_SMOOTHER = "supersmoother"
# Values arrive as text, and each setting's own check parses them.
_TYPES: dict[str, Any] = {"value": str | None, "repeat": list[str] | None, "switch": bool | None}


class SettingsCommand(TyperCommand):
    """Lets the switch --smooth take one word, which Typer has no way to declare."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        plain: list[str] = []
        for argument in args:
            if argument == f"--smooth={_SMOOTHER}":
                plain.append("--smooth")
            elif argument != _SMOOTHER or plain[-1:] != ["--smooth"]:
                plain.append(argument)
        names_smoother = plain != args
        unparsed = super().parse_args(ctx, plain)
        if names_smoother and ctx.params["smooth"]:
            ctx.params["smooth"] = _SMOOTHER
        return unparsed


def with_setting_flags(command: Callable[..., None]) -> Callable[..., None]:
    """Replace a command's `**flags` by a flag for each setting. A flag not given is None."""
    parameters = []
    for group, heading in _HELP_HEADINGS.items():
        for setting in fields(group):
            if setting.metadata["flag"] != "none":
                parameters.append(_flag(setting, heading))
    # Typer reads both the signature and the annotations.
    replace_var_keyword(command, parameters)
    command.__annotations__ |= {parameter.name: parameter.annotation for parameter in parameters}
    return command


def with_document_flags(command: Callable[..., None]) -> Callable[..., None]:
    """Replace a command's `document_flags` by the document's flags. It gets those given."""
    flags = [_flag(setting, "The document") for setting in fields(DocumentOptions)]

    @wraps(command)
    def gather(**arguments: Any) -> None:
        values = {flag.name: arguments.pop(flag.name) for flag in flags}
        given = {name: value for name, value in values.items() if value not in (None, [])}
        command(document_flags=given, **arguments)

    signature = inspect.signature(command)
    own = [one for one in signature.parameters.values() if one.name != "document_flags"]
    gather.__signature__ = signature.replace(parameters=[*own, *flags])  # type: ignore[attr-defined]
    gather.__annotations__ = {one.name: one.annotation for one in [*own, *flags]}
    return gather


def _flag(setting: Field[Any], heading: str) -> inspect.Parameter:
    kind = setting.metadata["flag"]
    name = setting.name.replace("_", "-")
    spelling = f"--{name}"
    if kind == "switch":
        spelling += f"/--no-{name}"
    option = typer.Option(
        spelling,
        help=_help(setting),
        metavar=setting.metadata["metavar"] or None,
        show_default=False,
        rich_help_panel=heading,
    )
    annotation = Annotated[_TYPES[kind], option]  # type: ignore[valid-type]
    return inspect.Parameter(
        setting.name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation
    )


def _help(setting: Field[Any]) -> str:
    sentences = [setting.metadata["meaning"]]
    if setting.metadata["flag"] == "repeat":
        sentences.append("Repeat for more.")
    default = _default_text(setting)
    if default:
        sentences.append(f"Default: {default}.")
    return " ".join(sentences)


def _default_text(setting: Field[Any]) -> str:
    """The default as a user would type it, or "" if it cannot be typed."""
    default = setting.default
    if default is None:
        return ""
    if isinstance(default, tuple):
        return ",".join(map(str, default))
    if not isinstance(default, bool):
        return str(default)
    if setting.metadata["flag"] != "switch":
        return ""
    return "on" if default else "off"
