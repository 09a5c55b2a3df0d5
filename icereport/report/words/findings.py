"""Writes the headline of a report, and the few findings beneath it."""

from collections.abc import Iterator, Sequence

from icereport.report.words.claims import Finding
from icereport.report.words.curves import average_effect, missing_effect, missing_matters_most
from icereport.report.words.features import (
    effect_cautions,
    feature_finding,
    is_broken,
    sample_limit,
)
from icereport.report.words.sentence import (
    Name,
    Sentence,
    counted,
    feature_link,
    joined,
    name_list,
    percent,
    say,
)
from icereport.report.words.verdicts import testing_note
from icereport.results.audit import Audit, OutputResult
from icereport.results.axis import number_text
from icereport.results.feature import FeatureResult
from icereport.results.output import AdditiveScale
from icereport.results.pairs import Pair

_USUAL_FINDINGS = 5  # notes fill the list up to this length
_MOST_LEADING = 3
_PLACES = ("", "second ", "third ")
_MOST_INTERACTIONS = 3
_SLIGHT_SCORE = 0.1
_NEARLY_ADDITIVE = 1 - 4 * _SLIGHT_SCORE**2  # as a share of the variance
_NOTABLE_SHARE_OF_WIDEST = 0.25  # an interaction's spread, beside the widest
_NOTABLE_EXTRAPOLATION = 0.25


def headline(result: OutputResult, audit: Audit | None = None) -> str:
    """One line on whether the model has interactions, and how many the data confirms."""
    if audit is not None and audit.unreliable:
        return "These curves cannot be trusted."
    if not result.features:
        return f"No feature could be {_covered(result)}."
    interacting = _interacting(result)
    if not interacting:
        return _with_misses(_no_interactions_headline(result), result)
    if any(feature.evidence is not None for feature in interacting):
        return _verdicts_headline(result)
    share = f"{len(interacting):,} of {_swept(result)}"
    if audit is not None and audit.testing is not None:
        return f"The model has interactions in {share}, not tested against data."
    return _additive_share(result) or f"Interactions found in {share}."


def subhead(result: OutputResult, audit: Audit) -> str:
    """How far the model is from additive, unless the headline says so or nothing can be said."""
    if audit.unreliable or not _interacting(result) or result.additive_share is None:
        return ""
    if headline(result, audit) == _additive_share(result):
        return ""
    share = _share_text(result.additive_share)
    return f"A model with no interactions can reproduce {share} of this one’s variance."


def leading_features(result: OutputResult) -> Sentence | None:
    """The few features of the highest `importance`, in order. None if no feature has any."""
    moving = [feature for feature in result.features if feature.scores.importance]
    moving.sort(key=lambda feature: -feature.scores.importance)
    names = [feature.name for feature in moving[:_MOST_LEADING]]
    if not names:
        return None
    said = name_list(names[:1])
    if names[1:]:
        said = say("{}, then {}", said, name_list(names[1:]))
    limits = _limits_of_most(result)
    if limits:
        return say("{} ({})", said, ", ".join(limits))
    return said


def findings(result: OutputResult, audit: Audit | None = None) -> list[Finding]:
    """What a reviewer should know of one output, the most important first."""
    reasons = () if audit is None else audit.unreliable
    warnings = [Finding.of(say("{}", reason, link="#about"), "unreliable") for reason in reasons]
    if not result.features:
        said = f"No feature could be {_covered(result)}, each for a stated reason."
        skipped = say(said, link="#about")
        return [*warnings, Finding.of(skipped)]
    found = list(_additive_on_another_scale(result))
    told = _told(result)
    if _interacting(result):
        found += _interactions(told, result, audit)
    elif not _interacting_unseen(result):
        found.append(_no_interactions(result))
    found += _interaction_off_the_grid(result, audit)
    found += _blank_flips(result, audit)
    found += _strongest_missing_effect(result)
    found += _effects(result, told)
    if noise := noise_sentence([result]):
        found.append(Finding.of(noise, "noise"))
    cautioned = {finding.link for finding in found if finding.cautions}
    places_left = max(_USUAL_FINDINGS - len(found), 0)
    return warnings + found + list(_notes(result, cautioned))[:places_left]


