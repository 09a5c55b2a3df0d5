"""Refuses a row of totals at the foot of a table, which would pass for one wild observation."""

import re
from collections.abc import Sequence

import numpy as np
import polars as pl

from icereport.errors import DataError

_LABEL = re.compile(r"((grand|overall) )?(totals?|sum|average|mean)\b.{0,20}", re.IGNORECASE)
# Without a label, this many distinct values must add up; fewer could be a coincidence.
_FEWEST_ADDENDS = 10
_FEWEST_COLUMNS = 3  # or else this many columns


def refuse_totals(frame: pl.DataFrame, last_row: Sequence[str], row_number: int) -> None:
    """Raise if the last row sums up the others.

    `frame` has every row of the file, and `last_row` every cell of the last, read or not.
    """
    numbers = {
        column.name: column.cast(pl.Float64).to_numpy()
        for column in frame
        if column.dtype.is_numeric()
    }
    sums = [name for name, values in numbers.items() if _ends_in_sum(values)]
    if any(_LABEL.fullmatch(cell.strip()) for cell in last_row):
        means = [name for name, values in numbers.items() if _ends_in_mean(values)]
        if means and not sums:
            raise _error(row_number, means[0], "mean")
    else:
        sums = [name for name in sums if _is_telling(numbers[name])]
        addends = sum(len(np.unique(_addends(numbers[name]))) for name in sums)
        if addends < _FEWEST_ADDENDS and len(sums) < _FEWEST_COLUMNS:
            return
    if sums:
        raise _error(row_number, sums[0], "sum")


def _error(row_number: int, name: str, statistic: str) -> DataError:
    return DataError(
        f"Row {row_number:,} looks like totals: its {name!r} is the {statistic} of the rows above; "
        "delete that row, or give --keep-last-row if it is data."
    )


def _addends(values: np.ndarray) -> np.ndarray:
    above = values[:-1]
    return above[np.isfinite(above) & (above != 0)]


def _ends_in_sum(values: np.ndarray) -> bool:
    addends = _addends(values)
    return len(addends) >= 2 and np.isclose(values[-1], addends.sum(), rtol=1e-6, atol=0)


def _ends_in_mean(values: np.ndarray) -> bool:
    above = values[:-1][np.isfinite(values[:-1])]
    if len(above) < 3 or values[-1] in above:
        return False
    return bool(abs(values[-1] - above.mean()) <= 0.005 * above.std())  # it may be rounded


def _is_telling(values: np.ndarray) -> bool:
    """Whether it would be a coincidence for these values to add up to their last."""
    addends = _addends(values)
    if len(addends) < 3 or not ((addends > 0).all() or (addends < 0).all()):
        return False
    # In a series that doubles, every value is nearly the sum of those before it.
    return not np.allclose(addends[-2:] / addends[-3:-1], 2)
