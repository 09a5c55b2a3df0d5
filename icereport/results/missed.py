"""What the data has and the model lacks: regions in which its errors are more than chance."""

from dataclasses import dataclass
from typing import Literal

from icereport.results.segments import Means

Measure = Literal["total", "mean", "geometric mean"]


@dataclass(frozen=True)
class Side:
    """One column's part of a region: `low < value <= high`, or one of `levels`."""

    name: str
    text: str  # "age ≤ 25"
    low: float | None = None  # None if there is no such bound. Dates are in days
    high: float | None = None
    levels: tuple[str, ...] | None = None  # None for a range. Empty for missing values alone
    or_missing: bool = False


@dataclass(frozen=True)
class Bands:
    """A feature's values in B bands, for a chart. Missing values have the last, if any."""

    labels: tuple[str, ...]  # each band's value or, if `are_ranges`, the cuts between the bands
    are_ranges: bool
    has_missing: bool
    inside: tuple[bool, ...]  # (B) whether each meets the region's condition on the feature


@dataclass(frozen=True, eq=False)
class Miss:
    """A feature or a pair along which the model errs, and the region in which that shows most."""

    # One or two. The model's own prediction stands as a feature if its scale is what is wrong.
    sides: tuple[Side, ...]
    rows: int  # in the region
    observed: float  # there; `Missed.measure` says whether it is a total or a mean
    expected: float
    p_value: float  # corrected for every test that the report made
    loss_saved: float  # the share of the loss that a term for the feature or pair would save
    # What a term for the region adds on `Missed.link`, beside its features' own effects.
    effect: float
    effect_low: float  # the ends of its 95% interval
    effect_high: float
    bands: Bands  # of the first side's feature
    # (B), or for a pair (2 B): within the second side, and then outside it. NaN if rows are few.
    means: Means
    of_prediction: bool = False

    @property
    def feature(self) -> str:
        """The name of the feature that the chart runs along."""
        return self.sides[0].name

    @property
    def partner(self) -> str | None:
        """The name of the other feature of a pair."""
        return self.sides[1].name if len(self.sides) == 2 else None

    @property
    def where(self) -> str:
        """The region, as a condition."""
        return " and ".join(side.text for side in self.sides)


@dataclass(frozen=True, eq=False)
class Missed:
    """The search of one output's errors."""

    misses: tuple[Miss, ...] = ()  # first the one whose mending saves most
    untested_reason: str | None = None  # a sentence. If it is given, nothing below is known
    rows: int = 0
    features: int = 0  # segments too
    link: str = "response"  # or "log" or "logodds"
    loss: str = ""  # the name of what `Miss.loss_saved` is a share of
    measure: Measure = "mean"
    # The shift on `link`, in a two-way region with a tenth of the rows, that is found 4 times in 5.
    detectable: float | None = None
    # Over all the rows, if the two are further apart than chance allows. Else None.
    overall: tuple[float, float] | None = None  # observed, expected
