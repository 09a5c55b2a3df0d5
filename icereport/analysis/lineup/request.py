"""Which lineups the settings ask for, and what can be wrong with that."""

from icereport.engine.bound import BoundModel
from icereport.engine.features import Feature
from icereport.errors import SettingsError
from icereport.inputs.table import resolve_name

DEFAULT_LINEUPS = 3


class NoLineup(Exception):
    """A lineup that cannot be made. The message is the reason, as a sentence."""


def check_lineup_settings(bound: BoundModel) -> None:
    """Raise for settings that no amount of work could satisfy."""
    if bound.settings.lineups and bound.table.target is None:
        raise SettingsError(
            "A lineup refits the model, so it needs the target; give `y` (--target), or set `lineups` to 0."
        )
    named_features(bound)
    colour_feature(bound)


def wanted_features(bound: BoundModel, ranked: list[str]) -> list[str]:
    wanted = bound.settings.lineups
    if bound.table.target is None:
        return []
    if isinstance(wanted, tuple):
        return named_features(bound)
    return ranked[: DEFAULT_LINEUPS if wanted is None else wanted]


def named_features(bound: BoundModel) -> list[str]:
    wanted, found = bound.settings.lineups, bound.catalogue
    names = (
        [resolve_name(name, found.names, "feature") for name in wanted]
        if isinstance(wanted, tuple)
        else []
    )
    for name in names:
        if name not in found.chosen and name not in found.skipped:
            raise SettingsError(
                f"`lineups` names {name!r}, which `features` leaves out; add it to `features`."
            )
    return list(dict.fromkeys(names))


def colour_feature(bound: BoundModel) -> Feature | None:
    if bound.settings.lineup_colour is None:
        return None
    name = resolve_name(bound.settings.lineup_colour, bound.catalogue.names, "feature")
    if name not in bound.catalogue.features:
        raise SettingsError(
            f"{name!r} has no range of values to colour by; give `lineup_colour` another feature."
        )
    return bound.catalogue.features[name]
