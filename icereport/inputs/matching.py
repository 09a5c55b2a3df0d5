"""Finding the model's columns in the user's table."""

from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from icereport.errors import DataError, listing
from icereport.inputs.models.base import Model
from icereport.inputs.names import candidates, safe_name
from icereport.inputs.table import Table


def model_columns(table: Table, model: Model, set_aside: Sequence[str]) -> Table:
    """Cut the table to the model's columns, in its order. `set_aside` are the target and the weights."""
    if model.columns is not None and table.named:
        return _by_name(table, model.columns, model.ignored_columns)
    table = table.select([name for name in table.frame.columns if name not in set_aside])
    if not table.frame.width:
        raise DataError(
            "The table has no columns but the target and the weights; give the model's features too."
        )
    expected = len(model.columns) if model.columns is not None else model.column_count
    if expected is not None and expected != table.frame.width:
        raise DataError(
            f"The model was fitted on {expected} columns and the table has {table.frame.width}, with no names "
            "to match them by; give exactly its columns, in order (--drop leaves out a column of a file)."
        )
    if model.columns is not None:
        return _by_name(_named_after(table, model.columns), model.columns, model.ignored_columns)
    if table.named and (expected or 0) > 1:
        table = table.with_note(
            "The model does not name its columns, so it was given the table's in their order."
        )
    model.ignored_columns = frozenset(table.frame.columns[at] for at in model.ignored_positions)
    return _blanked(table, table.frame.columns, model.ignored_columns)


def matched_names(
    wanted: Sequence[str], names: Sequence[str], holder: str = "The table"
) -> dict[str, str]:
    """The name among `names` for each wanted one. An exact spelling wins."""
    present = set(names)
    if present.issuperset(wanted):
        return {name: name for name in wanted}
    found = {
        name: [name] if name in present else [names[at] for at in places]
        for name, places in candidates(wanted, names).items()
    }
    if absent := [name for name, matches in found.items() if not matches]:
        raise DataError(
            f"{holder} lacks {listing(absent)}, which the model was fitted on; add the column."
        )
    for name, matches in found.items():
        if len(matches) > 1:
            raise DataError(
                f"The columns {listing(matches)} all match the model's {name!r}; keep only one."
            )
    return {name: matches[0] for name, matches in found.items()}


def _by_name(table: Table, wanted: Sequence[str], ignored: frozenset[str]) -> Table:
    ours = matched_names([name for name in wanted if name not in ignored], table.frame.columns)
    respelt = {name: theirs for theirs, name in ours.items() if name != theirs}
    unread = {safe_name(name): name for name in ignored}
    table = _blanked(table, [ours.get(name, safe_name(name)) for name in wanted], frozenset(unread))
    return table.with_layout(labels={**table.layout.labels, **respelt, **unread})


def _blanked(table: Table, names: Sequence[str], ignored: frozenset[str]) -> Table:
    """A column that the model never reads becomes a constant, so nothing of it can reach a report."""
    if not ignored:
        return table.select(names)
    constant = pl.ones(table.frame.height, eager=True)
    columns = [
        constant.alias(name) if name in ignored else table.frame.get_column(name) for name in names
    ]
    return replace(
        table, frame=pl.DataFrame(columns), layout=table.layout.without(ignored), unread=ignored
    )


def _named_after(table: Table, names: Sequence[str]) -> Table:
    renamed = dict(zip(table.frame.columns, map(safe_name, names), strict=True))
    return replace(
        table,
        frame=table.frame.rename(renamed),
        layout=replace(table.layout.renamed(renamed), labels={}),
    )
