"""Reads Parquet and Arrow times whose zone is an offset such as +05:30, which polars lacks."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import pandas as pd
import polars as pl

# Without this switch of its own, polars cannot even list such a file's columns.
_SWITCH = "POLARS_IGNORE_TIMEZONE_PARSE_ERROR"


@contextmanager
def offsets_allowed() -> Iterator[None]:
    """Let polars hold such times. Pass them through `in_utc` before this ends."""
    was_set = _SWITCH in os.environ
    os.environ.setdefault(_SWITCH, "1")
    try:
        yield
    finally:
        if not was_set:
            os.environ.pop(_SWITCH, None)


def in_utc(pool: pl.DataFrame) -> tuple[pl.DataFrame, dict[str, Any]]:
    """The pool with such times in UTC, and the pandas dtype that gives each its offset back."""
    columns = []
    pandas_dtypes = {}
    for name, dtype in pool.schema.items():
        if isinstance(dtype, pl.Datetime) and (dtype.time_zone or "").startswith(("+", "-")):
            instants = pool.get_column(name).to_physical()
            columns.append(instants.cast(pl.Datetime(dtype.time_unit, "UTC")))
            pandas_dtypes[name] = pd.DatetimeTZDtype(dtype.time_unit, dtype.time_zone)
    return pool.with_columns(columns), pandas_dtypes
