"""
What a model predicts for all the rows at hand, kept so that a later model can be set against it.

There are N rows, and K explained outputs. Predictions are on the response scale.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from icereport.maths import moments
from icereport.results.output import Label

# How many rows at each end of an output's predictions get curves. Many outputs share the second.
_MOST_EXTREMES, _EXTREMES_IN_ALL = 10, 50


@dataclass(frozen=True)
class LossRecord:
    """A loss of a response type, in a form that can be saved."""

    kind: str  # the name of its class
    parameters: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Losses:
    """A model's loss, summed in B blocks of rows. Two models' blocks give a paired interval."""

    name: str
    by_block: np.ndarray  # (B, K) weighted sums, which add up to the mean loss
    block_shares: np.ndarray  # (B) of the weight
    constant: np.ndarray  # (K) the loss of predicting the target's mean for every row
    target_hash: str  # of the target and the blocks


@dataclass(frozen=True, eq=False)
class OutcomeSummary:
    """All that can be said of the predictions without naming a row."""

    row_count: int
    mean: np.ndarray  # (K)
    sd: np.ndarray  # (K)
    share_above: np.ndarray | None = None  # (K) at or above the threshold, if there is one
    losses: Losses | None = None


@dataclass(frozen=True, eq=False)
class OutcomeRows:
    """The predictions row by row, with what is needed to score them."""

    positions: np.ndarray  # (N) in X, rising
    predicted: np.ndarray  # (N, K)
    weights: np.ndarray | None = None  # (N)
    observed: np.ndarray | None = None  # (N, K) the target; 0 or 1 for a class, NaN if unknown
    groups: np.ndarray | None = None  # (N) codes; rows that share one are not independent
    scaled: np.ndarray | None = None  # (N, K) as the curves show them, if that differs

    def __post_init__(self) -> None:
        parts = (self.predicted, self.weights, self.observed, self.groups, self.scaled)
        lengths = {len(part) for part in parts if part is not None}
        if lengths != {len(self.positions)} or self.predicted.ndim != 2:
            raise ValueError("its predictions do not match their rows")

    @property
    def shares(self) -> np.ndarray:
        """(N) row weights that sum to one."""
        return moments.normalised(self.weights, len(self.positions))

    @property
    def on_scale(self) -> np.ndarray:
        """(N, K) the predictions on the curves' scale."""
        if self.scaled is None:
            return self.predicted
        return self.scaled

    def extremes(self, column: int) -> tuple[list[int], list[int]]:
        """The positions in X of one output's highest predictions, and of its lowest."""
        values = self.on_scale[:, column]
        finite = np.flatnonzero(np.isfinite(values))
        count = max(1, min(_MOST_EXTREMES, _EXTREMES_IN_ALL // self.predicted.shape[1]))
        highest = finite[np.argsort(-values[finite], kind="stable")[:count]]
        lowest = finite[np.argsort(values[finite], kind="stable")[:count]]
        return self.positions[highest].tolist(), self.positions[lowest].tolist()

    def of_outputs(self, columns: list[int]) -> "OutcomeRows":
        """Only these of the K outputs."""
        return replace(
            self,
            predicted=self.predicted[:, columns],
            observed=_part_of(self.observed, np.s_[:, columns]),
            scaled=_part_of(self.scaled, np.s_[:, columns]),
        )

    def at(self, positions: np.ndarray) -> "OutcomeRows":
        """Only the rows at these positions in X, all of which must be here."""
        kept = np.searchsorted(self.positions, positions)
        return OutcomeRows(
            positions=self.positions[kept],
            predicted=self.predicted[kept],
            weights=_part_of(self.weights, kept),
            observed=_part_of(self.observed, kept),
            groups=_part_of(self.groups, kept),
            scaled=_part_of(self.scaled, kept),
        )


@dataclass(frozen=True, eq=False)
class RowMoves:
    """How far rows moved from one model to another, as totals."""

    typical: np.ndarray  # (K) the root mean square of the change in prediction
    flipped_up: np.ndarray | None = None  # (K) the share that came up to the threshold or past it
    flipped_down: np.ndarray | None = None  # (K) the share that went below it

    @classmethod
    def between(
        cls, old: np.ndarray, new: np.ndarray, shares: np.ndarray, thresholds: Sequence[float]
    ) -> "RowMoves":
        """From two models' (N, K) predictions for the same rows, and their cut-offs if any."""
        typical = np.sqrt(shares @ (new - old) ** 2)
        if not thresholds:
            return cls(typical)
        was_above = old >= thresholds[0]
        is_above = new >= thresholds[-1]
        return cls(typical, shares @ (is_above & ~was_above), shares @ (was_above & ~is_above))


@dataclass(frozen=True, eq=False)
class Outcomes:
    """One model's predictions for all the rows at hand."""

    labels: tuple[Label, ...]  # of the K outputs
    summary: OutcomeSummary
    rows: OutcomeRows | None = None  # None with `row_values=False`
    loss: LossRecord | None = None  # None without a target
    threshold: float | None = None
    held_out: bool = False  # the user says that the model was not fitted on these rows
    unpredicted: int = 0  # rows that are left out because the model gave them no finite prediction
    # By the old model's hash. Only a private comparison of format 2 has them.
    moves_from: dict[str, RowMoves] = field(default_factory=dict)


def _part_of(values: np.ndarray | None, index: Any) -> np.ndarray | None:
    if values is None:
        return None
    return np.asarray(values[index])
