"""
The lineup: a visual test of "this feature does not interact".

`request` reads the settings, `rows` picks the rows, `plan` gathers what a worker needs, `null`
fits a model without the interaction (from `terms` and `additive`), `panels` refits and sweeps, and
`making` runs those steps in order.
"""

from icereport.stats.lineup.making import make_lineups
from icereport.stats.lineup.request import check_lineup_settings

__all__ = ["check_lineup_settings", "make_lineups"]
