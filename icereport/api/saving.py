"""Saves a report or a comparison to a file, and displays it in a notebook."""

from abc import ABC, abstractmethod
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

from icereport.report.document.content import Content
from icereport.report.document.forms import pdf, pdf_library, static_html
from icereport.report.writing import check_destination, write_atomically
from icereport.settings.document import DocumentKeywords, DocumentOptions
from icereport.settings.limits import SUFFIXES
from icereport.settings.signatures import shows_keywords

if TYPE_CHECKING:
    import altair as alt


class Document(ABC):
    """What reports and comparisons have in common."""

    @shows_keywords(DocumentOptions, DocumentKeywords)
    def save(
        self, path: str | PathLike[str], feature: Any = None, **options: Unpack[DocumentKeywords]
    ) -> None:
        """Write a file, in the format that its suffix names: .html, .json, .md, .pdf, .png or .svg.

        A .pdf, and a .html with `static=True`, are the document: the whole audit with no script,
        to be read from start to end or filed. A failed write leaves the old file whole.

        Parameters
        ----------
        path : str or Path
            The file to write.
        feature : optional
            The feature whose chart an image shows. By default, the leading one.
        """
        path = Path(path).expanduser()
        check_destination(path, SUFFIXES)
        DocumentOptions.of(options).require_document([path])
        write_atomically(path, self.to_bytes(path.suffix, feature, **options))

    def to_bytes(
        self, suffix: str, feature: Any = None, **options: Unpack[DocumentKeywords]
    ) -> bytes:
        """What `save` would write to a file with this suffix."""
        suffix = suffix.lower()
        chosen = DocumentOptions.of(options)
        if chosen.gives_document(suffix):
            return self._document(suffix, chosen)
        if suffix == ".json":
            return self.to_json()
        if suffix in (".png", ".svg"):
            from icereport.report.charts.standalone import image

            return image(self.chart(feature), suffix)
        if suffix == ".md":
            return self.to_markdown().encode()
        return self.to_html().encode()

    @abstractmethod
    def to_html(self) -> str:
        """One self-contained page."""

    @abstractmethod
    def to_markdown(self) -> str:
        """A short summary."""

    @abstractmethod
    def to_json(self) -> bytes:
        """Everything, in the form that `icereport.load` opens."""

    @abstractmethod
    def chart(self, feature: Any = None) -> "alt.ConcatChart":
        """The Altair chart of one feature."""

    @abstractmethod
    def _content(self, options: DocumentOptions) -> Content:
        """What the document says, in either form."""

    def _document(self, suffix: str, options: DocumentOptions) -> bytes:
        if suffix == ".html":
            return static_html(self._content(options)).encode()
        pdf_library()  # so that its absence is reported before the charts are drawn
        return pdf(self._content(options), options.paper)

    def _repr_html_(self) -> str:
        from icereport.report.page.assets import environment

        # An iframe keeps the page's styles and ids apart from the notebook's.
        return environment().get_template("notebook.html").render(page=self.to_html())
