"""All that can be said of one output from its curves, with no further prediction."""

from dataclasses import fields, replace

import numpy as np

from icereport.analysis.additivity import additive_share
from icereport.analysis.ale import accumulated_local_effects
from icereport.analysis.fit import fit_quality, numeric_target, target_column
from icereport.analysis.heterogeneity import Resamples, scores
from icereport.analysis.pairs import pair_estimates
from icereport.analysis.partners import PartnerSearch, Shapes
from icereport.analysis.shape_words import describe
from icereport.analysis.subgroups import clusters, subgroups
from icereport.analysis.support import sparing_own_value
from icereport.engine.study import Study
from icereport.inputs.scales import other_scale
from icereport.maths import moments
from icereport.results.audit import OutputResult
from icereport.results.axis import Column
from icereport.results.curves import Curves
from icereport.results.feature import FeatureResult
from icereport.results.output import Output


def assess_outputs(study: Study, columns: dict[str, Column], marks: dict[str, np.ndarray]) -> list[OutputResult]:
    weights = moments.normalised(study.weights, len(study.sample))
    resamples = Resamples.draw(weights, study.settings.seed)
    predictions = study.scale.apply(study.own)
    scored = [_scored(study, columns[name], marks[name], predictions, resamples) for name in study.raw]
    search = PartnerSearch(list(columns.values()), study.settings.seed) if scored else None
    results = []
    for output, column in study.outputs.items():
        features = _ranked([by_output[output] for by_output in scored], study.settings.rank_by)
        result = _bare_result(study, output, predictions[:, column].copy(), weights)
        results.append(result if search is None else _with_features(result, features, study, columns, search))
    return results


def _scored(
    study: Study, own: Column, marks: np.ndarray, predictions: np.ndarray, resamples: Resamples
) -> dict[Output, FeatureResult]:
    spared = sparing_own_value(marks, own)
    alternative = other_scale(study.scale, predictions.shape[1])
    others = {} if alternative is None else study.curves(own.name, alternative)
    results = {}
    for output, curves in study.curves(own.name).items():
        results[output] = FeatureResult(
            **{part.name: getattr(curves, part.name) for part in fields(curves)},
            # A lone unmarked point would give a row's value away.
            extrapolated=spared if study.settings.row_values else marks,
            scores=scores(curves, spared, predictions[:, study.outputs[output]], resamples),
            shape=describe(curves.axis, curves.pdp, curves.noise),
            ale=accumulated_local_effects(curves, own.values),
            other_scale=_if_finite(others.get(output)),
            clipped_share=study.scale.clipped_share(study.raw[own.name]),
        )
    return results


def _if_finite(curves: Curves | None) -> Curves | None:
    return curves if curves is not None and np.isfinite(curves.with_missing).all() else None


def _ranked(features: list[FeatureResult], measure: str) -> list[FeatureResult]:
    def strength(feature: FeatureResult) -> tuple[float, ...]:
        found = feature.scores
        chosen = getattr(found, measure)
        return (-1 if chosen is None else chosen, found.cice_spread, found.missing_spread, found.importance)

    return sorted(features, key=strength, reverse=True)


def _bare_result(study: Study, output: Output, predictions: np.ndarray, weights: np.ndarray) -> OutputResult:
    target = numeric_target(study, output) if output.scale == "response" else None
    known = np.array([]) if target is None else target[~np.isnan(target)]
    of_target = bool(len(known) and np.ptp(known))
    return OutputResult(
        output=output,
        features=(),
        prediction_mean=float(weights @ predictions),
        prediction_sd=float(moments.sd(predictions, weights)),
        response_range=float(np.ptp(known if of_target else predictions)),
        range_is_of_target=of_target,
        predictions=predictions,
        target=target_column(study, output),
        fit=fit_quality(study, output),
    )


def _with_features(
    result: OutputResult, features: list[FeatureResult], study: Study, columns: dict[str, Column], search: PartnerSearch
) -> OutputResult:
    # A feature whose own curves are parallel interacts with nothing, however well it predicts another's shapes.
    additive = {feature.name for feature in features if not feature.scores.interacts and not feature.axis.given}
    features = [_explained(feature, columns, search, additive) for feature in features]
    share = None
    if set(study.raw) == set(columns):
        assert result.predictions is not None
        share = additive_share(features, columns, result.predictions, search)
    return replace(result, features=tuple(features), additive_share=share, pair_estimates=pair_estimates(features))


def _explained(
    feature: FeatureResult, columns: dict[str, Column], search: PartnerSearch, additive: set[str]
) -> FeatureResult:
    if not feature.scores.interacts or (shapes := Shapes.of(feature)).variance <= 0:
        return feature
    partners = search.partners(shapes, additive | {feature.name})
    contrast, groups = subgroups(feature, shapes, [columns[partner.name] for partner in partners])
    return replace(
        feature,
        partners=tuple(partners),
        contrast=contrast,
        subgroups=groups,
        clusters=clusters(feature, shapes),
    )
