"""Takes a model apart into steps and trees or coefficients, and checks that the parts are it."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl
from scipy import sparse

from icereport.curves.batched import predict_rows
from icereport.errors import one_line
from icereport.models.base import comes_from
from icereport.models.libraries.registry import read_trees
from icereport.models.linear import Coefficients
from icereport.models.origins import InputOrigin, design_origins, input_origins
from icereport.models.pipelines import require_own_methods, unwrap
from icereport.models.predictor import Predictor
from icereport.models.trees import Ensemble, Unreadable
from icereport.process import silence_warnings

_CHECKED_ROWS = 200
_USUAL_METHODS = (None, "predict", "predict_proba", "decision_function")


@dataclass(frozen=True, eq=False)
class OpenedModel:
    """A model whose parts are known. Its *inputs* are the columns that its `core` reads."""

    predictor: Predictor
    steps: list[Any]
    final: Any
    core: Ensemble | Coefficients
    origins: list[InputOrigin]  # one for each input
    given_positions: list[int]  # of each input of trees, among the columns that `final` is given
    example: pl.DataFrame  # a row that the model takes

    def encode(self, rows: pl.DataFrame) -> np.ndarray:
        """(inputs, rows). Raises `Unreadable` if a step refuses the rows."""
        return np.ascontiguousarray(self._as_input(rows).T, dtype=np.float64)

    def inputs_of(self, columns: frozenset[str]) -> np.ndarray:
        """The positions of the inputs that follow from any of these columns of the table."""
        positions = {position for name in columns for position in self._inputs_by_column[name]}
        return np.array(sorted(positions), dtype=np.intp)

    @cached_property
    def compares_float32(self) -> bool:
        """Whether its inputs are rounded to single precision."""
        return bool(self._as_input(self.example).dtype == np.float32)

    def numbers_read_as_missing(self, position: int) -> list[float]:
        """The values of an input that a booster takes for missing, such as 0 or -999."""
        if not comes_from(self.final, "lightgbm") and not comes_from(self.final, "xgboost"):
            return []
        # A booster can only treat zero so, or the number that its `missing` parameter names.
        declared = getattr(self.final, "missing", None)
        numbers = np.unique(np.array([0, declared or 0], dtype=np.float32))
        numbers = numbers[~np.isnan(numbers)].astype(np.float64)
        table: Any = np.repeat(numbers[:, None], len(self.origins), axis=1)
        if self._has_sparse_input:
            table = sparse.csr_matrix(table)
        return list(numbers[np.isnan(self.core.as_input(table)[:, position])])

    @cached_property
    def _has_sparse_input(self) -> bool:
        return bool(sparse.issparse(self._through_steps(self.example)))

    @cached_property
    def _inputs_by_column(self) -> dict[str, list[int]]:
        inputs: dict[str, list[int]] = {name: [] for name in self.example.columns}
        for position, origin in enumerate(self.origins):
            for name in origin.columns:
                inputs[name].append(position)
        return inputs

    def _through_steps(self, rows: pl.DataFrame) -> Any:
        table = self.predictor.layout.build(rows)
        with silence_warnings:
            for step in self.steps:
                table = step.transform(table)
        return table

    def _as_input(self, rows: pl.DataFrame) -> np.ndarray:
        try:
            with silence_warnings:
                return self.core.as_input(self._through_steps(rows))
        except Exception as error:
            raise Unreadable(f"its input could not be prepared: {one_line(error, 80)}") from error


def open_model(predictor: Predictor, rows: pl.DataFrame) -> OpenedModel:
    """Read the model, and check the reading on `rows`. Raises `Unreadable` with the reason."""
    model = predictor.model
    steps, final, wrappers = unwrap(model.estimator)
    if not all(comes_from(wrapper, "sklearn", subclasses=False) for wrapper in wrappers):
        raise Unreadable("it is wrapped in a class that may change its predictions")
    if model.method not in _USUAL_METHODS:
        raise Unreadable(f"what its {model.method} method computes is not known")
    trees = read_trees(model.estimator)
    core = trees[1] if trees else model.coefficients()
    if core is None:
        raise Unreadable("it is not a tree model or a linear model of a known kind")
    for part in (*wrappers, final):
        require_own_methods(part)

    origins = input_origins(predictor.layout, rows.columns, steps)
    positions = list(range(len(origins)))  # of each input, among the columns that `final` is given
    if isinstance(core, Coefficients):
        origins = origins if core.design is None else design_origins(core.design, origins)
    elif not core.keeps_columns:
        # Histogram boosting encodes its categorical columns, and moves them to the front.
        is_level = final.is_categorical_
        positions.sort(key=lambda position: not is_level[position])
        origins = [
            replace(origins[at], trend=None) if is_level[at] else origins[at] for at in positions
        ]
    if model.drops_intercept:
        core = replace(core, base=np.zeros_like(core.base))

    opened = OpenedModel(predictor, steps, final, core, origins, positions, rows.head(1))
    checked = _rows_to_check(rows)
    inputs = opened.encode(checked)
    _require_origins_hold(opened, checked, inputs)
    _require_same_predictions(opened, inputs, predict_rows(predictor, checked))
    return opened


def _rows_to_check(rows: pl.DataFrame) -> pl.DataFrame:
    """Rows from all over, and one with a missing value for each column that has any."""
    spread = np.linspace(0, rows.height - 1, _CHECKED_ROWS).astype(int)
    with_missing = [column.is_null().arg_max() or 0 for column in rows if column.has_nulls()]
    return rows[np.unique([*spread, *with_missing])]


def _require_origins_hold(opened: OpenedModel, rows: pl.DataFrame, inputs: np.ndarray) -> None:
    """
    Mix the rows with others, column by column. Each input must follow its own column.

    There is a mix for each bit of a column's position, so any two columns are parted in some mix.
    """
    if len(inputs) != len(opened.origins):
        raise Unreadable("its inputs could not be traced to the table's columns")
    for bit in range(max(1, (rows.width - 1).bit_length())):
        moved = {name for position, name in enumerate(rows.columns) if position >> bit & 1}
        columns = [column.reverse() if column.name in moved else column for column in rows]
        mixed = opened.encode(pl.DataFrame(columns))
        stays = [origin.columns.isdisjoint(moved) for origin in opened.origins]
        moves = [origin.columns <= moved for origin in opened.origins]
        if not _close(mixed[stays], inputs[stays]) or not _close(mixed[moves], inputs[moves, ::-1]):
            raise Unreadable("its inputs could not be traced to the table's columns")


def _close(first: np.ndarray, second: np.ndarray) -> bool:
    return np.allclose(first, second, rtol=1e-9, atol=0, equal_nan=True)


def _require_same_predictions(opened: OpenedModel, inputs: np.ndarray, raw: np.ndarray) -> None:
    core = opened.core
    if isinstance(core, Coefficients):
        found = (core.weights @ inputs).T + core.base
        size = (np.abs(core.weights) @ np.abs(inputs)).max() + np.abs(core.base).max()
        # It computes in single precision if its table has it.
        tolerance = 1e-5 * size
    else:
        found = core.raw(_sum_leaves(core, inputs), opened.predictor.model.link, raw.shape[1])
        precision = 1e-9
        if core.single_precision:  # it rounds after each tree, at the size of its running sum
            precision = 2 * float(np.finfo(np.float32).eps) * (4 + np.sqrt(core.tree_count))
        tolerance = precision * (np.abs(raw).max() + np.abs(core.base).max())
    if found.shape != raw.shape or not (np.abs(found - raw) <= tolerance).all():
        raise Unreadable("the model as it was read does not give the model's own predictions")


def _sum_leaves(ensemble: Ensemble, inputs: np.ndarray) -> np.ndarray:
    """(rows, outputs) the sum of the leaves that each row reaches."""
    rows = np.arange(inputs.shape[1])
    sums = np.zeros((ensemble.outputs, len(rows)))
    for batch in ensemble.batches:
        compared = batch.split_inputs(inputs)
        nodes = np.repeat(batch.roots[:, None], len(rows), axis=1)  # (trees, rows)
        while (batch.column[nodes] >= 0).any():
            goes_right = compared[batch.input_index[nodes], rows] > batch.threshold[nodes]
            nodes = batch.children[nodes, goes_right.astype(np.intp)]
        leaves = batch.values[:, nodes].sum(axis=1)
        sums[batch.first_output : batch.first_output + len(leaves)] += leaves
    return sums.T
