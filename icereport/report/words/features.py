"""All that is said of one feature: what its effect depends on, the cautions, and its figures."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from icereport.report.words.amounts import unit
from icereport.report.words.claims import Claim, Finding
from icereport.report.words.curves import (
    average_effect,
    contrast,
    missing_effect,
    missing_matters_most,
)
from icereport.report.words.sentence import (
    Name,
    Sentence,
    aligned,
    counted,
    feature_link,
    percent,
    say,
)
from icereport.report.words.verdicts import evidence_facts, support, verdict_of
from icereport.results.audit import Audit, OutputResult
from icereport.results.axis import number_text
from icereport.results.curves import Curves
from icereport.results.feature import FeatureResult, Scores
from icereport.results.output import Output

# With a partner that explains less than this, an effect only "depends partly" on it.
_MAIN_PARTNER_SHARE = 1 / 3
_MUCH_EXTRAPOLATION = 1 / 3  # of the points that a claim rests on
_MUCH_CLIPPING = 0.05
_NOTABLE_CLIPPING = 0.005


def feature_finding(feature: FeatureResult, result: OutputResult, audit: Audit | None) -> Finding:
    """What there is to say of one feature, with a link to its charts."""
    statement, claim = _statement(feature, result)
    if feature.has_gaps:
        return Finding.of(statement)
    cautions = _claim_cautions(feature, claim)
    if not feature.scores.interacts:
        return Finding.of(statement, "effect", cautions=cautions, claim=claim)
    verdict = verdict_of(feature, audit)
    if claim is not None:
        claim = replace(claim, verdict=verdict)
    said = support(feature, result, audit)
    return Finding.of(statement, "interaction", said, cautions, verdict, claim)


def is_broken(rule: str, feature: FeatureResult, result: OutputResult) -> bool:
    """Whether the model was seen to break a rule, which the drawn curves may well keep."""
    found = result.measured(rule, (feature.name,))
    return found is not None and found.largest > 0


def sample_limit(rule: str, features: Sequence[FeatureResult], result: OutputResult) -> str:
    """Words to follow a claim that these features keep a rule. None if it holds for every row."""
    if all(result.holds(rule, feature.name) for feature in features):
        return ""
    sizes = {len(feature.grid) for feature in features}
    values = f"{'up to ' if len(sizes) > 1 else ''}{counted(max(sizes), 'value')}"
    return f" in the sample drawn ({counted(len(features[0].rows), 'row')} at {values})"


def _statement(feature: FeatureResult, result: OutputResult) -> tuple[Sentence, Claim | None]:
    if feature.has_gaps:
        template = "The model gives no finite prediction for some values of {}, so it is not judged"
        said, claim = say(template, Name(feature.name)), None
    elif feature.scores.interacts and feature.largest_move:
        said, claim = _interaction(feature, result.output)
    else:
        said, claim = _no_interaction(feature, result)
    return say("{}.", said, link=feature_link(feature.name)), claim


def _no_interaction(feature: FeatureResult, result: OutputResult) -> tuple[Sentence, Claim | None]:
    name = Name(feature.name)
    output = result.output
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
    if is_broken("additive", feature, result):
        template = "The effect of {} differs between rows, but only where no curve is drawn"
        return say(template, name), None
    if feature.largest_move:
        limit = sample_limit("additive", [feature], result)
        describe = missing_effect if missing_matters_most(feature) else average_effect
        effect, claim = describe(feature, output)
        if claim.scale == output.scale:
            return say("{} acts alike on every row{}: {}", name, limit, effect), claim
        # On another scale, the rows' moves are not equal.
        template = "{} acts alike on every row’s {}{}: on average, {}"
        return say(template, name, output.scale_word(), limit, effect), claim
    if scores.beyond_move or is_broken("unused", feature, result):
        return say("{} moves the prediction, but only where no curve is drawn", name), None
    limit = sample_limit("unused", [feature], result)
    return say("Changing {} changes no prediction{}", name, limit), None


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


# Cautions


def feature_notes(feature: FeatureResult, finding: Finding, audit: Audit) -> list[Sentence]:
    """What a reader should know before trusting the feature's charts, each thing once."""
    if feature.name in audit.gaps:
        template = "Along {}, {}. Lines have gaps there, and the average wherever any line has one."
        return [say(template, Name(feature.name), audit.gaps[feature.name])]
    return list(dict.fromkeys([*finding.cautions, *_chart_notes(feature)]))


def _chart_notes(feature: FeatureResult) -> Iterator[Sentence]:
    axis = feature.axis
    if feature.ale is not None and feature.ale.disagrees:
        yield say(
            "ALE, which keeps near the data, disagrees with the average curve, most at {}.",
            Name(f"{feature.name} = {axis.labels[feature.ale.widest_gap_at]}"),
        )
    if feature.clipped_share >= _NOTABLE_CLIPPING:
        yield _clipping(feature)
    if axis.left_out_share:
        share = percent(axis.left_out_share).capitalize()
        yield say("{} of rows have a level that is not shown.", share)


