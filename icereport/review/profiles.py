"""Finding one row's what-if curves in an audit."""

import numpy as np

from icereport.errors import SettingsError, UnknownNameError
from icereport.results.audit import Audit, OutputResult
from icereport.results.axis import OTHER_LEVEL, Axis
from icereport.results.comparison import Changes, OutputChanges
from icereport.results.feature import FeatureResult
from icereport.results.profiles import Profile, Sweep
from icereport.review.aligning import point_keys


def profile_of(audit: Audit, result: OutputResult, row: int | str) -> Profile:
    """`row` is a position in X, or the name of a row of interest."""
    if result.predictions is None:
        raise SettingsError(
            "This report holds no row values, so it has no profiles; build it with row_values=True."
        )
    name = row if isinstance(row, str) else f"row {row}"
    for profile in result.profiles:
        if profile.name == name:
            return profile
    computed = result.features[0].rows.tolist() if result.features else []
    if row not in computed:
        raise UnknownNameError(
            f"The report has no curves for {name}; build it with that row in `profiles`."
        )
    index = computed.index(row)
    sweeps = {feature.name: sweep_of(audit, feature, index) for feature in result.features}
    return Profile(name, float(result.predictions[index]), sweeps)


def sweep_of(audit: Audit, feature: FeatureResult, index: int) -> Sweep:
    curve = (
        feature.ice[index]
        if feature.missing is None
        else np.append(feature.ice[index], feature.missing[index])
    )
    return Sweep(
        np.array(audit.column_by_name[feature.name].values[index]),
        curve,
        feature.extrapolated[index],
    )


def aligned_profiles(
    changes: Changes, output: OutputChanges, row: int | str
) -> list[dict[str, Sweep]]:
    """For each of the output's features, the row's curve under each model that has it, on their common axis."""
    profiles = [
        profile_of(audit, result, row)
        for audit, result in zip(changes.audits, output.results, strict=True)
    ]
    return [
        {
            name: _on_axis(profile.sweeps[change.name], result.by_name[change.name].axis, curves)
            for name, profile, result, curves in zip(
                changes.names, profiles, output.results, change.curves, strict=True
            )
            if curves is not None
        }
        for change in output.features
    ]


def _on_axis(sweep: Sweep, own_axis: Axis, aligned: FeatureResult) -> Sweep:
    own_keys, common = point_keys(own_axis, aligned.axis), point_keys(aligned.axis, aligned.axis)
    kept, value = [own_keys[key] for key in common], float(sweep.value)
    if own_axis.nominal and value >= 0:
        value = list(own_keys)[int(value)]  # type: ignore[assignment]
    if aligned.axis.nominal and not np.isnan(sweep.value):
        value = common.get(value, OTHER_LEVEL)
    return Sweep(
        np.array(float(value)),
        sweep.curve[kept + [-1] * (aligned.missing is not None)],
        sweep.extrapolated[kept],
    )
