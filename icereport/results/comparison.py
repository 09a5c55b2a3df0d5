"""
How models differ, and which of the differences are notable.

A tuple of names, audits, results, curves or predictions has one entry a model, the oldest first.
"""

from dataclasses import dataclass
from typing import Literal

from icereport.results.audit import Audit, OutputResult
from icereport.results.axis import Axis
from icereport.results.differences import AffectedGroup, Differences, OutcomeChange, RowsChange
from icereport.results.evidence import Evidence
from icereport.results.feature import FeatureResult

EffectKind = Literal["reversed", "reshaped", "stronger", "weaker"]
InteractionKind = Literal["appeared", "vanished", "reversed", "reshaped", "stronger", "weaker"]
# The measures of `Moves` that describe a whole model.
Overall = Literal["mean", "decisions", "loss", "sd", "rows"]
Recommendation = Literal["better", "worse", "no better"]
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
class NoiseLevel:
    """What told a change from the noise of retraining."""

    retrains: int  # how many; with none, each move is held against the other moves
    tested: bool  # held-out outcomes had a say too


@dataclass(frozen=True)
class LevelChange:
    """One level of a segment, under the first model and the last."""

    segment: str
    level: str
    row_count: int  # in the last report
    means: tuple[float, float]  # on the response scale
    shares_above: tuple[float | None, float | None]  # the threshold, if both have the same one
    losses: tuple[float | None, float | None]  # if both are scored by the same loss

    @property
    def change(self) -> float:
        """The rise in its mean response."""
        return self.means[1] - self.means[0]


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
    measured: Differences
    # The rest is from the first model to the last.
    noise_level: NoiseLevel
    alarmed: bool  # the last model's audit raised an alarm
    silenced: tuple[str, ...]  # features that acted, are still read, and no longer act
    hit_groups: tuple[AffectedGroup, ...]  # small ones that moved further than in a retrain
    unseen_change: bool  # the outcomes moved, though no curve did and no row can be named
    overall: tuple[Overall, ...]  # the measures that moved by more than a retrain moves them
    gaps_opened: tuple[str, ...]  # features along which only the last model fails to predict
    gaps_closed: tuple[str, ...]  # and only the first
    unjudged: tuple[str, ...]  # features that could not be compared everywhere
    unreliable: bool  # some model's curves cannot be trusted
    unpredicted: int  # the most rows that any model gave no finite prediction
    rival_differs: bool = False  # a model between the first and the last differs notably

    @property
    def outcomes(self) -> OutcomeChange | None:
        """None if an old report kept nothing on the response scale."""
        return self.measured.outcomes

    @property
    def recommendation(self) -> Recommendation | None:
        """What the 95% interval of the loss says of the last model, on the same held-out rows."""
        loss = None if self.outcomes is None else self.outcomes.loss
        if loss is None or loss.interval is None or not loss.held_out:
            return None
        if self.measured.rows_change is not None or self.unreliable or self.unpredicted:
            return None
        low, high = loss.interval
        if not self.measured.prediction_change or low <= 0 <= high:
            return "no better"
        return "worse" if low > 0 else "better"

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
        """Whether there is an alarm, or anything moved notably."""
        return self.alarmed or self.moved_notably

    @property
    def moved_notably(self) -> bool:
        """Whether anything moved by more than a retrain does, or could not be judged."""
        any_effect = any(change.kind for change in self.features)
        of_features = (self.added, self.dropped, self.silenced, self.interactions)
        of_rows = (self.overall, self.hit_groups, self.measured.isolated_rows, self.unseen_change)
        has_drift = self.measured.rows_change is not None and self.measured.rows_change.drifts
        found = (any_effect, *of_features, *of_rows, has_drift, self.rival_differs)
        return any(found) or not self.is_judged

    @property
    def unchanged(self) -> bool:
        """Whether the models are known to agree on this output, but for rounding."""
        measured = self.measured
        moved = any(measured.curve_changes.values()) or measured.prediction_change
        decisions = None if self.outcomes is None else self.outcomes.decisions
        if decisions is not None and decisions.old_threshold is not None:
            return False
        return not (moved or self.moved_notably or measured.rows_change)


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
    def rows_change(self) -> RowsChange | None:
        """How the rows differ, as the most changed output sees it. None if they are the same."""
        return self.outputs[0].measured.rows_change

    @property
    def deciding_output(self) -> OutputChanges:
        """The output that gives the recommendation. To be worse in any one is to be worse."""
        order = ("worse", None, "better", "no better")
        return min(self.outputs, key=lambda output: order.index(output.recommendation))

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
