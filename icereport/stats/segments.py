"""
Splits the predictions by each segment, and finds the features that stand in for it.

A segment's column is first made into levels: numbers are cut into bands, and small levels pooled.
"""

from collections.abc import Mapping
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pandas as pd
import polars as pl
from scipy import sparse
from scipy.special import ndtri

from icereport.curves.features import column_feature
from icereport.curves.grids import positions_of
from icereport.data.frames import as_table
from icereport.maths import moments
from icereport.results.axis import FEWEST_ROWS_SHOWN, Axis, Column, number_text
from icereport.results.feature import Partner
from icereport.results.segments import Estimates, Segment, SegmentResult
from icereport.settings import Settings
from icereport.stats.bins import round_cuts
from icereport.stats.observed import MeansWithIntervals, Totals, Values, means_with_intervals
from icereport.stats.partners import PartnerSearch, Shapes
from icereport.stats.target import Predictions

_BANDS = 5
_MOST_UNBANDED = 10  # distinct numbers
_MOST_LEVELS = 100
_FEWEST_NAMED_IN_POOL = 20  # rows. So large a level keeps its name when small ones join it
_TAIL = 0.025


class Levelled(NamedTuple):
    """A column as K levels."""

    labels: list[str]  # (K)
    codes: np.ndarray  # (rows) from 0 to K - 1
    numbers: np.ndarray | None = None  # (rows) the values, if they were cut into bands


def segment_levels(columns: Mapping[str, pl.Series], settings: Settings) -> dict[str, Levelled]:
    """The levels of each segment's column, by its name."""
    return {
        name: _as_levels(column, name in map(str, settings.nominal))
        for name, column in columns.items()
    }


def pooled_for_sharing(levels: Levelled) -> Levelled | None:
    """The levels, with those of under five rows pooled. None if there are none."""
    if np.bincount(levels.codes).min() >= FEWEST_ROWS_SHOWN:
        return None
    return _pooled(levels, FEWEST_ROWS_SHOWN)


def sampled_segments(
    levels: Mapping[str, Levelled],
    sample: np.ndarray,
    weights: np.ndarray,
    features: Mapping[str, Column],
    seed: int,
) -> tuple[Segment, ...]:
    """The segments in the (n) `sample` of rows, which has these `weights` and `features`."""
    segments = []
    for name, found in levels.items():
        proxies = _proxies(name, _values_to_predict(found, sample), weights, features, seed)
        pooled = pooled_for_sharing(found)
        pooled_labels = () if pooled is None else tuple(pooled.labels)
        segments.append(
            Segment(name, tuple(found.labels), found.codes[sample], proxies, pooled_labels)
        )
    return tuple(segments)


def segment_columns(segments: tuple[Segment, ...], features: dict[str, Column]) -> list[Column]:
    """The segments as columns that can colour curves. A feature with levels can do so already."""
    found = []
    for segment in segments:
        assert segment.codes is not None
        name = segment.name
        if name in features:
            if features[name].axis.nominal:
                continue
            name = f"{name} (bands)"
        count = len(segment.levels)
        axis = Axis(
            name=name,
            kind="nominal",
            grid=np.array(segment.levels, dtype=object),
            positions=np.arange(count, dtype=float),
            shares=np.bincount(segment.codes, minlength=count) / len(segment.codes),
            levels=segment.levels,
        )
        found.append(Column(axis, segment.codes.astype(float)))
    return found


def segment_result(
    levels: Levelled, predictions: Predictions, totals: Totals, column: int, threshold: float | None
) -> SegmentResult:
    """The figures in each level for the output at `column`, whose `totals` these are."""

    def figures(found: Levelled) -> SegmentResult:
        result = SegmentResult(totals.means(found.codes, len(found.labels)))
        result = _with_loss(result, found, predictions, column)
        if threshold is None:
            return result
        return with_decisions(result, found, totals, predictions.responses[:, column] - threshold)

    pooled = pooled_for_sharing(levels)
    return replace(figures(levels), pooled=None if pooled is None else figures(pooled))


