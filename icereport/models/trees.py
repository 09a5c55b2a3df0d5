"""
Defines the flat arrays that every library's trees are read into, for the tree sweep.

A library's reader describes its trees as `Nodes`, passes them through `batches_of`, and returns
an `Ensemble`.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd
import polars as pl
from scipy import sparse
from scipy.special import expit, softmax

from icereport.models.declared import Link

LARGEST = float(np.finfo(np.float64).max)
BATCH_NODES = 2**16  # few enough that a batch's arrays stay in the processor's cache
_MOST_CATEGORY_CELLS = 2**28

# How a model turns its margin into its response.
Response = Literal["identity", "exp", "logistic", "softmax"]

_RESPONSES: dict[Response, Callable[[np.ndarray], np.ndarray]] = {
    "identity": lambda margin: margin,
    "exp": np.exp,
    "logistic": expit,
    "softmax": lambda margin: softmax(margin, axis=-1),
}


class Unreadable(Exception):
    """The tree sweep cannot be used. The message is the reason, in words for the report."""


class Nodes(NamedTuple):
    """The nodes of some trees as a reader finds them: tree after tree, with each root first."""

    sizes: np.ndarray  # (trees) the number of nodes in each
    left: np.ndarray  # (nodes) the left child, counted within its tree; not positive at a leaf
    right: np.ndarray  # (nodes)
    column: np.ndarray  # (nodes) of the model's input
    threshold: np.ndarray  # (nodes) a greater value goes right
    missing_right: np.ndarray  # (nodes) whether a missing value goes right
    values: np.ndarray  # (outputs, nodes) read at leaves only
    codes_right: dict[int, np.ndarray]  # by categorical split's node; any other code goes left


@dataclass(frozen=True, eq=False)
class TreeBatch:
    """
    Some trees that add to the same outputs, with their nodes numbered straight through.

    Every split has one form: go right if `inputs[input_index[node]] > threshold[node]`.
    `split_inputs` makes those inputs, and so deals with missing values and categories in advance.
    """

    roots: np.ndarray  # (trees)
    children: np.ndarray  # (nodes, 2) left and right; a leaf is its own child
    column: np.ndarray  # (nodes) of the model's input; -1 at a leaf
    input_index: np.ndarray  # (nodes) numeric inputs come first, then one for each category set
    threshold: np.ndarray  # (nodes)
    values: np.ndarray  # (outputs, nodes) 0 at a split
    first_output: int  # the model's output that `values[0]` adds to
    numeric_columns: np.ndarray  # (numeric inputs) the column that each reads
    numeric_missing: np.ndarray  # (numeric inputs) what stands for a missing value: inf or -inf
    set_columns: np.ndarray  # (sets) the column that each category set reads
    sets: np.ndarray  # (sets, codes + 2) what goes right: each code, any other code, missing

    @property
    def input_count(self) -> int:
        """The number of split inputs."""
        return len(self.numeric_columns) + len(self.sets)

    def split_inputs(self, encoded: np.ndarray) -> np.ndarray:
        """(split inputs, n) numbers with no NaN, from the model's input `encoded` (columns, n)."""
        # The infinities are kept for missing values.
        numbers = np.clip(encoded[self.numeric_columns], -LARGEST, LARGEST)
        is_missing = np.isnan(numbers)
        if is_missing.any():
            numbers = np.where(is_missing, self.numeric_missing[:, None], numbers)
        if not len(self.sets):
            return numbers
        return np.vstack([numbers, self._in_sets(encoded)])

    def _in_sets(self, encoded: np.ndarray) -> np.ndarray:
        """(sets, n) whether each category set sends each case right."""
        columns, column_of_set = np.unique(self.set_columns, return_inverse=True)
        values = encoded[columns]
        other_code = self.sets.shape[1] - 2
        is_listed = (values >= 0) & (values < other_code)
        codes = np.where(is_listed, values, other_code).astype(np.intp)
        codes[np.isnan(values)] = other_code + 1
        return np.take_along_axis(self.sets, codes[column_of_set], axis=1)


