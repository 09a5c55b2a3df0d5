"""`write_site`: reports as a static site."""

from collections.abc import Iterable
from os import PathLike
from pathlib import Path
from typing import Any

from icereport.api.loading import as_document
from icereport.api.report import Report
from icereport.errors import SettingsError
from icereport.render.site.folder import write_folder
from icereport.render.site.pages import newest_audit, site_files


def write_site(
    reports: Iterable[Any], folder: str | PathLike[str], *, title: str = "Model audits"
) -> Path:
    """
    Write reports or comparisons, or the paths of saved ones, as a site, and return its index page.
    Reports with the same title are versions of one model, in the order given.
    """
    contents = []
    for number, given in enumerate(
        [reports] if isinstance(reports, str | PathLike | Report) else reports, 1
    ):
        document = as_document(given)
        content = document.audit if isinstance(document, Report) else document.changes
        unnamed = Path(given).stem if isinstance(given, str | PathLike) else str(number)
        contents.append((newest_audit(content).about.model_version or unnamed, content))
    if not contents:
        raise SettingsError("A site needs at least one report.")
    folder = Path(folder).expanduser()
    write_folder(folder, site_files(contents, title))
    return folder / "index.html"
