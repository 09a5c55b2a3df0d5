"""Turning rows of the polars table into the container, names and dtypes that the model expects."""

from collections.abc import Collection, Hashable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np
import pandas as pd
import polars as pl

from icereport.inputs.levels import Levels, codes_of
from icereport.inputs.pandas_edge import to_pandas

Container = Literal["pandas", "polars", "numpy", "arrow"]
_BY_COLUMN = ("labels", "levels", "pandas_dtypes", "polars_dtypes", "written_dates")


@dataclass(frozen=True, eq=False)
class Layout:
    """Each mapping is keyed by the table's column names, which are the user's spelling."""

    container: Container
    labels: dict[str, Hashable] = field(
        default_factory=dict
    )  # the model's spelling, where it differs
    levels: dict[str, Levels] = field(default_factory=dict)
    pandas_dtypes: dict[str, Any] = field(default_factory=dict)
    polars_dtypes: dict[str, Any] = field(default_factory=dict)
    array_dtype: Any = None
    written_dates: dict[str, pl.DataFrame] = field(
        default_factory=dict
    )  # each `date` and its `text` in the file
    dates_as_text: bool = False  # the model was fitted on a file whose dates were never parsed

    def renamed(self, names: Mapping[str, str]) -> "Layout":
        """For the columns in `names` only, under their new names."""
        changes: dict[str, Any] = {
            part: {
                names[name]: value for name, value in getattr(self, part).items() if name in names
            }
            for part in _BY_COLUMN
        }
        return replace(self, **changes)

    def without(self, names: Collection[str]) -> "Layout":
        return self.renamed(
            {name: name for part in _BY_COLUMN for name in getattr(self, part) if name not in names}
        )

    def build(self, frame: pl.DataFrame) -> Any:
        """A fresh object each time, so that a model that changes its input harms nothing."""
        if self.dates_as_text:
            return self._with_written_dates(frame)
        if self.container in ("pandas", "numpy") and self._is_one_block(frame):
            return self._block(frame)
        if self.container == "pandas":
            return self._pandas(frame)
        if self.container == "numpy":
            return self._numpy(frame)
        native = pl.DataFrame({column.name: column for column in map(self._polars_column, frame)})
        return native.to_arrow() if self.container == "arrow" else native

    def _is_one_block(self, frame: pl.DataFrame) -> bool:
        """Floats of one width, which need no work column by column: on a wide table that work is most of the time."""
        for polars_dtype, dtype in ((pl.Float64, np.float64), (pl.Float32, np.float32)):
            if frame.dtypes == [polars_dtype] * frame.width:
                wanted = (
                    [self.pandas_dtypes.get(name) for name in frame.columns]
                    if self.container == "pandas"
                    else [self.array_dtype]
                )
                return all(one is None or one == dtype for one in wanted)
        return False

    def _block(self, frame: pl.DataFrame) -> Any:
        array = frame.to_numpy(order="fortran", writable=True)
        labels = [self.labels.get(name, name) for name in frame.columns]
        return (
            array if self.container == "numpy" else pd.DataFrame(array, columns=labels, copy=False)
        )

    def _with_written_dates(self, frame: pl.DataFrame) -> Any:
        texts = [
            _as_written(column, self.written_dates[column.name])
            for column in frame
            if column.name in self.written_dates
        ]
        return replace(
            self.without(self.written_dates), labels=self.labels, dates_as_text=False
        ).build(frame.with_columns(texts))

    def _pandas(self, frame: pl.DataFrame) -> pd.DataFrame:
        columns = {
            self.labels.get(name, name): to_pandas(
                column, self.levels.get(name), self.pandas_dtypes.get(name)
            )
            for name, column in frame.to_dict().items()
        }
        return pd.DataFrame(columns, copy=False)

    def _numpy(self, frame: pl.DataFrame) -> np.ndarray:
        columns = [self._numpy_column(column) for column in frame]
        kinds = {column.dtype.kind for column in columns}
        dtype = (
            np.result_type(*{column.dtype for column in columns})
            if kinds <= set("iufb")
            else object
        )
        # An integer array is widened when the grid holds fractions, and text is never cut to a fixed width.
        if self.array_dtype is not None and np.can_cast(dtype, self.array_dtype, "same_kind"):
            dtype = self.array_dtype
        array = np.empty((frame.height, frame.width), dtype=dtype, order="F")
        for index, column in enumerate(columns):
            array[:, index] = column
        return array

    def _numpy_column(self, column: pl.Series) -> np.ndarray:
        if (levels := self.levels.get(column.name)) is None:
            return (
                column.cast(pl.Float64).to_numpy()
                if column.dtype.is_decimal()
                else column.to_numpy()
            )
        distinct = levels.objects if column.has_nulls() else levels.objects[:-1]
        if all(isinstance(value, int | float) for value in distinct):
            distinct = np.array(distinct.tolist())
        return distinct[codes_of(column)]

    def _polars_column(self, column: pl.Series) -> pl.Series:
        label = str(self.labels.get(column.name, column.name))
        if (levels := self.levels.get(column.name)) is None:
            return column.alias(label)
        dtype = self.polars_dtypes.get(column.name)
        if isinstance(dtype, pl.Enum):
            dtype = pl.Enum(list(dict.fromkeys((*dtype.categories, *levels.labels))))
        return pl.Series(label, list(levels.values), dtype=dtype, strict=False).gather(
            column.to_physical()
        )


def _as_written(dates: pl.Series, written: pl.DataFrame) -> pl.Series:
    """A date that the file does not hold is spelt the ISO way."""
    text = dates.replace_strict(
        written["date"], written["text"], default=None, return_dtype=pl.String
    )
    return text.zip_with(text.is_not_null(), dates.dt.to_string("iso"))
