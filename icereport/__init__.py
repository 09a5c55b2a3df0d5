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
from icereport.settings import Keywords, Settings

if TYPE_CHECKING:
    from icereport.api.compare import compare
    from icereport.api.comparison import Comparison
    from icereport.api.curve_set import CurveSet, ice
    from icereport.api.gate import Verdict, check
    from icereport.api.loading import load
    from icereport.api.report import Report, explain
    from icereport.api.site import write_site
    from icereport.results.curves import Curves

# Imported on first use, so that `icereport --help` does not wait for NumPy and polars.
_MODULE_OF = {
    "Comparison": "api.comparison",
    "CurveSet": "api.curve_set",
    "Curves": "results.curves",
    "Report": "api.report",
    "Verdict": "api.gate",
    "check": "api.gate",
    "compare": "api.compare",
    "explain": "api.report",
    "ice": "api.curve_set",
    "load": "api.loading",
    "write_site": "api.site",
}

__all__ = [
    "Comparison",
    "CurveSet",
    "Curves",
    "DataError",
    "FileError",
    "IceReportError",
    "Keywords",
    "LimitError",
    "ModelError",
    "Report",
    "Settings",
    "SettingsError",
    "UnknownNameError",
    "Verdict",
    "check",
    "compare",
    "explain",
    "ice",
    "load",
    "write_site",
]


def __getattr__(name: str) -> Any:
    if name not in _MODULE_OF:
        raise AttributeError(f"module 'icereport' has no attribute {name!r}")
    return getattr(import_module(f"icereport.{_MODULE_OF[name]}"), name)


def __dir__() -> list[str]:
    return list(__all__)
