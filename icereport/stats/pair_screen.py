"""
Screens many pairs of features cheaply, to find the few that are worth a two-way plot.

Each row borrows values from another row. With `f_a` the prediction when feature a is borrowed,
`f - f_a - f_b + f_ab` is zero unless a and b interact. Half its root mean square is the size of
every term of the model that holds both (Liu and Owen, 2006). A pair costs one prediction a row.
"""

from collections.abc import Sequence
from itertools import combinations

import numpy as np
import polars as pl

from icereport.curves.bound import BoundModel
from icereport.curves.features import Feature
from icereport.errors import ModelError
from icereport.maths.grids import nearest
from icereport.models.scales import Scale
from icereport.results.audit import OutputResult
from icereport.stats.two_way import Names

MOST_PAIRS = 300
_MOST_FEATURES = 25  # of each output; they make MOST_PAIRS pairs
MOST_ROWS = 400
CELLS_A_CALL = 500_000


def pairs_to_screen(bound: BoundModel, results: Sequence[OutputResult]) -> list[Names]:
    """
    The pairs that could be strongest for some output, best first.

    A pair cannot be much stronger than either feature's spread, so the features of largest spread
    are paired with each other. Every feature is also paired with its partners.
    """
    promise: dict[frozenset[str], tuple[float, Names]] = {}
    for result in results:
        for relative_size, names in _candidates(bound, result):
            key = frozenset(names)
            if key not in promise or relative_size > promise[key][0]:
                promise[key] = relative_size, names
    best_first = sorted(promise.values(), key=lambda found: -found[0])
    return [names for _, names in best_first[:MOST_PAIRS]]


def screen_pairs(bound: BoundModel, scale: Scale, pairs: Sequence[Names]) -> np.ndarray:
    """(pairs, outputs) sizes. Rounding is zero. NaN where the model gave no usable predictions."""
    names = list(dict.fromkeys(name for pair in pairs for name in pair))
    features = {name: bound.catalogue.features[name] for name in names}
    chosen = bound.table.sample(min(MOST_ROWS, len(bound.sample)), bound.settings.seed, True)
    # Values are moved to the grid, where pairs are measured, so that no far tail dominates.
    rows = bound.table.frame[chosen]
    for feature in features.values():
        rows = rows.with_columns(_nearest_grid_values(feature, chosen))
    lenders = rows[np.roll(np.arange(len(chosen)), 1)]  # the rows are in random order
    shares = bound.shares_of(chosen)
    weights = shares * np.roll(shares, 1)

    borrowings: list[tuple[str, ...]] = [(), *((name,) for name in names), *pairs]
    tables = []
    for borrowed in borrowings:
        columns = [column for name in borrowed for column in features[name].grid_values.columns]
        tables.append(rows.with_columns(lenders.select(columns)))
    raw = np.array(_predict_tables(bound, tables))
    with np.errstate(all="ignore"):
        predicted = dict(zip(borrowings, scale.apply(raw), strict=True))

    sizes = []
    for first, second in pairs:
        corners = [predicted[key] for key in ((), (first,), (second,), (first, second))]
        sizes.append(_interaction_size(np.array(corners), weights, scale))
    return np.array(sizes)


def _candidates(bound: BoundModel, result: OutputResult) -> list[tuple[float, Names]]:
    """Pairs for one output, each with a bound on its size as a share of the largest spread."""
    spreads = {
        feature.name: max(feature.scores.cice_spread, feature.scores.spread_through_missing)
        for feature in result.features
        if feature.scores.interacts
    }
    if not spreads:
        return []
    largest = max(spreads.values())
    leaders = sorted(spreads, key=lambda name: -spreads[name])[:_MOST_FEATURES]
    found = [(spreads[second], (first, second)) for first, second in combinations(leaders, 2)]
    for name, spread in spreads.items():
        for partner in result.by_name[name].partners:
            found.append((min(spread, spreads.get(partner.name, spread)), (name, partner.name)))
    # A feature that `features` left out has no spread to go by, but may be anyone's partner.
    left_out = [name for name in bound.catalogue.features if name not in bound.catalogue.chosen]
    for name in leaders:
        found.extend((spreads[name] / 2, (name, other)) for other in left_out)
    return [(size / largest, names) for size, names in found]


def _nearest_grid_values(feature: Feature, rows: np.ndarray) -> pl.DataFrame:
    """The grid value nearest to each row's own. A missing value stays missing."""
    positions = feature.positions[rows]
    points = nearest(feature.axis.positions, positions)
    return feature.grid_values[np.where(np.isnan(positions), len(feature.axis.grid), points)]


def _predict_tables(bound: BoundModel, tables: list[pl.DataFrame]) -> list[np.ndarray]:
    """(rows, raw columns) predictions for each of some tables of one size, several to a call."""
    a_call = max(1, CELLS_A_CALL // (tables[0].height * tables[0].width))
    calls = [tables[start : start + a_call] for start in range(0, len(tables), a_call)]
    answers = bound.sweeper.predict([pl.concat(call, rechunk=True) for call in calls])
    predictions = []
    for call, answer in zip(calls, answers, strict=True):
        if not isinstance(answer, ModelError):
            predictions.extend(np.split(answer, len(call)))
        elif len(call) == 1:
            predictions.append(np.full((call[0].height, bound.raw_predictions.shape[1]), np.nan))
        else:  # a combination that breaks the model costs only its own table
            for table in call:
                predictions.extend(_predict_tables(bound, [table]))
    return predictions


def _interaction_size(corners: np.ndarray, weights: np.ndarray, scale: Scale) -> np.ndarray:
    """(outputs) from (4, rows, outputs) predictions with neither, each and both borrowed."""
    usable = np.isfinite(corners).all(axis=(0, 2)) & (weights > 0)
    if not usable.any():
        return np.full(corners.shape[2], np.nan)
    neither, first, second, both = corners[:, usable]
    differences = neither - first - second + both
    sizes = np.sqrt(np.average(differences**2, axis=0, weights=weights[usable])) / 2
    noise = np.array([scale.noise(one_output) for one_output in both.T])
    return np.where(sizes > 2 * noise, sizes, 0.0)
