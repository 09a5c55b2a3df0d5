"""How models differ on the same rows, grid and scale. Tuples hold one entry a model, the oldest first."""

from dataclasses import dataclass
from typing import Literal

from icereport.results.audit import Audit, OutputResult
from icereport.results.axis import Axis
from icereport.results.feature import FeatureResult


@dataclass(frozen=True, eq=False)
class FeatureChange:
    axis: Axis
    curves: tuple[FeatureResult | None, ...]  # on `axis`; None where a model lacks the feature
    # Both are the widest gap between any two models, as a share of the SD of the predictions.
    effect_change: float  # between average curves, levels aside
    curve_change: float  # between each row's own curves, levels aside
    kind: (
        Literal["reversed", "reshaped", "stronger", "weaker"] | None
    )  # of a notable change in the average curve

    @property
    def name(self) -> str:
        return self.axis.name

    @property
    def scores(self) -> list[float | None]:
        return [None if curves is None else curves.scores.score for curves in self.curves]


@dataclass(frozen=True)
class InteractionChange:
    feature: str
    partner: str | None  # None if no single feature explains it
    old: float
    new: float
    kind: Literal["appeared", "vanished", "stronger", "weaker"]


@dataclass(frozen=True)
class RowChange:
    index: int  # among the computed rows
    row: int  # position in the table
    predictions: tuple[float, ...]
    feature: str | None  # along which its curve changed most


@dataclass(frozen=True, eq=False)
class OutputChanges:
    results: tuple[OutputResult, ...]
    features: tuple[FeatureChange, ...]  # most changed first
    interactions: tuple[
        InteractionChange, ...
    ]  # between the first model and the last, largest first
    added: tuple[str, ...]
    dropped: tuple[str, ...]
    rows: tuple[RowChange, ...]  # most affected first; none without row values
    level_shift: float  # of the mean prediction, first model to last
    prediction_change: (
        float | None
    )  # root mean square over rows, as a share of the SD of the predictions

    @property
    def unchanged(self) -> bool:
        moved = any(change.curve_change or change.effect_change for change in self.features)
        return not (
            moved
            or self.added
            or self.dropped
            or self.interactions
            or self.level_shift
            or self.prediction_change
        )


@dataclass(frozen=True, eq=False)
class Changes:
    names: tuple[str, ...]
    audits: tuple[Audit, ...]
    outputs: tuple[OutputChanges, ...]  # most changed first
    unshared_outputs: tuple[str, ...] = ()  # classes or outputs that only some of the models have
    notes: tuple[str, ...] = ()

    @property
    def unchanged(self) -> bool:
        return all(output.unchanged for output in self.outputs) and not self.unshared_outputs

    @property
    def is_revision(self) -> bool:
        """An old model and a new one, rather than several rivals."""
        return self.names == REVISION


REVISION = ("old", "new")
