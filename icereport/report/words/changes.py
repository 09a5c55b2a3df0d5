"""Says what changed between models: a one-line verdict, findings, and labels for a table."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from icereport.report.words.feature_changes import (
    EFFECT_WORDS,
    effect_finding,
    effect_summary,
    interaction_finding,
    interaction_summary,
    model_name,
    support_summary,
)
from icereport.report.words.outcomes import (
    decision_sentence,
    from_to,
    group_sentence,
    outcome_sentence,
    response_name,
    response_texts,
)
from icereport.report.words.periods import cause_sentence, drift_sentence
from icereport.report.words.sentence import (
    Name,
    Sentence,
    counted,
    feature_link,
    joined,
    name_list,
    percent,
    row_choice,
    say,
)
from icereport.results.comparison import (
    Changes,
    FeatureChange,
    InteractionChange,
    OutputChanges,
    RowChange,
)

_MOST_FINDINGS = 6
_MOST_LEADING_ALARMS = 2
_MOST_FAILED_RULES = 3
_FIRST_SENTENCE = re.compile(r"(?<=\.) (?=[A-Z])")
# A shift in the mean of this share of the SD leads, whatever else changed. A smaller one may be
# the side effect of another change, and takes its place by size.
_LEADING_SHIFT = 0.25
# An interaction moves the average curves of both its features too, by about its own size.
_INTERACTION_WEIGHT = 2
# A move in a small group shows in curves too, and larger where a grid is coarse.
_GROUP_WEIGHT = 4


class _Rank(IntEnum):
    """The order in which a reviewer needs the findings."""

    NOT_JUDGED = 0
    DRIFT = 1
    SMALL_GROUP = 2
    OUTCOME = 3
    ADDED_OR_DROPPED = 4
    REVERSED = 5
    BY_SIZE = 6
    LOSS = 7
    SPREAD = 8  # of the predictions


# What a finding is about, if a chart can show it.
Subject = FeatureChange | InteractionChange | None


@dataclass(frozen=True)
class StatedChange:
    """A finding's sentence, and what it is about."""

    said: Sentence
    subject: Subject = None


@dataclass(frozen=True)
class _Finding:
    rank: _Rank
    size: float  # as a share of the SD of the predictions
    summary: Sentence  # for the verdict
    full: Sentence
    is_outcome: bool = False
    subject: Subject = None


def verdict(changes: Changes, output: OutputChanges) -> Sentence:
    """One output's verdict in one line: what is wrong by each alarm, then the headline."""
    faults = [say("{}", _FIRST_SENTENCE.split(str(said))[0]) for said in alarms(changes)]
    return joined([*faults[:_MOST_LEADING_ALARMS], change_headline(changes, output)])


def change_headline(changes: Changes, output: OutputChanges) -> Sentence:
    """The decision, any failed rule, the leading change and, if the rows differ, its cause."""
    said: list[Sentence] = []
    if not output.unchanged:
        deciding = changes.deciding_output if output is changes.outputs[0] else output
        said += filter(None, [decision_sentence(changes, deciding)])
    said += _failed_rules(changes)
    said += _leading_changes(changes, output)
    if changes.rows_change is not None:
        said.append(cause_sentence(changes, output))
    return joined(said or [say("The alarm is the only notable change.")])


def alarms(changes: Changes) -> list[Sentence]:
    """The last model's own alarms, and then one on any features that have stopped acting."""
    said = [say("{}", alarm.text) for alarm in changes.audits[-1].alarms]
    names = list(dict.fromkeys(name for output in changes.outputs for name in output.silenced))
    if names:
        verb, pronoun = ("acts", "it") if len(names) == 1 else ("act", "they")
        template = (
            f"{{}} no longer {verb}, though {pronoun} did in {{}}. "
            f"Check that {pronoun} reached training filled in, and in the same units."
        )
        link = feature_link(names[0])
        said.append(say(template, name_list(names), model_name(changes, 0), link=link))
    return said


def change_findings(changes: Changes, output: OutputChanges) -> list[Sentence]:
    """The alarms, then the changes in one output that deserve a sentence, in order of weight."""
    if changes.unchanged:
        about = changes.audits[-1].about
        row_count = about.computed_rows if output.outcomes is None else output.outcomes.row_count
        features = counted(len(output.features), "feature")
        found = [say("No change on {} and {}.", counted(row_count, "row"), features)]
    elif output.moved_notably:
        found = [stated.said for stated in stated_changes(changes, output)]
        found += filter(None, [most_affected_group(changes, output)])
        found += _most_affected_row(changes, output)
    else:
        found = [change_headline(changes, output)]
    return [*alarms(changes), *found, *miss_sentences(changes, output)]


