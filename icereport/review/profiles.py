"""Looks up one row's what-if curves, in an audit or across the models of a comparison."""

import numpy as np

from icereport.errors import SettingsError, UnknownNameError
from icereport.results.audit import Audit, OutputResult
from icereport.results.axis import OTHER_LEVEL, Axis
from icereport.results.comparison import Changes, OutputChanges
from icereport.results.feature import FeatureResult
from icereport.results.profiles import Profile, Sweep
from icereport.review.aligning import point_indices, with_missing_index


def profile_of(audit: Audit, result: OutputResult, row: int | str) -> Profile:
    """A row's curve along every feature. `row` is a position in X, or a stored profile's name."""
    if result.predictions is None:
        raise SettingsError(
            "This report holds no row values, so it has no profiles; build it with row_values=True."
        )
    name = row if isinstance(row, str) else f"row {row}"
    for profile in result.profiles:
        if profile.name == name:
            return profile

    computed_rows = result.features[0].rows.tolist() if result.features else []
    if row not in computed_rows:
        raise UnknownNameError(
            f"The report has no curves for {name}; build it with that row in `profiles`."
        )
    index = computed_rows.index(row)
    sweeps = {feature.name: sweep_of(audit, feature, index) for feature in result.features}
    return Profile(name, float(result.predictions[index]), sweeps)


def sweep_of(audit: Audit, feature: FeatureResult, index: int) -> Sweep:
    """The curve along one feature of the computed row at `index`."""
    curve = feature.ice[index]
    if feature.missing is not None:
        curve = np.append(curve, feature.missing[index])
    value = audit.column_by_name[feature.name].values[index]
    return Sweep(np.array(value), curve, feature.extrapolated[index])


def aligned_profiles(
    changes: Changes, output: OutputChanges, row: int | str
) -> list[dict[str, Sweep]]:
    """For each of `output.features`, the row's curve by model name, on the models' common axis."""
    profiles = [
        profile_of(audit, result, row)
        for audit, result in zip(changes.audits, output.results, strict=True)
    ]
    by_feature = []
    for change in output.features:
        by_model = {}
        for model, aligned in enumerate(change.curves):
            if aligned is not None:
                sweep = profiles[model].sweeps[change.name]
                own_axis = output.results[model].by_name[change.name].axis
                by_model[changes.names[model]] = _on_common_axis(sweep, own_axis, aligned)
        by_feature.append(by_model)
    return by_feature


def _on_common_axis(sweep: Sweep, own_axis: Axis, aligned: FeatureResult) -> Sweep:
    own_indices = point_indices(own_axis, aligned.axis)
    common_indices = point_indices(aligned.axis, aligned.axis)
    kept = [own_indices[point] for point in common_indices]

    # A level's position is its index on one axis, so it is carried over by way of the level itself.
    position = float(sweep.value)
    value = position
    if own_axis.nominal and position >= 0:
        value = own_axis.grid.tolist()[int(position)]
    if aligned.axis.nominal and not np.isnan(position):
        value = common_indices.get(value, OTHER_LEVEL)

    curve = sweep.curve[with_missing_index(kept, aligned.missing is not None)]
    return Sweep(np.array(float(value)), curve, sweep.extrapolated[kept])
