"""
What a model predicts for all the rows at hand, kept so that a later model can be set against it.

There are N rows, and K explained outputs. Predictions are on the response scale.
"""

from dataclasses import dataclass, replace
from hashlib import sha256

import numpy as np

from icereport.maths import moments
from icereport.results.output import Label

_LEAST_PROBABILITY = 1e-6  # a forest's certainty would otherwise make one row's loss infinite
_MOST_BLOCKS = 1000
_FEWEST_ROWS_A_BLOCK = 10  # in a summary, which must not describe single rows


@dataclass(frozen=True)
class Loss:
    """A way to score predictions against a target."""

    name: str  # "log loss", "squared error", "Poisson deviance"
    power: float | None = None  # of a Tweedie deviance, such as 0 or 1; None for the log loss
    exclusive: bool = False  # the outputs are all the classes of one target, scored together

    def of(self, predicted: np.ndarray, observed: np.ndarray) -> np.ndarray:
        """(N, K) each row's loss. It is not finite for a prediction outside the loss's range."""
        if self.power is not None:
            with np.errstate(all="ignore"):
                return _deviance(predicted, observed, self.power)
        chance = np.clip(predicted, _LEAST_PROBABILITY, 1 - _LEAST_PROBABILITY)
        surprise = -observed * np.log(chance)
        if self.exclusive:
            return np.broadcast_to(surprise.sum(axis=1, keepdims=True), surprise.shape)
        return surprise - (1 - observed) * np.log1p(-chance)


SQUARED_ERROR = Loss("squared error", power=0)


@dataclass(frozen=True, eq=False)
class OutcomeSummary:
    """All that can be said of the predictions without naming a row."""

    row_count: int
    mean: np.ndarray  # (K)
    sd: np.ndarray  # (K)
    share_above: np.ndarray | None = None  # (K) at or above the threshold, if there is one
    # The rows are dealt into B blocks. Two models' losses on them give a paired interval.
    block_losses: np.ndarray | None = None  # (B, K) weighted sums, which add up to the mean loss
    block_shares: np.ndarray | None = None  # (B) of the weight
    constant_loss: np.ndarray | None = None  # (K) of predicting the target's mean for every row
    target_hash: str | None = None  # of the target and the blocks


