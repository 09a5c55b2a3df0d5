"""scikit-learn's histogram gradient boosting."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from icereport.inputs.libraries.readers.arrays import as_floats
from icereport.inputs.tree_form import Ensemble, Nodes, Response, batches_of, codes_in

MODELS = {"HistGradientBoostingRegressor", "HistGradientBoostingClassifier"}
_RESPONSES: dict[str, Response] = {
    "IdentityLink": "identity",
    "LogLink": "exp",
    "LogitLink": "logistic",
    "MultinomialLogit": "softmax",
}


def read(model: Any) -> Ensemble:
    batches = [
        batch
        for output, trees in enumerate(zip(*model._predictors, strict=True))
        for batch in batches_of(trees, [len(tree.nodes) for tree in trees], _nodes, output)
    ]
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
    return as_floats(table if encoder is None else encoder.transform(table), np.float64)


def _nodes(trees: Sequence[Any]) -> Nodes:
    # Joined as bytes: NumPy is slow to compare the fields of many structured arrays.
    nodes = np.frombuffer(
        b"".join(tree.nodes.tobytes() for tree in trees), dtype=trees[0].nodes.dtype
    )
    sizes = np.array([len(tree.nodes) for tree in trees])
    is_split = nodes["is_leaf"] == 0
    left, right = (
        nodes["left"].astype(np.intp) * is_split,
        nodes["right"].astype(np.intp) * is_split,
    )
    # A categorical split lists the codes that go left, so its sides are swapped.
    swapped = is_split & (nodes["is_categorical"] != 0)
    tree_of, bitset_of = np.repeat(np.arange(len(trees)), sizes), nodes["bitset_idx"]
    return Nodes(
        sizes=sizes,
        left=np.where(swapped, right, left),
        right=np.where(swapped, left, right),
        column=nodes["feature_idx"],
        threshold=nodes["num_threshold"],
        missing_right=(nodes["missing_go_to_left"] == 0) ^ swapped,
        values=nodes["value"][None],
        codes_right={
            node: codes_in(trees[tree_of[node]].raw_left_cat_bitsets[bitset_of[node]])
            for node in np.flatnonzero(swapped).tolist()
        },
    )
