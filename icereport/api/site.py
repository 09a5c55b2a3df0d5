"""`write_site` publishes reports as a static site."""

from collections.abc import Iterable
from os import PathLike
from pathlib import Path

from icereport.api.loading import DocumentOrPath, as_document
from icereport.api.report import Report
from icereport.errors import SettingsError
from icereport.render.site.folder import write_folder
from icereport.render.site.pages import newest_audit, site_files
from icereport.results.audit import Audit
from icereport.results.comparison import Changes


def write_site(
    reports: Iterable[DocumentOrPath] | Report | str | PathLike[str],
    folder: str | PathLike[str],
    *,
    title: str = "Model audits",
) -> Path:
    """Write reports, comparisons or their saved files as a site, and return its index page.

    Reports with the same title are shown as versions of one model, in the order given.
    """
    if isinstance(reports, str | PathLike | Report):
        reports = [reports]
    contents = []
    for number, given in enumerate(reports, 1):
        content = _content(given)
        version = newest_audit(content).about.model_version or _default_version(given, number)
        contents.append((version, content))
    if not contents:
        raise SettingsError("A site needs at least one report.")
    folder = Path(folder).expanduser()
    write_folder(folder, site_files(contents, title))
    return folder / "index.html"


def _content(given: DocumentOrPath) -> Audit | Changes:
    document = as_document(given)
    if isinstance(document, Report):
        return document.audit
    return document.changes


def _default_version(given: DocumentOrPath, number: int) -> str:
    """A report with no `model_version` goes by its file's name, or by its place in the list."""
    if isinstance(given, str | PathLike):
        return Path(given).stem
    return str(number)
