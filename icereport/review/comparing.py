"""
Audits models side by side, and adds what only a comparison needs while the models are at hand.

That is curves for the rows most affected, and a two-way plot in every model for each pair that
moved. It is all kept in the audits, so a saved comparison opens to the same findings.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import reduce
from typing import Any

import numpy as np

from icereport.curves.bound import BoundModel
from icereport.curves.progress import tracking
from icereport.errors import SettingsError
from icereport.results.audit import Audit, OutputResult
from icereport.results.comparison import Changes
from icereport.results.outcomes import OutcomeRows, RowMoves
from icereport.results.output import Label
from icereport.results.titles import has_default_title
from icereport.review.binding import bind_like, bind_together
from icereport.review.changes import changes_between, output_changes
from icereport.review.profiles import widest_gaps
from icereport.review.strengths import strength_of
from icereport.settings import Settings
from icereport.stats.audit import Draft, draft_audit, finish_audit, run_audit
from icereport.stats.outcomes import finite_rows, predicted_rows
from icereport.stats.size_limit import require_savable

# A model that is still to be audited, or the audit that was saved in its place.
Source = Audit | BoundModel
Names = tuple[str, str]


def compare_models(
    names: Sequence[str],
    models: Sequence[Any],
    X: Any,
    y: Any,
    settings: Settings,
    retrains: Sequence[Any],
) -> Changes:
    """What differs between the models, given oldest first. The first may be a saved `Audit`."""
    old, *newer = models
    sources: list[Source]
    if isinstance(old, Audit):
        sources = [old, *(bind_like(old, model, X, y, settings) for model in newer)]
    else:
        sources = [*bind_together(models, X, y, settings)]
    with tracking(settings):
        drafts = _draft_together(sources)
        audits = [finish_audit(one) if isinstance(one, Draft) else one for one in drafts]
        if not audits[-1].has_row_values:
            audits[-1] = _with_row_moves(sources, audits)
        if retrains:
            audits[0] = _with_retrains(audits[0], retrains, X, y, settings)
        audits = _with_moved_pairs(drafts, audits)
    if isinstance(old, Audit) and not settings.title:
        audits[-1] = _with_title_of(old, audits[-1])
    return changes_between(names, audits)


def _draft_together(sources: Sequence[Source]) -> list[Audit | Draft]:
    """Sweep each model, with profiles of the rows on which the models differ most."""
    for source in sources:
        if isinstance(source, BoundModel):
            require_savable(source, models=len(sources))
    affected = _most_affected_rows(sources)
    return [one if isinstance(one, Audit) else draft_audit(one, affected) for one in sources]


def _with_moved_pairs(drafts: Sequence[Audit | Draft], audits: Sequence[Audit]) -> list[Audit]:
    """The audits, with each pair that moved measured in the first model and in the last."""
    wanted: list[Names] = []
    for output in output_changes(audits):
        wanted += output.moved_pairs
        if not audits[-1].has_row_values:  # then a move shows only between two plots
            wanted += [(pair.feature, pair.partner) for pair in output.moves.pairs]

    completed = list(audits)
    for place in (0, -1):
        draft = drafts[place]
        if isinstance(draft, Draft) and _lacks_a_plot(audits[place], wanted):
            measured = finish_audit(draft, wanted)
            completed[place] = _with_pairs_of(measured, audits[place], keep_own=place == 0)
    return completed


def _lacks_a_plot(audit: Audit, wanted: Sequence[Names]) -> bool:
    for result in audit.outputs:
        for names in wanted:
            strength = strength_of(result, names)
            if strength.plot is None and strength.measured != 0:
                return True
    return False


def _with_pairs_of(measured: Audit, audit: Audit, keep_own: bool) -> Audit:
    """`audit` with the pairs of `measured`. With `keep_own`, its own keep their verdicts."""

    def with_pairs(result: OutputResult, fuller: OutputResult) -> OutputResult:
        pairs = {frozenset(pair.names): pair for pair in fuller.pairs}
        if keep_own:
            pairs |= {frozenset(pair.names): pair for pair in result.pairs}
        strongest_first = sorted(pairs.values(), key=lambda pair: -pair.strength)
        return replace(result, pairs=tuple(strongest_first), pair_estimates=fuller.pair_estimates)

    return replace(audit, outputs=tuple(map(with_pairs, audit.outputs, measured.outputs)))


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


def _with_row_moves(sources: Sequence[Source], audits: Sequence[Audit]) -> Audit:
    """The newest audit, with totals of how far rows moved, since it may not keep the rows."""
    newest = audits[-1]
    outcomes = newest.outcomes
    rows = _shared_predictions([sources[0], sources[-1]])
    if rows is None or outcomes is None or rows[-1].predicted.shape[1] < len(outcomes.labels):
        return newest
    old, new = rows
    moves = RowMoves.between(old.predicted, new.predicted, new.shares, outcomes.threshold)
    moves_from = {audits[0].about.model_hash: moves}
    return replace(newest, outcomes=replace(outcomes, moves_from=moves_from))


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


def _with_retrains(old: Audit, models: Sequence[Any], X: Any, y: Any, settings: Settings) -> Audit:
    """The old audit, with a record of how far each of these retrains is from it."""
    quick = replace(settings, refits=0, lineups=0, profiles=None, also_pairs=(), pairs=0)
    if not old.has_row_values:  # then pairs can be followed only by their two-way plots
        plotted = [pair.names for result in old.outputs for pair in result.pairs]
        quick = replace(quick, also_pairs=tuple(plotted))
    retrains = []
    for number, model in enumerate(models, start=1):
        outputs = output_changes([old, run_audit(bind_like(old, model, X, y, quick))])
        if any(output.added or output.dropped or not output.is_judged for output in outputs):
            raise SettingsError(
                f"Retrain {number} reads other features than the old model, or cannot be compared "
                "with it everywhere; give `retrains` that were fitted just as the old model was."
            )
        # They are looked up by the old model's labels.
        retrains.append(
            tuple(replace(one.moves, label=one.results[0].output.label) for one in outputs)
        )
    return replace(old, retrains=tuple(retrains))


def _with_title_of(saved: Audit, audit: Audit) -> Audit:
    """
    A site groups versions by title, so the old title is kept.

    The exception is a default title, which names the kind of model, when that kind has changed.
    """
    if audit.about.model == saved.about.model or not has_default_title(saved):
        return replace(audit, title=saved.title)
    return audit
