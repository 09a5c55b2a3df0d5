"""What a model predicts for groups of rows, beside what happened to them."""

from dataclasses import dataclass, field

import numpy as np

from icereport.results.axis import FEWEST_ROWS_SHOWN
from icereport.results.feature import Partner


@dataclass(frozen=True, eq=False)
class Means:
    """Means on the response scale in K groups of rows. With an exposure they are rates."""

    rows: np.ndarray  # (K) counts
    predicted: np.ndarray  # (K)
    observed: np.ndarray | None = None  # (K) None without a target that can be set beside it
    low: np.ndarray | None = None  # (K) the observed mean's 95% interval; NaN where there is none
    high: np.ndarray | None = None


@dataclass(frozen=True, eq=False)
class Observed:
    """The observed and the predicted mean in K bins along one feature's grid."""

    positions: np.ndarray  # (K) each bin's middle on the feature's axis; NaN for "missing"
    labels: tuple[str, ...]  # (K)
    means: Means


@dataclass(frozen=True, eq=False)
class Segment:
    """A column that the results are split by. The model need not read it."""

    name: str
    levels: tuple[str, ...]  # (K) a number's bands are levels too
    codes: np.ndarray | None  # (n) each computed row's level; None in a private report
    # The features that best predict it, each with the share of its variance that it adds.
    proxies: tuple[Partner, ...] = ()
    pooled_levels: tuple[str, ...] = ()  # for a private report, if a level has under five rows


@dataclass(frozen=True, eq=False)
class Estimates:
    """A figure for each of K levels, with its 95% interval. Each is NaN where there is none."""

    value: np.ndarray
    low: np.ndarray
    high: np.ndarray


@dataclass(frozen=True, eq=False)
class SegmentResult:
    """One output's figures for the K levels of a segment, over all the rows at hand."""

    means: Means
    past_threshold: np.ndarray | None = None  # (K) the share at or above `threshold`
    # (K) by rule and feature, such as "increasing: age": the share of the computed rows in breach.
    breaches: dict[str, np.ndarray] = field(default_factory=dict)
    loss: Estimates | None = None  # the mean of the model's own, if there is a target
    loss_name: str | None = None
    impact_ratio: Estimates | None = None  # `past_threshold`, over that of the reference level
    reference_level: int | None = None  # the index of the level with the highest such share
    pooled: "SegmentResult | None" = None  # the same for the segment's `pooled_levels`

    @property
    def has_small_level(self) -> bool:
        """Whether some level's figures are of so few rows that they tell of single ones."""
        return bool(((self.means.rows > 0) & (self.means.rows < FEWEST_ROWS_SHOWN)).any())
