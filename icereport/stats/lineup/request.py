"""Works out which lineups the settings ask for, and refuses settings that cannot be met."""

from icereport.curves.bound import BoundModel
from icereport.curves.features import Feature
from icereport.data.table import resolve_name
from icereport.errors import SettingsError

DEFAULT_LINEUPS = 3


def check_lineup_settings(bound: BoundModel) -> None:
    """Raise for settings that no amount of work could satisfy."""
    if bound.settings.lineups and bound.table.target is None:
        raise SettingsError(
            "A lineup refits the model, so it needs the target; "
            "give `y` (--target), or set `lineups` to 0."
        )
    named_features(bound)
    colour_feature(bound)


def wanted_features(bound: BoundModel, ranked: list[str]) -> list[str]:
    """The features that are to have a lineup: those named, or else the first few of `ranked`."""
    wanted = bound.settings.lineups
    if bound.table.target is None:
        return []
    if isinstance(wanted, tuple):
        return named_features(bound)
    if wanted is None:
        wanted = DEFAULT_LINEUPS
    return ranked[:wanted]


def named_features(bound: BoundModel) -> list[str]:
    """The features that the `lineups` setting names, without repeats."""
    if not isinstance(bound.settings.lineups, tuple):
        return []
    catalogue = bound.catalogue
    names = [resolve_name(name, catalogue.names, "feature") for name in bound.settings.lineups]
    for name in names:
        if name not in catalogue.chosen and name not in catalogue.skipped:
            raise SettingsError(
                f"`lineups` names {name!r}, which `features` leaves out; add it to `features`."
            )
    return list(dict.fromkeys(names))


def colour_feature(bound: BoundModel) -> Feature | None:
    """The feature that the `lineup_colour` setting names, if it is set."""
    if bound.settings.lineup_colour is None:
        return None
    name = resolve_name(bound.settings.lineup_colour, bound.catalogue.names, "feature")
    if name not in bound.catalogue.features:
        raise SettingsError(
            f"{name!r} has no range of values to colour by; give `lineup_colour` another feature."
        )
    return bound.catalogue.features[name]
