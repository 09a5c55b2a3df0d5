"""Finds the model's columns in the user's table, by name or else by position."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Protocol

import polars as pl

from icereport.data.levels import ColumnValues, Requirement
from icereport.data.names import candidates, name_key, safe_name
from icereport.data.table import Table
from icereport.errors import DataError, listing

IN_THEIR_ORDER = "The model does not name its columns, so it was given the table's in their order."


@dataclass
class Inputs:
    """The columns that a model takes."""

    columns: list[str] | None = None  # the names that it was fitted on, in order, if it says
    column_count: int | None = None
    replaces_spaces: bool = False  # its library turned the spaces in those names into underscores
    recodes_categories: bool = False  # it reads a pandas category by its levels, not its codes
    ignored_columns: frozenset[str] = frozenset()  # it must be given these but never reads them
    ignored_positions: frozenset[int] = frozenset()  # the same, until a table gives them names
    stated_positions: frozenset[int] = frozenset()  # it says what these must hold


class ModelInput(Protocol):
    """All that is asked of a model to read a table for it: which columns it takes."""

    estimator: Any  # only its `classes_` are read, to spell the target as it does
    inputs: Inputs

    def requirements(self, column_values: ColumnValues) -> dict[int, Requirement]:
        """What it needs its columns to hold, by position, as far as it says."""


def model_columns(table: Table, model: ModelInput, set_aside: Sequence[str]) -> Table:
    """Cut the table to the model's columns, in its order.

    `set_aside` are the target and the weights, which are never matched by position.
    """
    if model.inputs.columns is not None and table.named:
        return _by_name(table, model.inputs.columns, model.inputs.ignored_columns)

    table = table.select([name for name in table.frame.columns if name not in set_aside])
    if not table.frame.width:
        raise DataError(
            "The table has no columns but the target and the weights; "
            "give the model's features too."
        )
    expected = model.inputs.column_count
    if model.inputs.columns is not None:
        expected = len(model.inputs.columns)
    if expected is not None and expected != table.frame.width:
        raise DataError(
            f"The model was fitted on {expected} columns and the table has {table.frame.width}, "
            "with no names to match them by; give exactly its columns, in order (--drop leaves "
            "out a column of a file), or the function that made them as `prepare`."
        )
    if model.inputs.columns is not None:
        return _by_name(
            _renamed(table, model.inputs.columns),
            model.inputs.columns,
            model.inputs.ignored_columns,
        )

    if table.named and expected is not None and expected > 1:
        table = table.with_note(IN_THEIR_ORDER)
    names = table.frame.columns
    model.inputs.ignored_columns = frozenset(
        names[position] for position in model.inputs.ignored_positions
    )
    return _select_hiding_ignored(table, names, model.inputs.ignored_columns)


def matched_names(
    wanted: Sequence[str], names: Sequence[str], holder: str = "The table"
) -> dict[str, str]:
    """The name among `names` for each wanted one. An exact spelling wins.

    `holder` says whose names they are, to begin an error.
    """
    present = set(names)
    if present.issuperset(wanted):
        return {name: name for name in wanted}
    found = {}
    for name, positions in candidates(wanted, names).items():
        if name in present:
            found[name] = [name]
        else:
            found[name] = [names[position] for position in positions]
    absent = [name for name, matches in found.items() if not matches]
    if absent:
        remedy = dummies_remedy(absent, names) or "add the column, or make it with `prepare`"
        if holder != "The table":
            remedy = "add the column"
        raise DataError(
            f"{holder} lacks {listing(absent)}, which the model was fitted on; {remedy}."
        )
    for name, matches in found.items():
        if len(matches) > 1:
            raise DataError(
                f"The columns {listing(matches)} all match the model's {name!r}; keep only one."
            )
    return {name: matches[0] for name, matches in found.items()}


def dummies_remedy(absent: Sequence[str], names: Sequence[str]) -> str | None:
    """The advice to give if the model's `absent` columns look like dummies of the table's."""
    absent_keys = [name_key(name) for name in absent]
    stems = []
    for name in names:
        prefix = f"{name_key(name)}_"
        if any(key.startswith(prefix) for key in absent_keys):
            stems.append(name)
    if not stems:
        return None
    return (
        f"if they were made from {listing(stems)}, give the function that made them as `prepare`, "
        "such as --prepare pandas:get_dummies, or their formulas as `derived`"
    )


def _by_name(table: Table, model_names: Sequence[str], ignored: frozenset[str]) -> Table:
    """Columns keep the table's spelling, and the layout's labels give the model its own."""
    # XGBoost joins the levels of a MultiIndex with spaces.
    joined = {
        " ".join(map(str, label)): name
        for name, label in table.layout.labels.items()
        if isinstance(label, tuple)
    }
    model_names = [joined.get(name, name) for name in model_names]
    used = [name for name in model_names if name not in ignored]
    table_name_of = matched_names(used, table.frame.columns)
    names = [table_name_of.get(name, safe_name(name)) for name in model_names]
    table = _select_hiding_ignored(table, names, frozenset(map(safe_name, ignored)))

    labels = dict(table.layout.labels)
    for model_name, table_name in table_name_of.items():
        if table_name != model_name:
            labels[table_name] = model_name
    for model_name in ignored:
        labels[safe_name(model_name)] = model_name
    return table.with_layout(labels=labels)


def _select_hiding_ignored(table: Table, names: Sequence[str], ignored: frozenset[str]) -> Table:
    """A column that the model never reads becomes a constant, so none of it can reach a report."""
    if not ignored:
        return table.select(names)
    constant = pl.ones(table.frame.height, eager=True)
    columns = []
    for name in names:
        if name in ignored:
            columns.append(constant.alias(name))
        else:
            columns.append(table.frame.get_column(name))
    return replace(
        table, frame=pl.DataFrame(columns), layout=table.layout.without(ignored), unread=ignored
    )


def _renamed(table: Table, names: Sequence[str]) -> Table:
    new_names = dict(zip(table.frame.columns, map(safe_name, names), strict=True))
    layout = replace(table.layout.renamed(new_names), labels={})
    return replace(table, frame=table.frame.rename(new_names), layout=layout)
