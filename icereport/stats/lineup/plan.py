"""Plans a lineup: independent rows with enough rare events, and all else that a worker needs."""

import hashlib
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from icereport.curves.bound import BoundModel
from icereport.curves.catalogue import Catalogue
from icereport.curves.features import Feature
from icereport.data.table import Grouping, Table
from icereport.models.response_types.families import Family, class_codes
from icereport.models.response_types.target import Target
from icereport.settings import Settings
from icereport.stats.refitting import CannotRefit, Refitter, learner_and_target, require_variety
from icereport.stats.splines import AdditiveTerm, Covariate, explained_share, smooth_term
from icereport.stats.target import CannotScore, regression_target

FEWEST_ROWS = 30
_ROWS_A_CLASS = 5  # one for each fold of the null model
_RARE_SHARE = 0.2  # events in fewer of the rows than this are rare
_SAMPLE_STREAM = 7

# To find rare events, at most so many times `lineup_rows` are taken. A booster that bins its values
# is far quicker on many rows, so it gets more, as far as multiple x columns stays within a limit.
_MOST_MULTIPLE = 3
_MOST_BINNED_MULTIPLE = 20
_BINNED_VALUES = 200

FOLDS = 5
# What a learner is lightened for: three lineups of twenty panels and five folds. Each refit counts
# twice, since a quiz is worth half the wait of the verdicts.
_USUAL_REFITS = 2 * 75
_MOST_CURVES = 100
_POINTS_WORTH_READING_TREES = 200  # on a shorter grid, predicting one panel is the quicker
_OWN_KNOTS = 25
_OTHER_KNOTS = 10
_OTHER_LEVELS = 15
_MOST_OTHERS = 20  # other features that get a smooth term; the learner sees them all

# Each use of random numbers has its own stream, so that the order of the work does not matter.
_SHOWN_STREAM = 0
FOLD_STREAM = 1
DRAW_STREAM = 2
ANSWER_STREAM = 3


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


def find_candidates(bound: BoundModel, learner: Refitter, target: Target) -> Candidates:
    """The usable rows of the table, and how many to take. Raises `CannotRefit`."""
    target, weights = _as_the_model_predicts_it(bound, target)
    rng = np.random.default_rng([bound.settings.seed, _SAMPLE_STREAM])
    shuffled = rng.permutation(target.usable_rows)
    needed = "rows with a target value"
    for groups in sharing_groups(bound.table):
        # Simulated responses know nothing of these groups, so the real ones must not either.
        shuffled = shuffled[_first_of_each(groups[shuffled], 1)]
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


def sharing_groups(table: Table) -> list[np.ndarray]:
    """The table's groups, apart from blocks of time: the simulated responses follow those."""
    if table.groupings:
        return [one.codes for one in table.groupings if one.places is None]
    return [] if table.groups is None else [table.groups]


def _as_the_model_predicts_it(
    bound: BoundModel, target: Target
) -> tuple[Target, np.ndarray | None]:
    """The target with any exposure or offset taken out, and the weights that go with it."""
    table = bound.table
    if table.exposure is None and table.offset is None and not bound.model.objective.fitted_with:
        if table.weights is not None:
            target = target.weighted(table.weights)
        return target, table.weights
    if target.classes:
        raise CannotRefit("A classifier cannot be refitted with an exposure or an offset.")
    try:
        rates = regression_target(bound)
    except CannotScore as error:
        raise CannotRefit(str(error)) from None
    return replace(rates, family=target.family), rates.weights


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


