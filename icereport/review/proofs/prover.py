"""Decides one rule for one model: a quick proof, a real witness, and then a search of the trees."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import islice, product
from typing import Literal

import numpy as np
import polars as pl

from icereport.curves.bound import BoundModel
from icereport.errors import ModelError
from icereport.models.linear import Coefficients
from icereport.models.origins import input_origins, inputs_by_feature
from icereport.models.pipelines import unwrap
from icereport.models.trees import Ensemble, Unreadable
from icereport.results.output import Output
from icereport.review.proofs.declared import DeclaredRules, direction_of, interaction_rules
from icereport.review.proofs.margins import MarginSums, on_scale, raw_is_margin
from icereport.review.proofs.opened import OpenedModel, open_model
from icereport.review.proofs.splits import Box, Budget, FallSearch, Splits
from icereport.review.proofs.values import FeatureValues, is_ordered, spread_over
from icereport.review.proofs.witnesses import (
    Counterexample,
    WitnessSearch,
    least_alike,
    pair_breach,
    widest_move,
    worst_fall,
    worst_fall_to_last,
)

# The rules that forbid a fall (1) or a rise (-1), along a feature or when it is blanked.
_DIRECTIONS = {"increasing": 1, "decreasing": -1}
_BLANKS = {"no_fall_if_missing": 1, "no_rise_if_missing": -1}
_PROVABLE_RULES = (*_DIRECTIONS, *_BLANKS, "unused", "additive", "forbidden_pairs")

_FIRST_ROWS = 200  # real rows that are tried before the trees are searched
_MOST_VALUES = 256  # that are tried in each of many rows
_PAIR_VALUES = 6  # the same, for each feature of a pair
_MOST_LEADS = 30  # boxes or paths for which rows are made up
_QUICK_WORK = 20_000  # the budget of a search that seeks no witness
_NO_WITNESS = "it could not be proved, and no rows were found that break it"


@dataclass(frozen=True, eq=False)
class Proof:
    """What is known of a rule."""

    status: Literal["proved", "refuted", "undecided"]
    witness: Counterexample | None = None  # if it is refuted
    reason: str = ""  # why it is undecided, as a clause in lower case


@dataclass(frozen=True, eq=False)
class _Prediction:
    """One of the model's predictions, on one scale."""

    sums: MarginSums
    column: int
    is_raw: bool
    shows_sums: bool = True  # false for a margin that the model gives only through its link


