"""Says what a comparison could not cover, and what an old report lacks."""

from collections.abc import Iterator, Sequence

from icereport.errors import listing
from icereport.results.audit import Audit
from icereport.results.comparison import OutputChanges


def comparison_notes(
    names: Sequence[str], audits: Sequence[Audit], output: OutputChanges, unshared: Sequence[str]
) -> tuple[str, ...]:
    """Each audit's own cautions, then whatever the comparison had to leave out."""
    notes = _own_notes(names, audits)
    notes += _left_out(names, audits, output, unshared)
    notes += _lacking(names[0], audits, output)
    return tuple(notes)


def _own_notes(names: Sequence[str], audits: Sequence[Audit]) -> list[str]:
    """A caution that every audit has is given once. Any other bears its model's name."""
    cautions = [dict.fromkeys((*audit.unreliable, *audit.notes)) for audit in audits]
    shared = [note for note in cautions[-1] if all(note in own for own in cautions)]
    notes = list(shared)
    for name, own in zip(names, cautions, strict=True):
        notes += [f"{name}: {note}" for note in own if note not in shared]
    return notes


def _left_out(
    names: Sequence[str], audits: Sequence[Audit], output: OutputChanges, unshared: Sequence[str]
) -> Iterator[str]:
    swept = [feature for result in output.results for feature in result.features]
    compared = {change.name for change in output.features}
    unaligned = sorted({feature.name for feature in swept} - compared)
    if unaligned:
        yield (
            f"Not compared, because the models take different values of them: {listing(unaligned)}."
        )
    if unshared:
        yield f"Not compared, because not every report has them: {listing(unshared)}."
    for name, audit, result in zip(names, audits, output.results, strict=True):
        if result.unswept > len(result.with_gaps):
            yield f"{name}: some features have no curves, so they are not compared."
        if audit.outcomes is not None and audit.outcomes.unpredicted:
            count = audit.outcomes.unpredicted
            yield f"{name}: {count:,} of the rows got no finite prediction, and are left out."
    if output.outcomes is not None and output.outcomes.wild_count:
        yield (
            f"The outcomes leave out {output.outcomes.wild_count:,} of the rows, "
            "which every model puts so far from the rest that they would swamp the means."
        )
    if any(feature.clipped_share for feature in swept):
        yield (
            "Some probabilities are exactly 0 or 1 and were clipped, "
            "which can exaggerate a difference."
        )


def _lacking(name: str, audits: Sequence[Audit], output: OutputChanges) -> Iterator[str]:
    old = audits[0]
    outcomes = output.outcomes
    if old.outcomes is None:
        about = old.about
        lacks = ["any measure of retraining noise", "the sizes of its weaker pairs"]
        if outcomes is None:
            lacks.insert(0, "its predictions on the response scale")
        elif about.computed_rows < about.total_rows:
            lacks.insert(0, f"predictions beyond its {about.computed_rows:,} sampled rows")
        yield (
            f"The {name} report was saved by an earlier version, so it lacks "
            f"{', '.join(lacks[:-1])} and {lacks[-1]}; build it again to compare in full."
        )
    elif outcomes is not None and outcomes.typical_move is None:
        yield (
            f"The {name} report holds no row values, so it cannot say how far single rows moved "
            "or how many decisions flipped; compare with the model itself to see that."
        )
