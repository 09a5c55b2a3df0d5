"""
How far one model is from another, as measured and not yet judged.

All of it is totals over several rows. It is stored with the newer audit, so a comparison says the
same once its rows have been taken out. A tuple of values has one entry a model, the oldest first.
"""

from dataclasses import dataclass, field

from icereport.results.output import Label


@dataclass(frozen=True)
class PairMove:
    """How far the interaction of two features moved."""

    feature: str
    partner: str
    size: float
    p_value: float | None = None


@dataclass(frozen=True)
class Moves:
    """
    How far one output moved from one model to another.

    Sizes are shares of the SD of the predictions, except where a comment says otherwise. They are
    never negative. A p-value tests that the move makes neither model closer to held-out outcomes.
    It is not yet corrected for the number of tests, and is absent where no test could be made.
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
    mean_p_value: float | None = None
    effect_p_values: dict[str, float] = field(default_factory=dict)
    # How far each feature's curves could move only because the reports' rows or grids differ.
    allowances: dict[str, float] = field(default_factory=dict)
    # The part of each effect's move that other moves cancel, so that no row's prediction shows it.
    offsets: dict[str, float] = field(default_factory=dict)


@dataclass(frozen=True)
class LossChange:
    """Each model's mean loss, and the change from the first to the last."""

    name: str
    values: tuple[float, ...]
    interval: tuple[float, float] | None  # 95%; None if there are too few rows or groups
    constant: float  # the loss of predicting the target's mean for every row
    held_out: bool = False  # the user says that the models were not fitted on these rows

    @property
    def rise(self) -> float:
        """The last model's loss less the first's."""
        return self.values[-1] - self.values[0]


@dataclass(frozen=True)
class DecisionChange:
    """The shares of rows at or above a threshold, and of those that crossed it."""

    threshold: float
    shares_above: tuple[float, ...]
    # From the first model to the last. None unless both predictions are known for each row.
    flipped_up: float | None = None
    flipped_down: float | None = None
    old_threshold: float | None = None  # the first model's own cut-off, if that is another

    @property
    def rise(self) -> float:
        """The last model's share at or above the threshold, less the first's."""
        return self.shares_above[-1] - self.shares_above[0]


@dataclass(frozen=True)
class OutcomeChange:
    """What the models do to the rows, on the response scale."""

    row_count: int
    means: tuple[float, ...]
    sds: tuple[float, ...]
    typical_move: float | None = None  # of a row, first model to last, as a root mean square
    loss: LossChange | None = None
    decisions: DecisionChange | None = None
    aucs: tuple[float, ...] = ()  # for a class whose target is known
    rank_correlation: float | None = None  # Spearman's, of the first model and the last

    @property
    def shift(self) -> float:
        """The last model's mean prediction less the first's."""
        return self.means[-1] - self.means[0]

    @property
    def unit(self) -> float:
        """The SD of the predictions. If none of the models' vary, it is their size."""
        return max(self.sds) or max(abs(mean) for mean in self.means) or 1.0


@dataclass(frozen=True)
class AffectedGroup:
    """Rows that moved more than the rest. Half of the rows chose it, and the others confirm it."""

    where: str  # its conditions, in words
    row_count: int
    share: float  # of the weight of the rows that were searched
    means: tuple[float, float]  # its mean response under the first model and the last
    # As shares of the SD of the predictions, on the scale where the group's move is the smaller.
    size: float  # of its mean move
    rest: float  # of the other rows' moves, as a root mean square

    @property
    def change(self) -> float:
        """The rise in its mean response."""
        return self.means[1] - self.means[0]


@dataclass(frozen=True)
class MissChange:
    """A region in which one of the two models errs by more than chance, and the other does not."""

    feature: str
    partner: str | None
    where: str
    row_count: int
    mended: bool  # it is the old model that errs


@dataclass(frozen=True)
class Drift:
    """A feature whose values lie elsewhere in the newer report's rows."""

    feature: str
    distance: float  # the least share of rows that would have to change for the two to agree
    mean_move: float  # what that alone does to the mean prediction, on the curves' scale


@dataclass(frozen=True)
class RowsChange:
    """How the rows differ, when two reports are not of the same ones."""

    same_model: bool  # false if that is not known
    comparable: bool  # the rows overlap enough to tell a change of model from a change of rows
    drifts: tuple[Drift, ...]  # the features that drifted far, the furthest first
    chief_feature: str | None = None  # whose drift gives most of the rows' move of the mean
    # Two parts of the move in the mean prediction, on the curves' scale. The model's is None if it
    # is too small to tell from the rows', and both are if the rows are not comparable.
    by_rows: float | None = None
    by_model: float | None = None


@dataclass(frozen=True)
class Differences:
    """All that was measured of one output, against the older models."""

    against: str  # a hash of those models and their rows
    moves: Moves  # from the first model to the last
    outcomes: OutcomeChange | None  # None if an old report kept nothing on the response scale
    # By feature, the widest gap between any two models, as a share of the SD of the predictions.
    effect_changes: dict[str, float]  # between average curves, levels aside
    curve_changes: dict[str, float]  # between each row's own curves, levels aside
    prediction_change: float  # likewise of the predictions; zero if they agree but for rounding
    groups: tuple[AffectedGroup, ...] = ()  # the largest change first
    searched_rows: int = 0  # in which groups were looked for
    isolated_rows: int = 0  # that moved far while nearly all the others stood still
    misses: tuple[MissChange, ...] = ()  # those that the new model brought come first
    rows_change: RowsChange | None = None  # None if the reports are of the same rows
