"""The outcome of holding an audit to a policy."""

from dataclasses import dataclass
from typing import Literal

from icereport.results.output import Label

Status = Literal["passed", "warning", "failed"]


@dataclass(frozen=True)
class CheckResult:
    """How one feature or pair fared under one rule."""

    rule: str
    subject: str  # a feature, a pair, or "every feature"
    status: Status
    detail: str  # what was measured, against which tolerance
    # Where to see it. All are None in a report of format 1.
    output: Label | None = None
    feature: str | None = None
    partner: str | None = None
    row: int | None = None  # the position in X of the worst row, which has curves

    def __str__(self) -> str:
        return f"{self.status.upper()} {self.rule}: {self.subject}. {self.detail}"


def overall(results: tuple[CheckResult, ...]) -> Status | None:
    """The worst status, or None if nothing was checked."""
    worst_first: tuple[Status, ...] = ("failed", "warning", "passed")
    statuses = {result.status for result in results}
    for status in worst_first:
        if status in statuses:
            return status
    return None
