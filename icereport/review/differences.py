"""
Measures all that differs between audits, once, and keeps it with the newest of them.

Much of it needs the rows. What is kept needs none, so a saved or private comparison is judged
from the same figures as the one that had its models at hand.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from hashlib import sha256

import numpy as np

from icereport.maths import moments
from icereport.process import one_blas_thread
from icereport.results.audit import Audit, OutputResult
from icereport.results.axis import Column
from icereport.results.differences import Differences, MissChange, Moves, OutcomeChange
from icereport.results.missed import Miss, Missed, Side
from icereport.review.affected import affected_groups, isolated_rows
from icereport.review.aligning import matched_outputs
from icereport.review.moves import ComparedCurves, curve_gaps, moves_between
from icereport.review.outcomes import (
    PairedRows,
    SharedRows,
    is_held_out,
    outcomes_of_rows,
    outcomes_of_summaries,
)
from icereport.review.periods import rows_change

_LEAST_ROUNDING = 1e-12  # of the size of the predictions
_LEAST_CLOSED = 0.5  # of the gap between what was observed in a region and what was expected


@dataclass(frozen=True, eq=False)
class RowValues:
    """The features' values in N rows of the table."""

    positions: np.ndarray  # (N) in X, rising
    columns: dict[str, Column]


@dataclass(frozen=True, eq=False)
class MeasuredOutput:
    """One output of the audits, with its moves."""

    curves: ComparedCurves
    shared: SharedRows | None  # None unless every audit has its predictions for the same rows
    paired: PairedRows | None
    outcomes: OutcomeChange | None
    moves: Moves


@one_blas_thread
def with_differences(
    audits: Sequence[Audit], same_rows: bool = True, values: RowValues | None = None
) -> list[Audit]:
    """
    The audits, of which the newest now holds its differences from the others.

    Any rival between them holds its own from the first. Without `values` for all the rows, groups
    and tests have only the rows that the reports drew curves for.
    """
    *older, newest = audits
    rivals = [with_differences([older[0], rival], same_rows, values)[-1] for rival in older[1:]]
    measured = measure_outputs(audits, same_rows, values)
    found = tuple(_differences(output, _hash_of(older)) for output in measured)
    return [older[0], *rivals, replace(newest, differences=found)]


def kept_differences(audits: Sequence[Audit]) -> list[Differences] | None:
    """Those of each of the `matched_outputs`. None unless they are from just these audits."""
    against = _hash_of(audits[:-1])
    by_label = {one.moves.label: one for one in audits[-1].differences if one.against == against}
    labels = [results[-1].output.label for results in matched_outputs(audits)]
    if not by_label.keys() >= set(labels):
        return None
    return [by_label[label] for label in labels]


def measure_outputs(
    audits: Sequence[Audit], same_rows: bool, values: RowValues | None
) -> Iterator[MeasuredOutput]:
    """The moves of each output that all the audits have."""
    matched = matched_outputs(audits)
    shared = SharedRows.of(audits, matched) if same_rows else None
    outcomes: Sequence[OutcomeChange | None]
    if shared is None:
        outcomes = [outcomes_of_summaries(audits, results, same_rows) for results in matched]
    else:
        outcomes = outcomes_of_rows(audits, matched, shared)
    for column, results in enumerate(matched):
        curves = ComparedCurves(audits, results, same_rows)
        own = paired = None
        if shared is not None:
            own = shared.of_output(column)
            paired = _paired(own, values or _sampled_values(audits), is_held_out(audits))
        moves = moves_between(curves, outcomes[column], paired)
        yield MeasuredOutput(curves, own, paired, outcomes[column], moves)


def _hash_of(audits: Sequence[Audit]) -> str:
    """A model's own hash covers only some rows. Its mean prediction covers them all."""
    parts = []
    for audit in audits:
        means = [] if audit.outcomes is None else audit.outcomes.summary.mean.tolist()
        parts.append((audit.about.model_hash, audit.about.data_hash, means))
    return sha256(repr(parts).encode()).hexdigest()


def _sampled_values(audits: Sequence[Audit]) -> RowValues:
    """What the reports hold: the values of the rows that have curves."""
    positions = _sampled_positions(audits[-1])
    columns: dict[str, Column] = {}
    for audit in audits:
        if np.array_equal(_sampled_positions(audit), positions):
            columns |= {
                column.name: column
                for column in audit.columns
                if column.name in audit.about.feature_names
            }
    return RowValues(positions, columns)


def _sampled_positions(audit: Audit) -> np.ndarray:
    features = audit.outputs[0].features
    return features[0].rows if features else np.zeros(0, dtype=int)


