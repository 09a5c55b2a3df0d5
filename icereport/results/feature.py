"""Everything found about one feature, for one output: its curves, scores, partners and groups."""

from dataclasses import dataclass, field
from typing import Literal

import numpy as np
import polars as pl

from icereport.results.curves import Curves
from icereport.results.evidence import Evidence


@dataclass(frozen=True)
class Scores:
    """
    A feature's statistics, which docs/methods.md defines.

    They are in prediction units, except for the scores and the share. Rounding noise is stored as
    exactly zero.
    """

    cice_spread: float  # the SD between the centred curves
    derivative_sd_area: float | None  # the area under the SD of the slopes; None for levels
    score: float | None  # `cice_spread` over the SD of the predictions; None if they do not vary
    score_low: float | None  # the ends of the score's interval
    score_high: float | None
    supported_spread: float  # the spread on only the points that are near the data
    extrapolated_share: float  # of the points that are not
    importance: float  # the SD along each curve, pooled over rows
    average_importance: float  # the SD along the average curve
    missing_spread: float = 0.0  # the SD over rows of the step from the curve's mean to "missing"
    spread_through_missing: float = 0.0  # that, weighted by the share of rows that are missing
    importance_with_missing: float = 0.0  # `importance` with "missing" as one more position
    # Some rows have values outside the grid. These describe the step from the grid's end to them.
    beyond_move: float = 0.0  # the largest such step
    beyond_spread: float = 0.0  # the largest SD of one over rows
    # Wild rows get no weight in the scores. This is the most that one's curve differs in shape.
    wild_spread: float = 0.0

    @property
    def interacts(self) -> bool:
        """Whether the curves differ in shape, on the grid or at "missing"."""
        return self.cice_spread > 0 or self.missing_spread > 0

    @property
    def is_additive(self) -> bool:
        """Whether the feature acts alike on every row, wild ones and outside the grid too."""
        return not (self.interacts or self.beyond_spread or self.wild_spread)

    @property
    def cancels(self) -> bool:
        """Whether opposite effects leave the average curve much flatter than the rows' own."""
        return self.average_importance < self.importance / 3

    @property
    def mostly_extrapolated(self) -> bool:
        """Whether less than half of the spread remains near the data."""
        return self.supported_spread < self.cice_spread / 2


@dataclass(frozen=True)
class Partner:
    """Another feature whose value predicts the shape of this feature's curves."""

    name: str
    share: float  # of the variance between shapes, on held-out rows, after the earlier partners


@dataclass(frozen=True, eq=False)
class Group:
    """Rows whose curves look alike."""

    rule: str  # "workingday = 0", or a cluster's name
    count: int
    mean: np.ndarray = field(repr=False)  # (G) their average curve
    shape: str  # that curve in words: "rises by 2.1"
    members: np.ndarray | None = field(default=None, repr=False)  # (n) booleans
    # An early report without row values has neither of these.
    other_mean: np.ndarray | None = field(default=None, repr=False)  # (G) on the other scale
    extrapolated: np.ndarray | None = field(default=None, repr=False)  # (G) share of them marked

    @property
    def near_data(self) -> np.ndarray:
        """(G) whether most of the group's points there are not known to be extrapolation."""
        if self.extrapolated is None:
            return np.ones(len(self.mean), dtype=bool)
        return self.extrapolated < 0.5


@dataclass(frozen=True, eq=False)
class Ale:
    """Accumulated local effects: an average curve that uses only points near the data."""

    values: np.ndarray  # (G) at the level of the average curve
    disagrees: bool  # with the average curve, by enough to matter
    widest_gap_at: int  # grid index


Period = Literal["day", "week"]


@dataclass(frozen=True, eq=False)
class Cycle:
    """How predictions move as each row's time goes through its own day, or its own week."""

    period: Period
    mean: np.ndarray  # (24) from midnight, or (7) from Monday. Each row's curve has a mean of 0.
    # (2, 24 or 7) if rows differ: the fifth of them with the strongest cycle, and the opposite one.
    ends: np.ndarray | None = None


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class FeatureResult(Curves):
    """A feature's curves, with all that the audit found in them."""

    extrapolated: np.ndarray  # (n, G) whether each point is unlike any row of the data
    scores: Scores
    shape: str  # the average curve in words
    partners: tuple[Partner, ...] = ()
    contrast: tuple[Group, ...] = ()  # the two groups that a finding sets side by side, or nothing
    subgroups: tuple[Group, ...] = ()
    clusters: tuple[Group, ...] = ()
    ale: Ale | None = None
    other_scale: Curves | None = None  # probabilities beside log-odds, and so on
    clipped_share: float = 0.0  # of the points: probabilities of exactly 0 or 1
    evidence: Evidence | None = None  # None if its interaction was not tested
    cycles: tuple[Cycle, ...] = ()  # of a date or a time

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.extrapolated.shape != self.ice.shape:
            raise ValueError(f"the extrapolation marks of {self.name!r} do not match its curves")

    @property
    def partner(self) -> str | None:
        """The name of the strongest partner, if there is one."""
        return self.partners[0].name if self.partners else None

    @property
    def is_unused(self) -> bool:
        """Whether the feature moves no prediction, on its grid or outside it."""
        return not (self.largest_move or self.scores.beyond_move)

    def to_frame(self) -> pl.DataFrame:
        """The frame of `Curves.to_frame`, with the column `extrapolated` added."""
        return super().to_frame().with_columns(extrapolated=pl.Series(self.extrapolated.ravel()))
