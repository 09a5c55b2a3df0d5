"""See where a model treats rows differently: ranked ICE curves in one offline HTML report."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from icereport.errors import (
    DataError,
    FileError,
    IceReportError,
    LimitError,
    ModelError,
    SettingsError,
    UnknownNameError,
)
from icereport.settings import Settings

if TYPE_CHECKING:
    from icereport.api.curve_set import CurveSet, ice
    from icereport.results.curves import Curves

# Imported on first use, so that `icereport --help` does not wait for NumPy and friends.
_HOMES = {
    "CurveSet": "api.curve_set",
    "Curves": "results.curves",
    "ice": "api.curve_set",
}

__all__ = [
    "CurveSet",
    "Curves",
    "DataError",
    "FileError",
    "IceReportError",
    "LimitError",
    "ModelError",
    "Settings",
    "SettingsError",
    "UnknownNameError",
    "ice",
]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'icereport' has no attribute {name!r}")
    return getattr(import_module(f"icereport.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return list(__all__)
