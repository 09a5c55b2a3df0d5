"""A comparison's tables as words, which the page, the comment and the document each set out."""

from dataclasses import dataclass
from typing import NamedTuple

from icereport.report.words.changes import row_link
from icereport.report.words.feature_changes import gain_words, is_from_refits
from icereport.report.words.outcomes import (
    loss_caution,
    outcome_lines,
    outcome_scope,
    response_name,
    response_texts,
)
from icereport.report.words.sentence import Name, Sentence, feature_link, pair_link, say
from icereport.results.axis import number_text
from icereport.results.comparison import Changes, InteractionChange, OutputChanges

_NOTHING = "–"


class Heading(NamedTuple):
    """A column's title."""

    text: str
    is_number: bool = False


@dataclass(frozen=True)
class TextTable:
    """A table whose cells may hold names and a link. With no rows it is not shown."""

    headings: list[Heading]
    rows: list[list[Sentence]]
    note: str = ""  # to go beneath it
    notable_rows: tuple[int, ...] = ()  # whose last cell is to stand out


def outcomes_table(changes: Changes, output: OutputChanges) -> TextTable:
    """What the models do to the rows: the mean prediction, the decisions and the loss."""
    if output.outcomes is None:
        return TextTable([], [])
    scope = Heading(outcome_scope(changes, output.outcomes))
    change = "Change"
    if len(changes.names) > 2:
        change = "First to last"
    lines = outcome_lines(output)
    return TextTable(
        [scope, *_model_headings(changes), Heading(change)],
        [_cells(line.measure, *line.values, line.change) for line in lines],
        note=loss_caution(output.outcomes),
        notable_rows=tuple(number for number, line in enumerate(lines) if line.notable),
    )


def parameters_table(changes: Changes) -> TextTable:
    """The kind of model, if that differs, or else the parameters that do."""
    differing = changes.parameter_changes
    kinds = [audit.about.model for audit in changes.audits]
    if len(set(kinds)) > 1:
        differing = {"model": kinds}
    headings = [Heading("Parameter"), *map(Heading, changes.names)]
    return TextTable(headings, [_cells(Name(name), *values) for name, values in differing.items()])


def interactions_table(changes: Changes, output: OutputChanges) -> TextTable:
    """The pairs that changed, with what the data says of each in the last model."""
    was_tested = any(change.evidence is not None for change in output.changed_pairs)
    headings = [Heading("Pair")]
    headings += [Heading(f"Strength, {changes.names[place]}", True) for place in (0, -1)]
    headings += [Heading("Change")]
    if was_tested:
        headings += [Heading("In the data"), Heading("Loss saved (95% interval)", True)]

    rows = []
    for change in output.changed_pairs:
        names = (Name(change.feature), Name(change.partner))
        row = [say("{} × {}", *names, link=pair_link(*names))]
        row += _cells(_strength(change.old), _strength(change.new), change.kind)
        if was_tested:
            row += _evidence_cells(change)
        rows.append(row)
    scale = output.results[-1].output.quantity()
    note = f"A pair’s strength is the SD of what its interaction adds to the {scale}."
    if was_tested and is_from_refits(changes):
        note += " The verdicts are about this kind of model, refitted on the rows at hand."
    return TextTable(headings, rows, note)


def affected_rows_table(changes: Changes, output: OutputChanges) -> TextTable:
    """The rows whose predictions moved most, on the response scale."""
    predicted = output.results[-1].output
    headings = [Heading("Row"), *_model_headings(changes)]
    has_features = any(change.feature is not None for change in output.rows)
    if has_features:
        headings.append(Heading("Curve that changed most"))

    rows = []
    for change in output.rows:
        name = str(change.row) if change.id is None else Name(change.id)
        row = [say("{}", name, link=row_link(change))]
        row += _cells(*response_texts(predicted, change.responses))
        if change.feature is not None:
            row.append(say("{}", Name(change.feature), link=feature_link(change.feature)))
        elif has_features:
            row += _cells(_NOTHING)
        rows.append(row)
    note = f"Each row’s {response_name(predicted)}."
    if response_name(predicted) != predicted.quantity():
        note += f" The rows are in order of their change on the {predicted.scale_word()} scale."
    return TextTable(headings, rows, note)


def _model_headings(changes: Changes) -> list[Heading]:
    return [Heading(name, is_number=True) for name in changes.names]


def _cells(*texts: str) -> list[Sentence]:
    return [say("{}", text) for text in texts]


def _strength(measured: float | None) -> str:
    if measured is None:
        return "not measured"
    return number_text(measured)


def _evidence_cells(change: InteractionChange) -> list[Sentence]:
    if change.evidence is None:
        return _cells(_NOTHING, _NOTHING)
    return _cells(change.evidence.verdict, gain_words(change.evidence) or _NOTHING)
