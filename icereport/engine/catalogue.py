"""Which features a table has, which are to be swept, and why any are skipped."""

from dataclasses import dataclass, field
from numbers import Integral
from typing import Any

from icereport.engine.features import Feature, column_feature
from icereport.engine.grids import Unsweepable
from icereport.engine.one_hot import Group, group_feature, one_hot_groups
from icereport.errors import LimitError, SettingsError, listing
from icereport.inputs.models.base import Model
from icereport.inputs.table import Table, resolve_name
from icereport.settings import Settings
from icereport.settings.limits import MOST_FEATURES


@dataclass(frozen=True, eq=False)
class Catalogue:
    names: list[str]  # every feature of the model, in its order
    features: dict[str, Feature]  # those that have a grid, whether they are to be swept or not
    chosen: list[str]  # to be swept
    skipped: dict[str, str]  # asked for, with the reason they cannot be swept
    notes: list[str] = field(default_factory=list)  # things a reader of the report should know


def catalogue(
    model: Model, table: Table, settings: Settings, chosen_only: bool = False
) -> Catalogue:
    columns = [name for name in table.frame.columns if name not in table.unread]
    groups = {group.name: group for group in one_hot_groups(table, columns, settings)}
    owner = {name: name for name in columns} | {
        name: group.name for group in groups.values() for name in group.columns
    }
    names = list(dict.fromkeys(owner.values()))
    asked = (
        names
        if settings.features is None
        else [_feature_name(f, table, owner) for f in settings.features]
    )
    _require_a_sensible_number(len(asked))
    given = {
        _feature_name(name, table, owner): values for name, values in settings.given_grids.items()
    }
    features, reasons = {}, {}
    for name in asked if chosen_only else names:
        try:
            if name in groups:
                features[name] = group_feature(table, groups[name], given.get(name), settings)
            else:
                features[name] = column_feature(table, name, given.get(name), settings)
        except Unsweepable as reason:
            reasons[name] = str(reason)
    chosen = [name for name in dict.fromkeys(asked) if name in features]
    skipped = {name: reasons[name] for name in asked if name in reasons}
    return Catalogue(names, features, chosen, skipped, [_note(group) for group in groups.values()])


def _feature_name(wanted: Any, table: Table, owner: dict[str, str]) -> str:
    """A position counts the model's columns, and one column of a one-hot group stands for the group."""
    known = list(dict.fromkeys((*owner, *owner.values())))
    is_column = isinstance(wanted, Integral) or str(wanted) in table.unread
    name = (
        table.column_name(wanted, "feature")
        if is_column
        else resolve_name(wanted, known, "feature")
    )
    if name in table.unread:
        raise SettingsError(f"The model never reads {name!r}, so it has no curves; leave it out.")
    return owner.get(name, name)


def _note(group: Group) -> str:
    return f"The one-hot columns {listing(group.columns, 4)} are swept together as {group.name!r}."


def _require_a_sensible_number(count: int) -> None:
    if not count:
        raise SettingsError(
            "`features` is empty; name at least one, or leave it out to sweep them all."
        )
    if count > MOST_FEATURES:
        raise LimitError(
            f"{count:,} features is past the limit of {MOST_FEATURES:,}; choose some with `features`."
        )
