"""Checks that audits can be compared, and puts their curves on one grid."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from icereport.errors import DataError, ModelError, listing
from icereport.maths.grids import nearest
from icereport.results.audit import About, Audit, OutputResult
from icereport.results.axis import Axis
from icereport.results.feature import FeatureResult
from icereport.results.output import Label

# How the reasons begin when a feature was skipped for the model's fault, and not for its values.
_BROKE_THE_MODEL = ("changing it broke the model", "some of its values give predictions")

_SINGLE_PRECISION = 2e-7  # the relative error of a number that has been through float32
_ROUNDING_OF_GRIDS = 1e-3  # of their width, in a private report


def data_difference(
    old: About, total_rows: int, column_hashes: dict[str, str], weights_hash: str | None
) -> str | None:
    """Say how some data differs from an old report's, or return None if it does not."""
    shared = [name for name in column_hashes if name in old.column_hashes]
    if not shared:
        raise DataError(
            f"The old report's columns are named {listing(old.column_hashes, 4)}, and this data "
            "has none of them; give the columns the same names."
        )
    if old.total_rows != total_rows:
        return (
            f"The old report was built on {old.total_rows:,} rows and this data has {total_rows:,}"
        )
    differing = [name for name in shared if column_hashes[name] != old.column_hashes[name]]
    if differing:
        return f"The data differs from the old report's in {listing(differing)}"
    if old.weights_hash != weights_hash:
        return "The weights differ from the old report's"
    return None


def rows_difference(old: Audit, new: Audit) -> str | None:
    """Say how two reports' rows differ, or return None if they are of the same rows."""
    about = new.about
    return data_difference(old.about, about.total_rows, about.column_hashes, about.weights_hash)


def matched_outputs(audits: Sequence[Audit]) -> list[tuple[OutputResult, ...]]:
    """For each output that all the audits have, its result in each audit."""
    if len({audit.outputs[0].output.scale == "margin" for audit in audits}) > 1:
        raise ModelError(
            "One model gives decision scores and another does not, so they share no scale; "
            "compare models that both give probabilities."
        )
    if all(_has_one_unlabelled_output(audit) for audit in audits):
        return [tuple(audit.outputs[0] for audit in audits)]

    by_label = [_results_by_label(audit) for audit in audits]
    shared = _shared_keys(by_label)
    if not shared or _is_renumbered([set(results) for results in by_label]):
        raise ModelError(
            f"The models predict different things ({listing(by_label[0])} against "
            f"{listing(by_label[-1])}); compare models of one target."
        )
    matched = []
    for label in shared:
        matched.append(tuple(results[label] for results in by_label))
    return matched


def on_one_axis(
    features: Sequence[FeatureResult | None],
) -> tuple[Axis, tuple[FeatureResult | None, ...]] | None:
    """
    One feature's curves under several models, at the newest's grid points that all of them cover.

    `features` holds None for a model that lacks the feature, and so does the result. Returns None
    if the grids have too little in common to compare.
    """
    present = [feature for feature in features if feature is not None]
    newest = present[-1].axis
    places = np.array([places_of(newest, feature.axis) for feature in present])
    shared = np.flatnonzero(~np.isnan(places).any(axis=0))
    if len(shared) < min(2, len(newest.grid)):
        return None

    axis = _cut_axis(newest, shared.tolist())
    keep_missing = all(feature.missing is not None for feature in present)
    aligned = (None if one is None else _on_axis(one, axis, keep_missing) for one in features)
    return axis, tuple(aligned)


def places_of(axis: Axis, on: Axis) -> np.ndarray:
    """
    (G) where each point of `axis` lies `on` another: an index, a fraction between two, or NaN.

    A code is the same point whether a model takes it as a number or as a level. So is a number
    that has been through single precision.
    """
    if axis.nominal or on.nominal:
        index_of = {value: index for index, value in enumerate(_keys(on))}
        return np.array([index_of.get(value, np.nan) for value in _keys(axis)], dtype=float)
    points = axis.positions
    places = np.interp(points, on.positions, np.arange(len(on.grid)), left=np.nan, right=np.nan)
    closest = nearest(on.positions, points)
    precision = _SINGLE_PRECISION if axis.kind == on.kind == "number" else 0
    is_same = np.isclose(points, on.positions[closest], rtol=precision, atol=0)
    return np.where(is_same, closest, places)


