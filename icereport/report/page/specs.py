"""Provides the chart definitions that a page carries.

They hold no data, and importing Altair and building them takes over a second. They are therefore
kept in the user's cache folder, until any code that draws is changed.
"""

import json
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

from icereport import report
from icereport.report.cache import cached_text
from icereport.report.page.assets import styles


@cache
def chart_specs() -> dict[str, Any]:
    """Each kind of chart's definition, as a page's script takes it. Do not change the result."""
    files = sorted(Path(report.__file__).parent.rglob("*.py"))
    sources = [file.read_text(encoding="utf-8") for file in files]
    recipe = "\n".join([version("altair"), styles("theme"), *sources])
    return json.loads(cached_text("charts", recipe, _make_specs))


def _make_specs() -> str:
    from icereport.report.charts.standalone import page_specs

    return json.dumps(page_specs())
