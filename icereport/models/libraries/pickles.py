"""Loads pickle and joblib files, and explains a failure to import what a saved model refers to."""

import re
import sys
from pathlib import Path
from typing import Any

import joblib

from icereport.errors import ModelError

_INSTALLED_AS = {"sklearn": "scikit-learn"}
# Python words this error in two ways: "attribute 'A' on <module 'm'" and "module 'm' has no ...".
_MISSING_ATTRIBUTE = re.compile(
    r"(?:attribute '(?P<before>\S+)' on <module|module) '(?P<module>[\w.]+)'"
    r"(?: has no attribute '(?P<after>\S+)')?"
)


def load_pickle(file: Path) -> Any:
    """Load a pickle or a joblib file, compressed or not. This runs the code in it."""
    return joblib.load(file)


def import_failure(file: Path, error: Exception, version_notes: list[str]) -> ModelError | None:
    """An error with a remedy, if loading failed for want of a module or class. Otherwise None."""
    missing = _missing_name(error)
    if missing is None:
        return None
    module, attribute = missing
    root = module.partition(".")[0]
    if root == "__main__":
        return ModelError(
            f"{file} needs {attribute!r}, which was defined in the script or notebook that saved "
            "it; move it to a module, import it from there and save the model again."
        )

    wanted = f"{module}.{attribute}" if attribute else module
    package = _INSTALLED_AS.get(root, root)
    version = getattr(sys.modules.get(root), "__version__", None)
    if version is None:
        return ModelError(
            f"{file} needs {wanted!r}; install {package}, or run the command where it can be "
            "imported."
        )
    problem = f"{file} needs {wanted!r}, which {package} {version} lacks"
    if version_notes:
        problem += f" ({' '.join(version_notes).rstrip('.')})"
    return ModelError(f"{problem}; install the version that saved the model.")


def _missing_name(error: Exception) -> tuple[str, str | None] | None:
    """The module that the error is about and, if the module exists, the attribute that it lacks."""
    if isinstance(error, ModuleNotFoundError):
        return error.name or "", None
    found = _MISSING_ATTRIBUTE.search(str(error))
    if isinstance(error, AttributeError) and found:
        return found["module"], found["before"] or found["after"]
    return None