def _claim_cautions(feature: FeatureResult, claim: Claim | None) -> tuple[Sentence, ...]:
    """The cautions that belong beside a sentence about the feature, which makes this claim."""
    found = list(_interaction_cautions(feature))
    if claim is not None and not feature.scores.mostly_extrapolated:
        found += _extrapolation(feature, claim)
    if feature.clipped_share >= _MUCH_CLIPPING and feature.scores.interacts:
        found.append(_clipping(feature))
    return tuple(found)


def effect_cautions(feature: FeatureResult, claim: Claim) -> tuple[Sentence, ...]:
    """The cautions that belong beside a claim about the feature's average curve alone."""
    return tuple(_extrapolation(feature, claim))


def _clipping(feature: FeatureResult) -> Sentence:
    """The share of a feature's points that were clipped, and why that matters."""
    return say(
        "At {} of the points the model says 0% or 100%. These are clipped, which can look like "
        "an interaction.",
        percent(feature.clipped_share),
    )


def _interaction_cautions(feature: FeatureResult) -> Iterator[Sentence]:
    """The cautions that hold whatever is claimed of the feature."""
    scores = feature.scores
    if scores.mostly_extrapolated:
        yield say(
            "The interaction lies mostly where there is no data: {} of it remains near the data.",
            percent(scores.supported_spread / scores.cice_spread),
        )
    if scores.cancels:
        template = "The average curve of {} is nearly flat because opposite effects cancel."
        yield say(template, Name(feature.name))


def _extrapolation(feature: FeatureResult, claim: Claim) -> Iterator[Sentence]:
    """One caution, for the line that rests most on combinations that the data lacks."""
    overall = feature.row_shares @ feature.extrapolated
    candidates: list[tuple[float, Sentence]] = []
    if len(claim.lines) > 1:
        for group in feature.contrast:
            if group.extrapolated is not None:
                where = say("where {}, ", Name(group.rule))
                candidates.append((_share_in_claim(group.extrapolated, claim), where))
    if not candidates:
        candidates = [(_share_in_claim(overall, claim), say(""))]
    share, where = max(candidates, key=lambda candidate: candidate[0])
    if share >= _MUCH_EXTRAPOLATION:
        yield say(
            "Caution: {}{} of {} is unlike any row of the data.",
            where,
            percent(share),
            "the curve" if claim.span is None else "this range",
        )
    else:
        yield from _quoted_off_the_data(claim)


def _quoted_off_the_data(claim: Claim) -> Iterator[Sentence]:
    """A range may lie mostly near the data, and still end at a point that does not."""
    for line in claim.lines:
        for point in line.marks:
            if line.extrapolated[point]:
                value = claim.axis.spoken(claim.axis.positions[point])
                template = "Caution: the data has few rows like these at {}."
                yield say(template, Name(f"{claim.feature} = {value}"))
                return


def _share_in_claim(shares: np.ndarray, claim: Claim) -> float:
    """The mean of (G) `shares` over the grid points that a claim is about."""
    if claim.span is None:
        return float(shares.mean())
    if claim.axis.nominal:
        return float(shares[[mark for line in claim.lines for mark in line.marks]].mean())
    start, end = claim.span
    return float(shares[start : end + 1].mean())


# Figures


def feature_facts(
    feature: FeatureResult, output: Output, shown: Curves | None = None
) -> list[tuple[str, str]]:
    """
    The feature's figures, each as a label and its text.

    `shown` are the curves in view, which may be the feature's other scale. The score stays on the
    report's scale.
    """
    shown = shown or feature
    scores = feature.scores
    listed = [
        ("Score", _score_text(scores)),
        *evidence_facts(feature.evidence),
        ("Extrapolated", f"{percent(scores.extrapolated_share)} of points"),
        (f"SD between curves ({unit(output, shown.scale)})", _dispersion_text(shown)),
    ]
    if feature.partners:
        partners = [f"{partner.name} {percent(partner.share)}" for partner in feature.partners]
        listed.append(("Shapes explained by", ", ".join(partners)))

    label = feature.axis.label
    regions = [f"{label(start, 3)} to {label(end, 3)}" for start, end in shown.regions]
    if regions:
        listed.append(("Slopes differ most at", f"{feature.name} = {'; '.join(regions)}"))
    return listed


def _score_text(scores: Scores) -> str:
    if scores.score is None:
        return "undefined: the predictions do not vary"
    if scores.score == 0:
        return "0"
    score, low, high = aligned([scores.score, scores.score_low, scores.score_high], 2)
    return f"{score} ({low} to {high}) of the SD of the predictions"


def _dispersion_text(curves: Curves) -> str:
    def text(sd: float) -> str:
        return number_text(sd if sd > curves.noise else 0)

    dispersion = curves.dispersion
    extent = f"from {text(dispersion.minimum)} to {text(dispersion.maximum)}"
    return f"{text(dispersion.median)}, {extent}"
