"""A whole audit."""

from dataclasses import dataclass, field
from functools import cached_property
from hashlib import sha256
from typing import Any

import numpy as np

from icereport.results.axis import Column
from icereport.results.checks import CheckResult
from icereport.results.feature import FeatureResult
from icereport.results.lineup import Lineup
from icereport.results.output import Output
from icereport.results.pairs import Pair, PairEstimate
from icereport.results.profiles import Profile

# Every saved report has these. A setting recorded later must be read with a default.
RECORDED_SETTINGS = (
    "rows", "grid", "grid_spacing", "grid_range", "scale", "nominal", "one_hot", "smooth", "rank_by", "colour_by",
    "row_values", "seed", "features", "output",
)  # fmt: skip


@dataclass(frozen=True, eq=False)
class OutputResult:
    output: Output
    features: tuple[FeatureResult, ...]  # best first
    prediction_mean: float
    prediction_sd: float
    response_range: (
        float  # of the target where that is on the curves' scale, else of the predictions
    )
    range_is_of_target: bool
    additive_share: float | None = None  # None unless every feature was swept
    unswept: int = 0  # features that vary but have no curves: left out, or the model broke on them
    predictions: np.ndarray | None = None  # (n)
    other_predictions: np.ndarray | None = None  # (n) on the features' other scale
    target: Column | None = None
    fit: dict[str, float] = field(default_factory=dict)
    pairs: tuple[Pair, ...] = ()
    pair_estimates: tuple[PairEstimate, ...] = ()
    profiles: tuple[Profile, ...] = ()
    lineups: dict[str, Lineup] = field(default_factory=dict)

    @cached_property
    def by_name(self) -> dict[str, FeatureResult]:
        return {feature.name: feature for feature in self.features}


@dataclass(frozen=True, eq=False)
class About:
    model: str
    parameters: dict[str, str]
    model_hash: str  # of its class, parameters and predictions
    data_hash: str
    column_hashes: dict[str, str]  # lets a comparison check the features that two models share
    total_rows: int
    pool_rows: int
    computed_rows: int
    feature_names: tuple[str, ...]  # all that the model reads, swept or not
    path: str  # how the curves were computed
    settings: dict[str, Any]  # those that decide the results
    versions: dict[str, str]
    is_function: bool = False  # it does not name its columns, so it was handed all of them
    has_target: bool = False
    weights_hash: str | None = None
    weights_column: str | None = None
    model_file_hash: str | None = None
    probability_floor: float | None = None
    model_version: str | None = None
    # Of the names of columns that the model never reads: a check can tell those from misspellings.
    unread_name_hashes: tuple[str, ...] = ()

    @property
    def weighted(self) -> bool:
        return self.weights_hash is not None

    def __post_init__(self) -> None:
        if lacking := [name for name in RECORDED_SETTINGS if name not in self.settings]:
            raise ValueError(f"the setting {lacking[0]!r} is not recorded")


@dataclass(frozen=True, eq=False)
class Audit:
    title: str
    about: About
    outputs: tuple[OutputResult, ...]
    columns: tuple[Column, ...] = ()  # row values, for dots, colours and profiles
    skipped: dict[str, str] = field(default_factory=dict)
    lineup_failures: dict[str, str] = field(default_factory=dict)
    notes: tuple[str, ...] = ()  # cautions, which head the page
    remarks: tuple[str, ...] = ()  # on how the table was read
    checks: tuple[CheckResult, ...] = ()
    description: str | None = None

    def __post_init__(self) -> None:
        lengths = {len(column.values) for column in self.columns}
        lengths |= {len(feature.rows) for result in self.outputs for feature in result.features}
        if not self.outputs or lengths - {self.about.computed_rows}:
            raise ValueError("its parts do not cover the same rows")

    @property
    def has_row_values(self) -> bool:
        return bool(self.about.settings.get("row_values", True))

    @cached_property
    def column_by_name(self) -> dict[str, Column]:
        return {column.name: column for column in self.columns}


def name_hash(name: str) -> str:
    return sha256(name.encode()).hexdigest()[:12]
