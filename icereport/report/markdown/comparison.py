"""Summarises a comparison as a pull request comment."""

import numpy as np

from icereport.report.comparison_tables import (
    TextTable,
    affected_rows_table,
    interactions_table,
    outcomes_table,
)
from icereport.report.markdown.blocks import (
    LEFT,
    RIGHT,
    Table,
    add_opening,
    footer,
    make_table,
)
from icereport.report.markdown.checks import add_passed_checks
from icereport.report.markdown.comment import MOST_BYTES, Comment
from icereport.report.markdown.text import code, plain, sentence, sparkline
from icereport.report.ranking import aligned
from icereport.report.words.changes import change_findings, change_label, verdict, yardstick_phrase
from icereport.report.words.sentence import counted, percent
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
        if len(changes.outputs) > 1 and (output is leading or output.notable):
            comment.add([f"### {plain(output.results[-1].output.subject)}"])
        if output is leading:  # the others' outcomes are folded away
            _add_table(comment, outcomes_table(changes, output))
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


def _add_table(
    comment: Comment, table: TextTable, folded: str = "", most_bytes: int = MOST_BYTES
) -> None:
    if not table.rows:
        return
    columns = [(plain(text), RIGHT if is_number else LEFT) for text, is_number in table.headings]
    rows = [[sentence(cell) for cell in row] for row in table.rows]
    for number in table.notable_rows:
        rows[number][-1] = f"**{rows[number][-1]}**"
    made = make_table(columns, rows)
    lines = made.lines
    if table.note:
        lines = [*lines, f"\n<sub>{plain(table.note)}</sub>"]
    comment.add(lines, made.header, folded, most_bytes)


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
    if output is not changes.outputs[0]:
        _add_table(comment, outcomes_table(changes, output), f"Outcomes{suffix}", most_bytes)
    interactions = interactions_table(changes, output)
    _add_table(comment, interactions, f"Interactions that changed{suffix}", most_bytes)
    features = _features_table(changes, output)
    title = f"All {counted(len(output.features), 'feature')}{suffix}"
    comment.add(features.lines, features.header, title, most_bytes)
    rows = affected_rows_table(changes, output)
    _add_table(comment, rows, f"Rows most affected{suffix}", most_bytes)


def _features_table(changes: Changes, output: OutputChanges) -> Table:
    columns = [("Feature", LEFT), *((plain(name), LEFT) for name in changes.names)]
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
