"""Writes an audit's notes: what the reader should know about the model, the rows and the curves."""

from collections.abc import Sequence

import numpy as np

from icereport.curves.bound import BoundModel
from icereport.curves.swept import SweptCurves
from icereport.data.derived.suggesting import derived_notes

_MOST_NAMED_ROWS = 5


def audit_notes(
    bound: BoundModel, swept: SweptCurves, is_wild: np.ndarray, others: Sequence[str]
) -> tuple[str, ...]:
    """Each note once. `is_wild` marks the sampled rows whose predictions are far from the rest."""
    notes = [*bound.model.notes, *bound.table.notes, *derived_notes(bound.table, bound.settings)]
    for name, where in swept.gaps.items():
        notes.append(f"Along {name}, {where}. Its curves have gaps there, so it is not judged.")
    if is_wild.any():
        notes.append(_wild_row_note(bound, is_wild))
    return tuple(dict.fromkeys([*notes, *others]))


def _wild_row_note(bound: BoundModel, is_wild: np.ndarray) -> str:
    rows = bound.row_names(bound.sample[is_wild])
    which = ""
    if bound.settings.row_values:
        names = ", ".join(rows[:_MOST_NAMED_ROWS])
        if len(rows) > _MOST_NAMED_ROWS:
            names += "…"
        which = f" ({names})"
    return (
        f"Predictions are extremely far from the rest for {len(rows):,} of {len(is_wild):,} "
        f"rows{which}. Look there for a code such as 999999. "
        "Average curves, scores and tolerances leave such rows out."
    )
