"""Words what became of one effect or one interaction, from the first model to the last."""

import numpy as np

from icereport.report.words.amounts import Terms, unit
from icereport.report.words.outcomes import from_to
from icereport.report.words.sentence import Name, Sentence, feature_link, name_list, pair_link, say
from icereport.report.words.verdicts import gain_text
from icereport.results.axis import number_text
from icereport.results.comparison import Changes, FeatureChange, InteractionChange, OutputChanges
from icereport.results.evidence import Evidence
from icereport.results.feature import FeatureResult

EFFECT_WORDS = {
    "reversed": "changed direction",
    "reshaped": "changed shape",
    "stronger": "grew",
    "weaker": "shrank",
}
_PAIR_TEMPLATES = {
    "appeared": "An interaction appeared between {} and {}",
    "vanished": "The interaction between {} and {} vanished",
    "reversed": "The interaction between {} and {} changed direction",
    "reshaped": "The interaction between {} and {} changed shape",
    "stronger": "The interaction between {} and {} grew",
    "weaker": "The interaction between {} and {} shrank",
}
_LONE_TEMPLATES = {
    "appeared": "The effect of {} now differs between rows",
    "vanished": "The effect of {} no longer differs much between rows",
    "reversed": "The effect of {} now differs between rows the other way round",
    "reshaped": "The effect of {} changed in different ways for different rows",
    "stronger": "The effect of {} differs more between rows",
    "weaker": "The effect of {} differs less between rows",
}
_LEAST_SHARE_QUOTED = 0.01  # of the rows; a sentence does not rest on a rarer level
_FLAT_SHARE = 0.05  # of the larger of two moves


def effect_summary(change: FeatureChange) -> Sentence:
    """As in "The effect of age changed direction", with no full stop."""
    assert change.kind is not None
    return say("The effect of {} {}", Name(change.name), EFFECT_WORDS[change.kind])


def effect_finding(changes: Changes, output: OutputChanges, change: FeatureChange) -> Sentence:
    """The summary, with both average curves' moves over the stretch where they differ most."""
    old = change.curves[0]
    new = change.curves[-1]
    assert old is not None and new is not None  # a change has a kind only if both have curves
    start, end = _stretch_that_differs_most(old, new)
    terms = Terms.on_own_scale(output.results[-1].output, [old.average, new.average])
    larger_move = max(abs(curves.average[end] - curves.average[start]) for curves in (old, new))
    before, after = (
        terms.move(curves.average[start], curves.average[end], _FLAT_SHARE * larger_move)
        for curves in (old, new)
    )
    return say(
        "{}: from {} to {}, {} {} in {} and {} in {}.",
        effect_summary(change),
        *_labels(new, start, end),
        terms.subject,
        before,
        model_name(changes, 0),
        after,
        model_name(changes, -1),
        link=feature_link(change.name),
    )


def interaction_summary(change: InteractionChange) -> Sentence:
    """As in "An interaction appeared between a and b", with no full stop."""
    if change.partner is None:
        return say(_LONE_TEMPLATES[change.kind], Name(change.feature))
    return say(_PAIR_TEMPLATES[change.kind], Name(change.feature), Name(change.partner))


def interaction_finding(
    changes: Changes, output: OutputChanges, change: InteractionChange
) -> Sentence:
    """The summary, with the sizes that were measured and what the data says of the new one."""
    link = feature_link(change.feature)
    size = f"its size (an SD, in {unit(output.results[-1].output)})"
    if change.partner is not None:
        link = pair_link(change.feature, change.partner)

    if change.old is not None and change.new is not None:
        course = from_to(changes, number_text(change.old), number_text(change.new))
        sizes = say("{} went {}", size, course)
    else:
        known, bounded = (-1, 0) if change.old is None else (0, -1)
        sizes = say(
            "{} is {} in {}; in {} it was not measured, but is known to be less",
            size,
            number_text(change.new or change.old or 0),
            model_name(changes, known),
            model_name(changes, bounded),
        )
    support = ""
    if change.kind not in ("vanished", "weaker"):
        support = _support(change.evidence, is_from_refits(changes))
    return say("{}: {}.{}", interaction_summary(change), sizes, support, link=link)


def model_name(changes: Changes, place: int) -> Sentence:
    """As in "the old model", unless the user named the models."""
    if changes.is_revision:
        return say("the {} model", changes.names[place])
    return say("{}", Name(changes.names[place]))


def gain_words(evidence: Evidence) -> str:
    """The share of the loss that an interaction saves, with its interval. It may be empty."""
    if evidence.gain is None:
        return ""
    if evidence.gain_low is None or evidence.gain_high is None:
        return gain_text(evidence.gain)
    low = gain_text(evidence.gain_low)
    return f"{gain_text(evidence.gain)} ({low} to {gain_text(evidence.gain_high)})"


def is_from_refits(changes: Changes) -> bool:
    """Whether the verdicts are about the last model's learner, refitted on the rows at hand."""
    testing = changes.audits[-1].testing
    return testing is not None and testing.basis == "refits"


def support_summary(output: OutputChanges) -> Sentence | None:
    """Which of the pairs that are new or grew the data confirms. None unless all were tested."""
    pairs = [change for change in output.changed_pairs if change.kind in ("appeared", "stronger")]
    verdicts = [change.evidence.verdict for change in pairs if change.evidence is not None]
    if len(pairs) < 2 or len(verdicts) < len(pairs):
        return None
    confirmed = [
        f"{change.feature} × {change.partner}"
        for change, verdict in zip(pairs, verdicts, strict=True)
        if verdict == "confirmed"
    ]
    template = f"Of {len(pairs)} new or stronger interactions, the data confirms {{}}."
    return say(template, name_list(confirmed) if confirmed else "none", link="#pairs")


def _support(evidence: Evidence | None, from_refits: bool) -> str:
    if evidence is None:
        return ""
    verdict = {
        "confirmed": " The data confirms it",
        "contradicted": " The data contradicts it",
        "undecided": " The data cannot tell whether it is real",
    }[evidence.verdict]
    if evidence.gain is None:
        return f"{verdict}."
    where = "in refits on these rows" if from_refits else "on unseen rows"
    verb = "lowers" if evidence.gain >= 0 else "raises"
    return f"{verdict}; {where} it {verb} the loss by {gain_text(abs(evidence.gain))}."


def _stretch_that_differs_most(old: FeatureResult, new: FeatureResult) -> tuple[int, int]:
    """Two places along `average`, in their order, between which the models' moves differ most."""
    shares = new.position_shares
    is_quotable = shares >= min(_LEAST_SHARE_QUOTED, np.sort(shares)[-2])
    if not new.axis.nominal:
        is_quotable[: len(new.grid)] = True
    places = np.flatnonzero(is_quotable)
    difference = (new.average - old.average)[places]
    start, end = sorted((places[difference.argmin()], places[difference.argmax()]))
    return int(start), int(end)


def _labels(curves: FeatureResult, start: int, end: int) -> list[str]:
    axis = curves.axis
    if end == len(axis.grid):
        return [axis.spoken(axis.positions[start]), "missing"]
    labels = [axis.spoken(axis.positions[index]) for index in (start, end)]
    if labels[0] == labels[1]:
        return [axis.labels[start], axis.labels[end]]
    return labels
