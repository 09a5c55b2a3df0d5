"""Which features a table has, which are to be swept, and why any are skipped."""

from dataclasses import dataclass

from icereport.engine.features import Feature, column_feature
from icereport.engine.grids import Unsweepable
from icereport.errors import LimitError, SettingsError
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


def catalogue(model: Model, table: Table, settings: Settings, chosen_only: bool = False) -> Catalogue:
    names = [name for name in table.frame.columns if name not in model.ignored_columns]
    asked = names if settings.features is None else [resolve_name(f, names, "feature") for f in settings.features]
    _require_a_sensible_number(len(asked))
    given = {resolve_name(name, names, "feature"): values for name, values in settings.given_grids.items()}
    features, reasons = {}, {}
    for name in asked if chosen_only else names:
        try:
            features[name] = column_feature(table, name, given.get(name), settings)
        except Unsweepable as reason:
            reasons[name] = str(reason)
    chosen = [name for name in dict.fromkeys(asked) if name in features]
    return Catalogue(names, features, chosen, {name: reasons[name] for name in asked if name in reasons})


def _require_a_sensible_number(count: int) -> None:
    if not count:
        raise SettingsError("`features` is empty; name at least one, or leave it out to sweep them all.")
    if count > MOST_FEATURES:
        raise LimitError(f"{count:,} features is past the limit of {MOST_FEATURES:,}; choose some with `features`.")
