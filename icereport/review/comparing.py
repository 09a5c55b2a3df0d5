"""
Audits models side by side, and adds what only a comparison needs while the models are at hand.

That is curves for the rows most affected, a two-way plot in every model for each pair that moved,
and the differences over all the rows. It is all kept in the audits, so a saved comparison opens to
the same findings.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial, reduce
from typing import Any

import numpy as np

from icereport.curves.bound import BoundModel
from icereport.curves.progress import stage, tracking
from icereport.errors import SettingsError
from icereport.results.audit import Audit
from icereport.results.comparison import REVISION, Changes
from icereport.results.outcomes import OutcomeRows
from icereport.results.output import Label
from icereport.results.titles import has_default_title
from icereport.review.aligning import rows_difference
from icereport.review.binding import bind_like, bind_together, has_rows_of
from icereport.review.changes import changes_between
from icereport.review.differences import (
    RowValues,
    kept_differences,
    measure_outputs,
    with_differences,
)
from icereport.review.measuring.ahead import measured_ahead
from icereport.review.measuring.examiner import Examiner
from icereport.review.moves import has_own_curves
from icereport.review.noise_level import Noise
from icereport.review.profiles import widest_gaps
from icereport.settings import Settings
from icereport.stats.audit import Draft, draft_audit, finish_audit
from icereport.stats.outcomes import finite_rows, predicted_rows
from icereport.stats.pairs import Names
from icereport.stats.privacy import private_audit
from icereport.stats.size_limit import require_savable

# A model that is still to be audited, or the audit that was saved in its place.
Source = Audit | BoundModel


def compare_audits(names: Sequence[str], audits: Sequence[Audit], row_values: bool) -> Changes:
    """What differs between finished audits, given oldest first. They need not share their rows."""
    if kept_differences(audits) is None:
        same_rows = not any(rows_difference(older, audits[-1]) for older in audits[:-1])
        audits = with_differences(audits, same_rows)
    return _changes(names, audits, row_values)


def compare_models(
    names: Sequence[str],
    models: Sequence[Any],
    X: Any,
    y: Any,
    settings: Settings,
    retrains: Sequence[Any],
) -> tuple[Changes, Examiner]:
    """
    What differs between the models, given oldest first, and what rules need of the newest.

    The first may be a saved `Audit`.
    """
    old, *newer = models
    if isinstance(old, Audit):
        bound = [bind_like(old, model, X, y, settings) for model in newer]
        sources: list[Source] = [old, *bound]
        same_rows = has_rows_of(old, bound[-1])
    else:
        bound = bind_together(models, X, y, settings)
        sources = [*bound]
        same_rows = True
    for one in bound:
        require_savable(one, models=len(sources))

    with tracking(settings):
        affected = _most_affected_rows(sources) if same_rows else []
        drafts: list[Draft] = []
        for one in bound:
            drafts.append(draft_audit(one, affected, like=drafts[0] if drafts else None))
        first = old if isinstance(old, Audit) else drafts[0].audit
        if retrains:
            again = [bind_like(first, model, X, y, settings) for model in retrains]
            first = _with_retrains(first, again, drafts[-1], same_rows)

        values = values_of_rows(drafts)
        pairs = moved_pairs([first, drafts[-1].audit], same_rows, values)
        examiner = Examiner(bound[-1])
        if tuple(names) == REVISION:
            drafts[:-1] = [draft.as_baseline() for draft in drafts[:-1]]
        audits = [finish_audit(draft, pairs) for draft in drafts[:-1]]
        audits.append(finish_audit(drafts[-1], pairs, partial(measured_ahead, examiner=examiner)))
        if isinstance(old, Audit):
            audits.insert(0, first)
        audits[0] = replace(audits[0], retrains=first.retrains)
        if isinstance(old, Audit) and not settings.title:
            audits[-1] = _with_title_of(old, audits[-1])
        with stage("Differences"):
            audits = with_differences(audits, same_rows, values)
    return _changes(names, audits, settings.row_values), examiner


def _changes(names: Sequence[str], audits: Sequence[Audit], row_values: bool) -> Changes:
    """A comparison with a private report is private, since it takes that report's place."""
    if not row_values or not all(audit.has_row_values for audit in audits):
        audits = [private_audit(audit) for audit in audits]
    return changes_between(names, audits)


