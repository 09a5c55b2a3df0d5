"""The rows that show a broken rule, in a form that can be saved, drawn, and given to the model."""

from dataclasses import dataclass
from functools import cached_property
from io import BytesIO
from typing import Any, Literal

import numpy as np
import polars as pl

from icereport.results.axis import Axis

Cell = str | bool | int | float | None


@dataclass(frozen=True)
class SavedColumn:
    """A pandas column, as JSON can hold it."""

    label: str | int
    dtype: str
    cells: tuple[Cell, ...]  # a category's codes
    categories: tuple[Cell, ...] | None = None
    ordered: bool = False


@dataclass(frozen=True, eq=False)
class SavedRows:
    """A few rows, in the container and the dtypes that the model takes."""

    container: Literal["pandas", "polars", "arrow", "numpy", "sparse"]
    columns: tuple[SavedColumn, ...] = ()  # of a pandas frame or a matrix
    arrow_file: bytes = b""  # of the others

    @classmethod
    def of(cls, rows: Any) -> "SavedRows":
        """Record a frame or a matrix."""
        import pandas as pd
        from scipy import sparse

        if isinstance(rows, pd.DataFrame):
            saved = cls("pandas", _saved_columns(rows))
        elif sparse.issparse(rows):
            saved = cls("sparse", _saved_columns(pd.DataFrame(rows.toarray())))
        elif isinstance(rows, np.ndarray):
            saved = cls("numpy", _saved_columns(pd.DataFrame(rows)))
        else:
            file = BytesIO()
            pl.DataFrame(rows).write_ipc(file)
            is_polars = isinstance(rows, pl.DataFrame)
            saved = cls("polars" if is_polars else "arrow", arrow_file=file.getvalue())
        # JSON holds levels such as intervals only as text, so the rows are kept until it is saved.
        vars(saved)["rows"] = rows
        return saved

    @cached_property
    def rows(self) -> Any:
        """The frame or the matrix."""
        if self.container in ("polars", "arrow"):
            frame = pl.read_ipc(self.arrow_file)
            return frame if self.container == "polars" else frame.to_arrow()

        import pandas as pd
        from scipy import sparse

        restored = pd.DataFrame({column.label: _restored(column) for column in self.columns})
        if self.container == "numpy":
            return restored.to_numpy()
        if self.container == "sparse":
            return sparse.csr_matrix(restored.to_numpy())
        return restored


@dataclass(frozen=True, eq=False)
class WitnessRecord:
    """
    One change to a feature that breaks a rule.

    An interaction shows only when the change is made twice, so it has two curves and other rules
    have one. The second is another row's or, for a pair, the same row's at another partner value.
    """

    rows: SavedRows  # two
    counterpart: SavedRows | None  # the other two, for an interaction
    axis: Axis  # the feature's whole range
    curves: np.ndarray  # (curves, G)
    quantity: str  # what they show: "log-odds of churn"
    names: tuple[str, ...]  # (curves) "row 17", or "debt = 0.8"
    ends: np.ndarray  # (2) the change's first and last position on the axis; NaN is missing
    predictions: np.ndarray  # (curves, 2) the model's own, at those ends


def _saved_columns(frame: Any) -> tuple[SavedColumn, ...]:
    columns = []
    for label, column in frame.items():
        name = label if isinstance(label, str | int) else str(label)
        if column.dtype == "category":
            codes = tuple(column.cat.codes.tolist())
            categories = _cells(column.cat.categories.to_series())
            columns.append(SavedColumn(name, "category", codes, categories, column.cat.ordered))
        else:
            columns.append(SavedColumn(name, str(column.dtype), _cells(column)))
    return tuple(columns)


def _cells(column: Any) -> tuple[Cell, ...]:
    cells = []
    for value, is_missing in zip(column.tolist(), column.isna(), strict=True):
        is_plain = isinstance(value, str | int | float) and value not in (np.inf, -np.inf)
        cells.append(None if is_missing else value if is_plain else str(value))
    return tuple(cells)


def _restored(column: SavedColumn) -> Any:
    import pandas as pd

    if column.categories is not None:
        return pd.Categorical.from_codes(column.cells, column.categories, column.ordered)
    cells = [np.nan if cell is None else cell for cell in column.cells]
    return pd.Series(cells, dtype=object).astype(column.dtype)
