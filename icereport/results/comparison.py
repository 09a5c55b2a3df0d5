"""
How models differ on the same rows, grid and scale.

A tuple of names, audits, results, curves or predictions has one entry a model, the oldest first.
"""

from dataclasses import dataclass
from typing import Literal

from icereport.results.audit import Audit, OutputResult
from icereport.results.axis import Axis
from icereport.results.evidence import Evidence
from icereport.results.feature import FeatureResult
from icereport.results.retraining import Moves

EffectKind = Literal["reversed", "reshaped", "stronger", "weaker"]
InteractionKind = Literal["appeared", "vanished", "reversed", "reshaped", "stronger", "weaker"]
# The measures of `Moves` that describe a whole model.
Overall = Literal["mean", "decisions", "loss", "sd", "rows"]
REVISION = ("old", "new")  # the models' names when one is meant to replace the other


@dataclass(frozen=True, eq=False)
class FeatureChange:
    """How one feature's curves differ between the models."""

    axis: Axis
    curves: tuple[FeatureResult | None, ...]  # on `axis`; None where a model lacks the feature
    # Both are the widest gap between any two models, as a share of the SD of the predictions.
    effect_change: float  # between average curves, levels aside
    curve_change: float  # between each row's own curves, levels aside
    kind: EffectKind | None  # None unless the average curve moved by more than a retrain moves it

    @property
    def name(self) -> str:
        """The feature's name."""
        return self.axis.name

    @property
    def scores(self) -> list[float | None]:
        """The feature's score under each model; None where it has none."""
        return [None if curves is None else curves.scores.score for curves in self.curves]


@dataclass(frozen=True)
class InteractionChange:
    """A pair's strength, or one feature's spread, in the old model and the new."""

    feature: str
    partner: str | None  # None if no single feature explains it
    # A strength that was not measured is None. It is then known to be well below the other.
    old: float | None
    new: float | None
    kind: InteractionKind
    size: float = 0.0  # of the change, as a share of the SD of the predictions
    evidence: Evidence | None = None  # what the data says of it in the new model


@dataclass(frozen=True)
class LossChange:
    """Each model's mean loss, and the change from the first to the last."""

    name: str
    values: tuple[float, ...]
    interval: tuple[float, float] | None  # 95%, paired; None if there are too few rows or groups
    constant: float  # the loss of predicting the target's mean for every row
    held_out: bool = False  # the user says that the newest model was not fitted on these rows

    @property
    def rise(self) -> float:
        """The last model's loss less the first's."""
        return self.values[-1] - self.values[0]


@dataclass(frozen=True)
class DecisionChange:
    """The shares of rows at or above a threshold, and of those that crossed it."""

    threshold: float
    shares_above: tuple[float, ...]
    # From the first model to the last. None if a report kept no rows.
    flipped_up: float | None = None
    flipped_down: float | None = None

    @property
    def rise(self) -> float:
        """The last model's share at or above the threshold, less the first's."""
        return self.shares_above[-1] - self.shares_above[0]


@dataclass(frozen=True)
class OutcomeChange:
    """What the models do to the same rows, on the response scale."""

    row_count: int
    means: tuple[float, ...]
    sds: tuple[float, ...]
    typical_move: float | None = None  # of a row, first model to last, as a root mean square
    loss: LossChange | None = None
    decisions: DecisionChange | None = None
    wild_count: int = 0  # rows left out, because every model puts them far from all the rest

    @property
    def shift(self) -> float:
        """The last model's mean prediction less the first's."""
        return self.means[-1] - self.means[0]

    @property
    def unit(self) -> float:
        """The SD of the predictions. If none of the models' vary, it is their size."""
        return max(self.sds) or max(abs(mean) for mean in self.means) or 1.0


@dataclass(frozen=True)
class NoiseLevel:
    """How the noise of retraining was measured."""

    basis: Literal["retrains", "refits", "own spread"]
    count: int = 0  # of the retrains or refits


