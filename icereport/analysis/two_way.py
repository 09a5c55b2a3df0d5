"""Measures the interaction of two features by their two-way partial dependence."""

from dataclasses import replace

import numpy as np
import polars as pl

from icereport.engine.bound import BoundModel
from icereport.engine.features import Feature
from icereport.engine.general import changed_rows
from icereport.errors import ModelError
from icereport.inputs.scales import Scale
from icereport.maths import moments
from icereport.maths.grids import nearest, spread_out
from icereport.results.axis import OTHER_LEVEL, Column
from icereport.results.output import Output
from icereport.results.pairs import Pair

_BACKGROUND_ROWS = 100  # over which the dependence is averaged
_LONGEST_WHOLE_GRID = 24  # a grid this short, such as the hours of a day, is not thinned
_THINNED_POINTS = 16


def measure_pair(bound: BoundModel, scale: Scale, names: tuple[str, str]) -> dict[Output, Pair]:
    """The pair for every output. Empty if the model cannot predict some of its combinations."""
    first = thinned_feature(bound.catalogue.features[names[0]])
    second = thinned_feature(bound.catalogue.features[names[1]])
    first_cells = cell_of_rows(first)
    second_cells = cell_of_rows(second)
    has_cell = (first_cells >= 0) & (second_cells >= 0)

    background = _background_rows(bound, has_cell)
    swept = _sweep_pair(bound, scale, bound.table.frame[background], first, second)
    if swept is None:
        return {}
    surfaces = swept[0]
    weights = bound.shares_of(background)
    joint, first_alone, second_alone = (np.tensordot(weights, values, 1) for values in swept)

    shape = joint.shape[:2]
    cells = (first_cells * shape[1] + second_cells)[has_cell]
    counts = np.bincount(cells, minlength=shape[0] * shape[1]).reshape(shape)
    mass = counts
    if bound.table.weights is not None:
        mass = np.bincount(cells, bound.table.weights[has_cell], counts.size).reshape(shape)

    pairs = {}
    for output, column in bound.outputs.items():
        dependence = joint[..., column]
        interaction = dependence - first_alone[:, None, column] - second_alone[None, :, column]
        noise = 2 * scale.noise(surfaces[..., column])
        interaction, strength, h2 = _interaction_size(dependence, interaction, mass, noise)
        row_strength = _row_strength(surfaces[..., column], weights, mass)
        if row_strength <= noise:
            row_strength = 0.0
        pairs[output] = Pair(
            first.axis, second.axis, dependence, interaction, counts, strength, h2, row_strength
        )
    return pairs


def _background_rows(bound: BoundModel, has_cell: np.ndarray) -> np.ndarray:
    """Rows that have a cell come first, so the one-way curves average over the cells' rows."""
    order = bound.table.sample(None, bound.settings.seed, shuffled=True)
    order = order[np.argsort(~has_cell[order], kind="stable")]
    return np.sort(order[: min(_BACKGROUND_ROWS, len(bound.sample))])


def _sweep_pair(
    bound: BoundModel, scale: Scale, rows: pl.DataFrame, first: Feature, second: Feature
) -> tuple[np.ndarray, np.ndarray, np.ndarray] | None:
    """
    Predictions over both grids (rows, A, B, outputs), then over each grid alone.

    None if any is not finite.
    """
    # The rows are repeated for each value of the shorter grid, and swept along the longer.
    shorter, longer = sorted((first, second), key=lambda feature: feature.grid_values.height)
    answers = [
        *bound.sweeper.sweep(changed_rows(rows, shorter.grid_values), [longer.grid_values]),
        *bound.sweeper.sweep(rows, [first.grid_values, second.grid_values]),
    ]
    scaled = []
    for answer in answers:
        if isinstance(answer, ModelError):
            return None
        scaled.append(scale.apply(answer))
    if not all(np.isfinite(values).all() for values in scaled):
        return None

    both, first_alone, second_alone = scaled
    both = both.reshape(shorter.grid_values.height, rows.height, longer.grid_values.height, -1)
    if shorter is first:
        return both.transpose(1, 0, 2, 3), first_alone, second_alone
    return both.transpose(1, 2, 0, 3), first_alone, second_alone


def _interaction_size(
    dependence: np.ndarray, interaction: np.ndarray, mass: np.ndarray, noise: float
) -> tuple[np.ndarray, float, float]:
    """The (A, B) interaction centred on zero, its SD over the data, and Friedman's H squared."""
    shares = moments.normalised(None, mass.size)
    if mass.any():
        shares = moments.normalised(mass.ravel(), mass.size)
    strength = float(moments.sd(interaction.ravel(), shares))
    centred = interaction - shares @ interaction.ravel()
    if strength <= noise:
        return np.where(np.abs(centred) > 4 * noise, centred, 0), 0.0, 0.0
    total = float(moments.sd(dependence.ravel(), shares))
    return centred, strength, (strength / max(total, strength)) ** 2


def _row_strength(surfaces: np.ndarray, weights: np.ndarray, mass: np.ndarray) -> float:
    """The root mean square of each row's own (A, B) interaction. Opposite ones do not cancel."""
    first_shares = moments.normalised(mass.sum(axis=1) + 1e-12, mass.shape[0])
    second_shares = moments.normalised(mass.sum(axis=0) + 1e-12, mass.shape[1])
    interactions = surfaces - (surfaces @ second_shares)[:, :, None]
    interactions -= (first_shares @ interactions)[:, None, :]
    return float(np.sqrt(weights @ (first_shares @ interactions**2 @ second_shares)))


def thinned_feature(feature: Feature) -> Feature:
    """The feature on a grid that is short enough to cross with another."""
    axis = feature.axis
    count = len(axis.grid)
    kept = np.arange(count)
    row_positions = feature.positions
    if axis.nominal:
        if count > _LONGEST_WHOLE_GRID:
            kept = np.sort(np.argsort(-axis.shares, kind="stable")[:_LONGEST_WHOLE_GRID])
            left_out = np.minimum(row_positions, OTHER_LEVEL)  # "missing" stays NaN
            is_kept = np.isin(row_positions, kept)
            row_positions = np.where(is_kept, np.searchsorted(kept, row_positions), left_out)
        points = np.arange(len(kept), dtype=float)
        shares = axis.shares[kept]
        levels = tuple(axis.levels[index] for index in kept)
    else:
        if count > _LONGEST_WHOLE_GRID:
            kept = spread_out(count, _THINNED_POINTS)
        points = axis.positions[kept]
        shares = np.bincount(nearest(points, axis.positions), axis.shares, len(kept))
        levels = ()

    thinned = replace(
        axis, grid=axis.grid[kept], positions=points, shares=shares, levels=levels, histogram=None
    )
    kept_values = kept.tolist()
    if feature.has_missing:
        kept_values.append(count)
    return Feature(thinned, feature.grid_values[kept_values], row_positions)


def cell_of_rows(feature: Feature) -> np.ndarray:
    """Each row's nearest grid point. "Missing" is one past the last, and a left-out level is -1."""
    on_axis = Column(feature.axis, feature.positions).on_axis
    cells = np.where(on_axis, nearest(feature.axis.positions, feature.positions), -1)
    return np.where(np.isnan(feature.positions), len(feature.axis.grid), cells)
