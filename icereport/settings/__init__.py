"""Defines each setting once, for keywords, flags and the `[tool.icereport]` table."""

from icereport.settings.audit import Keywords, Settings
from icereport.settings.options import Options, option

__all__ = ["Keywords", "Options", "Settings", "option"]
