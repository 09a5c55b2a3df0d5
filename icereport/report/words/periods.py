"""Words a comparison of reports of different rows: what the rows did, and what the model did."""

import numpy as np

from icereport.report.words.outcomes import signed
from icereport.report.words.sentence import Name, Sentence, feature_link, joined, percent, say
from icereport.results.axis import Axis, rough_text
from icereport.results.comparison import Changes, OutputChanges
from icereport.results.differences import Drift

_QUANTILES = {"median": 0.5, "lower quartile": 0.25, "upper quartile": 0.75}


def cause_sentence(changes: Changes, output: OutputChanges) -> Sentence:
    """Whether what moved is the model's doing or the rows', as far as that can be told."""
    rows = output.measured.rows_change
    assert rows is not None
    mean_moved = bool({"mean", "decisions"} & set(output.overall))
    chiefly = say("")
    if mean_moved and rows.chief_feature is not None:
        chiefly = say(", chiefly through {}", Name(rows.chief_feature))
    if rows.same_model:
        template = "It is one model on different rows, so whatever moved is due to the rows{}."
        return say(template, chiefly)
    if not rows.comparable:
        return say(
            "The rows differ too much to tell a change of model from a change of rows; "
            "to tell, compare both models on one table."
        )

    said = [say("The reports are of different rows.")]
    if any(change.kind for change in output.features) or output.interactions:
        said.append(say("That cannot explain the changes in the curves, so they are the model’s."))
    if mean_moved and rows.by_rows is not None:
        mean = output.results[-1].output.quantity(unnamed=True)
        by_model = "any part of the model’s is too small to tell"
        if rows.by_model is not None:
            by_model = f"the model moved it by about {signed(rows.by_model)}"
        template = "The rows moved the mean {} by about {}{}; {}."
        said.append(say(template, mean, signed(rows.by_rows), chiefly, by_model))
    if len(said) == 1:
        said.append(say("They cannot tell which model is better, or who is affected."))
    return joined(said)


def drift_sentence(output: OutputChanges, drift: Drift) -> Sentence:
    """How one feature's values differ in the newer rows."""
    old, new = (output.results[place].by_name[drift.feature].axis for place in (0, -1))
    if abs(new.missing_share - old.missing_share) >= drift.distance / 2:
        course = _shares("it is missing in", old.missing_share, new.missing_share)
    elif new.nominal:
        course = _level_that_moved_most(old, new)
    else:
        course = _quantile_that_moved(old, new)
    link = feature_link(drift.feature)
    return say("The rows have shifted along {}: {}.", Name(drift.feature), course, link=link)


def _shares(opening: str | Sentence, before: float, after: float) -> Sentence:
    return say("{} {} of them, where it was {}", opening, percent(after), percent(before))


def _level_that_moved_most(old: Axis, new: Axis) -> Sentence:
    before, after = (dict(zip(axis.levels, axis.shares, strict=True)) for axis in (old, new))
    shares = {level: (before.get(level, 0), after.get(level, 0)) for level in before | after}
    level = max(shares, key=lambda level: abs(shares[level][1] - shares[level][0]))
    return _shares(say("it is {} in", Name(level)), *shares[level])


def _quantile_that_moved(old: Axis, new: Axis) -> Sentence:
    """The median or, if that has stayed, a quartile."""
    for name, share in _QUANTILES.items():
        before, after = (_quantile_text(axis, share) for axis in (old, new))
        if before != after:
            return say("its {} went from {} to {}", name, before, after)
    return say("its values are spread in another way")


def _quantile_text(axis: Axis, share: float) -> str:
    position = axis.positions[np.searchsorted(np.cumsum(axis.shares), share)]
    if axis.kind in ("number", "integer") and np.ptp(axis.positions) > abs(position) / 2:
        return rough_text(position)
    return axis.spoken(position)  # a year or a date keeps the digits that tell it apart
