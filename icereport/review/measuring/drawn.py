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
from icereport.results.witness import DrawnChange, DrawnWitnesses, WitnessRecord
from icereport.review.measuring.moves import (
    BLANK_RULES,
    DIRECTIONS,
    WorstMoves,
    typical_curve,
    worst_moves,
)

# What holds the rows for some changes. Without the table, it may lack them.
Witnesses = Callable[[Sequence[DrawnChange]], DrawnWitnesses | None]


def drawn_size(rule: str, feature: FeatureResult) -> float:
    """The worst move against a direction, `unused` or `additive`. Zero if it is only rounding."""
    scores = feature.scores
    if rule == "unused":
        return max(feature.largest_move, scores.beyond_move)
    if rule == "additive":
        spreads = (scores.missing_spread, scores.beyond_spread, scores.wild_spread)
        return max(scores.cice_spread, *spreads)
    return float(_moves(rule, feature, feature.ice).size.max())


def worst_changes(rule: str, feature: FeatureResult, result: OutputResult) -> list[DrawnChange]:
    """The changes that would be the witness of a rule. There are none if the curves keep it."""
    curves = _curves(rule, feature, result)
    return [] if curves is None else _worst(rule, feature, curves)[1]


def drawn_measurement(
    audit: Audit,
    result: OutputResult,
    rule: str,
    features: Sequence[FeatureResult],
    tolerance: float,
    witnesses: Witnesses,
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
    curves = _curves(rule, feature, result)
    if curves is None:
        return replace(found, obstacle=f"The report has no curves with {feature.name!r} blank.")
    if rule in BLANK_RULES:
        found = replace(found, largest=float(_moves(rule, feature, curves).size.max()))
        if audit.about.computed_rows == audit.about.total_rows:  # the rule needs no other value
            found = replace(found, basis="rows")
    else:
        found = replace(found, largest=drawn_size(rule, feature))
    if not audit.has_row_values:
        found = replace(found, obstacle="A private report holds only averages of curves.")
    if not found.largest:
        return found

    def breach_in(curves: np.ndarray) -> Breach | None:
        return _breach(audit, result, found, feature, curves, witnesses)

    breach = breach_in(curves)
    near_breach = breach if rule in DIRECTIONS else None
    if near_breach is not None and feature.extrapolated.any():
        near_breach = breach_in(np.where(feature.extrapolated, np.nan, curves))
    found = replace(found, breach=breach, near_breach=near_breach)
    if breach is None:
        return _with_uncounted_breach(found)  # the scores also know of values off the grid
    return replace(found, largest=max(found.largest, breach.size))


def _curves(rule: str, feature: FeatureResult, result: OutputResult) -> np.ndarray | None:
    """(n, points) what a rule is about. For a blank, each row with its value and without."""
    if rule not in BLANK_RULES:
        return feature.ice if rule in DIRECTIONS else feature.with_missing
    if feature.missing is None or result.predictions is None:
        return None
    return np.column_stack([result.predictions, feature.missing])


def _worst(
    rule: str, feature: FeatureResult, curves: np.ndarray
) -> tuple[WorstMoves, list[DrawnChange]]:
    """Each row's worst move, and the worst of all. For `additive`, also in a typical row."""
    references = [typical_curve(curves)] if rule == "additive" else []
    moves = _moves(rule, feature, curves - curves[references] if references else curves)
    if not moves.size.any():
        return moves, []
    worst = int(moves.size.argmax())
    ends = (int(moves.start[worst]), int(moves.end[worst]))
    start, end = (None, len(feature.grid)) if rule in BLANK_RULES else ends
    return moves, [DrawnChange(feature.name, row, start, end) for row in (worst, *references)]


def _moves(rule: str, feature: FeatureResult, curves: np.ndarray) -> WorstMoves:
    return worst_moves(rule, curves, feature.rounding_move / 2)


def _breach(
    audit: Audit,
    result: OutputResult,
    found: Measurement,
    feature: FeatureResult,
    curves: np.ndarray,
    witnesses: Witnesses,
) -> Breach | None:
    # Imported here, so that a check which passes does not wait for scikit-learn.
    from icereport.review.measuring.breaches import Population, worst_sentence

    moves, changes = _worst(found.rule, feature, curves)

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
    breach = replace(breach, partner=feature.partner if found.rule == "additive" else None)
    if not audit.has_row_values:
        return replace(breach, count=None)  # an average of curves can hide some that are in breach

    rows = [change.row for change in changes]
    worst = rows[0]
    points = [moves.start[worst], moves.end[worst]]
    ends = np.append(feature.axis.positions, np.nan)[points]
    if found.rule in BLANK_RULES:
        ends = np.array([audit.column_by_name[feature.name].values[worst], np.nan])
    names = tuple(audit.row_name(row) for row in rows)
    predictions = curves[np.ix_(rows, points)]
    sentence = worst_sentence(feature.axis, ends, predictions, names, result.output)

    record = None
    kept = witnesses(changes)
    if kept is not None and set(changes) <= set(kept.changes):
        witness, *counterpart = map(kept.rows_of, changes)
        record = WitnessRecord(
            rows=witness,
            counterpart=counterpart[0] if counterpart else None,
            axis=feature.axis,
            curves=feature.ice[rows],
            quantity=result.output.quantity(),
            names=names,
            ends=ends,
            predictions=predictions,
        )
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
