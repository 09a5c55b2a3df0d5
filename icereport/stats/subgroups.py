"""Groups the rows whose curves look alike: by plain rules on the partners, and by shape alone."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from icereport.maths import moments
from icereport.results.axis import Column
from icereport.results.feature import FeatureResult, Group
from icereport.results.shape import directions, flat_limit, parting_span
from icereport.stats.conditions import Condition, Split, best_split
from icereport.stats.partners import Shapes
from icereport.stats.shape_words import describe

_MOST_GROUPS = 4
_LEAST_ROWS = 5
_LEAST_ROW_SHARE = 0.02
# Shares of the variance between shapes that one more group must explain.
_LEAST_FIRST_GAIN = 0.04
_LEAST_LATER_GAIN = 0.1
_K_MEANS_STEPS = 15


@dataclass(frozen=True, eq=False)
class _Leaf:
    """A leaf of the tree of rules: at most one condition a feature, and the rows that meet all."""

    conditions: dict[str, Condition]
    rows: np.ndarray  # (n) booleans

    def __str__(self) -> str:
        return " and ".join(map(str, self.conditions.values()))

    def narrowed(self, condition: Condition) -> "_Leaf":
        conditions = {**self.conditions, condition.column.name: condition}
        return _Leaf(conditions, self.rows & condition.holds)


def subgroups(
    curves: FeatureResult, shapes: Shapes, partners: Sequence[Column]
) -> tuple[tuple[Group, ...], tuple[Group, ...]]:
    """Grow a small tree on the partners. Returns two groups to contrast, and all its leaves."""
    root = _Leaf({}, np.ones(len(curves.rows), dtype=bool))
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
    for _ in range(_MOST_GROUPS - 1):
        finer, now_explained = _one_more_cluster(shapes, labels)
        if now_explained - explained < _LEAST_LATER_GAIN * shapes.variance:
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
    leaves: list[_Leaf], shapes: Shapes, partners: Sequence[Column], least_gain: float
) -> list[_Leaf] | None:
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
    points = shapes.components
    weights = shapes.weights
    centres, _ = _centres(shapes, labels)
    residuals = points - centres[labels]
    in_loosest = labels == np.bincount(labels, weights * (residuals**2).sum(axis=1)).argmax()
    widest = (weights[in_loosest] @ residuals[in_loosest] ** 2).argmax()
    labels = np.where(in_loosest & (residuals[:, widest] > 0), labels.max() + 1, labels)

    for _ in range(_K_MEANS_STEPS):
        centres, _ = _centres(shapes, labels)
        nearest_centres = ((centres**2).sum(axis=1) - 2 * points @ centres.T).argmin(axis=1)
        if (nearest_centres == labels).all():
            break
        labels = nearest_centres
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
