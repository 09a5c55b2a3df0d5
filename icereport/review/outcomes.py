"""Sets models' predictions against each other: the mean, the loss, decisions and the ranking."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from itertools import zip_longest
from math import hypot

import numpy as np
import pandas as pd
from scipy.special import logit, stdtr, stdtrit

from icereport.maths import moments
from icereport.models.response_types.losses import Deviance, LogLoss, Loss
from icereport.results.audit import Audit, OutputResult
from icereport.results.axis import Column
from icereport.results.differences import DecisionChange, LossChange, OutcomeChange
from icereport.results.outcomes import Losses, OutcomeRows, Outcomes, OutcomeSummary, RowMoves
from icereport.stats.outcomes import for_outputs, recorded_loss, summarise

_FEWEST_BLOCKS = 5  # for an interval or a test
_SQUARED_ERROR = Deviance(0.0)
_LEAST_PROBABILITY = 1e-12

# For each output that the audits share, its result in each audit.
Matched = Sequence[Sequence[OutputResult]]


@dataclass(frozen=True, eq=False)
class SharedRows:
    """Every model's predictions for the same N rows, with one target, weighting and loss."""

    by_model: list[OutcomeRows]
    loss: Loss | None  # None without a target

    @classmethod
    def of(cls, audits: Sequence[Audit], matched: Matched) -> "SharedRows | None":
        """With a column for each of `matched`. None unless every audit kept its rows."""
        kept = []
        for model, audit in enumerate(audits):
            if audit.outcomes is None or audit.outcomes.rows is None:
                return None
            columns = _columns_of(audit.outcomes, [results[model] for results in matched])
            kept.append(audit.outcomes.rows.of_outputs(columns))
        positions = reduce(np.intersect1d, [rows.positions for rows in kept])
        if not len(positions):
            return None
        kept = [rows.at(positions) for rows in kept]
        if not on_one_scale(matched[0]):
            kept = [replace(rows, scaled=None) for rows in kept]

        # Every model is scored by the target and the loss of the newest report that has them.
        for model in reversed(range(len(audits))):
            own_loss = _own_loss(audits[model], [results[model] for results in matched])
            if own_loss is None:
                continue
            scored = [
                replace(kept[model], predicted=one.predicted, scaled=one.scaled) for one in kept
            ]
            # A deviance cannot score another model's negative predictions. The squared error can.
            for loss in (own_loss, _SQUARED_ERROR):
                if all(summarise(rows, loss, None).losses is not None for rows in scored):
                    return cls(scored, loss)
        return cls([replace(rows, weights=kept[-1].weights) for rows in kept], None)

    def of_output(self, column: int) -> "SharedRows":
        """Only one output. A class is then scored against all the others."""
        loss = self.loss
        if loss is not None:
            loss = for_outputs(loss, [column], self.by_model[0].predicted.shape[1])
        return SharedRows([rows.of_outputs([column]) for rows in self.by_model], loss)


@dataclass(frozen=True, eq=False)
class PairedRows:
    """One output of an old model and a new one, in the N rows whose features are known too."""

    old: OutcomeRows
    new: OutcomeRows
    columns: dict[str, Column]  # (N) values
    loss: Loss | None  # None unless the rows have held-out outcomes, which a test needs

    def p_value(self, change: np.ndarray) -> float:
        """
        Test one part of each row's change, (N) on the curves' scale, against the outcomes.

        The null hypothesis is that this part brings the new model no closer to them, and takes it
        no further away. Retraining noise is like that: it is as often wrong as the old model was.
        """
        scores = self.new.shares * change * self._loss_slopes
        if self.new.groups is not None:
            scores = np.bincount(self.new.groups, scores)
        size = moments.rms(scores) * np.sqrt(len(scores))
        if not size or len(scores) < _FEWEST_BLOCKS:
            return 1.0
        return float(2 * stdtr(len(scores) - 1, -abs(scores.sum()) / size))

    @cached_property
    def _loss_slopes(self) -> np.ndarray:
        """(N) each row's change in loss for a unit of its move: in effect, its error midway."""
        observed = self.new.observed
        assert self.loss is not None and observed is not None
        before, after = self.old.on_scale, self.new.on_scale
        if isinstance(self.loss, LogLoss):  # with several classes, the curves' scale mixes them
            limits = (_LEAST_PROBABILITY, 1 - _LEAST_PROBABILITY)
            before, after = (logit(one.predicted.clip(*limits)) for one in (self.old, self.new))
        with np.errstate(all="ignore"):
            old_loss, new_loss = (
                self.loss.of(observed, one.predicted) for one in (self.old, self.new)
            )
            slopes = (new_loss - old_loss) / (after - before)
        has_moved = ~np.isclose(after, before, rtol=1e-9, atol=0)
        return np.where(has_moved & np.isfinite(slopes), slopes, 0)[:, 0]


