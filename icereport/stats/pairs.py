"""
Finds each output's strongest pairs of features: it screens many, and measures the best.

In the screen, each row borrows values from another row. With `f_a` the prediction when feature a is
borrowed, `f - f_a - f_b + f_ab` is zero unless a and b interact. Half its root mean square is the
size of every term of the model that holds both (Liu and Owen, 2006), at one prediction a row.

The best pairs are then measured by their two-way partial dependence.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, combinations
from typing import NamedTuple

import numpy as np
import polars as pl

from icereport.curves.batched import changed_rows
from icereport.curves.bound import BoundModel
from icereport.curves.catalogue import Catalogue
from icereport.curves.features import Feature
from icereport.curves.progress import stage_part
from icereport.curves.sweeper import Sweeper
from icereport.curves.swept import SweptCurves
from icereport.errors import ModelError
from icereport.maths import moments
from icereport.maths.grids import nearest
from icereport.models.scales import Scale
from icereport.results.feature import FeatureResult
from icereport.results.output import Output
from icereport.results.pairs import Pair, PairEstimate
from icereport.stats.bins import cell_of_rows, thinned_feature

_BACKGROUND_ROWS = 100  # over which the dependence is averaged

Names = tuple[str, str]

_MOST_SCREENED_PAIRS = 300
_MOST_FEATURES = 25  # of each output; they make _MOST_SCREENED_PAIRS pairs
_MOST_SCREENED_ROWS = 400
_CELLS_A_CALL = 500_000

# A measured strength is seldom more than this many times the pair's size in the screen.
_SCREEN_MARGIN = 1.25
_MOST_MEASURED_A_PLOT = 3  # pairs that may be measured for each one that is shown


@dataclass(frozen=True)
class PairRequest:
    """The pairs that the settings ask for."""

    strongest: int  # how many of each output's strongest pairs to measure
    named: list[Names]  # by `pairs`
    also: list[Names]  # by `also_pairs`, where the model has both features


@dataclass(frozen=True, eq=False)
class FoundPairs:
    """One output's pairs, strongest first."""

    plotted: tuple[Pair, ...]
    estimates: tuple[PairEstimate, ...]  # of every pair that was screened or measured


def requested_pairs(bound: BoundModel) -> PairRequest:
    """Read the settings. A name in `pairs` that is no feature raises an error."""
    settings = bound.settings
    also = [
        (str(first), str(second))
        for first, second in settings.also_pairs
        if {str(first), str(second)} <= bound.catalogue.features.keys()
    ]
    if isinstance(settings.pairs, int):
        return PairRequest(settings.pairs, [], also)
    named = [
        (bound.varying_feature(first).name, bound.varying_feature(second).name)
        for first, second in settings.pairs
    ]
    return PairRequest(0, named, also)


def find_pairs(
    swept: SweptCurves, ranked: Mapping[Output, Sequence[FeatureResult]], request: PairRequest
) -> dict[Output, FoundPairs]:
    """Each output's pairs, from its ranked features. A pair that several want is measured once."""
    bound = swept.bound
    candidates = []
    if request.strongest:
        candidates = _pairs_to_screen(bound.catalogue, ranked.values())
    screened = np.empty((0, 0))
    if candidates:
        with stage_part(0, 0.5):
            screened = _screen_pairs(bound, swept.scale, candidates)
    measured: dict[frozenset[str], dict[Output, Pair]] = {}

    def measure(wanted: list[Names], output: Output) -> list[Pair]:
        new: dict[frozenset[str], Names] = {}
        for names in wanted:
            if frozenset(names) not in measured:
                new.setdefault(frozenset(names), names)
        for names, of_pair in measure_pairs(bound, swept.scale, list(new.values())).items():
            measured[frozenset(names)] = of_pair
        found = [measured[frozenset(names)].get(output) for names in wanted]
        return [pair for pair in found if pair is not None]

    by_output = {}
    for index, (output, column) in enumerate(bound.outputs.items()):
        order = [feature.name for feature in ranked[output]]
        sizes = {names: float(screened[row, column]) for row, names in enumerate(candidates)}
        with stage_part(0.5, 1), stage_part(index / len(ranked), (index + 1) / len(ranked)):
            by_output[output] = _strongest_pairs(output, order, sizes, request, measure)
    return by_output


