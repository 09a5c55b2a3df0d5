"""Says what changed between models: a one-line verdict, findings, and labels for a table."""

from collections.abc import Iterator

from icereport.render.words.sentence import (
    Name,
    Sentence,
    counted,
    feature_link,
    name_list,
    percent,
    say,
)
from icereport.results.axis import number_text
from icereport.results.comparison import Changes, FeatureChange, InteractionChange, OutputChanges

_MOST_OF_A_KIND = 3
_NOTABLE_PREDICTION_CHANGE = 0.05  # of the SD of the predictions
_PAIR_TEMPLATES = {
    "appeared": "An interaction appeared between {} and {}",
    "vanished": "The interaction between {} and {} vanished",
    "stronger": "The interaction between {} and {} grew",
    "weaker": "The interaction between {} and {} shrank",
}
_LONE_TEMPLATES = {
    "appeared": "The effect of {} now differs between rows",
    "vanished": "The effect of {} no longer differs much between rows",
    "stronger": "The effect of {} differs more between rows",
    "weaker": "The effect of {} differs less between rows",
}
_EFFECT_WORDS = {
    "reversed": "changed direction",
    "reshaped": "changed shape",
    "stronger": "grew",
    "weaker": "shrank",
}


def verdict(changes: Changes, output: OutputChanges) -> Sentence:
    """The largest change in one output, in a line."""
    if output.unchanged:
        return _no_change(changes)
    if not changes.is_revision:
        return next(_disagreements(changes, output), say("The models differ only in level."))
    if output.interactions:
        return say("{}.", _interaction(output.interactions[0]))
    effects = _changed_effects(output)
    if effects:
        return say("The effect of {} {}.", Name(effects[0].name), _effect_words(effects[0]))
    if output.added or output.dropped:
        return next(_added_and_dropped(output))
    prediction_change = output.prediction_change or 0
    if prediction_change >= _NOTABLE_PREDICTION_CHANGE:
        return say(
            "Predictions moved by {} of their SD, though no one effect changed notably.",
            percent(prediction_change),
        )
    return say("No interaction or average effect changed notably.")


def change_findings(changes: Changes, output: OutputChanges) -> list[Sentence]:
    """The changes in one output that deserve a sentence, the most important first."""
    if changes.unchanged:
        rows = counted(changes.audits[-1].about.computed_rows, "row")
        features = counted(len(output.features), "feature")
        return [say("No change on {} and {}.", rows, features, link="#features")]
    if output.unchanged:
        return [say("{}", _no_change(changes), link="#features")]
    if not changes.is_revision:
        return [*_disagreements(changes, output), *_prediction_change(changes, output)]

    interactions = output.interactions[:_MOST_OF_A_KIND]
    effects = _changed_effects(output)[:_MOST_OF_A_KIND]
    sentences = [_interaction_with_sizes(change) for change in interactions]
    sentences += [_effect(change, output) for change in effects]
    sentences += _added_and_dropped(output)
    sentences += _prediction_change(changes, output)
    return sentences


def change_label(change: FeatureChange, output: OutputChanges) -> str:
    """What happened to one feature, in a few words for a table's cell."""
    words = []
    if change.name in output.added:
        words.append("added")
    if change.name in output.dropped:
        words.append("dropped")
    for interaction in output.interactions:
        if change.name in (interaction.feature, interaction.partner):
            words.append(f"interaction {interaction.kind}")
            break
    if change.kind:
        words.append(f"effect {_effect_words(change)}")
    return ", ".join(words) or "–"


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


def _interaction(change: InteractionChange) -> Sentence:
    if change.partner is None:
        return say(_LONE_TEMPLATES[change.kind], Name(change.feature))
    return say(_PAIR_TEMPLATES[change.kind], Name(change.feature), Name(change.partner))


def _interaction_with_sizes(change: InteractionChange) -> Sentence:
    measure = "spread" if change.partner is None else "strength"
    return say(
        "{}: its {} went from {} to {}.",
        _interaction(change),
        measure,
        number_text(change.old),
        number_text(change.new),
        link=feature_link(change.feature),
    )


def _changed_effects(output: OutputChanges) -> list[FeatureChange]:
    """The features whose average curve changed notably, the largest change first."""
    changed = [change for change in output.features if change.kind]
    return sorted(changed, key=lambda change: -change.effect_change)


def _effect_words(change: FeatureChange) -> str:
    assert change.kind is not None
    return _EFFECT_WORDS[change.kind]


def _effect(change: FeatureChange, output: OutputChanges) -> Sentence:
    old, new = change.curves
    assert old is not None and new is not None  # a change has a kind only if both have curves
    return say(
        "The effect of {} {}: in the old model {} {}; in the new one it {}.",
        Name(change.name),
        _effect_words(change),
        output.results[0].output.subject_phrase(),
        old.shape,
        new.shape,
        link=feature_link(change.name),
    )


def _added_and_dropped(output: OutputChanges) -> Iterator[Sentence]:
    if output.added:
        yield say("The new model adds {}.", name_list(output.added), link="#features")
    if output.dropped:
        yield say("The new model drops {}.", name_list(output.dropped), link="#features")


def _disagreements(changes: Changes, output: OutputChanges) -> Iterator[Sentence]:
    """Findings for rival models, none of which is the old one or the new."""
    differing = [change for change in output.features if change.effect_change]
    differing.sort(key=lambda change: -change.effect_change)
    for degree, change in zip(("most", "next most"), differing, strict=False):
        yield say(
            "The models disagree {} about {}: "
            "average curves are up to {} of the predictions’ SD apart.",
            degree,
            Name(change.name),
            percent(change.effect_change),
            link=feature_link(change.name),
        )

    additive_models = []
    for name, result in zip(changes.names, output.results, strict=True):
        if not any(feature.scores.interacts for feature in result.features):
            additive_models.append(name)
    if 0 < len(additive_models) < len(changes.names):
        yield say(
            "Only in {} does every feature act alike on all rows.",
            name_list(additive_models),
            link="#features",
        )


def _prediction_change(changes: Changes, output: OutputChanges) -> Iterator[Sentence]:
    """How far predictions moved: by row if the reports keep rows, or else in summary."""
    if output.rows and output.prediction_change is not None:
        worst = output.rows[0]
        if changes.is_revision:
            start, end = worst.predictions
        else:
            start = min(worst.predictions)
            end = max(worst.predictions)
        yield say(
            "Predictions typically differ by {} of their SD. "
            "Row {} is the most affected: from {} to {}.",
            percent(output.prediction_change),
            str(worst.row),
            number_text(start),
            number_text(end),
            link="#rows",
        )
    elif output.level_shift:
        shift = number_text(output.level_shift)
        yield say("The mean prediction moved by {}.", shift, link="#features")
    elif output.features and output.features[0].curve_change:
        most_changed = output.features[0]
        yield say(
            "The curves of {} changed most, by {} of the predictions’ SD.",
            Name(most_changed.name),
            percent(most_changed.curve_change),
            link=feature_link(most_changed.name),
        )
