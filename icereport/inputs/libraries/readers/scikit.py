"""scikit-learn's trees, forests and classic gradient boosting."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from icereport.inputs.libraries.pipelines import class_in
from icereport.inputs.libraries.readers.arrays import as_floats
from icereport.inputs.tree_form import Ensemble, Nodes, Response, TreeBatch, Unreadable, batches_of

FORESTS = {
    family + task
    for family in ("DecisionTree", "ExtraTree", "RandomForest", "ExtraTrees")
    for task in ("Regressor", "Classifier")
}
BOOSTERS = {"GradientBoostingRegressor", "GradientBoostingClassifier"}

_as_input = partial(as_floats, dtype=np.float32)


def read_forest(model: Any) -> Ensemble:
    """A single tree is a forest of one."""
    trees = [one.tree_ for one in getattr(model, "estimators_", [model])]
    is_classifier = hasattr(model, "classes_")
    if is_classifier and model.n_outputs_ > 1:
        raise Unreadable("it classifies several targets at once")
    batches = _batches(trees, _class_shares if is_classifier else _means)
    return Ensemble(batches, np.zeros(len(batches[0].values)), _as_input, divisor=len(trees))


def read_boosting(model: Any) -> Ensemble:
    start = model.init_
    is_constant = class_in("sklearn", start).startswith("Dummy") and start.strategy not in (
        "stratified",
        "uniform",
    )
    if not (is_constant or isinstance(start, str)):
        raise Unreadable("its boosting starts from another model")
    batches = [
        batch
        for output, trees in enumerate(model.estimators_.T)
        for batch in _batches([one.tree_ for one in trees], _means, output)
    ]
    base = _starting_margin(model)
    response: Response = (
        "identity"
        if not hasattr(model, "classes_")
        else "logistic"
        if len(base) == 1
        else "softmax"
    )
    # The exponential loss's margin is half the log-odds, so only its probabilities are ever asked for.
    doubling = 2 if model.loss == "exponential" else 1
    return Ensemble(
        batches, doubling * base, _as_input, response, gain=doubling * model.learning_rate
    )


def _starting_margin(model: Any) -> np.ndarray:
    return model._raw_predict_init(np.zeros((1, model.n_features_in_), dtype=np.float32))[0].astype(
        np.float64
    )


def _batches(
    trees: list[Any], values: Callable[[np.ndarray], np.ndarray], first_output: int = 0
) -> list[TreeBatch]:
    return batches_of(
        trees, [tree.node_count for tree in trees], partial(_nodes, values=values), first_output
    )


def _nodes(trees: Sequence[Any], values: Callable[[np.ndarray], np.ndarray]) -> Nodes:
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
    """Of two classes, the second is enough."""
    shares = value[:, 0].T
    return np.ascontiguousarray(shares[1:] if len(shares) == 2 else shares)
