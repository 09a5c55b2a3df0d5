"""Making sure that audits can be compared, and putting their curves on one grid."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from icereport.errors import ModelError, listing
from icereport.results.audit import About, Audit, OutputResult
from icereport.results.axis import Axis
from icereport.results.feature import FeatureResult


def data_difference(
    old: About, total_rows: int, column_hashes: dict[str, str], weights_hash: str | None
) -> str | None:
    """How some data differs from an old report's, in words."""
    if old.total_rows != total_rows:
        return (
            f"The old report was built on {old.total_rows:,} rows and this data has {total_rows:,}"
        )
    if differing := [
        name
        for name, digest in column_hashes.items()
        if old.column_hashes.get(name, digest) != digest
    ]:
        return f"The data differs from the old report's in {listing(differing)}"
    if not old.column_hashes.keys() & column_hashes.keys():
        return f"The old report's columns are named {listing(old.column_hashes, 4)}, and this data has none of them"
    return None if old.weights_hash == weights_hash else "The weights differ from the old report's"


def matched_outputs(audits: Sequence[Audit]) -> list[tuple[OutputResult, ...]]:
    """The outputs that every audit has. Lone regression outputs match whatever they are called."""
    if all(len(audit.outputs) == 1 and not audit.outputs[0].output.is_class for audit in audits):
        return [tuple(audit.outputs[0] for audit in audits)]
    by_label = [{result.output.label: result for result in audit.outputs} for audit in audits]
    shared = [label for label in by_label[-1] if all(label in results for results in by_label)]
    every = [set(results) for results in by_label]
    # A booster's own file numbers its classes from 0, and its class 1 need not be the other model's.
    is_renumbered = len({frozenset(own) for own in every}) > 1 and all(
        len(own) == len(every[0]) for own in every
    )
    if not shared or (is_renumbered and set(range(len(every[0]))) in every):
        raise ModelError(
            f"The models predict different things ({listing(by_label[0])} against {listing(by_label[-1])}); "
            "compare models of one target."
        )
    return [tuple(results[label] for results in by_label) for label in shared]


def on_one_axis(
    features: Sequence[FeatureResult | None],
) -> tuple[Axis, tuple[FeatureResult | None, ...]] | None:
    """Keeps the grid points that all have. None if they have too few in common to compare."""
    present = [feature for feature in features if feature is not None]
    last = present[-1].axis
    keys = [point_keys(feature.axis, last) for feature in present]
    shared = [key for key in keys[-1] if all(key in own for own in keys)]
    if len(shared) < min(2, len(keys[-1])):
        return None
    kept = [keys[-1][key] for key in shared]
    axis = last if len(kept) == len(last.grid) else _cut(last, kept)
    has_missing = all(feature.missing is not None for feature in present)
    return axis, tuple(
        f and _cut_curves(f, axis, [point_keys(f.axis, last)[key] for key in shared], has_missing)
        for f in features
    )


def point_keys(axis: Axis, like: Axis) -> dict[object, int]:
    """A code is the same point whether a model takes it as a number or as a level."""
    values = axis.grid.tolist() if axis.nominal else axis.positions.tolist()
    if axis.kind == like.kind == "number" and len(values) == len(like.grid):
        # So is a number that has been through single precision.
        values = np.where(
            np.isclose(values, like.positions, rtol=2e-7, atol=0), like.positions, values
        ).tolist()
    return {value: index for index, value in enumerate(values)}


def _cut(axis: Axis, kept: list[int]) -> Axis:
    shares = axis.shares[kept] + 1e-12
    return replace(
        axis,
        grid=axis.grid[kept],
        positions=np.arange(len(kept), dtype=float) if axis.nominal else axis.positions[kept],
        shares=shares / shares.sum(),
        levels=tuple(axis.levels[index] for index in kept) if axis.nominal else (),
        histogram=None,
    )


def _cut_curves(
    feature: FeatureResult, axis: Axis, kept: list[int], has_missing: bool
) -> FeatureResult:
    summary = feature.summary
    if summary is not None:
        summary = replace(summary, average=summary.average[kept + [-1] * has_missing])
    return replace(
        feature,
        axis=axis,
        ice=feature.ice[:, kept],
        extrapolated=feature.extrapolated[:, kept],
        missing=feature.missing if has_missing else None,
        summary=summary,
    )
