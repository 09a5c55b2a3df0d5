"""The rows that show a broken rule, in a form that can be saved, drawn, and given to the model."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import date
from decimal import Decimal
from functools import cached_property
from io import BytesIO
from typing import Any, Literal

import numpy as np
import polars as pl

from icereport.results.axis import Axis

Cell = str | bool | int | float | None
# How to get these objects back from their text, by pandas' word for them.
_OBJECTS: dict[str, Callable[[Any], Any]] = {"date": date.fromisoformat, "decimal": Decimal}


@dataclass(frozen=True)
class SavedColumn:
    """A pandas column, as JSON can hold it."""

    label: str | int | tuple[str | int, ...]
    dtype: str  # of a category, that of its levels. Of objects, their kind if it is in `_OBJECTS`.
    cells: tuple[Cell, ...]  # a category's codes
    categories: tuple[Cell, ...] | None = None
    ordered: bool = False


@dataclass(frozen=True, eq=False)
class SavedRows:
    """A few rows, in the container and the dtypes that the model takes."""

    container: Literal["pandas", "polars", "arrow", "numpy", "sparse"]
    columns: tuple[SavedColumn, ...] = ()  # of a pandas frame or a matrix
    arrow_file: bytes = b""  # of the others
    index: tuple[SavedColumn, ...] = ()  # its levels, for a model that reads the rows' labels

    @classmethod
    def of(cls, rows: Any) -> "SavedRows":
        """Record a frame or a matrix."""
        import pandas as pd
        from scipy import sparse

        if isinstance(rows, pd.DataFrame):
            index = () if isinstance(rows.index, pd.RangeIndex) else _saved_index(rows.index)
            saved = cls("pandas", _saved_columns(rows), index=index)
        elif sparse.issparse(rows):
            saved = cls("sparse", _saved_columns(pd.DataFrame(rows.toarray())))
        elif isinstance(rows, np.ndarray):
            saved = cls("numpy", _saved_columns(pd.DataFrame(rows)))
        else:
            file = BytesIO()
            frame = pl.DataFrame(rows)
            objects = [column for column in frame if column.dtype == pl.Object]
            texts = [pl.Series(one.name, list(map(str, one))) for one in objects]
            frame.with_columns(texts).write_ipc(file)
            is_polars = isinstance(rows, pl.DataFrame)
            saved = cls("polars" if is_polars else "arrow", arrow_file=file.getvalue())
        # JSON holds some objects only as text, so the rows are kept until it is saved.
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
        if self.index:
            names = [one.label if isinstance(one.label, str) else None for one in self.index]
            levels = [pd.Index(_restored(one)) for one in self.index]
            return restored.set_index(levels).rename_axis(index=names)
        return restored

    def two_from(self, start: int) -> "SavedRows":
        """Two of the rows."""
        if self.arrow_file:
            two = self.of(pl.read_ipc(self.arrow_file).slice(start, 2))
            return SavedRows(self.container, arrow_file=two.arrow_file)

        def cut(columns: tuple[SavedColumn, ...]) -> tuple[SavedColumn, ...]:
            return tuple(replace(one, cells=one.cells[start : start + 2]) for one in columns)

        return SavedRows(self.container, cut(self.columns), index=cut(self.index))


@dataclass(frozen=True)
class DrawnChange:
    """One change of a feature along one drawn curve."""

    feature: str
    row: int  # among those that have curves
    start: int | None  # a point of the grid, or None for the row's own value
    end: int  # "missing" comes after the grid's last point


@dataclass(frozen=True, eq=False)
class DrawnWitnesses:
    """The rows for the worst breaches in the drawn curves, which only the table could give."""

    changes: tuple[DrawnChange, ...]
    rows: SavedRows  # two for each change

    def rows_of(self, change: DrawnChange) -> SavedRows:
        """Before and after one of the changes."""
        return self.rows.two_from(2 * self.changes.index(change))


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
        name = tuple(map(_plain, label)) if isinstance(label, tuple) else _plain(label)
        if column.dtype == "category":
            codes = tuple(column.cat.codes.tolist())
            levels = column.cat.categories.to_series()
            saved = SavedColumn(name, _dtype(levels), codes, _cells(levels), column.cat.ordered)
        else:
            saved = SavedColumn(name, _dtype(column), _cells(column))
        columns.append(saved)
    return tuple(columns)


def _saved_index(index: Any) -> tuple[SavedColumn, ...]:
    levels = [index.get_level_values(level) for level in range(index.nlevels)]
    return tuple(_saved_columns(level.to_frame(index=False))[0] for level in levels)


def _plain(label: Any) -> str | int:
    return label if isinstance(label, str | int) else str(label)


def _dtype(column: Any) -> str:
    from pandas.api.types import infer_dtype

    if column.dtype == object and (kind := infer_dtype(column)) in _OBJECTS:
        return kind
    return str(column.dtype)


def _cells(column: Any) -> tuple[Cell, ...]:
    cells = []
    for value, is_missing in zip(column.tolist(), column.isna(), strict=True):
        is_plain = isinstance(value, str | int | float) and value not in (np.inf, -np.inf)
        cells.append(None if is_missing else value if is_plain else str(value))
    return tuple(cells)


def _restored(column: SavedColumn) -> Any:
    import pandas as pd

    if column.categories is None:
        return _series(column.cells, column.dtype)
    levels = pd.Index(_series(column.categories, column.dtype))
    return pd.Categorical.from_codes(column.cells, levels, column.ordered)


def _series(cells: tuple[Cell, ...], dtype: str) -> Any:
    import pandas as pd

    if dtype in _OBJECTS:
        return pd.Series([cell and _OBJECTS[dtype](cell) for cell in cells], dtype=object)
    values = pd.Series([np.nan if cell is None else cell for cell in cells], dtype=object)
    if not dtype.startswith("interval"):
        return values.astype(dtype)
    kind = pd.IntervalDtype(dtype)
    ends = values.str[1:-1].str.split(", ", expand=True).astype(kind.subtype)  # as in "(0, 5]"
    return pd.Series(pd.IntervalIndex.from_arrays(ends[0], ends[1], kind.closed))
