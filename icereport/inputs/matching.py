"""Finding the model's columns in the user's table."""

from collections.abc import Sequence
from dataclasses import replace

from icereport.errors import DataError, listing
from icereport.inputs.models.base import Model
from icereport.inputs.table import Table


def model_columns(table: Table, model: Model, set_aside: Sequence[str]) -> Table:
    """Cut the table to the model's columns, in its order. `set_aside` are the target and the weights."""
    if model.columns is not None and table.named:
        return _by_name(table, model.columns)
    table = table.select([name for name in table.frame.columns if name not in set_aside])
    expected = len(model.columns) if model.columns is not None else model.column_count
    if expected is not None and expected != table.frame.width:
        raise DataError(
            f"The model was fitted on {expected} columns and the table has {table.frame.width}, with no names "
            "to match them by; give exactly its columns, in order."
        )
    return table if model.columns is None else _named_after(table, model.columns)


def _by_name(table: Table, wanted: Sequence[str]) -> Table:
    present = set(table.frame.columns)
    if absent := [name for name in wanted if name not in present]:
        raise DataError(f"The table lacks {listing(absent)}, which the model was fitted on; add the column.")
    return table.select(wanted)


def _named_after(table: Table, names: Sequence[str]) -> Table:
    renamed = dict(zip(table.frame.columns, names, strict=True))
    levels = {renamed[name]: levels for name, levels in table.layout.levels.items() if name in renamed}
    return replace(table.with_layout(levels=levels), frame=table.frame.rename(renamed))
