"""Saves a report or a comparison to a file, and displays it in a notebook."""

from abc import ABC, abstractmethod
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, Unpack

from icereport.process import one_blas_thread
from icereport.report.writing import check_destination, write_atomically
from icereport.results.audit import Audit
from icereport.results.comparison import Changes
from icereport.settings import Settings
from icereport.settings.document import DocumentKeywords, DocumentOptions
from icereport.settings.limits import SUFFIXES
from icereport.settings.signatures import shows_keywords

if TYPE_CHECKING:
    import altair as alt


class Document(ABC):
    """What reports and comparisons have in common."""

    @shows_keywords(DocumentOptions, DocumentKeywords)
    def save(
        self,
        path: str | PathLike[str],
        feature: Any = None,
        *,
        row_values: bool | None = None,
        **options: Unpack[DocumentKeywords],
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
        row_values : bool, optional
            Whether the file holds single rows. By default Markdown, which is made to be shared,
            does not, and the other forms do. See `private`.
        """
        path = Path(path).expanduser()
        check_destination(path, SUFFIXES)
        chosen = DocumentOptions.of(options)
        chosen.require_document([path])
        chosen.protect_commentary([path])
        write_atomically(
            path, self.to_bytes(path.suffix, feature, row_values=row_values, **options)
        )

    def to_bytes(
        self,
        suffix: str,
        feature: Any = None,
        *,
        row_values: bool | None = None,
        **options: Unpack[DocumentKeywords],
    ) -> bytes:
        """What `save` would write to a file with this suffix."""
        suffix = suffix.lower()
        chosen = DocumentOptions.of(options)
        shown = self if keeps_rows(suffix, row_values) else self.private()
        if suffix == ".json":
            return shown.to_json()
        if suffix in (".png", ".svg"):
            from icereport.report.charts.standalone import image

            return image(shown.chart(feature), suffix)
        with one_blas_thread:
            return _written(shown._results, suffix, chosen)

    @property
    def has_row_values(self) -> bool:
        """False if this is private."""
        results = self._results
        audits = results.audits if isinstance(results, Changes) else (results,)
        return any(audit.has_row_values for audit in audits)

    def private(self) -> Self:
        """The same, with no row's id, values, prediction or target in it. It needs no model.

        Each curve becomes the mean of five or more like it, and rare values are rounded or left
        out. Scores, verdicts, findings, check results and the quiz stay.
        """
        return type(self)(private_results(self._results))  # type: ignore[call-arg]

    def to_html(self) -> str:
        """One self-contained page."""
        return self.to_bytes(".html").decode()

    def to_markdown(self, *, row_values: bool = False) -> str:
        """A short summary, as for a pull request comment. It names rows only with `row_values`."""
        return self.to_bytes(".md", row_values=row_values).decode()

    @abstractmethod
    def to_json(self) -> bytes:
        """Everything, in the form that `icereport.load` opens."""

    @abstractmethod
    def chart(self, feature: Any = None) -> "alt.ConcatChart":
        """The Altair chart of one feature."""

    @property
    @abstractmethod
    def _results(self) -> Audit | Changes:
        """What the outline is made from."""

    def _repr_html_(self) -> str:
        from icereport.report.page.assets import environment

        # An iframe keeps the page's styles and ids apart from the notebook's.
        return environment().get_template("notebook.html").render(page=self.to_html())


def keeps_rows(suffix: str, row_values: bool | None) -> bool:
    """Whether a file with this suffix keeps the rows that a report has."""
    if row_values is None:
        return suffix.lower() != ".md"
    return Settings.of({"row_values": row_values}).row_values


def private_results(results: Audit | Changes) -> Audit | Changes:
    """An audit or a comparison with no rows in it."""
    from icereport.review.changes import changes_between
    from icereport.stats.privacy import private_audit

    if isinstance(results, Changes):
        return changes_between(results.names, [private_audit(one) for one in results.audits])
    return private_audit(results)


def _written(results: Audit | Changes, suffix: str, options: DocumentOptions) -> bytes:
    # Imported here so that opening a saved report does not wait for the charts' libraries.
    from icereport.report.outline import outline_of
    from icereport.report.writers.markdown import markdown
    from icereport.report.writers.page import page
    from icereport.report.writers.pdf import pdf
    from icereport.report.writers.static import static_page

    outline = outline_of(results, options)
    if suffix == ".pdf":
        return pdf(outline, options.paper)
    if suffix == ".md":
        return markdown(outline).encode()
    return (static_page(outline) if options.static else page(outline)).encode()
