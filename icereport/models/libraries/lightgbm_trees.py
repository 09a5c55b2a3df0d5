"""Reads LightGBM's trees from its text format, which it writes many times faster than its JSON."""

import re
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from icereport.models.trees import (
    Ensemble,
    Nodes,
    Response,
    Unreadable,
    as_floats,
    batches_of,
    codes_in,
    with_codes,
)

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

# A split's `decision_type` holds these two flags in its lowest bits.
_CATEGORICAL = 1
_DEFAULT_LEFT = 2
# Its higher bits say which values it takes for missing.
_NOTHING_MISSING = 0
_ZERO_MISSING = 1

# The `name=value` lines of the header or of one tree.
Fields = dict[str, str]


def read(booster: Any) -> Ensemble:
    """Read a Booster's trees. Like `predict`, this stops at the best iteration."""
    text = booster.model_to_string().partition("\nend of trees")[0]
    header, *trees = map(_fields, text.split("\nTree="))
    if any(tree.get("is_linear") == "1" for tree in trees):
        raise Unreadable("its leaves hold linear models")
    objective, *options = header.get("objective", "custom").split()
    if "sqrt" in options or objective == "cross_entropy_lambda":
        raise Unreadable("its objective has an unusual link")

    outputs = int(header["num_tree_per_iteration"])
    batches = []
    for output in range(outputs):
        of_output = trees[output::outputs]
        sizes = [2 * int(tree["num_leaves"]) - 1 for tree in of_output]
        batches += batches_of(of_output, sizes, _nodes, output)

    decision_types = _numbers(trees, "decision_type", pl.Int64)
    columns = _numbers(trees, "split_feature", pl.Int64)
    is_categorical = (decision_types & _CATEGORICAL) != 0
    zero_is_missing = ~is_categorical & ((decision_types >> 2) == _ZERO_MISSING)
    as_input = partial(
        _as_input,
        booster.pandas_categorical,
        np.unique(columns[is_categorical]),
        np.unique(columns[zero_is_missing]),
    )
    steepness = re.search(r"sigmoid:(\S+)", " ".join(options))
    is_forest = "average_output" in header
    return Ensemble(
        batches,
        base=np.zeros(outputs),
        as_input=as_input,
        response=_RESPONSES.get(objective, "identity"),
        gain=float(steepness[1]) if steepness else 1.0,
        divisor=len(trees) // outputs if is_forest else 1,
    )


def _as_input(
    level_lists: list[Any] | None, categorical: np.ndarray, zero_is_missing: np.ndarray, table: Any
) -> np.ndarray:
    """The table as LightGBM sees it. `categorical` and `zero_is_missing` are column positions."""
    table = with_codes(table, lambda _, rank: level_lists[rank] if level_lists else None)
    if isinstance(table, np.ndarray) and table.dtype not in (np.float64, object):
        # LightGBM rounds any other array to single precision.
        values = as_floats(table, np.float32).astype(np.float64)
    else:
        values = as_floats(table, np.float64)
    values[np.abs(values) <= _ZERO] = 0
    values[:, categorical] = np.trunc(values[:, categorical])
    maybe_missing = values[:, zero_is_missing]
    values[:, zero_is_missing] = np.where(maybe_missing == 0, np.nan, maybe_missing)
    return values


def _fields(text: str) -> Fields:
    fields = {}
    for line in text.split("\n"):
        name, _, value = line.partition("=")
        fields[name] = value
    return fields


def _numbers(trees: Sequence[Fields], name: str, dtype: type[pl.DataType]) -> np.ndarray:
    """One field of every tree, joined. polars parses numbers several times faster than NumPy."""
    text = " ".join(tree[name] for tree in trees if tree.get(name))
    if not text:
        return pl.Series(dtype=dtype).to_numpy()
    words = pl.Series([text]).str.split(" ")[0]
    return words.cast(dtype).to_numpy()


def _nodes(trees: Sequence[Fields]) -> Nodes:
    """LightGBM numbers splits and leaves apart. Here each tree's leaves follow its splits."""
    split_counts = np.array([int(tree["num_leaves"]) - 1 for tree in trees])
    run_lengths = np.column_stack([split_counts, split_counts + 1]).ravel()
    is_split = np.repeat(np.tile([True, False], len(trees)), run_lengths)
    splits = np.flatnonzero(is_split)
    first_leaf = np.repeat(split_counts, split_counts)  # for each split, in its own tree

    def at_splits(values: np.ndarray) -> np.ndarray:
        """From a value for each split to a value for each node, with zero at the leaves."""
        spread = np.zeros(len(is_split), dtype=values.dtype)
        spread[splits] = values
        return spread

    def children(name: str) -> np.ndarray:
        child = _numbers(trees, name, pl.Int64)
        return np.where(child < 0, first_leaf + ~child, child)  # leaf i is written as ~i

    left = children("left_child")
    right = children("right_child")
    threshold = _numbers(trees, "threshold", pl.Float64)
    decision_types = _numbers(trees, "decision_type", pl.Int64)
    # A split that takes nothing for missing reads NaN as zero.
    reads_nan_as_zero = (decision_types >> 2) == _NOTHING_MISSING
    default_right = (decision_types & _DEFAULT_LEFT) == 0
    missing_right = np.where(reads_nan_as_zero, threshold < 0, default_right)
    # A categorical split lists the codes that go left, and never lists a missing value. `Nodes`
    # lists those that go right, so the sides of such a split are swapped.
    swapped = (decision_types & _CATEGORICAL) != 0
    codes = _listed_codes(trees, split_counts, swapped, threshold)

    values = np.zeros((1, len(is_split)))
    values[0, ~is_split] = _numbers(trees, "leaf_value", pl.Float64)
    return Nodes(
        sizes=2 * split_counts + 1,
        left=at_splits(np.where(swapped, right, left)),
        right=at_splits(np.where(swapped, left, right)),
        column=at_splits(_numbers(trees, "split_feature", pl.Int64)),
        threshold=at_splits(threshold),
        missing_right=at_splits(missing_right & ~swapped),
        values=values,
        codes_right=dict(zip(splits[swapped].tolist(), codes, strict=True)),
    )


def _listed_codes(
    trees: Sequence[Fields],
    split_counts: np.ndarray,
    is_categorical: np.ndarray,
    threshold: np.ndarray,
) -> list[np.ndarray]:
    """The codes of each categorical split, whose threshold numbers a bitset within its tree."""
    tree_numbers = np.repeat(np.arange(len(trees)), split_counts)[is_categorical].tolist()
    bitset_numbers = threshold[is_categorical].astype(int).tolist()
    # A tree's bitsets lie end to end, as 32-bit words.
    words = {}
    boundaries = {}
    for tree in set(tree_numbers):
        words[tree] = np.array(trees[tree]["cat_threshold"].split(), dtype=np.uint32)
        boundaries[tree] = list(map(int, trees[tree]["cat_boundaries"].split()))
    listed = []
    for tree, bitset in zip(tree_numbers, bitset_numbers, strict=True):
        start, end = boundaries[tree][bitset : bitset + 2]
        listed.append(codes_in(words[tree][start:end]))
    return listed
