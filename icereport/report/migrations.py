"""
Brings a report that an earlier release saved up to date, as its file is read.

Nothing else in the package knows the formats. There are two kinds of step:

- A rewrite takes the JSON of one format to that of the next, before it is decoded. To rename or
  reshape a stored field, add one to `_REWRITES`, which raises `VERSION`.
- `completed` works out, from the decoded audit, results that its release did not store.

What only the model could give stays absent, as it is in an audit that did not measure it.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from icereport.maths import moments
from icereport.results.audit import Audit, OutputResult
from icereport.results.feature import FeatureResult, Group
from icereport.results.outcomes import OutcomeRows, Outcomes, OutcomeSummary
from icereport.results.output import AdditiveScale
from icereport.results.profiles import Profile

Tree = dict[str, Any]  # a whole file, as plain lists and dicts


def _from_format_1(tree: Tree) -> Tree:
    """Format 2 only adds fields, and each of them has a default."""
    return tree


def _from_format_2(tree: Tree) -> Tree:
    """Format 3 adds fields, each with a default that means "not measured"."""
    return tree


_REWRITES: tuple[Callable[[Tree], Tree], ...] = (_from_format_1, _from_format_2)
VERSION = len(_REWRITES) + 1  # the format that is written


def rewritten(tree: Tree, version: int) -> Tree:
    """The JSON of a file in format `version`, as today's format would hold it."""
    for rewrite in _REWRITES[version - 1 :]:
        tree = rewrite(tree)
    return tree


def completed(audit: Audit) -> Audit:
    """The audit, with the results that format 1 lacks and that follow from what it holds."""
    # Not by the file's version: a report of format 1 may have been opened and saved again.
    if audit.testing is not None or audit.outcomes is not None:
        return audit
    outputs = tuple(map(_completed_output, audit.outputs))
    return replace(audit, outputs=outputs, outcomes=_outcomes_of_sample(outputs))


def _completed_output(result: OutputResult) -> OutputResult:
    return replace(
        result,
        features=tuple(map(_with_group_curves, result.features)),
        profiles=tuple(map(_with_row, result.profiles)),
        additive_scale=_additive_scale(result),
    )


def _with_group_curves(feature: FeatureResult) -> FeatureResult:
    """Give each group its average on the other scale, and its share of extrapolated points."""

    def completed_group(group: Group) -> Group:
        if group.members is None:
            return group
        weights = feature.row_shares[group.members]
        if not weights.any():
            return group

        def mean(values: np.ndarray) -> np.ndarray:
            return np.average(values[group.members], axis=0, weights=weights)

        other_mean = None
        if feature.other_scale is not None:
            other_mean = mean(feature.other_scale.ice)
        return replace(group, other_mean=other_mean, extrapolated=mean(feature.extrapolated))

    return replace(
        feature,
        contrast=tuple(map(completed_group, feature.contrast)),
        subgroups=tuple(map(completed_group, feature.subgroups)),
        clusters=tuple(map(completed_group, feature.clusters)),
    )


def _with_row(profile: Profile) -> Profile:
    """Format 1 has no ids, so a row of the table is named for its position."""
    position = re.fullmatch(r"row (\d+)", profile.name)
    if position is None:
        return profile
    return replace(profile, row=int(position[1]))


def _additive_scale(result: OutputResult) -> AdditiveScale | None:
    """The features' other scale, if every interaction vanishes on it."""
    found = None
    for feature in result.features:
        if not feature.scores.interacts:
            continue
        other = feature.other_scale
        if other is None or not other.parallel:
            return None
        found = AdditiveScale(f"{result.output.scale_word(other.scale)} scale", other.scale)
    return found


def _outcomes_of_sample(results: Sequence[OutputResult]) -> Outcomes | None:
    """Format 1 has predictions only for the rows with curves, and none without row values."""
    scaled = []
    responses = []
    for result in results:
        if result.predictions is None or not result.features:
            return None
        scaled.append(result.predictions)
        if result.output.scale in ("response", "margin"):
            responses.append(result.predictions)
        elif result.other_predictions is not None:
            responses.append(result.other_predictions)
        else:  # a plain number that was asked for on the log scale
            responses.append(np.exp(result.predictions) - result.output.shift)
    curves = results[0].features[0]
    predicted = np.column_stack(responses)
    rows = OutcomeRows(curves.rows, predicted, curves.weights, scaled=np.column_stack(scaled))
    summary = OutcomeSummary(
        len(predicted), mean=rows.shares @ predicted, sd=moments.sd(predicted, rows.shares)
    )
    return Outcomes(tuple(result.output.label for result in results), summary, rows)
