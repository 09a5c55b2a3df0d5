"""Reads XGBoost's trees from its binary JSON, whose arrays NumPy can use without parsing."""

import re
from collections.abc import Sequence
from functools import cache, partial
from itertools import pairwise
from typing import Any

import numpy as np
from scipy import sparse
from scipy.special import logit

from icereport.models.trees import (
    Ensemble,
    Nodes,
    Response,
    Unreadable,
    as_floats,
    batches_of,
    with_codes,
)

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
_DTYPES: dict[bytes, np.dtype] = {
    b"i": np.dtype(">i1"),
    b"U": np.dtype(">u1"),
    b"I": np.dtype(">i2"),
    b"l": np.dtype(">i4"),
    b"L": np.dtype(">i8"),
    b"d": np.dtype(">f4"),
    b"D": np.dtype(">f8"),
}
_LENGTH_BYTES = 8
# A `size_leaf_vector` that is any string but "0" or "1".
_VECTOR_LEAVES = re.compile(rb"L\0{7}\x10size_leaf_vectorSL\0{7}(?!\x01[01])")


def read(booster: Any, learner: dict[str, Any], missing: float | None) -> Ensemble:
    """
    Read all of a Booster's trees.

    `learner` is that part of its configuration, and `missing` the value that it takes for missing.
    """
    data = bytes(booster.save_raw("ubj"))
    if _VECTOR_LEAVES.search(data):
        raise Unreadable("its leaves hold several outputs each")
    head, *trees = data.split(b"{" + _key("base_weights"))  # the first key of each tree
    weights = np.ones(len(trees))
    if _key("weight_drop") in data:  # DART weights its trees
        weights = _array(data, "weight_drop")

    parameters = learner["learner_model_param"]
    outputs = max(1, int(parameters["num_class"]), int(parameters["num_target"]))
    output_of_tree = _array(head, "tree_info")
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
    flags, _ = _array_bytes(tree, "default_left")  # one byte a node
    return len(flags)


def _nodes(weighted_trees: Sequence[tuple[bytes, float]]) -> Nodes:
    trees, weights = zip(*weighted_trees, strict=True)
    sizes = np.array([_node_count(tree) for tree in trees])
    conditions = _joined_arrays(trees, "split_conditions")  # a split's threshold, or a leaf's value
    node_weights = np.repeat(np.array(weights, dtype=np.float64), sizes)
    left = _joined_arrays(trees, "left_children")

    codes_right = {}
    roots = (np.cumsum(sizes) - sizes).tolist()
    for tree, root in zip(trees, roots, strict=True):
        for node, codes in _listed_codes(tree).items():
            if left[root + node] > 0:  # pruning may have made a leaf of it
                codes_right[root + node] = codes

    return Nodes(
        sizes=sizes,
        left=left,
        right=_joined_arrays(trees, "right_children"),
        column=_joined_arrays(trees, "split_indices"),
        # XGBoost sends a value that equals the threshold to the right.
        threshold=np.nextafter(conditions.astype(np.float64), -np.inf),
        missing_right=_joined_arrays(trees, "default_left") == 0,
        values=(conditions * node_weights)[None],
        codes_right=codes_right,
    )


def _listed_codes(tree: bytes) -> dict[int, np.ndarray]:
    """The codes that go right at each categorical node of one tree."""
    node_bytes, _ = _array_bytes(tree, "categories_nodes")
    if not node_bytes:
        return {}
    nodes = _array(tree, "categories_nodes").tolist()
    starts = _array(tree, "categories_segments")
    codes = np.split(_array(tree, "categories"), starts[1:])
    return dict(zip(nodes, codes, strict=True))


def _levels(head: bytes) -> list[Any]:
    """Each column's levels, which XGBoost keeps from version 3.1 and recodes its input to."""
    start = head.find(_key("enc"))
    end = head.find(_key("feature_segments"))
    if not 0 <= start < end:
        return []
    # A column's object opens with "offsets" if its levels are text, and otherwise with "type".
    opening = b"{(?=%s|%s)" % (_key("offsets"), _key("type"))
    return [_column_levels(column) for column in re.split(opening, head[start:end])[1:]]


def _column_levels(column: bytes) -> list[Any] | None:
    values = _joined_arrays([column], "values")
    if column.startswith(_key("type")):
        return values.tolist()
    text = values.tobytes()
    if not text.isascii():
        # XGBoost may count characters for bytes, which garbles such text. The table's codes stand.
        return None
    offsets = _joined_arrays([column], "offsets").tolist()
    return [text[first:last].decode() for first, last in pairwise(offsets)]


# Picking arrays out of UBJSON. A key is `L`, its length in eight bytes, and its text. A typed array
# is `[$`, a one-byte marker of its type, `#L`, its length in eight bytes, and its items. All
# numbers are big-endian.


@cache
def _key(name: str) -> bytes:
    """The bytes that spell an object's key."""
    return b"L" + len(name).to_bytes(_LENGTH_BYTES, "big") + name.encode()


def _array_bytes(data: bytes, name: str) -> tuple[bytes, bytes]:
    """The items of the first typed array with this key, and the marker of their type."""
    opening = _key(name) + b"[$"
    marker_at = data.index(opening) + len(opening)
    marker = data[marker_at : marker_at + 1]
    length_at = marker_at + 3  # past the marker and `#L`
    start = length_at + _LENGTH_BYTES
    length = int.from_bytes(data[length_at:start], "big")
    return data[start : start + length * _DTYPES[marker].itemsize], marker


def _joined_arrays(objects: Sequence[bytes], name: str) -> np.ndarray:
    """The typed array with this key in each object, end to end."""
    pieces, markers = zip(*(_array_bytes(data, name) for data in objects), strict=True)
    (marker,) = set(markers)
    values = np.frombuffer(b"".join(pieces), dtype=_DTYPES[marker])
    return values.astype(values.dtype.newbyteorder("="))


def _array(data: bytes, name: str) -> np.ndarray:
    """The array with this key. It may be untyped: `[#L`, a length, and a marker on each item."""
    if _key(name) + b"[$" in data:
        return _joined_arrays([data], name)
    opening = _key(name) + b"[#L"
    length_at = data.index(opening) + len(opening)
    position = length_at + _LENGTH_BYTES
    length = int.from_bytes(data[length_at:position], "big")
    items = []
    for _ in range(length):
        dtype = _DTYPES[data[position : position + 1]]
        items.append(np.frombuffer(data, dtype, count=1, offset=position + 1)[0])
        position += 1 + dtype.itemsize
    return np.array(items)
