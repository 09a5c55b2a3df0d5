"""
Marks extrapolation: curve points whose value is implausible given the row's other features.

`similar_rows` grows small trees that put each row in a group of similar rows. `implausible` says
which grid points a group rules out. A point is marked when most of the trees rule it out.
"""

import numpy as np

from icereport.curves.bound import BoundModel
from icereport.curves.features import Feature
from icereport.curves.workers import run_tasks
from icereport.maths.grids import nearest
from icereport.results.axis import Column
from icereport.stats.extrapolation.implausible import absent_from_data, implausible_in_groups
from icereport.stats.extrapolation.similar_rows import SimilarRows

_FITTED_ROWS = 2000
_NEAR_OWN_VALUE = 0.05  # of the rows' range

Marks = dict[str, np.ndarray]  # (rows, G) booleans for each feature


def extrapolation_marks(
    bound: BoundModel,
    features: dict[str, Feature],
    names: list[str],
    extra_rows: dict[str, np.ndarray],
) -> tuple[Marks, Marks]:
    """
    The marks along the features `names`: for the sampled rows, and for some extra rows.

    `extra_rows` holds those rows' positions on the axis of each of `features`. The marks describe
    groups of rows; `unmark_own_value` fits them to single rows.
    """
    settings = bound.settings
    fitted_rows = bound.table.sample(_FITTED_ROWS, settings.seed)
    fitted = {name: feature.column(fitted_rows) for name, feature in features.items()}
    to_mark = {
        name: np.append(feature.positions[bound.sample], extra_rows[name])
        for name, feature in features.items()
    }
    similar_rows = SimilarRows(fitted, to_mark, settings.seed)
    marked = [features[name] for name in names]
    found = run_tasks(_feature_marks, similar_rows, marked, settings, style="threads")

    count = len(bound.sample)
    of_sample = {name: marks[:count] for name, marks in zip(names, found, strict=True)}
    of_extra_rows = {name: marks[count:] for name, marks in zip(names, found, strict=True)}
    return of_sample, of_extra_rows


def unmark_own_value(marks: np.ndarray, own: Column) -> np.ndarray:
    """The (n, G) marks without the point nearest to each row's own value, which is real."""
    rows = np.flatnonzero(own.on_axis)
    points = own.axis.positions
    values = own.values[rows]
    closest = nearest(points, values)
    finite = values[np.isfinite(values)]
    if own.axis.given and len(finite):
        # On a grid that the user chose, even the nearest point may be far off.
        reach = 0.0
        if not own.axis.nominal:
            reach = _NEAR_OWN_VALUE * np.ptp(finite)
        is_near = np.abs(points[closest] - values) <= reach
        rows = rows[is_near]
        closest = closest[is_near]
    unmarked = marks.copy()
    unmarked[rows, closest] = False
    return unmarked


def _feature_marks(similar_rows: SimilarRows, feature: Feature) -> np.ndarray:
    values = similar_rows.fitted[feature.name].values
    has_value = np.isfinite(values)
    row_count = len(similar_rows.to_mark[feature.name])
    votes = np.zeros((row_count, len(feature.axis.grid)), dtype=np.int8)
    trees = similar_rows.leaves(feature.name, has_value)
    for fitted_leaves, marked_leaves in trees:
        votes += implausible_in_groups(feature.axis, values[has_value], fitted_leaves)[
            marked_leaves
        ]
    return (votes > len(trees) / 2) | absent_from_data(feature.axis, feature.positions)
