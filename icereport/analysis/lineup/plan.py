"""Everything that one feature's lineup needs, small enough to send to a worker."""

import hashlib
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from icereport.analysis.lineup.basis import Term, explained_share, feature_term
from icereport.analysis.lineup.families import Family
from icereport.analysis.lineup.learners import Learner
from icereport.analysis.lineup.request import NoLineup
from icereport.analysis.lineup.rows import fitted_rows, shown_rows
from icereport.analysis.lineup.target import Target
from icereport.engine.bound import BoundModel
from icereport.settings import Settings

_OWN_KNOTS = 25
_OTHER_KNOTS = 10
_OTHER_LEVELS = 15
_MOST_OTHERS = 20  # that get a smooth term; the learner sees them all
_SHOWN_STREAM = 0
FOLD_STREAM, DRAW_STREAM, ANSWER_STREAM = 1, 2, 3


@dataclass(frozen=True, eq=False)
class Plan:
    learner: Learner
    family: Family
    rows: pl.DataFrame  # (m) that every refit is fitted on
    y: np.ndarray  # (m, columns)
    weights: np.ndarray | None  # (m)
    grid_values: pl.DataFrame  # (G)
    shown: np.ndarray  # (n) places among `rows`
    shown_in_pool: np.ndarray
    features: list[
        tuple[np.ndarray, bool]
    ]  # each one's positions (m) and whether it is nominal; the tested one first
    settings: Settings  # for sweeping inside a worker
    entropy: int

    @property
    def row_weights(self) -> np.ndarray:
        return np.ones(len(self.y)) if self.weights is None else self.weights

    def rng(self, *stream: int) -> np.random.Generator:
        return np.random.default_rng([self.entropy, *stream])

    def terms(self) -> list[Term]:
        """The tested feature's smooth term, then the others'."""
        own, *others = self.features
        return [feature_term(*own, _OWN_KNOTS), *(_other_term(other) for other in others)]


def plan_for(bound: BoundModel, name: str, learner: Learner, target: Target) -> Plan:
    _require_something_to_test(bound, name)
    feature, table = bound.catalogue.features[name].without_missing(), bound.table
    rows = fitted_rows(bound, target, feature)
    y, weights = target.values[rows], None if table.weights is None else table.weights[rows]
    entropy = _entropy(bound.settings.seed, name, y)
    shown = shown_rows(
        np.ones(len(y)) if weights is None else weights,
        np.random.default_rng([entropy, _SHOWN_STREAM]),
    )
    others = [
        (one.positions[rows], one.axis.nominal)
        for one in bound.catalogue.features.values()
        if one.name != name
    ]
    return Plan(
        learner=learner,
        family=target.family,
        rows=learner.readable(table.frame[rows]),
        y=y,
        weights=weights,
        grid_values=learner.readable(feature.grid_values),
        shown=shown,
        shown_in_pool=rows[shown],
        features=[(feature.positions[rows], feature.axis.nominal), *_most_telling(others, y)],
        settings=replace(Settings(), jobs=1, progress=False, tree_sweep=bound.settings.tree_sweep),
        entropy=entropy,
    )


def _require_something_to_test(bound: BoundModel, name: str) -> None:
    if len(bound.catalogue.features[name].axis.grid) < 2:
        raise NoLineup("Its grid has a single point, so its curves have no shape to compare.")
    if len(bound.catalogue.names) < 2:
        raise NoLineup(
            "It is the model's only feature, so there is nothing for it to interact with."
        )


def _other_term(other: tuple[np.ndarray, bool]) -> Term:
    return feature_term(*other, _OTHER_KNOTS, _OTHER_LEVELS)


def _most_telling(
    others: list[tuple[np.ndarray, bool]], y: np.ndarray
) -> list[tuple[np.ndarray, bool]]:
    if len(others) <= _MOST_OTHERS:
        return others
    return sorted(others, key=lambda other: -explained_share(_other_term(other), y))[:_MOST_OTHERS]


def _entropy(seed: int, name: str, y: np.ndarray) -> int:
    """The data is mixed in, so that knowing the seed does not give the answer away."""
    digest = hashlib.sha256(
        f"{seed} {name} ".encode(errors="replace") + y.astype("<f8").tobytes()
    ).digest()
    return int.from_bytes(digest[:16])
