"""How much a model's retrains differ from it: the yardstick for a comparison with a new model."""

from dataclasses import dataclass, field

from icereport.results.output import Label


@dataclass(frozen=True)
class Moves:
    """
    How far one output moved from one model to another, by each measure that can be notable.

    Sizes are shares of the SD of the predictions, except where a comment says otherwise.
    """

    label: Label
    mean: float = 0.0  # of the mean prediction
    rows: float | None = None  # of each row's prediction, as a root mean square
    loss: float | None = None  # as a share of the loss of a constant prediction
    effects: dict[str, float] = field(default_factory=dict)  # of each feature's average curve
    spreads: dict[str, float] = field(default_factory=dict)  # of each feature's spread
    # Of each feature's curves, after the change in their average is taken out.
    departures: dict[str, float] = field(default_factory=dict)
    pairs: tuple[float, ...] = ()  # of the interaction of each pair that was measured in both
