"""
Splits the predictions by each segment, and finds the features that stand in for it.

A segment's column is first made into levels: numbers are cut into bands, and small levels pooled.
"""

from collections.abc import Mapping
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pandas as pd
import polars as pl

from icereport.curves.features import column_feature
from icereport.curves.grids import positions_of
from icereport.data.frames import as_table
from icereport.maths import moments
from icereport.results.axis import Axis, Column, number_text
from icereport.results.feature import Partner
from icereport.results.segments import Segment, SegmentResult
from icereport.settings import Settings
from icereport.stats.bins import round_cuts
from icereport.stats.observed import Totals, ratios
from icereport.stats.partners import PartnerSearch, Shapes
from icereport.stats.privacy import FEWEST_ROWS_SHOWN, private_cuts

_BANDS = 5
_MOST_UNBANDED = 10  # distinct numbers
_MOST_LEVELS = 100


class Levelled(NamedTuple):
    """A column as K levels."""

    labels: list[str]  # (K)
    codes: np.ndarray  # (rows) from 0 to K - 1
    numbers: np.ndarray | None = None  # (rows) the values, if they were cut into bands


def segment_levels(columns: Mapping[str, pl.Series], settings: Settings) -> dict[str, Levelled]:
    """The levels of each segment's column, by its name."""
    fewest_rows = 1 if settings.row_values else FEWEST_ROWS_SHOWN
    return {
        name: _as_levels(column, name in map(str, settings.nominal), fewest_rows)
        for name, column in columns.items()
    }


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
        segments.append(Segment(name, tuple(found.labels), found.codes[sample], proxies))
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
    levels: Levelled, totals: Totals, responses: np.ndarray, threshold: float | None
) -> SegmentResult:
    """One output's means in each level, and the share of its `responses` past the threshold."""
    count = len(levels.labels)
    past_threshold = None
    if threshold is not None:
        weights = totals.weights * np.isfinite(responses)
        is_past = responses >= threshold
        past_threshold = ratios(levels.codes, count, weights * is_past, weights)
    return SegmentResult(totals.means(levels.codes, count), past_threshold)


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


def _as_levels(column: pl.Series, is_nominal: bool, fewest_rows: int) -> Levelled:
    """The levels that rows have. Those with under `fewest_rows` rows are pooled."""
    if column.dtype == pl.Enum:
        labels = list(column.dtype.categories)  # type: ignore[attr-defined]
        codes = column.to_physical().cast(pl.Int64).fill_null(-1).to_numpy()
        found = Levelled(labels, codes)
    else:
        found = _levels_of_numbers(column, is_nominal, is_private=fewest_rows > 1)
    return _pooled(_with_missing_level(found), fewest_rows)


def _levels_of_numbers(column: pl.Series, is_nominal: bool, is_private: bool) -> Levelled:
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
    if is_private:
        cuts = private_cuts(cuts, column)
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
        pooled_count += 1

    kept = sorted(smallest_first[pooled_count:])
    labels = [found.labels[code] for code in kept]
    if pooled_count:
        labels.append("small levels, pooled")
    new_codes = np.full(len(counts), len(kept))
    new_codes[kept] = np.arange(len(kept))
    return Levelled(labels, new_codes[found.codes], found.numbers)
