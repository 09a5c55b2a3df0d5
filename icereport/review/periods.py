"""
For two reports of different rows: how the rows differ, and how much that alone can move.

It reads only where each report's rows lie along its grids, so it serves private reports too.
"""

from collections.abc import Sequence

import numpy as np

from icereport.maths.grids import nearest
from icereport.results.audit import Audit, OutputResult
from icereport.results.axis import Axis
from icereport.results.differences import Drift, RowsChange
from icereport.results.feature import FeatureResult
from icereport.stats.bins import bins_of_grid

_BINS = 10
# Distances between two distributions of a feature, as shares of the rows.
_LARGE_DRIFT = 0.2
_LARGEST_COMPARABLE_DRIFT = 0.5
_KOLMOGOROV_AT_1_PERCENT = 1.63  # times the standard error, a distance that chance seldom gives
_STANDARD_ERRORS = 3


def sampling_reach(audits: Sequence[Audit]) -> float:
    """The most that drawing another sample of one table moves a mean over rows, in their SDs."""
    return _STANDARD_ERRORS * _standard_error([audit.about.computed_rows for audit in audits])


def mean_allowance(audits: Sequence[Audit]) -> float:
    """The most that other rows of the same kind move the mean prediction by chance, in SDs."""
    counts = [
        audit.about.computed_rows if audit.outcomes is None else audit.outcomes.summary.row_count
        for audit in audits
    ]
    return _STANDARD_ERRORS * _standard_error(counts)


def reach_of_rows(audits: Sequence[Audit], old: OutputResult, new: OutputResult) -> float:
    """
    The most that the change of rows moves any mean over rows, in their SDs.

    By Cauchy and Schwarz that is the root of the chi-squared distance between the two sets of rows.
    It is summed over the features, so a change only in how they go together is not seen.
    """
    chi_squared = 0.0
    for before, after in _shared_features(old, new):
        first, second = _binned_shares(before.axis, after.axis)
        mean = (first + second) / 2
        chi_squared += np.sum((first - second)[mean > 0] ** 2 / mean[mean > 0])
    return float(np.sqrt(chi_squared)) + sampling_reach(audits)


def rows_change(
    audits: Sequence[Audit], old: OutputResult, new: OutputResult, curves_agree: bool
) -> RowsChange:
    """`curves_agree` says that no curve moved further than the change of rows could move it."""
    drifts = [_drift(before, after) for before, after in _shared_features(old, new)]
    drifts.sort(key=lambda drift: -drift.distance)
    chance = _KOLMOGOROV_AT_1_PERCENT * _standard_error([one.about.pool_rows for one in audits])
    large = tuple(drift for drift in drifts if drift.distance > _LARGE_DRIFT + chance)

    # A feature without curves, such as one that is constant in each period, may explain anything.
    has_every_curve = not any(audit.not_judged for audit in audits) and not (
        old.unswept or new.unswept
    )
    overlaps = all(drift.distance <= _LARGEST_COMPARABLE_DRIFT for drift in drifts)
    comparable = has_every_curve and overlaps and old.output.scale == new.output.scale
    # A file or an object can stay the same while something that it calls does not.
    same_model = _is_one_model(audits[0], audits[-1]) and (curves_agree or not comparable)
    by_rows = sum(drift.mean_move for drift in drifts)
    chief = None
    if by_rows:
        largest = max(drifts, key=lambda drift: drift.mean_move / by_rows)
        chief = largest.feature if largest.mean_move / by_rows > 1 / 2 else None
    if same_model or not comparable or old.additive_share is None or new.additive_share is None:
        return RowsChange(same_model, comparable, large, chief)

    rest = new.prediction_mean - old.prediction_mean - by_rows
    # The average curves leave out the interactions, whose mean may have moved with the rows too.
    sd = max(old.prediction_sd, new.prediction_sd)
    interactions = np.sqrt(max(0, 1 - min(old.additive_share, new.additive_share)))
    doubt = sd * (interactions * reach_of_rows(audits, old, new) + sampling_reach(audits))
    return RowsChange(False, True, large, chief, by_rows, rest if abs(rest) > doubt else None)


def _is_one_model(first: Audit, last: Audit) -> bool:
    old, new = first.about, last.about
    if any(old.settings.get(name) != new.settings.get(name) for name in ("predict", "times")):
        return False
    if old.fitted_hash is not None and old.fitted_hash == new.fitted_hash:
        return True
    return old.model_file_hash is not None and old.model_file_hash == new.model_file_hash


def _standard_error(row_counts: Sequence[int]) -> float:
    """Of the difference between the first sample's mean and the last's, for an SD of one."""
    return float(np.sqrt(1 / row_counts[0] + 1 / row_counts[-1]))


def _shared_features(
    old: OutputResult, new: OutputResult
) -> list[tuple[FeatureResult, FeatureResult]]:
    both = [(old.by_name[one.name], one) for one in new.features if one.name in old.by_name]
    return [(before, after) for before, after in both if before.axis.nominal == after.axis.nominal]


def _drift(before: FeatureResult, after: FeatureResult) -> Drift:
    first, second = _binned_shares(before.axis, after.axis)
    gaps = first - second
    distance = np.abs(gaps).sum() / 2
    if not after.axis.nominal:  # neighbouring bins trade rows only because the grids differ
        distance = max(np.abs(np.cumsum(gaps[:-2])).max(), abs(gaps[-1]))
    # Each model's curve in turn is averaged over the other's rows, in place of its own.
    by_new = _mean_over(after, after.axis) - _mean_over(after, before.axis)
    by_old = _mean_over(before, after.axis) - _mean_over(before, before.axis)
    return Drift(after.name, float(distance), (by_new + by_old) / 2)


def _binned_shares(old: Axis, new: Axis) -> tuple[np.ndarray, np.ndarray]:
    """Each axis's rows in bins of the newer grid, then at levels that it lacks, then missing."""
    bins = bins_of_grid(new, _BINS)
    count = int(bins.max()) + 1
    shares = []
    for axis in (old, new):
        points = _points_on(axis, new)
        present = axis.shares * (1 - axis.missing_share - axis.left_out_share)
        binned = np.bincount(np.where(points >= 0, bins[points], count), present, count + 1)
        binned[count] += axis.left_out_share
        shares.append(np.append(binned, axis.missing_share))
    return shares[0], shares[1]


def _points_on(axis: Axis, onto: Axis) -> np.ndarray:
    """(G) the index of each point's nearest on another axis; -1 for a level that it lacks."""
    if not axis.nominal:
        return nearest(onto.positions, axis.positions)
    index_of = {level: index for index, level in enumerate(onto.levels)}
    return np.array([index_of.get(level, -1) for level in axis.levels])


def _mean_over(feature: FeatureResult, axis: Axis) -> float:
    """The feature's average curve, averaged over the rows that lie along `axis`."""
    usual = float(feature.pdp @ feature.axis.shares)  # stands in where the curve has no point
    if axis.nominal:
        points = _points_on(axis, feature.axis)
        values = np.where(points >= 0, feature.pdp[points], usual)
    else:
        values = np.interp(axis.positions, feature.axis.positions, feature.pdp)
    at_missing = usual if feature.missing is None else feature.average[-1]
    return float(
        (1 - axis.missing_share) * (values @ axis.shares) + axis.missing_share * at_missing
    )