def on_one_scale(results: Sequence[OutputResult]) -> bool:
    """Whether the curves of these results can be set against each other."""
    return len({(result.output.scale, result.output.shift) for result in results}) == 1


def is_held_out(audits: Sequence[Audit]) -> bool:
    """Whether the newest report says that its rows are held out, and no alarm says otherwise."""
    kinds = [{alarm.kind for alarm in audit.alarms} for audit in audits]
    if any("held_out" in own for own in kinds) or all("target" in own for own in kinds):
        return False
    return audits[-1].outcomes is not None and audits[-1].outcomes.held_out


def outcomes_of_rows(
    audits: Sequence[Audit], matched: Matched, shared: SharedRows
) -> list[OutcomeChange]:
    """A change for each output, taken row by row."""
    rows = shared.by_model
    thresholds = _thresholds(audits)
    summaries = [
        summarise(own, shared.loss, threshold, row_by_row=True)
        for own, threshold in zip_longest(rows, thresholds)
    ]
    moves = RowMoves.between(rows[0].predicted, rows[-1].predicted, rows[-1].shares, thresholds)
    changes = []
    for column, results in enumerate(matched):
        change = _change(audits, summaries, [column] * len(audits), thresholds, paired=True)
        ranks = _rank_correlation(rows[0].predicted[:, column], rows[-1].predicted[:, column])
        aucs = _aucs(rows, column) if results[-1].output.is_class else ()
        change = replace(change, rank_correlation=ranks, aucs=aucs or _stored_aucs(results))
        changes.append(_with_moves(change, moves, column))
    return changes


def outcomes_of_summaries(
    audits: Sequence[Audit], results: Sequence[OutputResult], same_rows: bool
) -> OutcomeChange | None:
    """One output's change, from what each report says of all its rows together."""
    kept = [audit.outcomes for audit in audits if audit.outcomes is not None]
    row_counts = {own.summary.row_count for own in kept}
    if len(kept) < len(audits) or (same_rows and len(row_counts) > 1):
        return _from_sample_means(audits, results, same_rows)

    columns = [
        own.labels.index(result.output.label) for own, result in zip(kept, results, strict=True)
    ]
    summaries = [own.summary for own in kept]
    losses = [summary.losses for summary in summaries if summary.losses is not None]
    is_one_loss = len({own.name for own in losses}) == 1
    is_one_target = len({own.target_hash for own in losses}) == 1
    aucs = _stored_aucs(results)
    if not is_one_loss or (same_rows and not is_one_target):
        summaries = [replace(summary, losses=None) for summary in summaries]
        aucs = ()
    thresholds = _thresholds(audits)
    if thresholds != [own.threshold for own in kept]:  # a summary counts only at its own
        thresholds = []
    change = replace(_change(audits, summaries, columns, thresholds, same_rows), aucs=aucs)
    moves = kept[-1].moves_from.get(audits[0].about.model_hash)
    if moves is None or not same_rows:
        return change
    return _with_moves(change, moves, columns[-1])


def _columns_of(outcomes: Outcomes, results: Sequence[OutputResult]) -> list[int]:
    return [outcomes.labels.index(result.output.label) for result in results]


def _own_loss(audit: Audit, results: list[OutputResult]) -> Loss | None:
    outcomes = audit.outcomes
    if outcomes is None or outcomes.loss is None:
        return None
    loss = recorded_loss(outcomes.loss)
    if loss is None:
        return None
    return for_outputs(loss, _columns_of(outcomes, results), len(outcomes.labels))


def _from_sample_means(
    audits: Sequence[Audit], results: Sequence[OutputResult], same_rows: bool
) -> OutcomeChange | None:
    """Every report has the mean of its sampled rows, but on its curves' scale only."""
    samples = {(audit.about.computed_rows, audit.about.settings["seed"]) for audit in audits}
    if same_rows and len(samples) > 1:
        return None
    if any(result.output.scale != "response" for result in results):
        return None
    return OutcomeChange(
        row_count=audits[-1].about.computed_rows,
        means=tuple(result.prediction_mean for result in results),
        sds=tuple(result.prediction_sd for result in results),
    )


