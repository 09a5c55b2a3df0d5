"""Loads what a user names as `file.py:name` or `module:name`. That runs the file's code."""

import hashlib
import os
import sys
from collections.abc import Callable
from functools import reduce
from importlib import import_module, util
from pathlib import Path
from types import ModuleType
from typing import Any

from icereport.errors import IceReportError, SettingsError, one_line, suggestion


def split_spec(spec: str) -> tuple[str, str] | None:
    """The file or module, and the name in it. None if `spec` is not written that way."""
    source, _, name = spec.rpartition(":")
    if source and all(part.isidentifier() for part in name.split(".")):
        return source, name
    return None


def function(value: Any) -> Callable[..., Any]:
    """The check of a setting that takes a function, or text that says where one is defined."""
    if isinstance(value, str):
        parts = split_spec(value)
        if parts is not None:
            value, _ = load_object(*parts, SettingsError)
    if not callable(value):
        raise ValueError("a function, or one named as file.py:name or module:name")
    return value


def load_object(source: str, name: str, error_type: type[IceReportError]) -> tuple[Any, ModuleType]:
    """The object called `name` in a module or a .py file, and that module."""
    is_file = source.endswith(".py")
    if is_file and not Path(source).is_file():
        raise error_type(f"There is no file {source}; check the path.")
    look_for_modules_in(Path.cwd())
    try:
        if is_file:
            module = _run(Path(source))
        else:
            module = import_module(source)
    except (Exception, SystemExit) as error:
        raise error_type(
            f"{source} could not be imported ({one_line(error)}); mend it, or check its name."
        ) from error
    try:
        return reduce(getattr, name.split("."), module), module
    except AttributeError:
        public = [known for known in vars(module) if not known.startswith("_")]
        raise error_type(f"{source} defines no {name!r}; {suggestion(name, public)}") from None


def look_for_modules_in(folder: Path) -> None:
    """A user's own modules are usually beside their file, or where the command is run."""
    path = str(folder.resolve())
    if path not in sys.path:
        sys.path.append(path)


def _run(file: Path) -> ModuleType:
    """Run a Python file as a module."""
    look_for_modules_in(file.parent)
    # With a name of its own, two files called model.py, or one called json.py, do no harm.
    path_hash = hashlib.sha256(os.fsencode(file.resolve())).hexdigest()
    name = f"icereport_model_{path_hash[:12]}"
    spec: Any = util.spec_from_file_location(name, file)
    module = util.module_from_spec(spec)
    sys.modules[name] = module
    try:
        spec.loader.exec_module(module)
    finally:
        # Workers cannot import it by that name. Without the entry, joblib sends them its code.
        del sys.modules[name]
    return module
