"""`compare`: audit several models on the same rows, grid and scale."""

from collections.abc import Mapping
from dataclasses import replace
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd

from icereport.analysis.audit import has_default_title, run_audit
from icereport.analysis.provenance import column_hashes, weights_hash
from icereport.api.comparison import Comparison
from icereport.api.loading import as_report
from icereport.api.report import Report
from icereport.engine.bound import BoundModel, bind_model
from icereport.errors import DataError, SettingsError, listing, unknown_name
from icereport.results.audit import Audit
from icereport.results.axis import Axis
from icereport.results.comparison import REVISION
from icereport.results.output import Output
from icereport.review.aligning import data_difference
from icereport.review.changes import changes_between
from icereport.settings import Settings

_DECIDE_THE_CURVES = ("rows", "seed", "grid", "grid_spacing", "grid_range", "smooth", "row_values")


def compare(old: Any, new: Any, X: Any = None, y: Any = None, **settings: Any) -> Comparison:
    """
    `compare(old, new, X)` says what changed. `old` may be a model, a `Report`, or the path of a saved one,
    whose rows, grid and scale are then used. `compare({"name": model, ...}, X)` overlays any number of models.
    Takes the keywords of `explain`.
    """
    chosen = Settings.of({"lineups": 0} | settings)
    if isinstance(old, Mapping):
        if len(old) < 2:
            raise SettingsError(
                "A comparison needs at least two models; give a mapping of names to models."
            )
        names, audits = (
            [str(name) for name in old],
            _audit_alike(list(old.values()), new, y if X is None else X, chosen),
        )
    elif X is None:
        raise DataError("Give the table to compare the models on: compare(old, new, X).")
    elif isinstance(old, Report | str | PathLike):
        saved = as_report(old).audit
        names, audits = list(REVISION), [saved, _audit_like(saved, new, X, y, chosen)]
    else:
        names, audits = list(REVISION), _audit_alike([old, new], X, y, chosen)
    return Comparison(changes_between(names, audits))


def settings_like(saved: Audit, settings: Settings) -> Settings:
    """The settings that give the saved report's rows, grid and scale."""
    recorded, output = saved.about.settings, saved.outputs[0].output
    if saved.has_row_values and not settings.row_values:
        raise SettingsError(
            "The old report holds row values; build it again with `row_values` off, as this one is."
        )
    if settings.scale not in ("auto", output.scale, recorded["scale"]):
        raise SettingsError(
            f"The old report is on the {output.scale} scale; build it again with scale {settings.scale!r}."
        )
    weights = saved.about.weights_column if settings.weights is None else settings.weights
    if saved.about.weighted != (weights is not None):
        had = "with" if saved.about.weighted else "without"
        raise SettingsError(f"The old report was built {had} `weights`; compare {had} them too.")
    is_one_of_many = len(saved.outputs) == 1 and output.is_class and recorded["output"] is not None
    return replace(
        settings,
        **{name: recorded[name] for name in _DECIDE_THE_CURVES},
        scale="auto" if output.scale == "margin" else output.scale,
        output=output.label if is_one_of_many and settings.output is None else settings.output,
        weights=weights,
        nominal=settings.nominal or tuple(recorded["nominal"]),
        one_hot=recorded["one_hot"] if settings.one_hot is True else settings.one_hot,
    )


def _audit_alike(models: list[Any], X: Any, y: Any, settings: Settings) -> list[Audit]:
    bound_models = [_prepared_for(model, X, y, settings) for model in models]
    if len({(bound.scale.name, bound.scale.shift) for bound in bound_models}) > 1:
        # A log link in one model and none in another: the response is the scale that all have.
        bound_models = [
            _prepared_for(model, X, y, replace(settings, scale="response")) for model in models
        ]
    _require_one_scale([next(iter(bound.outputs)) for bound in bound_models])
    _require_known_names(
        settings,
        [
            name
            for bound in bound_models
            for name in (*bound.catalogue.names, *bound.table.frame.columns)
        ],
    )
    return [run_audit(bound) for bound in bound_models]


