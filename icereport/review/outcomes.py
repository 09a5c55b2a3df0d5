"""Sets models' predictions for the same rows against each other: mean, loss and decisions."""

from collections.abc import Sequence
from dataclasses import replace
from functools import reduce

import numpy as np
from scipy.special import stdtrit

from icereport.maths import moments
from icereport.models.response_types.losses import Deviance, Loss
from icereport.results.audit import Audit, OutputResult
from icereport.results.comparison import DecisionChange, LossChange, OutcomeChange
from icereport.results.outcomes import Losses, OutcomeRows, Outcomes, OutcomeSummary, RowMoves
from icereport.stats.outcomes import for_outputs, recorded_loss, summarise
from icereport.stats.outliers import beyond_gap, distances

_FEWEST_BLOCKS = 5  # for an interval
_LARGEST_OUTLIER_SHARE = 0.01  # more far rows than this are a real group
_SQUARED_ERROR = Deviance(0.0)

# For each output that the audits share, its result in each audit.
Matched = Sequence[Sequence[OutputResult]]


def outcome_changes(audits: Sequence[Audit], matched: Matched) -> list[OutcomeChange | None]:
    """A change for each output. It is taken row by row if every report kept its rows."""
    rows = shared_rows(audits, matched)
    if rows is None:
        return [_from_summaries(audits, results) for results in matched]

    is_outlier = _outliers_in_every_model(matched, rows)
    rows = [own.at(own.positions[~is_outlier]) for own in rows]
    threshold = _newest_threshold(audits)
    summaries = _summaries_of_one_target(audits, matched, rows, threshold)
    moves = RowMoves.between(rows[0].predicted, rows[-1].predicted, rows[-1].shares, threshold)
    changes: list[OutcomeChange | None] = []
    for column in range(len(matched)):
        change = _change(audits, summaries, [column] * len(audits), threshold)
        change = replace(change, wild_count=int(is_outlier.sum()))
        changes.append(_with_moves(change, moves, column))
    return changes


def shared_rows(audits: Sequence[Audit], matched: Matched) -> list[OutcomeRows] | None:
    """Each audit's predictions for the rows that all have, with a column for each of `matched`."""
    kept = []
    for model, audit in enumerate(audits):
        rows = _kept_rows(audit, [results[model] for results in matched])
        if rows is None:
            return None
        kept.append(rows)
    positions = reduce(np.intersect1d, [rows.positions for rows in kept])
    if not len(positions):
        return None
    weights = kept[-1].at(positions).weights
    return [replace(rows.at(positions), weights=weights) for rows in kept]


def _outliers_in_every_model(matched: Matched, rows: list[OutcomeRows]) -> np.ndarray:
    """(N) booleans. A row that only one model puts far from the rest is a change, and counts."""
    is_outlier = np.zeros(len(rows[-1].positions), dtype=bool)
    most_rows = int(_LARGEST_OUTLIER_SHARE * len(is_outlier))
    for column, results in enumerate(matched):
        if results[-1].output.is_class or not most_rows:  # a probability is bounded
            continue
        by_model = [beyond_gap(distances(own.predicted[:, column])) for own in rows]
        is_far = np.all(by_model, axis=0)
        if is_far.sum() <= most_rows:
            is_outlier |= is_far
    return is_outlier


def _kept_rows(audit: Audit, results: list[OutputResult]) -> OutcomeRows | None:
    if audit.outcomes is None:
        return _sampled_rows(results)
    if audit.outcomes.rows is None:
        return None
    return audit.outcomes.rows.of_outputs(_columns_of(audit.outcomes, results))


def _columns_of(outcomes: Outcomes, results: Sequence[OutputResult]) -> list[int]:
    return [outcomes.labels.index(result.output.label) for result in results]


def _sampled_rows(results: list[OutputResult]) -> OutcomeRows | None:
    """A report of format 1 has predictions only for the rows with curves."""
    responses = []
    for result in results:
        if result.predictions is None or not result.features:
            return None
        if result.output.scale in ("response", "margin"):
            responses.append(result.predictions)
        elif result.other_predictions is not None:
            responses.append(result.other_predictions)
        else:  # a plain number that was asked for on the log scale
            responses.append(np.exp(result.predictions) - result.output.shift)
    curves = results[0].features[0]
    scaled = np.column_stack([np.asarray(result.predictions) for result in results])
    return OutcomeRows(curves.rows, np.column_stack(responses), curves.weights, scaled=scaled)


