"""Which grid points a group of similar rows makes implausible."""

import numpy as np

from icereport.results.axis import Axis

_FEW_VALUES = 5
_PADDING = 0.05
_PADDING_AT_ONE_ROW = (
    150  # shrinks with the square of a group's size: a large group shows its own limits well
)
_EXPECTED_BEYOND_RANGE = 3  # rows that chance would have put in an empty stretch, for it to count
_EXPECTED_IN_GAP = 6
_FLANK = 5  # rows
_GAP_TO_SPACING = 10
_UNSEEN_LEVEL_RATIO = 0.2  # of a level's share in the group to its share overall
_STRAY_LEVEL_RATIO = 0.05


def absent_from_data(axis: Axis, positions: np.ndarray) -> np.ndarray:
    """(G) points that no row at all comes near."""
    values = np.sort(positions[np.isfinite(positions)])
    if axis.nominal or not len(values):
        return ~np.isin(axis.positions, values)
    after = np.minimum(np.searchsorted(values, axis.positions), len(values) - 1)
    distance = np.abs(values[np.stack([np.maximum(after - 1, 0), after])] - axis.positions).min(
        axis=0
    )
    trimmed = len(values) // 100
    return distance > _PADDING * (values[-1 - trimmed] - values[trimmed])


def implausible_in_groups(axis: Axis, values: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """(groups, G) verdicts from the feature's `values` in rows that belong to `groups`, numbered from 0."""
    distinct, codes = np.unique(values, return_inverse=True)
    if axis.nominal or (len(distinct) <= _FEW_VALUES and np.isin(axis.positions, distinct).all()):
        verdicts = _rare_levels(codes, groups)
        place = np.minimum(np.searchsorted(distinct, axis.positions), len(distinct) - 1)
        return verdicts[:, place] & (distinct[place] == axis.positions)
    return _empty_stretches(axis.positions, distinct, codes, groups)


def _rare_levels(codes: np.ndarray, groups: np.ndarray) -> np.ndarray:
    levels = codes.max() + 1
    counts = np.bincount(groups * levels + codes, minlength=(groups.max() + 1) * levels).reshape(
        -1, levels
    )
    sizes = counts.sum(axis=1, keepdims=True)
    overall = counts.sum(axis=0) / len(codes)
    unseen = counts == 0
    # Good and Turing: levels seen once tell how likely the unseen ones are, together.
    unseen_here = ((counts == 1).sum(axis=1, keepdims=True) + 0.5) / sizes
    are_rare = unseen_here < _UNSEEN_LEVEL_RATIO * (unseen @ overall)[:, None]
    return np.where(unseen, are_rare, counts / sizes < _STRAY_LEVEL_RATIO * overall)


def _empty_stretches(
    points: np.ndarray, distinct: np.ndarray, codes: np.ndarray, groups: np.ndarray
) -> np.ndarray:
    """A point is implausible if it lies in a stretch where the group has no row but chance would have put some."""
    count = len(distinct)
    share_below = np.concatenate([[0], np.cumsum(np.bincount(codes))]) / len(codes)
    sizes = np.bincount(groups)[:, None]
    last = np.cumsum(sizes)[:, None] - 1
    first = last - sizes + 1
    keys = np.sort(groups * count + codes)
    ordered = keys % count  # codes, rising within each group
    after = np.searchsorted(
        keys, np.arange(len(sizes))[:, None] * count + np.searchsorted(distinct, points)
    )
    has_before, has_after = after > first, after <= last
    before_code, after_code = (
        ordered[np.maximum(after - 1, first)],
        ordered[np.minimum(after, last)],
    )

    width = distinct[ordered[last]] - distinct[ordered[first]]
    distance = np.minimum(
        np.abs(points - distinct[before_code]), np.abs(distinct[after_code] - points)
    )
    stretch = np.where(has_after, share_below[after_code], 1) - np.where(
        has_before, share_below[before_code + 1], 0
    )
    covered = share_below[ordered[last] + 1] - share_below[ordered[first]]
    # Rows thin out towards a tail, so a gap must also dwarf the spacing of the rows on its fuller side.
    gap = distinct[after_code] - distinct[before_code]
    below, above = np.maximum(after - 1 - _FLANK, first), np.minimum(after + _FLANK, last)
    with np.errstate(divide="ignore", invalid="ignore"):
        spacing = np.fmin(
            (distinct[before_code] - distinct[ordered[below]]) / (after - 1 - below),
            (distinct[ordered[above]] - distinct[after_code]) / (above - after),
        )
    in_gap = (sizes * stretch / covered >= _EXPECTED_IN_GAP) & (gap >= _GAP_TO_SPACING * spacing)
    beyond = (sizes * stretch >= _EXPECTED_BEYOND_RANGE) | (distance > width / 2)
    return (distance > width * np.minimum(2 * _PADDING, _PADDING_AT_ONE_ROW / sizes**2)) & np.where(
        has_before & has_after, in_gap, beyond
    )
