"""Says what was audited: the model, its fit, the rows and the method."""

from collections import Counter

from icereport.report.words.sentence import counted, percent
from icereport.report.words.verdicts import fit_note, testing_note
from icereport.results.audit import Audit
from icereport.results.axis import number_text
from icereport.results.checks import CheckResult, Status

_STATUSES: dict[Status, str] = {"failed": "failed", "warning": "warned", "passed": "passed"}


def about_facts(audit: Audit, drawn: int | None = None) -> list[tuple[str, str]]:
    """Each fact as a label and its text. `drawn` is the number of rows whose curves are shown."""
    about = audit.about
    facts = [("Model", about.model), *_fits(audit)]
    facts.append(("Verdicts", testing_note(audit)))
    facts.append(("Rows", _rows(audit, drawn)))
    facts.append(("Method", _method(audit)))
    facts.append(("Clipping", _clipping(audit)))
    return [(label, text) for label, text in facts if text]


def identity_facts(audit: Audit) -> list[tuple[str, str]]:
    """The hashes that identify the model and the data."""
    about = audit.about
    facts = [
        ("Model hash", about.model_hash),
        ("Model file hash", about.model_file_hash),
        ("Data hash", about.data_hash),
    ]
    return [(label, text) for label, text in facts if text]


def checks_summary(checks: tuple[CheckResult, ...]) -> str:
    """How many checks there were of each status: "5 checks: 1 failed, 4 passed"."""
    counts = Counter(check.status for check in checks)
    parts = [f"{counts[status]:,} {word}" for status, word in _STATUSES.items() if counts[status]]
    return f"{counted(len(checks), 'check')}: {', '.join(parts)}"


def paragraphs(description: str | None) -> list[str]:
    """A description, split at its blank lines."""
    lines = [line.strip() for line in (description or "").splitlines()]
    found = "\n".join(lines).split("\n\n")
    return [" ".join(paragraph.split()) for paragraph in found if paragraph.strip()]


def _fits(audit: Audit) -> list[tuple[str, str]]:
    measured = [result for result in audit.outputs if result.fit]
    if len(audit.outputs) == 1 or not measured:
        return [("Fit", fit_note(audit.outputs[0], audit))]
    return [(f"Fit for {result.output.title}", fit_note(result, audit)) for result in measured]


def _rows(audit: Audit, drawn: int | None) -> str:
    about = audit.about
    said = f"{about.total_rows:,} in the table, {about.computed_rows:,} computed"
    if drawn is not None:
        said += f", {drawn:,} drawn"
    said += ". Averages and scores use all computed rows"
    said += ", weighted." if about.weighted else "."
    if about.pool_rows < about.total_rows:
        sample = counted(about.pool_rows, "row")
        said += f" Grids and the data hash come from a sample of {sample}."
    return said


def _method(audit: Audit) -> str:
    about = audit.about
    said = f"{about.path[:1].upper()}{about.path[1:]}; seed {about.settings['seed']}"
    if not about.settings["smooth"]:
        said += "; slopes not smoothed"
    return said


def _clipping(audit: Audit) -> str:
    shares = [feature.clipped_share for result in audit.outputs for feature in result.features]
    floor = audit.about.probability_floor
    if not any(shares) or floor is None:
        return ""
    share = percent(sum(shares) / len(shares)).capitalize()
    return (
        f"{share} of curve points are probabilities of 0 or 1. Their log-odds are infinite, "
        f"so they were moved inwards by {number_text(floor)}."
    )
