"""Makes a flag for each setting from its own definition, and lists the flags under headings."""

import inspect
import re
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


# A flag that is not listed stays under the heading of its group of settings.
SECTIONS = {
    "What to explain": "features output predict times scale pairs profiles threshold segments",
    "Columns with a role": "weights exposure offset groups id_column",
    "The model's input": "nominal one_hot derived prepare",
    "Curves": "rows grid grid_spacing grid_range smooth",
    "Testing interactions": "held_out refits lighten fit",
    "The lineup quiz": (
        "lineups lineup_panels lineup_rows lineup_plot lineup_colour lineup_residuals"
    ),
    "The report": "title description model_version rank_by colour_by row_values",
    "Running": "seed jobs scheduler progress tree_sweep",
}
_PYTHON_ONLY = re.compile(r" In Python, [^.]*\.")  # a setting's meaning also serves `help`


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


class AuditCommand(SettingsCommand):
    """A command with too many flags for one list. Typer has headings only in its boxed help."""

    def format_options(self, ctx: Any, formatter: Any) -> None:
        """Write the arguments, the command's own flags, and then each section of settings."""
        parameters = {parameter.name: parameter for parameter in self.get_params(ctx)}
        listed = {}
        for heading, names in SECTIONS.items():
            listed[heading] = [parameters.pop(name) for name in names.split()]
        sections: dict[str, list[Any]] = {"Arguments": [], "Options": [], **listed}
        for parameter in parameters.values():
            if parameter.param_type_name == "argument":
                heading = "Arguments"
            else:
                heading = getattr(parameter, "rich_help_panel", None) or "Options"
            sections.setdefault(heading, []).append(parameter)

        for heading, members in sections.items():
            with formatter.section(heading):
                formatter.write_dl([_entry(parameter, ctx) for parameter in members])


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


def _entry(parameter: Any, ctx: Any) -> tuple[str, str]:
    spelling, meaning = parameter.get_help_record(ctx)
    if parameter.param_type_name == "argument":
        spelling = parameter.metavar  # without "<str>"
    return spelling, _PYTHON_ONLY.sub("", meaning)
