"""Each output's ranking, partners and groups."""

from dataclasses import dataclass, fields, replace

import numpy as np

from icereport.analysis.additivity import additive_share, main_effect
from icereport.analysis.ale import accumulated_local_effects
from icereport.analysis.beyond import Beyond, beyond_grids, covered_rows
from icereport.analysis.fit import fit_quality, numeric_target, target_column
from icereport.analysis.heterogeneity import Resamples, scores
from icereport.analysis.pairs import pair_estimates
from icereport.analysis.partners import PartnerSearch, Shapes
from icereport.analysis.shape_words import describe_average
from icereport.analysis.subgroups import clusters, subgroups
from icereport.analysis.support import sparing_own_value
from icereport.engine.swept import SweptCurves
from icereport.inputs.scales import other_scale
from icereport.maths import moments
from icereport.results.audit import OutputResult
from icereport.results.axis import Column
from icereport.results.curves import Curves
from icereport.results.feature import FeatureResult
from icereport.results.output import Output


def assess_outputs(
    study: SweptCurves, columns: dict[str, Column], marks: dict[str, np.ndarray]
) -> list[OutputResult]:
    weights = moments.normalised(study.bound.weights, len(study.bound.sample))
    resamples = Resamples.draw(weights, study.bound.settings.seed)
    assessor = _Assessor(
        study,
        columns,
        study.scale.apply(study.bound.raw_predictions),
        weights,
        resamples,
        beyond_grids(study),
    )
    scored = [assessor.scored(name, marks[name]) for name in study.raw]
    results = [assessor.bare_result(output) for output in study.bound.outputs]
    if not scored:
        return results
    search = PartnerSearch(list(columns.values()), study.bound.settings.seed)
    return [
        assessor.with_features(result, [one[result.output] for one in scored], search)
        for result in results
    ]


@dataclass(frozen=True, eq=False)
class _Assessor:
    study: SweptCurves
    columns: dict[str, Column]
    predictions: np.ndarray  # (n, outputs)
    weights: np.ndarray
    resamples: Resamples
    beyond: dict[str, Beyond]

    def scored(self, name: str, marks: np.ndarray) -> dict[Output, FeatureResult]:
        study, own = self.study, self.columns[name]
        spared = sparing_own_value(marks, own)
        alternative = other_scale(study.scale, self.predictions.shape[1])
        others = {} if alternative is None else study.curves(name, alternative)
        results = {}
        for output, curves in study.curves(name).items():
            column = study.bound.outputs[output]
            move, spread = self.beyond[name].sizes(column) if name in self.beyond else (0.0, 0.0)
            found = scores(curves, spared, self.predictions[:, column], self.resamples)
            results[output] = FeatureResult(
                **{part.name: getattr(curves, part.name) for part in fields(curves)},
                # A lone unmarked point would give a row's value away.
                extrapolated=spared if study.bound.settings.row_values else marks,
                scores=replace(found, beyond_move=move, beyond_spread=spread),
                shape=describe_average(curves),
                ale=accumulated_local_effects(curves, own.values),
                other_scale=_if_finite(others.get(output)),
                clipped_share=study.scale.clipped_share(study.raw[name]),
            )
        return results

    def bare_result(self, output: Output) -> OutputResult:
        study, column = self.study, self.study.bound.outputs[output]
        predictions, alternative = (
            self.predictions[:, column].copy(),
            other_scale(study.scale, self.predictions.shape[1]),
        )
        target = numeric_target(study.bound, output) if output.scale == "response" else None
        known = np.array([]) if target is None else target[~np.isnan(target)]
        of_target = bool(len(known) and np.ptp(known))
        return OutputResult(
            output=output,
            features=(),
            prediction_mean=float(self.weights @ predictions),
            prediction_sd=float(moments.sd(predictions, self.weights)),
            response_range=float(np.ptp(known if of_target else predictions)),
            range_is_of_target=of_target,
            unswept=len(self.columns) - len(study.raw),
            predictions=predictions,
            other_predictions=None
            if alternative is None
            else alternative.apply(study.bound.raw_predictions)[:, column].copy(),
            target=target_column(study.bound, output),
            fit=fit_quality(study.bound, output),
        )

    def with_features(
        self, result: OutputResult, features: list[FeatureResult], search: PartnerSearch
    ) -> OutputResult:
        # A feature whose own curves are parallel interacts with nothing, however well it predicts another's shapes.
        additive = {
            feature.name
            for feature in features
            if feature.scores.is_additive and not feature.axis.given
        }
        features = [
            self._explained(feature, search, additive)
            for feature in _ranked(features, self.study.bound.settings.rank_by)
        ]
        share = (
            None
            if result.unswept
            else self._additive_share(features, self.study.bound.outputs[result.output], search)
        )
        return replace(
            result,
            features=tuple(features),
            additive_share=share,
            pair_estimates=pair_estimates(features),
        )

    def _explained(
        self, feature: FeatureResult, search: PartnerSearch, additive: set[str]
    ) -> FeatureResult:
        if not feature.scores.interacts or (shapes := Shapes.of(feature)).variance <= 0:
            return feature
        partners = search.partners(shapes, additive | {feature.name})
        contrast, groups = subgroups(
            feature, shapes, [self.columns[partner.name] for partner in partners]
        )
        found = clusters(feature, shapes)
        return replace(
            feature, partners=tuple(partners), contrast=contrast, subgroups=groups, clusters=found
        )

    def _additive_share(
        self, features: list[FeatureResult], column: int, search: PartnerSearch
    ) -> float | None:
        predictions = self.predictions[:, column]
        weights = moments.normalised(self.weights * covered_rows(self.study), len(predictions))
        if moments.sd(predictions, weights) <= features[0].noise:
            return None
        if all(feature.scores.is_additive for feature in features):
            return 1.0
        effects = [
            main_effect(f, self.columns[f.name], predictions, self.beyond.get(f.name), column)
            for f in features
        ]
        return additive_share(effects, predictions, weights, search)


def _if_finite(curves: Curves | None) -> Curves | None:
    return curves if curves is not None and np.isfinite(curves.with_missing).all() else None


def _ranked(features: list[FeatureResult], measure: str) -> list[FeatureResult]:
    def strength(feature: FeatureResult) -> tuple[float, ...]:
        found = feature.scores
        chosen = getattr(found, measure)
        return (
            -1 if chosen is None else chosen,
            found.cice_spread,
            found.missing_spread,
            found.importance,
        )

    return sorted(features, key=strength, reverse=True)