def stated_changes(changes: Changes, output: OutputChanges) -> list[StatedChange]:
    """The findings on an output that changed notably, each with its subject."""
    if len(changes.names) > 2:
        return _rival_findings(changes, output)
    found = _notable_findings(changes, output)
    stated = [StatedChange(one.full, one.subject) for one in found[:_MOST_FINDINGS]]
    if len(found) > _MOST_FINDINGS:
        more = counted(len(found) - _MOST_FINDINGS, "smaller change")
        stated.append(StatedChange(say("The tables show {}.", more, link="#features")))
    return stated


def most_affected_group(changes: Changes, output: OutputChanges) -> Sentence | None:
    """The group that moved most, unless a finding names one."""
    if output.hit_groups or not output.measured.groups:
        return None
    return group_sentence(changes, output, output.measured.groups[0])


def miss_sentences(changes: Changes, output: OutputChanges) -> list[Sentence]:
    """What the last model misses and the first did not, and then what it has mended."""
    first, last = (model_name(changes, place) for place in (0, -1))
    said = []
    for miss in output.measured.misses:
        what = say("the effect of {}", Name(miss.feature))
        if miss.partner is not None:
            what = say("an interaction of {} and {}", Name(miss.feature), Name(miss.partner))
        template = "Introduced: {} misses {} in the {} where {}, and {} did not."
        erring, other = last, first
        if miss.mended:
            template = "Mended: {} missed {} in the {} where {}, and {} does not."
            erring, other = first, last
        rows = counted(miss.row_count, "row")
        said.append(say(template, erring, what, rows, Name(miss.where), other))
    return said


def change_label(change: FeatureChange, output: OutputChanges) -> str:
    """What happened to one feature, in a few words for a table's cell."""
    words = []
    if change.name in output.added:
        words.append("added")
    if change.name in output.dropped:
        words.append("dropped")
    if change.name in output.silenced:
        return "no longer acts"
    if change.name in output.unjudged:
        words.append("not compared")
    for interaction in output.interactions:
        if change.name in (interaction.feature, interaction.partner):
            words.append(f"interaction {interaction.kind}")
            break
    if change.kind:
        words.append(f"effect {EFFECT_WORDS[change.kind]}")
    return ", ".join(words) or "–"


def yardstick_phrase(changes: Changes, output: OutputChanges) -> Sentence:
    """What stood for retraining noise, to follow "judged by"."""
    level = output.noise_level
    noise = say("how far the other features and pairs moved")
    if level.retrains:
        noise = say("{} of {}", counted(level.retrains, "retrain"), model_name(changes, 0))
    return say("the held-out rows and by {}", noise) if level.tested else noise


def row_link(row: RowChange) -> str:
    """The fragment of a comparison's page that shows a row."""
    return f"#rows&{row_choice(row.row, has_ids=row.id is not None)}"


def _row_name(row: RowChange) -> str:
    """The row's id, or else "Row 17"."""
    if row.id is not None:
        return Name(row.id)
    return f"Row {row.row}"


def _failed_rules(changes: Changes) -> list[Sentence]:
    failed = [check for check in changes.audits[-1].checks if check.status == "failed"]
    named = list(dict.fromkeys((check.rule, check.subject) for check in failed))
    if not named:
        return []
    shown = [say("{} ({})", Name(rule), subject) for rule, subject in named[:_MOST_FAILED_RULES]]
    if len(named) > len(shown):
        shown.append(say("{} more", f"{len(named) - len(shown):,}"))
    listed = say(", ".join(["{}"] * len(shown)), *shown)
    return [say("{} failed: {}.", counted(len(named), "rule"), listed, link="#checks")]


def _leading_changes(changes: Changes, output: OutputChanges) -> list[Sentence]:
    """The leading change, with the outcome that it had or the change that lies behind it."""
    if output.unchanged:
        return [_no_change(changes)]
    if not output.moved_notably:
        return [_within_noise(changes, output)]
    if len(changes.names) > 2 and output.is_judged:
        return [_rival_findings(changes, output)[0].said]

    found = _notable_findings(changes, output)
    if output.recommendation is not None:  # the decision has told of the loss
        found = [one for one in found if one.rank != _Rank.LOSS]
    if not found:
        return []
    lead = found[0]
    said = [lead.summary]
    for other in found[1:]:
        adds_news = other.is_outcome != lead.is_outcome or lead.rank == _Rank.NOT_JUDGED
        if adds_news and other.rank != _Rank.SPREAD and lead.rank != _Rank.SMALL_GROUP:
            said.append(other.summary)
            break
    support = support_summary(output)
    if support is not None and isinstance(lead.subject, InteractionChange):
        said.append(support)
    return said


