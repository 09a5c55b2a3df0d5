"""Writes the headline of a report, and the three to five findings beneath it."""

from collections.abc import Iterator

from icereport.render.words.dependence import dependence
from icereport.render.words.sentence import (
    Name,
    Sentence,
    counted,
    feature_link,
    name_list,
    percent,
    say,
)
from icereport.results.audit import OutputResult
from icereport.results.feature import FeatureResult
from icereport.results.output import Output

_MOST_FINDINGS = 5
_SLIGHT_SCORE = 0.1
_NEARLY_ADDITIVE = 1 - 4 * _SLIGHT_SCORE**2  # as a share of the variance
_NOTABLE_SHARE_OF_WIDEST = 0.25  # an interaction's spread, beside the widest
_NOTABLE_EXTRAPOLATION = 0.05


def headline(result: OutputResult) -> str:
    """One line on how far the model is from additive."""
    if not result.features:
        return "No feature could be swept."
    swept = counted(len(result.features), "feature")
    interacting = sum(feature.scores.interacts for feature in result.features)
    if not interacting:
        if result.unswept:
            return f"No interactions found in the {swept} swept; {result.unswept:,} not swept."
        if all(feature.scores.is_additive for feature in result.features):
            return "No interactions found."
        return "No interactions found over the ranges swept."
    if result.additive_share is None:
        return f"Interactions found in {interacting:,} of {swept} swept."
    # Something interacts, so the share must not read as 100%.
    share = percent(min(result.additive_share, 0.999))
    return f"An additive model reproduces {share} of this model’s variance."


def findings(result: OutputResult) -> list[Sentence]:
    """What a reviewer should know of one output, the most important first."""
    if not result.features:
        return [say("Every feature was skipped, each for a stated reason.", link="#about")]
    interacting = [feature for feature in result.features if feature.scores.interacts]
    if interacting:
        sentences = list(_interactions(result, interacting))
    else:
        sentences = [_no_interactions(result)]
    sentences += _interaction_off_the_grid(result)
    sentences += _context(result, has_interactions=bool(interacting))
    return sentences[:_MOST_FINDINGS]


def cautions(feature: FeatureResult) -> dict[str, Sentence]:
    """The ways in which a feature's charts could mislead, by kind."""
    name = Name(feature.name)
    link = feature_link(feature.name)
    scores = feature.scores
    found = {}
    if scores.cancels:
        template = "The average curve of {} is nearly flat because opposite effects cancel."
        found["cancels"] = say(template, name, link=link)
    if scores.mostly_extrapolated:
        found["extrapolated"] = say(
            "The interaction of {} lies mostly where there is no data: "
            "{} of its spread remains near the data.",
            name,
            percent(scores.supported_spread / scores.cice_spread),
            link=link,
        )
    return found


def _interactions(result: OutputResult, interacting: list[FeatureResult]) -> Iterator[Sentence]:
    widest = max(interacting, key=lambda feature: feature.scores.cice_spread)
    score = widest.scores.score
    if (result.additive_share or 0) > _NEARLY_ADDITIVE and score and score < _SLIGHT_SCORE:
        yield say(
            "Interactions are slight: the largest, in {}, is {} of the SD of the predictions.",
            Name(widest.name),
            percent(score),
            link=feature_link(widest.name),
        )

    parallel_scale = _scale_without_interactions(interacting)
    if parallel_scale is not None:
        yield say(
            "Curves differ only through the scale: on the {} scale they are parallel.",
            result.output.scale_word(parallel_scale),
            link="#ranking",
        )

    least_spread = _NOTABLE_SHARE_OF_WIDEST * widest.scores.cice_spread
    notable = [feature for feature in interacting if feature.scores.cice_spread >= least_spread]
    # The two features of a pair usually earn the same caution, so keep one of each kind.
    # Going in reverse lets the best-ranked feature's caution replace the others.
    warnings: dict[str, Sentence] = {}
    for feature in reversed(notable[:3]):
        warnings |= cautions(feature)

    most_pairs = 2 if warnings else 3
    for feature in _one_of_each_pair(notable)[:most_pairs]:
        yield dependence(feature, result.output)
    yield from warnings.values()


def _scale_without_interactions(interacting: list[FeatureResult]) -> str | None:
    """The features' other scale, if all their curves are parallel on it."""
    scale = None
    for feature in interacting:
        if feature.other_scale is None or not feature.other_scale.parallel:
            return None
        scale = feature.other_scale.scale
    return scale


def _one_of_each_pair(features: list[FeatureResult]) -> list[FeatureResult]:
    """Of two features that are each other's partner, keep the first."""
    by_pair: dict[frozenset[str | None], FeatureResult] = {}
    for feature in features:
        by_pair.setdefault(frozenset({feature.name, feature.partner}), feature)
    return list(by_pair.values())


def _no_interactions(result: OutputResult) -> Sentence:
    return say(
        "No interactions found: over {}, each feature swept changes the {} alike in every row.",
        counted(len(result.features[0].rows), "row"),
        result.output.quantity(),
        link="#ranking",
    )


def _interaction_off_the_grid(result: OutputResult) -> list[Sentence]:
    """One feature that interacts only outside its grid, if it outdoes all that the charts show."""
    widest = max(feature.scores.cice_spread for feature in result.features)
    for feature in result.features:
        if not feature.scores.interacts and feature.scores.beyond_spread > widest:
            return [dependence(feature, result.output)]
    return []


def _context(result: OutputResult, has_interactions: bool) -> Iterator[Sentence]:
    """Findings other than interactions, to fill the places that are left."""
    features = result.features
    strongest = max(features, key=lambda feature: feature.scores.importance_with_missing)
    has_average_effect = strongest.scores.importance_with_missing and not strongest.scores.cancels
    is_already_named = has_interactions and strongest is features[0]
    additive = [
        feature.name for feature in features if feature.largest_move and feature.scores.is_additive
    ]
    unused = [feature.name for feature in features if feature.is_unused]

    if has_average_effect and not is_already_named:
        yield _strongest_effect(strongest, "moves", result.output)
    if has_interactions and additive:
        verb = "acts" if len(additive) == 1 else "act"
        link = feature_link(additive[0])
        yield say("{} {} alike on every row.", name_list(additive), verb, link=link)
    yield _extrapolation(result)
    if unused:
        link = feature_link(unused[0])
        yield say("Changing {} changes no prediction.", name_list(unused), link=link)
    elif has_average_effect and is_already_named and not additive:
        yield _strongest_effect(strongest, "also moves", result.output)


def _strongest_effect(feature: FeatureResult, verb: str, output: Output) -> Sentence:
    return say(
        "{} {} the prediction most: on average, {} {}.",
        Name(feature.name),
        verb,
        output.subject_phrase(),
        feature.shape,
        link=feature_link(feature.name),
    )


def _extrapolation(result: OutputResult) -> Sentence:
    worst = max(result.features, key=lambda feature: feature.scores.extrapolated_share)
    share = worst.scores.extrapolated_share
    if share >= _NOTABLE_EXTRAPOLATION:
        return say(
            "Read {} with care: {} of its curve points are combinations unlike any in the data.",
            Name(worst.name),
            percent(share),
            link=feature_link(worst.name),
        )
    return say(
        f"The curves stay near the data: no feature has {_NOTABLE_EXTRAPOLATION:.0%} of its points "
        "marked as extrapolation.",
        link="#ranking",
    )
