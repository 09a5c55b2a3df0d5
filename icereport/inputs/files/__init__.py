"""Reads a data file into a `Table`. The models say which columns to read and what they hold.

The steps, each in its own module: open the file (`formats`), choose its columns (`columns`),
sample its rows, ask the models what each column holds (`expected`) and convert it (`typed`).
"""

from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from icereport.errors import DataError, one_line
from icereport.inputs.files.columns import choose_columns, expected_names
from icereport.inputs.files.expected import column_requirements
from icereport.inputs.files.formats import open_source
from icereport.inputs.files.source import ROW
from icereport.inputs.files.totals import refuse_totals
from icereport.inputs.files.typed import typed_table
from icereport.inputs.models.base import Model
from icereport.inputs.names import safe_name
from icereport.inputs.row_facts import fact_columns, require_column_names
from icereport.inputs.table import Table
from icereport.settings import Settings
from icereport.settings.reading import Reading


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
    try:
        source = open_source(str(path), expected_names(models, extra_columns, reading), reading)
        chosen = choose_columns(source, models, extra_columns, reading)
        pool, positions, total_rows = source.read_pool(list(chosen.values()), settings)
    except (OSError, EOFError, pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        raise DataError(
            f"{path} could not be read ({one_line(error)}); check the file, or export it again."
        ) from None
    row_numbers = pool.drop_in_place(ROW).to_numpy()
    pool.columns = [safe_name(name) for name in chosen]

    requirements = column_requirements(pool, models, extra_columns, settings, source.named)
    table = typed_table(pool, row_numbers, requirements, source, reading)
    table = table.with_layout(labels=dict(zip(pool.columns, chosen, strict=True)))
    if source.cells == "text" and pool.height == total_rows:
        refuse_totals(table.frame, int(row_numbers[-1]))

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
