"""LightGBM, read from its text format, which is many times quicker to write than its JSON."""

import re
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from icereport.inputs.libraries.readers.arrays import as_floats, with_codes
from icereport.inputs.tree_form import Ensemble, Nodes, Response, Unreadable, batches_of, codes_in

MODELS = {"Booster", "LGBMModel", "LGBMRegressor", "LGBMClassifier", "LGBMRanker"}
_RESPONSES: dict[str, Response] = {
    "poisson": "exp",
    "gamma": "exp",
    "tweedie": "exp",
    "binary": "logistic",
    "cross_entropy": "logistic",
    "multiclass": "softmax",
    "multiclassova": "logistic",
}
_ZERO = float(np.float32(1e-35))  # LightGBM takes anything up to this size for zero
# A split's `decision_type` holds two flags, then the kind of value that it takes for missing.
_CATEGORICAL, _DEFAULT_LEFT = 1, 2
_NOTHING_MISSING, _ZERO_MISSING = 0, 1

Tree = dict[str, str]


def read(model: Any) -> Ensemble:
    booster = getattr(model, "booster_", model)
    # Like predict, this stops at the best iteration.
    head, *texts = booster.model_to_string().partition("\nend of trees")[0].split("\nTree=")
    header, trees = _fields(head), [_fields(text) for text in texts]
    if any(tree.get("is_linear") == "1" for tree in trees):
        raise Unreadable("its leaves hold linear models")
    objective, *options = header.get("objective", "custom").split()
    if "sqrt" in options or objective == "cross_entropy_lambda":
        raise Unreadable("its objective has an unusual link")
    outputs = int(header["num_tree_per_iteration"])
    by_output = [trees[output::outputs] for output in range(outputs)]
    batches = [
        batch
        for output, some in enumerate(by_output)
        for batch in batches_of(
            some, [2 * int(tree["num_leaves"]) - 1 for tree in some], _nodes, output
        )
    ]
    kinds, columns = (
        _numbers(trees, "decision_type", pl.Int64),
        _numbers(trees, "split_feature", pl.Int64),
    )
    is_categorical = kinds & _CATEGORICAL != 0
    zero_is_missing = np.unique(columns[~is_categorical & (kinds >> 2 == _ZERO_MISSING)])
    steepness = re.search(r"sigmoid:(\S+)", " ".join(options))
    return Ensemble(
        batches,
        base=np.zeros(outputs),
        as_input=partial(
            _as_input,
            booster.pandas_categorical,
            np.unique(columns[is_categorical]),
            zero_is_missing,
        ),
        response=_RESPONSES.get(objective, "identity"),
        gain=float(steepness[1]) if steepness else 1.0,
        divisor=len(by_output[0]) if "average_output" in header else 1,
    )


def _as_input(
    levels: list[Any] | None, categorical: np.ndarray, zero_is_missing: np.ndarray, table: Any
) -> np.ndarray:
    table = with_codes(table, lambda _, rank: levels[rank] if levels else None)
    is_narrowed = isinstance(table, np.ndarray) and table.dtype not in (np.float64, object)
    values = as_floats(table, np.float32 if is_narrowed else np.float64).astype(
        np.float64, copy=False
    )
    values[np.abs(values) <= _ZERO] = 0
    values[:, categorical] = np.trunc(values[:, categorical])
    values[:, zero_is_missing] = np.where(
        values[:, zero_is_missing] == 0, np.nan, values[:, zero_is_missing]
    )
    return values


def _fields(text: str) -> Tree:
    return {name: value for name, _, value in (line.partition("=") for line in text.split("\n"))}


def _numbers(trees: Sequence[Tree], name: str, dtype: type[pl.DataType]) -> np.ndarray:
    """One field of every tree, joined. polars parses numbers several times faster than NumPy."""
    text = " ".join(field for tree in trees if (field := tree.get(name)))
    words = pl.Series([text]).str.split(" ")[0] if text else pl.Series(dtype=pl.String)
    return words.cast(dtype).to_numpy()


def _nodes(trees: Sequence[Tree]) -> Nodes:
    """LightGBM numbers splits and leaves apart. Here each tree's leaves follow its splits."""
    split_counts = np.array([int(tree["num_leaves"]) - 1 for tree in trees])
    sizes = 2 * split_counts + 1
    is_split = np.repeat(
        np.tile([True, False], len(trees)),
        np.column_stack([split_counts, split_counts + 1]).ravel(),
    )
    splits, first_leaf = np.flatnonzero(is_split), np.repeat(split_counts, split_counts)

    def at_splits(values: np.ndarray) -> np.ndarray:
        spread = np.zeros(len(is_split), dtype=values.dtype)
        spread[splits] = values
        return spread

    def children(name: str) -> np.ndarray:
        child = _numbers(trees, name, pl.Int64)
        return np.where(child < 0, first_leaf + ~child, child)

    kinds, threshold = (
        _numbers(trees, "decision_type", pl.Int64),
        _numbers(trees, "threshold", pl.Float64),
    )
    # A categorical split lists the codes that go left, so its sides are swapped. Missing is never listed.
    swapped = kinds & _CATEGORICAL != 0
    missing_right = (
        np.where(kinds >> 2 == _NOTHING_MISSING, threshold < 0, kinds & _DEFAULT_LEFT == 0)
        & ~swapped
    )
    left, right = children("left_child"), children("right_child")
    values = np.zeros((1, len(is_split)))
    values[0, ~is_split] = _numbers(trees, "leaf_value", pl.Float64)
    return Nodes(
        sizes=sizes,
        left=at_splits(np.where(swapped, right, left)),
        right=at_splits(np.where(swapped, left, right)),
        column=at_splits(_numbers(trees, "split_feature", pl.Int64)),
        threshold=at_splits(threshold),
        missing_right=at_splits(missing_right),
        values=values,
        codes_right=dict(
            zip(
                splits[swapped].tolist(),
                _listed_codes(trees, split_counts, swapped, threshold),
                strict=True,
            )
        ),
    )


def _listed_codes(
    trees: Sequence[Tree],
    split_counts: np.ndarray,
    is_categorical: np.ndarray,
    threshold: np.ndarray,
) -> list[np.ndarray]:
    """A categorical split's threshold is the number of its bitset within its tree."""
    tree_of, listed = np.repeat(np.arange(len(trees)), split_counts)[is_categorical].tolist(), []
    bounds = {
        index: list(map(int, trees[index]["cat_boundaries"].split())) for index in set(tree_of)
    }
    words = {
        index: np.array(trees[index]["cat_threshold"].split(), dtype=np.uint32) for index in bounds
    }
    for index, bitset in zip(tree_of, threshold[is_categorical].astype(int).tolist(), strict=True):
        listed.append(codes_in(words[index][bounds[index][bitset] : bounds[index][bitset + 1]]))
    return listed
