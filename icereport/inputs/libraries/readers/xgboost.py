"""XGBoost, read from its binary JSON (UBJSON), whose arrays can be used as they lie."""

import json
import re
from collections.abc import Sequence
from functools import cache, partial
from itertools import pairwise
from typing import Any

import numpy as np
from scipy import sparse
from scipy.special import logit

from icereport.inputs.libraries.readers.arrays import as_floats, with_codes
from icereport.inputs.tree_form import Ensemble, Nodes, Response, Unreadable, batches_of

MODELS = {
    "Booster",
    "XGBModel",
    "XGBRegressor",
    "XGBClassifier",
    "XGBRanker",
    "XGBRFRegressor",
    "XGBRFClassifier",
}
_RESPONSES: dict[str, Response] = {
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
_DTYPES = {
    b"i": ">i1",
    b"U": ">u1",
    b"I": ">i2",
    b"l": ">i4",
    b"L": ">i8",
    b"d": ">f4",
    b"D": ">f8",
}
_ITEM_BYTES = {marker: np.dtype(dtype).itemsize for marker, dtype in _DTYPES.items()}


def read(model: Any) -> Ensemble:
    is_wrapper = hasattr(model, "get_booster")
    booster = model.get_booster() if is_wrapper else model
    learner = json.loads(booster.save_config())["learner"]
    if learner["gradient_booster"]["name"] == "gblinear":
        raise Unreadable("it boosts linear models, not trees")
    if learner["objective"]["name"] == "binary:hinge":
        raise Unreadable("its objective has an unusual link")
    # The wrappers stop at the best iteration, and a bare Booster uses every tree.
    if is_wrapper and (best := booster.attr("best_iteration")) is not None:
        booster = booster[: int(best) + 1]
    data = bytes(booster.save_raw("ubj"))
    if re.search(re.escape(_key("size_leaf_vector")) + rb"SL\0{7}(?!\x01[01])", data):
        raise Unreadable("its leaves hold several outputs each")
    head, *trees = data.split(b"{" + _key("base_weights"))
    parameters = learner["learner_model_param"]
    outputs = max(1, int(parameters["num_class"]), int(parameters["num_target"]))
    weights = _list(data, "weight_drop") if _key("weight_drop") in data else np.ones(len(trees))
    batches = []
    output_of = _list(head, "tree_info")
    for output in range(outputs):
        some = [(trees[index], weights[index]) for index in np.flatnonzero(output_of == output)]
        batches += batches_of(
            some, [len(_bytes(tree, "default_left")[0]) for tree, _ in some], _nodes, output
        )
    response = _RESPONSES.get(learner["objective"]["name"], "identity")
    base = np.array(parameters["base_score"].strip("[]").split(","), dtype=np.float32).astype(
        np.float64
    )
    base = np.log(base) if response == "exp" else logit(base) if response == "logistic" else base
    missing = getattr(model, "missing", None)
    as_input = partial(_as_input, _levels(head), np.nan if missing is None else missing)
    return Ensemble(
        batches, np.broadcast_to(base, outputs), as_input, response, single_precision=True
    )


def _as_input(levels: list[Any], missing: float, table: Any) -> np.ndarray:
    if sparse.issparse(table):  # what a sparse matrix does not store is missing, not zero
        stored = table.tocoo()
        table = np.full(stored.shape, np.nan)
        table[stored.row, stored.col] = stored.data
    values = as_floats(
        with_codes(table, lambda place, _: levels[place] if levels else None), np.float32
    )
    values[values == np.float32(missing)] = np.nan
    return values


def _nodes(weighted_trees: Sequence[tuple[bytes, float]]) -> Nodes:
    trees, weights = zip(*weighted_trees, strict=True)
    sizes = np.array([len(_bytes(tree, "default_left")[0]) for tree in trees])
    conditions = _joined(trees, "split_conditions")  # a split's threshold, or a leaf's value
    left = _joined(trees, "left_children")
    codes_right: dict[int, np.ndarray] = {}
    for tree, root in zip(trees, (np.cumsum(sizes) - sizes).tolist(), strict=True):
        if _bytes(tree, "categories_nodes")[0]:
            lists = np.split(
                _joined([tree], "categories"), _joined([tree], "categories_segments")[1:]
            )
            codes_right.update(
                zip((root + _joined([tree], "categories_nodes")).tolist(), lists, strict=True)
            )
    return Nodes(
        sizes=sizes,
        left=left,
        right=_joined(trees, "right_children"),
        column=_joined(trees, "split_indices"),
        # XGBoost sends a value that equals the threshold to the right.
        threshold=np.nextafter(conditions.astype(np.float64), -np.inf),
        missing_right=_joined(trees, "default_left") == 0,
        values=(conditions * np.repeat(np.array(weights, dtype=np.float64), sizes))[None],
        codes_right={node: codes for node, codes in codes_right.items() if left[node] > 0},
    )


def _levels(head: bytes) -> list[Any]:
    """Each column's levels, which XGBoost keeps from version 3.1 and recodes its input to."""
    start, end = head.find(_key("enc")), head.find(_key("feature_segments"))
    if not 0 <= start < end:
        return []
    levels: list[Any] = []
    for column in re.split(b"{(?=%s|%s)" % (_key("offsets"), _key("type")), head[start:end])[1:]:
        values = _joined([column], "values")
        if column.startswith(_key("type")):
            levels.append(values.tolist())
        else:
            text, offsets = values.tobytes(), _joined([column], "offsets").tolist()
            # XGBoost may count characters for bytes, which garbles any other text. Then the table's own codes stand.
            levels.append(
                [text[first:last].decode() for first, last in pairwise(offsets)]
                if text.isascii()
                else None
            )
    return levels


@cache
def _key(name: str) -> bytes:
    return b"L" + len(name).to_bytes(8, "big") + name.encode()


def _bytes(data: bytes, name: str) -> tuple[bytes, bytes]:
    """The items of a typed array, `[$<type>#L<count>`, and the marker of their type."""
    key = _key(name) + b"[$"
    at = data.index(key) + len(key)
    marker, count = data[at : at + 1], int.from_bytes(data[at + 3 : at + 11], "big")
    return data[at + 11 : at + 11 + count * _ITEM_BYTES[marker]], marker


def _joined(objects: Sequence[bytes], name: str) -> np.ndarray:
    pieces, markers = zip(*(_bytes(data, name) for data in objects), strict=True)
    (marker,) = set(markers)
    values = np.frombuffer(b"".join(pieces), dtype=_DTYPES[marker])
    return values.astype(values.dtype.newbyteorder("="))


def _list(data: bytes, name: str) -> np.ndarray:
    """An array that may be untyped, `[#L<count>`, with a marker before each number."""
    if _key(name) + b"[$" in data:
        return _joined([data], name)
    key = _key(name) + b"[#L"
    at, items = data.index(key) + len(key) + 8, []
    for _ in range(int.from_bytes(data[at - 8 : at], "big")):
        marker = data[at : at + 1]
        items.append(np.frombuffer(data, _DTYPES[marker], 1, at + 1)[0])
        at += 1 + _ITEM_BYTES[marker]
    return np.array(items)
