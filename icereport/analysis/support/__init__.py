"""Extrapolation: a curve point whose value is implausible given the row's other features."""

from collections.abc import Sequence

import numpy as np

from icereport.analysis.support.neighbours import Neighbourhoods
from icereport.analysis.support.verdicts import absent_from_data, implausible_in_groups
from icereport.engine.features import Feature
from icereport.engine.parallel import run_tasks
from icereport.engine.swept import SweptCurves
from icereport.maths.grids import nearest
from icereport.results.axis import Column

_FITTED_ROWS = 2000
_OWN_VALUE_REACH = 0.05


def group_marks(study: SweptCurves, asked: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """
    (m, G) marks for each swept feature, for m rows whose positions on every feature's axis are `asked`.
    They speak of groups of similar rows; `sparing_own_value` finishes them.
    """
    fitted = study.bound.table.sample(_FITTED_ROWS, study.bound.settings.seed)
    features = study.bound.catalogue.features
    known = {name: feature.column(fitted) for name, feature in features.items()}
    shared = Neighbourhoods(known, asked, study.bound.settings.seed)
    swept: Sequence[Feature] = [features[name] for name in study.raw]
    marks = run_tasks(
        _marks, shared, swept, study.bound.settings, style="threads", label="Extrapolation"
    )
    return dict(zip(study.raw, marks, strict=True))


def sparing_own_value(marks: np.ndarray, own: Column) -> np.ndarray:
    """A row's own value is never extrapolation. On a grid that the user chose, the nearest point may be far off."""
    rows = np.flatnonzero(own.on_axis)
    points, values = own.axis.positions, own.values[rows]
    closest = nearest(points, values)
    if own.axis.given and len(finite := values[np.isfinite(values)]):
        is_near = np.abs(points[closest] - values) <= _OWN_VALUE_REACH * np.ptp(finite) * (
            not own.axis.nominal
        )
        rows, closest = rows[is_near], closest[is_near]
    spared = marks.copy()
    spared[rows, closest] = False
    return spared


def _marks(neighbourhoods: Neighbourhoods, feature: Feature) -> np.ndarray:
    known = neighbourhoods.known[feature.name]
    usable = np.isfinite(known.values)
    votes = np.zeros(
        (len(neighbourhoods.asked[feature.name]), len(feature.axis.grid)), dtype=np.int8
    )
    trees = neighbourhoods.leaves(feature.name, usable)
    for known_leaves, asked_leaves in trees:
        votes += implausible_in_groups(feature.axis, known.values[usable], known_leaves)[
            asked_leaves
        ]
    return (votes > len(trees) / 2) | absent_from_data(feature.axis, feature.positions)