class Prover:
    """Proves rules for any bound model. It reads the model once, so keep it for all the rules."""

    def __init__(self, bound: BoundModel) -> None:
        self._bound = bound
        self._sweeper = bound.sweeper.aside()
        self._features: dict[str, FeatureValues] = {}
        self._partners_by_margins: dict[tuple[int, ...], dict[str, set[str]]] = {}

    @property
    def obstacle(self) -> str | None:
        """Why nothing can be proved of this model. None if its parts could be read."""
        return self._opened if isinstance(self._opened, str) else None

    def prove(
        self, rule: str, names: Sequence[str], output: Output | None, tolerance: float = 0.0
    ) -> Proof:
        """
        Decide a rule for a feature, or for the two features of a forbidden pair.

        `output` is one of the bound model's, and is judged on the report's scale. None stands for
        all the model's raw predictions, such as each class's margin, which is what its declared
        constraints speak of. A proof allows no breach at all, and a witness must show one above
        `tolerance` and above rounding, so a smaller breach is undecided.
        """
        try:
            features = self._subjects(rule, names)
            predictions = self._predictions(output)
        except Unreadable as reason:
            return Proof("undecided", reason=str(reason))

        proof = Proof("proved")
        for prediction in predictions:
            try:
                witness = self._decide(rule, features, prediction, tolerance)
            except Unreadable as reason:
                proof = Proof("undecided", reason=str(reason))
                continue
            if witness is not None:
                return Proof("refuted", witness)
        return proof

    def is_proved(self, rule: str, names: Sequence[str], output: Output | None) -> bool:
        """As `prove`, but it searches little and seeks no witness, so it suits many rules."""
        try:
            features = self._subjects(rule, names)
            return all(
                self._is_quickly_proved(rule, features, one) for one in self._predictions(output)
            )
        except Unreadable:
            return False

    def values_between_splits(self, name: str) -> pl.DataFrame | None:
        """A feature's values, one in each cell between the thresholds. None without trees."""
        try:
            return None if self._splits is None else self._feature(name).present
        except Unreadable:
            return None

    def declared(self) -> DeclaredRules | None:
        """What its own parameters promise. None if nothing, or if its file left them out."""
        bound = self._bound
        constraints = bound.model.constraints()
        if not constraints:
            return None
        steps = unwrap(bound.model.estimator).steps
        try:
            origins = input_origins(bound.table.layout, bound.table.frame.columns, steps)
        except Unreadable as reason:
            return DeclaredRules(unstated=[f"its constraints cannot be traced, since {reason}"])
        inputs = inputs_by_feature(origins, bound.catalogue.feature_of)

        found = DeclaredRules()
        for name, positions in inputs.items():
            signs = {at: constraints.signs[at] for at in positions & constraints.signs.keys()}
            if not signs:
                continue
            direction = direction_of(positions, origins, constraints)
            if direction is not None and is_ordered(bound.table, name):
                found.rules.append((direction, (name,)))
                continue
            promises = found.proved if self._keeps_signs(signs) else found.unstated
            promises.append(f"it is monotone in the columns that it makes of {name}")
        if constraints.groups is not None:
            found.rules.extend(interaction_rules(inputs, constraints.groups))
        if constraints.pairs_only:
            splits = None if self.obstacle else self._splits
            is_kept = splits is not None and splits.most_inputs_on_a_path() <= 2
            promises = found.proved if is_kept else found.unstated
            promises.append("no three of its columns interact")
        return found

    def _keeps_signs(self, signs: dict[int, int]) -> bool:
        """Whether every margin is proved to follow these signs, along inputs of the trees."""
        try:
            splits = self._splits
            if splits is None:
                return False
            budget = Budget()
            for given, sign in signs.items():
                position = self._model.given_positions.index(given)
                if splits.is_categorical(position):
                    return False
                cells = splits.cells(position)[None, :-1]
                for weights in sign * np.eye(self._model.core.outputs):
                    search = FallSearch(
                        splits, weights, np.array([position]), cells[:, :-1], cells[:, 1:]
                    )
                    if search.finds_a_fall(budget):
                        return False
        except Unreadable:
            return False
        return True

    # The model and its features

    @cached_property
    def _opened(self) -> OpenedModel | str:
        try:
            return open_model(self._sweeper.predictor, self._bound.rows)
        except (Unreadable, ModelError) as reason:
            return str(reason)

    @property
    def _model(self) -> OpenedModel:
        if isinstance(self._opened, str):
            raise Unreadable(self._opened)
        return self._opened

    @cached_property
    def _splits(self) -> Splits | None:
        core = self._model.core
        if isinstance(core, Ensemble):
            return Splits(core, self._model.compares_float32)
        return None

    @cached_property
    def _groups(self) -> dict[str, tuple[str, ...]]:
        """The columns of a one-hot group, by the group's name and by each column's."""
        members = defaultdict(list)
        for column, name in self._bound.catalogue.feature_of.items():
            if column != name:
                members[name].append(column)
        return {
            key: tuple(columns) for name, columns in members.items() for key in (name, *columns)
        }

    def _subjects(self, rule: str, names: Sequence[str]) -> list[FeatureValues]:
        if rule not in _PROVABLE_RULES or len(names) != (2 if rule == "forbidden_pairs" else 1):
            raise ValueError(f"There is no proof of {rule!r} for {len(names)} features.")
        features = [self._feature(name) for name in names]
        if rule in _DIRECTIONS and not features[0].is_ordered:
            raise Unreadable(f"the levels of {names[0]} are in no order")
        if len({feature.columns for feature in features}) < len(features):
            raise Unreadable("the pair names one feature twice")
        return features

    def _feature(self, name: str) -> FeatureValues:
        if name not in self._features:
            table = self._bound.table
            if name not in self._groups and name not in table.frame.columns:
                raise Unreadable(f"{name} is not one of the model's features")
            columns = self._groups.get(name, (name,))
            self._features[name] = FeatureValues(name, columns, table, self._model, self._splits)
        return self._features[name]

    def _predictions(self, output: Output | None) -> list[_Prediction]:
        bound = self._bound
        core = self._model.core
        if output is not None:
            column = bound.outputs[output]
            sums = on_scale(bound.model, core.response, core.outputs, bound.scale, column)
            return [_Prediction(sums, column, is_raw=False)]
        is_margin = raw_is_margin(bound.model, core.response)
        if core.response == "softmax" and not is_margin:
            raise Unreadable("it does not give its margins")
        # One margin may give two raw columns, and then it belongs to the second.
        first = bound.raw_predictions.shape[1] - core.outputs
        return [
            _Prediction(MarginSums(weights[None], True), first + at, True, is_margin)
            for at, weights in enumerate(np.eye(core.outputs))
        ]

    def _decide(
        self, rule: str, features: list[FeatureValues], prediction: _Prediction, tolerance: float
    ) -> Counterexample | None:
        """None if the rule is proved, or else a witness. Raises `Unreadable` if it is undecided."""
        feature = features[0]
        if self._is_ruled_out(rule, features, prediction):
            return None
        if not prediction.shows_sums and rule not in (*_DIRECTIONS, "unused"):
            raise Unreadable(_NO_WITNESS)  # a link would make any two features seem to interact
        search = WitnessSearch(
            self._bound, self._sweeper, prediction.column, prediction.is_raw, tolerance, worst_fall
        )
        if rule in _DIRECTIONS:
            search = replace(search, sign=_DIRECTIONS[rule])
            return self._decide_falls(feature, prediction.sums, search, to_blank=False)
        if rule in _BLANKS:
            search = replace(search, sign=_BLANKS[rule], worst=worst_fall_to_last)
            return self._decide_falls(feature, prediction.sums, search, to_blank=True)
        if rule == "forbidden_pairs":
            witness = self._pair_witness(feature, features[1], prediction.sums, search)
        else:
            search = replace(search, worst=widest_move if rule == "unused" else least_alike)
            witness = self._effect_witness(rule, feature, prediction.sums, search)
        if witness is None:
            raise Unreadable(_NO_WITNESS)
        return witness

    def _is_quickly_proved(
        self, rule: str, features: list[FeatureValues], prediction: _Prediction
    ) -> bool:
        if self._is_ruled_out(rule, features, prediction):
            return True
        sign = (_DIRECTIONS | _BLANKS).get(rule)
        if sign is None:
            return False
        budget = Budget(_QUICK_WORK)
        doubts = self._possible_falls(features[0], sign * prediction.sums.weights, rule in _BLANKS)
        return not any(doubt.finds_a_fall(budget) for doubt in doubts)

    # Proofs from which columns the model reads, and which it reads together

    def _is_ruled_out(
        self, rule: str, features: list[FeatureValues], prediction: _Prediction
    ) -> bool:
        """Whether the model has no term that could break the rule."""
        partners = self._partners(prediction.sums.margins)
        if any(partners.keys().isdisjoint(feature.columns) for feature in features):
            return True
        if rule not in ("additive", "forbidden_pairs") or not prediction.sums.is_linear:
            return False
        own = features[0].columns
        met = [partners[name] for name in own if name in partners]
        if rule == "additive":
            return all(names.issubset(own) for names in met)
        return all(names.isdisjoint(features[1].columns) for names in met)

    def _partners(self, margins: tuple[int, ...]) -> dict[str, set[str]]:
        """Each column that these margins read, with the columns that share a term with it."""
        if margins not in self._partners_by_margins:
            core = self._model.core
            meetings: set[tuple[int, int]] = set()
            if isinstance(core, Coefficients):
                read = np.flatnonzero(core.weights[list(margins)].any(axis=0))
            elif self._splits is not None:
                splits = self._splits.of_margins(margins)
                read = np.unique(self._splits.column[splits])
                meetings = self._splits.meetings(splits)
            # An input meets itself, since a derived column may follow from several.
            meetings |= {(position, position) for position in read.tolist()}
            origins = self._model.origins
            partners = defaultdict(set)
            for first, second in meetings:
                for one, other in product(origins[first].columns, origins[second].columns):
                    partners[one].add(other)
                    partners[other].add(one)
            self._partners_by_margins[margins] = dict(partners)
        return self._partners_by_margins[margins]

    # Directions and blanks

    def _decide_falls(
        self, feature: FeatureValues, sums: MarginSums, search: WitnessSearch, to_blank: bool
    ) -> Counterexample | None:
        last = [feature.blank] if to_blank else []
        some_values = pl.concat([_some_of(feature.present, _MOST_VALUES), *last])
        try:
            weights = search.sign * sums.weights
            doubts = self._possible_falls(feature, weights, to_blank)
        except Unreadable:
            witness = search.in_table(some_values, _FIRST_ROWS)
            if witness is None:
                raise
            return witness
        if not doubts:
            return None
        witness = search.in_table(some_values, _FIRST_ROWS)
        if witness is not None:
            return witness

        budget = Budget()
        boxes = (box for doubt in doubts for box in doubt.boxes(budget))
        is_proved = True
        for box in islice(boxes, _MOST_LEADS):
            is_proved = False
            row = self._row_in(box, self._model.example)
            if row is None:
                continue
            witness = search.in_rows(row, pl.concat([feature.present, *last]))
            if witness is not None:
                its_values = witness.rows.select(feature.columns)
                return search.in_table(its_values) or search.in_table(some_values) or witness
        if not is_proved:
            raise Unreadable(_NO_WITNESS)
        return None

    def _possible_falls(
        self, feature: FeatureValues, weights: np.ndarray, to_blank: bool
    ) -> list[FallSearch]:
        """The searches that are left to do. If there is none, no sum `weights @ margins` falls."""
        core = self._model.core
        if isinstance(core, Coefficients) and feature.is_number and not to_blank:
            feature.require_own_inputs()
            trends = [self._model.origins[position].trend for position in feature.inputs]
            for slopes, trend in zip(
                (weights @ core.weights).T[feature.inputs], trends, strict=True
            ):
                if slopes.any() and (trend is None or (trend * slopes < 0).any()):
                    raise Unreadable(_NO_WITNESS)
            return []

        values = feature.every_value()
        before, after = values[:, :-1], values[:, 1:]
        if to_blank:
            before = values
            after = np.broadcast_to(self._accepted_blank(feature), values.shape)
        if isinstance(core, Coefficients):
            steps = (weights @ core.weights[:, feature.inputs]) @ (after - before)
            if not (steps >= 0).all():
                raise Unreadable(_NO_WITNESS)
        if self._splits is None:
            return []
        searches = [FallSearch(self._splits, one, feature.inputs, before, after) for one in weights]
        return [search for search in searches if not search.is_needless]

    def _accepted_blank(self, feature: FeatureValues) -> np.ndarray:
        """Trees have a side for a missing value even in a model that refuses one."""
        row = self._model.example.with_columns(feature.blank)
        [answer] = self._sweeper.predict([row])
        if isinstance(answer, ModelError) or feature.encoded_blank is None:
            raise Unreadable(f"the model refuses a row without {feature.name}")
        return feature.encoded_blank

    # Witnesses of an effect, or of an interaction

    def _effect_witness(
        self, rule: str, feature: FeatureValues, sums: MarginSums, search: WitnessSearch
    ) -> Counterexample | None:
        values = _own_values(feature, _MOST_VALUES)
        witness = search.in_table(values, _FIRST_ROWS)
        if witness is not None:
            return witness
        if rule == "unused":
            leads = self._rows_at_splits(feature, sums)
        else:
            leads = self._rows_at_meetings(feature, None, sums)
        for rows in leads:
            witness = search.in_rows(rows, rows.select(feature.columns))
            if witness is not None:
                its_values = witness.rows.head(2).select(feature.columns)
                return search.in_table(its_values) or search.in_table(values) or witness
        return None

    def _pair_witness(
        self,
        first: FeatureValues,
        second: FeatureValues,
        sums: MarginSums,
        search: WitnessSearch,
    ) -> Counterexample | None:
        def crossed(
            firsts: pl.DataFrame, seconds: pl.DataFrame
        ) -> tuple[WitnessSearch, pl.DataFrame]:
            of_second, of_first = np.divmod(
                np.arange(firsts.height * seconds.height), firsts.height
            )
            values = firsts[of_first].hstack(seconds[of_second])
            return replace(search, worst=partial(pair_breach, first_values=firsts.height)), values

        pairs, values = crossed(_own_values(first, _PAIR_VALUES), _own_values(second, _PAIR_VALUES))
        witness = pairs.in_table(values, _FIRST_ROWS)
        if witness is not None:
            return witness
        for rows in self._rows_at_meetings(first, second, sums):
            pairs, values = crossed(rows.select(first.columns), rows.select(second.columns))
            witness = pairs.in_rows(rows.head(1), values)
            if witness is not None:
                return pairs.in_table(values) or witness
        return None

    def _rows_at_splits(self, feature: FeatureValues, sums: MarginSums) -> Iterator[pl.DataFrame]:
        """Yield made-up rows that part at a split on the feature."""
        splits = self._splits
        if splits is None:
            return
        counted = splits.of_margins(sums.margins)
        own = counted[np.isin(splits.column[counted], feature.inputs)]
        for split in own[:_MOST_LEADS]:
            rows = self._rows_reaching(splits, splits.children[split].tolist())
            if rows is not None:
                yield rows

    def _rows_at_meetings(
        self, feature: FeatureValues, partner: FeatureValues | None, sums: MarginSums
    ) -> Iterator[pl.DataFrame]:
        """Yield made-up rows that part at two splits of one path: the feature's and a partner's."""
        splits = self._splits
        if splits is None:
            return
        is_own = np.isin(splits.column, feature.inputs)
        is_partner = ~is_own if partner is None else np.isin(splits.column, partner.inputs)
        meetings: list[tuple[int, int]] = []
        for below, above in splits.ancestry(splits.of_margins(sums.margins)):
            meet = (is_own[below] & is_partner[above]) | (is_partner[below] & is_own[above])
            meetings += zip(below[meet][:_MOST_LEADS], above[meet], strict=False)
        for lower, upper in meetings[:_MOST_LEADS]:
            rows = self._rows_reaching(splits, splits.children[[lower, upper]].ravel().tolist())
            if rows is not None:
                yield rows

    def _rows_reaching(self, splits: Splits, nodes: list[int]) -> pl.DataFrame | None:
        """A row for each node. The others differ from the first no more than they must."""
        rows: list[pl.DataFrame] = []
        for node in nodes:
            row = self._row_in(splits.box_of(node), rows[0] if rows else self._model.example)
            if row is None:
                return None
            rows.append(row)
        return pl.concat(rows)

    def _row_in(self, box: Box, row: pl.DataFrame) -> pl.DataFrame | None:
        """The row, changed where it lies outside the box. None if no values are found for it."""
        encoded = self._model.encode(row)
        for name in sorted({name for at in box for name in self._model.origins[at].columns}):
            feature = self._feature(name)
            if feature.are_in(box, encoded[feature.inputs])[0]:
                continue
            value = feature.value_in(box)
            if value is None:
                return None
            row = row.with_columns(value)
        return row


def _some_of(values: pl.DataFrame, most: int) -> pl.DataFrame:
    return values[spread_over(values.height, most)]


def _own_values(feature: FeatureValues, most: int) -> pl.DataFrame:
    """Some of its values, and missing if the table has that."""
    values = _some_of(feature.present, most)
    if feature.has_missing:
        return pl.concat([values, feature.blank])
    return values
