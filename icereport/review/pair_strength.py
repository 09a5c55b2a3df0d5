"""How strongly two named features interact, from what a saved report holds."""

import numpy as np

from icereport.analysis.partners import PartnerSearch, Shapes
from icereport.errors import SettingsError
from icereport.results.audit import Audit, OutputResult
from icereport.results.feature import FeatureResult

_ACCOUNTED_FOR = 0.9  # of the variance between a feature's shapes


def pair_strength(
    audit: Audit, result: OutputResult, first: FeatureResult, second: FeatureResult
) -> tuple[float, str]:
    """The strength, and how it is known."""
    if first.scores.is_additive or second.scores.is_additive:
        return 0.0, "since one of them interacts with nothing"
    for pair in result.pairs:
        if set(pair.names) == {first.name, second.name}:
            return pair.row_strength, "measured row by row"
    if audit.has_row_values and first.scores.interacts and second.scores.interacts:
        search = PartnerSearch(audit.columns, audit.about.settings["seed"])
        readings = _reading(search, first, second.name), _reading(search, second, first.name)
        # A correlate of a true partner shows in one direction only.
        if min(readings):
            return max(readings), "estimated from the curves"
        for feature, reading in zip((first, second), readings, strict=True):
            if not reading and sum(partner.share for partner in feature.partners) >= _ACCOUNTED_FOR:
                return (
                    0.0,
                    f"estimated from the curves: other features account for those of {feature.name}",
                )
    raise SettingsError(
        f"This report cannot tell whether {first.name!r} and {second.name!r} interact; build it with this rule "
        f"configured, or with --pairs {first.name}:{second.name}."
    )


def _reading(search: PartnerSearch, feature: FeatureResult, other: str) -> float:
    """What `other` explains of the feature's shapes, on held-out rows, beyond its stronger partners."""
    shapes = Shapes.of(feature)
    left, names = shapes.components, [partner.name for partner in feature.partners]
    for name in names[: names.index(other)] if other in names else names:
        left = search.without(left, shapes.weights, search.names.index(name))
    gain = float(search.explained(left, shapes.weights)[search.names.index(other)])
    remaining = float(shapes.weights @ (left**2).sum(axis=1))
    return (
        float(np.sqrt(gain))
        if gain > max(search.by_chance(shapes.weights) * remaining, feature.noise**2)
        else 0.0
    )