def _with_loss(
    result: SegmentResult, levels: Levelled, predictions: Predictions, column: int
) -> SegmentResult:
    """Each level's mean loss."""
    if predictions.loss is None or predictions.observed is None:
        return result
    by_output, weights = predictions.row_losses(predictions.loss, predictions.expected)
    losses = by_output[:, column]
    if not np.isfinite(losses[weights > 0]).all():
        return result  # some prediction is outside the range of the loss

    mean, _, high = _level_means(levels, losses, weights, predictions.groups, "numbers")
    # Losses are positive and skewed, so the interval is taken on the log scale.
    with np.errstate(all="ignore"):
        factor = np.exp(high / mean - 1)
    loss = Estimates(mean, mean / factor, mean * factor)
    return replace(result, loss=loss, loss_name=predictions.loss.name)


def with_decisions(
    result: SegmentResult, levels: Levelled, totals: Totals, past_by: np.ndarray
) -> SegmentResult:
    """Each level's share at or above the threshold, and its ratio to the highest such share."""
    weights = totals.weights * np.isfinite(past_by)
    is_past = (past_by >= 0).astype(float)
    shares = Estimates(*_level_means(levels, is_past, weights, totals.clusters, "shares"))
    result = replace(result, past_threshold=shares.value)

    # A level of one row has a share of 0 or 1, and is no measure for the others.
    candidates = np.where(result.means.rows >= FEWEST_ROWS_SHOWN, np.nan_to_num(shares.value), 0)
    if not candidates.any():
        return result
    reference = int(candidates.argmax())
    correlations = np.zeros(len(levels.labels))
    if totals.clusters is not None:
        residuals = weights * np.nan_to_num(is_past - shares.value[levels.codes])
        correlations = _correlations(levels, residuals, totals.clusters, reference)
    ratios = _ratios_to(reference, shares, correlations)
    return replace(result, impact_ratio=ratios, reference_level=reference)


def _level_means(
    levels: Levelled,
    values: np.ndarray,
    weights: np.ndarray,
    clusters: np.ndarray | None,
    kind: Values,
) -> MeansWithIntervals:
    rows = np.flatnonzero(weights > 0)
    return means_with_intervals(
        levels.codes[rows],
        len(levels.labels),
        values[rows],
        weights[rows],
        np.ones(len(rows)),
        None if clusters is None else clusters[rows],
        kind,
    )


def _correlations(
    levels: Levelled, residuals: np.ndarray, clusters: np.ndarray, reference: int
) -> np.ndarray:
    """(K) between each level's mean and the reference's, when a cluster has rows in both."""
    shape = (clusters.max() + 1, len(levels.labels))
    by_cluster = sparse.csr_matrix((residuals, (clusters, levels.codes)), shape=shape)
    covariances = (by_cluster.T @ by_cluster).toarray()
    sds = np.sqrt(np.diag(covariances))
    return covariances[reference] / np.maximum(sds * sds[reference], np.finfo(float).tiny)


def _ratios_to(reference: int, shares: Estimates, correlations: np.ndarray) -> Estimates:
    """
    Each share over the reference's, with limits recovered from the two shares' own.

    This is Donner and Zou's MOVER interval, which unlike the usual one allows a share of zero.
    """
    top = shares.value[reference]
    # The highest of several shares is high partly by chance, so its lower limit is Bonferroni's.
    widening = ndtri(_TAIL / max(len(shares.value) - 1, 1)) / ndtri(_TAIL)
    top_low = top * (shares.low[reference] / top) ** widening
    top_high = shares.high[reference]

    def quadratic(limit: np.ndarray, top_limit: float) -> tuple[float, np.ndarray, np.ndarray]:
        """The ratio r at a limit solves a r² - 2 b r + c = 0. This gives a, b + √(b² - ac), c."""
        a = top_limit * (2 * top - top_limit)
        b = shares.value * top - correlations * np.abs((limit - shares.value) * (top_limit - top))
        c = limit * (2 * shares.value - limit)
        return a, b + np.sqrt(np.maximum(b**2 - a * c, 0)), c

    _, root, c = quadratic(shares.low, top_high)
    low = c / np.where(shares.value == 0, 1, root)
    a, root, _ = quadratic(shares.high, top_low)
    high = root / a
    low[reference] = high[reference] = np.nan
    return Estimates(shares.value / top, low, high)


