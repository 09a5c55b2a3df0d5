"""Binds several models to one table, so that their audits have the same rows, grid and scale."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from icereport.curves.bound import BoundModel, bind_adapted
from icereport.curves.catalogue import possible_names
from icereport.errors import SettingsError, UnknownNameError, listing, unknown_name
from icereport.models.binding import bind
from icereport.results.audit import Audit
from icereport.results.axis import Axis
from icereport.results.output import Output
from icereport.review.aligning import data_difference
from icereport.settings import Settings
from icereport.stats.provenance import column_hashes, weights_hash

# Curves can be compared only if these settings agree, so a saved report's values are used.
_TAKEN_FROM_SAVED = ("rows", "seed", "grid", "grid_spacing", "grid_range", "smooth")
_KEPT_UNLESS_GIVEN = ("threshold", "predict", "times")
# Given for one model and not the other, these would pass for a shift in the mean.
_COLUMNS_OF_THE_OUTCOMES = ("exposure", "offset")
_COLUMNS_OF_THE_ROWS = ("groups", "id_column")


def bind_together(models: Sequence[Any], X: Any, y: Any, settings: Settings) -> list[BoundModel]:
    """Bind the models on one scale. The settings may name features that only some have."""
    bound_models = [_bind(model, X, y, settings) for model in models]
    if len({(bound.scale.name, bound.scale.shift) for bound in bound_models}) > 1:
        # One model may have a log link and another none. Every model has the response scale.
        bound_models = [_rebound(bound, scale="response") for bound in bound_models]
    _require_one_scale([_first_output(bound) for bound in bound_models])
    known = []
    for bound in bound_models:
        known += _names_in(bound)
    _require_known_names(settings, known)
    return bound_models


def bind_like(saved: Audit, model: Any, X: Any, y: Any, asked: Settings) -> BoundModel:
    """Bind a model on the scale of a finished audit and, if X is its table, its rows and grid."""
    settings = settings_like(saved, asked)
    bound = _bind(model, X, y, settings)
    _require_known_names(settings, [*_names_in(bound), *saved.about.feature_names])
    _require_one_scale([saved.outputs[0].output, _first_output(bound)])

    axes = _axes_to_match(saved, bound) if has_rows_of(saved, bound) else []
    own = bound.catalogue.features
    if any(not np.array_equal(axis.positions, own[axis.name].axis.positions) for axis in axes):
        grids = {axis.name: _grid_values(axis) for axis in axes}
        bound = _rebound(bound, grid=grids)
    table = bound.table
    for note in _overruled_notes(asked, settings):
        table = table.with_note(note)
    return replace(bound, table=table)


def has_rows_of(saved: Audit, bound: BoundModel) -> bool:
    """Whether a model is bound to the very table that a report was built on."""
    hashes = column_hashes(bound)
    return not data_difference(saved.about, bound.table.total_rows, hashes, weights_hash(bound))


def settings_like(saved: Audit, settings: Settings) -> Settings:
    """Change the settings so that they give the saved report's rows, grid and scale."""
    recorded = saved.about.settings
    output = saved.outputs[0].output
    if settings.scale not in ("auto", output.scale, recorded["scale"]):
        raise SettingsError(
            f"The old report is on the {output.scale} scale; "
            f"build it again with scale {settings.scale!r}."
        )

    changes = {name: recorded[name] for name in _TAKEN_FROM_SAVED}
    changes["row_values"] = settings.row_values and saved.has_row_values
    changes["weights"] = _weights_like(saved, settings)
    changes["scale"] = output.scale
    if output.scale == "margin":  # only "auto" leads to this scale
        changes["scale"] = "auto"
    explains_one_class = len(saved.outputs) == 1 and output.is_class
    if explains_one_class and recorded["output"] is not None and settings.output is None:
        changes["output"] = output.label
    if not settings.nominal:
        changes["nominal"] = tuple(recorded["nominal"])
    if settings.one_hot is True:
        changes["one_hot"] = recorded["one_hot"]
    for name in _KEPT_UNLESS_GIVEN:
        if getattr(settings, name) is None:
            changes[name] = recorded.get(name)
    if recorded.get("own_threshold"):  # the next model may have another
        changes["threshold"] = settings.threshold
    for name in _COLUMNS_OF_THE_OUTCOMES:
        changes[name] = _column_like(saved, name, getattr(settings, name))
    for name in _COLUMNS_OF_THE_ROWS:
        if getattr(settings, name) is None and recorded.get(name) != "an array":
            changes[name] = recorded.get(name)
    if not settings.segments:
        changes["segments"] = tuple(recorded.get("segments") or ())
    changes["derived"] = _derived_like(saved, settings)
    return replace(settings, **changes)


def _column_like(saved: Audit, setting: str, given: Any) -> Any:
    """The column that was given, or else the one that the saved report names."""
    recorded = saved.about.settings.get(setting)
    if given is not None:
        return given
    if recorded == "an array":
        raise SettingsError(f"The old report was built with `{setting}`; give it here too.")
    return recorded


