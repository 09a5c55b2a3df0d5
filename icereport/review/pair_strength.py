"""Finds how strongly two named features interact, from a saved report and without the model."""

import numpy as np

from icereport.analysis.partners import PartnerSearch, Shapes
from icereport.errors import SettingsError
from icereport.results.audit import Audit, OutputResult
from icereport.results.feature import FeatureResult

# Partners that explain this share of the variance between a feature's shapes rule out another.
_ACCOUNTED_FOR = 0.9


def pair_strength(
    audit: Audit, result: OutputResult, first: FeatureResult, second: FeatureResult
) -> tuple[float, str]:
    """The strength in prediction units, and words for how it is known. Raises if it is not."""
    if first.scores.is_additive or second.scores.is_additive:
        return 0.0, "since one of them interacts with nothing"
    for pair in result.pairs:
        if set(pair.names) == {first.name, second.name}:
            return pair.row_strength, "measured row by row"

    # An estimate needs the rows' values, and curves that differ on the grid.
    if audit.columns and first.scores.interacts and second.scores.interacts:
        search = PartnerSearch(audit.columns, audit.about.settings["seed"])
        from_first = _estimate(search, first, second.name)
        from_second = _estimate(search, second, first.name)
        # A true pair shows in both features' curves; a correlate of a partner shows in only one.
        if from_first and from_second:
            return max(from_first, from_second), "estimated from the curves"
        for feature, estimate in ((first, from_first), (second, from_second)):
            explained = sum(partner.share for partner in feature.partners)
            if not estimate and explained >= _ACCOUNTED_FOR:
                reason = f"other features account for those of {feature.name}"
                return 0.0, f"estimated from the curves: {reason}"

    raise SettingsError(
        f"This report cannot tell whether {first.name!r} and {second.name!r} interact; "
        f"build it with this rule configured, or with --pairs {first.name}:{second.name}."
    )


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
