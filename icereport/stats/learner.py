"""Describes a model's learner for the advice: the columns that it gets, and what to keep apart."""

from collections.abc import Iterator, Sequence
from functools import cache, partial
from typing import Literal

import numpy as np
from sklearn.ensemble import HistGradientBoostingRegressor

from icereport.curves.batched import changed_rows
from icereport.curves.bound import BoundModel
from icereport.data.levels import are_numbers
from icereport.models.estimators import Estimator
from icereport.models.origins import InputOrigin, input_origins
from icereport.models.scales import choose_scale
from icereport.models.trees import Unreadable, as_floats, with_codes
from icereport.process import silence_warnings
from icereport.results.audit import OutputResult
from icereport.results.learner import BOOSTERS, BoosterColumn, Learner

Names = tuple[str, ...]
_MOST_COLUMNS = 2000  # the constraints look at every pair


def describe_learner(bound: BoundModel, results: Sequence[OutputResult]) -> Learner | None:
    """None if it takes neither constraints nor terms, or if its columns cannot be traced."""
    model = bound.model
    kind = model.learner_kind()
    if kind is None:
        return None
    if kind not in BOOSTERS or not isinstance(model, Estimator):
        return Learner(kind, dict(_value_forms(bound)))
    try:
        origins = input_origins(bound.table.layout, bound.table.frame.columns, model.steps)
    except Unreadable:
        return None
    if len(origins) > _MOST_COLUMNS:
        return None

    columns = _booster_columns(bound, model, origins)
    own = model.constraints()
    groups = None
    if own.groups is not None:
        groups = tuple(_features_in(group, columns) for group in own.groups)
    names, _ = model.fitted_columns()
    takes_names = names is not None and list(zip(names)) == [one.features for one in columns]
    contradicted, kept_pairs = _verdicts(bound, results)
    has_two_classes = model.output.is_classifier and len(model.labels) == 2
    return Learner(
        kind,
        columns=columns,
        takes_names=takes_names,
        falling_output=str(model.labels[0]) if has_two_classes else None,
        groups=groups,
        pairs_only=own.pairs_only,
        contradicted=contradicted,
        kept_pairs=kept_pairs,
    )


def _value_forms(bound: BoundModel) -> Iterator[tuple[str, Literal["number", "text", "bare"]]]:
    for name in bound.table.frame.columns:
        if name not in bound.catalogue.features:
            continue
        levels = bound.table.layout.levels.get(name)
        if levels is None:
            if bound.table.frame.schema[name].is_numeric():
                yield name, "number"
        elif are_numbers(levels.values):
            yield name, "bare"
        elif all(isinstance(value, str) for value in levels.values):
            yield name, "text"


# A booster's columns


def _booster_columns(
    bound: BoundModel, model: Estimator, origins: list[InputOrigin]
) -> tuple[BoosterColumn, ...]:
    positions = range(len(origins))
    needs = model.fitted_requirements(positions, lambda _: ())
    categorical = {at for at, need in needs.items() if need.kind == "level" and not need.ordered}
    in_order = list(positions)
    if categorical and model.learner_kind() == "histogram_boosting" and _counts_categories_first():
        in_order.sort(key=lambda position: position not in categorical)
    in_groups = np.argsort(in_order).tolist()

    # One sign holds every class's margin, which says nothing of a probability among several. And
    # for a median or a quantile, a booster refuses signs or sets its leaves afterwards.
    is_one_margin = len(model.labels) <= 2 and not model.output.multi_label
    takes_signs = is_one_margin and model.objective.loss not in ("absolute", "quantile")
    signs = model.constraints().signs
    feature_of = bound.catalogue.feature_of
    tried = cache(partial(_tried_trends, bound, model))
    columns = []
    for position, origin in enumerate(origins):
        features = tuple(sorted({feature_of[name] for name in origin.columns & feature_of.keys()}))
        trend = origin.trend
        if not takes_signs or position in categorical or len(features) != 1:
            trend = None
        elif trend is None or features[0] not in bound.table.frame.columns:
            trend = tried(features[0]).get(position)
        columns.append(BoosterColumn(features, in_groups[position], trend, signs.get(position, 0)))
    return tuple(columns)


def _tried_trends(bound: BoundModel, model: Estimator, name: str) -> dict[int, int]:
    """The trend of each column that has one along a feature's grid, if that is in an order."""
    feature = bound.catalogue.features.get(name)
    if feature is None or (feature.axis.nominal and not feature.axis.ordered):
        return {}
    rows = changed_rows(bound.rows.head(1), feature.without_missing().grid_values)
    try:
        with silence_warnings:
            given = model.through_steps(bound.table.layout.build(rows))
        steps = np.diff(as_floats(with_codes(given, lambda *_: None), np.float64), axis=0)
    except (TypeError, ValueError):  # a step refuses some value of the grid, or a column is text
        return {}
    never_falls, never_rises = np.all(steps >= 0, axis=0), np.all(steps <= 0, axis=0)
    trends = never_falls.astype(int) - never_rises
    return {at: int(trends[at]) for at in np.flatnonzero(never_falls | never_rises).tolist()}


@cache
def _counts_categories_first() -> bool:
    """
    Whether histogram boosting applies `interaction_cst` after it moves its categories to the front.

    That is against its manual, so any version may mend it. This fits one small tree to see.
    """
    corners = np.indices((2, 2, 2)).reshape(3, -1).T
    model = HistGradientBoostingRegressor(
        max_iter=1, min_samples_leaf=1, categorical_features=[2], interaction_cst=[[0, 1], [2]]
    )
    predicted = model.fit(corners, corners[:, 0] * corners[:, 1]).predict(corners)
    by_corner = predicted.reshape(2, 2, 2)
    return bool(np.allclose(np.diff(np.diff(by_corner, axis=0), axis=1), 0))


def _features_in(group: set[int], columns: Sequence[BoosterColumn]) -> Names:
    held = [column for column in columns if column.group_position in group]
    return tuple(dict.fromkeys(name for column in held for name in column.features))


# What the data says


def _verdicts(
    bound: BoundModel, results: Sequence[OutputResult]
) -> tuple[tuple[Names, ...], tuple[Names, ...]]:
    """The features and pairs that are contradicted and never upheld, and the pairs to keep."""
    # Constraints act on every class's margin, so verdicts on less, or on another scale, cannot say.
    own_scale = choose_scale("auto", bound.model, bound.raw_predictions)
    is_whole = len(results) >= len(own_scale.kind.default_columns(len(bound.model.labels)))
    if own_scale.name != bound.scale.name or not is_whole:
        return (), ()

    contradicted: list[Names] = []
    upheld: list[Names] = []
    for result in results:
        claims = [((one.name,), one.evidence) for one in result.features]
        tested = [*claims, *((tuple(sorted(pair.names)), pair.evidence) for pair in result.pairs)]
        own = [names for names, said in tested if said and said.verdict == "contradicted"]
        contradicted += own
        upheld += [names for names, said in tested if said and said.verdict != "contradicted"]
        misses = result.missed.misses if result.missed else ()
        upheld += [
            tuple(sorted(side.name for side in miss.sides)) for miss in misses if miss.partner
        ]
        # A confirmed feature needs its partner, though most of what the partner does may be noise.
        for feature in result.features:
            if feature.partner and feature.evidence and feature.evidence.verdict == "confirmed":
                names = tuple(sorted((feature.name, feature.partner)))
                upheld += [] if names in own else [names]
    return (
        tuple(names for names in dict.fromkeys(contradicted) if names not in upheld),
        tuple(names for names in dict.fromkeys(upheld) if len(names) == 2),
    )
