"""Reads a data file into a `Table`. The models say which columns to read and what they hold.

The steps, each in its own module: open the file (`formats`), choose its columns (`columns`),
sample its rows, ask the models what each column holds (`expected`) and convert it (`typed`).
"""

import lzma
import zlib
from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from icereport.data.files.columns import Wanted, choose_columns, wanted_columns
from icereport.data.files.expected import column_requirements
from icereport.data.files.formats import open_source
from icereport.data.files.offsets import in_utc, offsets_allowed
from icereport.data.files.source import ROW
from icereport.data.files.totals import refuse_totals
from icereport.data.files.typed import typed_table
from icereport.data.levels import level_key
from icereport.data.names import safe_name
from icereport.data.row_facts import fact_columns, require_column_names
from icereport.data.table import Table
from icereport.errors import DataError, LimitError, one_line
from icereport.models.base import Model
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


def read_table(
    path: str, models: Sequence[Model], targets: Sequence[str], settings: Settings, reading: Reading
) -> Table:
    """Read every row of a file, or a seeded sample of a long one.

    The table has the columns of every model, the `targets`, and those that the settings name.
    """
    require_column_names(settings)
    extra_columns = list(dict.fromkeys([*targets, *fact_columns(settings)]))
    return _read(path, models, extra_columns, settings, reading)


def read_rows(path: str, models: Sequence[Model], settings: Settings, reading: Reading) -> Table:
    """Read a file of rows to profile, which need hold only what the models read."""
    return _read(path, models, [], replace(settings, rows=None), reading)


def _read(
    path: str,
    models: Sequence[Model],
    extra_columns: Sequence[str],
    settings: Settings,
    reading: Reading,
) -> Table:
    wanted = wanted_columns(models, extra_columns, settings)
    try:
        with offsets_allowed():
            source = open_source(str(path), [*wanted.names, *reading.column.values()], reading)
            chosen = choose_columns(source, wanted, reading)
            pool, positions, total_rows = source.read_pool(list(chosen.values()), settings)
            row_numbers = pool.drop_in_place(ROW).to_numpy()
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
        refuse_totals(table.frame, source.last_row, int(row_numbers[-1]))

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