def _audit_like(saved: Audit, model: Any, X: Any, y: Any, settings: Settings) -> Audit:
    asked, settings = settings, settings_like(saved, settings)
    bound = _prepared_for(model, X, y, settings)
    if differs := data_difference(
        saved.about, bound.table.total_rows, column_hashes(bound), weights_hash(bound)
    ):
        raise DataError(
            f"{differs}; compare on the data it was built from, or build it again on this data."
        )
    _require_known_names(
        settings, [*bound.catalogue.names, *bound.table.frame.columns, *saved.about.feature_names]
    )
    _require_one_scale([saved.outputs[0].output, next(iter(bound.outputs))])
    features, own = saved.outputs[0].features, bound.catalogue.features
    axes = [
        feature.axis
        for feature in features
        if feature.name in own and not own[feature.name].axis.nominal
    ]
    is_exact = [axis for axis in axes if not axis.nominal and (saved.has_row_values or axis.given)]
    if any(not np.array_equal(axis.positions, own[axis.name].axis.positions) for axis in is_exact):
        bound = _prepared_for(
            model, X, y, replace(settings, grid={axis.name: _values(axis) for axis in is_exact})
        )
    if (
        features
        and saved.has_row_values
        and not np.array_equal(features[0].rows, bound.table.positions[bound.sample])
    ):
        raise DataError(
            "The old report's rows cannot be drawn again from this data; build it again on this data."
        )
    audit = run_audit(bound)
    # A site groups versions by title, but a default title names a kind of model, which may have changed.
    if not settings.title and (
        audit.about.model == saved.about.model or not has_default_title(saved)
    ):
        audit = replace(audit, title=saved.title)
    overruled = [
        n
        for n in _DECIDE_THE_CURVES
        if getattr(asked, n) not in (getattr(Settings, n), getattr(settings, n))
    ]
    note = f"The old report's {listing(overruled)} were used, not those asked for, so that the curves can be compared."
    return replace(audit, notes=(*audit.notes, note)) if overruled else audit


def _prepared_for(model: Any, X: Any, y: Any, settings: Settings) -> BoundModel:
    """A setting may name a feature that only another of the models has."""
    plain = replace(settings, features=None, grid=2, nominal=(), one_hot=settings.one_hot is True)
    bound = bind_model(model, X, y, plain)
    has = {*bound.catalogue.names, *bound.table.frame.columns}
    if isinstance(settings.one_hot, dict):
        groups = {
            name: columns
            for name, columns in settings.one_hot.items()
            if has.issuperset(map(str, columns))
        }
        settings, has = replace(settings, one_hot=groups), has | set(groups)

    def own(names: Any) -> tuple[Any, ...]:
        return tuple(name for name in names if str(name) in has)

    grids = {name: settings.given_grids[name] for name in own(settings.given_grids)}
    return bind_model(
        model,
        X,
        y,
        replace(
            settings,
            features=settings.features and (own(settings.features) or settings.features),
            grid=grids or settings.grid_points,
            nominal=own(settings.nominal),
            pairs=settings.pairs
            if isinstance(settings.pairs, int)
            else tuple(p for p in settings.pairs if own(p) == p),
            colour_by=settings.colour_by if own([settings.colour_by]) else None,
        ),
    )


def _require_known_names(settings: Settings, known: list[str]) -> None:
    paired = (
        []
        if isinstance(settings.pairs, int)
        else [name for pair in settings.pairs for name in pair]
    )
    for name in (*(settings.features or ()), *settings.given_grids, *settings.nominal, *paired):
        if str(name) not in known:
            raise unknown_name("feature", name, known)


def _require_one_scale(outputs: list[Output]) -> None:
    if len({(output.scale, output.shift) for output in outputs}) > 1:
        scales = " and ".join(dict.fromkeys(output.quantity(unnamed=True) for output in outputs))
        raise SettingsError(
            f"The models' curves share no scale ({scales}); build both with one `scale`."
        )


def _values(axis: Axis) -> list[Any]:
    return list(pd.to_datetime(axis.grid, utc=True)) if axis.zone else list(axis.grid)
