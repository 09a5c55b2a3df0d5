"""Imports the libraries that only some models and files need."""

from importlib import import_module
from typing import Any

from icereport.errors import IceReportError, ModelError


def require(module: str, purpose: str, error: type[IceReportError] = ModelError) -> Any:
    """Import a module, or raise `error` saying that `purpose` needs it and how to install it."""
    try:
        return import_module(module)
    except ImportError:
        package = module.partition(".")[0]
        raise error(
            f"{purpose} needs the {package} package; run `pip install {package}`."
        ) from None