@dataclass(frozen=True, eq=False)
class OutcomeRows:
    """The predictions row by row, with what is needed to score them."""

    positions: np.ndarray  # (N) in X, rising
    predicted: np.ndarray  # (N, K)
    weights: np.ndarray | None = None  # (N)
    observed: np.ndarray | None = None  # (N, K) the target; 0 or 1 for a class, NaN if unknown
    groups: np.ndarray | None = None  # (N) codes; rows that share one are not independent

    def __post_init__(self) -> None:
        parts = (self.predicted, self.weights, self.observed, self.groups)
        lengths = {len(part) for part in parts if part is not None}
        if lengths != {len(self.positions)} or self.predicted.ndim != 2:
            raise ValueError("its predictions do not match their rows")

    @property
    def shares(self) -> np.ndarray:
        """(N) row weights that sum to one."""
        return moments.normalised(self.weights, len(self.positions))

    def at(self, positions: np.ndarray) -> "OutcomeRows":
        """Only the rows at these positions in X, all of which must be here."""
        kept = np.searchsorted(self.positions, positions)
        parts = (self.weights, self.observed, self.groups)
        optional = [None if part is None else part[kept] for part in parts]
        return OutcomeRows(self.positions[kept], self.predicted[kept], *optional)

    def summary(
        self, loss: Loss | None, threshold: float | None, rows_a_block: int = _FEWEST_ROWS_A_BLOCK
    ) -> OutcomeSummary:
        """The mean prediction, and the loss and the share above the threshold if they are given."""
        shares = self.shares
        summary = OutcomeSummary(
            len(shares), shares @ self.predicted, moments.sd(self.predicted, shares)
        )
        if threshold is not None:
            summary = replace(summary, share_above=shares @ (self.predicted >= threshold))
        if loss is None or self.observed is None:
            return summary
        is_scored = np.isfinite(self.observed).all(axis=1) & (shares > 0)
        if not is_scored.any():
            return summary
        return self.at(self.positions[is_scored])._with_losses(summary, loss, rows_a_block)

    def _with_losses(
        self, summary: OutcomeSummary, loss: Loss, rows_a_block: int
    ) -> OutcomeSummary:
        assert self.observed is not None
        shares = self.shares
        losses = loss.of(self.predicted, self.observed)
        if not np.isfinite(losses).all():
            return summary
        blocks = self._blocks(rows_a_block)
        sums = [np.bincount(blocks, shares * one_output) for one_output in losses.T]
        constant = np.broadcast_to(shares @ self.observed, self.observed.shape)
        scored = self.observed.astype(np.float32).tobytes() + blocks.tobytes()
        return replace(
            summary,
            block_losses=np.column_stack(sums),
            block_shares=np.bincount(blocks, shares),
            constant_loss=shares @ loss.of(constant, self.observed),
            target_hash=sha256(scored).hexdigest(),
        )

    def _blocks(self, rows_a_block: int) -> np.ndarray:
        """(N) each row's block. A group stays whole, and every model gets the same blocks."""
        groups = np.arange(len(self.positions))
        if self.groups is not None:
            groups = np.unique(self.groups, return_inverse=True)[1]
        count = int(groups.max()) + 1
        blocks = max(1, count // rows_a_block)
        if rows_a_block > 1:
            blocks = min(blocks, _MOST_BLOCKS)
        return (np.random.default_rng(0).permutation(count) % blocks)[groups].astype(np.int64)


@dataclass(frozen=True, eq=False)
class RowMoves:
    """How far rows moved from one model to another, as totals."""

    typical: np.ndarray  # (K) the root mean square of the change in prediction
    flipped_up: np.ndarray | None = None  # (K) the share that came up to the threshold or past it
    flipped_down: np.ndarray | None = None  # (K) the share that went below it

    @classmethod
    def between(
        cls, old: np.ndarray, new: np.ndarray, shares: np.ndarray, threshold: float | None
    ) -> "RowMoves":
        """From two models' (N, K) predictions for the same rows."""
        typical = np.sqrt(shares @ (new - old) ** 2)
        if threshold is None:
            return cls(typical)
        was_above = old >= threshold
        is_above = new >= threshold
        return cls(typical, shares @ (is_above & ~was_above), shares @ (was_above & ~is_above))


@dataclass(frozen=True, eq=False)
class Outcomes:
    """One model's predictions for all the rows at hand."""

    labels: tuple[Label, ...]  # of the K outputs
    summary: OutcomeSummary
    rows: OutcomeRows | None = None  # None with `row_values=False`
    loss: Loss | None = None  # None without a target
    threshold: float | None = None
    unpredicted: int = 0  # rows that are left out because the model gave them no finite prediction
    # Without rows, moves can be counted only while both models are at hand. They are kept here,
    # under the old model's hash.
    moves_from: dict[str, RowMoves] | None = None


def _deviance(predicted: np.ndarray, observed: np.ndarray, power: float) -> np.ndarray:
    """Each value's Tweedie deviance: squared error for power 0, Poisson for 1, gamma for 2."""
    if power == 0:
        return (observed - predicted) ** 2
    predicted = np.where(predicted > 0, predicted, np.nan)
    ratio = observed / predicted
    if power == 1:
        return 2 * (observed * np.log(np.where(observed > 0, ratio, 1)) - observed + predicted)
    if power == 2:
        return 2 * (ratio - np.log(ratio) - 1)
    return 2 * (
        observed ** (2 - power) / ((1 - power) * (2 - power))
        - observed * predicted ** (1 - power) / (1 - power)
        + predicted ** (2 - power) / (2 - power)
    )
