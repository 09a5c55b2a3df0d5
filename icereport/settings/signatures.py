"""Shows a function's `**settings` one by one in `help` and `inspect.signature`."""

import inspect
import re
import textwrap
from collections.abc import Callable
from dataclasses import fields
from typing import Any, TypeVar

from icereport.settings.options import Options

Function = TypeVar("Function", bound=Callable[..., Any])

_RETURNS_HEADING = "\n\nReturns\n-------\n"


def shows_keywords(
    group: type[Options], keywords: type, **own_defaults: Any
) -> Callable[[Function], Function]:
    """A decorator that lists settings in a function's signature and under its "Parameters".

    The TypedDict `keywords` gives the names and types, and `group` the defaults and meanings.
    `own_defaults` are the defaults in which this function differs from the group.
    The function is not wrapped, so it still receives only the keywords that a caller gave.
    """

    def decorate(function: Function) -> Function:
        parameters = []
        entries = []
        for setting in fields(group):
            if setting.name not in keywords.__annotations__:
                continue
            parameter = inspect.Parameter(
                setting.name,
                inspect.Parameter.KEYWORD_ONLY,
                default=own_defaults.get(setting.name, setting.default),
                annotation=keywords.__annotations__[setting.name],
            )
            parameters.append(parameter)
            entries.append(_docstring_entry(parameter, setting.metadata["meaning"]))
        replace_var_keyword(function, parameters)
        if function.__doc__:  # `python -OO` strips docstrings
            before, heading, after = inspect.cleandoc(function.__doc__).partition(_RETURNS_HEADING)
            function.__doc__ = "\n".join([before, *entries]) + heading + after
        return function

    return decorate


def replace_var_keyword(function: Callable[..., Any], parameters: list[inspect.Parameter]) -> None:
    """Make `inspect.signature` show these parameters in place of the function's `**keywords`."""
    signature = inspect.signature(function)
    own = [one for one in signature.parameters.values() if one.kind is not one.VAR_KEYWORD]
    expanded = signature.replace(parameters=[*own, *parameters])
    function.__signature__ = expanded  # type: ignore[attr-defined]


def _docstring_entry(parameter: inspect.Parameter, meaning: str) -> str:
    """One entry of "Parameters", in NumPy's docstring style."""
    accepted = inspect.formatannotation(parameter.annotation)
    accepted = re.sub(r"(\w+\.)+", "", accepted)  # collections.abc.Mapping reads better as Mapping
    heading = f"{parameter.name} : {accepted}, default {parameter.default!r}"
    return heading + "\n" + textwrap.indent(textwrap.fill(meaning, 84), "    ")
