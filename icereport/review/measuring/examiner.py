"""Asks the model about a rule: for a proof if one can be had, and otherwise about every row."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import product

import numpy as np
import polars as pl

from icereport.curves.batched import predict_on_grid, predict_rows
from icereport.curves.bound import BoundModel
from icereport.curves.features import Feature, positions_in
from icereport.curves.progress import stage, tracking
from icereport.data.derived.suggesting import Relation, relations
from icereport.data.table import Table
from icereport.errors import ModelError, listing
from icereport.models.probes import agree, is_finite
from icereport.results.axis import OTHER_LEVEL, Column
from icereport.results.checks import Breach, Measurement
from icereport.results.output import Output
from icereport.results.pairs import Pair
from icereport.results.witness import DrawnChange, DrawnWitnesses, SavedRows, WitnessRecord
from icereport.review.measuring.breaches import FEWEST_ROWS, Population, end_labels, worst_sentence
from icereport.review.measuring.moves import (
    BLANK_RULES,
    DIRECTIONS,
    INTERACTION_RULES,
    without_order,
)
from icereport.review.measuring.ranges import FullRange, full_features, full_range
from icereport.review.measuring.sweep import Gauge, NearData, RowSweep, Tally
from icereport.review.proofs import Prover
from icereport.settings.policy import Policy
from icereport.stats.extrapolation import marker_for_table
from icereport.stats.pairs import measure_pairs
from icereport.stats.segments import segment_levels

_RECHECKED_ROWS = 200

# An output of the report, or the index of a raw prediction, which declared constraints speak of.
Judged = Output | int


class _Unmeasurable(Exception):
    """The message says why, with the remedy."""


class Examiner:
    """Measures rules on one bound model, and remembers what it found."""

    def __init__(self, bound: BoundModel) -> None:
        self.bound = bound
        self.prover = Prover(bound)
        self._sweeper = bound.sweeper.aside()
        self._found: dict[tuple[str, tuple[str, ...], float, Judged], Measurement] = {}

    def measure(
        self, rule: str, names: tuple[str, ...], outputs: Sequence[Output], tolerance: float
    ) -> dict[Output, Measurement]:
        """One rule on one feature or pair. The outputs share a sweep, so ask for all at once."""
        wanted = [one for one in outputs if (rule, names, tolerance, one) not in self._found]
        if wanted:
            self.require_same_model()
            for output, found in self._measured(rule, names, wanted, tolerance).items():
                self._found[rule, names, tolerance, output] = found
        return {output: self._found[rule, names, tolerance, output] for output in outputs}

    def declared(self, tolerance: float, may_sweep: bool) -> tuple[Measurement, ...]:
        """A measurement of each constraint in the model's parameters, on its raw predictions."""
        declared = self.prover.declared()
        if declared is None:
            return ()
        # A promise that is no rule about a feature stands as its own name.
        found = [Measurement("promise", (clause,), "proof") for clause in declared.proved]
        for clause in declared.unstated:
            obstacle = f"It could not be shown that {clause}; set rules on its features instead."
            found.append(_blocked("promise", (clause,), obstacle))
        # Of two classes' probabilities, the second is the one that is constrained.
        count = self.bound.raw_predictions.shape[1]
        columns = [1] if count == 2 and self.bound.model.output.is_classifier else range(count)
        for rule, names in declared.rules:
            if self.prover.is_proved(rule, names, None):
                found.append(Measurement(rule, names, "proof"))
            elif may_sweep:
                swept = self._swept(rule, names, list(columns), tolerance, followers={})
                worst = max(swept.values(), key=lambda one: one.largest)
                found.append(self._with_search(worst, None))
            else:
                obstacle = f"`{rule}` on {listing(names)} is not proved; turn `allow_sample` off."
                found.append(_blocked(rule, names, obstacle))
        return tuple(found)

    def searched(self, rule: str, name: str, output: Output, unit: float) -> Measurement | None:
        """What a search of the trees finds: a proof, or a breach whose rows are not counted."""
        unknown = Measurement(rule, (name,), "sample", unit=unit, tolerance=Policy.tolerance)
        try:
            found = self._with_search(unknown, output)
        except ModelError:  # at a value that no curve of the report has, so it may go on
            return None
        return None if found is unknown else found

    def is_proved(self, rule: str, followers: Mapping[str, Sequence[str]], output: Output) -> bool:
        """Whether a rule is quickly proved for some features, each with its `followers`."""
        groups = []
        for name, columns in followers.items():
            if rule in DIRECTIONS:  # a flag for a blank stays as it is while the value rises
                columns = [one for one in columns if self._changes_with(one, name)]
            groups.append([name, *columns])
        subjects = list(product(*groups))
        if len(subjects) > 1 and rule in (*DIRECTIONS, *BLANK_RULES):
            return False  # nothing says which way a column goes beyond the table
        is_apart = all(len(set(subject)) == len(subject) for subject in subjects)
        return is_apart and all(self.prover.is_proved(rule, one, output) for one in subjects)

    def witnesses(self, changes: Sequence[DrawnChange]) -> DrawnWitnesses:
        """The rows before and after each change, as the model takes them."""
        parts = []
        for change in changes:
            own = self.bound.table.frame[self.bound.sample[[change.row, change.row]]]
            values = self.bound.catalogue.features[change.feature].grid_values
            if change.start is None:
                parts += [own[0], own[0].with_columns(values[change.end])]
            else:
                parts.append(own.with_columns(values[[change.start, change.end]]))
        rows = self.bound.table.layout.build(pl.concat(parts, how="vertical_relaxed"))
        return DrawnWitnesses(tuple(changes), SavedRows.of(rows))

    def can_vary(self, name: str) -> bool:
        """Whether a long table's unusual rows give values to a feature that has no grid."""
        has_grid = name in self.bound.catalogue.features
        return self.bound.table.unusual is not None and not has_grid and name in self._features

    def pair_plot(self, first: str, second: str, output: Output) -> Pair | None:
        """The two-way plot of a pair, or None if the model cannot predict all of it."""
        scale = self.bound.scale.fitted_to([self.bound.raw_predictions])
        return measure_pairs(self.bound, scale, [(first, second)])[first, second].get(output)

    def require_same_model(self) -> None:
        """Raise if the model was fitted again, or changed, since its report was made."""
        before = self.bound.raw_predictions[:_RECHECKED_ROWS]
        now = predict_rows(self._sweeper.predictor, self.bound.rows.head(_RECHECKED_ROWS))
        slack = 1e-3 * before.std() + 64 * self.bound.scale.epsilon * np.abs(before)
        if now.shape != before.shape or not (np.abs(now - before) <= slack).all():
            raise ModelError(
                "The model no longer gives the predictions that this report was made from; "
                "call `explain` again, and check the new report."
            )

    # Proof, sweep and search

    def _measured(
        self, rule: str, names: tuple[str, ...], outputs: list[Output], tolerance: float
    ) -> dict[Output, Measurement]:
        try:
            followers = {name: self._followers(name) for name in names if rule != "max_score"}
        except _Unmeasurable as reason:
            return dict.fromkeys(outputs, _blocked(rule, names, str(reason)))
        found = {
            output: Measurement(rule, names, "proof")
            for output in outputs
            if followers and self.is_proved(rule, followers, output)
        }
        rest = [output for output in outputs if output not in found]
        if not rest:
            return found
        swept = self._swept(rule, names, rest, tolerance, followers)
        for output in rest:
            found[output] = swept[output]
            # A search changes one column at a time, and so says nothing of columns in step.
            if rule not in ("max_score", *BLANK_RULES) and not any(followers.values()):
                found[output] = self._with_search(swept[output], output)
        return found

    def _swept(
        self,
        rule: str,
        names: tuple[str, ...],
        judged: Sequence[Judged],
        tolerance: float,
        followers: dict[str, list[str]],
    ) -> dict[Judged, Measurement]:
        try:
            gauge = self._gauge(judged)
            sweep = RowSweep(self._sweeper, self.table.frame, gauge, rule)
            ranges = [self._range(name, followers.get(name, [])) for name in names]
            if rule in DIRECTIONS and ranges[0].axis.nominal and not ranges[0].axis.ordered:
                raise _Unmeasurable(without_order(names[0]))
            if rule in ("unused", *INTERACTION_RULES):
                ranges = [self._with_blank(one) for one in ranges]
            if len(names) == 2 and set(ranges[0].values.columns) & set(ranges[1].values.columns):
                raise _Unmeasurable(f"{listing(names)} change together, so they are no pair.")
            with tracking(self.bound.settings), stage(f"Rule on {' × '.join(names)}"):
                if rule == "max_score":
                    return self._scores(names, judged, sweep.spread(ranges[0]), gauge)
                if rule in BLANK_RULES:
                    sweep.run_blank(self._blank(names[0], ranges[0]))
                else:
                    sweep.near_data = self._near_data(ranges[0]) if rule in DIRECTIONS else None
                    sweep.run(ranges)
        except _Unmeasurable as reason:
            return dict.fromkeys(judged, _blocked(rule, names, str(reason)))
        except ModelError as error:
            change = "left blank" if rule in BLANK_RULES else "changed"
            obstacle = f"The model fails on some rows with {listing(names)} {change}. {error}"
            return dict.fromkeys(judged, _blocked(rule, names, obstacle))

        value_count = len(ranges[0].swept)
        if rule in DIRECTIONS:
            value_count = len(ranges[0].without_missing().swept)
        found = {}
        for index, output in enumerate(judged):
            tally = sweep.everywhere[index]
            unit = float(gauge.sd[index])
            breach = self._breach(rule, ranges, tally, tolerance * unit, output)
            near_breach = breach
            if not np.array_equal(sweep.near[index].sizes, tally.sizes):
                near_breach = self._breach(
                    rule, ranges, sweep.near[index], tolerance * unit, output
                )
            found[output] = Measurement(
                rule=rule,
                names=names,
                basis="rows",
                row_count=self.table.frame.height,
                value_count=value_count,
                largest=tally.largest,
                unit=unit,
                tolerance=tolerance,
                breach=breach,
                near_breach=near_breach,
                moved_too=tuple(one for name in names for one in followers.get(name, [])),
                obstacle=_gap_obstacle(rule, names, tally),
            )
        return found

    def _scores(
        self, names: tuple[str, ...], judged: Sequence[Judged], spreads: np.ndarray, gauge: Gauge
    ) -> dict[Judged, Measurement]:
        rows = int(gauge.is_ordinary.sum())
        return {
            output: Measurement("max_score", names, "sample", rows, largest=spread, unit=sd)
            for output, spread, sd in zip(judged, spreads.tolist(), gauge.sd.tolist(), strict=True)
        }

    def _with_search(self, found: Measurement, output: Output | None) -> Measurement:
        """Where no row breaks the rule, a search of the trees may prove it, or make up a row."""
        if found.breach is not None:
            return found
        proof = self.prover.prove(found.rule, found.names, output, found.tolerance * found.unit)
        if proof.status == "proved":
            return Measurement(found.rule, found.names, "proof")
        witness = proof.witness
        if witness is None:
            return found
        judged: Judged | None = output
        if judged is None:  # then the witness is of one of the raw predictions
            raw = predict_rows(self._sweeper.predictor, witness.rows)
            judged = int(np.abs(raw.T - witness.predictions).sum(axis=1).argmin())
        ranges = [self._range(name) for name in found.names]
        # The search stops at its first witness, so only a whole sweep can say that no row is one.
        is_counted = witness.table_rows is None and found.row_count and found.obstacle is None
        breach = Breach(witness.size, 0 if is_counted else None)
        breach = self._with_witness(breach, ranges, witness.rows, witness.table_rows, judged)
        return replace(found, basis="proof", largest=witness.size, breach=breach)

    # The table

    @cached_property
    def table(self) -> Table:
        """The rows at hand. They begin with those of the bound model's own table."""
        return self.bound.table.at_hand()

    @cached_property
    def relations(self) -> list[Relation]:
        """The columns that follow from others, and were not declared as `derived`."""
        return relations(self.bound.table)

    @cached_property
    def _features(self) -> dict[str, Feature]:
        return full_features(self.bound, self.table)

    def _followers(self, name: str) -> list[str]:
        """The columns that must change with this feature. Raises if it is not known how."""
        followers = [column for column, sources in self.relations if sources == (name,)]
        for column, sources in self.relations:
            is_reached = not {name, *followers}.isdisjoint(sources) and len(sources) > 1
            if is_reached and column not in (name, *followers) and not self._is_idle(column):
                raise _Unmeasurable(
                    f"{column!r} follows from {listing(sources)}, so {name!r} cannot change "
                    "alone; declare how that column is computed, in `derived`."
                )
        return [column for column in followers if not self._is_idle(column)]

    def _changes_with(self, column: str, name: str) -> bool:
        """Whether a column varies among the rows that have the feature."""
        frame = self.table.frame
        return frame[column].filter(frame[name].is_not_null()).n_unique() > 1

    def _is_idle(self, column: str) -> bool:
        """Whether every row keeps its prediction when it is given another row's value."""
        frame = self.table.frame
        shuffled = frame[column].gather(np.random.default_rng(0).permutation(frame.height))
        [raw] = self._sweeper.predict([frame.with_columns(shuffled)])
        slack = 64 * self.bound.scale.epsilon
        return not isinstance(raw, ModelError) and np.allclose(raw, self._own_raw, slack, 0)

    def _range(self, name: str, followers: Sequence[str] = ()) -> FullRange:
        feature = self._features.get(name)
        if feature is None:
            raise _Unmeasurable(f"The table has no values of {name!r} to try; give rows that vary.")
        cells = self.prover.values_between_splits(name)
        also = [] if cells is None else [cells]
        drawn = self.bound.catalogue.features.get(name)
        if drawn is not None and drawn.axis.given:
            also.append(drawn.grid_values)
        return full_range(feature, self.table.frame, followers, also)

    def _with_blank(self, along: FullRange) -> FullRange:
        """The range with "missing" too, though no row lacks the value, if the model takes that."""
        if np.isnan(along.positions[-1]) or along.values.width > 1:
            return along
        blank = along.values.clear(1)
        frame = self.table.frame
        # A blank may change its column's dtype, and with that the predictions for other rows.
        some = frame.head(_RECHECKED_ROWS)
        blanked = frame.with_columns(blank[np.zeros(frame.height, dtype=int)])
        [raw] = self._sweeper.predict([pl.concat([some, blanked], how="vertical_relaxed")])
        if isinstance(raw, ModelError) or not is_finite(raw):
            return along
        is_alike = agree(self._own_raw[: some.height], raw[: some.height])
        return along.with_missing(blank) if is_alike else along

    def _blank(self, name: str, along: FullRange) -> pl.DataFrame:
        """One row, in which the feature is missing just as it is in the table."""
        if np.isnan(along.positions[-1]):
            return along.values[-1]
        if name not in self.table.frame.columns:
            raise _Unmeasurable(f"No row shows what the one-hot columns of {name!r} are if blank.")
        return along.values.clear(1)

    @cached_property
    def _own_raw(self) -> np.ndarray:
        unusual = self.table.frame[self.bound.table.frame.height :]
        if unusual.is_empty():
            return self.bound.all_raw_predictions
        more = predict_rows(self._sweeper.predictor, unusual)
        return np.concatenate([self.bound.all_raw_predictions, more])

    @cached_property
    def _weights(self) -> np.ndarray:
        if self.table.weights is None:
            return np.ones(self.table.frame.height)
        return self.table.weights

    def _gauge(self, judged: Sequence[Judged]) -> Gauge:
        columns = [one if isinstance(one, int) else self.bound.outputs[one] for one in judged]
        is_raw = isinstance(judged[0], int)
        return Gauge(self.bound.scale, columns, is_raw, self._own_raw, self._weights)

    def _near_data(self, along: FullRange) -> NearData:
        swept = along.swept[np.isfinite(along.positions[along.swept])]
        own = self._features[along.axis.name].positions
        far_points = marker_for_table(self.table, self._features, along.feature_at(swept))

        def near_data(rows: np.ndarray, tried: np.ndarray) -> np.ndarray:
            # A value that only some rows are tried at takes the mark of the next swept one.
            points = np.minimum(np.searchsorted(swept, tried), len(swept) - 1)
            is_far = np.take_along_axis(far_points(rows), points, axis=1)
            return ~is_far | (along.positions[tried] == own[rows, None])

        return near_data

    # Breaches and their witnesses

    def _breach(
        self, rule: str, ranges: list[FullRange], tally: Tally, allowed: float, output: Judged
    ) -> Breach | None:
        if tally.witness is None or tally.largest <= allowed:
            return None
        # A row's curve does not depend on its own value, but its step to a blank does.
        left_out = [] if rule in BLANK_RULES else [one.axis.name for one in ranges]
        columns = [_to_describe(one) for one in self._features.values() if one.name not in left_out]
        levels = segment_levels(self.bound.table.segments, self.bound.settings)
        segments = {name: (one.codes, len(one.labels)) for name, one in levels.items()}
        population = Population(self._weights, columns, segments)
        breach = population.breach(tally.sizes, allowed)
        assert breach is not None
        if rule == "additive":
            breach = replace(breach, partner=population.partner(tally.sizes))
        return self._with_witness(breach, ranges, tally.witness, tally.table_rows, output)

    def _with_witness(
        self,
        breach: Breach,
        ranges: list[FullRange],
        rows: pl.DataFrame,
        table_rows: Sequence[int] | None,
        judged: Judged,
    ) -> Breach:
        """`rows` are one change of the first feature, or that change in two settings."""
        row_names = ["a made-up row", "another"][: rows.height // 2]
        if table_rows is not None:
            row_names = replace(self.bound, table=self.table).row_names(np.array(table_rows[::2]))
            breach = replace(breach, row=int(self.table.positions[table_rows[0]]))
        record = self._record(ranges, rows, row_names, judged)
        sentence = worst_sentence(
            record.axis,
            record.ends,
            record.predictions,
            record.names,
            output=None if isinstance(judged, int) else judged,
            row=row_names[0] if len(ranges) == 2 else None,
        )
        return replace(breach, worst=sentence, record=record)

    def _record(
        self, ranges: list[FullRange], rows: pl.DataFrame, row_names: list[str], judged: Judged
    ) -> WitnessRecord:
        predictor = self._sweeper.predictor
        along = ranges[0]
        feature = self._features[along.axis.name]
        ends = positions_in(feature, self.table, rows.head(2))
        if ends.argsort()[0]:  # a change is told from the lower value to the higher, or to missing
            ends = ends[::-1]
            rows = rows[np.arange(rows.height) ^ 1]
        drawn = along.feature_at(along.around_change(ends))
        axis = drawn.axis
        if axis.nominal:  # the levels that are shown stand side by side
            ends = np.where(np.isnan(ends), np.nan, np.searchsorted(axis.positions, ends))
            axis = replace(axis, positions=np.arange(len(axis.levels), dtype=float))
        raws = (
            predict_rows(predictor, rows),
            predict_on_grid(predictor, rows[::2], drawn.grid_values),
        )
        predictions, curves = (values[..., 0] for values in self._gauge([judged]).values(*raws))

        witness, counterpart = rows[:2], rows[2:]
        if len(ranges) == 2:
            partner = self._features[ranges[1].axis.name]
            labels = end_labels(partner.axis, positions_in(partner, self.table, rows[::2]))
            row_names = [f"{partner.name} = {label}" for label in labels]
            # Opposite corners, so that the witness alone gives both features' values.
            witness, counterpart = rows[[0, 3]], rows[[1, 2]]
        build = self.table.layout.build
        return WitnessRecord(
            rows=SavedRows.of(build(witness)),
            counterpart=SavedRows.of(build(counterpart)) if counterpart.height else None,
            axis=axis,
            curves=curves,
            quantity="raw score" if isinstance(judged, int) else judged.quantity(),
            names=tuple(row_names),
            ends=ends,
            predictions=predictions.reshape(-1, 2),
        )


def _to_describe(feature: Feature) -> Column:
    """The feature's values, with its rare levels pooled, so that a condition singles nobody out."""
    values = feature.positions
    if feature.axis.nominal:
        _, codes, counts = np.unique(values, return_inverse=True, return_counts=True)
        is_rare = (counts[codes] < FEWEST_ROWS) & ~np.isnan(values)
        values = np.where(is_rare, OTHER_LEVEL, values)
    return Column(feature.axis, values)


def _blocked(rule: str, names: tuple[str, ...], obstacle: str) -> Measurement:
    return Measurement(rule, names, "rows", obstacle=obstacle)


def _gap_obstacle(rule: str, names: tuple[str, ...], tally: Tally) -> str | None:
    if not tally.has_gap.any():
        return None
    where = "a blank in place" if rule in BLANK_RULES else "some values"
    return (
        f"For {tally.has_gap.sum():,} of {len(tally.has_gap):,} rows, the prediction is not finite "
        f"at {where} of {listing(names)}; make the model predict there."
    )
