"""
Marks extrapolation: curve points whose value is implausible given the row's other features.

Small trees that predict the feature from the others put each row in a group of similar rows. The
values that a group has rule out some grid points. A point is marked when most trees rule it out.
"""

from collections.abc import Callable
from itertools import pairwise

import numpy as np
from scipy.special import chdtrc
from sklearn import config_context
from sklearn.tree import DecisionTreeClassifier

from icereport.curves.features import Feature
from icereport.curves.workers import run_tasks
from icereport.data.table import Table
from icereport.maths.grids import nearest
from icereport.results.axis import Axis, Column
from icereport.settings import Settings
from icereport.stats.bins import bin_codes

_TREES = 11
_TRIAL_TREES = 3  # if none of these finds a split, the rest are not grown
_ROW_SHARE_A_TREE = 0.6
_ROWS_A_LEAF = 20
_MOST_PREDICTORS = 8
_MOST_LEVELS = 24
_MOST_BINS = 8
# Standard errors by which a chi-square must pass its expectation.
_PREDICTOR_Z = 2.0  # lenient, since the trees reject what this lets through by chance
_SPLIT_Z = 3.0
# The chance of growing trees for a feature that is independent of all others, however many.
_FALSE_DEPENDENCE_RATE = 0.05

_FEW_VALUES = 5  # a number with no more values than this is judged like levels

# A point near a row is plausible. "Near" is a share of the range of the data, or of the group.
_NEAR_ANY_ROW = 0.05
_NEAR_IN_SMALL_GROUP = 0.1
_NEAR_TIMES_SIZE_SQUARED = 150  # a large group shows its own limits well, so it gets less room

# An empty stretch counts if chance would have put this many of the group's rows in it.
_EXPECTED_OUTSIDE_RANGE = 3
_EXPECTED_IN_HOLE = 6
# A hole must also be this many times as wide as the spacing of the few rows beside it.
_HOLE_TO_SPACING = 10
_ROWS_BESIDE_HOLE = 5

# A level is implausible if its share in the group is under this part of its share overall.
_UNSEEN_LEVEL_RATIO = 0.2
_SEEN_LEVEL_RATIO = 0.05

_FITTED_ROWS = 2000
_NEAR_OWN_VALUE = 0.05  # of the rows' range

Marks = dict[str, np.ndarray]  # (rows, G) booleans for each feature
Marker = Callable[[np.ndarray], np.ndarray]  # from the indices of some rows to their marks


def extrapolation_marks(
    table: Table,
    features: dict[str, Feature],
    names: list[str],
    sample: np.ndarray,
    extra_rows: list[dict[str, np.ndarray]],
    settings: Settings,
) -> list[Marks]:
    """
    The marks along the features `names`: for the sampled rows, then for each set of extra rows.

    A set holds its rows' positions on the axis of each of `features`. The marks describe
    groups of rows; `unmark_own_value` fits them to single rows.
    """
    fitted_rows = table.sample(_FITTED_ROWS, settings.seed)
    fitted = {name: feature.column(fitted_rows) for name, feature in features.items()}
    to_mark = {
        name: np.concatenate([feature.positions[sample], *(rows[name] for rows in extra_rows)])
        for name, feature in features.items()
    }
    similar_rows = SimilarRows(fitted, to_mark, settings.seed)
    marked = [features[name] for name in names]
    found = run_tasks(_feature_marks, similar_rows, marked, settings, style="threads")

    counts = [len(sample), *(len(next(iter(rows.values()), ())) for rows in extra_rows)]
    return [
        {name: marks[start:end] for name, marks in zip(names, found, strict=True)}
        for start, end in pairwise(np.cumsum([0, *counts]))
    ]


def unmark_own_value(marks: np.ndarray, own: Column) -> np.ndarray:
    """The (n, G) marks without the point nearest to each row's own value, which is real."""
    rows = np.flatnonzero(own.on_axis)
    points = own.axis.positions
    values = own.values[rows]
    closest = nearest(points, values)
    finite = values[np.isfinite(values)]
    if own.axis.given and len(finite):
        # On a grid that the user chose, even the nearest point may be far off.
        reach = 0.0
        if not own.axis.nominal:
            reach = _NEAR_OWN_VALUE * np.ptp(finite)
        is_near = np.abs(points[closest] - values) <= reach
        rows = rows[is_near]
        closest = closest[is_near]
    unmarked = marks.copy()
    unmarked[rows, closest] = False
    return unmarked


