"""Reads the charts' colours from the page's style sheet, so that they are written only there."""

import re
from functools import cache

from icereport.report.page.assets import styles


@cache
def palette() -> dict[str, str]:
    """The page's light colours, by name."""
    found: dict[str, str] = {}
    for name, value in re.findall(r"--([\w-]+): (#\w+)", styles("theme")):
        found.setdefault(name, value)  # the dark ones come later
    return found
