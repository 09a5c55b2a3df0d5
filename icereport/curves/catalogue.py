"""Lists a model's features, chooses those to sweep, and records why any are skipped."""

from dataclasses import dataclass, field
from numbers import Integral
from typing import Any

from icereport.curves.features import Feature, column_feature
from icereport.curves.grids import Unsweepable
from icereport.curves.one_hot import OneHotGroup, group_feature, one_hot_groups
from icereport.data.names import resolve_name
from icereport.data.table import Table
from icereport.errors import LimitError, SettingsError, listing
from icereport.models.base import Model
from icereport.settings import Settings
from icereport.settings.limits import MOST_FEATURES


@dataclass(frozen=True, eq=False)
class Catalogue:
    """The features of one model on one table."""

    names: list[str]  # every feature of the model, in its order
    feature_of: dict[str, str]  # by column: its own name, or its one-hot group's
    features: dict[str, Feature]  # those that have a grid, whether they are to be swept or not
    chosen: list[str]  # to be swept
    skipped: dict[str, str]  # asked for, with the reason they cannot be swept
    notes: list[str] = field(default_factory=list)  # things a reader of the report should know


def catalogue(
    model: Model, table: Table, settings: Settings, chosen_only: bool = False
) -> Catalogue:
    """Find the features and give each a grid. With `chosen_only`, only those to sweep get one."""
    for name in settings.nominal:
        table.column_name(name)  # raises for a name that is not one of this model's columns
    columns = _read_columns(table)
    groups = {group.name: group for group in one_hot_groups(table, columns, settings)}
    # A column is a feature of its own, unless it belongs to a one-hot group.
    feature_of = {column: column for column in columns}
    for group in groups.values():
        for column in group.columns:
            feature_of[column] = group.name
    names = list(dict.fromkeys(feature_of.values()))

    asked = names
    if settings.features is not None:
        asked = [_feature_name(wanted, table, feature_of) for wanted in settings.features]
    _require_count_within_limits(len(asked))
    given_grids = {
        _feature_name(wanted, table, feature_of): values
        for wanted, values in settings.given_grids.items()
    }

    needing_grids = asked if chosen_only else names
    features = {}
    reasons = {}
    for name in needing_grids:
        given = given_grids.get(name)
        try:
            if name in groups:
                features[name] = group_feature(table, groups[name], given, settings)
            else:
                features[name] = column_feature(table, name, given, settings)
        except Unsweepable as reason:
            reasons[name] = str(reason)
    return Catalogue(
        names=names,
        feature_of=feature_of,
        features=features,
        chosen=[name for name in dict.fromkeys(asked) if name in features],
        skipped={name: reasons[name] for name in asked if name in reasons},
        notes=[_note(group) for group in groups.values()],
    )


def possible_names(table: Table, settings: Settings) -> list[str]:
    """What a setting could name: the columns, and any one-hot groups that are found unasked."""
    groups = []
    if settings.one_hot is True:
        groups = one_hot_groups(table, _read_columns(table), settings)
    return [*table.frame.columns, *(group.name for group in groups)]


def _read_columns(table: Table) -> list[str]:
    return [name for name in table.frame.columns if name not in table.unread]


def _feature_name(wanted: Any, table: Table, feature_of: dict[str, str]) -> str:
    """The feature that a user means by a name, or by a position among the model's columns.

    One column of a one-hot group stands for the whole group.
    """
    derivation = table.layout.derivation
    if derivation is not None and any(one.name == wanted for one in derivation.columns):
        raise SettingsError(
            f"{wanted!r} is derived, so it has no curves; name the columns that it follows from."
        )
    if isinstance(wanted, Integral) or str(wanted) in table.unread:
        name = table.column_name(wanted, "feature")
    else:
        known = list(dict.fromkeys([*feature_of, *feature_of.values()]))
        name = resolve_name(wanted, known, "feature")
    if name in table.unread:
        raise SettingsError(f"The model never reads {name!r}, so it has no curves; leave it out.")
    return feature_of.get(name, name)


def _note(group: OneHotGroup) -> str:
    return f"The one-hot columns {listing(group.columns, 4)} are swept together as {group.name!r}."


def _require_count_within_limits(count: int) -> None:
    if not count:
        raise SettingsError(
            "`features` is empty; name at least one, or leave it out to sweep them all."
        )
    if count > MOST_FEATURES:
        raise LimitError(
            f"{count:,} features is past the limit of {MOST_FEATURES:,}; "
            "choose some with `features`."
        )
