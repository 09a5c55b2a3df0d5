"""The one flat form that every library's trees are read into."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np
from scipy.special import expit, softmax

from icereport.inputs.models.base import Link

LARGEST = float(np.finfo(np.float64).max)
BATCH_NODES = 2**16  # few enough that a batch's arrays stay in the processor's cache

# How a model turns the sum of its leaves into its response.
Response = Literal["identity", "exp", "logistic", "softmax"]


class Unreadable(Exception):
    """The sweep cannot be used. The message is the reason, in words for the report."""


class Nodes(NamedTuple):
    """Some trees' nodes, tree after tree and each root first, as a reader finds them."""

    sizes: np.ndarray  # (trees) nodes in each
    left: np.ndarray  # counted within the tree; not positive at a leaf
    right: np.ndarray
    column: np.ndarray
    threshold: np.ndarray  # a greater value goes right
    missing_right: np.ndarray
    values: np.ndarray  # (outputs, nodes), read at leaves only
    codes_right: dict[int, np.ndarray]  # for each categorical split; any other code goes left


@dataclass(frozen=True, eq=False)
class TreeBatch:
    """
    Trees that add to the same outputs. Every split is `readings[reading[node]] > threshold[node]`,
    with missing values and categories settled beforehand by `readings`. A leaf is its own child.
    """

    roots: np.ndarray  # (trees)
    children: np.ndarray  # (nodes, 2)
    column: np.ndarray  # (nodes) -1 at a leaf
    reading: np.ndarray  # (nodes)
    threshold: np.ndarray  # (nodes)
    values: np.ndarray  # (outputs, nodes) 0 at a split
    first_output: int
    number_readings: np.ndarray  # twice the column, plus one if missing values go right
    set_columns: np.ndarray  # (sets)
    sets: (
        np.ndarray
    )  # (sets, codes + 2) whether each code goes right, then any other code, then missing

    @property
    def reading_count(self) -> int:
        return len(self.number_readings) + len(self.sets)

    def readings(self, encoded: np.ndarray) -> np.ndarray:
        """(readings, n) finite or infinite numbers, from the model's input (columns, n)."""
        numbers = np.clip(encoded[self.number_readings >> 1], -LARGEST, LARGEST)
        if (missing := np.isnan(numbers)).any():
            numbers = np.where(
                missing, np.where(self.number_readings & 1, np.inf, -np.inf)[:, None], numbers
            )
        if not len(self.sets):
            return numbers
        columns, place = np.unique(self.set_columns, return_inverse=True)
        values, other = encoded[columns], self.sets.shape[1] - 2
        codes = np.where((values >= 0) & (values < other), values, other + np.isnan(values)).astype(
            np.intp
        )
        return np.vstack([numbers, np.take_along_axis(self.sets, codes[place], axis=1)])


@dataclass(frozen=True, eq=False)
class Ensemble:
    """A model's margin is `base + gain * (the sum of the leaves that a row reaches)`."""

    batches: list[TreeBatch]
    base: np.ndarray  # (outputs)
    as_input: Callable[
        [Any], np.ndarray
    ]  # a table -> (n, columns) floats, as the trees compare them
    response: Response = "identity"
    gain: float = 1.0
    divisor: int = 1  # apart from `gain`, so that a mean of ones is exactly one
    keeps_columns: bool = True  # column j of the input is column j of the table
    single_precision: bool = False

    def __post_init__(self) -> None:
        if not self.batches:
            raise Unreadable("the model has no trees")
        _make_sums_exact(self.batches, self.outputs)

    @property
    def outputs(self) -> int:
        return len(self.base)

    @property
    def tree_count(self) -> int:
        return sum(len(batch.roots) for batch in self.batches)

    @cached_property
    def width(self) -> int:
        """The model's input has at least this many columns."""
        return max(int(batch.column.max()) for batch in self.batches) + 1

    def raw(self, sums: np.ndarray, link: Link, columns: int) -> np.ndarray:
        """Sums of leaves (..., outputs), which are overwritten, as (..., columns) of the sort that `link` names."""
        if self.gain != 1:
            sums *= self.gain
        if self.divisor != 1:
            sums /= self.divisor
        sums += self.base
        if link in ("margin", "score") or (link, self.response) == ("log", "exp"):
            return sums
        with np.errstate(all="ignore"):
            response = _RESPONSES[self.response](sums)
            if link == "log":
                return np.log(response)
        return (
            np.concatenate([1 - response, response], axis=-1)
            if columns == 2 * self.outputs == 2
            else response
        )


