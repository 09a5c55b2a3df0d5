"""Scores, ranks and explains the features, for each of a model's outputs."""

from dataclasses import dataclass, fields, replace

import numpy as np

from icereport.curves.swept import SweptCurves
from icereport.maths import moments
from icereport.models.scales import Scale, other_scale
from icereport.process import one_blas_thread
from icereport.results.axis import Column
from icereport.results.curves import Curves
from icereport.results.feature import FeatureResult
from icereport.results.output import Output
from icereport.stats.additivity import additive_share
from icereport.stats.ale import accumulated_local_effects
from icereport.stats.cycles import with_cycles
from icereport.stats.extrapolation import unmark_own_value
from icereport.stats.partners import PartnerSearch, Shapes
from icereport.stats.scores import (
    OffGrid,
    Resamples,
    feature_with_gaps,
    off_grid_rows,
    scores,
    spread_of_outliers,
    sweep_off_grid,
)
from icereport.stats.subgroups import clusters, describe_average, subgroups


@dataclass(frozen=True, eq=False)
class _Sample:
    """What every feature's statistics need to know about the n sampled rows."""

    columns: dict[str, Column]  # their values
    marks: dict[str, np.ndarray]  # (n, G) extrapolation
    predictions: np.ndarray  # (n, outputs) on the report's scale
    weights: np.ndarray  # (n) summing to one
    is_outlier: np.ndarray  # (n)
    resamples: Resamples
    other_scale: Scale | None  # the scale that the page offers besides the report's
    off_grid: dict[str, OffGrid]


@dataclass(frozen=True, eq=False)
class Ranking:
    """One output's features, and the predictions that their scores are measured against."""

    features: tuple[FeatureResult, ...]  # best first
    with_gaps: tuple[FeatureResult, ...]  # those whose curves are finite only in part
    additive_share: float | None  # None unless every feature was swept
    predictions: np.ndarray  # (n) on the report's scale
    other_predictions: np.ndarray | None  # (n) on the scale that the page offers beside it
    prediction_mean: float
    prediction_sd: float
    prediction_range: float

    @property
    def with_curves(self) -> tuple[FeatureResult, ...]:
        """Every feature that can be drawn."""
        return (*self.features, *self.with_gaps)


def rank_features(
    swept: SweptCurves,
    columns: dict[str, Column],
    marks: dict[str, np.ndarray],
    is_outlier: np.ndarray,
) -> dict[Output, Ranking]:
    """
    Each output's ranking.

    `columns` holds the sampled rows' values, and `marks` each swept feature's extrapolation marks.
    `is_outlier` (n) says which rows were given no weight for being far from the rest.
    """
    bound = swept.bound
    predictions = swept.scale.apply(bound.raw_predictions)
    weights = moments.normalised(bound.weights, len(bound.sample))
    other = other_scale(swept.scale, predictions.shape[1])
    sample = _Sample(
        columns=columns,
        marks=marks,
        predictions=predictions,
        weights=weights,
        is_outlier=is_outlier,
        resamples=Resamples.draw(weights, bound.settings.seed),
        other_scale=other,
        off_grid=sweep_off_grid(swept),
    )
    with one_blas_thread:  # the model is asked nothing here
        scored = [_scored_feature(swept, sample, name) for name in swept.raw]
    scored = [with_cycles(swept, by_output) for by_output in scored]
    with one_blas_thread:
        search = PartnerSearch(list(columns.values()), bound.settings.seed) if scored else None
        return {
            output: _ranking(swept, sample, output, [one[output] for one in scored], search)
            for output in bound.outputs
        }


def _ranking(
    swept: SweptCurves,
    sample: _Sample,
    output: Output,
    features: list[FeatureResult],
    search: PartnerSearch | None,
) -> Ranking:
    bound = swept.bound
    column = bound.outputs[output]
    predictions = sample.predictions[:, column].copy()
    other_predictions = None
    if sample.other_scale is not None:
        other_predictions = sample.other_scale.apply(bound.raw_predictions)[:, column].copy()
    share = None
    if search is not None:
        features = _with_partners(_ranked(features, bound.settings.rank_by), sample.columns, search)
        if len(features) == len(sample.columns):
            # The share counts a row only if its values off the grid were swept too.
            weights = moments.normalised(sample.weights * off_grid_rows(bound), len(predictions))
            steps = {name: found.for_output(column) for name, found in sample.off_grid.items()}
            share = additive_share(features, sample.columns, steps, predictions, weights, search)
    sd = float(moments.sd(predictions, sample.weights))
    return Ranking(
        features=tuple(features),
        with_gaps=_features_with_gaps(swept, sample, output, sd),
        additive_share=share,
        predictions=predictions,
        other_predictions=other_predictions,
        prediction_mean=float(sample.weights @ predictions),
        prediction_sd=sd,
        prediction_range=float(np.ptp(predictions[sample.weights > 0])),
    )


def _scored_feature(swept: SweptCurves, sample: _Sample, name: str) -> dict[Output, FeatureResult]:
    """One feature's curves and scores, for each output."""
    own_values = sample.columns[name]
    extrapolated = unmark_own_value(sample.marks[name], own_values)
    on_other_scale = {}
    if sample.other_scale is not None:
        on_other_scale = swept.curves(name, sample.other_scale)

    results = {}
    for output, curves in swept.curves(name).items():
        # The choice is stored, so that a saved report's slopes always agree with its scores.
        curves = replace(curves, chosen_smoothing=curves.smoothing)
        column = swept.bound.outputs[output]
        off_grid = None
        if name in sample.off_grid:
            off_grid = sample.off_grid[name].for_output(column)
        outlier_spread = spread_of_outliers(curves, sample.is_outlier, swept.scale)
        predictions = sample.predictions[:, column]
        found = scores(
            curves, extrapolated, predictions, sample.resamples, off_grid, outlier_spread
        )
        results[output] = FeatureResult(
            **{field.name: getattr(curves, field.name) for field in fields(curves)},
            extrapolated=extrapolated,
            scores=found,
            shape=describe_average(curves),
            ale=accumulated_local_effects(curves, own_values.values),
            other_scale=_if_finite(on_other_scale.get(output)),
            clipped_share=swept.scale.clipped_share(swept.raw[name], column),
        )
    return results


def _features_with_gaps(
    swept: SweptCurves, sample: _Sample, output: Output, prediction_sd: float
) -> tuple[FeatureResult, ...]:
    features = []
    for name in swept.raw_with_gaps:
        extrapolated = unmark_own_value(sample.marks[name], sample.columns[name])
        features.append(feature_with_gaps(swept.curves(name)[output], extrapolated, prediction_sd))
    return tuple(sorted(features, key=lambda feature: -feature.scores.cice_spread))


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


def _if_finite(curves: Curves | None) -> Curves | None:
    if curves is None or not np.isfinite(curves.with_missing).all():
        return None
    return curves