def unplotted_pair_notes(pairs: FoundPairs, request: PairRequest) -> list[str]:
    """A note for each named pair that could not be measured."""
    plotted = {frozenset(pair.names) for pair in pairs.plotted}
    return [
        f"{first} and {second} have no two-way plot: "
        "the model cannot predict some of their combinations."
        for first, second in request.named
        if {first, second} not in plotted
    ]


def _strongest_pairs(
    output: Output,
    order: list[str],
    screened: dict[Names, float],
    request: PairRequest,
    measure: Callable[[list[Names], Output], list[Pair]],
) -> FoundPairs:
    """Measure pairs in the screen's order, until no later one could be among the strongest."""
    asked_for = measure([*request.named, *request.also], output)
    in_order = sorted(
        (names for names, size in screened.items() if size > 0), key=lambda names: -screened[names]
    )
    found: list[Pair] = []
    count = request.strongest
    # Several are measured at a time, since those that share a feature share a sweep.
    for batch in range(_MOST_MEASURED_A_PLOT):
        to_beat = 0.0
        if 0 < count <= len(found):
            to_beat = found[count - 1].strength
        wanted = [
            _in_rank_order(order, names)
            for names in in_order[batch * count : (batch + 1) * count]
            if _SCREEN_MARGIN * screened[names] >= to_beat
        ]
        with stage_part(batch / _MOST_MEASURED_A_PLOT, (batch + 1) / _MOST_MEASURED_A_PLOT):
            found = _strongest_first([*found, *measure(wanted, output)])

    # A pair of zero strength gets a plot only if it was asked for.
    plotted = [pair for pair in found[:count] if pair.strength]
    plotted += asked_for
    sizes = {
        frozenset(names): PairEstimate(*_in_rank_order(order, names), size, source="screen")
        for names, size in screened.items()
        if not np.isnan(size)
    }
    for pair in (*found, *plotted):
        sizes[frozenset(pair.names)] = PairEstimate(*pair.names, pair.strength, source="two-way")
    return FoundPairs(
        plotted=tuple(_strongest_first(plotted)),
        estimates=tuple(sorted(sizes.values(), key=lambda size: -size.strength)),
    )


def _strongest_first(pairs: list[Pair]) -> list[Pair]:
    distinct = {frozenset(pair.names): pair for pair in pairs}
    return sorted(distinct.values(), key=lambda pair: -pair.strength)


def _in_rank_order(order: list[str], names: Names) -> Names:
    """The better ranked feature comes first. One that was not swept comes last."""
    first, second = names
    for name in order:
        if name == second:
            return second, first
        if name == first:
            break
    return first, second


def _pairs_to_screen(
    catalogue: Catalogue, rankings: Iterable[Sequence[FeatureResult]]
) -> list[Names]:
    """
    The pairs that could be strongest for some output, best first.

    A pair cannot be much stronger than either feature's spread, so the features of largest spread
    are paired with each other. Every feature is also paired with its partners.
    """
    promise: dict[frozenset[str], tuple[float, Names]] = {}
    for features in rankings:
        for relative_size, names in _candidates(catalogue, features):
            key = frozenset(names)
            if key not in promise or relative_size > promise[key][0]:
                promise[key] = relative_size, names
    best_first = sorted(promise.values(), key=lambda found: -found[0])
    return [names for _, names in best_first[:_MOST_SCREENED_PAIRS]]


def _screen_pairs(bound: BoundModel, scale: Scale, pairs: Sequence[Names]) -> np.ndarray:
    """(pairs, outputs) sizes. Rounding is zero. NaN where the model gave no usable predictions."""
    names = list(dict.fromkeys(name for pair in pairs for name in pair))
    features = {name: bound.catalogue.features[name] for name in names}
    chosen = bound.table.sample(
        min(_MOST_SCREENED_ROWS, len(bound.sample)), bound.settings.seed, True
    )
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
    raw = np.array(_predict_tables(bound.sweeper, tables, bound.raw_predictions.shape[1]))
    with np.errstate(all="ignore"):
        predicted = dict(zip(borrowings, scale.apply(raw), strict=True))

    sizes = []
    for first, second in pairs:
        corners = [predicted[key] for key in ((), (first,), (second,), (first, second))]
        sizes.append(_screened_size(np.array(corners), weights, scale))
    return np.array(sizes)


