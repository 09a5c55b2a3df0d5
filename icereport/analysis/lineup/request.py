"""Which lineups the settings ask for, and what can be wrong with that."""

from icereport.engine.features import Feature
from icereport.engine.study import Study
from icereport.errors import SettingsError
from icereport.inputs.table import resolve_name

DEFAULT_LINEUPS = 3


class NoLineup(Exception):
    """A lineup that cannot be made. The message is the reason, as a sentence."""


def check_lineup_settings(study: Study) -> None:
    """Raise for settings that no amount of work could satisfy."""
    if study.settings.lineups and study.table.target is None:
        raise SettingsError(
            "A lineup refits the model, so it needs the target; give `y` (--target), or set `lineups` to 0."
        )
    named_features(study)
    colour_feature(study)


def wanted_features(study: Study, ranked: list[str]) -> list[str]:
    wanted = study.settings.lineups
    if study.table.target is None:
        return []
    if isinstance(wanted, tuple):
        return named_features(study)
    return ranked[: DEFAULT_LINEUPS if wanted is None else wanted]


def named_features(study: Study) -> list[str]:
    wanted, found = study.settings.lineups, study.catalogue
    names = [resolve_name(name, found.names, "feature") for name in wanted] if isinstance(wanted, tuple) else []
    for name in names:
        if name not in found.chosen and name not in found.skipped:
            raise SettingsError(f"`lineups` names {name!r}, which `features` leaves out; add it to `features`.")
    return list(dict.fromkeys(names))


def colour_feature(study: Study) -> Feature | None:
    if study.settings.lineup_colour is None:
        return None
    name = resolve_name(study.settings.lineup_colour, study.catalogue.names, "feature")
    if name not in study.catalogue.features:
        raise SettingsError(f"{name!r} has no range of values to colour by; give `lineup_colour` another feature.")
    return study.catalogue.features[name]
