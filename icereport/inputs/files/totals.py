"""A row of totals at the foot of a spreadsheet, which would pass for one wild observation."""

import numpy as np
import polars as pl

from icereport.errors import DataError

_FEWEST_ADDENDS = 10  # over all the columns that add up; fewer could be a coincidence


def refuse_totals(frame: pl.DataFrame, last_row: int) -> None:
    """`frame` is the whole file, and `last_row` is its last row's number there."""
    addends = {column.name: _addends(column) for column in frame if column.dtype.is_numeric()}
    if sum(addends.values()) >= _FEWEST_ADDENDS:
        name = max(addends, key=lambda name: addends[name])
        raise DataError(
            f"Row {last_row:,} looks like totals: its {name!r} is the sum of the rows above; delete that row."
        )


def _addends(column: pl.Series) -> int:
    """How many values above the last add up to it, or 0 if they do not. They must share a sign."""
    values = column.cast(pl.Float64).to_numpy()
    above = values[:-1][np.isfinite(values[:-1]) & (values[:-1] != 0)]
    is_one_sign = len(above) > 2 and ((above > 0).all() or (above < 0).all())
    # The last of a steeply growing series is not a total, however near it comes.
    return (
        len(above)
        if is_one_sign
        and np.isclose(values[-1], above.sum(), rtol=1e-6, atol=0)
        and not _doubles(above)
        else 0
    )


def _doubles(values: np.ndarray) -> bool:
    return bool(np.allclose(values[-2:] / values[-3:-1], 2))