@dataclass(frozen=True, eq=False)
class Ensemble:
    """A tree model. Its margin is `base + gain * (the sum of a row's leaves) / divisor`."""

    batches: list[TreeBatch]
    base: np.ndarray  # (outputs)
    as_input: Callable[[Any], np.ndarray]  # a table -> (n, columns) floats that the trees compare
    response: Response = "identity"
    gain: float = 1.0
    divisor: int = 1  # kept apart from `gain`, so that a mean of ones is exactly one
    keeps_columns: bool = True  # column j of the input is column j of the table
    single_precision: bool = False  # the library adds up its leaves in float32

    def __post_init__(self) -> None:
        if not self.batches:
            raise Unreadable("the model has no trees")
        _make_sums_exact(self.batches, self.outputs)

    @property
    def outputs(self) -> int:
        """The number of margins for each row."""
        return len(self.base)

    @property
    def tree_count(self) -> int:
        """The number of trees."""
        return sum(len(batch.roots) for batch in self.batches)

    @cached_property
    def width(self) -> int:
        """The model's input has at least this many columns."""
        return max(int(batch.column.max()) for batch in self.batches) + 1

    def raw(self, sums: np.ndarray, link: Link, columns: int) -> np.ndarray:
        """
        Turn sums of leaves (..., outputs) into predictions (..., columns) of the sort that `link`
        names. This overwrites `sums`.
        """
        margin = sums
        if self.gain != 1:
            margin *= self.gain
        if self.divisor != 1:
            margin /= self.divisor
        margin += self.base
        if link in ("margin", "score", "log_risk"):
            return margin
        if link == "log" and self.response == "exp":
            return margin
        with np.errstate(all="ignore"):
            response = _RESPONSES[self.response](margin)
            if link == "log":
                return np.log(response)
        if self.outputs == 1 and columns == 2:  # the trees give only the second of two classes
            return np.concatenate([1 - response, response], axis=-1)
        return response


def batches_of(
    trees: Sequence[Any],
    sizes: Sequence[int],
    read: Callable[[Sequence[Any]], Nodes],
    first_output: int = 0,
) -> list[TreeBatch]:
    """Read a library's `trees`, which have `sizes` nodes each, by calling `read` on each batch."""
    batches = []
    start = 0
    node_count = 0
    for stop, size in enumerate(sizes, 1):
        node_count += size
        if node_count >= BATCH_NODES or stop == len(sizes):
            batches.append(_batch(read(trees[start:stop]), first_output))
            start = stop
            node_count = 0
    return batches


def codes_in(bitset: np.ndarray) -> np.ndarray:
    """The positions of the set bits in an array of 32-bit words."""
    bits = np.unpackbits(bitset.astype("<u4").view(np.uint8), bitorder="little")
    return np.flatnonzero(bits)


def _batch(nodes: Nodes, first_output: int) -> TreeBatch:
    roots = np.cumsum(nodes.sizes, dtype=np.intp) - nodes.sizes
    is_split = nodes.left > 0
    splits = np.flatnonzero(is_split)
    root_of_split = np.repeat(roots, nodes.sizes)[splits]
    children = np.repeat(np.arange(len(is_split)), 2).reshape(-1, 2)
    children[splits, 0] = nodes.left[splits] + root_of_split
    children[splits, 1] = nodes.right[splits] + root_of_split
    column = np.full(len(is_split), -1)
    column[splits] = nodes.column[splits]

    # There is a numeric input for each pair of a column and a side for its missing values.
    # Leaves read column 0, and ignore it.
    pair_of_node = 2 * np.maximum(column, 0) + (nodes.missing_right != 0)
    is_used = np.bincount(pair_of_node) > 0
    input_index = (np.cumsum(is_used) - 1).take(pair_of_node)
    numeric_columns, missing_right = np.divmod(np.flatnonzero(is_used), 2)
    # Missing values are read as infinities, so only a finite threshold parts them from the rest.
    threshold = np.clip(nodes.threshold, -LARGEST, LARGEST, dtype=np.float64)

    # A categorical split's input is 1 for the codes that go right, and 0 for the others.
    categorical = np.fromiter(nodes.codes_right, dtype=np.intp)
    set_columns, sets, set_of_split = _category_sets(nodes)
    input_index[categorical] = len(numeric_columns) + set_of_split
    threshold[categorical] = 0.5

    return TreeBatch(
        roots=roots,
        children=children,
        column=column,
        input_index=input_index,
        threshold=threshold,
        values=np.where(is_split, 0.0, nodes.values.astype(np.float64, copy=False)),
        first_output=first_output,
        numeric_columns=numeric_columns,
        numeric_missing=np.where(missing_right, np.inf, -np.inf),
        set_columns=set_columns,
        sets=sets,
    )


