"""Writes the outline as one page with no script, which is legible even where styles are blocked."""

from icereport.report.blocks import Outline
from icereport.report.page.assets import environment
from icereport.report.writers.document import document


def static_page(outline: Outline) -> str:
    """The document as HTML."""
    return environment().get_template("document/static.html").render(content=document(outline))