def _paired(shared: SharedRows, values: RowValues, held_out: bool) -> PairedRows | None:
    old, new = shared.by_model[0], shared.by_model[-1]
    is_kept = np.isin(values.positions, new.positions)
    positions = values.positions[is_kept]
    if not len(positions) or not new.at(positions).shares.any():
        return None
    columns = {
        name: replace(column, values=column.values[is_kept])
        for name, column in values.columns.items()
    }
    return PairedRows(
        old.at(positions), new.at(positions), columns, shared.loss if held_out else None
    )


def _differences(output: MeasuredOutput, against: str) -> Differences:
    curves = output.curves
    gaps = {name: curve_gaps(curves, name) for name in curves.by_name}
    found = Differences(
        against=against,
        moves=output.moves,
        outcomes=output.outcomes,
        effect_changes={name: effect for name, (effect, _) in gaps.items()},
        curve_changes={name: curve for name, (_, curve) in gaps.items()},
        prediction_change=_prediction_change(output),
    )
    if not curves.same_rows:
        curves_agree = not any(found.curve_changes.values())
        change = rows_change(curves.audits, curves.results[0], curves.results[-1], curves_agree)
        return replace(found, rows_change=change)
    if output.shared is None or output.paired is None or not found.prediction_change:
        return found
    rows = output.shared.by_model
    seed = curves.audits[-1].about.settings["seed"]
    return replace(
        found,
        groups=affected_groups(output.paired, curves.noise, seed),
        searched_rows=len(output.paired.new.positions),
        misses=_miss_changes(curves.results[0], curves.results[-1], output.paired),
        isolated_rows=isolated_rows(rows[0].on_scale, rows[-1].on_scale, curves.unit),
    )


def _prediction_change(output: MeasuredOutput) -> float:
    """As a share of the SD of the predictions. Without rows, it is a lower bound."""
    curves = output.curves
    if output.shared is not None:
        gaps = np.ptp([rows.on_scale for rows in output.shared.by_model], axis=0)
        typical_gap = moments.rms(gaps)
        return typical_gap / curves.unit if typical_gap > curves.noise else 0.0
    if output.outcomes is None:
        means = [result.prediction_mean for result in curves.results]
        change = float(np.ptp(means)) / curves.unit
        return change if change > curves.noise / curves.unit + curves.reach else 0.0
    outcomes = output.outcomes
    change = float(np.hypot(np.ptp(outcomes.means), np.ptp(outcomes.sds))) / outcomes.unit
    return change if change > max(curves.noise / curves.unit, _LEAST_ROUNDING) else 0.0


# What the old model missed and the new one has mended, and the other way round


def _miss_changes(
    old: OutputResult, new: OutputResult, paired: PairedRows
) -> tuple[MissChange, ...]:
    """
    The misses of only one model, of which the other closes most of the gap.

    That a search finds a miss in one model and not the other is not enough, since a weak miss
    comes and goes by chance.
    """
    if old.missed is None or new.missed is None:
        return ()
    if old.missed.untested_reason or new.missed.untested_reason:
        return ()
    before, after = paired.old.predicted[:, 0], paired.new.predicted[:, 0]
    changes = []
    for mended, own, other in ((False, new.missed, old.missed), (True, old.missed, new.missed)):
        erring, better = (before, after) if mended else (after, before)
        shared = [{side.name for side in miss.sides} for miss in other.misses]
        for miss in own.misses:
            names = {side.name for side in miss.sides}
            if names in shared or miss.of_prediction or not names <= paired.columns.keys():
                continue
            inside = np.all([_holds(side, paired.columns[side.name]) for side in miss.sides], 0)
            weights = paired.new.shares * inside
            if weights.any() and _closes_gap(miss, own, weights, erring, better):
                changes.append(
                    MissChange(miss.feature, miss.partner, miss.where, miss.rows, mended)
                )
    return tuple(changes)


def _holds(side: Side, column: Column) -> np.ndarray:
    values = column.values
    if side.levels is None:
        inside = values > (-np.inf if side.low is None else side.low)
        inside &= values <= (np.inf if side.high is None else side.high)
    else:
        distinct = np.unique(values[~np.isnan(values)])
        inside = np.isin(values, [one for one in distinct if column.axis.label(one) in side.levels])
    return np.asarray(inside | (np.isnan(values) & side.or_missing))


def _closes_gap(
    miss: Miss, search: Missed, weights: np.ndarray, erring: np.ndarray, better: np.ndarray
) -> bool:
    """Whether the `better` predictions in the region lie much nearer to what was observed there."""
    own, other = (np.average(predicted, weights=weights) for predicted in (erring, better))
    if search.measure == "mean":
        expected = miss.expected + other - own
    else:
        expected = miss.expected * other / own
    gap = abs(miss.observed - miss.expected)
    return bool(abs(miss.observed - expected) < (1 - _LEAST_CLOSED) * gap)