def at_places(curves: np.ndarray, places: np.ndarray, keep_missing: bool = False) -> np.ndarray:
    """Some (..., G) curves at fractional indices. They may end with the "missing" position."""
    if keep_missing:
        places = np.append(places, curves.shape[-1] - 1)
    left = curves[..., np.floor(places).astype(int)]
    right = curves[..., np.ceil(places).astype(int)]
    return np.asarray(left + (places % 1) * (right - left))


def interpolation_error(feature: FeatureResult, axis: Axis) -> float:
    """About the most that reading the average curve at the points of `axis` could be off."""
    if not (places_of(axis, feature.axis) % 1).any():
        return 0.0
    points = feature.axis.positions
    curve = feature.pdp
    # A straight stretch is read exactly. Leaving each point out shows how far from straight it is.
    fractions = (points[1:-1] - points[:-2]) / (points[2:] - points[:-2])
    misses = curve[1:-1] - curve[:-2] - fractions * (curve[2:] - curve[:-2])
    bend = np.sqrt(feature.axis.shares[1:-1] @ misses**2)
    return float(bend + _ROUNDING_OF_GRIDS * np.ptp(curve))


def _keys(axis: Axis) -> list[Any]:
    values: list[Any] = (axis.grid if axis.nominal else axis.positions).tolist()
    return values


def _has_one_unlabelled_output(audit: Audit) -> bool:
    return len(audit.outputs) == 1 and not audit.outputs[0].output.label_matters


def _results_by_label(audit: Audit) -> dict[Label, OutputResult]:
    return {result.output.label: result for result in audit.outputs}


def _shared_keys(mappings: Sequence[dict[Any, Any]]) -> list[Any]:
    """The keys that every mapping has, in the order of the last."""
    shared = set(mappings[-1]).intersection(*mappings)
    return [key for key in mappings[-1] if key in shared]


def _is_renumbered(label_sets: list[set[Label]]) -> bool:
    """
    Whether one model has numbered from 0 the classes that another knows by other labels.

    A booster's own file does that, and its class 1 need not be the other model's class 1.
    """
    first = label_sets[0]
    labels_differ = any(labels != first for labels in label_sets)
    counts_agree = all(len(labels) == len(first) for labels in label_sets)
    return labels_differ and counts_agree and set(range(len(first))) in label_sets


def _cut_axis(axis: Axis, kept: list[int]) -> Axis:
    if len(kept) == len(axis.grid):
        return axis
    positions = axis.positions[kept]
    levels: tuple[str, ...] = ()
    if axis.nominal:
        positions = np.arange(len(kept), dtype=float)
        levels = tuple(axis.levels[index] for index in kept)
    shares = axis.shares[kept] + 1e-12  # the points that are kept may hold no rows at all
    return replace(
        axis,
        grid=axis.grid[kept],
        positions=positions,
        shares=shares / shares.sum(),
        levels=levels,
        histogram=None,
    )


def _on_axis(feature: FeatureResult, axis: Axis, keep_missing: bool) -> FeatureResult:
    places = places_of(axis, feature.axis)
    summary = feature.summary
    if summary is not None:
        summary = replace(summary, average=at_places(summary.average, places, keep_missing))
    return replace(
        feature,
        axis=axis,
        ice=at_places(feature.ice, places),
        extrapolated=feature.extrapolated[:, places.round().astype(int)],
        missing=feature.missing if keep_missing else None,
        summary=summary,
    )


def unjudged_features(audit: Audit) -> list[str]:
    """
    The features along which the model could not predict, at some points or at all.

    Nothing may pass, or be called unchanged, over these.
    """
    broken = [name for name, reason in audit.skipped.items() if reason.startswith(_BROKE_THE_MODEL)]
    return [*broken, *audit.gaps]
