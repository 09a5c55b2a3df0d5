"""
Groups the rows whose curves look alike, and puts each group's shape into words.

`subgroups` grows a small tree of plain conditions on the partners, such as "age ≤ 40". `clusters`
goes by shape alone. `standout_regions` grows a tree on every column, to say where any figure of
the rows, such as a change or a breach, is large.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np

from icereport.maths import moments
from icereport.maths.grids import roundest_between
from icereport.process import thread_pools
from icereport.results.axis import Axis, Column, number_text, rough_text
from icereport.results.curves import Curves
from icereport.results.feature import FeatureResult, Group
from icereport.results.shape import Turns, directions, flat_limit, parting_span
from icereport.stats.partners import Shapes

_MOST_LISTED_LEVELS = 3

_MOST_GROUPS = 4
_LEAST_ROWS = 5
_LEAST_ROW_SHARE = 0.02
# Shares of the variance between shapes that one more group must explain.
_LEAST_FIRST_GAIN = 0.04
_LEAST_LATER_GAIN = 0.1
_K_MEANS_STEPS = 14

_MOST_CONDITIONS = 3
_SPLITS = 8
_MOST_SEARCHED_COLUMNS = 20
_MOST_REGIONS = 4
_LEAST_REGION_GAIN = 0.02  # of the values' sum of squares
_LEAST_CONDITION_GAIN = 0.1  # of its region's gain


@dataclass(frozen=True, eq=False)
class Condition:
    """`low < value <= high` for a number, or membership of `levels`. By default it always holds."""

    column: Column
    low: float = -np.inf
    high: float = np.inf
    levels: frozenset[float] | None = None
    or_missing: bool = True

    @property
    def holds(self) -> np.ndarray:
        """(n) booleans: the rows that meet it."""
        values = self.column.values
        if self.levels is None:
            inside = ((values > self.low) | (self.low == -np.inf)) & (values <= self.high)
        else:
            inside = np.isin(values, list(self.levels))
        return inside | (np.isnan(values) & self.or_missing)

    def __str__(self) -> str:
        values = self.column.values
        is_missing = np.isnan(values)
        all_values = np.unique(values[~is_missing])
        met_values = np.unique(values[self.holds & ~is_missing])
        if not len(met_values):
            return f"{self.column.name} is missing"
        if len(met_values) == len(all_values):
            return f"{self.column.name} is not missing"
        if self.levels is not None or len(met_values) == 1:
            text = self._level_text(met_values, np.setdiff1d(all_values, met_values))
        else:
            text = self._range_text()
        if self.or_missing and is_missing.any():
            return f"{text} (or missing)"
        return text

    def _level_text(self, met: np.ndarray, unmet: np.ndarray) -> str:
        """List the levels that meet the condition or, if that is shorter, those that do not."""
        if len(met) > _MOST_LISTED_LEVELS and len(unmet) < len(met):
            listed, sign, verb = unmet, "≠", "is not"
        else:
            listed, sign, verb = met, "=", "is"
        labels = [self.column.axis.label(level) for level in listed]
        if len(labels) == 1:
            return f"{self.column.name} {sign} {labels[0]}"
        if len(labels) > 2 * _MOST_LISTED_LEVELS:
            others = len(labels) - _MOST_LISTED_LEVELS
            labels = [*labels[:_MOST_LISTED_LEVELS], f"one of {others} others"]
        return f"{self.column.name} {verb} {', '.join(labels[:-1])} or {labels[-1]}"

    def _range_text(self) -> str:
        name = self.column.name
        if self.low == -np.inf:
            return f"{name} ≤ {self.bound_text(self.high)}"
        if self.high == np.inf:
            return f"{name} > {self.bound_text(self.low)}"
        return f"{self.bound_text(self.low)} < {name} ≤ {self.bound_text(self.high)}"

    def bound_text(self, position: float) -> str:
        """A bound with all its digits."""
        axis = self.column.axis
        if axis.kind in ("number", "integer"):
            return number_text(position, 15)  # rounding it would move rows across the bound
        return axis.label(position)


@dataclass(frozen=True, eq=False)
class Split:
    """A condition cut in two."""

    gain: float  # the fall in weighted squared error
    sides: tuple[Condition, Condition]


def best_split(
    within: Condition, rows: np.ndarray, values: np.ndarray, weights: np.ndarray, least_rows: int
) -> Split | None:
    """
    Cut `within` in two so as to best separate (n, k) `values`, as a regression tree would.

    Only `rows` (n booleans) count, and each side keeps `least_rows` of them.
    """
    distinct, codes = np.unique(within.column.values[rows], return_inverse=True)  # NaN is last
    weights = weights[rows]
    centred = (values[rows] - weights @ values[rows] / weights.sum()) * weights[:, None]
    # A row for each distinct value: its count, its weight, then its k sums.
    totals = np.column_stack(
        [np.bincount(codes, part) for part in (np.ones(len(codes)), weights, *centred.T)]
    )

    best = None
    for order in _orders_to_try(within.column, distinct, totals):
        gain, cut = _best_cut(totals[order], np.isnan(distinct[order]), least_rows)
        if gain > 0 and (best is None or gain > best.gain):
            best = Split(gain, _sides(within, distinct[order[:cut]], distinct[order[cut:]]))
    return best


def _orders_to_try(column: Column, distinct: np.ndarray, totals: np.ndarray) -> list[np.ndarray]:
    """Orders of the distinct values in which a single cut is looked for."""
    if column.axis.nominal:
        # Levels are ordered along the first principal component of their means.
        weights = totals[:, 1:2]
        means = totals[:, 2:] / np.maximum(weights, 1e-300)
        _, _, directions = np.linalg.svd(means * np.sqrt(weights), full_matrices=False)
        return [np.argsort(means @ directions[0], kind="stable")]
    rising = np.arange(len(distinct))
    if np.isnan(distinct[-1]):
        return [rising, np.roll(rising, 1)]  # "missing" may go with either side
    return [rising]


def _best_cut(totals: np.ndarray, is_missing: np.ndarray, least_rows: int) -> tuple[float, int]:
    """The largest gain, and the number of values to the left of that cut."""
    left = np.cumsum(totals, axis=0)[:-1]
    right = totals.sum(axis=0) - left
    has_rows = np.minimum(left[:, 0], right[:, 0]) >= least_rows
    has_weight = np.minimum(left[:, 1], right[:, 1]) > 1e-12
    # A few rows that join the missing ones would give that group a name which misleads.
    with_value = np.where(is_missing, 0, totals[:, 0])
    on_left = np.cumsum(with_value)[:-1]
    each_side = np.stack([on_left, with_value.sum() - on_left])
    has_values = ((each_side == 0) | (each_side >= least_rows)).all(axis=0)
    allowed = has_rows & has_weight & has_values
    if not allowed.any():
        return 0.0, 0
    squared_sums = (left[allowed, 2:] ** 2).sum(axis=1)
    gains = np.zeros(len(left))
    gains[allowed] = squared_sums * (1 / left[allowed, 1] + 1 / right[allowed, 1])
    return float(gains.max()), int(gains.argmax()) + 1


def _sides(within: Condition, left: np.ndarray, right: np.ndarray) -> tuple[Condition, Condition]:
    """The conditions that hold for the values in `left` and in `right`."""
    first = replace(within, or_missing=bool(np.isnan(left).any()))
    second = replace(within, or_missing=bool(np.isnan(right).any()))
    left = left[~np.isnan(left)]
    right = right[~np.isnan(right)]
    if within.column.axis.nominal:
        first = replace(first, levels=frozenset(left))
        second = replace(second, levels=frozenset(right))
        if left.min(initial=np.inf) < right.min(initial=np.inf):
            return first, second
        return second, first  # the side with the axis's first level comes first
    if not len(left) or not len(right):
        only_missing = replace(within, levels=frozenset(), or_missing=True)
        return replace(within, or_missing=False), only_missing
    above = right.min()
    if within.column.axis.grid.dtype == np.float32:
        # Single precision holds 0.4 as a little more, which must not make 0.4 the bound below it.
        above = max(np.nextafter(np.float32(above), np.float32(-np.inf)), left.max())
    threshold = roundest_between(left.max(), float(above))
    if within.column.axis.kind in ("integer", "date"):
        threshold = float(np.floor(threshold))
    return replace(first, high=threshold), replace(second, low=threshold)


@dataclass(frozen=True, eq=False)
class Region:
    """A node of a tree of rules: at most one condition a feature, and the rows that meet all."""

    conditions: dict[str, Condition]
    rows: np.ndarray  # (n) booleans

    def __str__(self) -> str:
        return " and ".join(map(str, self.conditions.values()))

    def narrowed(self, condition: Condition) -> "Region":
        conditions = {**self.conditions, condition.column.name: condition}
        return Region(conditions, self.rows & condition.holds)

    def without(self, name: str) -> "Region":
        conditions = {other: one for other, one in self.conditions.items() if other != name}
        rows = np.ones_like(self.rows)
        for condition in conditions.values():
            rows &= condition.holds
        return Region(conditions, rows)


def standout_regions(
    columns: Sequence[Column],
    values: np.ndarray,
    weights: np.ndarray,
    least_rows: int = _LEAST_ROWS,
) -> list[Region]:
    """
    The few regions in which (n, k) `values` are far from zero, the most telling first.

    Only rows with weight choose them, and each region has `least_rows` of those. Its `rows` cover
    all n, so rows that were given no weight can confirm it. Regions may overlap.
    """
    by_name = {column.name: column for column in columns}
    nodes = _tree_nodes([_with_short_numbers(one) for one in columns], values, weights, least_rows)
    rest = values.astype(float)
    least_gain = _LEAST_REGION_GAIN * float(weights @ (rest**2).sum(axis=1))

    def gain(region: Region) -> float:
        mass = weights * region.rows
        return float(np.sum((mass @ rest) ** 2) / mass.sum())

    found: dict[str, Region] = {}
    # Each region's mean is taken out before the next is chosen, so no two tell of the same thing.
    for _ in range(_MOST_REGIONS):
        best = max(nodes, key=gain)
        if gain(best) <= least_gain:
            break
        # A tree makes its first cuts before it knows the later ones, and some prove needless.
        for name, condition in best.conditions.items():
            wider = best.without(name)
            counted = wider.rows & (weights > 0)
            again = best_split(Condition(condition.column), counted, rest, weights, least_rows)
            if again is not None:
                best = max([*map(wider.narrowed, again.sides), best], key=gain)
            if gain(wider) >= (1 - _LEAST_CONDITION_GAIN) * gain(best):
                best = wider
        rest[best.rows] -= np.average(rest, axis=0, weights=weights * best.rows)
        if best.conditions:
            exact = {
                name: replace(one, column=by_name[name]) for name, one in best.conditions.items()
            }
            region = Region(exact, np.all([one.holds for one in exact.values()], axis=0))
            found.setdefault(str(region), region)
    return list(found.values())


def _tree_nodes(
    columns: Sequence[Column], values: np.ndarray, weights: np.ndarray, least_rows: int
) -> list[Region]:
    """Every node of a small regression tree, which always makes its best split next."""

    def splits_of(node: Region) -> list[Split]:
        rows = node.rows & (weights > 0)
        found = []
        for column in columns:
            if column.name in node.conditions or len(node.conditions) < _MOST_CONDITIONS:
                within = node.conditions.get(column.name, Condition(column))
                found.append(best_split(within, rows, values, weights, least_rows))
        return sorted(filter(None, found), key=lambda split: -split.gain)

    root = Region({}, np.ones(len(values), dtype=bool))
    splits = {root: splits_of(root)}
    columns = [split.sides[0].column for split in splits[root][:_MOST_SEARCHED_COLUMNS]]
    nodes = [root]
    for _ in range(_SPLITS):
        leaves = [leaf for leaf, found in splits.items() if found]
        if not leaves:
            break
        leaf = max(leaves, key=lambda leaf: splits[leaf][0].gain)
        for side in splits.pop(leaf)[0].sides:
            nodes.append(leaf.narrowed(side))
            splits[nodes[-1]] = splits_of(nodes[-1])
    return nodes


def _with_short_numbers(column: Column) -> Column:
    """The column rounded up to about a thousandth of its range, so that its cuts are short."""
    finite = column.values[np.isfinite(column.values)]
    if column.axis.nominal or not len(finite):
        return column
    width = float(np.ptp(np.quantile(finite, [0.01, 0.99])) or np.ptp(finite))
    if not 1e-100 < width < 1e100:
        return column
    decimals = 3 - int(np.floor(np.log10(width)))
    rounded = np.round(column.values, decimals)
    raised = np.round(rounded + 10.0**-decimals, decimals)
    return replace(column, values=np.where(rounded < column.values, raised, rounded))


def subgroups(
    curves: FeatureResult, shapes: Shapes, partners: Sequence[Column]
) -> tuple[tuple[Group, ...], tuple[Group, ...]]:
    """Grow a small tree on the partners. Returns two groups to contrast, and all its leaves."""
    root = Region({}, np.ones(len(curves.rows), dtype=bool))
    # The first split is on the first partner, so that the rules agree with the ranking.
    sides = _with_best_split([root], shapes, partners[:1], _LEAST_FIRST_GAIN)
    if sides is None:
        return (), ()
    leaves = sides
    while len(leaves) < _MOST_GROUPS:
        finer = _with_best_split(leaves, shapes, partners, _LEAST_LATER_GAIN)
        if finer is None:
            break
        leaves = finer
    halves = _groups(curves, {str(side): side.rows for side in sides})
    groups = _groups(curves, {str(leaf): leaf.rows for leaf in leaves})
    if not halves or _holds_on_both_sides(halves, groups):
        return halves, groups
    return _most_unlike(curves, groups), groups


def clusters(curves: FeatureResult, shapes: Shapes) -> tuple[Group, ...]:
    """k-means on the shapes, largest first. Clusters are added while each explains enough."""
    labels = np.zeros(len(curves.rows), dtype=int)
    explained = 0.0
    least_gain = _LEAST_LATER_GAIN * shapes.variance
    explainable = shapes.weights @ (shapes.components**2).sum(axis=1)
    for _ in range(_MOST_GROUPS - 1):
        if explainable - explained < least_gain:
            break  # each cluster may already be a single shape, which cannot be halved
        finer, now_explained = _one_more_cluster(shapes, labels)
        if now_explained - explained < least_gain:
            break
        if np.bincount(finer).min() < _LEAST_ROWS:
            break
        labels = finer
        explained = now_explained
    largest_first = np.argsort(-np.bincount(labels), kind="stable")
    members = {f"shape {place + 1}": labels == label for place, label in enumerate(largest_first)}
    return _groups(curves, members)


def _holds_on_both_sides(sides: tuple[Group, ...], leaves: tuple[Group, ...]) -> bool:
    """Whether no leaf goes against its side of the first split, where the two sides part."""
    first, second = sides
    span = parting_span(first.mean - second.mean, first.near_data & second.near_data)
    for side in sides:
        curves = [leaf.mean for leaf in leaves if _share_rows(leaf, side)]
        found = directions(curves, [first.mean, second.mean], span)
        if 1 in found and -1 in found:
            return False
    return True


def _share_rows(first: Group, second: Group) -> bool:
    assert first.members is not None and second.members is not None
    return bool((first.members & second.members).any())


def _most_unlike(curves: FeatureResult, groups: tuple[Group, ...]) -> tuple[Group, ...]:
    """The two groups whose merging would lose the most variance between shapes."""

    def separation(pair: tuple[Group, Group]) -> float:
        first, second = pair
        masses = [curves.row_shares[group.members].sum() for group in pair]
        distance = moments.variance(first.mean - second.mean, curves.axis.shares)
        return float(distance * masses[0] * masses[1] / sum(masses))

    return max(combinations(groups, 2), key=separation)


def _with_best_split(
    leaves: list[Region], shapes: Shapes, partners: Sequence[Column], least_gain: float
) -> list[Region] | None:
    """The leaves, with one of them split in two. None if no split gains enough."""
    least_rows = max(_LEAST_ROWS, int(_LEAST_ROW_SHARE * len(shapes.weights)))
    best: Split | None = None
    best_index = 0
    for index, leaf in enumerate(leaves):
        for column in partners:
            within = leaf.conditions.get(column.name, Condition(column))
            split = best_split(within, leaf.rows, shapes.components, shapes.weights, least_rows)
            if split is not None and (best is None or split.gain > best.gain):
                best = split
                best_index = index
    if best is None or best.gain < least_gain * shapes.variance:
        return None
    halves = [leaves[best_index].narrowed(side) for side in best.sides]
    return [*leaves[:best_index], *halves, *leaves[best_index + 1 :]]


def _one_more_cluster(shapes: Shapes, labels: np.ndarray) -> tuple[np.ndarray, float]:
    """
    New (n) labels, and the variance that they explain.

    The loosest cluster is halved along its widest component, so k-means needs no random start.
    """
    from sklearn.cluster import KMeans  # slow to import, and writing a saved report needs none

    points = shapes.components
    weights = shapes.weights
    centres, _ = _centres(shapes, labels)
    residuals = points - centres[labels]
    in_loosest = labels == np.bincount(labels, weights * (residuals**2).sum(axis=1)).argmax()
    widest = (weights[in_loosest] @ residuals[in_loosest] ** 2).argmax()
    labels = np.where(in_loosest & (residuals[:, widest] > 0), labels.max() + 1, labels)

    start, _ = _centres(shapes, labels)
    k_means = KMeans(len(start), init=start, n_init=1, max_iter=_K_MEANS_STEPS, tol=0)
    # Threads gain nothing on so few numbers, and wait for each other when a core is busy.
    with thread_pools().limit(limits=1, user_api="openmp"):
        labels = k_means.fit_predict(points, sample_weight=weights)
    centres, mass = _centres(shapes, labels)
    return labels, float(mass @ (centres**2).sum(axis=1))


def _centres(shapes: Shapes, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each cluster's weighted mean, and its total weight."""
    membership = (labels == np.arange(labels.max() + 1)[:, None]) * shapes.weights
    mass = membership.sum(axis=1)
    return membership @ shapes.components / np.maximum(mass, 1e-300)[:, None], mass


