"""Scores, ranks and explains the features, for each of a model's outputs."""

from dataclasses import dataclass, fields, replace

import numpy as np

from icereport.curves.swept import SweptCurves
from icereport.maths import moments
from icereport.models.scales import Scale, other_scale
from icereport.process import one_blas_thread
from icereport.results.audit import OutputResult
from icereport.results.axis import Column
from icereport.results.curves import Curves
from icereport.results.feature import FeatureResult
from icereport.results.output import Output
from icereport.stats.additivity import additive_share
from icereport.stats.ale import accumulated_local_effects
from icereport.stats.extrapolation import unmark_own_value
from icereport.stats.gaps import feature_with_gaps
from icereport.stats.off_grid import OffGrid, off_grid_rows, sweep_off_grid
from icereport.stats.partners import PartnerSearch, Shapes
from icereport.stats.scores import Resamples, scores, spread_of_wild_rows
from icereport.stats.shape_words import describe_average
from icereport.stats.subgroups import clusters, subgroups
from icereport.stats.targets import numeric_target, target_column


@dataclass(frozen=True, eq=False)
class _Sample:
    """What every feature's statistics need to know about the n sampled rows."""

    columns: dict[str, Column]  # their values
    predictions: np.ndarray  # (n, outputs) on the report's scale
    weights: np.ndarray  # (n) summing to one
    is_wild: np.ndarray  # (n)
    resamples: Resamples
    other_scale: Scale | None  # the scale that the page offers besides the report's


def assess_outputs(
    swept: SweptCurves,
    columns: dict[str, Column],
    marks: dict[str, np.ndarray],
    is_wild: np.ndarray,
) -> list[OutputResult]:
    """
    A result for each output, with its features ranked. Pairs, profiles and lineups come later.

    `columns` holds the sampled rows' values, and `marks` each swept feature's extrapolation marks.
    `is_wild` (n) says which rows were given no weight for being far from the rest.
    """
    bound = swept.bound
    predictions = swept.scale.apply(bound.raw_predictions)
    weights = moments.normalised(bound.weights, len(bound.sample))
    sample = _Sample(
        columns=columns,
        predictions=predictions,
        weights=weights,
        is_wild=is_wild,
        resamples=Resamples.draw(weights, bound.settings.seed),
        other_scale=other_scale(swept.scale, predictions.shape[1]),
    )
    off_grid = sweep_off_grid(swept)
    with one_blas_thread:
        return _assessed(swept, sample, marks, off_grid)


def _assessed(
    swept: SweptCurves, sample: _Sample, marks: dict[str, np.ndarray], off_grid: dict[str, OffGrid]
) -> list[OutputResult]:
    """The part of `assess_outputs` that needs no more predictions."""
    bound = swept.bound
    columns = sample.columns
    scored = [
        _scored_feature(swept, sample, name, marks[name], off_grid.get(name)) for name in swept.raw
    ]
    results = [_output_summary(swept, sample, output) for output in bound.outputs]
    results = [_with_gaps(result, swept, columns, marks) for result in results]
    if not scored:
        return results

    search = PartnerSearch(list(columns.values()), bound.settings.seed)
    # The additive share counts a row only if its values off the grid were swept too.
    share_weights = moments.normalised(sample.weights * off_grid_rows(bound), len(sample.weights))
    finished = []
    for result in results:
        features = [by_output[result.output] for by_output in scored]
        features = _with_partners(_ranked(features, bound.settings.rank_by), columns, search)
        share = None
        if not result.unswept:
            column = bound.outputs[result.output]
            steps = {name: found.for_output(column) for name, found in off_grid.items()}
            share = additive_share(
                features, columns, steps, sample.predictions[:, column], share_weights, search
            )
        finished.append(replace(result, features=tuple(features), additive_share=share))
    return finished


