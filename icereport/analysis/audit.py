"""From a prepared study to a whole audit."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from icereport.analysis.fit import with_checked_target
from icereport.analysis.lineup import check_lineup_settings, make_lineups
from icereport.analysis.outputs import assess_outputs
from icereport.analysis.pairs import two_way
from icereport.analysis.privacy import blurred, without_row_values
from icereport.analysis.profiles import profiles, rows_of_interest
from icereport.analysis.provenance import about
from icereport.analysis.support import group_marks
from icereport.engine.bound import BoundModel
from icereport.engine.progress import progress_bar
from icereport.engine.swept import SweptCurves, sweep_features
from icereport.errors import SettingsError
from icereport.inputs.table import resolve_name
from icereport.results.audit import Audit, OutputResult
from icereport.results.axis import Column

Names = tuple[str, str]


def run_audit(bound: BoundModel) -> Audit:
    settings = bound.settings
    bound = with_checked_target(bound)
    check_lineup_settings(bound)
    study = SweptCurves(bound, bound.scale, {}, {})
    named_pairs = (
        None
        if isinstance(settings.pairs, int)
        else [_pair_names(study, pair) for pair in settings.pairs]
    )
    colour_by = _colour_name(study)
    interesting = rows_of_interest(study)
    study = sweep_features(replace(bound, settings=replace(settings, colour_by=colour_by)))
    asked = {
        name: feature.positions[study.bound.sample]
        for name, feature in study.bound.catalogue.features.items()
    }
    if interesting is not None:
        asked = {
            name: np.append(values, interesting.positions[name]) for name, values in asked.items()
        }
    marks, count = group_marks(study, asked), len(study.bound.sample)
    study = study if settings.row_values else _with_blurred_axes(study)
    columns = {
        name: feature.column(study.bound.sample)
        for name, feature in study.bound.catalogue.features.items()
    }
    results = assess_outputs(study, columns, {name: found[:count] for name, found in marks.items()})
    results = _with_pairs(study, results, named_pairs)
    if interesting is not None:
        found = profiles(study, interesting, {name: found[count:] for name, found in marks.items()})
        results = [replace(result, profiles=found[result.output]) for result in results]
    lineups, failures = make_lineups(study.bound, _best_first(results), study.skipped)
    audit = Audit(
        title=settings.title or _title(study.bound.model.name, study.bound.table.target_names),
        about=about(study),
        outputs=tuple(
            replace(result, lineups=lineups.get(result.output, {})) for result in results
        ),
        columns=_columns_to_keep(columns, results, colour_by),
        description=settings.description,
        skipped=study.skipped,
        lineup_failures=failures,
        notes=_notes(
            study, results, named_pairs or [], () if interesting is None else interesting.notes
        ),
        remarks=tuple(study.bound.catalogue.notes),
    )
    return audit if settings.row_values else without_row_values(audit)


def _feature_name(study: SweptCurves, wanted: object) -> str:
    name = resolve_name(wanted, study.bound.catalogue.names, "feature")
    if name not in study.bound.catalogue.features:
        raise SettingsError(
            f"{name!r} is constant, empty or free text, so it cannot be paired or give colours."
        )
    return name


def _colour_name(study: SweptCurves) -> str | None:
    wanted = study.bound.settings.colour_by
    is_no_feature = wanted is None or wanted in ("prediction", *study.bound.table.target_names)
    return (
        wanted
        if is_no_feature and wanted not in study.bound.catalogue.names
        else _feature_name(study, wanted)
    )


def _pair_names(study: SweptCurves, pair: tuple[object, ...]) -> Names:
    return _feature_name(study, pair[0]), _feature_name(study, pair[1])


def _with_blurred_axes(study: SweptCurves) -> SweptCurves:
    """Done before any rule or sentence is worded, so that none quotes an exact value."""
    features = {
        name: replace(feature, axis=blurred(feature.axis, study.bound.table.frame.height))
        for name, feature in study.bound.catalogue.features.items()
    }
    return replace(
        study,
        bound=replace(study.bound, catalogue=replace(study.bound.catalogue, features=features)),
    )


def _with_pairs(
    study: SweptCurves, results: list[OutputResult], named: list[Names] | None
) -> list[OutputResult]:
    """Named pairs are kept even at zero strength; the strongest are kept only if they prove real."""
    most = study.bound.settings.pairs if isinstance(study.bound.settings.pairs, int) else 0
    extra = [
        (str(a), str(b))
        for a, b in study.bound.settings.also_pairs
        if {str(a), str(b)} <= study.bound.catalogue.features.keys()
    ]
    named = [*(named or []), *extra]
    wanted = [
        named + [(pair.feature, pair.partner) for pair in result.pair_estimates[:most]]
        for result in results
    ]
    distinct = {frozenset(names): names for listed in reversed(wanted) for names in listed}
    measured = {}
    with progress_bar("Pairs", len(distinct), study.bound.settings) as advance:
        for key, names in distinct.items():
            measured[key] = two_way(study, names)
            advance()
    finished = []
    for result, listed in zip(results, wanted, strict=True):
        found = (measured[key].get(result.output) for key in dict.fromkeys(map(frozenset, listed)))
        pairs = [
            pair
            for pair in found
            if pair is not None and (pair.strength or set(pair.names) in map(set, named))
        ]
        disproved = set(map(frozenset, listed)) - {
            frozenset(pair.names) for pair in pairs if pair.strength
        }
        estimates = [
            pair for pair in result.pair_estimates if {pair.feature, pair.partner} not in disproved
        ]
        strongest_first = tuple(sorted(pairs, key=lambda pair: -pair.strength))
        finished.append(replace(result, pairs=strongest_first, pair_estimates=tuple(estimates)))
    return finished


def _best_first(results: list[OutputResult]) -> list[str]:
    """Features by the best rank that any output gives them."""
    by_rank = zip(*(result.features for result in results), strict=True)
    return list(dict.fromkeys(feature.name for same_rank in by_rank for feature in same_rank))


def _columns_to_keep(
    columns: dict[str, Column], results: list[OutputResult], colour_by: str | None
) -> tuple[Column, ...]:
    features = [feature for result in results for feature in result.features]
    shown = {colour_by, *(feature.name for feature in features)}
    shown |= {partner.name for feature in features for partner in feature.partners}
    return tuple(column for name, column in columns.items() if name in shown)


def has_default_title(audit: Audit) -> bool:
    model = audit.about.model
    return audit.title == _title(model, []) or audit.title.startswith(_title(model, [""]))


def _title(model: str, targets: Sequence[str]) -> str:
    if len(targets) == 1:
        return f"{model} for {targets[0]}"
    return f"Audit of {'a function' if model == 'lambda' else model}"


def _notes(
    study: SweptCurves,
    results: list[OutputResult],
    named_pairs: list[Names],
    of_rows: tuple[str, ...],
) -> tuple[str, ...]:
    notes = [*study.bound.model.notes, *study.bound.table.notes, *of_rows]
    if study.bound.settings.profiles is not None and not study.bound.settings.row_values:
        notes.append("The rows of interest are left out, because this report holds no row values.")
    plotted = {frozenset(pair.names) for pair in results[0].pairs}
    notes += [
        f"{first} and {second} have no two-way plot: the model cannot predict some of their combinations."
        for first, second in named_pairs
        if {first, second} not in plotted
    ]
    return tuple(dict.fromkeys(notes))