def noise_sentence(results: Sequence[OutputResult]) -> Sentence | None:
    """One line for all the features whose interaction was tested, and confirmed in no output."""
    features = [(feature, result) for result in results for feature in result.features]
    real = {feature.name for feature, result in features if _is_confirmed_at_all(feature, result)}
    tested = [one for one, _ in features if one.evidence is not None and one.name not in real]
    against = list(dict.fromkeys(one.name for one in tested if _is("contradicted", one)))
    unknown = list(dict.fromkeys(one.name for one in tested if one.name not in against))
    if against and unknown:
        template = "The data contradicts the interactions in {}, and cannot tell {} from noise."
        others = say("those in {}", name_list(unknown, most=2))
        return say(template, name_list(against), others, link="#ranking")
    if against:
        return say(
            "The data contradicts the interactions in {}.", name_list(against), link="#ranking"
        )
    if unknown:
        template = "The data cannot tell the interactions in {} from noise."
        return say(template, name_list(unknown, most=3), link="#ranking")
    return None


def _interacting(result: OutputResult) -> list[FeatureResult]:
    return [feature for feature in result.features if feature.scores.interacts]


def _interacting_unseen(result: OutputResult) -> list[FeatureResult]:
    """The features whose drawn curves are all parallel, though they are known to interact."""
    parallel = [feature for feature in result.features if feature.scores.is_additive]
    return [feature for feature in parallel if is_broken("additive", feature, result)]


def _is(verdict: str, tested: FeatureResult | Pair) -> bool:
    return tested.evidence is not None and tested.evidence.verdict == verdict


def _covered(result: OutputResult) -> str:
    """The word for the features that the findings cover. One with gaps is examined only."""
    return "judged" if result.with_gaps else "examined"


def _swept(result: OutputResult) -> str:
    features = counted(len(result.features), "feature")
    return f"{features} {_covered(result)}" if result.unswept else features


def _no_interactions_headline(result: OutputResult) -> str:
    if _interacting_unseen(result):
        return "The model has interactions, but only where no curve is drawn."
    limit = " in the sample drawn" if sample_limit("additive", result.features, result) else ""
    if result.unswept:
        others = f"{result.unswept:,} not {_covered(result)}"
        return f"No interactions found{limit and limit + ','} in the {_swept(result)}; {others}."
    if all(feature.scores.is_additive for feature in result.features):
        return f"No interactions found{limit}."
    if any(feature.scores.wild_spread for feature in result.features):
        return "No interactions found, except in a few rows that lie far from the rest."
    return "No interactions found over the ranges examined."


def _with_misses(of_model: str, result: OutputResult) -> str:
    """A model without interactions is no good news if the data has some."""
    misses = () if result.missed is None else result.missed.misses
    pairs = sum(miss.partner is not None for miss in misses)
    if pairs:
        return f"The model misses {counted(pairs, 'interaction')} that the data has."
    if misses:
        return f"{of_model.removesuffix('.')}, but the model misses part of what the data shows."
    return of_model


def _verdicts_headline(result: OutputResult) -> str:
    confirmed = sum(_is("confirmed", feature) for feature in result.features)
    if confirmed:
        return f"The data confirms interactions in {confirmed:,} of {_swept(result)}."
    pairs = sum(_is("confirmed", pair) for pair in result.pairs)
    if pairs:
        return f"The data confirms an interaction in {counted(pairs, 'pair')} of features."
    return "The data confirms none of this model’s interactions."


def _additive_share(result: OutputResult) -> str:
    if result.additive_share is None:
        return ""
    share = _share_text(result.additive_share)
    return f"An additive model reproduces {share} of this model’s variance."


def _share_text(additive_share: float) -> str:
    # Something interacts, so the share must not read as 100%.
    return percent(min(additive_share, 0.999))


def _told(result: OutputResult) -> list[FeatureResult]:
    """The interactions that get a sentence: the confirmed ones or, with no test, the largest."""
    interacting = _interacting(result)
    if any(feature.evidence is not None for feature in interacting):
        chosen = [feature for feature in interacting if _is_confirmed_at_all(feature, result)]
    else:
        widest = max((feature.scores.cice_spread for feature in interacting), default=0)
        least = _NOTABLE_SHARE_OF_WIDEST * widest
        chosen = [feature for feature in interacting if feature.scores.cice_spread >= least]
    return _one_of_each_pair(chosen)[:_MOST_INTERACTIONS]