_RESPONSES: dict[Response, Callable[[np.ndarray], np.ndarray]] = {
    "identity": lambda margin: margin,
    "exp": np.exp,
    "logistic": expit,
    "softmax": lambda margin: softmax(margin, axis=-1),
}


def batches_of(
    trees: Sequence[Any],
    sizes: Sequence[int],
    read: Callable[[Sequence[Any]], Nodes],
    first_output: int = 0,
) -> list[TreeBatch]:
    """Read a library's trees, of these numbers of nodes, a batch at a time."""
    return [_batch(read(trees[span]), first_output) for span in _spans(sizes)]


def codes_in(bitset: np.ndarray) -> np.ndarray:
    """The set bits of 32-bit words."""
    return np.flatnonzero(np.unpackbits(bitset.astype("<u4").view(np.uint8), bitorder="little"))


def _spans(sizes: Sequence[int]) -> Iterator[slice]:
    start = nodes = 0
    for end, size in enumerate(sizes, 1):
        nodes += size
        if nodes >= BATCH_NODES or end == len(sizes):
            yield slice(start, end)
            start, nodes = end, 0


def _batch(nodes: Nodes, first_output: int) -> TreeBatch:
    roots = np.cumsum(nodes.sizes, dtype=np.intp) - nodes.sizes
    is_split = nodes.left > 0
    splits = np.flatnonzero(is_split)
    offset = np.repeat(roots, nodes.sizes)[splits]
    children = np.repeat(np.arange(len(is_split)), 2).reshape(-1, 2)
    children[splits, 0] = nodes.left[splits] + offset
    children[splits, 1] = nodes.right[splits] + offset
    column = np.full(len(is_split), -1)
    column[splits] = nodes.column[splits]

    # Leaves read column 0 and ignore it.
    key = 2 * np.maximum(column, 0) + (nodes.missing_right != 0)
    is_read = np.bincount(key) > 0
    reading = (np.cumsum(is_read) - 1).take(key)
    # Missing values are read as infinities, so that even an infinite threshold must part them from the rest.
    threshold = np.clip(nodes.threshold, -LARGEST, LARGEST, dtype=np.float64)
    categorical = np.fromiter(nodes.codes_right, dtype=np.intp)
    set_columns, sets, set_of_split = _category_sets(nodes)
    reading[categorical], threshold[categorical] = is_read.sum() + set_of_split, 0.5
    values = np.where(is_split, 0.0, nodes.values.astype(np.float64, copy=False))
    return TreeBatch(
        roots,
        children,
        column,
        reading,
        threshold,
        values,
        first_output,
        np.flatnonzero(is_read),
        set_columns,
        sets,
    )


def _category_sets(nodes: Nodes) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The distinct categorical splits as a TreeBatch holds them, and which one each such node has."""
    distinct: dict[tuple[int, bool, tuple[int, ...]], int] = {}
    set_of_split = [
        distinct.setdefault(
            (nodes.column[node], nodes.missing_right[node], tuple(codes.tolist())), len(distinct)
        )
        for node, codes in nodes.codes_right.items()
    ]
    width = max((max(codes, default=0) for _, _, codes in distinct), default=0) + 3
    if width * len(distinct) > 2**28:
        raise Unreadable("its category codes are too large to tabulate")
    sets = np.zeros((len(distinct), width), dtype=bool)
    for goes_right, (_, missing_right, codes) in zip(sets, distinct, strict=True):
        goes_right[list(codes)], goes_right[-1] = True, missing_right
    return (
        np.array([column for column, _, _ in distinct], dtype=np.intp),
        sets,
        np.array(set_of_split, dtype=np.intp),
    )


def _make_sums_exact(batches: list[TreeBatch], outputs: int) -> None:
    """
    Round the leaves, in about their 13th digit, to multiples of a power of two so large that no sum of
    them is ever rounded. Then the order of the work cannot change a result, flat stretches are exactly
    flat, and a probability that should be 0 or 1 is.
    """
    bound = np.zeros(outputs)
    for batch in batches:
        largest = np.maximum.reduceat(np.abs(batch.values), batch.roots, axis=1)
        bound[batch.first_output :][: len(largest)] += largest.sum(axis=1)
    if not (bound < 1e300).all():
        raise Unreadable("some of its leaves are not finite")
    # A tree adds at most two differences of two leaves to one cell of a tally.
    quantum = np.ldexp(1.0, np.frexp(4 * np.maximum(bound, 1e-280))[1] - 53)
    for batch in batches:
        step = quantum[batch.first_output :][: len(batch.values), None]
        np.multiply(np.rint(batch.values / step), step, out=batch.values)
