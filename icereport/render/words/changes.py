"""What changed between models, in sentences."""

from collections.abc import Iterator

from icereport.render.words.dependence import subject_of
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
_NOTABLE_PREDICTIONS = 0.05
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
    """The largest change, in a line."""
    if output.unchanged and changes.unshared_outputs:
        return say(
            "Not every report has {}; the outputs that they share are the same.",
            name_list(changes.unshared_outputs),
        )
    if output.unchanged and len(changes.outputs) > 1 and not changes.unchanged:
        return say("No change in this output, though another has changed.")
    if output.unchanged:
        return say("No change: the models’ predictions and curves are the same.")
    if not changes.is_revision:
        return next(_disagreements(changes, output), say("The models differ only in level."))
    if output.interactions:
        return say("{}.", _interaction(output.interactions[0]))
    if changed := [change for change in output.features if change.kind]:
        largest = max(changed, key=lambda change: change.effect_change)
        return say("The effect of {} {}.", Name(largest.name), _EFFECT_WORDS[largest.kind or ""])
    if (moved := output.prediction_change or 0) >= _NOTABLE_PREDICTIONS and not (
        output.added or output.dropped
    ):
        return say(
            "Predictions moved by {} of their SD, though no one effect changed notably.",
            percent(moved),
        )
    return next(_roster(output), say("No interaction or average effect changed notably."))


def change_findings(changes: Changes, output: OutputChanges) -> list[Sentence]:
    if output.unchanged:
        rows = counted(changes.audits[-1].about.computed_rows, "row")
        same = say(
            "No change on {} and {}.",
            rows,
            counted(len(output.features), "feature"),
            link="#features",
        )
        return (
            [same] if changes.unchanged else [say("{}", verdict(changes, output), link="#features")]
        )
    if not changes.is_revision:
        return [*_disagreements(changes, output), *_rows(changes, output)]
    changed = sorted(
        (change for change in output.features if change.kind),
        key=lambda change: -change.effect_change,
    )
    return [
        *(_with_strengths(change) for change in output.interactions[:_MOST_OF_A_KIND]),
        *(_effect(change, output) for change in changed[:_MOST_OF_A_KIND]),
        *_roster(output),
        *_rows(changes, output),
    ]


def change_label(change: FeatureChange, output: OutputChanges) -> str:
    """A few words for a table's cell."""
    words = ["added"] * (change.name in output.added) + ["dropped"] * (
        change.name in output.dropped
    )
    kinds = [
        found.kind for found in output.interactions if change.name in (found.feature, found.partner)
    ]
    words += [f"interaction {kinds[0]}"] if kinds else []
    words += [f"effect {_EFFECT_WORDS[change.kind]}"] if change.kind else []
    return ", ".join(words) or "–"


def _interaction(change: InteractionChange) -> Sentence:
    if change.partner is None:
        return say(_LONE_TEMPLATES[change.kind], Name(change.feature))
    return say(_PAIR_TEMPLATES[change.kind], Name(change.feature), Name(change.partner))


def _with_strengths(change: InteractionChange) -> Sentence:
    measure, sizes = (
        "spread" if change.partner is None else "strength",
        map(number_text, (change.old, change.new)),
    )
    return say(
        "{}: its {} went from {} to {}.",
        _interaction(change),
        measure,
        *sizes,
        link=feature_link(change.feature),
    )


def _effect(change: FeatureChange, output: OutputChanges) -> Sentence:
    old, new = (curves.shape if curves else "" for curves in change.curves)
    what = _EFFECT_WORDS[change.kind or ""], subject_of(output.results[0].output), old, new
    template = "The effect of {} {}: in the old model {} {}; in the new one it {}."
    return say(template, Name(change.name), *what, link=feature_link(change.name))


def _roster(output: OutputChanges) -> Iterator[Sentence]:
    if output.added:
        yield say("The new model adds {}.", name_list(output.added), link="#features")
    if output.dropped:
        yield say("The new model drops {}.", name_list(output.dropped), link="#features")


def _disagreements(changes: Changes, output: OutputChanges) -> Iterator[Sentence]:
    by_effect = sorted(output.features, key=lambda change: -change.effect_change)
    for place, change in enumerate(change for change in by_effect[:2] if change.effect_change):
        template = "The models disagree {} about {}: average curves are up to {} of the predictions’ SD apart."
        values = "next most" if place else "most", Name(change.name), percent(change.effect_change)
        yield say(template, *values, link=feature_link(change.name))
    additive = [
        name
        for name, r in zip(changes.names, output.results, strict=True)
        if not any(f.scores.interacts for f in r.features)
    ]
    if 0 < len(additive) < len(changes.names):
        yield say(
            "Only in {} does every feature act alike on all rows.",
            name_list(additive),
            link="#features",
        )


def _rows(changes: Changes, output: OutputChanges) -> Iterator[Sentence]:
    if output.rows and output.prediction_change is not None:
        worst = output.rows[0]
        ends = (
            worst.predictions
            if changes.is_revision
            else (min(worst.predictions), max(worst.predictions))
        )
        template = "Predictions typically differ by {} of their SD. Row {} is the most affected: from {} to {}."
        yield say(
            template,
            percent(output.prediction_change),
            str(worst.row),
            *map(number_text, ends),
            link="#rows",
        )
    elif output.level_shift:
        yield say(
            "The mean prediction moved by {}.", number_text(output.level_shift), link="#features"
        )
    elif output.features and output.features[0].curve_change:
        most = output.features[0]
        template = "The curves of {} changed most, by {} of the predictions’ SD."
        yield say(
            template, Name(most.name), percent(most.curve_change), link=feature_link(most.name)
        )
