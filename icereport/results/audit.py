"""A whole audit: its results for each output, and the record of what was audited."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from hashlib import sha256
from typing import Any

import numpy as np

from icereport.results.alarms import Alarm
from icereport.results.axis import Axis, Column
from icereport.results.checks import BlankFlips, CheckResult, Measurement
from icereport.results.differences import Differences, Moves
from icereport.results.evidence import Dependence, FitBasis, Testing
from icereport.results.feature import FeatureResult
from icereport.results.learner import Learner
from icereport.results.lineup import Lineup
from icereport.results.missed import Missed
from icereport.results.outcomes import Outcomes
from icereport.results.output import AdditiveScale, Output
from icereport.results.pairs import Pair, PairEstimate
from icereport.results.profiles import Profile
from icereport.results.segments import Observed, Segment, SegmentResult
from icereport.results.witness import DrawnWitnesses

# Every saved report has these. A setting recorded later must be read with a default.
RECORDED_SETTINGS = (
    "rows", "grid", "grid_spacing", "grid_range", "scale", "nominal", "one_hot", "smooth",
    "rank_by", "colour_by", "row_values", "seed", "features", "output",
)  # fmt: skip


@dataclass(frozen=True, eq=False)
class OutputResult:
    """Everything found about one class or output of the model."""

    output: Output
    features: tuple[FeatureResult, ...]  # best first
    prediction_mean: float
    prediction_sd: float
    response_range: float  # of the target if that is on the curves' scale, else of the predictions
    range_is_of_target: bool
    # The share of the variance that an additive model reproduces. None unless all was swept.
    additive_share: float | None = None
    unswept: int = 0  # features that vary but have no curves: left out, or the model broke on them
    predictions: np.ndarray | None = None  # (n)
    other_predictions: np.ndarray | None = None  # (n) on the features' other scale
    target: Column | None = None
    fit: dict[str, float] = field(default_factory=dict)
    pairs: tuple[Pair, ...] = ()
    pair_estimates: tuple[PairEstimate, ...] = ()
    profiles: tuple[Profile, ...] = ()
    # Of the rows with the highest and lowest predictions, those that are not among the computed.
    extremes: tuple[Profile, ...] = ()
    # By feature, (n, 2, 2): `Sweep.crossings` for each computed row. Empty without a threshold.
    crossings: dict[str, np.ndarray] = field(default_factory=dict)
    lineups: dict[str, Lineup] = field(default_factory=dict)
    additive_scale: AdditiveScale | None = None  # on which every interaction here vanishes
    # Features whose curves are finite only in part. They count as `unswept`: none can be judged.
    with_gaps: tuple[FeatureResult, ...] = ()
    observed: dict[str, Observed] = field(default_factory=dict)  # by feature, if there is a target
    segments: dict[str, SegmentResult] = field(default_factory=dict)  # by the segment's name
    missed: Missed | None = None  # None without a target, or in a report of an earlier format
    # What is known of the rules beyond the curves: measured ahead, or for a check.
    measurements: tuple[Measurement, ...] = ()
    blank_flips: tuple[BlankFlips, ...] = ()  # if there is a threshold
    witnesses: DrawnWitnesses | None = None  # for a rule that is added later

    def measured(self, rule: str, names: Sequence[str]) -> Measurement | None:
        """The measurement of a rule on a feature or a pair, or of a rule that implies it."""
        for name in names:
            unused = self._measurements.get(("unused", frozenset([name])))
            if unused is not None and unused.holds and unused.basis == "proof":
                return unused
            additive = self._measurements.get(("additive", frozenset([name])))
            if additive is not None and additive.holds and rule == "forbidden_pairs":
                return self._measurements.get((rule, frozenset(names)), additive)
        return self._measurements.get((rule, frozenset(names)))

    def holds(self, rule: str, *names: str) -> bool:
        """Whether a rule is known to hold for every row at hand, and not just for those drawn."""
        found = self.measured(rule, names)
        return found is not None and found.holds

    def with_measurements(self, more: Iterable[Measurement]) -> "OutputResult":
        """A copy in which these replace any earlier ones of the same rule and features."""
        found = self._measurements | {(one.rule, frozenset(one.names)): one for one in more}
        return replace(self, measurements=tuple(found.values()))

    @cached_property
    def _measurements(self) -> dict[tuple[str, frozenset[str]], Measurement]:
        return {(one.rule, frozenset(one.names)): one for one in self.measurements}

    @cached_property
    def with_curves(self) -> dict[str, FeatureResult]:
        """Every feature that can be drawn, by name: the ranked ones, then those with gaps."""
        return {feature.name: feature for feature in (*self.features, *self.with_gaps)}

    @cached_property
    def by_name(self) -> dict[str, FeatureResult]:
        """The swept features by name, in the order of the ranking."""
        return {feature.name: feature for feature in self.features}


@dataclass(frozen=True, eq=False)
class About:
    """The model, data and settings that an audit was made from."""

    model: str
    parameters: dict[str, str]
    model_hash: str  # of its class, parameters and predictions
    data_hash: str
    column_hashes: dict[str, str]  # lets a comparison check the features that two models share
    total_rows: int  # in the table
    pool_rows: int  # the sample that describes the data; the computed rows are drawn from it
    computed_rows: int  # those that have curves
    feature_names: tuple[str, ...]  # all that the model reads, swept or not
    path: str  # how the curves were computed
    settings: dict[str, Any]  # those that decide the results
    versions: dict[str, str]
    is_function: bool = False  # it does not name its columns, so it was handed all of them
    has_target: bool = False
    weights_hash: str | None = None
    weights_column: str | None = None
    fitted_hash: str | None = None  # of what the model has learnt, where that can be read
    model_file_hash: str | None = None
    probability_floor: float | None = None
    model_version: str | None = None
    # Lets a check tell a column that the model never reads from a misspelling, without naming it.
    unread_name_hashes: tuple[str, ...] = ()

    @property
    def weighted(self) -> bool:
        """Whether the rows had weights."""
        return self.weights_hash is not None

    def __post_init__(self) -> None:
        for name in RECORDED_SETTINGS:
            if name not in self.settings:
                raise ValueError(f"the setting {name!r} is not recorded")


@dataclass(frozen=True, eq=False)
class Audit:
    """All that a report shows of one model on one table."""

    title: str
    about: About
    outputs: tuple[OutputResult, ...]
    columns: tuple[Column, ...] = ()  # row values, for dots, colours and profiles
    skipped: dict[str, str] = field(default_factory=dict)  # the reason, by feature
    lineup_failures: dict[str, str] = field(default_factory=dict)  # likewise
    notes: tuple[str, ...] = ()  # cautions, which head the page
    remarks: tuple[str, ...] = ()  # on how the table was read
    checks: tuple[CheckResult, ...] = ()
    description: str | None = None
    testing: Testing | None = None  # None in a report that was saved before there were verdicts
    # Why the curves cannot be trusted, such as predictions that do not repeat. No rule then passes.
    unreliable: tuple[str, ...] = ()
    alarms: tuple[Alarm, ...] = ()  # faults in the model or its inputs, which lead the report
    dependence: tuple[Dependence, ...] = ()  # how the rows were grouped, if no groups were given
    # Where a feature's predictions are not finite, for each feature that has such gaps.
    gaps: dict[str, str] = field(default_factory=dict)
    # Indices among the computed rows of those whose predictions are so far from the rest that
    # they were given no weight.
    wild_rows: tuple[int, ...] = ()
    row_ids: tuple[str, ...] = ()  # (n) from `id_column`, if it was given
    segments: tuple[Segment, ...] = ()
    fit_basis: FitBasis | None = None  # None without a target, or if it was not recorded
    outcomes: Outcomes | None = None  # None only in an early report without row values
    # How far each of this model's retrains is from it, output by output, if `compare` had any.
    retrains: tuple[tuple[Moves, ...], ...] = ()
    differences: tuple[Differences, ...] = ()  # from the older models, if it is of a comparison
    # What making the audit private must know of the whole table: by feature, the positions on its
    # grid that five rows or more have, and by column, the levels that fewer have.
    common_points: dict[str, np.ndarray] = field(default_factory=dict)
    rare_levels: dict[str, tuple[str, ...]] = field(default_factory=dict)
    # The constraints in the model's own parameters. None if they were not measured.
    declared: tuple[Measurement, ...] | None = None
    # By feature, the columns that follow from it but stay as they are along its curves.
    followers: dict[str, tuple[str, ...]] = field(default_factory=dict)
    learner: Learner | None = None  # None if there is no advice on changing it

    def __post_init__(self) -> None:
        lengths = {len(column.values) for column in self.columns}
        for result in self.outputs:
            lengths |= {len(feature.rows) for feature in result.with_curves.values()}
        if not self.outputs or lengths - {self.about.computed_rows}:
            raise ValueError("its parts do not cover the same rows")

    @property
    def has_row_values(self) -> bool:
        """False if the audit is private."""
        return bool(self.about.settings.get("row_values", True))

    @property
    def has_pooled_curves(self) -> bool:
        """Whether each curve is the mean of several. An early private report has the rows' own."""
        features = self.outputs[0].features
        return not self.has_row_values and all(
            one.summary and one.summary.pooled for one in features
        )

    @property
    def threshold(self) -> float | None:
        """The decision cut-off on the response, if one was given."""
        return self.about.settings.get("threshold")

    def row_name(self, index: int) -> str:
        """What to call the computed row at this index: its id, or else "row 17"."""
        if self.row_ids:
            return self.row_ids[index]
        curves = next(iter(self.outputs[0].with_curves.values()))
        return f"row {curves.rows[index]}"

    @property
    def not_judged(self) -> dict[str, str]:
        """The features that are skipped or have gaps, each with the reason."""
        return {**self.skipped, **self.gaps}

    @cached_property
    def column_by_name(self) -> dict[str, Column]:
        """The rows' values, by feature name."""
        return {column.name: column for column in self.columns}

    @cached_property
    def axes(self) -> dict[str, Axis]:
        """The axis of every feature that has curves or row values, by name."""
        drawn = {name: feature.axis for name, feature in self.outputs[0].with_curves.items()}
        return {column.name: column.axis for column in self.columns} | drawn


def name_hash(name: str) -> str:
    """A short hash that recognises a column's name without showing it."""
    return sha256(name.encode()).hexdigest()[:12]
