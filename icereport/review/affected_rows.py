"""Finds the rows whose predictions differ most between models."""

from collections.abc import Sequence

import numpy as np

from icereport.maths.spread import shapes
from icereport.results.audit import Audit, OutputResult
from icereport.results.comparison import FeatureChange, RowChange
from icereport.results.outcomes import OutcomeRows
from icereport.results.profiles import Profile
from icereport.review.profiles import find_profile, on_common_axis

MOST_ROWS = 10


def widest_gaps(predictions: np.ndarray, noise: float) -> np.ndarray:
    """Indices of the rows on which (models, N) `predictions` are furthest apart, widest first."""
    gaps = np.ptp(predictions, axis=0)
    widest = np.argsort(-gaps, kind="stable")[:MOST_ROWS]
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
        aligned = change.curves[-1]
        has_both = change.name in old.sweeps and change.name in new.sweeps
        if not change.curve_change or aligned is None or not has_both:
            continue
        before = on_common_axis(old, results[0], aligned).curve
        after = on_common_axis(new, results[-1], aligned).curve
        shares = aligned.position_shares
        gaps[change.name] = float(shapes((after - before)[None], shares)[0] ** 2 @ shares)
    return max(gaps, key=gaps.__getitem__, default=None)
