"""Puts a feature's values into a few bins, so that numbers and levels can be treated alike."""

from dataclasses import replace

import numpy as np

from icereport.curves.features import Feature
from icereport.maths.grids import nearest, roundest_between, spread_out
from icereport.results.axis import OTHER_LEVEL, Axis, Column

_LONGEST_WHOLE_GRID = 24  # each point of a grid this short, such as the hours of a day, is kept
_THINNED_POINTS = 16
_CUT_LEEWAY = 0.04  # of the rows, by which a cut may move to reach a round number


def quantile_bins(masses: np.ndarray, bins: int, total: float = 1) -> np.ndarray:
    """
    The bin, from 0, of each of some rising values that have these `masses` out of `total`.

    They go by mid-rank, so that a value that holds most of the mass gets a bin to itself.
    """
    mid_ranks = (np.cumsum(masses) - masses / 2) / total
    places = np.minimum((mid_ranks * bins).astype(int), bins - 1)
    return np.unique(places, return_inverse=True)[1]


def bin_codes(column: Column, bins: int, most_levels: int) -> np.ndarray:
    """
    (n) each row's bin, numbered from 0. Missing values have the last bin.

    Up to `most_levels` distinct values get a bin each. Past that, the rarest levels share a bin,
    and numbers are cut into `bins` quantile bins.
    """
    present = ~np.isnan(column.values)
    _, codes, counts = np.unique(column.values[present], return_inverse=True, return_counts=True)
    if len(counts) > most_levels and column.axis.nominal:
        frequency_rank = np.argsort(np.argsort(-counts, kind="stable"))
        codes = np.minimum(frequency_rank, most_levels - 1)[codes]
    elif len(counts) > most_levels:
        codes = quantile_bins(counts, bins, counts.sum())[codes]
    missing_code = codes.max(initial=-1) + 1
    result = np.full(len(present), missing_code)
    result[present] = codes
    return result


def bins_of_grid(axis: Axis, bins: int) -> np.ndarray:
    """(G) each grid point's bin. The bins of a long grid hold about equal shares of the rows."""
    if axis.nominal or len(axis.grid) <= _LONGEST_WHOLE_GRID:
        return np.arange(len(axis.grid))
    return quantile_bins(axis.shares, bins)


def round_cuts(values: np.ndarray, axis: Axis, bins: int) -> np.ndarray:
    """Round numbers near the quantiles, for bins that a reader sees. Each is its bin's top."""
    cuts = []
    for share in np.arange(1, bins) / bins:
        near = [share - _CUT_LEEWAY, share + _CUT_LEEWAY]
        low, high = np.quantile(values, near, method="lower")
        cuts.append(low if low == high else roundest_between(low, high))
    top = values.max()
    if min(cuts) == top:  # the largest value fills most of the column
        cuts = [roundest_between(values[values < top].max(), top)]
    distinct = np.unique(np.floor(cuts) if axis.kind == "date" else cuts)
    return distinct[distinct < top]


def thinned_feature(feature: Feature) -> Feature:
    """The feature on a grid that is short enough to cross with another."""
    axis = feature.axis
    count = len(axis.grid)
    kept = np.arange(count)
    row_positions = feature.positions
    if axis.nominal:
        if count > _LONGEST_WHOLE_GRID:
            kept = np.sort(np.argsort(-axis.shares, kind="stable")[:_LONGEST_WHOLE_GRID])
            left_out = np.minimum(row_positions, OTHER_LEVEL)  # "missing" stays NaN
            is_kept = np.isin(row_positions, kept)
            row_positions = np.where(is_kept, np.searchsorted(kept, row_positions), left_out)
        points = np.arange(len(kept), dtype=float)
        shares = axis.shares[kept]
        levels = tuple(axis.levels[index] for index in kept)
    else:
        if count > _LONGEST_WHOLE_GRID:
            kept = spread_out(count, _THINNED_POINTS)
        points = axis.positions[kept]
        shares = np.bincount(nearest(points, axis.positions), axis.shares, len(kept))
        levels = ()

    thinned = replace(
        axis, grid=axis.grid[kept], positions=points, shares=shares, levels=levels, histogram=None
    )
    kept_values = kept.tolist()
    if feature.has_missing:
        kept_values.append(count)
    return Feature(thinned, feature.grid_values[kept_values], row_positions)


def cell_of_rows(feature: Feature) -> np.ndarray:
    """Each row's nearest grid point. "Missing" is one past the last, and a left-out level is -1."""
    on_axis = Column(feature.axis, feature.positions).on_axis
    cells = np.where(on_axis, nearest(feature.axis.positions, feature.positions), -1)
    return np.where(np.isnan(feature.positions), len(feature.axis.grid), cells)
