"""Looks up single rows' what-if curves, and finds the rows on which models differ most."""

from collections.abc import Sequence

import numpy as np

from icereport.errors import SettingsError, UnknownNameError
from icereport.maths.spread import shapes
from icereport.results.audit import Audit, OutputResult
from icereport.results.axis import OTHER_LEVEL
from icereport.results.comparison import Changes, FeatureChange, OutputChanges, RowChange
from icereport.results.curves import Curves
from icereport.results.feature import FeatureResult
from icereport.results.outcomes import OutcomeRows
from icereport.results.profiles import Profile, Sweep
from icereport.review.aligning import at_places, places_of

_MOST_ROWS = 10


def profile_of(audit: Audit, result: OutputResult, row: int | str) -> Profile:
    """A row's curve along every feature. `row` is a position in X, or a stored profile's name."""
    if result.predictions is None:
        raise SettingsError(
            "This report holds no row values, so it has no profiles; build it with row_values=True."
        )
    profile = find_profile(audit, result, row)
    if profile is None:
        raise UnknownNameError(
            f"The report has no curves for {_profile_name(row)}; "
            "build it with that row in `profiles`."
        )
    return profile


def find_profile(audit: Audit, result: OutputResult, row: int | str) -> Profile | None:
    """Like `profile_of`, but None if the report has no curves for the row."""
    name = _profile_name(row)
    for profile in (*result.profiles, *result.extremes):
        if row == profile.row or name == profile.name:
            return profile

    computed_rows = result.features[0].rows.tolist() if result.features else []
    if row in audit.row_ids and computed_rows:
        row = computed_rows[audit.row_ids.index(name)]
    if result.predictions is None or row not in computed_rows:
        return None
    index = computed_rows.index(row)
    sweeps = {feature.name: _sweep_of(audit, result, feature, index) for feature in result.features}
    prediction = float(result.predictions[index])
    other_prediction = None
    if result.other_predictions is not None:
        other_prediction = float(result.other_predictions[index])
    position = computed_rows[index]
    return Profile(audit.row_name(index), prediction, sweeps, position, other_prediction)


def _sweep_of(audit: Audit, result: OutputResult, feature: FeatureResult, index: int) -> Sweep:
    """The curve along one feature of the computed row at `index`."""
    other_curve = None
    if feature.other_scale is not None:
        other_curve = _curve_of(feature.other_scale, index)
    column = audit.column_by_name[feature.name]
    crossings = result.crossings.get(feature.name)
    return Sweep(
        np.array(column.values[index]),
        _curve_of(feature, index),
        feature.extrapolated[index],
        other_curve,
        left_out=column.left_out.get(index, ""),
        crossings=None if crossings is None else crossings[index],
    )


def profiles_by_model(
    changes: Changes, output: OutputChanges, row: int | str
) -> list[Profile | None]:
    """
    One row of the newest report, under each model.

    An older model may lack it: a saved report has curves only for its sample, and in a report of
    other rows it is another row that has this position.
    """
    older = zip(changes.audits[:-1], output.results[:-1], strict=True)
    profiles = [
        None if changes.rows_change else find_profile(audit, result, row) for audit, result in older
    ]
    return [*profiles, profile_of(changes.audits[-1], output.results[-1], row)]


def aligned_profiles(
    changes: Changes, output: OutputChanges, row: int | str
) -> list[dict[str, Sweep]]:
    """For each of `output.features`, the row's curve by model name, on the models' common axis."""
    profiles = profiles_by_model(changes, output, row)
    by_feature = []
    for change in output.features:
        by_model = {}
        for model, (profile, aligned) in enumerate(zip(profiles, change.curves, strict=True)):
            if profile is not None and aligned is not None and change.name in profile.sweeps:
                sweep = _on_common_axis(profile, output.results[model], aligned)
                by_model[changes.names[model]] = sweep
        by_feature.append(by_model)
    return by_feature


