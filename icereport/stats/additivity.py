"""
How additive a model is: the share of its variance that an additive model reproduces, and any scale
on which its interactions vanish.

A Poisson model that does not declare its link has curves that fan out, but their logarithms are
parallel. The curves that were already swept show this, so it costs no predictions.
"""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import logit, ndtri

from icereport.curves.swept import SweptCurves
from icereport.errors import IceReportError
from icereport.maths import moments
from icereport.maths.moments import rms
from icereport.models.base import Model
from icereport.models.scales import choose_scale
from icereport.results.axis import Column
from icereport.results.feature import FeatureResult
from icereport.results.output import AdditiveScale
from icereport.stats.partners import PartnerSearch
from icereport.stats.scores import OffGrid

_MOST_CORRECTIONS = 20
_LEAST_GAIN = 0.01  # of the remaining squared error, for a correction to be added

_FIRST_ROWS = 20  # these rule out nearly every scale, at almost no cost
# What is left of the interaction on the new scale, as a share of what the report's scale shows.
_MOST_LEFT = 1e-3
# A model may work in single precision and still answer in double.
_ROUNDING = 16 * float(np.finfo(np.float32).eps)


def additive_share(
    features: Sequence[FeatureResult],
    columns: Mapping[str, Column],
    off_grid: Mapping[str, OffGrid],
    predictions: np.ndarray,
    weights: np.ndarray,
    search: PartnerSearch,
) -> float | None:
    """
    The share, from 0 to 1, for one output. None if its (n) `predictions` do not vary.

    It starts from the sum of the average curves. With correlated features that is not the best
    additive model, so single-feature corrections are added while they help on held-out rows.
    """
    if moments.sd(predictions, weights) <= features[0].noise:
        return None
    if all(feature.scores.is_additive for feature in features):
        return 1.0

    effects = [
        _main_effect(feature, columns[feature.name], predictions, off_grid.get(feature.name))
        for feature in features
    ]
    total = float(moments.variance(predictions, weights))
    residuals = predictions - sum(effects)
    if moments.variance(residuals, weights) > total:
        residuals = predictions  # far from the data, the average curves can be worse than nothing
    residuals = (residuals - weights @ residuals)[:, None]

    error = float(weights @ residuals[:, 0] ** 2)
    least_gain = max(_LEAST_GAIN, search.by_chance(weights))
    for _ in range(_MOST_CORRECTIONS):
        gains = search.explained(residuals, weights)
        if gains.max() <= least_gain * error:
            break
        residuals = search.without(residuals, weights, int(gains.argmax()))
        error -= float(gains.max())
    return float(np.clip(1 - error / total, 0, 1))


def _main_effect(
    feature: FeatureResult, own: Column, predictions: np.ndarray, off_grid: OffGrid | None
) -> np.ndarray:
    """(n) the average curve at each row's own value."""
    if feature.scores.is_additive:
        # Every curve is the average one, shifted. So this is exact, even between grid points.
        return predictions - (feature.ice[:, 0] - feature.pdp[0])
    effect = np.interp(np.nan_to_num(own.values), feature.axis.positions, feature.pdp)
    if feature.missing is not None:
        effect[np.isnan(own.values)] = feature.average[-1]
    if off_grid is not None:
        effect[off_grid.rows] = feature.pdp[off_grid.ends] + off_grid.mean_steps()
    return effect


@dataclass(frozen=True)
class _Candidate:
    """A link function. It takes responses of the shape (rows, grid values, outputs)."""

    scale: AdditiveScale
    link: Callable[[np.ndarray], np.ndarray]


def _centred_log(probabilities: np.ndarray) -> np.ndarray:
    if probabilities.shape[-1] < 3 or not np.allclose(probabilities.sum(axis=-1), 1, atol=1e-4):
        return np.full(probabilities.shape, np.nan)
    logs = np.log(probabilities)
    return logs - logs.mean(axis=-1, keepdims=True)


def _positive(mean: np.ndarray) -> np.ndarray:
    """A power is not monotone across zero, and would fold opposite effects onto each other."""
    return np.where(mean > 0, mean, np.nan)


