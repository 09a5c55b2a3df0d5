"""
Measures a rule on the curves that a report holds.

They cover some rows at some values, so they can show a breach, but can never rule one out.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from icereport.results.audit import Audit, OutputResult
from icereport.results.checks import Breach, Measurement
from icereport.results.feature import FeatureResult
from icereport.results.witness import WitnessRecord
from icereport.review.measuring.moves import (
    BLANK_RULES,
    DIRECTIONS,
    WorstMoves,
    typical_curve,
    worst_moves,
)

# From a feature's name, one or two computed rows and two grid indices, to that change's record.
Recorder = Callable[[str, Sequence[int], Sequence[int]], WitnessRecord]


def drawn_size(rule: str, feature: FeatureResult) -> float:
    """The worst move against a direction, `unused` or `additive`. Zero if it is only rounding."""
    scores = feature.scores
    if rule == "unused":
        return max(feature.largest_move, scores.beyond_move)
    if rule == "additive":
        spreads = (scores.missing_spread, scores.beyond_spread, scores.wild_spread)
        return max(scores.cice_spread, *spreads)
    return float(_moves(rule, feature, feature.ice).size.max())


def drawn_measurement(
    audit: Audit,
    result: OutputResult,
    rule: str,
    features: Sequence[FeatureResult],
    tolerance: float,
    recorder: Recorder | None = None,
) -> Measurement:
    """What the report's curves show of one rule, on one feature or pair."""
    feature = features[0]
    found = Measurement(
        rule=rule,
        names=tuple(one.name for one in features),
        basis="sample",
        row_count=audit.about.computed_rows,
        value_count=feature.with_missing.shape[1],
        unit=result.prediction_sd,
        tolerance=tolerance,
    )
    if rule == "forbidden_pairs":
        return _of_pair(found, result, features)
    if rule in BLANK_RULES:
        if feature.missing is None or result.predictions is None:
            return replace(found, obstacle=f"The report has no curves with {feature.name!r} blank.")
        curves = np.column_stack([result.predictions, feature.missing])
        found = replace(found, largest=float(_moves(rule, feature, curves).size.max()))
        if audit.about.computed_rows == audit.about.total_rows:  # the rule needs no other value
            found = replace(found, basis="rows")
    else:
        curves = feature.ice if rule in DIRECTIONS else feature.with_missing
        found = replace(found, largest=drawn_size(rule, feature))
    if not audit.has_row_values:
        found = replace(found, obstacle="A private report holds only averages of curves.")
    if not found.largest:
        return found

    def breach_in(curves: np.ndarray) -> Breach | None:
        return _breach(audit, result, found, feature, curves, recorder)

    breach = breach_in(curves)
    near_breach = breach if rule in DIRECTIONS else None
    if near_breach is not None and feature.extrapolated.any():
        near_breach = breach_in(np.where(feature.extrapolated, np.nan, curves))
    found = replace(found, breach=breach, near_breach=near_breach)
    if breach is None:
        return _with_uncounted_breach(found)  # the scores also know of values off the grid
    return replace(found, largest=max(found.largest, breach.size))


def _moves(rule: str, feature: FeatureResult, curves: np.ndarray) -> WorstMoves:
    return worst_moves(rule, curves, feature.rounding_move / 2)


def _breach(
    audit: Audit,
    result: OutputResult,
    found: Measurement,
    feature: FeatureResult,
    curves: np.ndarray,
    recorder: Recorder | None,
) -> Breach | None:
    # Imported here, so that a check which passes does not wait for scikit-learn.
    from icereport.review.measuring.breaches import Population, worst_sentence

    references = []
    compared = curves
    if found.rule == "additive":
        references = [typical_curve(curves)]
        compared = curves - curves[references]
    moves = _moves(found.rule, feature, compared)

    # An outlier has no weight in the scores, but must keep a rule like any other row.
    weights = feature.row_shares.copy()
    weights[list(audit.wild_rows)] = weights[weights > 0].mean()
    columns = [column for column in audit.columns if column.name != feature.name]
    segments = {
        one.name: (one.codes, len(one.levels)) for one in audit.segments if one.codes is not None
    }
    allowed = found.tolerance * found.unit
    breach = Population(weights, columns, segments).breach(moves.size, allowed)
    if breach is None:
        return None
    breach = replace(breach, partner=feature.partner if references else None)
    if not audit.has_row_values:
        return replace(breach, count=None)  # an average of curves can hide some that are in breach

    worst = int(moves.size.argmax())
    rows = [worst, *references]
    points = [int(moves.start[worst]), int(moves.end[worst])]
    ends = np.append(feature.axis.positions, np.nan)[points]
    if found.rule in BLANK_RULES:
        ends = np.array([audit.column_by_name[feature.name].values[worst], np.nan])
    names = [audit.row_name(row) for row in rows]
    sentence = worst_sentence(
        feature.axis, ends, curves[np.ix_(rows, points)], names, result.output
    )
    record = None if recorder is None else recorder(feature.name, rows, points)
    return replace(breach, worst=sentence, row=int(feature.rows[worst]), record=record)


def _of_pair(
    found: Measurement, result: OutputResult, features: Sequence[FeatureResult]
) -> Measurement:
    if any(feature.scores.is_additive for feature in features):
        return found
    names = set(found.names)
    sizes = [pair.row_strength for pair in result.pairs if set(pair.names) == names]
    if not sizes:
        for estimate in result.pair_estimates:
            is_this_pair = {estimate.feature, estimate.partner} == names
            # Opposite interactions cancel in a two-way strength, so a zero there shows nothing.
            is_telling = estimate.source == "screen" or (
                estimate.source == "two-way" and estimate.strength > found.tolerance * found.unit
            )
            if is_this_pair and is_telling and np.isfinite(estimate.strength):
                sizes.append(estimate.strength)
    if sizes:
        return _with_uncounted_breach(replace(found, largest=float(max(sizes))))
    first, second = found.names
    obstacle = (
        f"This report cannot tell whether {first!r} and {second!r} interact; "
        f"build it with this rule configured, or with --pairs {first}:{second}."
    )
    return replace(found, obstacle=obstacle)


def _with_uncounted_breach(found: Measurement) -> Measurement:
    if found.largest <= found.tolerance * found.unit:
        return found
    return replace(found, breach=Breach(found.largest, count=None))
