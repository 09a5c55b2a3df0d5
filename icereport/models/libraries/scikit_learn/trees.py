"""Reads scikit-learn's decision trees, forests and classic gradient boosting."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from icereport.models.libraries.library import own_class_name
from icereport.models.libraries.tree_input import as_floats
from icereport.models.trees import Ensemble, Nodes, Response, TreeBatch, Unreadable, batches_of

FORESTS = {
    "DecisionTreeClassifier",
    "DecisionTreeRegressor",
    "ExtraTreeClassifier",
    "ExtraTreeRegressor",
    "ExtraTreesClassifier",
    "ExtraTreesRegressor",
    "RandomForestClassifier",
    "RandomForestRegressor",
}
BOOSTERS = {"GradientBoostingClassifier", "GradientBoostingRegressor"}

# From scikit-learn's (nodes, targets, classes) array of values to (outputs, nodes).
_NodeValues = Callable[[np.ndarray], np.ndarray]

_as_input = partial(as_floats, dtype=np.float32)


def read_forest(model: Any) -> Ensemble:
    """Read a forest, or a single tree as a forest of one."""
    trees = [estimator.tree_ for estimator in getattr(model, "estimators_", [model])]
    if not hasattr(model, "classes_"):
        batches = _batches(trees, _means)
    elif model.n_outputs_ == 1:
        batches = _batches(trees, _class_shares)
    else:
        raise Unreadable("it classifies several targets at once")
    base = np.zeros(len(batches[0].values))
    return Ensemble(batches, base, _as_input, divisor=len(trees))


def read_boosting(model: Any) -> Ensemble:
    """Read a GradientBoostingRegressor or GradientBoostingClassifier."""
    if not _is_constant(model.init_):
        raise Unreadable("its boosting starts from another model")
    batches = []
    for output, estimators in enumerate(model.estimators_.T):
        batches += _batches([estimator.tree_ for estimator in estimators], _means, output)

    any_row = np.zeros((1, model.n_features_in_), dtype=np.float32)
    base = model._raw_predict_init(any_row)[0].astype(np.float64)
    response: Response = "identity"
    if hasattr(model, "classes_"):
        response = "logistic" if len(base) == 1 else "softmax"
    # The exponential loss's margin is half the log-odds. Doubling it is safe, because such a model
    # is only ever asked for probabilities.
    factor = 2 if model.loss == "exponential" else 1
    return Ensemble(batches, factor * base, _as_input, response, gain=factor * model.learning_rate)


def _is_constant(start: Any) -> bool:
    """Whether the estimator that boosting starts from gives every row the same value."""
    if isinstance(start, str):  # "zero"
        return True
    is_dummy = own_class_name(start, "sklearn").startswith("Dummy")
    return is_dummy and start.strategy not in ("stratified", "uniform")


def _batches(trees: list[Any], values: _NodeValues, first_output: int = 0) -> list[TreeBatch]:
    sizes = [tree.node_count for tree in trees]
    return batches_of(trees, sizes, partial(_nodes, values=values), first_output)


def _nodes(trees: Sequence[Any], values: _NodeValues) -> Nodes:
    def joined(name: str) -> np.ndarray:
        return np.concatenate([getattr(tree, name) for tree in trees])

    return Nodes(
        sizes=np.array([tree.node_count for tree in trees]),
        left=joined("children_left"),
        right=joined("children_right"),
        column=joined("feature"),
        threshold=joined("threshold"),
        missing_right=joined("missing_go_to_left") == 0,
        values=values(joined("value")),
        codes_right={},
    )


def _means(value: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(value[:, :, 0].T)


def _class_shares(value: np.ndarray) -> np.ndarray:
    shares = value[:, 0].T
    if len(shares) == 2:
        shares = shares[1:]  # the first class has the rest
    return np.ascontiguousarray(shares)
