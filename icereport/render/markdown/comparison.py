"""Summarises a comparison as a pull request comment."""

import numpy as np

from icereport.render.markdown.blocks import (
    LEFT,
    RIGHT,
    Table,
    add_findings,
    add_folded_rest,
    add_opening,
    footer,
    make_table,
)
from icereport.render.markdown.comment import Comment
from icereport.render.markdown.text import code, plain, sentence, sparkline
from icereport.render.ranking import aligned
from icereport.render.words.changes import change_findings, change_label, verdict
from icereport.render.words.sentence import percent
from icereport.results.axis import number_text
from icereport.results.comparison import Changes, FeatureChange, OutputChanges


def comparison_markdown(changes: Changes) -> str:
    """The verdict, the newest model's checks, and what changed in each output."""
    comment = Comment()
    newest = changes.audits[-1]
    add_opening(comment, newest, sentence(verdict(changes, changes.outputs[0])), changes.notes)

    changed = [output for output in changes.outputs if not output.unchanged]
    tables = [_changes_table(changes, output) for output in changed]
    for output, table in zip(changed, tables, strict=True):
        if len(changes.outputs) > 1:
            comment.add([f"### {plain(output.results[-1].output.subject)}"])
        add_findings(comment, change_findings(changes, output), table)
        rows = _affected_rows_table(changes, output)
        comment.add(rows.lines, rows.header, folded="Rows most affected")

    add_folded_rest(comment, newest, [output.results[-1] for output in changed], tables)
    return comment.text(footer(newest, changes.outputs[0].results[-1]))


def _changes_table(changes: Changes, output: OutputChanges) -> Table:
    columns = [("Feature", LEFT)]
    columns += [(plain(name), LEFT) for name in changes.names]
    columns += [("Score", RIGHT), ("Curves moved", RIGHT), ("Change", LEFT)]
    return make_table(columns, [_change_cells(change, output) for change in output.features])


def _change_cells(change: FeatureChange, output: OutputChanges) -> list[str]:
    # One height for all the models, so that their sparklines can be compared.
    height = max(float(np.ptp(curves.pdp)) for curves in change.curves if curves is not None)
    sparklines = [sparkline(curves, height) for curves in change.curves]
    scores = " → ".join(plain(score) for score in aligned(change.scores, 2))
    moved = percent(change.curve_change) if all(change.curves) else "–"
    return [code(change.name), *sparklines, scores, moved, change_label(change, output)]


def _affected_rows_table(changes: Changes, output: OutputChanges) -> Table:
    columns = [("Row", RIGHT)]
    columns += [(plain(name), RIGHT) for name in changes.names]
    columns += [("Curve that changed most", LEFT)]
    rows = []
    for change in output.rows:
        predictions = [number_text(prediction) for prediction in change.predictions]
        rows.append([str(change.row), *predictions, code(change.feature or "–")])
    return make_table(columns, rows)
