"""Data files become a `Table`. The models say where the header is and what each column holds."""

from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from icereport.errors import DataError, one_line
from icereport.inputs.files.columns import Choice, choose_columns, column_needs, expected_names
from icereport.inputs.files.formats import open_source
from icereport.inputs.files.source import ROW, Source
from icereport.inputs.files.totals import refuse_totals
from icereport.inputs.files.typed import typed_table
from icereport.inputs.models.base import Model
from icereport.inputs.names import safe_name
from icereport.inputs.sampling import streamed_pool
from icereport.inputs.table import Table
from icereport.settings import Settings
from icereport.settings.reading import Reading


def read_table(
    path: str,
    models: Sequence[Model],
    extra_columns: Sequence[str],
    settings: Settings,
    reading: Reading,
) -> Table:
    """The pool of a file, with the columns of every model and `extra_columns`: the target and the weights."""
    try:
        source = open_source(str(path), expected_names(models, extra_columns, reading), reading)
        choice = choose_columns(source, models, extra_columns, reading)
        pool, positions, total = streamed_pool(
            _chosen(source, choice), settings, source.cells == "typed"
        )
    except (OSError, EOFError, pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        raise DataError(
            f"{path} could not be read ({one_line(error)}); check the file, or export it again."
        ) from None
    rows = pool.drop_in_place(ROW).to_numpy()
    pool.columns = [safe_name(name) for name in choice]
    targets = [name for name in extra_columns if name != settings.weights]
    needs = column_needs(pool, models, targets, extra_columns, source.named)
    table = typed_table(pool, rows, needs, source, reading)
    table = table.with_layout(labels=dict(zip(pool.columns, choice, strict=True)))
    if source.cells == "text" and pool.height == total:
        refuse_totals(table.frame, int(rows[-1]))
    # A column that is read under another name must not look unread under its header.
    read_as = {at: name for name, at in choice.items()}
    given = tuple(read_as.get(at, header) for at, header in enumerate(source.headers))
    return replace(
        table, positions=positions, total_rows=total, named=source.named, given_names=given
    )


def _chosen(source: Source, choice: Choice) -> pl.LazyFrame:
    return source.rows.select(
        *(pl.nth(at).alias(str(index)) for index, at in enumerate(choice.values())), ROW
    )
