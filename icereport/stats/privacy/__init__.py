"""
Makes an audit private: it then holds no row's id, values, prediction or target. No model is needed.

`fields` says what becomes of each stored field. `values` moves grids off rare values, `curves`
replaces each curve by the mean of five like it, and `text` cleans the stored sentences.
"""

import dataclasses
from collections.abc import Callable, Iterator
from dataclasses import MISSING, Field, is_dataclass, replace
from typing import Any

import numpy as np

from icereport.process import one_blas_thread
from icereport.results.audit import About, Audit, OutputResult
from icereport.results.axis import Axis
from icereport.results.segments import Segment
from icereport.stats.privacy import curves
from icereport.stats.privacy.fields import treatments
from icereport.stats.privacy.text import Redactor
from icereport.stats.privacy.values import KnownValues, Regrid

_SHORTEST_TELLING_NUMBER = 5  # digits. A shorter id cannot be told from a count


def private_audit(audit: Audit) -> Audit:
    """The audit with all that tells of single rows taken out. A private one stays as it is."""
    known = _known_values(audit)
    redact = Redactor(known, _rare_levels(audit, known), _row_names(audit))

    def regrid(axis: Axis) -> Regrid:
        return known[axis.name].regrid(axis)

    segments = tuple(_shareable_segments(audit))
    with one_blas_thread:
        outputs = tuple(_rebuilt_output(result, regrid, segments) for result in audit.outputs)
    rebuilt = replace(
        audit,
        about=_rebuilt_about(audit, redact),
        outputs=outputs,
        segments=segments,
        checks=tuple(replace(check, detail=check.summary) for check in audit.checks),
        skipped=audit.not_judged,  # where a curve's gap starts would tell of that row
    )
    private: Audit = _stripped(rebuilt, redact)
    return private


# What the audit knows of its rows


def _known_values(audit: Audit) -> dict[str, KnownValues]:
    axes: dict[str, Axis] = {}
    for result in audit.outputs:
        for pair in result.pairs:
            axes |= {axis.name: axis for axis in pair.axes}
    axes |= {column.name: column.axis for column in audit.columns}
    axes |= {name: feature.axis for name, feature in audit.outputs[0].with_curves.items()}

    nothing = np.empty(0)
    known = {}
    for name, axis in axes.items():
        column = audit.column_by_name.get(name)
        sample = nothing if column is None else column.values
        known[name] = KnownValues(axis, sample, audit.common_points.get(name, nothing))
    return known


def _rare_levels(audit: Audit, known: dict[str, KnownValues]) -> dict[str, set[str]]:
    rare = {name: set(values.level_names) for name, values in known.items()}
    for name, labels in audit.rare_levels.items():
        rare[name] = rare.get(name, set()) | set(labels)
    return rare


def _row_names(audit: Audit) -> set[str]:
    """The ids that cannot be mistaken for anything else, and those that a sentence is about."""
    if not audit.row_ids:
        return set()
    names = {profile.name for profile in audit.outputs[0].profiles}
    names |= {audit.row_ids[index] for index in audit.wild_rows}
    checked = {check.row for check in audit.checks}
    positions = next(iter(audit.outputs[0].with_curves.values()), None)
    for index, name in enumerate(audit.row_ids):
        is_telling = len(name) >= _SHORTEST_TELLING_NUMBER or (len(name) > 2 and not name.isdigit())
        if is_telling or (positions is not None and positions.rows[index] in checked):
            names.add(name)
    return names


# The fields that have a step of their own


def _rebuilt_about(audit: Audit, redact: Redactor) -> About:
    about = audit.about
    # A one-hot column's name holds its level.
    hidden = {label for labels in audit.rare_levels.values() for label in labels}
    hidden -= set(about.feature_names)
    return replace(
        about,
        parameters={
            name: redact.without_quoted_levels(text) for name, text in about.parameters.items()
        },
        column_hashes={
            name: digest for name, digest in about.column_hashes.items() if name not in hidden
        },
        settings=about.settings | {"row_values": False},
    )


def _shareable_segments(audit: Audit) -> Iterator[Segment]:
    """Levels of under five rows are pooled. If that was not prepared, the segment is left out."""
    for segment in audit.segments:
        figures = audit.outputs[0].segments[segment.name]
        if not (figures.pooled or figures).has_small_level:
            yield replace(segment, levels=segment.pooled_levels or segment.levels, pooled_levels=())


def _rebuilt_output(
    result: OutputResult, regrid: Callable[[Axis], Regrid], segments: tuple[Segment, ...]
) -> OutputResult:
    regrids = {feature.name: regrid(feature.axis) for feature in result.features}
    figures = {segment.name: result.segments[segment.name] for segment in segments}
    return replace(
        result,
        features=tuple(curves.pooled_feature(one, regrids[one.name]) for one in result.features),
        response_range=float(f"{result.response_range:.3g}"),
        pairs=tuple(curves.regridded_pair(one, *map(regrid, one.axes)) for one in result.pairs),
        lineups={
            name: curves.pooled_lineup(lineup, regrid(lineup.axis))
            for name, lineup in result.lineups.items()
        },
        observed={
            name: curves.regridded_observed(observed, regrids[name])
            for name, observed in result.observed.items()
            if name in regrids
        },
        segments={name: own.pooled or own for name, own in figures.items()},
    )


# All the other fields


def _stripped(value: Any, redact: Redactor) -> Any:
    """A result of any class, or a collection of them, with each field treated as it is listed."""
    if not is_dataclass(value) or isinstance(value, type):
        if isinstance(value, tuple | dict):
            return _each(value, lambda item: _stripped(item, redact))
        return value

    listed = treatments(type(value))
    changes = {}
    for field in dataclasses.fields(value):
        held = getattr(value, field.name)
        treatment = listed.get(field.name, "rows")
        if treatment == "rows":
            changes[field.name] = _default_of(field)
        elif treatment == "text":
            changes[field.name] = _each(held, redact)
        elif treatment == "extremes":
            changes[field.name] = _each(held, _rounded_up)
        else:
            changes[field.name] = _stripped(held, redact)
    return replace(value, **changes)


def _each(value: Any, change: Callable[[Any], Any]) -> Any:
    """Change a lone value, or each in a tuple or a dictionary. None stays."""
    if isinstance(value, dict):
        return {key: _each(item, change) for key, item in value.items()}
    if isinstance(value, tuple):
        return tuple(_each(item, change) for item in value)
    return None if value is None else change(value)


def _default_of(field: Field[Any]) -> Any:
    if field.default_factory is not MISSING:
        return field.default_factory()
    return None if field.default is MISSING else field.default


def _rounded_up(size: float) -> float:
    """To two digits, away from zero, so that no rule passes because of the rounding."""
    rounded = float(f"{size:.1e}")
    if abs(rounded) >= abs(size) or not np.isfinite(size):
        return rounded
    last_digit = 10.0 ** (np.floor(np.log10(abs(size))) - 1)
    return float(f"{rounded + np.copysign(last_digit, size):.1e}")
