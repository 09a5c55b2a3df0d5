"""What was measured for the rules, and the outcome of holding an audit to a policy."""

from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from icereport.results.output import Label
from icereport.results.witness import WitnessRecord

Status = Literal["passed", "excepted", "warning", "failed"]

#   proof    for every input
#   rows     for every row at hand, over the feature's whole range
#   sample   only for what is drawn, or an estimate
Basis = Literal["proof", "rows", "sample"]


@dataclass(frozen=True, eq=False)
class Breach:
    """The rows that break a rule by more than a tolerance, and the worst of them."""

    size: float  # the worst, in prediction units
    count: int | None  # None if the rows were not counted
    share: float = 0.0  # by weight
    where: str = ""  # a short condition, if one sets them apart
    rows_there: int = 0  # all the rows that meet it
    count_there: int = 0  # and those of them in breach
    partner: str | None = None  # of an interaction
    by_segment: dict[str, np.ndarray] = field(default_factory=dict)  # each level's share
    # The rest is about one row.
    worst: str = ""  # a sentence
    row: int | None = None  # its position in X
    record: WitnessRecord | None = None


@dataclass(frozen=True, eq=False)
class Measurement:
    """How far one feature or pair is from keeping one rule, for one output."""

    rule: str
    names: tuple[str, ...]
    basis: Basis
    row_count: int = 0
    value_count: int = 0  # that were tried in each row
    largest: float = 0.0  # the worst move against the rule; zero if that is only rounding
    unit: float = 0.0  # the SD of the predictions
    tolerance: float = 0.0  # in `unit`s: what the breaches were counted above
    breach: Breach | None = None
    near_breach: Breach | None = None  # of a direction, on only the points near the data
    moved_too: tuple[str, ...] = ()  # columns that follow from the feature, and went with it
    obstacle: str | None = None  # why the rule cannot be judged, with the remedy

    @property
    def holds(self) -> bool:
        """Whether it is known that no row at hand breaks the rule at all."""
        return self.basis != "sample" and not self.largest and self.obstacle is None


@dataclass(frozen=True)
class BlankFlips:
    """The decisions that would change if one feature were left blank in every row at hand."""

    feature: str
    above: int  # rows whose prediction is at or above the threshold
    down: int  # those of them that a blank takes below it
    below: int
    up: int


@dataclass(frozen=True)
class CheckResult:
    """How one feature or pair fared under one rule."""

    rule: str
    subject: str  # a feature, a pair, or "every feature"
    status: Status
    detail: str  # what was measured, on what, against which limit
    # Where to see it. All are None in a report of format 1.
    output: Label | None = None
    feature: str | None = None
    partner: str | None = None
    row: int | None = None  # the position in X of the worst row
    worst: str = ""  # a sentence on that row, with which `detail` ends
    basis: Basis | None = None  # None if the rule was not judged
    rows: int | None = None  # how many were judged. A proof holds for them, and for any others.
    record: WitnessRecord | None = field(default=None, repr=False, compare=False)

    @property
    def summary(self) -> str:
        """The `detail`, without what it says of the worst row."""
        return self.detail.removesuffix(self.worst).strip()

    @property
    def witness(self) -> Any:
        """Two rows that show a breach, as the model takes them. They differ only in the subject."""
        return self.record and self.record.rows.rows

    @property
    def counterpart(self) -> Any:
        """For an interaction, the two rows to set beside the `witness`."""
        return self.record and self.record.counterpart and self.record.counterpart.rows

    def __str__(self) -> str:
        return f"{self.status.upper()} {self.rule}: {self.subject}. {self.detail}"


def overall(results: tuple[CheckResult, ...]) -> Status | None:
    """The worst status, or None if nothing was checked."""
    worst_first: tuple[Status, ...] = ("failed", "warning", "excepted", "passed")
    statuses = {result.status for result in results}
    for status in worst_first:
        if status in statuses:
            return status
    return None
