"""Pairs of features: which are strongest, and their two-way partial dependence."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from icereport.engine.features import Feature
from icereport.engine.general import changed_rows
from icereport.engine.swept import SweptCurves
from icereport.errors import ModelError
from icereport.maths import moments
from icereport.maths.grids import nearest, spread_out
from icereport.results.axis import OTHER_LEVEL, Column
from icereport.results.feature import FeatureResult
from icereport.results.output import Output
from icereport.results.pairs import Pair, PairEstimate

_BACKGROUND_ROWS = 100
_KEPT_WHOLE = 24  # a grid this short, such as the hours of a day, is not thinned
_THINNED_TO = 16


def pair_estimates(features: Sequence[FeatureResult]) -> tuple[PairEstimate, ...]:
    """Strongest first. A real pair shows in both features' curves, so the two readings are averaged."""
    rank = {feature.name: place for place, feature in enumerate(features)}
    strengths: dict[tuple[str, str], float] = defaultdict(float)
    for feature in features:
        for partner in feature.partners:
            first, second = sorted(
                (feature.name, partner.name), key=lambda name: rank.get(name, len(rank))
            )
            readings = 2 if partner.name in rank else 1
            strengths[first, second] += (
                feature.scores.cice_spread * np.sqrt(partner.share) / readings
            )
    estimates = [
        PairEstimate(*names, float(strength)) for names, strength in strengths.items() if strength
    ]
    return tuple(sorted(estimates, key=lambda estimate: -estimate.strength))


def two_way(study: SweptCurves, names: tuple[str, str]) -> dict[Output, Pair]:
    """The pair for every output; nothing if the model cannot predict some combination of values."""
    first, second = (_thinned(study.bound.catalogue.features[name]) for name in names)
    cells = _cell_of_rows(first), _cell_of_rows(second)
    counted = (cells[0] >= 0) & (cells[1] >= 0)
    # The one-way curves must average over the same kind of rows as the cells hold.
    order = study.bound.table.sample(None, study.bound.settings.seed, shuffled=True)
    background = np.sort(
        order[np.argsort(~counted[order], kind="stable")][
            : min(_BACKGROUND_ROWS, len(study.bound.sample))
        ]
    )
    rows = study.bound.table.frame[background]
    stacked, swept = sorted((first, second), key=lambda feature: feature.grid_values.height)
    answers = [
        *study.bound.sweeper.sweep(changed_rows(rows, stacked.grid_values), [swept.grid_values]),
        *study.bound.sweeper.sweep(rows, [first.grid_values, second.grid_values]),
    ]
    scaled = [study.scale.apply(answer) for answer in answers if not isinstance(answer, ModelError)]
    if len(scaled) < len(answers) or not all(np.isfinite(values).all() for values in scaled):
        return {}
    both = (
        scaled[0]
        .reshape(stacked.grid_values.height, rows.height, swept.grid_values.height, -1)
        .transpose(1, 0, 2, 3)
    )
    both = both if stacked is first else both.transpose(0, 2, 1, 3)
    pool_weights = study.bound.table.weights
    weights = moments.normalised(
        None if pool_weights is None else pool_weights[background], rows.height
    )
    joint, one_way, other_way = (np.tensordot(weights, values, 1) for values in (both, *scaled[1:]))
    shape, flat = joint.shape[:2], (cells[0] * joint.shape[1] + cells[1])[counted]
    counts, mass = (
        np.bincount(flat, cell_weights, shape[0] * shape[1]).reshape(shape)
        for cell_weights in (None, None if pool_weights is None else pool_weights[counted])
    )
    pairs = {}
    for output, column in study.bound.outputs.items():
        interaction = joint[..., column] - one_way[:, None, column] - other_way[None, :, column]
        noise = 2 * study.scale.noise(both[..., column])
        by_row = _row_strength(both[..., column], weights, mass)
        pair = Pair(
            first.axis,
            second.axis,
            joint[..., column],
            interaction,
            counts,
            0,
            0,
            by_row * (by_row > noise),
        )
        pairs[output] = _measured(pair, mass, noise)
    return pairs


def _row_strength(surfaces: np.ndarray, weights: np.ndarray, mass: np.ndarray) -> float:
    """The root mean square of each row's own (A, B) interaction, which opposite ones cannot cancel."""
    across, up = (moments.normalised(mass.sum(axis=axis) + 1e-12, 0) for axis in (1, 0))
    left = surfaces - (surfaces @ up)[:, :, None]
    left -= (across @ left)[:, None, :]
    return float(np.sqrt(weights @ (across @ left**2 @ up)))


def _measured(pair: Pair, mass: np.ndarray, noise: float) -> Pair:
    shares = moments.normalised(mass.ravel() if mass.any() else None, mass.size)
    strength = float(moments.sd(pair.interaction.ravel(), shares))
    total = float(moments.sd(pair.dependence.ravel(), shares))
    centred = pair.interaction - shares @ pair.interaction.ravel()
    if strength <= noise:
        return replace(
            pair,
            interaction=np.where(np.abs(centred) > 4 * noise, centred, 0),
            strength=0.0,
            h2=0.0,
        )
    return replace(
        pair, interaction=centred, strength=strength, h2=(strength / max(total, strength)) ** 2
    )


def _thinned(feature: Feature) -> Feature:
    axis = feature.axis
    count = len(axis.grid)
    kept, positions = np.arange(count), feature.positions
    if count > _KEPT_WHOLE and axis.nominal:
        kept = np.sort(np.argsort(-axis.shares, kind="stable")[:_KEPT_WHOLE])
        positions = np.where(
            np.isin(positions, kept),
            np.searchsorted(kept, positions),
            np.minimum(positions, OTHER_LEVEL),
        )
    elif count > _KEPT_WHOLE:
        kept = spread_out(count, _THINNED_TO)
    points = np.arange(len(kept), dtype=float) if axis.nominal else axis.positions[kept]
    shares = (
        axis.shares[kept]
        if axis.nominal
        else np.bincount(nearest(points, axis.positions), axis.shares, len(kept))
    )
    levels = tuple(axis.levels[index] for index in kept) if axis.nominal else ()
    thinned = replace(
        axis, grid=axis.grid[kept], positions=points, shares=shares, levels=levels, histogram=None
    )
    return Feature(
        thinned, feature.grid_values[[*kept.tolist(), *[count] * feature.has_missing]], positions
    )


def _cell_of_rows(feature: Feature) -> np.ndarray:
    """Each pool row's nearest point; one more for "missing", and -1 for a level that has none."""
    on_axis = Column(feature.axis, feature.positions).on_axis
    cells = np.where(on_axis, nearest(feature.axis.positions, feature.positions), -1)
    return np.where(np.isnan(feature.positions), len(feature.axis.grid), cells)