class SimilarRows:
    """
    Grows the trees for any feature of a table.

    `fitted` holds every feature's values in the rows that trees are fitted to, and `to_mark` their
    positions in the rows that are to be marked.
    """

    def __init__(
        self, fitted: dict[str, Column], to_mark: dict[str, np.ndarray], seed: int
    ) -> None:
        self.fitted = fitted
        self.to_mark = to_mark
        self._seed = seed
        self._names = list(fitted)
        self._index_of = {name: index for index, name in enumerate(fitted)}
        bins = [_coarse_bins(column) for column in fitted.values()]
        self._bins = np.array(bins, dtype=np.int32, ndmin=2)  # (features, rows)
        self._most_bins = int(self._bins.max(initial=0)) + 1
        # The same, numbered across all features, so that one count serves them all.
        first_bins = self._most_bins * np.arange(len(bins), dtype=np.int32)
        self._numbered_bins = self._bins + first_bins[:, None]

    def leaves(self, name: str, usable: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
        """
        For each tree, the leaf of each `usable` fitted row and of each row to mark, from 0.

        There are no trees if the other features say nothing about this one.
        """
        _, classes = np.unique(self._bins[self._index_of[name], usable], return_inverse=True)
        if len(classes) < 2 * _ROWS_A_LEAF or not classes.any():
            return []
        predictors = self._predictors(name, classes, usable)
        if not predictors:
            return []
        ranks = [self._ranks(predictor, classes, usable) for predictor in predictors]
        fitted = np.column_stack([of_fitted for of_fitted, _ in ranks]).astype(np.float32)
        to_mark = np.column_stack([of_marked for _, of_marked in ranks]).astype(np.float32)

        rng = np.random.default_rng([self._seed, 3])
        trees = [_grow_tree(fitted, classes, rng) for _ in range(_TRIAL_TREES)]
        if all(tree.get_depth() == 0 for tree in trees):
            return []
        trees += [_grow_tree(fitted, classes, rng) for _ in range(_TREES - _TRIAL_TREES)]
        return [_leaves_from_zero(tree, fitted, to_mark) for tree in trees]

    def _predictors(self, name: str, classes: np.ndarray, usable: np.ndarray) -> list[str]:
        """The features most dependent on this one, by chi-square. Trees on all would be slow."""
        bins = self._numbered_bins
        if not usable.all():
            bins = bins[:, usable]
        size = len(self._names) * self._most_bins
        class_count = classes.max() + 1
        cells = bins + size * classes
        observed = np.bincount(cells.ravel(), minlength=class_count * size)
        observed = observed.reshape(class_count, len(self._names), self._most_bins)
        totals = observed.sum(axis=0)
        expected = np.bincount(classes)[:, None, None] / len(classes) * totals
        chi_square = ((observed - expected) ** 2 / np.maximum(expected, 1e-9)).sum(axis=(0, 2))
        freedom = np.maximum((class_count - 1) * (np.count_nonzero(totals, axis=1) - 1), 1)
        chi_square[self._index_of[name]] = 0

        # Among many features some look dependent by chance, so Bonferroni's test comes first.
        least_p_value = chdtrc(freedom, chi_square).min()
        if least_p_value * (len(self._names) - 1) > _FALSE_DEPENDENCE_RATE:
            return []
        z = (chi_square - freedom) / np.sqrt(2 * freedom)
        strongest = np.argsort(-z, kind="stable")[:_MOST_PREDICTORS]
        return [self._names[index] for index in strongest if z[index] > _PREDICTOR_Z]

    def _ranks(
        self, name: str, classes: np.ndarray, usable: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """A predictor in both sets of rows, as ranks, which float32 holds whatever the units."""
        distinct, codes = np.unique(self.fitted[name].values[usable], return_inverse=True)
        ranks = np.arange(len(distinct), dtype=float)  # NaN sorts last
        if self.fitted[name].axis.nominal:
            ranks[_levels_by_likeness(codes, classes)] = np.arange(len(distinct))
        codes_to_mark = np.searchsorted(distinct, self.to_mark[name])
        return ranks[codes], ranks[np.minimum(codes_to_mark, len(distinct) - 1)]


def _coarse_bins(column: Column) -> np.ndarray:
    bins = int(np.clip(len(column.values) // 30, 2, _MOST_BINS))
    if column.axis.nominal:
        return bin_codes(column, bins, _MOST_LEVELS)
    return bin_codes(column, bins, bins)


def _levels_by_likeness(codes: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """An order of the levels in which those with a similar mix of classes are neighbours."""
    table = np.zeros((codes.max() + 1, classes.max() + 1))
    np.add.at(table, (codes, classes), 1)
    counts = table.sum(axis=1, keepdims=True)
    mixes = table / counts - table.sum(axis=0) / len(classes)
    _, _, directions = np.linalg.svd(mixes * np.sqrt(counts), full_matrices=False)
    return np.argsort(mixes @ directions[0], kind="stable")


def _grow_tree(
    X: np.ndarray, classes: np.ndarray, rng: np.random.Generator
) -> DecisionTreeClassifier:
    """
    A classifier of the feature's bins. It sees a gap or a change of spread, as a regressor cannot.

    Splits that chance could explain are refused, so unrelated rows stay in one large leaf.
    """
    rows = rng.permutation(len(X))[: int(_ROW_SHARE_A_TREE * len(X))]
    freedom = int(classes.max())
    # Twice the gain in nats, summed over rows, is a chi-square if there is no dependence.
    # scikit-learn counts the gain in bits.
    least_gain = (freedom + _SPLIT_Z * np.sqrt(2 * freedom)) / (2 * np.log(2) * len(rows))
    tree = DecisionTreeClassifier(
        criterion="entropy",
        min_samples_leaf=int(_ROWS_A_LEAF * _ROW_SHARE_A_TREE),
        min_impurity_decrease=least_gain,
        random_state=0,
    )
    with config_context(skip_parameter_validation=True):
        return tree.fit(X[rows], classes[rows], check_input=False)


def _leaves_from_zero(
    tree: DecisionTreeClassifier, fitted: np.ndarray, to_mark: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    leaves, fitted_leaves = np.unique(tree.tree_.apply(fitted), return_inverse=True)
    return fitted_leaves, np.searchsorted(leaves, tree.tree_.apply(to_mark))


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

    # Rows thin out towards a tail, so a hole is set against the spacing on its fuller side.
    below = np.maximum(place - 1 - _ROWS_BESIDE_HOLE, first)
    above = np.minimum(place + _ROWS_BESIDE_HOLE, last)
    with np.errstate(divide="ignore", invalid="ignore"):
        spacing_below = (values[before] - values[below]) / (place - 1 - below)
        spacing_above = (values[above] - values[after]) / (above - place)
    hole = values[after] - values[before]
    is_wide = hole >= _HOLE_TO_SPACING * np.fmin(spacing_below, spacing_above)

    in_hole = is_wide & (expected_rows / range_share >= _EXPECTED_IN_HOLE)
    outside_range = (expected_rows >= _EXPECTED_OUTSIDE_RANGE) | (distance > width / 2)
    return is_far & np.where(has_before & has_after, in_hole, outside_range)


def marker_for_table(table: Table, features: dict[str, Feature], swept: Feature) -> Marker:
    """What marks any rows of the table, on the grid of `swept`. No seed changes its marks."""
    fitted_rows = table.sample(_FITTED_ROWS, seed=0)
    fitted = {name: feature.column(fitted_rows) for name, feature in features.items()}
    to_mark = {name: feature.positions for name, feature in features.items()}
    return _marker(SimilarRows(fitted, to_mark, seed=0), swept)


def _feature_marks(similar_rows: SimilarRows, feature: Feature) -> np.ndarray:
    return _marker(similar_rows, feature)(np.arange(len(similar_rows.to_mark[feature.name])))


def _marker(similar_rows: SimilarRows, feature: Feature) -> Marker:
    values = similar_rows.fitted[feature.name].values
    has_value = np.isfinite(values)
    trees = [
        (implausible_in_groups(feature.axis, values[has_value], fitted_leaves), marked_leaves)
        for fitted_leaves, marked_leaves in similar_rows.leaves(feature.name, has_value)
    ]
    is_absent = absent_from_data(feature.axis, feature.positions)

    def marks(rows: np.ndarray) -> np.ndarray:
        votes = np.zeros((len(rows), len(feature.axis.grid)), dtype=np.int8)
        for by_leaf, leaves in trees:
            votes += by_leaf[leaves[rows]]
        return (votes > len(trees) / 2) | is_absent

    return marks