def _candidates(
    catalogue: Catalogue, features: Sequence[FeatureResult]
) -> list[tuple[float, Names]]:
    """Pairs for one output, each with a bound on its size as a share of the largest spread."""
    spreads = {
        feature.name: max(feature.scores.cice_spread, feature.scores.spread_through_missing)
        for feature in features
        if feature.scores.interacts
    }
    if not spreads:
        return []
    largest = max(spreads.values())
    leaders = sorted(spreads, key=lambda name: -spreads[name])[:_MOST_FEATURES]
    found = [(spreads[second], (first, second)) for first, second in combinations(leaders, 2)]
    partners = {feature.name: feature.partners for feature in features}
    for name, spread in spreads.items():
        for partner in partners[name]:
            found.append((min(spread, spreads.get(partner.name, spread)), (name, partner.name)))
    # A feature that `features` left out has no spread to go by, but may be anyone's partner.
    left_out = [name for name in catalogue.features if name not in catalogue.chosen]
    for name in leaders:
        found.extend((spreads[name] / 2, (name, other)) for other in left_out)
    return [(size / largest, names) for size, names in found]


def _nearest_grid_values(feature: Feature, rows: np.ndarray) -> pl.DataFrame:
    """The grid value nearest to each row's own. A missing value stays missing."""
    positions = feature.positions[rows]
    points = nearest(feature.axis.positions, positions)
    return feature.grid_values[np.where(np.isnan(positions), len(feature.axis.grid), points)]


def _predict_tables(
    sweeper: Sweeper, tables: list[pl.DataFrame], raw_columns: int
) -> list[np.ndarray]:
    """(rows, raw columns) predictions for each of some tables of one size, several to a call."""
    a_call = max(1, _CELLS_A_CALL // (tables[0].height * tables[0].width))
    calls = [tables[start : start + a_call] for start in range(0, len(tables), a_call)]
    answers = sweeper.predict([_row_by_row(call) for call in calls])
    predictions: list[np.ndarray] = []
    for call, answer in zip(calls, answers, strict=True):
        if not isinstance(answer, ModelError):
            predictions.extend(answer.reshape(-1, len(call), raw_columns).swapaxes(0, 1))
        elif len(call) == 1:
            predictions.append(np.full((call[0].height, raw_columns), np.nan))
        else:  # a combination that breaks the model costs only its own table
            for table in call:
                predictions.extend(_predict_tables(sweeper, [table], raw_columns))
    return predictions


def _row_by_row(tables: list[pl.DataFrame]) -> pl.DataFrame:
    """Row 0 of each table, then row 1 of each, and so on, for the reason in `changed_rows`."""
    joined = pl.concat(tables, rechunk=True)
    return joined[np.arange(joined.height).reshape(len(tables), -1).T.ravel()]


def _screened_size(corners: np.ndarray, weights: np.ndarray, scale: Scale) -> np.ndarray:
    """(outputs) from (4, rows, outputs) predictions with neither, each and both borrowed."""
    usable = np.isfinite(corners).all(axis=(0, 2)) & (weights > 0)
    if not usable.any():
        return np.full(corners.shape[2], np.nan)
    neither, first, second, both = corners[:, usable]
    differences = neither - first - second + both
    sizes = np.sqrt(np.average(differences**2, axis=0, weights=weights[usable])) / 2
    noise = np.array([scale.noise(one_output) for one_output in both.T])
    return np.where(sizes > 2 * noise, sizes, 0.0)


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
        frame = bound.table.frame[background]
        for pair, swept in _sweep_pairs(bound.sweeper, scale, frame, features, its_pairs):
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
    return np.sort(order[: min(_BACKGROUND_ROWS, len(bound.sample))])


def _sweep_pairs(
    sweeper: Sweeper,
    scale: Scale,
    rows: pl.DataFrame,
    features: dict[str, Feature],
    pairs: list[Names],
) -> Iterator[tuple[Names, _SweptPair]]:
    """The predictions for each pair along which they are all finite."""

    def sweep(rows: pl.DataFrame, names: list[str]) -> dict[str, np.ndarray]:
        answers = sweeper.sweep(rows, [features[name].grid_values for name in names])
        curves = {}
        for name, answer in zip(names, answers, strict=True):
            if not isinstance(answer, ModelError):
                curves[name] = scale.apply(answer)
        return {name: values for name, values in curves.items() if np.isfinite(values).all()}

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
            both = curves.reshape(rows.height, -1, *curves.shape[1:])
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
