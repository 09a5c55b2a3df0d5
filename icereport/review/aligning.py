"""Checks that audits can be compared, and puts their curves on one grid."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from icereport.errors import ModelError, listing
from icereport.results.audit import About, Audit, OutputResult
from icereport.results.axis import Axis
from icereport.results.feature import FeatureResult
from icereport.results.output import Label

# How the reasons begin when a feature was skipped for the model's fault, and not for its values.
_BROKE_THE_MODEL = ("changing it broke the model", "some of its values give predictions")

_SINGLE_PRECISION = 2e-7  # the relative error of a number that has been through float32


def data_difference(
    old: About, total_rows: int, column_hashes: dict[str, str], weights_hash: str | None
) -> str | None:
    """Say how some data differs from an old report's, or return None if it does not."""
    if old.total_rows != total_rows:
        return (
            f"The old report was built on {old.total_rows:,} rows and this data has {total_rows:,}"
        )
    shared = [name for name in column_hashes if name in old.column_hashes]
    if not shared:
        return (
            f"The old report's columns are named {listing(old.column_hashes, 4)}, "
            "and this data has none of them"
        )
    differing = [name for name in shared if column_hashes[name] != old.column_hashes[name]]
    if differing:
        return f"The data differs from the old report's in {listing(differing)}"
    if old.weights_hash != weights_hash:
        return "The weights differ from the old report's"
    return None


def matched_outputs(audits: Sequence[Audit]) -> list[tuple[OutputResult, ...]]:
    """For each output that all the audits have, its result in each audit."""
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
    Cut one feature's curves under several models down to the grid points that all of them have.

    `features` holds None for a model that lacks the feature, and so does the result. Returns None
    if the grids have too few points in common to compare.
    """
    present = [feature for feature in features if feature is not None]
    newest = present[-1].axis
    indices = [point_indices(feature.axis, newest) for feature in present]
    shared = _shared_keys(indices)
    if len(shared) < min(2, len(indices[-1])):
        return None

    axis = _cut_axis(newest, [indices[-1][point] for point in shared])
    keep_missing = all(feature.missing is not None for feature in present)

    def cut(feature: FeatureResult | None) -> FeatureResult | None:
        if feature is None:
            return None
        index_of = point_indices(feature.axis, newest)
        return _cut_curves(feature, axis, [index_of[point] for point in shared], keep_missing)

    return axis, tuple(map(cut, features))


def point_indices(axis: Axis, like: Axis) -> dict[object, int]:
    """
    Map each grid value of `axis` to its index, with keys that match the same points of `like`.

    A code is the same point whether a model takes it as a number or as a level. So is a number
    that has been through single precision.
    """
    values = axis.grid if axis.nominal else axis.positions
    if axis.kind == like.kind == "number" and len(values) == len(like.grid):
        is_same = np.isclose(values, like.positions, rtol=_SINGLE_PRECISION, atol=0)
        values = np.where(is_same, like.positions, values)
    return {value: index for index, value in enumerate(values.tolist())}


def with_missing_index(kept: list[int], keep_missing: bool) -> list[int]:
    """Indices into a curve whose last entry is the "missing" position."""
    if keep_missing:
        return [*kept, -1]
    return kept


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


def _cut_curves(
    feature: FeatureResult, axis: Axis, kept: list[int], keep_missing: bool
) -> FeatureResult:
    summary = feature.summary
    if summary is not None:
        average = summary.average[with_missing_index(kept, keep_missing)]
        summary = replace(summary, average=average)
    return replace(
        feature,
        axis=axis,
        ice=feature.ice[:, kept],
        extrapolated=feature.extrapolated[:, kept],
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
