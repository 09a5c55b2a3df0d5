"""Making sure that audits can be compared, and putting their curves on one grid."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from icereport.errors import DataError, ModelError, listing
from icereport.results.audit import About, Audit, OutputResult
from icereport.results.axis import Axis
from icereport.results.feature import FeatureResult


def require_same_data(old: About, total_rows: int, column_hashes: dict[str, str]) -> None:
    remedy = "compare on the data it was built from, or build it again on this data"
    if old.total_rows != total_rows:
        raise DataError(
            f"The old report was built on {old.total_rows:,} rows and this data has {total_rows:,}; {remedy}."
        )
    differing = [name for name, digest in column_hashes.items() if old.column_hashes.get(name, digest) != digest]
    if differing:
        raise DataError(f"The data differs from the old report's in {listing(differing)}; {remedy}.")
    if not old.column_hashes.keys() & column_hashes.keys():
        raise DataError("The two models share no column, so there is nothing to compare; check the column names.")


def matched_outputs(audits: Sequence[Audit]) -> list[tuple[OutputResult, ...]]:
    """The outputs that every audit has. Lone regression outputs match whatever they are called."""
    if all(len(audit.outputs) == 1 and not audit.outputs[0].output.is_class for audit in audits):
        return [tuple(audit.outputs[0] for audit in audits)]
    by_label = [{result.output.label: result for result in audit.outputs} for audit in audits]
    shared = [label for label in by_label[-1] if all(label in results for results in by_label)]
    if not shared:
        raise ModelError(
            f"The models predict different things ({listing(by_label[0])} against {listing(by_label[-1])}); "
            "compare models of one target."
        )
    return [tuple(results[label] for results in by_label) for label in shared]


def on_one_axis(features: Sequence[FeatureResult | None]) -> tuple[Axis, tuple[FeatureResult | None, ...]] | None:
    """Keeps the grid points that all have. None if they have too few in common to compare."""
    present = [feature for feature in features if feature is not None]
    keys = [point_keys(feature.axis) for feature in present]
    shared = [key for key in keys[-1] if all(key in own for own in keys)]
    if len(shared) < min(2, len(keys[-1])):
        return None
    kept = [keys[-1][key] for key in shared]
    last = present[-1].axis
    axis = last if len(kept) == len(last.grid) else _cut(last, kept)
    has_missing = all(feature.missing is not None for feature in present)
    return axis, tuple(
        f and _cut_curves(f, axis, [point_keys(f.axis)[key] for key in shared], has_missing) for f in features
    )


def point_keys(axis: Axis) -> dict[object, int]:
    """A code is the same point whether a model takes it as a number or as a level."""
    values = axis.grid.tolist() if axis.nominal else axis.positions.tolist()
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


def _cut_curves(feature: FeatureResult, axis: Axis, kept: list[int], has_missing: bool) -> FeatureResult:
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