@dataclass(frozen=True)
class RowChange:
    """A row on which the models' predictions differ."""

    index: int | None  # among the computed rows, if it is one of them
    row: int  # position in the table
    predictions: tuple[float, ...]
    feature: str | None  # along which its curve changed most; None without both models' curves
    responses: tuple[float, ...] = ()  # the predictions on the response scale
    id: str | None = None  # if the rows have an `id_column`


@dataclass(frozen=True, eq=False)
class OutputChanges:
    """How the models differ in one class or output."""

    results: tuple[OutputResult, ...]
    features: tuple[FeatureChange, ...]  # most changed first
    interactions: tuple[InteractionChange, ...]  # from the first model to the last, largest first
    added: tuple[str, ...]
    dropped: tuple[str, ...]
    rows: tuple[RowChange, ...]  # most affected first; none without row values
    level_shift: float  # of the mean prediction, first model to last
    # The root mean square over rows, as a share of the SD of the predictions.
    prediction_change: float | None  # None without row values
    # The rest is from the first model to the last.
    moves: Moves
    moved_pairs: tuple[tuple[str, str], ...]  # worth measuring in both, if that is still to do
    noise_level: NoiseLevel
    outcomes: OutcomeChange | None  # None if an old report kept nothing on the response scale
    overall: tuple[Overall, ...]  # the measures that moved by more than a retrain moves them
    gaps_opened: tuple[str, ...]  # features along which only the last model fails to predict
    gaps_closed: tuple[str, ...]  # and only the first
    unjudged: tuple[str, ...]  # features that could not be compared everywhere
    unreliable: bool  # some model's curves cannot be trusted
    unpredicted: int  # the most rows that any model gave no finite prediction
    rival_differs: bool = False  # a model between the first and the last differs notably

    @property
    def changed_pairs(self) -> list[InteractionChange]:
        """The changes of interaction that have a partner."""
        return [change for change in self.interactions if change.partner is not None]

    @property
    def is_judged(self) -> bool:
        """Whether everything could be compared. If not, no verdict may be a quiet one."""
        return not (self.unjudged or self.unreliable or self.unpredicted)

    @property
    def notable(self) -> bool:
        """Whether anything moved by more than a retrain does, or could not be judged."""
        any_effect = any(change.kind for change in self.features)
        found = (self.added, self.dropped, self.interactions, self.overall, self.rival_differs)
        return any_effect or any(found) or not self.is_judged

    @property
    def unchanged(self) -> bool:
        """Whether the models are known to agree on this output, but for rounding."""
        moved = any(change.curve_change or change.effect_change for change in self.features)
        return not (moved or self.notable or self.level_shift or self.prediction_change)


@dataclass(frozen=True, eq=False)
class Changes:
    """A whole comparison."""

    names: tuple[str, ...]
    audits: tuple[Audit, ...]
    outputs: tuple[OutputChanges, ...]  # most changed first
    unshared_outputs: tuple[str, ...] = ()  # classes or outputs that only some of the models have
    notes: tuple[str, ...] = ()

    @property
    def unchanged(self) -> bool:
        """Whether the models have the same outputs, and agree on them all."""
        return all(output.unchanged for output in self.outputs) and not self.unshared_outputs

    @property
    def notable(self) -> bool:
        """Whether anything moved by more than a retrain does, or could not be judged."""
        return any(output.notable for output in self.outputs) or bool(self.unshared_outputs)

    @property
    def parameter_changes(self) -> dict[str, list[str]]:
        """Each parameter that differs, with its values. Only models of one kind have any."""
        abouts = [audit.about for audit in self.audits]
        if len({about.model for about in abouts}) > 1:
            return {}
        changed = {}
        for name in dict.fromkeys(name for about in abouts for name in about.parameters):
            values = [about.parameters.get(name, "None") for about in abouts]
            if len(set(values)) > 1:
                changed[name] = values
        return changed

    @property
    def is_revision(self) -> bool:
        """Whether these are an old model and a new one, rather than several rivals."""
        return self.names == REVISION
