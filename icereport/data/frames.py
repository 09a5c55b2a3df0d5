"""Converts frames and arrays to a `Table`. Rows are sampled before anything is converted."""

from collections import Counter
from collections.abc import Collection, Hashable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import polars as pl
from scipy import sparse

from icereport.data.layout import Layout, SparseForm
from icereport.data.levels import Levels, coded
from icereport.data.names import name_key, safe_name
from icereport.data.pandas_edge import from_pandas
from icereport.data.sampling import has_levels, pool_positions, streamed_pool, unusual_positions
from icereport.data.spare import spare_of_frame
from icereport.data.table import Table
from icereport.errors import DataError, LimitError, listing, one_line
from icereport.settings import Settings
from icereport.settings.limits import POOL_ROWS

_SPARSE_CELLS = 25_000_000  # the pool is held dense, so a wide sparse matrix has a smaller one
_MOST_SPARSE_CELLS = 250_000_000


def as_table(
    X: Any,
    settings: Settings,
    wanted: Collection[str] | None = None,
    optional: Collection[str] = (),
) -> Table:
    """Convert a pandas, polars or Arrow table, or a two-dimensional array.

    With `wanted`, only the columns of a frame that may match those names, or the `optional` ones,
    are read.
    """
    if isinstance(X, Table):
        return X
    if wanted and optional and isinstance(X, pd.DataFrame | pl.DataFrame | pl.LazyFrame):
        wanted = [*wanted, *_held(X, optional)]
    if isinstance(X, pd.DataFrame):
        table = _from_pandas_frame(X, settings, wanted)
        names = list(X.columns)
    elif isinstance(X, pl.DataFrame):
        table = _from_polars_frame(X, settings, wanted)
        names = X.columns
    elif isinstance(X, pl.LazyFrame):
        table = _from_lazy_frame(X, settings, wanted)
        names = X.collect_schema().names()
    elif hasattr(X, "__arrow_c_stream__") and hasattr(X, "column_names"):
        return as_table(pl.DataFrame(X), settings, wanted, optional).with_layout(container="arrow")
    else:
        return _from_array(X, settings)
    spare = spare_of_frame(X, table.frame.columns, table.positions)
    return replace(table, given_names=tuple(map(str, names)), spare=spare)


def from_polars(
    pool: pl.DataFrame, positions: np.ndarray, total_rows: int, unusual: np.ndarray | None = None
) -> Table:
    """Convert `pool`, which holds the rows at `positions` of a table of `total_rows`."""
    labels: dict[str, Hashable] = {safe_name(name): name for name in pool.columns}
    pool = pl.DataFrame([column.alias(safe_name(column.name)) for column in pool])
    converted = [_from_polars_column(column) for column in pool]
    categories = {}
    for column, levels in converted:
        if levels is not None and pool.schema[column.name] in (pl.Enum, pl.Categorical):
            categories[column.name] = pd.CategoricalDtype(list(levels.values))
    layout = Layout("polars", labels, pandas_dtypes=categories, polars_dtypes=dict(pool.schema))
    return _assemble(converted, layout, positions, total_rows, unusual)


def _held(X: Any, names: Collection[str]) -> list[str]:
    """Those of `names` that a frame has a column for."""
    labels = X.collect_schema() if isinstance(X, pl.LazyFrame) else X.columns
    keys = set(map(name_key, labels))
    return [name for name in names if name_key(name) in keys]


def _columns_to_read(names: Iterable[Any], wanted: Collection[str] | None) -> list[int]:
    keys = [name_key(name) for name in names]
    wanted_keys = {name_key(name) for name in wanted or ()}
    # If a wanted name is absent, all are kept, so that the error can suggest one.
    if not wanted_keys or not wanted_keys.issubset(keys):
        return list(range(len(keys)))
    return [position for position, key in enumerate(keys) if key in wanted_keys]


def _from_polars_frame(
    X: pl.DataFrame, settings: Settings, wanted: Collection[str] | None
) -> Table:
    positions = pool_positions(X.shape, settings)
    columns = map(X.to_series, _columns_to_read(X.columns, wanted))
    frame = pl.DataFrame({column.name: column for column in columns})
    positions, unusual = _with_unusual(positions, X.height, frame.iter_columns())
    return from_polars(frame[positions], positions, X.height, unusual)


def _from_lazy_frame(X: pl.LazyFrame, settings: Settings, wanted: Collection[str] | None) -> Table:
    try:
        # By position, because polars reads some names, such as `*`, as patterns.
        rows = X.select(pl.nth(_columns_to_read(X.collect_schema(), wanted)))
        return from_polars(*streamed_pool(rows, settings))
    except (OSError, pl.exceptions.PolarsError) as error:
        raise DataError(
            f"The LazyFrame could not be collected ({one_line(error)}); mend its query."
        ) from None


def _from_polars_column(column: pl.Series) -> tuple[pl.Series, Levels | None]:
    dtype = column.dtype
    if dtype.is_numeric() or dtype in (pl.Date, pl.Datetime, pl.Duration):
        return column, None
    if dtype == pl.Null:
        return column.cast(pl.Float64), None
    if dtype.is_nested() or dtype == pl.Object:
        levels = Levels(tuple(column.to_list()), opaque=True)
        return levels.column(column.name, np.arange(len(column))), levels
    return coded(column)


