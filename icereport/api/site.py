"""`write_site` publishes reports as a static site."""

from collections.abc import Iterable, Sequence
from os import PathLike
from pathlib import Path
from typing import get_args

from icereport.api.comparison import Comparison
from icereport.api.loading import DocumentOrPath, as_document
from icereport.api.report import Report
from icereport.errors import FileError, SettingsError, suggestion
from icereport.report.site.folder import INDEX, replacing_site
from icereport.report.site.order import Order
from icereport.report.site.pages import build_site
from icereport.results.audit import Audit
from icereport.results.comparison import Changes


def write_site(
    reports: Iterable[DocumentOrPath] | DocumentOrPath,
    folder: str | PathLike[str],
    *,
    title: str = "Model audits",
    order: Order = "auto",
) -> Path:
    """Write reports as a static site. If that fails, the old site stays as it was.

    Parameters
    ----------
    reports : reports, comparisons, or the paths of saved ones
        Those with the same title are shown as versions of one model. Files are opened one at a
        time.
    folder : path
        It is made if need be. Files in it that icereport did not write are left alone.
    title : str
        The title of the index.
    order : "auto", "given" or "natural"
        With "given", a model's last report is its newest. With "natural", numbered versions are
        sorted, so that 2026.10 follows 2026.9. "auto" keeps the order given, unless it is only
        alphabetical or comes from an iterator, as with `glob`.

    Returns
    -------
    Path
        The index page.
    """
    if order not in get_args(Order):
        raise SettingsError(f"There is no order {order!r}; {suggestion(order, get_args(Order))}")
    if isinstance(reports, str | PathLike | Report | Comparison):
        reports = [reports]
    if isinstance(reports, Sequence):
        _require_files(reports)
    elif order == "auto":
        order = "natural"

    folder = Path(folder).expanduser()
    with replacing_site(folder) as staging:
        build_site(map(_content_and_source, reports), title, order, staging)
    return folder / INDEX


def _require_files(reports: Sequence[DocumentOrPath]) -> None:
    """A mistyped path is reported at once, and not after the pages before it were made."""
    for given in reports:
        if isinstance(given, str | PathLike) and not Path(given).expanduser().exists():
            raise FileError(f"Cannot read {given}: there is no such file; check the path.")


def _content_and_source(given: DocumentOrPath) -> tuple[Audit | Changes, Path | None]:
    source = None
    if isinstance(given, str | PathLike):
        source = Path(given).expanduser()
    document = as_document(given)
    if isinstance(document, Report):
        return document.audit, source
    return document.changes, source
