"""Reads the trees of scikit-learn's histogram gradient boosting."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from icereport.models.libraries.tree_input import as_floats
from icereport.models.trees import Ensemble, Nodes, Response, batches_of, codes_in

MODELS = {"HistGradientBoostingRegressor", "HistGradientBoostingClassifier"}
_RESPONSES: dict[str, Response] = {
    "IdentityLink": "identity",
    "LogLink": "exp",
    "LogitLink": "logistic",
    "MultinomialLogit": "softmax",
}


def read(model: Any) -> Ensemble:
    """Read one of `MODELS`."""
    batches = []
    # Each round of boosting has a tree for each output.
    for output, trees in enumerate(zip(*model._predictors, strict=True)):
        sizes = [len(tree.nodes) for tree in trees]
        batches += batches_of(trees, sizes, _nodes, output)
    # With categorical features it has an encoder of its own, which reorders the columns and turns
    # unknown levels into missing values.
    encoder = model._preprocessor
    return Ensemble(
        batches,
        base=np.ravel(model._baseline_prediction).astype(np.float64),
        as_input=partial(_as_input, encoder),
        response=_RESPONSES[type(model._loss.link).__name__],
        keeps_columns=encoder is None,
    )


def _as_input(encoder: Any, table: Any) -> np.ndarray:
    if encoder is not None:
        table = encoder.transform(table)
    return as_floats(table, np.float64)


def _nodes(trees: Sequence[Any]) -> Nodes:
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