def _values_to_predict(levels: Levelled, sample: np.ndarray) -> np.ndarray:
    """(n, k) indicators of the sampled rows' levels, or the ranks of their numbers."""
    if levels.numbers is None:
        return np.eye(len(levels.labels))[levels.codes[sample]]
    # Ranks, so that a few large values do not decide. A missing value takes the middle.
    ranks = pd.Series(levels.numbers[sample]).rank(pct=True).fillna(0.5)
    return ranks.to_numpy()[:, None]


def _proxies(
    name: str, values: np.ndarray, weights: np.ndarray, features: Mapping[str, Column], seed: int
) -> tuple[Partner, ...]:
    """The other features that best predict the segment, found as a feature's partners are."""
    variance = float(moments.variance(values, weights).sum())
    if not features or variance <= 1e-12:
        return ()
    search = PartnerSearch(list(features.values()), seed)
    departures = Shapes(values - weights @ values, weights, variance)
    return tuple(search.partners(departures, excluded={name}))


def _as_levels(column: pl.Series, is_nominal: bool) -> Levelled:
    """The levels that rows have."""
    if column.dtype == pl.Enum:
        labels = list(column.dtype.categories)  # type: ignore[attr-defined]
        codes = column.to_physical().cast(pl.Int64).fill_null(-1).to_numpy()
        found = Levelled(labels, codes)
    else:
        found = _levels_of_numbers(column, is_nominal)
    return _pooled(_with_missing_level(found), fewest_rows=1)


def _levels_of_numbers(column: pl.Series, is_nominal: bool) -> Levelled:
    """A missing value has the code -1."""
    values = positions_of(column)
    is_present = np.isfinite(values)
    distinct = np.unique(values[is_present])
    if len(distinct) < 2:
        labels = column.filter(is_present).head(1).cast(pl.String).to_list()
        return Levelled(labels, np.where(is_present, 0, -1))

    table = as_table(pl.DataFrame([column]), Settings(rows=None))
    axis = column_feature(table, column.name, None, Settings()).axis
    if is_nominal or len(distinct) <= _MOST_UNBANDED:
        labels = [_label(axis, value) for value in distinct]
        return Levelled(labels, np.where(is_present, np.searchsorted(distinct, values), -1))

    cuts = round_cuts(values[is_present], axis, _BANDS)
    codes = np.where(is_present, np.searchsorted(cuts, values, side="left"), -1)
    return Levelled(_band_labels([_label(axis, cut) for cut in cuts]), codes, values)


def _label(axis: Axis, value: float) -> str:
    if axis.kind in ("number", "integer"):
        return number_text(value, 7)
    return axis.label(value)


def _band_labels(cuts: list[str]) -> list[str]:
    middle = [f"over {low} to {high}" for low, high in pairwise(cuts)]
    return [f"up to {cuts[0]}", *middle, f"over {cuts[-1]}"]


def _with_missing_level(found: Levelled) -> Levelled:
    label = "missing"
    if label in found.labels:
        label = "(no value)"
    codes = np.where(found.codes < 0, len(found.labels), found.codes)
    return Levelled([*found.labels, label], codes, found.numbers)


def _pooled(found: Levelled, fewest_rows: int) -> Levelled:
    """Drop the levels that no row has, and pool the smallest until the pool is large enough too."""
    counts = np.bincount(found.codes, minlength=len(found.labels))
    smallest_first = [code for code in np.argsort(counts, kind="stable") if counts[code]]
    pooled_count = int(np.sum(counts[smallest_first] < fewest_rows))
    if len(smallest_first) > _MOST_LEVELS:
        pooled_count = max(pooled_count, len(smallest_first) - _MOST_LEVELS + 1)
    if pooled_count and counts[smallest_first[:pooled_count]].sum() < fewest_rows:
        pooled_count = min(pooled_count + 1, len(smallest_first))

    kept = sorted(smallest_first[pooled_count:])
    labels = [found.labels[code] for code in kept]
    if pooled_count:
        largest = smallest_first[pooled_count - 1]
        if fewest_rows > 1 and counts[largest] >= _FEWEST_NAMED_IN_POOL:
            labels.append(f"{found.labels[largest]}, with small levels")
        else:
            labels.append("small levels, pooled")
    new_codes = np.full(len(counts), len(kept))
    new_codes[kept] = np.arange(len(kept))
    return Levelled(labels, new_codes[found.codes], found.numbers)
