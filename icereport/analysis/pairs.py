"""Chooses the pairs of features that get a two-way plot, and measures them for every output."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from icereport.analysis.two_way import measure_pair
from icereport.engine.bound import BoundModel
from icereport.engine.progress import progress_bar
from icereport.engine.swept import SweptCurves
from icereport.results.audit import OutputResult
from icereport.results.feature import FeatureResult
from icereport.results.output import Output
from icereport.results.pairs import Pair, PairEstimate

Names = tuple[str, str]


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


def pair_estimates(features: Sequence[FeatureResult]) -> tuple[PairEstimate, ...]:
    """Pairs' strengths as read from the partners' shares, strongest first."""
    rank = {feature.name: place for place, feature in enumerate(features)}
    strengths: dict[Names, float] = defaultdict(float)
    for feature in features:
        for partner in feature.partners:
            first, second = sorted(
                (feature.name, partner.name), key=lambda name: rank.get(name, len(rank))
            )
            reading = feature.scores.cice_spread * np.sqrt(partner.share)
            if partner.name in rank:
                reading /= 2  # a real pair shows in both features' curves, so the two are averaged
            strengths[first, second] += reading
    estimates = [
        PairEstimate(*names, float(strength)) for names, strength in strengths.items() if strength
    ]
    return tuple(sorted(estimates, key=lambda estimate: -estimate.strength))


def with_pairs(
    swept: SweptCurves, results: list[OutputResult], request: PairRequest
) -> list[OutputResult]:
    """Add the measured pairs to each result. A pair that several outputs want is measured once."""
    asked_for = [*request.named, *request.also]
    wanted_by_output = []
    for result in results:
        strongest = result.pair_estimates[: request.strongest]
        wanted_by_output.append(asked_for + [(pair.feature, pair.partner) for pair in strongest])

    # In reverse, so that the first output decides which of a pair's features comes first.
    distinct = {}
    for wanted in reversed(wanted_by_output):
        distinct.update({frozenset(names): names for names in wanted})
    measured = {}
    with progress_bar("Pairs", len(distinct), swept.bound.settings) as advance:
        for key, names in distinct.items():
            measured[key] = measure_pair(swept.bound, swept.scale, names)
            advance()
    return [
        _with_measurements(result, wanted, asked_for, measured)
        for result, wanted in zip(results, wanted_by_output, strict=True)
    ]


def unplotted_pair_notes(result: OutputResult, request: PairRequest) -> list[str]:
    """A note for each named pair that could not be measured."""
    plotted = {frozenset(pair.names) for pair in result.pairs}
    return [
        f"{first} and {second} have no two-way plot: "
        "the model cannot predict some of their combinations."
        for first, second in request.named
        if {first, second} not in plotted
    ]


def _with_measurements(
    result: OutputResult,
    wanted: list[Names],
    asked_for: list[Names],
    measured: dict[frozenset[str], dict[Output, Pair]],
) -> OutputResult:
    """A pair of zero strength is kept only if it was asked for, and its estimate is dropped."""
    always_kept = {frozenset(names) for names in asked_for}
    pairs = []
    disproved = set()
    for key in dict.fromkeys(frozenset(names) for names in wanted):
        pair = measured[key].get(result.output)
        if pair is not None and (pair.strength or key in always_kept):
            pairs.append(pair)
        if pair is None or not pair.strength:
            disproved.add(key)
    pairs.sort(key=lambda pair: -pair.strength)
    estimates = [
        one for one in result.pair_estimates if {one.feature, one.partner} not in disproved
    ]
    return replace(result, pairs=tuple(pairs), pair_estimates=tuple(estimates))
