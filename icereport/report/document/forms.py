"""
Sets a document's content in its two forms: HTML with no script, and PDF.

Slow imports wait inside the functions, because the command checks for the PDF library at its start.
"""

from typing import TYPE_CHECKING, Any

import msgspec

from icereport.errors import FileError, require

if TYPE_CHECKING:
    from icereport.report.document.content import Content


def static_html(content: "Content") -> str:
    """One page, which is legible even where its style sheet is blocked."""
    from icereport.report.page.assets import environment

    template = environment().get_template("document/static.html")
    return template.render(content=msgspec.to_builtins(content))


def pdf(content: "Content", paper: str) -> bytes:
    """A paginated PDF. Typst gets the content as data, so no text is ever read as its markup."""
    from icereport.report.resources import templates_folder

    layout = (templates_folder() / "document" / "pdf.typ").read_bytes()
    inputs = {"content": msgspec.json.encode(content).decode(), "paper": paper}
    return bytes(pdf_library().compile(layout, format="pdf", sys_inputs=inputs))


def pdf_library() -> Any:
    """The module `typst`, or an error that says how to install it."""
    return require("typst", "Writing a PDF", FileError)