def _from_pandas_frame(
    X: pd.DataFrame, settings: Settings, wanted: Collection[str] | None
) -> Table:
    columns = _columns_to_read(X.columns, wanted)
    if len(columns) < X.shape[1]:
        X = X.iloc[:, columns]
    positions = pool_positions(X.shape, settings)
    whole = _comparable((column for _, column in X.items()), positions)
    positions, unusual = _with_unusual(positions, len(X), whole)
    pool = X
    if len(positions) < len(X):
        pool = X.iloc[positions]
    names = [safe_name(label) for label in X.columns]
    repeated = [name for name, count in Counter(names).items() if count > 1]
    if repeated:
        raise DataError(
            f"More than one column is named {listing(repeated)}; rename or drop the extra ones."
        )
    converted = [from_pandas(safe_name(label), column) for label, column in pool.items()]
    layout = Layout(
        "pandas",
        labels=dict(zip(names, X.columns, strict=True)),
        pandas_dtypes=dict(zip(names, X.dtypes, strict=True)),
    )
    return _assemble(converted, layout, positions, len(X), unusual)


def _from_array(X: Any, settings: Settings) -> Table:
    array = _as_matrix(X)
    total_rows, width = array.shape
    if sparse.issparse(array):
        positions = _sparse_pool_positions(array.shape, settings)
        positions, unusual = _with_sparse_extremes(positions, array)
        pool = array[positions].toarray()
        layout = Layout("sparse", array_dtype=pool.dtype, sparse_form=SparseForm(type(array)))
    else:
        positions = pool_positions(array.shape, settings)
        whole = _comparable((pd.Series(column) for column in np.asarray(array).T), positions)
        positions, unusual = _with_unusual(positions, total_rows, whole)
        pool = np.asarray(array[positions])
        layout = Layout("numpy", array_dtype=pool.dtype)
    labels = settings.feature_names or [f"x{index}" for index in range(width)]
    if len(labels) != width:
        raise DataError(
            f"X has {width} columns, so `feature_names` needs as many, not {len(labels)}."
        )
    converted = [
        from_pandas(safe_name(label), pd.Series(pool[:, index]))
        for index, label in enumerate(labels)
    ]
    return replace(_assemble(converted, layout, positions, total_rows, unusual), named=False)


def _with_unusual(
    sampled: np.ndarray, total_rows: int, columns: Iterable[pl.Series]
) -> tuple[np.ndarray, np.ndarray | None]:
    """The positions of all the rows to hold, and of the unusual ones among them."""
    if len(sampled) == total_rows:
        return sampled, None
    unusual = unusual_positions(columns, sampled)
    return np.union1d(sampled, unusual), unusual


def _comparable(columns: Iterable[pd.Series], sampled: np.ndarray) -> Iterator[pl.Series]:
    """Whole columns as numbers, times or codes. Free text has no unusual values."""
    for column in columns:
        sample, levels = from_pandas("", column.iloc[sampled])
        if levels is None:
            whole, levels = from_pandas("", column)  # text may lie further down
            if levels is None:
                yield whole
        elif has_levels(sample):
            yield pl.Series(pd.factorize(column)[0])


def _with_sparse_extremes(sampled: np.ndarray, array: Any) -> tuple[np.ndarray, np.ndarray | None]:
    """`_with_unusual` for a sparse matrix, in which a rare level is a column's greatest value."""
    if len(sampled) == array.shape[0]:
        return sampled, None
    by_column = array.tocsc()
    extremes = np.asarray([by_column.argmin(axis=0), by_column.argmax(axis=0)]).ravel()
    unusual = np.setdiff1d(extremes, sampled)[: _SPARSE_CELLS // array.shape[1]]
    return np.union1d(sampled, unusual), unusual


def _sparse_pool_positions(shape: tuple[int, int], settings: Settings) -> np.ndarray:
    width = max(1, shape[1])
    positions = pool_positions(shape, settings, min(POOL_ROWS, _SPARSE_CELLS // width))
    if len(positions) * width > _MOST_SPARSE_CELLS:
        raise LimitError(
            f"Rows x columns of the sparse matrix comes to {len(positions) * width:,}, past the "
            f"limit of {_MOST_SPARSE_CELLS:,}; lower `rows`."
        )
    return positions


def _as_matrix(X: Any) -> Any:
    """A two-dimensional array, dense or sparse, whose rows can be picked by position."""
    array = X
    if sparse.issparse(X):
        array = X.tocsr()
    elif isinstance(X, list | tuple):
        array = pd.DataFrame(list(X)).to_numpy()  # NumPy would turn numbers among text into text
    elif getattr(X, "ndim", None) == 2:
        array = np.asarray(X)  # such as a tensor
    if (isinstance(array, np.ndarray) or sparse.issparse(array)) and array.ndim == 2:
        return array
    given = type(X).__name__
    if hasattr(X, "shape"):
        given += f" of shape {X.shape}"
    raise DataError(
        f"X must be a pandas or polars frame or a two-dimensional array, not a {given}."
    )


def _assemble(
    converted: Sequence[tuple[pl.Series, Levels | None]],
    layout: Layout,
    positions: np.ndarray,
    total_rows: int,
    unusual: np.ndarray | None,
) -> Table:
    frame = pl.DataFrame([column for column, _ in converted]).rechunk()
    levels = {column.name: levels for column, levels in converted if levels is not None}
    layout = replace(layout, levels=levels)
    return Table(frame, layout, positions, total_rows, unusual_positions=unusual)
