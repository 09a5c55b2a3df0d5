"""Opening what was saved."""

from os import PathLike
from pathlib import Path
from typing import Any

from icereport.api.comparison import Comparison
from icereport.api.report import Report
from icereport.errors import SettingsError
from icereport.render.stored import read_audits
from icereport.review.changes import changes_between


def load(path: str | PathLike[str]) -> Any:
    """Open a `Report`, or a `Comparison`, that was saved as JSON. Loading runs no code from the file."""
    audits, compared = read_audits(Path(path).expanduser())
    return Comparison(changes_between(compared, audits)) if compared else Report(audits[0])


def as_document(given: Any) -> Report | Comparison:
    document = load(given) if isinstance(given, str | PathLike) else given
    if not isinstance(document, Report | Comparison):
        raise SettingsError(
            f"Expected a report or the path of a saved one, not a {type(given).__name__}."
        )
    return document


def as_report(given: Any) -> Report:
    """A comparison stands for its newest model."""
    document = as_document(given)
    return document if isinstance(document, Report) else Report(document.changes.audits[-1])
