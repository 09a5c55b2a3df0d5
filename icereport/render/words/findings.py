"""The three to five sentences that head a report."""

from collections.abc import Iterator

from icereport.render.words.dependence import dependence, subject_of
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
from icereport.results.output import SCALE_WORDS, Output

_MOST_FINDINGS = 5
_SLIGHT_SCORE = 0.1
_NOTABLE_BESIDE_LEAD = 0.25  # of the leading spread
_NOTABLE_EXTRAPOLATION = 0.05


def headline(result: OutputResult) -> str:
    if not result.features:
        return "No feature could be swept."
    if not any(feature.scores.interacts for feature in result.features):
        if result.unswept:
            swept = counted(len(result.features), "feature")
            return f"No interactions found in the {swept} swept; {result.unswept:,} not swept."
        is_whole = all(feature.scores.is_additive for feature in result.features)
        return (
            "No interactions found." if is_whole else "No interactions found over the ranges swept."
        )
    if result.additive_share is None:
        interacting = sum(feature.scores.interacts for feature in result.features)
        return f"Interactions found in {interacting:,} of {counted(len(result.features), 'feature')} swept."
    return f"An additive model reproduces {percent(min(result.additive_share, 0.999))} of this model’s variance."


def findings(result: OutputResult) -> list[Sentence]:
    if not result.features:
        return [say("Every feature was skipped, each for a stated reason.", link="#about")]
    interacting = [feature for feature in result.features if feature.scores.interacts]
    leading = (
        list(_interactions(result, interacting)) if interacting else [_no_interactions(result)]
    )
    unseen = [
        feature
        for feature in result.features
        if not (feature.scores.interacts or feature.scores.is_additive)
    ]
    # Worth a sentence if it is all there is, or as large as the leading interaction.
    widest = max(feature.scores.cice_spread for feature in result.features)
    beyond = [
        dependence(feature, result.output)
        for feature in unseen
        if feature.scores.beyond_spread > widest
    ][:1]
    return [*leading, *beyond, *_context(result, bool(interacting))][:_MOST_FINDINGS]


def cautions(feature: FeatureResult) -> Iterator[Sentence]:
    """Ways in which a feature's charts could mislead."""
    name, link, scores = Name(feature.name), feature_link(feature.name), feature.scores
    if scores.cancels:
        yield say(
            "The average curve of {} is nearly flat because opposite effects cancel.",
            name,
            link=link,
        )
    if scores.mostly_extrapolated:
        left = percent(scores.supported_spread / scores.cice_spread)
        template = "The interaction of {} lies mostly where there is no data: {} of its spread remains near the data."
        yield say(template, name, left, link=link)


def _interactions(result: OutputResult, interacting: list[FeatureResult]) -> Iterator[Sentence]:
    widest = max(interacting, key=lambda feature: feature.scores.cice_spread)
    is_nearly_additive = (result.additive_share or 0) > 1 - 4 * _SLIGHT_SCORE**2
    if is_nearly_additive and widest.scores.score and widest.scores.score < _SLIGHT_SCORE:
        template = (
            "Interactions are slight: the largest, in {}, is {} of the SD of the predictions."
        )
        yield say(
            template,
            Name(widest.name),
            percent(widest.scores.score),
            link=feature_link(widest.name),
        )
    notable = [
        f
        for f in interacting
        if f.scores.cice_spread >= _NOTABLE_BESIDE_LEAD * widest.scores.cice_spread
    ]
    by_pair: dict[frozenset[str | None], FeatureResult] = {}
    for feature in notable:
        by_pair.setdefault(frozenset({feature.name, feature.partner}), feature)
    # One of each kind: the two features of a pair usually earn the same one.
    by_kind = {
        caution.parts[0]: caution
        for feature in reversed(notable[:3])
        for caution in cautions(feature)
    }
    warnings = list(by_kind.values())
    if all(
        feature.other_scale is not None and feature.other_scale.parallel for feature in interacting
    ):
        words = SCALE_WORDS[widest.other_scale.scale] if widest.other_scale else ""
        words = (
            words
            if result.output.is_class
            else "log"
            if result.output.scale == "response"
            else "response"
        )
        yield say(
            "Curves differ only through the scale: on the {} scale they are parallel.",
            words,
            link="#ranking",
        )
    for feature in list(by_pair.values())[: 2 if warnings else 3]:
        yield dependence(feature, result.output)
    yield from warnings


def _no_interactions(result: OutputResult) -> Sentence:
    rows, quantity = counted(len(result.features[0].rows), "row"), result.output.quantity()
    template = (
        "No interactions found: over {}, each feature swept changes the {} alike in every row."
    )
    return say(template, rows, quantity, link="#ranking")


def _context(result: OutputResult, has_interactions: bool) -> Iterator[Sentence]:
    strongest = max(result.features, key=lambda feature: feature.scores.importance_with_missing)
    most_marked = max(result.features, key=lambda feature: feature.scores.extrapolated_share)
    additive = [f.name for f in result.features if f.largest_move and f.scores.is_additive]
    unused = [f.name for f in result.features if not (f.largest_move or f.scores.beyond_move)]
    has_average_effect = strongest.scores.importance_with_missing and not strongest.scores.cancels
    if has_average_effect and not (has_interactions and strongest is result.features[0]):
        yield _effect("{} moves the prediction most: on average, {} {}.", strongest, result.output)
    if has_interactions and additive:
        verb = "acts" if len(additive) == 1 else "act"
        yield say(
            "{} {} alike on every row.", name_list(additive), verb, link=feature_link(additive[0])
        )
    share, link = most_marked.scores.extrapolated_share, feature_link(most_marked.name)
    if share >= _NOTABLE_EXTRAPOLATION:
        template = (
            "Read {} with care: {} of its curve points are combinations unlike any in the data."
        )
        yield say(template, Name(most_marked.name), percent(share), link=link)
    else:
        yield say(
            "The curves stay near the data: no feature has 5% of its points marked as extrapolation.",
            link="#ranking",
        )
    if unused:
        yield say(
            "Changing {} changes no prediction.", name_list(unused), link=feature_link(unused[0])
        )
    elif (
        has_average_effect and has_interactions and strongest is result.features[0] and not additive
    ):
        yield _effect(
            "{} also moves the prediction most: on average, {} {}.", strongest, result.output
        )


def _effect(template: str, feature: FeatureResult, output: Output) -> Sentence:
    return say(
        template,
        Name(feature.name),
        subject_of(output),
        feature.shape,
        link=feature_link(feature.name),
    )
