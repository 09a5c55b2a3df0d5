"""Groups the rows whose curves look alike: by plain rules on the partners, and by shape alone."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from icereport.analysis.conditions import Condition, Split, best_split
from icereport.analysis.partners import Shapes
from icereport.analysis.shape_words import describe
from icereport.results.axis import Column
from icereport.results.curves import Curves
from icereport.results.feature import Group

_MOST_GROUPS = 4
_LEAST_ROWS = 5
_LEAST_ROW_SHARE = 0.02
# Shares of the variance between shapes that one more group must explain.
_LEAST_FIRST_GAIN = 0.04
_LEAST_LATER_GAIN = 0.1
_FLAT_SHARE = 0.03  # of the steepest group's range, within which a group "hardly changes"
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
    curves: Curves, shapes: Shapes, partners: Sequence[Column]
) -> tuple[tuple[Group, ...], tuple[Group, ...]]:
    """Grow a small tree on the partners. Returns the sides of its first split, and its leaves."""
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
    return (
        _groups(curves, {str(side): side.rows for side in sides}),
        _groups(curves, {str(leaf): leaf.rows for leaf in leaves}),
    )


def clusters(curves: Curves, shapes: Shapes) -> tuple[Group, ...]:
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


def _groups(curves: Curves, members: dict[str, np.ndarray]) -> tuple[Group, ...]:
    """A group for each name and its rows (n booleans). Fewer than two groups say nothing."""
    weights = curves.row_shares
    means = {
        rule: np.average(curves.ice[rows], axis=0, weights=weights[rows])
        for rule, rows in members.items()
        if weights[rows].any()
    }
    if len(means) < 2:
        return ()
    steepest = max(float(np.ptp(mean)) for mean in means.values())
    flat_within = max(_FLAT_SHARE * steepest, curves.noise)
    return tuple(
        Group(
            rule=rule,
            count=int(members[rule].sum()),
            mean=mean,
            shape=describe(curves.axis, mean, flat_within),
            members=members[rule],
        )
        for rule, mean in means.items()
    )
