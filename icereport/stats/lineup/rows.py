"""Chooses the rows that a lineup's refits see: independent ones, with enough rare events."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from icereport.curves.bound import BoundModel
from icereport.curves.features import Feature
from icereport.models.response_types.families import class_codes
from icereport.models.response_types.target import Target
from icereport.stats.evidence.responses import read_observed
from icereport.stats.refitting import CannotRefit, Learner, usable_rows
from icereport.stats.scoring import CannotScore

FEWEST_ROWS = 30
_ROWS_A_CLASS = 5  # one for each fold of the null model
_RARE_SHARE = 0.2  # events in fewer of the rows than this are rare
_SAMPLE_STREAM = 7

# To find rare events, at most so many times `lineup_rows` are taken. A booster that bins its values
# is far quicker on many rows, so it gets more, as far as multiple x columns stays within a limit.
_MOST_MULTIPLE = 3
_MOST_BINNED_MULTIPLE = 20
_BINNED_VALUES = 200


@dataclass(frozen=True, eq=False)
class Candidates:
    """The rows that a model's lineups can be fitted to."""

    target: Target  # for every row of the table, as a rate if the table has an exposure
    weights: np.ndarray | None  # (table rows)
    shuffled: np.ndarray  # indices in the table, in the order in which they are taken
    count: int  # how many are taken, unless more are needed to cover every class and level
    is_event: np.ndarray | None = None  # (table rows), if rows are taken for their rare events

    def rows_for(self, feature: Feature) -> np.ndarray:
        """Sorted indices of a sample that leaves out no class and no level of the grid."""
        shuffled = self.shuffled
        is_needed = np.zeros(len(shuffled), dtype=bool)
        if feature.axis.histogram is None:  # the grid points are the feature's own values
            positions = feature.positions[shuffled]
            is_needed |= _first_of_each(positions, 1) & np.isin(positions, feature.axis.positions)
        if self.target.classes:
            is_needed |= _first_of_each(class_codes(self.target.values[shuffled]), _ROWS_A_CLASS)
        count = max(self.count, int(is_needed.sum()))
        needed_first = np.argsort(~is_needed, kind="stable")
        return np.sort(shuffled[needed_first[:count]])


def find_candidates(bound: BoundModel, learner: Learner, target: Target) -> Candidates:
    """The usable rows of the table, and how many to take. Raises `CannotRefit`."""
    target, weights = _as_the_model_predicts_it(bound, target)
    rng = np.random.default_rng([bound.settings.seed, _SAMPLE_STREAM])
    shuffled = rng.permutation(usable_rows(target, weights))
    needed = "rows with a target value"
    if bound.table.groups is not None:
        # Simulated responses are independent, so the real ones must be too.
        shuffled = shuffled[_first_of_each(bound.table.groups[shuffled], 1)]
        needed = "groups, as it takes one row from each"
    if len(shuffled) < FEWEST_ROWS:
        raise CannotRefit(f"A lineup needs {FEWEST_ROWS} {needed}, and there are {len(shuffled)}.")

    wanted = bound.settings.lineup_rows
    is_event = _rare_events(target, shuffled)
    if is_event is None or len(shuffled) <= wanted:
        return Candidates(target, weights, shuffled, wanted)
    most = wanted * _most_multiple(learner, bound.table.frame.width)
    events_so_far = np.cumsum(is_event[shuffled])
    count = int(np.searchsorted(events_so_far, wanted)) + 1
    if min(count, len(shuffled)) > most and target.classes:
        # A surplus of events only shifts log-odds, so it makes no interaction. In amounts it would.
        goes_first = is_event[shuffled] & (events_so_far <= wanted)
        shuffled = shuffled[np.argsort(~goes_first, kind="stable")]
    # Flipped residuals would be nothing like a few large amounts among zeros.
    target = replace(target, family=target.family.kept_nonnegative())
    return Candidates(target, weights, shuffled, min(count, most), is_event)


def _as_the_model_predicts_it(
    bound: BoundModel, target: Target
) -> tuple[Target, np.ndarray | None]:
    """The target with any exposure or offset taken out, and the weights that go with it."""
    table = bound.table
    if table.exposure is None and table.offset is None and not bound.model.fitted_with:
        return target, table.weights
    if target.classes:
        raise CannotRefit("A classifier cannot be refitted with an exposure or an offset.")
    try:
        observed = read_observed(bound)
    except CannotScore as error:
        raise CannotRefit(str(error)) from None
    return replace(target, values=observed.values), observed.weights


def _rare_events(target: Target, rows: np.ndarray) -> np.ndarray | None:
    """(table rows) a mask of all but the zeros or the commonest class. None if that is not rare."""
    if target.classes:
        codes = class_codes(target.values)
        is_event = codes != np.bincount(codes[rows]).argmax()
    else:
        is_event = (target.values != 0).any(axis=1)
    if is_event[rows].mean() >= _RARE_SHARE or (target.values[rows] < 0).any():
        return None
    return is_event


def _most_multiple(learner: Learner, columns: int) -> int:
    if not learner.bins_values:
        return _MOST_MULTIPLE
    return int(np.clip(_BINNED_VALUES // columns, _MOST_MULTIPLE, _MOST_BINNED_MULTIPLE))


def _first_of_each(values: np.ndarray, count: int) -> np.ndarray:
    """A mask of the first `count` occurrences of each value."""
    occurrence = pl.int_range(pl.len()).over("value")
    return pl.DataFrame({"value": values}).select(occurrence < count).to_series().to_numpy()