def _interactions(
    told: list[FeatureResult], result: OutputResult, audit: Audit | None
) -> list[Finding]:
    if not told:
        return []
    found = [feature_finding(feature, result, audit) for feature in told]
    widest = max(result.features, key=lambda feature: feature.scores.cice_spread)
    slightness = list(_slightness(result, widest))
    if found[0].verdict not in ("untested", None):
        return found + slightness
    if audit is not None:
        found[0] = _with_what_to_pass(found[0], audit)
    # With no verdict, the first thing to know is that they hardly matter.
    return slightness + found


def _is_confirmed_at_all(feature: FeatureResult, result: OutputResult) -> bool:
    """Whether the feature is confirmed or, if no feature is, its pair with its partner."""
    if any(_is("confirmed", other) for other in result.features):
        return _is("confirmed", feature)
    names = {feature.name, feature.partner}
    return any(_is("confirmed", pair) and set(pair.names) == names for pair in result.pairs)


def _with_what_to_pass(finding: Finding, audit: Audit) -> Finding:
    note = testing_note(audit)
    if not note or finding.support is None:
        return finding
    said = joined([finding.support, say("{}", note)])
    return Finding.of(
        finding.statement, finding.kind, said, finding.cautions, finding.verdict, finding.claim
    )


def _slightness(result: OutputResult, widest: FeatureResult) -> Iterator[Finding]:
    score = widest.scores.score
    if (result.additive_share or 0) > _NEARLY_ADDITIVE and score and score < _SLIGHT_SCORE:
        template = (
            "Interactions are slight: the largest, in {}, is {} of the SD of the predictions."
        )
        link = feature_link(widest.name)
        yield Finding.of(say(template, Name(widest.name), percent(score), link=link))


def _additive_on_another_scale(result: OutputResult) -> Iterator[Finding]:
    scale = _scale_without_interactions(result)
    if scale is None:
        return
    said = f"Curves differ only through the scale: on the {scale.words} they are parallel."
    if scale.setting is not None:
        said += f" Set scale to “{scale.setting}” to see that."
    yield Finding.of(say("{}", said, link="#ranking"))


def _scale_without_interactions(result: OutputResult) -> AdditiveScale | None:
    """The scale that the audit found or, in a report of format 1, the features' other scale."""
    if result.additive_scale is not None:
        return result.additive_scale
    found = None
    for feature in _interacting(result):
        other = feature.other_scale
        if other is None or not other.parallel:
            return None
        found = AdditiveScale(f"{result.output.scale_word(other.scale)} scale", other.scale)
    return found


def _one_of_each_pair(features: list[FeatureResult]) -> list[FeatureResult]:
    """Of two features that are each other's partner, keep the first."""
    by_pair: dict[frozenset[str | None], FeatureResult] = {}
    for feature in features:
        by_pair.setdefault(frozenset({feature.name, feature.partner}), feature)
    return list(by_pair.values())


def _no_interactions(result: OutputResult) -> Finding:
    but = ""
    if any(feature.scores.wild_spread for feature in result.features):
        but = " but the few that lie far from the rest"
    found = [result.measured("additive", (feature.name,)) for feature in result.features]
    if all(one is not None and one.holds and one.basis == "proof" for one in found):
        but = ", as is proved for every possible input"
    statement = say(
        "No interactions found{}: each feature {} changes the {} alike in every row{}.",
        sample_limit("additive", result.features, result),
        _covered(result),
        result.output.quantity(),
        but,
        link="#ranking",
    )
    return Finding.of(statement)


def _interaction_off_the_grid(result: OutputResult, audit: Audit | None) -> list[Finding]:
    """One feature that interacts only outside its grid, if it outdoes all that the charts show."""
    widest = max(feature.scores.cice_spread for feature in result.features)
    for feature in result.features:
        if not feature.scores.interacts and feature.scores.beyond_spread > widest:
            return [feature_finding(feature, result, audit)]
    return [feature_finding(one, result, audit) for one in _interacting_unseen(result)[:1]]


