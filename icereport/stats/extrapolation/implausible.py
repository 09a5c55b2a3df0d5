"""Says which grid points are implausible for a group of similar rows, from the values they have."""

import numpy as np

from icereport.results.axis import Axis

_FEW_VALUES = 5  # a number with no more values than this is judged like levels

# A point near a row is plausible. "Near" is a share of the range of the data, or of the group.
_NEAR_ANY_ROW = 0.05
_NEAR_IN_SMALL_GROUP = 0.1
_NEAR_TIMES_SIZE_SQUARED = 150  # a large group shows its own limits well, so it gets less room

# An empty stretch counts if chance would have put this many of the group's rows in it.
_EXPECTED_OUTSIDE_RANGE = 3
_EXPECTED_IN_GAP = 6
# A gap must also be this many times as wide as the spacing of the few rows beside it.
_GAP_TO_SPACING = 10
_ROWS_BESIDE_GAP = 5

# A level is implausible if its share in the group is under this part of its share overall.
_UNSEEN_LEVEL_RATIO = 0.2
_SEEN_LEVEL_RATIO = 0.05


def absent_from_data(axis: Axis, positions: np.ndarray) -> np.ndarray:
    """(G) booleans: the grid points that none of the rows' `positions` comes near."""
    values = np.sort(positions[np.isfinite(positions)])
    if axis.nominal or not len(values):
        return ~np.isin(axis.positions, values)
    after = np.minimum(np.searchsorted(values, axis.positions), len(values) - 1)
    before = np.maximum(after - 1, 0)
    distance = np.abs(values[np.stack([before, after])] - axis.positions).min(axis=0)
    tail = len(values) // 100
    return distance > _NEAR_ANY_ROW * (values[-1 - tail] - values[tail])


def implausible_in_groups(axis: Axis, values: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """(groups, G) booleans, from each row's value of the feature and its group, counted from 0."""
    distinct, codes = np.unique(values, return_inverse=True)
    has_few_values = len(distinct) <= _FEW_VALUES and np.isin(axis.positions, distinct).all()
    if not axis.nominal and not has_few_values:
        return _in_empty_stretches(axis.positions, distinct, codes, groups)
    code_of_point = np.minimum(np.searchsorted(distinct, axis.positions), len(distinct) - 1)
    occurs = distinct[code_of_point] == axis.positions
    return _rare_levels(codes, groups)[:, code_of_point] & occurs


def _rare_levels(codes: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """(groups, levels) booleans: the levels that are far rarer in a group than overall."""
    level_count = codes.max() + 1
    counts = np.bincount(groups * level_count + codes, minlength=(groups.max() + 1) * level_count)
    counts = counts.reshape(-1, level_count)
    sizes = counts.sum(axis=1, keepdims=True)
    overall = counts.sum(axis=0) / len(codes)
    unseen = counts == 0
    # Good and Turing: the levels seen once tell how likely the unseen ones are, together.
    unseen_share = ((counts == 1).sum(axis=1, keepdims=True) + 0.5) / sizes
    unseen_are_rare = unseen_share < _UNSEEN_LEVEL_RATIO * (unseen @ overall)[:, None]
    return np.where(unseen, unseen_are_rare, counts / sizes < _SEEN_LEVEL_RATIO * overall)


def _in_empty_stretches(
    points: np.ndarray, distinct: np.ndarray, codes: np.ndarray, groups: np.ndarray
) -> np.ndarray:
    """
    (groups, G) booleans: points in a stretch where the group has no row but should have some.

    The rows are sorted by group and then by value, so that all groups are handled at once.
    `first`, `last`, `before` and `after` are indices into that order.
    """
    keys = np.sort(groups * len(distinct) + codes)
    sorted_codes = keys % len(distinct)
    values = distinct[sorted_codes]
    sizes = np.bincount(groups)[:, None]
    last = np.cumsum(sizes)[:, None] - 1
    first = last - sizes + 1

    # The group's rows on either side of each point.
    point_keys = np.arange(len(sizes))[:, None] * len(distinct) + np.searchsorted(distinct, points)
    place = np.searchsorted(keys, point_keys)
    has_before = place > first
    has_after = place <= last
    before = np.maximum(place - 1, first)
    after = np.minimum(place, last)

    width = values[last] - values[first]
    distance = np.minimum(np.abs(points - values[before]), np.abs(values[after] - points))
    room = np.minimum(_NEAR_IN_SMALL_GROUP, _NEAR_TIMES_SIZE_SQUARED / sizes**2)
    is_far = distance > width * room

    # Shares of all rows that lie in the empty stretch, and in the group's range.
    share_below = np.concatenate([[0], np.cumsum(np.bincount(codes))]) / len(codes)
    stretch_start = np.where(has_before, share_below[sorted_codes[before] + 1], 0)
    stretch_end = np.where(has_after, share_below[sorted_codes[after]], 1)
    expected_rows = sizes * (stretch_end - stretch_start)
    range_share = share_below[sorted_codes[last] + 1] - share_below[sorted_codes[first]]

    # Rows thin out towards a tail, so a gap is set against the spacing on its fuller side.
    below = np.maximum(place - 1 - _ROWS_BESIDE_GAP, first)
    above = np.minimum(place + _ROWS_BESIDE_GAP, last)
    with np.errstate(divide="ignore", invalid="ignore"):
        spacing_below = (values[before] - values[below]) / (place - 1 - below)
        spacing_above = (values[above] - values[after]) / (above - place)
    gap = values[after] - values[before]
    is_wide = gap >= _GAP_TO_SPACING * np.fmin(spacing_below, spacing_above)

    in_gap = is_wide & (expected_rows / range_share >= _EXPECTED_IN_GAP)
    outside_range = (expected_rows >= _EXPECTED_OUTSIDE_RANGE) | (distance > width / 2)
    return is_far & np.where(has_before & has_after, in_gap, outside_range)