def _derived_like(saved: Audit, settings: Settings) -> dict[str, Any] | None:
    """A column that is recomputed for one model and held for the other would pass for a change."""
    recorded = saved.about.settings.get("derived") or {}
    derived = recorded | (settings.derived or {})
    lacking = [name for name, expression in derived.items() if expression is None]
    if lacking:
        raise SettingsError(
            f"The old report was built with {listing(lacking)} in `derived`; give that here too."
        )
    held = [name for name in derived if name in saved.about.feature_names]
    if held:
        raise SettingsError(
            f"The old report has curves for {listing(held)}; build it again with `derived`."
        )
    return derived or None


def _weights_like(saved: Audit, settings: Settings) -> Any:
    weights = settings.weights
    if weights is None:
        weights = saved.about.weights_column
    if saved.about.weighted != (weights is not None):
        had = "with" if saved.about.weighted else "without"
        raise SettingsError(f"The old report was built {had} `weights`; compare {had} them too.")
    return weights


def _axes_to_match(saved: Audit, bound: BoundModel) -> list[Axis]:
    """The saved numeric axes of the model's features, where their exact values are known."""
    own = bound.catalogue.features
    axes = []
    for feature in saved.outputs[0].features:
        if feature.name not in own or own[feature.name].axis.nominal or feature.axis.nominal:
            continue
        # A report without row values rounds its grids, unless the user gave them.
        if saved.has_row_values or feature.axis.given:
            axes.append(feature.axis)
    return axes


def _grid_values(axis: Axis) -> list[Any]:
    if axis.zone:
        return list(pd.to_datetime(axis.grid, utc=True))
    return list(axis.grid)


def _overruled_notes(asked: Settings, used: Settings) -> list[str]:
    """A note that names the settings which the user chose and the saved report overruled."""
    overruled = []
    for name in _TAKEN_FROM_SAVED:
        default = getattr(Settings, name)
        if getattr(asked, name) not in (default, getattr(used, name)):
            overruled.append(name)
    if not overruled:
        return []
    return [
        f"The old report's {listing(overruled)} were used, not those asked for, "
        "so that the curves can be compared."
    ]


def _bind(model: Any, X: Any, y: Any, settings: Settings) -> BoundModel:
    """Bind one of the models. The settings may name features that only the others have."""
    try:
        adapter, table = bind(model, X, y, settings)
    except UnknownNameError:
        # `nominal` is applied as the table is shaped, before this model's features are known.
        _, table = bind(model, X, y, replace(settings, nominal=()))
        adapter, table = bind(model, X, y, _without_other_names(settings, set(table.frame.columns)))
    known = set(possible_names(table, settings))
    return bind_adapted(adapter, table, _without_other_names(settings, known))


def _rebound(bound: BoundModel, **changes: Any) -> BoundModel:
    """The same model and table, with another grid or scale."""
    return bind_adapted(bound.model, bound.table, replace(bound.settings, **changes))


def _without_other_names(settings: Settings, known: set[str]) -> Settings:
    """Take every feature that is not in `known` out of the settings."""
    changes: dict[str, Any] = {}
    if isinstance(settings.one_hot, dict):
        changes["one_hot"] = {
            name: columns
            for name, columns in settings.one_hot.items()
            if known.issuperset(map(str, columns))
        }
        known = known | set(changes["one_hot"])

    def among_known(names: Iterable[Any]) -> tuple[Any, ...]:
        return tuple(name for name in names if str(name) in known)

    # If the model has none of the features, they all stay, so that binding reports them.
    if settings.features and among_known(settings.features):
        changes["features"] = among_known(settings.features)
    grids = {name: settings.given_grids[name] for name in among_known(settings.given_grids)}
    changes["grid"] = grids or settings.grid_points
    changes["nominal"] = among_known(settings.nominal)
    if not isinstance(settings.pairs, int):
        changes["pairs"] = tuple(pair for pair in settings.pairs if among_known(pair) == pair)
    if str(settings.colour_by) not in known:
        changes["colour_by"] = None
    return replace(settings, **changes)


def _names_in(bound: BoundModel) -> list[str]:
    return [*bound.catalogue.names, *bound.table.frame.columns]


def _first_output(bound: BoundModel) -> Output:
    return next(iter(bound.outputs))


def _require_known_names(settings: Settings, known: list[str]) -> None:
    """Each feature that the settings name must belong to at least one of the models."""
    named = [*(settings.features or ()), *settings.given_grids, *settings.nominal]
    if not isinstance(settings.pairs, int):
        for pair in settings.pairs:
            named += pair
    for name in named:
        if str(name) not in known:
            raise unknown_name("feature", name, known)


def _require_one_scale(outputs: list[Output]) -> None:
    if len({(output.scale, output.shift) for output in outputs}) > 1:
        scales = " and ".join(dict.fromkeys(output.quantity(unnamed=True) for output in outputs))
        raise SettingsError(
            f"The models' curves share no scale ({scales}); build both with one `scale`."
        )
