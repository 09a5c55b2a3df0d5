"""Describes the parameters that set how much work it is to fit an ensemble of trees."""

from collections.abc import Iterable, Mapping
from numbers import Integral, Real
from typing import Any, NamedTuple


class Parameter(NamedTuple):
    """A parameter of an estimator, under the name that `set_params` must use for it."""

    name: str
    value: Any


class EnsembleSize(NamedTuple):
    """The size of an ensemble. What it does not have, or does not limit, is None."""

    trees: Parameter  # for boosting, the number of rounds
    learning_rate: Parameter | None = None
    bins: Parameter | None = None  # the most bins that a feature is cut into
    leaves: int | None = None  # the most in one tree


def parameter(given: Mapping[str, Any], names: Iterable[str], default: Any = None) -> Parameter:
    """The first of a parameter's `names` that has a value, or else the last, with its default."""
    for name in names:
        if given.get(name) is not None:
            return Parameter(name, given[name])
    return Parameter(name, default)


def most_leaves(leaves: int | None, depth: int | None) -> int | None:
    """The most leaves that two limits allow. Libraries write "no limit" as None, 0 or -1."""
    limits = []
    if leaves is not None and leaves > 0:
        limits.append(leaves)
    if depth is not None and depth > 0:
        limits.append(2**depth)
    return min(limits, default=None)


def conventional_size(given: Mapping[str, Any]) -> EnsembleSize | None:
    """The size that parameters under scikit-learn's names give, or None if it is no ensemble."""
    trees = parameter(given, ["n_estimators"])
    if "max_leaf_nodes" in given and "max_iter" in given:  # histogram boosting
        trees = parameter(given, ["max_iter"])
    if not isinstance(trees.value, Integral):
        return None
    learning_rate = None
    if isinstance(given.get("learning_rate"), Real):
        learning_rate = parameter(given, ["learning_rate"])
    leaves = most_leaves(given.get("max_leaf_nodes"), given.get("max_depth"))
    return EnsembleSize(trees, learning_rate, leaves=leaves)
