"""Summarises a comparison as a pull request comment."""

import numpy as np

from icereport.render.markdown.blocks import (
    LEFT,
    RIGHT,
    Table,
    add_opening,
    footer,
    make_table,
)
from icereport.render.markdown.checks import add_passed_checks
from icereport.render.markdown.comment import Comment
from icereport.render.markdown.text import code, plain, sentence, sparkline
from icereport.render.ranking import aligned
from icereport.render.words.changes import change_findings, change_label, verdict, yardstick_phrase
from icereport.render.words.feature_changes import gain_words
from icereport.render.words.outcomes import (
    loss_caution,
    outcome_lines,
    outcome_scope,
    response_name,
    response_texts,
)
from icereport.render.words.sentence import counted, percent
from icereport.results.axis import number_text
from icereport.results.comparison import Changes, FeatureChange, OutputChanges

_MOST_PARAMETERS = 8
_BYTES_FOR_FOLDED_TABLES = 36_000


def comparison_markdown(changes: Changes) -> str:
    """The verdict and the checks, then the outcomes and findings. The rest is folded away."""
    comment = Comment()
    newest = changes.audits[-1]
    leading = changes.outputs[0]
    lead = sentence(verdict(changes, leading))
    if changes.notable and changes.is_revision:
        lead = f"🔶 {lead}"
    add_opening(comment, newest, lead, changes.notes)

    changed = [output for output in changes.outputs if not output.unchanged]
    for output in changed:
        if len(changes.outputs) > 1:
            comment.add([f"### {plain(output.results[-1].output.subject)}"])
        _add_outcomes(comment, changes, output)
        if output.notable:
            _add_findings(comment, changes, output)
    comment.add([_what_was_changed(changes)])

    for output in changed:
        _add_folded_tables(comment, changes, output, _BYTES_FOR_FOLDED_TABLES // len(changed))
    add_passed_checks(comment, newest.checks)
    small_print = footer(newest, leading.results[-1])
    if leading.notable:
        yardstick = sentence(yardstick_phrase(changes, leading))
        small_print = f"Retraining noise is left out, judged by {yardstick}. {small_print}"
    return comment.text(small_print)


def _add_outcomes(comment: Comment, changes: Changes, output: OutputChanges) -> None:
    if output.outcomes is None:
        return
    columns = [(outcome_scope(changes, output.outcomes), LEFT), *_model_columns(changes, RIGHT)]
    rows = []
    for line in outcome_lines(output):
        change = plain(line.change)
        if line.notable:
            change = f"**{change}**"
        rows.append([plain(line.measure), *map(plain, line.values), change])
    table = make_table([*columns, ("Change", LEFT)], rows)
    comment.add(table.lines, table.header)
    caution = loss_caution(output.outcomes)
    if caution:
        comment.add([f"<sub>{caution}</sub>"])


def _add_findings(comment: Comment, changes: Changes, output: OutputChanges) -> None:
    """A finding is not repeated if the verdict above has just given it whole."""
    said_already = ""
    if output is changes.outputs[0]:
        said_already = str(verdict(changes, output))
    rest = [said for said in change_findings(changes, output) if str(said) not in said_already]
    comment.add([f"- {sentence(said)}" for said in rest])


def _what_was_changed(changes: Changes) -> str:
    """The kind of model, if that differs, or else the parameters that do."""
    kinds = [audit.about.model for audit in changes.audits]
    if len(set(kinds)) > 1:
        return f"Model: {' → '.join(map(code, kinds))}."
    listed = [
        f"{code(name)} {' → '.join(map(code, values))}"
        for name, values in changes.parameter_changes.items()
    ]
    if not listed:
        return ""
    if len(listed) > _MOST_PARAMETERS:
        listed[_MOST_PARAMETERS:] = [f"and {len(listed) - _MOST_PARAMETERS:,} more"]
    return f"Parameters: {'; '.join(listed)}."


def _add_folded_tables(
    comment: Comment, changes: Changes, output: OutputChanges, most_bytes: int
) -> None:
    suffix = ""
    if len(changes.outputs) > 1:
        suffix = f", for {plain(output.results[-1].output.subject)}"
    tables = {
        "Interactions that changed": _interactions_table(changes, output),
        f"All {counted(len(output.features), 'feature')}": _features_table(changes, output),
        "Rows most affected": _affected_rows_table(changes, output),
    }
    for title, table in tables.items():
        comment.add(table.lines, table.header, folded=title + suffix, most_bytes=most_bytes)


def _model_columns(changes: Changes, alignment: str) -> list[tuple[str, str]]:
    return [(plain(name), alignment) for name in changes.names]


def _interactions_table(changes: Changes, output: OutputChanges) -> Table:
    pairs = [change for change in output.interactions if change.partner is not None]
    was_tested = any(change.evidence is not None for change in pairs)
    columns = [("Pair", LEFT)]
    columns += [(f"Strength, {plain(changes.names[place])}", RIGHT) for place in (0, -1)]
    columns += [("Change", LEFT)]
    if was_tested:
        columns += [("In the data", LEFT), ("Loss saved", RIGHT)]
    rows = []
    for change in pairs:
        cells = [f"{code(change.feature)} × {code(change.partner or '')}"]
        for strength in (change.old, change.new):
            cells.append("not measured" if strength is None else number_text(strength))
        cells.append(change.kind)
        if change.evidence is not None:
            cells += [change.evidence.verdict, gain_words(change.evidence) or "–"]
        elif was_tested:
            cells += ["–", "–"]
        rows.append(cells)
    return make_table(columns, rows)


def _features_table(changes: Changes, output: OutputChanges) -> Table:
    columns = [("Feature", LEFT), *_model_columns(changes, LEFT)]
    columns += [("Score", RIGHT), ("Curves moved", RIGHT), ("Change", LEFT)]
    labelled = [(change, change_label(change, output)) for change in output.features]
    labelled.sort(key=lambda entry: entry[1] == "–")  # those with a notable change come first
    return make_table(columns, [[*_feature_cells(change), label] for change, label in labelled])


def _feature_cells(change: FeatureChange) -> list[str]:
    # One height for all the models, so that their sparklines can be compared.
    height = max(float(np.ptp(curves.pdp)) for curves in change.curves if curves is not None)
    sparklines = [sparkline(curves, height) for curves in change.curves]
    scores = " → ".join(plain(score) for score in aligned(change.scores, 2))
    moved = percent(change.curve_change) if all(change.curves) else "–"
    return [code(change.name), *sparklines, scores, moved]


def _affected_rows_table(changes: Changes, output: OutputChanges) -> Table:
    predicted = output.results[-1].output
    title = "Row"
    if response_name(predicted) != predicted.quantity():
        title += f", by change in {plain(predicted.scale_word())}"
    columns = [(title, RIGHT), *_model_columns(changes, RIGHT), ("Curve that changed most", LEFT)]
    rows = []
    for change in output.rows:
        name = str(change.row) if change.id is None else code(change.id)
        feature = "–" if change.feature is None else code(change.feature)
        rows.append([name, *response_texts(predicted, change.responses), feature])
    return make_table(columns, rows)
