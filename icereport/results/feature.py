"""Everything found about one feature, for one output."""

from dataclasses import dataclass, field

import numpy as np
import polars as pl

from icereport.results.curves import Curves


@dataclass(frozen=True)
class Scores:
    """In prediction units, except `score` and the share. Rounding noise is stored as exactly zero."""

    cice_spread: float
    derivative_sd_area: float | None
    score: float | None  # None if the rows' own predictions do not vary
    score_low: float | None
    score_high: float | None
    supported_spread: float
    extrapolated_share: float
    importance: float
    average_importance: (
        float  # the SD along the average curve: far below `importance` when groups cancel
    )
    missing_spread: float = 0.0  # the SD over rows of the step from the curve's mean to "missing"
    spread_through_missing: float = 0.0  # that, weighted by the share of rows that are missing
    importance_with_missing: float = 0.0  # `importance` with "missing" as one more position
    # At values that rows have beyond the grid: the largest step from its end, and the largest SD of one over rows.
    beyond_move: float = 0.0
    beyond_spread: float = 0.0

    @property
    def interacts(self) -> bool:
        return self.cice_spread > 0 or self.missing_spread > 0

    @property
    def is_additive(self) -> bool:
        return not (self.interacts or self.beyond_spread)

    @property
    def cancels(self) -> bool:
        return self.average_importance < self.importance / 3

    @property
    def mostly_extrapolated(self) -> bool:
        return self.supported_spread < self.cice_spread / 2


@dataclass(frozen=True)
class Partner:
    name: str
    share: float  # of the variance between shapes, on held-out rows, beyond the partners before it


@dataclass(frozen=True, eq=False)
class Group:
    """Rows whose curves look alike."""

    rule: str  # "workingday = 0", or a cluster's name
    count: int
    mean: np.ndarray = field(repr=False)  # (G) their average curve
    shape: str  # that curve in words: "rises by 2.1"
    members: np.ndarray | None = field(default=None, repr=False)  # (n) booleans


@dataclass(frozen=True, eq=False)
class Ale:
    values: np.ndarray  # (G) accumulated local effects, at the level of the average curve
    disagrees: bool  # with the average curve, by enough to matter
    widest_gap_at: int  # grid index


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class FeatureResult(Curves):
    extrapolated: np.ndarray  # (n, G) booleans
    scores: Scores
    shape: str  # the average curve in words
    partners: tuple[Partner, ...] = ()
    contrast: tuple[Group, ...] = ()  # the two sides of the first rule, or nothing
    subgroups: tuple[Group, ...] = ()
    clusters: tuple[Group, ...] = ()
    ale: Ale | None = None
    other_scale: Curves | None = None  # probabilities beside log-odds, and so on
    clipped_share: float = 0.0

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.extrapolated.shape != self.ice.shape:
            raise ValueError(f"the extrapolation marks of {self.name!r} do not match its curves")

    @property
    def partner(self) -> str | None:
        return self.partners[0].name if self.partners else None

    def to_frame(self) -> pl.DataFrame:
        return super().to_frame().with_columns(extrapolated=pl.Series(self.extrapolated.ravel()))
