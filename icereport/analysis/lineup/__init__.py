"""The lineup: a visual test of "this feature does not interact"."""

from icereport.analysis.lineup.making import make_lineups
from icereport.analysis.lineup.request import check_lineup_settings

__all__ = ["check_lineup_settings", "make_lineups"]