def _most_multiple(learner: Refitter, columns: int) -> int:
    if not learner.bins_values:
        return _MOST_MULTIPLE
    return int(np.clip(_BINNED_VALUES // columns, _MOST_MULTIPLE, _MOST_BINNED_MULTIPLE))


def _first_of_each(values: np.ndarray, count: int) -> np.ndarray:
    """A mask of the first `count` occurrences of each value."""
    occurrence = pl.int_range(pl.len()).over("value")
    return pl.DataFrame({"value": values}).select(occurrence < count).to_series().to_numpy()


@dataclass(frozen=True, eq=False)
class Plan:
    """One feature's lineup: every refit sees the same m rows, and n of them are drawn."""

    learner: Refitter
    rows: pl.DataFrame  # (m)
    y: np.ndarray  # (m, columns)
    weights: np.ndarray | None  # (m)
    grid_values: pl.DataFrame  # (G)
    shown: np.ndarray  # (n) indices into `rows`
    shown_in_table: np.ndarray  # (n) the same rows' indices in the whole table
    tested: Covariate
    others: list[Covariate]
    residuals: str  # "flip" or "permute"
    settings: Settings  # for sweeping inside a worker
    entropy: int  # seeds every random choice
    events: int | None = None  # in the rows, if they were taken to hold enough of them
    order: Grouping | None = None  # of the m rows in time, if neighbours there are not independent

    @property
    def family(self) -> Family:
        """The family of the response."""
        return self.learner.family

    @property
    def row_weights(self) -> np.ndarray:
        """(m) the weights, or ones if there are none."""
        return _or_ones(self.weights, len(self.y))

    def rng(self, *stream: int) -> np.random.Generator:
        """The random numbers of one stream, from its start."""
        return np.random.default_rng([self.entropy, *stream])

    def terms(self) -> list[AdditiveTerm]:
        """The tested feature's smooth term, then the others'."""
        own = smooth_term(self.tested.values, self.tested.nominal, _OWN_KNOTS)
        return [own, *map(_other_term, self.others)]


def lineup_learner(bound: BoundModel) -> tuple[Refitter, Candidates]:
    """What all of a model's lineups refit, and to what. Raises `CannotRefit`."""
    if bound.scale.kind.no_lineup_reason is not None:
        raise CannotRefit(bound.scale.kind.no_lineup_reason)
    # The count is that of the usual lineups, so that a lineup does not depend on the others.
    learner, target = learner_and_target(bound, bound.settings.lineup_rows, "lineup", _USUAL_REFITS)
    candidates = find_candidates(bound, learner, target)
    if candidates.is_event is not None:  # on more rows, the learner may have to be lighter
        learner, _ = learner_and_target(bound, candidates.count, "lineup", _USUAL_REFITS)
    return replace(learner, family=candidates.target.family), candidates


def plan_for(bound: BoundModel, name: str, learner: Refitter, candidates: Candidates) -> Plan:
    """The plan for the lineup of feature `name`. Raises `CannotRefit` if it can have none."""
    _require_something_to_test(bound.catalogue, name)
    feature = bound.catalogue.features[name].without_missing()
    rows = candidates.rows_for(feature)
    require_variety(candidates.target, rows, purpose="lineup")
    y = candidates.target.values[rows]
    weights = None
    if candidates.weights is not None:
        weights = candidates.weights[rows]
    events = None
    if candidates.is_event is not None:
        events = int(candidates.is_event[rows].sum())
    entropy = _entropy(bound.settings.seed, name, y)
    shown = _shown_rows(_or_ones(weights, len(y)), np.random.default_rng([entropy, _SHOWN_STREAM]))
    others = [
        Covariate(other.positions[rows], other.axis.nominal)
        for other in bound.catalogue.features.values()
        if other.name != name
    ]
    return Plan(
        learner=learner,
        rows=learner.readable(bound.table.frame[rows]),
        y=y,
        weights=weights,
        grid_values=learner.readable(feature.grid_values),
        shown=shown,
        shown_in_table=rows[shown],
        tested=Covariate(feature.positions[rows], feature.axis.nominal),
        others=_most_predictive(others, y),
        residuals=bound.settings.lineup_residuals,
        settings=_sweep_settings(bound.settings, feature),
        entropy=entropy,
        events=events,
        order=_order_of(bound.table, rows),
    )


def _order_of(table: Table, rows: np.ndarray) -> Grouping | None:
    for one in table.groupings:
        if one.places is not None:
            return Grouping(one.found, one.codes[rows], one.places[rows])
    return None


def _sweep_settings(settings: Settings, feature: Feature) -> Settings:
    tree_sweep = settings.tree_sweep and len(feature.axis.grid) >= _POINTS_WORTH_READING_TREES
    return Settings(jobs=1, progress=False, tree_sweep=tree_sweep)


def _require_something_to_test(catalogue: Catalogue, name: str) -> None:
    if len(catalogue.features[name].axis.grid) < 2:
        raise CannotRefit("Its grid has a single point, so its curves have no shape to compare.")
    if len(catalogue.names) < 2:
        raise CannotRefit(
            "It is the model's only feature, so there is nothing for it to interact with."
        )


def _shown_rows(weights: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A sample without replacement. A reader cannot weigh curves, so heavy rows are likelier."""
    keys = rng.exponential(size=len(weights)) / weights
    return np.sort(np.argsort(keys)[:_MOST_CURVES])


def _or_ones(weights: np.ndarray | None, rows: int) -> np.ndarray:
    if weights is None:
        return np.ones(rows)
    return weights


def _other_term(other: Covariate) -> AdditiveTerm:
    return smooth_term(other.values, other.nominal, _OTHER_KNOTS, _OTHER_LEVELS)


def _most_predictive(others: list[Covariate], y: np.ndarray) -> list[Covariate]:
    if len(others) <= _MOST_OTHERS:
        return others
    best_first = sorted(others, key=lambda other: -explained_share(_other_term(other), y))
    return best_first[:_MOST_OTHERS]


def _entropy(seed: int, name: str, y: np.ndarray) -> int:
    """The data is mixed in, so that knowing the seed does not give the answer away."""
    text = f"{seed} {name} ".encode(errors="replace")
    digest = hashlib.sha256(text + y.astype("<f8").tobytes()).digest()
    return int.from_bytes(digest[:16])