def _no_change(changes: Changes) -> Sentence:
    """The verdict on an unchanged output, which must not hide a change in another."""
    if changes.unshared_outputs:
        return say(
            "Not every report has {}; the outputs that they share are the same.",
            name_list(changes.unshared_outputs),
        )
    if not changes.unchanged:
        return say("No change in this output, though another has changed.")
    return say("No change: the models’ predictions and curves are the same.")


def _within_noise(changes: Changes, output: OutputChanges) -> Sentence:
    """The quiet verdict, which must not hide a change in another output."""
    if changes.unshared_outputs:
        unshared = name_list(changes.unshared_outputs)
        return say("Not every report has {}; the outputs that they share are close.", unshared)
    if any(other.moved_notably for other in changes.outputs):
        return say("This output changed little, though another changed notably.")
    if changes.rows_change is not None or output.alarmed:
        return say("No curve or outcome moved notably.")
    if output.recommendation in ("better", "worse"):
        return say("No one feature or group moved further than it may in a retrain.")
    subject = "changes" if changes.is_revision else "differences"
    yardstick = yardstick_phrase(changes, output)
    return say("The {} are within retraining noise, judged by {}.", subject, yardstick)


def _notable_findings(changes: Changes, output: OutputChanges) -> list[_Finding]:
    found = [*_added_and_dropped(changes, output), *_effects_and_interactions(changes, output)]
    largest = max((one.size for one in found), default=0)
    found += _outcomes(changes, output, largest)
    found += _of_few_rows(changes, output, max(largest, output.measured.moves.mean))
    if output.measured.rows_change is not None:
        for drift in output.measured.rows_change.drifts:
            said = drift_sentence(output, drift)
            found.append(_Finding(_Rank.DRIFT, drift.distance, said, said))
    found += [_Finding(_Rank.NOT_JUDGED, 0, said, said) for said in _not_judged(changes, output)]
    return sorted(found, key=lambda finding: (finding.rank, -finding.size))


def _not_judged(changes: Changes, output: OutputChanges) -> Iterator[Sentence]:
    if output.unreliable:
        yield say("The models cannot be compared, because some curves cannot be trusted.")
    for names, failing, other in ((output.gaps_opened, -1, 0), (output.gaps_closed, 0, -1)):
        if names:
            yield say(
                "Along {}, {} gives no finite prediction at some values, where {} does.",
                name_list(names),
                model_name(changes, failing),
                model_name(changes, other),
                link=feature_link(names[0]),
            )
    told = (*output.gaps_opened, *output.gaps_closed)
    rest = [name for name in output.unjudged if name not in told]
    if rest:
        yield say("The models could not be compared along {}.", name_list(rest), link="#features")
    if output.unpredicted:
        rows = counted(output.unpredicted, "row")
        yield say("The models could not be compared on {} with no finite prediction.", rows)


def _of_few_rows(changes: Changes, output: OutputChanges, largest: float) -> Iterator[_Finding]:
    """`largest` is the size of the largest other change."""
    for group in output.hit_groups:
        said = group_sentence(changes, output, group)
        size = _GROUP_WEIGHT * group.size * np.sqrt(group.share)
        yield _Finding(_Rank.SMALL_GROUP if size >= largest else _Rank.BY_SIZE, size, said, said)
    isolated = output.measured.isolated_rows
    if isolated > 2 * sum(group.row_count for group in output.hit_groups):
        template = "{} moved by more than the SD of the predictions, while most rows hardly moved."
        said = say(template, counted(isolated, "row"), link="#rows")
        yield _Finding(_Rank.BY_SIZE, 0, said, said)
    if output.unseen_change:
        template = "Some rows have changed, though none that the reports drew curves for. {}"
        said = say(template, outcome_sentence(changes, output, "mean"), link="#outcomes")
        yield _Finding(_Rank.OUTCOME, 0, said, said, True)


def _outcomes(changes: Changes, output: OutputChanges, largest: float) -> Iterator[_Finding]:
    """`largest` is the size of the largest other change."""
    shift = output.measured.moves.mean
    leads = shift >= min(_LEADING_SHIFT, largest) or "decisions" in output.overall
    told = [measure for measure in ("mean", "decisions") if measure in output.overall]
    if told and output.outcomes is not None and output.outcomes.decisions is not None:
        told = list(dict.fromkeys([*told, "decisions"]))  # they are what a shift does to people
    if told:
        sentences = [outcome_sentence(changes, output, measure) for measure in told]
        said = say(" ".join(["{}"] * len(told)), *sentences, link=sentences[0].link)
        yield _Finding(_Rank.OUTCOME if leads else _Rank.BY_SIZE, shift, said, said, True)

    for measure in output.overall:
        # That rows moved says little more, once some other change has been named.
        is_implied = measure == "rows" and (largest or len(output.overall) > 1)
        if measure not in told and not is_implied:
            said = outcome_sentence(changes, output, measure)
            rank = _Rank.LOSS if measure == "loss" else _Rank.SPREAD
            yield _Finding(rank, 0, said, said, True)


