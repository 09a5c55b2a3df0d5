"""Says which of the things that an old model missed the new one mended, and which it brought."""

import numpy as np

from icereport.results.audit import OutputResult
from icereport.results.axis import Column
from icereport.results.differences import MissChange
from icereport.results.missed import Miss, Missed, Side
from icereport.review.outcomes import PairedRows

_LEAST_CLOSED = 0.5  # of the gap between what was observed in a region and what was expected


def miss_changes(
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
