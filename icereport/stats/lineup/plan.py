"""Gathers all that a worker needs to make one feature's lineup."""

import hashlib
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from icereport.curves.bound import BoundModel
from icereport.curves.features import Feature
from icereport.models.response_types.families import Family
from icereport.settings import Settings
from icereport.stats.lineup.rows import Candidates, find_candidates
from icereport.stats.lineup.terms import FeatureValues, Term, explained_share, feature_term
from icereport.stats.refitting import CannotRefit, Learner, learner_and_target, require_variety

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
class Plan:
    """One feature's lineup: every refit sees the same m rows, and n of them are drawn."""

    learner: Learner
    rows: pl.DataFrame  # (m)
    y: np.ndarray  # (m, columns)
    weights: np.ndarray | None  # (m)
    grid_values: pl.DataFrame  # (G)
    shown: np.ndarray  # (n) indices into `rows`
    shown_in_table: np.ndarray  # (n) the same rows' indices in the whole table
    tested: FeatureValues
    others: list[FeatureValues]
    residuals: str  # "flip" or "permute"
    settings: Settings  # for sweeping inside a worker
    entropy: int  # seeds every random choice
    events: int | None = None  # in the rows, if they were taken to hold enough of them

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

    def terms(self) -> list[Term]:
        """The tested feature's smooth term, then the others'."""
        own = feature_term(self.tested.positions, self.tested.nominal, _OWN_KNOTS)
        return [own, *map(_other_term, self.others)]


def lineup_learner(bound: BoundModel) -> tuple[Learner, Candidates]:
    """What all of a model's lineups refit, and to what. Raises `CannotRefit`."""
    # The count is that of the usual lineups, so that a lineup does not depend on the others.
    learner, target = learner_and_target(bound, bound.settings.lineup_rows, "lineup", _USUAL_REFITS)
    candidates = find_candidates(bound, learner, target)
    if candidates.is_event is not None:  # on more rows, the learner may have to be lighter
        learner, _ = learner_and_target(bound, candidates.count, "lineup", _USUAL_REFITS)
    return replace(learner, family=candidates.target.family), candidates


def plan_for(bound: BoundModel, name: str, learner: Learner, candidates: Candidates) -> Plan:
    """The plan for the lineup of feature `name`. Raises `CannotRefit` if it can have none."""
    _require_something_to_test(bound, name)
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
        FeatureValues(other.positions[rows], other.axis.nominal)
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
        tested=FeatureValues(feature.positions[rows], feature.axis.nominal),
        others=_most_predictive(others, y),
        residuals=bound.settings.lineup_residuals,
        settings=_sweep_settings(bound.settings, feature),
        entropy=entropy,
        events=events,
    )


def _sweep_settings(settings: Settings, feature: Feature) -> Settings:
    tree_sweep = settings.tree_sweep and len(feature.axis.grid) >= _POINTS_WORTH_READING_TREES
    return replace(Settings(), jobs=1, progress=False, tree_sweep=tree_sweep)


def _require_something_to_test(bound: BoundModel, name: str) -> None:
    if len(bound.catalogue.features[name].axis.grid) < 2:
        raise CannotRefit("Its grid has a single point, so its curves have no shape to compare.")
    if len(bound.catalogue.names) < 2:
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


def _other_term(other: FeatureValues) -> Term:
    return feature_term(other.positions, other.nominal, _OTHER_KNOTS, _OTHER_LEVELS)


def _most_predictive(others: list[FeatureValues], y: np.ndarray) -> list[FeatureValues]:
    if len(others) <= _MOST_OTHERS:
        return others
    best_first = sorted(others, key=lambda other: -explained_share(_other_term(other), y))
    return best_first[:_MOST_OTHERS]


def _entropy(seed: int, name: str, y: np.ndarray) -> int:
    """The data is mixed in, so that knowing the seed does not give the answer away."""
    text = f"{seed} {name} ".encode(errors="replace")
    digest = hashlib.sha256(text + y.astype("<f8").tobytes()).digest()
    return int.from_bytes(digest[:16])
