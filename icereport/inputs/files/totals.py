"""Refuses a row of totals at the foot of a table, which would pass for one wild observation."""

import numpy as np
import polars as pl

from icereport.errors import DataError

_FEWEST_ADDENDS = 10  # over all the columns that add up; fewer could be a coincidence


def refuse_totals(frame: pl.DataFrame, last_row: int) -> None:
    """Raise if the last row sums the others. `frame` is the whole file, ending at `last_row`."""
    addends = {column.name: _addends(column) for column in frame if column.dtype.is_numeric()}
    if sum(addends.values()) >= _FEWEST_ADDENDS:
        name = max(addends, key=lambda name: addends[name])
        raise DataError(
            f"Row {last_row:,} looks like totals: its {name!r} is the sum of the rows above; "
            "delete that row."
        )


def _addends(column: pl.Series) -> int:
    """How many values above the last add up to it, or 0 if they do not."""
    values = column.cast(pl.Float64).to_numpy()
    above = values[:-1]
    above = above[np.isfinite(above) & (above != 0)]
    is_one_sign = (above > 0).all() or (above < 0).all()
    if len(above) < 3 or not is_one_sign:
        return 0
    if not np.isclose(values[-1], above.sum(), rtol=1e-6, atol=0):
        return 0
    # In a series that doubles, every value is nearly the sum of those before it.
    if np.allclose(above[-2:] / above[-3:-1], 2):
        return 0
    return len(above)
