"""Turns rows of the polars table into the container, names and dtypes that the model expects."""

from collections.abc import Collection, Hashable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np
import pandas as pd
import polars as pl

from icereport.data.derived.computing import Derivation
from icereport.data.levels import Levels, are_numbers, codes_of
from icereport.data.pandas_edge import to_pandas
from icereport.data.prepare import Preparation

Container = Literal["pandas", "polars", "numpy", "arrow", "sparse"]
INDEX = "(index)"  # the column that gives each row's place in `Layout.index`, if there is one
_FIELDS_BY_COLUMN = ("labels", "levels", "pandas_dtypes", "polars_dtypes", "written_dates")


@dataclass(frozen=True, eq=False)
class Layout:
    """The form in which a model takes its rows. Each mapping is keyed by the table's names."""

    container: Container
    # The model's name for a column, where it differs from the table's.
    labels: dict[str, Hashable] = field(default_factory=dict)
    # The real values of each nominal column.
    levels: dict[str, Levels] = field(default_factory=dict)
    # The dtype to give a column in each kind of container, where it is known.
    pandas_dtypes: dict[str, Any] = field(default_factory=dict)
    polars_dtypes: dict[str, Any] = field(default_factory=dict)
    array_dtype: Any = None
    # For dates read from a file: a frame of each `date` and its `text` there.
    written_dates: dict[str, pl.DataFrame] = field(default_factory=dict)
    # The model was fitted on a file whose dates were never parsed.
    dates_as_text: bool = False
    sparse_form: "SparseForm | None" = None  # for the container "sparse"
    # The steps between the features and the model's columns, in the order that they are taken.
    derivation: Derivation | None = None
    preparation: Preparation | None = None
    index: pd.Index | None = None  # the rows' own labels, for a model that reads them

    def renamed(self, names: Mapping[str, str]) -> "Layout":
        """The layout of the columns in `names` only, under their new names."""
        changes: dict[str, Any] = {}
        for field_name in _FIELDS_BY_COLUMN:
            entries = getattr(self, field_name).items()
            changes[field_name] = {names[name]: value for name, value in entries if name in names}
        return replace(self, **changes)

    def without(self, names: Collection[str]) -> "Layout":
        """The layout of every column but those in `names`."""
        changes: dict[str, Any] = {}
        for field_name in _FIELDS_BY_COLUMN:
            entries = getattr(self, field_name).items()
            changes[field_name] = {name: value for name, value in entries if name not in names}
        return replace(self, **changes)

    def build(self, frame: pl.DataFrame) -> Any:
        """The model's input. It is new each time, so a model that changes it harms nothing."""
        if self.derivation is not None:
            layout, frame = self.after_derivation(frame)
            return layout.build(frame)
        if self.preparation is not None:
            prepared = self.preparation.apply(frame, replace(self, preparation=None).build)
            return self._with_index(prepared, frame)
        if self.index is not None:
            return self._with_index(replace(self, index=None).build(frame.drop(INDEX)), frame)
        if self.container == "sparse" and self.sparse_form is not None:
            return self.sparse_form.build(replace(self, container="numpy").build(frame))
        if self.dates_as_text:
            return self._build_with_written_dates(frame)
        if self.container in ("pandas", "numpy") and self._is_float_matrix(frame):
            return self._build_float_matrix(frame)
        if self.container == "pandas":
            return self._build_pandas(frame)
        if self.container == "numpy":
            return self._build_numpy(frame)
        built = pl.DataFrame({column.name: column for column in map(self._polars_column, frame)})
        if self.container == "arrow":
            return built.to_arrow()
        return built

    def after_derivation(self, frame: pl.DataFrame) -> tuple["Layout", pl.DataFrame]:
        """The rows with their derived columns, and the layout that is left to apply to them."""
        if self.derivation is None:
            return self, frame
        places = [frame.get_column(INDEX)] if self.index is not None else []
        frame, levels = self.derivation.apply(frame, self.levels)
        frame = frame.with_columns(places)
        layout = replace(self, derivation=None, levels=levels)
        for derived in self.derivation.columns:
            if levels.get(derived.name) is not self.levels.get(derived.name):
                layout = layout.with_all_categories(derived.name)
        return layout, frame

    def with_all_categories(self, name: str) -> "Layout":
        """Add every level to a pandas category, which would make one that it lacks missing."""
        dtype = self.pandas_dtypes.get(name)
        if not isinstance(dtype, pd.CategoricalDtype):
            return self
        added = [value for value in self.levels[name].values if value not in dtype.categories]
        if not added:
            return self
        wider = pd.CategoricalDtype([*dtype.categories, *added], dtype.ordered)
        return replace(self, pandas_dtypes={**self.pandas_dtypes, name: wider})

    def with_column_of(self, other: "Layout", name: str) -> "Layout":
        """A copy that treats one column as `other` does, but keeps any label that it has for it."""
        changes: dict[str, Any] = {}
        for field_name in _FIELDS_BY_COLUMN:
            entries = dict(getattr(self, field_name))
            if field_name != "labels":
                entries.pop(name, None)
            if name in getattr(other, field_name):
                entries.setdefault(name, getattr(other, field_name)[name])
            changes[field_name] = entries
        return replace(self, **changes)

    def _with_index(self, built: Any, frame: pl.DataFrame) -> Any:
        if self.index is not None and isinstance(built, pd.DataFrame):
            built.index = self.index[frame.get_column(INDEX).to_numpy()]
        return built

    def _is_float_matrix(self, frame: pl.DataFrame) -> bool:
        """Floats of one width can skip the work on each column, which is slow on a wide table."""
        for polars_dtype, numpy_dtype in ((pl.Float64, np.float64), (pl.Float32, np.float32)):
            if frame.dtypes != [polars_dtype] * frame.width:
                continue
            wanted = [self.array_dtype]
            if self.container == "pandas":
                wanted = [self.pandas_dtypes.get(name) for name in frame.columns]
            return all(dtype is None or dtype == numpy_dtype for dtype in wanted)
        return False

    def _build_float_matrix(self, frame: pl.DataFrame) -> Any:
        array = frame.to_numpy(order="fortran", writable=True)
        if self.container == "numpy":
            return array
        # An Index makes a MultiIndex of tuples, as the labels of one are.
        labels = pd.Index([self.labels.get(name, name) for name in frame.columns])
        return pd.DataFrame(array, columns=labels, copy=False)

    def _build_with_written_dates(self, frame: pl.DataFrame) -> Any:
        texts = [
            _as_written(column, self.written_dates[column.name])
            for column in frame
            if column.name in self.written_dates
        ]
        layout = replace(self.without(self.written_dates), labels=self.labels, dates_as_text=False)
        return layout.build(frame.with_columns(texts))

    def _build_pandas(self, frame: pl.DataFrame) -> pd.DataFrame:
        columns = {}
        for name, column in frame.to_dict().items():
            label = self.labels.get(name, name)
            columns[label] = to_pandas(column, self.levels.get(name), self.pandas_dtypes.get(name))
        return pd.DataFrame(columns, copy=False)

    def _build_numpy(self, frame: pl.DataFrame) -> np.ndarray:
        columns = [self._numpy_column(column) for column in frame]
        dtypes = {column.dtype for column in columns}
        dtype: Any = object
        if all(one.kind in "iufb" for one in dtypes):
            dtype = np.result_type(*dtypes)
        # The array's own dtype is kept unless it would cut fractions to integers or shorten text.
        if self.array_dtype is not None and np.can_cast(dtype, self.array_dtype, "same_kind"):
            dtype = self.array_dtype
        array = np.empty((frame.height, frame.width), dtype=dtype, order="F")
        for index, column in enumerate(columns):
            array[:, index] = column
        return array

    def _numpy_column(self, column: pl.Series) -> np.ndarray:
        levels = self.levels.get(column.name)
        if levels is None:
            if column.dtype.is_decimal():
                column = column.cast(pl.Float64)
            return column.to_numpy()
        values = levels.objects
        if not column.has_nulls():
            values = values[:-1]  # the missing value would turn integers into floats
        if are_numbers(values):
            values = np.array(values.tolist())
        return values[codes_of(column)]

    def _polars_column(self, column: pl.Series) -> pl.Series:
        label = str(self.labels.get(column.name, column.name))
        levels = self.levels.get(column.name)
        if levels is None:
            return column.alias(label)
        dtype = self.polars_dtypes.get(column.name)
        if isinstance(dtype, pl.Enum):
            categories = dict.fromkeys((*dtype.categories, *levels.labels))
            dtype = pl.Enum(list(categories))
        values = pl.Series(label, list(levels.values), dtype=dtype, strict=False)
        return values.gather(column.to_physical())


@dataclass(frozen=True, eq=False)
class SparseForm:
    """How the user's matrix stores its values."""

    kind: Any  # SciPy's csr_matrix or csr_array
    # The positions of the columns that store zeros, and leave out missing values instead.
    zero_storing: tuple[int, ...] = ()

    def build(self, values: np.ndarray) -> Any:
        """The CSR form of dense (rows, columns) values."""
        is_stored = values != 0
        columns = list(self.zero_storing)
        is_stored[:, columns] = ~np.isnan(values[:, columns])
        row_starts = np.concatenate([[0], np.cumsum(is_stored.sum(axis=1))])
        # scikit-learn's trees take only 32-bit indices.
        indices = np.nonzero(is_stored)[1].astype(np.int32)
        parts = (values[is_stored], indices, row_starts.astype(np.int32))
        return self.kind(parts, shape=values.shape)


def _as_written(dates: pl.Series, written: pl.DataFrame) -> pl.Series:
    """Each date as the file spelt it. One that the file does not hold is spelt the ISO way."""
    text = dates.replace_strict(
        written["date"], written["text"], default=None, return_dtype=pl.String
    )
    return text.zip_with(text.is_not_null(), dates.dt.to_string("iso"))
