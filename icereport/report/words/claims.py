"""A finding, and the claim that it makes in a form that can be drawn."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from icereport.report.words.sentence import Sentence, joined
from icereport.results.axis import Axis
from icereport.results.output import Output

# The verdict of a test, or "untested" where there could have been one.
Standing = Literal["confirmed", "contradicted", "undecided", "untested"]
Unit = Literal["number", "probability", "ratio"]
FindingKind = Literal["unreliable", "interaction", "noise", "effect", "note"]


@dataclass(frozen=True, eq=False)
class Line:
    """The average curve of the rows that a sentence speaks of."""

    label: str  # a rule, "other rows" or "all rows"
    values: np.ndarray  # (G) in the claim's unit
    extrapolated: np.ndarray  # (G) whether most of these rows' points are unlike the data there
    marks: tuple[int, ...] = ()  # the grid indices that the sentence quotes, in its order
    missing: float | None = None  # the value at "missing", if the sentence is about that
    present: float | None = None  # what that is set against: the mean over the other values
    is_level: bool = False  # the sentence says that it hardly changes, and quotes no figure


@dataclass(frozen=True, eq=False)
class Claim:
    """All that is needed to draw just what one sentence says."""

    axis: Axis
    output: Output
    scale: str  # of the curves that the sentence describes, which need not be the report's
    unit: Unit  # a ratio is to the line's value at the start of `span`, or of the grid
    quantity: str  # a title for the values
    lines: tuple[Line, ...]
    span: tuple[int, int] | None = None  # from the first mark to the last, if moves are told
    verdict: Standing | None = None
    noise: float = 0.0  # differences up to this size are the model's rounding

    @property
    def feature(self) -> str:
        """The name of the feature along the axis."""
        return self.axis.name

    @property
    def caption(self) -> str:
        """What the chart's heights are and, if it has dashes, what they mean."""
        said = self.quantity
        if self.output.is_class and self.unit == "number":
            said += " (higher is likelier)"
        if any(line.extrapolated.any() for line in self.lines):
            said += "; dashed where data is lacking"
        return said


@dataclass(frozen=True, kw_only=True)
class Finding(Sentence):
    """A statement, then its support, then its cautions. As a `Sentence`, it is all three."""

    kind: FindingKind
    statement: Sentence
    support: Sentence | None = None  # what the data says of it, and what to do
    cautions: tuple[Sentence, ...] = ()
    verdict: Standing | None = None  # None if it is not a claim that data could test
    claim: Claim | None = None

    @classmethod
    def of(
        cls,
        statement: Sentence,
        kind: FindingKind = "note",
        support: Sentence | None = None,
        cautions: tuple[Sentence, ...] = (),
        verdict: Standing | None = None,
        claim: Claim | None = None,
    ) -> "Finding":
        """A finding from its pieces. It links to where the statement does."""
        pieces = [piece for piece in (statement, support, *cautions) if piece is not None]
        return cls(
            joined(pieces).parts,
            statement.link,
            kind=kind,
            statement=statement,
            support=support,
            cautions=cautions,
            verdict=verdict,
            claim=claim,
        )