def _added_and_dropped(changes: Changes, output: OutputChanges) -> Iterator[_Finding]:
    for names, verb, place in ((output.dropped, "drops", 0), (output.added, "adds", -1)):
        if not names:
            continue
        subject = say("The new model") if changes.is_revision else model_name(changes, -1)
        said = say("{} {} {}.", subject, verb, name_list(names), link="#features")
        result = output.results[place]
        size = 0.0
        if names[0] in result.by_name and result.prediction_sd:
            size = result.by_name[names[0]].scores.importance_with_missing / result.prediction_sd
        leading = next((change for change in output.features if change.name == names[0]), None)
        yield _Finding(_Rank.ADDED_OR_DROPPED, size, said, said, subject=leading)


def _effects_and_interactions(changes: Changes, output: OutputChanges) -> Iterator[_Finding]:
    told = {*output.added, *output.dropped, *output.silenced}
    for change in output.features:
        if change.kind and change.name not in told:
            rank = _Rank.REVERSED if change.kind == "reversed" else _Rank.BY_SIZE
            summary = say("{}.", effect_summary(change))
            size = output.measured.moves.effects[change.name]
            full = effect_finding(changes, output, change)
            yield _Finding(rank, size, summary, full, subject=change)

    for interaction in output.interactions:
        if {interaction.feature, interaction.partner} & told:
            continue
        size = interaction.size
        if interaction.partner is not None:
            size *= _INTERACTION_WEIGHT
        summary = say("{}.", interaction_summary(interaction))
        full = interaction_finding(changes, output, interaction)
        yield _Finding(_Rank.BY_SIZE, size, summary, full, subject=interaction)


def _rival_findings(changes: Changes, output: OutputChanges) -> list[StatedChange]:
    """Findings for three models or more. Outcomes and pairs are from the first to the last."""
    stated = [StatedChange(said) for said in _not_judged(changes, output)]
    stated += [StatedChange(one.full) for one in _of_few_rows(changes, output, 0)]
    if "mean" in output.overall:
        stated.append(StatedChange(outcome_sentence(changes, output, "mean")))
    differing = [change for change in output.features if change.effect_change]
    differing.sort(key=lambda change: -change.effect_change)
    for degree, change in zip(("most", "next most"), differing, strict=False):
        said = say(
            "The models disagree {} about {}: "
            "average curves are up to {} of the predictions’ SD apart.",
            degree,
            Name(change.name),
            percent(change.effect_change),
            link=feature_link(change.name),
        )
        stated.append(StatedChange(said, change))

    additive_models = []
    for name, result in zip(changes.names, output.results, strict=True):
        if not result.unswept and all(feature.scores.is_additive for feature in result.features):
            additive_models.append(name)
    if 0 < len(additive_models) < len(changes.names):
        template = "Only in {} does every feature act alike on all the rows drawn."
        stated.append(StatedChange(say(template, name_list(additive_models), link="#features")))
    for interaction in output.interactions[:3]:
        stated.append(StatedChange(interaction_finding(changes, output, interaction), interaction))
    if not stated:
        return [
            StatedChange(say("The models differ, though in no average curve.", link="#features"))
        ]
    return stated


def _most_affected_row(changes: Changes, output: OutputChanges) -> list[Sentence]:
    if not output.rows:
        return []
    worst = output.rows[0]
    texts = response_texts(output.results[-1].output, worst.responses)
    course = from_to(changes, texts[0], texts[-1])
    if len(changes.names) > 2:
        ends = sorted((int(np.argmin(worst.responses)), int(np.argmax(worst.responses))))
        first, last = (say("{} in {}", texts[place], model_name(changes, place)) for place in ends)
        course = say("from {} to {}", first, last)
    predicted = output.results[-1].output
    scale = ""
    if response_name(predicted) != predicted.quantity():  # rows are ranked on the curves' scale
        scale = f" on the {predicted.scale_word()} scale"
    template = "{} is the most affected{}: {}."
    return [say(template, _row_name(worst), scale, course, link=row_link(worst))]
