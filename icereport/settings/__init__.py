"""One definition of each setting, serving keywords, flags and the `[tool.icereport]` table."""

from icereport.settings.audit import Settings
from icereport.settings.options import Options, option

__all__ = ["Options", "Settings", "option"]
