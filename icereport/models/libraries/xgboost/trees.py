"""Reads XGBoost's trees from its binary JSON, whose arrays NumPy can use without parsing."""

import re
from collections.abc import Sequence
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
from scipy import sparse
from scipy.special import logit

from icereport.models.libraries.tree_input import as_floats, with_codes
from icereport.models.libraries.xgboost.ubjson import array, array_bytes, joined_arrays, key
from icereport.models.trees import Ensemble, Nodes, Response, Unreadable, batches_of

RESPONSES: dict[str, Response] = {
    "count:poisson": "exp",
    "reg:gamma": "exp",
    "reg:tweedie": "exp",
    "survival:cox": "exp",
    "survival:aft": "exp",
    "binary:logistic": "logistic",
    "reg:logistic": "logistic",
    "multi:softprob": "softmax",
    "multi:softmax": "softmax",
}
# A `size_leaf_vector` that is any string but "0" or "1".
_VECTOR_LEAVES = re.compile(re.escape(key("size_leaf_vector")) + rb"SL\0{7}(?!\x01[01])")


def read(booster: Any, learner: dict[str, Any], missing: float | None) -> Ensemble:
    """
    Read all of a Booster's trees.

    `learner` is that part of its configuration, and `missing` the value that it takes for missing.
    """
    data = bytes(booster.save_raw("ubj"))
    if _VECTOR_LEAVES.search(data):
        raise Unreadable("its leaves hold several outputs each")
    head, *trees = data.split(b"{" + key("base_weights"))  # the first key of each tree
    weights = np.ones(len(trees))
    if key("weight_drop") in data:  # DART weights its trees
        weights = array(data, "weight_drop")

    parameters = learner["learner_model_param"]
    outputs = max(1, int(parameters["num_class"]), int(parameters["num_target"]))
    output_of_tree = array(head, "tree_info")
    batches = []
    for output in range(outputs):
        indices = np.flatnonzero(output_of_tree == output)
        weighted_trees = [(trees[index], weights[index]) for index in indices]
        sizes = [_node_count(trees[index]) for index in indices]
        batches += batches_of(weighted_trees, sizes, _nodes, output)

    response = RESPONSES.get(learner["objective"]["name"], "identity")
    base = np.broadcast_to(_base_margin(parameters["base_score"], response), outputs)
    as_input = partial(_as_input, _levels(head), missing)
    return Ensemble(batches, base, as_input, response, single_precision=True)


def _base_margin(base_score: str, response: Response) -> np.ndarray:
    """XGBoost keeps where boosting starts on the response scale, as one number or a list."""
    base = np.array(base_score.strip("[]").split(","), dtype=np.float32).astype(np.float64)
    if response == "exp":
        return np.log(base)
    if response == "logistic":
        return logit(base)
    return base


def _as_input(levels: list[Any], missing: float | None, table: Any) -> np.ndarray:
    if sparse.issparse(table):  # what a sparse matrix does not store is missing, not zero
        stored = table.tocoo()
        table = np.full(stored.shape, np.nan)
        table[stored.row, stored.col] = stored.data
    table = with_codes(table, lambda position, _: levels[position] if levels else None)
    values = as_floats(table, np.float32)
    if missing is not None:
        values[values == np.float32(missing)] = np.nan
    return values


def _node_count(tree: bytes) -> int:
    flags, _ = array_bytes(tree, "default_left")  # one byte a node
    return len(flags)


def _nodes(weighted_trees: Sequence[tuple[bytes, float]]) -> Nodes:
    trees, weights = zip(*weighted_trees, strict=True)
    sizes = np.array([_node_count(tree) for tree in trees])
    conditions = joined_arrays(trees, "split_conditions")  # a split's threshold, or a leaf's value
    node_weights = np.repeat(np.array(weights, dtype=np.float64), sizes)
    left = joined_arrays(trees, "left_children")

    codes_right = {}
    roots = (np.cumsum(sizes) - sizes).tolist()
    for tree, root in zip(trees, roots, strict=True):
        for node, codes in _listed_codes(tree).items():
            if left[root + node] > 0:  # pruning may have made a leaf of it
                codes_right[root + node] = codes

    return Nodes(
        sizes=sizes,
        left=left,
        right=joined_arrays(trees, "right_children"),
        column=joined_arrays(trees, "split_indices"),
        # XGBoost sends a value that equals the threshold to the right.
        threshold=np.nextafter(conditions.astype(np.float64), -np.inf),
        missing_right=joined_arrays(trees, "default_left") == 0,
        values=(conditions * node_weights)[None],
        codes_right=codes_right,
    )


def _listed_codes(tree: bytes) -> dict[int, np.ndarray]:
    """The codes that go right at each categorical node of one tree."""
    node_bytes, _ = array_bytes(tree, "categories_nodes")
    if not node_bytes:
        return {}
    nodes = array(tree, "categories_nodes").tolist()
    starts = array(tree, "categories_segments")
    codes = np.split(array(tree, "categories"), starts[1:])
    return dict(zip(nodes, codes, strict=True))


def _levels(head: bytes) -> list[Any]:
    """Each column's levels, which XGBoost keeps from version 3.1 and recodes its input to."""
    start = head.find(key("enc"))
    end = head.find(key("feature_segments"))
    if not 0 <= start < end:
        return []
    # A column's object opens with "offsets" if its levels are text, and otherwise with "type".
    opening = b"{(?=%s|%s)" % (key("offsets"), key("type"))
    return [_column_levels(column) for column in re.split(opening, head[start:end])[1:]]


def _column_levels(column: bytes) -> list[Any] | None:
    values = joined_arrays([column], "values")
    if column.startswith(key("type")):
        return values.tolist()
    text = values.tobytes()
    if not text.isascii():
        # XGBoost may count characters for bytes, which garbles such text. The table's codes stand.
        return None
    offsets = joined_arrays([column], "offsets").tolist()
    return [text[first:last].decode() for first, last in pairwise(offsets)]