# The links of generalised linear models, and the usual transforms of a target. The first that suits
# is taken, so the log comes before the log-odds, which for small probabilities are nearly the same.
_CANDIDATES = (
    _Candidate(AdditiveScale("response scale", "response"), np.asarray),
    _Candidate(AdditiveScale("log scale", "log"), np.log),
    _Candidate(AdditiveScale("log-odds scale", "logodds"), logit),
    _Candidate(AdditiveScale("centred log-odds scale", "centered_logodds"), _centred_log),
    _Candidate(AdditiveScale("probit scale", "probit"), ndtri),
    _Candidate(AdditiveScale("complementary log-log scale"), lambda p: np.log(-np.log1p(-p))),
    _Candidate(AdditiveScale("log-log scale"), lambda p: np.log(-np.log(p))),
    _Candidate(AdditiveScale("log(1 + prediction) scale"), np.log1p),
    _Candidate(AdditiveScale("square-root scale"), np.sqrt),
    _Candidate(AdditiveScale("reciprocal scale"), lambda mean: 1 / _positive(mean)),
    _Candidate(AdditiveScale("inverse-square scale"), lambda mean: _positive(mean) ** -2.0),
)


def additive_scale(
    swept: SweptCurves, features: Sequence[FeatureResult], column: int
) -> AdditiveScale | None:
    """The scale on which the interactions of one output's `features` vanish, if there is one."""
    interacting = [feature.name for feature in features if feature.scores.interacts]
    if not interacting or swept.scale.kind.has_one_scale:
        return None
    strongest = max(features, key=lambda feature: feature.scores.cice_spread).name
    for candidate in (*_CANDIDATES, _fitted_scale(swept.bound.model)):
        if candidate.scale.setting == swept.scale.name:
            continue
        if not _is_parallel(swept, candidate, swept.raw[strongest][:_FIRST_ROWS], column):
            continue
        if not all(_is_parallel(swept, candidate, raw, column) for raw in swept.raw.values()):
            continue
        if any(_removes_interaction(swept, candidate, name, column) for name in interacting):
            return _with_working_setting(swept, candidate.scale)
    return None


def _fitted_scale(model: Model) -> _Candidate:
    """The model's own link or transform of its target, such as a Box-Cox with a fitted power."""

    def link(response: np.ndarray) -> np.ndarray:
        values = model.on_fitted_scale(response.reshape(-1, response.shape[-1]))
        if values is None:
            return np.full(response.shape, np.nan)
        return values.reshape(response.shape)

    return _Candidate(AdditiveScale("scale that the model was fitted on"), link)


def _with_working_setting(swept: SweptCurves, scale: AdditiveScale) -> AdditiveScale:
    """Name no `scale` setting that this response type refuses, or reads as another."""
    if scale.setting is None:
        return scale
    bound = swept.bound
    with suppress(IceReportError):
        if choose_scale(scale.setting, bound.model, bound.raw_predictions).name == scale.setting:
            return scale
    return replace(scale, setting=None)


def _is_parallel(swept: SweptCurves, candidate: _Candidate, raw: np.ndarray, column: int) -> bool:
    """Whether one feature's curves are parallel on the candidate's scale, but for rounding."""
    response = replace(swept.scale, name="response").apply(raw)
    with np.errstate(all="ignore"):
        values = candidate.link(response)[..., column]
        # Near 0 or 1 a link magnifies the rounding of the response.
        nudged = candidate.link(response * (1 - _ROUNDING))[..., column]
        if not (np.isfinite(values).all() and np.isfinite(nudged).all()):
            return False
        rounding = rms(values - nudged) + _ROUNDING * rms(values)
    return rms(_interaction(values)) <= rounding


def _removes_interaction(swept: SweptCurves, candidate: _Candidate, name: str, column: int) -> bool:
    """A faint interaction can pass for rounding on any scale, so it must also shrink a lot."""
    raw = swept.raw[name]
    before = swept.scale.apply(raw)[..., column]
    after = candidate.link(replace(swept.scale, name="response").apply(raw))[..., column]
    return _interaction_share(after) < _MOST_LEFT * _interaction_share(before)


def _interaction(curves: np.ndarray) -> np.ndarray:
    """What is left of (rows, grid values) curves without their levels and their average shape."""
    shapes = curves - curves.mean(axis=1, keepdims=True)
    return shapes - shapes.mean(axis=0)


def _interaction_share(curves: np.ndarray) -> float:
    size = rms(curves - curves.mean())
    if not size:
        return 0.0
    return rms(_interaction(curves)) / size
