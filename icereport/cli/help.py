"""Lays out a command's help, with its flags under headings."""

import re
from typing import Any

from icereport.cli.flags import SettingsCommand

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


def _entry(parameter: Any, ctx: Any) -> tuple[str, str]:
    spelling, meaning = parameter.get_help_record(ctx)
    if parameter.param_type_name == "argument":
        spelling = parameter.metavar  # without "<str>"
    return spelling, _PYTHON_ONLY.sub("", meaning)
