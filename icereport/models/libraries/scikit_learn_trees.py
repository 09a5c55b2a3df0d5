"""Reads the trees of scikit-learn's forests and of both its kinds of gradient boosting."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from icereport.models.base import own_class_name
from icereport.models.trees import (
    Ensemble,
    Nodes,
    Response,
    TreeBatch,
    Unreadable,
    as_floats,
    batches_of,
    codes_in,
)

_FORESTS = {
    "DecisionTreeClassifier",
    "DecisionTreeRegressor",
    "ExtraTreeClassifier",
    "ExtraTreeRegressor",
    "ExtraTreesClassifier",
    "ExtraTreesRegressor",
    "RandomForestClassifier",
    "RandomForestRegressor",
}
_BOOSTERS = {"GradientBoostingClassifier", "GradientBoostingRegressor"}
_HISTOGRAM_BOOSTERS = {"HistGradientBoostingRegressor", "HistGradientBoostingClassifier"}
_RESPONSES: dict[str, Response] = {
    "IdentityLink": "identity",
    "LogLink": "exp",
    "LogitLink": "logistic",
    "MultinomialLogit": "softmax",
}

# From scikit-learn's (nodes, targets, classes) array of values to (outputs, nodes).
_NodeValues = Callable[[np.ndarray], np.ndarray]

_as_input = partial(as_floats, dtype=np.float32)


def read(model: Any) -> Ensemble | None:
    """The model's trees, or None unless it is one of scikit-learn's own tree models."""
    name = own_class_name(model, "sklearn")
    if name in _FORESTS:
        return _read_forest(model)
    if name in _BOOSTERS:
        return _read_boosting(model)
    if name in _HISTOGRAM_BOOSTERS:
        return _read_histogram_boosting(model)
    return None


def _read_forest(model: Any) -> Ensemble:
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


def _read_boosting(model: Any) -> Ensemble:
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


# Histogram gradient boosting


def _read_histogram_boosting(model: Any) -> Ensemble:
    batches = []
    # Each round of boosting has a tree for each output.
    for output, trees in enumerate(zip(*model._predictors, strict=True)):
        sizes = [len(tree.nodes) for tree in trees]
        batches += batches_of(trees, sizes, _histogram_nodes, output)
    # With categorical features it has an encoder of its own, which reorders the columns and turns
    # unknown levels into missing values.
    encoder = model._preprocessor
    return Ensemble(
        batches,
        base=np.ravel(model._baseline_prediction).astype(np.float64),
        as_input=partial(_histogram_input, encoder),
        response=_RESPONSES[type(model._loss.link).__name__],
        keeps_columns=encoder is None,
    )


def _histogram_input(encoder: Any, table: Any) -> np.ndarray:
    if encoder is not None:
        table = encoder.transform(table)
    return as_floats(table, np.float64)


def _histogram_nodes(trees: Sequence[Any]) -> Nodes:
    # Joined as bytes: NumPy is slow to compare the fields of many structured arrays.
    content = b"".join(tree.nodes.tobytes() for tree in trees)
    nodes = np.frombuffer(content, dtype=trees[0].nodes.dtype)
    sizes = np.array([len(tree.nodes) for tree in trees])
    is_split = nodes["is_leaf"] == 0
    left = np.where(is_split, nodes["left"].astype(np.intp), 0)
    right = np.where(is_split, nodes["right"].astype(np.intp), 0)

    # A categorical split lists the codes that go left. `Nodes` lists those that go right, so the
    # sides of such a split are swapped.
    swapped = is_split & (nodes["is_categorical"] != 0)
    tree_of_node = np.repeat(np.arange(len(trees)), sizes)
    bitset_of_node = nodes["bitset_idx"]
    codes_right = {}
    for node in np.flatnonzero(swapped).tolist():
        bitsets = trees[tree_of_node[node]].raw_left_cat_bitsets
        codes_right[node] = codes_in(bitsets[bitset_of_node[node]])

    return Nodes(
        sizes=sizes,
        left=np.where(swapped, right, left),
        right=np.where(swapped, left, right),
        column=nodes["feature_idx"],
        threshold=nodes["num_threshold"],
        missing_right=(nodes["missing_go_to_left"] == 0) ^ swapped,
        values=nodes["value"][None],
        codes_right=codes_right,
    )
