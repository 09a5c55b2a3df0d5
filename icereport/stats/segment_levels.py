"""Turns a segment's column into levels: numbers are cut into bands, and small levels are pooled."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
import polars as pl

from icereport.curves.features import column_feature
from icereport.curves.grids import positions_of
from icereport.data.frames import as_table
from icereport.maths.grids import roundest_between
from icereport.results.axis import Axis, number_text
from icereport.settings import Settings
from icereport.stats.private_grids import private_cuts

_BANDS = 5
_CUT_LEEWAY = 0.04  # of the rows, by which a cut may move to reach a round number
_MOST_UNBANDED = 10  # distinct numbers
_MOST_LEVELS = 100


class Levelled(NamedTuple):
    """A column as K levels."""

    labels: list[str]  # (K)
    codes: np.ndarray  # (rows) from 0 to K - 1
    numbers: np.ndarray | None = None  # (rows) the values, if they were cut into bands


def as_levels(column: pl.Series, is_nominal: bool, fewest_rows: int) -> Levelled:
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

    cuts = _cuts(values[is_present], axis)
    if is_private:
        cuts = private_cuts(cuts, column)
    codes = np.where(is_present, np.searchsorted(cuts, values, side="left"), -1)
    return Levelled(_band_labels([_label(axis, cut) for cut in cuts]), codes, values)


def _cuts(values: np.ndarray, axis: Axis) -> np.ndarray:
    """Round numbers near the quintiles. Each is the top of its band."""
    cuts = []
    for share in np.arange(1, _BANDS) / _BANDS:
        near = [share - _CUT_LEEWAY, share, share + _CUT_LEEWAY]
        low, middle, high = np.quantile(values, near, method="lower")
        if axis.kind in ("date", "datetime") or low == high:
            cuts.append(middle)
        else:
            cuts.append(roundest_between(low, high))
    distinct = np.unique(cuts)
    below_top = distinct[distinct < values.max()]
    if not len(below_top):  # the largest value fills most of the column
        return np.array([values[values < values.max()].max()])
    return below_top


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
