"""What the data says about the model: its interactions, and its fit."""

from dataclasses import dataclass
from typing import Literal

Verdict = Literal["confirmed", "contradicted", "undecided"]


@dataclass(frozen=True)
class Evidence:
    """
    The test of one feature's or one pair's interaction, on rows that the model did not see.

    "confirmed" means that the data shows the interaction. "contradicted" means that less than half
    of what the model draws is in the data, not that the data has no interaction. A figure is None
    when the rows were too few to measure it, and the verdict is then "undecided".
    """

    verdict: Verdict
    p_value: float = 1.0  # one-sided, before the correction for testing many
    borne_out: float | None = None  # near 1 if real and drawn at its true size, near 0 if noise
    borne_out_high: float | None = None  # its one-sided 95% upper bound
    gain: float | None = None  # the share of the loss that it saves; negative if it does harm
    gain_low: float | None = None  # the ends of the gain's 95% interval
    gain_high: float | None = None
    undecided_reason: str | None = None  # a sentence, unless more rows are all that it would take
    rows: int = 0  # that it was tested on
    determined_by: tuple[str, ...] = ()  # one of its features, then another that settles its value


@dataclass(frozen=True)
class Dependence:
    """A way in which the rows were found not to be independent."""

    # They are exact copies, they share the values of some columns, or they are near in an order.
    kind: Literal["copies", "shared", "order"]
    groups: int  # how many groups, or blocks of the order, the rows were put in
    features: tuple[str, ...] = ()  # those columns; with none, an order is the table's own
    in_unread_column: bool = False  # the model does not read the column, so it is not named


@dataclass(frozen=True)
class Testing:
    """How an audit's interactions were tested, or why they were not."""

    # With "refits", a verdict is about the learner on this data, not about the one fitted model.
    basis: Literal["held_out", "refits"] | None
    rows: int = 0  # the most that any test used
    refits: int = 0
    lightened: str | None = None  # how the refits' learner was made lighter, as a phrase
    untested_reason: str | None = None  # if `basis` is None: a sentence, with what to pass
    usable_rows: int = 0  # that have a target and some weight
    # The rows were held out, but the model has seen others of their groups, so refits were tested.
    groups_were_seen: bool = False
    refit_rows: int = 0  # that each refit was fitted on, at most
    # For each output, the root mean square distance between two refits, unless they were lightened.
    refit_mean_distance: tuple[float, ...] = ()  # between their mean responses
    refit_distances: tuple[dict[str, float], ...] = ()  # between a feature's centred average curves


@dataclass(frozen=True)
class FitBasis:
    """What an audit's measures of fit were taken on, or why there are none."""

    rows: int = 0
    held_out: bool = False  # the user says that the model was not fitted on them
    unmeasured_reason: str | None = None  # a sentence, with what to pass
