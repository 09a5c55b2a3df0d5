"""
Finds a feature that nearly gives the target away, as one that was recorded after the outcome does.

Each feature that the model leans on predicts the target alone, by its bins' means in the other
half of the rows. Some real features are very telling, but they seldom come alone. So a feature must
be all but perfect. Nearly perfect will do if it is far ahead of every other, and could have been
computed from the target.
"""

import numpy as np

from icereport.curves.swept import SweptCurves
from icereport.results.alarms import Alarm
from icereport.stats.alarms.target import auc_matrix
from icereport.stats.splines import Covariate
from icereport.stats.target import Predictions

_FEWEST_ROWS = 100
_FEWEST_OF_A_CLASS = 15
_MOST_ROWS = 20_000
_MOST_FEATURES = 10
_MOST_BINS = 100
_ROWS_A_BIN = 8
_TAIL = 0.02

# What a feature leaves unexplained: 1 less the R², or 1 less the AUC.
_ALL_BUT_PERFECT = 0.002
_NEARLY_PERFECT = 0.025
_FAR_AHEAD = 5  # times less than the next feature leaves
_MOST_LEFT_OF_RANKS = 0.15
_MOST_LEFT_BY_TARGET = 0.5  # of a feature that was computed from it
_LEAST_IMPORTANCE = 0.2  # of the most important feature's


def leak_alarms(swept: SweptCurves, predictions: Predictions) -> list[Alarm]:
    """An alarm for each such feature that the model leans on."""
    bound = swept.bound
    if predictions.observed is None or len(bound.catalogue.features) < 2:
        return []
    rows = bound.table.sample(_MOST_ROWS, bound.settings.seed, shuffled=True)
    observed = predictions.observed[rows] / predictions.exposures[rows, None]
    is_known = np.isfinite(observed).all(axis=1) & (predictions.weights[rows] > 0)
    rows = rows[is_known]
    observed = observed[is_known]
    is_class = swept.scale.kind.is_class
    if is_class:
        members = np.sum(observed > 0.5, axis=0)
        observed = observed[:, np.minimum(members, len(rows) - members) >= _FEWEST_OF_A_CLASS]
    if len(rows) < _FEWEST_ROWS or not observed.size or not np.ptp(observed, axis=0).all():
        return []

    importance = {name: np.ptp(raw, axis=1).mean() for name, raw in swept.raw.items()}
    leaned_on = sorted(importance, key=lambda name: -importance[name])[:_MOST_FEATURES]
    features = {}
    for name in leaned_on:
        feature = bound.catalogue.features[name]
        features[name] = Covariate(feature.positions[rows], feature.axis.nominal)
    left = {name: _unexplained(_bins(one), observed, is_class) for name, one in features.items()}

    alarms = []
    for name, share in left.items():
        others = [other for other_name, other in left.items() if other_name != name]
        is_far_ahead = share <= _NEARLY_PERFECT and _FAR_AHEAD * share <= min(others, default=0)
        is_suspect = is_far_ahead and (is_class or _could_come_from(features[name], observed))
        matters = importance[name] > _LEAST_IMPORTANCE * importance[leaned_on[0]]
        if matters and (share <= _ALL_BUT_PERFECT or is_suspect):
            alarms.append(Alarm("leak", _text(name, share, is_class), name))
    return alarms


def _bins(feature: Covariate) -> np.ndarray:
    """(rows) codes: the levels, or equal shares of the values. Missing values have their own."""
    values = feature.ranks
    if not feature.nominal:
        values = np.floor(values * min(len(values) // _ROWS_A_BIN, _MOST_BINS))
    return np.unique(values, return_inverse=True)[1]


def _unexplained(bins: np.ndarray, observed: np.ndarray, is_class: bool) -> float:
    """For the output that the bins tell least about."""
    if is_class:
        aucs = auc_matrix((observed > 0.5).astype(float), _guesses(bins, observed))
        return float(1 - np.diag(aucs).min())

    ranks = np.column_stack([Covariate(column).ranks for column in observed.T])
    of_ranks = _share_left(bins, ranks)
    # A little noise hides the order of a skewed target's many small values, and not their size.
    # But size alone would do for a feature that tells only which few rows are huge.
    if of_ranks > _MOST_LEFT_OF_RANKS:
        return of_ranks
    # The last bin cannot tell its rows apart, so they are given one value.
    values = np.clip(observed, *np.quantile(observed, [_TAIL, 1 - _TAIL], axis=0))
    if not np.ptp(values, axis=0).all():
        return of_ranks
    return min(of_ranks, _share_left(bins, values / np.ptp(values, axis=0)))


def _could_come_from(feature: Covariate, amounts: np.ndarray) -> bool:
    """
    Whether the target's (rows, outputs) amounts predict the feature, as they would a leak.

    A cause with a U-shaped effect fails this: one amount can come from either side of the U.
    """
    if feature.nominal:
        return True  # levels have no sides
    above_least = feature.values - np.nanmin(feature.values)
    sizes = np.nan_to_num(above_least / (np.nanmax(above_least) or 1), nan=-1)
    left = [
        _share_left(_bins(Covariate(column)), values[:, None])
        for column in amounts.T
        for values in (feature.ranks, sizes)
    ]
    return min(left) <= _MOST_LEFT_BY_TARGET


def _share_left(bins: np.ndarray, values: np.ndarray) -> float:
    """1 less the R² of the bins' means, for the column of `values` that they predict worst."""
    errors = values - _guesses(bins, values)
    return float(np.max(np.mean(errors**2, axis=0) / values.var(axis=0)))


def _guesses(bins: np.ndarray, observed: np.ndarray) -> np.ndarray:
    """Each row's bin's mean in the other half of the rows, which must be in random order."""
    # Each bin's rows are dealt into two halves in turn, so that both halves have some of it.
    half = np.empty(len(bins), dtype=int)
    half[np.argsort(bins, kind="stable")] = np.arange(len(bins)) % 2
    size = 2 * (bins.max() + 1)
    counts = np.bincount(2 * bins + half, minlength=size)
    guesses = np.empty(observed.shape)
    for column, values in enumerate(observed.T):
        # A little of the overall mean serves a bin that the other half lacks.
        sums = np.bincount(2 * bins + half, values, size) + 1e-3 * values.mean()
        guesses[:, column] = (sums / (counts + 1e-3))[2 * bins + 1 - half]
    return guesses


def _text(name: str, unexplained: float, is_class: bool) -> str:
    explained = np.floor(1000 * (1 - unexplained)) / 1000
    how = f"explains {explained:.1%} of its variation"
    if is_class:
        how = f"tells the classes apart with an AUC of {explained:.3f}"
    return (
        f"The feature {name} nearly gives the target away: alone, it {how}. It may be a leak. "
        "Check that it is known before the outcome is, and is not computed from it."
    )
