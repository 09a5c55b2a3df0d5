"""Frames and arrays become a `Table`. Rows are sampled before anything is converted."""

from collections import Counter
from collections.abc import Collection, Hashable, Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import polars as pl
from scipy import sparse

from icereport.errors import DataError, listing, one_line
from icereport.inputs.layout import Layout
from icereport.inputs.levels import Levels, coded
from icereport.inputs.names import name_key, safe_name
from icereport.inputs.pandas_edge import from_pandas
from icereport.inputs.sampling import pool_positions, streamed_pool
from icereport.inputs.table import Table
from icereport.settings import Settings


def as_table(X: Any, settings: Settings, wanted: Collection[str] | None = None) -> Table:
    """With `wanted`, only the columns of a frame that may be those are read."""
    if isinstance(X, Table):
        return X
    table = _converted(X, settings, wanted)
    names = X.collect_schema() if isinstance(X, pl.LazyFrame) else getattr(X, "columns", ())
    return replace(table, given_names=table.given_names or tuple(map(str, names)))


def _converted(X: Any, settings: Settings, wanted: Collection[str] | None) -> Table:
    if isinstance(X, pd.DataFrame):
        places = _places(X.columns, wanted)
        return _from_pandas(X if len(places) == X.shape[1] else X.iloc[:, places], settings)
    if isinstance(X, pl.DataFrame):
        positions = pool_positions(X.shape, settings)
        columns = map(X.to_series, _places(X.columns, wanted))
        return from_polars(
            pl.DataFrame({column.name: column for column in columns})[positions],
            positions,
            X.height,
        )
    if isinstance(X, pl.LazyFrame):
        return _from_lazy(X, settings, wanted)
    if hasattr(X, "__arrow_c_stream__") and hasattr(X, "column_names"):
        return as_table(pl.DataFrame(X), settings, wanted).with_layout(container="arrow")
    return _from_array(X, settings)


def _places(names: Iterable[Any], wanted: Collection[str] | None) -> list[int]:
    keys = [name_key(name) for name in names]
    wanted_keys = {name_key(name) for name in wanted or ()}
    # With a name unmatched, all are kept, so that the message can suggest one.
    keeps_all = not wanted_keys or not wanted_keys <= set(keys)
    return [at for at, key in enumerate(keys) if keeps_all or key in wanted_keys]


def _from_lazy(X: pl.LazyFrame, settings: Settings, wanted: Collection[str] | None) -> Table:
    try:
        # By position, because polars reads some names, such as `*`, as patterns.
        return from_polars(
            *streamed_pool(X.select(pl.nth(_places(X.collect_schema(), wanted))), settings)
        )
    except (OSError, pl.exceptions.PolarsError) as error:
        raise DataError(
            f"The LazyFrame could not be collected ({one_line(error)}); mend its query."
        ) from None


def from_polars(pool: pl.DataFrame, positions: np.ndarray, total_rows: int) -> Table:
    """`pool` holds the rows at `positions` of a table of `total_rows`."""
    labels: dict[str, Hashable] = {safe_name(name): name for name in pool.columns}
    pool = pl.DataFrame([column.alias(safe_name(column.name)) for column in pool])
    converted = [_polars_column(column) for column in pool]
    categories = {
        column.name: pd.CategoricalDtype(list(levels.values))
        for column, levels in converted
        if levels is not None and pool.schema[column.name] in (pl.Enum, pl.Categorical)
    }
    layout = Layout("polars", labels, pandas_dtypes=categories, polars_dtypes=dict(pool.schema))
    return _assemble(converted, layout, positions, total_rows)


def _polars_column(column: pl.Series) -> tuple[pl.Series, Levels | None]:
    dtype = column.dtype
    if dtype.is_numeric() or dtype in (pl.Date, pl.Datetime, pl.Duration):
        return column, None
    if dtype == pl.Null:
        return column.cast(pl.Float64), None
    if dtype.is_nested() or dtype == pl.Object:
        levels = Levels(tuple(column.to_list()), opaque=True)
        return levels.column(column.name, np.arange(len(column))), levels
    return coded(column)


def _from_pandas(X: pd.DataFrame, settings: Settings) -> Table:
    positions = pool_positions(X.shape, settings)
    pool = X if len(positions) == len(X) else X.iloc[positions]
    names = _distinct([safe_name(label) for label in X.columns])
    converted = [
        from_pandas(name, column) for name, (_, column) in zip(names, pool.items(), strict=True)
    ]
    layout = Layout(
        "pandas",
        labels=dict(zip(names, X.columns, strict=True)),
        pandas_dtypes=dict(zip(names, X.dtypes, strict=True)),
    )
    return _assemble(converted, layout, positions, len(X))


def _from_array(X: Any, settings: Settings) -> Table:
    array = X.tocsr() if sparse.issparse(X) else X
    if isinstance(X, list | tuple):
        array = pd.DataFrame(list(X)).to_numpy()
    if not (isinstance(array, np.ndarray) or sparse.issparse(array)) or array.ndim != 2:
        shape = f" of shape {X.shape}" if hasattr(X, "shape") else ""
        raise DataError(
            f"X must be a pandas or polars frame or a two-dimensional array, not a {type(X).__name__}{shape}."
        )
    positions = pool_positions(array.shape, settings)
    pool = array[positions].toarray() if sparse.issparse(array) else np.asarray(array[positions])
    names = [
        safe_name(name)
        for name in settings.feature_names or (f"x{index}" for index in range(pool.shape[1]))
    ]
    if len(names) != pool.shape[1]:
        raise DataError(
            f"X has {pool.shape[1]} columns, so `feature_names` needs as many, not {len(names)}."
        )
    converted = [from_pandas(name, pd.Series(pool[:, index])) for index, name in enumerate(names)]
    table = _assemble(converted, Layout("numpy", array_dtype=pool.dtype), positions, array.shape[0])
    return replace(table, named=False)


def _assemble(
    converted: Sequence[tuple[pl.Series, Levels | None]],
    layout: Layout,
    positions: np.ndarray,
    total_rows: int,
) -> Table:
    frame = pl.DataFrame([column for column, _ in converted]).rechunk()
    levels = {column.name: levels for column, levels in converted if levels is not None}
    return Table(frame, replace(layout, levels=levels), positions, total_rows)


def _distinct(names: list[str]) -> list[str]:
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise DataError(
            f"More than one column is named {listing(repeated)}; rename or drop the extra ones."
        )
    return names