def _groups(curves: FeatureResult, members: dict[str, np.ndarray]) -> tuple[Group, ...]:
    """A group for each name and its rows (n booleans). Fewer than two groups say nothing."""
    weights = curves.row_shares
    members = {rule: rows for rule, rows in members.items() if weights[rows].any()}
    if len(members) < 2:
        return ()

    def mean(values: np.ndarray, rows: np.ndarray) -> np.ndarray:
        return np.average(values[rows], axis=0, weights=weights[rows])

    means = {rule: mean(curves.ice, rows) for rule, rows in members.items()}
    flat_within = flat_limit(list(means.values()), curves.noise)
    groups = []
    for rule, rows in members.items():
        other_mean = None
        if curves.other_scale is not None:
            other_mean = mean(curves.other_scale.ice, rows)
        groups.append(
            Group(
                rule=rule,
                count=int(rows.sum()),
                mean=means[rule],
                shape=describe(curves.axis, means[rule], flat_within),
                members=rows,
                other_mean=other_mean,
                extrapolated=mean(curves.extrapolated, rows),
            )
        )
    return tuple(groups)


def describe_average(curves: Curves) -> str:
    """The average curve in words. The step to "missing" is named if it is larger than the rest."""
    words = describe(curves.axis, curves.pdp, curves.noise)
    if curves.missing is None:
        return words
    step = float(curves.average[-1] - curves.pdp @ curves.axis.shares)
    if abs(step) <= max(float(np.ptp(curves.pdp)), 8 * curves.noise):
        return words
    direction = "higher" if step > 0 else "lower"
    return (
        f"is {rough_text(abs(step))} {direction} where {curves.name} is missing, "
        f"and otherwise {words}"
    )


def describe(axis: Axis, curve: np.ndarray, flat_within: float) -> str:
    """A (G) curve in words. One whose range is at most `flat_within` "hardly changes"."""
    height = float(np.ptp(curve))
    if height <= flat_within:
        return "hardly changes"
    if axis.nominal:
        highest = axis.spoken(float(curve.argmax()))
        lowest = axis.spoken(float(curve.argmin()))
        return f"is {rough_text(height)} higher at {highest} than at {lowest}"

    turns = Turns.of(curve)
    if turns.too_many:
        return f"goes up and down over a range of {rough_text(height)}"
    if turns.named:
        return turns.phrase(axis)
    move = float(curve[-1] - curve[0])
    words = f"{'rises' if move > 0 else 'falls'} by {rough_text(abs(move))}"
    if turns.count:
        return f"{words} overall"
    return words