def _blank_flips(result: OutputResult, audit: Audit | None) -> Iterator[Finding]:
    """The blanks that would change most decisions, each way. Either may be the advantage."""
    if audit is None or audit.threshold is None or not result.blank_flips:
        return
    threshold = number_text(audit.threshold)
    first = result.blank_flips[0]
    downs = {one.feature: one.down for one in result.blank_flips}
    ups = {one.feature: one.up for one in result.blank_flips}
    ways = [
        (downs, f"of the {first.above:,} rows at or above the threshold of {threshold} below it"),
        (ups, f"of the {first.below:,} rows below the threshold of {threshold} over it"),
    ]
    said = []
    for counts, words in ways:
        names = sorted((name for name in counts if counts[name]), key=lambda name: -counts[name])
        if not names:
            continue
        most, *others = names[:_MOST_LEADING]
        sentence = say("Leaving {} blank would take {} {}", Name(most), f"{counts[most]:,}", words)
        for name in others:
            sentence = say("{}; {}, {}", sentence, Name(name), f"{counts[name]:,}")
        said.append(say("{}.", sentence, link=feature_link(most)))
    if said:
        yield Finding.of(say("{}", joined(said), link=said[0].link))


def _limits_of_most(result: OutputResult) -> list[str]:
    """What has to be said with any claim that a feature moves the prediction most."""
    limits = []
    if any(_strongest_missing_effect(result)):
        limits.append("missing values aside")
    if result.unswept:
        limits.append(f"of the features {_covered(result)}")
    return limits


def _notes(result: OutputResult, cautioned: set[str]) -> Iterator[Finding]:
    """Findings to fill the places that are left. `cautioned` links need no second warning."""
    parallel = [feature for feature in result.features if feature.scores.is_additive]
    additive = [one for one in parallel if one.largest_move]
    if _interacting(result):
        verb = "acts" if len(_keeping("additive", additive, result)) == 1 else "act"
        yield from _kept("additive", additive, result, f"{{}} {verb} alike on every row")
    yield from _extrapolation(result, cautioned)
    unused = [feature for feature in result.features if feature.is_unused]
    yield from _kept("unused", unused, result, "Changing {} changes no prediction")


def _keeping(rule: str, features: list[FeatureResult], result: OutputResult) -> list[FeatureResult]:
    """Of features whose curves keep a rule, those that are not known to break it elsewhere."""
    return [one for one in features if not is_broken(rule, one, result)]


def _kept(
    rule: str, features: list[FeatureResult], result: OutputResult, template: str
) -> Iterator[Finding]:
    features = _keeping(rule, features, result)
    if features:
        names = name_list([feature.name for feature in features])
        limit = sample_limit(rule, features, result)
        link = feature_link(features[0].name)
        yield Finding.of(say(template + "{}.", names, limit, link=link))


def _effects(result: OutputResult, told: list[FeatureResult]) -> Iterator[Finding]:
    """The features of the highest `importance`. They take the places that interactions leave."""
    by_importance = sorted(result.features, key=lambda feature: -feature.scores.importance)
    for place, feature in enumerate(by_importance[: max(_MOST_LEADING - len(told), 1)]):
        if not feature.scores.importance or feature.scores.cancels or feature in told:
            continue
        effect, claim = average_effect(feature, result.output)
        opening = say("{} has the {}largest effect", Name(feature.name), _PLACES[place])
        if place == 0:
            limits = "".join(f"{limit}, " for limit in _limits_of_most(result)).capitalize()
            opening = say("{}{} moves the prediction most", limits, Name(feature.name))
        statement = say("{}: on average, {}.", opening, effect, link=feature_link(feature.name))
        yield Finding.of(statement, "effect", cautions=effect_cautions(feature, claim), claim=claim)


def _strongest_missing_effect(result: OutputResult) -> Iterator[Finding]:
    """`importance` leaves "missing" out, so name a feature that leads once it is counted."""
    feature = max(result.features, key=lambda feature: feature.scores.importance_with_missing)
    if missing_matters_most(feature):
        effect, claim = missing_effect(feature, result.output)
        link = feature_link(feature.name)
        statement = say("A missing value matters: on average, {}.", effect, link=link)
        yield Finding.of(statement, "effect", claim=claim)


def _extrapolation(result: OutputResult, cautioned: set[str]) -> Iterator[Finding]:
    worst = max(result.features, key=lambda feature: feature.scores.extrapolated_share)
    share = worst.scores.extrapolated_share
    link = feature_link(worst.name)
    if share >= _NOTABLE_EXTRAPOLATION and link not in cautioned:
        template = (
            "Read {} with care: {} of its curve points are combinations unlike any in the data."
        )
        yield Finding.of(say(template, Name(worst.name), percent(share), link=link))