def _on_common_axis(profile: Profile, result: OutputResult, aligned: FeatureResult) -> Sweep:
    """A row's curve along one feature, at the grid points that all the models cover."""
    sweep = profile.sweeps[aligned.name]
    own_axis = result.by_name[aligned.name].axis
    places = places_of(aligned.axis, own_axis)

    # A level's position is its index on one axis, so it is carried over by way of the level itself.
    position = float(sweep.value)
    value = position
    if own_axis.nominal and position >= 0:
        value = own_axis.grid.tolist()[int(position)]
    if aligned.axis.nominal and not np.isnan(position):
        levels = aligned.axis.grid.tolist()
        value = levels.index(value) if value in levels else OTHER_LEVEL

    curve = at_places(sweep.curve, places, aligned.missing is not None)
    extrapolated = sweep.extrapolated[places.round().astype(int)]
    own_level = sweep.own_text(own_axis) if aligned.axis.nominal and value == OTHER_LEVEL else ""
    return Sweep(np.array(float(value)), curve, extrapolated, left_out=own_level)


def _curve_of(curves: Curves, index: int) -> np.ndarray:
    if curves.missing is None:
        return np.asarray(curves.ice[index])
    return np.append(curves.ice[index], curves.missing[index])


def _profile_name(row: int | str) -> str:
    if isinstance(row, str):
        return row
    return f"row {row}"


# The rows most affected


def widest_gaps(predictions: np.ndarray, noise: float) -> np.ndarray:
    """Indices of the rows on which (models, N) `predictions` are furthest apart, widest first."""
    gaps = np.ptp(predictions, axis=0)
    widest = np.argsort(-gaps, kind="stable")[:_MOST_ROWS]
    return widest[gaps[widest] > noise]


def most_affected(
    audits: Sequence[Audit],
    results: Sequence[OutputResult],
    rows: Sequence[OutcomeRows] | None,
    features: Sequence[FeatureChange],
    noise: float,
) -> tuple[RowChange, ...]:
    """The rows that moved most on the curves' scale. `rows` hold only this output."""
    if rows is None:
        return ()
    responses = np.array([own.predicted[:, 0] for own in rows])
    predictions = np.array([own.on_scale[:, 0] for own in rows])
    index_of: dict[int, int] = {}
    if results[-1].features:
        index_of = {row: index for index, row in enumerate(results[-1].features[0].rows.tolist())}

    changes = []
    for place in widest_gaps(predictions, noise):
        row = int(rows[-1].positions[place])
        profiles = [
            find_profile(audit, result, row) for audit, result in zip(audits, results, strict=True)
        ]
        # A saved report has curves only for its sample, so the newest model's must be enough.
        if profiles[-1] is None:
            continue
        changes.append(
            RowChange(
                index=index_of.get(row),
                row=row,
                predictions=tuple(predictions[:, place].tolist()),
                feature=_most_changed_feature(results, profiles, features),
                responses=tuple(responses[:, place].tolist()),
                id=_id_of(row, profiles[-1]),
            )
        )
    return tuple(changes)


def _id_of(row: int, profile: Profile | None) -> str | None:
    if profile is None or profile.name == f"row {row}":
        return None
    return profile.name


def _most_changed_feature(
    results: Sequence[OutputResult],
    profiles: Sequence[Profile | None],
    features: Sequence[FeatureChange],
) -> str | None:
    """The feature along which one row's curve changed most in shape, first model to last."""
    old = profiles[0]
    new = profiles[-1]
    if old is None or new is None:
        return None
    gaps = {}
    for change in features:
        aligned = change.curves[-1] or change.curves[0]
        if not change.curve_change or aligned is None:
            continue
        # A model that does not read the feature has a flat curve along it.
        before, after = np.zeros((2, len(aligned.position_shares)))
        if change.name in old.sweeps:
            before = _on_common_axis(old, results[0], aligned).curve
        if change.name in new.sweeps:
            after = _on_common_axis(new, results[-1], aligned).curve
        shares = aligned.position_shares
        gaps[change.name] = float(shapes((after - before)[None], shares)[0] ** 2 @ shares)
    return max(gaps, key=gaps.__getitem__, default=None)
