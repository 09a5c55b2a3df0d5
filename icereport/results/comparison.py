"""
How models differ on the same rows, grid and scale.

A tuple of names, audits, results, curves or predictions has one entry a model, the oldest first.
"""

from dataclasses import dataclass
from typing import Literal

from icereport.results.audit import Audit, OutputResult
from icereport.results.axis import Axis
from icereport.results.feature import FeatureResult

EffectKind = Literal["reversed", "reshaped", "stronger", "weaker"]
InteractionKind = Literal["appeared", "vanished", "stronger", "weaker"]
REVISION = ("old", "new")  # the models' names when one is meant to replace the other


@dataclass(frozen=True, eq=False)
class FeatureChange:
    """How one feature's curves differ between the models."""

    axis: Axis
    curves: tuple[FeatureResult | None, ...]  # on `axis`; None where a model lacks the feature
    # Both are the widest gap between any two models, as a share of the SD of the predictions.
    effect_change: float  # between average curves, levels aside
    curve_change: float  # between each row's own curves, levels aside
    kind: EffectKind | None  # None unless the average curve changed notably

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
    old: float
    new: float
    kind: InteractionKind


@dataclass(frozen=True)
class RowChange:
    """A row on which the models' predictions differ."""

    index: int  # among the computed rows
    row: int  # position in the table
    predictions: tuple[float, ...]
    feature: str | None  # along which its curve changed most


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

    @property
    def unchanged(self) -> bool:
        """Whether the models agree on this output, but for rounding."""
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
    def is_revision(self) -> bool:
        """Whether these are an old model and a new one, rather than several rivals."""
        return self.names == REVISION