def _scored_feature(
    swept: SweptCurves, sample: _Sample, name: str, marks: np.ndarray, off_grid: OffGrid | None
) -> dict[Output, FeatureResult]:
    """One feature's curves and scores, for each output."""
    own_values = sample.columns[name]
    extrapolated = unmark_own_value(marks, own_values)
    on_other_scale = {}
    if sample.other_scale is not None:
        on_other_scale = swept.curves(name, sample.other_scale)

    results = {}
    for output, curves in swept.curves(name).items():
        # The choice is stored, so that a saved report's slopes always agree with its scores.
        curves = replace(curves, chosen_smoothing=curves.smoothing)
        column = swept.bound.outputs[output]
        found = scores(curves, extrapolated, sample.predictions[:, column], sample.resamples)
        if off_grid is not None:
            move, spread = off_grid.for_output(column).sizes()
            found = replace(found, beyond_move=move, beyond_spread=spread)
        found = replace(found, wild_spread=spread_of_wild_rows(curves, sample.is_wild, swept.scale))
        results[output] = FeatureResult(
            **{field.name: getattr(curves, field.name) for field in fields(curves)},
            extrapolated=extrapolated,
            scores=found,
            shape=describe_average(curves),
            ale=accumulated_local_effects(curves, own_values.values),
            other_scale=_if_finite(on_other_scale.get(output)),
            clipped_share=swept.scale.clipped_share(swept.raw[name]),
        )
    return results


def _output_summary(swept: SweptCurves, sample: _Sample, output: Output) -> OutputResult:
    """What is known about an output before any feature is looked at."""
    bound = swept.bound
    column = bound.outputs[output]
    predictions = sample.predictions[:, column].copy()
    other_predictions = None
    if sample.other_scale is not None:
        other_predictions = sample.other_scale.apply(bound.raw_predictions)[:, column].copy()

    target = numeric_target(bound, output)
    target_range = 0.0
    if output.scale == "response" and target is not None:
        is_counted = bound.shares_of(np.arange(len(target))) > 0
        target_range = _range_of(target[is_counted])
    return OutputResult(
        output=output,
        features=(),
        prediction_mean=float(sample.weights @ predictions),
        prediction_sd=float(moments.sd(predictions, sample.weights)),
        response_range=target_range or float(np.ptp(predictions[sample.weights > 0])),
        range_is_of_target=target_range > 0,
        unswept=len(sample.columns) - len(swept.raw),
        predictions=predictions,
        other_predictions=other_predictions,
        target=target_column(bound, output),
    )


def _with_gaps(
    result: OutputResult,
    swept: SweptCurves,
    columns: dict[str, Column],
    marks: dict[str, np.ndarray],
) -> OutputResult:
    """Add the features whose curves are finite only in part."""
    features = []
    for name in swept.raw_with_gaps:
        curves = swept.curves(name)[result.output]
        extrapolated = unmark_own_value(marks[name], columns[name])
        features.append(feature_with_gaps(curves, extrapolated, result.prediction_sd))
    features.sort(key=lambda feature: -feature.scores.cice_spread)
    return replace(result, with_gaps=tuple(features))


def _with_partners(
    features: list[FeatureResult], columns: dict[str, Column], search: PartnerSearch
) -> list[FeatureResult]:
    """Add to each feature that interacts its partners, and the groups of rows that they define."""
    # A feature with parallel curves interacts with nothing, however well it predicts the shapes
    # of another's. On a grid that the user chose, the interaction may lie elsewhere.
    additive = {
        feature.name
        for feature in features
        if feature.scores.is_additive and not feature.axis.given
    }
    return [_explained(feature, columns, search, additive) for feature in features]


def _explained(
    feature: FeatureResult, columns: dict[str, Column], search: PartnerSearch, additive: set[str]
) -> FeatureResult:
    if not feature.scores.interacts:
        return feature
    shapes = Shapes.of(feature)
    if shapes.variance <= 0:
        return feature
    partners = search.partners(shapes, excluded=additive | {feature.name})
    contrast, groups = subgroups(feature, shapes, [columns[partner.name] for partner in partners])
    return replace(
        feature,
        partners=tuple(partners),
        contrast=contrast,
        subgroups=groups,
        clusters=clusters(feature, shapes),
    )


def _ranked(features: list[FeatureResult], measure: str) -> list[FeatureResult]:
    """Best first by `measure`. A feature that has no such measure comes last."""
    if measure == "gain":
        measure = "cice_spread"  # until the interactions are tested, and then to break ties

    def strength(feature: FeatureResult) -> tuple[float, ...]:
        found = feature.scores
        chosen = getattr(found, measure)
        if chosen is None:
            chosen = -1
        return chosen, found.cice_spread, found.missing_spread, found.importance

    return sorted(features, key=strength, reverse=True)


def _range_of(target: np.ndarray) -> float:
    if np.isnan(target).all():
        return 0.0
    return float(np.nanmax(target) - np.nanmin(target))


def _if_finite(curves: Curves | None) -> Curves | None:
    if curves is None or not np.isfinite(curves.with_missing).all():
        return None
    return curves
