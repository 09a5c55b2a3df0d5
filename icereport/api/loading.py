"""Opens saved reports and comparisons."""

from os import PathLike
from pathlib import Path

from icereport.api.comparison import Comparison
from icereport.api.report import Report
from icereport.errors import SettingsError
from icereport.report.stored import read_audits
from icereport.review.changes import changes_between

DocumentOrPath = Report | Comparison | str | PathLike[str]


def load(path: str | PathLike[str]) -> Report | Comparison:
    """Open a report or a comparison that was saved as JSON. No code from the file is run."""
    audits, compared_names = read_audits(Path(path).expanduser())
    if compared_names:
        return Comparison(changes_between(compared_names, audits))
    return Report(audits[0])


def as_document(given: object) -> Report | Comparison:
    """The report or comparison that was given, loaded first if it was given as a path."""
    if isinstance(given, str | PathLike):
        return load(given)
    if isinstance(given, Report | Comparison):
        return given
    raise SettingsError(
        f"Expected a report or the path of a saved one, not a {type(given).__name__}."
    )


def as_report(given: object) -> Report:
    """Like `as_document`, but a comparison gives the report of its newest model."""
    document = as_document(given)
    if isinstance(document, Comparison):
        return Report(document.changes.audits[-1], document.examiner)
    return document
