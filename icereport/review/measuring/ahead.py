"""
Measures what is cheap for every feature, so that a rule added later can be judged from the file.

A rule that the drawn curves break needs only its witness. For the others, a proof is tried, and the
drawn curves count as every row's where they are. The findings rest on the same measurements.
"""

from collections.abc import Iterator
from dataclasses import replace
from itertools import combinations

import numpy as np

from icereport.errors import ModelError
from icereport.results.audit import Audit, OutputResult
from icereport.results.checks import BlankFlips, Measurement
from icereport.results.feature import FeatureResult
from icereport.results.output import Output
from icereport.results.witness import DrawnWitnesses
from icereport.review.measuring.drawn import drawn_size, worst_changes
from icereport.review.measuring.examiner import Examiner
from icereport.review.measuring.moves import BLANK_RULES, DIRECTIONS

_MOST_PAIRED_FEATURES = 40  # the pairs grow with their square
_MOST_SEARCHES = 3  # of the trees, of each kind, for a breach that the drawn curves missed
_MOST_WITNESS_CELLS = 2500  # features x outputs x columns, for each kind of rule


def measured_ahead(audit: Audit, examiner: Examiner) -> Audit:
    """The audit with those measurements, and with the decisions that a blank would flip."""
    if audit.unreliable:
        return audit
    audit = replace(audit, followers=_followers(audit, examiner))
    flips = _blank_flips(audit, examiner)
    outputs = []
    for result in audit.outputs:
        found: list[Measurement] = []
        for feature in result.features:
            found += _of_feature(feature, result, audit, examiner)
        result = replace(result, measurements=tuple(found), blank_flips=flips[result.output])
        result = replace(result, witnesses=_witnesses(audit, result, examiner))
        features = [one for one in result.features if one.name not in audit.followers]
        more = [*_searched(features, result, examiner), *_of_pairs(features, result, examiner)]
        outputs.append(result.with_measurements(more))
    declared = examiner.declared(tolerance=0.0, may_sweep=False)
    is_settled = all(one.holds for one in declared)
    return replace(audit, outputs=tuple(outputs), declared=declared if is_settled else None)


def _followers(audit: Audit, examiner: Examiner) -> dict[str, tuple[str, ...]]:
    """For each feature, the columns that follow from it and are not proved to do nothing."""
    followers: dict[str, tuple[str, ...]] = {}
    for relation in examiner.relations:
        if not examiner.prover.is_proved("unused", [relation.column], None):
            for source in relation.sources:
                followers[source] = (*followers.get(source, ()), relation.column)
    return followers


def _rules_on(feature: FeatureResult) -> tuple[str, ...]:
    has_order = feature.axis.ordered or not feature.axis.nominal
    return ("unused", "additive", *(DIRECTIONS if has_order else ()))


def _witnesses(audit: Audit, result: OutputResult, examiner: Examiner) -> DrawnWitnesses | None:
    """A witness for each rule that a feature's drawn curves break."""
    table = examiner.bound.table
    cells = len(result.features) * len(audit.outputs) * table.frame.width
    if cells > _MOST_WITNESS_CELLS or not examiner.bound.settings.row_values:
        return None
    # A whole row may hold more than the report shows of it, such as free text or an id.
    is_all_shown = result.by_name.keys() >= set(audit.about.feature_names)
    if not is_all_shown or table.unread or table.layout.preparation is not None:
        return None
    changes = [
        change
        for feature in result.features
        for rule in (*_rules_on(feature), *BLANK_RULES)
        if not result.measured(rule, (feature.name,))
        for change in worst_changes(rule, feature, result)
    ]
    return examiner.witnesses(list(dict.fromkeys(changes))) if changes else None


def _of_feature(
    feature: FeatureResult, result: OutputResult, audit: Audit, examiner: Examiner
) -> Iterator[Measurement]:
    """A measurement of each rule that the feature's drawn curves keep."""
    names = (feature.name,)
    followers = audit.followers.get(feature.name, ())
    reached = {feature.name, *followers}
    shared = [sources for _, sources in examiner.relations if len(sources) > 1]
    if followers and any(reached.intersection(sources) for sources in shared):
        return  # what follows from several columns cannot be kept in step
    for rule in _rules_on(feature):
        if drawn_size(rule, feature):
            continue
        if examiner.is_proved(rule, {feature.name: followers}, result.output):
            yield Measurement(rule, names, "proof")
            if rule == "unused":
                return  # every other rule follows
        elif not followers:
            yield Measurement(
                rule=rule,
                names=names,
                basis="rows" if _is_drawn_whole(feature, examiner) else "sample",
                row_count=len(feature.rows),
                value_count=(feature.ice if rule in DIRECTIONS else feature.with_missing).shape[1],
                unit=result.prediction_sd,
            )


def _is_drawn_whole(feature: FeatureResult, examiner: Examiner) -> bool:
    """Whether every row at hand has a curve, and every value of the feature is on the grid."""
    if len(feature.rows) < examiner.bound.table.total_rows:
        return False
    values = examiner.bound.catalogue.features[feature.name].positions
    return bool(np.isin(values[~np.isnan(values)], feature.axis.positions).all())


def _searched(
    features: list[FeatureResult], result: OutputResult, examiner: Examiner
) -> Iterator[Measurement]:
    """Trees that keep a rule on the drawn curves, without a proof, may break it elsewhere."""
    if examiner.prover.obstacle is not None:
        return
    for rules in (("unused", "additive"), DIRECTIONS):
        doubts = [
            (rule, feature.name)
            for feature in features
            for rule in rules
            if (kept := result.measured(rule, (feature.name,))) and kept.basis == "sample"
        ]
        for rule, name in doubts[:_MOST_SEARCHES]:
            found = examiner.searched(rule, name, result.output, result.prediction_sd)
            if found is not None:
                yield found


def _of_pairs(
    features: list[FeatureResult], result: OutputResult, examiner: Examiner
) -> Iterator[Measurement]:
    names = [feature.name for feature in features if not result.holds("additive", feature.name)]
    if examiner.prover.obstacle is None and len(names) <= _MOST_PAIRED_FEATURES:
        for pair in combinations(names, 2):
            if examiner.prover.is_proved("forbidden_pairs", pair, result.output):
                yield Measurement("forbidden_pairs", pair, "proof")


def _blank_flips(audit: Audit, examiner: Examiner) -> dict[Output, tuple[BlankFlips, ...]]:
    """For each feature that some rows lack, since only such a blank is known to happen."""
    bound = examiner.bound
    flips: dict[Output, tuple[BlankFlips, ...]] = dict.fromkeys(bound.outputs, ())
    if audit.threshold is None:
        return flips
    frame = bound.table.frame
    response = replace(bound.scale, name="response")
    was_above = bound.all_responses >= audit.threshold
    was_below = bound.all_responses < audit.threshold
    for name in audit.outputs[0].by_name:
        feature = bound.catalogue.features[name]
        if not feature.has_missing:
            continue
        blank = feature.grid_values[np.full(frame.height, -1)]
        [raw] = bound.sweeper.predict([frame.with_columns(blank)])
        if isinstance(raw, ModelError):
            continue
        with np.errstate(all="ignore"):
            blanked = response.apply(raw)
        down = was_above & (blanked < audit.threshold)
        up = was_below & (blanked >= audit.threshold)
        for output, column in bound.outputs.items():
            counts = [int(rows[:, column].sum()) for rows in (was_above, down, was_below, up)]
            flips[output] += (BlankFlips(name, *counts),)
    return flips