def _summaries_of_one_target(
    audits: Sequence[Audit], matched: Matched, rows: list[OutcomeRows], threshold: float | None
) -> list[OutcomeSummary]:
    """Every model is scored by the target and the loss of the newest report that has them."""
    for model in reversed(range(len(audits))):
        loss = _own_loss(audits[model], [results[model] for results in matched])
        if loss is None:
            continue
        on_one_target = [replace(rows[model], predicted=own.predicted) for own in rows]
        # A deviance cannot score another model's negative predictions. The squared error can.
        for candidate in (loss, _SQUARED_ERROR):
            summaries = [
                summarise(own, candidate, threshold, row_by_row=True) for own in on_one_target
            ]
            if all(summary.losses is not None for summary in summaries):
                return summaries
    return [summarise(own, None, threshold) for own in rows]


def _own_loss(audit: Audit, results: list[OutputResult]) -> Loss | None:
    outcomes = audit.outcomes
    if outcomes is None or outcomes.loss is None:
        return None
    loss = recorded_loss(outcomes.loss)
    if loss is None:
        return None
    return for_outputs(loss, _columns_of(outcomes, results), len(outcomes.labels))


def _from_summaries(
    audits: Sequence[Audit], results: Sequence[OutputResult]
) -> OutcomeChange | None:
    kept = [audit.outcomes for audit in audits if audit.outcomes is not None]
    if len(kept) < len(audits) or len({own.summary.row_count for own in kept}) > 1:
        return _from_sample_means(audits, results)

    columns = [
        own.labels.index(result.output.label) for own, result in zip(kept, results, strict=True)
    ]
    summaries = [own.summary for own in kept]
    if not _have_one_target_and_loss(kept):
        summaries = [replace(summary, losses=None) for summary in summaries]
    threshold = None
    if len({own.threshold for own in kept}) == 1:
        threshold = kept[-1].threshold
    change = _change(audits, summaries, columns, threshold)
    moves = kept[-1].moves_from.get(audits[0].about.model_hash)
    if moves is None:
        return change
    return _with_moves(change, moves, columns[-1])


def _have_one_target_and_loss(kept: Sequence[Outcomes]) -> bool:
    losses = [own.summary.losses for own in kept]
    scorings = {(own.name, own.target_hash) for own in losses if own is not None}
    return len(scorings) == 1


def _from_sample_means(
    audits: Sequence[Audit], results: Sequence[OutputResult]
) -> OutcomeChange | None:
    """Every report has the mean of its sampled rows, but on its curves' scale only."""
    samples = {(audit.about.computed_rows, audit.about.settings["seed"]) for audit in audits}
    if len(samples) > 1 or any(result.output.scale != "response" for result in results):
        return None
    return OutcomeChange(
        row_count=audits[-1].about.computed_rows,
        means=tuple(result.prediction_mean for result in results),
        sds=tuple(result.prediction_sd for result in results),
    )


def _newest_threshold(audits: Sequence[Audit]) -> float | None:
    for audit in reversed(audits):
        if audit.outcomes is not None and audit.outcomes.threshold is not None:
            return audit.outcomes.threshold
    return None


def _change(
    audits: Sequence[Audit],
    summaries: list[OutcomeSummary],
    columns: list[int],
    threshold: float | None,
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
    if threshold is not None:
        decisions = DecisionChange(threshold, tuple(shares_above))
    loss = None
    losses = [summary.losses for summary in summaries if summary.losses is not None]
    if len(losses) == len(summaries):
        newest = audits[-1].outcomes
        loss = _loss_change(losses, columns, held_out=newest is not None and newest.held_out)
    return OutcomeChange(summaries[-1].row_count, tuple(means), tuple(sds), None, loss, decisions)


def _loss_change(losses: list[Losses], columns: list[int], held_out: bool) -> LossChange:
    blocks = [own.by_block[:, column] for own, column in zip(losses, columns, strict=True)]
    newest = losses[-1]
    return LossChange(
        name=newest.name,
        values=tuple(float(sums.sum()) for sums in blocks),
        interval=_paired_interval(blocks[-1] - blocks[0], newest.block_shares),
        constant=float(newest.constant[columns[-1]]),
        held_out=held_out,
    )


def _paired_interval(differences: np.ndarray, shares: np.ndarray) -> tuple[float, float] | None:
    """A 95% interval for the sum of (B) independent blocks' weighted differences in loss."""
    count = len(differences)
    if count < _FEWEST_BLOCKS:
        return None
    total = float(differences.sum())
    standard_error = moments.rms(differences - shares * total) * count / np.sqrt(count - 1)
    margin = float(stdtrit(count - 1, 0.975) * standard_error)
    return total - margin, total + margin


def _with_moves(change: OutcomeChange, moves: RowMoves, column: int) -> OutcomeChange:
    decisions = change.decisions
    if decisions is not None and moves.flipped_up is not None and moves.flipped_down is not None:
        decisions = replace(
            decisions,
            flipped_up=float(moves.flipped_up[column]),
            flipped_down=float(moves.flipped_down[column]),
        )
    return replace(change, typical_move=float(moves.typical[column]), decisions=decisions)
