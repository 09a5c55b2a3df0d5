"""Measures the interaction of two features by their two-way partial dependence."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain
from typing import NamedTuple

import numpy as np
import polars as pl

from icereport.curves.batched import changed_rows
from icereport.curves.bound import BoundModel
from icereport.curves.features import Feature
from icereport.curves.progress import stage_part
from icereport.errors import ModelError
from icereport.maths import moments
from icereport.maths.grids import nearest, spread_out
from icereport.models.scales import Scale
from icereport.results.axis import OTHER_LEVEL, Column
from icereport.results.output import Output
from icereport.results.pairs import Pair

BACKGROUND_ROWS = 100  # over which the dependence is averaged
_LONGEST_WHOLE_GRID = 24  # a grid this short, such as the hours of a day, is not thinned
_THINNED_POINTS = 16

Names = tuple[str, str]


class _SweptPair(NamedTuple):
    """Predictions for the background rows, over the A and B values of two features."""

    both: np.ndarray  # (rows, A, B, outputs)
    first_alone: np.ndarray  # (rows, A, outputs)
    second_alone: np.ndarray  # (rows, B, outputs)


def measure_pairs(
    bound: BoundModel, scale: Scale, pairs: Sequence[Names]
) -> dict[Names, dict[Output, Pair]]:
    """Each pair for every output, or for none if the model cannot predict some combination."""
    names = dict.fromkeys(chain.from_iterable(pairs))
    features = {name: thinned_feature(bound.catalogue.features[name]) for name in names}
    cells = {name: cell_of_rows(feature) for name, feature in features.items()}

    # Pairs that are averaged over the same rows share their sweeps. Usually all of them are.
    by_background = defaultdict(list)
    for first, second in pairs:
        has_cell = (cells[first] >= 0) & (cells[second] >= 0)
        by_background[tuple(_background_rows(bound, has_cell))].append((first, second))

    measured: dict[Names, dict[Output, Pair]] = {pair: {} for pair in pairs}
    for rows, its_pairs in by_background.items():
        background = np.array(rows)
        for pair, swept in _sweep_pairs(bound, scale, background, features, its_pairs):
            first, second = pair
            measured[pair] = _measure(
                bound, scale, (features[first], features[second]), swept, background
            )
    return measured


def _measure(
    bound: BoundModel,
    scale: Scale,
    features: tuple[Feature, Feature],
    swept: _SweptPair,
    background: np.ndarray,
) -> dict[Output, Pair]:
    first, second = features
    first_cells = cell_of_rows(first)
    second_cells = cell_of_rows(second)
    has_cell = (first_cells >= 0) & (second_cells >= 0)
    surfaces = swept.both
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
    return np.sort(order[: min(BACKGROUND_ROWS, len(bound.sample))])


def _sweep_pairs(
    bound: BoundModel,
    scale: Scale,
    background: np.ndarray,
    features: dict[str, Feature],
    pairs: list[Names],
) -> Iterator[tuple[Names, _SweptPair]]:
    """The predictions for each pair along which they are all finite."""

    def sweep(rows: pl.DataFrame, names: list[str]) -> dict[str, np.ndarray]:
        answers = bound.sweeper.sweep(rows, [features[name].grid_values for name in names])
        curves = {}
        for name, answer in zip(names, answers, strict=True):
            if not isinstance(answer, ModelError):
                curves[name] = scale.apply(answer)
        return {name: values for name, values in curves.items() if np.isfinite(values).all()}

    rows = bound.table.frame[background]
    with stage_part(0, 0):
        alone = sweep(rows, list(dict.fromkeys(chain.from_iterable(pairs))))
    waiting = [pair for pair in pairs if set(pair) <= alone.keys()]
    while waiting:
        # The rows are repeated for each value of one feature, and swept along all its partners.
        shared = _best_to_share(waiting, features)
        partners = {_other(pair, shared): pair for pair in waiting if shared in pair}
        done = 1 - len(waiting) / len(pairs)
        waiting = [pair for pair in waiting if shared not in pair]
        with stage_part(done, 1 - len(waiting) / len(pairs)):
            found = sweep(changed_rows(rows, features[shared].grid_values), list(partners))
        for partner, curves in found.items():
            first, second = partners[partner]
            both = curves.reshape(-1, rows.height, *curves.shape[1:]).swapaxes(0, 1)
            if shared == second:
                both = both.swapaxes(1, 2)
            both = np.ascontiguousarray(both)  # so that its sums do not depend on what was shared
            yield (first, second), _SweptPair(both, alone[first], alone[second])


def _best_to_share(pairs: list[Names], features: dict[str, Feature]) -> str:
    """The feature with most pairs for its grid's length, which sets the cost of a tree sweep."""
    counts = Counter(chain.from_iterable(pairs))
    return max(counts, key=lambda name: counts[name] / features[name].grid_values.height)


def _other(pair: Names, name: str) -> str:
    return pair[1 - pair.index(name)]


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