def values_of_rows(drafts: Sequence[Draft]) -> RowValues:
    """Every row's value of each feature that some model reads."""
    positions = drafts[-1].request.bound.table.positions
    columns = {}
    for draft in drafts:
        bound = draft.request.bound
        if np.array_equal(bound.table.positions, positions):
            for name, feature in bound.catalogue.features.items():
                columns[name] = feature.column(np.arange(len(positions)))
    return RowValues(positions, columns)


def moved_pairs(ends: Sequence[Audit], same_rows: bool, values: RowValues) -> list[Names]:
    """The pairs to measure in every model, besides its own strongest."""
    wanted: list[Names] = []
    for output in measure_outputs(ends, same_rows, values):
        if output.curves.match_by_row:
            notable = Noise(output.moves, output.curves).notable_pairs()
            wanted += [(pair.feature, pair.partner) for pair in notable]
        else:  # then a move shows only between two plots
            wanted += [pair.names for pair in output.curves.results[0].pairs]
    return wanted


def _most_affected_rows(sources: Sequence[Source]) -> list[int]:
    """Positions in X of the rows that differ most in some output and would get no curves."""
    rows = _shared_predictions(sources)
    newest = sources[-1]
    if rows is None or not isinstance(newest, BoundModel):
        return []
    positions = []
    for predictions in np.array([own.on_scale for own in rows]).transpose(2, 0, 1):
        positions += rows[-1].positions[widest_gaps(predictions, noise=0)].tolist()
    computed = set(newest.table.positions[newest.sample].tolist())
    return [position for position in dict.fromkeys(positions) if position not in computed]


def _shared_predictions(sources: Sequence[Source]) -> list[OutcomeRows] | None:
    """Each source's predictions for the rows and outputs that all have, in the newest's order."""
    labels = []
    rows = []
    for source in sources:
        found = _predictions(source)
        if found is None:
            return None
        labels.append(found[0])
        rows.append(found[1])
    if any(len(own) > 1 for own in labels):  # a lone output is the same under any name
        shared = [label for label in labels[-1] if all(label in own for own in labels)]
        for model, own in enumerate(labels):
            rows[model] = rows[model].of_outputs([own.index(label) for label in shared])
    positions = reduce(np.intersect1d, [own.positions for own in rows])
    return [own.at(positions) for own in rows]


def _predictions(source: Source) -> tuple[tuple[Label, ...], OutcomeRows] | None:
    if isinstance(source, BoundModel):
        scale = source.scale.fitted_to([source.raw_predictions])
        labels = tuple(output.label for output in source.outputs)
        return labels, finite_rows(predicted_rows(source, scale))
    if source.outcomes is None or source.outcomes.rows is None:
        return None
    return source.outcomes.labels, source.outcomes.rows


def _with_retrains(
    old: Audit, retrains: Sequence[BoundModel], newest: Draft, same_rows: bool
) -> Audit:
    """The old audit, with a record of how far each of these retrains is from it."""
    records = []
    for number, bound in enumerate(retrains, start=1):
        quick = replace(bound.settings, refits=0, lineups=0, profiles=None, pairs=0)
        draft = draft_audit(replace(bound, settings=quick), like=newest)
        audit = draft.audit
        values = values_of_rows([draft])
        if not (same_rows and has_own_curves(old)):
            audit = finish_audit(draft, moved_pairs([old, audit], same_rows, values))
        audits = with_differences([old, audit], same_rows, values)
        outputs = changes_between(("old", "retrain"), audits).outputs
        if any(output.added or output.dropped or not output.is_judged for output in outputs):
            raise SettingsError(
                f"Retrain {number} reads other features than the old model, or cannot be compared "
                "with it everywhere; give `retrains` that were fitted just as the old model was."
            )
        # They are looked up by the old model's labels.
        records.append(
            tuple(replace(one.measured.moves, label=one.results[0].output.label) for one in outputs)
        )
    return replace(old, retrains=tuple(records))


def _with_title_of(saved: Audit, audit: Audit) -> Audit:
    """
    A site groups versions by title, so the old title is kept.

    The exception is a default title, which names the kind of model, when that kind has changed.
    """
    if audit.about.model == saved.about.model or not has_default_title(saved):
        return replace(audit, title=saved.title)
    return audit
