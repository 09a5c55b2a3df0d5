"""Reads a data file into a `Table`. The models say which columns to read and what they hold.

The steps: open the file (`formats`), choose its columns and ask the models what each holds
(`columns`), sample its rows, convert each column (`typed`), and refuse a last row of totals.
"""

import lzma
import re
import zlib
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from icereport.data.files.columns import Wanted, choose_columns, column_requirements, wanted_columns
from icereport.data.files.formats import in_utc, offsets_allowed, open_source
from icereport.data.files.source import ROW
from icereport.data.files.typed import typed_table
from icereport.data.levels import level_key
from icereport.data.matching import ModelInput
from icereport.data.names import safe_name
from icereport.data.row_facts import fact_columns, require_column_names
from icereport.data.spare import MOST_SPARE_COLUMNS, as_spare
from icereport.data.table import Table
from icereport.errors import DataError, LimitError, one_line
from icereport.settings import Settings
from icereport.settings.limits import MOST_FEATURES
from icereport.settings.reading import Reading

_READING_ERRORS = (
    OSError,
    EOFError,
    lzma.LZMAError,
    zlib.error,
    pl.exceptions.PolarsError,
    pl.exceptions.PanicException,
)
_ROWS_TO_TELL_DUMMIES = 30
_DUMMY_VALUES = frozenset(map(level_key, (0, 1, False, True)))

_TOTALS_LABEL = re.compile(r"((grand|overall) )?(totals?|sum|average|mean)\b.{0,20}", re.IGNORECASE)
# Without a label, this many distinct values must add up; fewer could be a coincidence.
_FEWEST_ADDENDS = 10
_FEWEST_COLUMNS = 3  # or else this many columns


def read_table(
    path: str,
    models: Sequence[ModelInput],
    targets: Sequence[str],
    settings: Settings,
    reading: Reading,
) -> Table:
    """Read every row of a file, or a seeded sample of a long one.

    The table has the columns of every model, the `targets`, and those that the settings name.
    """
    require_column_names(settings)
    extra_columns = list(dict.fromkeys([*targets, *fact_columns(settings)]))
    return _read(path, models, extra_columns, settings, reading)


def read_rows(
    path: str, models: Sequence[ModelInput], settings: Settings, reading: Reading
) -> Table:
    """Read a file of rows to profile, which need hold only what the models read."""
    return _read(path, models, [], replace(settings, rows=None), reading)


def _read(
    path: str,
    models: Sequence[ModelInput],
    extra_columns: Sequence[str],
    settings: Settings,
    reading: Reading,
) -> Table:
    wanted = wanted_columns(models, extra_columns, settings)
    try:
        with offsets_allowed():
            source = open_source(str(path), [*wanted.names, *reading.column.values()], reading)
            chosen = choose_columns(source, wanted, reading)
            taken = list(chosen.values())
            left = sorted(set(range(len(source.headers))).difference(taken))
            left = left[: MOST_SPARE_COLUMNS if extra_columns else 0]
            pool, positions, total_rows, unusual = source.read_pool([*taken, *left], settings)
            row_numbers = pool.drop_in_place(ROW).to_numpy()
            spare = as_spare([pool.drop_in_place(name) for name in pool.columns[len(taken) :]])
            pool.columns = [safe_name(name) for name in chosen]
            pool, offset_dtypes = in_utc(pool)
    except _READING_ERRORS as error:
        raise DataError(
            f"{path} could not be read ({one_line(error)}); check the file, or export it again."
        ) from None
    _require_few_enough_features(pool, wanted, settings)

    requirements = column_requirements(pool, models, extra_columns, settings, source.named)
    table = typed_table(pool, row_numbers, requirements, source, wanted, reading)
    table = table.with_layout(
        labels=dict(zip(pool.columns, chosen, strict=True)),
        pandas_dtypes=table.layout.pandas_dtypes | offset_dtypes,
    )
    if source.cells == "text" and pool.height == total_rows and not reading.keep_last_row:
        _refuse_totals(table.frame, source.last_row, int(row_numbers[-1]))

    # A column that is read under another name must not look unread under its header.
    given_names = list(source.headers)
    for name, position in chosen.items():
        given_names[position] = name
    return replace(
        table,
        positions=positions,
        total_rows=total_rows,
        named=source.named,
        given_names=tuple(given_names),
        spare=spare,
        unusual_positions=unusual,
    )


def _require_few_enough_features(pool: pl.DataFrame, wanted: Wanted, settings: Settings) -> None:
    """Refuse too wide a table before its columns are typed, which takes long."""
    is_exact_count = settings.features is None and settings.prepare is None
    if pool.width <= MOST_FEATURES or not is_exact_count or isinstance(settings.one_hot, dict):
        return
    others = len(wanted.extra) + len(wanted.optional)
    # One-hot columns may come to far fewer features.
    head = pool.head(_ROWS_TO_TELL_DUMMIES)
    count = sum(not (settings.one_hot and _may_be_dummy(column)) for column in head) - others
    if count > MOST_FEATURES:
        raise LimitError(
            f"{count:,} features is past the limit of {MOST_FEATURES:,}; "
            "choose some with `features`."
        )


def _may_be_dummy(column: pl.Series) -> bool:
    return all(cell is None or level_key(cell) in _DUMMY_VALUES for cell in column.to_list())


def _refuse_totals(frame: pl.DataFrame, last_row: Sequence[str], row_number: int) -> None:
    """Raise if the last row sums up the others, since it would pass for one outlying row.

    `frame` has every row of the file, and `last_row` every cell of the last, read or not.
    """
    numbers = {
        column.name: column.cast(pl.Float64).to_numpy()
        for column in frame
        if column.dtype.is_numeric()
    }
    sums = [name for name, values in numbers.items() if _ends_in_sum(values)]
    if any(_TOTALS_LABEL.fullmatch(cell.strip()) for cell in last_row):
        means = [name for name, values in numbers.items() if _ends_in_mean(values)]
        if means and not sums:
            raise _totals_error(row_number, means[0], "mean")
    else:
        sums = [name for name in sums if _is_telling(numbers[name])]
        addends = sum(len(np.unique(_addends(numbers[name]))) for name in sums)
        if addends < _FEWEST_ADDENDS and len(sums) < _FEWEST_COLUMNS:
            return
    if sums:
        raise _totals_error(row_number, sums[0], "sum")


def _totals_error(row_number: int, name: str, statistic: str) -> DataError:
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
