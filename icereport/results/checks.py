"""The outcome of holding an audit to a policy."""

from dataclasses import dataclass
from typing import Literal

Status = Literal["passed", "warning", "failed"]


@dataclass(frozen=True)
class CheckResult:
    """How one feature or pair fared under one rule."""

    rule: str
    subject: str  # a feature, a pair, or "every feature"
    status: Status
    detail: str  # what was measured, against which tolerance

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
