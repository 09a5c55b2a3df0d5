"""How far one model is from another, by the measures that tell a retrain from a change."""

from dataclasses import dataclass, field

from icereport.results.output import Label


@dataclass(frozen=True)
class PairMove:
    """How far the interaction of two features moved."""

    feature: str
    partner: str
    size: float


@dataclass(frozen=True)
class Moves:
    """
    How far one output moved from one model to another.

    Sizes are shares of the SD of the predictions, except where a comment says otherwise. They are
    never negative.
    """

    label: Label
    mean: float = 0.0  # of the mean prediction
    sd: float = 0.0  # of the SD of the predictions
    rows: float = 0.0  # of each row's prediction, the mean's move aside, as a root mean square
    loss: float = 0.0  # as a share of the loss of a constant prediction
    decisions: float = 0.0  # of the share of rows at or above the threshold, as a share of rows
    effects: dict[str, float] = field(default_factory=dict)  # of each feature's average curve
    spreads: dict[str, float] = field(default_factory=dict)  # of each feature's spread
    # Of each feature's curves, row by row, after the move of their average is taken out.
    departures: dict[str, float] = field(default_factory=dict)
    pairs: tuple[PairMove, ...] = ()  # the largest first
