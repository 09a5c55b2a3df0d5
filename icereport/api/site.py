"""`write_site` publishes reports as a static site."""

from collections.abc import Iterable, Sequence
from functools import partial
from os import PathLike
from pathlib import Path
from typing import get_args

from icereport.api.comparison import Comparison
from icereport.api.loading import DocumentOrPath, as_document
from icereport.api.report import Report
from icereport.api.saving import private_results
from icereport.errors import FileError, SettingsError, suggestion
from icereport.report.site.folder import INDEX, replacing_site
from icereport.report.site.pages import build_site
from icereport.report.site.versions import Order
from icereport.results.audit import Audit
from icereport.results.comparison import Changes
from icereport.settings import Settings


def write_site(
    reports: Iterable[DocumentOrPath] | DocumentOrPath,
    folder: str | PathLike[str],
    *,
    title: str = "Model audits",
    order: Order = "auto",
    row_values: bool = False,
) -> Path:
    """Write reports as a static site, with no rows in it. If that fails, the old site stays.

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
        The version with the highest number is the newest, so that 2026.10 follows 2026.9.
        Versions that are not numbered are refused, unless this is "given": then the last is.
    row_values : bool
        Whether to publish the rows that the reports hold: their ids, values and predictions.

    Returns
    -------
    Path
        The index page.
    """
    if order not in get_args(Order):
        raise SettingsError(f"There is no order {order!r}; {suggestion(order, get_args(Order))}")
    row_values = Settings.of({"row_values": row_values}).row_values
    if isinstance(reports, str | PathLike | Report | Comparison):
        reports = [reports]
    if isinstance(reports, Sequence):
        _require_files(reports)

    folder = Path(folder).expanduser()
    with replacing_site(folder) as staging:
        contents = map(partial(_content_and_source, row_values=row_values), reports)
        build_site(contents, title, order, staging)
    return folder / INDEX


def _require_files(reports: Sequence[DocumentOrPath]) -> None:
    """A mistyped path is reported at once, and not after the pages before it were made."""
    for given in reports:
        if isinstance(given, str | PathLike) and not Path(given).expanduser().exists():
            raise FileError(f"Cannot read {given}: there is no such file; check the path.")


def _content_and_source(
    given: DocumentOrPath, row_values: bool
) -> tuple[Audit | Changes, Path | None]:
    source = None
    if isinstance(given, str | PathLike):
        source = Path(given).expanduser()
    results = as_document(given)._results
    return results if row_values else private_results(results), source