def _thresholds(audits: Sequence[Audit]) -> list[float]:
    """Each model's cut-off: the newest that was given, or else its own. There may be none."""
    having = [audit for audit in audits if audit.threshold is not None]
    given = [audit.threshold for audit in having if not audit.about.settings.get("own_threshold")]
    usual = 0.0 if audits[-1].outputs[0].output.scale == "margin" else 0.5
    thresholds = given[-1:] * len(audits) or [audit.threshold for audit in audits]
    return [usual if one is None else one for one in thresholds] if having else []


def _change(
    audits: Sequence[Audit],
    summaries: list[OutcomeSummary],
    columns: list[int],
    thresholds: list[float],
    paired: bool,
) -> OutcomeChange:
    """The change in one output, which is at `columns[i]` in `summaries[i]`."""
    means = []
    sds = []
    shares_above = []
    for summary, column in zip(summaries, columns, strict=True):
        means.append(float(summary.mean[column]))
        sds.append(float(summary.sd[column]))
        if summary.share_above is not None:
            shares_above.append(float(summary.share_above[column]))

    decisions = None
    if thresholds:
        old_threshold = None if thresholds[0] == thresholds[-1] else thresholds[0]
        decisions = DecisionChange(thresholds[-1], tuple(shares_above), old_threshold=old_threshold)
    loss = None
    losses = [summary.losses for summary in summaries if summary.losses is not None]
    if len(losses) == len(summaries):
        held_out = is_held_out(audits) and (paired or is_held_out(audits[:1]))
        loss = _loss_change(losses, columns, held_out, paired)
    return OutcomeChange(summaries[-1].row_count, tuple(means), tuple(sds), None, loss, decisions)


def _loss_change(
    losses: list[Losses], columns: list[int], held_out: bool, paired: bool
) -> LossChange:
    blocks = [own.by_block[:, column] for own, column in zip(losses, columns, strict=True)]
    values = tuple(float(sums.sum()) for sums in blocks)
    if paired:
        margin = _margin(blocks[-1] - blocks[0], losses[-1].block_shares)
    else:
        margin = hypot(*(_margin(blocks[end], losses[end].block_shares) for end in (0, -1)))
    interval = None
    if np.isfinite(margin):
        rise = values[-1] - values[0]
        interval = (float(rise - margin), float(rise + margin))
    constant = float(losses[-1].constant[columns[-1]])
    return LossChange(losses[-1].name, values, interval, constant, held_out)


def _margin(sums: np.ndarray, shares: np.ndarray) -> float:
    """Half the 95% interval for the total of (B) independent blocks' weighted sums."""
    count = len(sums)
    if count < _FEWEST_BLOCKS:
        return np.inf
    standard_error = moments.rms(sums - shares * sums.sum()) * count / np.sqrt(count - 1)
    return float(stdtrit(count - 1, 0.975) * standard_error)


def _with_moves(change: OutcomeChange, moves: RowMoves, column: int) -> OutcomeChange:
    decisions = change.decisions
    if decisions is not None and moves.flipped_up is not None and moves.flipped_down is not None:
        decisions = replace(
            decisions,
            flipped_up=float(moves.flipped_up[column]),
            flipped_down=float(moves.flipped_down[column]),
        )
    return replace(change, typical_move=float(moves.typical[column]), decisions=decisions)


def _rank_correlation(old: np.ndarray, new: np.ndarray) -> float | None:
    if not (np.ptp(old) and np.ptp(new)):
        return None
    return float(pd.Series(old).rank().corr(pd.Series(new).rank()))


def _aucs(rows: Sequence[OutcomeRows], column: int) -> tuple[float, ...]:
    """Each model's AUC for one class. There is none unless some rows are in it and some are not."""
    if rows[-1].observed is None:
        return ()
    observed = rows[-1].observed[:, column]
    is_known = np.isin(observed, (0, 1)) & (rows[-1].shares > 0)
    if len(np.unique(observed[is_known])) < 2:
        return ()
    from sklearn.metrics import roc_auc_score

    weights = rows[-1].shares[is_known]
    return tuple(
        float(
            roc_auc_score(
                observed[is_known], own.predicted[is_known, column], sample_weight=weights
            )
        )
        for own in rows
    )


def _stored_aucs(results: Sequence[OutputResult]) -> tuple[float, ...]:
    if not all("AUC" in result.fit for result in results):
        return ()
    return tuple(result.fit["AUC"] for result in results)
