"""Finds how strongly two named features interact, from a saved report and without the model."""

import numpy as np

from icereport.errors import SettingsError
from icereport.results.audit import Audit
from icereport.results.axis import number_text
from icereport.results.feature import FeatureResult
from icereport.review.evidence import Evidence
from icereport.stats.partners import PartnerSearch, Shapes

# Partners that explain this share of the variance between a feature's shapes rule out another.
_ACCOUNTED_FOR = 0.9


def pair_strength(
    evidence: Evidence, first: FeatureResult, second: FeatureResult
) -> tuple[float, str]:
    """The pair's size in prediction units, and words that give it. Raises if it is not known."""
    if first.scores.is_additive or second.scores.is_additive:
        return 0.0, "Strength 0, since one of them interacts with nothing"
    names = {first.name, second.name}
    for pair in evidence.result.pairs:
        if set(pair.names) == names:
            return _worded(pair.row_strength, "Strength {}, measured row by row")

    listed = {
        one.source: one.strength
        for one in evidence.result.pair_estimates
        if {one.feature, one.partner} == names
    }
    # Opposite interactions cancel in a two-way strength, so that can fail the rule but not pass it.
    if listed.get("two-way", 0) > evidence.tolerance:
        return _worded(listed["two-way"], "Strength {}, measured")
    screened = listed.get("screen")
    swapped = "Size {} when their values are swapped between rows"
    if screened is not None and screened > evidence.tolerance:
        return _worded(screened, swapped)

    estimated, is_ruled_out = _from_curves(evidence.audit, first, second)
    if estimated:
        return _worded(estimated, "Strength {}, estimated from the curves")
    if screened is not None and np.isfinite(screened):
        return _worded(screened, swapped)
    if is_ruled_out:
        return 0.0, "Strength 0, estimated from the curves: other features account for them"
    raise SettingsError(
        f"This report cannot tell whether {first.name!r} and {second.name!r} interact; "
        f"build it with this rule configured, or with --pairs {first.name}:{second.name}."
    )


def _worded(size: float, template: str) -> tuple[float, str]:
    return size, template.format(number_text(size))


def _from_curves(audit: Audit, first: FeatureResult, second: FeatureResult) -> tuple[float, bool]:
    """An estimate of the strength, and whether other partners rule the pair out."""
    # An estimate needs the rows' values, and curves that differ on the grid.
    if not (audit.columns and first.scores.interacts and second.scores.interacts):
        return 0.0, False
    search = PartnerSearch(audit.columns, audit.about.settings["seed"])
    from_first = _estimate(search, first, second.name)
    from_second = _estimate(search, second, first.name)
    # A true pair shows in both features' curves; a correlate of a partner shows in only one.
    if from_first and from_second:
        return max(from_first, from_second), False
    for feature, estimate in ((first, from_first), (second, from_second)):
        if not estimate and sum(partner.share for partner in feature.partners) >= _ACCOUNTED_FOR:
            return 0.0, True
    return 0.0, False


def _estimate(search: PartnerSearch, feature: FeatureResult, other: str) -> float:
    """
    The SD of the feature's shapes that `other` explains on held-out rows, after stronger partners.

    It is zero if chance or rounding could explain as much.
    """
    shapes = Shapes.of(feature)
    residuals = shapes.components
    for partner in feature.partners:
        if partner.name == other:
            break
        residuals = search.without(residuals, shapes.weights, search.names.index(partner.name))

    explained = float(search.explained(residuals, shapes.weights)[search.names.index(other)])
    residual_variance = float(shapes.weights @ (residuals**2).sum(axis=1))
    by_chance = search.by_chance(shapes.weights) * residual_variance
    if explained > max(by_chance, feature.noise**2):
        return float(np.sqrt(explained))
    return 0.0