def _category_sets(nodes: Nodes) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A TreeBatch's `set_columns` and `sets`, and the set that each categorical split uses."""
    distinct: dict[tuple[int, bool, tuple[int, ...]], int] = {}
    set_of_split = []
    for node, node_codes in nodes.codes_right.items():
        key = (nodes.column[node], nodes.missing_right[node], tuple(node_codes.tolist()))
        set_of_split.append(distinct.setdefault(key, len(distinct)))

    highest_code = 0
    for _, _, codes in distinct:
        highest_code = max((highest_code, *codes))
    width = highest_code + 3  # the codes from 0, any other code, and missing
    if width * len(distinct) > _MOST_CATEGORY_CELLS:
        raise Unreadable("its category codes are too large to tabulate")

    set_columns = np.empty(len(distinct), dtype=np.intp)
    sets = np.zeros((len(distinct), width), dtype=bool)
    for index, (column, missing_right, codes) in enumerate(distinct):
        set_columns[index] = column
        sets[index, list(codes)] = True
        sets[index, -1] = missing_right
    return set_columns, sets, np.array(set_of_split, dtype=np.intp)


def _make_sums_exact(batches: list[TreeBatch], outputs: int) -> None:
    """
    Round the leaves in place, in about their 13th digit, so that no sum of them is ever rounded.

    They become multiples of one power of two. Then the order of the work cannot change a result,
    flat stretches of a curve are exactly flat, and a probability of 0 or 1 stays so.
    """
    largest_sum = np.zeros(outputs)
    for batch in batches:
        largest_leaves = np.maximum.reduceat(np.abs(batch.values), batch.roots, axis=1)
        largest_sum[_outputs_of(batch)] += largest_leaves.sum(axis=1)
    if not (largest_sum < 1e300).all():
        raise Unreadable("some of its leaves are not finite")

    # A tree adds at most two differences of two leaves to one cell of the curve sums.
    _, exponent = np.frexp(4 * np.maximum(largest_sum, 1e-280))
    units = np.ldexp(1.0, exponent - 53)  # a float64 has 53 significant bits
    for batch in batches:
        unit = units[_outputs_of(batch), None]
        np.multiply(np.rint(batch.values / unit), unit, out=batch.values)


def _outputs_of(batch: TreeBatch) -> slice:
    return slice(batch.first_output, batch.first_output + len(batch.values))


# The model's input, as the dense array of floats that its trees compare with thresholds


def as_floats(table: Any, dtype: Any) -> np.ndarray:
    """A new (rows, columns) array of the table's values, with NaN where one is missing."""
    with np.errstate(over="ignore"):
        if sparse.issparse(table):
            return table.toarray().astype(dtype)
        if isinstance(table, pd.DataFrame):
            return table.to_numpy(dtype=dtype, na_value=np.nan, copy=True)
        return np.array(table, dtype=dtype)


def with_codes(table: Any, levels_of: Callable[[int, int], list[Any] | None]) -> Any:
    """
    The table with the levels of each categorical column replaced by the model's codes for them.

    `levels_of` takes a column's position among all columns, and then among the categorical ones.
    It returns the model's levels in the order of their codes, or None to keep the table's codes.
    """
    if hasattr(table, "column_names"):  # an Arrow table
        table = pl.DataFrame(table)
    if isinstance(table, pl.DataFrame) and any(map(_is_categorical, table)):
        columns = [_for_pandas(column) for column in table]
        table = pd.DataFrame(dict(enumerate(columns)))
    if not isinstance(table, pd.DataFrame):
        return table

    table = table.copy(deep=False)
    positions = [
        position
        for position, dtype in enumerate(table.dtypes)
        if isinstance(dtype, pd.CategoricalDtype)
    ]
    for rank, position in enumerate(positions):
        column = table.iloc[:, position].array
        levels = levels_of(position, rank)
        if levels is not None:
            column = column.set_categories(levels)
        codes = np.where(column.codes < 0, np.nan, column.codes)
        table.isetitem(position, codes.astype(np.float32))
    return table


def _is_categorical(column: pl.Series) -> bool:
    return column.dtype in (pl.Enum, pl.Categorical)


def _for_pandas(column: pl.Series) -> Any:
    if isinstance(column.dtype, pl.Enum):
        return pd.Categorical(column.to_list(), categories=column.dtype.categories.to_list())
    if _is_categorical(column):
        return pd.Categorical(column.to_list())
    return column.to_numpy()
