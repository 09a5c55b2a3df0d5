"""Finds each output's strongest pairs of features: it screens many, and measures the best."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from icereport.curves.bound import BoundModel
from icereport.curves.progress import stage_part
from icereport.curves.swept import SweptCurves
from icereport.results.audit import OutputResult
from icereport.results.output import Output
from icereport.results.pairs import Pair, PairEstimate
from icereport.stats.pair_screen import pairs_to_screen, screen_pairs
from icereport.stats.two_way import Names, measure_pairs

# A measured strength is seldom more than this many times the pair's size in the screen.
_SCREEN_MARGIN = 1.25
_MOST_MEASURED_A_PLOT = 3  # pairs that may be measured for each one that is shown


@dataclass(frozen=True)
class PairRequest:
    """The pairs that the settings ask for."""

    strongest: int  # how many of each output's strongest pairs to measure
    named: list[Names]  # by `pairs`
    also: list[Names]  # by `also_pairs`, where the model has both features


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


def with_pairs(
    swept: SweptCurves, results: list[OutputResult], request: PairRequest
) -> list[OutputResult]:
    """Add the pairs to each result. A pair that several outputs want is measured once."""
    bound = swept.bound
    candidates = []
    if request.strongest:
        candidates = pairs_to_screen(bound, results)
    screened = np.empty((0, 0))
    if candidates:
        with stage_part(0, 0.5):
            screened = screen_pairs(bound, swept.scale, candidates)
    measured: dict[frozenset[str], dict[Output, Pair]] = {}

    def measure(wanted: list[Names], output: Output) -> list[Pair]:
        new: dict[frozenset[str], Names] = {}
        for names in wanted:
            if frozenset(names) not in measured:
                new.setdefault(frozenset(names), names)
        for names, by_output in measure_pairs(bound, swept.scale, list(new.values())).items():
            measured[frozenset(names)] = by_output
        found = [measured[frozenset(names)].get(output) for names in wanted]
        return [pair for pair in found if pair is not None]

    finished = []
    for index, result in enumerate(results):
        column = bound.outputs[result.output]
        sizes = {names: float(screened[row, column]) for row, names in enumerate(candidates)}
        with stage_part(0.5, 1), stage_part(index / len(results), (index + 1) / len(results)):
            finished.append(_with_strongest_pairs(result, sizes, request, measure))
    return finished


def unplotted_pair_notes(result: OutputResult, request: PairRequest) -> list[str]:
    """A note for each named pair that could not be measured."""
    plotted = {frozenset(pair.names) for pair in result.pairs}
    return [
        f"{first} and {second} have no two-way plot: "
        "the model cannot predict some of their combinations."
        for first, second in request.named
        if {first, second} not in plotted
    ]


def _with_strongest_pairs(
    result: OutputResult,
    screened: dict[Names, float],
    request: PairRequest,
    measure: Callable[[list[Names], Output], list[Pair]],
) -> OutputResult:
    """Measure pairs in the screen's order, until no later one could be among the strongest."""
    asked_for = measure([*request.named, *request.also], result.output)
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
            _in_rank_order(result, names)
            for names in in_order[batch * count : (batch + 1) * count]
            if _SCREEN_MARGIN * screened[names] >= to_beat
        ]
        with stage_part(batch / _MOST_MEASURED_A_PLOT, (batch + 1) / _MOST_MEASURED_A_PLOT):
            found = _strongest_first([*found, *measure(wanted, result.output)])

    # A pair of zero strength gets a plot only if it was asked for.
    plotted = [pair for pair in found[:count] if pair.strength]
    plotted += asked_for
    sizes = {
        frozenset(names): PairEstimate(*_in_rank_order(result, names), size, source="screen")
        for names, size in screened.items()
        if not np.isnan(size)
    }
    for pair in (*found, *plotted):
        sizes[frozenset(pair.names)] = PairEstimate(*pair.names, pair.strength, source="two-way")
    return replace(
        result,
        pairs=tuple(_strongest_first(plotted)),
        pair_estimates=tuple(sorted(sizes.values(), key=lambda size: -size.strength)),
    )


def _strongest_first(pairs: list[Pair]) -> list[Pair]:
    distinct = {frozenset(pair.names): pair for pair in pairs}
    return sorted(distinct.values(), key=lambda pair: -pair.strength)


def _in_rank_order(result: OutputResult, names: Names) -> Names:
    """The better ranked feature comes first. One that was not swept comes last."""
    first, second = names
    for name in result.by_name:
        if name == second:
            return second, first
        if name == first:
            break
    return first, second
