"""Says what a feature's effect depends on and how, and whether the data bears that out."""

from dataclasses import replace

from icereport.report.words.cautions import claim_cautions
from icereport.report.words.claims import Claim, Finding
from icereport.report.words.contrasts import contrast
from icereport.report.words.effects import average_effect, missing_effect, missing_matters_most
from icereport.report.words.sentence import Name, Sentence, feature_link, say
from icereport.report.words.verdicts import support, verdict_of
from icereport.results.audit import Audit, OutputResult
from icereport.results.feature import FeatureResult
from icereport.results.output import Output

# With a partner that explains less than this, an effect only "depends partly" on it.
_MAIN_PARTNER_SHARE = 1 / 3


def feature_finding(feature: FeatureResult, result: OutputResult, audit: Audit | None) -> Finding:
    """What there is to say of one feature, with a link to its charts."""
    statement, claim = _statement(feature, result.output)
    if feature.has_gaps:
        return Finding.of(statement)
    cautions = claim_cautions(feature, claim)
    if not feature.scores.interacts:
        return Finding.of(statement, "effect", cautions=cautions, claim=claim)
    verdict = verdict_of(feature, audit)
    if claim is not None:
        claim = replace(claim, verdict=verdict)
    said = support(feature, result, audit)
    return Finding.of(statement, "interaction", said, cautions, verdict, claim)


def dependence(feature: FeatureResult, output: Output) -> Sentence:
    """The statement of `feature_finding` alone, without its verdict or its cautions."""
    return _statement(feature, output)[0]


def _statement(feature: FeatureResult, output: Output) -> tuple[Sentence, Claim | None]:
    if feature.has_gaps:
        template = "The model gives no finite prediction for some values of {}, so it is not judged"
        said, claim = say(template, Name(feature.name)), None
    elif feature.scores.interacts and feature.largest_move:
        said, claim = _interaction(feature, output)
    else:
        said, claim = _no_interaction(feature, output)
    return say("{}.", said, link=feature_link(feature.name)), claim


def _no_interaction(feature: FeatureResult, output: Output) -> tuple[Sentence, Claim | None]:
    name = Name(feature.name)
    scores = feature.scores
    if not scores.interacts and scores.beyond_spread:
        template = (
            "The effect of {} differs between rows only at values beyond its grid, "
            "which the charts do not show"
        )
        return say(template, name), None
    if not scores.interacts and scores.wild_spread:
        template = "The effect of {} differs only in the few rows that lie far from all the others"
        return say(template, name), None
    if feature.largest_move:
        describe = missing_effect if missing_matters_most(feature) else average_effect
        effect, claim = describe(feature, output)
        if claim.scale == output.scale:
            return say("{} acts alike on every row: {}", name, effect), claim
        # On another scale, the rows' moves are not equal.
        template = "{} acts alike on every row’s {}: on average, {}"
        return say(template, name, output.scale_word(), effect), claim
    if scores.beyond_move:
        template = "Changing {} changes no prediction over its grid, but does at values beyond it"
        return say(template, name), None
    return say("Changing {} changes no prediction", name), None


def _interaction(feature: FeatureResult, output: Output) -> tuple[Sentence, Claim | None]:
    name = Name(feature.name)
    scores = feature.scores
    if not feature.partners:
        template = "The effect of {} differs between rows, but no single other feature explains how"
        return say(template, name), None
    partner = feature.partners[0]
    verb = "depends" if partner.share >= _MAIN_PARTNER_SHARE else "depends partly"
    opening = say("The effect of {} {} on {}", name, verb, Name(partner.name))
    if not scores.cice_spread:
        return say("{}, but only where {} is missing", opening, name), None
    if scores.spread_through_missing > 2 * scores.cice_spread:
        return say("{}, above all where {} is missing", opening, name), None
    found = contrast(feature, output)
    if found is None:
        return opening, None
    return say("{}: on average, {}", opening, found[0]), found[1]
